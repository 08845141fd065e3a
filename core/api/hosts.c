/* Which PEs share a host. */
#include "world/registry.h"

#include <gdashmem/info.h>

int gda_host_of(const gda_world *world, int pe)
{
    int lowest = 0;

    if (!gda_world_exists(world) || pe < 0 || pe >= world->env.n_pes)
        return -1;
    while (world->host_ids[lowest] != world->host_ids[pe])
        lowest++;
    return lowest;
}
