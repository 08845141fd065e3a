/* Dispatch: tokens go into the holders' inboxes, and from there to the experts' rows. */
#ifndef EP_KERNELS_DISPATCH_H
#define EP_KERNELS_DISPATCH_H

#include "peers.h"
#include "rows.h"

/* In an inbox, an FP8 row's scales follow its values. */
GDA_FN unsigned ep_value_bytes(const struct ep_call *call)
{
    return call->slot.hidden * (call->format == GDA_EP_BF16 ? 2 : 1);
}

/* One of the caller's choices, or EP_NONE if it is out of range or cannot be reached. */
GDA_FN int32_t ep_checked_expert(const struct ep_call *call, unsigned token, unsigned k)
{
    const struct ep_slot *slot = &call->slot;
    int64_t expert = call->experts[(size_t)token * call->top_k + k];
    unsigned rank;

    if ((uint64_t)expert >= slot->experts) {
        if (expert != EP_NONE)
            ep_record(slot, EP_FAULT_EXPERT, token, expert);
        return EP_NONE;
    }
    rank = ep_rank_of(slot, (int32_t)expert);
    if (ep_is_masked(slot, rank) ||
        (slot->relays && ep_is_masked(slot, slot->peers[rank].holder_out)))
        return EP_NONE;
    return (int32_t)expert;
}

GDA_FN uint32_t *ep_own_choice(const struct ep_call *call, unsigned token, unsigned k)
{
    const struct ep_slot *slot = &call->slot;

    return ep_choice_words(slot, slot->base, slot->bay) + (token * call->top_k + k) * call->words;
}

GDA_FN void ep_clear_counts(const struct ep_call *call)
{
    for (size_t i = gda_global_id(); i < call->slot.local_experts; i += gda_global_size())
        call->counts[i] = 0;
}

/* The 16 lanes that hold a block's channels agree on its scale. */
GDA_FN void ep_quantize_piece(const struct ep_call *call, char *to, const char *from,
                              unsigned offset)
{
    const unsigned bytes = call->slot.hidden * 2, block_bytes = GDA_EP_SCALE_BLOCK * 2;
    struct ep_share share = ep_load_share(from, offset, bytes, false);

    GDA_UNROLL
    for (unsigned v = 0; v < EP_IN_FLIGHT; v++, offset += ep_stride()) {
        uint32_t largest = ep_largest_magnitude(&share.vectors[v]);
        float scale;

        if (offset - gda_lane_id() * EP_VECTOR >= bytes)
            break;
        GDA_UNROLL
        for (unsigned distance = 1; distance < block_bytes / EP_VECTOR; distance *= 2) {
            uint32_t other = gda_shuffle32(gda_wave_lanes(), largest, gda_lane_id() ^ distance);

            largest = other > largest ? other : largest;
        }
        if (offset >= bytes)
            continue;
        scale = ep_scale_for(largest, call->format, call->scale_format);
        *(uint64_t *)(to + offset / 2) = ep_quantize(&share.vectors[v], scale, call->format);
        if (offset % block_bytes == 0)
            ((float *)(to + call->slot.hidden))[offset / block_bytes] = scale;
    }
}

/* Copies a batch of the caller's tokens into its own inbox. Only decode converts them. */
GDA_FN void ep_stage_tokens(const struct ep_call *call, const struct ep_cursor *cursor)
{
    const struct ep_slot *slot = &call->slot;
    bool converts = call->format != GDA_EP_BF16 && slot->mode != GDA_EP_PREFILL;
    unsigned bytes = converts ? slot->hidden * 2 : ep_value_bytes(call);
    unsigned bay = slot->bay, scales = converts ? 0 : call->scale_words;

    EP_FOR_EACH_PIECE (i, offset, *cursor, bytes) {
        size_t token = ep_number(cursor, i);
        char *to = ep_inbox(slot, slot->base, bay, (unsigned)token);

        if (converts)
            ep_quantize_piece(call, to, call->in + token * bytes, offset);
        else
            ep_copy(to, call->in + token * bytes, offset, bytes);
        if (offset < ep_stride())
            for (unsigned block = gda_lane_id(); block < scales; block += gda_wave_size())
                ((uint32_t *)(to + bytes))[block] = call->in_scales[token * scales + block];
    }
}

/* In decode an expert has room for each token once, so a repeated choice joins the first. */
GDA_FN void ep_publish_choice(const struct ep_call *call, const struct ep_item *item, unsigned k)
{
    uint32_t *words = ep_own_choice(call, item->token, k);
    int32_t expert = item->keys[k];
    float weight = item->weights[k];

    if (expert != EP_NONE && call->slot.mode != GDA_EP_PREFILL) {
        GDA_ROLLED
        for (unsigned other = call->top_k; other-- > 0;) {
            if (item->keys[other] == item->keys[k] && other < k)
                expert = EP_SAME_AS - (int32_t)other;
            else if (item->keys[other] == item->keys[k] && other > k)
                weight += item->weights[other];
        }
    }
    words[EP_WORD_EXPERT] = (uint32_t)expert;
    if (call->words > EP_WORD_WEIGHT)
        words[EP_WORD_WEIGHT] = ep_bits_of(weight);
}

/* Sends the token to the holder for choice `k`, unless an earlier choice has the same holder. */
GDA_FN void ep_post_token(const struct ep_call *call, const struct ep_item *item, unsigned k)
{
    const struct ep_slot *slot = &call->slot;
    struct ep_peer peer = slot->peers[ep_rank_of(slot, item->keys[k])];
    bool is_due = !peer.base;

    GDA_ROLLED
    for (unsigned earlier = 0; earlier < k; earlier++)
        if (item->keys[earlier] != EP_NONE)
            is_due &=
                slot->peers[ep_rank_of(slot, item->keys[earlier])].holder_out != peer.holder_out;
    if (is_due)
        ep_write(slot, peer.holder_out, ep_inbox(slot, slot->base, peer.bay_out, item->token),
                 ep_inbox(slot, slot->base, slot->bay, item->token),
                 ep_value_bytes(call) + call->scale_words * sizeof(float), NULL, 0);
}

GDA_FN void ep_send_tokens(const struct ep_call *call, struct ep_batch *batch)
{
    for (struct ep_cursor cursor = ep_cursor_over(call->tokens); ep_next_batch(&cursor);) {
        EP_FOR_EACH_CHOICE (i, k, cursor, call->top_k) {
            struct ep_item *item = &batch->items[i];
            unsigned token = ep_number(&cursor, i);

            if (k == 0)
                item->token = token;
            item->weights[k] = call->weights ? call->weights[token * call->top_k + k] : 0;
            item->keys[k] = ep_checked_expert(call, token, k);
        }
        ep_stage_tokens(call, &cursor);
        gda_sync_group();
        EP_FOR_EACH_CHOICE (i, k, cursor, call->top_k) {
            ep_publish_choice(call, &batch->items[i], k);
            if (call->slot.has_network && batch->items[i].keys[k] != EP_NONE)
                ep_post_token(call, &batch->items[i], k);
        }
    }
}

GDA_FN uint32_t ep_add(void *counter, uint32_t value)
{
    uint64_t old = 0;

    gda_data_update(GDA_UPDATE_ADD, counter, sizeof(value), value, 0, &old);
    return (uint32_t)old;
}

/* The next row of a local expert. The check is against a rank that wrote while it was masked. */
GDA_FN int32_t ep_take_row(const struct ep_call *call, unsigned local)
{
    unsigned capacity = call->slot.ranks * call->slot.max_tokens;
    unsigned taken = ep_add(&call->counts[local], 1);

    if (taken >= capacity) {
        ep_add(&call->counts[local], UINT32_MAX);
        return EP_NONE;
    }
    if (call->totals)
        ep_add(&call->totals[local], 1);
    return (int32_t)(local * capacity + taken);
}

/* The row at a position that a rank gave, if that lies within what the rank counted. */
GDA_FN int32_t ep_planned_row(const struct ep_slot *slot, unsigned rank, uint32_t position)
{
    const uint32_t *starts = slot->summary + EP_SUMMARY_STARTS + rank;

    if (position < starts[1] - starts[0])
        return (int32_t)(starts[0] + position);
    if (position != (uint32_t)EP_NONE)
        ep_record(slot, EP_FAULT_PLAN, rank, 0);
    return EP_NONE;
}

/* The key is the row in decode, and the local expert in prefill. */
GDA_FN void ep_read_choice(const struct ep_call *call, struct ep_item *item, unsigned rank,
                           unsigned token, unsigned k)
{
    const struct ep_slot *slot = &call->slot;
    struct ep_peer peer = slot->peers[rank];
    char *holder = peer.holders_base;
    const uint32_t *words =
        ep_choice_words(slot, holder, peer.bay_in) + (token * call->top_k + k) * call->words;
    struct ep_choice choice = {(int32_t)words[EP_WORD_EXPERT], EP_NONE, 0};
    unsigned local = (unsigned)choice.expert - slot->me * slot->local_experts;
    bool is_local = local < slot->local_experts;

    if (call->words > EP_WORD_WEIGHT)
        choice.weight = ep_float_of(words[EP_WORD_WEIGHT]);
    if (choice.expert >= (int32_t)slot->experts)
        choice.expert = EP_NONE;
    if (slot->mode == GDA_EP_PREFILL) {
        choice.row = is_local ? ep_planned_row(slot, rank, words[EP_WORD_POSITION]) : EP_NONE;
        item->keys[k] = is_local ? (int32_t)local : EP_NONE;
        item->weights[k] = is_local ? choice.weight : 0;
        choice.weight = 1;
    } else {
        item->keys[k] = choice.row = is_local ? ep_take_row(call, local) : EP_NONE;
    }
    *ep_choice_of(call, rank, token, k) = choice;
    if (choice.row != EP_NONE)
        item->rows[k] = call->out + (size_t)choice.row * ep_value_bytes(call);
    if (k == 0)
        item->row = ep_inbox(slot, holder, peer.bay_in, token);
}

/* Decode stores scales by block, since matrix products read those of many rows together. */
GDA_FN void ep_store_decode_scale(const struct ep_call *call, unsigned row, unsigned block,
                                  uint32_t scale)
{
    size_t capacity = (size_t)call->slot.ranks * call->slot.max_tokens;
    size_t local = row / (unsigned)capacity, within = row % (unsigned)capacity;
    size_t blocks = call->scale_words;

    if (call->scale_format == GDA_EP_SCALES_UE8M0)
        call->out_scales[((local * ((blocks + 3) / 4) + block / 4) * capacity + within) * 4 +
                         block % 4] = (char)(scale >> EP_FRACTION_BITS);
    else
        ((uint32_t *)call->out_scales)[(local * blocks + block) * capacity + within] = scale;
}

/* Prefill has one row for each item. */
GDA_FN size_t ep_only_row(const struct ep_call *call, const struct ep_item *item)
{
    return (size_t)(item->rows[gda_lowest_bit(item->chosen)] - call->out) / ep_value_bytes(call);
}

GDA_FN void ep_deliver_scales(const struct ep_call *call, const struct ep_item *item)
{
    const uint32_t *scales = (const uint32_t *)(item->row + call->slot.hidden);
    unsigned blocks = call->scale_words;

    for (unsigned block = gda_lane_id(); block < blocks; block += gda_wave_size()) {
        uint32_t scale = scales[block];

        if (call->slot.mode == GDA_EP_PREFILL)
            ((uint32_t *)call->out_scales)[ep_only_row(call, item) * blocks + block] = scale;
        else
            for (uint32_t rest = item->chosen; rest; rest &= rest - 1)
                ep_store_decode_scale(call, (unsigned)item->keys[gda_lowest_bit(rest)], block,
                                      scale);
    }
}

GDA_FN void ep_deliver_choice(const struct ep_call *call, const struct ep_item *item, unsigned k)
{
    size_t at = ep_only_row(call, item) * call->top_k + k;

    call->out_experts[at] = item->keys[k];
    if (call->out_weights)
        call->out_weights[at] = item->weights[k];
}

/* Items are all ranks' tokens, by token and then by rank, so that all links are in use at once. */
GDA_FN struct ep_cursor ep_all_tokens(const struct ep_call *call)
{
    return ep_cursor_over((unsigned)call->tokens_of[call->slot.ranks] * call->slot.ranks);
}

GDA_FN void ep_receive_tokens(const struct ep_call *call, struct ep_batch *batch)
{
    const struct ep_slot *slot = &call->slot;
    unsigned bytes = ep_value_bytes(call);

    for (struct ep_cursor cursor = ep_all_tokens(call); ep_next_batch(&cursor);) {
        EP_FOR_EACH_CHOICE (i, k, cursor, call->top_k) {
            unsigned number = ep_number(&cursor, i);
            unsigned rank = (number + slot->me) % slot->ranks, token = number / slot->ranks;

            batch->items[i].rows[k] = NULL;
            if (token < call->tokens_of[rank])
                ep_read_choice(call, &batch->items[i], rank, token, k);
        }
        ep_gather_choices(batch, &cursor, call->top_k);
        EP_FOR_EACH_PIECE (i, offset, cursor, bytes) {
            if (!batch->items[i].chosen)
                continue;
            ep_scatter(&batch->items[i], offset, bytes);
            if (offset < ep_stride())
                ep_deliver_scales(call, &batch->items[i]);
        }
        if (slot->mode != GDA_EP_PREFILL)
            continue;
        EP_FOR_EACH_CHOICE (i, k, cursor, call->top_k)
            if (batch->items[i].chosen)
                ep_deliver_choice(call, &batch->items[i], k);
    }
}

#endif
