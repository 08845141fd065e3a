/*
 * The queue engine, posting side: reserve, fill, publish, ring.
 *
 * Waves publish in any order. Each flips its slots' bits in `marks`, and then joins `ringers`:
 *
 *   - whoever finds nobody there rings, for every slot up to the first gap;
 *   - whoever finds one waits, and rings next;
 *   - everybody else leaves, because that waiter's scan comes after their marks.
 *
 * Between reserving and publishing a wave must not reserve, poll or wait: others may need its
 * slots rung before they can go on.
 */
#ifndef GDASHMEM_INTERNAL_ENGINE_H
#define GDASHMEM_INTERNAL_ENGINE_H

#include <gdashmem/internal/completion.h>
#include <gdashmem/internal/lanes.h>
#include <gdashmem/internal/ring_state.h>

/* Bits of gda_reservation.flags, beside GDA_WR_FENCE. */
enum {
    GDA_HOLDS_FETCH = 1 << 2,    /* a read or an atomic */
    GDA_HOLDS_LONG_WQE = 1 << 3, /* a request of several slots */
};

/* Flips a bit for each slot in [from, to), from the last word to the first. */
GDA_FN void gda_mark(gda_qp *qp, uint64_t from, uint64_t to, bool in_order)
{
    while (to > from) {
        uint64_t word_start = (to - 1) & ~(uint64_t)63;
        uint64_t start = word_start > from ? word_start : from;
        uint64_t bits = ~(uint64_t)0 >> (64 - (unsigned)(to - start)) << start % 64;

        gda_fetch_xor(&qp->marks[((uint32_t)start & (qp->depth - 1)) / 64], bits);
        to = start;
        /* Whoever sees the head of a long WQE must see its tail. */
        if (in_order && to > from)
            gda_release_device();
    }
}

/* The first unmarked slot from `slot` on. A set bit means marked on even laps only. */
GDA_FN uint64_t gda_first_gap(const gda_qp *qp, uint64_t slot)
{
    for (;;) {
        uint64_t word = gda_load(&qp->marks[((uint32_t)slot & (qp->depth - 1)) / 64]);
        uint64_t gaps = (slot & qp->depth ? word : ~word) >> slot % 64;

        gda_acquire_device();
        if (gaps)
            return slot + gda_lowest_bit(gaps);
        slot = (slot | 63) + 1;
    }
}

/* Rings for [from, to) and leaves `ringers`, which held `joined` when the caller took its turn. */
GDA_FN void gda_ring_and_leave(gda_qp *qp, unsigned provider, uint64_t joined, uint64_t from,
                               uint64_t to, bool backlog)
{
    uint64_t alone = joined - gda_ringers_count(joined) + 1;
    uint64_t flags = (joined & GDA_RINGERS_TURN) | (backlog ? GDA_RINGERS_BACKLOG : 0);

    if (to != from) {
        gda_provider_call(provider, ring_sq_db, qp, from, to);
        /* The next ringer's doorbell must not overtake this one. */
        gda_release_to_nic(qp->caps & GDA_CAP_DEVICE_MEMORY);
    }
    if (gda_compare_swap(&qp->ringers, alone, gda_ringers(to, flags, 0)) != alone)
        gda_swap(&qp->ringers, gda_ringers(to, flags ^ GDA_RINGERS_TURN, 1));
}

/* Joins `ringers` for slots that are marked, and does whatever falls to the caller. */
GDA_FN gda_status gda_combine(gda_qp *qp, unsigned provider, uint64_t slot, gda_operation operation)
{
    uint64_t ringers = gda_fetch_add(&qp->ringers, 1);
    uint64_t from, to, reserved;

    if (gda_ringers_count(ringers) > 1)
        return GDA_OK;
    if (gda_ringers_count(ringers) == 1) {
        struct gda_patience patience = GDA_ZERO;
        uint64_t turn = ringers & GDA_RINGERS_TURN;

        while (((ringers = gda_load(&qp->ringers)) & GDA_RINGERS_TURN) == turn) {
            gda_status status = gda_keep_waiting(qp->view, &patience);

            if (status != GDA_OK)
                return gda_fail_queue(qp, status, operation, 0, slot);
        }
    }
    gda_acquire_device();
    reserved = gda_load(&qp->reserved);
    from = gda_ringers_rung(ringers, slot);
    to = gda_first_gap(qp, from);
    if (to != from)
        gda_release_to_nic(qp->caps & GDA_CAP_DEVICE_MEMORY);
    gda_ring_and_leave(qp, provider, ringers, from, to, to < reserved);
    return GDA_OK;
}

/* The leader's part of publishing [from, to), which the team has filled and released. */
GDA_FN gda_status gda_announce(gda_qp *qp, unsigned provider, uint64_t from, uint64_t to,
                               unsigned flags, uint64_t ringers, gda_operation operation)
{
    if (flags & GDA_HOLDS_FETCH)
        gda_fetch_max(&qp->last_fetch, to);
    if (qp->owned) {
        gda_provider_call(provider, ring_sq_db, qp, from, to);
        return GDA_OK;
    }
    gda_mark(qp, from, to, flags & GDA_HOLDS_LONG_WQE);

    /* A lone caller: all before it is rung and nothing waits behind it, so it need not scan. */
    if (ringers == gda_ringers(from, ringers & GDA_RINGERS_TURN, 0) &&
        gda_compare_swap(&qp->ringers, ringers, ringers + 1) == ringers) {
        gda_acquire_device();
        gda_ring_and_leave(qp, provider, ringers, from, to, false);
        return GDA_OK;
    }
    gda_release_device();
    return gda_combine(qp, provider, from, operation);
}

/* The leader's part of reserving: takes the slots, and waits until the NIC is done with them. */
GDA_FN gda_status gda_take_slots(gda_qp *qp, unsigned slots, gda_operation operation,
                                 uint64_t *first, unsigned *flags)
{
    uint64_t completed = gda_load(&qp->completed);
    uint64_t fence_until = gda_load(&qp->fence_until);
    gda_status failure = (gda_status)gda_load(&qp->failure);

    if (qp->owned) {
        *first = gda_load(&qp->reserved);
        gda_store(&qp->reserved, *first + slots);
    } else {
        *first = gda_fetch_add(&qp->reserved, slots);
    }
    *flags = fence_until > completed ? GDA_WR_FENCE : 0;
    if (GDA_UNLIKELY(failure))
        return failure;
    if (*first + slots > completed + qp->depth)
        return gda_engine_wait(qp, *first + slots - qp->depth, operation);
    return GDA_OK;
}

/* The lanes of `team` reserve `total` slots together. The caller's are `count` from `offset`. */
GDA_FN gda_status gda_engine_reserve(gda_qp *qp, gda_lanes team, unsigned offset, unsigned count,
                                     unsigned total, gda_operation operation,
                                     struct gda_reservation *reservation)
{
    unsigned leader = gda_lowest_bit(team);
    gda_status status = GDA_OK;
    uint64_t first = 0;
    unsigned flags = 0;

    if (gda_leads(team))
        status = gda_take_slots(qp, total, operation, &first, &flags);
    first = gda_shuffle(team, first, leader);
    flags = gda_shuffle32(team, flags << 8 | status, leader);

    reservation->qp = qp;
    reservation->team = team;
    reservation->next = first + offset;
    reservation->end = first + offset + count;
    reservation->first = first;
    reservation->total = total;
    reservation->flags = flags >> 8;
    return (gda_status)(flags & 0xff);
}

GDA_FN void gda_engine_fill(struct gda_reservation *reservation, unsigned provider,
                            struct gda_wqe wqe)
{
    uint64_t slot = reservation->next;

    reservation->next += gda_provider_call(provider, wqe_slots, &wqe);
    wqe.flags |= (uint16_t)(reservation->flags & GDA_WR_FENCE);
    if (reservation->next == reservation->first + reservation->total)
        wqe.flags |= GDA_WR_SIGNALED;
    gda_provider_call(provider, fill_wqe, reservation->qp, slot, &wqe);
}

GDA_FN unsigned gda_holdings(unsigned provider, const struct gda_wqe *wqe)
{
    return (gda_opcode_fetches(wqe->opcode) ? GDA_HOLDS_FETCH : 0) |
           (gda_provider_call(provider, wqe_slots, wqe) > 1 ? GDA_HOLDS_LONG_WQE : 0);
}

/* `holdings` covers the whole team. */
GDA_FN gda_status gda_engine_publish(const struct gda_reservation *reservation, unsigned provider,
                                     unsigned holdings, gda_operation operation)
{
    gda_qp *qp = reservation->qp;
    gda_status status = GDA_OK;
    uint64_t ringers = gda_load(&qp->ringers); /* only a hint; the fence hides its latency */

    gda_release_to_nic(qp->caps & GDA_CAP_DEVICE_MEMORY);
    gda_sync_lanes(reservation->team);
    if (gda_leads(reservation->team))
        status =
            gda_announce(qp, provider, reservation->first, reservation->first + reservation->total,
                         holdings, ringers, operation);
    gda_sync_lanes(reservation->team);
    return gda_leaders_status(reservation->team, status);
}

/* The leading lanes of `team` whose requests fit in a queue together. */
GDA_FN gda_lanes gda_lanes_that_fit(gda_lanes team, unsigned slots_each, unsigned depth)
{
    if (GDA_LIKELY(gda_count_bits(team) * slots_each <= depth))
        return team;
    return team & (((gda_lanes)1 << depth / slots_each % 64) - 1) << gda_lowest_bit(team);
}

/*
 * Posts one request, or two in adjacent slots, together with the lanes that do the like on this
 * queue. Sets `index` to what must complete for them to be done.
 */
GDA_FN gda_status gda_engine_post(gda_qp *qp, unsigned provider, const struct gda_wqe *wqe,
                                  const struct gda_wqe *second, gda_operation operation,
                                  uint64_t *index)
{
    unsigned slots = gda_provider_call(provider, wqe_slots, wqe);
    unsigned holdings = gda_holdings(provider, wqe);
    gda_status status = GDA_OK;
    struct gda_turns turns;

    if (second) {
        slots += gda_provider_call(provider, wqe_slots, second);
        holdings |= gda_holdings(provider, second);
    }
    *index = 0;

    /* A queue is aligned to 128 bytes, which leaves room in the key. */
    for (turns = gda_form_teams((uintptr_t)qp | holdings << 2 | slots); gda_next_turn(&turns);) {
        for (gda_lanes rest = turns.mine ? turns.team : 0; rest;) {
            gda_lanes team = gda_lanes_that_fit(rest, slots, qp->depth);
            struct gda_reservation reservation;

            if (team & gda_my_lane()) {
                status = gda_engine_reserve(qp, team, gda_rank_among(team) * slots, slots,
                                            gda_count_bits(team) * slots, operation, &reservation);
                if (GDA_LIKELY(status == GDA_OK)) {
                    gda_engine_fill(&reservation, provider, *wqe);
                    if (second)
                        gda_engine_fill(&reservation, provider, *second);
                    status = gda_engine_publish(&reservation, provider, holdings, operation);
                    *index = reservation.end;
                }
            }
            rest &= ~team;
            if (rest)
                gda_sync_lanes(turns.team);
        }
    }
    return status;
}

#endif
