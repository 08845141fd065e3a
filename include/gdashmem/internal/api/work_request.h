/* The verbs on work requests: reserve, fill and ring as separate calls, and gda_post_send. */
#ifndef GDASHMEM_INTERNAL_API_WORK_REQUEST_H
#define GDASHMEM_INTERNAL_API_WORK_REQUEST_H

#include <gdashmem/internal/ops/rma.h>

GDA_FN struct gda_wqe gda_unaddressed_wqe(const struct gda_send_wr *wr)
{
    struct gda_addr_key none = {0, 0};
    struct gda_wqe wqe = gda_make_wqe(wr->opcode, none, none, wr->bytes);

    wqe.flags = (uint16_t)(wr->flags & (GDA_WR_SIGNALED | GDA_WR_FENCE | GDA_WR_DEFER |
                                        (gda_opcode_fetches(wr->opcode) ? 0 : GDA_WR_RELAXED)));
    wqe.operand = wr->operand;
    wqe.compare = wr->compare;
    wqe.mask = wr->mask;
    wqe.compare_mask = wr->compare_mask;
    return wqe;
}

/* Whether the queue itself can run the request, or it needs gda_op_atomic. */
GDA_FN bool gda_fits_queue(const gda_qp *qp, const struct gda_wqe *wqe)
{
    return !gda_opcode_is_atomic(wqe->opcode) ||
           (!gda_runs_no_atomics(qp) && gda_is_native(qp, wqe));
}

GDA_FN gda_status gda_check_size(const gda_qp *qp, const struct gda_send_wr *wr)
{
    size_t limit = wr->opcode == GDA_WR_WRITE_INLINE ? (size_t)GDA_MAX_INLINE : qp->max_message;

    if ((unsigned)wr->opcode > GDA_WR_MASKED_COMPARE_SWAP)
        return GDA_ERR_INVALID;
    if (!gda_opcode_is_atomic(wr->opcode))
        return wr->bytes > limit ? GDA_ERR_TOO_LARGE : GDA_OK;
    if (wr->bytes != 4 && wr->bytes != 8)
        return GDA_ERR_INVALID;
    return ((uintptr_t)wr->remote | (uintptr_t)wr->local) & (wr->bytes - 1) ? GDA_ERR_MISALIGNED
                                                                            : GDA_OK;
}

/*
 * A NIC's fence flag does not cover atomics that took another NIC. This may wait while the caller
 * holds slots, since nothing on the first NIC waits for those of a further one.
 */
GDA_FN gda_status gda_fence_across_nics(gda_qp *qp, const struct gda_send_wr *wr)
{
    if (GDA_LIKELY(!(wr->flags & GDA_WR_FENCE)) || !gda_atomics_may_be_in_flight(qp))
        return GDA_OK;
    return gda_await_placement(qp->atomic_qp, GDA_OP_POST);
}

/*
 * Checks a request and looks up its keys. An empty one becomes a write that touches nothing.
 * `on_host` is as for gda_lookup_local.
 */
GDA_FN gda_status gda_resolve(gda_qp *qp, const struct gda_send_wr *wr, struct gda_wqe *wqe,
                              bool *on_host)
{
    gda_status status = gda_check_size(qp, wr);
    struct gda_addr_key remote, local = {qp->sink, qp->buffer_key};

    *wqe = gda_unaddressed_wqe(wr);
    if (GDA_UNLIKELY(status != GDA_OK))
        return gda_refuse(qp, status, GDA_OP_POST, wr->remote, wr->bytes);
    status = gda_fence_across_nics(qp, wr);
    if (GDA_UNLIKELY(status != GDA_OK))
        return status;
    if (!wr->bytes) {
        wqe->opcode = GDA_WR_WRITE;
        return GDA_OK;
    }
    status = gda_find_remote(qp, wr->remote, wr->bytes, GDA_OP_POST, &remote);
    if (GDA_UNLIKELY(status != GDA_OK))
        return status;

    wqe->remote = remote.address;
    wqe->rkey = remote.key;
    if (wr->opcode == GDA_WR_WRITE_INLINE && gda_is_null(wr->local))
        return gda_refuse_null(qp->state, GDA_OP_POST);
    if (wr->opcode == GDA_WR_WRITE_INLINE)
        return gda_checked(qp, gda_data_gather(wr->local, wqe->bytes, &wqe->operand, &wqe->compare),
                           GDA_OP_POST);
    if (wr->local || !gda_opcode_is_atomic(wr->opcode))
        local = gda_lookup_local(qp, wr->local, wr->bytes, on_host);
    if (GDA_UNLIKELY(!local.address))
        return gda_refuse(qp, GDA_ERR_BAD_LOCAL_ADDRESS, GDA_OP_POST, wr->local, wr->bytes);
    wqe->local = local.address;
    wqe->lkey = local.key;
    return GDA_OK;
}

GDA_API unsigned gda_wr_slots(const gda_qp *qp, const struct gda_send_wr *wr)
{
    if (gda_is_null(qp) || gda_is_null(wr))
        return 0;
    struct gda_wqe wqe = gda_unaddressed_wqe(wr);

    return gda_provider_call(gda_provider_of(qp), wqe_slots, &wqe);
}

GDA_API gda_status gda_reserve(gda_qp *qp, unsigned slots, struct gda_reservation *reservation)
{
    struct gda_reservation none = GDA_ZERO;
    gda_lanes lane_group = gda_active_lanes();
    uint64_t offset = 0, total = 0;
    gda_status status;

    if (gda_is_null(reservation))
        return qp ? gda_refuse_null(qp->state, GDA_OP_RESERVE) : GDA_ERR_BAD_QUEUE;
    *reservation = none;
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_reserve(%u slots, PE %d)", slots, qp->pe);
    if (GDA_UNLIKELY(gda_match(lane_group, (uintptr_t)qp) != lane_group))
        return gda_refuse(qp, GDA_ERR_INVALID, GDA_OP_RESERVE, NULL, slots);

    if (gda_match(lane_group, slots) == lane_group) {
        offset = (uint64_t)gda_rank_among(lane_group) * slots;
        total = (uint64_t)gda_count_bits(lane_group) * slots;
    } else {
        for (gda_lanes rest = lane_group; rest; rest &= rest - 1) {
            offset = gda_lowest_bit(rest) == gda_lane_id() ? total : offset;
            total += gda_shuffle32(lane_group, slots, gda_lowest_bit(rest));
        }
    }
    if (GDA_UNLIKELY(!total || total > qp->depth))
        return gda_refuse(qp, total ? GDA_ERR_TOO_LARGE : GDA_ERR_INVALID, GDA_OP_RESERVE, NULL,
                          total);

    if (gda_owning_lanes(qp, GDA_THREAD) == lane_group &&
        gda_owner_reserve(qp, lane_group, true, (uintptr_t)qp, (unsigned)offset, slots,
                          (unsigned)total, reservation))
        return GDA_OK;
    status =
        gda_record_outcome(qp,
                           gda_engine_reserve(qp, gda_provider_of(qp), lane_group, (unsigned)offset,
                                              slots, (unsigned)total, reservation),
                           GDA_OP_RESERVE);
    if (GDA_UNLIKELY(status != GDA_OK))
        *reservation = none;
    return status;
}

GDA_API gda_status gda_fill_wqe(struct gda_reservation *reservation, const struct gda_send_wr *wr)
{
    gda_qp *qp = gda_is_null(reservation) ? NULL : reservation->qp;
    struct gda_wqe wqe;
    bool on_host = false;
    unsigned provider;
    gda_status status;

    if (GDA_UNLIKELY(!qp))
        return GDA_ERR_INVALID;
    if (gda_is_null(wr))
        return gda_refuse_null(qp->state, GDA_OP_POST);
    provider = gda_provider_of(qp);
    status = gda_resolve(qp, wr, &wqe, &on_host);
    if (GDA_UNLIKELY(status != GDA_OK))
        return status;
    if (GDA_UNLIKELY(!gda_fits_queue(qp, &wqe)))
        return gda_refuse(qp, GDA_ERR_UNSUPPORTED, GDA_OP_POST, wr->remote, wr->bytes);
    if (GDA_UNLIKELY(gda_provider_call(provider, wqe_slots, &wqe) >
                     reservation->end - reservation->next))
        return gda_refuse(qp, GDA_ERR_TOO_LARGE, GDA_OP_RESERVE, wr->remote, wr->bytes);

    gda_count_operation(qp, wqe.bytes, GDA_THREAD);
    reservation->flags |= gda_wqe_traits(provider, &wqe) | (on_host ? GDA_WQE_ON_HOST : 0);
    gda_engine_fill(reservation, qp, provider, wqe);
    return GDA_OK;
}

GDA_API gda_status gda_ring_sq_db(struct gda_reservation *reservation, uint64_t *index)
{
    struct gda_wqe empty_write = GDA_ZERO;
    gda_qp *qp = gda_is_null(reservation) ? NULL : reservation->qp;
    unsigned provider, traits = 0;
    uint64_t end;
    gda_status status = GDA_OK;

    if (GDA_UNLIKELY(!qp))
        return GDA_ERR_INVALID;
    provider = gda_provider_of(qp);
    while (reservation->next < reservation->end)
        gda_engine_fill(reservation, qp, provider, empty_write);

    if (gda_ballot(reservation->lane_group, reservation->flags & GDA_WQE_FETCHES))
        traits |= GDA_WQE_FETCHES;
    /* Both are rare, so they share the first vote. */
    if (GDA_UNLIKELY(gda_ballot(reservation->lane_group,
                                reservation->flags & (GDA_WQE_MULTI_SLOT | GDA_WQE_ON_HOST)))) {
        if (gda_ballot(reservation->lane_group, reservation->flags & GDA_WQE_MULTI_SLOT))
            traits |= GDA_WQE_MULTI_SLOT;
        /* Any lane may have written the source, even after its WQE was filled. */
        if (gda_ballot(reservation->lane_group, reservation->flags & GDA_WQE_ON_HOST))
            gda_release_system();
    }
    end = reservation->first + reservation->end;
    if (reservation->flags & GDA_BY_OWNER) {
        gda_owner_publish(reservation, qp, provider, traits);
        gda_count_owners_doorbell(reservation);
    } else {
        status = gda_record_outcome(qp, gda_engine_publish(reservation, qp, provider, traits),
                                    GDA_OP_POST);
    }
    reservation->qp = NULL;
    if (index)
        *index = end;
    return status == GDA_OK && gda_must_wait(provider) ? gda_engine_complete(qp, end, GDA_OP_POST)
                                                       : status;
}

/* An atomic that the queue cannot run is done by the time this returns. */
GDA_FN gda_status gda_post_beside_queue(gda_qp *qp, struct gda_wqe wqe, void *remote, void *local)
{
    uint64_t old;
    gda_status status = gda_op_atomic(qp, remote, wqe, GDA_OP_POST, &old);

    if (status != GDA_OK || !local)
        return status;
    /* Stored as the NIC would have, since gda_atomic_result decodes it. */
    return gda_checked(qp, gda_data_store(local, wqe.bytes, gda_decode_fetched(qp, old, wqe.bytes)),
                       GDA_OP_POST);
}

GDA_API gda_status gda_post_send(gda_qp *qp, const struct gda_send_wr *wr, uint64_t *index)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    if (gda_is_null(wr))
        return gda_refuse_null(qp->state, GDA_OP_POST);
    GDA_LOG_CALL("gda_post_send(opcode %d, %p, %p, %zu bytes, PE %d)", (int)wr->opcode, wr->remote,
                 wr->local, wr->bytes, qp->pe);
    gda_lanes owners = gda_owning_lanes(qp, GDA_THREAD);
    struct gda_wqe wqe;
    uint64_t end = 0;
    bool on_host = false;
    gda_status status = gda_resolve(qp, wr, &wqe, &on_host);
    bool queued = GDA_LIKELY(status == GDA_OK) && gda_fits_queue(qp, &wqe);

    if (GDA_UNLIKELY(on_host))
        gda_release_system();
    if (owners && gda_owner_post(qp, owners, GDA_THREAD, queued, &wqe, NULL, index))
        return GDA_OK;
    if (queued) {
        gda_count_operation(qp, wqe.bytes, GDA_THREAD);
        status = gda_record_outcome(qp,
                                    gda_engine_post(qp, gda_provider_of(qp), &wqe, NULL, false,
                                                    gda_must_wait(gda_provider_of(qp)), &end),
                                    GDA_OP_POST);
    } else if (status == GDA_OK) {
        status = gda_post_beside_queue(qp, wqe, wr->remote, wr->local);
    }
    if (index)
        *index = end;
    return status;
}

GDA_API gda_status gda_atomic_result(gda_qp *qp, const struct gda_send_wr *wr, uint64_t *old)
{
    gda_status status;

    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    if (gda_is_null(wr) || gda_is_null(old))
        return gda_refuse_null(qp->state, GDA_OP_POLL);
    *old = 0;
    if (!wr->local || !gda_opcode_is_atomic(wr->opcode) || gda_check_size(qp, wr) != GDA_OK)
        return gda_refuse(qp, GDA_ERR_INVALID, GDA_OP_POLL, wr->local, wr->bytes);
    status = gda_data_load(wr->local, (unsigned)wr->bytes, old);
    *old = gda_decode_fetched(qp, *old, (unsigned)wr->bytes);
    return gda_checked(qp, status, GDA_OP_POLL);
}

#endif
