/*
 * How a PE revokes its regions from mapped peers, which no key keeps out.
 *
 * A region with remote access takes a slot. Each side's control area has a counter of releases for
 * every slot of every PE on the host, and a descriptor holds the count at registration. On release
 * the owner stores the new count into its peers' memory, so a stalled peer does not hold it up.
 */
#ifndef CORE_WORLD_MR_SLOTS_H
#define CORE_WORLD_MR_SLOTS_H

#include "mr_table.h"

struct gda_mr_slots {
    uint64_t world_id; /* random, and the same on every PE */
    unsigned rows;     /* of counters: the most PEs that any host has, or 0 if none are mapped */
    uint32_t used;     /* slots from here on were never given out */
    uint32_t *generations;
    struct gda_free_list vacant;
};

/* Collective, before the sides are created. */
gda_status gda_mr_slots_create(gda_world *world);
void gda_mr_slots_destroy(gda_world *world);

/* What the counters take in a control area. */
size_t gda_mr_counter_bytes(const gda_world *world);

/* These are called with the lock of the world's table of regions. */
gda_status gda_mr_slot_take(gda_world *world, struct gda_mr_entry *entry);
gda_status gda_mr_slot_return(gda_world *world, const struct gda_mr_entry *entry);

/* This PE's counter for a slot of `pe`. Null unless that PE is mapped. */
uint32_t *gda_mr_releases(const gda_world *world, unsigned side, int pe, uint32_t slot);

#endif
