/* What the hwtest programs share. Each runs as several PEs, on any device and provider. */
#ifndef HWTEST_SUITE_HARNESS_H
#define HWTEST_SUITE_HARNESS_H

#include <gdashmem/kernel.h>
#include <rocshmem/rocshmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* In device memory: the first check that failed in a kernel. */
struct verdict {
    uint64_t failures;
    uint64_t line, seen, wanted;
};

/* Every kernel's argument holds one, named `job`. */
struct job {
    gda_ctx *ctx;
    struct verdict *verdict;
    int me, n_pes, left, right;
};

static struct job job;
static const char *case_name = "start-up";

GDA_FN bool record_check(struct verdict *verdict, uint64_t seen, uint64_t wanted, unsigned line)
{
    if (seen != wanted && gda_fetch_add(&verdict->failures, 1) == 0) {
        verdict->line = line;
        verdict->seen = seen;
        verdict->wanted = wanted;
    }
    return seen == wanted;
}

static inline void require(uint64_t seen, uint64_t wanted, const char *what, uint64_t line)
{
    char message[1024] = "";

    if (seen == wanted)
        return;
    if (rocshmem_gda_world())
        gda_world_error(rocshmem_gda_world(), message, sizeof(message));
    fprintf(stderr, "FAILED %s on PE %d, line %llu: %s is %#llx, not %#llx\n  %s\n  %s\n",
            case_name, job.me, (unsigned long long)line, what, (unsigned long long)seen,
            (unsigned long long)wanted, message, gda_last_error());
    exit(EXIT_FAILURE);
}

/* CHECK is for kernels whose argument is named `args`, and REQUIRE for the host. */
#define CHECK(seen, wanted)                                                                        \
    record_check(args.job.verdict, (uint64_t)(seen), (uint64_t)(wanted), __LINE__)
#define CHECK_OK(call) CHECK(call, GDA_OK)
#define REQUIRE(seen, wanted) require((uint64_t)(seen), (uint64_t)(wanted), #seen, __LINE__)
#define REQUIRE_OK(call) REQUIRE(call, GDA_OK)

static inline void await_kernels(void)
{
    struct verdict verdict;

    REQUIRE_OK(gda_device_synchronize());
    REQUIRE_OK(gda_memcpy(&verdict, job.verdict, sizeof(verdict)));
    require(verdict.seen, verdict.wanted, "a value in a kernel", verdict.line);
}

/* Between two barriers, so that every PE is ready before, and all that was posted is done after. */
static inline void run_launch(const struct gda_kernel *kernel, struct gda_launch launch,
                              const void *args)
{
    rocshmem_barrier_all();
    REQUIRE_OK(gda_launch(kernel, launch, args));
    await_kernels();
    rocshmem_barrier_all();
}

static inline void run(const struct gda_kernel *kernel, unsigned groups, unsigned group_size,
                       const void *args)
{
    run_launch(kernel, gda_grid(groups, group_size), args);
}

static inline void *allocate(size_t bytes)
{
    void *block = rocshmem_calloc(1, bytes);

    REQUIRE(block != NULL, true);
    return block;
}

static inline uint64_t read_word(const void *word)
{
    uint64_t value;

    REQUIRE_OK(gda_memcpy(&value, word, sizeof(value)));
    return value;
}

/* A test value that is unique to a PE and a position. */
GDA_SHARED_FN uint64_t stamp(int pe, uint64_t place)
{
    uint64_t bits = (place * 8192 + (uint64_t)pe + 1) * 0x9e3779b97f4a7c15;

    return bits ^ bits >> 29;
}

struct test_case {
    const char *name;
    void (*run)(void);
};

#define CASE(function) {#function, function}

/* Runs the cases that the arguments name, or all of them. */
static inline int run_cases(const struct test_case *cases, size_t count, int argc, char **argv)
{
    const char *pe = getenv("GDASHMEM_PE");
    int devices, ran = 0;

    if (gda_device_count(&devices) == GDA_OK)
        REQUIRE_OK(gda_device_select((pe ? (int)strtol(pe, NULL, 10) : 0) % devices));
    rocshmem_init();
    job.ctx = gda_world_ctx(rocshmem_gda_world());
    job.me = rocshmem_my_pe();
    job.n_pes = rocshmem_n_pes();
    job.left = (job.me + job.n_pes - 1) % job.n_pes;
    job.right = (job.me + 1) % job.n_pes;
    REQUIRE_OK(gda_device_malloc(sizeof(*job.verdict), (void **)&job.verdict));

    for (size_t i = 0; i < count; i++) {
        bool wanted = argc == 1;
        uint64_t start = (uint64_t)time(NULL);

        for (int arg = 1; arg < argc; arg++)
            wanted |= strcmp(argv[arg], cases[i].name) == 0;
        if (!wanted)
            continue;
        case_name = cases[i].name;
        cases[i].run();
        rocshmem_barrier_all();
        ran++;
        if (job.me == 0)
            printf("ok %s (%d s)\n", case_name, (int)((uint64_t)time(NULL) - start));
        fflush(stdout);
    }
    case_name = "the choice of cases";
    REQUIRE(ran, argc == 1 ? (int)count : argc - 1);
    REQUIRE_OK(gda_device_free(job.verdict));
    rocshmem_finalize();
    return EXIT_SUCCESS;
}

#define RUN_CASES(cases) run_cases(cases, sizeof(cases) / sizeof(*(cases)), argc, argv)

#endif
