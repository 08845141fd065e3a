/*
 * Comes before rocshmem.h, in a program that calls hundreds of typed names. It makes them share one
 * copy of each untyped operation, which a GPU compiler would otherwise inline into every call.
 */
#ifndef HWTEST_SUITE_ONE_COPY_H
#define HWTEST_SUITE_ONE_COPY_H

#include <gdashmem/internal/api/collective_ops.h>

#if GDA_GPU_PASS

#define ONE_COPY static __host__ __device__ __attribute__((noinline))

ONE_COPY void shared_put(gda_shmem_ctx ctx, void *to, const void *from, size_t bytes, int pe,
                         gda_scope scope, bool blocking)
{
    gda_shmem_put(ctx, to, from, bytes, pe, scope, blocking);
}

ONE_COPY void shared_get(gda_shmem_ctx ctx, void *to, const void *from, size_t bytes, int pe,
                         gda_scope scope, bool blocking)
{
    gda_shmem_get(ctx, to, from, bytes, pe, scope, blocking);
}

ONE_COPY void shared_put_signal(gda_shmem_ctx ctx, void *to, const void *from, size_t bytes,
                                uint64_t *signal, uint64_t value, int op, int pe, gda_scope scope,
                                bool blocking)
{
    gda_shmem_put_signal(ctx, to, from, bytes, signal, value, op, pe, scope, blocking);
}

ONE_COPY void shared_p(gda_shmem_ctx ctx, void *to, uint64_t bits, unsigned bytes, int pe)
{
    gda_shmem_p(ctx, to, bits, bytes, pe);
}

ONE_COPY uint64_t shared_g(gda_shmem_ctx ctx, const void *from, unsigned bytes, int pe)
{
    return gda_shmem_g(ctx, from, bytes, pe);
}

ONE_COPY uint64_t shared_atomic(gda_shmem_ctx ctx, gda_update update, void *word, unsigned bytes,
                                uint64_t operand, uint64_t compare, int pe, bool fetch)
{
    return gda_shmem_atomic(ctx, update, word, bytes, operand, compare, pe, fetch);
}

#define gda_shmem_put shared_put
#define gda_shmem_get shared_get
#define gda_shmem_put_signal shared_put_signal
#define gda_shmem_p shared_p
#define gda_shmem_g shared_g
#define gda_shmem_atomic shared_atomic

#endif

#endif
