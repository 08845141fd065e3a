/*
 * After a barrier times out, a PE knows only that its partner was silent. It then asks all PEs over
 * the bootstrap network how many barriers they have entered, to name those that never came,
 * and what keeps them.
 */
#ifndef CORE_HEALTH_STRAGGLERS_H
#define CORE_HEALTH_STRAGGLERS_H

#include "world/world.h"

/* The kinds of barrier that are counted: each side's barrier among all PEs, and this one. */
enum {
    GDA_CHECKED_BARRIERS = GDA_SIDES,
};

/* It watches this PE for a moment, to see what does not move. */
struct gda_position gda_my_position(gda_world *world);

/* Appends who has not entered barrier `number` of this kind. False if it cannot find out. */
bool gda_name_stragglers(gda_world *world, unsigned kind, uint64_t number, char *text, size_t size);

/*
 * For any other wait. Appends what `peer` waits for, unless it is -1. Then names a PE that does not
 * answer, or a stuck queue, or else appends `otherwise`.
 */
void gda_name_cause(gda_world *world, int peer, const char *otherwise, char *text, size_t size);

#endif
