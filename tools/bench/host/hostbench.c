/* Times OpenSHMEM's host calls on 2 PEs. It uses OpenSHMEM 1.4 only, so any library builds it. */
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    CALLS = 10000,
    BATCHES = 51,
};

static int me;
static long *word; /* symmetric. Every batch adds CALLS to PE 1's */

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void p(long first)
{
    for (long i = 1; i <= CALLS && me == 0; i++)
        shmem_long_p(word, first + i, 1);
    shmem_quiet();
}

static void fetch_add(long first)
{
    for (long i = 0; i < CALLS && me == 0; i++)
        if (shmem_long_atomic_fetch_add(word, 1, 1) != first + i)
            shmem_global_exit(EXIT_FAILURE);
}

static void barrier(long first)
{
    for (long i = 0; i < CALLS; i++)
        shmem_barrier_all();
    *word = first + CALLS;
}

/* A round trip. */
static void ping_pong(long first)
{
    for (long ball = first + 1; ball <= first + CALLS; ball++) {
        if (me == 0)
            shmem_long_p(word, ball, 1);
        shmem_long_wait_until(word, SHMEM_CMP_EQ, ball);
        if (me == 1)
            shmem_long_p(word, ball, 0);
    }
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const char *name, void (*batch)(long first))
{
    double times[BATCHES];

    *word = 0;
    for (long i = 0; i < BATCHES; i++) {
        shmem_barrier_all();
        times[i] = -now_ns();
        batch(i * CALLS);
        times[i] += now_ns();
    }
    shmem_barrier_all();
    if (me == 1 && *word != (long)BATCHES * CALLS)
        shmem_global_exit(EXIT_FAILURE);
    qsort(times, BATCHES, sizeof(*times), by_value);
    if (me == 0)
        printf("%s %.2f ns\n", name, times[BATCHES / 2] / CALLS);
    fflush(stdout);
}

int main(void)
{
    double start = now_ns(), init;

    shmem_init();
    init = now_ns() - start;
    me = shmem_my_pe();
    word = shmem_malloc(sizeof(*word));
    if (shmem_n_pes() != 2 || !word) {
        fprintf(stderr, "hostbench: run it on 2 PEs\n");
        shmem_global_exit(EXIT_FAILURE);
    }
    if (me == 0)
        printf("init %.2f ms\n", init / 1e6);
    measure("p", p);
    measure("fetch-add", fetch_add);
    measure("barrier", barrier);
    measure("ping-pong", ping_pong);
    shmem_finalize();
    return EXIT_SUCCESS;
}
