/*
 * The two structures through which waves agree on who rings the doorbell: the `ringers` word and
 * the `marks` bitmap. The host initialises them, and engine.h has the protocol.
 */
#ifndef GDASHMEM_INTERNAL_QUEUE_RING_STATE_H
#define GDASHMEM_INTERNAL_QUEUE_RING_STATE_H

#include <gdashmem/queue.h>

/*
 * gda_qp.ringers:
 *
 *   63..32  the low half of the first slot not rung yet
 *   31      a ringer has the turn
 *   30      the last ringer stopped short of the reserved counter, so marks may lie past a gap
 *   29..0   how many have joined since the last turn began; the first of them has the next
 */
#define GDA_RINGERS_BUSY ((uint64_t)1 << 31)
#define GDA_RINGERS_BACKLOG ((uint64_t)1 << 30)

GDA_SHARED_FN uint64_t gda_ringers(uint64_t rung, uint64_t flags, unsigned count)
{
    return rung << 32 | flags | count;
}

GDA_SHARED_FN unsigned gda_ringers_count(uint64_t ringers)
{
    return (unsigned)(ringers & (GDA_RINGERS_BACKLOG - 1));
}

/* Whether every post that has returned is rung, unless it was deferred. */
GDA_SHARED_FN bool gda_ringers_are_idle(uint64_t ringers)
{
    return !(uint32_t)ringers;
}

/* The 64-bit index of the first slot that is not rung, given any index within 2^31 of it. */
GDA_SHARED_FN uint64_t gda_ringers_rung(uint64_t ringers, uint64_t nearby)
{
    return nearby + (uint64_t)(int64_t)(int32_t)((uint32_t)(ringers >> 32) - (uint32_t)nearby);
}

/* A word of the bitmap, for a queue on which all slots below `counter` are marked, and no other. */
GDA_SHARED_FN uint64_t gda_seed_marks(uint64_t counter, unsigned depth, unsigned word)
{
    unsigned position = (unsigned)counter & (depth - 1);
    uint64_t this_lap = 0;

    if (position / 64 > word)
        this_lap = ~(uint64_t)0;
    else if (position / 64 == word)
        this_lap = ((uint64_t)1 << position % 64) - 1;
    return counter & depth ? ~this_lap : this_lap;
}

/*
 * Starts an idle queue at its `reserved` counter. `marks` is where the caller can write its bitmap.
 */
GDA_SHARED_FN void gda_seed_queue(gda_qp *qp, uint64_t *marks)
{
    qp->completed = qp->reserved;
    qp->ringers = gda_ringers(qp->reserved, 0, 0);
    for (unsigned word = 0; word < qp->depth / 64; word++)
        marks[word] = gda_seed_marks(qp->reserved, qp->depth, word);
}

#endif
