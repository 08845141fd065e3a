#include "health/checked_barrier.h"
#include "world/registry.h"

#include <gdashmem/bindings.h>

gda_status gda_bootstrap_allgather(gda_world *world, gda_status status, void *all, size_t bytes)
{
    GDA_LOG_CALL("bootstrap_allgather(%p, %zu bytes)", all, bytes);
    if (gda_check_world(world, __func__) != GDA_OK)
        return GDA_ERR_INVALID;
    if (status == GDA_OK && bytes && !all)
        status = gda_fail(GDA_ERR_INVALID, "%s has no array. Pass %zu bytes for each PE", __func__,
                          bytes);
    pthread_mutex_lock(&world->regions.collective_lock);
    status = gda_agree_and_check(world, GDA_CALL_ALLGATHER, bytes, 0, status);
    if (status == GDA_OK && bytes)
        status = gda_mesh_allgather(world->mesh, all, bytes);
    pthread_mutex_unlock(&world->regions.collective_lock);
    return status;
}
