/*
 * The fast path for a QP that one wave or thread owns. It leaves the QP in the state that the
 * engine would, but with plain stores in place of atomics. A wave takes it with all its lanes or
 * not at all: lanes that have diverged, post different kinds of WQE, or would have to wait go
 * through the engine, which is safe however they diverge.
 */
#ifndef GDASHMEM_INTERNAL_QUEUE_OWNER_H
#define GDASHMEM_INTERNAL_QUEUE_OWNER_H

#include <gdashmem/internal/base/address.h>
#include <gdashmem/internal/queue/engine.h>

/*
 * As gda_engine_reserve, if each lane is `ready` and has the same `key`, which is not 0. Otherwise
 * it changes nothing. The slots are marked at once, since nobody scans until the post has ended.
 */
GDA_FN bool gda_owner_reserve(gda_qp *qp, gda_lanes lane_group, bool ready, uint64_t key,
                              unsigned offset, unsigned count, unsigned total,
                              struct gda_reservation *reservation)
{
    gda_sync_lane_group(lane_group); /* any of these lanes may have made the last post */

    GDA_FIXED_PART(fixed, qp);
    /*
     * Stale values are safe: what other waves write to these only ever lets the owner go further.
     */
    uint64_t completed = gda_load_cached(&qp->completed);
    uint64_t fence_until = gda_load_cached(&qp->fence_until);
    uint64_t failure = gda_load_cached(&qp->failure);
    uint64_t first = gda_load_cached(&qp->reserved), end = first + total;
    uint32_t mine = (uint32_t)first + offset;

    ready = gda_both(ready, gda_both(!failure, end - completed <= fixed->depth));
    if (lane_group)
        ready = gda_both(ready, gda_match(lane_group, ready ? key : 0) == lane_group);
    if (GDA_UNLIKELY(!ready))
        return false;

    /* All lanes store the same value to a word. Electing one of them would cost a branch. */
    gda_store_cached(&qp->reserved, end);
    gda_store(&qp->ringers, gda_ringers(end, 0, 0));
    for (unsigned done = 0; done < count; done += 64 - (mine + done) % 64) {
        unsigned word = ((mine + done) & (fixed->depth - 1)) / 64;

        gda_store(&fixed->marks[word], gda_seed_marks(end, fixed->depth, word));
    }
    *reservation = gda_reservation_of(qp, lane_group, first, offset, count, total,
                                      fence_until > completed ? GDA_WR_FENCE : 0);
    reservation->flags |= GDA_BY_OWNER;
    return true;
}

GDA_FN void gda_owner_publish(const struct gda_reservation *reservation, const gda_qp *fixed,
                              unsigned provider, unsigned traits)
{
    uint64_t end = reservation->first + reservation->total;

    if (traits & GDA_WQE_FETCHES)
        gda_store(&reservation->qp->last_fetch, end);
    gda_release_to_nic(fixed->caps & GDA_CAP_DEVICE_MEMORY);
    gda_sync_lane_group(reservation->lane_group);
    if (gda_leads(reservation->lane_group))
        gda_provider_call(provider, ring_sq_db, fixed, reservation->first, end);
    gda_sync_lane_group(reservation->lane_group);
}

/* Apart from gda_owner_publish, so that a post tests for statistics once, after its doorbell. */
GDA_FN void gda_count_owners_doorbell(const struct gda_reservation *reservation)
{
    if (gda_leads(reservation->lane_group))
        gda_count(reservation->qp, reservation->qp->caps, GDA_COUNT_DOORBELLS);
}

GDA_FN bool gda_owner_send(unsigned provider, const gda_qp *qp, struct gda_reservation *reservation,
                           const struct gda_wqe *wqe, const struct gda_wqe *data)
{
    GDA_FIXED_PART(fixed, qp);

    GDA_ASSUME(!gda_must_wait(provider));
    if (data)
        gda_engine_fill(reservation, fixed, provider, *data);
    gda_engine_fill(reservation, fixed, provider, *wqe);
    gda_owner_publish(reservation, fixed, provider, gda_wqe_traits(provider, wqe));
    if (GDA_UNLIKELY(fixed->caps & GDA_CAP_COUNTED)) {
        gda_count_operation(reservation->qp, data ? data->bytes : wqe->bytes, GDA_THREAD);
        gda_count_owners_doorbell(reservation);
    }
    return true;
}

/* Lanes may have different providers, so they compare keys before the code branches on that. */
GDA_FN bool gda_owner_post_as(gda_qp *qp, gda_lanes lane_group, bool ready,
                              const struct gda_wqe *wqe, const struct gda_wqe *data,
                              uint64_t *index)
{
    unsigned provider = gda_provider_of(qp);
    unsigned slots = gda_provider_call(provider, wqe_slots, wqe) +
                     (data ? gda_provider_call(provider, wqe_slots, data) : 0);
    struct gda_reservation reservation;

    if (!gda_owner_reserve(qp, lane_group, gda_both(ready, !gda_must_wait(provider)),
                           gda_lane_group_key(qp, gda_wqe_traits(provider, wqe), slots),
                           gda_rank_among(lane_group) * slots, slots,
                           gda_lane_count(lane_group) * slots, &reservation))
        return false;
    if (index)
        *index = reservation.first + reservation.end;
    GDA_RETURN_FOR_PROVIDER(gda_owner_send, qp, &reservation, wqe, data);
}

/*
 * On NVIDIA GPUs a wave may reach one call in parts, even straight after a barrier, and the parts
 * then overtake each other. So only a full wave qualifies, which also makes its mask a constant.
 */
GDA_FN gda_lanes gda_if_full_wave(gda_lanes callers)
{
    return callers == gda_full_wave() ? gda_full_wave() : 0;
}

/*
 * The calling lanes, if they may try the fast path. Call it before any branch on their arguments.
 */
GDA_FN gda_lanes gda_owning_lanes(const gda_qp *qp, gda_scope scope)
{
    if (scope == GDA_GROUP || qp->owner < GDA_OWNER_WAVE)
        return 0;
    if (scope == GDA_WAVE)
        return gda_wave_lanes();
    /*
     * Lanes that own a QP each are not active in the other branch, so no lane group waits for them.
     */
    return qp->owner == GDA_OWNER_THREAD ? gda_my_lane() : gda_if_full_wave(gda_active_lanes());
}

/* Tries to post as gda_post_wqes does. All `owners` must call, whether they are `ready` or not. */
GDA_FN bool gda_owner_post(gda_qp *qp, gda_lanes owners, gda_scope scope, bool ready,
                           const struct gda_wqe *wqe, const struct gda_wqe *data, uint64_t *index)
{
    bool posted;

    if (scope == GDA_THREAD)
        return owners != gda_full_wave()
                   ? gda_owner_post_as(qp, GDA_SINGLE_LANE, ready, wqe, data, index)
                   : gda_owner_post_as(qp, gda_full_wave(), ready, wqe, data, index);
    gda_sync_lanes(owners);
    posted = gda_lane_id() == 0 && gda_owner_post_as(qp, GDA_SINGLE_LANE, ready, wqe, data, index);
    gda_sync_lanes(owners);
    return gda_shuffle32(owners, posted, 0);
}

#endif
