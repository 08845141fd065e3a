/* Runs the cases that the arguments name, or all of them. */
#include "suite.h"

#include <stdio.h>

int me, n_pes, left, right;
int spelling, target;
shmem_ctx_t context = SHMEM_CTX_DEFAULT;

static void *heap_arena;
static long double static_arena[ARENA_BYTES / sizeof(long double)];

static const struct {
    const char *name;
    void (*run)(void);
    int spellings;
} cases[] = {
#define CASE(function, spellings) {#function, function, spellings}
    CASE(queries, 1),
    CASE(allocation, 1),
    CASE(statics, 1),
    CASE(typed_transfers, SPELLINGS),
    CASE(sized_transfers, SPELLINGS),
    CASE(long_transfers, 1),
    CASE(atomics, SPELLINGS),
    CASE(deprecated_atomics, 2),
    CASE(locks, 2),
    CASE(waits, 2),
    CASE(teams, 1),
    CASE(contexts, 1),
    CASE(moves, 2),
    CASE(reductions, 2),
    CASE(active_sets, 2),
    CASE(threads, 1),
};

void fail(const char *what, const char *function, int line)
{
    fprintf(stderr, "FAILED on PE %d in %s, line %d, spelling %d: %s\n", me, function, line,
            spelling, what);
    shmem_global_exit(EXIT_FAILURE);
}

void *fresh_arena(void)
{
    void *arena = spelling == TYPED || spelling == GENERIC_WITH_CTX ? heap_arena : static_arena;

    shmem_barrier_all();
    memset(arena, 0, ARENA_BYTES);
    shmem_barrier_all();
    return arena;
}

int main(int argc, char **argv)
{
    shmem_team_t backwards;
    int level, ran = 0, count = (int)(sizeof(cases) / sizeof(*cases));

    REQUIRE(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level) == 0 &&
            level == SHMEM_THREAD_MULTIPLE);
    me = shmem_my_pe();
    n_pes = shmem_n_pes();
    left = (me + n_pes - 1) % n_pes;
    right = (me + 1) % n_pes;
    REQUIRE(n_pes <= MAX_PES && (heap_arena = shmem_malloc(ARENA_BYTES)));
    REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, n_pes - 1, -1, n_pes, NULL, 0, &backwards) ==
            0);
    REQUIRE(shmem_team_create_ctx(backwards, 0, &context) == 0);

    for (int i = 0; i < count; i++) {
        bool wanted = argc == 1;
        double start = shmemx_wtime();

        for (int arg = 1; arg < argc; arg++)
            wanted |= strcmp(argv[arg], cases[i].name) == 0;
        for (spelling = 0; wanted && spelling < cases[i].spellings; spelling++) {
            target = spelling < TYPED_WITH_CTX ? right : n_pes - 1 - right;
            cases[i].run();
            shmem_barrier_all();
        }
        ran += wanted;
        if (wanted && me == 0)
            printf("ok %s (%.1f s)\n", cases[i].name, shmemx_wtime() - start);
        fflush(stdout);
    }
    REQUIRE(ran == (argc == 1 ? count : argc - 1));
    shmem_finalize();
    return EXIT_SUCCESS;
}
