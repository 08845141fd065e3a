#ifndef GDASHMEM_PROVIDERS_TINY_DEVICE_H
#define GDASHMEM_PROVIDERS_TINY_DEVICE_H

#include <gdashmem/queue.h>

GDA_FN struct gda_wqe *gda_tiny_slot(const gda_qp *qp, uint64_t slot)
{
    return (struct gda_wqe *)qp->hardware[0] + (slot & (qp->depth - 1));
}

GDA_FN unsigned gda_tiny_wqe_slots(const struct gda_wqe *wqe)
{
    (void)wqe;
    return 1;
}

GDA_FN void gda_tiny_fill_wqe(const gda_qp *qp, uint64_t slot, const struct gda_wqe *wqe)
{
    *gda_tiny_slot(qp, slot) = *wqe;
}

GDA_FN gda_status gda_tiny_run(const struct gda_wqe *wqe)
{
    void *remote = (void *)wqe->remote, *local = (void *)wqe->local;
    gda_update update = wqe->opcode == GDA_WR_FETCH_ADD ? GDA_UPDATE_ADD : GDA_UPDATE_COMPARE_SWAP;
    gda_status status;
    uint64_t old;

    switch (wqe->opcode) {
    case GDA_WR_WRITE:
        return wqe->bytes ? gda_data_copy(remote, local, wqe->bytes, 0, 1) : GDA_OK;
    case GDA_WR_WRITE_INLINE:
        return gda_data_copy(remote, &wqe->operand, wqe->bytes, 0, 1);
    case GDA_WR_READ:
        return gda_data_copy(local, remote, wqe->bytes, 0, 1);
    default:
        status = gda_data_update(update, remote, 8, wqe->operand, wqe->compare, &old);
        return status == GDA_OK ? gda_data_store(local, 8, old) : status;
    }
}

/* The completion queue is two words: the slots that are done, and the first error. */
GDA_FN void gda_tiny_ring_sq_db(const gda_qp *qp, uint64_t from, uint64_t to)
{
    uint64_t *cq = (uint64_t *)qp->cq;

    for (uint64_t slot = from; slot < to && !gda_load(&cq[1]); slot++) {
        gda_status status = gda_tiny_run(gda_tiny_slot(qp, slot));

        gda_release_system();
        gda_store(&cq[status != GDA_OK], status != GDA_OK ? (uint64_t)status : slot + 1);
    }
}

GDA_FN void gda_tiny_poll_cq(const gda_qp *qp, struct gda_progress *progress)
{
    const uint64_t *cq = (const uint64_t *)qp->cq;
    uint64_t completed = gda_load(&cq[0]);

    progress->error = (uint32_t)gda_load(&cq[1]);
    if (completed > progress->completed)
        progress->completed = completed;
}

#endif
