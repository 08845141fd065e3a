/* Requests that bring a word back to the caller. */
#ifndef GDASHMEM_INTERNAL_FETCH_H
#define GDASHMEM_INTERNAL_FETCH_H

#include <gdashmem/internal/engine.h>
#include <gdashmem/internal/pools.h>

/* Puts the result of an atomic into the CPU's byte order. */
GDA_FN uint64_t gda_decode_fetched(const gda_qp *qp, uint64_t raw, unsigned bytes)
{
    if (bytes == 4)
        return qp->caps & GDA_CAP_SWAPPED_FETCH32 ? gda_swap_bytes32((uint32_t)raw) : raw;
    return qp->caps & GDA_CAP_SWAPPED_FETCH64 ? gda_swap_bytes64(raw) : raw;
}

struct gda_fetched {
    uint64_t value;
    gda_status status;
};

GDA_FN struct gda_fetched gda_fetch_into(gda_qp *qp, struct gda_wqe wqe, const char *word,
                                         gda_operation operation)
{
    struct gda_fetched fetched = {0, GDA_OK};
    uint64_t index;

    wqe.local = (uintptr_t)word;
    wqe.lkey = qp->buffer_key;
    fetched.status = gda_engine_post(qp, gda_provider_of(qp), &wqe, NULL, operation, &index);
    if (fetched.status == GDA_OK)
        fetched.status = gda_engine_complete(qp, index, operation);
    if (fetched.status != GDA_OK)
        return fetched;
    fetched.value = gda_load_system(word, wqe.bytes);
    if (gda_opcode_is_atomic(wqe.opcode))
        fetched.value = gda_decode_fetched(qp, fetched.value, wqe.bytes);
    return fetched;
}

/* Posts a read or an atomic of up to 8 bytes and waits for it. A wave shares one buffer. */
GDA_COLD struct gda_fetched gda_fetch(gda_qp *qp, struct gda_wqe wqe, gda_operation operation)
{
    struct gda_fetched fetched = {0, (gda_status)gda_load(&qp->failure)};
    struct gda_turns turns;

    if (fetched.status != GDA_OK)
        return fetched;
    for (turns = gda_form_teams((uintptr_t)qp->view); gda_next_turn(&turns);) {
        if (turns.mine) {
            unsigned leader = gda_lowest_bit(turns.team);
            char *buffer = gda_leads(turns.team) ? gda_take_buffer(qp, operation) : NULL;

            gda_sync_lanes(turns.team);
            buffer = (char *)(uintptr_t)gda_shuffle(turns.team, (uintptr_t)buffer, leader);
            if (buffer)
                fetched = gda_fetch_into(qp, wqe, buffer + 8 * gda_lane_id(), operation);
            else
                fetched.status = gda_leaders_status(turns.team, (gda_status)gda_load(&qp->failure));
            gda_sync_lanes(turns.team);
            if (buffer && gda_leads(turns.team))
                gda_return_buffer(qp->view, buffer);
        }
    }
    return fetched;
}

#endif
