/*
 * The calls of <gdashmem/verbs.h> that kernels can make. A null QP is refused without a record, so
 * that gda_world_error still says why gda_get_qp gave it.
 */
#ifndef GDASHMEM_INTERNAL_API_VERBS_IMPL_H
#define GDASHMEM_INTERNAL_API_VERBS_IMPL_H

#include <gdashmem/internal/api/timed_waits.h>
#include <gdashmem/internal/api/work_request.h>
#include <gdashmem/internal/coll/barrier.h>
#include <gdashmem/internal/ops/exit.h>
#include <gdashmem/internal/ops/signal.h>

GDA_API int gda_my_pe(const gda_ctx *ctx)
{
    return gda_callers_ctx(ctx)->my_pe;
}

GDA_API int gda_n_pes(const gda_ctx *ctx)
{
    return gda_callers_ctx(ctx)->n_pes;
}

GDA_API unsigned gda_qp_count(const gda_ctx *ctx)
{
    return gda_callers_ctx(ctx)->qp_count;
}

GDA_API gda_status gda_ctx_create(const gda_ctx *parent, gda_ctx **ctx)
{
    if (gda_is_null(ctx))
        return gda_refuse_null(gda_callers_ctx(parent)->state, GDA_OP_CONTEXT);
    return gda_take_context(gda_callers_ctx(parent), false, ctx);
}

GDA_API gda_status gda_ctx_destroy(gda_ctx *handle)
{
    const gda_ctx *ctx = gda_ctx_to_destroy(handle);
    gda_status status = gda_op_quiet(ctx, true);

    if (gda_return_context(ctx->state, handle))
        return status;
    return gda_record(ctx->state, gda_fault_of(GDA_ERR_INVALID, GDA_OP_CONTEXT, -1));
}

GDA_API gda_status gda_get_qp(const gda_ctx *handle, int pe, unsigned index, gda_qp **qp)
{
    const gda_ctx *ctx = gda_callers_ctx(handle);
    bool valid = gda_both(gda_is_pe(ctx, pe), index < ctx->qp_count);
    unsigned queue = ctx->home + index;

    if (gda_is_null(qp))
        return gda_refuse_null(ctx->state, GDA_OP_GET_QP);
    queue -= queue >= ctx->qp_count ? ctx->qp_count : 0;
    /* The host's queues on further NICs are the library's own. */
    if (!GDA_GPU_PASS && valid && ctx->state->side == GDA_SIDE_HOST)
        queue = 0;
    queue += (unsigned)pe * ctx->stride;
    *qp = &ctx->queues[valid ? queue : 0];
    if (GDA_LIKELY(gda_both(valid, !ctx->partial)) || (valid && !gda_is_placeholder(*qp)))
        return GDA_OK;
    *qp = NULL;
    if (valid)
        return gda_record(ctx->state, gda_fault_of(GDA_ERR_NOT_CONNECTED, GDA_OP_GET_QP, pe));
    /* Not gda_refuse_pe: its trap is an external call, which slows each fence of a CUDA kernel. */
    if (!gda_is_pe(ctx, pe))
        return gda_record(ctx->state, gda_fault_of(GDA_ERR_BAD_PE, GDA_OP_GET_QP, pe));
    gda_refuse(gda_home_qp(ctx, pe), GDA_ERR_BAD_QUEUE, GDA_OP_GET_QP, NULL, index);
    return GDA_ERR_BAD_QUEUE;
}

GDA_API bool gda_is_connected(const gda_ctx *handle, int pe)
{
    const gda_ctx *ctx = gda_callers_ctx(handle);

    return gda_is_pe(ctx, pe) && !gda_is_placeholder(gda_home_qp(ctx, pe));
}

GDA_API unsigned gda_qp_depth(const gda_qp *qp)
{
    return gda_is_null(qp) ? 0 : qp->depth;
}

GDA_API size_t gda_qp_max_message(const gda_qp *qp)
{
    return gda_is_null(qp) ? 0 : qp->max_message;
}

GDA_API void *gda_peer_pointer(const gda_qp *qp, const void *symmetric)
{
    if (gda_is_null(qp) || qp->transport != GDA_TRANSPORT_LOCAL)
        return NULL;
    return (void *)(uintptr_t)gda_lookup_remote(qp, symmetric, 1).address;
}

/* On such a queue any wave may post a flush when it waits, or a read-back when it quiets. */
GDA_FN bool gda_stays_shared(const gda_qp *qp)
{
    return gda_reads_back(qp) || (gda_needs_flush(qp) && qp->loopback_qp == qp);
}

GDA_FN gda_status gda_set_owner(gda_qp *qp, unsigned owner)
{
    struct gda_backoff backoff = GDA_ZERO;
    uint64_t reserved = gda_load(&qp->reserved);

    if (gda_stays_shared(qp))
        return GDA_OK;
    if (qp->owner)
        return gda_refuse(qp, GDA_ERR_INVALID, GDA_OP_OWN, NULL, 0);
    /* The owner rings from its own first slot, so all before it must be rung. */
    while (gda_load(&qp->ringers) != gda_ringers(reserved, 0, 0)) {
        gda_status status = (gda_status)gda_load(&qp->failure);

        if (status == GDA_OK)
            status = (gda_status)gda_ring_deferred(qp);
        if (status == GDA_OK)
            status = gda_keep_waiting(qp->state, &backoff);
        if (status != GDA_OK)
            return gda_fail_queue(qp, status, GDA_OP_OWN, 0, reserved);
    }
    gda_acquire_device();
    qp->owner = owner;
    qp->caps |= GDA_CAP_OWNED;
    return GDA_OK;
}

GDA_API gda_status gda_own_qp(gda_qp *qp)
{
    return gda_is_null(qp) ? GDA_ERR_BAD_QUEUE : gda_set_owner(qp, GDA_OWNER_WAVE);
}

GDA_API gda_status gda_own_qp_for_thread(gda_qp *qp)
{
    return gda_is_null(qp) ? GDA_ERR_BAD_QUEUE : gda_set_owner(qp, GDA_OWNER_THREAD);
}

GDA_API gda_status gda_own_qp_for_group(gda_qp *qp)
{
    return gda_is_null(qp) ? GDA_ERR_BAD_QUEUE : gda_set_owner(qp, GDA_OWNER_GROUP);
}

GDA_API gda_status gda_share_qp(gda_qp *qp)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    if (gda_stays_shared(qp))
        return GDA_OK;
    if (!qp->owner)
        return gda_refuse(qp, GDA_ERR_INVALID, GDA_OP_OWN, NULL, 0);
    qp->owner = GDA_OWNER_NONE;
    qp->caps &= ~(uint32_t)GDA_CAP_OWNED;
    gda_release_to_nic(qp->caps & GDA_CAP_DEVICE_MEMORY);
    return GDA_OK;
}

GDA_API gda_status gda_flush_sq(gda_qp *qp)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_flush_sq(PE %d)", qp->pe);
    return gda_engine_flush(qp, GDA_OP_POST);
}

/* An index would never complete if nobody reserved it, or if its doorbell stayed deferred. */
GDA_FN gda_status gda_prepare_target(gda_qp *qp, uint64_t index)
{
    if (GDA_LIKELY(index <= gda_load(&qp->reserved)))
        return index > gda_ringers_rung(gda_load(&qp->ringers), index)
                   ? gda_engine_flush(qp, GDA_OP_POLL)
                   : GDA_OK;
    return gda_refuse(qp, GDA_ERR_INVALID, GDA_OP_POLL, NULL, index);
}

GDA_API gda_status gda_poll_cq(gda_qp *qp, uint64_t index)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_poll_cq(PE %d)", qp->pe);
    gda_status status = gda_prepare_target(qp, index);

    return status == GDA_OK ? gda_engine_complete(qp, index, GDA_OP_POLL) : status;
}

GDA_API gda_status gda_test_cq(gda_qp *qp, uint64_t index)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    gda_status status = gda_prepare_target(qp, index);

    if (status == GDA_OK)
        status = gda_engine_test(qp, index, GDA_OP_POLL);
    if (status == GDA_AGAIN)
        gda_relax(0); /* the caller is likely to be looping */
    return status == GDA_OK ? gda_record_outcome(qp, gda_acquire_nic_writes(qp), GDA_OP_POLL)
                            : status;
}

GDA_API gda_status gda_ring_cq_db(gda_qp *qp)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    gda_status status = gda_engine_test(qp, gda_load(&qp->reserved), GDA_OP_POLL);

    return status == GDA_AGAIN ? GDA_OK : status;
}

GDA_FN gda_status gda_scopes_status(gda_scope scope, gda_status status)
{
    if (scope != GDA_WAVE)
        return status;
    return (gda_status)gda_shuffle32(gda_wave_lanes(), (uint32_t)status, 0);
}

GDA_API gda_status gda_write(gda_qp *qp, void *remote, const void *local, size_t bytes,
                             gda_scope scope)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_write(%p, %p, %zu bytes, PE %d)", remote, local, bytes, qp->pe);
    return gda_scopes_status(scope, gda_op_transfer(qp, GDA_WR_WRITE, remote, (void *)local, bytes,
                                                    scope, GDA_POST_AS_VERB));
}

GDA_API gda_status gda_write_deferred(gda_qp *qp, void *remote, const void *local, size_t bytes,
                                      gda_scope scope)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_write_deferred(%p, %p, %zu bytes, PE %d)", remote, local, bytes, qp->pe);
    return gda_scopes_status(scope, gda_op_transfer(qp, GDA_WR_WRITE, remote, (void *)local, bytes,
                                                    scope, GDA_POST_AS_VERB | GDA_POST_DEFERRED));
}

GDA_API gda_status gda_write_signal(gda_qp *qp, void *remote, const void *local, size_t bytes,
                                    uint64_t *signal, uint64_t value, gda_signal_op op,
                                    gda_scope scope)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_write_signal(%p, %p, %zu bytes, signal %p, PE %d)", remote, local, bytes,
                 (void *)signal, qp->pe);
    if (GDA_UNLIKELY((unsigned)op > GDA_SIGNAL_ADD))
        return gda_refuse(qp, GDA_ERR_INVALID, GDA_OP_SIGNAL, signal, (uint64_t)op);
    if (bytes && gda_is_null(local))
        return gda_refuse_null(qp->state, GDA_OP_PUT);
    return gda_scopes_status(scope,
                             gda_op_put_signal(qp, remote, local, bytes, signal, value,
                                               op == GDA_SIGNAL_ADD, scope, GDA_POST_AS_VERB));
}

GDA_API gda_status gda_read(gda_qp *qp, void *local, const void *remote, size_t bytes,
                            gda_scope scope)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_read(%p, %p, %zu bytes, PE %d)", local, remote, bytes, qp->pe);
    return gda_scopes_status(
        scope, gda_op_transfer(qp, GDA_WR_READ, remote, local, bytes, scope, GDA_POST_AS_VERB));
}

GDA_API gda_status gda_atomic_add(gda_qp *qp, void *remote, unsigned bytes, uint64_t add)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_atomic_add(%p, %u bytes, PE %d)", remote, bytes, qp->pe);
    return gda_op_atomic(qp, remote, gda_wqe_for_update(GDA_UPDATE_ADD, bytes, add, 0),
                         GDA_OP_ATOMIC, NULL);
}

GDA_API gda_status gda_atomic_fetch_add(gda_qp *qp, void *remote, unsigned bytes, uint64_t add,
                                        uint64_t *old)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_atomic_fetch_add(%p, %u bytes, PE %d)", remote, bytes, qp->pe);
    return gda_op_atomic(qp, remote, gda_wqe_for_update(GDA_UPDATE_ADD, bytes, add, 0),
                         GDA_OP_ATOMIC, old);
}

GDA_API gda_status gda_atomic_compare_swap(gda_qp *qp, void *remote, unsigned bytes,
                                           uint64_t compare, uint64_t swap, uint64_t *old)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_atomic_compare_swap(%p, %u bytes, PE %d)", remote, bytes, qp->pe);
    return gda_op_atomic(qp, remote,
                         gda_wqe_for_update(GDA_UPDATE_COMPARE_SWAP, bytes, swap, compare),
                         GDA_OP_ATOMIC, old);
}

GDA_API gda_status gda_atomic_masked_fetch_add(gda_qp *qp, void *remote, unsigned bytes,
                                               uint64_t add, uint64_t boundary, uint64_t *old)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    struct gda_wqe wqe = gda_masked_add_wqe(bytes, add, boundary);

    GDA_LOG_CALL("gda_atomic_masked_fetch_add(%p, %u bytes, PE %d)", remote, bytes, qp->pe);
    return gda_op_atomic(qp, remote, wqe, GDA_OP_ATOMIC, old);
}

GDA_API gda_status gda_atomic_masked_compare_swap(gda_qp *qp, void *remote, unsigned bytes,
                                                  uint64_t compare, uint64_t compare_mask,
                                                  uint64_t swap, uint64_t swap_mask, uint64_t *old)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    struct gda_wqe wqe = gda_masked_swap_wqe(bytes, compare, compare_mask, swap, swap_mask);

    GDA_LOG_CALL("gda_atomic_masked_compare_swap(%p, %u bytes, PE %d)", remote, bytes, qp->pe);
    return gda_op_atomic(qp, remote, wqe, GDA_OP_ATOMIC, old);
}

GDA_API gda_status gda_quiet_qp(gda_qp *qp)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_quiet_qp(PE %d)", qp->pe);
    gda_status status = gda_read_back_before_drain(qp);

    if (status == GDA_OK)
        status = gda_drain_qp(qp);
    gda_acquire_system();
    gda_release_system();
    return status;
}

GDA_API gda_status gda_fence(const gda_ctx *ctx)
{
    GDA_LOG_CALL("gda_fence()");
    return gda_op_fence(gda_callers_ctx(ctx), true);
}

GDA_API gda_status gda_quiet(const gda_ctx *ctx)
{
    GDA_LOG_CALL("gda_quiet()");
    return gda_op_quiet(gda_callers_ctx(ctx), true);
}

GDA_API gda_status gda_wait_until(const gda_ctx *ctx, const void *word, unsigned bytes,
                                  gda_compare compare, uint64_t value)
{
    struct gda_condition condition = {value, compare, GDA_UNSIGNED, bytes};
    uint64_t seen;

    GDA_LOG_CALL("gda_wait_until(%p, %u bytes)", word, bytes);
    return gda_op_watch(gda_callers_ctx(ctx), word, condition, false, GDA_OP_WAIT, -1, &seen);
}

GDA_API gda_status gda_flush_incoming(const gda_ctx *ctx)
{
    GDA_LOG_CALL("gda_flush_incoming()");
    return gda_acquire_from_peers(gda_callers_ctx(ctx), GDA_OP_WAIT);
}

GDA_API gda_status gda_barrier(const gda_ctx *ctx, gda_scope scope)
{
    GDA_LOG_CALL("gda_barrier()");
    gda_status status = gda_op_barrier(gda_callers_ctx(ctx), scope, true);

    return scope == GDA_THREAD ? status : gda_common_status(gda_wave_lanes(), status);
}

GDA_API void gda_global_exit(const gda_ctx *ctx, int status)
{
    GDA_LOG_CALL("gda_global_exit(%d)", status);
    gda_request_exit(gda_callers_ctx(ctx)->state, status);
}

#endif
