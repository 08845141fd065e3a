/*
 * Measures the ro proxy between two PEs: the rate of small puts, latency,
 * bandwidth, and what the process costs while idle. Each is the median of several runs, timed on
 * the host up to the end of a quiet. An argument divides the amount of work.
 */
#include <gdashmem/kernel.h>
#include <gdashmem/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    REPEATS = 5,
    GROUPS = 8,
    GROUP_SIZE = 256,
    LARGE = 32 << 20,
};

enum pattern {
    SMALL_PUTS,
    PING_PONG,
    LARGE_PUTS,
};

struct run {
    gda_ctx *ctx;
    uint64_t *source, *target;
    uint64_t first, rounds; /* rounds are numbered from `first`, and each writes its number */
    enum pattern pattern;
};

GDA_KERNEL(post, struct run, run)
{
    int me = gda_my_pe(run.ctx);
    struct gda_send_wr wr = GDA_ZERO;
    uint64_t round;
    gda_qp *qp;

    if (gda_get_qp(run.ctx, 1 - me, gda_group_id() % gda_qp_count(run.ctx), &qp) != GDA_OK)
        return;
    wr.opcode = run.pattern == LARGE_PUTS ? GDA_WR_WRITE : GDA_WR_WRITE_INLINE;
    wr.remote = run.target + gda_global_id();
    wr.local = run.pattern == LARGE_PUTS ? run.source : &round;
    wr.bytes = run.pattern == LARGE_PUTS ? (size_t)LARGE : sizeof(round);
    for (round = run.first; round < run.first + run.rounds; round++) {
        if (run.pattern == PING_PONG)
            gda_wait_until(run.ctx, run.target, 8, GDA_GE, round - 1 + (uint64_t)me);
        gda_post_send(qp, &wr, NULL);
    }
    if (gda_thread_id() == 0)
        gda_quiet_qp(qp);
}

static gda_world *world;

static void require(gda_status status)
{
    char message[1024];

    if (world && gda_world_error(world, message, sizeof(message)) != GDA_OK)
        fprintf(stderr, "offload: %s\n", message);
    else if (status != GDA_OK)
        fprintf(stderr, "offload: %s\n", gda_last_error());
    else
        return;
    exit(EXIT_FAILURE);
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void require_arrival(const struct run *run, size_t words)
{
    uint64_t last;

    require(gda_memcpy(&last, &run->target[words - 1], sizeof(last)));
    if (gda_my_pe(run->ctx) == 1 && last != run->first + run->rounds - 1) {
        fprintf(stderr, "offload: the last put did not arrive\n");
        exit(EXIT_FAILURE);
    }
}

static double seconds_per_round(struct run run, enum pattern pattern, uint64_t rounds)
{
    struct gda_launch launch =
        pattern == SMALL_PUTS ? gda_grid(GROUPS, GROUP_SIZE) : gda_grid(1, 1);
    size_t words = pattern == LARGE_PUTS ? LARGE / 8 : (size_t)launch.groups * launch.group_size;
    double times[REPEATS];

    run.pattern = pattern;
    run.rounds = rounds ? rounds : 1;
    run.first = 1;
    require(gda_memset(run.target, 0, LARGE));
    for (int repeat = 0; repeat < REPEATS; repeat++, run.first += run.rounds) {
        uint64_t last = run.first + run.rounds - 1;

        require(gda_memcpy(&run.source[words - 1], &last, sizeof(last)));
        require(gda_barrier(run.ctx, GDA_THREAD));
        times[repeat] = seconds_on(CLOCK_MONOTONIC);
        if (pattern == PING_PONG || gda_my_pe(run.ctx) == 0)
            require(gda_launch(&post, launch, &run));
        require(gda_device_synchronize());
        require(gda_quiet(run.ctx));
        times[repeat] = seconds_on(CLOCK_MONOTONIC) - times[repeat];
        require(gda_barrier(run.ctx, GDA_THREAD));
        require_arrival(&run, words);
    }
    qsort(times, REPEATS, sizeof(*times), by_value);
    return times[REPEATS / 2] / (double)run.rounds;
}

/* The CPU share of the whole idle process, which is an upper bound on the proxy's. */
static double idle_share(unsigned microseconds)
{
    double cpu, wall;

    usleep(microseconds / 8);
    cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    wall = seconds_on(CLOCK_MONOTONIC);
    usleep(microseconds);
    return (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (seconds_on(CLOCK_MONOTONIC) - wall);
}

int main(int argc, char **argv)
{
    unsigned divisor = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    double small, trip, large, idle;
    struct run run = GDA_ZERO;

    require(gda_init(NULL, &world));
    run.ctx = gda_world_ctx(world);
    if (gda_n_pes(run.ctx) != 2 || !divisor) {
        fprintf(stderr, "usage: mpirun -n 2 %s [DIVISOR]\n", argv[0]);
        return EXIT_FAILURE;
    }
    require(gda_malloc(world, LARGE, (void **)&run.source));
    require(gda_malloc(world, LARGE, (void **)&run.target));
    small = seconds_per_round(run, SMALL_PUTS, 128 / divisor);
    trip = seconds_per_round(run, PING_PONG, 4000 / divisor);
    large = seconds_per_round(run, LARGE_PUTS, 16 / divisor);
    idle = idle_share(2000000 / divisor);
    if (gda_my_pe(run.ctx) == 0)
        printf("device,provider,million 8-byte puts/s,half round trip us,GB/s,idle %% of a core\n"
               "%s,%s,%.2f,%.2f,%.2f,%.2f\n",
               gda_device_name(), gda_provider_name(world, 1), GROUPS * GROUP_SIZE / small / 1e6,
               trip / 2 * 1e6, LARGE / large / 1e9, idle * 100);
    return gda_finalize(world) == GDA_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
