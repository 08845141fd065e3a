/* Runs the rows that the command line chooses, and prints each one's time for a step. */
#include "bench.h"

#include <regex.h>
#include <time.h>

enum {
    MAX_REPEATS = 7,
    WINDOW_BYTES = 8 * MIB, /* more than the first-level caches hold, and less than the second */
};

static const char usage[] =
    "usage: gdashmem-run -n N bench-DEVICE [--quick | --check] [PATTERN]\n"
    "Times the rows whose NAME,BYTES matches the extended regular expression. N is at least 2.\n"
    "  --quick   takes the median of 3 runs, not of 7\n"
    "  --check   makes 2 steps of the small rows with few threads, only to check their results";

static struct {
    unsigned repeats;
    bool only_check;
    regex_t pattern;
    size_t buffer_bytes;
    struct job job;
    rocshmem_team_t even_pes;
    unsigned wave_size;
} bench;

GDA_KERNEL(measure_wave, struct job, job)
{
    *job.flags = gda_wave_size();
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool is_chosen(const char *name, size_t bytes)
{
    char row[128];

    snprintf(row, sizeof(row), "%s,%zu", name, bytes);
    return regexec(&bench.pattern, row, 0, NULL, 0) == 0;
}

static void print_row(const char *name, size_t bytes, double microseconds, int registers)
{
    if (bench.job.me == 0)
        printf("%s,%zu,%d,%.3f,%d\n", name, bytes, rocshmem_n_pes(), microseconds, registers);
    fflush(stdout);
}

static struct gda_launch grid_of(const struct test *test)
{
    return gda_grid(bench.only_check && test->groups > 2 ? 2 : test->groups,
                    bench.only_check && test->threads > 64 ? 64 : test->threads);
}

/* A run takes about a millisecond or more, so that the launch counts for little. */
static struct job plan(const struct test *test, size_t bytes)
{
    struct gda_launch grid = grid_of(test);
    size_t threads = (size_t)grid.groups * grid.group_size, steps;
    struct job job = bench.job;

    job.to += test->skew;
    job.bytes = bytes;
    job.callers = test->scope == GDA_GROUP  ? grid.groups
                  : test->scope == GDA_WAVE ? (threads + bench.wave_size - 1) / bench.wave_size
                                            : threads;
    steps = (test->enqueue ? (size_t)128 * MIB : threads * 32 * KIB) / (job.callers * bytes + 1);
    steps = test->enqueue && steps > 50 ? 50 : steps > 2048 ? 2048 : steps;
    job.steps = bench.only_check || steps < 2 ? 2 : (unsigned)steps;
    job.window = 1;
    while (test->kernel && test->result < ROUND_TRIP && 2 * job.window <= job.steps &&
           2 * job.window * job.callers * bytes <= WINDOW_BYTES)
        job.window *= 2;
    return job;
}

static bool takes_part(const struct test *test, const struct job *job)
{
    if (test->result > ROUND_TRIP)
        return !test->even_pes || job->me % 2 == 0;
    return job->me == 0 || (test->result == ROUND_TRIP && job->me == rocshmem_n_pes() - 1);
}

static double time_once(const struct test *test, const struct job *job, int stride)
{
    double microseconds;
    gda_event timer;

    must(gda_memset(job->flags, 0, FLAG_WORDS * sizeof(*job->flags)));
    if (test->result == COUNTED)
        must(gda_memset(job->to, 0, buffer_bytes(test, job, stride)));
    rocshmem_barrier_all();
    rocshmem_barrier_all_on_stream(NULL); /* the GPUs start closer together than the hosts */
    timer = start_timer();
    if (takes_part(test, job) && test->kernel)
        must(gda_launch(test->kernel, grid_of(test), job));
    for (unsigned step = 0; takes_part(test, job) && test->enqueue && step < job->steps; step++)
        test->enqueue(job);
    microseconds = microseconds_since(timer);
    rocshmem_barrier_all();
    return microseconds / job->steps / (test->result == ROUND_TRIP ? 2 : 1);
}

static void measure(const struct test *test, size_t bytes)
{
    struct job job = plan(test, bytes);
    int stride = test->even_pes ? 2 : 1;
    double times[MAX_REPEATS];

    if (!is_chosen(test->name, bytes) || (test->even_pes && rocshmem_n_pes() < 3) ||
        buffer_bytes(test, &job, stride) > bench.buffer_bytes)
        return;
    job.team = test->even_pes ? bench.even_pes : ROCSHMEM_TEAM_WORLD;
    fill_buffers(test, &job, stride);
    for (unsigned repeat = 0; repeat < bench.repeats; repeat++)
        times[repeat] = time_once(test, &job, stride);
    if (!result_is_right(test, &job, stride)) {
        fprintf(stderr, "%s,%zu: PE %d has a wrong result\n", test->name, bytes, job.me);
        exit(EXIT_FAILURE);
    }
    qsort(times, bench.repeats, sizeof(*times), compare_times);
    print_row(test->name, bytes, times[bench.repeats / 2],
              test->kernel && test->kernel->registers ? test->kernel->registers() : 0);
}

static void read_arguments(int argc, char **argv)
{
    bool quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    int next;

    bench.only_check = argc > 1 && strcmp(argv[1], "--check") == 0;
    bench.repeats = bench.only_check ? 1 : quick ? 3 : MAX_REPEATS;
    bench.buffer_bytes = bench.only_check ? 128 * KIB : 256 * MIB;
    next = 1 + (quick || bench.only_check);
    require(argc <= next + 1 && (argc == next || argv[next][0] != '-'), usage);
    require(!regcomp(&bench.pattern, argc > next ? argv[next] : "^", REG_EXTENDED | REG_NOSUB),
            usage);
}

static double now_in_microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

static void start(void)
{
    struct job *job = &bench.job;
    uint64_t wave_size;
    double began;
    void *block;

    /* An allocation starts the GPU's runtime, which is not the library's time. */
    choose_device();
    must(gda_device_malloc(1, &block));
    must(gda_device_free(block));
    began = now_in_microseconds();
    rocshmem_init();
    job->flags = (uint64_t *)symmetric_zeros(FLAG_WORDS, sizeof(*job->flags));
    job->me = rocshmem_my_pe();
    require(rocshmem_n_pes() > 1, usage);
    if (job->me == 0)
        puts("name,bytes,pes,microseconds,registers");
    if (is_chosen("host/init", 0))
        print_row("host/init", 0, now_in_microseconds() - began, 0);

    job->peer = job->me ? 0 : rocshmem_n_pes() - 1;
    job->to = (char *)symmetric_zeros(bench.buffer_bytes + KIB, 1);
    job->from = (char *)symmetric_zeros(bench.buffer_bytes, 1);
    must(gda_launch(&measure_wave, gda_grid(1, 1), job));
    must(gda_memcpy(&wave_size, job->flags, sizeof(wave_size)));
    bench.wave_size = (unsigned)wave_size;
    require(!rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 2, (rocshmem_n_pes() + 1) / 2,
                                         NULL, 0, &bench.even_pes),
            "cannot make a team");
}

int main(int argc, char **argv)
{
    const struct test *const lists[] = {rate_tests(),       transfer_tests(),  latency_tests(),
                                        collective_tests(), reduction_tests(), stream_tests()};

    read_arguments(argc, argv);
    start();
    for (size_t list = 0; list < sizeof(lists) / sizeof(*lists); list++)
        for (const struct test *test = lists[list]; test->name; test++)
            for (unsigned i = 0; i == 0 || (i < MAX_SIZES && test->sizes[i]); i++)
                measure(test, test->sizes[i]);
    regfree(&bench.pattern);
    rocshmem_barrier_all();
    rocshmem_finalize();
    return EXIT_SUCCESS;
}
