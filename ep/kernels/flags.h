/*
 * The flags that end each dispatch and combine. One work-group makes each of these calls.
 *
 * A flag's upper half is the round. In a dispatch, the lower half has the call's shape, which must
 * agree on all ranks, and the sender's number of tokens.
 */
#ifndef EP_KERNELS_FLAGS_H
#define EP_KERNELS_FLAGS_H

#include "peers.h"

enum {
    EP_TOKEN_BITS = 24,
    EP_SKIPPED = (1 << EP_TOKEN_BITS) - 1, /* in place of the tokens of a masked rank */
};

GDA_FN uint64_t *ep_flag(const struct ep_slot *slot, enum ep_phase phase, unsigned rank)
{
    return (uint64_t *)(slot->base + slot->at.flags) + (size_t)phase * slot->ranks + rank;
}

GDA_FN uint64_t ep_flag_value(const struct ep_call *call, uint64_t round, uint32_t tokens)
{
    uint32_t shape = (call->top_k - 1) | call->words << 4 | (uint32_t)call->format << 6;

    return round << 32 | shape << EP_TOKEN_BITS | tokens;
}

GDA_FN uint64_t ep_round(const struct ep_call *call)
{
    return gda_load(&call->slot.progress->round);
}

/* The last group of a sending kernel calls this, since the others read these when they start. */
GDA_FN void ep_advance(const struct ep_call *call, uint64_t round)
{
    if (gda_thread_id() == 0) {
        gda_store(&call->slot.progress->round, round);
        gda_store(&call->slot.progress->last_phase, call->phase);
    }
}

/* All groups call this. The one that gets true sees what the others wrote and posted. */
GDA_FN bool ep_is_last_group(const struct ep_call *call, bool *elected)
{
    uint64_t *finished = &call->slot.progress->finished_groups;

    gda_sync_group();
    if (gda_thread_id() == 0) {
        gda_release_device();
        *elected = gda_fetch_add(finished, 1) + 1 == gda_group_count();
        if (*elected) {
            gda_store(finished, 0);
            gda_acquire_device();
        }
    }
    gda_sync_group();
    return *elected;
}

/* Sends a flag to this host's ranks and to every holder, with `words` words of this rank's bay. */
GDA_FN void ep_signal(const struct ep_call *call, enum ep_phase phase, uint64_t round,
                      unsigned words)
{
    const struct ep_slot *slot = &call->slot;
    uint64_t *flag = ep_flag(slot, phase, slot->me);
    uint64_t value = ep_flag_value(call, round, call->tokens);

    for (unsigned rank = gda_thread_id(); rank < slot->ranks; rank += gda_group_size()) {
        struct ep_peer peer = slot->peers[rank];

        if (peer.base && !ep_is_masked(slot, rank)) {
            gda_release_system();
            ep_store(slot, rank, flag, value);
        } else if (!peer.base && peer.holder_out == rank) {
            ep_write(slot, rank, ep_choice_words(slot, slot->base, peer.bay_out),
                     ep_choice_words(slot, slot->base, slot->bay), words * sizeof(uint32_t), flag,
                     value);
        }
    }
}

/* Tells a rank that is late, should it go on, not to write here again. */
GDA_FN void ep_evict(const struct ep_slot *slot, unsigned rank)
{
    uint64_t *mask = ep_mask_of(slot, slot->me);

    if (slot->peers[rank].base)
        ep_store(slot, rank, mask, EP_EVICTED);
    else
        ep_write(slot, rank, mask, mask, 0, mask, EP_EVICTED);
}

/*
 * Waits for a flag that `writer` sets, and masks that rank if it dies or is late. The time counts
 * from `start`, and is that many `halves` of the timeout.
 */
GDA_FN bool ep_wait(const struct ep_slot *slot, const uint64_t *flag, uint64_t round,
                    unsigned writer, uint64_t start, unsigned halves)
{
    uint64_t mask = writer == slot->me ? 0 : gda_load_system(ep_mask_of(slot, writer), 8);
    uint64_t limit = slot->timeout_ns / 2 * halves, spent = gda_clock_ns() - start;
    gda_status status;

    if (mask == EP_EVICTED)
        ep_mask(slot, writer, EP_FAULT_EVICTED, GDA_ERR_PEER);
    if (mask != EP_UNMASKED)
        return false;
    status = gda_wait_for(slot->ctx, (const uint32_t *)flag + 1, 4, GDA_EQ, (uint32_t)round,
                          (int)writer, limit > spent ? limit - spent : 0);
    if (status == GDA_ERR_TIMEOUT)
        ep_evict(slot, writer);
    if (status != GDA_OK)
        ep_mask(slot, writer, EP_FAULT_LOST, status);
    return status == GDA_OK;
}

/* Whether a relayed flag says that the holder has given up on its rank, which is then masked. */
GDA_FN bool ep_is_skipped(const struct ep_slot *slot, unsigned rank, uint64_t value)
{
    if ((value & EP_SKIPPED) != EP_SKIPPED)
        return false;
    if (!ep_is_masked(slot, rank))
        ep_mask(slot, rank, EP_FAULT_LOST, GDA_ERR_PEER);
    return true;
}

/* Waits for one rank's flag of ep_signal, and gives its tokens or EP_SKIPPED. */
GDA_FN uint32_t ep_await_rank(const struct ep_call *call, enum ep_phase phase, uint64_t round,
                              unsigned rank, uint64_t start, bool is_relayed)
{
    const struct ep_slot *slot = &call->slot;
    const uint64_t *flag = ep_flag(slot, phase, rank);
    uint64_t value;

    if (!ep_wait(slot, flag, round, is_relayed ? slot->peers[rank].holder_in : rank, start,
                 is_relayed ? 4 : 2))
        return EP_SKIPPED;
    value = gda_load_system(flag, 8);
    if (ep_is_skipped(slot, rank, value))
        return EP_SKIPPED;
    if ((value | EP_SKIPPED) == ep_flag_value(call, round, EP_SKIPPED))
        return value & EP_SKIPPED;
    ep_mask(slot, rank, EP_FAULT_MISMATCH, GDA_ERR_INVALID);
    return EP_SKIPPED;
}

/* Passes a guest's flag to the other ranks of this host. */
GDA_FN void ep_relay_flag(const struct ep_slot *slot, const uint64_t *flag, uint64_t value)
{
    gda_release_system();
    for (unsigned rank = 0; rank < slot->ranks; rank++)
        if (rank != slot->me && slot->peers[rank].base && !ep_is_masked(slot, rank))
            ep_store(slot, rank, flag, value);
}

/*
 * Waits for all flags of ep_signal. Those that come straight from their ranks go first, since other
 * ranks may wait for this one to relay them. Whether a relayed rank is skipped is up to its holder.
 */
GDA_FN void ep_await_ranks(const struct ep_call *call, enum ep_phase phase, uint64_t round)
{
    const struct ep_slot *slot = &call->slot;
    uint64_t start = gda_clock_ns();

    GDA_ROLLED
    for (unsigned pass = 0; pass <= (unsigned)slot->relays; pass++) {
        for (unsigned rank = gda_thread_id(); rank < slot->ranks; rank += gda_group_size()) {
            struct ep_peer peer = slot->peers[rank];
            bool is_relayed = !peer.base && peer.holder_in != slot->me;
            uint32_t tokens;

            if (is_relayed != (pass == 1))
                continue;
            tokens = ep_await_rank(call, phase, round, rank, start, is_relayed);
            if (slot->relays && !peer.base && !is_relayed)
                ep_relay_flag(slot, ep_flag(slot, phase, rank), ep_flag_value(call, round, tokens));
            tokens = tokens == EP_SKIPPED ? 0 : tokens;
            call->tokens_of[rank] = tokens;
            gda_raise_to(&call->tokens_of[slot->ranks], tokens);
        }
        gda_sync_group();
    }
}

/* Ends a dispatch, and fills `tokens_of`. */
GDA_FN void ep_await(const struct ep_call *call, uint64_t round)
{
    if (gda_thread_id() == 0)
        gda_store(&call->tokens_of[call->slot.ranks], 0);
    gda_sync_group();
    ep_await_ranks(call, EP_DISPATCH, round);
}

/* A combine's flags go to this host's ranks, and from each holder to its guests. */
GDA_FN void ep_signal_results(const struct ep_call *call, uint64_t round, bool to_host,
                              bool to_guests)
{
    const struct ep_slot *slot = &call->slot;
    uint64_t *flag = ep_flag(slot, EP_COMBINE, slot->me);

    for (unsigned rank = gda_thread_id(); rank < slot->ranks; rank += gda_group_size()) {
        struct ep_peer peer = slot->peers[rank];

        if (to_host && peer.base && !ep_is_masked(slot, rank)) {
            gda_release_system();
            ep_store(slot, rank, flag, round << 32);
        } else if (to_guests && !peer.base && peer.holder_in == slot->me) {
            ep_write(slot, rank, flag, flag, 0, flag, round << 32);
        }
    }
}

/*
 * A holder may first spend a timeout on a rank of its host, so it gets longer. Twice as long would
 * make the guests of a stalled holder a whole timeout late for their next call, and have them
 * masked.
 */
GDA_FN void ep_await_results(const struct ep_call *call, uint64_t round, bool from_host,
                             bool from_holders)
{
    const struct ep_slot *slot = &call->slot;
    uint64_t start = gda_clock_ns();

    for (unsigned rank = gda_thread_id(); rank < slot->ranks; rank += gda_group_size()) {
        struct ep_peer peer = slot->peers[rank];

        if (peer.base ? from_host : from_holders && peer.holder_out == rank)
            ep_wait(slot, ep_flag(slot, EP_COMBINE, rank), round, rank, start,
                    slot->relays && !peer.base ? 3 : 2);
    }
}

#endif
