/* A work-group's part of a collective on a stream. channel.h has the protocol. */
#ifndef CORE_API_STREAMS_COLLECTIVE_H
#define CORE_API_STREAMS_COLLECTIVE_H

#include "direct.h"

#include <gdashmem/internal/coll/ll.h>

GDA_FN void run_channel(struct channel *c, size_t begin, size_t end)
{
    const struct gda_stream_plan *plan = &c->call.plan;
    /* The members cannot store to each other's destinations, so the shares go through inboxes. */
    bool gathers_staged = plan->pattern == GDA_REDUCE && !plan->one_shot;

    if (plan->algorithm == GDA_STREAM_PUSH) {
        push(c, begin, end);
    } else if (plan->algorithm == GDA_STREAM_PULL && !gathers_staged) {
        pull(c, begin, end);
    } else {
        if (plan->algorithm == GDA_STREAM_PULL)
            local_step(c);
        run_staged(c, begin, end);
    }
}

/*
 * The next channel for this group, or a number past the last. Each group draws until it gets one of
 * those, unless there is a group for each channel. The call's last ticket resets the counter.
 * It is out of line because nvcc 13.0 never finishes compiling the kernel with it inlined.
 */
GDA_COLD uint64_t draw_ticket(uint64_t *tickets, unsigned channels, unsigned drawn)
{
    uint64_t groups = gda_group_count(), ticket;

    if (groups == 1)
        return drawn;
    ticket = gda_fetch_add(tickets, 1);
    if (ticket + 1 == channels + (groups == channels ? 0 : groups))
        gda_store(tickets, 0);
    return ticket;
}

/* For one thread. */
GDA_FN void take_channel(const struct gda_stream_plan *plan, struct channel *c, unsigned drawn)
{
    uint64_t index = c->index = draw_ticket(plan->tickets, plan->channels, drawn);

    if (index >= plan->channels)
        return;
    c->head = (uint64_t *)(plan->heads + index * plan->head_bytes);
    c->parts = plan->parts + index * plan->channel_bytes;
    c->local_steps = gda_load(&c->head[0]);
    c->network_steps = gda_load(&c->head[1]);
}

GDA_FN void run_channels(const struct gda_stream_call *call)
{
    GDA_GROUP_MEMORY(struct channel, c);
    const struct gda_stream_plan *plan = &call->plan;
    bool draws = gda_thread_id() + 1 == gda_group_size();

    /* On a GPU these are three waves, so their latencies overlap. */
    if (gda_thread_id() < plan->levels.locals) {
        find_shifts(call, c, gda_thread_id());
    } else if (draws) {
        take_channel(plan, c, 0);
    } else if (gda_thread_id() == GDA_MAX_LOCALS) {
        c->call = *call;
        c->failed = false;
    }
    gda_sync_group();
    GDA_ROLLED
    for (unsigned drawn = 1; c->index < plan->channels; drawn++) {
        size_t begin = c->index * plan->slice;

        run_channel(c, begin, begin + clip(plan->slice, begin, call->bytes));
        if (draws) {
            gda_store(&c->head[0], c->local_steps);
            gda_store(&c->head[1], c->network_steps);
        }
        if (gda_group_count() == plan->channels)
            break;
        gda_sync_group();
        if (draws)
            take_channel(plan, c, drawn);
        gda_sync_group();
    }
}

GDA_API void gda_run_stream_collective(const struct gda_stream_call *call)
{
    gda_status status;

    if (call->plan.algorithm != GDA_STREAM_LL) {
        run_channels(call);
        return;
    }
    status = gda_ll_collective(gda_member_by_handle(call->ctx, call->team), call->plan.pattern,
                               (char *)call->to, (const char *)call->from, (unsigned)call->bytes,
                               call->pe, call->how, GDA_GROUP);
    if (GDA_UNLIKELY(status != GDA_OK))
        gda_shmem_escalate(call->ctx->state, status);
}

#endif
