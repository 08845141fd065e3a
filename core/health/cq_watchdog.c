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

struct gda_sentry {
    gda_world *world;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool running;
    uint64_t *completed[GDA_SIDES]; /* for each queue, as last seen */
};

/* False once the sentry is to stop. */
static bool rest(struct gda_sentry *sentry, uint64_t ns)
{
    uint64_t deadline = gda_deadline_in(ns);
    bool running;

    pthread_mutex_lock(&sentry->lock);
    while (sentry->running && gda_cond_wait_until(&sentry->wake, &sentry->lock, deadline))
        continue;
    running = sentry->running;
    pthread_mutex_unlock(&sentry->lock);
    return running;
}

/* The provider's code for an error that no poster has seen, or 0. */
static uint32_t unseen_error(struct gda_sentry *sentry, enum gda_side_id id, unsigned position,
                             gda_qp *copy)
{
    const struct gda_side *side = &sentry->world->sides[id];
    void *cq = aligned_alloc(64, gda_round_up(copy->cq_bytes, 64));
    struct gda_progress progress = {0};

    if (cq &&
        gda_peek_at_queue(side->device, &side->ctx.queues[position], copy, cq, &progress) == GDA_OK)
        sentry->completed[id][position] = progress.completed;
    free(cq);
    return progress.error;
}

static void inspect_queue(struct gda_sentry *sentry, enum gda_side_id id, unsigned position,
                          gda_qp *copy)
{
    struct gda_fault fault = gda_fault_on(copy, GDA_ERR_COMPLETION, GDA_OP_POST);
    char message[GDA_MESSAGE_BYTES];

    /* The second look leaves an error to a verb that is about to return it. */
    if (!unseen_error(sentry, id, position, copy) || !rest(sentry, PERIOD_NS))
        return;
    fault.code = unseen_error(sentry, id, position, copy);
    if (!fault.code)
        return;
    gda_format_fault(sentry->world, id, &fault, message, sizeof(message));
    gda_end_job(sentry->world, message);
}

static void inspect_side(struct gda_sentry *sentry, enum gda_side_id id)
{
    const struct gda_side *side = &sentry->world->sides[id];
    size_t bytes = side->queue_count * sizeof(gda_qp);
    gda_qp *copies = aligned_alloc(_Alignof(gda_qp), bytes);

    if (copies && side->device->copy(side->device, copies, side->ctx.queues, bytes) == GDA_OK)
        for (unsigned i = 0; i < side->queue_count; i++)
            if (copies[i].path == GDA_PATH_NETWORK && !copies[i].failure &&
                copies[i].reserved > copies[i].completed &&
                copies[i].reserved > sentry->completed[id][i])
                inspect_queue(sentry, id, i, &copies[i]);
    free(copies);
}

static void *patrol(void *argument)
{
    while (rest(argument, PERIOD_NS))
        for (enum gda_side_id id = 0; id < GDA_SIDES; id++)
            inspect_side(argument, id);
    return NULL;
}

gda_status gda_sentry_start(gda_world *world)
{
    struct gda_sentry *sentry;
    gda_status status;

    if (!world->errors_are_fatal || !world->paths[GDA_PATH_NETWORK].ops)
        return GDA_OK;
    sentry = world->sentry = calloc(1, sizeof(*sentry));
    if (!sentry)
        return gda_out_of_memory();
    sentry->world = world;
    for (unsigned id = 0; id < GDA_SIDES; id++) {
        sentry->completed[id] = calloc(world->sides[id].queue_count, sizeof(uint64_t));
        if (!sentry->completed[id])
            return gda_out_of_memory();
    }
    pthread_mutex_init(&sentry->lock, NULL);
    pthread_cond_init(&sentry->wake, NULL);
    sentry->running = true;
    status = gda_thread_start(&sentry->thread, "gda-sentry", patrol, sentry);
    if (status != GDA_OK)
        sentry->running = false;
    return status;
}

void gda_sentry_stop(gda_world *world)
{
    struct gda_sentry *sentry = world->sentry;

    if (!sentry)
        return;
    if (sentry->running) {
        pthread_mutex_lock(&sentry->lock);
        sentry->running = false;
        pthread_cond_signal(&sentry->wake);
        pthread_mutex_unlock(&sentry->lock);
        pthread_join(sentry->thread, NULL);
    }
    for (unsigned id = 0; id < GDA_SIDES; id++)
        free(sentry->completed[id]);
    free(sentry);
}
