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

/* Whether the rows are sent in place. A sum of one row saves no bytes, so it need not be made. */
GDA_FN bool ep_stays(const struct ep_slot *slot, const struct ep_item *item)
{
    return item->may_stay && (!ep_sums_early(slot) || ep_has_one_row(item));
}

/* Fills the items' own rows from the chosen ones. */
GDA_FN void ep_pack_results(const struct ep_slot *slot, const struct ep_batch *batch,
                            const struct ep_cursor *cursor)
{
    unsigned bytes = (unsigned)ep_row_bytes(slot);

    EP_FOR_EACH_PIECE (i, offset, *cursor, bytes) {
        const struct ep_item *item = &batch->items[i];

        if (!item->chosen || ep_stays(slot, item))
            continue;
        if (ep_sums_early(slot))
            ep_sum(item, offset, bytes);
        else
            ep_gather(item, offset, bytes);
    }
}

/* Where ep_pack_results put the row for choice `k`, or null if it has none. */
GDA_FN char *ep_packed(const struct ep_slot *slot, const struct ep_item *item, unsigned k)
{
    if (!item->rows[k] || ep_stays(slot, item))
        return item->rows[k];
    if (ep_sums_early(slot))
        return k == gda_lowest_bit(item->chosen) ? item->row : NULL;
    return ep_gathered(item, k, (unsigned)ep_row_bytes(slot));
}

GDA_FN void ep_return(const struct ep_slot *slot, const struct ep_item *item, unsigned k,
                      const char *row)
{
    ep_write(slot, item->rank, ep_returned(slot, item->token, k), row, ep_row_bytes(slot), NULL, 0);
}

/* Whether a rank of this host reads the results for `rank`. Otherwise the NIC sends them. */
GDA_FN bool ep_is_read_here(const struct ep_slot *slot, unsigned rank)
{
    return !slot->has_network || slot->relays || slot->peers[rank].base;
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
    item->may_stay = call->in_place && (!ep_sums_early(slot) || ep_is_read_here(slot, rank));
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
        if (!call->in_place || ep_sums_early(slot))
            ep_pack_results(slot, batch, &cursor);
        if (slot->has_network && !slot->relays)
            gda_sync_group();
        EP_FOR_EACH_CHOICE (i, k, cursor, call->top_k) {
            const struct ep_item *item = &batch->items[i];
            const char *row = ep_packed(slot, item, k);
            int tag = ep_sums_early(slot) && ep_stays(slot, item) ? EP_UNWEIGHTED : 0;

            if (ep_is_read_here(slot, item->rank))
                *ep_place(slot, slot->base, item->rank, item->token, k) =
                    row ? row - slot->base + tag : 0;
            else if (row)
                ep_return(slot, item, k, row);
        }
    }
}

/* Looks up a choice's result on a mapped rank. A masked rank's is zero. */
GDA_FN void ep_find_mapped(const struct ep_slot *slot, struct ep_item *item, unsigned rank,
                           unsigned token, unsigned k, struct ep_choice choice)
{
    unsigned owner = ep_rank_of(slot, choice.expert);
    char *base = slot->peers[owner].base;
    int64_t place;

    if (ep_is_masked(slot, owner)) {
        item->rows[k] = slot->base + slot->at.zeros;
        return;
    }
    place = *ep_place(slot, base, rank, token, k);
    item->rows[k] = place ? base + (place & ~(int64_t)EP_UNWEIGHTED) : NULL;
    if (place & EP_UNWEIGHTED)
        item->weights[k] = choice.weight;
}

GDA_FN void ep_find_relayed(const struct ep_call *call, struct ep_item *item, unsigned number,
                            unsigned k)
{
    const struct ep_slot *slot = &call->slot;
    unsigned rank = slot->guests[number % slot->guest_count], token = number / slot->guest_count;
    struct ep_choice choice = *ep_choice_of(call, rank, token, k);

    item->rows[k] = NULL;
    item->weights[k] = 1;
    if (token < call->tokens_of[rank] && choice.expert >= 0 &&
        slot->peers[ep_rank_of(slot, choice.expert)].base)
        ep_find_mapped(slot, item, rank, token, k, choice);
    if (k != 0)
        return;
    item->rank = rank;
    item->token = token;
    item->may_stay = false;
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

/*
 * The key is the holder, if the row comes through the NIC. It is set even if that is masked:
 * another slot's kernel may mask it meanwhile, and a later choice must not then count as the first.
 */
GDA_FN void ep_find_part(const struct ep_call *call, struct ep_item *item, unsigned token,
                         unsigned k)
{
    const struct ep_slot *slot = &call->slot;
    struct ep_choice choice = *ep_choice_of(call, slot->me, token, k);
    unsigned rank = ep_rank_of(slot, choice.expert);

    if (k == 0)
        item->row = call->out + token * ep_row_bytes(slot);
    item->rows[k] = NULL;
    item->keys[k] = EP_NONE;
    item->weights[k] = ep_sums_early(slot) ? 1 : ep_late_weight(call, token, k);
    if (choice.expert < 0)
        return;
    if (!slot->has_network || slot->peers[rank].base) {
        ep_find_mapped(slot, item, slot->me, token, k, choice);
        return;
    }
    item->keys[k] = (int32_t)slot->peers[rank].holder_out;
    if (!ep_is_masked(slot, slot->peers[rank].holder_out))
        item->rows[k] = ep_returned(slot, token, k);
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
