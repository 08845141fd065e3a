/* A data collective as a series of exchanges, each in rounds, under the error policy. */
#ifndef GDASHMEM_INTERNAL_API_COLLECTIVE_PLAN_H
#define GDASHMEM_INTERNAL_API_COLLECTIVE_PLAN_H

#include <gdashmem/internal/api/shmem_impl.h>
#include <gdashmem/internal/coll/forward.h>
#include <gdashmem/internal/coll/ll.h>

/* Applies the policy at once, since the next step would only wait for its own timeout. */
GDA_FN void gda_keep_worst_error(const gda_ctx *ctx, gda_status *worst, gda_status status)
{
    gda_shmem_check(ctx, status);
    *worst = status > *worst ? status : *worst;
}

enum gda_opening {
    GDA_OPENS_AS_NEEDED,
    GDA_OPENS_WITH_BARRIER, /* see gda_is_long */
    GDA_IS_OPEN,            /* the caller has made that barrier */
};

/*
 * A large reduction is three exchanges: each member reduces a share, all collect the shares, and
 * all reduce what is left over. Everything else is only the last.
 */
struct gda_plan {
    struct gda_exchange x;
    gda_pattern pattern;
    char *to;
    const char *from;
    size_t bytes, share;
    int step;
    enum gda_opening opening;
    bool gave_up; /* alike in all threads of the scope */
};

/* Only the root of a broadcast has a source. */
GDA_FN bool gda_buffers_are_plausible(const struct gda_member *me, gda_pattern pattern,
                                      const char *to, const char *from, size_t bytes, int root)
{
    size_t all = bytes * (size_t)me->shape.size;

    if (bytes > GDA_MAX_COLLECTIVE_BYTES || !to ||
        !gda_is_plausible(me->ctx, to, gda_gathers(pattern) ? all : bytes))
        return false;
    return (pattern == GDA_BROADCAST && root != me->rank) ||
           (from && gda_is_plausible(me->ctx, from, gda_scatters(pattern) ? all : bytes));
}

GDA_FN bool gda_next_exchange(struct gda_plan *plan)
{
    struct gda_exchange *x = &plan->x;
    size_t done = plan->share * (size_t)x->me.shape.size;
    char *mine = plan->to + x->me.rank * plan->share;
    gda_pattern pattern = plan->pattern;
    int step = plan->step++;

    if (step > 2 || (step == 2 && done == plan->bytes))
        return false;
    if (step < 2)
        pattern = step ? GDA_FCOLLECT : GDA_REDUCE_SCATTER;
    x->to = step == 0 ? mine : plan->to + (step == 2 ? done : 0);
    x->from = step == 1 ? mine : plan->from + (step == 2 ? done : 0);
    x->bytes = step == 2 ? plan->bytes - done : plan->share;
    gda_set_pattern(x, pattern);
    x->disjoint = pattern == GDA_BROADCAST || step < 2;
    gda_choose_algorithm(x);
    return true;
}

/* Finishes the previous round, if any, and plans the next. False when there is none left. */
GDA_COLD bool gda_next_round(struct gda_plan *plan)
{
    struct gda_exchange *x = &plan->x;

    if (x->length && x->algorithm < GDA_ALGO_PUSH) {
        x->round++;
        if (gda_scope_rank(x->scope) == 0)
            gda_store(&x->me.slot->exchanges, x->round);
    }
    gda_sync_scope(x->scope);
    if (!x->length)
        x->round = gda_load(&x->me.slot->exchanges);
    x->offset += x->length;
    if (x->offset == x->bytes && !gda_next_exchange(plan))
        return false;
    gda_plan_round(x);
    return true;
}

/* After a failure, each later wait would run into its own timeout. A refusal stops no wait. */
GDA_FN bool gda_gives_up(struct gda_plan *plan, gda_status status)
{
    if (!plan->gave_up)
        plan->gave_up =
            gda_scope_has_failed(plan->x.me.slot, plan->x.scope, status >= GDA_ERR_COMPLETION);
    return plan->gave_up;
}

GDA_FN bool gda_round_opens_with_barrier(const struct gda_plan *plan, bool first)
{
    if (first && plan->opening != GDA_OPENS_AS_NEEDED)
        return plan->opening == GDA_OPENS_WITH_BARRIER;
    return plan->x.algorithm >= GDA_ALGO_PUSH;
}

/* Those after the opening one. */
GDA_FN unsigned gda_barriers_in_round(const struct gda_exchange *x)
{
    return x->algorithm == GDA_ALGO_FORWARDED ? 2 : x->algorithm != GDA_ALGO_LL;
}

GDA_FN void gda_meet_members(const struct gda_exchange *x, gda_status *status)
{
    gda_keep_worst_error(x->me.ctx, status,
                         gda_sync_any_team(x->me.ctx, x->team, x->scope, GDA_OP_COLLECTIVE));
}

GDA_FN void gda_run_forwarded_round(struct gda_plan *plan, gda_status *status)
{
    const struct gda_exchange *x = &plan->x;

    gda_keep_worst_error(x->me.ctx, status, gda_sort_by_rail(x));
    gda_meet_members(x, status);
    if (gda_gives_up(plan, *status)) {
        gda_skip_barriers(&x->me, x->team, x->scope, 1);
        return;
    }
    gda_keep_worst_error(x->me.ctx, status, gda_forward_along_rail(x));
    gda_keep_worst_error(x->me.ctx, status, gda_complete_delivery(&x->me, x->scope, false));
    gda_meet_members(x, status);
    gda_keep_worst_error(x->me.ctx, status, gda_collect_forwarded(x));
}

/*
 * Threads may differ in status, so none leaves early. After giving up, rounds are only counted.
 * It knows the plan only in memory, and so holds few registers across its calls.
 */
GDA_COLD int gda_run_plan(struct gda_plan *plan)
{
    struct gda_exchange *x = &plan->x;
    gda_status status = GDA_OK;

    for (bool first = true; gda_next_round(plan); first = false) {
        if (!first && gda_gives_up(plan, status)) {
            gda_skip_barriers(&x->me, x->team, x->scope,
                              gda_round_opens_with_barrier(plan, false) + gda_barriers_in_round(x));
            continue;
        }
        if (gda_round_opens_with_barrier(plan, first)) {
            gda_meet_members(x, &status);
            /* A member that has not come may still be using its buffers. */
            if (gda_gives_up(plan, status)) {
                gda_skip_barriers(&x->me, x->team, x->scope, gda_barriers_in_round(x));
                continue;
            }
        }
        if (x->algorithm == GDA_ALGO_LL) {
            gda_keep_worst_error(x->me.ctx, &status, gda_ll_exchange_cold(x));
            continue;
        }
        if (x->algorithm == GDA_ALGO_FORWARDED) {
            gda_run_forwarded_round(plan, &status);
            continue;
        }
        if (x->algorithm == GDA_ALGO_PULL)
            gda_pull(x);
        else if (gda_sends(x, x->me.rank))
            gda_keep_worst_error(x->me.ctx, &status, gda_deliver(&x->me, &x->what, x->scope));
        gda_keep_worst_error(x->me.ctx, &status, gda_await_delivery(x));
        if (x->algorithm == GDA_ALGO_STAGED)
            gda_keep_worst_error(x->me.ctx, &status, gda_empty_inbox(x));
    }
    return plan->gave_up || status != GDA_OK;
}

GDA_FN void gda_start_plan(struct gda_plan *plan, struct gda_member me, const uint64_t *team,
                           gda_pattern pattern, char *to, const char *from, size_t bytes, int root,
                           struct gda_reduction how, gda_scope scope)
{
    bool in_kernel = GDA_GPU_PASS || me.ctx->state->side == GDA_SIDE_KERNELS;
    struct gda_exchange *x = &plan->x;

    x->me = me;
    x->team = team;
    x->scope = scope;
    x->how = how;
    x->root = pattern == GDA_BROADCAST ? root : -1;
    x->uneven = NULL;
    x->bytes = x->offset = x->length = 0;
    plan->pattern = pattern;
    plan->to = to;
    plan->from = from;
    plan->bytes = bytes;
    plan->share = 0;
    if (pattern == GDA_REDUCE && bytes > gda_round_bytes(&me))
        plan->share = bytes / (size_t)me.shape.size / 32 * 32;
    plan->step = plan->share ? 0 : 2;
    plan->opening = in_kernel && gda_is_long(&me, pattern, bytes) ? GDA_OPENS_WITH_BARRIER
                                                                  : GDA_OPENS_AS_NEEDED;
    plan->gave_up = false;
}

GDA_COLD int gda_refuse_without_route(const gda_ctx *ctx)
{
    gda_shmem_check(
        ctx, gda_record(ctx->state, gda_fault_of(GDA_ERR_NOT_CONNECTED, GDA_OP_COLLECTIVE, -1)));
    return 1;
}

GDA_COLD int gda_planned_collective(const gda_ctx *ctx, const uint64_t *team, gda_pattern pattern,
                                    char *to, const char *from, size_t bytes, int root,
                                    struct gda_reduction how, gda_scope scope)
{
    struct gda_member me = gda_member_of(ctx, team);
    struct gda_plan plan;

    if (GDA_UNLIKELY(me.rank < 0))
        return gda_shmem_refuse(ctx, GDA_OP_TEAM);
    if (GDA_UNLIKELY((pattern == GDA_BROADCAST && gda_pe_of_rank(me.shape, root) < 0) ||
                     (bytes && !gda_buffers_are_plausible(&me, pattern, to, from, bytes, root))))
        return gda_shmem_refuse(ctx, GDA_OP_COLLECTIVE);
    if (gda_route_of(&me) == GDA_ROUTE_NONE)
        return gda_refuse_without_route(ctx);
    gda_start_plan(&plan, me, team, pattern, to, from, bytes, root, how, scope);
    return gda_run_plan(&plan);
}

#endif
