/* Monotonic time, and deadlines in it. */
#include "interrupt.h"

#include <errno.h>
#include <gdashmem/platform.h>
#include <gdashmem/util.h>
#include <limits.h>
#include <time.h>

uint64_t gda_clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t gda_deadline_in(uint64_t nanoseconds)
{
    return nanoseconds ? gda_clock_ns() + nanoseconds : 0;
}

int gda_milliseconds_until(uint64_t deadline)
{
    uint64_t now = gda_clock_ns();
    uint64_t left = deadline > now ? (deadline - now + 999999) / 1000000 : 0;

    if (!deadline)
        return -1;
    return left < INT_MAX ? (int)left : INT_MAX;
}

static bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline)
{
    struct timespec until = {(time_t)(deadline / 1000000000), (long)(deadline % 1000000000)};

    if (!deadline)
        return pthread_cond_wait(condition, mutex) == 0;
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) != ETIMEDOUT;
}

bool gda_cond_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline)
{
    uint64_t end = gda_end_of_slice(deadline);

    return wait_until(condition, mutex, end) || (end != deadline && !gda_is_interrupted());
}
