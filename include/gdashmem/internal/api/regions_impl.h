/* The calls of <gdashmem/regions.h> that kernels can make. */
#ifndef GDASHMEM_INTERNAL_API_REGIONS_IMPL_H
#define GDASHMEM_INTERNAL_API_REGIONS_IMPL_H

#include <gdashmem/internal/api/verbs_impl.h>
#include <gdashmem/internal/ops/mr_rma.h>

GDA_API gda_status gda_mr_write(gda_qp *qp, gda_mr_handle remote, uint64_t remote_offset,
                                gda_mr_handle local, uint64_t local_offset, size_t bytes,
                                gda_scope scope)
{
    struct gda_mr_piece piece = {remote_offset, local_offset, bytes};

    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_mr_write(%zu bytes, PE %d)", bytes, qp->pe);
    return gda_scopes_status(scope,
                             gda_op_mr_transfer(qp, GDA_WR_WRITE, remote, local, piece, scope));
}

GDA_API gda_status gda_mr_read(gda_qp *qp, gda_mr_handle local, uint64_t local_offset,
                               gda_mr_handle remote, uint64_t remote_offset, size_t bytes,
                               gda_scope scope)
{
    struct gda_mr_piece piece = {remote_offset, local_offset, bytes};

    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_mr_read(%zu bytes, PE %d)", bytes, qp->pe);
    return gda_scopes_status(scope,
                             gda_op_mr_transfer(qp, GDA_WR_READ, remote, local, piece, scope));
}

GDA_API gda_status gda_mr_write_signal(gda_qp *qp, gda_mr_handle remote, uint64_t remote_offset,
                                       gda_mr_handle local, uint64_t local_offset, size_t bytes,
                                       struct gda_mr_signal signal, gda_scope scope)
{
    struct gda_mr_piece piece = {remote_offset, local_offset, bytes};

    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_mr_write_signal(%zu bytes, PE %d)", bytes, qp->pe);
    return gda_scopes_status(scope,
                             gda_op_mr_write_signal(qp, remote, local, piece, signal, scope));
}

GDA_API gda_status gda_mr_fetch_add(gda_qp *qp, gda_mr_handle remote, uint64_t offset,
                                    unsigned bytes, uint64_t add, uint64_t *old)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_mr_fetch_add(%u bytes, PE %d)", bytes, qp->pe);
    return gda_op_mr_atomic(qp, remote, offset, gda_wqe_for_update(GDA_UPDATE_ADD, bytes, add, 0),
                            old);
}

GDA_API gda_status gda_mr_compare_swap(gda_qp *qp, gda_mr_handle remote, uint64_t offset,
                                       unsigned bytes, uint64_t compare, uint64_t swap,
                                       uint64_t *old)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_mr_compare_swap(%u bytes, PE %d)", bytes, qp->pe);
    return gda_op_mr_atomic(qp, remote, offset,
                            gda_wqe_for_update(GDA_UPDATE_COMPARE_SWAP, bytes, swap, compare), old);
}

GDA_API gda_status gda_mr_masked_fetch_add(gda_qp *qp, gda_mr_handle remote, uint64_t offset,
                                           unsigned bytes, uint64_t add, uint64_t boundary,
                                           uint64_t *old)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_mr_masked_fetch_add(%u bytes, PE %d)", bytes, qp->pe);
    return gda_op_mr_atomic(qp, remote, offset, gda_masked_add_wqe(bytes, add, boundary), old);
}

GDA_API gda_status gda_mr_masked_compare_swap(gda_qp *qp, gda_mr_handle remote, uint64_t offset,
                                              unsigned bytes, uint64_t compare,
                                              uint64_t compare_mask, uint64_t swap,
                                              uint64_t swap_mask, uint64_t *old)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_mr_masked_compare_swap(%u bytes, PE %d)", bytes, qp->pe);
    return gda_op_mr_atomic(qp, remote, offset,
                            gda_masked_swap_wqe(bytes, compare, compare_mask, swap, swap_mask),
                            old);
}

/* The atomics may be on another QP, which no index of this one can stand for. */
GDA_API gda_status gda_qp_index(gda_qp *qp, uint64_t *index)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    if (gda_is_null(index))
        return gda_refuse_null(qp->state, GDA_OP_POLL);
    gda_status status = gda_read_back_before_drain(qp);

    *index = gda_load(&qp->reserved);
    if (GDA_UNLIKELY(qp->caps & GDA_CAP_FOREIGN_ATOMICS) && status == GDA_OK)
        return gda_engine_drain(qp->atomic_qp, GDA_OP_POLL);
    return status;
}

GDA_API gda_status gda_post_list(gda_qp *qp, const struct gda_list *list, gda_scope scope,
                                 uint64_t *index)
{
    gda_status status;

    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    if (gda_is_null(list))
        return gda_refuse_null(qp->state, GDA_OP_POST);
    GDA_LOG_CALL("gda_post_list(%zu pieces, PE %d)", list->count, qp->pe);
    status = gda_scopes_status(scope, gda_op_list(qp, list, scope, 0, 1));
    if (index)
        *index = 0;
    return status == GDA_OK && index ? gda_qp_index(qp, index) : status;
}

GDA_API gda_status gda_post_list_part(gda_qp *qp, const struct gda_list *list, unsigned part,
                                      unsigned parts)
{
    if (gda_is_null(qp))
        return GDA_ERR_BAD_QUEUE;
    GDA_LOG_CALL("gda_post_list_part(%u of %u, PE %d)", part, parts, qp->pe);
    if (gda_is_null(list))
        return gda_refuse_null(qp->state, GDA_OP_POST);
    if (GDA_UNLIKELY(parts && part >= parts))
        return gda_mr_refuse(qp, GDA_OP_POST, GDA_MR_BAD_LIST, false, 0, 0, 0);
    return gda_op_list(qp, list, GDA_GROUP, part, parts);
}

#endif
