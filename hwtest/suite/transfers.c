/* Puts and gets of every size, in every scope. Each byte is checked, and the guards around them. */
#include "harness.h"

enum {
    GUARD = 96,
    GUARD_BYTE = 0xee,
    LARGEST = 64 << 20,
    ROOM = LARGEST + 2 * GUARD + 64,
    PATTERN_SHIFT = 1009, /* each PE's data starts this much further into one pattern */
};

enum method {
    PUT,
    PUT_NBI,
    PUT_SIGNAL,
    PUT_SIGNAL_NBI,
    GET,
    GET_NBI,
    METHODS,
};

enum {
    HOST = GDA_GROUP + 1, /* beside the scopes */
};

struct transfer {
    struct job job;
    char *to, *from;
    size_t bytes;
    uint64_t *signal, signal_value;
    int method, scope;
};

static unsigned char *pattern, *copy;
static char *source, *target;
static uint64_t *signal_word, signals_sent;

#define TRANSFER(suffix)                                                                           \
    switch (args.method) {                                                                         \
    case PUT:                                                                                      \
        rocshmem_putmem##suffix(args.to, args.from, args.bytes, args.job.right);                   \
        break;                                                                                     \
    case PUT_NBI:                                                                                  \
        rocshmem_putmem_nbi##suffix(args.to, args.from, args.bytes, args.job.right);               \
        break;                                                                                     \
    case PUT_SIGNAL:                                                                               \
        rocshmem_putmem_signal##suffix(args.to, args.from, args.bytes, args.signal,                \
                                       args.signal_value, ROCSHMEM_SIGNAL_SET, args.job.right);    \
        break;                                                                                     \
    case PUT_SIGNAL_NBI:                                                                           \
        rocshmem_putmem_signal_nbi##suffix(args.to, args.from, args.bytes, args.signal, 1,         \
                                           ROCSHMEM_SIGNAL_ADD, args.job.right);                   \
        break;                                                                                     \
    case GET:                                                                                      \
        rocshmem_getmem##suffix(args.to, args.from, args.bytes, args.job.left);                    \
        break;                                                                                     \
    default:                                                                                       \
        rocshmem_getmem_nbi##suffix(args.to, args.from, args.bytes, args.job.left);                \
    }

/* The last wave of the group is short, and is the one that calls. */
GDA_KERNEL(transfer_in_kernel, struct transfer, args)
{
    if (args.scope == GDA_GROUP) {
        TRANSFER(_wg)
    } else if (args.scope == GDA_WAVE &&
               gda_wave_id() == (gda_group_size() - 1) / gda_wave_size()) {
        TRANSFER(_wave)
    } else if (args.scope == GDA_THREAD && gda_thread_id() == 5) {
        TRANSFER()
    }
}

static const unsigned char *pattern_of(int pe)
{
    return pattern + (size_t)pe * PATTERN_SHIFT;
}

static void require_bytes(const unsigned char *seen, const unsigned char *wanted, size_t bytes)
{
    if (memcmp(seen, wanted, bytes) == 0)
        return;
    for (size_t i = 0;; i++)
        require(i << 8 | seen[i], i << 8 | wanted[i], "offset << 8 | byte", __LINE__);
}

static void require_guarded(const char *at, const unsigned char *wanted, size_t bytes)
{
    unsigned char guard[GUARD];

    memset(guard, GUARD_BYTE, GUARD);
    REQUIRE_OK(gda_memcpy(copy, at - GUARD, bytes + 2 * (size_t)GUARD));
    require_bytes(copy, guard, GUARD);
    require_bytes(copy + GUARD, wanted, bytes);
    require_bytes(copy + GUARD + bytes, guard, GUARD);
}

static void transfer_between(char *to, char *from, const unsigned char *wanted, size_t bytes,
                             int method, int scope)
{
    static char name[96];
    bool signals = method == PUT_SIGNAL || method == PUT_SIGNAL_NBI;
    struct transfer args = {job,    to,   from, bytes, signal_word, signals_sent += signals,
                            method, scope};
    const char *outer = case_name;

    snprintf(name, sizeof(name), "method %d, scope %d, %zu bytes", method, scope, bytes);
    case_name = name;
    REQUIRE_OK(gda_memset(to - GUARD, GUARD_BYTE, bytes + 2 * (size_t)GUARD));
    rocshmem_barrier_all();
    if (scope == HOST) {
        TRANSFER()
    } else {
        REQUIRE_OK(gda_launch(&transfer_in_kernel, gda_grid(1, 150), &args));
        await_kernels();
    }
    /* A signal or a blocking get must be enough by itself. */
    if (signals)
        rocshmem_uint64_wait_until(signal_word, ROCSHMEM_CMP_EQ, signals_sent);
    else if (method != GET)
        rocshmem_barrier_all();
    require_guarded(to, wanted, bytes);
    case_name = outer;
}

static void transfer(size_t bytes, unsigned to_offset, unsigned from_offset, int method, int scope)
{
    transfer_between(target + GUARD + to_offset, source + from_offset,
                     pattern_of(job.left) + from_offset, bytes, method, scope);
}

static void set_up(void)
{
    size_t words = (ROOM + (size_t)job.n_pes * PATTERN_SHIFT) / 8 + 1;

    if (pattern)
        return;
    pattern = (unsigned char *)malloc(words * 8);
    copy = (unsigned char *)malloc(ROOM);
    source = (char *)rocshmem_malloc(ROOM);
    target = (char *)rocshmem_malloc(ROOM);
    signal_word = (uint64_t *)allocate(8);
    REQUIRE(pattern && copy && source && target, true);
    for (size_t i = 0; i < words; i++)
        ((uint64_t *)pattern)[i] = stamp(0, i);
    REQUIRE_OK(gda_memcpy(source, pattern_of(job.me), ROOM));
}

/* Runs each size with every method and scope, at offsets that keep changing. */
static void sizes_at_odd_offsets(void)
{
    static const size_t sizes[] = {0,  1,  2,  3,   4,    7,    8,    12,    13,     16,
                                   17, 31, 64, 255, 2049, 4096, 8191, 70001, 1048579};
    unsigned turn = 0;

    set_up();
    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
        for (int method = 0; method < METHODS; method++, turn++)
            transfer(sizes[i], 1 + turn * 2 % 32, turn % 3 ? 1 + turn * 6 % 32 : 1 + turn * 2 % 32,
                     method, (int)(i + (size_t)method) % (HOST + 1));
}

static void every_method_in_every_scope(void)
{
    set_up();
    for (int scope = 0; scope <= HOST; scope++)
        for (int method = 0; method < METHODS; method++)
            transfer(40008, method % 2 ? 0 : 8, 0, method, scope);
}

/* With a small limit on the NIC, these take more WQEs than a queue holds. */
static void largest_messages(void)
{
    set_up();
    transfer(LARGEST, 3, 5, PUT_SIGNAL_NBI, GDA_GROUP);
    transfer(LARGEST - 1, 7, 7, GET, GDA_WAVE);
    transfer(LARGEST / 8 + 1, 1, 9, PUT_NBI, HOST);
}

static void memory_outside_the_heap(void)
{
    static const size_t sizes[] = {5, 16, 17, 9001};
    const size_t host_bytes = 600001;
    char *outside;

    set_up();
    REQUIRE_OK(gda_device_malloc(16384, (void **)&outside));
    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
        for (int method = 0; method < METHODS; method++) {
            int scope = (int)(i + (size_t)method) % (HOST + 1);

            REQUIRE_OK(gda_memcpy(outside, pattern_of(job.me), 16384));
            transfer_between(method < GET ? target + GUARD + 1 : outside + GUARD + 1,
                             method < GET ? outside + 3 : source + 3, pattern_of(job.left) + 3,
                             sizes[i], method, scope);
        }
    }
    transfer_between(target + GUARD, (char *)pattern_of(job.me), pattern_of(job.left), host_bytes,
                     PUT, HOST);
    rocshmem_getmem(copy, source + 1, host_bytes, job.right);
    require_bytes(copy, pattern_of(job.right) + 1, host_bytes);
    REQUIRE_OK(gda_device_free(outside));
}

struct words {
    struct job job;
    uint64_t *words;
    unsigned rounds;
};

/* A blocking put lets the source be reused, and the signal follows its own data. */
GDA_KERNEL(pass_around, struct words, args)
{
    uint64_t *signal = args.words, *ack = signal + 1, *in = signal + 16,
             *out = in + gda_group_size();
    unsigned thread = gda_thread_id();

    for (unsigned round = 1; round <= args.rounds; round++) {
        out[thread] = stamp(args.job.me, round * 1024 + thread);
        rocshmem_uint64_put_signal_wg(in, out, gda_group_size(), signal, 1, ROCSHMEM_SIGNAL_ADD,
                                      args.job.right);
        out[thread] = 0;
        CHECK(rocshmem_signal_wait_until(signal, ROCSHMEM_CMP_GE, round), round);
        CHECK(in[thread], stamp(args.job.left, round * 1024 + thread));
        gda_sync_group();
        if (thread == 0) {
            rocshmem_uint64_p(ack, round, args.job.left);
            rocshmem_uint64_wait_until(ack, ROCSHMEM_CMP_EQ, round);
        }
    }
}

static void signals_follow_their_data(void)
{
    struct words args = {job, (uint64_t *)allocate(8 * (size_t)(16 + 2 * 100)), 30};

    run(&pass_around, 1, 100, &args);
    rocshmem_free(args.words);
}

/* The rounds alternate between two buffers, so one barrier in each round is enough. */
GDA_KERNEL(exchange_with_barriers, struct words, args)
{
    int n_pes = args.job.n_pes, thread = (int)gda_thread_id();

    for (unsigned round = 0; round < args.rounds; round++) {
        uint64_t *row = args.words + (size_t)(round % 2) * n_pes;

        if (thread < n_pes)
            rocshmem_uint64_p(&row[args.job.me], stamp(args.job.me, round), thread);
        gda_sync_group();
        if (round % 3 == 0)
            rocshmem_barrier_all_wg();
        else if (round % 3 == 1 && gda_wave_id() == 1)
            rocshmem_barrier_all_wave();
        else if (round % 3 == 2 && thread == 70)
            rocshmem_barrier_all();
        gda_sync_group();
        if (thread < n_pes)
            CHECK(row[thread], stamp(thread, round));
    }
}

static void barriers_complete_puts(void)
{
    struct words args = {job, (uint64_t *)allocate(16 * (size_t)job.n_pes), 24};

    run(&exchange_with_barriers, 1, 128, &args);
    rocshmem_free(args.words);
}

/* The word's neighbours keep their value, and a negative value compares as one. */
#define TRY_TYPE(name, type, check)                                                                \
    do {                                                                                           \
        type *three = (type *)(cell += 4), value = (type)(-2 - args.job.me);                       \
                                                                                                   \
        rocshmem_##name##_p(three + 1, value, args.job.right);                                     \
        rocshmem_##name##_wait_until(three + 1, ROCSHMEM_CMP_EQ, (type)(-2 - args.job.left));      \
        check(rocshmem_##name##_test(three + 1, ROCSHMEM_CMP_LT, (type)1), (type) - 1 < (type)1);  \
        rocshmem_quiet();                                                                          \
        check(rocshmem_##name##_g(three + 1, args.job.right) == value, true);                      \
        check(rocshmem_##name##_test(three, ROCSHMEM_CMP_EQ, 0) +                                  \
                  rocshmem_##name##_test(three + 2, ROCSHMEM_CMP_EQ, 0),                           \
              2);                                                                                  \
    } while (0)

GDA_KERNEL(single_values, struct words, args)
{
    uint64_t *cell = args.words;

    TRY_TYPE(schar, signed char, CHECK);
    TRY_TYPE(ushort, unsigned short, CHECK);
    TRY_TYPE(float, float, CHECK);
    TRY_TYPE(long, long, CHECK);
}

static void p_and_g(void)
{
    struct words args = {job, (uint64_t *)allocate(4096), 0};
    uint64_t *cell = args.words + 32;

    run(&single_values, 1, 1, &args);
#define ON_HOST(name, type, kind) TRY_TYPE(name, type, REQUIRE);
    GDA_RMA_TYPES(ON_HOST)
    rocshmem_free(args.words);
}

GDA_KERNEL(store_through_pointer, struct words, args)
{
    uint64_t *theirs = (uint64_t *)rocshmem_ptr(args.words, args.job.right);

    CHECK(rocshmem_my_pe(), args.job.me);
    CHECK(rocshmem_n_pes(), args.job.n_pes);
    if (CHECK(theirs != NULL, args.rounds) && theirs)
        *theirs = stamp(args.job.me, 0);
}

static void pointers_to_peers(void)
{
    bool mapped =
        job.n_pes == 1 || !strcmp(gda_provider_name(rocshmem_gda_world(), job.right), "ipc");
    bool mapped_by_left =
        job.n_pes == 1 || !strcmp(gda_provider_name(rocshmem_gda_world(), job.left), "ipc");
    struct words args = {job, (uint64_t *)allocate(8), mapped};

    REQUIRE(rocshmem_ptr(args.words, job.right) != NULL, mapped);
    REQUIRE(rocshmem_ptr(args.words, job.n_pes), NULL);
    run(&store_through_pointer, 1, 1, &args);
    REQUIRE(read_word(args.words), mapped_by_left ? stamp(job.left, 0) : 0);
    rocshmem_free(args.words);
}

/* Lanes that ask for different quiets in one call must not share the work as if they were alike. */
GDA_KERNEL(quiet_beside_pe_quiet, struct words, args)
{
    const int first = 0;
    uint64_t *copies = args.words + 1;

    for (int pe = 0; pe < args.job.n_pes && gda_thread_id() == 0; pe++)
        rocshmem_getmem_nbi(&copies[pe], args.words, 8, pe);
    gda_sync_group();
    if (gda_thread_id() == 0)
        rocshmem_quiet();
    else
        rocshmem_pe_quiet(&first, 1);
    for (int pe = args.job.n_pes; pe-- && gda_thread_id() == 0;) {
        CHECK(gda_load_system(&copies[pe], 8), stamp(pe, 0));
        copies[pe] = 0;
    }
}

static void quiets_of_two_kinds_in_one_wave(void)
{
    struct words args = {job, (uint64_t *)allocate(8 + 8 * (size_t)job.n_pes), 0};
    uint64_t mine = stamp(job.me, 0);

    REQUIRE_OK(gda_memcpy(args.words, &mine, sizeof(mine)));
    for (int round = 0; round < 16; round++)
        run(&quiet_beside_pe_quiet, 1, 32, &args);
    rocshmem_free(args.words);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(sizes_at_odd_offsets),
        CASE(every_method_in_every_scope),
        CASE(largest_messages),
        CASE(memory_outside_the_heap),
        CASE(signals_follow_their_data),
        CASE(barriers_complete_puts),
        CASE(p_and_g),
        CASE(pointers_to_peers),
        CASE(quiets_of_two_kinds_in_one_wave),
    };

    return RUN_CASES(cases);
}
