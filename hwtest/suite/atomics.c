/* Atomics: their results, that adjacent words are untouched, and many callers on one word. */
#include "atomic_checks.h"
#include "harness.h"

struct cells {
    struct job job;
    uint64_t *words;
    uint64_t *results;
};

GDA_KERNEL(typed_atomics, struct cells, args)
{
    uint64_t *cell = args.words + 32 * gda_global_id();
    int pe = args.job.right;

    ARITHMETIC(int, int, CHECK);
    ARITHMETIC(uint64, uint64_t, CHECK);
    BITWISE(uint32, uint32_t, CHECK);
    BITWISE(int64, int64_t, CHECK);
    FLOATING(float, CHECK);
}

static void values_in_kernels(void)
{
    struct cells args = {job, (uint64_t *)allocate((size_t)5 * 32 * 8), NULL};

    run(&typed_atomics, 1, 5, &args);
    rocshmem_free(args.words);
}

static void values_on_the_host(void)
{
    uint64_t *words = (uint64_t *)allocate(4096), *cell = words;
    int pe = job.right;

#define ARITHMETIC_ON_HOST(name, type, kind) ARITHMETIC(name, type, REQUIRE);
#define BITWISE_ON_HOST(name, type, kind) BITWISE(name, type, REQUIRE);
    GDA_ARITHMETIC_TYPES(ARITHMETIC_ON_HOST)
    GDA_BITWISE_TYPES(BITWISE_ON_HOST)
    FLOATING(float, REQUIRE);
    FLOATING(double, REQUIRE);
    rocshmem_free(words);
}

/* The same fields in both widths: a 64-bit word holds them twice. */
GDA_KERNEL(masked_atomics, struct cells, args)
{
    unsigned bytes = gda_thread_id() % 2 ? 8 : 4;
    uint64_t twice = bytes == 8 ? 0x100000001 : 1, old;
    char *word =
        (char *)&args.words[2 * gda_global_id()] + (bytes == 4 ? gda_thread_id() % 4 * 2 : 0);
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.job.ctx, args.job.right, 0, &qp));
    CHECK_OK(gda_atomic_compare_swap(qp, word, bytes, 0, 0x01ff80ff * twice, &old));
    CHECK(old, 0);
    CHECK_OK(
        gda_atomic_masked_fetch_add(qp, word, bytes, 0x00018001 * twice, 0x80008080 * twice, &old));
    CHECK(old, 0x01ff80ff * twice);
    /* Only the second differs in a bit that is compared. */
    CHECK_OK(gda_atomic_masked_compare_swap(qp, word, bytes, 0x02ffffff * twice, 0xff000000 * twice,
                                            0x12345678 * twice, 0x00ff00f0 * twice, &old));
    CHECK(old, 0x02000000 * twice);
    CHECK_OK(gda_atomic_masked_compare_swap(qp, word, bytes, 0x02340071 * twice, 0x0000000f * twice,
                                            0, ~(uint64_t)0, &old));
    CHECK(old, 0x02340070 * twice);
    CHECK_OK(gda_atomic_fetch_add(qp, word, bytes, 0, &old));
    CHECK(old, 0x02340070 * twice);
}

static void masked_forms(void)
{
    enum {
        THREADS = 70
    };
    struct cells args = {job, (uint64_t *)allocate(16 * (size_t)THREADS), NULL};
    uint64_t words[2 * THREADS];

    run(&masked_atomics, 1, THREADS, &args);
    REQUIRE_OK(gda_memcpy(words, args.words, sizeof(words)));
    for (size_t i = 0; i < THREADS; i++) {
        REQUIRE(words[2 * i], 0x02340070 * (i % 2 ? 0x100000001 : i % 4 ? 0x100000000 : 1));
        REQUIRE(words[2 * i + 1], 0);
    }
    rocshmem_free(args.words);
}

enum {
    CONTENDING_GROUPS = 2,
    CONTENDING_THREADS = 80,
    TICKETS = CONTENDING_GROUPS * CONTENDING_THREADS,
};

/*
 * Each fetched value marks its own array element on PE 0, so a lost update or a wrong result leaves
 * an element unmarked.
 */
GDA_KERNEL(take_tickets, struct cells, args)
{
    uint64_t ticket = rocshmem_uint64_atomic_fetch_inc(&args.words[0], 0);

    if (CHECK(ticket < (uint64_t)TICKETS * args.job.n_pes, true))
        rocshmem_uint64_atomic_add(&args.results[ticket], 1, 0);
    if (gda_thread_id() % 16 < 2)
        rocshmem_uint32_atomic_inc((uint32_t *)&args.words[1] + gda_thread_id() % 2, 0);
}

static void one_word_from_everywhere(void)
{
    size_t tickets = (size_t)TICKETS * job.n_pes;
    struct cells args = {job, (uint64_t *)allocate(16), (uint64_t *)allocate(8 * tickets)};

    run(&take_tickets, CONTENDING_GROUPS, CONTENDING_THREADS, &args);
    REQUIRE(read_word(&args.words[0]), job.me ? 0 : tickets);
    REQUIRE(read_word(&args.words[1]), job.me ? 0 : tickets / 16 * 0x100000001);
    for (size_t i = 0; i < tickets && job.me == 0; i++)
        REQUIRE(read_word(&args.results[i]), 1);
    rocshmem_free(args.results);
    rocshmem_free(args.words);
}

/* A NIC may run a write before an earlier atomic or read, unless a fence lies between. */
GDA_KERNEL(overwrite_after_fence, struct cells, args)
{
    uint64_t *word = &args.words[gda_global_id()];

    for (uint64_t round = 1; round <= 8; round++) {
        rocshmem_uint64_atomic_add(word, 1000, args.job.right);
        rocshmem_fence();
        rocshmem_uint64_p(word, round, args.job.right);
        rocshmem_fence();
        CHECK(rocshmem_uint64_atomic_fetch(word, args.job.right), round);
    }
}

static void fence_holds_writes_behind_atomics(void)
{
    struct cells args = {job, (uint64_t *)allocate((size_t)8 * 12), NULL};

    run(&overwrite_after_fence, 3, 4, &args);
    rocshmem_free(args.words);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(values_in_kernels),
        CASE(values_on_the_host),
        CASE(masked_forms),
        CASE(one_word_from_everywhere),
        CASE(fence_holds_writes_behind_atomics),
    };

    return RUN_CASES(cases);
}
