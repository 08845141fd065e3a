/* The open worlds, so that a handle which points into device memory can be used on the host. */
#ifndef CORE_WORLD_REGISTRY_H
#define CORE_WORLD_REGISTRY_H

#include "world.h"

gda_status gda_registry_add(gda_world *world);
void gda_registry_remove(const gda_world *world);

/* Refuses a null world, and one that is not open in this process, without touching it. */
gda_status gda_check_world(const gda_world *world, const char *call);

/* The weaker test for calls that only report: it passes in a forked child and in exit handlers. */
bool gda_world_exists(const gda_world *world);

/* Says why a world has failed either test, and returns GDA_ERR_INVALID. */
gda_status gda_refuse_world(const gda_world *world, const char *call);

/* The world of either side's state. Ends the process if that world is closed. */
gda_world *gda_world_of(const struct gda_device_state *state);

#endif
