#include "suite.h"

static int owner; /* each PE's number */

static void check_strided_split(void)
{
    shmem_team_config_t config = {3}, found = {-1};
    int size = (n_pes + 1) / 2;
    shmem_team_t evens, last;

    REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, size, &config, SHMEM_TEAM_NUM_CONTEXTS,
                                     &evens) == 0);
    REQUIRE((evens == SHMEM_TEAM_INVALID) == (me % 2 == 1));
    REQUIRE(shmem_team_my_pe(evens) == (me % 2 ? -1 : me / 2));
    REQUIRE(shmem_team_n_pes(evens) == (me % 2 ? -1 : size));
    REQUIRE((shmem_team_get_config(evens, SHMEM_TEAM_NUM_CONTEXTS, &found) != 0) == me % 2);
    REQUIRE((shmem_team_split_strided(evens, size - 1, 1, 1, NULL, 0, &last) != 0) == me % 2);
    REQUIRE((last != SHMEM_TEAM_INVALID) == (me == 2 * (size - 1)));
    if (evens != SHMEM_TEAM_INVALID) {
        REQUIRE(found.num_contexts == 3);
        for (int pe = 0; pe < n_pes; pe++)
            REQUIRE(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, evens) == (pe % 2 ? -1 : pe / 2));
        REQUIRE(shmem_team_ptr(evens, &owner, size - 1) == shmem_ptr(&owner, 2 * (size - 1)));
        REQUIRE(shmem_team_ptr(evens, &owner, size) == NULL);
    }
    shmem_team_destroy(last);
    shmem_team_destroy(evens);
}

static void check_2d_split(int xrange)
{
    int width = xrange < n_pes ? xrange : n_pes, x = me % width, y = me / width;
    shmem_team_config_t config = {2}, found;
    shmem_team_t row, column;

    REQUIRE(shmem_team_split_2d(SHMEM_TEAM_WORLD, xrange, &config, 0, &row, &config,
                                SHMEM_TEAM_NUM_CONTEXTS, &column) == 0);
    REQUIRE(shmem_team_my_pe(row) == x && shmem_team_my_pe(column) == y);
    REQUIRE(shmem_team_n_pes(row) == (n_pes - y * width < width ? n_pes - y * width : width));
    REQUIRE(shmem_team_n_pes(column) == (n_pes - x + width - 1) / width);
    REQUIRE(shmem_team_get_config(row, SHMEM_TEAM_NUM_CONTEXTS, &found) == 0 &&
            found.num_contexts == 0);
    REQUIRE(shmem_team_get_config(column, SHMEM_TEAM_NUM_CONTEXTS, &found) == 0 &&
            found.num_contexts == 2);
    shmem_team_destroy(row);
    shmem_team_destroy(column);
}

void teams(void)
{
    shmem_team_t team = SHMEM_TEAM_WORLD;

    owner = me;
    shmem_sync_all();
    REQUIRE(shmem_team_my_pe(team) == me && shmem_team_n_pes(team) == n_pes);
    REQUIRE(shmem_team_my_pe(SHMEM_TEAM_SHARED) >= 0);
    for (int rank = 0; rank < shmem_team_n_pes(SHMEM_TEAM_SHARED); rank++) {
        const int *theirs = (const int *)shmem_team_ptr(SHMEM_TEAM_SHARED, &owner, rank);

        REQUIRE(theirs && *theirs == shmem_team_translate_pe(SHMEM_TEAM_SHARED, rank, team));
    }
    check_strided_split();
    check_2d_split(3);
    check_2d_split(n_pes + 1);
    REQUIRE(shmem_team_split_strided(team, 0, 1, n_pes + 1, NULL, 0, &team) != 0);
    REQUIRE(team == SHMEM_TEAM_INVALID);
}

void contexts(void)
{
    enum {
        MANY = 200
    };
    long *count = (long *)fresh_arena();
    shmem_ctx_t made[MANY];
    shmem_team_t team;

    for (int i = 0; i < MANY; i++) {
        REQUIRE(shmem_ctx_create(i % 8, &made[i]) == 0);
        shmem_ctx_long_atomic_inc(made[i], count, right);
    }
    REQUIRE(shmem_ctx_get_team(made[0], &team) == 0 && team == SHMEM_TEAM_WORLD);
    for (int i = 0; i < MANY; i++)
        shmem_ctx_destroy(made[i]);
    shmem_sync_all(); /* which completes nothing */
    REQUIRE(*count == MANY);

    REQUIRE(shmem_ctx_get_team(context, &team) == 0 && shmem_team_my_pe(team) == n_pes - 1 - me);
    REQUIRE(shmem_ctx_get_team(SHMEM_CTX_DEFAULT, &team) == 0 && team == SHMEM_TEAM_WORLD);
    REQUIRE(shmem_ctx_get_team(SHMEM_CTX_INVALID, &team) != 0 && team == SHMEM_TEAM_INVALID);
    REQUIRE(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, made) != 0 && *made == SHMEM_CTX_INVALID);
    shmem_ctx_quiet(*made);
    shmem_ctx_destroy(*made);
}
