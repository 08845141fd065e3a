/* Further regions, on all the paths that a world has open. */
#ifndef CORE_WORLD_TRANSPORTS_H
#define CORE_WORLD_TRANSPORTS_H

#include "world.h"

/*
 * Registers world->memory[region], and sets the keys in world->regions[region]. If that says
 * `symmetric`, the call is collective and fills in the region's windows too. The views are the
 * caller's to update. After a failure nothing is registered.
 */
gda_status gda_transports_register(gda_world *world, unsigned region);

/* Not collective: the caller sees to it that no PE still uses the region. */
void gda_transports_deregister(gda_world *world, unsigned region);

/* Tells the providers that a PE has died, so that they hold nothing for it. */
void gda_transports_lose_peer(gda_world *world, int pe);

#endif
