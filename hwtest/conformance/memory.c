/* The heap, static variables, and the queries about them. */
#include "suite.h"

#include <sys/wait.h>
#include <unistd.h>

long initialized_global = 42;

void queries(void)
{
    char name[SHMEM_MAX_NAME_LEN];
    int major, minor, level;
    int *block = (int *)fresh_arena(), *theirs = (int *)shmem_ptr(block, right);

    shmem_info_get_version(&major, &minor);
    shmem_info_get_name(name);
    shmem_query_thread(&level);
    REQUIRE(major == 1 && minor == 5 && strcmp(name, SHMEM_VENDOR_STRING) == 0);
    REQUIRE(level == SHMEM_THREAD_MULTIPLE && _my_pe() == me && _num_pes() == n_pes);
    REQUIRE(shmem_pe_accessible(right) && !shmem_pe_accessible(-1) && !shmem_pe_accessible(n_pes));
    REQUIRE(shmem_addr_accessible(block, right) && shmem_addr_accessible(&me, right));
    REQUIRE(!shmem_addr_accessible(&level, right) && !shmem_addr_accessible(block, n_pes));
    REQUIRE(shmem_ptr(block, me) == block && !shmem_ptr(block, n_pes));
    REQUIRE(right == me || (theirs != NULL) == (strcmp(shmemx_provider_name(right), "ipc") == 0));
    if (theirs)
        *theirs = me + 1;
    else
        shmem_int_p(block, me + 1, right);
    shmem_barrier_all();
    REQUIRE(*block == left + 1);
}

static void require_marks(const char *block, size_t count)
{
    REQUIRE(block != NULL);
    for (size_t i = 0; i < count; i++)
        REQUIRE(block[i] == mark(me, i));
    REQUIRE(shmem_char_g(block + count - 1, right) == mark(right, count - 1));
}

void allocation(void)
{
    enum {
        SMALL = 1000,
        LARGE = 100 << 20
    }; /* the heap holds one large block, but not two */
    char *block = (char *)shmem_malloc(SMALL), *wall = (char *)shmalloc(1), *moved;

    for (size_t i = 0; i < SMALL; i++)
        block[i] = (char)mark(me, i);
    moved = (char *)shmem_realloc(block, LARGE);
    REQUIRE(moved != block);
    require_marks(moved, SMALL);
    shfree(wall);
    REQUIRE(shrealloc(moved, LARGE + SMALL) == moved);
    REQUIRE(shmem_realloc(moved, 2 * LARGE) == NULL && shmem_malloc(LARGE) == NULL);
    REQUIRE(shmem_realloc(moved, 10) == moved);
    require_marks(moved, 10);
    REQUIRE(shmem_realloc(moved, 0) == NULL);

    REQUIRE(shmem_calloc(SMALL / 8, 8) == block);
    for (size_t i = 0; i < SMALL; i++)
        REQUIRE(block[i] == 0);
    shmem_free(block);
    REQUIRE(shmem_realloc(NULL, 8) == block);
    moved = (char *)shmem_align(1 << 16, 8);
    wall = (char *)shmemalign(4096, 8);
    REQUIRE(moved && wall && (uintptr_t)moved % (1 << 16) == 0 && (uintptr_t)wall % 4096 == 0);
    shmem_free(moved);
    shmem_free(wall);
    shmem_free(block);
    REQUIRE(shmem_malloc_with_hints(8, SHMEM_MALLOC_ATOMICS_REMOTE) == block);
    shmem_free(block);

    REQUIRE(shmem_calloc(SIZE_MAX / 2 + 2, 2) == NULL);
    if (me == 0) { /* these are not collective */
        REQUIRE(shmem_malloc(0) == NULL && shmem_calloc(0, 8) == NULL);
        shmem_free(NULL);
    }
}

void statics(void)
{
    static const long constants[] = {7, 8, 9};
    static long bytes[3];
    long got[3];
    int status;
    pid_t child;

    REQUIRE(shmem_long_atomic_fetch_add(&initialized_global, me, right) == 42);
    shmem_long_get(got, constants, 3, right);
    REQUIRE(got[2] == 9 && shmem_long_g(constants + 1, right) == 8);

    /* As in a packed structure. */
    shmem_int_p((int *)((char *)bytes + 5), -1, right);
    shmem_barrier_all();
    REQUIRE(shmem_int_g((int *)((char *)bytes + 6), right) == 0xffffff);
    REQUIRE(initialized_global == 42 + left);

    child = fork();
    if (child == 0)
        _exit(initialized_global++ == 42 + left ? 0 : 1);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    REQUIRE(initialized_global == 42 + left);
}
