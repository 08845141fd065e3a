#include "stuck_queues.h"

#include "world/drain.h"

#include <gdashmem/internal/base/fault.h>
#include <inttypes.h>
#include <stdlib.h>

/* The CQ counts, not the QP's counter, which lags while nobody polls. */
static struct gda_queue_mark mark_queue(const struct gda_side *side, const gda_qp *queue,
                                        gda_qp *copy)
{
    struct gda_progress progress = {0};
    bool is_known;
    void *cq;

    if (side->device->copy(side->device, copy, queue, sizeof(*copy)) != GDA_OK)
        return (struct gda_queue_mark){0};
    if (copy->transport == GDA_TRANSPORT_LOCAL || copy->reserved <= copy->completed)
        return (struct gda_queue_mark){.has_failed = copy->failure && !gda_is_placeholder(copy)};
    cq = aligned_alloc(64, gda_round_up(copy->cq_bytes, 64));
    is_known = cq && gda_peek_at_queue(side->device, queue, copy, cq, &progress) == GDA_OK;
    free(cq);
    if (!is_known)
        return (struct gda_queue_mark){0};
    return (struct gda_queue_mark){copy->reserved, progress.completed,
                                   copy->failure || progress.error};
}

bool gda_queue_has_failed(const struct gda_side *side, const gda_qp *queue)
{
    gda_qp copy;

    return queue && mark_queue(side, queue, &copy).has_failed;
}

struct gda_queue_mark *gda_mark_queues(gda_world *world)
{
    const struct gda_side *sides = world->sides;
    struct gda_queue_mark *marks, *next;
    gda_qp copy;

    if (!sides[GDA_SIDE_HOST].ctx.network)
        return NULL;
    next = marks = calloc(sides[0].queue_count + sides[1].queue_count, sizeof(*marks));
    for (unsigned id = 0; marks && id < GDA_SIDES; id++)
        for (unsigned i = 0; i < sides[id].queue_count; i++)
            *next++ = mark_queue(&sides[id], &sides[id].ctx.queues[i], &copy);
    return marks;
}

void gda_describe_stuck_queue(gda_world *world, const struct gda_queue_mark *marks, char *text,
                              size_t size)
{
    for (unsigned id = 0; marks && id < GDA_SIDES; id++) {
        for (unsigned i = 0; i < world->sides[id].queue_count; i++, marks++) {
            struct gda_queue_mark now;
            gda_qp copy;

            if (marks->completed >= marks->reserved)
                continue;
            now = mark_queue(&world->sides[id], &world->sides[id].ctx.queues[i], &copy);
            if (now.completed >= now.reserved ||
                (now.completed != marks->completed && !now.has_failed))
                continue;
            snprintf(text, size, "%s queue %u", gda_provider_names[copy.provider], copy.index);
            gda_append_nic(world, (int)copy.provider, copy.index, text, size);
            gda_append(text, size, " to PE %d, %s, %s after %" PRIu64 " of %" PRIu64 " slots",
                       copy.pe, id == GDA_SIDE_HOST ? "on the host" : "for kernels",
                       now.has_failed ? "has failed" : "is stuck", now.completed, now.reserved);
            return;
        }
    }
}
