/* The operations of shmem_ops.h. Each finds its QP, and applies ROCSHMEM_ON_ERROR to any error. */
#ifndef GDASHMEM_INTERNAL_API_SHMEM_IMPL_H
#define GDASHMEM_INTERNAL_API_SHMEM_IMPL_H

#include <gdashmem/internal/api/shmem_ops.h>
#include <gdashmem/internal/coll/barrier.h>
#include <gdashmem/internal/ops/exit.h>
#include <gdashmem/internal/ops/p2p.h>
#include <gdashmem/internal/ops/signal.h>
#include <gdashmem/kernel.h>

#if GDA_GPU_PASS

GDA_FN const gda_ctx *gda_shmem_context(gda_shmem_ctx ctx, gda_operation operation)
{
    (void)operation;
    return ctx.ctx_opaque == GDA_DEFAULT_CTX ? &gda_module_ctx : (const gda_ctx *)ctx.ctx_opaque;
}

/* The host prints the fault and ends the job. Until then, nothing may run on bad data. */
GDA_COLD void gda_shmem_escalate(const struct gda_device_state *state, gda_status status)
{
    if (state->errors_are_fatal)
        gda_stop_for_host(state, status);
}

#endif /* The library defines both for the host, in core/api/default_world.h. */

GDA_FN void gda_shmem_check(const gda_ctx *ctx, gda_status status)
{
    if (GDA_UNLIKELY(status != GDA_OK))
        gda_shmem_escalate(ctx->state, status);
}

/* For a bad argument. Gives the nonzero that a call returns under ROCSHMEM_ON_ERROR=return. */
GDA_COLD int gda_shmem_refuse(const gda_ctx *ctx, gda_operation operation)
{
    if (!ctx->state)
        gda_stop_without_world(operation);
    else
        gda_shmem_escalate(ctx->state,
                           gda_record(ctx->state, gda_fault_of(GDA_ERR_INVALID, operation, -1)));
    return 1;
}

/* Refuses a null pointer, where gda_is_null checks for one. */
GDA_FN bool gda_shmem_lacks(const gda_ctx *ctx, const void *pointer, gda_operation operation)
{
    if (gda_is_null(pointer))
        gda_shmem_escalate(ctx->state, gda_refuse_null(ctx->state, operation));
    return gda_is_null(pointer);
}

/* Turns a PE number of the context's team into the world's. -1 if the team has none such. */
GDA_FN int gda_shmem_world_pe(gda_shmem_ctx handle, int pe)
{
    return handle.team_opaque ? gda_pe_of_rank(gda_team_unpack((gda_team)handle.team_opaque), pe)
                              : pe;
}

/* Refuses a result of gda_shmem_world_pe that is no PE. Callers try the p2p path first. */
GDA_FN bool gda_shmem_check_pe(gda_shmem_ctx handle, const gda_ctx *ctx, int pe,
                               gda_operation operation)
{
    if (GDA_LIKELY(gda_is_pe(ctx, pe)))
        return true;
    if (handle.team_opaque && pe < 0)
        gda_shmem_refuse(ctx, GDA_OP_TEAM);
    else
        gda_shmem_escalate(ctx->state, gda_refuse_pe(ctx->state, pe, operation));
    return false;
}

GDA_FN const gda_ctx *gda_shmem_ready_context(gda_shmem_ctx handle)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_CONTEXT);

    if (GDA_UNLIKELY(!ctx->n_pes))
        gda_stop_without_world(GDA_OP_CONTEXT);
    return ctx;
}

GDA_API int gda_shmem_my_pe(gda_shmem_ctx handle)
{
    int pe = gda_shmem_ready_context(handle)->my_pe;

    return handle.team_opaque ? gda_rank_of_pe(gda_team_unpack((gda_team)handle.team_opaque), pe)
                              : pe;
}

GDA_API int gda_shmem_n_pes(gda_shmem_ctx handle)
{
    if (handle.team_opaque)
        return gda_team_unpack((gda_team)handle.team_opaque).size;
    return gda_shmem_ready_context(handle)->n_pes;
}

GDA_API void *gda_shmem_ptr(gda_shmem_ctx handle, const void *symmetric, int pe)
{
    const gda_ctx *ctx = gda_shmem_ready_context(handle);

    pe = gda_shmem_world_pe(handle, pe);
    if (pe == ctx->my_pe)
        return (void *)symmetric;
    if (gda_range_is_p2p(ctx, pe, symmetric, 1))
        return gda_p2p_address(ctx, pe, symmetric);
    return gda_is_pe(ctx, pe) ? gda_peer_pointer(gda_home_qp(ctx, pe), symmetric) : NULL;
}

/* With a scope, all of its threads must pass the same `created`, in memory that they share. */
GDA_API int gda_shmem_ctx_create(gda_shmem_ctx parent, bool relaxed, gda_shmem_ctx *created,
                                 gda_scope scope)
{
    gda_ctx *handle;
    bool failed;

    GDA_LOG_CALL("ctx_create()");
    if (gda_shmem_lacks(gda_shmem_context(parent, GDA_OP_CONTEXT), created, GDA_OP_CONTEXT))
        return 1;
    if (gda_scope_rank(scope) == 0) {
        gda_take_context(gda_shmem_context(parent, GDA_OP_CONTEXT), relaxed, &handle);
        created->ctx_opaque = handle;
        created->team_opaque = handle ? parent.team_opaque : NULL;
    }
    gda_sync_scope(scope);
    failed = !created->ctx_opaque;
    gda_sync_scope(scope); /* a retry must not overwrite what another thread has yet to read */
    return failed;
}

/* These follow the kernels' pool, and take the queues in turn. Nobody creates or destroys them. */
GDA_API gda_shmem_ctx gda_shmem_permanent_ctx(size_t index)
{
    gda_shmem_ctx handle = {GDA_DEFAULT_CTX, NULL};
    const gda_ctx *ctx = gda_shmem_ready_context(handle);
#if GDA_GPU_PASS
    gda_ctx *first = ctx->state->contexts + 2 * (size_t)ctx->state->context_pool.count;
#else
    gda_ctx *first = gda_world_ctx(gda_default_world) + gda_context_count(gda_default_world) -
                     2 * (size_t)ctx->qp_count;
#endif

    handle.ctx_opaque = first + 2 * (size_t)((unsigned)index % ctx->qp_count) + (ctx->relaxed != 0);
    return handle;
}

GDA_API void gda_shmem_ctx_destroy(gda_shmem_ctx handle, gda_scope scope)
{
    const gda_ctx *ctx;

    GDA_LOG_CALL("ctx_destroy(%p)", handle.ctx_opaque);
    if (!handle.ctx_opaque || handle.ctx_opaque == GDA_DEFAULT_CTX ||
        handle.ctx_opaque == GDA_HOST_CTX)
        return;
#if !GDA_GPU_PASS
    if (gda_is_late_release(gda_default_world))
        return;
#endif
    gda_sync_scope(scope);
    if (gda_scope_rank(scope) != 0)
        return;
    ctx = gda_ctx_to_destroy((const gda_ctx *)handle.ctx_opaque);
    gda_shmem_check(ctx, gda_op_quiet(ctx, false));
    if (!gda_return_context(ctx->state, (const gda_ctx *)handle.ctx_opaque))
        gda_shmem_refuse(ctx, GDA_OP_CONTEXT);
}

GDA_FN gda_post_mode gda_shmem_mode(const gda_ctx *ctx, bool writes, bool blocking)
{
    return (blocking ? GDA_POST_BLOCKING : GDA_POST_NON_BLOCKING) |
           (writes && ctx->relaxed ? GDA_POST_RELAXED : 0);
}

GDA_FN void gda_shmem_transfer(gda_shmem_ctx handle, gda_opcode opcode, const void *symmetric,
                               void *local, size_t bytes, int pe, gda_scope scope, bool blocking)
{
    const gda_ctx *ctx = gda_shmem_context(handle, gda_operation_of(opcode));

    if (bytes && gda_shmem_lacks(ctx, local, gda_operation_of(opcode)))
        return;
    pe = gda_shmem_world_pe(handle, pe);
    if (GDA_LIKELY(gda_both(gda_range_is_p2p(ctx, pe, symmetric, bytes), bytes)))
        gda_shmem_check(ctx, gda_p2p_transfer(ctx, pe, opcode, symmetric, local, bytes, scope));
    else if (gda_shmem_check_pe(handle, ctx, pe, gda_operation_of(opcode)))
        gda_shmem_check(
            ctx, gda_op_transfer(gda_home_qp_in_branch(ctx, pe), opcode, symmetric, local, bytes,
                                 scope, gda_shmem_mode(ctx, opcode == GDA_WR_WRITE, blocking)));
}

GDA_API void gda_shmem_put(gda_shmem_ctx handle, void *to, const void *from, size_t bytes, int pe,
                           gda_scope scope, bool blocking)
{
    GDA_LOG_CALL("put%s(%p, %p, %zu bytes, PE %d)", blocking ? "" : "_nbi", to, from, bytes, pe);
    gda_shmem_transfer(handle, GDA_WR_WRITE, to, (void *)from, bytes, pe, scope, blocking);
}

GDA_API void gda_shmem_get(gda_shmem_ctx handle, void *to, const void *from, size_t bytes, int pe,
                           gda_scope scope, bool blocking)
{
    GDA_LOG_CALL("get%s(%p, %p, %zu bytes, PE %d)", blocking ? "" : "_nbi", to, from, bytes, pe);
    gda_shmem_transfer(handle, GDA_WR_READ, from, to, bytes, pe, scope, blocking);
}

GDA_API void gda_shmem_put_signal(gda_shmem_ctx handle, void *to, const void *from, size_t bytes,
                                  uint64_t *signal, uint64_t value, int op, int pe, gda_scope scope,
                                  bool blocking)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_PUT);
    bool valid = (unsigned)op <= GDA_SIGNAL_ADD;
    gda_status status;

    GDA_LOG_CALL("put_signal(%p, %p, %zu bytes, signal %p, PE %d)", to, from, bytes, (void *)signal,
                 pe);
    if (bytes && gda_shmem_lacks(ctx, from, GDA_OP_PUT))
        return;
    pe = gda_shmem_world_pe(handle, pe);
    if (GDA_LIKELY(gda_both(valid, gda_put_signal_is_p2p(ctx, pe, to, bytes, signal))))
        status = gda_p2p_put_signal(ctx, pe, to, from, bytes, signal, value, op == GDA_SIGNAL_ADD,
                                    scope);
    else if (!gda_shmem_check_pe(handle, ctx, pe, GDA_OP_PUT))
        return;
    else if (GDA_UNLIKELY(!valid))
        status = gda_refuse(gda_home_qp_in_branch(ctx, pe), GDA_ERR_INVALID, GDA_OP_SIGNAL, signal,
                            (uint64_t)op);
    else
        status =
            gda_op_put_signal(gda_home_qp_in_branch(ctx, pe), to, from, bytes, signal, value,
                              op == GDA_SIGNAL_ADD, scope, gda_shmem_mode(ctx, true, blocking));
    gda_shmem_check(ctx, status);
}

GDA_API void gda_shmem_p(gda_shmem_ctx handle, void *to, uint64_t bits, unsigned bytes, int pe)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_PUT);

    GDA_LOG_CALL("p(%p, %u bytes, PE %d)", to, bytes, pe);
    pe = gda_shmem_world_pe(handle, pe);
    if (GDA_LIKELY(gda_word_is_p2p(ctx, pe, to, bytes)))
        gda_shmem_check(ctx, gda_p2p_put_value(ctx, pe, to, bits, bytes));
    else if (gda_shmem_check_pe(handle, ctx, pe, GDA_OP_PUT))
        gda_shmem_check(ctx, gda_op_put_value(gda_home_qp_in_branch(ctx, pe), to, bits, bytes,
                                              gda_shmem_mode(ctx, true, false)));
}

GDA_API uint64_t gda_shmem_g(gda_shmem_ctx handle, const void *from, unsigned bytes, int pe)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_GET);
    uint64_t bits = 0;

    GDA_LOG_CALL("g(%p, %u bytes, PE %d)", from, bytes, pe);
    pe = gda_shmem_world_pe(handle, pe);
    if (GDA_LIKELY(gda_word_is_p2p(ctx, pe, from, bytes)))
        gda_shmem_check(ctx, gda_p2p_get_value(ctx, pe, from, bytes, &bits));
    else if (gda_shmem_check_pe(handle, ctx, pe, GDA_OP_GET))
        gda_shmem_check(ctx, gda_op_get_value(gda_home_qp_in_branch(ctx, pe), from, bytes, &bits));
    return bits;
}

GDA_API uint64_t gda_shmem_atomic(gda_shmem_ctx handle, gda_update update, void *word,
                                  unsigned bytes, uint64_t operand, uint64_t compare, int pe,
                                  bool fetch)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_ATOMIC);
    uint64_t old = 0;

    GDA_LOG_CALL("atomic(%p, %u bytes, PE %d)", word, bytes, pe);
    pe = gda_shmem_world_pe(handle, pe);
    if (GDA_LIKELY(gda_atomic_is_p2p(ctx, pe, word, bytes)))
        gda_shmem_check(ctx, gda_p2p_atomic(ctx, pe, update, word, bytes, operand, compare,
                                            fetch ? &old : NULL));
    else if (gda_shmem_check_pe(handle, ctx, pe, GDA_OP_ATOMIC))
        gda_shmem_check(ctx, gda_op_atomic(gda_home_qp_in_branch(ctx, pe), word,
                                           gda_wqe_for_update(update, bytes, operand, compare),
                                           GDA_OP_ATOMIC, fetch ? &old : NULL));
    return old;
}

GDA_API uint64_t gda_shmem_wait(gda_shmem_ctx handle, const void *word,
                                struct gda_condition condition)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_WAIT);
    uint64_t seen;

    GDA_LOG_CALL("wait_until(%p, %u bytes)", word, condition.bytes);
    gda_shmem_check(ctx, gda_op_watch(ctx, word, condition, false, GDA_OP_WAIT, -1, &seen));
    return seen;
}

GDA_API int gda_shmem_test(gda_shmem_ctx handle, const void *word, struct gda_condition condition)
{
    GDA_LOG_CALL("test(%p, %u bytes)", word, condition.bytes);
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_WAIT);
    uint64_t seen;
    gda_status status = gda_op_watch(ctx, word, condition, true, GDA_OP_WAIT, -1, &seen);

    if (status != GDA_AGAIN)
        gda_shmem_check(ctx, status);
    return status == GDA_OK;
}

GDA_API uint64_t gda_shmem_peek(gda_shmem_ctx handle, const uint64_t *signal)
{
    struct gda_condition anything = {0, GDA_GE, GDA_UNSIGNED, sizeof(*signal)};

    gda_relax(0); /* the caller is likely to be looping */
    return gda_shmem_wait(handle, signal, anything);
}

GDA_FN uint64_t gda_share_in_scope(uint64_t value, gda_scope scope)
{
    if (scope == GDA_WAVE)
        return gda_shuffle(gda_wave_lanes(), value, 0);
    if (gda_scope_size(scope) > 1) {
        GDA_GROUP_MEMORY(uint64_t, shared);

        if (gda_thread_id() == 0)
            *shared = value;
        gda_sync_group();
        value = *shared;
        gda_sync_group();
    }
    return value;
}

/* All threads get one value, so that they can branch on it together. */
GDA_API uint64_t gda_shmem_peek_together(gda_shmem_ctx handle, const uint64_t *signal,
                                         gda_scope scope)
{
    uint64_t value = gda_scope_rank(scope) == 0 ? gda_shmem_peek(handle, signal) : 0;

    gda_sync_scope(scope);
    return gda_share_in_scope(value, scope);
}

GDA_API void gda_shmem_threadfence(void)
{
    gda_fence_system();
}

GDA_API void gda_shmem_fence(gda_shmem_ctx handle)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_FENCE);

    GDA_LOG_CALL("fence()");
    gda_shmem_check(ctx, gda_op_fence(ctx, false));
}

GDA_API void gda_shmem_fence_pe(gda_shmem_ctx handle, int pe)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_FENCE);

    GDA_LOG_CALL("fence(PE %d)", pe);
    pe = gda_shmem_world_pe(handle, pe);
    if (gda_shmem_check_pe(handle, ctx, pe, GDA_OP_FENCE) && ctx->network)
        gda_shmem_check(ctx,
                        GDA_UNLIKELY(ctx->nics > 1)
                            ? gda_order_queues(ctx, gda_home_qp(ctx, pe), 1, ctx->stride, false)
                            : gda_fence_qp(gda_home_qp(ctx, pe)));
    gda_release_system();
}

GDA_API void gda_shmem_quiet(gda_shmem_ctx handle)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_QUIET);

    GDA_LOG_CALL("quiet()");
    gda_shmem_check(ctx, gda_op_quiet(ctx, false));
}

GDA_API void gda_shmem_quiet_all(gda_shmem_ctx handle)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_QUIET);

    GDA_LOG_CALL("quiet()");
    gda_shmem_check(ctx, gda_op_quiet(ctx, true));
}

GDA_API void gda_shmem_quiet_pes(gda_shmem_ctx handle, const int *pes, size_t count)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_QUIET);

    GDA_LOG_CALL("quiet(%zu PEs)", count);
    if (count && gda_shmem_lacks(ctx, pes, GDA_OP_QUIET))
        return;
    for (size_t i = 0; i < count; i++) {
        int pe = gda_shmem_world_pe(handle, pes[i]);

        if (gda_shmem_check_pe(handle, ctx, pe, GDA_OP_QUIET) && ctx->network)
            gda_shmem_check(ctx, gda_order_queues(ctx, gda_home_qp(ctx, pe), 1, ctx->stride, true));
    }
    if (ctx->network)
        gda_shmem_check(ctx, gda_complete_kernel_posts(ctx));
    gda_release_system();
}

GDA_API void gda_shmem_global_exit(gda_shmem_ctx handle, int status)
{
    GDA_LOG_CALL("global_exit(%d)", status);
    gda_request_exit(gda_shmem_ready_context(handle)->state, status);
}

GDA_API void gda_shmem_sync(gda_shmem_ctx handle, gda_scope scope)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_BARRIER);

    GDA_LOG_CALL("sync_all()");
    gda_shmem_check(ctx, gda_op_team_sync(ctx, GDA_TEAM_WORLD, scope));
}

GDA_API void gda_shmem_barrier(gda_shmem_ctx handle, gda_scope scope)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_BARRIER);

    GDA_LOG_CALL("barrier_all()");
    gda_shmem_check(ctx, gda_op_barrier(ctx, scope, false));
}

#endif
