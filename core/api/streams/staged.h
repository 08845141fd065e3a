/*
 * Collectives through a channel's inboxes: for any buffers, and for teams across hosts. They go in
 * rounds. A round reads its range of every block before it writes any, so buffers may overlap.
 *
 * Members first reduce or sort within their host, then each exchanges with its counterparts on the
 * other hosts, and last they gather within the host. So no byte goes to one host twice.
 */
#ifndef CORE_API_STREAMS_STAGED_H
#define CORE_API_STREAMS_STAGED_H

#include "channel.h"

GDA_FN size_t round_up_to(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

/* The room that a block takes in an inbox. */
GDA_FN size_t cell_for(size_t bytes)
{
    return round_up_to(bytes, GDA_PIECE);
}

/* A program's buffer, whose blocks are in order of rank. */
GDA_FN struct blocks by_rank(const struct channel *c, const void *base, size_t step)
{
    return blocks_at(base, step * levels_of(c)->local_step, step * levels_of(c)->host_step, NULL);
}

/* This member's place, `bytes` long, in the next inbox of each local member. */
GDA_FN struct blocks places_of(const struct channel *c, size_t bytes, size_t host_step)
{
    return blocks_at(next_inbox(c) + levels_of(c)->local * bytes, 0, host_step, c->buffer_shifts);
}

/*
 * Reduces this member's block of every `from`, into `to`. With `to` null the result goes where
 * gather_staged takes it from.
 */
GDA_COLD void reduce_staged(struct channel *c, char *to, struct blocks from, size_t bytes)
{
    struct gda_reduction how = c->call.how, floats = {how.op, GDA_FLOATING, sizeof(float), NULL};
    unsigned locals = levels_of(c)->locals, hosts = levels_of(c)->hosts;
    size_t cell = cell_for(bytes), row = hosts * cell;
    bool wide = locals > 1 && gda_is_widened(&how);
    char *inbox;

    copy(c, places_of(c, row, cell), from, locals, hosts, bytes);
    inbox = local_step(c);
    if (hosts == 1) {
        reduce(c, one_block(to ? to : next_inbox(c)), 1, blocks_at(inbox, cell, 0, NULL), locals,
               bytes, how, false);
        return;
    }
    if (locals > 1)
        reduce(c, one_block(outbox(c)), 1, blocks_at(inbox, row, 0, NULL), locals, row, how, wide);
    cell *= wide ? 2 : 1;
    inbox = network_step(c, levels_of(c)->host * cell, locals > 1 ? outbox(c) : inbox, cell, cell);
    to = to ? to : outbox(c);
    reduce(c, one_block(wide ? inbox : to), 1, blocks_at(inbox, cell, 0, NULL), hosts,
           wide ? cell : bytes, wide ? floats : how, false);
    if (wide && !c->failed) {
        gda_sync_group();
        narrow_block(to, inbox, bytes, how);
    }
}

/*
 * Collects a block from every member. With several hosts this member's is in its outbox, and with
 * one in its next inbox. Local members load from each other, so that a block is stored only once.
 */
GDA_COLD void gather_staged(struct channel *c, struct blocks to, size_t bytes)
{
    unsigned locals = levels_of(c)->locals, hosts = levels_of(c)->hosts;
    size_t cell = cell_for(bytes);
    char *inbox = hosts > 1 ? network_step(c, levels_of(c)->host * cell, outbox(c), 0, cell) : NULL;

    if (inbox && locals > 1)
        copy(c, one_block(next_inbox(c)), one_block(inbox), 1, 1, hosts * cell);
    if (!inbox || locals > 1)
        inbox = local_step(c);
    copy(c, to, blocks_at(inbox, 0, cell, c->buffer_shifts), locals, hosts, bytes);
}

GDA_FN void allgather_staged(struct channel *c, struct blocks to, const char *from, size_t bytes)
{
    copy(c, one_block(levels_of(c)->hosts == 1 ? next_inbox(c) : outbox(c)), one_block(from), 1, 1,
         bytes);
    gather_staged(c, to, bytes);
}

GDA_COLD void alltoall_staged(struct channel *c, struct blocks to, struct blocks from, size_t bytes)
{
    unsigned locals = levels_of(c)->locals, hosts = levels_of(c)->hosts;
    size_t cell = cell_for(bytes), row = locals * cell;
    char *inbox;

    copy(c, places_of(c, cell, row), from, locals, hosts, bytes);
    inbox = local_step(c);
    if (hosts > 1)
        inbox = network_step(c, levels_of(c)->host * row, inbox, row, row);
    copy(c, to, blocks_at(inbox, cell, row, NULL), locals, hosts, bytes);
}

/* The root deals shares to its host, they cross the network, and each host gathers them. */
GDA_COLD void broadcast_staged(struct channel *c, char *to, const char *from, size_t bytes)
{
    const struct gda_levels *levels = levels_of(c);
    unsigned root = (unsigned)c->call.pe, locals = levels->locals;
    bool root_is_here = root / levels->host_step % levels->hosts == levels->host;
    bool whole = c->call.plan.one_shot || locals == 1;
    size_t share = whole ? bytes : cell_for((bytes + locals - 1) / locals);
    struct blocks shares = blocks_at(from, whole ? 0 : share, 0, NULL);
    char *inbox = NULL;

    shares.limit = bytes;
    if (root_is_here && root / levels->local_step % locals == levels->local)
        copy(c, places_of(c, 0, 0), shares, locals, 1, share);
    if (root_is_here)
        inbox = local_step(c);
    if (levels->hosts > 1)
        inbox = network_step(c, 0, root_is_here ? inbox : outbox(c), 0, root_is_here ? share : 0);
    if (whole) {
        copy(c, one_block(to), one_block(inbox), 1, 1, bytes);
        return;
    }
    copy(c, one_block(next_inbox(c)), one_block(inbox), 1, 1, share);
    shares.base = to;
    copy(c, shares, blocks_at(local_step(c), 0, 0, c->buffer_shifts), locals, 1, share);
}

/* A one-shot allreduce on one host: each member loads what all have put in their own inboxes. */
GDA_FN void reduce_all_inboxes(struct channel *c, char *to, const char *from, size_t bytes)
{
    copy(c, one_block(next_inbox(c)), one_block(from), 1, 1, bytes);
    reduce(c, one_block(to), 1, blocks_at(local_step(c), 0, 0, c->buffer_shifts),
           levels_of(c)->locals, bytes, c->call.how, false);
}

/* The most that one round takes of each block. */
GDA_FN size_t round_bytes(const struct channel *c)
{
    const struct gda_stream_plan *plan = &c->call.plan;
    unsigned locals = levels_of(c)->locals, hosts = levels_of(c)->hosts;
    bool is_shared_out =
        plan->pattern == GDA_BROADCAST || (plan->pattern == GDA_REDUCE && !plan->one_shot);
    unsigned cells = plan->pattern == GDA_BROADCAST ? locals
                     : plan->pattern == GDA_FCOLLECT ||
                             (plan->pattern == GDA_REDUCE && plan->one_shot && hosts == 1)
                         ? hosts
                         : locals * hosts;
    size_t cell = (unsigned)plan->part_bytes / cells;

    /* Where members pull from the sources, an inbox holds only its owner's share. */
    if (plan->algorithm == GDA_STREAM_PULL)
        return plan->part_bytes * locals;
    cell -= cell % (cell >= 128 ? 128 : GDA_PIECE);
    return is_shared_out ? cell * cells : cell;
}

/* An allreduce that is not one-shot: each member reduces a share, and all gather the shares. */
GDA_FN void allreduce_staged(struct channel *c, char *to, const char *from, size_t bytes)
{
    unsigned members = levels_of(c)->locals * levels_of(c)->hosts, me = levels_of(c)->local;
    size_t share = cell_for((bytes + members - 1) / members);
    struct blocks targets = by_rank(c, to, share), sources = by_rank(c, from, share);

    targets.limit = sources.limit = bytes;
    if (c->call.plan.algorithm == GDA_STREAM_PULL)
        reduce(c, one_block(next_inbox(c)), 1, blocks_at(from + me * share, 0, 0, c->from_shifts),
               members, clip(share, me * share, bytes), c->call.how, false);
    else
        reduce_staged(c, NULL, sources, share);
    gather_staged(c, targets, share);
}

GDA_FN void run_staged(struct channel *c, size_t begin, size_t end)
{
    const struct gda_stream_call *call = &c->call;
    gda_pattern pattern = call->plan.pattern;
    size_t most = round_bytes(c);

    GDA_ROLLED
    for (size_t at = begin; at < end; at += most) {
        size_t bytes = clip(most, at, end);
        const char *from = (const char *)((uintptr_t)call->from + at); /* may be null */
        char *to = (char *)call->to + at;

        if (pattern == GDA_BROADCAST)
            broadcast_staged(c, to, from, bytes);
        else if (pattern == GDA_FCOLLECT)
            allgather_staged(c, by_rank(c, to, call->bytes), from, bytes);
        else if (pattern == GDA_ALLTOALL)
            alltoall_staged(c, by_rank(c, to, call->bytes), by_rank(c, from, call->bytes), bytes);
        else if (pattern == GDA_REDUCE && !call->plan.one_shot)
            allreduce_staged(c, to, from, bytes);
        else if (pattern == GDA_REDUCE && levels_of(c)->hosts == 1)
            reduce_all_inboxes(c, to, from, bytes);
        else
            reduce_staged(c, to, by_rank(c, from, pattern == GDA_REDUCE ? 0 : call->bytes), bytes);
    }
}

#endif
