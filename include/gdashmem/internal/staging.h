/* Transfers that one plain request cannot carry: tiny, huge, or from unregistered memory. */
#ifndef GDASHMEM_INTERNAL_STAGING_H
#define GDASHMEM_INTERNAL_STAGING_H

#include <gdashmem/internal/engine.h>
#include <gdashmem/internal/pools.h>

GDA_FN gda_operation gda_operation_of(gda_opcode opcode)
{
    return opcode == GDA_WR_READ ? GDA_OP_GET : GDA_OP_PUT;
}

/*
 * Moves the bytes a piece at a time, from where they lie or through `buffer`. Each piece is a
 * reservation of its own, so a message may be longer than the whole queue.
 */
GDA_FN gda_outcome gda_post_pieces(unsigned provider, gda_qp *qp, gda_opcode opcode,
                                   struct gda_span remote, char *local, uint32_t lkey, char *buffer,
                                   size_t bytes, bool blocking)
{
    bool reads = opcode == GDA_WR_READ;
    gda_outcome outcome = GDA_OK;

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
GDA_FN gda_outcome gda_post_or_stage(unsigned provider, gda_qp *qp, gda_opcode opcode,
                                     struct gda_span remote, void *local, size_t bytes,
                                     bool blocking)
{
    gda_outcome outcome = (gda_outcome)gda_load(&qp->failure);
    struct gda_turns turns;

    GDA_ASSUME(!gda_provider_has(provider, write) || !gda_provider_has(provider, read));
    for (turns = gda_form_teams(gda_lane_id()); gda_next_turn(&turns);) {
        if (turns.mine && outcome == GDA_OK) {
            struct gda_span registered = gda_local_span(qp, local, bytes);
            char *buffer = NULL;

            if (!registered.address)
                outcome = gda_take_buffer(qp->view, &buffer);
            if (outcome == GDA_OK)
                outcome = gda_post_pieces(provider, qp, opcode, remote, (char *)local,
                                          buffer ? qp->buffer_key : registered.key, buffer, bytes,
                                          blocking);
            if (buffer)
                gda_return_buffer(qp->view, buffer);
        }
    }
    return outcome;
}

GDA_COLD gda_outcome gda_post_awkward(gda_qp *qp, gda_opcode opcode, struct gda_span remote,
                                      void *local, size_t bytes, bool blocking)
{
    GDA_RETURN_FOR_PROVIDER(gda_post_or_stage, qp, opcode, remote, local, bytes, blocking);
}

GDA_FN gda_outcome gda_post_inline_to(unsigned provider, gda_qp *qp, struct gda_wqe wqe)
{
    uint64_t index;

    GDA_ASSUME(!gda_provider_has(provider, write) || !gda_provider_has(provider, write_value));
    return gda_post_wqes(qp, provider, &wqe, NULL, false, &index);
}

GDA_COLD gda_outcome gda_post_inline(gda_qp *qp, struct gda_span remote, unsigned bytes,
                                     uint64_t low, uint64_t high)
{
    GDA_RETURN_FOR_PROVIDER(gda_post_inline_to, qp, gda_make_inline_wqe(remote, bytes, low, high));
}

GDA_FN gda_status gda_post_unusual(gda_qp *qp, gda_opcode opcode, struct gda_span remote,
                                   void *local, size_t bytes, bool blocking)
{
    gda_outcome outcome;
    uint64_t low, high;

    if (opcode != GDA_WR_WRITE || bytes > GDA_MAX_INLINE)
        outcome = gda_post_awkward(qp, opcode, remote, local, bytes, blocking);
    else if ((outcome = gda_data_gather(local, (unsigned)bytes, &low, &high)) == GDA_OK)
        outcome = gda_post_inline(qp, remote, (unsigned)bytes, low, high);
    return gda_settle(qp, outcome, gda_operation_of(opcode));
}

#endif
