/* Builds each side's gda_device_state, contexts and QPs, and moves them to the side's device. */
#ifndef CORE_WORLD_DEVICE_STATE_H
#define CORE_WORLD_DEVICE_STATE_H

#include "world.h"

/* Once the transports are open. */
gda_status gda_device_state_create(gda_world *world);
void gda_device_state_destroy(gda_world *world);

/* The default context, the host's, the kernels' and a permanent one for each queue, each with both
 * orderings. */
static inline size_t gda_context_count(const gda_world *world)
{
    return 2 * (1 + world->settings.max_host_contexts + world->settings.max_contexts +
                world->settings.qps_per_pe);
}

#endif
