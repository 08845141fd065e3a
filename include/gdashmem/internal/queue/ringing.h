/*
 * The last two steps of engine.h: marking slots as published, and taking turns to ring the
 * doorbell. `fixed` is the QP or a copy of it, from which only the fields that are fixed at init
 * are read.
 */
#ifndef GDASHMEM_INTERNAL_QUEUE_RINGING_H
#define GDASHMEM_INTERNAL_QUEUE_RINGING_H

#include <gdashmem/internal/queue/completion.h>
#include <gdashmem/internal/queue/counters.h>
#include <gdashmem/internal/queue/ring_state.h>

GDA_FN uint64_t *gda_marks_of(const gda_qp *fixed, uint32_t slot)
{
    return &fixed->marks[(slot & (fixed->depth - 1)) / 64];
}

/* Flips the bits of those of `count` slots that lie in the last word. Gives how many are left. */
GDA_FN unsigned gda_mark_last_word(const gda_qp *fixed, uint32_t from, unsigned count)
{
    uint32_t last = from + count - 1;
    unsigned here = last % 64 < count ? last % 64 + 1 : count;
    uint64_t ones = ~(uint64_t)0 >> (64 - here);

    gda_flip_bits(gda_marks_of(fixed, last), ones << (last + 1 - here) % 64);
    return count - here;
}

/*
 * Publishes `count` slots, last word first. The first step is outside the loop because a CUDA
 * thread may yield in any loop, and the leader would then run apart from the rest of its wave.
 */
GDA_FN void gda_mark(const gda_qp *fixed, uint32_t from, unsigned count, bool in_order)
{
    count = gda_mark_last_word(fixed, from, count);
    while (GDA_UNLIKELY(count)) {
        /* A ringer that sees the first slot of a WQE must see its last. */
        if (in_order)
            gda_release_device();
        count = gda_mark_last_word(fixed, from, count);
    }
}

/* The unmarked slots of a word. A set bit means marked on even laps only. */
GDA_FN uint64_t gda_load_gaps(const gda_qp *fixed, uint32_t slot)
{
    uint64_t word = gda_load(gda_marks_of(fixed, slot));

    return slot & fixed->depth ? word : ~word;
}

enum {
    GDA_WORDS_IN_FLIGHT = 4,
};

/*
 * How many slots from `from` on are marked. Words that are loaded together come in no order, so
 * those after the first count only if they are full. The word with the gap is always loaded last.
 */
GDA_FN unsigned gda_count_marked(const gda_qp *fixed, uint32_t from)
{
    for (uint32_t slot = from; slot - from < fixed->depth;) {
        uint64_t gaps[GDA_WORDS_IN_FLIGHT], so_far = 0;
        uint32_t next = (slot & ~63u) + 64;

        GDA_UNROLL
        for (unsigned k = GDA_WORDS_IN_FLIGHT; k--;)
            gaps[k] = gda_load_gaps(fixed, slot + 64 * k);
        gda_acquire_counters();
        if (gaps[0] >> slot % 64)
            return slot - from + gda_lowest_bit(gaps[0] >> slot % 64);
        GDA_UNROLL
        for (unsigned k = 1; k < GDA_WORDS_IN_FLIGHT; k++) {
            so_far |= gaps[k];
            next += so_far ? 0 : 64;
        }
        slot = next;
    }
    return fixed->depth;
}

/* GDA_OK, with the state of `ringers`, if the caller is to ring; GDA_AGAIN if another will. */
GDA_FN gda_outcome gda_join_ringers(gda_qp *qp, uint64_t *ringers)
{
    struct gda_backoff backoff = GDA_ZERO;
    gda_outcome outcome;

    *ringers = gda_fetch_add(&qp->ringers, 1);
    if (gda_ringers_count(*ringers))
        return GDA_AGAIN;
    while (*ringers & GDA_RINGERS_BUSY) {
        if ((outcome = gda_keep_waiting(qp->state, &backoff)) != GDA_OK)
            return outcome;
        *ringers = gda_load(&qp->ringers);
    }
    /* The scan starts from the swap's result, and so covers all who have joined until then. */
    *ringers = gda_swap(&qp->ringers, gda_ringers(*ringers >> 32, GDA_RINGERS_BUSY, 0));
    return GDA_OK;
}

/* Only the ringer changes these bits, so it needs no reply from memory. */
GDA_FN void gda_leave_ringers(gda_qp *qp, uint64_t from, unsigned count, bool backlog)
{
    gda_flip_bits(&qp->ringers,
                  gda_ringers(from ^ (from + count),
                              GDA_RINGERS_BUSY | (backlog ? GDA_RINGERS_BACKLOG : 0), 0));
}

/* Before a wave lets another go on. An owned QP's posters are all in one work-group. */
GDA_FN void gda_release_to_posters(const gda_qp *fixed, bool to_nic)
{
    if (GDA_UNLIKELY(fixed->caps & GDA_CAP_OWNED))
        gda_fence_group();
    else if (to_nic)
        gda_release_to_nic(fixed->caps & GDA_CAP_DEVICE_MEMORY);
    else
        gda_release_device();
}

/*
 * If the caller has the turn already, rings `count` slots from `from`. Otherwise it joins the
 * ringers, and `from` need only be near the first slot that is not rung.
 */
GDA_FN gda_outcome gda_ring(gda_qp *qp, const gda_qp *fixed, unsigned provider, bool has_turn,
                            uint64_t from, unsigned count)
{
    bool backlog = false;

    if (!has_turn) {
        gda_outcome outcome;
        uint64_t ringers;

        gda_release_to_posters(fixed, false);
        outcome = gda_join_ringers(qp, &ringers);
        if (outcome != GDA_OK)
            return outcome == GDA_AGAIN ? (gda_outcome)GDA_OK : outcome;
        gda_acquire_counters();
        from = gda_ringers_rung(ringers, from);
        count = gda_count_marked(fixed, (uint32_t)from);
        /* After the scan, whose branches keep this load behind the swap on a GPU. */
        backlog = (uint32_t)(gda_load(&qp->reserved) - from) > count;
        /* The doorbell must follow the WQEs of the other waves too. */
        if (count && !(fixed->caps & GDA_CAP_OWNED) &&
            (fixed->caps & (GDA_CAP_DEVICE_MEMORY | GDA_CAP_BARE_DOORBELL)) !=
                GDA_CAP_DEVICE_MEMORY)
            gda_release_to_nic(fixed->caps & GDA_CAP_DEVICE_MEMORY);
    }
    if (GDA_UNLIKELY(fixed->caps & GDA_CAP_OWNED)) {
        /* The posters released their WQEs only to the group. */
        gda_fence_group();
        gda_release_to_nic(fixed->caps & GDA_CAP_DEVICE_MEMORY);
    } else if (!(fixed->caps & GDA_CAP_DB_NEEDS_NO_ACQUIRE)) {
        gda_acquire_device();
    }
    if (count) {
        gda_count(qp, fixed->caps, GDA_COUNT_DOORBELLS);
        gda_provider_call(provider, ring_sq_db, fixed, from, from + count);
        /* The next ringer's doorbell must not overtake this one. */
        gda_release_to_posters(fixed, true);
    }
    gda_leave_ringers(qp, from, count, backlog);
    return GDA_OK;
}

#endif
