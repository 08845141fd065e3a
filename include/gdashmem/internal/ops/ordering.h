/* Fence, quiet and waiting on local words. */
#ifndef GDASHMEM_INTERNAL_OPS_ORDERING_H
#define GDASHMEM_INTERNAL_OPS_ORDERING_H

#include <gdashmem/internal/ops/atomics.h>
#include <gdashmem/internal/queue/deferred.h>

#if GDA_GPU_PASS
GDA_FN gda_status gda_complete_kernel_posts(const gda_ctx *ctx)
{
    (void)ctx;
    return GDA_OK;
}
#else
/*
 * The end of a kernel does not complete its WQEs, so a quiet on the host does. Inside a kernel on
 * the cpu device this does nothing.
 */
gda_status gda_complete_kernel_posts(const gda_ctx *ctx);
#endif

/*
 * Writes keep their order on a QP, but can overtake earlier reads and atomics. So while any of
 * those are in flight, later WQEs get the fence flag. Where relaxed writes can overtake, that goes
 * for all WQEs in flight.
 */
GDA_FN gda_status gda_fence_qp(gda_qp *qp)
{
    uint64_t until = gda_load(qp->caps & GDA_CAP_REORDERS ? &qp->reserved : &qp->last_fetch);

    if (qp->caps & GDA_CAP_FOREIGN_ATOMICS)
        return gda_engine_drain(qp->atomic_qp, GDA_OP_FENCE);
    if (until > gda_load(&qp->completed))
        gda_raise_to(&qp->fence_until, until);
    return GDA_OK;
}

/* Work that bypassed the queue is done already; only its atomics can be in flight. */
GDA_FN gda_qp *gda_qp_to_drain(gda_qp *qp)
{
    return GDA_UNLIKELY(qp->caps & GDA_CAP_FOREIGN_ATOMICS) ? qp->atomic_qp : qp;
}

GDA_FN gda_status gda_drain_qp(gda_qp *data_qp)
{
    gda_qp *qp = gda_qp_to_drain(data_qp);
    gda_status status = gda_engine_drain(qp, GDA_OP_QUIET);

    return status == GDA_OK ? gda_record_outcome(qp, gda_flush_fetches(qp), GDA_OP_QUIET) : status;
}

/*
 * With several NICs, a fence or a drain has two steps before it. The first posts read-backs. The
 * second waits for those behind atomics that took another NIC.
 */
enum gda_nic_step {
    GDA_NO_NIC_STEP,
    GDA_BEFORE_FENCE,
    GDA_BEFORE_DRAIN,
    GDA_AWAIT_ATOMICS,
};

GDA_FN gda_status gda_take_nic_step(gda_qp *qp, unsigned step)
{
    gda_status status = GDA_OK;

    if (step == GDA_AWAIT_ATOMICS)
        return qp->caps & GDA_CAP_FURTHER_NIC && gda_read_back_is_in_flight(qp->atomic_qp)
                   ? gda_record_outcome(qp->atomic_qp, gda_await_read_back(qp->atomic_qp),
                                        GDA_OP_QUIET)
                   : GDA_OK;
    /* A mapped peer's fence drains too, and loads and stores then follow. */
    if (step == GDA_BEFORE_DRAIN || qp->caps & GDA_CAP_FOREIGN_ATOMICS)
        status = gda_start_read_back(gda_qp_to_drain(qp));
    return status == GDA_OK && gda_atomics_lack_read_back(qp) ? gda_start_read_back(qp->atomic_qp)
                                                              : status;
}

/* Both steps, for one QP. */
GDA_FN gda_status gda_read_back_before_drain(gda_qp *qp)
{
    gda_status status;

    if (GDA_LIKELY(!(qp->caps & (GDA_CAP_FOREIGN_ATOMICS | GDA_CAP_READS_BACK))))
        return GDA_OK;
    status = gda_take_nic_step(qp, GDA_BEFORE_DRAIN);
    return status == GDA_OK ? gda_take_nic_step(qp, GDA_AWAIT_ATOMICS) : status;
}

GDA_FN gda_status gda_first_error(gda_status first, gda_status second)
{
    return first == GDA_OK ? second : first;
}

/* After a wait has seen a word that a peer wrote, makes the peer's earlier writes visible. */
GDA_FN gda_status gda_acquire_from_peers(const gda_ctx *ctx, gda_operation operation)
{
    gda_status status = GDA_OK;

    if (GDA_MAY_NEED_FLUSH && ctx->network) {
        gda_qp *own = gda_home_qp(ctx, ctx->my_pe)->loopback_qp;

        if (gda_needs_flush(own))
            status = gda_record_outcome(own, gda_flush_nic_writes(own), operation);
    }
    gda_acquire_system();
    return status;
}

/*
 * Fences or drains `count` QPs, `stride` apart, or takes a `step` on each. Lanes that call with the
 * same list split it among themselves. A failed QP does not stop the others, unless it is about to
 * end the job with a timeout that each of them might repeat.
 */
GDA_FN gda_status gda_visit_each(gda_qp *queues, unsigned count, unsigned stride, bool drain,
                                 unsigned step)
{
    /* From one first QP the lists are: itself, one for each peer, and all. The key tells them
     * apart. */
    uint64_t key = (uintptr_t)queues | step << 3 | (count == 1) << 2 | (stride == 1) << 1 | drain;
    gda_status status = GDA_OK;
    struct gda_turns turns;

    for (turns = gda_group_lanes(key); gda_next_turn(&turns);) {
        if (turns.mine) {
            gda_sync_lanes(turns.lane_group);
            for (unsigned i = gda_rank_among(turns.lane_group); i < count;
                 i += gda_count_bits(turns.lane_group)) {
                gda_qp *qp = &queues[(size_t)i * stride];
                gda_status result = step    ? gda_take_nic_step(qp, step)
                                    : drain ? gda_drain_qp(qp)
                                            : gda_fence_qp(qp);

                status = status == GDA_OK ? result : status;
                if (GDA_UNLIKELY(result == GDA_ERR_TIMEOUT) && qp->state->errors_are_fatal)
                    break;
            }
            gda_acquire_system();
            gda_sync_lanes(turns.lane_group);
            status = gda_common_status(turns.lane_group, status);
        }
    }
    return status;
}

GDA_COLD gda_status gda_visit_queues(gda_qp *queues, unsigned count, unsigned stride, bool drain)
{
    return gda_visit_each(queues, count, stride, drain, GDA_NO_NIC_STEP);
}

GDA_COLD gda_status gda_visit_nics(gda_qp *queues, unsigned count, unsigned stride, unsigned step)
{
    GDA_ASSUME(step != GDA_NO_NIC_STEP);
    return gda_visit_each(queues, count, stride, false, step);
}

/* All read-backs are posted before any is awaited, so together they take one round trip. */
GDA_FN gda_status gda_order_queues(const gda_ctx *ctx, gda_qp *queues, unsigned count,
                                   unsigned stride, bool drain)
{
    gda_status status = GDA_OK;

    if (GDA_UNLIKELY(ctx->nics > 1)) {
        status = gda_visit_nics(queues, count, stride, drain ? GDA_BEFORE_DRAIN : GDA_BEFORE_FENCE);
        status = gda_first_error(status, gda_visit_nics(queues, count, stride, GDA_AWAIT_ATOMICS));
    }
    return gda_first_error(status, gda_visit_queues(queues, count, stride, drain));
}

/* A context's own queue to each peer, or every queue that it can name. */
GDA_FN gda_status gda_visit_context(const gda_ctx *ctx, bool every_queue, bool drain)
{
    unsigned peers = (unsigned)ctx->n_pes;

    if (!ctx->network)
        return GDA_OK;
    if (every_queue)
        return gda_order_queues(ctx, ctx->queues, peers * ctx->stride, 1, drain);
    return gda_order_queues(ctx, gda_home_qp(ctx, 0), peers, ctx->stride, drain);
}

GDA_FN gda_status gda_op_fence(const gda_ctx *ctx, bool every_queue)
{
    gda_status status = gda_visit_context(ctx, every_queue, false);

    gda_release_system();
    return status;
}

GDA_FN gda_status gda_op_quiet(const gda_ctx *ctx, bool every_queue)
{
    gda_status own = gda_visit_context(ctx, every_queue, true);
    gda_status kernels = ctx->network ? gda_complete_kernel_posts(ctx) : GDA_OK;

    gda_release_system();
    return own == GDA_OK ? kernels : own;
}

GDA_FN bool gda_is_word_size(unsigned bytes)
{
    return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

/* Maps a word's bits to a number that sorts as the word's own type does. */
GDA_FN uint64_t gda_sort_key(uint64_t bits, struct gda_condition condition)
{
    uint64_t sign = (uint64_t)1 << 63;
    uint64_t key = bits << (64 - 8 * condition.bytes);

    if (condition.type >= GDA_FLOATING)
        return key & sign ? -key : key | sign; /* both zeros meet at `sign` */
    return condition.type == GDA_SIGNED ? key ^ sign : key;
}

GDA_FN bool gda_is_nan(uint64_t bits, struct gda_condition condition)
{
    uint64_t magnitude = bits << (65 - 8 * condition.bytes);
    unsigned exponent_bits = condition.type == GDA_HALF ? 5 : condition.bytes == 8 ? 11 : 8;

    return condition.type >= GDA_FLOATING && magnitude > ~(uint64_t)0 << (64 - exponent_bits);
}

GDA_FN bool gda_holds(uint64_t bits, struct gda_condition condition)
{
    uint64_t seen = gda_sort_key(bits, condition);
    uint64_t wanted = gda_sort_key(condition.value, condition);

    if (gda_is_nan(bits, condition) || gda_is_nan(condition.value, condition))
        return condition.compare == GDA_NE;
    switch (condition.compare) {
    case GDA_EQ:
        return seen == wanted;
    case GDA_NE:
        return seen != wanted;
    case GDA_GT:
        return seen > wanted;
    case GDA_GE:
        return seen >= wanted;
    case GDA_LT:
        return seen < wanted;
    default:
        return seen <= wanted;
    }
}

GDA_COLD gda_status gda_record_wait(struct gda_device_state *state, gda_status status,
                                    gda_operation operation, int peer, const void *word,
                                    uint64_t value, gda_compare compare, unsigned bytes,
                                    uint64_t seen)
{
    struct gda_fault fault = gda_fault_of(status, operation, peer);

    if (!state)
        return gda_refuse_pe(state, peer, operation);
    fault.code = (uint32_t)compare;
    fault.address = (uintptr_t)word;
    fault.seen = seen;
    fault.wanted = gda_status_is_refusal(status) ? bytes : value;
    return gda_record(state, fault);
}

/* The condition travels as scalars: Triton's NVPTX back end crashes on such a structure by value.
 */
GDA_FN gda_status gda_fail_wait(struct gda_device_state *state, gda_status status,
                                gda_operation operation, int peer, const void *word,
                                struct gda_condition condition, uint64_t seen)
{
    return gda_record_wait(state, status, operation, peer, word, condition.value, condition.compare,
                           condition.bytes, seen);
}

/*
 * Polls a local word until it meets the condition, or just once. What was written before the word
 * is then visible too. `peer` is the PE that should write it, for a message, or -1.
 */
GDA_FN gda_status gda_op_watch(const gda_ctx *ctx, const void *word, struct gda_condition condition,
                               bool once, gda_operation operation, int peer, uint64_t *seen)
{
    struct gda_backoff backoff = GDA_ZERO;
    gda_status status = GDA_OK;

    backoff.for_program = true;
    backoff.needs_everyone = operation == GDA_OP_BARRIER || operation == GDA_OP_COLLECTIVE;
    *seen = 0;
    if (GDA_UNLIKELY(!ctx->state || (unsigned)condition.compare > GDA_LE ||
                     !gda_is_word_size(condition.bytes)))
        status = GDA_ERR_INVALID;
    else if (gda_is_null(word))
        status = GDA_ERR_BAD_LOCAL_ADDRESS;
    else if (GDA_UNLIKELY((uintptr_t)word & (condition.bytes - 1)))
        status = GDA_ERR_MISALIGNED;

    while (status == GDA_OK && (status = gda_data_load(word, condition.bytes, seen)) == GDA_OK) {
        if (gda_holds(*seen, condition))
            return gda_acquire_from_peers(ctx, operation);
        if (once) {
            gda_relax(0); /* the caller is likely to be looping */
            return GDA_AGAIN;
        }
        status = gda_keep_waiting(ctx->state, &backoff);
    }
    return gda_fail_wait(ctx->state, status, operation, peer, word, condition, *seen);
}

#endif
