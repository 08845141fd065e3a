/* Single values and atomics, by every thread of many work-groups, each on a word of its own. */
#include "bench.h"

typedef unsigned long long word;

#define RATE_KERNEL(name, call)                                                                    \
    GDA_KERNEL(name, struct job, job)                                                              \
    {                                                                                              \
        for (unsigned step = 0; step < job.steps; step++) {                                        \
            size_t offset = offset_of(&job, GDA_THREAD, step);                                     \
                                                                                                   \
            call;                                                                                  \
        }                                                                                          \
        gda_sync_group();                                                                          \
        if (gda_thread_id() == 0)                                                                  \
            rocshmem_quiet();                                                                      \
    }

#define TO(type) ((type *)(job.to + offset))
#define FROM(type) ((type *)(job.from + offset))

/* Equal to *FROM(type), whose load would take longer than the call. */
#define VALUE(type) ((type)value_of(INT, job.me, offset / sizeof(type)))

RATE_KERNEL(p_int, rocshmem_int_p(TO(int), VALUE(int), job.peer))
RATE_KERNEL(p_double, rocshmem_double_p(TO(double), VALUE(double), job.peer))
RATE_KERNEL(g_int, *TO(int) = rocshmem_int_g(FROM(int), job.peer))
RATE_KERNEL(g_double, *TO(double) = rocshmem_double_g(FROM(double), job.peer))
RATE_KERNEL(add_int, rocshmem_int_atomic_add(TO(int), 1, job.peer))
RATE_KERNEL(add_long, rocshmem_ulonglong_atomic_add(TO(word), 1, job.peer))
RATE_KERNEL(fetch_add_long,
            *FROM(word) = rocshmem_ulonglong_atomic_fetch_add(TO(word), 1, job.peer))
RATE_KERNEL(set_long, rocshmem_ulonglong_atomic_set(TO(word), VALUE(word), job.peer))
RATE_KERNEL(or_long, rocshmem_ulonglong_atomic_or(TO(word), VALUE(word), job.peer))
RATE_KERNEL(signal_add, rocshmem_signal_add(TO(uint64_t), 1, job.peer))

#define RATE(kernel, result, element, bytes)                                                       \
    {"rate/" #kernel, &kernel, NULL, GDA_THREAD, 32, 256, result, element, {bytes}, 0, false}

const struct test *rate_tests(void)
{
    static const struct test tests[] = {
        RATE(p_int, PUT, INT, 4),
        RATE(p_double, PUT, DOUBLE, 8),
        RATE(g_int, GOT, INT, 4),
        RATE(g_double, GOT, DOUBLE, 8),
        RATE(add_int, COUNTED, INT, 4),
        RATE(add_long, COUNTED, LONG, 8),
        RATE(fetch_add_long, COUNTED, LONG, 8),
        RATE(set_long, PUT, LONG, 8),
        RATE(or_long, PUT, LONG, 8),
        RATE(signal_add, COUNTED, LONG, 8),
        GDA_ZERO,
    };

    return tests;
}
