/* The barrier among all PEs. The host and kernels each have their own. */
#ifndef GDASHMEM_INTERNAL_BARRIER_H
#define GDASHMEM_INTERNAL_BARRIER_H

#include <gdashmem/internal/ordering.h>
#include <gdashmem/internal/rma.h>

/*
 * One round of dissemination: tell the PEs at 1 to RADIX - 1 times `distance` ahead, and hear from
 * those as far behind. Flags hold the number of barriers entered, so they are never reset.
 */
GDA_FN gda_status gda_barrier_round(const gda_ctx *ctx, uint64_t *flags, int distance,
                                    uint64_t count, gda_scope scope)
{
    struct gda_condition arrived = {count, GDA_GE, GDA_UNSIGNED, 8};
    int first = 1 + (int)gda_scope_rank(scope), step = (int)gda_scope_size(scope);
    int partners = (ctx->n_pes + distance - 1) / distance;
    gda_status status = GDA_OK;
    uint64_t seen;

    partners = partners < GDA_BARRIER_RADIX ? partners : GDA_BARRIER_RADIX;
    if (first < partners)
        gda_release_system();
    for (int i = first; i < partners && status == GDA_OK; i += step)
        status = gda_op_put_value(gda_home_qp(ctx, (ctx->my_pe + i * distance) % ctx->n_pes),
                                  &flags[i], count, 8, GDA_OP_BARRIER);
    for (int i = first; i < partners && status == GDA_OK; i += step)
        status = gda_op_watch(ctx, &flags[i], arrived, false, GDA_OP_BARRIER,
                              (ctx->my_pe + ctx->n_pes - i * distance) % ctx->n_pes, &seen);
    return status;
}

/* Orders earlier stores, but completes nothing. One caller of the scope at a time. */
GDA_COLD gda_status gda_op_sync(const gda_ctx *ctx, gda_scope scope)
{
    struct gda_view *view = ctx->view;
    gda_status status = GDA_OK;
    uint64_t *flags, count;

    if (!view)
        return gda_refuse_pe(view, -1, GDA_OP_BARRIER);
    flags = view->barrier_flags;
    count = gda_load(&view->barrier_count) + 1;
    gda_sync_scope(scope);
    if (gda_scope_rank(scope) == 0)
        gda_store(&view->barrier_count, count);

    for (int distance = 1; distance < ctx->n_pes; distance *= GDA_BARRIER_RADIX) {
        if (status == GDA_OK)
            status = gda_barrier_round(ctx, flags, distance, count, scope);
        flags += GDA_BARRIER_RADIX;
        gda_sync_scope(scope);
    }
    if (ctx->n_pes == 1)
        gda_sync_scope(scope);
    return status;
}

GDA_FN gda_status gda_op_barrier(const gda_ctx *ctx, gda_scope scope, bool every_queue)
{
    gda_status quiet = GDA_OK, sync;

    if (ctx->network) {
        gda_sync_scope(scope);
        if (scope != GDA_GROUP || gda_wave_id() == 0)
            quiet = gda_op_quiet(ctx, every_queue);
    }
    sync = gda_op_sync(ctx, scope);
    return quiet == GDA_OK ? sync : quiet;
}

#endif
