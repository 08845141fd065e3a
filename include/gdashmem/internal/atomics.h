/* Atomics on a peer's memory, including those that its NIC lacks. */
#ifndef GDASHMEM_INTERNAL_ATOMICS_H
#define GDASHMEM_INTERNAL_ATOMICS_H

#include <gdashmem/internal/fetch.h>

/* A request with no addresses yet. Masked forms stand in for swap and the bitwise updates. */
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

/* A NIC's atomics and a GPU's are not atomic together, so one provider carries all of a job's. */
GDA_FN gda_qp *gda_qp_for_atomics(gda_qp *qp)
{
    return GDA_UNLIKELY(qp->caps & GDA_CAP_FOREIGN_ATOMICS) ? qp->atomic_qp : qp;
}

GDA_FN bool gda_is_native_atomic(const gda_qp *qp, const struct gda_wqe *wqe)
{
    unsigned needs = (wqe->bytes == 4 ? GDA_CAP_ATOMIC32 : 0) |
                     (wqe->opcode >= GDA_WR_MASKED_FETCH_ADD ? GDA_CAP_MASKED_ATOMICS : 0);

    return (qp->caps & needs) == needs;
}

GDA_FN void gda_discard_result(const gda_qp *qp, struct gda_wqe *wqe)
{
    wqe->local = qp->sink;
    wqe->lkey = qp->buffer_key;
}

/*
 * Any atomic, as compare-swaps on the aligned 64-bit word around it. The other half of that word
 * is written back as it was compared. This waits, so nothing later can overtake it, and the fence
 * flag keeps it behind earlier atomics.
 */
GDA_COLD struct gda_fetched gda_emulate_atomic(gda_qp *qp, struct gda_wqe wqe,
                                               gda_operation operation)
{
    unsigned shift = 8 * (unsigned)(wqe.remote % 8);
    uint64_t field = ~(uint64_t)0 >> (64 - 8 * wqe.bytes) << shift;
    struct gda_wqe attempt = wqe;

    attempt.opcode = GDA_WR_COMPARE_SWAP;
    attempt.flags = GDA_WR_FENCE;
    attempt.bytes = 8;
    attempt.remote -= shift / 8;
    for (uint64_t guess = 0;;) {
        struct gda_fetched word;
        uint64_t old;

        attempt.compare = guess;
        attempt.operand = (guess & ~field) | gda_atomic_outcome(&wqe, (guess & field) >> shift)
                                                 << shift;
        word = gda_fetch(qp, attempt, operation);
        old = (word.value & field) >> shift;
        if (word.status != GDA_OK || word.value == guess || gda_atomic_outcome(&wqe, old) == old) {
            word.value = old;
            return word;
        }
        guess = word.value;
    }
}

/* Runs `wqe` on the peer's copy of `symmetric`. With `old` null it does not wait. */
GDA_FN gda_status gda_op_atomic(gda_qp *data_qp, void *symmetric, struct gda_wqe wqe,
                                gda_operation operation, uint64_t *old)
{
    gda_qp *qp = gda_qp_for_atomics(data_qp);
    unsigned provider = gda_provider_of(qp);
    struct gda_fetched fetched = {0, GDA_OK};
    struct gda_span remote;
    uint64_t index;

    if (old)
        *old = 0;
    if (GDA_UNLIKELY(wqe.bytes != 4 && wqe.bytes != 8))
        return gda_refuse(qp, GDA_ERR_INVALID, operation, symmetric, wqe.bytes);
    fetched.status = gda_find_remote_word(qp, symmetric, wqe.bytes, operation, &remote);
    if (GDA_UNLIKELY(fetched.status != GDA_OK))
        return fetched.status;
    wqe.remote = remote.address;
    wqe.rkey = remote.key;

    /* The caller's stores to this peer did not go through the queue that the atomic takes. */
    if (qp != data_qp)
        gda_release_system();

    if (gda_provider_has(provider, atomic)) {
        fetched.status = gda_provider_call(provider, atomic, &wqe, &fetched.value);
        fetched.status = gda_checked(qp, fetched.status, operation);
    } else if (!gda_is_native_atomic(qp, &wqe)) {
        fetched = gda_emulate_atomic(qp, wqe, operation);
    } else if (old) {
        fetched = gda_fetch(qp, wqe, operation);
    } else {
        gda_discard_result(qp, &wqe);
        fetched.status = gda_engine_post(qp, provider, &wqe, NULL, operation, &index);
    }
    if (old)
        *old = fetched.value;
    return fetched.status;
}

#endif
