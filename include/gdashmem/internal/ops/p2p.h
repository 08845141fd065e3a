/*
 * Loads, stores and atomics on the heap of a p2p peer, with no QP involved. The caller has checked
 * the peer and the range with gda_range_is_p2p. They are ordered as the coarse operations of rma.h
 * and atomics.h are, except that a relaxed context leaves out the release after a put. They can
 * fail only on the host, which reaches GPU memory through the runtime.
 */
#ifndef GDASHMEM_INTERNAL_OPS_P2P_H
#define GDASHMEM_INTERNAL_OPS_P2P_H

#include <gdashmem/internal/base/address.h>
#include <gdashmem/internal/queue/counters.h>

/*
 * For a branch that a p2p peer rarely takes. The compiler would compute the addresses of the
 * QP's fields ahead of the kernel's loop, and hold a dozen registers throughout.
 */
GDA_FN gda_qp *gda_home_qp_in_branch(const gda_ctx *ctx, int pe)
{
    GDA_KEEP_IN_BRANCH(pe);
    return gda_home_qp(ctx, pe);
}

/* Ends each operation. The test for statistics comes last, where it delays no access. */
GDA_FN gda_status gda_p2p_finish(const gda_ctx *ctx, int pe, gda_status status,
                                 gda_operation operation, size_t bytes, gda_scope scope)
{
    if (GDA_UNLIKELY(ctx->counted))
        gda_count_operation(gda_home_qp_in_branch(ctx, pe), bytes, scope);
    return gda_checked(gda_home_qp(ctx, pe), status, operation);
}

GDA_FN gda_status gda_p2p_transfer(const gda_ctx *ctx, int pe, gda_opcode opcode,
                                   const void *symmetric, void *local, size_t bytes,
                                   gda_scope scope)
{
    bool reads = opcode == GDA_WR_READ;
    gda_status status;
    void *remote;

    gda_sync_scope(scope);
    if (reads)
        gda_acquire_system();
    remote = gda_p2p_address(ctx, pe, symmetric);
    status = gda_data_copy_wide(reads ? local : remote, reads ? remote : local, bytes,
                                gda_rank_in_branch(scope), gda_scope_size(scope));
    if (!reads && !ctx->relaxed)
        gda_release_system();
    gda_sync_scope(scope);
    return gda_p2p_finish(ctx, pe, status, reads ? GDA_OP_GET : GDA_OP_PUT, bytes, scope);
}

GDA_FN gda_status gda_p2p_put_value(const gda_ctx *ctx, int pe, void *word, uint64_t value,
                                    unsigned bytes)
{
    return gda_p2p_finish(ctx, pe, gda_data_store(gda_p2p_address(ctx, pe, word), bytes, value),
                          GDA_OP_PUT, bytes, GDA_THREAD);
}

GDA_FN gda_status gda_p2p_get_value(const gda_ctx *ctx, int pe, const void *word, unsigned bytes,
                                    uint64_t *value)
{
    return gda_p2p_finish(ctx, pe, gda_data_load(gda_p2p_address(ctx, pe, word), bytes, value),
                          GDA_OP_GET, bytes, GDA_THREAD);
}

/* With a network in the job, atomics and signals must take it. */
GDA_FN bool gda_atomic_is_p2p(const gda_ctx *ctx, int pe, const void *word, unsigned bytes)
{
    return gda_both(gda_word_is_p2p(ctx, pe, word, bytes), !ctx->network);
}

/* With `old` null it fetches nothing. */
GDA_FN gda_status gda_p2p_atomic(const gda_ctx *ctx, int pe, gda_update update, void *word,
                                 unsigned bytes, uint64_t operand, uint64_t compare, uint64_t *old)
{
    char *mapped = gda_p2p_address(ctx, pe, word);

    return gda_p2p_finish(ctx, pe,
                          old ? gda_data_update(update, mapped, bytes, operand, compare, old)
                              : gda_data_apply(update, mapped, bytes, operand, compare),
                          GDA_OP_ATOMIC, bytes, GDA_THREAD);
}

GDA_FN bool gda_put_signal_is_p2p(const gda_ctx *ctx, int pe, const void *symmetric, size_t bytes,
                                  const uint64_t *signal)
{
    return gda_both(gda_atomic_is_p2p(ctx, pe, signal, 8),
                    !bytes || gda_range_is_p2p(ctx, pe, symmetric, bytes));
}

GDA_FN gda_status gda_p2p_put_signal(const gda_ctx *ctx, int pe, void *symmetric, const void *local,
                                     size_t bytes, uint64_t *signal, uint64_t value, bool add,
                                     gda_scope scope)
{
    char *word = gda_p2p_address(ctx, pe, signal);
    gda_status status = GDA_OK;

    gda_sync_scope(scope);
    if (bytes)
        status = gda_data_copy(gda_p2p_address(ctx, pe, symmetric), local, bytes,
                               gda_rank_in_branch(scope), gda_scope_size(scope));
    gda_sync_scope(scope);
    if (gda_scope_rank(scope) == 0 && status == GDA_OK) {
        if (bytes || !ctx->relaxed)
            gda_release_system();
        status = add ? gda_data_apply(GDA_UPDATE_ADD, word, 8, value, 0)
                     : gda_data_store(word, 8, value);
    }
    gda_sync_scope(scope);
    return gda_p2p_finish(ctx, pe, status, GDA_OP_PUT, bytes, scope);
}

#endif
