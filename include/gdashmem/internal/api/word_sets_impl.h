/* The waits on many words of collective_ops.h. */
#ifndef GDASHMEM_INTERNAL_API_WORD_SETS_IMPL_H
#define GDASHMEM_INTERNAL_API_WORD_SETS_IMPL_H

#include <gdashmem/internal/api/collective_ops.h>
#include <gdashmem/internal/api/shmem_impl.h>
#include <gdashmem/internal/coll/combine.h>

/* Whether word `index` of the set meets its condition now. `condition` is left as it was used. */
GDA_FN gda_status gda_test_word(const struct gda_word_set *set, size_t index,
                                struct gda_condition *condition, uint64_t *seen)
{
    size_t at = index * condition->bytes;
    gda_status status = gda_data_load((const char *)set->words + at, condition->bytes, seen);
    struct gda_condition wide;

    if (set->values)
        condition->value = gda_load_piece((const char *)set->values + at, condition->bytes).low;
    if (status != GDA_OK)
        return status;
    if (condition->type != GDA_HALF)
        return gda_holds(*seen, *condition) ? GDA_OK : GDA_AGAIN;
    wide = *condition;
    wide.value = gda_float_bits(gda_widen_half(condition->value));
    wide.type = GDA_FLOATING;
    wide.bytes = sizeof(float);
    return gda_holds(gda_float_bits(gda_widen_half(*seen)), wide) ? GDA_OK : GDA_AGAIN;
}

GDA_COLD size_t gda_watch_set(const gda_ctx *ctx, struct gda_word_set set,
                              struct gda_condition condition, gda_quorum quorum, bool once)
{
    size_t nothing = quorum == GDA_ANY ? SIZE_MAX : 0, start = 0, index = 0;
    struct gda_backoff backoff = GDA_ZERO;
    gda_status status = GDA_OK;
    uint64_t seen = 0;

    backoff.for_program = true;
    if (!ctx->state || (unsigned)condition.compare > GDA_LE ||
        set.count > GDA_MAX_COLLECTIVE_BYTES ||
        (set.count && !gda_is_plausible(ctx, set.words, set.count * condition.bytes)))
        status = GDA_ERR_INVALID;
    else if (set.count && (!set.words || (quorum == GDA_SOME && !set.indices)))
        status = GDA_ERR_BAD_LOCAL_ADDRESS;
    else if ((uintptr_t)set.words & (condition.bytes - 1))
        status = GDA_ERR_MISALIGNED;
    /* Repeated calls must not favour one word. */
    if (quorum == GDA_ANY && set.count > 1)
        start = (gda_clock_ns() * 0x9e3779b97f4a7c15 >> 32) % set.count;

    /* For GDA_ALL, a word that has met its condition once is done with. */
    for (size_t done = 0; status == GDA_OK;) {
        size_t met = 0, unmet = 0;

        for (size_t i = done; i < set.count; i++) {
            size_t next = start + i < set.count ? start + i : start + i - set.count;

            if (set.excluded && set.excluded[next])
                continue;
            index = next;
            status = gda_test_word(&set, index, &condition, &seen);
            if (status == GDA_OK && quorum == GDA_SOME)
                set.indices[met] = index;
            met += status == GDA_OK;
            unmet += status != GDA_OK;
            done = quorum == GDA_ALL ? i : 0;
            if (status == GDA_OK ? quorum == GDA_ANY : status != GDA_AGAIN || quorum == GDA_ALL)
                break;
        }
        if (status != GDA_OK && status != GDA_AGAIN)
            break;
        if (quorum == GDA_ALL ? !unmet : met != 0) {
            gda_shmem_check(ctx, gda_acquire_from_peers(ctx, GDA_OP_WAIT));
            return quorum == GDA_ALL ? 1 : quorum == GDA_ANY ? index : met;
        }
        if (once || !unmet) {
            gda_relax(0); /* the caller is likely to be looping */
            return nothing;
        }
        status = gda_keep_waiting(ctx->state, &backoff);
    }
    gda_shmem_check(ctx, gda_fail_wait(ctx->state, status, GDA_OP_WAIT, -1,
                                       (const char *)set.words + index * condition.bytes, condition,
                                       seen));
    return nothing;
}

GDA_API size_t gda_shmem_wait_many(gda_shmem_ctx handle, struct gda_word_set set,
                                   struct gda_condition condition, gda_quorum quorum, bool once)
{
    GDA_LOG_CALL("%s(%p, %zu words)", once ? "test" : "wait_until", set.words, set.count);
    return gda_watch_set(gda_shmem_context(handle, GDA_OP_WAIT), set, condition, quorum, once);
}

#endif
