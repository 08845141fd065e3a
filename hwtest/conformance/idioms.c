/* For programs.sh, on 2 PEs: what C11 and C++ programs for other implementations write. */
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef HAVE_SHMEMX_WTIME
#error "a program would define its own shmemx_wtime"
#endif

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

#ifdef __cplusplus
#include <complex>

static void use_the_language(int other)
{
    static std::complex<double> wide[4], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    static std::complex<float> narrow[2];
    static long sync[SHMEM_SYNC_SIZE];

    wide[0] = {1.0 + other, 1};
    narrow[0] = {1.0f + static_cast<float>(other), 1};
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &wide[1], wide, 1);
    shmem_complexd_prod_reduce(SHMEM_TEAM_WORLD, &wide[2], wide, 1);
    shmem_complexd_sum_to_all(&wide[3], wide, 1, 0, 0, 2, work, sync);
    shmem_prod_reduce(SHMEM_TEAM_WORLD, &narrow[1], narrow, 1);
    REQUIRE(wide[1] == std::complex<double>(3, 2) && wide[3] == wide[1]);
    REQUIRE(wide[2] == std::complex<double>(1, 3) && narrow[1] == std::complex<float>(1, 3));
}
#else
static void use_the_language(int other)
{
    static long longs[9];
    static double doubles[3];
    static uint64_t signal;
    const long nine = 9;

    shmem_put(longs, (long[]){1, 2}, 2, other);
    shmem_put_nbi(longs + 2, (long[2]){3, 4}, 2, other);
    shmem_put(SHMEM_CTX_DEFAULT, (long *)longs + 4, (const long[]){5, 6}, 2, other);
    shmem_iput(&longs[6], (long[]){7, 0, 8}, 1, 2, 2, other);
    shmem_put(SHMEM_CTX_DEFAULT, (long *)&longs[8], &nine, 1, other);
    shmem_put(&longs[8], (const void *)(&nine), 1, other);
    shmem_put_signal(doubles, (double[3]){0.5, 1.5, 2.5}, 3, &signal, 1, SHMEM_SIGNAL_ADD, other);
    shmem_put_signal_nbi(doubles, NULL, 0, &signal, 1, SHMEM_SIGNAL_ADD, other);
    shmem_wait_until_all_vector(longs, 2, (int[]){0, 0}, SHMEM_CMP_EQ, (long[]){1, 2});
    shmem_barrier_all();
    for (int i = 0; i < 9; i++)
        REQUIRE(longs[i] == i + 1);
    REQUIRE(doubles[2] == 2.5 && signal == 2);
}
#endif

int main(void)
{
    shmem_init();
    use_the_language(1 - shmem_my_pe());
    shmem_finalize();
    return EXIT_SUCCESS;
}
