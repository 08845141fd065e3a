#include "thread.h"

#include <errno.h>
#include <gdashmem/device.h>
#include <limits.h>
#include <signal.h>

gda_status gda_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                            void *argument)
{
    sigset_t blocked, before;
    int error;

    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return gda_fail(GDA_ERR_SYSTEM, "cannot start the thread %s: %s. Raise `ulimit -u`", name,
                        strerror(error));
    pthread_setname_np(*thread, name);
    return GDA_OK;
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

bool gda_cond_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline)
{
    struct timespec until = {(time_t)(deadline / 1000000000), (long)(deadline % 1000000000)};

    if (!deadline)
        return pthread_cond_wait(condition, mutex) == 0;
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) != ETIMEDOUT;
}
