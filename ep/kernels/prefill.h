/* What prefill adds to a dispatch: counting the rows beforehand, and giving each its position. */
#ifndef EP_KERNELS_PREFILL_H
#define EP_KERNELS_PREFILL_H

#include "dispatch.h"
#include "flags.h"

/* The tally has a word for each expert, and then for each rank. */
GDA_FN unsigned ep_tally_of_rank(const struct ep_slot *slot, unsigned rank)
{
    return slot->ranks * slot->local_experts + rank;
}

/* The token's choices that are on a rank. */
GDA_FN uint32_t ep_choices_on(const struct ep_call *call, size_t token, unsigned rank)
{
    uint64_t first = (uint64_t)rank * call->slot.local_experts;
    uint32_t chosen = 0;

    for (unsigned k = 0; k < call->top_k; k++) {
        uint64_t expert = (uint64_t)call->experts[token * call->top_k + k];

        chosen |=
            (uint32_t)(expert < call->slot.experts && expert - first < call->slot.local_experts)
            << k;
    }
    return chosen;
}

GDA_FN void ep_tally_choices(const struct ep_call *call)
{
    const struct ep_slot *slot = &call->slot;

    for (size_t at = gda_global_id(); at < (size_t)call->tokens * call->top_k;
         at += gda_global_size()) {
        unsigned token = (unsigned)at / call->top_k, k = (unsigned)at % call->top_k;
        int32_t expert = ep_checked_expert(call, token, k);

        if (expert == EP_NONE)
            continue;
        ep_add(&slot->tally[expert], 1);
        if (gda_lowest_bit(ep_choices_on(call, token, ep_rank_of(slot, expert))) == k)
            ep_add(&slot->tally[ep_tally_of_rank(slot, ep_rank_of(slot, expert))], 1);
    }
}

GDA_FN uint32_t ep_tally_from(const struct ep_call *call, unsigned rank, unsigned word)
{
    const struct ep_slot *slot = &call->slot;
    struct ep_peer peer = slot->peers[rank];

    if (!call->tokens_of[rank])
        return 0;
    return ep_choice_words(slot, peer.holders_base, peer.bay_in)[word];
}

GDA_FN void ep_sum_tallies(const struct ep_call *call)
{
    const struct ep_slot *slot = &call->slot;
    uint32_t *starts = slot->summary + EP_SUMMARY_STARTS, *expert_rows = starts + slot->ranks + 1;

    for (unsigned rank = gda_thread_id(); rank < slot->ranks; rank += gda_group_size())
        starts[rank + 1] = ep_tally_from(call, rank, ep_tally_of_rank(slot, slot->me));
    for (unsigned local = gda_thread_id(); local < slot->local_experts; local += gda_group_size()) {
        uint32_t rows = 0;

        for (unsigned rank = 0; rank < slot->ranks; rank++)
            rows += ep_tally_from(call, rank, slot->me * slot->local_experts + local);
        expert_rows[local] = rows;
    }
    gda_sync_group();
}

/*
 * One group sends the tally as if it were a dispatch's choices, and sums up what the others sent.
 * On the rail a second pass spreads the most tokens: a host that has lost a rank does not hear that
 * rank's guests, yet must run as many chunks.
 */
GDA_FN void ep_exchange_counts(struct ep_call call, uint64_t round)
{
    const struct ep_slot *slot = &call.slot;
    unsigned words = ep_tally_of_rank(slot, slot->ranks);
    uint32_t *starts = slot->summary + EP_SUMMARY_STARTS;

    for (unsigned i = gda_thread_id(); i < words; i += gda_group_size()) {
        ep_own_choice(&call, 0, 0)[i] = slot->tally[i];
        slot->tally[i] = 0;
    }
    if (gda_thread_id() == 0)
        gda_store(&call.tokens_of[slot->ranks], 0);
    gda_sync_group();
    ep_advance(&call, round);
    GDA_ROLLED
    for (unsigned pass = 0; pass <= (unsigned)slot->relays; pass++) {
        enum ep_phase phase = pass ? EP_AGREEMENT : EP_DISPATCH;

        ep_signal(&call, phase, round, pass ? 0 : words);
        gda_sync_group();
        ep_await_ranks(&call, phase, round);
        if (pass == 0)
            ep_sum_tallies(&call);
        call.tokens = (uint32_t)gda_load(&call.tokens_of[slot->ranks]);
    }
    if (gda_thread_id() != 0)
        return;
    slot->summary[EP_SUMMARY_MOST_TOKENS] = call.tokens;
    for (unsigned rank = 0; rank < slot->ranks; rank++)
        starts[rank + 1] += starts[rank];
}

/* Counts the threads that pass true: those below the caller, and all. It uses the batch's memory.
 */
GDA_FN unsigned ep_count_below(struct ep_batch *batch, bool counts, unsigned *total)
{
    gda_lanes lanes = gda_ballot(gda_wave_lanes(), counts);
    unsigned below = gda_count_bits(lanes & (((gda_lanes)1 << gda_lane_id()) - 1));

    if (gda_lane_id() == 0)
        batch->items[gda_wave_id()].chosen = gda_count_bits(lanes);
    gda_sync_group();
    *total = 0;
    for (unsigned wave = 0; wave < ep_waves(); wave++) {
        below += wave < gda_wave_id() ? batch->items[wave].chosen : 0;
        *total += batch->items[wave].chosen;
    }
    gda_sync_group();
    return below;
}

/* A group numbers the rows for one rank, going on from the last chunk. */
GDA_FN void ep_number_rows(const struct ep_call *call, struct ep_batch *batch)
{
    const struct ep_slot *slot = &call->slot;

    for (unsigned rank = gda_group_count() - 1 - gda_group_id(); rank < slot->ranks;
         rank += gda_group_count()) {
        unsigned sent = call->is_first_chunk ? 0 : slot->sent[rank], total;

        for (unsigned first = 0; first < call->tokens; first += gda_group_size(), sent += total) {
            unsigned token = first + gda_thread_id();
            uint32_t chosen = token < call->tokens ? ep_choices_on(call, token, rank) : 0;
            uint32_t position = sent + ep_count_below(batch, chosen != 0, &total);

            for (; chosen; chosen &= chosen - 1, position = (uint32_t)EP_NONE)
                ep_own_choice(call, token, gda_lowest_bit(chosen))[EP_WORD_POSITION] = position;
        }
        if (gda_thread_id() == 0 && call->tokens)
            slot->sent[rank] = sent;
    }
}

#endif
