/*
 * A round of an exchange on rails, where a member reaches only its own host and its own rail.
 *
 *   sort     it copies each block to inbox 0 of its neighbour on the receiver's rail
 *            (barrier)
 *   forward  it writes what its host has for each member of its rail to that one's inbox 1
 *            (quiet and barrier)
 *   collect  it stores or reduces its own inbox 1
 *
 * Inbox 0 has a row of cells for each receiving host, or one for all if they get the same data.
 * Inbox 1 has a row for each sending host. A row has a cell for each member of the sending host, so
 * a round takes one WQE for each host. A broadcast has one row of one cell.
 */
#ifndef GDASHMEM_INTERNAL_COLL_FORWARD_H
#define GDASHMEM_INTERNAL_COLL_FORWARD_H

#include <gdashmem/internal/coll/exchange.h>

GDA_FN const struct gda_levels *gda_levels_of(const struct gda_exchange *x)
{
    return &x->me.slot->routing.levels;
}

GDA_FN int gda_rank_at(const struct gda_exchange *x, unsigned host, unsigned local)
{
    return (int)(host * gda_levels_of(x)->host_step + local * gda_levels_of(x)->local_step);
}

GDA_FN unsigned gda_host_of_rank(const struct gda_exchange *x, int rank)
{
    return (unsigned)rank / gda_levels_of(x)->host_step % gda_levels_of(x)->hosts;
}

GDA_FN size_t gda_forwarded_cell_bytes(const struct gda_exchange *x)
{
    return (x->length + GDA_PIECE - 1) / GDA_PIECE * GDA_PIECE;
}

GDA_FN char *gda_forwarded_cell(const struct gda_exchange *x, unsigned inbox, unsigned host,
                                unsigned local)
{
    size_t index = x->root < 0 ? host * gda_levels_of(x)->locals + local : 0;

    return gda_inbox(&x->me, inbox) + index * gda_forwarded_cell_bytes(x);
}

/* What this round takes of an uneven block. */
GDA_FN size_t gda_uneven_length(const struct gda_exchange *x, size_t count)
{
    size_t bytes = count * x->uneven->element_bytes;

    return bytes > x->offset ? gda_least(bytes - x->offset, x->length) : 0;
}

/* The threads that share one block. Short blocks are each left to one thread. */
GDA_FN unsigned gda_threads_for_block(const struct gda_exchange *x)
{
    return x->length > (size_t)8 * GDA_PIECE ? gda_scope_size(x->scope) : 1;
}

GDA_COLD gda_status gda_sort_by_rail(const struct gda_exchange *x)
{
    const struct gda_levels *levels = gda_levels_of(x);
    bool sends = x->uneven ? x->uneven->from_counts != NULL : gda_sends(x, x->me.rank);
    unsigned blocks = !sends ? 0 : x->from_step ? (unsigned)x->me.shape.size : levels->locals;
    unsigned threads = gda_threads_for_block(x);
    gda_status status = GDA_OK;

    GDA_ROLLED
    for (unsigned i = gda_scope_rank(x->scope) / threads; i < blocks && status == GDA_OK;
         i += gda_scope_size(x->scope) / threads) {
        unsigned host = i / levels->locals, local = i % levels->locals;
        int receiver = gda_rank_at(x, host, local);
        size_t start = x->uneven ? x->uneven->from_offsets[receiver] * x->uneven->element_bytes
                                 : receiver * x->from_step;
        size_t bytes =
            x->uneven ? gda_uneven_length(x, x->uneven->from_counts[receiver]) : x->length;
        char *cell = gda_mapped_slot(&x->me, gda_rank_at(x, levels->host, local),
                                     gda_forwarded_cell(x, 0, host, levels->local));

        if (bytes)
            status = gda_data_copy(cell, x->from + start + x->offset, bytes,
                                   gda_scope_rank(x->scope) % threads, threads);
    }
    /* A NIC is outside the GPU's memory model: each lane releases its stores. */
    gda_release_system();
    return gda_checked(gda_member_qp(&x->me, x->me.rank), status, GDA_OP_PUT);
}

GDA_FN gda_status gda_write_control(gda_qp *qp, const char *to, const char *from, size_t bytes)
{
    gda_outcome outcome = GDA_OK;

    gda_count_operation(qp, bytes, GDA_THREAD);
    GDA_ROLLED
    for (size_t at = 0; at < bytes && outcome == GDA_OK; at += qp->max_message)
        outcome = gda_post_write(qp, gda_remote_in_control(qp, to + at).address, qp->control_rkey,
                                 (uintptr_t)from + at, qp->buffer_key,
                                 (uint32_t)gda_least(bytes - at, qp->max_message), false, false,
                                 false, false);
    return gda_record_outcome(qp, outcome, GDA_OP_COLLECTIVE);
}

GDA_COLD gda_status gda_forward_along_rail(const struct gda_exchange *x)
{
    const struct gda_levels *levels = gda_levels_of(x);
    size_t bytes = gda_forwarded_cell_bytes(x) * (x->root < 0 ? levels->locals : 1);
    char *to = gda_forwarded_cell(x, 1, levels->host, 0);
    gda_status status = GDA_OK, copied;

    if (x->root >= 0 && gda_host_of_rank(x, x->root) != levels->host)
        return GDA_OK;
    GDA_ROLLED
    for (unsigned i = 1 + gda_scope_rank(x->scope); i < levels->hosts && status == GDA_OK;
         i += gda_scope_size(x->scope)) {
        unsigned host = (levels->host + i) % levels->hosts;

        status = gda_write_control(gda_member_qp(&x->me, gda_rank_at(x, host, levels->local)), to,
                                   gda_forwarded_cell(x, 0, x->from_step ? host : 0, 0), bytes);
    }
    copied = gda_data_copy(to, gda_forwarded_cell(x, 0, x->from_step ? levels->host : 0, 0), bytes,
                           gda_scope_rank(x->scope), gda_scope_size(x->scope));
    return status == GDA_OK ? gda_checked(gda_member_qp(&x->me, x->me.rank), copied, GDA_OP_PUT)
                            : status;
}

GDA_COLD gda_status gda_collect_forwarded(const struct gda_exchange *x)
{
    unsigned blocks = x->to_step ? (unsigned)x->me.shape.size : 1,
             threads = gda_threads_for_block(x);
    size_t cell = gda_forwarded_cell_bytes(x);
    char *inbox = gda_inbox(&x->me, 1);
    gda_status status = GDA_OK;

    if (x->combines)
        gda_fold_inbox(&x->me, inbox, cell, (unsigned)x->length, &x->how, x->scope);
    GDA_ROLLED
    for (unsigned i = gda_scope_rank(x->scope) / threads; i < blocks && status == GDA_OK;
         i += gda_scope_size(x->scope) / threads) {
        size_t sender =
            (size_t)gda_rank_at(x, i / gda_levels_of(x)->locals, i % gda_levels_of(x)->locals);
        size_t start = x->uneven ? x->uneven->to_offsets[sender] * x->uneven->element_bytes
                                 : sender * x->to_step;
        size_t bytes =
            x->uneven ? gda_uneven_length(x, x->uneven->to_counts[2 * sender]) : x->length;

        if (bytes)
            status = gda_data_copy(x->to + start + x->offset, inbox + i * cell, bytes,
                                   gda_scope_rank(x->scope) % threads, threads);
    }
    return gda_checked(gda_member_qp(&x->me, x->me.rank), status, GDA_OP_GET);
}

#endif
