/*
 * Moving rows. A work-group takes a batch of tokens. Its threads first look up the tokens' choices,
 * one each, so that those latencies overlap. Then its waves take turns at pieces of the rows.
 */
#ifndef EP_KERNELS_ROWS_H
#define EP_KERNELS_ROWS_H

#include "formats.h"

#include <gdashmem/platform/load_once.h>

enum {
    EP_BATCH = 64,
    EP_IN_FLIGHT = 4, /* vectors that a lane loads before it uses any */
};

/* A token's own row, and a row for each of the choices in `chosen`. */
struct ep_item {
    char *row;
    uint32_t rank, token, chosen;
    bool may_stay; /* the reader can take a chosen row from where it is */
    char *rows[GDA_EP_MAX_TOP_K];
    float weights[GDA_EP_MAX_TOP_K];
    int32_t keys[GDA_EP_MAX_TOP_K];
};

struct ep_batch {
    struct ep_item items[EP_BATCH];
};

/* A group's way through `total` items, which are dealt to the groups in turn. */
struct ep_cursor {
    unsigned total, first, count;
};

GDA_FN struct ep_cursor ep_cursor_over(unsigned total)
{
    struct ep_cursor cursor = {total, gda_group_id(), 0};

    return cursor;
}

GDA_FN bool ep_next_batch(struct ep_cursor *cursor)
{
    unsigned left;

    if (cursor->count)
        gda_sync_group();
    cursor->first += cursor->count * gda_group_count();
    if (cursor->first >= cursor->total)
        return false;
    left = (cursor->total - cursor->first - 1) / gda_group_count() + 1;
    cursor->count = left < EP_BATCH ? left : (unsigned)EP_BATCH;
    return true;
}

/* The number, among all items, of the batch's item `i`. */
GDA_FN unsigned ep_number(const struct ep_cursor *cursor, unsigned i)
{
    return cursor->first + i * gda_group_count();
}

/* Has each thread visit some of the batch's choices: choice `k` of item `i`. */
#define EP_FOR_EACH_CHOICE(i, k, cursor, top_k)                                                    \
    for (unsigned at_ = gda_thread_id(), i = at_ / (top_k), k = at_ % (top_k); i < (cursor).count; \
         at_ += gda_group_size(), i = at_ / (top_k), k = at_ % (top_k))

GDA_FN unsigned ep_waves(void)
{
    return gda_group_size() / gda_wave_size();
}

/*
 * Has each wave visit some pieces of the batch's rows. A lane's share starts at `offset`. The last
 * waves go first, as the first may still be looking up choices.
 */
#define EP_FOR_EACH_PIECE(i, offset, cursor, bytes)                                                \
    for (unsigned pieces_ = ((bytes) - 1) / ep_piece_bytes() + 1,                                  \
                  at_ = ep_waves() - 1 - gda_wave_id(), i = at_ / pieces_,                         \
                  offset = ep_lanes_offset(at_ % pieces_);                                         \
         i < (cursor).count;                                                                       \
         at_ += ep_waves(), i = at_ / pieces_, offset = ep_lanes_offset(at_ % pieces_))

/* A lane's vectors lie this far apart, so that a wave's accesses are contiguous. */
GDA_FN unsigned ep_stride(void)
{
    return gda_wave_size() * EP_VECTOR;
}

GDA_FN unsigned ep_piece_bytes(void)
{
    return ep_stride() * EP_IN_FLIGHT;
}

GDA_FN unsigned ep_lanes_offset(unsigned piece)
{
    return piece * ep_piece_bytes() + gda_lane_id() * EP_VECTOR;
}

/* Whether no earlier choice has the same key. */
GDA_FN bool ep_is_first(const struct ep_item *item, unsigned k)
{
    bool is_first = true;

    GDA_ROLLED
    for (unsigned earlier = 0; earlier < k; earlier++)
        is_first &= item->keys[earlier] != item->keys[k];
    return is_first;
}

GDA_FN bool ep_has_one_row(const struct ep_item *item)
{
    return item->chosen && !(item->chosen & (item->chosen - 1));
}

/* Ends the look-up, by setting `chosen` to the choices that have a row. */
GDA_FN void ep_gather_choices(struct ep_batch *batch, const struct ep_cursor *cursor,
                              unsigned top_k)
{
    gda_sync_group();
    for (unsigned i = gda_thread_id(); i < cursor->count; i += gda_group_size()) {
        uint32_t chosen = 0;

        for (unsigned k = 0; k < top_k; k++)
            chosen |= (uint32_t)(batch->items[i].rows[k] != NULL) << k;
        batch->items[i].chosen = chosen;
    }
    gda_sync_group();
}

/* A lane's share of a piece. Past the end of the row it is zero. */
struct ep_share {
    struct ep_vector vectors[EP_IN_FLIGHT];
};

/* Only an inbox is read again, by the host's other ranks. */
GDA_FN struct ep_share ep_load_share(const char *row, unsigned offset, unsigned bytes,
                                     bool is_read_again)
{
    struct ep_share share = GDA_ZERO;

    GDA_UNROLL
    for (unsigned v = 0; v < EP_IN_FLIGHT; v++) {
        unsigned at = offset + v * ep_stride();

        if (at < bytes && is_read_again)
            share.vectors[v] = *(const struct ep_vector *)(row + at);
        else if (at < bytes)
            gda_load_16_bytes_once(share.vectors[v].pairs, row + at);
    }
    return share;
}

GDA_FN void ep_store_share(char *row, unsigned offset, unsigned bytes, const struct ep_share *share)
{
    GDA_UNROLL
    for (unsigned v = 0; v < EP_IN_FLIGHT; v++)
        if (offset + v * ep_stride() < bytes)
            *(struct ep_vector *)(row + offset + v * ep_stride()) = share->vectors[v];
}

GDA_FN void ep_copy(char *to, const char *from, unsigned offset, unsigned bytes)
{
    struct ep_share share = ep_load_share(from, offset, bytes, false);

    ep_store_share(to, offset, bytes, &share);
}

/* Copies the item's row to its chosen rows. */
GDA_FN void ep_scatter(const struct ep_item *item, unsigned offset, unsigned bytes)
{
    struct ep_share share = ep_load_share(item->row, offset, bytes, true);

    for (uint32_t rest = item->chosen; rest; rest &= rest - 1)
        ep_store_share(item->rows[gda_lowest_bit(rest)], offset, bytes, &share);
}

/* The chosen rows are gathered into consecutive ones, from the item's row on. */
GDA_FN char *ep_gathered(const struct ep_item *item, unsigned k, unsigned bytes)
{
    return item->row + (size_t)gda_count_bits(item->chosen & ((1u << k) - 1)) * bytes;
}

/* With a pointer that steps through the rows instead, nvcc 13's optimiser never finishes. */
GDA_FN void ep_gather(const struct ep_item *item, unsigned offset, unsigned bytes)
{
    for (uint32_t rest = item->chosen; rest; rest &= rest - 1) {
        unsigned k = gda_lowest_bit(rest);

        ep_copy(ep_gathered(item, k, bytes), item->rows[k], offset, bytes);
    }
}

/* Sets the item's row to the weighted sum of the chosen rows, added as floats in order. */
GDA_FN void ep_sum(const struct ep_item *item, unsigned offset, unsigned bytes)
{
    float sums[EP_IN_FLIGHT][EP_ELEMENTS] = {{0}};
    uint32_t rest = item->chosen;
    struct ep_share share;

    if (ep_has_one_row(item) && item->weights[gda_lowest_bit(rest)] == 1) {
        ep_copy(item->row, item->rows[gda_lowest_bit(rest)], offset, bytes);
        return;
    }
    for (; rest; rest &= rest - 1) {
        float weight = item->weights[gda_lowest_bit(rest)];

        share = ep_load_share(item->rows[gda_lowest_bit(rest)], offset, bytes, false);
        GDA_UNROLL
        for (unsigned v = 0; v < EP_IN_FLIGHT; v++) {
            GDA_UNROLL
            for (unsigned i = 0; i < EP_ELEMENTS; i++)
                sums[v][i] += weight * ep_element(&share.vectors[v], i);
        }
    }
    GDA_UNROLL
    for (unsigned v = 0; v < EP_IN_FLIGHT; v++)
        share.vectors[v] = ep_narrow(sums[v]);
    ep_store_share(item->row, offset, bytes, &share);
}

#endif
