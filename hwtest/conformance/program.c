/* A small program for programs.sh, in C89 and C++. Its argument chooses what it does. */
#include <pshmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long word, sync_words[SHMEM_SYNC_SIZE];
static int barriers;

/* A profiling tool's wrapper. */
void shmem_barrier_all(void)
{
    barriers++;
    pshmem_barrier_all();
}

static void misbehave(const char *how)
{
    long local = 0;

    if (strcmp(how, "exit") == 0)
        shmem_global_exit(7);
    if (strcmp(how, "stack") == 0)
        shmem_long_p(&local, 1, 0);
    if (strcmp(how, "pe") == 0)
        shmem_long_atomic_inc(&word, 2);
    if (strcmp(how, "overflow") == 0)
        shmem_long_put(&word, &word, ((size_t)1 << 61) + 1, 0);
    if (strcmp(how, "context") == 0)
        shmem_ctx_long_p(SHMEM_CTX_INVALID, &word, 1, 0);
    if (strcmp(how, "destroy") == 0)
        shmem_ctx_destroy(SHMEM_CTX_DEFAULT);
    if (strcmp(how, "lock") == 0)
        shmem_clear_lock(&word);
    if (strcmp(how, "set") == 0)
        shmem_barrier(0, 0, 1, sync_words);
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";

    if (strcmp(how, "early") == 0)
        shmem_long_p(&word, 1, 0);
    if (strcmp(how, "again") == 0) {
        shmem_init();
        shmem_finalize();
    }
    start_pes(0);
    if (_my_pe() == 1)
        misbehave(how);
    shmem_long_p(&word, 10 + _my_pe(), (_my_pe() + 1) % _num_pes());
    shmem_free(shmem_calloc(1, 1));
    shmem_barrier_all();
    printf("PE %d got %ld after %d barrier", _my_pe(), word, barriers);
    printf(", and %s 3M\n", shmem_malloc(3 << 20) ? "has" : "lacks");
    return EXIT_SUCCESS;
}
