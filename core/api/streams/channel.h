/*
 * A collective is cut into channels, named as in NCCL. A channel moves one slice of every block,
 * with flags and inboxes of its own, and waits only for the same channel on other members. One
 * work-group runs it from start to end.
 *
 * Groups draw channels in order from a counter. So the lowest unfinished channel is running, or
 * next to run, on every member, however few groups are resident and in whatever order they start.
 *
 * A channel takes steps at two levels: among the members of a host, and among the hosts. In a step
 * each member signals all the others of that level, and waits for them. It has finished reading one
 * step's inboxes before it signals the next, so two inboxes and two sets of flags are enough. A
 * flag holds the number of its step, and the counts stay in the channel's head from call to call.
 *
 *     head    local steps | network steps | LL rounds |
 *             local flags [2][locals] | network flags [2][hosts]
 *     parts   local inboxes [2] | with several hosts: network inboxes [2] | outbox
 */
#ifndef CORE_API_STREAMS_CHANNEL_H
#define CORE_API_STREAMS_CHANNEL_H

#include "moves.h"
#include "streams.h"

#include <gdashmem/internal/coll/exchange.h>
#include <gdashmem/internal/ops/signal.h>
#include <gdashmem/internal/ops/stripes.h>

/*
 * The channel that a group is running, in its shared memory. A step changes it only between its two
 * group barriers. After a failure steps are only counted, so that they agree in the next call.
 */
struct channel {
    struct gda_stream_call call;
    uint64_t index; /* past the last when the group has finished */
    uint64_t *head;
    char *parts;
    uint64_t local_steps, network_steps, ll_rounds;
    bool failed;

    /* For struct blocks. `to_shifts` has the local members twice, so that it can start at any. */
    uint64_t buffer_shifts[GDA_MAX_LOCALS], from_shifts[GDA_MAX_LOCALS];
    uint64_t to_shifts[2 * GDA_MAX_LOCALS];
};

GDA_FN const struct gda_levels *levels_of(const struct channel *c)
{
    return &c->call.plan.levels;
}

GDA_FN int rank_at(const struct gda_stream_plan *plan, unsigned host, unsigned local)
{
    return (int)(host * plan->levels.host_step + local * plan->levels.local_step);
}

GDA_FN int pe_at(const struct gda_stream_plan *plan, unsigned host, unsigned local)
{
    return plan->first_pe + plan->pe_stride * rank_at(plan, host, local);
}

GDA_FN uint64_t shift_of(const gda_qp *qp, const void *symmetric)
{
    return gda_lookup_remote(qp, symmetric, 1).address - (uintptr_t)symmetric;
}

/* For the member with this local index. */
GDA_FN void find_shifts(const struct gda_stream_call *call, struct channel *c, unsigned local)
{
    const struct gda_stream_plan *plan = &call->plan;
    const gda_qp *qp =
        plan->first_qp + (ptrdiff_t)plan->qp_stride * rank_at(plan, plan->levels.host, local);
    bool own = local == plan->levels.local, pushes = plan->algorithm == GDA_STREAM_PUSH;
    bool pulls = plan->algorithm == GDA_STREAM_PULL || (pushes && plan->pattern == GDA_REDUCE);

    c->buffer_shifts[local] = own ? 0 : qp->control_shift;
    c->from_shifts[local] = own || !pulls ? 0 : shift_of(qp, call->from);
    c->to_shifts[local] = own || !pushes ? 0 : shift_of(qp, call->to);
    c->to_shifts[plan->levels.locals + local] = c->to_shifts[local];
}

GDA_FN char *part(const struct channel *c, uint64_t index)
{
    return c->parts + index * c->call.plan.part_bytes;
}

/* Where the local members put what the next local step announces. */
GDA_FN char *next_inbox(const struct channel *c)
{
    return part(c, (c->local_steps + 1) % 2);
}

GDA_FN char *outbox(const struct channel *c)
{
    return part(c, 4);
}

GDA_COLD void give_up(struct channel *c, gda_status status)
{
    gda_shmem_escalate(c->call.ctx->state, status);
    c->failed = true;
}

GDA_FN gda_status await_flag(const struct channel *c, const uint64_t *flag, uint64_t step, int pe)
{
    struct gda_condition arrived = {step, GDA_GE, GDA_UNSIGNED, 8};
    uint64_t seen;

    return gda_op_watch(c->call.ctx, flag, arrived, false, GDA_OP_COLLECTIVE, pe, &seen);
}

/* The local member that this thread signals. */
GDA_FN unsigned signaller_index(void)
{
    return gda_thread_id() - GDA_MAX_LOCALS;
}

/*
 * A barrier among the members of this host. Without `releases` it publishes only what earlier
 * kernels wrote: the threads that signal have released that at the start of this one.
 */
GDA_COLD char *meet_locals(struct channel *c, bool releases)
{
    const struct gda_levels *levels = levels_of(c);
    unsigned other = signaller_index();
    bool signals = !c->failed && other < levels->locals && other != levels->local;
    uint64_t step = c->local_steps + 1;
    uint64_t *flags = c->head + GDA_CHANNEL_COUNTERS + step % 2 * levels->locals;

    gda_sync_group();
    if (other == levels->local)
        c->local_steps = step;
    if (signals) {
        gda_status status;

        if (releases)
            gda_release_system();
        gda_store_system((void *)((uintptr_t)&flags[levels->local] + c->buffer_shifts[other]), 8,
                         step);
        status = await_flag(c, &flags[other], step, pe_at(&c->call.plan, levels->host, other));
        if (GDA_UNLIKELY(status != GDA_OK))
            give_up(c, status);
    }
    gda_sync_group();
    return part(c, step % 2);
}

/* Gives the inbox that has been filled for this step. */
GDA_FN char *local_step(struct channel *c)
{
    return meet_locals(c, true);
}

/* A step that says only that this member's buffers are ready. */
GDA_FN void entry_step(struct channel *c)
{
    meet_locals(c, false);
}

/*
 * Sends data, unless the whole group has copied it, and then the flag. The writes keep their order
 * whatever the context's own choice, and the last blocks, so the source is free afterwards.
 */
GDA_FN gda_status send_to_host(gda_qp *qp, const char *to, const char *from, size_t bytes,
                               const uint64_t *flag, uint64_t step)
{
    struct gda_addr_key remote = gda_remote_in_control(qp, to);
    gda_outcome outcome = GDA_OK;

    if (!bytes || gda_is_coarse(gda_provider_of(qp), GDA_WR_WRITE)) {
        gda_release_system();
        return gda_put_value_at(qp, gda_remote_in_control(qp, flag), step, 8, GDA_OP_COLLECTIVE);
    }
    gda_count_operation(qp, bytes, GDA_THREAD);
    GDA_ROLLED
    for (; bytes > qp->max_message && outcome == GDA_OK; bytes -= qp->max_message) {
        outcome = gda_post_write(qp, remote.address, remote.key, (uintptr_t)from, qp->lkey,
                                 qp->max_message, false, false, false, false);
        remote.address += qp->max_message;
        from += qp->max_message;
    }
    if (outcome == GDA_OK)
        outcome =
            gda_post_signalled(qp, remote, from, qp->lkey, (uint32_t)bytes,
                               gda_remote_in_control(qp, flag), step, false, false, false, true);
    return gda_record_outcome(qp, outcome, GDA_OP_COLLECTIVE);
}

/*
 * With several NICs, channels, steps and hosts take them in turn. A step's flag follows its data on
 * one QP, and that flag's next value waits for an answer, so NICs need no order among themselves.
 */
GDA_FN gda_qp *qp_to_host(const struct channel *c, unsigned host, uint64_t step)
{
    const gda_ctx *ctx = c->call.ctx;
    gda_qp *qp = gda_home_qp(ctx, pe_at(&c->call.plan, host, levels_of(c)->local));

    if (!gda_reads_back(qp))
        return qp;
    return gda_qp_on_nic(qp, (unsigned)(c->index + step + host) % ctx->nics);
}

/*
 * Sends `bytes` to this member's counterpart on every host, its own included. The blocks lie
 * `from_step` apart in the channel's parts, and arrive `place` bytes into the inbox that this
 * gives.
 */
GDA_COLD char *network_step(struct channel *c, size_t place, const char *from, size_t from_step,
                            size_t bytes)
{
    const struct gda_levels *levels = levels_of(c);
    unsigned hosts = c->failed ? 0 : levels->hosts, me = levels->host;
    uint64_t step = c->network_steps + 1;
    uint64_t *flags =
        c->head + GDA_CHANNEL_COUNTERS + 2 * (size_t)levels->locals + step % 2 * hosts;
    char *to = part(c, 2 + step % 2) + place;
    gda_status status = GDA_OK;

    gda_sync_group();
    if (gda_thread_id() == 0)
        c->network_steps = step;
    /* A team that fits no grid has mapped peers at this level too. */
    GDA_ROLLED
    for (unsigned host = 0; host < hosts && bytes && status == GDA_OK; host++) {
        gda_qp *qp = qp_to_host(c, host, step);

        if (host == me)
            gda_data_copy(to, from + me * from_step, bytes, gda_thread_id(), gda_group_size());
        else if (gda_is_coarse(gda_provider_of(qp), GDA_WR_WRITE))
            status = gda_copy_coarsely(qp, GDA_WR_WRITE, gda_remote_in_control(qp, to),
                                       (char *)from + host * from_step, bytes, GDA_GROUP);
    }
    /* A NIC is outside the GPU's memory model: each lane releases its stores. */
    gda_release_system();
    gda_sync_group();
    GDA_ROLLED
    for (unsigned i = 1 + gda_thread_id(); i < hosts && status == GDA_OK; i += gda_group_size()) {
        unsigned host = (me + i) % hosts;

        status = send_to_host(qp_to_host(c, host, step), to, from + host * from_step, bytes,
                              &flags[me], step);
    }
    /* No lane may wait for a peer while another, in lockstep with it, has yet to send. */
    gda_sync_group();
    GDA_ROLLED
    for (unsigned i = gda_thread_id(); i < hosts && status == GDA_OK; i += gda_group_size())
        if (i != me)
            status = await_flag(c, &flags[i], step, pe_at(&c->call.plan, i, levels->local));
    if (GDA_UNLIKELY(status != GDA_OK))
        give_up(c, status);
    gda_sync_group();
    return to - place;
}

/* Each member starts with another one, so that all links are busy. */
GDA_FN void copy(const struct channel *c, struct blocks to, struct blocks from, unsigned locals,
                 unsigned hosts, size_t bytes)
{
    if (!c->failed)
        copy_blocks(to, from, locals, hosts, bytes, levels_of(c)->local + 1);
}

GDA_FN void reduce(const struct channel *c, struct blocks to, unsigned targets, struct blocks from,
                   unsigned sources, size_t bytes, struct gda_reduction how, bool wide)
{
    struct fold job = {to, from, targets, sources, bytes, how, wide};

    if (!c->failed)
        fold_blocks(job);
}

/* Copies one block to several places. Where the addresses allow it, each byte is loaded once. */
GDA_COLD void replicate(const struct channel *c, struct blocks to, unsigned targets,
                        const char *from, size_t bytes)
{
    struct gda_reduction as_is = {GDA_REDUCE_OR, GDA_UNSIGNED, 1, NULL};

    if (targets > 1 && ((uintptr_t)to.base | (uintptr_t)from) % GDA_PIECE == 0)
        reduce(c, to, targets, one_block(from), 1, bytes, as_is, false);
    else if (targets)
        copy(c, to, one_block(from), targets, 1, bytes);
}

#endif
