/* Barriers, and the collectives that only move data, in kernels. Sizes are for each pair of PEs. */
#include "bench.h"

#define BUFFERS job.team, (float *)job.to, (const float *)job.from, (int)(job.bytes / 4)

COLLECTIVE_KERNEL(barrier, rocshmem_barrier_all())
COLLECTIVE_KERNEL(barrier_wave, rocshmem_barrier_all_wave())
COLLECTIVE_KERNEL(barrier_wg, rocshmem_barrier_all_wg())
COLLECTIVE_KERNEL(sync_wg, rocshmem_ctx_sync_wg(ROCSHMEM_CTX_DEFAULT, job.team))
COLLECTIVE_KERNEL(broadcast_wave, rocshmem_float_broadcast_wave(BUFFERS, 0))
COLLECTIVE_KERNEL(broadcast_wg, rocshmem_float_broadcast_wg(BUFFERS, 0))
COLLECTIVE_KERNEL(fcollect_wave, rocshmem_float_fcollect_wave(BUFFERS))
COLLECTIVE_KERNEL(fcollect_wg, rocshmem_float_fcollect_wg(BUFFERS))
COLLECTIVE_KERNEL(alltoall_wave, rocshmem_float_alltoall_wave(BUFFERS))
COLLECTIVE_KERNEL(alltoall_wg, rocshmem_float_alltoall_wg(BUFFERS))

const struct test *collective_tests(void)
{
    static const struct test tests[] = {
        ON_WORLD(barrier, 1, NOTHING, FLOAT, 0),
        ON_WORLD(barrier_wave, 32, NOTHING, FLOAT, 0),
        ON_WORLD(barrier_wg, 256, NOTHING, FLOAT, 0),
        ON_WORLD(sync_wg, 256, NOTHING, FLOAT, 0),
        ON_WORLD(broadcast_wave, 32, BROADCAST, FLOAT, 32, 4 * KIB),
        ON_WORLD(broadcast_wg, 256, BROADCAST, FLOAT, 32, 4 * KIB, MIB),
        ON_WORLD(fcollect_wave, 32, GATHERED, FLOAT, 32, 4 * KIB),
        ON_WORLD(fcollect_wg, 256, GATHERED, FLOAT, 32, 4 * KIB, MIB),
        ON_WORLD(alltoall_wave, 32, EXCHANGED, FLOAT, 32, 4 * KIB),
        ON_WORLD(alltoall_wg, 256, EXCHANGED, FLOAT, 32, 4 * KIB, MIB),
        ON_EVEN_PES(sync_wg, NOTHING, FLOAT, 0),
        ON_EVEN_PES(alltoall_wg, EXCHANGED, FLOAT, 4 * KIB),
        GDA_ZERO,
    };

    return tests;
}
