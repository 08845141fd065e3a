/*
 * Waits with a timeout of their own. When one ends early it records nothing and breaks no queue, so
 * the caller may wait again.
 */
#ifndef GDASHMEM_INTERNAL_API_TIMED_WAITS_H
#define GDASHMEM_INTERNAL_API_TIMED_WAITS_H

#include <gdashmem/internal/ops/ordering.h>

enum {
    GDA_SPINS_PER_TIMED_CHECK = GDA_GPU_PASS ? 32 : 1,
};

/* Why a wait must end, or GDA_AGAIN. `watched` is a QP to the PE that it depends on, or null. */
GDA_FN gda_status gda_reason_to_stop(uint64_t start, uint64_t timeout_ns, unsigned spins,
                                     const gda_qp *watched)
{
    if (spins % GDA_SPINS_PER_TIMED_CHECK)
        return GDA_AGAIN;
    if (watched && gda_load(&watched->failure))
        return GDA_ERR_PEER;
    if (gda_is_interrupted())
        return GDA_ERR_INTERRUPTED;
    return gda_clock_ns() - start >= timeout_ns ? GDA_ERR_TIMEOUT : GDA_AGAIN;
}

GDA_API gda_status gda_wait_for(const gda_ctx *handle, const void *word, unsigned bytes,
                                gda_compare compare, uint64_t value, int pe, uint64_t timeout_ns)
{
    const gda_ctx *ctx = gda_callers_ctx(handle);
    struct gda_condition condition = {value, compare, GDA_UNSIGNED, bytes};
    uint64_t start = gda_clock_ns(), seen;

    GDA_LOG_CALL("gda_wait_for(%p, %u bytes, PE %d)", word, bytes, pe);
    if (pe != GDA_NO_PEER && !gda_is_pe(ctx, pe))
        return gda_record(ctx->state, gda_fault_of(GDA_ERR_BAD_PE, GDA_OP_WAIT, pe));
    for (unsigned spins = 0;; spins++) {
        /* The word is read last, so what came in time, or before the PE died, counts. */
        gda_status reason = gda_reason_to_stop(start, timeout_ns, spins,
                                               pe == GDA_NO_PEER ? NULL : gda_home_qp(ctx, pe));
        gda_status status = gda_op_watch(ctx, word, condition, true, GDA_OP_WAIT, pe, &seen);

        if (status != GDA_AGAIN || reason != GDA_AGAIN)
            return status != GDA_AGAIN ? status : reason;
        gda_relax(spins);
    }
}

GDA_API gda_status gda_poll_cq_for(gda_qp *qp, uint64_t index, uint64_t timeout_ns)
{
    uint64_t start = gda_clock_ns();

    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_poll_cq_for(PE %d)", qp->pe);
    for (unsigned spins = 0;; spins++) {
        gda_status reason = gda_reason_to_stop(start, timeout_ns, spins, NULL);
        gda_status status = gda_test_cq(qp, index);

        if (status != GDA_AGAIN || reason != GDA_AGAIN)
            return status != GDA_AGAIN ? status : reason;
        gda_relax(spins);
    }
}

GDA_FN gda_status gda_drain_for(gda_qp *qp, uint64_t start, uint64_t timeout_ns)
{
    uint64_t reserved = gda_load(&qp->reserved), spent = gda_clock_ns() - start;

    return gda_load(&qp->completed) < reserved
               ? gda_poll_cq_for(qp, reserved, spent < timeout_ns ? timeout_ns - spent : 0)
               : gda_record_outcome(qp, gda_acquire_nic_writes(qp), GDA_OP_QUIET);
}

/* A read-back follows a drain here, since its wait for room would ignore the timeout. */
GDA_API gda_status gda_quiet_qp_for(gda_qp *data_qp, uint64_t timeout_ns)
{
    if (gda_is_null(data_qp))
        return GDA_ERR_BAD_QUEUE;
    gda_qp *qp = gda_qp_to_drain(data_qp);
    uint64_t start = gda_clock_ns();
    bool has_read_back = false;
    gda_status status;

    while ((status = gda_drain_for(qp, start, timeout_ns)) == GDA_OK && gda_reads_back(qp)) {
        has_read_back = !has_read_back;
        if (has_read_back)
            status = gda_start_read_back(qp);
        else if (gda_atomics_may_be_in_flight(qp))
            qp = qp->atomic_qp;
        else
            break;
        if (status != GDA_OK)
            break;
    }
    gda_release_system();
    return status;
}

#endif
