/*
 * A benchmark of the SHMEM calls. It uses only the rocSHMEM API, <gdashmem/kernel.h> and the
 * collectives of <gdashmem/streams.h>, so that ../nvshmem can build the same sources for NVSHMEM.
 */
#ifndef TOOLS_BENCH_SHMEM_BENCH_H
#define TOOLS_BENCH_SHMEM_BENCH_H

#include "../../../examples/example.h"

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    MAX_SIZES = 6,
    FLAG_WORDS = 4096,
};

enum element {
    BYTE,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    BFLOAT16,
};

/* What a row leaves in `to`. Up to ROUND_TRIP, only the first PE and the last take part. */
enum result {
    PUT,        /* on the last PE, the first's `from` */
    GOT,        /* on the first PE, the last's `from` */
    COUNTED,    /* on the last PE, words that add up to the number of calls */
    ROUND_TRIP, /* on both, the other's `from`. A step is two messages, and the row times one */
    NOTHING,
    COPIED, /* on every PE, its own `from` */
    BROADCAST,
    GATHERED,
    EXCHANGED,
    SUMMED,
    SUM_SCATTERED,
    MAXIMUM,
};

/* One timed run: each caller makes `steps` calls of `bytes` each. */
struct job {
    char *to, *from;
    uint64_t *flags; /* FLAG_WORDS zeros */
    size_t bytes;
    size_t callers;
    unsigned steps;
    unsigned window; /* a power of two: after this many steps the addresses repeat */
    int me, peer;
    rocshmem_team_t team;
};

/* A kernel that makes all steps, or a host call that queues one. It gives a row for each size. */
struct test {
    const char *name; /* null ends a list */
    const struct gda_kernel *kernel;
    void (*enqueue)(const struct job *job);
    gda_scope scope;
    unsigned groups, threads;
    enum result result;
    enum element element;
    size_t sizes[MAX_SIZES]; /* up to the first zero after the first */
    unsigned skew;           /* added to `to` */
    bool even_pes;           /* on the team of those, not on the world */
};

const struct test *rate_tests(void), *transfer_tests(void), *latency_tests(void);
const struct test *collective_tests(void), *reduction_tests(void), *stream_tests(void);

/* data.c. `stride` is the distance between the team's PEs. */
size_t buffer_bytes(const struct test *test, const struct job *job, int stride);
void fill_buffers(const struct test *test, const struct job *job, int stride);
bool result_is_right(const struct test *test, const struct job *job, int stride);

/* An element of a PE's `from`. Numbers are small, so that sums are exact even in bfloat16. */
GDA_FN unsigned value_of(enum element element, int pe, size_t index)
{
    unsigned mixed = ((unsigned)index + 977 * (unsigned)pe) * 2654435761u >> 8;

    return 1 + mixed % (element == BYTE ? 255 : 4);
}

/* Where the caller's message of this step lies in `to` and `from`. */
GDA_FN size_t offset_of(const struct job *job, gda_scope scope, unsigned step)
{
    size_t caller = scope == GDA_GROUP  ? gda_group_id()
                    : scope == GDA_WAVE ? gda_global_id() / gda_wave_size()
                                        : gda_global_id();

    return ((step & (job->window - 1)) * job->callers + caller) * job->bytes;
}

/* A kernel that repeats a collective. */
#define COLLECTIVE_KERNEL(name, call)                                                              \
    GDA_KERNEL(name, struct job, job)                                                              \
    {                                                                                              \
        for (unsigned step = 0; step < job.steps; step++)                                          \
            call;                                                                                  \
    }

/* The tests of such a kernel, which one work-group runs. */
#define ON_WORLD(kernel, threads, result, element, ...)                                            \
    {"world/" #kernel, &kernel, NULL,          GDA_GROUP, 1,    threads,                           \
     result,           element, {__VA_ARGS__}, 0,         false}
#define ON_EVEN_PES(kernel, result, element, ...)                                                  \
    {"team/" #kernel, &kernel, NULL, GDA_GROUP, 1, 256, result, element, {__VA_ARGS__}, 0, true}

#endif
