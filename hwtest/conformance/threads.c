/* SHMEM_THREAD_MULTIPLE: threads share the default context and a lock, and each has a team. */
#include "suite.h"

#include <pthread.h>

enum {
    THREADS = 3,
    ROUNDS = 8,
};

static shmem_team_t own_teams[THREADS];
static long lock, guarded, tickets, sums[THREADS], inbox[THREADS];

static void *work(void *argument)
{
    long id = (shmem_team_t *)argument - own_teams;
    shmem_ctx_t ctx;

    REQUIRE(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
    for (long round = 1; round <= ROUNDS; round++) {
        shmem_long_atomic_fetch_inc(&tickets, 0);
        shmem_set_lock(&lock);
        shmem_long_p(&guarded, shmem_long_g(&guarded, 0) + 1, 0);
        shmem_clear_lock(&lock);
        shmem_ctx_long_atomic_set(ctx, &inbox[id], round, right);
        shmem_long_wait_until(&inbox[id], SHMEM_CMP_EQ, round);
        sums[id] = id + round;
        REQUIRE(shmem_long_sum_reduce(own_teams[id], &sums[id], &sums[id], 1) == 0);
        REQUIRE(sums[id] == (id + round) * n_pes);
    }
    shmem_ctx_destroy(ctx);
    return NULL;
}

void threads(void)
{
    pthread_t workers[THREADS];

    for (int i = 0; i < THREADS; i++)
        REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, n_pes, NULL, 0, &own_teams[i]) ==
                0);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&workers[i], NULL, work, &own_teams[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
    shmem_barrier_all();
    REQUIRE(me != 0 || (guarded == THREADS * ROUNDS * n_pes && tickets == guarded));
    for (int i = 0; i < THREADS; i++)
        shmem_team_destroy(own_teams[i]);
}
