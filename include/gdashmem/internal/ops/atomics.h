/* Atomics on a peer's memory. */
#ifndef GDASHMEM_INTERNAL_OPS_ATOMICS_H
#define GDASHMEM_INTERNAL_OPS_ATOMICS_H

#include <gdashmem/internal/ops/fetch.h>
#include <gdashmem/internal/queue/read_back.h>

/* A WQE without its addresses. Swap and the bitwise updates are encoded as masked atomics. */
GDA_FN struct gda_wqe gda_wqe_for_update(gda_update update, unsigned bytes, uint64_t operand,
                                         uint64_t compare)
{
    const uint64_t ones = ~(uint64_t)0;
    struct gda_wqe wqe = GDA_ZERO;

    wqe.opcode = GDA_WR_MASKED_COMPARE_SWAP;
    wqe.bytes = bytes;
    wqe.operand = operand;
    switch (update) {
    case GDA_UPDATE_ADD:
        wqe.opcode = GDA_WR_FETCH_ADD;
        break;
    case GDA_UPDATE_COMPARE_SWAP:
        wqe.opcode = GDA_WR_COMPARE_SWAP;
        wqe.compare = compare;
        break;
    case GDA_UPDATE_XOR: /* an add in fields of one bit */
        wqe.opcode = GDA_WR_MASKED_FETCH_ADD;
        wqe.mask = ones;
        break;
    case GDA_UPDATE_AND:
        wqe.operand = 0;
        wqe.mask = ~operand;
        break;
    case GDA_UPDATE_OR:
        wqe.operand = ones;
        wqe.mask = operand;
        break;
    case GDA_UPDATE_SWAP:
        wqe.mask = ones;
        break;
    }
    return wqe;
}

GDA_FN struct gda_wqe gda_masked_add_wqe(unsigned bytes, uint64_t add, uint64_t boundary)
{
    struct gda_wqe wqe = gda_wqe_for_update(GDA_UPDATE_ADD, bytes, add, 0);

    wqe.opcode = GDA_WR_MASKED_FETCH_ADD;
    wqe.mask = boundary;
    return wqe;
}

GDA_FN struct gda_wqe gda_masked_swap_wqe(unsigned bytes, uint64_t compare, uint64_t compare_mask,
                                          uint64_t swap, uint64_t swap_mask)
{
    struct gda_wqe wqe = gda_wqe_for_update(GDA_UPDATE_COMPARE_SWAP, bytes, swap, compare);

    wqe.opcode = GDA_WR_MASKED_COMPARE_SWAP;
    wqe.mask = swap_mask;
    wqe.compare_mask = compare_mask;
    return wqe;
}

/*
 * A NIC's atomics are not atomic with respect to a GPU's or another NIC's, so the first NIC carries
 * all of a job's.
 */
GDA_FN bool gda_runs_no_atomics(const gda_qp *qp)
{
    return GDA_UNLIKELY(qp->caps & (GDA_CAP_FOREIGN_ATOMICS | GDA_CAP_FURTHER_NIC));
}

GDA_FN gda_qp *gda_qp_for_atomics(gda_qp *qp)
{
    return gda_runs_no_atomics(qp) ? qp->atomic_qp : qp;
}

/*
 * Without a network queue to a mapped peer, its signals can still be set, by a store. On a further
 * NIC they are set by a write, behind their data.
 */
GDA_FN gda_qp *gda_qp_for_signal(gda_qp *qp, bool add)
{
    return !add && qp->caps & GDA_CAP_STORES_SIGNALS ? qp : gda_qp_for_atomics(qp);
}

GDA_FN void gda_discard_result(const gda_qp *qp, struct gda_wqe *wqe)
{
    wqe->local = qp->sink;
    wqe->lkey = qp->buffer_key;
}

GDA_FN gda_outcome gda_post_atomic_to(unsigned provider, gda_qp *qp, struct gda_wqe wqe)
{
    GDA_ASSUME(!gda_provider_has(provider, atomic) && gda_opcode_is_atomic(wqe.opcode));
    gda_discard_result(qp, &wqe);
    return gda_engine_post(qp, provider, &wqe, NULL, false, false, NULL);
}

GDA_COLD gda_outcome gda_post_atomic(gda_qp *qp, struct gda_wqe wqe)
{
    GDA_RETURN_FOR_PROVIDER(gda_post_atomic_to, qp, wqe);
}

/* Runs an addressed `wqe` on `qp`, which carries the atomics of `data_qp`. */
GDA_FN gda_status gda_run_atomic(gda_qp *data_qp, gda_qp *qp, struct gda_wqe wqe,
                                 gda_operation operation, uint64_t *old)
{
    unsigned provider = gda_provider_of(qp);
    uint64_t value = 0;
    gda_status status;

    gda_count_operation(qp, wqe.bytes, GDA_THREAD);

    /* The caller's earlier writes to this peer bypassed the QP that carries the atomic. */
    if (qp != data_qp) {
        gda_release_system();
        if (gda_reads_back(data_qp) && (status = gda_await_placement(data_qp, operation)) != GDA_OK)
            return status;
    }

    if (gda_provider_has(provider, atomic)) {
        status = gda_checked(qp, gda_provider_call(provider, atomic, &wqe, &value), operation);
    } else if (old || !gda_is_native(qp, &wqe)) {
        status = gda_fetch(qp, wqe, operation, &value);
    } else {
        status = gda_record_outcome(qp, gda_post_atomic(qp, wqe), operation);
    }
    if (old)
        *old = value;
    return status;
}

/* Runs `wqe` on the peer's copy of `symmetric`. With `old` null it does not wait. */
GDA_FN gda_status gda_op_atomic(gda_qp *data_qp, void *symmetric, struct gda_wqe wqe,
                                gda_operation operation, uint64_t *old)
{
    gda_qp *qp = gda_qp_for_atomics(data_qp);
    struct gda_addr_key remote;
    gda_status status;

    if (old)
        *old = 0;
    if (GDA_UNLIKELY(wqe.bytes != 4 && wqe.bytes != 8))
        return gda_refuse(qp, GDA_ERR_INVALID, operation, symmetric, wqe.bytes);
    status = gda_find_remote_word(qp, symmetric, wqe.bytes, operation, &remote);
    if (GDA_UNLIKELY(status != GDA_OK))
        return status;
    wqe.remote = remote.address;
    wqe.rkey = remote.key;
    return gda_run_atomic(data_qp, qp, wqe, operation, old);
}

#endif
