/* What the parts of the OpenSHMEM layer share. */
#ifndef CORE_API_OPENSHMEM_LAYER_H
#define CORE_API_OPENSHMEM_LAYER_H

#include "api/default_world.h"

#include <gdashmem/internal/api/collective_ops.h>
#include <pshmem.h>
#include <sys/queue.h>

/* The host has one queue to each peer, so every context shares the default one's. */
#define OSH_QUEUES ((gda_shmem_ctx){GDA_HOST_CTX, NULL})

/*
 * Starts the definition of pNAME. NAME is a weak alias of it, which a profiling tool may replace.
 */
#define OSH_DEFINE(result, name, ...)                                                              \
    extern __typeof__(p##name) name __attribute__((weak, alias("p" #name)));                       \
    result p##name(__VA_ARGS__)

/* shmem_NAME and shmem_ctx_NAME. In `body`, `pe` is a number in the world. */
#define OSH_DEFINE_PAIR(result, name, body, ...)                                                   \
    OSH_DEFINE(result, shmem_##name, __VA_ARGS__, int pe)                                          \
    {                                                                                              \
        body;                                                                                      \
    }                                                                                              \
    OSH_DEFINE(result, shmem_ctx_##name, shmem_ctx_t ctx, __VA_ARGS__, int pe)                     \
    {                                                                                              \
        pe = osh_world_pe(ctx, pe);                                                                \
        body;                                                                                      \
    }

#define OSH_WORD_TYPE(type)                                                                        \
    _Generic((type)0,                                                                              \
        float: GDA_FLOATING,                                                                       \
        double: GDA_FLOATING,                                                                      \
        default: (long double)(type) - 1 < 0 ? GDA_SIGNED : GDA_UNSIGNED)

/* A destroyed context has no members, and keeps its memory until finalize. */
struct gda_osh_ctx {
    struct gda_team_shape members;
    shmem_team_t team;
    TAILQ_ENTRY(gda_osh_ctx) link;
};

/* A symmetric region, and what to add to an address in it to get each PE's copy. */
struct osh_mapping {
    uintptr_t base;
    size_t bytes;
    uintptr_t *shifts;
};

/* The fast path for a job in which every PE is mapped: it finds a remote word without a queue. */
struct osh_shortcut {
    unsigned n_pes; /* 0 in any other job */
    struct osh_mapping heap, statics;
};

extern __attribute__((visibility("hidden"))) struct osh_shortcut osh_shortcut;

/*
 * Returns false if the fast path does not apply. The caller then takes the general path, which also
 * reports bad arguments.
 */
GDA_FN bool osh_find_word(const void *symmetric, unsigned bytes, int pe, void **word)
{
    const struct osh_mapping *heap = &osh_shortcut.heap, *statics = &osh_shortcut.statics;
    uintptr_t address = (uintptr_t)symmetric;

    if (GDA_UNLIKELY((unsigned)pe >= osh_shortcut.n_pes || address % bytes))
        return false;
    if (GDA_LIKELY(address - heap->base < heap->bytes))
        *word = (void *)(address + heap->shifts[pe]);
    else if (GDA_LIKELY(address - statics->base < statics->bytes))
        *word = (void *)(address + statics->shifts[pe]);
    else
        return false;
    return true;
}

/* count * size. On overflow the result is too large for any object, so the call is refused. */
static inline size_t osh_bytes(size_t count, size_t size)
{
    size_t bytes;

    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

/* setup.c. The first ends the program outside init and finalize. */
gda_world *osh_world(const char *call);
void osh_refuse(const char *format, ...) GDA_PRINTF(1); /* follows ROCSHMEM_ON_ERROR */
void *osh_scratch(size_t bytes);                        /* never null; for free() */

/* arguments.c. These give false after refusing the call. */
bool osh_refuse_null(const char *call, const char *argument);
bool osh_array_fits(const void *array, ptrdiff_t stride, size_t count, size_t size);

/* For a pointer argument of the pshmem_ routine that this is in. */
#define OSH_IS_GIVEN(pointer) (GDA_LIKELY(pointer) || osh_refuse_null(&__func__[1], #pointer))

/*
 * waits.c. Call after a test that the program may spin on: it yields now and then. Returns `found`.
 */
bool osh_polled(bool found);

/* environment.c */
gda_status osh_adjust_settings(struct gda_settings *settings, const char **size_setting);
void osh_announce(const gda_world *world);

/* statics.c */
gda_status osh_share_statics(gda_world *world, struct osh_mapping *largest);
bool osh_is_constant(const void *address, size_t bytes);

/* teams.c */
gda_status osh_teams_create(const gda_world *world);
void osh_teams_destroy(void);
int osh_refuse_ctx_pe(shmem_ctx_t ctx, int pe);

GDA_FN int osh_world_pe(shmem_ctx_t ctx, int pe)
{
    if (ctx == SHMEM_CTX_DEFAULT)
        return pe;
    if (GDA_UNLIKELY(!ctx || (unsigned)pe >= (unsigned)ctx->members.size))
        return osh_refuse_ctx_pe(ctx, pe);
    return ctx->members.start + pe * ctx->members.stride;
}

/* transfers.c. Strides are in elements of `size` bytes. */
void osh_get(void *to, const void *from, size_t bytes, int pe, bool blocking);
void osh_iput(void *to, const void *from, ptrdiff_t to_stride, ptrdiff_t from_stride, size_t count,
              size_t size, int pe);
void osh_copy_strided(void *to, const void *from, ptrdiff_t to_stride, ptrdiff_t from_stride,
                      size_t count, size_t size);

/* Defines a gda_combiner named NAME_OP. */
#define OSH_DEFINE_COMBINER(name, type, op)                                                        \
    static void name##_##op(void *sum, const void *next, size_t count)                             \
    {                                                                                              \
        type *a = sum;                                                                             \
        const type *b = next;                                                                      \
                                                                                                   \
        for (size_t i = 0; i < count; i++)                                                         \
            a[i] = (type)OSH_##op(a[i], b[i]);                                                     \
    }

#define OSH_and(a, b) ((a) & (b))
#define OSH_or(a, b) ((a) | (b))
#define OSH_xor(a, b) ((a) ^ (b))
#define OSH_max(a, b) ((b) > (a) ? (b) : (a))
#define OSH_min(a, b) ((b) < (a) ? (b) : (a))
#define OSH_sum(a, b) ((a) + (b))
#define OSH_prod(a, b) ((a) * (b))

#endif
