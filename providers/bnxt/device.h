/* bnxt, data path: encode, number the packets, ring and decode. */
#ifndef GDASHMEM_PROVIDERS_BNXT_DEVICE_H
#define GDASHMEM_PROVIDERS_BNXT_DEVICE_H

#include "layout.h"

#include <gdashmem/queue.h>

/*
 * A WQE's first PSN depends on the lengths of all before it, which its poster does not know. The
 * poster guesses that each of those not rung yet is one packet, and writes the MSN entry to match.
 * Only where a guess may be wrong does the ringer go over the entries.
 */
struct gda_bnxt_numbering {
    uint64_t skew;         /* PSN minus slot, at the first slot not rung yet */
    uint64_t unsure_until; /* guesses below this slot may be wrong */
    uint64_t padding[14];  /* every post reads these two, so they have a cache line to themselves */
};

/* It is followed by a u32 for each slot of the depth: the number of packets. */
GDA_SHARED_FN size_t gda_bnxt_numbering_bytes(uint32_t depth)
{
    return sizeof(struct gda_bnxt_numbering) + depth * sizeof(uint32_t);
}

/* In gda_qp.hardware. The CQ is a ring of 2^n entries at gda_qp.cq. */
struct __attribute__((may_alias)) gda_bnxt_queue {
    char *ring;
    struct gda_bnxt_numbering *numbering;
    uint64_t *send_doorbell;
    uint32_t wqes; /* in the ring: a power of two, above gda_qp.depth */
    uint32_t log_mtu;
    uint32_t number, cq_number;
    uint64_t *cq_doorbell;
};

GDA_FN const struct gda_bnxt_queue *gda_bnxt_of(const gda_qp *qp)
{
    return (const struct gda_bnxt_queue *)qp->hardware;
}

GDA_FN uint32_t *gda_bnxt_packets(const gda_qp *qp, uint32_t slot)
{
    return (uint32_t *)(gda_bnxt_of(qp)->numbering + 1) + (slot & (qp->depth - 1));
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

/* Only the plain atomics on 8 bytes get here: gda_qp.caps offers no others. */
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
    struct gda_bnxt_numbering *numbering = queue->numbering;
    char *ring = queue->ring;
    uint32_t wqes = queue->wqes, unit = gda_bnxt_first_unit(wqes, (uint32_t)slot);
    uint32_t packets = wqe->bytes ? ((wqe->bytes - 1) >> queue->log_mtu) + 1 : 1;
    uint32_t psn = (uint32_t)(slot + gda_load(&numbering->skew));

    gda_bnxt_encode(ring + unit * GDA_BNXT_UNIT_BYTES, wqe);
    *gda_bnxt_packets(qp, (uint32_t)slot) = packets;
    if (packets > 1)
        gda_raise_to(&numbering->unsure_until, slot + 1);
    gda_store_system(gda_bnxt_msn_entry(ring, wqes, (uint32_t)slot), GDA_BNXT_MSN_BYTES,
                     gda_bnxt_msn(unit, psn, packets));
}

/* A dense array that this loop does not store to: one cache miss brings in many counts. */
GDA_FN void gda_bnxt_renumber(const gda_qp *qp, uint64_t from, uint32_t count)
{
    const struct gda_bnxt_queue *queue = gda_bnxt_of(qp);
    struct gda_bnxt_numbering *numbering = queue->numbering;
    uint32_t first = (uint32_t)from, psn = first + (uint32_t)gda_load(&numbering->skew);

    GDA_ROLLED
    for (uint32_t slot = first; slot != first + count; slot++) {
        uint32_t packets = *gda_bnxt_packets(qp, slot);

        gda_store_system(gda_bnxt_msn_entry(queue->ring, queue->wqes, slot), GDA_BNXT_MSN_BYTES,
                         gda_bnxt_msn(gda_bnxt_first_unit(queue->wqes, slot), psn, packets));
        psn += packets;
    }
    if (psn - (first + count) != (uint32_t)gda_load(&numbering->skew)) {
        /* Later slots are filled only once `from` has completed, and so see the new skew. */
        gda_store(&numbering->skew, psn - (first + count));
        gda_raise_to(&numbering->unsure_until, from + qp->depth);
    }
    gda_release_to_nic(qp->caps & GDA_CAP_DEVICE_MEMORY);
}

GDA_FN void gda_bnxt_ring_sq_db(const gda_qp *qp, uint64_t from, uint64_t to)
{
    const struct gda_bnxt_queue *queue = gda_bnxt_of(qp);
    uint64_t *doorbell = queue->send_doorbell;
    uint64_t value = gda_bnxt_pair(gda_bnxt_first_unit(queue->wqes, (uint32_t)to) |
                                       (to & queue->wqes ? GDA_BNXT_DB_EPOCH : 0),
                                   GDA_BNXT_DB_SEND | queue->number);

    if (GDA_UNLIKELY(gda_load(&queue->numbering->unsure_until) > from))
        gda_bnxt_renumber(qp, from, (uint32_t)(to - from));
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

/* GDA_BNXT_CQE_PHASE is set if the entry is still to come. 0 for a success. */
GDA_FN uint32_t gda_bnxt_cqe_outcome(const gda_qp *qp, uint32_t position)
{
    uint32_t phase = position & gda_bnxt_cq_entries(qp) ? 0 : GDA_BNXT_CQE_PHASE;

    return (gda_bnxt_cqe_field(qp, position, GDA_BNXT_CQE_STATUS) ^ phase) &
           (GDA_BNXT_CQE_OUTCOME | GDA_BNXT_CQE_PHASE);
}

/*
 * The last success covers all before it, and no success follows a failure. So this finds the end of
 * the successes by doubling and then halving its step, and reads just that entry.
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

        gda_acquire_system();
        ahead = (gda_bnxt_cqe_field(qp, cursor + found - 1, GDA_BNXT_CQE_INDEX) -
                 (uint32_t)progress->completed) &
                (gda_bnxt_of(qp)->wqes - 1);
        /* A larger step is an entry older than the counter, in a copy that the host took. */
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
