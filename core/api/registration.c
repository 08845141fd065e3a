#include "registration.h"

#include "health/checked_barrier.h"
#include "world/transports.h"

static gda_status withdraw(gda_world *world, struct gda_mr *mr)
{
    gda_status status = gda_regions_hide(&world->regions, mr);

    gda_transports_deregister(world, mr);
    gda_regions_remove(&world->regions, mr);
    return status;
}

gda_status gda_register_local(gda_world *world, void *base, size_t bytes)
{
    struct gda_mr *mr;
    gda_status status;

    GDA_LOG_CALL("register(%p, %zu bytes)", base, bytes);
    pthread_mutex_lock(&world->regions.lock);
    status = gda_regions_add(&world->regions, base, bytes, &mr);
    if (status == GDA_OK)
        status = gda_transports_register(world, mr);
    if (status == GDA_OK)
        status = gda_regions_publish(&world->regions, mr);
    if (status != GDA_OK && mr)
        withdraw(world, mr);
    pthread_mutex_unlock(&world->regions.lock);
    return status;
}

gda_status gda_unregister_local(gda_world *world, const void *base)
{
    struct gda_mr *mr;
    gda_status status;

    GDA_LOG_CALL("unregister(%p)", base);
    status = gda_quiet_for_collective(world);
    pthread_mutex_lock(&world->regions.lock);
    if (status == GDA_OK)
        status = gda_regions_find(&world->regions, base, false, &mr);
    if (status == GDA_OK)
        status = withdraw(world, mr);
    pthread_mutex_unlock(&world->regions.lock);
    return status;
}

gda_status gda_unregister_all_local(gda_world *world)
{
    gda_status status;
    struct gda_mr *mr;

    GDA_LOG_CALL("unregister_all()");
    status = gda_quiet_for_collective(world);
    pthread_mutex_lock(&world->regions.lock);
    TAILQ_FOREACH (mr, &world->regions.list, link)
        if (status == GDA_OK && mr->memory.bytes && !mr->staged->symmetric)
            status = withdraw(world, mr);
    pthread_mutex_unlock(&world->regions.lock);
    return status;
}

static gda_status add_symmetric(gda_world *world, void *base, size_t bytes)
{
    struct gda_regions *regions = &world->regions;
    struct gda_mr *mr;
    gda_status status;

    status = gda_regions_add(regions, base, bytes, &mr);
    if (status == GDA_OK)
        status = gda_regions_expose(regions, mr, gda_peers_map_memory(world));
    status = gda_mesh_agree(world->mesh, status);
    if (!mr)
        return status;
    if (status == GDA_OK) {
        mr->staged->symmetric = true;
        status = gda_transports_register(world, mr);
    }
    if (status == GDA_OK) {
        mr->number = ++regions->symmetric_count;
        status = gda_mesh_agree(world->mesh, gda_regions_publish(regions, mr));
    }
    if (status != GDA_OK)
        withdraw(world, mr);
    return status;
}

gda_status gda_register_symmetric(gda_world *world, void *base, size_t bytes)
{
    struct gda_regions *regions = &world->regions;
    gda_status status;

    GDA_LOG_CALL("register_symmetric(%p, %zu bytes)", base, bytes);
    pthread_mutex_lock(&regions->collective_lock);
    status = gda_checked_barrier(world, GDA_CALL_REGISTER, bytes, 0);
    pthread_mutex_lock(&regions->lock);
    if (status == GDA_OK)
        status = add_symmetric(world, base, bytes);
    pthread_mutex_unlock(&regions->lock);
    pthread_mutex_unlock(&regions->collective_lock);
    return status;
}

gda_status gda_unregister_symmetric(gda_world *world, const void *base)
{
    struct gda_regions *regions = &world->regions;
    gda_status status, barrier;
    struct gda_mr *mr;

    GDA_LOG_CALL("unregister_symmetric(%p)", base);
    pthread_mutex_lock(&regions->collective_lock);
    pthread_mutex_lock(&regions->lock);
    status = gda_regions_find(regions, base, true, &mr);
    pthread_mutex_unlock(&regions->lock);
    barrier = gda_quiet_and_check(world, GDA_CALL_UNREGISTER, mr ? mr->number : 0, 0);
    pthread_mutex_lock(&regions->lock);
    /* The caller may free the memory only when no peer maps it. */
    if (barrier == GDA_OK && mr)
        status = gda_mesh_agree(world->mesh, withdraw(world, mr));
    pthread_mutex_unlock(&regions->lock);
    pthread_mutex_unlock(&regions->collective_lock);
    return barrier == GDA_OK ? status : barrier;
}
