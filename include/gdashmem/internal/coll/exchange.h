/*
 * An exchange is the pattern behind every data collective: each member sends some bytes to each
 * member, which stores them or reduces them. There are five algorithms for it.
 *
 *   LL         small, between kernels that map each other: through the inbox, with no fence (ll.h)
 *   staged     small, otherwise: put into the receiver's inbox, then a barrier
 *   push       large copies: put straight into the destination, between two barriers
 *   pull       large reductions, between kernels that map each other: loaded from the sources
 *   forwarded  any size, on rails: through the sender's neighbour on the receiver's rail
 * (forward.h)
 *
 * The first two take any size, in rounds, and any buffers. Every member hears from every other in
 * each round, so none gets two rounds ahead, and two inboxes used alternately are enough.
 */
#ifndef GDASHMEM_INTERNAL_COLL_EXCHANGE_H
#define GDASHMEM_INTERNAL_COLL_EXCHANGE_H

#include <gdashmem/internal/coll/barrier.h>
#include <gdashmem/internal/coll/combine.h>
#include <gdashmem/internal/ops/stripes.h>

/*
 * The puts of one member to all the others. With `counts`, as in alltoallv, sizes and offsets come
 * from tables by member, in elements of `bytes` bytes.
 */
struct gda_delivery {
    char *to;
    const char *from;
    size_t bytes, from_step;
    const size_t *counts, *from_offsets;
    const uint64_t *to_offsets; /* every second word */
    bool to_inbox;
};

enum gda_algorithm {
    GDA_ALGO_LL,
    GDA_ALGO_STAGED,
    GDA_ALGO_FORWARDED,
    GDA_ALGO_PUSH,
    GDA_ALGO_PULL,
};

/* Blocks of different sizes, by member, in elements. The exchange's `bytes` is the largest. */
struct gda_uneven {
    size_t element_bytes;
    const size_t *from_counts; /* null if this member sends nothing */
    const size_t *from_offsets, *to_offsets;
    const uint64_t *to_counts; /* every second word */
};

/*
 * The state of an exchange. A GPU adds up the registers of nested calls, so the steps are sibling
 * functions, and their caller keeps all its state in here. A step with a hot loop works on a local
 * copy, which no store can alias.
 */
struct gda_exchange {
    struct gda_member me;
    const uint64_t *team;
    gda_scope scope;
    struct gda_reduction how;
    int root; /* the only sender, or -1 */

    char *to;
    const char *from;
    size_t bytes;     /* from one member to one other */
    size_t to_step;   /* between the places of the senders in `to` */
    size_t from_step; /* between the shares of the receivers in `from` */
    bool combines;
    bool disjoint; /* where `to` and `from` overlap, no other member touches them */
    enum gda_algorithm algorithm;
    const struct gda_uneven *uneven; /* null, but for an alltoallv that is forwarded */

    /* The present round. */
    size_t offset, length;
    uint64_t round; /* how many rounds have used an inbox before */
    struct gda_delivery what;
};

enum {
    GDA_PULLS_IN_FLIGHT = 4,
};

GDA_FN size_t gda_least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/*
 * A team uses its inboxes either for LL or for staging, never both: stale data could pass for a
 * flag.
 */
GDA_FN bool gda_uses_ll(const struct gda_member *me)
{
#if GDA_GPU_PASS
    return me->shape.mapped;
#else
    return me->shape.mapped && gda_cpu_lane;
#endif
}

/* Inbox 2 is the words that follow the two real ones. */
GDA_FN char *gda_inbox(const struct gda_member *me, uint64_t which)
{
    return (char *)(me->slot + 1) + which * gda_inbox_bytes(me->ctx->n_pes);
}

/* Each sender's part of an inbox. */
GDA_FN unsigned gda_cell_bytes(const struct gda_member *me)
{
    return ((unsigned)gda_inbox_bytes(me->ctx->n_pes) >>
            gda_bit_width((unsigned)me->shape.size - 1)) /
           32 * 32;
}

GDA_FN unsigned gda_round_bytes(const struct gda_member *me)
{
    return gda_uses_ll(me) ? gda_cell_bytes(me) / 2 : gda_cell_bytes(me);
}

/*
 * In kernels a long collective opens with a barrier, whatever its algorithm. Members that call it
 * on a stream vote there, and leave the team's slot for their channels only if all have.
 */
GDA_FN bool gda_is_long(const struct gda_member *me, gda_pattern pattern, size_t bytes)
{
    return bytes > (size_t)gda_cell_bytes(me) * (pattern == GDA_REDUCE ? me->shape.size : 1);
}

GDA_FN void gda_set_pattern(struct gda_exchange *x, gda_pattern pattern)
{
    x->to_step = gda_gathers(pattern) ? x->bytes : 0;
    x->from_step = gda_scatters(pattern) ? x->bytes : 0;
    x->combines = pattern >= GDA_REDUCE;
}

GDA_FN bool gda_sends(const struct gda_exchange *x, int rank)
{
    return x->root < 0 || x->root == rank;
}

GDA_FN struct gda_delivery gda_part_for(const struct gda_delivery *what, int rank)
{
    struct gda_delivery part = *what;

    part.from += what->from_step * rank;
    if (what->counts) {
        part.to += what->bytes * what->to_offsets[2 * (size_t)rank];
        part.from += what->bytes * what->from_offsets[rank];
        part.bytes *= what->counts[rank];
    }
    return part;
}

GDA_FN gda_status gda_find_destination(const gda_qp *qp, const struct gda_delivery *part,
                                       struct gda_addr_key *remote)
{
    if (!part->to_inbox)
        return gda_find_remote(qp, part->to, part->bytes, GDA_OP_PUT, remote);
    *remote = gda_remote_in_control(qp, part->to);
    return GDA_OK;
}

/* How many NICs share each put. Those of an alltoallv may be large, whatever its element. */
GDA_FN unsigned gda_stripes_of(const struct gda_member *me, const struct gda_delivery *what)
{
    return what->counts || what->bytes >= GDA_MIN_STRIPED_BYTES ? me->ctx->nics : 1;
}

/* Posts the puts to the members that are not mapped, one thread for each put or stripe. */
GDA_COLD gda_status gda_post_to_members(const struct gda_member *me,
                                        const struct gda_delivery *what, gda_scope scope)
{
    gda_status status = GDA_OK;

    GDA_ROLLED
    for (unsigned i = gda_scope_rank(scope); status == GDA_OK; i += gda_scope_size(scope)) {
        unsigned stripes = gda_stripes_of(me, what), nic = i % stripes;
        int steps = 1 + (int)(i / stripes);

        if (steps >= me->shape.size)
            break;
        struct gda_delivery part = gda_part_for(what, gda_rank_ahead(me, steps));
        gda_qp *qp = gda_member_qp(me, gda_rank_ahead(me, steps));
        struct gda_addr_key remote;

        if (stripes > 1 && gda_reads_back(qp)) {
            size_t start = gda_stripe_start(part.bytes, stripes, nic);

            qp = gda_qp_on_nic(qp, nic);
            part.to += start;
            part.from += start;
            part.bytes = gda_stripe_start(part.bytes, stripes, nic + 1) - start;
        }
        if (!part.bytes || qp->transport == GDA_TRANSPORT_LOCAL)
            continue;
        status = gda_find_destination(qp, &part, &remote);
        if (status == GDA_OK)
            status = gda_post_slow(qp, GDA_WR_WRITE, remote, (void *)part.from, part.bytes, false);
    }
    return status;
}

/* Copies to each mapped member in turn with the whole scope, ending with the caller itself. */
GDA_COLD gda_status gda_copy_to_members(const struct gda_member *me,
                                        const struct gda_delivery *what, gda_scope scope)
{
    gda_status status = GDA_OK;

    GDA_ROLLED
    for (int i = 1; i <= me->shape.size && status == GDA_OK; i++) {
        struct gda_delivery part = gda_part_for(what, gda_rank_ahead(me, i));
        gda_qp *qp = gda_member_qp(me, gda_rank_ahead(me, i));
        bool own = i == me->shape.size;
        struct gda_addr_key remote;

        if (!part.bytes || (own ? part.to == part.from : qp->transport != GDA_TRANSPORT_LOCAL))
            continue;
        status = gda_find_destination(qp, &part, &remote);
        if (status == GDA_OK)
            status = gda_checked(qp,
                                 gda_data_copy(own ? part.to : (char *)(uintptr_t)remote.address,
                                               part.from, part.bytes, gda_scope_rank(scope),
                                               gda_scope_size(scope)),
                                 GDA_OP_PUT);
    }
    return status;
}

/* Starts the puts, the NIC's first so that it works during the copies. */
GDA_FN gda_status gda_deliver(const struct gda_member *me, const struct gda_delivery *what,
                              gda_scope scope)
{
    gda_status posted = me->shape.mapped ? GDA_OK : gda_post_to_members(me, what, scope);
    gda_status copied = gda_copy_to_members(me, what, scope);

    /* A flag through a NIC is outside the GPU's memory model: each lane releases its stores. */
    if (!me->shape.mapped)
        gda_release_system();
    return posted == GDA_OK ? copied : posted;
}

GDA_COLD gda_status gda_complete_delivery(const struct gda_member *me, gda_scope scope,
                                          bool is_striped)
{
    gda_status status = me->shape.mapped ? GDA_OK : gda_quiet_scope(me->ctx, scope, is_striped);

    gda_sync_scope(scope);
    return status;
}

GDA_FN bool gda_is_striped(const struct gda_exchange *x)
{
    return !x->me.shape.mapped && gda_stripes_of(&x->me, &x->what) > 1;
}

/* After gda_deliver: waits until all members' data has arrived, and the source may be reused. */
GDA_FN gda_status gda_await_delivery(const struct gda_exchange *x)
{
    /* In a barrier of one round, each flag follows the data on its queue. */
    bool flags_follow = x->me.shape.size <= GDA_BARRIER_RADIX && !gda_is_striped(x);
    gda_status status = GDA_OK;

    for (int step = 0; step < 2; step++) {
        gda_status result = GDA_OK;

        if (step == flags_follow)
            result = gda_complete_delivery(&x->me, x->scope, gda_is_striped(x));
        else if (gda_is_striped(x) && gda_scope_has_failed(x->me.slot, x->scope, status != GDA_OK))
            gda_skip_barriers(&x->me, x->team, x->scope, 1); /* the flags' NIC may still work */
        else
            result = gda_sync_any_team(x->me.ctx, x->team, x->scope, GDA_OP_COLLECTIVE);
        status = status == GDA_OK ? result : status;
    }
    return status;
}

/* Combines all cells into the first, in order of rank, so that every member gets the same bits. */
GDA_FN void gda_fold_inbox(const struct gda_member *me, char *inbox, size_t cell, unsigned bytes,
                           const struct gda_reduction *how, gda_scope scope)
{
#if !GDA_GPU_PASS
    if (how->combiner) {
        for (int rank = 1; rank < me->shape.size; rank++)
            how->combiner(inbox, inbox + rank * cell, bytes / how->bytes);
        return;
    }
#endif
    GDA_ROLLED
    for (unsigned at = gda_scope_rank(scope) * GDA_PIECE; at < bytes;
         at += gda_scope_size(scope) * GDA_PIECE) {
        struct gda_partial sum = {{0, 0}, {0, 0}};

        GDA_ROLLED
        for (int rank = 0; rank < me->shape.size; rank++)
            gda_fold_next(&sum, *(const struct gda_piece *)(inbox + rank * cell + at), !rank, how);
        gda_end_fold(&sum, 1, how);
        *(struct gda_piece *)(inbox + at) = sum.piece;
    }
    gda_sync_scope(scope);
}

GDA_COLD gda_status gda_empty_inbox(const struct gda_exchange *x)
{
    const struct gda_member *me = &x->me;
    gda_scope scope = x->scope;
    char *inbox = gda_inbox(me, x->round % 2);
    unsigned bytes = (unsigned)x->length;
    gda_status status = GDA_OK;

    if (x->combines)
        gda_fold_inbox(me, inbox, gda_cell_bytes(me), bytes, &x->how, scope);
    GDA_ROLLED
    for (int rank = 0; rank < (x->combines ? 1 : me->shape.size) && status == GDA_OK; rank++)
        if (gda_sends(x, rank))
            status = gda_data_copy(x->to + rank * x->to_step + x->offset,
                                   inbox + (size_t)rank * gda_cell_bytes(me), bytes,
                                   gda_scope_rank(scope), gda_scope_size(scope));
    return gda_checked(gda_member_qp(me, me->rank), status, GDA_OP_GET);
}

GDA_FN const char *gda_pulled_from(const struct gda_exchange *x, int rank)
{
    return gda_mapped_copy(gda_member_qp(&x->me, rank), x->from) + x->me.rank * x->from_step;
}

/* Reduces aligned pieces, `apart` bytes apart. Widened sums take twice the registers. */
GDA_FN size_t gda_pull_lots(const struct gda_exchange *x, size_t at, unsigned apart, bool widened)
{
    const unsigned lot = widened ? GDA_PULLS_IN_FLIGHT / 2 : GDA_PULLS_IN_FLIGHT;
    const struct gda_reduction how = x->how;

    GDA_ROLLED
    for (; at + (size_t)(lot - 1) * apart + GDA_PIECE <= x->bytes; at += (size_t)lot * apart) {
        struct gda_partial sum[GDA_PULLS_IN_FLIGHT] = {{{0, 0}, {0, 0}}};
        char *to;

        GDA_ROLLED
        for (int rank = 0; rank < x->me.shape.size; rank++) {
            const char *from = gda_pulled_from(x, rank) + at;
            struct gda_piece next[GDA_PULLS_IN_FLIGHT];

            GDA_UNROLL
            for (unsigned k = 0; k < lot; k++, from += apart)
                next[k] = *(const struct gda_piece *)from;
            if (!rank && widened)
                gda_start_fold(sum, next, lot, &how);
            else if (!rank)
                gda_start_plain(sum, next, lot);
            else if (widened)
                gda_fold_widened(sum, next, lot, &how);
            else
                gda_fold_plain(sum, next, lot, &how);
        }
        if (widened)
            gda_end_fold(sum, lot, &how);
        to = x->to + at;
        GDA_UNROLL
        for (unsigned k = 0; k < lot; k++, to += apart)
            *(struct gda_piece *)to = sum[k].piece;
    }
    return at;
}

/* It reads the exchange in place: a copy in registers would add to every calling kernel's. */
GDA_COLD void gda_pull(const struct gda_exchange *x)
{
    size_t at = (size_t)gda_scope_rank(x->scope) * GDA_PIECE;
    unsigned apart = gda_scope_size(x->scope) * GDA_PIECE;

    if (((uintptr_t)x->to | (uintptr_t)x->from | x->from_step) % GDA_PIECE == 0)
        at = gda_is_widened(&x->how) ? gda_pull_lots(x, at, apart, true)
                                     : gda_pull_lots(x, at, apart, false);
    GDA_ROLLED
    for (; at < x->bytes; at += apart) {
        struct gda_partial sum = {{0, 0}, {0, 0}};

        GDA_ROLLED
        for (int rank = 0; rank < x->me.shape.size; rank++)
            gda_fold_next(&sum, gda_load_piece(gda_pulled_from(x, rank) + at, x->bytes - at), !rank,
                          &x->how);
        gda_end_fold(&sum, 1, &x->how);
        gda_store_piece(x->to + at, x->bytes - at, sum.piece);
    }
}

/* Whether the exchange can skip the inbox. All members come to the same answer. */
GDA_FN bool gda_goes_direct(const struct gda_member *me, const struct gda_exchange *x)
{
    size_t others = (size_t)me->shape.size - 1;
    size_t to_bytes = x->bytes + others * x->to_step, from_bytes = x->bytes + others * x->from_step;
    uintptr_t to = (uintptr_t)x->to, from = (uintptr_t)x->from;

    if (x->bytes <= gda_round_bytes(me) || (x->combines && !gda_uses_ll(me)))
        return false;
    if (!x->disjoint && to < from + from_bytes && from < to + to_bytes)
        return false;
    return gda_lookup_remote(gda_member_qp(me, me->rank), x->combines ? x->from : x->to,
                             x->combines ? from_bytes : to_bytes)
               .address != 0;
}

GDA_FN void gda_choose_algorithm(struct gda_exchange *x)
{
    if (gda_route_of(&x->me) == GDA_ROUTE_RAILS)
        x->algorithm = GDA_ALGO_FORWARDED;
    else if (gda_goes_direct(&x->me, x))
        x->algorithm = x->combines ? GDA_ALGO_PULL : GDA_ALGO_PUSH;
    else
        x->algorithm = gda_uses_ll(&x->me) ? GDA_ALGO_LL : GDA_ALGO_STAGED;
    x->offset = 0;
}

GDA_FN void gda_plan_round(struct gda_exchange *x)
{
    size_t rank = (size_t)x->me.rank, most = gda_round_bytes(&x->me);
    struct gda_delivery what = {
        x->to + rank * x->to_step,      x->from + x->offset, 0, x->from_step, NULL, NULL, NULL,
        x->algorithm == GDA_ALGO_STAGED};

    /* A broadcast that is forwarded takes only one cell, which can then be the whole inbox. */
    if (x->algorithm == GDA_ALGO_FORWARDED && x->root >= 0)
        most = gda_inbox_bytes(x->me.ctx->n_pes);
    x->length = x->algorithm >= GDA_ALGO_PUSH ? x->bytes : gda_least(x->bytes - x->offset, most);
    if (x->algorithm == GDA_ALGO_LL)
        return;
    if (what.to_inbox)
        what.to = gda_inbox(&x->me, x->round % 2) + rank * most;
    what.bytes = x->length;
    x->what = what;
}

#endif
