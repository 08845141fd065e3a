/* Collectives on teams. */
#include "layer.h"

#include <stdlib.h>

OSH_DEFINE(void, shmem_barrier_all, void)
{
    gda_shmem_barrier(OSH_QUEUES, GDA_THREAD);
}

OSH_DEFINE(void, shmem_sync_all, void)
{
    gda_shmem_sync(OSH_QUEUES, GDA_THREAD);
}

OSH_DEFINE(int, shmem_team_sync, shmem_team_t team)
{
    return team ? gda_shmem_team_sync(OSH_QUEUES, (gda_team)team, GDA_THREAD) : 1;
}

/* An all-to-all in which each member sends the same bytes to every other. */
static int collect(gda_team team, void *to, const void *from, size_t bytes)
{
    int members = gda_shmem_team_n_pes(OSH_QUEUES, team), result;
    size_t n = members > 0 ? (size_t)members : 0;
    size_t *to_counts = osh_scratch(4 * n * sizeof(size_t)), *to_offsets = to_counts + n;
    size_t *from_counts = to_offsets + n, *from_offsets = from_counts + n;

    result = gda_shmem_fcollect(OSH_QUEUES, team, to_counts, &bytes, sizeof(bytes), GDA_THREAD);
    for (size_t i = 0; i < n && !result; i++) {
        to_offsets[i] = i ? to_offsets[i - 1] + to_counts[i - 1] : 0;
        result = !osh_array_fits(to, 1, to_counts[i], 1);
        from_counts[i] = bytes;
        from_offsets[i] = 0;
    }
    if (!result)
        result = gda_shmem_alltoallv(OSH_QUEUES, team, to, to_counts, to_offsets, from, from_counts,
                                     from_offsets, 1, GDA_THREAD);
    free(to_counts);
    return result;
}

static int alltoalls(gda_team team, void *to, const void *from, ptrdiff_t to_stride,
                     ptrdiff_t from_stride, size_t count, size_t size)
{
    int members = gda_shmem_team_n_pes(OSH_QUEUES, team), result;
    size_t total = osh_bytes(count, members > 0 ? (size_t)members : 0);
    char *packed, *received;

    if (!osh_array_fits(to, to_stride, total, size) ||
        !osh_array_fits(from, from_stride, total, size))
        return 1;
    packed = osh_scratch(osh_bytes(total, 2 * size));
    received = packed + total * size;
    osh_copy_strided(packed, from, 1, from_stride, total, size);
    result = gda_shmem_alltoall(OSH_QUEUES, team, received, packed, count * size, GDA_THREAD);
    if (!result)
        osh_copy_strided(to, received, to_stride, 1, total, size);
    free(packed);
    return result;
}

#define DEFINE_MOVES(prefix, suffix, type, size)                                                   \
    OSH_DEFINE(int, prefix##broadcast##suffix, shmem_team_t team, type *dest, const type *source,  \
               size_t nelems, int PE_root)                                                         \
    {                                                                                              \
        return gda_shmem_broadcast(OSH_QUEUES, (gda_team)team, dest, source,                       \
                                   osh_bytes(nelems, size), PE_root, GDA_THREAD);                  \
    }                                                                                              \
    OSH_DEFINE(int, prefix##collect##suffix, shmem_team_t team, type *dest, const type *source,    \
               size_t nelems)                                                                      \
    {                                                                                              \
        return collect((gda_team)team, dest, source, osh_bytes(nelems, size));                     \
    }                                                                                              \
    OSH_DEFINE(int, prefix##fcollect##suffix, shmem_team_t team, type *dest, const type *source,   \
               size_t nelems)                                                                      \
    {                                                                                              \
        return gda_shmem_fcollect(OSH_QUEUES, (gda_team)team, dest, source,                        \
                                  osh_bytes(nelems, size), GDA_THREAD);                            \
    }                                                                                              \
    OSH_DEFINE(int, prefix##alltoall##suffix, shmem_team_t team, type *dest, const type *source,   \
               size_t nelems)                                                                      \
    {                                                                                              \
        return gda_shmem_alltoall(OSH_QUEUES, (gda_team)team, dest, source,                        \
                                  osh_bytes(nelems, size), GDA_THREAD);                            \
    }                                                                                              \
    OSH_DEFINE(int, prefix##alltoalls##suffix, shmem_team_t team, type *dest, const type *source,  \
               ptrdiff_t dst, ptrdiff_t sst, size_t nelems)                                        \
    {                                                                                              \
        return alltoalls((gda_team)team, dest, source, dst, sst, nelems, size);                    \
    }

#define DEFINE_TYPED_MOVES(name, type, unused) DEFINE_MOVES(shmem_##name##_, , type, sizeof(type))

GDA_OSH_RMA_TYPES(DEFINE_TYPED_MOVES, )
DEFINE_MOVES(shmem_, mem, void, 1)

enum {
    KIND_and = GDA_REDUCE_AND,
    KIND_or = GDA_REDUCE_OR,
    KIND_xor = GDA_REDUCE_XOR,
    KIND_max = GDA_REDUCE_MAX,
    KIND_min = GDA_REDUCE_MIN,
    KIND_sum = GDA_REDUCE_SUM,
    KIND_prod = GDA_REDUCE_PROD,
};

/* Kernels have no long double and no complex types, so the reduction does not know them. */
#define NEEDS_COMBINER(type)                                                                       \
    (sizeof(type) > 8 || _Generic((type)0, gda_osh_complexf: true, default: false))

#define DEFINE_REDUCE(name, type, op)                                                              \
    OSH_DEFINE_COMBINER(name, type, op)                                                            \
    OSH_DEFINE(int, shmem_##name##_##op##_reduce, shmem_team_t team, type *dest,                   \
               const type *source, size_t nreduce)                                                 \
    {                                                                                              \
        struct gda_reduction how = {(gda_reduce_op)KIND_##op, OSH_WORD_TYPE(type), sizeof(type),   \
                                    NEEDS_COMBINER(type) ? name##_##op : NULL};                    \
                                                                                                   \
        return gda_shmem_reduce(OSH_QUEUES, (gda_team)team, dest, source, nreduce, how, false,     \
                                GDA_THREAD);                                                       \
    }

GDA_OSH_BITWISE_REDUCE_TYPES(DEFINE_REDUCE, and)
GDA_OSH_BITWISE_REDUCE_TYPES(DEFINE_REDUCE, or)
GDA_OSH_BITWISE_REDUCE_TYPES(DEFINE_REDUCE, xor)
GDA_OSH_RMA_TYPES(DEFINE_REDUCE, max)
GDA_OSH_RMA_TYPES(DEFINE_REDUCE, min)
GDA_OSH_SUM_TYPES(DEFINE_REDUCE, sum)
GDA_OSH_SUM_TYPES(DEFINE_REDUCE, prod)
