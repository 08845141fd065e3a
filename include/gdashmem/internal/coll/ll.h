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
};

/* A piece's four words lie `pieces` apart, so that neighbouring lanes touch neighbouring words. */
struct gda_ll_round {
    uint64_t *inbox;
    unsigned cell; /* in words */
    unsigned bytes, pieces;
    unsigned shift; /* a thread's item is a member's rank above this many bits of a piece's index */
    uint32_t flag;
};

/*
 * A member with no data, as in a broadcast, still sends one piece, to show that it is in this
 * round.
 */
GDA_FN void gda_ll_send(const struct gda_exchange *x, const struct gda_ll_round *round)
{
    const struct gda_member *me = &x->me;
    bool gives = gda_sends(x, me->rank);
    unsigned shift = gives ? round->shift : 0;

    GDA_ROLLED
    for (unsigned item = gda_scope_rank(x->scope); item >> shift < (unsigned)me->shape.size;
         item += gda_scope_size(x->scope)) {
        int rank = gda_rank_ahead(me, (int)(item >> shift) + 1);
        unsigned index = item & ((1u << shift) - 1), at = index * GDA_PIECE;
        struct gda_piece piece = {0, 0};
        uint64_t *words;

        if (index >= round->pieces)
            continue;
        if (gives)
            piece = gda_load_piece(x->from + (unsigned)rank * x->from_step + x->offset + at,
                                   round->bytes - at);
        words = (uint64_t *)gda_mapped_slot(me, rank, round->inbox);
        GDA_UNROLL
        for (unsigned k = 0; k < 4; k++)
            gda_store_system(&words[(unsigned)me->rank * round->cell + k * round->pieces + index],
                             8,
                             (uint64_t)round->flag << 32 |
                                 (uint32_t)((k < 2 ? piece.low : piece.high) >> k % 2 * 32));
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
GDA_FN gda_status gda_ll_receive_copies(const struct gda_exchange *x,
                                        const struct gda_ll_round *round)
{
    unsigned members = (unsigned)x->me.shape.size;
    unsigned items = x->root < 0 ? members << round->shift : members + round->pieces - 1;

    GDA_ROLLED
    for (unsigned item = gda_scope_rank(x->scope); item < items; item += gda_scope_size(x->scope)) {
        unsigned sender = item >> round->shift, index = item & ((1u << round->shift) - 1), at;
        struct gda_piece piece;
        gda_status status;

        if (x->root >= 0) {
            sender = item < members ? item : (unsigned)x->root;
            index = item < members ? 0 : item - members + 1;
        }
        if (index >= round->pieces)
            continue;
        status = gda_ll_await(&x->me, round, sender, 1, index, &piece);
        if (status != GDA_OK)
            return status;
        at = index * GDA_PIECE;
        if (gda_sends(x, (int)sender))
            gda_store_piece(x->to + sender * x->to_step + x->offset + at, round->bytes - at, piece);
    }
    return GDA_OK;
}

/*
 * `inbox` is in the control area, and has `cell_bytes` for each member. A reduction polls a
 * constant number of senders together, up to GDA_LL_POLLS_IN_FLIGHT.
 */
GDA_FN gda_status gda_ll_exchange_in(const struct gda_exchange *x, char *inbox, unsigned cell_bytes,
                                     unsigned polls)
{
    unsigned bytes = (unsigned)x->length, pieces = (bytes + GDA_PIECE - 1) / GDA_PIECE;
    struct gda_ll_round round = {(uint64_t *)inbox,
                                 cell_bytes / 8,
                                 bytes,
                                 pieces,
                                 gda_bit_width(pieces - 1),
                                 (uint32_t)(x->round % GDA_LL_FLAG_PERIOD) + 1};
    gda_status status;

    gda_ll_send(x, &round);
    gda_sync_scope(x->scope); /* the destination may be the source */
    status = x->combines ? gda_ll_receive_sums(x, &round, polls) : gda_ll_receive_copies(x, &round);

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

GDA_FN gda_status gda_ll_exchange(const struct gda_exchange *x, unsigned polls)
{
    return gda_ll_exchange_in(x, gda_inbox(&x->me, x->round % 2), gda_cell_bytes(&x->me), polls);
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
GDA_FN gda_status gda_ll_collective(struct gda_exchange x)
{
    gda_status status;

    gda_sync_scope(x.scope);
    x.round = gda_load(&x.me.slot->exchanges);
    status = gda_ll_exchange(&x, 2); /* more would take a calling kernel past 128 registers */
    if (gda_scope_rank(x.scope) == 0)
        gda_store(&x.me.slot->exchanges, x.round + 1);
    return status;
}

/* Its registers add to those of its callers, so it polls one sender at a time. */
GDA_COLD gda_status gda_ll_exchange_cold(const struct gda_exchange *exchange)
{
    const struct gda_exchange copy = *exchange;

    return gda_ll_exchange(&copy, 1);
}

#endif
