/*
 * The low-latency (LL) protocol, named as in NCCL. Each 8-byte word in the inbox carries four bytes
 * of data and the round's flag. A word is stored atomically, so the flag shows that its data has
 * arrived, and no fence or barrier is needed.
 */
#ifndef GDASHMEM_INTERNAL_COLL_LL_H
#define GDASHMEM_INTERNAL_COLL_LL_H

#include <gdashmem/internal/coll/exchange.h>

enum {
    GDA_LL_FLAG_PERIOD = 1024,
    GDA_LL_POLLS_IN_FLIGHT = 4,
    GDA_LL_LOT = 4, /* items of one thread, whose latencies overlap */
};

/* A piece's four words lie `pieces` apart, so that neighbouring lanes touch neighbouring words. */
struct gda_ll_round {
    uint64_t *inbox;
    unsigned cell; /* in words */
    unsigned bytes, pieces;
    unsigned shift; /* a thread's item is a member's rank above this many bits of a piece's index */
    uint32_t flag;
};

/* A piece for or from one member. */
struct gda_ll_item {
    unsigned member, index;
};

/* A work-group's waves already hide each other's latencies, and lots only slow it. */
GDA_FN bool gda_ll_has_lots(const struct gda_member *me, size_t bytes, gda_scope scope)
{
    return scope != GDA_GROUP && (unsigned)bytes / GDA_PIECE * (unsigned)me->shape.size >=
                                     GDA_LL_LOT * gda_scope_size(scope);
}

/* Whether a thread that has several items can move each with one access, and so many at once. */
GDA_FN bool gda_ll_is_aligned(const struct gda_exchange *x, const void *buffer, size_t step)
{
    return ((uintptr_t)buffer | step | x->offset | x->length) % GDA_PIECE == 0;
}

/* Each member starts with the next one, so that all links are busy. */
GDA_FN struct gda_ll_item gda_ll_item_to_send(const struct gda_member *me, unsigned item,
                                              unsigned shift)
{
    struct gda_ll_item found = {(unsigned)gda_rank_ahead(me, (int)(item >> shift) + 1),
                                item & ((1u << shift) - 1)};

    return found;
}

GDA_FN const char *gda_ll_source(const struct gda_exchange *x, unsigned member, unsigned index)
{
    return x->from + member * x->from_step + x->offset + index * GDA_PIECE;
}

GDA_FN void gda_ll_send_piece(const struct gda_member *me, const struct gda_ll_round *round,
                              struct gda_ll_item item, struct gda_piece piece)
{
    uint64_t *words = (uint64_t *)gda_mapped_slot(me, (int)item.member, round->inbox);

    GDA_UNROLL
    for (unsigned k = 0; k < 4; k++)
        gda_store_system(&words[(unsigned)me->rank * round->cell + k * round->pieces + item.index],
                         8,
                         (uint64_t)round->flag << 32 |
                             (uint32_t)((k < 2 ? piece.low : piece.high) >> k % 2 * 32));
}

/* Sends this thread's next GDA_LL_LOT items, all loaded first. A spare load takes piece 0. */
GDA_FN void gda_ll_send_lot(const struct gda_exchange *x, const struct gda_ll_round *round,
                            unsigned first)
{
    struct gda_piece pieces[GDA_LL_LOT];
    struct gda_ll_item items[GDA_LL_LOT];

    GDA_UNROLL
    for (unsigned k = 0; k < GDA_LL_LOT; k++) {
        items[k] = gda_ll_item_to_send(&x->me, first + k * gda_scope_size(x->scope), round->shift);
        pieces[k] = *(const struct gda_piece *)gda_ll_source(
            x, items[k].member, items[k].index < round->pieces ? items[k].index : 0);
    }
    GDA_UNROLL
    for (unsigned k = 0; k < GDA_LL_LOT; k++)
        if (items[k].index < round->pieces)
            gda_ll_send_piece(&x->me, round, items[k], pieces[k]);
}

/*
 * A member with no data, as in a broadcast, still sends one piece, to show that it is in this
 * round.
 */
GDA_FN void gda_ll_send(const struct gda_exchange *x, const struct gda_ll_round *round,
                        bool in_lots)
{
    bool gives = gda_sends(x, x->me.rank);
    unsigned shift = gives ? round->shift : 0, items = (unsigned)x->me.shape.size << shift;
    unsigned next = gda_scope_rank(x->scope), step = gda_scope_size(x->scope);

    if (in_lots && gives && gda_ll_is_aligned(x, x->from, x->from_step)) {
        GDA_ROLLED
        for (; next + (GDA_LL_LOT - 1) * step < items; next += GDA_LL_LOT * step)
            gda_ll_send_lot(x, round, next);
    }
    GDA_ROLLED
    for (; next < items; next += step) {
        struct gda_ll_item item = gda_ll_item_to_send(&x->me, next, shift);
        struct gda_piece piece = {0, 0};

        if (item.index >= round->pieces)
            continue;
        if (gives)
            piece = gda_load_piece(gda_ll_source(x, item.member, item.index),
                                   round->bytes - item.index * GDA_PIECE);
        gda_ll_send_piece(&x->me, round, item, piece);
    }
}

/* Whether the piece has arrived. */
GDA_FN bool gda_ll_poll_piece(const struct gda_ll_round *round, unsigned sender, unsigned index,
                              struct gda_piece *piece)
{
    const uint64_t *words = &round->inbox[sender * round->cell + index];
    uint64_t word[4];
    uint32_t stale = 0;

    GDA_UNROLL
    for (unsigned k = 0; k < 4; k++) {
        word[k] = gda_load_system(&words[(size_t)k * round->pieces], 8);
        stale |= (uint32_t)(word[k] >> 32) ^ round->flag;
    }
    piece->low = word[1] << 32 | (uint32_t)word[0];
    piece->high = word[3] << 32 | (uint32_t)word[2];
    return !stale;
}

/* Out of line, so that the loop below stays short. */
GDA_COLD void gda_ll_fail(struct gda_device_state *state, gda_status status, int sender)
{
    gda_record(state, gda_fault_of(status, GDA_OP_COLLECTIVE, sender));
}

/* Polls the piece from up to `lot` senders. Gives the first that it has not come from, or -1. */
GDA_FN int gda_ll_poll(const struct gda_member *me, const struct gda_ll_round *round,
                       unsigned first, unsigned lot, unsigned index, struct gda_piece *pieces)
{
    unsigned last = (unsigned)me->shape.size - 1;
    int missing = -1;

    /* The last sender is polled again, since a branch would make the loads wait for each other. */
    GDA_UNROLL
    for (unsigned k = lot; k--;) {
        unsigned sender = lot == 1 || first + k < last ? first + k : last;

        missing = gda_ll_poll_piece(round, sender, index, &pieces[k]) ? missing : (int)sender;
    }
    return missing;
}

GDA_FN gda_status gda_ll_await(const struct gda_member *me, const struct gda_ll_round *round,
                               unsigned first, unsigned lot, unsigned index,
                               struct gda_piece *pieces)
{
    struct gda_backoff backoff = GDA_ZERO;
    gda_status status = GDA_OK;
    int missing;

    backoff.for_program = backoff.needs_everyone = true;
    while ((missing = gda_ll_poll(me, round, first, lot, index, pieces)) >= 0 &&
           (status = gda_keep_waiting(me->ctx->state, &backoff)) == GDA_OK)
        continue;
    if (GDA_UNLIKELY(status != GDA_OK))
        gda_ll_fail(me->ctx->state, status, gda_member_pe(me, missing));
    return status;
}

/* Folds in order of rank, so that every member gets the same bits. */
GDA_FN gda_status gda_ll_receive_sums(const struct gda_exchange *x,
                                      const struct gda_ll_round *round, unsigned polls)
{
    GDA_ROLLED
    for (unsigned index = gda_scope_rank(x->scope); index < round->pieces;
         index += gda_scope_size(x->scope)) {
        struct gda_partial sum = {{0, 0}, {0, 0}};
        struct gda_piece next[GDA_LL_POLLS_IN_FLIGHT] = {{0, 0}};
        unsigned at = index * GDA_PIECE;

        GDA_ROLLED
        for (unsigned sender = 0; sender < (unsigned)x->me.shape.size; sender++) {
            gda_status status =
                sender % polls ? GDA_OK : gda_ll_await(&x->me, round, sender, polls, index, next);

            if (status != GDA_OK)
                return status;
            gda_fold_next(&sum, next[0], !sender, &x->how);
            GDA_UNROLL
            for (unsigned k = 1; k < polls; k++)
                next[k - 1] = next[k];
        }
        gda_end_fold(&sum, 1, &x->how);
        gda_store_piece(x->to + x->offset + at, round->bytes - at, sum.piece);
    }
    return GDA_OK;
}

/* A broadcast's items are one piece from each member, and then the rest of the root's. */
GDA_FN struct gda_ll_item gda_ll_item_to_receive(const struct gda_exchange *x,
                                                 const struct gda_ll_round *round, unsigned item)
{
    struct gda_ll_item found = {item >> round->shift, item & ((1u << round->shift) - 1)};
    unsigned members = (unsigned)x->me.shape.size;

    if (x->root >= 0) {
        found.member = item < members ? item : (unsigned)x->root;
        found.index = item < members ? 0 : item - members + 1;
    }
    return found;
}

GDA_FN char *gda_ll_destination(const struct gda_exchange *x, struct gda_ll_item item)
{
    return x->to + item.member * x->to_step + x->offset + item.index * GDA_PIECE;
}

/* Stores this thread's next GDA_LL_LOT items, if all have arrived. A spare poll takes piece 0. */
GDA_FN bool gda_ll_receive_lot(const struct gda_exchange *x, const struct gda_ll_round *round,
                               unsigned first)
{
    struct gda_piece pieces[GDA_LL_LOT];
    struct gda_ll_item items[GDA_LL_LOT];
    bool arrived = true;

    GDA_UNROLL
    for (unsigned k = 0; k < GDA_LL_LOT; k++) {
        items[k] = gda_ll_item_to_receive(x, round, first + k * gda_scope_size(x->scope));
        arrived &=
            gda_ll_poll_piece(round, items[k].member,
                              items[k].index < round->pieces ? items[k].index : 0, &pieces[k]);
    }
    GDA_UNROLL
    for (unsigned k = 0; k < GDA_LL_LOT; k++)
        if (arrived && items[k].index < round->pieces && gda_sends(x, (int)items[k].member))
            *(struct gda_piece *)gda_ll_destination(x, items[k]) = pieces[k];
    return arrived;
}

/* Where a lot has not arrived, it waits for that lot's first item. */
GDA_FN gda_status gda_ll_receive_copies(const struct gda_exchange *x,
                                        const struct gda_ll_round *round, bool in_lots)
{
    unsigned members = (unsigned)x->me.shape.size, step = gda_scope_size(x->scope);
    unsigned items = x->root < 0 ? members << round->shift : members + round->pieces - 1;

    in_lots = in_lots && gda_ll_is_aligned(x, x->to, x->to_step);
    GDA_ROLLED
    for (unsigned next = gda_scope_rank(x->scope); next < items; next += step) {
        struct gda_ll_item item = gda_ll_item_to_receive(x, round, next);
        struct gda_piece piece;
        gda_status status;

        if (in_lots && next + (GDA_LL_LOT - 1) * step < items &&
            gda_ll_receive_lot(x, round, next)) {
            next += (GDA_LL_LOT - 1) * step;
            continue;
        }
        if (item.index >= round->pieces)
            continue;
        status = gda_ll_await(&x->me, round, item.member, 1, item.index, &piece);
        if (status != GDA_OK)
            return status;
        if (gda_sends(x, (int)item.member))
            gda_store_piece(gda_ll_destination(x, item), round->bytes - item.index * GDA_PIECE,
                            piece);
    }
    return GDA_OK;
}

/*
 * `inbox` is in the control area, and has `cell_bytes` for each member. A reduction polls a
 * constant number of senders together, up to GDA_LL_POLLS_IN_FLIGHT. That, and moving items
 * `in_lots`, cost registers.
 */
GDA_FN gda_status gda_ll_exchange_in(const struct gda_exchange *x, char *inbox, unsigned cell_bytes,
                                     unsigned polls, bool in_lots)
{
    unsigned bytes = (unsigned)x->length, pieces = (bytes + GDA_PIECE - 1) / GDA_PIECE;
    struct gda_ll_round round = {(uint64_t *)inbox,
                                 cell_bytes / 8,
                                 bytes,
                                 pieces,
                                 gda_bit_width(pieces - 1),
                                 (uint32_t)(x->round % GDA_LL_FLAG_PERIOD) + 1};
    gda_status status;

    gda_ll_send(x, &round, in_lots);
    gda_sync_scope(x->scope); /* the destination may be the source */
    status = x->combines ? gda_ll_receive_sums(x, &round, polls)
                         : gda_ll_receive_copies(x, &round, in_lots);

    /* Flags repeat, so each inbox is cleared after its last use in a period. */
    if (GDA_UNLIKELY(round.flag + 2 > GDA_LL_FLAG_PERIOD)) {
        gda_sync_scope(x->scope);
        for (unsigned i = gda_scope_rank(x->scope); i < (unsigned)x->me.shape.size * round.cell;
             i += gda_scope_size(x->scope))
            gda_store_system(&round.inbox[i], 8, 0);
        gda_release_system();
    }
    return status;
}

GDA_FN gda_status gda_ll_exchange(const struct gda_exchange *x, unsigned polls, bool in_lots)
{
    return gda_ll_exchange_in(x, gda_inbox(&x->me, x->round % 2), gda_cell_bytes(&x->me), polls,
                              in_lots);
}

/* A whole collective as one exchange, which still lacks its round. */
GDA_FN struct gda_exchange gda_exchange_of(struct gda_member me, gda_pattern pattern, char *to,
                                           const char *from, size_t bytes, int root,
                                           struct gda_reduction how, gda_scope scope)
{
    struct gda_exchange x = GDA_ZERO;

    x.me = me;
    x.scope = scope;
    x.how = how;
    x.root = pattern == GDA_BROADCAST ? root : -1;
    x.to = to;
    x.from = from;
    x.bytes = x.length = bytes;
    gda_set_pattern(&x, pattern);
    return x;
}

/* For one that fits a round. The scope must sync before it uses the result. */
GDA_FN gda_status gda_ll_collective(struct gda_exchange x, bool in_lots)
{
    gda_status status;

    gda_sync_scope(x.scope);
    x.round = gda_load(&x.me.slot->exchanges);
    /* More polls would take a calling kernel past 128 registers. */
    status = gda_ll_exchange(&x, 2, in_lots);
    if (gda_scope_rank(x.scope) == 0)
        gda_store(&x.me.slot->exchanges, x.round + 1);
    return status;
}

/* Its registers add to those of its callers, so it polls one sender at a time. */
GDA_COLD gda_status gda_ll_exchange_cold(const struct gda_exchange *exchange)
{
    const struct gda_exchange copy = *exchange;

    return gda_ll_exchange(&copy, 1, false);
}

#endif
