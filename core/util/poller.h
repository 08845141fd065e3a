/* A thread that calls a function periodically, until it is stopped. */
#ifndef CORE_UTIL_POLLER_H
#define CORE_UTIL_POLLER_H

#include <gdashmem/util.h>

/* All zeros is a stopped poller. */
struct gda_poller {
    void (*poll)(void *argument);
    void *argument;
    uint64_t period_ns;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopping;
    bool running;
};

gda_status gda_poller_start(struct gda_poller *poller, const char *name, uint64_t period_ns,
                            void (*poll)(void *argument), void *argument);

/* Waits for a call in progress. It does nothing to a stopped poller. */
void gda_poller_stop(struct gda_poller *poller);

/* For the polled function. Returns false, and early, if the poller is being stopped. */
bool gda_poller_sleep(struct gda_poller *poller, uint64_t nanoseconds);

#endif
