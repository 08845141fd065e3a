/* The operations of collective_ops.h. */
#ifndef GDASHMEM_INTERNAL_API_COLLECTIVE_IMPL_H
#define GDASHMEM_INTERNAL_API_COLLECTIVE_IMPL_H

#include <gdashmem/internal/api/alltoallv.h>
#include <gdashmem/internal/api/collective_ops.h>
#include <gdashmem/internal/api/collective_plan.h>
#include <gdashmem/internal/api/word_sets_impl.h>

/*
 * A destroyed team answers as GDA_TEAM_INVALID does. Not on a GPU, where these queries feed puts
 * and take no load.
 */
GDA_FN struct gda_team_shape gda_queried_shape(const gda_ctx *ctx, const uint64_t *team)
{
    return gda_shape_of(ctx, !GDA_GPU_PASS && gda_team_is_destroyed(ctx, team) ? GDA_TEAM_INVALID
                                                                               : team);
}

GDA_API int gda_shmem_team_my_pe(gda_shmem_ctx handle, gda_team team)
{
    const gda_ctx *ctx = gda_shmem_ready_context(handle);

    return gda_rank_of_pe(gda_queried_shape(ctx, team), ctx->my_pe);
}

GDA_API int gda_shmem_team_n_pes(gda_shmem_ctx handle, gda_team team)
{
    int size = team ? gda_queried_shape(gda_shmem_ready_context(handle), team).size : 0;

    return size ? size : -1;
}

GDA_API int gda_shmem_team_translate(gda_shmem_ctx handle, gda_team from, int pe, gda_team to)
{
    const gda_ctx *ctx = gda_shmem_ready_context(handle);

    return gda_rank_of_pe(gda_queried_shape(ctx, to),
                          gda_pe_of_rank(gda_queried_shape(ctx, from), pe));
}

GDA_API gda_team gda_shmem_ctx_team(gda_shmem_ctx handle)
{
    gda_team team = (gda_team)handle.team_opaque;

    if (!team)
        return handle.ctx_opaque ? GDA_TEAM_WORLD : GDA_TEAM_INVALID;
    return gda_team_unpack(team).slot == GDA_SLOT_SHARED ? GDA_TEAM_SHARED : team;
}

GDA_API int gda_shmem_team_ctx_create(gda_shmem_ctx parent, gda_team team, bool relaxed,
                                      gda_shmem_ctx *created, gda_scope scope)
{
    const gda_ctx *ctx = gda_shmem_context(parent, GDA_OP_CONTEXT);

    if (gda_shmem_lacks(ctx, created, GDA_OP_CONTEXT))
        return 1;
    if (!team || gda_team_is_destroyed(ctx, team)) {
        if (gda_scope_rank(scope) == 0)
            created->ctx_opaque = created->team_opaque = NULL;
        gda_sync_scope(scope);
        return 1;
    }
    if (team == GDA_TEAM_SHARED)
        team = gda_shmem_ready_context(parent)->shared_team;
    parent.team_opaque = team == GDA_TEAM_WORLD ? NULL : team;
    return gda_shmem_ctx_create(parent, relaxed, created, scope);
}

GDA_API int gda_shmem_team_sync(gda_shmem_ctx handle, gda_team team, gda_scope scope)
{
    GDA_LOG_CALL("sync(team %p)", (void *)team);
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_BARRIER);
    gda_status status = team ? gda_op_team_sync(ctx, team, scope) : GDA_OK;

    gda_shmem_check(ctx, status);
    return status != GDA_OK;
}

GDA_API int gda_shmem_team_barrier(gda_shmem_ctx handle, gda_team team, gda_scope scope)
{
    GDA_LOG_CALL("barrier(team %p)", (void *)team);
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_BARRIER);
    gda_status status = team ? gda_op_team_barrier(ctx, team, scope, false) : GDA_OK;

    gda_shmem_check(ctx, status);
    return status != GDA_OK;
}

/* One round among p2p members. */
GDA_FN int gda_run_ll_collective(struct gda_exchange x, bool in_lots)
{
    gda_status status;

    x.me.p2p = true; /* as a constant, this compiles the QP path out */
    status = gda_ll_collective(x, in_lots);
    gda_shmem_check(x.me.ctx, status);
    gda_sync_scope(x.scope);
    return status != GDA_OK;
}

/* Apart from gda_collective, where its code would slow short calls. */
GDA_COLD int gda_copy_in_lots(const gda_ctx *ctx, const uint64_t *team, gda_pattern pattern,
                              char *to, const char *from, size_t bytes, int root, gda_scope scope)
{
    struct gda_reduction none = GDA_ZERO;
    struct gda_exchange x = gda_exchange_of(gda_member_by_handle(ctx, team), pattern, to, from,
                                            bytes, root, none, scope);

    x.combines = false; /* as a constant, this compiles the reductions out */
    return gda_run_ll_collective(x, true);
}

/* One copy serves every type and scope. */
GDA_COLD int gda_collective(const gda_ctx *ctx, const uint64_t *team, gda_pattern pattern, char *to,
                            const char *from, size_t bytes, int root, struct gda_reduction how,
                            gda_scope scope)
{
    struct gda_member me = gda_member_of(ctx, team);
    bool is_valid = gda_both(gda_both(to, from), (unsigned)root < (unsigned)me.shape.size);

    if (!me.p2p || !gda_uses_ll(&me) || !is_valid || bytes - 1 >= gda_round_bytes(&me))
        return gda_planned_collective(ctx, team, pattern, to, from, bytes, root, how, scope);
    if (GDA_UNLIKELY(pattern < GDA_REDUCE && gda_ll_has_lots(&me, bytes, scope)))
        return gda_copy_in_lots(ctx, team, pattern, to, from, bytes, root, scope);
    return gda_run_ll_collective(gda_exchange_of(me, pattern, to, from, bytes, root, how, scope),
                                 false);
}

GDA_FN int gda_copy_collective(gda_shmem_ctx handle, gda_team team, gda_pattern pattern, void *to,
                               const void *from, size_t bytes, int root, gda_scope scope)
{
    struct gda_reduction none = GDA_ZERO;

    return gda_collective(gda_shmem_context(handle, GDA_OP_COLLECTIVE), team, pattern, (char *)to,
                          (const char *)from, bytes, root, none, scope);
}

GDA_API int gda_shmem_broadcast(gda_shmem_ctx handle, gda_team team, void *to, const void *from,
                                size_t bytes, int root, gda_scope scope)
{
    GDA_LOG_CALL("broadcast(team %p, %p, %p, %zu bytes, root %d)", (void *)team, to, from, bytes,
                 root);
    return gda_copy_collective(handle, team, GDA_BROADCAST, to, from, bytes, root, scope);
}

GDA_API int gda_shmem_fcollect(gda_shmem_ctx handle, gda_team team, void *to, const void *from,
                               size_t bytes, gda_scope scope)
{
    GDA_LOG_CALL("fcollect(team %p, %p, %p, %zu bytes)", (void *)team, to, from, bytes);
    return gda_copy_collective(handle, team, GDA_FCOLLECT, to, from, bytes, 0, scope);
}

GDA_API int gda_shmem_alltoall(gda_shmem_ctx handle, gda_team team, void *to, const void *from,
                               size_t bytes, gda_scope scope)
{
    GDA_LOG_CALL("alltoall(team %p, %p, %p, %zu bytes)", (void *)team, to, from, bytes);
    return gda_copy_collective(handle, team, GDA_ALLTOALL, to, from, bytes, 0, scope);
}

GDA_API int gda_shmem_reduce(gda_shmem_ctx handle, gda_team team, void *to, const void *from,
                             size_t count, struct gda_reduction how, bool scatter, gda_scope scope)
{
    GDA_LOG_CALL("reduce%s(team %p, %p, %p, %zu elements)", scatter ? "_scatter" : "", (void *)team,
                 to, from, count);
    return gda_collective(gda_shmem_context(handle, GDA_OP_COLLECTIVE), team,
                          scatter ? GDA_REDUCE_SCATTER : GDA_REDUCE, (char *)to, (const char *)from,
                          count > GDA_MAX_COLLECTIVE_BYTES ? SIZE_MAX : count * how.bytes, 0, how,
                          scope);
}

/* Whether all members have voted, in the barrier that opens a long collective. */
GDA_COLD gda_opening_result gda_open_by_vote(const gda_ctx *ctx, const uint64_t *team, bool vote)
{
    struct gda_member me = gda_member_of(ctx, team);
    gda_status status = gda_run_barrier(me, team, gda_route_of(&me) == GDA_ROUTE_RAILS, &vote,
                                        GDA_GROUP, GDA_OP_COLLECTIVE);

    gda_shmem_check(ctx, status);
    if (gda_scope_has_failed(me.slot, GDA_GROUP, status != GDA_OK))
        return GDA_OPENING_FAILED;
    return vote ? GDA_ALL_ON_STREAMS : GDA_RAN_AS_IN_KERNELS;
}

GDA_API gda_opening_result gda_open_stream_collective(const gda_ctx *ctx, gda_team team,
                                                      gda_pattern pattern, void *to,
                                                      const void *from, size_t bytes, int root,
                                                      struct gda_reduction how, bool vote)
{
    gda_opening_result result = GDA_RAN_AS_IN_KERNELS;
    struct gda_plan plan;

    gda_start_plan(&plan, gda_member_by_handle(ctx, team), team, pattern, (char *)to,
                   (const char *)from, bytes, root, how, GDA_GROUP);
    if (plan.opening == GDA_OPENS_WITH_BARRIER) {
        result = gda_open_by_vote(ctx, team, vote);
        plan.opening = GDA_IS_OPEN;
    }
    if (result == GDA_RAN_AS_IN_KERNELS)
        gda_run_plan(&plan);
    return result;
}

GDA_API int gda_shmem_alltoallv(gda_shmem_ctx handle, gda_team team, void *to,
                                const size_t *to_counts, const size_t *to_offsets, const void *from,
                                const size_t *from_counts, const size_t *from_offsets, size_t size,
                                gda_scope scope)
{
    GDA_LOG_CALL("alltoallv(team %p, %p, %p)", (void *)team, to, from);
    return gda_alltoallv(gda_shmem_context(handle, GDA_OP_COLLECTIVE), team, to, to_counts,
                         to_offsets, from, from_counts, from_offsets, size, scope);
}

#endif
