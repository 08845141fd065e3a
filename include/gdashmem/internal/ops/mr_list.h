/*
 * Lists of pieces between two memory regions.
 *
 * A list is checked whole, then moved, then signalled. The scope's threads meet at the same three
 * barriers whatever they find, since a peer can release its region while they look.
 */
#ifndef GDASHMEM_INTERNAL_OPS_MR_LIST_H
#define GDASHMEM_INTERNAL_OPS_MR_LIST_H

#include <gdashmem/internal/base/mr_lookup.h>
#include <gdashmem/internal/ops/ordering.h>
#include <gdashmem/internal/ops/signal.h>

#if GDA_GPU_PASS
GDA_FN gda_status gda_copy_list_by_kernel(const gda_qp *qp, const struct gda_list *list)
{
    (void)qp, (void)list;
    return GDA_AGAIN;
}

GDA_FN bool gda_can_load_pieces(const struct gda_list *list)
{
    return list->pieces;
}
#else
/* False if they are null, or in GPU memory while the caller is the host. */
bool gda_can_load_pieces(const struct gda_list *list);

/*
 * The host copies GPU memory through a bounce buffer, piece by piece. A kernel is far faster for
 * all but the smallest lists. GDA_AGAIN if the caller is to make the copies itself.
 */
gda_status gda_copy_list_by_kernel(const gda_qp *qp, const struct gda_list *list);
#endif

enum {
    GDA_WORTH_A_KERNEL = 256 << 10, /* bytes in one piece */
};

/* The QP that carries a transfer, and both regions as it sees them. */
struct gda_mr_route {
    gda_qp *qp;
    struct gda_mr_view remote, local;
};

GDA_FN struct gda_mr_route gda_mr_route_on(gda_qp *qp, gda_opcode opcode, gda_mr_handle remote,
                                           gda_mr_handle local)
{
    bool reads = opcode == GDA_WR_READ;
    struct gda_mr_route route = {
        qp,
        gda_mr_view_of(qp, remote, qp->pe,
                       reads ? GDA_ACCESS_REMOTE_READ : GDA_ACCESS_REMOTE_WRITE),
        gda_mr_view_of(qp, local, GDA_LOCAL_KEY, reads ? GDA_ACCESS_LOCAL_WRITE : 0)};

    return route;
}

GDA_FN bool gda_mr_route_covers(const struct gda_mr_route *route, struct gda_mr_piece piece)
{
    return gda_both(gda_mr_covers(&route->remote, piece.remote_offset, piece.bytes),
                    gda_mr_covers(&route->local, piece.local_offset, piece.bytes));
}

GDA_FN struct gda_wqe gda_mr_wqe(const struct gda_mr_route *route, gda_opcode opcode,
                                 struct gda_mr_piece piece)
{
    return gda_make_wqe(opcode, gda_mr_at(&route->remote, piece.remote_offset),
                        gda_mr_at(&route->local, piece.local_offset), piece.bytes);
}

GDA_FN gda_status gda_mr_refuse_piece(const struct gda_mr_route *route, gda_opcode opcode,
                                      struct gda_mr_piece piece)
{
    bool remote = !gda_mr_covers(&route->remote, piece.remote_offset, piece.bytes);

    return gda_mr_refuse(route->qp, gda_operation_of(opcode),
                         remote ? route->remote.problem : route->local.problem, remote,
                         remote ? piece.remote_offset : piece.local_offset, piece.bytes,
                         remote ? route->remote.bytes : route->local.bytes);
}

/* Memory that loads and stores cannot reach takes the network's QP, if the job has one. */
GDA_FN struct gda_mr_route gda_list_route(gda_qp *qp, const struct gda_list *list)
{
    struct gda_mr_route route = gda_mr_route_on(qp, list->opcode, list->remote, list->local);

    if (route.remote.problem == GDA_MR_UNREACHABLE || route.local.problem == GDA_MR_UNREACHABLE)
        route = gda_mr_route_on(gda_qp_for_atomics(qp), list->opcode, list->remote, list->local);
    if (!route.remote.problem && gda_mr_is_revoked(&route.remote))
        route.remote.problem = GDA_MR_REVOKED;
    return route;
}

GDA_COLD gda_status gda_list_find_signal(gda_qp *qp, const struct gda_mr_signal *signal,
                                         struct gda_addr_key *word)
{
    struct gda_mr_view view;
    gda_status status;

    if ((unsigned)signal->op > GDA_SIGNAL_ADD)
        return gda_refuse(qp, GDA_ERR_INVALID, GDA_OP_SIGNAL, NULL, (uint64_t)signal->op);
    status = gda_mr_find_word(gda_qp_for_signal(qp, signal->op == GDA_SIGNAL_ADD), signal->mr,
                              signal->offset, 8, GDA_ACCESS_REMOTE_WRITE, GDA_OP_SIGNAL, &view);
    *word = gda_mr_at(&view, signal->offset);
    return status;
}

enum {
    GDA_PIECES_IN_FLIGHT = 4,
};

/* Among every `size`th piece from `rank` on. The list's count if all are in range. */
GDA_FN size_t gda_first_bad_piece(const struct gda_mr_route *route, const struct gda_list *list,
                                  unsigned rank, unsigned size)
{
    size_t i = rank, count = list->count;

    /* A GPU loads a batch together. The second loop takes the rest, or a batch with a bad piece. */
    for (; size > 1 && i + (size_t)(GDA_PIECES_IN_FLIGHT - 1) * size < count;
         i += (size_t)GDA_PIECES_IN_FLIGHT * size) {
        bool fine = true;

        GDA_UNROLL
        for (size_t k = 0; k < GDA_PIECES_IN_FLIGHT; k++)
            fine = gda_both(fine, gda_mr_route_covers(route, list->pieces[i + k * size]));
        if (!fine)
            break;
    }
    GDA_ROLLED
    while (i < count && gda_mr_route_covers(route, list->pieces[i]))
        i += size;
    return i < count ? i : count;
}

/* Each wave checks every piece, since the waves of a work-group have no cheap way to vote. */
GDA_FN gda_status gda_check_list(gda_qp *qp, const struct gda_list *list, gda_scope scope)
{
    struct gda_mr_route route = gda_list_route(qp, list);
    gda_status status = GDA_OK;
    struct gda_addr_key word;
    size_t bad;

    if ((list->opcode != GDA_WR_WRITE && list->opcode != GDA_WR_READ) ||
        (list->count && !gda_can_load_pieces(list)))
        return gda_mr_refuse(qp, GDA_OP_POST, GDA_MR_BAD_LIST, false, 0, 0, 0);
    bad = gda_first_bad_piece(&route, list, gda_scope_rank(scope), gda_scope_size(scope));
    if (bad < list->count)
        status = gda_mr_refuse_piece(&route, list->opcode, list->pieces[bad]);
    else if (list->signal.mr)
        status = gda_list_find_signal(qp, &list->signal, &word);
    return scope == GDA_THREAD ? status : gda_common_status(gda_wave_lanes(), status);
}

/* Two copies, so that a kernel with only single transfers lacks the registers of a batch. */
GDA_COLD gda_status gda_check_list_alone(gda_qp *qp, const struct gda_list *list)
{
    return gda_check_list(qp, list, GDA_THREAD);
}

GDA_COLD gda_status gda_check_list_by_wave(gda_qp *qp, const struct gda_list *list)
{
    return gda_check_list(qp, list, GDA_WAVE);
}

/* One thread's part of a copy that `size` threads share. */
GDA_FN gda_status gda_copy_piece(const struct gda_mr_route *route, gda_opcode opcode,
                                 struct gda_mr_piece piece, unsigned rank, unsigned size)
{
    unsigned provider = gda_provider_of(route->qp);
    struct gda_addr_key remote = gda_mr_at(&route->remote, piece.remote_offset);
    void *local = (void *)(uintptr_t)(route->local.address + piece.local_offset);

    if (opcode == GDA_WR_READ)
        return gda_provider_call(provider, read, remote, local, piece.bytes, rank, size);
    return gda_provider_call(provider, write, remote, local, piece.bytes, rank, size);
}

/* The threads form sets of whole waves, as many as there are pieces, and each copies its own. */
GDA_FN gda_outcome gda_copy_pieces(const struct gda_mr_route *route, const struct gda_list *list,
                                   unsigned rank, unsigned size)
{
    unsigned wave = size < gda_wave_size() ? size : gda_wave_size();
    unsigned waves = size / wave;
    unsigned width = wave * (list->count < waves ? waves / (unsigned)list->count : 1);
    unsigned sets = size / width;
    gda_outcome outcome = (gda_outcome)gda_load(&route->qp->failure);

    if (list->opcode == GDA_WR_READ)
        gda_acquire_system(); /* a cached line from an earlier read would be stale */
    for (size_t i = rank / width; rank < sets * width && i < list->count && outcome == GDA_OK;
         i += sets)
        outcome = gda_copy_piece(route, list->opcode, list->pieces[i], rank % width, width);
    gda_release_system();
    return outcome;
}

/* Takes up to `limit` bytes off the front of `rest`. */
GDA_FN struct gda_mr_piece gda_split_piece(struct gda_mr_piece *rest, uint64_t limit)
{
    struct gda_mr_piece front = {rest->remote_offset, rest->local_offset,
                                 rest->bytes < limit ? rest->bytes : limit};

    rest->remote_offset += front.bytes;
    rest->local_offset += front.bytes;
    rest->bytes -= front.bytes;
    return front;
}

enum {
    GDA_LIST_BATCH = 16, /* WQEs, of up to 3 slots each, that fit in any queue */
};

/* A host thread has no other lanes to share a doorbell with, so it reserves for several WQEs. */
GDA_FN gda_outcome gda_post_batch(unsigned provider, gda_qp *qp, const struct gda_wqe *wqes,
                                  unsigned count)
{
    struct gda_reservation reservation;
    unsigned slots = 0, traits = 0;
    gda_outcome outcome;

    for (unsigned i = 0; i < count; i++) {
        slots += gda_provider_call(provider, wqe_slots, &wqes[i]);
        traits |= gda_wqe_traits(provider, &wqes[i]);
    }
    outcome = gda_engine_reserve(qp, provider, GDA_SINGLE_LANE, 0, slots, slots, &reservation);
    if (outcome != GDA_OK)
        return outcome;
    for (unsigned i = 0; i < count; i++)
        gda_engine_fill(&reservation, qp, provider, wqes[i]);
    return gda_engine_publish(&reservation, qp, provider, traits);
}

/* Each thread posts every `size`th piece. The lanes of a wave share reservations. */
GDA_FN gda_outcome gda_post_pieces(unsigned provider, gda_qp *qp, const struct gda_mr_route *route,
                                   const struct gda_list *list, unsigned rank, unsigned size)
{
    struct gda_wqe batch[GDA_LIST_BATCH];
    gda_outcome outcome = GDA_OK;
    unsigned batched = 0;
    uint64_t index;

    GDA_ASSUME(!gda_provider_has(provider, write) || !gda_provider_has(provider, read));
    for (size_t i = rank; i < list->count && outcome == GDA_OK; i += size) {
        for (struct gda_mr_piece rest = list->pieces[i]; rest.bytes && outcome == GDA_OK;) {
            struct gda_wqe wqe =
                gda_mr_wqe(route, list->opcode, gda_split_piece(&rest, qp->max_message));

            if (GDA_GPU_PASS || gda_wave_size() > 1) {
                outcome = gda_post_wqes(qp, provider, &wqe, NULL, false, &index);
                continue;
            }
            batch[batched++] = wqe;
            if (batched == GDA_LIST_BATCH)
                outcome = gda_post_batch(provider, qp, batch, batched);
            batched %= GDA_LIST_BATCH;
        }
    }
    return batched ? gda_post_batch(provider, qp, batch, batched) : outcome;
}

/* Moves the part of a checked list that falls to thread `rank` of `size`. */
GDA_COLD gda_outcome gda_move_pieces(gda_qp *qp, const struct gda_list *list, unsigned rank,
                                     unsigned size)
{
    struct gda_mr_route route = gda_list_route(qp, list);

    /* The peer may have released its region since the check. gda_end_list reports that. */
    if (route.remote.problem || route.local.problem)
        return GDA_OK;
    if (GDA_UNLIKELY(route.qp->caps & GDA_CAP_COUNTED))
        for (size_t i = rank; i < list->count; i += size)
            gda_count_operation(route.qp, list->pieces[i].bytes, GDA_THREAD);
    if (gda_is_coarse(gda_provider_of(route.qp), list->opcode)) {
        gda_status status = gda_copy_list_by_kernel(route.qp, list);

        return status == GDA_AGAIN ? gda_copy_pieces(&route, list, rank, size)
                                   : (gda_outcome)status;
    }
    GDA_RETURN_FOR_PROVIDER(gda_post_pieces, route.qp, &route, list, rank, size);
}

/* `qp` is the one that carries atomics. */
GDA_FN gda_status gda_send_signal(gda_qp *qp, struct gda_addr_key word, struct gda_mr_signal signal)
{
    bool add = signal.op == GDA_SIGNAL_ADD;

    if (gda_provider_has(gda_provider_of(qp), atomic))
        return gda_raise_signal(qp, word, signal.value, add);
    return gda_record_outcome(
        qp, gda_post_signalled(qp, word, NULL, 0, 0, word, signal.value, add, false, false, false),
        GDA_OP_SIGNAL);
}

/* Learns how the pieces fared. `carrier` is set to a QP on which they must complete first. */
GDA_COLD gda_status gda_review_list(gda_qp *qp, const struct gda_list *list, gda_qp **carrier)
{
    struct gda_mr_route route = gda_list_route(qp, list);
    gda_status status = (gda_status)gda_load(&qp->failure);

    if (status != GDA_OK || !list->count)
        return gda_record_outcome(qp, status, gda_operation_of(list->opcode));
    if (route.remote.problem || route.local.problem)
        return gda_mr_refuse_piece(&route, list->opcode, list->pieces[0]);
    /* Later transfers on a mapped peer's QP are plain stores, and must not overtake these. */
    if (route.qp != qp ||
        (gda_must_wait(gda_provider_of(qp)) && !gda_is_coarse(gda_provider_of(qp), list->opcode)))
        *carrier = route.qp;
    return GDA_OK;
}

/* With several NICs, the pieces are then in the peer's memory too. */
GDA_COLD gda_status gda_complete_list(gda_qp *qp, gda_opcode opcode)
{
    gda_status status = gda_start_read_back(qp);

    return status == GDA_OK
               ? gda_engine_complete(qp, gda_load(&qp->reserved), gda_operation_of(opcode))
               : status;
}

/* For one thread, once all pieces are posted or copied. */
GDA_FN gda_status gda_end_list(gda_qp *qp, const struct gda_list *list, bool signals)
{
    gda_qp *carrier = NULL;
    gda_status status = gda_review_list(qp, list, &carrier);
    struct gda_addr_key word;

    if (status == GDA_OK && signals &&
        gda_signal_changes_nic(qp, list->signal.op == GDA_SIGNAL_ADD))
        carrier = qp;
    if (carrier)
        status = gda_complete_list(carrier, list->opcode);
    if (status != GDA_OK || !signals)
        return status;
    if (list->opcode == GDA_WR_READ)
        status = gda_fence_qp(qp);
    if (gda_must_wait(gda_provider_of(qp)))
        gda_release_system();
    if (status == GDA_OK)
        status = gda_list_find_signal(qp, &list->signal, &word);
    if (status != GDA_OK)
        return status;
    return gda_send_signal(gda_qp_for_signal(qp, list->signal.op == GDA_SIGNAL_ADD), word,
                           list->signal);
}

/*
 * `parts` scopes of one size may share a list, each with its own `part`. Then nobody signals. Once
 * all have returned, a call with `parts` 0 does that, and moves nothing.
 */
GDA_COLD gda_status gda_op_list(gda_qp *qp, const struct gda_list *list, gda_scope scope,
                                unsigned part, unsigned parts)
{
    unsigned rank = gda_scope_rank(scope), size = gda_scope_size(scope);
    gda_status status;

    /* The engine may release only at device scope, which does not cover host memory. */
    if (gda_mr_has(list->local, GDA_MR_ON_HOST))
        gda_release_system();
    gda_sync_scope(scope);
    status =
        scope == GDA_THREAD ? gda_check_list_alone(qp, list) : gda_check_list_by_wave(qp, list);
    if (status == GDA_OK && list->count && parts)
        status = gda_record_outcome(qp, gda_move_pieces(qp, list, part * size + rank, parts * size),
                                    gda_operation_of(list->opcode));
    gda_sync_scope(scope);
    if (status == GDA_OK && rank == 0 && parts <= 1)
        status = gda_end_list(qp, list, list->signal.mr);
    gda_sync_scope(scope);
    return status;
}

#endif
