/* Single transfers and atomics on memory regions. Scopes work as in rma.h. */
#ifndef GDASHMEM_INTERNAL_OPS_MR_RMA_H
#define GDASHMEM_INTERNAL_OPS_MR_RMA_H

#include <gdashmem/internal/ops/mr_list.h>

/*
 * The slow path takes a transfer as a list of one, which it refuses, splits or sends through
 * another QP. Every kernel that transfers pays for its registers, so it is made of small calls that
 * keep their state on the stack, and it leaves out the work-group's copies of gda_op_list.
 */

GDA_FN gda_outcome gda_mr_post_chunks_to(unsigned provider, gda_qp *qp, struct gda_chunks *left,
                                         bool reads)
{
    gda_outcome outcome = GDA_OK;
    struct gda_turns turns;

    left->buffer = NULL;
    if (gda_is_coarse(provider, reads ? GDA_WR_READ : GDA_WR_WRITE))
        return gda_copy_coarsely(qp, reads ? GDA_WR_READ : GDA_WR_WRITE, left->remote, left->local,
                                 left->bytes, GDA_THREAD);
    GDA_ASSUME(!gda_provider_has(provider, write) || !gda_provider_has(provider, read));
    for (turns = gda_group_lanes(gda_lane_id()); gda_next_turn(&turns);)
        if (turns.mine)
            outcome = gda_post_chunks(provider, qp, left, reads, false);
    return outcome;
}

GDA_COLD gda_outcome gda_mr_post_chunks(gda_qp *qp, struct gda_chunks *left, bool reads)
{
    GDA_RETURN_FOR_PROVIDER(gda_mr_post_chunks_to, qp, left, reads);
}

/* Returns the QP that carries the piece. Null if the peer has released the region since the check.
 */
GDA_COLD gda_qp *gda_mr_plan_chunks(gda_qp *qp, const struct gda_list *list,
                                    struct gda_chunks *left)
{
    struct gda_mr_route route = gda_list_route(qp, list);

    left->remote = gda_mr_at(&route.remote, list->pieces->remote_offset);
    left->local = (char *)(uintptr_t)(route.local.address + list->pieces->local_offset);
    left->lkey = route.local.key;
    left->bytes = list->pieces->bytes;
    gda_count_operation(route.qp, left->bytes, GDA_THREAD);
    return route.remote.problem || route.local.problem ? NULL : route.qp;
}

GDA_FN gda_status gda_mr_run_slowly(gda_qp *qp, const struct gda_list *list, gda_scope scope,
                                    bool signals)
{
    struct gda_chunks left;
    gda_status status;
    gda_qp *carrier;

    if (!GDA_GPU_PASS && list->pieces->bytes >= GDA_WORTH_A_KERNEL)
        return gda_op_list(qp, list, scope, 0, 1);
    status = gda_check_list_alone(qp, list);
    if (gda_mr_has(list->local, GDA_MR_ON_HOST))
        gda_release_system();
    gda_sync_scope(scope);
    if (status == GDA_OK && gda_scope_rank(scope) == 0) {
        if (list->count && (carrier = gda_mr_plan_chunks(qp, list, &left))) {
            gda_outcome outcome = gda_mr_post_chunks(carrier, &left, list->opcode == GDA_WR_READ);

            status = gda_record_outcome(carrier, outcome, gda_operation_of(list->opcode));
        }
        if (status == GDA_OK)
            status = gda_end_list(qp, list, signals);
    }
    gda_sync_scope(scope);
    return status;
}

GDA_COLD gda_status gda_mr_transfer_slowly(gda_qp *qp, gda_opcode opcode, gda_mr_handle remote,
                                           gda_mr_handle local, struct gda_mr_piece piece,
                                           gda_scope scope)
{
    struct gda_list list = {opcode, remote, local, &piece, piece.bytes != 0, GDA_ZERO};

    return gda_mr_run_slowly(qp, &list, scope, false);
}

GDA_COLD gda_status gda_mr_signal_slowly(gda_qp *qp, gda_mr_handle remote, gda_mr_handle local,
                                         struct gda_mr_piece piece, struct gda_mr_signal signal,
                                         gda_scope scope)
{
    struct gda_list list = {GDA_WR_WRITE, remote, local, &piece, piece.bytes != 0, signal};

    return gda_mr_run_slowly(qp, &list, scope, true);
}

GDA_FN bool gda_mr_route_holds(const struct gda_mr_route *route, struct gda_mr_piece piece)
{
    return gda_both(gda_mr_holds(&route->remote, piece.remote_offset, piece.bytes),
                    gda_mr_holds(&route->local, piece.local_offset, piece.bytes));
}

/* Whether one WQE on this QP can move the piece. All the checks together take one branch. */
GDA_FN bool gda_mr_is_fast_path(const struct gda_mr_route *route, gda_mr_handle local,
                                struct gda_mr_piece piece, bool signals)
{
    const gda_qp *qp = route->qp;
    unsigned slow_caps = GDA_CAP_COUNTED | (signals ? GDA_CAP_FURTHER_NIC : 0);
    bool posted = gda_both(qp->transport != GDA_TRANSPORT_LOCAL,
                           gda_both(!gda_is_coarse(gda_provider_of(qp), GDA_WR_WRITE),
                                    !gda_is_coarse(gda_provider_of(qp), GDA_WR_READ)));
    bool plain = gda_both(piece.bytes - 1 < qp->max_message,
                          gda_both(!(qp->caps & slow_caps), !gda_mr_has(local, GDA_MR_ON_HOST)));

    return gda_both(gda_both(posted, plain), gda_mr_route_holds(route, piece));
}

GDA_FN gda_outcome gda_mr_post_to(unsigned provider, gda_qp *qp, const struct gda_wqe *wqe,
                                  const struct gda_wqe *data, bool alone)
{
    GDA_ASSUME(!gda_provider_has(provider, write));
    return gda_engine_post(qp, provider, wqe, data, alone, false, NULL);
}

GDA_FN gda_outcome gda_mr_post_in_place(gda_qp *qp, const struct gda_wqe *wqe,
                                        const struct gda_wqe *data, bool alone)
{
    GDA_RETURN_FOR_PROVIDER(gda_mr_post_to, qp, wqe, data, alone);
}

GDA_FN gda_status gda_mr_post(gda_qp *qp, const struct gda_wqe *wqe, const struct gda_wqe *data,
                              gda_scope scope, gda_operation operation)
{
    gda_outcome outcome = GDA_OK;

    gda_sync_scope(scope);
    if (gda_scope_rank(scope) == 0)
        outcome = gda_mr_post_in_place(qp, wqe, data, scope != GDA_THREAD);
    gda_sync_scope(scope);
    return gda_record_outcome(qp, outcome, operation);
}

/* A piece in range, to or from a mapped peer. Only the first thread is sure to see its release. */
GDA_FN gda_status gda_mr_copy(const struct gda_mr_route *route, gda_opcode opcode,
                              struct gda_mr_piece piece, gda_scope scope)
{
    gda_qp *qp = route->qp;
    gda_outcome failure = (gda_outcome)gda_load(&qp->failure);
    bool revoked = gda_mr_is_revoked(&route->remote);
    gda_status status = GDA_OK;

    gda_count_operation(qp, piece.bytes, scope);
    gda_sync_scope(scope);
    if (GDA_LIKELY(gda_both(!revoked, !failure)))
        status = gda_copy_coarsely(qp, opcode, gda_mr_at(&route->remote, piece.remote_offset),
                                   (void *)(uintptr_t)(route->local.address + piece.local_offset),
                                   piece.bytes, scope);
    gda_sync_scope(scope);
    if (GDA_UNLIKELY(revoked))
        return gda_mr_refuse(qp, gda_operation_of(opcode), GDA_MR_REVOKED, true, 0, 0, 0);
    return failure ? gda_record_outcome(qp, failure, gda_operation_of(opcode)) : status;
}

/* Whether the caller itself copies the piece. The host leaves a long one to a kernel. */
GDA_FN bool gda_mr_is_plain_copy(const struct gda_mr_route *route, gda_opcode opcode,
                                 struct gda_mr_piece piece)
{
    return gda_is_coarse(gda_provider_of(route->qp), opcode) && gda_mr_route_holds(route, piece) &&
           (GDA_GPU_PASS || piece.bytes < GDA_WORTH_A_KERNEL);
}

/* If any thread saw a release and skipped its share, the first thread sees it before the signal. */
GDA_FN gda_status gda_mr_copy_and_signal(const struct gda_mr_route *route,
                                         struct gda_mr_piece piece, const struct gda_mr_view *flag,
                                         struct gda_mr_signal signal, gda_scope scope)
{
    gda_qp *qp = route->qp;
    gda_outcome failure = (gda_outcome)gda_load(&qp->failure);
    bool live = gda_both(!gda_mr_is_revoked(&route->remote), !gda_mr_is_revoked(flag));
    gda_status status = gda_copy_before_signal(
        qp, gda_qp_for_atomics(qp), gda_mr_at(&route->remote, piece.remote_offset),
        (void *)(uintptr_t)(route->local.address + piece.local_offset),
        gda_both(live, !failure) ? piece.bytes : 0, scope);

    gda_count_operation(qp, piece.bytes, scope);
    if (gda_scope_rank(scope) == 0 && status == GDA_OK && !failure) {
        live = gda_both(!gda_mr_is_revoked(&route->remote), !gda_mr_is_revoked(flag));
        if (GDA_LIKELY(live))
            status =
                gda_send_signal(gda_qp_for_atomics(qp), gda_mr_at(flag, signal.offset), signal);
    }
    gda_sync_scope(scope);
    if (GDA_UNLIKELY(!live))
        return gda_mr_refuse(qp, GDA_OP_PUT, GDA_MR_REVOKED, true, 0, 0, 0);
    return failure ? gda_record_outcome(qp, failure, GDA_OP_PUT) : status;
}

GDA_FN gda_status gda_op_mr_transfer(gda_qp *qp, gda_opcode opcode, gda_mr_handle remote,
                                     gda_mr_handle local, struct gda_mr_piece piece,
                                     gda_scope scope)
{
    gda_lanes owners = gda_owning_lanes(qp, scope);
    struct gda_mr_route route = gda_mr_route_on(qp, opcode, remote, local);
    struct gda_wqe wqe = gda_mr_wqe(&route, opcode, piece);
    bool fast = gda_mr_is_fast_path(&route, local, piece, false);

    if (owners && gda_owner_post(qp, owners, scope, fast, &wqe, NULL, NULL))
        return GDA_OK;
    if (GDA_LIKELY(fast))
        return gda_mr_post(qp, &wqe, NULL, scope, gda_operation_of(opcode));
    if (gda_mr_is_plain_copy(&route, opcode, piece))
        return gda_mr_copy(&route, opcode, piece, scope);
    return gda_mr_transfer_slowly(qp, opcode, remote, local, piece, scope);
}

/* On the fast path, data and signal take one reservation and one doorbell. */
GDA_FN gda_status gda_op_mr_write_signal(gda_qp *qp, gda_mr_handle remote, gda_mr_handle local,
                                         struct gda_mr_piece piece, struct gda_mr_signal signal,
                                         gda_scope scope)
{
    gda_lanes owners = gda_owning_lanes(qp, scope);
    struct gda_mr_route route = gda_mr_route_on(qp, GDA_WR_WRITE, remote, local);
    struct gda_mr_view view =
        gda_mr_view_of(gda_qp_for_atomics(qp), signal.mr, qp->pe, GDA_ACCESS_REMOTE_WRITE);
    struct gda_addr_key word = gda_mr_at(&view, signal.offset);
    struct gda_wqe data = gda_mr_wqe(&route, GDA_WR_WRITE, piece);
    struct gda_wqe flag = gda_signal_wqe(qp, word, signal.value, signal.op == GDA_SIGNAL_ADD);
    bool signals = gda_both(gda_mr_holds(&view, signal.offset, 8),
                            gda_both(word.address % 8 == 0, (unsigned)signal.op <= GDA_SIGNAL_ADD));
    bool fast = gda_both(signals, gda_mr_is_fast_path(&route, local, piece, true));

    if (owners && gda_owner_post(qp, owners, scope, fast, &flag, &data, NULL))
        return GDA_OK;
    if (GDA_LIKELY(fast))
        return gda_mr_post(qp, &flag, &data, scope, GDA_OP_PUT);
    if (signals && gda_mr_is_plain_copy(&route, GDA_WR_WRITE, piece))
        return gda_mr_copy_and_signal(&route, piece, &view, signal, scope);
    if (!signal.mr)
        return gda_mr_refuse(qp, GDA_OP_SIGNAL, GDA_MR_UNKNOWN, true, signal.offset, 8, 0);
    return gda_mr_signal_slowly(qp, remote, local, piece, signal, scope);
}

GDA_FN gda_status gda_op_mr_atomic(gda_qp *data_qp, gda_mr_handle remote, uint64_t offset,
                                   struct gda_wqe wqe, uint64_t *old)
{
    unsigned access = GDA_ACCESS_REMOTE_WRITE | (old ? GDA_ACCESS_REMOTE_READ : 0);
    gda_qp *qp = gda_qp_for_atomics(data_qp);
    struct gda_mr_view view;
    gda_status status;

    if (old)
        *old = 0;
    if (GDA_UNLIKELY(wqe.bytes != 4 && wqe.bytes != 8))
        return gda_refuse(qp, GDA_ERR_INVALID, GDA_OP_ATOMIC, NULL, wqe.bytes);
    status = gda_mr_find_word(qp, remote, offset, wqe.bytes, access, GDA_OP_ATOMIC, &view);
    if (GDA_UNLIKELY(status != GDA_OK))
        return status;
    wqe.remote = view.address + offset;
    wqe.rkey = view.key;
    /* An emulated atomic swaps the aligned 64-bit word around its target. */
    if (!gda_provider_has(gda_provider_of(qp), atomic) && !gda_is_native(qp, &wqe) &&
        !gda_mr_covers(&view, offset - wqe.remote % 8, 8))
        return gda_mr_refuse(qp, GDA_OP_ATOMIC, GDA_MR_PART_OF_WORD, true, offset, 4, view.bytes);
    return gda_run_atomic(data_qp, qp, wqe, GDA_OP_ATOMIC, old);
}

#endif
