/* The barrier between two calls of the same kind on a slot. */
#ifndef EP_KERNELS_BARRIER_H
#define EP_KERNELS_BARRIER_H

#include "flags.h"

/* The first pass goes to this host's ranks and to the holders, or the second to the guests. */
GDA_FN void ep_signal_barrier(const struct ep_slot *slot, uint64_t round, bool as_combine,
                              unsigned pass)
{
    uint64_t *flag = ep_flag(slot, EP_BARRIER, slot->me);

    for (unsigned rank = gda_thread_id(); rank < slot->ranks; rank += gda_group_size()) {
        struct ep_peer peer = slot->peers[rank];

        if (peer.base && pass == 0 && !ep_is_masked(slot, rank)) {
            gda_release_system();
            ep_store(slot, rank, flag, round << 32);
        } else if (!peer.base && pass == (unsigned)as_combine &&
                   (as_combine ? peer.holder_in == slot->me : peer.holder_out == rank)) {
            ep_write(slot, rank, flag, flag, 0, flag, round << 32);
        }
    }
}

/* The second pass is for what holders send: their own flags, or those that they relay. */
GDA_FN void ep_await_barrier(const struct ep_slot *slot, uint64_t round, bool as_combine,
                             unsigned pass, uint64_t start)
{
    for (unsigned rank = gda_thread_id(); rank < slot->ranks; rank += gda_group_size()) {
        struct ep_peer peer = slot->peers[rank];
        const uint64_t *flag = ep_flag(slot, EP_BARRIER, rank);
        bool is_second = !peer.base && (as_combine || peer.holder_in != slot->me), is_heard;

        if (is_second != (pass == 1) || (is_second && as_combine && peer.holder_out != rank))
            continue;
        is_heard = ep_wait(slot, flag, round, pass && !as_combine ? peer.holder_in : rank, start,
                           !pass        ? 2
                           : as_combine ? 3
                                        : 4) &&
                   !ep_is_skipped(slot, rank, gda_load_system(flag, 8));
        if (slot->relays && !pass && !peer.base)
            ep_relay_flag(slot, flag, round << 32 | (is_heard ? 0 : EP_SKIPPED));
    }
}

/*
 * Stands in for the flags of the call that was left out. On the rail, a dispatch overwrites what
 * all ranks of a holder's host read. A dispatch's flags would not bring word from those whose own
 * holder is masked, so the holder waits for its host and answers for it, as in a combine.
 *
 * Both ways share one post and one wait, since each inlined copy of those spills registers.
 */
GDA_FN void ep_barrier(const struct ep_call *call, uint64_t round)
{
    const struct ep_slot *slot = &call->slot;
    bool as_combine = slot->relays && call->phase == EP_DISPATCH;
    uint64_t start = 0;

    GDA_ROLLED
    for (unsigned pass = 0; pass <= (unsigned)slot->relays; pass++) {
        ep_signal_barrier(slot, round, as_combine, pass);
        if (pass == 0 || as_combine)
            start = gda_clock_ns();
        ep_await_barrier(slot, round, as_combine, pass, start);
        gda_sync_group();
    }
}

/*
 * All groups of a sending kernel call this first, for their round. If the slot's last call was of
 * the same phase, other ranks may still be reading its buffers, and the first group to arrive runs
 * a barrier.
 */
GDA_FN uint64_t ep_begin(const struct ep_call *call, bool *elected)
{
    struct ep_progress *progress = call->slot.progress;
    uint64_t round = ep_round(call) + 1;

    if (GDA_LIKELY(gda_load(&progress->last_phase) != (uint64_t)call->phase))
        return round;
    if (gda_thread_id() == 0)
        *elected = gda_swap(&progress->barrier_claimed, round) != round;
    gda_sync_group();
    if (*elected)
        ep_barrier(call, round);
    if (gda_thread_id() == 0) {
        if (*elected) {
            gda_release_device();
            gda_store(&progress->barrier_passed, round);
        }
        for (unsigned spins = 0; gda_load(&progress->barrier_passed) != round; spins++)
            gda_relax(spins);
        gda_acquire_device();
    }
    gda_sync_group();
    return round;
}

#endif
