/* The open worlds, so that a handle which points into device memory can be used on the host. */
#ifndef CORE_WORLD_REGISTRY_H
#define CORE_WORLD_REGISTRY_H

#include "world.h"

gda_status gda_registry_add(gda_world *world);
void gda_registry_remove(const gda_world *world);

/* Refuses a null world, and one that is not open in this process, without touching it. */
gda_status gda_check_world(const gda_world *world, const char *call);

/* The world of either side's state. Ends the process if that world is closed. */
gda_world *gda_world_of(const struct gda_device_state *state);

#endif
