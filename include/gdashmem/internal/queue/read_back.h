/*
 * Ordering between the NICs of a PE that has several.
 *
 * A write's CQE says that the peer's NIC has the data, which may still be on its way to memory.
 * That NIC's later requests stay behind it, but another NIC's do not. A read through the same NIC
 * returns only after its earlier writes have landed. So before anything may rely on a QP's writes,
 * the library reads 8 bytes back on that QP.
 */
#ifndef GDASHMEM_INTERNAL_QUEUE_READ_BACK_H
#define GDASHMEM_INTERNAL_QUEUE_READ_BACK_H

#include <gdashmem/internal/queue/engine.h>

GDA_FN bool gda_reads_back(const gda_qp *qp)
{
    return GDA_UNLIKELY(qp->caps & GDA_CAP_READS_BACK);
}

/*
 * It reads the last word before the peer's heap, so that it takes the heap's path across PCIe.
 * Nobody uses the value, so the read needs no flush, and later writes may pass it.
 */
GDA_FN gda_outcome gda_post_read_back(unsigned provider, gda_qp *qp)
{
    struct gda_reservation reservation;
    struct gda_wqe wqe = GDA_ZERO;
    gda_outcome outcome;
    unsigned slots;

    wqe.opcode = GDA_WR_READ;
    wqe.bytes = 8;
    slots = gda_provider_call(provider, wqe_slots, &wqe);
    outcome = gda_engine_reserve(qp, provider, GDA_SINGLE_LANE, 0, slots, slots, &reservation);
    if (outcome != GDA_OK)
        return outcome;
    wqe.remote = qp->remote_heap - 8;
    wqe.rkey = qp->rkey;
    wqe.local = qp->sink;
    wqe.lkey = qp->buffer_key;
    gda_raise_to(&qp->read_back, reservation.first + slots);
    gda_engine_fill(&reservation, qp, provider, wqe);
    return gda_engine_publish(&reservation, qp, provider, slots > 1 ? GDA_WQE_MULTI_SLOT : 0);
}

GDA_FN bool gda_lacks_read_back(const gda_qp *qp)
{
    return gda_load(&qp->reserved) > gda_load(&qp->read_back);
}

GDA_FN gda_outcome gda_read_back_to(unsigned provider, gda_qp *qp, bool always)
{
    gda_outcome outcome = GDA_OK;
    struct gda_turns turns;

    GDA_ASSUME(!gda_must_wait(provider));
    for (turns = gda_group_lanes(gda_lane_id()); gda_next_turn(&turns);)
        if (turns.mine && (always || gda_lacks_read_back(qp)))
            outcome = gda_post_read_back(provider, qp);
    return outcome;
}

/*
 * Unless `always`, it posts nothing if the QP's last WQE is a read-back. Every kernel with an
 * atomic or a quiet pays for its registers, so each lane posts alone, and the wait is another call.
 */
GDA_COLD gda_outcome gda_read_back(gda_qp *qp, bool always)
{
    GDA_RETURN_FOR_PROVIDER(gda_read_back_to, qp, always);
}

GDA_COLD gda_outcome gda_await_read_back(gda_qp *qp)
{
    return gda_await(qp, gda_provider_of(qp), gda_load(&qp->read_back));
}

/* Returns once all that the QP has carried is in the peer's memory. */
GDA_FN gda_status gda_await_placement(gda_qp *qp, gda_operation operation)
{
    gda_outcome outcome = gda_read_back(qp, false);

    if (outcome == GDA_OK)
        outcome = gda_await_read_back(qp);
    return gda_record_outcome(qp, outcome, operation);
}

/* Call before a drain, which is left to say what has become of a QP that has failed. */
GDA_FN gda_status gda_start_read_back(gda_qp *qp)
{
    if (!gda_reads_back(qp) || gda_load(&qp->failure) || !gda_lacks_read_back(qp))
        return GDA_OK;
    return gda_record_outcome(qp, gda_read_back(qp, false), GDA_OP_POST);
}

/*
 * The atomics of a QP on a further NIC take `atomic_qp`, which has traffic of its own. A fence or a
 * quiet of the first waits for the second only if that has had a read or an atomic since its last
 * read-back. It starts another then, and waits while one is in flight.
 */
GDA_FN bool gda_atomics_lack_read_back(const gda_qp *qp)
{
    return qp->caps & GDA_CAP_FURTHER_NIC &&
           gda_load(&qp->atomic_qp->last_fetch) > gda_load(&qp->atomic_qp->read_back);
}

GDA_FN bool gda_read_back_is_in_flight(const gda_qp *qp)
{
    return gda_load(&qp->read_back) > gda_load(&qp->completed);
}

GDA_FN bool gda_atomics_may_be_in_flight(const gda_qp *qp)
{
    return gda_atomics_lack_read_back(qp) ||
           (qp->caps & GDA_CAP_FURTHER_NIC && gda_read_back_is_in_flight(qp->atomic_qp));
}

#endif
