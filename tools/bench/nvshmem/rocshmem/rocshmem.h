/*
 * The rocSHMEM calls of examples/moe.c, on NVSHMEM. This folder goes first on the include path.
 * <gdashmem/kernel.h> needs no world, so both builds launch and time their kernels alike.
 */
#ifndef TOOLS_NVSHMEM_ROCSHMEM_H
#define TOOLS_NVSHMEM_ROCSHMEM_H

#include <nvshmem.h>
#include <nvshmemx.h>
#include <stdlib.h>

#define ROCSHMEM_CMP_GE NVSHMEM_CMP_GE
#define rocshmem_barrier_all nvshmem_barrier_all
#define rocshmem_calloc nvshmem_calloc
#define rocshmem_fence nvshmem_fence
#define rocshmem_finalize nvshmem_finalize
#define rocshmem_n_pes nvshmem_n_pes
#define rocshmem_putmem_nbi_wave nvshmemx_putmem_nbi_warp
#define rocshmem_signal_set(signal, value, pe)                                                     \
    nvshmemx_signal_op(signal, value, NVSHMEM_SIGNAL_SET, pe)
#define rocshmem_signal_wait_until nvshmem_signal_wait_until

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
