/*
 * The alltoall whose blocks differ in size. Receivers first tell each sender where its block goes,
 * and how much room there is. The senders then put their blocks there.
 *
 * On rails the receivers do the storing. So each sender tells them its count, and also its largest,
 * from which all know the number of rounds. The blocks are then forwarded like equal ones.
 */
#ifndef GDASHMEM_INTERNAL_API_ALLTOALLV_H
#define GDASHMEM_INTERNAL_API_ALLTOALLV_H

#include <gdashmem/internal/api/collective_plan.h>

/* All of a call's state, which thus takes no registers across the steps. */
struct gda_alltoallv_call {
    struct gda_plan plan;
    struct gda_uneven blocks;
    char *to;
    const char *from;
};

/* Two words for each member, which the members exchange. */
GDA_FN uint64_t *gda_pairs_of(const struct gda_alltoallv_call *call)
{
    return (uint64_t *)gda_inbox(&call->plan.x.me, 2);
}

GDA_COLD void gda_plan_alltoall(struct gda_plan *plan, char *to, const char *from, size_t bytes)
{
    struct gda_reduction none = GDA_ZERO;

    gda_start_plan(plan, plan->x.me, plan->x.team, GDA_ALLTOALL, to, from, bytes, 0, none,
                   plan->x.scope);
}

/* Whether it failed in any thread. With its fences this is also the barrier that frees `to`. */
GDA_FN bool gda_exchange_pairs(struct gda_alltoallv_call *call)
{
    const struct gda_exchange *x = &call->plan.x;
    bool failed;

    gda_plan_alltoall(&call->plan, (char *)gda_pairs_of(call), (char *)gda_pairs_of(call),
                      2 * sizeof(uint64_t));
    gda_release_system();
    failed = gda_run_plan(&call->plan);
    gda_acquire_system();
    return gda_scope_has_failed(x->me.slot, x->scope, failed);
}

GDA_COLD bool gda_blocks_fit(const struct gda_alltoallv_call *call)
{
    const struct gda_member *me = &call->plan.x.me;
    const uint64_t *places = gda_pairs_of(call);
    size_t size = call->blocks.element_bytes;

    GDA_ROLLED
    for (size_t i = 0; i < (size_t)me->shape.size; i++) {
        size_t count = call->blocks.from_counts[i], offset = call->blocks.from_offsets[i];

        if (count && (count > places[2 * i + 1] || !call->from ||
                      (count | offset | places[2 * i]) > GDA_MAX_COLLECTIVE_BYTES ||
                      !gda_is_plausible(me->ctx, call->from, (offset + count) * size)))
            return false;
        /* A put would make this check itself. */
        if (count && gda_route_of(me) == GDA_ROUTE_RAILS &&
            !gda_lookup_remote(gda_member_qp(me, me->rank), call->to + places[2 * i] * size,
                               count * size)
                 .address)
            return false;
    }
    return true;
}

GDA_COLD void gda_offer_counts(const struct gda_alltoallv_call *call)
{
    const struct gda_exchange *x = &call->plan.x;
    const size_t *counts = call->blocks.from_counts;
    size_t members = (size_t)x->me.shape.size, largest = 0;
    uint64_t *pairs = gda_pairs_of(call);

    GDA_ROLLED
    for (size_t i = 0; i < members && counts; i++)
        largest = counts[i] > largest ? counts[i] : largest;
    gda_sync_scope(x->scope);
    GDA_ROLLED
    for (size_t i = gda_scope_rank(x->scope); i < members; i += gda_scope_size(x->scope)) {
        pairs[2 * i] = counts ? counts[i] : 0;
        pairs[2 * i + 1] = largest;
    }
}

GDA_FN int gda_forward_blocks(struct gda_alltoallv_call *call)
{
    const uint64_t *pairs;
    size_t largest = 0;

    gda_offer_counts(call);
    if (gda_exchange_pairs(call))
        return 1;
    pairs = call->blocks.to_counts = gda_pairs_of(call);
    GDA_ROLLED
    for (size_t i = 0; i < (size_t)call->plan.x.me.shape.size; i++)
        largest = pairs[2 * i + 1] > largest ? pairs[2 * i + 1] : largest;
    gda_plan_alltoall(&call->plan, call->to, call->from, largest * call->blocks.element_bytes);
    call->plan.x.uneven = &call->blocks;
    return gda_run_plan(&call->plan);
}

GDA_FN int gda_put_blocks(struct gda_alltoallv_call *call)
{
    struct gda_exchange *x = &call->plan.x;
    struct gda_delivery what = {call->to,
                                call->from,
                                call->blocks.element_bytes,
                                0,
                                call->blocks.from_counts,
                                call->blocks.from_offsets,
                                gda_pairs_of(call),
                                false};
    gda_status status = GDA_OK;

    x->what = what;
    if (what.counts)
        gda_keep_worst_error(x->me.ctx, &status, gda_deliver(&x->me, &x->what, x->scope));
    gda_keep_worst_error(x->me.ctx, &status, gda_await_delivery(x));
    return status != GDA_OK;
}

/* A member whose blocks do not fit sends none of them, but still takes part. */
GDA_COLD int gda_run_alltoallv(struct gda_alltoallv_call *call)
{
    const struct gda_exchange *x = &call->plan.x;
    int failed;

    if (gda_exchange_pairs(call)) {
        gda_skip_barriers(&x->me, x->team, x->scope, 1);
        return 1;
    }
    if (!gda_blocks_fit(call)) {
        gda_shmem_refuse(x->me.ctx, GDA_OP_COLLECTIVE);
        call->blocks.from_counts = NULL;
    }
    failed =
        gda_route_of(&x->me) == GDA_ROUTE_RAILS ? gda_forward_blocks(call) : gda_put_blocks(call);
    return failed || !call->blocks.from_counts;
}

GDA_COLD int gda_alltoallv(const gda_ctx *ctx, gda_team team, void *to, const size_t *to_counts,
                           const size_t *to_offsets, const void *from, const size_t *from_counts,
                           const size_t *from_offsets, size_t size, gda_scope scope)
{
    struct gda_uneven blocks = {size, from_counts, from_offsets, to_offsets, NULL};
    struct gda_member me = gda_member_of(ctx, team);
    struct gda_alltoallv_call call;
    uint64_t *places;

    if (GDA_UNLIKELY(me.rank < 0))
        return gda_shmem_refuse(ctx, GDA_OP_TEAM);
    if (GDA_UNLIKELY(!to_counts || !to_offsets || !from_counts || !from_offsets))
        return gda_shmem_refuse(ctx, GDA_OP_COLLECTIVE);
    if (gda_route_of(&me) == GDA_ROUTE_NONE)
        return gda_refuse_without_route(ctx);
    call.plan.x.me = me;
    call.plan.x.team = team;
    call.plan.x.scope = scope;
    call.blocks = blocks;
    call.to = (char *)to;
    call.from = (const char *)from;
    places = gda_pairs_of(&call);
    gda_sync_scope(scope);
    for (size_t i = gda_scope_rank(scope); i < (size_t)me.shape.size; i += gda_scope_size(scope)) {
        places[2 * i] = to_offsets[i];
        places[2 * i + 1] = to_counts[i];
    }
    return gda_run_alltoallv(&call);
}

#endif
