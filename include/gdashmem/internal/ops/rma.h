/* Puts and gets: through a provider's coarse operations where it has them, else the engine. */
#ifndef GDASHMEM_INTERNAL_OPS_RMA_H
#define GDASHMEM_INTERNAL_OPS_RMA_H

#include <gdashmem/internal/ops/atomics.h>
#include <gdashmem/internal/ops/staging.h>
#include <gdashmem/internal/queue/owner.h>

/*
 * Finds the lkey if one WQE can carry a local buffer, without staging or splitting. The scope must
 * synchronise after this, since any of its threads may have had to release the buffer.
 */
GDA_FN bool gda_find_plain(const gda_qp *qp, const void *local, size_t bytes, uint32_t *lkey)
{
    struct gda_addr_key addr = {0, 0};
    bool on_host = false;

    if (bytes <= qp->max_message)
        addr = gda_lookup_local(qp, local, bytes, &on_host);
    if (on_host)
        gda_release_system();
    *lkey = addr.key;
    return addr.address;
}

GDA_FN struct gda_addr_key gda_local_in_heap(const gda_qp *qp, const void *local)
{
    struct gda_addr_key addr = {(uintptr_t)local, qp->lkey};

    return addr;
}

/* The usual transfer, from heap to heap. All its checks together take one branch. */
GDA_FN bool gda_is_fast_path(const gda_qp *qp, const void *symmetric, const void *local,
                             size_t bytes)
{
    return gda_both(gda_both(gda_in_heap(qp, symmetric, bytes), gda_in_heap(qp, local, bytes)),
                    bytes - 1 < qp->max_message);
}

/* A transfer that is counted passes the full checks too, and is then posted like any other. */
GDA_FN bool gda_skips_checks(const gda_qp *qp, bool fast)
{
    return gda_both(fast, !(qp->caps & GDA_CAP_COUNTED));
}

/* A blocking put with inline data need not wait for a CQE: its source is free at once. */
GDA_FN bool gda_wants_inline(gda_opcode opcode, size_t bytes, bool blocking)
{
    return blocking && opcode == GDA_WR_WRITE && bytes <= GDA_MAX_INLINE;
}

/*
 * In the calls below that have a scope, its threads synchronise before the transfer, since any of
 * them may have written the source, and after it, since any of them may signal. All of them see a
 * refusal, and at least the first sees a failure.
 */

GDA_FN gda_status gda_post_transfer(gda_qp *qp, gda_opcode opcode, struct gda_addr_key remote,
                                    struct gda_addr_key local, uint32_t bytes, gda_scope scope,
                                    gda_post_mode mode)
{
    gda_outcome outcome = GDA_OK;

    gda_sync_scope(scope);
    if (gda_scope_rank(scope) == 0)
        outcome =
            mode & GDA_POST_AS_VERB
                ? gda_post_in_place(qp, opcode, remote, local, bytes,
                                    gda_wr_flags(mode & GDA_POST_DEFERRED, false),
                                    scope != GDA_THREAD, false)
                : gda_post_out_of_line(qp, opcode, remote, local, bytes, mode, scope != GDA_THREAD);
    gda_sync_scope(scope);
    return gda_record_outcome(qp, outcome, gda_operation_of(opcode));
}

GDA_FN gda_status gda_copy_coarsely(gda_qp *qp, gda_opcode opcode, struct gda_addr_key remote,
                                    void *local, size_t bytes, gda_scope scope)
{
    unsigned provider = gda_provider_of(qp);
    unsigned rank = gda_rank_in_branch(scope), size = gda_scope_size(scope);
    gda_status status;

    if (opcode == GDA_WR_READ) {
        /* A cached line from an earlier get would be stale. */
        gda_acquire_system();
        status = gda_provider_call(provider, read, remote, local, bytes, rank, size);
    } else {
        status = gda_provider_call(provider, write, remote, local, bytes, rank, size);
        /* As on a NIC's queue, a later write or atomic must not overtake this. */
        gda_release_system();
    }
    return gda_checked(qp, status, gda_operation_of(opcode));
}

GDA_FN gda_status gda_op_transfer(gda_qp *qp, gda_opcode opcode, const void *symmetric, void *local,
                                  size_t bytes, gda_scope scope, gda_post_mode mode)
{
    gda_lanes owners = mode & GDA_POST_AS_VERB ? gda_owning_lanes(qp, scope) : 0;
    unsigned provider = gda_provider_of(qp);
    bool blocking = mode & GDA_POST_BLOCKING;
    bool coarse = gda_is_coarse(provider, opcode);
    bool posted = gda_both(!coarse, !gda_wants_inline(opcode, bytes, blocking));
    struct gda_addr_key remote = gda_remote_in_heap(qp, symmetric);
    struct gda_addr_key here = gda_local_in_heap(qp, local);
    bool fast = gda_both(posted, gda_is_fast_path(qp, symmetric, local, bytes));
    gda_status status;

    if (owners) {
        struct gda_wqe wqe = gda_make_wqe(opcode, remote, here, bytes);

        if (gda_owner_post(qp, owners, scope, fast, &wqe, NULL, NULL))
            return GDA_OK;
    }
    if (GDA_UNLIKELY(!gda_skips_checks(qp, fast))) {
        if (!bytes)
            return GDA_OK;
        status = gda_find_remote(qp, symmetric, bytes, gda_operation_of(opcode), &remote);
        if (status != GDA_OK)
            return status;
        if (gda_is_null(local))
            return gda_refuse_null(qp->state, gda_operation_of(opcode));
        gda_count_operation(qp, bytes, scope);
        if (!posted || !gda_find_plain(qp, local, bytes, &here.key)) {
            gda_sync_scope(scope);
            if (coarse)
                status = gda_copy_coarsely(qp, opcode, remote, local, bytes, scope);
            else if (gda_scope_rank(scope) == 0)
                status = gda_post_slow(qp, opcode, remote, local, bytes, mode);
            gda_sync_scope(scope);
            return status;
        }
    }
    return gda_post_transfer(qp, opcode, remote, here, (uint32_t)bytes, scope, mode);
}

/* One word of 1, 2, 4 or 8 bytes. As a coarse operation it is a bare store, with no fence. */
GDA_FN gda_status gda_post_value(gda_qp *qp, struct gda_addr_key remote, uint64_t value,
                                 unsigned bytes, gda_post_mode mode, gda_operation operation)
{
    unsigned provider = gda_provider_of(qp);

    gda_count_operation(qp, bytes, GDA_THREAD);
    if (gda_provider_has(provider, write_value))
        return gda_checked(qp, gda_provider_call(provider, write_value, remote, bytes, value),
                           operation);
    return gda_record_outcome(qp,
                              gda_post_inline(qp, remote.address, remote.key, bytes, value, 0,
                                              false, mode & GDA_POST_RELAXED),
                              operation);
}

/* The library's own flags, which never pass the data before them. */
GDA_FN gda_status gda_put_value_at(gda_qp *qp, struct gda_addr_key remote, uint64_t value,
                                   unsigned bytes, gda_operation operation)
{
    return gda_post_value(qp, remote, value, bytes, GDA_POST_NON_BLOCKING, operation);
}

GDA_FN gda_status gda_op_put_value(gda_qp *qp, void *symmetric, uint64_t value, unsigned bytes,
                                   gda_post_mode mode)
{
    struct gda_addr_key remote;
    gda_status status = gda_find_remote_word(qp, symmetric, bytes, GDA_OP_PUT, &remote);

    if (GDA_UNLIKELY(status != GDA_OK))
        return status;
    return gda_post_value(qp, remote, value, bytes, mode, GDA_OP_PUT);
}

GDA_FN gda_status gda_op_get_value(gda_qp *qp, const void *symmetric, unsigned bytes,
                                   uint64_t *value)
{
    unsigned provider = gda_provider_of(qp);
    struct gda_addr_key remote, unset = {0, 0};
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

#endif
