/*
 * mlx5, data path. The queue engine calls these to encode WQEs into the send ring, to ring the
 * doorbell, and to read the CQE. layout.h has the formats. A slot is one 64-byte WQEBB.
 */
#ifndef GDASHMEM_PROVIDERS_MLX5_DEVICE_H
#define GDASHMEM_PROVIDERS_MLX5_DEVICE_H

#include "layout.h"

#include <gdashmem/queue.h>

/* A QP, in gda_qp.hardware. Its CQ is collapsed: each CQE overwrites the one at gda_qp.cq. */
struct __attribute__((may_alias)) gda_mlx5_queue {
    char *ring;
    uint32_t *send_record; /* the doorbell record's send counter; null if the NIC ignores it */
    uint64_t *doorbell;
    uint32_t number;
    uint32_t fence_mode; /* of every WQE but relaxed writes: 0, or GDA_MLX5_STRONG_ORDER */
};

GDA_FN const struct gda_mlx5_queue *gda_mlx5_of(const gda_qp *qp)
{
    return (const struct gda_mlx5_queue *)qp->hardware;
}

GDA_FN char *gda_mlx5_slot(const gda_qp *qp, uint64_t slot)
{
    return gda_mlx5_of(qp)->ring + ((uint32_t)slot & (qp->depth - 1)) * GDA_MLX5_SLOT_BYTES;
}

/* The u64 that, once stored, is two consecutive big-endian u32. */
GDA_FN uint64_t gda_mlx5_pair(uint64_t first, uint64_t second)
{
    return (uint64_t)gda_swap_bytes32((uint32_t)second) << 32 | gda_swap_bytes32((uint32_t)first);
}

GDA_FN void gda_mlx5_segment(char *slot, unsigned index, uint64_t low, uint64_t high)
{
    gda_store_16_bytes(slot + index * GDA_MLX5_SEGMENT_BYTES, low, high);
}

GDA_FN void gda_mlx5_control(const gda_qp *qp, uint64_t slot, uint32_t opcode, unsigned segments,
                             unsigned flags)
{
    /* The fence modes are values of one field, and strong order includes the fence. */
    uint32_t mode = gda_mlx5_of(qp)->fence_mode;
    uint32_t bits = (flags & GDA_WR_SIGNALED ? GDA_MLX5_WANT_CQE : 0) |
                    (flags & GDA_WR_FENCE     ? (mode ? mode : GDA_MLX5_FENCE)
                     : flags & GDA_WR_RELAXED ? 0
                                              : mode);

    gda_mlx5_segment(gda_mlx5_slot(qp, slot), 0,
                     gda_mlx5_pair(opcode | ((uint32_t)slot & 0xffff) << 8,
                                   gda_mlx5_of(qp)->number << 8 | segments),
                     gda_mlx5_pair(bits, 0));
}

GDA_FN void gda_mlx5_data(char *slot, unsigned index, const struct gda_wqe *wqe)
{
    gda_mlx5_segment(slot, index, gda_mlx5_pair(wqe->bytes, wqe->lkey),
                     gda_swap_bytes64(wqe->local));
}

/*
 * A CQE names only the first slot of its WQE, and poll_cq takes every WQE to be one slot long. So
 * the 64-bit masked compare-swap, which needs two, is followed by a NOP that asks for the CQE.
 */
GDA_FN unsigned gda_mlx5_wqe_slots(const struct gda_wqe *wqe)
{
    return wqe->opcode == GDA_WR_MASKED_COMPARE_SWAP && wqe->bytes == 8 ? 3 : 1;
}

GDA_FN void gda_mlx5_fill_long_atomic(const gda_qp *qp, uint64_t slot, const struct gda_wqe *wqe)
{
    char *first = gda_mlx5_slot(qp, slot);

    gda_mlx5_control(qp, slot, GDA_MLX5_OP_MASKED_COMPARE_SWAP | GDA_MLX5_8_BYTES, 5,
                     wqe->flags & GDA_WR_FENCE);
    gda_mlx5_segment(first, 2, gda_swap_bytes64(wqe->operand), gda_swap_bytes64(wqe->compare));
    gda_mlx5_segment(first, 3, gda_swap_bytes64(wqe->mask), gda_swap_bytes64(wqe->compare_mask));
    gda_mlx5_data(gda_mlx5_slot(qp, slot + 1), 0, wqe);
    gda_mlx5_control(qp, slot + 2, GDA_MLX5_OP_NOP, 1, wqe->flags & GDA_WR_SIGNALED);
}

/* The plain opcodes take only 8 bytes, so 4 bytes always use the masked ones. */
GDA_FN void gda_mlx5_fill_atomic(const gda_qp *qp, uint64_t slot, const struct gda_wqe *wqe)
{
    bool masked = wqe->opcode >= GDA_WR_MASKED_FETCH_ADD;
    bool adds = wqe->opcode == GDA_WR_FETCH_ADD || wqe->opcode == GDA_WR_MASKED_FETCH_ADD;
    uint64_t second = !adds ? wqe->compare : masked ? wqe->mask : 0;
    uint64_t masks = masked ? gda_mlx5_pair(wqe->mask, wqe->compare_mask) : ~(uint64_t)0;
    char *at = gda_mlx5_slot(qp, slot);
    uint32_t opcode;

    if (wqe->bytes == 4) {
        opcode = (adds ? GDA_MLX5_OP_MASKED_FETCH_ADD : GDA_MLX5_OP_MASKED_COMPARE_SWAP) |
                 GDA_MLX5_4_BYTES;
        gda_mlx5_segment(at, 2, gda_mlx5_pair(wqe->operand, second), adds ? 0 : masks);
    } else {
        opcode = masked ? GDA_MLX5_OP_MASKED_FETCH_ADD | GDA_MLX5_8_BYTES
                 : adds ? GDA_MLX5_OP_FETCH_ADD
                        : GDA_MLX5_OP_COMPARE_SWAP;
        gda_mlx5_segment(at, 2, gda_swap_bytes64(wqe->operand), gda_swap_bytes64(second));
    }
    gda_mlx5_data(at, 3, wqe);
    gda_mlx5_control(qp, slot, opcode, 4, wqe->flags);
}

GDA_FN void gda_mlx5_fill_inline(const gda_qp *qp, uint64_t slot, const struct gda_wqe *wqe)
{
    char *at = gda_mlx5_slot(qp, slot);
    bool overflows = wqe->bytes > GDA_MLX5_SEGMENT_BYTES - 4;

    gda_mlx5_segment(at, 2, wqe->operand << 32 | gda_swap_bytes32(wqe->bytes | GDA_MLX5_INLINE),
                     wqe->compare << 32 | wqe->operand >> 32);
    if (overflows)
        gda_mlx5_segment(at, 3, wqe->compare >> 32, 0);
    gda_mlx5_control(qp, slot, GDA_MLX5_OP_WRITE, overflows ? 4 : 3, wqe->flags);
}

GDA_FN void gda_mlx5_fill_wqe(const gda_qp *qp, uint64_t slot, const struct gda_wqe *wqe)
{
    char *at = gda_mlx5_slot(qp, slot);

    gda_mlx5_segment(at, 1, gda_swap_bytes64(wqe->remote), gda_mlx5_pair(wqe->rkey, 0));
    if (gda_mlx5_wqe_slots(wqe) > 1) {
        gda_mlx5_fill_long_atomic(qp, slot, wqe);
    } else if (gda_opcode_is_atomic(wqe->opcode)) {
        gda_mlx5_fill_atomic(qp, slot, wqe);
    } else if (wqe->opcode == GDA_WR_WRITE_INLINE) {
        gda_mlx5_fill_inline(qp, slot, wqe);
    } else {
        /* A length of 0 means 2 GiB, so an empty write leaves its data segment out. */
        gda_mlx5_data(at, 2, wqe);
        gda_mlx5_control(qp, slot,
                         wqe->opcode == GDA_WR_READ ? GDA_MLX5_OP_READ : GDA_MLX5_OP_WRITE,
                         wqe->bytes ? 3 : 2, wqe->flags);
    }
}

/* A doorbell record goes first: a NIC that drops a doorbell reads the record in its place. */
GDA_FN void gda_mlx5_ring_sq_db(const gda_qp *qp, uint64_t from, uint64_t to)
{
    const struct gda_mlx5_queue *queue = gda_mlx5_of(qp);
    uint32_t index = (uint32_t)to & 0xffff;
    uint64_t *doorbell = queue->doorbell;
    uint64_t value = gda_mlx5_pair(index << 8, queue->number << 8);

    (void)from;
    if (queue->send_record)
        gda_store_system(queue->send_record, 4, gda_swap_bytes32(index));
    if (queue->send_record || GDA_RELEASE_EACH_DOORBELL)
        gda_release_to_nic(qp->caps & GDA_CAP_DEVICE_MEMORY);
    gda_store_doorbell(doorbell, value);
}

GDA_FN void gda_mlx5_poll_cq(const gda_qp *qp, struct gda_progress *progress)
{
    const char *cqe = (const char *)qp->cq;
    uint32_t status = gda_swap_bytes32((uint32_t)gda_load_system(cqe + GDA_MLX5_CQE_STATUS, 4));
    uint32_t opcode = status >> 4 & 15;
    uint16_t ahead = (uint16_t)((status >> 16) + 1 - progress->completed);

    if (GDA_LIKELY(opcode == GDA_MLX5_CQE_SUCCESS)) {
        /* Otherwise the CQE is stale: another poller has already advanced the counter past it. */
        if (ahead <= qp->depth)
            progress->completed += ahead;
    } else if (opcode != GDA_MLX5_CQE_EMPTY) {
        gda_acquire_system();
        progress->error =
            opcode << 16 |
            (gda_swap_bytes32((uint32_t)gda_load_system(cqe + GDA_MLX5_CQE_SYNDROMES, 4)) & 0xffff);
    }
}

#endif
