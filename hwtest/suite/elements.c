/* Each element type through the typed puts, gets, atomics and waits. */
#include "one_copy.h"

#include "atomic_checks.h"
#include "harness.h"

/* The vendors' own headers are left to hwtest/programs: these stand in for them. */
#if GDA_GPU_COMPILER
struct __half {
    uint16_t bits;
};
struct __nv_bfloat16 {
    uint16_t bits;
};
struct __hip_bfloat16 {
    uint16_t bits;
};
#endif

enum {
    COUNT = 5,
    TRANSFERS = 6, /* in each scope */
};

struct cells {
    struct job job;
    uint64_t *words; /* symmetric */
    int type_index;
};

/* The bits of -1 and 1. For an unsigned type the first is the greatest. */
GDA_SHARED_FN uint64_t minus_one(gda_word_type kind, size_t size)
{
    if (kind == GDA_SIGNED || kind == GDA_UNSIGNED)
        return ~(uint64_t)0;
    return kind == GDA_HALF ? 0xbc00
           : size == 8      ? 0xbff0000000000000
                            : 0xbf800000 >> (4 - size) * 8;
}

GDA_SHARED_FN uint64_t one(gda_word_type kind, size_t size)
{
    return kind == GDA_SIGNED || kind == GDA_UNSIGNED
               ? 1
               : minus_one(kind, size) ^ (uint64_t)1 << (8 * size - 1);
}

/* Gives the number of the first check that failed, or 0. The words hold -1, 0, 1 and 0. */
#define DEFINE_WAITS(name, type, kind)                                                             \
    GDA_SHARED_FN int try_##name##_waits(uint64_t *memory)                                         \
    {                                                                                              \
        uint64_t bits[4] = {minus_one(kind, sizeof(type)), 0, one(kind, sizeof(type)), 0};         \
        const int ends[4] = {0, 1, 1, 0}, middle[4] = {1, 0, 0, 1}, none[4] = {1, 1, 1, 1};        \
        type *words = (type *)memory, values[4];                                                   \
        size_t found[4] = {9, 9, 9, 9};                                                            \
                                                                                                   \
        for (int i = 0; i < 4; i++) {                                                              \
            memcpy((void *)&values[i], &bits[i], sizeof(type));                                    \
            words[i] = values[i];                                                                  \
        }                                                                                          \
        rocshmem_##name##_wait_until(words + 2, ROCSHMEM_CMP_GT, values[1]);                       \
        rocshmem_##name##_wait_until_all(words, 4, middle, ROCSHMEM_CMP_GE, values[1]);            \
        rocshmem_##name##_wait_until_all_vector(words, 4, NULL, ROCSHMEM_CMP_EQ, values);          \
        if (rocshmem_##name##_test(words, ROCSHMEM_CMP_LT, values[1]) != ((kind) != GDA_UNSIGNED)) \
            return 1;                                                                              \
        if (rocshmem_##name##_wait_until_any(words, 4, ends, ROCSHMEM_CMP_EQ, values[1]) != 3 ||   \
            rocshmem_##name##_wait_until_any(words, 4, none, ROCSHMEM_CMP_EQ, values[1]) !=        \
                SIZE_MAX)                                                                          \
            return 2;                                                                              \
        if (rocshmem_##name##_wait_until_some(words, 4, found, NULL, ROCSHMEM_CMP_NE,              \
                                              values[1]) != 2 ||                                   \
            found[0] != 0 || found[1] != 2)                                                        \
            return 3;                                                                              \
        values[1] = values[2];                                                                     \
        if (rocshmem_##name##_wait_until_any_vector(words, 4, middle, ROCSHMEM_CMP_EQ, values) !=  \
            2)                                                                                     \
            return 4;                                                                              \
        if (rocshmem_##name##_wait_until_some_vector(words, 4, found, ends, ROCSHMEM_CMP_EQ,       \
                                                     values) != 2 ||                               \
            found[1] != 3)                                                                         \
            return 5;                                                                              \
        return 0;                                                                                  \
    }

GDA_ROC_TYPES(DEFINE_WAITS)

#define CHECK_WAITS(name, type, kind) CHECK(try_##name##_waits(args.words), 0);

GDA_KERNEL(typed_waits, struct cells, args)
{
    uint64_t nan = 0x7c01;
    rocshmem_half_t zero = {0};

    GDA_ROC_TYPES(CHECK_WAITS)
    args.words[0] = nan;
    CHECK(rocshmem_half_test((rocshmem_half_t *)args.words, ROCSHMEM_CMP_GT, zero), 0);
    CHECK(rocshmem_half_test((rocshmem_half_t *)args.words, ROCSHMEM_CMP_NE, zero), 1);
    CHECK(rocshmem_long_wait_until_some(NULL, 0, NULL, NULL, ROCSHMEM_CMP_EQ, 0), 0);
    rocshmem_long_wait_until_all(NULL, 0, NULL, ROCSHMEM_CMP_EQ, 1);
}

static void waits_of_every_type(void)
{
    struct cells args = {job, (uint64_t *)allocate(32), 0};

    run(&typed_waits, 1, 1, &args);
    rocshmem_free(args.words);
}

/* Every PE sets its own word on every PE, so each wait has to see them come in. */
GDA_SHARED_FN bool gather_flags(const struct job *in, uint64_t *flags, uint64_t pass)
{
    size_t n = (size_t)in->n_pes, found[64], heard = 0;
    int done[64] = {0};

    for (int pe = 0; pe < in->n_pes; pe++)
        rocshmem_signal_add(&flags[in->me], 1, pe);
    while (heard < n) {
        size_t count = 1;

        if (pass % 2)
            count = rocshmem_uint64_wait_until_some(flags, n, found, done, ROCSHMEM_CMP_GE, pass);
        else
            found[0] = rocshmem_uint64_wait_until_any(flags, n, done, ROCSHMEM_CMP_GE, pass);
        for (size_t i = 0; i < count; i++, heard++)
            if (found[i] >= n || done[found[i]]++ || rocshmem_signal_fetch(&flags[found[i]]) < pass)
                return false;
    }
    return true;
}

GDA_KERNEL(gather_in_kernel, struct cells, args)
{
    for (uint64_t pass = 1; pass <= 2; pass++)
        CHECK(gather_flags(&args.job, args.words, pass), true);
}

static void waits_for_peers(void)
{
    struct cells args = {job, (uint64_t *)allocate((size_t)job.n_pes * 8), 0};

    REQUIRE(job.n_pes <= 64, true);
    run(&gather_in_kernel, 1, 1, &args);
    for (uint64_t pass = 3; pass <= 4; pass++)
        REQUIRE(gather_flags(&job, args.words, pass), true);
    rocshmem_signal_add(&args.words[job.me], 1, job.right);
    rocshmem_uint64_wait_until_all(&args.words[job.left], 1, NULL, ROCSHMEM_CMP_GT, 4);
    REQUIRE(read_word(&args.words[job.left]), 5);
    rocshmem_free(args.words);
}

/*
 * Each transfer has a row of COUNT + 1 words to itself, after the source's and the signal's. The
 * last row is for p and g.
 */
enum {
    ROW = COUNT + 1,
    ROWS = 3 + 3 * TRANSFERS,
};

#define AT(type, row) ((type *)(args.words + (size_t)(row) * ROW))

#define TRANSFER_IN_SCOPE(name, type, suffix, row)                                                 \
    rocshmem_##name##_put##suffix(AT(type, row), AT(type, 0), COUNT, args.job.right);              \
    rocshmem_##name##_put_nbi##suffix(AT(type, (row) + 1), AT(type, 0), COUNT, args.job.right);    \
    rocshmem_##name##_get##suffix(AT(type, (row) + 2), AT(type, 0), COUNT, args.job.left);         \
    rocshmem_##name##_get_nbi##suffix(AT(type, (row) + 3), AT(type, 0), COUNT, args.job.left);     \
    rocshmem_##name##_put_signal##suffix(AT(type, (row) + 4), AT(type, 0), COUNT,                  \
                                         args.words + ROW, 1, ROCSHMEM_SIGNAL_ADD,                 \
                                         args.job.right);                                          \
    rocshmem_##name##_put_signal_nbi##suffix(AT(type, (row) + 5), AT(type, 0), COUNT,              \
                                             args.words + ROW, 1, ROCSHMEM_SIGNAL_ADD,             \
                                             args.job.right);

#define DEFINE_TRANSFERS(name, type, kind)                                                         \
    GDA_SHARED_FN void transfer_##name(struct cells args, bool is_first_thread)                    \
    {                                                                                              \
        if (is_first_thread) {                                                                     \
            TRANSFER_IN_SCOPE(name, type, , 2)                                                     \
            rocshmem_##name##_p(AT(type, ROWS - 1), rocshmem_##name##_g(AT(type, 0), args.job.me), \
                                args.job.right);                                                   \
        }                                                                                          \
        TRANSFER_IN_SCOPE(name, type, _wave, 2 + TRANSFERS)                                        \
        TRANSFER_IN_SCOPE(name, type, _wg, 2 + 2 * TRANSFERS)                                      \
    }

GDA_ROC_TYPES(DEFINE_TRANSFERS)

#define TRANSFER_IF_CHOSEN(name, type, kind)                                                       \
    if (turn++ == args.type_index)                                                                 \
        transfer_##name(args, is_first_thread);

GDA_SHARED_FN void transfer_chosen_type(struct cells args, bool is_first_thread)
{
    int turn = 0;

    GDA_ROC_TYPES(TRANSFER_IF_CHOSEN)
}

GDA_KERNEL(typed_transfers, struct cells, args)
{
    transfer_chosen_type(args, gda_thread_id() == 0);
}

static void try_transfers(int type_index, size_t size, uint64_t *words, bool in_kernel)
{
    uint64_t rows[ROWS][ROW] = {{0}};
    struct cells args = {job, words, type_index};

    for (size_t i = 0; i < ROW; i++)
        rows[0][i] = stamp(job.me, i);
    REQUIRE_OK(gda_memcpy(words, rows, sizeof(rows)));
    rocshmem_barrier_all();
    if (in_kernel)
        run(&typed_transfers, 1, 8, &args);
    else
        transfer_chosen_type(args, true);
    rocshmem_barrier_all();
    REQUIRE_OK(gda_memcpy(rows, words, sizeof(rows)));
    REQUIRE(rows[1][0], 2 * 3);
    for (int row = 2; row < ROWS; row++) {
        uint64_t wanted[ROW] = {0}, source[ROW];

        for (size_t i = 0; i < ROW; i++)
            source[i] = stamp(job.left, i);
        memcpy(wanted, source, (row == ROWS - 1 ? 1 : COUNT) * size);
        REQUIRE(memcmp(rows[row], wanted, sizeof(wanted)) ? row : 0, 0);
    }
}

#define TRY_TRANSFERS(name, type, kind) try_transfers(turn++, sizeof(type), words, in_kernel);

static void transfers_of_every_type(void)
{
    uint64_t *words = (uint64_t *)allocate(sizeof(uint64_t) * ROWS * ROW);

    for (int in_kernel = 0; in_kernel < 2; in_kernel++) {
        int turn = 0;

        GDA_ROC_TYPES(TRY_TRANSFERS)
    }
    rocshmem_free(words);
}

#define CHECK_ARITHMETIC(name, type, kind) ARITHMETIC(name, type, CHECK);
#define CHECK_BITWISE(name, type, kind) BITWISE(name, type, CHECK);

GDA_KERNEL(typed_atomics, struct cells, args)
{
    uint64_t *cell = args.words;
    int pe = args.job.right;

    GDA_ARITHMETIC_TYPES(CHECK_ARITHMETIC)
    GDA_BITWISE_TYPES(CHECK_BITWISE)
    FLOATING(float, CHECK);
    FLOATING(double, CHECK);
}

static void atomics_of_every_type(void)
{
    struct cells args = {job, (uint64_t *)allocate(4096), 0};

    run(&typed_atomics, 1, 1, &args);
    rocshmem_free(args.words);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(waits_of_every_type), CASE(waits_for_peers),
                                             CASE(transfers_of_every_type),
                                             CASE(atomics_of_every_type)};

    return RUN_CASES(cases);
}
