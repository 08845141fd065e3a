#include "poller.h"

bool gda_poller_sleep(struct gda_poller *poller, uint64_t nanoseconds)
{
    uint64_t deadline = gda_deadline_in(nanoseconds);
    bool running;

    pthread_mutex_lock(&poller->lock);
    while (poller->running && gda_cond_wait_until(&poller->stopping, &poller->lock, deadline))
        continue;
    running = poller->running;
    pthread_mutex_unlock(&poller->lock);
    return running;
}

static void *run(void *argument)
{
    struct gda_poller *poller = argument;

    while (gda_poller_sleep(poller, poller->period_ns))
        poller->poll(poller->argument);
    return NULL;
}

gda_status gda_poller_start(struct gda_poller *poller, const char *name, uint64_t period_ns,
                            void (*poll)(void *argument), void *argument)
{
    gda_status status;

    *poller = (struct gda_poller){.poll = poll,
                                  .argument = argument,
                                  .period_ns = period_ns,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .stopping = PTHREAD_COND_INITIALIZER,
                                  .running = true};
    status = gda_thread_start(&poller->thread, name, run, poller);
    if (status != GDA_OK)
        poller->running = false;
    return status;
}

void gda_poller_stop(struct gda_poller *poller)
{
    if (!poller->running)
        return;
    pthread_mutex_lock(&poller->lock);
    poller->running = false;
    pthread_cond_signal(&poller->stopping);
    pthread_mutex_unlock(&poller->lock);
    pthread_join(poller->thread, NULL);
}
