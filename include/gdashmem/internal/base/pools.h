/* Pools of registered buffers and of contexts, shared by all threads of a side. */
#ifndef GDASHMEM_INTERNAL_BASE_POOLS_H
#define GDASHMEM_INTERNAL_BASE_POOLS_H

#include <gdashmem/internal/base/address.h>

/* Spreads waves over a pool, so that most find their first choice free. */
GDA_FN unsigned gda_first_choice(const struct gda_pool *pool)
{
    return (gda_group_id() * 37 + gda_wave_id()) % pool->count;
}

/* One pass over the pool. -1 if every item was out. */
GDA_FN int gda_pool_try_take(const struct gda_pool *pool)
{
    unsigned item = gda_first_choice(pool);

    GDA_ROLLED
    for (unsigned tried = 0; tried < pool->count; tried++) {
        if (!gda_load(&pool->taken[item]) && !gda_swap(&pool->taken[item], 1)) {
            gda_acquire_device();
            return (int)item;
        }
        item = item + 1 < pool->count ? item + 1 : 0;
    }
    return -1;
}

GDA_FN void gda_pool_return(const struct gda_pool *pool, size_t item)
{
    gda_release_device();
    gda_store(&pool->taken[item], 0);
}

/*
 * A buffer is returned when its reader is done with it, not when the WQE completes. A lane group
 * holds one at a time, so whoever holds one can always finish.
 */
GDA_FN gda_status gda_take_buffer(const struct gda_device_state *state, char **buffer)
{
    struct gda_backoff backoff = GDA_ZERO;
    gda_status status = GDA_OK;
    int item;

    while ((item = gda_pool_try_take(&state->buffer_pool)) < 0 && status == GDA_OK)
        status = gda_keep_waiting(state, &backoff);
    *buffer = item < 0 ? NULL : state->buffers + (size_t)item * state->buffer_bytes;
    return item < 0 ? status : GDA_OK;
}

GDA_FN void gda_return_buffer(const struct gda_device_state *state, const char *buffer)
{
    gda_pool_return(&state->buffer_pool, (uint32_t)(buffer - state->buffers) / state->buffer_bytes);
}

GDA_FN gda_status gda_take_context(const gda_ctx *parent, bool relaxed, gda_ctx **handle)
{
    struct gda_device_state *state = parent->state;
    int item;

    *handle = NULL;
    if (!state)
        return gda_refuse_pe(state, 0, GDA_OP_CONTEXT);
    /* `contexts_out` admits no more callers than there are items, so the search must succeed. */
    for (uint64_t out = gda_load(&state->contexts_out), seen;; out = seen) {
        if (out >= state->context_pool.count)
            return GDA_ERR_NO_CONTEXT;
        seen = gda_compare_swap(&state->contexts_out, out, out + 1);
        if (seen == out)
            break;
    }
    do
        item = gda_pool_try_take(&state->context_pool);
    while (item < 0);
    *handle = &state->contexts[2 * item + relaxed];
    return GDA_OK;
}

/* Beyond the pool if the handle is not from it. */
GDA_FN size_t gda_context_item(const struct gda_device_state *state, const gda_ctx *handle)
{
    return ((uintptr_t)handle - (uintptr_t)state->contexts) / (2 * sizeof(*handle));
}

/* False if the handle did not come from this side's pool, or is back already. */
GDA_FN bool gda_return_context(struct gda_device_state *state, const gda_ctx *handle)
{
    size_t item = gda_context_item(state, handle);

    if (item >= state->context_pool.count || !gda_swap(&state->context_pool.taken[item], 0))
        return false;
    gda_release_device();
    gda_fetch_add(&state->contexts_out, ~(uint64_t)0);
    return true;
}

#endif
