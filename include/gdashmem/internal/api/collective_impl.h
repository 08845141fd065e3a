/* The operations of collective_ops.h. */
#ifndef GDASHMEM_INTERNAL_API_COLLECTIVE_IMPL_H
#define GDASHMEM_INTERNAL_API_COLLECTIVE_IMPL_H

#include <gdashmem/internal/api/collective_ops.h>
#include <gdashmem/internal/api/shmem_impl.h>
#include <gdashmem/internal/coll/ll.h>

/* Applies the policy at once, since the next step would only wait for its own timeout. */
GDA_FN void gda_keep_worst_error(const gda_ctx *ctx, gda_status *worst, gda_status status)
{
    gda_shmem_check(ctx, status);
    *worst = status > *worst ? status : *worst;
}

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
                              x->algorithm >= GDA_ALGO_PUSH ? 2 : x->algorithm == GDA_ALGO_STAGED);
            continue;
        }
        if (x->algorithm == GDA_ALGO_LL) {
            gda_keep_worst_error(x->me.ctx, &status, gda_ll_exchange_cold(x));
            continue;
        }
        if (x->algorithm != GDA_ALGO_STAGED) {
            gda_keep_worst_error(
                x->me.ctx, &status,
                gda_sync_any_team(x->me.ctx, x->team, x->scope, GDA_OP_COLLECTIVE));
            /* A member that has not come may still be using its buffers. */
            if (gda_gives_up(plan, status)) {
                gda_skip_barriers(&x->me, x->team, x->scope, 1);
                continue;
            }
        }
        if (x->algorithm == GDA_ALGO_PULL)
            gda_pull(x);
        else if (gda_sends(x, x->me.rank))
            gda_keep_worst_error(x->me.ctx, &status, gda_deliver(&x->me, &x->what, x->scope));
        gda_keep_worst_error(x->me.ctx, &status, gda_await_delivery(&x->me, x->team, x->scope));
        if (x->algorithm == GDA_ALGO_STAGED)
            gda_keep_worst_error(x->me.ctx, &status, gda_empty_inbox(x));
    }
    return plan->gave_up || status != GDA_OK;
}

GDA_COLD int gda_planned_collective(const gda_ctx *ctx, const uint64_t *team, gda_pattern pattern,
                                    char *to, const char *from, size_t bytes, int root,
                                    struct gda_reduction how, gda_scope scope)
{
    bool rooted = pattern == GDA_BROADCAST;
    struct gda_plan plan;
    struct gda_exchange *x = &plan.x;

    x->me = gda_member_of(ctx, team);
    if (GDA_UNLIKELY(x->me.rank < 0))
        return gda_shmem_refuse(ctx, GDA_OP_TEAM);
    if (GDA_UNLIKELY((rooted && gda_pe_of_rank(x->me.shape, root) < 0) ||
                     (bytes && !gda_buffers_are_plausible(&x->me, pattern, to, from, bytes, root))))
        return gda_shmem_refuse(ctx, GDA_OP_COLLECTIVE);
    x->team = team;
    x->scope = scope;
    x->how = how;
    x->root = rooted ? root : -1;
    x->bytes = x->offset = x->length = 0;
    plan.pattern = pattern;
    plan.to = to;
    plan.from = from;
    plan.bytes = bytes;
    plan.share = 0;
    if (pattern == GDA_REDUCE && bytes > gda_round_bytes(&x->me))
        plan.share = bytes / (size_t)x->me.shape.size / 32 * 32;
    plan.step = plan.share ? 0 : 2;
    plan.gave_up = false;
    return gda_run_plan(&plan);
}

/* One copy serves every type and scope. */
GDA_COLD int gda_collective(const gda_ctx *ctx, const uint64_t *team, gda_pattern pattern, char *to,
                            const char *from, size_t bytes, int root, struct gda_reduction how,
                            gda_scope scope)
{
    struct gda_member me = gda_member_of(ctx, team);
    bool is_valid = gda_both(gda_both(to, from), (unsigned)root < (unsigned)me.shape.size);
    gda_status status;

    if (!me.p2p || !gda_uses_ll(&me) || !is_valid || bytes - 1 >= gda_round_bytes(&me))
        return gda_planned_collective(ctx, team, pattern, to, from, bytes, root, how, scope);
    me.p2p = true; /* as a constant, this compiles the QP path out */
    status = gda_ll_collective(gda_exchange_of(me, pattern, to, from, bytes, root, how, scope));
    gda_shmem_check(ctx, status);
    gda_sync_scope(scope);
    return status != GDA_OK;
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

/* Receivers first tell each sender where its data goes, and how much room there is. */
GDA_COLD int gda_alltoallv(const gda_ctx *ctx, gda_team team, void *to, const size_t *to_counts,
                           const size_t *to_offsets, const void *from, const size_t *from_counts,
                           const size_t *from_offsets, size_t size, gda_scope scope)
{
    struct gda_reduction none = GDA_ZERO;
    struct gda_member me = gda_member_of(ctx, team);
    uint64_t *places = (uint64_t *)gda_inbox(&me, 2);
    struct gda_delivery what = {(char *)to,  (const char *)from, size,   0,
                                from_counts, from_offsets,       places, false};
    gda_status status = GDA_OK;
    bool fits = true;
    int failed;

    if (GDA_UNLIKELY(me.rank < 0))
        return gda_shmem_refuse(ctx, GDA_OP_TEAM);
    if (GDA_UNLIKELY(!to_counts || !to_offsets || !from_counts || !from_offsets))
        return gda_shmem_refuse(ctx, GDA_OP_COLLECTIVE);
    gda_sync_scope(scope);
    for (size_t i = gda_scope_rank(scope); i < (size_t)me.shape.size; i += gda_scope_size(scope)) {
        places[2 * i] = to_offsets[i];
        places[2 * i + 1] = to_counts[i];
    }
    /* With these fences the exchange is also the barrier that frees the destinations. */
    gda_release_system();
    failed = gda_planned_collective(ctx, team, GDA_ALLTOALL, (char *)places, (char *)places,
                                    2 * sizeof(*places), 0, none, scope);
    gda_acquire_system();
    if (gda_scope_has_failed(me.slot, scope, failed)) {
        gda_skip_barriers(&me, team, scope, 1);
        return 1;
    }

    for (size_t i = 0; i < (size_t)me.shape.size; i++)
        fits &= !from_counts[i] ||
                (from_counts[i] <= places[2 * i + 1] && from &&
                 (from_counts[i] | from_offsets[i] | places[2 * i]) <= GDA_MAX_COLLECTIVE_BYTES &&
                 gda_is_plausible(ctx, from, (from_offsets[i] + from_counts[i]) * size));
    if (!fits)
        failed = gda_shmem_refuse(ctx, GDA_OP_COLLECTIVE);
    else
        gda_keep_worst_error(ctx, &status, gda_deliver(&me, &what, scope));
    gda_keep_worst_error(ctx, &status, gda_await_delivery(&me, team, scope));
    return failed || status != GDA_OK;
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

/* Whether word `index` of the set meets its condition now. `condition` is left as it was used. */
GDA_FN gda_status gda_test_word(const struct gda_word_set *set, size_t index,
                                struct gda_condition *condition, uint64_t *seen)
{
    size_t at = index * condition->bytes;
    gda_status status = gda_data_load((const char *)set->words + at, condition->bytes, seen);
    struct gda_condition wide;

    if (set->values)
        condition->value = gda_load_piece((const char *)set->values + at, condition->bytes).low;
    if (status != GDA_OK)
        return status;
    if (condition->type != GDA_HALF)
        return gda_holds(*seen, *condition) ? GDA_OK : GDA_AGAIN;
    wide = *condition;
    wide.value = gda_float_bits(gda_widen_half(condition->value));
    wide.type = GDA_FLOATING;
    wide.bytes = sizeof(float);
    return gda_holds(gda_float_bits(gda_widen_half(*seen)), wide) ? GDA_OK : GDA_AGAIN;
}

GDA_COLD size_t gda_watch_set(const gda_ctx *ctx, struct gda_word_set set,
                              struct gda_condition condition, gda_quorum quorum, bool once)
{
    size_t nothing = quorum == GDA_ANY ? SIZE_MAX : 0, start = 0, index = 0;
    struct gda_backoff backoff = GDA_ZERO;
    gda_status status = GDA_OK;
    uint64_t seen = 0;

    backoff.for_program = true;
    if (!ctx->state || (unsigned)condition.compare > GDA_LE ||
        set.count > GDA_MAX_COLLECTIVE_BYTES ||
        (set.count && !gda_is_plausible(ctx, set.words, set.count * condition.bytes)))
        status = GDA_ERR_INVALID;
    else if (set.count && (!set.words || (quorum == GDA_SOME && !set.indices)))
        status = GDA_ERR_BAD_LOCAL_ADDRESS;
    else if ((uintptr_t)set.words & (condition.bytes - 1))
        status = GDA_ERR_MISALIGNED;
    /* Repeated calls must not favour one word. */
    if (quorum == GDA_ANY && set.count > 1)
        start = (gda_clock_ns() * 0x9e3779b97f4a7c15 >> 32) % set.count;

    /* For GDA_ALL, a word that has met its condition once is done with. */
    for (size_t done = 0; status == GDA_OK;) {
        size_t met = 0, unmet = 0;

        for (size_t i = done; i < set.count; i++) {
            size_t next = start + i < set.count ? start + i : start + i - set.count;

            if (set.excluded && set.excluded[next])
                continue;
            index = next;
            status = gda_test_word(&set, index, &condition, &seen);
            if (status == GDA_OK && quorum == GDA_SOME)
                set.indices[met] = index;
            met += status == GDA_OK;
            unmet += status != GDA_OK;
            done = quorum == GDA_ALL ? i : 0;
            if (status == GDA_OK ? quorum == GDA_ANY : status != GDA_AGAIN || quorum == GDA_ALL)
                break;
        }
        if (status != GDA_OK && status != GDA_AGAIN)
            break;
        if (quorum == GDA_ALL ? !unmet : met != 0) {
            gda_shmem_check(ctx, gda_acquire_from_peers(ctx, GDA_OP_WAIT));
            return quorum == GDA_ALL ? 1 : quorum == GDA_ANY ? index : met;
        }
        if (once || !unmet) {
            gda_relax(0); /* the caller is likely to be looping */
            return nothing;
        }
        status = gda_keep_waiting(ctx->state, &backoff);
    }
    gda_shmem_check(ctx, gda_fail_wait(ctx->state, status, GDA_OP_WAIT, -1,
                                       (const char *)set.words + index * condition.bytes, condition,
                                       seen));
    return nothing;
}

GDA_API size_t gda_shmem_wait_many(gda_shmem_ctx handle, struct gda_word_set set,
                                   struct gda_condition condition, gda_quorum quorum, bool once)
{
    GDA_LOG_CALL("%s(%p, %zu words)", once ? "test" : "wait_until", set.words, set.count);
    return gda_watch_set(gda_shmem_context(handle, GDA_OP_WAIT), set, condition, quorum, once);
}

#endif
