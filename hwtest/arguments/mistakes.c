/* mistakes CASE: an OpenSHMEM program for processes.sh. With SWAPPED, its variables lie otherwise.
 */
#include <limits.h>
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
#ifdef SWAPPED
    long spare, word;
#else
    long word, spare;
#endif
} variables = {1, 1};

static long sync_words[SHMEM_SYNC_SIZE];
static const char *name;

static int is(const char *wanted)
{
    return strcmp(name, wanted) == 0;
}

static void misuse_context(long *block)
{
    shmem_ctx_t ctx, later;
    shmem_team_t team;

    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), NULL, 0, &team);
    shmem_team_create_ctx(team, 0, &ctx);
    if (is("context-of-team"))
        shmem_team_destroy(team);
    else
        shmem_ctx_destroy(ctx);
    shmem_ctx_create(0, &later);
    if (is("context-quiet"))
        shmem_ctx_quiet(ctx);
    else
        shmem_ctx_long_p(ctx, block, 1, 0);
}

static void misbehave(long *block)
{
    const ptrdiff_t wraps = ((ptrdiff_t)1 << 61) + 1;

    if (is("put-stride"))
        shmem_long_iput(block, block, wraps, 1, 2, 0);
    if (is("get-stride"))
        shmem_long_iget(block, block, 1, -wraps, 2, 0);
    if (is("strided-count"))
        shmem_long_iput(block, &variables.word, 2, 2, INT_MAX, 0);
    if (is("alltoalls"))
        shmem_long_alltoalls(SHMEM_TEAM_WORLD, block, block + 4, wraps, 1, 2);
    if (is("alltoall64"))
        shmem_alltoall64(block, block + 4, (size_t)wraps, 0, 0, 1, sync_words);
    if (is("collect"))
        shmem_long_collect(SHMEM_TEAM_WORLD, block, block + 4, (size_t)wraps);
    if (is("to_all"))
        shmem_long_sum_to_all(block, block, INT_MAX, 0, 0, 1, block, sync_words);
    if (is("fetch"))
        shmem_long_atomic_fetch_nbi(NULL, block, 0);
    if (is("word"))
        shmem_clear_lock(NULL);
    if (is("pSync"))
        shmem_collect64(block, block, 1, 0, 0, 1, NULL);
    if (is("ctx"))
        shmem_ctx_create(0, NULL);
    if (is("provided"))
        shmem_query_thread(NULL);
    if (strncmp(name, "context", 7) == 0)
        misuse_context(block);
}

static int aligned_blocks_work(void)
{
    int works = 1;

    for (size_t alignment = 4 << 20; alignment <= 16 << 20; alignment *= 2) {
        long *word = shmem_align(alignment, sizeof(*word));

        if (!word)
            return 0;
        shmem_long_p(word, (long)alignment, (shmem_my_pe() + 1) % shmem_n_pes());
        shmem_barrier_all();
        works &= (uintptr_t)word % alignment == 0 && *word == (long)alignment;
        shmem_free(word);
    }
    return works && !shmem_align((size_t)1 << 50, 1);
}

/* They must stay as good as closed, whatever the library has opened. Only PE 0 inherits stdin. */
static int streams_refuse_io(void)
{
    char byte = 0;

    return (shmem_my_pe() || read(STDIN_FILENO, &byte, 1) < 0) &&
           write(STDOUT_FILENO, &byte, 1) < 0 && write(STDERR_FILENO, &byte, 1) < 0;
}

int main(int argc, char **argv)
{
    shmem_team_t team;
    long *block;
    int right;

    name = argc > 1 ? argv[1] : "";
    shmem_init();
    block = shmem_calloc(1, 1 << 20);
    right = block && !shmem_addr_accessible(block - 1, 0) && variables.word == 1;
    if (right)
        misbehave(block);
    if (is("align"))
        right &= aligned_blocks_work();
    if (is("closed"))
        right &= streams_refuse_io();
    if (is("split"))
        right &= shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 1, NULL, 0,
                                          shmem_my_pe() ? NULL : &team) != 0;
    shmem_finalize();
    return right ? EXIT_SUCCESS : 3;
}
