/* The collectives on streams that ../../shmem calls, on NVSHMEM. All its reductions are sums. */
#ifndef TOOLS_BENCH_NVSHMEM_GDASHMEM_STREAMS_H
#define TOOLS_BENCH_NVSHMEM_GDASHMEM_STREAMS_H

#include <gdashmem/types.h>
#include <rocshmem/rocshmem.h>

enum {
    GDA_BFLOAT16,
    GDA_FLOAT32,
};

static inline gda_status status_of_nvshmem(int result)
{
    return result ? GDA_ERR_DEVICE : GDA_OK;
}

#define gda_broadcast_on_stream(world, ...)                                                        \
    status_of_nvshmem(nvshmemx_broadcastmem_on_stream(__VA_ARGS__))
#define gda_allgather_on_stream(world, ...)                                                        \
    status_of_nvshmem(nvshmemx_fcollectmem_on_stream(__VA_ARGS__))
#define gda_alltoall_on_stream(world, ...)                                                         \
    status_of_nvshmem(nvshmemx_alltoallmem_on_stream(__VA_ARGS__))

#define gda_allreduce_on_stream(world, team, to, from, count, type, op, stream)                    \
    status_of_nvshmem((type) == GDA_FLOAT32                                                        \
                          ? nvshmemx_float_sum_reduce_on_stream(                                   \
                                team, (float *)(to), (const float *)(from), count, stream)         \
                          : nvshmemx_bfloat16_sum_reduce_on_stream(team, (__nv_bfloat16 *)(to),    \
                                                                   (const __nv_bfloat16 *)(from),  \
                                                                   count, stream))
#define gda_reduce_scatter_on_stream(world, team, to, from, count, type, op, stream)               \
    status_of_nvshmem(nvshmemx_float_sum_reducescatter_on_stream(                                  \
        team, (float *)(to), (const float *)(from), count, stream))

#endif
