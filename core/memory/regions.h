/* Memory that is registered after init, beside the heap. One thread at a time. */
#ifndef CORE_MEMORY_REGIONS_H
#define CORE_MEMORY_REGIONS_H

#include "world/world.h"

/* Memory for the local side of transfers, which are then not staged. */
gda_status gda_register_local(gda_world *world, void *base, size_t bytes);
gda_status gda_unregister_local(gda_world *world, const void *base);
gda_status gda_unregister_all_local(gda_world *world);

/*
 * Collective, with equal lengths. The memory keeps its address and contents. Host memory must be
 * whole pages or come from gda_device_malloc, and no other thread may write to it meanwhile.
 */
gda_status gda_register_symmetric(gda_world *world, void *base, size_t bytes);
gda_status gda_unregister_symmetric(gda_world *world, const void *base);

/* For host memory that peers and kernels must reach: the cpu device, pinned if there is a GPU. */
const struct gda_device *gda_host_memory_device(const gda_world *world);

static inline bool gda_peers_map_memory(const gda_world *world)
{
    const struct gda_provider_ops *network = world->transports[GDA_TRANSPORT_NETWORK].ops;

    return world->env.local_pes > 1 &&
           (world->transports[GDA_TRANSPORT_LOCAL].ops || (network && network->maps_peers));
}

/* With the heap. */
gda_status gda_regions_create(gda_world *world);
void gda_regions_destroy(gda_world *world);

#endif
