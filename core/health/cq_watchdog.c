#include "cq_watchdog.h"

#include "abort.h"
#include "faults.h"
#include "util/poller.h"
#include "world/drain.h"
#include "world/transports.h"

#include <gdashmem/internal/base/fault.h>
#include <stdlib.h>

enum {
    PERIOD_NS = 500 * 1000 * 1000,
};

struct gda_cq_watchdog {
    gda_world *world;
    struct gda_poller poller;
    uint64_t *completed[GDA_SIDES]; /* for each queue, as last seen */
};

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

    /* Poll again after a pause: a verb may be about to see the error and return it. */
    if (!unseen_error(watchdog, id, position, copy) ||
        !gda_poller_sleep(&watchdog->poller, PERIOD_NS))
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
            if (copies[i].transport != GDA_TRANSPORT_LOCAL && !copies[i].failure &&
                copies[i].reserved > copies[i].completed &&
                copies[i].reserved > watchdog->completed[id][i])
                inspect_queue(watchdog, id, i, &copies[i]);
    free(copies);
}

static void inspect_sides(void *watchdog)
{
    for (enum gda_side_id id = 0; id < GDA_SIDES; id++)
        inspect_side(watchdog, id);
}

gda_status gda_cq_watchdog_start(gda_world *world)
{
    struct gda_cq_watchdog *watchdog;

    if (!world->errors_are_fatal || !gda_has_network(world))
        return GDA_OK;
    watchdog = world->cq_watchdog = calloc(1, sizeof(*watchdog));
    if (!watchdog)
        return gda_out_of_memory();
    watchdog->world = world;
    for (unsigned id = 0; id < GDA_SIDES; id++) {
        watchdog->completed[id] = calloc(world->sides[id].queue_count, sizeof(uint64_t));
        if (!watchdog->completed[id])
            return gda_out_of_memory();
    }
    return gda_poller_start(&watchdog->poller, "gda-cq-watchdog", PERIOD_NS, inspect_sides,
                            watchdog);
}

void gda_cq_watchdog_stop(gda_world *world)
{
    struct gda_cq_watchdog *watchdog = world->cq_watchdog;

    if (!watchdog)
        return;
    gda_poller_stop(&watchdog->poller);
    for (unsigned id = 0; id < GDA_SIDES; id++)
        free(watchdog->completed[id]);
    free(watchdog);
}
