/* ro, data path: the ring is in pinned host memory, and a proxy thread plays the NIC. */
#ifndef GDASHMEM_PROVIDERS_RO_DEVICE_H
#define GDASHMEM_PROVIDERS_RO_DEVICE_H

#include <gdashmem/queue.h>

enum {
    GDA_RO_ERROR_SHIFT = 56, /* gda_qp.cq is one word: an error above the completed counter */
};

/* In gda_qp.hardware. A slot is a struct gda_wqe, of which only the fields in use are stored. */
struct __attribute__((may_alias)) gda_ro_queue {
    struct gda_wqe *ring;
    uint64_t *doorbell;
    uint8_t *hint; /* shared by a group of QPs; tells the proxy to read their doorbells */
};

GDA_FN const struct gda_ro_queue *gda_ro_of(const gda_qp *qp)
{
    return (const struct gda_ro_queue *)qp->hardware;
}

GDA_FN unsigned gda_ro_wqe_slots(const struct gda_wqe *wqe)
{
    (void)wqe;
    return 1;
}

/* A non-fetching atomic gets a null local address, so that the proxy does not copy its result. */
GDA_FN void gda_ro_fill_wqe(const gda_qp *qp, uint64_t slot, const struct gda_wqe *wqe)
{
    struct gda_wqe *at = gda_ro_of(qp)->ring + ((uint32_t)slot & (qp->depth - 1));
    bool atomic = gda_opcode_is_atomic(wqe->opcode);

    gda_store_16_bytes(at, wqe->opcode | (uint32_t)wqe->flags << 16 | (uint64_t)wqe->bytes << 32,
                       wqe->rkey | (uint64_t)wqe->lkey << 32);
    gda_store_16_bytes(&at->remote, wqe->remote, atomic && wqe->local == qp->sink ? 0 : wqe->local);
    if (atomic || wqe->opcode == GDA_WR_WRITE_INLINE)
        gda_store_16_bytes(&at->operand, wqe->operand, wqe->compare);
    if (wqe->opcode >= GDA_WR_MASKED_FETCH_ADD)
        gda_store_16_bytes(&at->mask, wqe->mask, wqe->compare_mask);
}

/* The two stores need no fence between them: the proxy watches a group for long after a hint. */
GDA_FN void gda_ro_ring_sq_db(const gda_qp *qp, uint64_t from, uint64_t to)
{
    (void)from;
    gda_store_system(gda_ro_of(qp)->doorbell, 8, to);
    gda_store_system(gda_ro_of(qp)->hint, 1, 1);
}

GDA_FN void gda_ro_poll_cq(const gda_qp *qp, struct gda_progress *progress)
{
    uint64_t word = gda_load_system(qp->cq, 8);
    uint64_t completed = word & (((uint64_t)1 << GDA_RO_ERROR_SHIFT) - 1);

    progress->error = (uint32_t)(word >> GDA_RO_ERROR_SHIFT);
    if (completed > progress->completed)
        progress->completed = completed;
}

#endif
