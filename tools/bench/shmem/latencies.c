/*
 * One caller, whose every step waits for the last. A latency depends on where in the GPU's cache
 * the word lies, so each step takes another.
 */
#include "bench.h"

typedef unsigned long long word;

GDA_FN uint64_t *flag_of(const struct job *job, unsigned step)
{
    return &job->flags[16 * step % FLAG_WORDS];
}

/* `send` raises the peer's `flag` to `turn`. `sync` joins the callers. */
#define PING_PONG_KERNEL(name, send, sync)                                                         \
    GDA_KERNEL(name, struct job, job)                                                              \
    {                                                                                              \
        for (unsigned turn = 1; turn <= job.steps; turn++) {                                       \
            uint64_t *flag = flag_of(&job, turn);                                                  \
                                                                                                   \
            if (job.me == 0)                                                                       \
                send;                                                                              \
            if (gda_thread_id() == 0)                                                              \
                rocshmem_signal_wait_until(flag, ROCSHMEM_CMP_GE, turn);                           \
            sync;                                                                                  \
            if (job.me != 0)                                                                       \
                send;                                                                              \
        }                                                                                          \
    }

#define MESSAGE job.to, job.from, job.bytes, flag, turn, ROCSHMEM_SIGNAL_SET, job.peer

GDA_FN void put_fence_p(const struct job *job, uint64_t *flag, unsigned turn)
{
    rocshmem_putmem(job->to, job->from, job->bytes, job->peer);
    rocshmem_fence();
    rocshmem_ulong_p(flag, turn, job->peer);
}

PING_PONG_KERNEL(p, rocshmem_ulong_p(flag, turn, job.peer), (void)0)
PING_PONG_KERNEL(put_and_fence, put_fence_p(&job, flag, turn), (void)0)
PING_PONG_KERNEL(put_signal, rocshmem_putmem_signal(MESSAGE), (void)0)
PING_PONG_KERNEL(put_signal_wave, rocshmem_putmem_signal_wave(MESSAGE), gda_sync_wave())
PING_PONG_KERNEL(put_signal_wg, rocshmem_putmem_signal_wg(MESSAGE), gda_sync_group())

/* The address of each call depends on the result of the one before, whose top bit is clear. */
#define CHAIN_KERNEL(name, call)                                                                   \
    GDA_KERNEL(name, struct job, job)                                                              \
    {                                                                                              \
        word last = 0;                                                                             \
                                                                                                   \
        for (unsigned step = 0; step < job.steps; step++) {                                        \
            size_t offset = offset_of(&job, GDA_THREAD, step) + 8 * (last >> 63);                  \
            word *to = (word *)(job.to + offset);                                                  \
                                                                                                   \
            last = call;                                                                           \
        }                                                                                          \
        *job.flags = last;                                                                         \
    }

/* A size of 128 gives each word a cache line. It has had `step / window` increments before. */
CHAIN_KERNEL(fetch_add, rocshmem_ulonglong_atomic_fetch_add(to, 1, job.peer))
CHAIN_KERNEL(compare_swap, rocshmem_ulonglong_atomic_compare_swap(to, step / job.window,
                                                                  step / job.window + 1, job.peer))

GDA_KERNEL(put_and_quiet, struct job, job)
{
    for (unsigned step = 0; step < job.steps; step++) {
        size_t offset = offset_of(&job, GDA_THREAD, step);

        rocshmem_putmem(job.to + offset, job.from + offset, job.bytes, job.peer);
        rocshmem_quiet();
    }
}

#define LATENCY(kernel, threads, result, element, ...)                                             \
    {"latency/" #kernel, &kernel, NULL, GDA_GROUP, 1, threads, result, element,                    \
     {__VA_ARGS__},      0,       false}

const struct test *latency_tests(void)
{
    static const struct test tests[] = {
        LATENCY(p, 1, ROUND_TRIP, BYTE, 0),
        LATENCY(put_and_fence, 1, ROUND_TRIP, BYTE, 64),
        LATENCY(put_signal, 1, ROUND_TRIP, BYTE, 8, 64),
        LATENCY(put_signal_wave, 32, ROUND_TRIP, BYTE, 64, 7 * KIB),
        LATENCY(put_signal_wg, 256, ROUND_TRIP, BYTE, 64, 7 * KIB, 64 * KIB),
        LATENCY(fetch_add, 1, COUNTED, LONG, 128),
        LATENCY(compare_swap, 1, COUNTED, LONG, 128),
        LATENCY(put_and_quiet, 1, PUT, BYTE, 64),
        GDA_ZERO,
    };

    return tests;
}
