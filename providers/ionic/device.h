/*
 * ionic, data path: encodes WQEs, rings doorbells and reads CQEs.
 *
 * A doorbell is the queue's base value plus a position in its ring. It has no lap bit, so a ring
 * must never be full, and the send ring has twice as many WQEs as gda_qp.depth. There is no
 * doorbell record. Every WQE here is a request to the peer, so the NIC's count of completed
 * requests, the MSN, follows the slot counter.
 */
#ifndef GDASHMEM_PROVIDERS_IONIC_DEVICE_H
#define GDASHMEM_PROVIDERS_IONIC_DEVICE_H

#include "layout.h"

#include <gdashmem/queue.h>

struct gda_ionic_doorbell {
    uint64_t *address;
    uint64_t base; /* names the queue */
};

/* In gda_qp.hardware, and fixed at init. The CQ is a ring of 2^n CQEs at gda_qp.cq. */
struct __attribute__((may_alias)) gda_ionic_queue {
    char *ring;
    struct gda_ionic_doorbell send, cq;
};

GDA_FN const struct gda_ionic_queue *gda_ionic_of(const gda_qp *qp)
{
    return (const struct gda_ionic_queue *)qp->hardware;
}

GDA_FN uint32_t gda_ionic_wqes(const gda_qp *qp)
{
    return 2 * qp->depth;
}

GDA_FN uint64_t gda_ionic_pair(uint32_t first, uint32_t second)
{
    return (uint64_t)second << 32 | first;
}

/*
 * A byte swap for the halves of an atomic's operands, which are often constants. nvcc does not fold
 * gda_swap_bytes32, and would keep each result in a register through the caller's loop.
 */
GDA_FN uint32_t gda_ionic_swap_operand(uint64_t half)
{
    uint32_t value = (uint32_t)half;

    return value << 24 | (value & 0xff00) << 8 | (value >> 8 & 0xff00) | value >> 24;
}

GDA_FN unsigned gda_ionic_wqe_slots(const struct gda_wqe *wqe)
{
    (void)wqe;
    return 1;
}

/*
 * The only atomics that get here are fetch-add and compare-swap on 8 bytes: see gda_qp.caps. The
 * NIC reads a WQE only after its doorbell, so the colour need not be stored last.
 */
GDA_FN void gda_ionic_fill_wqe(const gda_qp *qp, uint64_t slot, const struct gda_wqe *wqe)
{
    uint32_t wqes = gda_ionic_wqes(qp), index = (uint32_t)slot & (wqes - 1);
    uint32_t header = ((uint32_t)slot & wqes ? 0 : GDA_IONIC_COLOUR) |
                      (wqe->flags & GDA_WR_SIGNALED ? GDA_IONIC_WANT_CQE : 0) |
                      (wqe->flags & GDA_WR_FENCE ? GDA_IONIC_FENCE : 0);
    char *at = gda_ionic_of(qp)->ring + index * GDA_IONIC_WQE_BYTES;
    char *payload = at + 2 * GDA_IONIC_ROW_BYTES;
    uint32_t lkey = gda_swap_bytes32(wqe->lkey), length = gda_swap_bytes32(wqe->bytes);
    uint32_t after_rkey = length;

    if (gda_opcode_is_atomic(wqe->opcode)) {
        bool adds = wqe->opcode == GDA_WR_FETCH_ADD;
        uint64_t compare = adds ? 0 : wqe->compare;

        header |= GDA_IONIC_ONE_SGE | (adds ? GDA_IONIC_OP_FETCH_ADD : GDA_IONIC_OP_COMPARE_SWAP);
        after_rkey = gda_ionic_swap_operand(wqe->operand >> 32);
        gda_store_16_bytes(payload,
                           gda_ionic_pair(gda_ionic_swap_operand(wqe->operand),
                                          gda_ionic_swap_operand(compare >> 32)),
                           gda_ionic_pair(gda_ionic_swap_operand(compare), lkey));
        gda_store_16_bytes(payload + GDA_IONIC_ROW_BYTES, gda_swap_bytes64(wqe->local), 0);
    } else if (wqe->opcode == GDA_WR_WRITE_INLINE) {
        header |= GDA_IONIC_INLINE | GDA_IONIC_OP_WRITE;
        gda_store_16_bytes(payload, wqe->operand, wqe->compare);
    } else {
        header |= (wqe->bytes ? GDA_IONIC_ONE_SGE : 0) |
                  (wqe->opcode == GDA_WR_READ ? GDA_IONIC_OP_READ : GDA_IONIC_OP_WRITE);
        gda_store_16_bytes(payload, gda_swap_bytes64(wqe->local), gda_ionic_pair(length, lkey));
    }
    gda_store_16_bytes(at + GDA_IONIC_ROW_BYTES, gda_swap_bytes64(wqe->remote),
                       gda_ionic_pair(gda_swap_bytes32(wqe->rkey), after_rkey));
    gda_store_16_bytes(at, index, header);
}

GDA_FN void gda_ionic_ring(const struct gda_ionic_doorbell *doorbell, uint64_t counter,
                           uint32_t entries)
{
    gda_store_doorbell(doorbell->address, doorbell->base | ((uint32_t)counter & (entries - 1)));
}

GDA_FN void gda_ionic_ring_sq_db(const gda_qp *qp, uint64_t from, uint64_t to)
{
    (void)from;
    gda_ionic_ring(&gda_ionic_of(qp)->send, to, gda_ionic_wqes(qp));
}

GDA_FN void gda_ionic_ring_cq_db(const gda_qp *qp, uint64_t cursor)
{
    gda_ionic_ring(&gda_ionic_of(qp)->cq, cursor, qp->cq_bytes / GDA_IONIC_CQE_BYTES);
}

GDA_FN uint32_t gda_ionic_cqe_field(const gda_qp *qp, uint32_t position, unsigned field,
                                    unsigned bytes)
{
    uint32_t offset = position * GDA_IONIC_CQE_BYTES & (qp->cq_bytes - 1);

    return (uint32_t)gda_load_system((const char *)qp->cq + offset + field, bytes);
}

/* A byte: 0 for a success, with GDA_IONIC_CQE_COLOUR if the CQE is not written, else a failure. */
GDA_FN uint32_t gda_ionic_cqe_outcome(const gda_qp *qp, uint32_t position)
{
    uint32_t colour = position * GDA_IONIC_CQE_BYTES & qp->cq_bytes ? 0 : GDA_IONIC_CQE_COLOUR;

    return (gda_ionic_cqe_field(qp, position, GDA_IONIC_CQE_FLAGS, 1) ^
            (GDA_IONIC_CQE_BY_MSN | colour)) &
           (GDA_IONIC_CQE_TYPE | GDA_IONIC_CQE_FAILED | GDA_IONIC_CQE_COLOUR);
}

/*
 * A local error can overtake the successes before it, so no CQE may be skipped. This loads four
 * outcomes at a time, to overlap their latencies, and then the MSN of the last success alone.
 */
GDA_FN void gda_ionic_poll_cq(const gda_qp *qp, struct gda_progress *progress)
{
    uint32_t end = (uint32_t)progress->cursor, outcomes = 0, found, next;

    GDA_ROLLED
    for (;; end += 4) {
        GDA_UNROLL
        for (unsigned k = 0; k < 4; k++)
            outcomes |= gda_ionic_cqe_outcome(qp, end + k) << 8 * k;
        if (outcomes)
            break;
    }
    end += gda_lowest_bit(outcomes) / 8;
    next = outcomes >> gda_lowest_bit(outcomes) / 8 * 8 & 0xff;
    found = end - (uint32_t)progress->cursor;
    if (!found && next & GDA_IONIC_CQE_COLOUR)
        return;
    gda_acquire_nic_memory();
    if (found) {
        uint32_t msn = gda_swap_bytes32(gda_ionic_cqe_field(qp, end - 1, GDA_IONIC_CQE_MSN, 2));
        uint16_t ahead = (uint16_t)((msn >> 16) - (uint32_t)progress->completed);

        /* The host polls a copy of a kernel's CQ, which may lag behind `completed`. Skip that. */
        if (ahead <= qp->depth)
            progress->completed += ahead;
        progress->cursor += found;
    }
    if (GDA_UNLIKELY(!(next & GDA_IONIC_CQE_COLOUR)))
        progress->error = gda_ionic_cqe_field(qp, end, GDA_IONIC_CQE_STATUS, 1) << 8 |
                          (next ^ GDA_IONIC_CQE_BY_MSN) | GDA_IONIC_CQE_COLOUR;
}

#endif
