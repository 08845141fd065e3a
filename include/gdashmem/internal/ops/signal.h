/* Puts that a signal follows. Scopes work as in rma.h. */
#ifndef GDASHMEM_INTERNAL_OPS_SIGNAL_H
#define GDASHMEM_INTERNAL_OPS_SIGNAL_H

#include <gdashmem/internal/ops/rma.h>

/* On a NIC without a native swap, an inline write sets the signal, to avoid a compare-swap loop. */
GDA_FN struct gda_wqe gda_signal_wqe(const gda_qp *qp, struct gda_addr_key signal, uint64_t value,
                                     bool add)
{
    struct gda_wqe wqe = gda_wqe_for_update(add ? GDA_UPDATE_ADD : GDA_UPDATE_SWAP, 8, value, 0);

    if (!gda_is_native(qp, &wqe))
        return gda_make_inline_wqe(signal, 8, value, 0);
    wqe.remote = signal.address;
    wqe.rkey = signal.key;
    gda_discard_result(qp, &wqe);
    return wqe;
}

/* Data, if any, and signal take one reservation and one doorbell. The queue keeps them in order. */
GDA_FN gda_outcome gda_post_signalled_to(unsigned provider, gda_qp *qp, struct gda_addr_key remote,
                                         const void *local, uint32_t lkey, uint32_t bytes,
                                         struct gda_addr_key signal, uint64_t value, bool add,
                                         bool relaxed, bool alone, bool blocking)
{
    struct gda_addr_key here = {(uintptr_t)local, lkey};
    struct gda_wqe data = gda_make_wqe(GDA_WR_WRITE, remote, here, bytes);
    struct gda_wqe flag = gda_signal_wqe(qp, signal, value, add);

    GDA_ASSUME(!gda_provider_has(provider, write) || !gda_provider_has(provider, atomic));
    data.flags = (uint16_t)gda_wr_flags(false, relaxed);
    return gda_engine_post(qp, provider, &flag, &data, alone, blocking, NULL);
}

GDA_FN gda_outcome gda_post_signalled_in_place(gda_qp *qp, struct gda_addr_key remote,
                                               const void *local, uint32_t lkey, uint32_t bytes,
                                               struct gda_addr_key signal, uint64_t value, bool add,
                                               bool relaxed, bool alone, bool blocking)
{
    GDA_RETURN_FOR_PROVIDER(gda_post_signalled_to, qp, remote, local, lkey, bytes, signal, value,
                            add, relaxed, alone, blocking);
}

/* Takes fields for the reason that gda_post_out_of_line gives. */
GDA_COLD gda_outcome gda_post_signalled_fields(gda_qp *qp, uint64_t remote, uint32_t rkey,
                                               const void *local, uint32_t lkey, uint32_t bytes,
                                               uint64_t signal, uint32_t signal_key, uint64_t value,
                                               bool add, bool relaxed, bool alone, bool blocking)
{
    struct gda_addr_key data = {remote, rkey}, word = {signal, signal_key};

    return gda_post_signalled_in_place(qp, data, local, lkey, bytes, word, value, add, relaxed,
                                       alone, blocking);
}

GDA_FN gda_outcome gda_post_signalled(gda_qp *qp, struct gda_addr_key remote, const void *local,
                                      uint32_t lkey, uint32_t bytes, struct gda_addr_key signal,
                                      uint64_t value, bool add, bool relaxed, bool alone,
                                      bool blocking)
{
    return gda_post_signalled_fields(qp, remote.address, remote.key, local, lkey, bytes,
                                     signal.address, signal.key, value, add, relaxed, alone,
                                     blocking);
}

/* Updates a mapped peer's signal. The caller has stored and released the data. */
GDA_FN gda_status gda_raise_signal(gda_qp *qp, struct gda_addr_key signal, uint64_t value, bool add)
{
    struct gda_wqe wqe = gda_wqe_for_update(add ? GDA_UPDATE_ADD : GDA_UPDATE_SWAP, 8, value, 0);
    uint64_t old;

    wqe.remote = signal.address;
    wqe.rkey = signal.key;
    return gda_checked(qp, gda_provider_call(gda_provider_of(qp), atomic, &wqe, &old),
                       GDA_OP_SIGNAL);
}

/*
 * Copies the data to a mapped peer, and orders it before the first thread's signal on `signal_qp`.
 */
GDA_FN gda_status gda_copy_before_signal(gda_qp *qp, const gda_qp *signal_qp,
                                         struct gda_addr_key remote, const void *local,
                                         size_t bytes, gda_scope scope)
{
    gda_status status = GDA_OK;

    gda_sync_scope(scope);
    if (bytes)
        status = gda_checked(qp,
                             gda_provider_call(gda_provider_of(qp), write, remote, local, bytes,
                                               gda_rank_in_branch(scope), gda_scope_size(scope)),
                             GDA_OP_PUT);
    /* A signal through a NIC is outside the GPU's memory model: each lane releases its stores. */
    if (signal_qp != qp)
        gda_release_system();
    gda_sync_scope(scope);
    if (gda_scope_rank(scope) == 0)
        gda_release_system();
    return status;
}

/* Then it must wait until all that the QP has carried is in the peer's memory. */
GDA_FN bool gda_signal_changes_nic(const gda_qp *qp, bool add)
{
    return add && qp->caps & GDA_CAP_FURTHER_NIC;
}

/* These QPs take the full checks, which find out whether the signal stays with its data. */
GDA_FN bool gda_signal_skips_checks(const gda_qp *qp, bool fast)
{
    return gda_both(fast, !(qp->caps & (GDA_CAP_COUNTED | GDA_CAP_FURTHER_NIC)));
}

GDA_FN bool gda_signal_is_fast_path(const gda_qp *qp, const uint64_t *word)
{
    return gda_both(gda_in_heap(qp, word, 8), (uintptr_t)word % 8 == 0);
}

/* Data that is copied, staged or split goes first, and the signal in a reservation of its own. */
GDA_FN gda_status gda_op_put_signal(gda_qp *qp, void *symmetric, const void *local, size_t bytes,
                                    uint64_t *signal_word, uint64_t value, bool add,
                                    gda_scope scope, gda_post_mode mode)
{
    gda_lanes owners = mode & GDA_POST_AS_VERB ? gda_owning_lanes(qp, scope) : 0;
    bool coarse = gda_is_coarse(gda_provider_of(qp), GDA_WR_WRITE);
    bool fast_data = gda_both(!coarse, gda_is_fast_path(qp, symmetric, local, bytes));
    bool alone = scope != GDA_THREAD, blocking = mode & GDA_POST_BLOCKING;
    struct gda_addr_key remote = gda_remote_in_heap(qp, symmetric);
    struct gda_addr_key signal = gda_remote_in_heap(qp, signal_word);
    bool fast = gda_both(fast_data, gda_signal_is_fast_path(qp, signal_word));
    uint32_t lkey = qp->lkey;
    gda_status status = GDA_OK;

    if (owners) {
        struct gda_wqe data =
            gda_make_wqe(GDA_WR_WRITE, remote, gda_local_in_heap(qp, local), bytes);
        struct gda_wqe flag = gda_signal_wqe(qp, signal, value, add);

        if (gda_owner_post(qp, owners, scope, fast, &flag, &data, NULL))
            return GDA_OK;
    }
    if (GDA_UNLIKELY(!gda_signal_skips_checks(qp, fast))) {
        gda_qp *signal_qp = gda_qp_for_signal(qp, add);
        bool sent = false;

        status = gda_find_remote_word(signal_qp, signal_word, 8, GDA_OP_SIGNAL, &signal);
        if (status == GDA_OK && bytes)
            status = gda_find_remote(qp, symmetric, bytes, GDA_OP_PUT, &remote);
        if (status != GDA_OK)
            return status;
        gda_count_operation(qp, bytes, scope);
        if (coarse) {
            status = gda_copy_before_signal(qp, signal_qp, remote, local, bytes, scope);
            sent = true;
            if (gda_provider_has(gda_provider_of(signal_qp), atomic)) {
                if (gda_scope_rank(scope) == 0 && status == GDA_OK)
                    status = gda_raise_signal(signal_qp, signal, value, add);
                gda_sync_scope(scope);
                return status;
            }
        } else if ((bytes && !gda_find_plain(qp, local, bytes, &lkey)) ||
                   gda_signal_changes_nic(qp, add)) {
            gda_sync_scope(scope);
            if (gda_scope_rank(scope) == 0 && bytes)
                status = gda_post_slow(qp, GDA_WR_WRITE, remote, (void *)local, bytes, mode);
            if (gda_scope_rank(scope) == 0 && status == GDA_OK && gda_signal_changes_nic(qp, add))
                status = gda_await_placement(qp, GDA_OP_PUT);
            sent = true;
        }
        /* As constants, these take no registers during the calls above. */
        if (sent) {
            remote.address = remote.key = lkey = 0;
            local = NULL;
            bytes = 0;
            qp = gda_qp_for_signal(qp, add);
        }
    }
    gda_sync_scope(scope);
    if (gda_scope_rank(scope) == 0 && status == GDA_OK)
        status = gda_record_outcome(
            qp,
            mode & GDA_POST_AS_VERB
                ? gda_post_signalled_in_place(qp, remote, local, lkey, (uint32_t)bytes, signal,
                                              value, add, false, alone, false)
                : gda_post_signalled(qp, remote, local, lkey, (uint32_t)bytes, signal, value, add,
                                     mode & GDA_POST_RELAXED, alone, blocking && bytes),
            bytes ? GDA_OP_PUT : GDA_OP_SIGNAL);
    gda_sync_scope(scope);
    return status;
}

#endif
