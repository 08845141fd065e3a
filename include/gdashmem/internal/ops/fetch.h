/* Reads and atomics that return a word to the caller, through a registered result buffer. */
#ifndef GDASHMEM_INTERNAL_OPS_FETCH_H
#define GDASHMEM_INTERNAL_OPS_FETCH_H

#include <gdashmem/internal/base/pools.h>
#include <gdashmem/internal/queue/engine.h>

/* Puts the result of an atomic into the CPU's byte order. */
GDA_FN uint64_t gda_decode_fetched(const gda_qp *qp, uint64_t raw, unsigned bytes)
{
    if (bytes == 4)
        return qp->caps & GDA_CAP_SWAPPED_FETCH32 ? gda_swap_bytes32((uint32_t)raw) : raw;
    return qp->caps & GDA_CAP_SWAPPED_FETCH64 ? gda_swap_bytes64(raw) : raw;
}

GDA_FN bool gda_is_native(const gda_qp *qp, const struct gda_wqe *wqe)
{
    unsigned needs = (wqe->bytes == 4 ? GDA_CAP_ATOMIC32 : 0) |
                     (wqe->opcode >= GDA_WR_MASKED_FETCH_ADD ? GDA_CAP_MASKED_ATOMICS : 0);

    return !gda_opcode_is_atomic(wqe->opcode) || (qp->caps & needs) == needs;
}

/* Extracts the target of an atomic from the aligned 64-bit word around it. */
GDA_FN uint64_t gda_part_of(uint64_t word, const struct gda_wqe *wqe)
{
    return wqe->bytes == 8 ? word : (uint32_t)(word >> 8 * (wqe->remote % 8));
}

/*
 * An atomic that the NIC lacks is emulated by a loop of compare-swaps on the aligned 64-bit word
 * around it. This makes one attempt, assuming that the word holds `guess`. The caller waits for it,
 * so nothing later can overtake it, and the fence flag keeps it behind earlier atomics.
 */
GDA_FN struct gda_wqe gda_emulation_of(struct gda_wqe wqe, uint64_t guess)
{
    unsigned shift = 8 * (unsigned)(wqe.remote % 8);
    uint64_t old = gda_part_of(guess, &wqe);

    wqe.operand = guess ^ (old ^ gda_atomic_outcome(&wqe, old)) << shift;
    wqe.compare = guess;
    wqe.opcode = GDA_WR_COMPARE_SWAP;
    wqe.flags = GDA_WR_FENCE;
    wqe.bytes = 8;
    wqe.remote -= shift / 8;
    return wqe;
}

/* A fetch under way. It stays on the stack, since in registers it would need 40 of them. */
struct gda_fetch_state {
    struct gda_wqe wanted;
    struct gda_wqe attempt; /* the same, or a step of its emulation */
    uint64_t value;
};

GDA_FN gda_outcome gda_post_and_acquire(unsigned provider, gda_qp *qp, const struct gda_wqe *wqe)
{
    GDA_ASSUME(!gda_provider_has(provider, read_value) || !gda_provider_has(provider, atomic));
    GDA_ASSUME(gda_opcode_fetches(wqe->opcode) && !(wqe->flags & GDA_WR_DEFER));
    return gda_engine_post(qp, provider, wqe, NULL, false, true, NULL);
}

GDA_FN gda_outcome gda_post_fetch(gda_qp *qp, const struct gda_wqe *wqe)
{
    GDA_RETURN_FOR_PROVIDER(gda_post_and_acquire, qp, wqe);
}

/* The result lands in the word that `wanted` names. */
GDA_FN gda_outcome gda_attempt_fetch(gda_qp *qp, struct gda_fetch_state *fetch)
{
    const struct gda_wqe *wanted = &fetch->wanted;
    struct gda_wqe *attempt = &fetch->attempt;

    *attempt = gda_is_native(qp, wanted) ? *wanted : gda_emulation_of(*wanted, 0);
    for (;;) {
        gda_outcome outcome = gda_post_fetch(qp, attempt);
        uint64_t seen;

        if (outcome != GDA_OK)
            return outcome;
        seen = gda_load_system((const void *)(uintptr_t)attempt->local, attempt->bytes);
        if (gda_opcode_is_atomic(wanted->opcode))
            seen = gda_decode_fetched(qp, seen, attempt->bytes);
        fetch->value = gda_is_native(qp, wanted) ? seen : gda_part_of(seen, wanted);
        if (gda_is_native(qp, wanted) || seen == attempt->compare ||
            gda_atomic_outcome(wanted, fetch->value) == fetch->value)
            return GDA_OK;
        *attempt = gda_emulation_of(*wanted, seen);
    }
}

/* A wave shares one buffer, with a word for each lane. */
GDA_FN gda_outcome gda_fetch_together(gda_qp *qp, gda_lanes lane_group,
                                      struct gda_fetch_state *fetch)
{
    gda_outcome outcome = GDA_OK;
    char *buffer = NULL;

    if (gda_leads(lane_group))
        outcome = gda_take_buffer(qp->state, &buffer);
    gda_sync_lanes(lane_group);
    buffer = (char *)(uintptr_t)gda_from_leader(lane_group, (uintptr_t)buffer);
    if (!buffer)
        return gda_from_leader32(lane_group, outcome);
    fetch->wanted.local = (uintptr_t)buffer + 8 * gda_lane_id();
    fetch->wanted.lkey = qp->buffer_key;
    outcome = gda_attempt_fetch(qp, fetch);
    gda_sync_lanes(lane_group);
    if (gda_leads(lane_group))
        gda_return_buffer(qp->state, (const char *)(uintptr_t)fetch->wanted.local);
    return outcome;
}

GDA_COLD gda_outcome gda_fetch_by_wave(gda_qp *qp, struct gda_fetch_state *fetch)
{
    gda_outcome outcome = (gda_outcome)gda_load(&qp->failure);
    struct gda_turns turns;

    if (outcome != GDA_OK)
        return outcome;
    for (turns = gda_group_lanes((uintptr_t)qp->state); gda_next_turn(&turns);)
        if (turns.mine)
            outcome = gda_fetch_together(qp, turns.lane_group, fetch);
    return outcome;
}

/* Posts a read or any atomic, of up to 8 bytes, and waits for its value. */
GDA_FN gda_status gda_fetch(gda_qp *qp, struct gda_wqe wqe, gda_operation operation,
                            uint64_t *value)
{
    struct gda_fetch_state fetch;
    gda_outcome outcome;

    fetch.wanted = wqe;
    fetch.value = 0;
    outcome = gda_fetch_by_wave(qp, &fetch);
    *value = fetch.value;
    return gda_record_outcome(qp, outcome, operation);
}

#endif
