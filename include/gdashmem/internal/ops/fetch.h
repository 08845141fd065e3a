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

struct gda_fetched {
    uint64_t value;
    gda_outcome outcome;
};

GDA_FN struct gda_fetched gda_fetch_into(unsigned provider, gda_qp *qp, const struct gda_wqe *wqe,
                                         const char *word)
{
    bool native = gda_is_native(qp, wqe);
    struct gda_fetched fetched = {0, GDA_OK};

    for (uint64_t guess = 0, index;;) {
        struct gda_wqe attempt = native ? *wqe : gda_emulation_of(*wqe, guess);
        uint64_t seen;

        attempt.local = (uintptr_t)word;
        attempt.lkey = qp->buffer_key;
        fetched.outcome = gda_post_wqes(qp, provider, &attempt, NULL, false, &index);
        if (fetched.outcome == GDA_OK)
            fetched.outcome = gda_await_and_acquire(qp, provider, index);
        if (fetched.outcome != GDA_OK)
            return fetched;
        seen = gda_load_system(word, attempt.bytes);
        if (gda_opcode_is_atomic(wqe->opcode))
            seen = gda_decode_fetched(qp, seen, attempt.bytes);
        fetched.value = native ? seen : gda_part_of(seen, wqe);
        if (native || seen == guess || gda_atomic_outcome(wqe, fetched.value) == fetched.value)
            return fetched;
        guess = seen;
    }
}

/* A wave shares one buffer, with a word for each lane. */
GDA_FN struct gda_fetched gda_fetch_from(unsigned provider, gda_qp *qp, struct gda_wqe wqe)
{
    struct gda_fetched fetched = {0, (gda_outcome)gda_load(&qp->failure)};
    struct gda_turns turns;

    GDA_ASSUME(!gda_provider_has(provider, read_value) || !gda_provider_has(provider, atomic));
    if (fetched.outcome != GDA_OK)
        return fetched;
    for (turns = gda_group_lanes((uintptr_t)qp->state); gda_next_turn(&turns);) {
        if (turns.mine) {
            char *buffer = NULL;

            if (gda_leads(turns.lane_group))
                fetched.outcome = gda_take_buffer(qp->state, &buffer);
            gda_sync_lanes(turns.lane_group);
            buffer = (char *)(uintptr_t)gda_from_leader(turns.lane_group, (uintptr_t)buffer);
            if (buffer)
                fetched = gda_fetch_into(provider, qp, &wqe, buffer + 8 * gda_lane_id());
            else
                fetched.outcome = gda_from_leader32(turns.lane_group, fetched.outcome);
            gda_sync_lanes(turns.lane_group);
            if (buffer && gda_leads(turns.lane_group))
                gda_return_buffer(qp->state, buffer);
        }
    }
    return fetched;
}

GDA_COLD struct gda_fetched gda_fetch_by_wave(gda_qp *qp, struct gda_wqe wqe)
{
    GDA_RETURN_FOR_PROVIDER(gda_fetch_from, qp, wqe);
}

/* Posts a read or any atomic, of up to 8 bytes, and waits for its value. */
GDA_FN gda_status gda_fetch(gda_qp *qp, struct gda_wqe wqe, gda_operation operation,
                            uint64_t *value)
{
    struct gda_fetched fetched = gda_fetch_by_wave(qp, wqe);

    *value = fetched.value;
    return gda_record_outcome(qp, fetched.outcome, operation);
}

#endif
