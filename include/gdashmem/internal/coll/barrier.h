/*
 * A team as one member sees it, and its barrier.
 *
 * The barrier is a dissemination of radix 8: in round r each member writes a flag to the 7 members
 * at multiples of 8^r ahead of it, and waits for the 7 as far behind. So up to 8 members need one
 * round. On rails the members of each host do that first, and then those of each rail.
 */
#ifndef GDASHMEM_INTERNAL_COLL_BARRIER_H
#define GDASHMEM_INTERNAL_COLL_BARRIER_H

#include <gdashmem/internal/base/team_layout.h>
#include <gdashmem/internal/ops/ordering.h>
#include <gdashmem/internal/ops/rma.h>

/* The size is 0 for GDA_TEAM_INVALID. */
GDA_FN struct gda_team_shape gda_shape_of(const gda_ctx *ctx, const uint64_t *team)
{
    struct gda_team_shape world = {0, 1, ctx->n_pes, GDA_SLOT_WORLD, !ctx->network};

    if (team == GDA_TEAM_WORLD)
        return world;
    return gda_team_unpack(team == GDA_TEAM_SHARED ? ctx->shared_team : team);
}

struct gda_member {
    const gda_ctx *ctx;
    struct gda_team_slot *slot;
    struct gda_team_shape shape;
    int rank;               /* -1 if this PE is not in the team */
    bool p2p;               /* it is, and every member is a p2p peer */
    const uint64_t *shifts; /* null, or by rank from this PE's control area to the member's */
};

GDA_FN int gda_member_pe(const struct gda_member *me, int rank)
{
    return me->shape.start + rank * me->shape.stride;
}

GDA_FN struct gda_team_slot *gda_slot_of(const gda_ctx *ctx, struct gda_team_shape shape)
{
    return (struct gda_team_slot *)(ctx->team_slots + shape.slot * gda_team_slot_bytes(ctx->n_pes));
}

/* Does not ask whether the team still exists. */
GDA_FN struct gda_member gda_member_by_handle(const gda_ctx *ctx, const uint64_t *team)
{
    struct gda_team_shape shape = gda_shape_of(ctx, team);
    struct gda_member me = {
        ctx, gda_slot_of(ctx, shape), shape, gda_rank_of_pe(shape, ctx->my_pe), false, NULL};
    /* Only the kernels' slots are mapped together with the heap. */
    bool with_heap = GDA_GPU_PASS || ctx->state->side == GDA_SIDE_KERNELS;

    me.p2p = gda_both(gda_both(shape.mapped, me.rank >= 0 && with_heap),
                      gda_both(gda_is_p2p(ctx, shape.start),
                               gda_is_p2p(ctx, gda_member_pe(&me, shape.size - 1))));
    return me;
}

/* A destroyed team has no members. Only a split team costs a load. */
GDA_FN struct gda_member gda_member_of(const gda_ctx *ctx, const uint64_t *team)
{
    struct gda_member me = gda_member_by_handle(ctx, team);

    if (me.shape.slot >= GDA_FIRST_FREE_SLOT && me.rank >= 0 &&
        GDA_UNLIKELY(!ctx->state || gda_load(&me.slot->team) != (uintptr_t)team)) {
        me.rank = -1;
        me.p2p = false;
    }
    return me;
}

GDA_FN bool gda_team_is_destroyed(const gda_ctx *ctx, const uint64_t *team)
{
    return gda_member_of(ctx, team).rank != gda_member_by_handle(ctx, team).rank;
}

GDA_FN unsigned gda_route_of(const struct gda_member *me)
{
    return GDA_UNLIKELY(me->ctx->partial) ? me->slot->routing.route : (unsigned)GDA_ROUTE_DIRECT;
}

/* Narrows a team on rails to the members on this host, or else to those on this rail. */
GDA_FN void gda_narrow_to_level(struct gda_member *me, bool host)
{
    const struct gda_team_routing *routing = &me->slot->routing;
    const struct gda_levels *levels = &routing->levels;

    me->rank = (int)(host ? levels->local : levels->host);
    me->shape.size = (int)(host ? levels->locals : levels->hosts);
    me->shape.stride = routing->stride * (int)(host ? levels->local_step : levels->host_step);
    me->shape.start = me->ctx->my_pe - me->rank * me->shape.stride;
    me->shape.mapped = host;
}

/* The rank `steps` after the caller's, around the team. `steps` is 0 to the team's size. */
GDA_FN int gda_rank_ahead(const struct gda_member *me, int steps)
{
    int rank = me->rank + steps;

    return rank < me->shape.size ? rank : rank - me->shape.size;
}

GDA_FN gda_qp *gda_member_qp(const struct gda_member *me, int rank)
{
    return gda_home_qp(me->ctx, gda_member_pe(me, rank));
}

/* Where this PE maps a member's copy of an object that is known to be symmetric. */
GDA_FN char *gda_mapped_copy(const gda_qp *qp, const void *symmetric)
{
    return (char *)(uintptr_t)gda_lookup_remote(qp, symmetric, 1).address;
}

/* The same for a part of the team's slot. */
GDA_FN char *gda_mapped_slot(const struct gda_member *me, int rank, const void *part)
{
    if (me->shifts)
        return (char *)((uintptr_t)part + me->shifts[rank]);
    return me->p2p
               ? gda_p2p_address(me->ctx, gda_member_pe(me, rank), part)
               : (char *)(uintptr_t)gda_remote_in_control(gda_member_qp(me, rank), part).address;
}

/*
 * One round of dissemination: tell the members at 1 to RADIX - 1 times `distance` ahead, and hear
 * from those as far behind. A flag is the barrier's count, plus one for a vote.
 */
GDA_FN gda_status gda_barrier_round(const struct gda_member *me, unsigned round, int distance,
                                    uint64_t count, bool vote, gda_scope scope,
                                    gda_operation operation)
{
    struct gda_condition arrived = {count, GDA_GE, GDA_UNSIGNED, 8};
    int first = 1 + (int)gda_scope_rank(scope), step = (int)gda_scope_size(scope);
    int size = me->shape.size;
    gda_status status = GDA_OK;
    uint64_t *flags, seen;

    if (first >= GDA_BARRIER_RADIX || first * distance >= size)
        return GDA_OK;
    gda_release_system(); /* before `count` is used, so that its load costs nothing */
    flags = me->slot->flags[count % 2][round];
    GDA_ROLLED
    for (int i = first; i < GDA_BARRIER_RADIX && i * distance < size; i += step) {
        int rank = gda_rank_ahead(me, i * distance);
        gda_qp *qp = gda_member_qp(me, rank);
        gda_status sent = GDA_OK;

        if (me->p2p || me->shape.mapped)
            gda_store_system(gda_mapped_slot(me, rank, &flags[i]), 8, count + vote);
        else
            sent = gda_put_value_at(qp, gda_remote_in_control(qp, &flags[i]), count + vote, 8,
                                    operation);
        status = status == GDA_OK ? sent : status;
    }
    GDA_ROLLED
    for (int i = first; i < GDA_BARRIER_RADIX && i * distance < size && status == GDA_OK; i += step)
        status = gda_op_watch(me->ctx, &flags[i], arrived, false, operation,
                              gda_member_pe(me, gda_rank_ahead(me, size - i * distance)), &seen);
    return status;
}

GDA_FN bool gda_round_is_unanimous(const struct gda_member *me, unsigned round, int distance,
                                   uint64_t count)
{
    bool unanimous = true;

    GDA_ROLLED
    for (int i = 1; i < GDA_BARRIER_RADIX && i * distance < me->shape.size; i++)
        unanimous &= gda_load_system(&me->slot->flags[count % 2][round][i], 8) > count;
    return unanimous;
}

GDA_FN uint64_t *gda_barrier_counter(const struct gda_member *me, const uint64_t *team)
{
    return team == GDA_TEAM_WORLD ? &me->ctx->state->barrier_count : &me->slot->syncs;
}

/*
 * Flags hold the number of barriers entered, so they are never reset. Two sets are used
 * alternately, since the next barrier may use another context, whose QP could overtake this one's.
 *
 * `*vote` stays true if every member has passed a true one. A null `vote` counts as false.
 */
GDA_FN gda_status gda_run_barrier(struct gda_member me, const uint64_t *team, bool on_rails,
                                  bool *vote, gda_scope scope, gda_operation operation)
{
    uint64_t *counter = gda_barrier_counter(&me, team);
    gda_status status = GDA_OK;
    unsigned round = 0;
    uint64_t count;

    gda_sync_scope(scope);
    count = gda_load(counter) + 1;
    gda_sync_scope(scope);
    if (gda_scope_rank(scope) + 1 == gda_scope_size(scope))
        gda_store(counter, count);

    if (on_rails)
        gda_narrow_to_level(&me, true);
    GDA_ROLLED
    for (int distance = 1; distance < me.shape.size; round++) {
        if (status == GDA_OK)
            status =
                gda_barrier_round(&me, round, distance, count, vote && *vote, scope, operation);
        gda_sync_scope(scope);
        if (vote)
            *vote &= gda_round_is_unanimous(&me, round, distance, count);
        distance *= GDA_BARRIER_RADIX;
        if (on_rails && me.shape.mapped && distance >= me.shape.size) {
            gda_narrow_to_level(&me, false);
            distance = 1;
        }
    }
    return status;
}

/* Counts barriers that a failed collective leaves out, so that the team's next call is in step. */
GDA_COLD void gda_skip_barriers(const struct gda_member *me, const uint64_t *team, gda_scope scope,
                                unsigned count)
{
    if (gda_scope_rank(scope) + 1 == gda_scope_size(scope))
        gda_fetch_add(gda_barrier_counter(me, team), count);
}

/* Whether `failed` is true in any thread of the scope. The scope must sync between two calls. */
GDA_COLD bool gda_scope_has_failed(struct gda_team_slot *slot, gda_scope scope, bool failed)
{
    if (scope == GDA_THREAD)
        return failed;
    if (failed)
        gda_store(&slot->has_failed, 1);
    gda_sync_scope(scope);
    if (GDA_LIKELY(!gda_load(&slot->has_failed)))
        return false;
    gda_sync_scope(scope);
    if (gda_scope_rank(scope) == 0)
        gda_store(&slot->has_failed, 0);
    return true;
}

#if !GDA_GPU_PASS
/* The host's barrier among all PEs, over the bootstrap network. */
gda_status gda_barrier_without_queues(const gda_ctx *ctx);
#endif

GDA_FN gda_status gda_sync_without_route(const gda_ctx *ctx, const uint64_t *team,
                                         gda_operation operation)
{
#if !GDA_GPU_PASS
    if (team == GDA_TEAM_WORLD && ctx->state->side == GDA_SIDE_HOST)
        return gda_barrier_without_queues(ctx);
#endif
    (void)team;
    return gda_record(ctx->state, gda_fault_of(GDA_ERR_NOT_CONNECTED, operation, -1));
}

/* Orders earlier stores, but completes nothing. One caller of the scope at a time for each team. */
GDA_COLD gda_status gda_sync_any_team(const gda_ctx *ctx, const uint64_t *team, gda_scope scope,
                                      gda_operation operation)
{
    struct gda_member me = gda_member_of(ctx, team);

    if (!ctx->state) {
        gda_stop_without_world(operation);
        return GDA_ERR_INVALID;
    }
    if (me.rank < 0)
        return gda_record(ctx->state, gda_fault_of(GDA_ERR_INVALID, GDA_OP_TEAM, -1));
    if (gda_route_of(&me) == GDA_ROUTE_NONE)
        return gda_sync_without_route(ctx, team, operation);
    return gda_run_barrier(me, team, gda_route_of(&me) == GDA_ROUTE_RAILS, NULL, scope, operation);
}

/*
 * The same, with an inline copy for p2p teams: only inline code reads the default context from
 * constant memory.
 */
GDA_FN gda_status gda_op_team_sync(const gda_ctx *ctx, const uint64_t *team, gda_scope scope)
{
    struct gda_member me = gda_member_of(ctx, team);

    if (!me.p2p)
        return gda_sync_any_team(ctx, team, scope, GDA_OP_BARRIER);
    me.p2p = true; /* as a constant, this compiles the QP path out */
    return gda_run_barrier(me, team, false, NULL, scope, GDA_OP_BARRIER);
}

/* Completes what any thread of the scope has posted. */
GDA_FN gda_status gda_quiet_scope(const gda_ctx *ctx, gda_scope scope, bool every_queue)
{
    if (!ctx->network)
        return GDA_OK;
    gda_sync_scope(scope);
    return scope != GDA_GROUP || gda_wave_id() == 0 ? gda_op_quiet(ctx, every_queue) : GDA_OK;
}

GDA_FN gda_status gda_op_team_barrier(const gda_ctx *ctx, const uint64_t *team, gda_scope scope,
                                      bool every_queue)
{
    gda_status quiet = gda_quiet_scope(ctx, scope, every_queue);
    gda_status sync = gda_op_team_sync(ctx, team, scope);

    return quiet == GDA_OK ? sync : quiet;
}

GDA_FN gda_status gda_op_barrier(const gda_ctx *ctx, gda_scope scope, bool every_queue)
{
    return gda_op_team_barrier(ctx, GDA_TEAM_WORLD, scope, every_queue);
}

#endif
