/*
 * A thread that looks for error completions which nobody polls: a PE may put a signal and then wait
 * for the answer, which never comes. It is apart from the monitor, because a GPU runtime can hold
 * up its copies while the program waits for a kernel.
 */
#include "util/thread.h"
#include "world/drain.h"

#include <gdashmem/internal/base/fault.h>
#include <stdlib.h>

enum {
    PERIOD_NS = 500 * 1000 * 1000,
};

struct gda_cq_watchdog {
    gda_world *world;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool running;
    uint64_t *completed[GDA_SIDES]; /* for each queue, as last seen */
};

/* False once the sentry is to stop. */
static bool rest(struct gda_cq_watchdog *watchdog, uint64_t ns)
{
    uint64_t deadline = gda_deadline_in(ns);
    bool running;

    pthread_mutex_lock(&watchdog->lock);
    while (watchdog->running && gda_cond_wait_until(&watchdog->wake, &watchdog->lock, deadline))
        continue;
    running = watchdog->running;
    pthread_mutex_unlock(&watchdog->lock);
    return running;
}

/* The provider's code for an error that no poster has seen, or 0. */
static uint32_t unseen_error(struct gda_cq_watchdog *watchdog, enum gda_side_id id,
                             unsigned position, gda_qp *copy)
{
    const struct gda_side *side = &watchdog->world->sides[id];
    void *cq = aligned_alloc(64, gda_round_up(copy->cq_bytes, 64));
    struct gda_progress progress = {0};

    if (cq &&
        gda_peek_at_queue(side->device, &side->ctx.queues[position], copy, cq, &progress) == GDA_OK)
        watchdog->completed[id][position] = progress.completed;
    free(cq);
    return progress.error;
}

static void inspect_queue(struct gda_cq_watchdog *watchdog, enum gda_side_id id, unsigned position,
                          gda_qp *copy)
{
    struct gda_fault fault = gda_fault_on(copy, GDA_ERR_COMPLETION, GDA_OP_POST);
    char message[GDA_MESSAGE_BYTES];

    /* The second look leaves an error to a verb that is about to return it. */
    if (!unseen_error(watchdog, id, position, copy) || !rest(watchdog, PERIOD_NS))
        return;
    fault.code = unseen_error(watchdog, id, position, copy);
    if (!fault.code)
        return;
    gda_format_fault(watchdog->world, id, &fault, message, sizeof(message));
    gda_end_job(watchdog->world, message);
}

static void inspect_side(struct gda_cq_watchdog *watchdog, enum gda_side_id id)
{
    const struct gda_side *side = &watchdog->world->sides[id];
    size_t bytes = side->queue_count * sizeof(gda_qp);
    gda_qp *copies = aligned_alloc(_Alignof(gda_qp), bytes);

    if (copies && side->device->copy(side->device, copies, side->ctx.queues, bytes) == GDA_OK)
        for (unsigned i = 0; i < side->queue_count; i++)
            if (copies[i].transport == GDA_TRANSPORT_NETWORK && !copies[i].failure &&
                copies[i].reserved > copies[i].completed &&
                copies[i].reserved > watchdog->completed[id][i])
                inspect_queue(watchdog, id, i, &copies[i]);
    free(copies);
}

static void *watch(void *argument)
{
    while (rest(argument, PERIOD_NS))
        for (enum gda_side_id id = 0; id < GDA_SIDES; id++)
            inspect_side(argument, id);
    return NULL;
}

gda_status gda_cq_watchdog_start(gda_world *world)
{
    struct gda_cq_watchdog *watchdog;
    gda_status status;

    if (!world->errors_are_fatal || !world->transports[GDA_TRANSPORT_NETWORK].ops)
        return GDA_OK;
    watchdog = world->watchdog = calloc(1, sizeof(*watchdog));
    if (!watchdog)
        return gda_out_of_memory();
    watchdog->world = world;
    for (unsigned id = 0; id < GDA_SIDES; id++) {
        watchdog->completed[id] = calloc(world->sides[id].queue_count, sizeof(uint64_t));
        if (!watchdog->completed[id])
            return gda_out_of_memory();
    }
    pthread_mutex_init(&watchdog->lock, NULL);
    pthread_cond_init(&watchdog->wake, NULL);
    watchdog->running = true;
    status = gda_thread_start(&watchdog->thread, "gda-cq-watchdog", watch, watchdog);
    if (status != GDA_OK)
        watchdog->running = false;
    return status;
}

void gda_cq_watchdog_stop(gda_world *world)
{
    struct gda_cq_watchdog *watchdog = world->watchdog;

    if (!watchdog)
        return;
    if (watchdog->running) {
        pthread_mutex_lock(&watchdog->lock);
        watchdog->running = false;
        pthread_cond_signal(&watchdog->wake);
        pthread_mutex_unlock(&watchdog->lock);
        pthread_join(watchdog->thread, NULL);
    }
    for (unsigned id = 0; id < GDA_SIDES; id++)
        free(watchdog->completed[id]);
    free(watchdog);
}
