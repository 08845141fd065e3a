/* Puts and gets: through a provider's coarse operations where it has them, else the engine. */
#ifndef GDASHMEM_INTERNAL_RMA_H
#define GDASHMEM_INTERNAL_RMA_H

#include <gdashmem/internal/atomics.h>
#include <gdashmem/internal/staging.h>

/* Whether one request can move these bytes from where they lie. */
GDA_FN bool gda_is_plain(const gda_qp *qp, const void *local, size_t bytes)
{
    return gda_in_heap(qp, local, bytes) && bytes <= qp->max_message;
}

/*
 * Posts are functions of their own, one for each shape of request. A call costs little beside their
 * fences, and a kernel gets one copy of the engine, not one for each put. `alone` is as for
 * gda_post_wqes.
 */

GDA_FN gda_outcome gda_post_plain(unsigned provider, gda_qp *qp, gda_opcode opcode,
                                  struct gda_span remote, const void *local, uint32_t bytes,
                                  bool alone, bool blocking)
{
    struct gda_span span = {(uintptr_t)local, qp->lkey};
    struct gda_wqe wqe = gda_make_wqe(opcode, remote, span, bytes);

    GDA_ASSUME(opcode == GDA_WR_READ ? !gda_provider_has(provider, read)
                                     : !gda_provider_has(provider, write));
    return gda_engine_post(qp, provider, &wqe, NULL, alone, blocking, NULL);
}

GDA_COLD gda_outcome gda_post_write(gda_qp *qp, struct gda_span remote, const void *local,
                                    uint32_t bytes, bool alone, bool blocking)
{
    GDA_RETURN_FOR_PROVIDER(gda_post_plain, qp, GDA_WR_WRITE, remote, local, bytes, alone,
                            blocking);
}

GDA_COLD gda_outcome gda_post_read(gda_qp *qp, struct gda_span remote, void *local, uint32_t bytes,
                                   bool alone, bool blocking)
{
    GDA_RETURN_FOR_PROVIDER(gda_post_plain, qp, GDA_WR_READ, remote, local, bytes, alone, blocking);
}

GDA_FN gda_status gda_post_transfer(gda_qp *qp, gda_opcode opcode, struct gda_span remote,
                                    void *local, size_t bytes, gda_scope scope, bool blocking)
{
    /* Inline data saves a blocking put its round trip. */
    bool wants_inline = blocking && opcode == GDA_WR_WRITE && bytes <= GDA_MAX_INLINE;
    bool alone = scope != GDA_THREAD;

    if (GDA_UNLIKELY(wants_inline || !gda_is_plain(qp, local, bytes)))
        return gda_post_unusual(qp, opcode, remote, local, bytes, blocking);
    if (opcode == GDA_WR_READ)
        return gda_settle(qp, gda_post_read(qp, remote, local, (uint32_t)bytes, alone, blocking),
                          GDA_OP_GET);
    return gda_settle(qp, gda_post_write(qp, remote, local, (uint32_t)bytes, alone, blocking),
                      GDA_OP_PUT);
}

/*
 * In the calls below that have a scope, its threads meet before the transfer, since any of them may
 * have written the source, and after it, since any of them may signal. A refusal reaches all of
 * them, and a failure at least the first.
 */

GDA_FN gda_status gda_op_put(gda_qp *qp, void *symmetric, const void *local, size_t bytes,
                             gda_scope scope, bool blocking)
{
    unsigned provider = gda_provider_of(qp);
    unsigned rank = gda_scope_rank(scope);
    struct gda_span remote;
    gda_status status;

    if (GDA_UNLIKELY(!bytes))
        return GDA_OK;
    status = gda_find_remote(qp, symmetric, bytes, GDA_OP_PUT, &remote);
    if (GDA_UNLIKELY(status != GDA_OK))
        return status;
    gda_count_operation(qp, bytes, scope);

    gda_sync_scope(scope);
    if (gda_provider_has(provider, write)) {
        status =
            gda_provider_call(provider, write, remote, local, bytes, rank, gda_scope_size(scope));
        status = gda_checked(qp, status, GDA_OP_PUT);
        /* As on a NIC's queue, a later write or atomic must not overtake this. */
        gda_release_system();
    } else if (rank == 0) {
        status = gda_post_transfer(qp, GDA_WR_WRITE, remote, (void *)local, bytes, scope, blocking);
    }
    gda_sync_scope(scope);
    return status;
}

GDA_FN gda_status gda_op_get(gda_qp *qp, void *local, const void *symmetric, size_t bytes,
                             gda_scope scope, bool blocking)
{
    unsigned provider = gda_provider_of(qp);
    unsigned rank = gda_scope_rank(scope);
    struct gda_span remote;
    gda_status status;

    if (GDA_UNLIKELY(!bytes))
        return GDA_OK;
    status = gda_find_remote(qp, symmetric, bytes, GDA_OP_GET, &remote);
    if (GDA_UNLIKELY(status != GDA_OK))
        return status;
    gda_count_operation(qp, bytes, scope);

    gda_sync_scope(scope);
    if (gda_provider_has(provider, read)) {
        /* A cached line from an earlier get would be stale. */
        gda_acquire_system();
        status =
            gda_provider_call(provider, read, remote, local, bytes, rank, gda_scope_size(scope));
        status = gda_checked(qp, status, GDA_OP_GET);
    } else if (rank == 0) {
        status = gda_post_transfer(qp, GDA_WR_READ, remote, local, bytes, scope, blocking);
    }
    gda_sync_scope(scope);
    return status;
}

/* One word of 1, 2, 4 or 8 bytes. As a coarse operation it is a bare store, with no fence. */
GDA_FN gda_status gda_op_put_value(gda_qp *qp, void *symmetric, uint64_t value, unsigned bytes,
                                   gda_operation operation)
{
    unsigned provider = gda_provider_of(qp);
    struct gda_span remote;
    gda_status status = gda_find_remote_word(qp, symmetric, bytes, operation, &remote);

    if (GDA_UNLIKELY(status != GDA_OK))
        return status;
    gda_count_operation(qp, bytes, GDA_THREAD);
    if (gda_provider_has(provider, write_value))
        return gda_checked(qp, gda_provider_call(provider, write_value, remote, bytes, value),
                           operation);
    return gda_settle(qp, gda_post_inline(qp, remote, bytes, value, 0), operation);
}

GDA_FN gda_status gda_op_get_value(gda_qp *qp, const void *symmetric, unsigned bytes,
                                   uint64_t *value)
{
    unsigned provider = gda_provider_of(qp);
    struct gda_span remote, unset = {0, 0};
    gda_status status = gda_find_remote_word(qp, symmetric, bytes, GDA_OP_GET, &remote);

    *value = 0;
    if (GDA_UNLIKELY(status != GDA_OK))
        return status;
    gda_count_operation(qp, bytes, GDA_THREAD);
    if (gda_provider_has(provider, read_value))
        return gda_checked(qp, gda_provider_call(provider, read_value, remote, bytes, value),
                           GDA_OP_GET);
    return gda_fetch(qp, gda_make_wqe(GDA_WR_READ, remote, unset, bytes), GDA_OP_GET, value);
}

/* Where swap would take a loop of round trips, a write sets the signal. */
GDA_FN struct gda_wqe gda_signal_wqe(const gda_qp *qp, struct gda_span signal, uint64_t value,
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
GDA_FN gda_outcome gda_post_signalled_to(unsigned provider, gda_qp *qp, struct gda_span remote,
                                         const void *local, uint32_t bytes, struct gda_span signal,
                                         uint64_t value, bool add, bool alone, bool blocking)
{
    struct gda_span span = {(uintptr_t)local, qp->lkey};
    struct gda_wqe data = gda_make_wqe(GDA_WR_WRITE, remote, span, bytes);
    struct gda_wqe flag = gda_signal_wqe(qp, signal, value, add);

    GDA_ASSUME(!gda_provider_has(provider, write) || !gda_provider_has(provider, atomic));
    return gda_engine_post(qp, provider, &flag, &data, alone, blocking, NULL);
}

GDA_COLD gda_outcome gda_post_signalled(gda_qp *qp, struct gda_span remote, const void *local,
                                        uint32_t bytes, struct gda_span signal, uint64_t value,
                                        bool add, bool alone, bool blocking)
{
    GDA_RETURN_FOR_PROVIDER(gda_post_signalled_to, qp, remote, local, bytes, signal, value, add,
                            alone, blocking);
}

GDA_FN gda_status gda_post_put_signal(gda_qp *qp, struct gda_span remote, const void *local,
                                      size_t bytes, struct gda_span signal, uint64_t value,
                                      bool add, gda_scope scope, bool blocking)
{
    if (GDA_UNLIKELY(bytes && !gda_is_plain(qp, local, bytes))) {
        gda_status status =
            gda_post_unusual(qp, GDA_WR_WRITE, remote, (void *)local, bytes, blocking);

        if (status != GDA_OK)
            return status;
        bytes = 0;
    }
    return gda_settle(qp,
                      gda_post_signalled(qp, remote, local, (uint32_t)bytes, signal, value, add,
                                         scope != GDA_THREAD, blocking && bytes),
                      GDA_OP_PUT);
}

/* Follows data that was stored, and released by the caller. */
GDA_FN gda_status gda_raise_signal(gda_qp *qp, struct gda_span signal, uint64_t value, bool add)
{
    unsigned provider = gda_provider_of(qp);
    struct gda_wqe wqe = gda_wqe_for_update(add ? GDA_UPDATE_ADD : GDA_UPDATE_SWAP, 8, value, 0);
    uint64_t old;

    if (!gda_provider_has(provider, atomic))
        return gda_post_put_signal(qp, signal, NULL, 0, signal, value, add, GDA_THREAD, false);
    wqe.remote = signal.address;
    wqe.rkey = signal.key;
    return gda_checked(qp, gda_provider_call(provider, atomic, &wqe, &old), GDA_OP_SIGNAL);
}

GDA_FN gda_status gda_op_put_signal(gda_qp *qp, void *symmetric, const void *local, size_t bytes,
                                    uint64_t *signal_word, uint64_t value, bool add,
                                    gda_scope scope, bool blocking)
{
    unsigned provider = gda_provider_of(qp);
    unsigned rank = gda_scope_rank(scope);
    gda_qp *signal_qp = gda_qp_for_atomics(qp);
    struct gda_span remote = {0, 0}, signal;
    gda_status status = gda_find_remote_word(signal_qp, signal_word, 8, GDA_OP_SIGNAL, &signal);

    if (GDA_LIKELY(status == GDA_OK && bytes))
        status = gda_find_remote(qp, symmetric, bytes, GDA_OP_PUT, &remote);
    if (GDA_UNLIKELY(status != GDA_OK))
        return status;
    gda_count_operation(qp, bytes, scope);

    gda_sync_scope(scope);
    if (!gda_provider_has(provider, write)) {
        if (rank == 0)
            status =
                gda_post_put_signal(qp, remote, local, bytes, signal, value, add, scope, blocking);
        gda_sync_scope(scope);
        return status;
    }

    if (bytes)
        status = gda_checked(
            qp,
            gda_provider_call(provider, write, remote, local, bytes, rank, gda_scope_size(scope)),
            GDA_OP_PUT);
    /* A signal through a NIC is outside the GPU's memory model: each lane releases its stores. */
    if (signal_qp != qp)
        gda_release_system();
    gda_sync_scope(scope);
    if (rank == 0 && status == GDA_OK) {
        gda_release_system();
        status = gda_raise_signal(signal_qp, signal, value, add);
    }
    gda_sync_scope(scope);
    return status;
}

#endif
