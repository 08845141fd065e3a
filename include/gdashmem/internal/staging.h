/* Transfers that one plain request cannot carry: tiny, huge, or from unregistered memory. */
#ifndef GDASHMEM_INTERNAL_STAGING_H
#define GDASHMEM_INTERNAL_STAGING_H

#include <gdashmem/internal/engine.h>
#include <gdashmem/internal/pools.h>

GDA_FN gda_operation gda_operation_of(gda_opcode opcode)
{
    return opcode == GDA_WR_READ ? GDA_OP_GET : GDA_OP_PUT;
}

GDA_FN gda_status gda_gather_inline(gda_qp *qp, struct gda_span remote, const void *local,
                                    size_t bytes, struct gda_wqe *wqe)
{
    GDA_ALIGNED(16) uint64_t words[2] = {0, 0};
    gda_status status = gda_data_copy(words, local, bytes, 0, 1);

    *wqe = gda_make_inline_wqe(remote, bytes, words[0], words[1]);
    return gda_checked(qp, status, GDA_OP_PUT);
}

/* One reservation for each piece, so a message may be longer than the whole queue. */
GDA_COLD gda_status gda_post_in_pieces(gda_qp *qp, gda_opcode opcode, struct gda_span remote,
                                       struct gda_span local, size_t bytes, bool blocking)
{
    gda_operation operation = gda_operation_of(opcode);
    gda_status status = GDA_OK;
    uint64_t index = 0;

    while (bytes && status == GDA_OK) {
        size_t piece = bytes < qp->max_message ? bytes : qp->max_message;
        struct gda_wqe wqe = gda_make_wqe(opcode, remote, local, piece);

        status = gda_engine_post(qp, gda_provider_of(qp), &wqe, NULL, operation, &index);
        remote.address += piece;
        local.address += piece;
        bytes -= piece;
    }
    return blocking && status == GDA_OK ? gda_engine_complete(qp, index, operation) : status;
}

GDA_FN gda_status gda_stage(gda_qp *qp, gda_opcode opcode, struct gda_span remote, char *local,
                            size_t bytes)
{
    gda_operation operation = gda_operation_of(opcode);
    char *buffer = gda_take_buffer(qp, operation);
    struct gda_span staged = {(uintptr_t)buffer, qp->buffer_key};
    gda_status status = GDA_OK;

    if (!buffer)
        return (gda_status)gda_load(&qp->failure);
    while (bytes && status == GDA_OK) {
        size_t piece = bytes < qp->view->buffer_bytes ? bytes : qp->view->buffer_bytes;

        if (opcode == GDA_WR_WRITE)
            status = gda_checked(qp, gda_data_copy(buffer, local, piece, 0, 1), operation);
        if (status == GDA_OK)
            status = gda_post_in_pieces(qp, opcode, remote, staged, piece, true);
        if (status == GDA_OK && opcode == GDA_WR_READ)
            status = gda_checked(qp, gda_data_copy(local, buffer, piece, 0, 1), operation);
        remote.address += piece;
        local += piece;
        bytes -= piece;
    }
    gda_return_buffer(qp->view, buffer);
    return status;
}

GDA_COLD gda_status gda_post_awkward(gda_qp *qp, gda_opcode opcode, struct gda_span remote,
                                     void *local, size_t bytes, bool blocking)
{
    gda_status status = GDA_OK;
    struct gda_span registered;
    struct gda_turns turns;

    if (opcode == GDA_WR_WRITE && bytes <= GDA_MAX_INLINE) {
        struct gda_wqe wqe;
        uint64_t index;

        status = gda_gather_inline(qp, remote, local, bytes, &wqe);
        if (status != GDA_OK)
            return status;
        return gda_engine_post(qp, gda_provider_of(qp), &wqe, NULL, GDA_OP_PUT, &index);
    }
    registered = gda_local_span(qp, local, bytes);
    if (registered.address)
        return gda_post_in_pieces(qp, opcode, remote, registered, bytes, blocking);

    /* Each lane needs a buffer of its own, so each is a team. */
    for (turns = gda_form_teams(gda_lane_id()); gda_next_turn(&turns);)
        if (turns.mine)
            status = gda_stage(qp, opcode, remote, (char *)local, bytes);
    return status;
}

#endif
