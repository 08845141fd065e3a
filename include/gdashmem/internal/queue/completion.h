/* The queue engine, completion side: the only code that consumes CQEs. */
#ifndef GDASHMEM_INTERNAL_QUEUE_COMPLETION_H
#define GDASHMEM_INTERNAL_QUEUE_COMPLETION_H

#include <gdashmem/internal/base/fault.h>
#include <gdashmem/internal/queue/dispatch.h>

/*
 * Polls a CQ that has one poller at a time. CQ doorbells must not go backwards, and CQEs are
 * returned before their send slots are, so that the CQ cannot overflow. A poller that finds the
 * lock taken does not wait for it, since the holder is making the same progress.
 */
GDA_FN void gda_poll_locked(gda_qp *qp, unsigned provider, struct gda_progress *progress)
{
    bool has_doorbell = gda_provider_has(provider, ring_cq_db);
    uint64_t before;

    if (gda_load(&qp->polling) || gda_swap(&qp->polling, 1))
        return;
    if (qp->caps & GDA_CAP_DB_NEEDS_NO_ACQUIRE)
        gda_acquire_counters();
    else
        gda_acquire_device();
    progress->completed = before = gda_load(&qp->completed);
    if (has_doorbell)
        progress->cursor = before = gda_load(&qp->cq_cursor);
    gda_provider_call(provider, poll_cq, qp, progress);
    if ((has_doorbell ? progress->cursor : progress->completed) != before) {
        if (has_doorbell) {
            gda_provider_call(provider, ring_cq_db, qp, progress->cursor);
            gda_store(&qp->cq_cursor, progress->cursor);
            gda_release_to_nic(qp->caps & GDA_CAP_DEVICE_MEMORY);
        }
        gda_store(&qp->completed, progress->completed);
        gda_release_device();
    }
    gda_store(&qp->polling, 0);
}

/*
 * A gda_status, with the provider's code above its low byte. The engine passes one up to a single
 * place that records it: on a GPU each call in a loop would cost registers.
 */
typedef uint32_t gda_outcome;

GDA_FN gda_status gda_record_outcome(gda_qp *qp, gda_outcome outcome, gda_operation operation)
{
    if (GDA_LIKELY(outcome <= GDA_AGAIN))
        return (gda_status)outcome;
    /* These two hold no slot and no buffer, so they can be called again. */
    if (gda_is_interrupt(outcome) && (operation == GDA_OP_POLL || operation == GDA_OP_QUIET))
        return gda_record(qp->state, gda_fault_of(GDA_ERR_INTERRUPTED, operation, qp->pe));
    gda_fail_queue(qp, (gda_status)(outcome & 0xff), operation, outcome >> 8,
                   gda_load(&qp->reserved));
    return (gda_status)(outcome & 0xff);
}

/* Polls the CQ once. GDA_AGAIN if a slot below `target` is still in flight. */
GDA_FN gda_outcome gda_poll_once(gda_qp *qp, unsigned provider, uint64_t target)
{
    uint64_t known = gda_load(&qp->completed);
    gda_outcome failure = (gda_outcome)gda_load(&qp->failure);
    struct gda_progress progress = {known, 0, 0};

    if (gda_provider_has(provider, ring_cq_db) || gda_provider_has(provider, single_poller)) {
        if (known < target)
            gda_poll_locked(qp, provider, &progress);
    } else {
        gda_provider_call(provider, poll_cq, qp, &progress);
        if (progress.completed > known)
            gda_raise_to(&qp->completed, progress.completed);
    }
    if (progress.completed >= target)
        return GDA_OK;
    if (GDA_UNLIKELY(failure))
        return failure;
    return GDA_UNLIKELY(progress.error) ? progress.error << 8 | GDA_ERR_COMPLETION
                                        : (gda_outcome)GDA_AGAIN;
}

GDA_FN gda_outcome gda_await(gda_qp *qp, unsigned provider, uint64_t target)
{
    struct gda_backoff backoff = GDA_ZERO;
    gda_outcome outcome;

    do
        outcome = gda_poll_once(qp, provider, target);
    while (outcome == GDA_AGAIN && (outcome = gda_keep_waiting(qp->state, &backoff)) == GDA_OK);
    return outcome;
}

GDA_FN gda_status gda_engine_test(gda_qp *qp, uint64_t target, gda_operation operation)
{
    return gda_record_outcome(qp, gda_poll_once(qp, gda_provider_of(qp), target), operation);
}

#endif
