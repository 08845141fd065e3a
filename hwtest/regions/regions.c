/* Registering host memory after init: what is kept, what is refused, and that slots come back. */
#include "../suite/harness.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE = 65536, /* a multiple of any host's */
    WORDS = PAGE / sizeof(uint64_t),
    SLOTS = 40, /* more than the first slab of records holds */
};

static uint64_t *map_pages(size_t count)
{
    void *pages =
        mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    REQUIRE(pages != MAP_FAILED, true);
    return pages;
}

static void contents_stay(void)
{
    uint64_t *pages = map_pages(3), *shared = pages + WORDS;

    /* PEs need not have registered the same local buffers. */
    if (job.me == 0)
        REQUIRE_OK(rocshmem_buffer_register(pages, PAGE));
    for (uint64_t round = 0; round < 16; round++) {
        shared[0] = pages[0] = stamp(job.me, round);
        REQUIRE(rocshmem_buffer_register_symmetric(shared, 2 * (size_t)PAGE) == shared, true);
        rocshmem_getmem(pages + 8, shared, 64, job.right);
        REQUIRE(pages[8], stamp(job.right, round));
        rocshmem_putmem_nbi(shared + 2 * WORDS - 4, pages, 32, job.right);
        rocshmem_uint64_atomic_inc(shared + 1, job.right);
        REQUIRE_OK(rocshmem_buffer_unregister_symmetric(shared));
        REQUIRE(shared[1], round + 1);
        REQUIRE(shared[2 * WORDS - 4], stamp(job.left, round));
    }
    rocshmem_buffer_unregister_all();
    munmap(pages, 3 * (size_t)PAGE);
}

/* Each buffer has keys of its own, so a wrong record fails on a simulated NIC. */
static void many_symmetric_buffers(void)
{
    uint64_t *pages = map_pages(SLOTS);

    for (size_t i = 0; i < SLOTS; i++)
        REQUIRE(rocshmem_buffer_register_symmetric(pages + i * WORDS, PAGE) != NULL, true);
    for (size_t i = 0; i < SLOTS; i++) {
        uint64_t *source = pages + (SLOTS - 1 - i) * WORDS + 8;

        source[3] = stamp(job.me, i);
        rocshmem_putmem(pages + i * WORDS, source, 32, job.right);
    }
    for (size_t i = 0; i < SLOTS; i++) {
        REQUIRE_OK(rocshmem_buffer_unregister_symmetric(pages + i * WORDS));
        REQUIRE(pages[i * WORDS + 3], stamp(job.left, i));
    }
    munmap(pages, SLOTS * (size_t)PAGE);
}

/* Registration must either refuse these, or leave them what they are. */
static void shared_and_read_only_mappings(void)
{
    int fd = memfd_create("regions", 0);
    uint64_t *pages = map_pages(3), *in_file = pages + WORDS, seen = 0;

    REQUIRE_OK(ftruncate(fd, PAGE));
    REQUIRE(mmap(in_file, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0), in_file);
    if (rocshmem_buffer_register_symmetric(pages, 3 * (size_t)PAGE)) {
        rocshmem_uint64_p(in_file, stamp(job.me, 0), job.right);
        REQUIRE_OK(rocshmem_buffer_unregister_symmetric(pages));
    } else {
        REQUIRE(strstr(gda_last_error(), "a shared mapping") != NULL, true);
        *in_file = stamp(job.left, 0);
    }
    REQUIRE(pread(fd, &seen, sizeof(seen), 0), sizeof(seen));
    REQUIRE(seen, stamp(job.left, 0));

    REQUIRE_OK(mprotect(pages, PAGE, PROT_READ));
    if (rocshmem_buffer_register_symmetric(pages, PAGE))
        REQUIRE_OK(rocshmem_buffer_unregister_symmetric(pages));
    REQUIRE(pread(fd, pages, 1, 0), -1);
    munmap(pages, 3 * (size_t)PAGE);
    close(fd);
}

/* `target` is this thread's own part of a symmetric block. */
static void *register_repeatedly(void *target)
{
    uint64_t *pages = map_pages(1);

    for (uint64_t round = 0; round < 300; round++) {
        pages[7] = round;
        REQUIRE_OK(rocshmem_buffer_register(pages, PAGE));
        if (round % 30 == 29)
            rocshmem_putmem(target, pages, 64, job.right);
        REQUIRE_OK(rocshmem_buffer_unregister(pages));
    }
    munmap(pages, PAGE);
    return NULL;
}

static void threads_register_at_once(void)
{
    uint64_t *targets = allocate(256), *pages = map_pages(1);
    pthread_t threads[4];

    for (size_t i = 0; i < 4; i++)
        REQUIRE_OK(pthread_create(&threads[i], NULL, register_repeatedly, targets + 8 * i));
    for (int round = 0; round < 8; round++) {
        REQUIRE(rocshmem_buffer_register_symmetric(pages, PAGE), pages);
        REQUIRE_OK(rocshmem_buffer_unregister_symmetric(pages));
    }
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    rocshmem_barrier_all();
    for (size_t i = 0; i < 4; i++)
        REQUIRE(read_word(targets + 8 * i + 7), 299);
    rocshmem_free(targets);
    munmap(pages, PAGE);
}

enum {
    BLOCKS = 100,
};

static void *allocate_repeatedly(void *blocks)
{
    for (int i = 0; i < BLOCKS; i++)
        ((void **)blocks)[i] = allocate(128);
    return NULL;
}

/* Equal calls may pair up in any order, and must still give distinct blocks. */
static void threads_allocate_at_once(void)
{
    void *blocks[2][BLOCKS];
    pthread_t other;

    REQUIRE_OK(pthread_create(&other, NULL, allocate_repeatedly, (void *)blocks[0]));
    allocate_repeatedly((void *)blocks[1]);
    pthread_join(other, NULL);
    for (int i = 0, j = 0; i + j < 2 * BLOCKS;) {
        bool first = j == BLOCKS || (i < BLOCKS && blocks[0][i] < blocks[1][j]);

        REQUIRE(i < BLOCKS && j < BLOCKS && blocks[0][i] == blocks[1][j], false);
        rocshmem_free(first ? blocks[0][i++] : blocks[1][j++]);
    }
}

static void refusals(void)
{
    uint64_t *pages = map_pages(SLOTS + 1), *block = allocate(64);

    REQUIRE(rocshmem_buffer_register(NULL, 8), ROCSHMEM_ERROR);
    REQUIRE(rocshmem_buffer_register(pages, 0), ROCSHMEM_ERROR);
    REQUIRE(rocshmem_buffer_register(block, 8), ROCSHMEM_ERROR);
    REQUIRE(rocshmem_buffer_unregister_symmetric(pages), ROCSHMEM_ERROR);

    /* What one PE gets wrong fails on all. */
    REQUIRE(rocshmem_buffer_register_symmetric(job.me ? pages : NULL, PAGE), NULL);
    if (job.n_pes > 1)
        REQUIRE(rocshmem_buffer_register_symmetric(pages, (size_t)PAGE * (job.me ? 1 : 2)), NULL);

    for (size_t i = 0; i < SLOTS; i++) {
        REQUIRE_OK(rocshmem_buffer_register(pages + i * WORDS, PAGE));
        REQUIRE(rocshmem_buffer_register(pages + (i + 1) * WORDS - 1, 16), ROCSHMEM_ERROR);
    }
    REQUIRE(rocshmem_buffer_unregister(pages + 1), ROCSHMEM_ERROR);
    REQUIRE_OK(rocshmem_buffer_unregister(pages));

    /* This one is left to finalize. */
    REQUIRE(rocshmem_buffer_register_symmetric(pages, PAGE) == pages, true);
    REQUIRE(rocshmem_buffer_unregister(pages), ROCSHMEM_ERROR);
    rocshmem_free(block);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(contents_stay),
                                             CASE(many_symmetric_buffers),
                                             CASE(shared_and_read_only_mappings),
                                             CASE(threads_register_at_once),
                                             CASE(threads_allocate_at_once),
                                             CASE(refusals)};

    return RUN_CASES(cases);
}
