/* Latency, bandwidth, message rate, atomics and collectives, in a real job. */
#include "perf.h"

#include <rocshmem/rocshmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    GROUP_SIZE = 256,
    RUN_MICROSECONDS = 5000, /* what one timed run should last */
    MAX_ROUNDS = 2000,
    QUIET_SECONDS = 3, /* before progress is shown */
};

enum test {
    P_LATENCY,
    PUT_LATENCY,
    PUT_BANDWIDTH,
    GET_BANDWIDTH,
    PUT_RATE,
    FETCH_ADD_LATENCY,
    ADD_RATE,
    BARRIER,
    BROADCAST,
    SUM,
    ALLTOALL,
};

/* Every int of `from` holds the PE's number plus one. */
struct round {
    enum test test;
    int *to, *from;
    uint64_t *word;
    size_t count; /* ints in a message */
    unsigned rounds, groups;
    int me, last;
};

GDA_KERNEL(ping_pong, struct round, args)
{
    int other = args.last - args.me;

    for (uint64_t round = 1; round <= args.rounds && (!args.me || !other); round++) {
        for (int turn = 0; turn < 2; turn++) {
            if (turn != (args.me != 0)) {
                if (gda_thread_id() == 0)
                    rocshmem_uint64_wait_until(args.word, ROCSHMEM_CMP_GE, round);
            } else if (args.test == P_LATENCY) {
                rocshmem_uint64_p(args.word, round, other);
            } else {
                rocshmem_int_put_signal_wg(args.to, args.from, args.count, args.word, round,
                                           ROCSHMEM_SIGNAL_SET, other);
            }
        }
    }
}

GDA_KERNEL(stream, struct round, args)
{
    size_t mine = gda_group_id() * args.count;

    for (unsigned round = 0; round < args.rounds && args.me == 0; round++) {
        if (args.test == PUT_BANDWIDTH)
            rocshmem_int_put_nbi_wg(args.to + mine, args.from + mine, args.count, args.last);
        else
            rocshmem_int_get_nbi_wg(args.to + mine, args.from + mine, args.count, args.last);
    }
    if (gda_thread_id() == 0)
        rocshmem_quiet();
}

GDA_KERNEL(small_messages, struct round, args)
{
    size_t mine = gda_global_id() * args.count;

    for (unsigned round = 0; round < args.rounds && args.me == 0; round++) {
        if (args.test == PUT_RATE)
            rocshmem_int_put_nbi(args.to + mine, args.from + mine, args.count, args.last);
        else if (args.test == ADD_RATE)
            rocshmem_uint64_atomic_inc(args.word, args.last);
        else /* each atomic waits for the previous result */
            round =
                (unsigned)rocshmem_uint64_atomic_fetch_add(args.word, 1 + (round >> 31), args.last);
    }
    rocshmem_quiet();
}

GDA_KERNEL(collective, struct round, args)
{
    for (unsigned round = 0; round < args.rounds; round++) {
        if (args.test == BARRIER)
            rocshmem_barrier_all_wg();
        else if (args.test == BROADCAST)
            rocshmem_ctx_int_broadcast_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, args.to,
                                          args.from, (int)args.count, args.last);
        else if (args.test == SUM)
            rocshmem_ctx_int_sum_reduce_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, args.to,
                                           args.from, (int)args.count);
        else
            rocshmem_ctx_int_alltoall_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, args.to,
                                         args.from, (int)args.count);
    }
}

enum unit {
    MICROSECONDS,
    HALF_ROUND_TRIP,
    GIGABYTES,
    MILLIONS,
};

struct benchmark {
    const char *sweep, *name;
    const struct gda_kernel *kernel;
    int bytes; /* -1 to sweep over sizes */
    bool one_thread, many_groups;
    enum unit unit;
};

/* In the order of enum test. */
static const struct benchmark benchmarks[] = {
    {"latency", "p", &ping_pong, 8, true, false, HALF_ROUND_TRIP},
    {"latency", "put_signal_wg", &ping_pong, -1, false, false, HALF_ROUND_TRIP},
    {"bandwidth", "put_wg", &stream, -1, false, true, GIGABYTES},
    {"bandwidth", "get_wg", &stream, -1, false, true, GIGABYTES},
    {"rate", "put_thread", &small_messages, 8, false, true, MILLIONS},
    {"atomics", "fetch_add", &small_messages, 8, true, false, MICROSECONDS},
    {"atomics", "add", &small_messages, 8, false, true, MILLIONS},
    {"collectives", "barrier_wg", &collective, 0, false, false, MICROSECONDS},
    {"collectives", "broadcast_wg", &collective, -1, false, false, MICROSECONDS},
    {"collectives", "sum_wg", &collective, -1, false, false, MICROSECONDS},
    {"collectives", "alltoall_wg", &collective, -1, false, false, MICROSECONDS},
};

enum {
    BENCHMARKS = sizeof(benchmarks) / sizeof(*benchmarks),
};

static int *host_copy;
static uint64_t *agreed;

/* How many messages fill the destination. */
static size_t messages_in(const struct round *round)
{
    if (round->test == ALLTOALL)
        return (size_t)round->last + 1;
    return round->test == PUT_RATE ? (size_t)round->groups * GROUP_SIZE : round->groups;
}

static int expected_int(const struct round *round, size_t i)
{
    bool first = round->me == 0, last = round->me == round->last;

    switch (round->test) {
    case PUT_LATENCY:
        return first || last ? round->last - round->me + 1 : 0;
    case PUT_BANDWIDTH:
    case PUT_RATE:
        return last;
    case GET_BANDWIDTH:
        return first ? round->last + 1 : 0;
    case BROADCAST:
        return round->last + 1;
    case SUM:
        return (round->last + 1) * (round->last + 2) / 2;
    case ALLTOALL:
        return (int)(i / round->count) + 1;
    default:
        return 0;
    }
}

static uint64_t expected_word(const struct round *round)
{
    bool last = round->me == round->last;

    if (round->test <= PUT_LATENCY)
        return last || round->me == 0 ? round->rounds : 0;
    if (round->test == FETCH_ADD_LATENCY && last)
        return round->rounds;
    return round->test == ADD_RATE && last ? (uint64_t)round->rounds * round->groups * GROUP_SIZE
                                           : 0;
}

static void prepare(const void *argument)
{
    const struct round *round = (const struct round *)argument;

    must(gda_memset(round->to, 0, messages_in(round) * round->count * sizeof(int)));
    must(gda_memset(round->word, 0, sizeof(*round->word)));
    rocshmem_barrier_all();
}

static void check(const void *argument)
{
    const struct round *round = (const struct round *)argument;
    size_t count = messages_in(round) * round->count, wrong = 0;
    uint64_t word;

    rocshmem_barrier_all();
    must(gda_memcpy(host_copy, round->to, count * sizeof(int)));
    must(gda_memcpy(&word, round->word, sizeof(word)));
    for (size_t i = 0; i < count; i++)
        wrong += host_copy[i] != expected_int(round, i);
    if (wrong || word != expected_word(round))
        give_up("%s left wrong data on PE %d: %zu of %zu ints, and a counter of %llu",
                benchmarks[round->test].name, round->me, wrong, count, (unsigned long long)word);
}

/* Microseconds for one round. A short trial on PE 0 decides how many make a run. */
static double time_rounds(struct round *round, const struct benchmark *benchmark)
{
    struct timed_kernel timed = {benchmark->kernel,
                                 gda_grid(round->groups, benchmark->one_thread ? 1 : GROUP_SIZE),
                                 round, prepare, check};
    double trial;
    uint64_t rounds;

    round->rounds = 2;
    trial = median_microseconds(timed) / 2;
    rounds = trial * MAX_ROUNDS < RUN_MICROSECONDS ? (uint64_t)MAX_ROUNDS
                                                   : (uint64_t)(RUN_MICROSECONDS / trial);
    must(gda_memcpy(agreed, &rounds, sizeof(rounds)));
    rocshmem_barrier_all();
    round->rounds = (unsigned)rocshmem_uint64_g(agreed, 0);
    return round->rounds > 2 ? median_microseconds(timed) / round->rounds : trial;
}

static void measure(struct round round, size_t bytes)
{
    static const char *const units[] = {"us", "us", "GB/s", "M/s"};
    const struct benchmark *benchmark = &benchmarks[round.test];
    double value;

    round.count = bytes / sizeof(int);
    round.groups = benchmark->many_groups ? chosen.groups : 1;
    value = time_rounds(&round, benchmark);
    if (benchmark->unit == HALF_ROUND_TRIP && round.last)
        value /= 2;
    else if (benchmark->unit == GIGABYTES)
        value = (double)(bytes * round.groups) / value / 1e3;
    else if (benchmark->unit == MILLIONS)
        value = round.groups * GROUP_SIZE / value;
    if (round.me == 0)
        print_row("%s,%s,%d,%zu,%.3f,%s", benchmark->name,
                  gda_provider_name(rocshmem_gda_world(), round.last), round.last + 1, bytes, value,
                  units[benchmark->unit]);
}

static bool is_chosen(const struct benchmark *benchmark, char **names, int count)
{
    while (count--)
        if (strcmp(names[count], "all") == 0 || strcmp(names[count], benchmark->sweep) == 0)
            return true;
    return false;
}

bool is_sweep(const char *name)
{
    for (unsigned test = 0; test < BENCHMARKS; test++)
        if (is_chosen(&benchmarks[test], (char **)&name, 1))
            return true;
    return false;
}

static struct round set_up(void)
{
    struct round round = GDA_ZERO;
    size_t n_pes, bytes;
    int devices;

    must(gda_device_count(&devices));
    must(gda_device_select(rocshmem_my_pe() % devices));
    rocshmem_init();
    round.me = rocshmem_my_pe();
    n_pes = (size_t)rocshmem_n_pes();
    round.last = (int)n_pes - 1;
    bytes = (chosen.max_bytes + 8 * GROUP_SIZE) * (n_pes > chosen.groups ? n_pes : chosen.groups);
    round.to = (int *)rocshmem_malloc(bytes);
    round.from = round.to ? (int *)rocshmem_malloc(bytes) : NULL;
    round.word = round.from ? (uint64_t *)rocshmem_malloc(256) : NULL;
    host_copy = (int *)malloc(bytes);
    if (!round.word || !host_copy)
        give_up("there is no room for two buffers of %zu bytes. Lower --max-size or --groups",
                bytes);
    agreed = round.word + 16;
    for (size_t i = 0; i < bytes / sizeof(int); i++)
        host_copy[i] = round.me + 1;
    must(gda_memcpy(round.from, host_copy, bytes));
    return round;
}

void run_sweeps(char **names, int count)
{
    struct round round = set_up();
    time_t last_shown = time(NULL);

    if (round.me == 0 && getenv("GDASHMEM_SIM"))
        fputs("gdashmem-perf: the NIC is simulated, so these are not network figures\n", stderr);
    if (round.me == 0)
        print_row("test,provider,pes,bytes,value,unit");
    for (unsigned test = 0; test < BENCHMARKS; test++) {
        const struct benchmark *benchmark = &benchmarks[test];
        size_t largest = benchmark->bytes < 0 ? chosen.max_bytes / 4 * 4 : (size_t)benchmark->bytes;

        round.test = (enum test)test;
        for (size_t bytes = 8; is_chosen(benchmark, names, count); bytes *= 8) {
            bytes = bytes < largest ? bytes : largest;
            if (round.me == 0 && time(NULL) - last_shown >= QUIET_SECONDS) {
                fprintf(stderr, "gdashmem-perf: test %u of %d, %s, at %zu of %zu bytes\n", test + 1,
                        BENCHMARKS, benchmark->name, bytes, largest);
                last_shown = time(NULL);
            }
            measure(round, bytes);
            if (bytes == largest)
                break;
        }
    }
    free(host_copy);
    rocshmem_finalize();
}
