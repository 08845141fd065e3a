/*
 * bnxt, data path: encodes WQEs, fills the MSN table, rings doorbells and reads CQEs.
 *
 * The MSN table. Each WQE needs an entry with its first packet sequence number (PSN), which depends
 * on the lengths of all earlier WQEs. Posters run in parallel and do not know those. So each
 * assumes that every WQE not rung yet is one packet, which makes the PSN its slot plus a constant.
 * A longer WQE raises `renumber_until`, and whoever rings slots below that rewrites their entries.
 *
 * Doorbell pacing. The NIC drops doorbells when its doorbell FIFO overflows. Reading the FIFO's
 * register is slow, so only a random sample of send doorbells does, as in rdma-core. One that finds
 * congestion waits for it to pass, and makes every queue of its set check on each doorbell. Each
 * check that finds none halves that queue's chance again. CQ doorbells are not held back: there is
 * at most one for each WQE that was let through, and a poll must not block.
 */
#ifndef GDASHMEM_PROVIDERS_BNXT_DEVICE_H
#define GDASHMEM_PROVIDERS_BNXT_DEVICE_H

#include "layout.h"

#include <gdashmem/queue.h>

/* The start of the kernel driver's pacing page. The driver raises both during congestion. */
struct gda_bnxt_pacing_page {
    uint32_t chance;    /* in 65536, that a doorbell should check the FIFO */
    uint32_t threshold; /* the FIFO is congested if it holds more doorbells than this */
};

/* How a poster learns the state of the NIC's doorbell FIFO. */
struct gda_bnxt_fifo {
    const struct gda_bnxt_pacing_page *driver;
    const uint32_t *status; /* the NIC's register, with the room that is left */
    uint32_t depth, room_mask, room_shift;
};

enum {
    GDA_BNXT_RESTING_CHANCE = 0x7f, /* the driver's default: one doorbell in 512 */
    GDA_BNXT_FULL_CHANCE = 0x10000,
    GDA_BNXT_LONGEST_HOLD_NS = 100 * 1000 * 1000,
};

/*
 * The changing part of a send queue, in the poster's memory. A u32 for each slot of the depth
 * follows it, with that WQE's number of packets. The states of a queue set lie back to back.
 */
struct GDA_ALIGNED(128) gda_bnxt_sq_state {
    uint64_t psn_offset;     /* PSN minus slot, at the first slot that is not rung yet */
    uint64_t renumber_until; /* MSN entries below this slot may be wrong */
    uint64_t pacing_chance;  /* in 65536, that a doorbell checks the FIFO; 0 without pacing */

    /* Fixed at init. */
    struct gda_bnxt_fifo fifo;
    struct gda_bnxt_sq_state *first_in_set;
    uint32_t set_size;
};

GDA_SHARED_FN size_t gda_bnxt_sq_state_bytes(uint32_t depth)
{
    return sizeof(struct gda_bnxt_sq_state) + depth * sizeof(uint32_t);
}

/* In gda_qp.hardware, and fixed at init. The CQ is a ring of 2^n CQEs at gda_qp.cq. */
struct __attribute__((may_alias)) gda_bnxt_queue {
    char *ring; /* the send ring, followed by the MSN table */
    struct gda_bnxt_sq_state *state;
    uint64_t *send_doorbell;
    uint32_t wqes; /* in the ring: a power of two, above gda_qp.depth */
    uint32_t log_mtu;
    uint32_t number, cq_number; /* of the QP and the CQ */
    uint64_t *cq_doorbell;
};

GDA_FN const struct gda_bnxt_queue *gda_bnxt_of(const gda_qp *qp)
{
    return (const struct gda_bnxt_queue *)qp->hardware;
}

GDA_FN uint32_t *gda_bnxt_packets(const gda_qp *qp, uint32_t slot)
{
    return (uint32_t *)(gda_bnxt_of(qp)->state + 1) + (slot & (qp->depth - 1));
}

GDA_FN uint64_t gda_bnxt_pair(uint32_t first, uint32_t second)
{
    return (uint64_t)second << 32 | first;
}

GDA_FN uint32_t gda_bnxt_first_unit(uint32_t wqes, uint32_t slot)
{
    return (slot & (wqes - 1)) * GDA_BNXT_WQE_UNITS;
}

GDA_FN uint64_t *gda_bnxt_msn_entry(char *ring, uint32_t wqes, uint32_t slot)
{
    return (uint64_t *)(ring + wqes * GDA_BNXT_WQE_BYTES) +
           (slot & (GDA_BNXT_MSN_PER_WQE * wqes - 1));
}

GDA_FN uint64_t gda_bnxt_msn(uint32_t unit, uint32_t psn, uint32_t packets)
{
    return (uint64_t)unit << 2 * GDA_BNXT_PSN_BITS |
           (uint64_t)((psn + packets) & GDA_BNXT_PSN_MASK) << GDA_BNXT_PSN_BITS |
           (psn & GDA_BNXT_PSN_MASK);
}

GDA_FN unsigned gda_bnxt_wqe_slots(const struct gda_wqe *wqe)
{
    (void)wqe;
    return 1;
}

/* The only atomics that get here are fetch-add and compare-swap on 8 bytes: see gda_qp.caps. */
GDA_FN void gda_bnxt_encode(char *at, const struct gda_wqe *wqe)
{
    uint32_t header = GDA_BNXT_WQE_UNITS << 16 |
                      (wqe->flags & GDA_WR_SIGNALED ? GDA_BNXT_WANT_CQE : 0) |
                      (wqe->flags & GDA_WR_FENCE ? GDA_BNXT_FENCE : 0);
    char *second = at + GDA_BNXT_UNIT_BYTES, *data = second + GDA_BNXT_UNIT_BYTES;

    if (wqe->opcode == GDA_WR_WRITE_INLINE) {
        header |= GDA_BNXT_INLINE;
        gda_store_16_bytes(data, wqe->operand, wqe->compare);
    } else {
        gda_store_16_bytes(data, wqe->local, gda_bnxt_pair(wqe->lkey, wqe->bytes));
    }
    if (gda_opcode_is_atomic(wqe->opcode)) {
        bool adds = wqe->opcode == GDA_WR_FETCH_ADD;

        header |= adds ? GDA_BNXT_OP_FETCH_ADD : GDA_BNXT_OP_COMPARE_SWAP;
        gda_store_16_bytes(at, gda_bnxt_pair(header, wqe->rkey), wqe->remote);
        gda_store_16_bytes(second, wqe->operand, adds ? 0 : wqe->compare);
    } else {
        header |= wqe->opcode == GDA_WR_READ ? GDA_BNXT_OP_READ : GDA_BNXT_OP_WRITE;
        gda_store_16_bytes(at, header, wqe->bytes);
        gda_store_16_bytes(second, wqe->remote, wqe->rkey);
    }
}

GDA_FN void gda_bnxt_fill_wqe(const gda_qp *qp, uint64_t slot, const struct gda_wqe *wqe)
{
    const struct gda_bnxt_queue *queue = gda_bnxt_of(qp);
    struct gda_bnxt_sq_state *state = queue->state;
    char *ring = queue->ring;
    uint32_t wqes = queue->wqes, unit = gda_bnxt_first_unit(wqes, (uint32_t)slot);
    uint32_t packets = wqe->bytes ? ((wqe->bytes - 1) >> queue->log_mtu) + 1 : 1;
    uint32_t psn = (uint32_t)(slot + gda_load(&state->psn_offset));

    gda_bnxt_encode(ring + unit * GDA_BNXT_UNIT_BYTES, wqe);
    *gda_bnxt_packets(qp, (uint32_t)slot) = packets;
    if (packets > 1)
        gda_raise_to(&state->renumber_until, slot + 1);
    gda_store_system(gda_bnxt_msn_entry(ring, wqes, (uint32_t)slot), GDA_BNXT_MSN_BYTES,
                     gda_bnxt_msn(unit, psn, packets));
}

/*
 * Rewrites the MSN entries of `count` slots that are about to be rung. The packet counts have an
 * array of their own, which this loop only reads, so that one cache miss fetches many of them.
 */
GDA_FN void gda_bnxt_renumber(const gda_qp *qp, uint64_t from, uint32_t count)
{
    const struct gda_bnxt_queue *queue = gda_bnxt_of(qp);
    struct gda_bnxt_sq_state *state = queue->state;
    uint32_t first = (uint32_t)from, psn = first + (uint32_t)gda_load(&state->psn_offset);

    if (!(qp->caps & GDA_CAP_OWNED))
        gda_acquire_device();
    GDA_ROLLED
    for (uint32_t slot = first; slot != first + count; slot++) {
        uint32_t packets = *gda_bnxt_packets(qp, slot);

        gda_store_system(gda_bnxt_msn_entry(queue->ring, queue->wqes, slot), GDA_BNXT_MSN_BYTES,
                         gda_bnxt_msn(gda_bnxt_first_unit(queue->wqes, slot), psn, packets));
        psn += packets;
    }
    if (psn - (first + count) != (uint32_t)gda_load(&state->psn_offset)) {
        /* Up to one depth of slots may be filled with the old offset. Later ones wait for room. */
        gda_store(&state->psn_offset, psn - (first + count));
        gda_raise_to(&state->renumber_until, from + qp->depth);
    }
    gda_release_to_nic(qp->caps & GDA_CAP_DEVICE_MEMORY);
}

GDA_FN bool gda_bnxt_is_congested(const struct gda_bnxt_fifo *fifo)
{
    uint32_t status = (uint32_t)gda_load_system(fifo->status, 4);
    uint32_t threshold = (uint32_t)gda_load_system(&fifo->driver->threshold, 4);

    return ((status & fifo->room_mask) >> fifo->room_shift) + threshold < fifo->depth;
}

/* The wait is bounded so that a NIC that has stopped leads to the engine's timeout, not a hang. */
GDA_FN void gda_bnxt_pace(struct gda_bnxt_sq_state *state, uint32_t depth)
{
    uint32_t chance = (uint32_t)gda_load(&state->pacing_chance), start;

    if (!gda_bnxt_is_congested(&state->fifo)) {
        uint32_t least = (uint32_t)gda_load_system(&state->fifo.driver->chance, 4);

        gda_store(&state->pacing_chance,
                  (chance / 2 > least ? chance / 2 : least) | GDA_BNXT_RESTING_CHANCE);
        return;
    }
    if (chance != GDA_BNXT_FULL_CHANCE) {
        char *other = (char *)&state->first_in_set->pacing_chance;

        GDA_ROLLED
        for (uint32_t left = state->set_size; left--; other += gda_bnxt_sq_state_bytes(depth))
            gda_store((uint64_t *)other, GDA_BNXT_FULL_CHANCE);
    }
    start = (uint32_t)gda_clock_ns();
    GDA_ROLLED
    for (unsigned spins = 0; gda_bnxt_is_congested(&state->fifo) &&
                             (uint32_t)gda_clock_ns() - start < GDA_BNXT_LONGEST_HOLD_NS;)
        gda_stall(spins++);
}

/* Stands in for a random number below 65536, without any state: a multiplicative hash. */
GDA_FN uint32_t gda_bnxt_draw(uint32_t qp_number, uint32_t slot)
{
    return (slot + qp_number * 4099) * 0x9e3779b1u >> 16;
}

GDA_FN void gda_bnxt_ring_sq_db(const gda_qp *qp, uint64_t from, uint64_t to)
{
    const struct gda_bnxt_queue *queue = gda_bnxt_of(qp);
    uint64_t *doorbell = queue->send_doorbell;
    uint64_t value = gda_bnxt_pair(gda_bnxt_first_unit(queue->wqes, (uint32_t)to) |
                                       (to & queue->wqes ? GDA_BNXT_DB_EPOCH : 0),
                                   GDA_BNXT_DB_SEND | queue->number);

    /* Only renumbering takes a full acquire, which empties a GPU's first-level cache. */
    if (!(qp->caps & GDA_CAP_OWNED))
        gda_acquire_counters();
    /* One cache line, and both loads are under way before either is needed. */
    uint64_t renumber_until = gda_load(&queue->state->renumber_until);
    uint32_t chance = (uint32_t)gda_load(&queue->state->pacing_chance);
    bool checks_fifo = gda_bnxt_draw(queue->number, (uint32_t)to) < chance;

    if (GDA_UNLIKELY(renumber_until > from))
        gda_bnxt_renumber(qp, from, (uint32_t)(to - from));
    if (GDA_UNLIKELY(checks_fifo))
        gda_bnxt_pace(queue->state, qp->depth);
    gda_store_doorbell(doorbell, value);
}

GDA_FN uint32_t gda_bnxt_cq_entries(const gda_qp *qp)
{
    return qp->cq_bytes / GDA_BNXT_CQE_BYTES;
}

GDA_FN uint32_t gda_bnxt_cqe_field(const gda_qp *qp, uint32_t position, unsigned field)
{
    uint32_t offset = position * GDA_BNXT_CQE_BYTES & (qp->cq_bytes - 1);

    return (uint32_t)gda_load_system((const char *)qp->cq + offset + field, 2);
}

/* 0 for a success, the type and status for a failure, or GDA_BNXT_CQE_PHASE set if not written. */
GDA_FN uint32_t gda_bnxt_cqe_outcome(const gda_qp *qp, uint32_t position)
{
    uint32_t phase = position & gda_bnxt_cq_entries(qp) ? 0 : GDA_BNXT_CQE_PHASE;

    return (gda_bnxt_cqe_field(qp, position, GDA_BNXT_CQE_STATUS) ^ phase) &
           (GDA_BNXT_CQE_OUTCOME | GDA_BNXT_CQE_PHASE);
}

/*
 * A successful CQE also completes all earlier WQEs, and no success follows a failure. So this finds
 * the last success by exponential and then binary search, and reads the WQE index of that CQE
 * alone.
 */
GDA_FN void gda_bnxt_poll_cq(const gda_qp *qp, struct gda_progress *progress)
{
    uint32_t cursor = (uint32_t)progress->cursor, found = 0, next = 0;

    for (uint32_t step = 1; step; step = next ? step / 2 : found) {
        uint32_t outcome = gda_bnxt_cqe_outcome(qp, cursor + found + step - 1);

        if (outcome)
            next = outcome;
        else
            found += step;
    }
    if (found) {
        uint32_t ahead;

        gda_acquire_nic_memory();
        ahead = (gda_bnxt_cqe_field(qp, cursor + found - 1, GDA_BNXT_CQE_INDEX) -
                 (uint32_t)progress->completed) &
                (gda_bnxt_of(qp)->wqes - 1);
        /* The host polls a copy of a kernel's CQ, which may lag behind `completed`. Skip that. */
        if (ahead <= qp->depth)
            progress->completed += ahead;
        progress->cursor += found;
    }
    if (GDA_UNLIKELY(!(next & GDA_BNXT_CQE_PHASE)))
        progress->error = next;
}

GDA_FN void gda_bnxt_ring_cq_db(const gda_qp *qp, uint64_t cursor)
{
    const struct gda_bnxt_queue *queue = gda_bnxt_of(qp);
    uint32_t entries = gda_bnxt_cq_entries(qp);

    gda_store_doorbell(queue->cq_doorbell,
                       gda_bnxt_pair(((uint32_t)cursor & (entries - 1)) |
                                         (cursor & entries ? GDA_BNXT_DB_EPOCH : 0),
                                     GDA_BNXT_DB_COMPLETION | queue->cq_number));
}

#endif
