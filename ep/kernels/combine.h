/*
 * Combine: results go into the outbox, and `places` says where each is. The holder reads them
 * there. If the weights are known, each rank on the way sums its parts of a token, and the sum
 * stands in for the first of their choices.
 */
#ifndef EP_KERNELS_COMBINE_H
#define EP_KERNELS_COMBINE_H

#include "dispatch.h"

GDA_FN bool ep_sums_early(const struct ep_slot *slot)
{
    return slot->mode != GDA_EP_DECODE_LATE_WEIGHTS;
}

/* Fills the items' own rows from the chosen ones. */
GDA_FN void ep_pack_results(const struct ep_slot *slot, const struct ep_batch *batch,
                            const struct ep_cursor *cursor)
{
    unsigned bytes = (unsigned)ep_row_bytes(slot);

    EP_FOR_EACH_PIECE (i, offset, *cursor, bytes) {
        if (!ep_sums_early(slot))
            ep_gather(&batch->items[i], offset, bytes);
        else if (batch->items[i].chosen)
            ep_sum(&batch->items[i], offset, bytes);
    }
}

/* Where ep_pack_results put the row for choice `k`, or null if it has none. */
GDA_FN char *ep_packed(const struct ep_slot *slot, const struct ep_item *item, unsigned k)
{
    if (!item->rows[k])
        return NULL;
    if (ep_sums_early(slot))
        return k == gda_lowest_bit(item->chosen) ? item->row : NULL;
    return ep_gathered(item, k, (unsigned)ep_row_bytes(slot));
}

GDA_FN void ep_return(const struct ep_slot *slot, const struct ep_item *item, unsigned k,
                      const char *row)
{
    ep_write(slot, item->rank, ep_returned(slot, item->token, k), row, ep_row_bytes(slot), NULL, 0);
}

GDA_FN void ep_find_result(const struct ep_call *call, struct ep_item *item, unsigned number,
                           unsigned k)
{
    const struct ep_slot *slot = &call->slot;
    unsigned rank = (number + slot->me) % slot->ranks, token = number / slot->ranks;
    struct ep_choice choice = *ep_choice_of(call, rank, token, k);
    bool exists = token < call->tokens_of[rank] && choice.row != EP_NONE;

    item->rows[k] = exists ? (char *)call->in + (size_t)choice.row * ep_row_bytes(slot) : NULL;
    item->weights[k] = choice.weight;
    if (k != 0)
        return;
    item->rank = rank;
    item->token = token;
    item->row = slot->base + slot->at.outbox +
                ((size_t)rank * slot->max_tokens + token) * slot->outbox_rows * ep_row_bytes(slot);
}

GDA_FN void ep_send_results(const struct ep_call *call, struct ep_batch *batch)
{
    const struct ep_slot *slot = &call->slot;

    for (struct ep_cursor cursor = ep_all_tokens(call); ep_next_batch(&cursor);) {
        EP_FOR_EACH_CHOICE (i, k, cursor, call->top_k)
            ep_find_result(call, &batch->items[i], ep_number(&cursor, i), k);
        ep_gather_choices(batch, &cursor, call->top_k);
        if (!call->in_place)
            ep_pack_results(slot, batch, &cursor);
        if (slot->has_network && !slot->relays)
            gda_sync_group();
        EP_FOR_EACH_CHOICE (i, k, cursor, call->top_k) {
            const struct ep_item *item = &batch->items[i];
            const char *row = call->in_place ? item->rows[k] : ep_packed(slot, item, k);

            if (slot->relays || slot->peers[item->rank].base)
                *ep_place(slot, slot->base, item->rank, item->token, k) =
                    row ? row - slot->base : 0;
            else if (row)
                ep_return(slot, item, k, row);
        }
    }
}

/* A mapped rank's result for a choice, or null. A masked rank's is zero. */
GDA_FN char *ep_mapped_result(const struct ep_slot *slot, unsigned from, unsigned rank,
                              unsigned token, unsigned k)
{
    char *base = slot->peers[from].base;
    int64_t place;

    if (ep_is_masked(slot, from))
        return slot->base + slot->at.zeros;
    place = *ep_place(slot, base, rank, token, k);
    return place ? base + place : NULL;
}

GDA_FN void ep_find_relayed(const struct ep_call *call, struct ep_item *item, unsigned number,
                            unsigned k)
{
    const struct ep_slot *slot = &call->slot;
    unsigned rank = slot->guests[number % slot->guest_count], token = number / slot->guest_count;
    int32_t expert =
        token < call->tokens_of[rank] ? ep_choice_of(call, rank, token, k)->expert : EP_NONE;

    item->rows[k] = NULL;
    item->weights[k] = 1;
    if (expert >= 0 && slot->peers[ep_rank_of(slot, expert)].base)
        item->rows[k] = ep_mapped_result(slot, ep_rank_of(slot, expert), rank, token, k);
    if (k != 0)
        return;
    item->rank = rank;
    item->token = token;
    item->row = slot->base + slot->at.relayed +
                ((size_t)slot->peers[rank].bay_in * slot->max_tokens + token) * slot->relayed_rows *
                    ep_row_bytes(slot);
}

/* Sends this host's results to the guests. */
GDA_FN void ep_relay_results(const struct ep_call *call, struct ep_batch *batch)
{
    const struct ep_slot *slot = &call->slot;
    unsigned total = (unsigned)call->tokens_of[slot->ranks] * slot->guest_count;

    for (struct ep_cursor cursor = ep_cursor_over(total); ep_next_batch(&cursor);) {
        EP_FOR_EACH_CHOICE (i, k, cursor, call->top_k)
            ep_find_relayed(call, &batch->items[i], ep_number(&cursor, i), k);
        ep_gather_choices(batch, &cursor, call->top_k);
        ep_pack_results(slot, batch, &cursor);
        gda_sync_group();
        EP_FOR_EACH_CHOICE (i, k, cursor, call->top_k)
            if (ep_packed(slot, &batch->items[i], k))
                ep_return(slot, &batch->items[i], k, ep_packed(slot, &batch->items[i], k));
    }
}

/* The weight of a choice, with those of its repeats. */
GDA_FN float ep_late_weight(const struct ep_call *call, unsigned token, unsigned k)
{
    const float *weights = call->weights + token * call->top_k;
    float weight = weights[k];

    for (unsigned later = k + 1; later < call->top_k; later++)
        if (ep_choice_of(call, call->slot.me, token, later)->expert == EP_SAME_AS - (int32_t)k)
            weight += weights[later];
    return weight;
}

/* The key is the holder that wrote the row, if it came through the NIC. */
GDA_FN void ep_find_part(const struct ep_call *call, struct ep_item *item, unsigned token,
                         unsigned k)
{
    const struct ep_slot *slot = &call->slot;
    int32_t expert = ep_choice_of(call, slot->me, token, k)->expert;
    unsigned rank = ep_rank_of(slot, expert);

    if (k == 0)
        item->row = call->out + token * ep_row_bytes(slot);
    item->rows[k] = NULL;
    item->keys[k] = EP_NONE;
    item->weights[k] = ep_sums_early(slot) ? 1 : ep_late_weight(call, token, k);
    if (expert < 0)
        return;
    if (slot->peers[rank].base) {
        item->rows[k] = ep_mapped_result(slot, rank, slot->me, token, k);
    } else if (!ep_is_masked(slot, slot->peers[rank].holder_out)) {
        item->rows[k] = ep_returned(slot, token, k);
        item->keys[k] = (int32_t)slot->peers[rank].holder_out;
    }
}

GDA_FN void ep_receive_results(const struct ep_call *call, struct ep_batch *batch)
{
    const struct ep_slot *slot = &call->slot;
    unsigned bytes = (unsigned)ep_row_bytes(slot);

    for (struct ep_cursor cursor = ep_cursor_over(call->tokens); ep_next_batch(&cursor);) {
        EP_FOR_EACH_CHOICE (i, k, cursor, call->top_k)
            ep_find_part(call, &batch->items[i], ep_number(&cursor, i), k);
        if (slot->has_network && ep_sums_early(slot)) {
            gda_sync_group();
            EP_FOR_EACH_CHOICE (i, k, cursor, call->top_k)
                if (batch->items[i].keys[k] != EP_NONE && !ep_is_first(&batch->items[i], k))
                    batch->items[i].rows[k] = NULL;
        }
        ep_gather_choices(batch, &cursor, call->top_k);
        EP_FOR_EACH_PIECE (i, offset, cursor, bytes)
            ep_sum(&batch->items[i], offset, bytes);
    }
}

#endif
