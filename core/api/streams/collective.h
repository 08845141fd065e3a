/* A work-group's part of a collective on a stream. channel.h has the protocol. */
#ifndef CORE_API_STREAMS_COLLECTIVE_H
#define CORE_API_STREAMS_COLLECTIVE_H

#include "direct.h"

#include <gdashmem/internal/coll/ll.h>

/* Threads with a job at the start of a channel. Those before them have one for each local member.
 */
enum {
    DRAWER = 2 * GDA_MAX_LOCALS,
    FIRST_LOADER = GDA_STREAM_FIXED_THREADS,
};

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
            entry_step(c);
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

GDA_FN uint64_t *head_of(const struct gda_stream_plan *plan, uint64_t index)
{
    return (uint64_t *)(plan->heads + index * plan->head_bytes);
}

/*
 * Draws a channel for the whole group, and says whether there was one. Meanwhile a thread for each
 * channel loads its counts, to save a round trip. Only the group that draws it changes them.
 */
GDA_FN bool take_channel(const struct gda_stream_plan *plan, struct channel *c, unsigned drawn)
{
    unsigned mine = gda_thread_id() - FIRST_LOADER;
    bool loads = mine < plan->channels;
    uint64_t counts[GDA_CHANNEL_COUNTERS] = {0, 0, 0}, index;

    if (gda_thread_id() == DRAWER)
        c->index = draw_ticket(plan->tickets, plan->channels, drawn);
    GDA_UNROLL
    for (unsigned k = 0; k < GDA_CHANNEL_COUNTERS; k++)
        counts[k] = loads ? gda_load(head_of(plan, mine) + k) : 0;
    gda_sync_group();
    index = c->index;
    if (loads && mine == index) {
        c->head = head_of(plan, index);
        c->parts = plan->parts + index * plan->channel_bytes;
        c->local_steps = counts[0];
        c->network_steps = counts[1];
        c->ll_rounds = counts[2];
    }
    gda_sync_group();
    return index < plan->channels;
}

GDA_FN void run_ll(const struct gda_stream_call *call, struct channel *c, size_t begin, size_t end)
{
    const struct gda_stream_plan *plan = &call->plan;
    struct gda_team_shape shape = {plan->first_pe, plan->pe_stride, (int)plan->levels.locals, 0,
                                   true};
    struct gda_member me = {call->ctx,       NULL, shape, (int)plan->levels.local, false,
                            c->buffer_shifts};
    struct gda_exchange x =
        gda_exchange_of(me, plan->pattern, (char *)call->to, (const char *)call->from, call->bytes,
                        call->pe, call->how, GDA_GROUP);
    size_t inbox_bytes = (size_t)plan->levels.locals * plan->ll_cell_bytes;
    char *inbox = plan->ll_inboxes + (2 * c->index + c->ll_rounds % 2) * inbox_bytes;
    gda_status status = GDA_OK;

    x.offset = begin;
    x.length = end - begin;
    x.round = c->ll_rounds;
    if (gda_thread_id() == DRAWER)
        gda_store(&c->head[2], x.round + 1);
    if (!c->failed)
        status = gda_ll_exchange_in(&x, inbox, plan->ll_cell_bytes, GDA_LL_POLLS_IN_FLIGHT, false);
    if (GDA_UNLIKELY(status != GDA_OK))
        give_up(c, status);
}

GDA_API void gda_run_stream_collective(const struct gda_stream_call *call)
{
    GDA_GROUP_MEMORY(struct channel, c);
    const struct gda_stream_plan *plan = &call->plan;

    /* On a GPU each of these has a wave of its own, so their latencies overlap. */
    if (gda_thread_id() < plan->levels.locals) {
        find_shifts(call, c, gda_thread_id());
    } else if (signaller_index() < plan->levels.locals && plan->algorithm >= GDA_STREAM_PULL) {
        gda_release_system();
    } else if (gda_thread_id() + 1 == gda_group_size()) {
        c->call = *call;
        c->failed = call->opening && gda_load(call->opening) == GDA_OPENING_FAILED;
    }
    GDA_ROLLED
    for (unsigned drawn = 0; take_channel(plan, c, drawn); drawn++) {
        size_t begin = c->index * plan->slice, end = begin + clip(plan->slice, begin, call->bytes);

        if (plan->algorithm == GDA_STREAM_LL) {
            run_ll(call, c, begin, end);
        } else {
            run_channel(c, begin, end);
            if (gda_thread_id() == DRAWER) {
                gda_store(&c->head[0], c->local_steps);
                gda_store(&c->head[1], c->network_steps);
            }
        }
        if (gda_group_count() == plan->channels)
            break;
        gda_sync_group();
    }
}

#endif
