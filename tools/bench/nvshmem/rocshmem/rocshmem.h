/*
 * The rocSHMEM calls of examples/moe.c and of ../shmem, on NVSHMEM. This folder goes first on the
 * include path. <gdashmem/kernel.h> needs no world, so both builds launch and time kernels alike.
 */
#ifndef TOOLS_NVSHMEM_ROCSHMEM_H
#define TOOLS_NVSHMEM_ROCSHMEM_H

#include <nvshmem.h>
#include <nvshmemx.h>
#include <stdlib.h>

typedef nvshmem_team_t rocshmem_team_t;
typedef __nv_bfloat16 rocshmem_bfloat16_t;

#define ROCSHMEM_CMP_GE NVSHMEM_CMP_GE
#define ROCSHMEM_SIGNAL_ADD NVSHMEM_SIGNAL_ADD
#define ROCSHMEM_SIGNAL_SET NVSHMEM_SIGNAL_SET
#define ROCSHMEM_TEAM_WORLD NVSHMEM_TEAM_WORLD

#define rocshmem_barrier_all nvshmem_barrier_all
#define rocshmem_calloc nvshmem_calloc
#define rocshmem_double_g nvshmem_double_g
#define rocshmem_double_p nvshmem_double_p
#define rocshmem_fence nvshmem_fence
#define rocshmem_finalize nvshmem_finalize
#define rocshmem_getmem nvshmem_getmem
#define rocshmem_int_atomic_add nvshmem_int_atomic_add
#define rocshmem_int_g nvshmem_int_g
#define rocshmem_int_p nvshmem_int_p
#define rocshmem_n_pes nvshmem_n_pes
#define rocshmem_putmem nvshmem_putmem
#define rocshmem_putmem_nbi nvshmem_putmem_nbi
#define rocshmem_putmem_signal nvshmem_putmem_signal
#define rocshmem_putmem_signal_nbi nvshmem_putmem_signal_nbi
#define rocshmem_quiet nvshmem_quiet
#define rocshmem_signal_wait_until nvshmem_signal_wait_until
#define rocshmem_team_split_strided nvshmem_team_split_strided
#define rocshmem_ulong_p nvshmem_ulong_p
#define rocshmem_ulonglong_atomic_add nvshmem_ulonglong_atomic_add
#define rocshmem_ulonglong_atomic_compare_swap nvshmem_ulonglong_atomic_compare_swap
#define rocshmem_ulonglong_atomic_fetch_add nvshmem_ulonglong_atomic_fetch_add
#define rocshmem_ulonglong_atomic_or nvshmem_ulonglong_atomic_or
#define rocshmem_ulonglong_atomic_set nvshmem_ulonglong_atomic_set

#define rocshmem_barrier_all_wave nvshmemx_barrier_all_warp
#define rocshmem_barrier_all_wg nvshmemx_barrier_all_block
#define rocshmem_float_alltoall_wave nvshmemx_float_alltoall_warp
#define rocshmem_float_alltoall_wg nvshmemx_float_alltoall_block
#define rocshmem_float_broadcast_wave nvshmemx_float_broadcast_warp
#define rocshmem_float_broadcast_wg nvshmemx_float_broadcast_block
#define rocshmem_float_fcollect_wave nvshmemx_float_fcollect_warp
#define rocshmem_float_fcollect_wg nvshmemx_float_fcollect_block
#define rocshmem_getmem_nbi_wave nvshmemx_getmem_nbi_warp
#define rocshmem_getmem_wg nvshmemx_getmem_block
#define rocshmem_putmem_nbi_wave nvshmemx_putmem_nbi_warp
#define rocshmem_putmem_nbi_wg nvshmemx_putmem_nbi_block
#define rocshmem_putmem_signal_nbi_wave nvshmemx_putmem_signal_nbi_warp
#define rocshmem_putmem_signal_nbi_wg nvshmemx_putmem_signal_nbi_block
#define rocshmem_putmem_signal_wave nvshmemx_putmem_signal_warp
#define rocshmem_putmem_signal_wg nvshmemx_putmem_signal_block

#define rocshmem_alltoallmem_on_stream nvshmemx_alltoallmem_on_stream
#define rocshmem_barrier_all_on_stream nvshmemx_barrier_all_on_stream
#define rocshmem_getmem_on_stream nvshmemx_getmem_on_stream
#define rocshmem_putmem_on_stream nvshmemx_putmem_on_stream
#define rocshmem_putmem_signal_on_stream nvshmemx_putmem_signal_on_stream

/* NVSHMEM has no contexts. The inner macro lets an argument list that is a macro expand. */
#define DROP_CONTEXT(call, ctx, ...) call(__VA_ARGS__)
#define rocshmem_ctx_bfloat16_sum_reduce_wg(...)                                                   \
    DROP_CONTEXT(nvshmemx_bfloat16_sum_reduce_block, __VA_ARGS__)
#define rocshmem_ctx_double_sum_reduce_wg(...)                                                     \
    DROP_CONTEXT(nvshmemx_double_sum_reduce_block, __VA_ARGS__)
#define rocshmem_ctx_float_max_reduce_wg(...)                                                      \
    DROP_CONTEXT(nvshmemx_float_max_reduce_block, __VA_ARGS__)
#define rocshmem_ctx_float_sum_reduce(...) DROP_CONTEXT(nvshmem_float_sum_reduce, __VA_ARGS__)
#define rocshmem_ctx_float_sum_reduce_scatter_wg(...)                                              \
    DROP_CONTEXT(nvshmemx_float_sum_reducescatter_block, __VA_ARGS__)
#define rocshmem_ctx_float_sum_reduce_wave(...)                                                    \
    DROP_CONTEXT(nvshmemx_float_sum_reduce_warp, __VA_ARGS__)
#define rocshmem_ctx_float_sum_reduce_wg(...)                                                      \
    DROP_CONTEXT(nvshmemx_float_sum_reduce_block, __VA_ARGS__)
#define rocshmem_ctx_int_sum_reduce_wg(...) DROP_CONTEXT(nvshmemx_int_sum_reduce_block, __VA_ARGS__)
#define rocshmem_ctx_sync_wg(...) DROP_CONTEXT(nvshmemx_team_sync_block, __VA_ARGS__)

#define rocshmem_signal_add(signal, value, pe)                                                     \
    nvshmemx_signal_op(signal, value, NVSHMEM_SIGNAL_ADD, pe)
#define rocshmem_signal_set(signal, value, pe)                                                     \
    nvshmemx_signal_op(signal, value, NVSHMEM_SIGNAL_SET, pe)

/* NVSHMEM uses the GPU of the current CUDA context, which the first runtime call creates. */
static inline void rocshmem_init(void)
{
    cudaFree(NULL);
    nvshmem_init();
}

/* On the host this must work before init, when the examples choose a GPU. */
static inline __host__ __device__ int rocshmem_my_pe(void)
{
#ifdef __CUDA_ARCH__
    return nvshmem_my_pe();
#else
    static const char *const rank = getenv("OMPI_COMM_WORLD_RANK");

    return rank ? atoi(rank) : 0;
#endif
}

#endif
