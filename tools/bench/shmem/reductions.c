/* Reductions in kernels. The size is that of each PE's result. */
#include "bench.h"

#define BUFFERS(type, size)                                                                        \
    ROCSHMEM_CTX_DEFAULT, job.team, (type *)job.to, (const type *)job.from, (int)(job.bytes / size)

COLLECTIVE_KERNEL(sum_float, rocshmem_ctx_float_sum_reduce(BUFFERS(float, 4)))
COLLECTIVE_KERNEL(sum_float_wave, rocshmem_ctx_float_sum_reduce_wave(BUFFERS(float, 4)))
COLLECTIVE_KERNEL(sum_float_wg, rocshmem_ctx_float_sum_reduce_wg(BUFFERS(float, 4)))
COLLECTIVE_KERNEL(sum_int_wg, rocshmem_ctx_int_sum_reduce_wg(BUFFERS(int, 4)))
COLLECTIVE_KERNEL(sum_double_wg, rocshmem_ctx_double_sum_reduce_wg(BUFFERS(double, 8)))
COLLECTIVE_KERNEL(sum_bfloat16_wg,
                  rocshmem_ctx_bfloat16_sum_reduce_wg(BUFFERS(rocshmem_bfloat16_t, 2)))
COLLECTIVE_KERNEL(max_float_wg, rocshmem_ctx_float_max_reduce_wg(BUFFERS(float, 4)))
COLLECTIVE_KERNEL(sum_scatter_wg, rocshmem_ctx_float_sum_reduce_scatter_wg(BUFFERS(float, 4)))

const struct test *reduction_tests(void)
{
    static const struct test tests[] = {
        ON_WORLD(sum_float, 1, SUMMED, FLOAT, 4),
        ON_WORLD(sum_float_wave, 32, SUMMED, FLOAT, 32, 4 * KIB),
        ON_WORLD(sum_float_wg, 256, SUMMED, FLOAT, 32, 4 * KIB, MIB),
        ON_WORLD(sum_int_wg, 256, SUMMED, INT, 32, 4 * KIB),
        ON_WORLD(sum_double_wg, 256, SUMMED, DOUBLE, 32, 4 * KIB),
        ON_WORLD(sum_bfloat16_wg, 256, SUMMED, BFLOAT16, 32, 4 * KIB, MIB),
        ON_WORLD(max_float_wg, 256, MAXIMUM, FLOAT, 32, 4 * KIB),
        ON_WORLD(sum_scatter_wg, 256, SUM_SCATTERED, FLOAT, 32, 4 * KIB),
        ON_EVEN_PES(sum_float_wg, SUMMED, FLOAT, 4 * KIB),
        GDA_ZERO,
    };

    return tests;
}
