/*
 * The two sides that post work, the kernels and the host, and the symmetric control area of each:
 *
 *     one page (struct gda_control) | result and staging buffers | team slots | release counters
 *
 * The kernels' area lies in front of the heap, in the same region, so that it shares the heap's
 * keys and fast path. It ends with the stream buffers. The host's is a region of its own, in host
 * memory.
 */
#ifndef CORE_WORLD_SIDES_H
#define CORE_WORLD_SIDES_H

#include "memory/regions.h"

struct gda_control {
    GDA_ALIGNED(128) uint64_t sink; /* where atomics put results that nobody wants */
};

struct gda_side {
    const struct gda_device *device;
    struct gda_mr *control; /* the region that starts with the control area */
    char *buffers, *team_slots;
    uint32_t *mr_releases; /* mr_slots.h */
    unsigned buffer_count, buffer_bytes;
    unsigned stride; /* QPs for each peer */

    /* Set by gda_device_state_create. */
    unsigned queue_count; /* in all, those that carry only atomics included */
    void *block;          /* on `device`: the state, the contexts and the QPs */
    gda_ctx *contexts;
    gda_ctx ctx; /* a host copy of the first */
    struct gda_mailbox *mailbox;
};

/* Allocates the heap and both control areas. They are freed with the world's regions. */
gda_status gda_sides_create(gda_world *world);

#endif
