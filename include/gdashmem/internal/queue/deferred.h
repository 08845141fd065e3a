/*
 * Deferred doorbells. A post with GDA_WR_DEFER publishes its slots as any other does, and leaves
 * them to the next ringer's scan. It rings after all if:
 *
 *   - somebody is ringing, or the last ringer left a backlog: an ordinary post may be behind it;
 *   - it reaches the middle or the end of the ring, so that posts always find room;
 *   - the QP is owned, since the owner's doorbells go unsynchronised with any other wave's.
 *
 * So only a wait for a deferred WQE itself has to ring, and those waits are here.
 */
#ifndef GDASHMEM_INTERNAL_QUEUE_DEFERRED_H
#define GDASHMEM_INTERNAL_QUEUE_DEFERRED_H

#include <gdashmem/internal/queue/engine.h>

GDA_FN bool gda_has_deferred(const gda_qp *qp)
{
    uint64_t deferred = gda_load(&qp->deferred);

    return GDA_UNLIKELY(deferred > gda_load(&qp->completed)) &&
           deferred > gda_ringers_rung(gda_load(&qp->ringers), deferred);
}

GDA_FN gda_outcome gda_ring_published(unsigned provider, gda_qp *qp, gda_lanes lane_group)
{
    gda_outcome outcome = GDA_OK;

    gda_sync_lanes(lane_group);
    if (!gda_must_wait(provider) && gda_leads(lane_group))
        outcome = gda_ring(qp, qp, provider, false, gda_load(&qp->reserved), 0);
    return gda_from_leader32(lane_group, outcome);
}

GDA_FN gda_outcome gda_ring_for_lanes(gda_qp *qp, gda_lanes lane_group)
{
    GDA_RETURN_FOR_PROVIDER(gda_ring_published, qp, lane_group);
}

/* Slots behind one that is still being filled are left to the wave that fills it. */
GDA_FN gda_outcome gda_ring_deferred(gda_qp *qp)
{
    gda_outcome outcome = GDA_OK;
    struct gda_turns turns;

    if (!gda_has_deferred(qp))
        return GDA_OK;
    for (turns = gda_group_lanes((uintptr_t)qp); gda_next_turn(&turns);)
        if (turns.mine)
            outcome = gda_ring_for_lanes(qp, turns.lane_group);
    return outcome;
}

GDA_FN gda_status gda_engine_flush(gda_qp *qp, gda_operation operation)
{
    return gda_record_outcome(qp, gda_ring_deferred(qp), operation);
}

/*
 * Waits for every slot reserved so far. The rung counter would not do as the target: a post may
 * return before another wave has rung for it. Any of the slots may yet turn out to be deferred.
 */
GDA_FN gda_status gda_engine_drain(gda_qp *qp, gda_operation operation)
{
    uint64_t reserved = gda_load(&qp->reserved);
    struct gda_backoff backoff = GDA_ZERO;
    gda_outcome outcome;

    if (gda_load(&qp->completed) >= reserved)
        return GDA_OK;
    while ((outcome = gda_poll_once(qp, gda_provider_of(qp), reserved)) == GDA_AGAIN &&
           (outcome = gda_ring_deferred(qp)) == GDA_OK &&
           (outcome = gda_keep_waiting(qp->state, &backoff)) == GDA_OK)
        continue;
    return gda_record_outcome(qp, outcome, operation);
}

#endif
