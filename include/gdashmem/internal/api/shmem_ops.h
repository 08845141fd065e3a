/*
 * The untyped operations under every SHMEM routine. They cannot return a status, so an error goes
 * to the world's policy.
 */
#ifndef GDASHMEM_INTERNAL_API_SHMEM_OPS_H
#define GDASHMEM_INTERNAL_API_SHMEM_OPS_H

#include <gdashmem/internal/base/team_layout.h>
#include <gdashmem/module.h>
#include <gdashmem/verbs.h>

typedef struct rocshmem_ctx {
    void *ctx_opaque;  /* a gda_ctx, or GDA_DEFAULT_CTX */
    void *team_opaque; /* a packed gda_team whose PE numbers count, or null for the world's */
} gda_shmem_ctx;

/* A constant, so that a call on it folds to the module's own copy of the context. */
#define GDA_DEFAULT_CTX GDA_SMALL_POINTER(void *, 1)

/* For the host only: the default context of gda_host_world, which is OpenSHMEM's. */
#define GDA_HOST_CTX ((void *)2)

/*
 * count * size, for a constant size. A product that would wrap comes out above 2^63 instead, so the
 * bounds check refuses it. Only the high half is clamped, which is one instruction on a GPU.
 */
GDA_SHARED_FN size_t gda_shmem_bytes(size_t count, unsigned size)
{
    uint32_t high = (uint32_t)(count >> 32), most = UINT32_MAX / size;

    return ((uint64_t)(high < most ? high : most) << 32 | (uint32_t)count) * size;
}

GDA_API int gda_shmem_my_pe(gda_shmem_ctx ctx);
GDA_API int gda_shmem_n_pes(gda_shmem_ctx ctx);
GDA_API void *gda_shmem_ptr(gda_shmem_ctx ctx, const void *symmetric, int pe);
GDA_API int gda_shmem_ctx_create(gda_shmem_ctx parent, bool relaxed, gda_shmem_ctx *ctx,
                                 gda_scope scope);
GDA_API gda_shmem_ctx gda_shmem_permanent_ctx(size_t index);
GDA_API void gda_shmem_ctx_destroy(gda_shmem_ctx ctx, gda_scope scope);

GDA_API void gda_shmem_put(gda_shmem_ctx ctx, void *to, const void *from, size_t bytes, int pe,
                           gda_scope scope, bool blocking);
GDA_API void gda_shmem_get(gda_shmem_ctx ctx, void *to, const void *from, size_t bytes, int pe,
                           gda_scope scope, bool blocking);
GDA_API void gda_shmem_put_signal(gda_shmem_ctx ctx, void *to, const void *from, size_t bytes,
                                  uint64_t *signal, uint64_t value, int op, int pe, gda_scope scope,
                                  bool blocking);
GDA_API void gda_shmem_p(gda_shmem_ctx ctx, void *to, uint64_t bits, unsigned bytes, int pe);
GDA_API uint64_t gda_shmem_g(gda_shmem_ctx ctx, const void *from, unsigned bytes, int pe);
GDA_API uint64_t gda_shmem_atomic(gda_shmem_ctx ctx, gda_update update, void *word, unsigned bytes,
                                  uint64_t operand, uint64_t compare, int pe, bool fetch);

GDA_API uint64_t gda_shmem_wait(gda_shmem_ctx ctx, const void *word,
                                struct gda_condition condition);
GDA_API int gda_shmem_test(gda_shmem_ctx ctx, const void *word, struct gda_condition condition);
GDA_API uint64_t gda_shmem_peek(gda_shmem_ctx ctx, const uint64_t *signal);
GDA_API uint64_t gda_shmem_peek_together(gda_shmem_ctx ctx, const uint64_t *signal,
                                         gda_scope scope);
GDA_API void gda_shmem_threadfence(void);
GDA_API void gda_shmem_fence(gda_shmem_ctx ctx);
GDA_API void gda_shmem_fence_pe(gda_shmem_ctx ctx, int pe);
GDA_API void gda_shmem_quiet(gda_shmem_ctx ctx);
GDA_API void gda_shmem_quiet_all(gda_shmem_ctx ctx); /* every context of the caller's side */
GDA_API void gda_shmem_quiet_pes(gda_shmem_ctx ctx, const int *pes, size_t count);
GDA_API void gda_shmem_global_exit(gda_shmem_ctx ctx, int status);
GDA_API void gda_shmem_sync(gda_shmem_ctx ctx, gda_scope scope);
GDA_API void gda_shmem_barrier(gda_shmem_ctx ctx, gda_scope scope);

#if GDA_GPU_PASS
#include <gdashmem/internal/api/shmem_impl.h>
#endif

#endif
