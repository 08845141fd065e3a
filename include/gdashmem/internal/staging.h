/* Transfers that one plain request cannot carry: tiny, huge, or from unregistered memory. */
#ifndef GDASHMEM_INTERNAL_STAGING_H
#define GDASHMEM_INTERNAL_STAGING_H

#include <gdashmem/internal/engine.h>
#include <gdashmem/internal/pools.h>

GDA_FN gda_operation gda_operation_of(gda_opcode opcode)
{
    return opcode == GDA_WR_READ ? GDA_OP_GET : GDA_OP_PUT;
}

GDA_FN gda_status gda_gather_inline(const void *local, struct gda_wqe *wqe)
{
    wqe->opcode = GDA_WR_WRITE_INLINE;
    return gda_data_gather(local, wqe->bytes, &wqe->operand, &wqe->compare);
}

/*
 * Moves the bytes a piece at a time, from where they lie or through `buffer`. Each piece is a
 * reservation of its own, so a message may be longer than the whole queue.
 */
GDA_FN gda_outcome gda_post_pieces(gda_qp *qp, gda_opcode opcode, struct gda_span remote,
                                   char *local, uint32_t lkey, char *buffer, size_t bytes,
                                   bool blocking)
{
    unsigned provider = gda_provider_of(qp);
    bool reads = opcode == GDA_WR_READ;
    gda_outcome outcome = GDA_OK;

    GDA_ASSUME(!gda_provider_has(provider, write) || !gda_provider_has(provider, read));
    while (bytes && outcome == GDA_OK) {
        uint32_t limit = buffer && qp->view->buffer_bytes < qp->max_message ? qp->view->buffer_bytes
                                                                            : qp->max_message;
        uint32_t piece = bytes < limit ? (uint32_t)bytes : limit;
        struct gda_span span = {(uintptr_t)(buffer ? buffer : local), lkey};
        struct gda_wqe wqe = gda_make_wqe(reads ? GDA_WR_READ : GDA_WR_WRITE, remote, span, piece);
        uint64_t index;

        bytes -= piece;
        if (buffer && !reads)
            outcome = gda_data_copy_alone(buffer, local, piece);
        if (outcome == GDA_OK)
            outcome = gda_post_wqes(qp, provider, &wqe, NULL, true, &index);
        if (outcome == GDA_OK && (buffer || (blocking && !bytes)))
            outcome = gda_await_arrivals(qp, provider, index);
        if (outcome == GDA_OK && buffer && reads)
            outcome = gda_data_copy_alone(local, buffer, piece);
        remote.address += piece;
        local += piece;
    }
    return outcome;
}

/* Each lane may need a buffer of its own, so each is a team. */
GDA_COLD gda_outcome gda_post_awkward(gda_qp *qp, gda_opcode opcode, struct gda_span remote,
                                      void *local, size_t bytes, bool blocking)
{
    gda_outcome outcome = (gda_outcome)gda_load(&qp->failure);
    struct gda_turns turns;

    for (turns = gda_form_teams(gda_lane_id()); gda_next_turn(&turns);) {
        if (turns.mine && outcome == GDA_OK) {
            struct gda_span registered = gda_local_span(qp, local, bytes);
            char *buffer = NULL;

            if (!registered.address)
                outcome = gda_take_buffer(qp->view, &buffer);
            if (outcome == GDA_OK)
                outcome = gda_post_pieces(qp, opcode, remote, (char *)local,
                                          buffer ? qp->buffer_key : registered.key, buffer, bytes,
                                          blocking);
            if (buffer)
                gda_return_buffer(qp->view, buffer);
        }
    }
    return outcome;
}

GDA_COLD gda_outcome gda_post_inline(gda_qp *qp, struct gda_span remote, const void *local,
                                     unsigned bytes)
{
    struct gda_wqe wqe = gda_make_inline_wqe(remote, bytes, 0, 0);
    unsigned provider = gda_provider_of(qp);
    gda_outcome outcome = gda_gather_inline(local, &wqe);
    uint64_t index;

    GDA_ASSUME(!gda_provider_has(provider, write));
    return outcome == GDA_OK ? gda_post_wqes(qp, provider, &wqe, NULL, false, &index) : outcome;
}

GDA_FN gda_status gda_post_unusual(gda_qp *qp, gda_opcode opcode, struct gda_span remote,
                                   void *local, size_t bytes, bool blocking)
{
    gda_outcome outcome = opcode == GDA_WR_WRITE && bytes <= GDA_MAX_INLINE
                              ? gda_post_inline(qp, remote, local, (unsigned)bytes)
                              : gda_post_awkward(qp, opcode, remote, local, bytes, blocking);

    return gda_settle(qp, outcome, gda_operation_of(opcode), gda_load(&qp->reserved));
}

#endif
