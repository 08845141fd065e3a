/*
 * The queue engine, posting side. Any number of waves post to one QP at once, in four steps:
 *
 *   reserve  the lanes that post to one QP take their slots with one atomic add
 *   fill     each lane has the provider encode its WQEs
 *   publish  the leader releases the WQEs, and flips their bits in the `marks` bitmap
 *   ring     one wave rings the doorbell, for all published slots up to the first gap
 *
 * Waves publish in any order, and a doorbell must never cover an unfinished WQE. After marking, a
 * leader counts itself into the `ringers` word:
 *
 *   - the first there waits until nobody is ringing, clears the count, scans the bitmap and rings;
 *   - later ones return at once, because the first's scan comes after their marks.
 *
 * On an owned QP the waves release only to their work-group, and the ringer alone to the NIC.
 *
 * Between reserving and publishing a wave must not reserve, poll or wait: others may need its slots
 * rung before they can go on.
 */
#ifndef GDASHMEM_INTERNAL_QUEUE_ENGINE_H
#define GDASHMEM_INTERNAL_QUEUE_ENGINE_H

#include <gdashmem/internal/queue/ringing.h>

/* Bits of gda_reservation.flags, beside GDA_WR_FENCE. */
enum {
    GDA_WQE_FETCHES = 1 << 2,    /* a read or an atomic */
    GDA_WQE_MULTI_SLOT = 1 << 3, /* a request of several slots */
    GDA_WQE_DEFERRED = 1 << 4,   /* see deferred.h */
    GDA_WQE_ON_HOST = 1 << 5,    /* its local buffer needs a system-scope release */
    GDA_BY_OWNER = 1 << 6,       /* see owner.h */
    GDA_NEXT_TO_RING = 1 << 7,   /* for the leader: when it reserved, all earlier slots were rung */
};

enum {
    GDA_MAX_POST_SLOTS = 256, /* of one post: 64 lanes, each with a write and a long atomic */
};

/*
 * After each store or fence a compiler loads a QP's fields again, and a GPU waits for each load. So
 * a post reads the fields that are fixed at init through `fixed`, which on a GPU is a copy in
 * registers.
 */
#if GDA_GPU_PASS
#define GDA_FIXED_PART(fixed, qp) const gda_qp fixed##_copy = *(qp), *fixed = &fixed##_copy
#else
#define GDA_FIXED_PART(fixed, qp) const gda_qp *fixed = (qp)
#endif

/*
 * Coarse operations bypass the send queue, so a provider that has them must complete each WQE
 * before the post returns. Otherwise a later operation could overtake it.
 */
GDA_FN bool gda_must_wait(unsigned provider)
{
    return gda_provider_has(provider, write);
}

/* Every half of the ring is rung, so a post that waits for room needs no deferred slot. */
GDA_FN bool gda_may_defer(const gda_qp *fixed, unsigned provider, uint32_t from, unsigned count)
{
    uint32_t half = fixed->depth / 2;

    return !gda_must_wait(provider) && !(fixed->caps & GDA_CAP_OWNED) &&
           half >= GDA_MAX_POST_SLOTS && (from & (half - 1)) + count < half;
}

/* Whether the slots can stay unrung. The swap orders their marks before the next ringer's scan. */
GDA_FN bool gda_defer(gda_qp *qp, uint64_t ringers)
{
    if (!gda_ringers_are_idle(ringers))
        return false;
    gda_release_device();
    return gda_compare_swap(&qp->ringers, ringers, ringers) == ringers;
}

/* The leader's part of reserving: takes the slots, and waits until the NIC is done with them. */
GDA_FN gda_outcome gda_take_slots(gda_qp *qp, unsigned provider, unsigned slots, uint64_t *first,
                                  bool *fenced, unsigned *hints)
{
    uint64_t completed, fence_until, failure, ringers;
    uint32_t depth = qp->depth;
    gda_outcome outcome;

    *first = gda_fetch_add(&qp->reserved, slots);
    completed = gda_load(&qp->completed);
    fence_until = gda_load(&qp->fence_until);
    failure = gda_load(&qp->failure);
    ringers = gda_load(&qp->ringers);
    *fenced = fence_until > completed;
    *hints = ringers == gda_ringers(*first, 0, 0) ? GDA_NEXT_TO_RING : 0;
    if (GDA_LIKELY(failure || *first + slots <= completed + depth))
        return (gda_outcome)failure;
    *hints = 0;
    gda_count(qp, qp->caps, GDA_COUNT_WAITS_FOR_ROOM);
    /* Only so large a reservation can wait for deferred slots. */
    outcome = slots > GDA_MAX_POST_SLOTS ? gda_ring(qp, qp, provider, false, *first, 0)
                                         : (gda_outcome)GDA_OK;
    if (outcome == GDA_OK)
        outcome = gda_await(qp, provider, *first + slots - depth);
    /* To keep the first answer through the wait would take registers. */
    *fenced = gda_load(&qp->fence_until) > gda_load(&qp->completed);
    return outcome;
}

GDA_FN struct gda_reservation gda_reservation_of(gda_qp *qp, gda_lanes lane_group, uint64_t first,
                                                 unsigned offset, unsigned count, unsigned total,
                                                 unsigned flags)
{
    struct gda_reservation reservation = {qp,    lane_group, offset, offset + count,
                                          first, total,      flags};

    return reservation;
}

/* The lanes of `lane_group` reserve `total` slots together. The caller's are `count` from `offset`.
 */
GDA_FN gda_outcome gda_engine_reserve(gda_qp *qp, unsigned provider, gda_lanes lane_group,
                                      unsigned offset, unsigned count, unsigned total,
                                      struct gda_reservation *reservation)
{
    gda_outcome outcome = GDA_OK;
    uint64_t first = 0, packed;
    unsigned hints = 0;
    bool fenced = false;

    if (gda_leads(lane_group))
        outcome = gda_take_slots(qp, provider, total, &first, &fenced, &hints);
    /* One shuffle carries all three results: no counter grows into the top two bits. */
    packed = gda_from_leader(lane_group, (outcome ? outcome : first) << 2 | (uint64_t)fenced << 1 |
                                             (outcome != GDA_OK));

    *reservation = gda_reservation_of(qp, lane_group, packed >> 2, offset, count, total,
                                      (packed & 2 ? GDA_WR_FENCE : 0) | hints);
    return packed & 1 ? (gda_outcome)(packed >> 2) : (gda_outcome)GDA_OK;
}

GDA_FN void gda_engine_fill(struct gda_reservation *reservation, const gda_qp *fixed,
                            unsigned provider, struct gda_wqe wqe)
{
    uint64_t slot = reservation->first + reservation->next;

    reservation->next += gda_provider_call(provider, wqe_slots, &wqe);
    wqe.flags = (uint16_t)((wqe.flags & ~GDA_WR_DEFER) | (reservation->flags & GDA_WR_FENCE));
    if ((unsigned)reservation->next == reservation->total)
        wqe.flags |= GDA_WR_SIGNALED;
    GDA_LOG_STEP("WQE %llu to PE %d: opcode %d, flags %#x, %u bytes, rkey %#x",
                 (unsigned long long)slot, fixed->pe, wqe.opcode, wqe.flags, wqe.bytes, wqe.rkey);
    gda_provider_call(provider, fill_wqe, fixed, slot, &wqe);
}

GDA_FN unsigned gda_wqe_traits(unsigned provider, const struct gda_wqe *wqe)
{
    return (gda_opcode_fetches(wqe->opcode) ? GDA_WQE_FETCHES : 0) |
           (gda_provider_call(provider, wqe_slots, wqe) > 1 ? GDA_WQE_MULTI_SLOT : 0) |
           (wqe->flags & GDA_WR_DEFER ? GDA_WQE_DEFERRED : 0);
}

/* `traits` is the union over all WQEs of the lane group. */
GDA_FN gda_outcome gda_engine_publish(const struct gda_reservation *reservation,
                                      const gda_qp *fixed, unsigned provider, unsigned traits)
{
    gda_qp *qp = reservation->qp;
    uint64_t first = reservation->first, end = first + reservation->total;
    uint64_t ringers = gda_ringers(first, 0, 0);
    uint64_t seen = 1; /* equal to no idle state */
    bool leads = gda_leads(reservation->lane_group);
    bool defers = traits & GDA_WQE_DEFERRED &&
                  gda_may_defer(fixed, provider, (uint32_t)first, reservation->total);
    gda_outcome outcome = GDA_OK;

    /*
     * The fence hides the latency of these. A leader that finds nobody ringing, all earlier slots
     * rung and no later one waiting takes its turn now, and will need no scan.
     */
    if (defers && leads) {
        gda_raise_to(&qp->deferred, end);
        seen = gda_load(&qp->ringers);
    } else if (reservation->flags & GDA_NEXT_TO_RING) {
        seen = gda_compare_swap(&qp->ringers, ringers, ringers | GDA_RINGERS_BUSY);
    }
    if (traits & GDA_WQE_FETCHES && leads)
        gda_raise_to(&qp->last_fetch, end);
    gda_release_to_posters(fixed, true);
    gda_sync_lane_group(reservation->lane_group);
    if (leads) {
        gda_mark(fixed, (uint32_t)first, reservation->total, traits & GDA_WQE_MULTI_SLOT);
        if (!defers || !gda_defer(qp, seen))
            outcome = gda_ring(qp, fixed, provider, !defers && seen == ringers, first,
                               reservation->total);
    }
    gda_sync_lane_group(reservation->lane_group);
    return gda_from_leader32(reservation->lane_group, outcome);
}

/* Equal for lanes that can share a reservation. A QP's alignment leaves 7 bits free. */
GDA_FN uint64_t gda_lane_group_key(const gda_qp *qp, unsigned traits, unsigned slots)
{
    return (uintptr_t)qp | traits << 2 | slots;
}

/* The first lanes of `lane_group` whose requests, of up to 4 slots each, fit in any queue together.
 */
GDA_FN gda_lanes gda_lanes_that_fit(gda_lanes lane_group, unsigned slots_each, unsigned depth)
{
    if (slots_each == 1 || GDA_LIKELY(gda_count_bits(lane_group) * slots_each <= depth))
        return lane_group;
    return lane_group & (gda_lanes)0xffff << gda_lowest_bit(lane_group);
}

GDA_FN gda_outcome gda_post_as_lane_group(gda_qp *qp, unsigned provider, gda_lanes lane_group,
                                          const struct gda_wqe *wqe, const struct gda_wqe *data,
                                          unsigned slots, unsigned traits, uint64_t *index)
{
    struct gda_reservation reservation;
    gda_outcome outcome =
        gda_engine_reserve(qp, provider, lane_group, gda_rank_among(lane_group) * slots, slots,
                           gda_lane_count(lane_group) * slots, &reservation);

    *index = reservation.first + reservation.end;
    if (GDA_UNLIKELY(outcome != GDA_OK))
        return outcome;

    GDA_FIXED_PART(fixed, qp);
    if (data && data->bytes)
        gda_engine_fill(&reservation, fixed, provider, *data);
    gda_engine_fill(&reservation, fixed, provider, *wqe);
    return gda_engine_publish(&reservation, fixed, provider, traits);
}

/*
 * Posts `wqe`, preceded by the write `data` if there is one, in adjacent slots. Unless the caller
 * is `alone` in its wave, it shares a reservation with the lanes that post the same kind of WQE to
 * this QP. `index` is set to the slot counter at which both are complete.
 */
GDA_FN gda_outcome gda_post_wqes(gda_qp *qp, unsigned provider, const struct gda_wqe *wqe,
                                 const struct gda_wqe *data, bool alone, uint64_t *index)
{
    unsigned slots = gda_provider_call(provider, wqe_slots, wqe);
    unsigned traits = gda_wqe_traits(provider, wqe);
    gda_outcome outcome = GDA_OK;
    struct gda_turns turns;

    if (data && data->bytes)
        slots += gda_provider_call(provider, wqe_slots, data);
    if (alone)
        return gda_post_as_lane_group(qp, provider, GDA_SINGLE_LANE, wqe, data, slots, traits,
                                      index);

    *index = 0;
    for (turns = gda_group_lanes(gda_lane_group_key(qp, traits, slots)); gda_next_turn(&turns);) {
        for (gda_lanes rest = turns.mine ? turns.lane_group : 0; rest;) {
            gda_lanes lane_group = gda_lanes_that_fit(rest, slots, qp->depth);

            if (lane_group & gda_my_lane())
                outcome = gda_post_as_lane_group(qp, provider, lane_group, wqe, data, slots, traits,
                                                 index);
            rest &= ~lane_group;
            if (rest)
                gda_sync_lanes(turns.lane_group);
        }
    }
    return outcome;
}

GDA_FN bool gda_needs_flush(const gda_qp *qp)
{
    return GDA_MAY_NEED_FLUSH && GDA_UNLIKELY(qp->caps & GDA_CAP_NEEDS_FLUSH);
}

GDA_FN gda_outcome gda_flush_one_nic(gda_qp *loopback)
{
    unsigned provider = gda_provider_of(loopback);
    struct gda_wqe wqe = GDA_ZERO;
    gda_outcome outcome;
    uint64_t index;

    GDA_ASSUME(!gda_provider_has(provider, write));
    wqe.opcode = GDA_WR_WRITE;
    wqe.bytes = 8;
    wqe.local = loopback->sink;
    wqe.lkey = loopback->buffer_key;
    wqe.remote = loopback->remote_heap + (loopback->sink - loopback->heap);
    wqe.rkey = loopback->rkey;
    outcome = gda_post_wqes(loopback, provider, &wqe, NULL, false, &index);
    return outcome == GDA_OK ? gda_await(loopback, provider, index) : outcome;
}

/*
 * On some GPUs a running kernel can see a NIC's writes out of order. The NIC's read of GPU memory
 * returns only after its earlier writes there, so a flush makes it read: it posts a write of 8
 * bytes on the loopback queue, and waits for the CQE. Any of the PE's NICs may have carried the
 * data, so it does that on each. That also covers the results of all reads and atomics that `qp`
 * had completed before, which `flushed` records.
 */
GDA_COLD gda_outcome gda_flush_nic_writes(gda_qp *qp)
{
    gda_qp *loopback = qp->loopback_qp;
    uint64_t completed = gda_load(&qp->completed);
    gda_outcome outcome;

    do
        outcome = gda_flush_one_nic(loopback);
    while (outcome == GDA_OK && (loopback = loopback->next_loopback_qp));
    if (outcome == GDA_OK) {
        gda_release_device();
        gda_raise_to(&qp->flushed, completed);
    }
    return outcome;
}

/* Flushes if a read or an atomic may have completed on this queue since its last flush began. */
GDA_FN gda_outcome gda_flush_fetches(gda_qp *qp)
{
    uint64_t flushed;

    if (!gda_needs_flush(qp))
        return GDA_OK;
    gda_acquire_device(); /* a fetch raises `last_fetch` before it can complete */
    flushed = gda_load(&qp->flushed);
    if (gda_load(&qp->completed) <= flushed || gda_load(&qp->last_fetch) <= flushed)
        return GDA_OK;
    return gda_flush_nic_writes(qp);
}

/* Makes the results of the queue's completed reads and atomics visible to the caller. */
GDA_FN gda_outcome gda_acquire_nic_writes(gda_qp *qp)
{
    gda_outcome outcome = gda_flush_fetches(qp);

    gda_acquire_system();
    return outcome;
}

GDA_FN gda_outcome gda_await_and_acquire(gda_qp *qp, unsigned provider, uint64_t target)
{
    gda_outcome outcome = gda_await(qp, provider, target);

    return outcome == GDA_OK ? gda_acquire_nic_writes(qp) : outcome;
}

GDA_FN gda_status gda_engine_complete(gda_qp *qp, uint64_t target, gda_operation operation)
{
    return gda_record_outcome(qp, gda_await_and_acquire(qp, gda_provider_of(qp), target),
                              operation);
}

/* Posts, and if `blocking` waits until what the NIC wrote is visible to the caller. */
GDA_FN gda_outcome gda_engine_post(gda_qp *qp, unsigned provider, const struct gda_wqe *wqe,
                                   const struct gda_wqe *data, bool alone, bool blocking,
                                   uint64_t *index)
{
    uint64_t end;
    gda_outcome outcome = gda_post_wqes(qp, provider, wqe, data, alone, &end);

    if (index)
        *index = end;
    if (!blocking || outcome != GDA_OK)
        return outcome;
    return gda_opcode_fetches(wqe->opcode) && !data ? gda_await_and_acquire(qp, provider, end)
                                                    : gda_await(qp, provider, end);
}

#endif
