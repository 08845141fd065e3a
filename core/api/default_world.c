#include "default_world.h"

#include "health/abort.h"
#include "init.h"
#include "world/registry.h"
#include "world/transports.h"

gda_world *gda_default_world, *gda_host_world;

static void forget_worlds(void)
{
    gda_default_world = gda_host_world = NULL;
}

/* A child shares its parent's heap and queues, and must not use them. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_worlds);
}

static unsigned providers_in_use(const gda_world *world)
{
    unsigned providers = 0;

    for (const struct gda_transport *transport = world->transports;
         transport < world->transports + world->transport_count; transport++)
        providers |= transport->ops ? 1u << transport->provider : 0;
    return providers;
}

gda_status gda_default_world_open(const struct gda_init_attr *attr)
{
    gda_world *world;
    gda_status status = gda_world_open(attr, true, NULL, &world);

    if (status != GDA_OK)
        return status;
    gda_default_world = world;
    status = gda_modules_publish(world->env.device, &world->sides[GDA_SIDE_KERNELS].ctx,
                                 providers_in_use(world));
    if (status != GDA_OK)
        gda_end_job(world, gda_last_error());
    return GDA_OK;
}

gda_status gda_default_world_close(void)
{
    gda_world *world = gda_default_world;
    gda_status status = world->env.device->synchronize();

    if (status == GDA_OK)
        status = gda_modules_publish(world->env.device, NULL, 0);
    gda_shmem_escalate_last_error(world, status);
    gda_default_world = NULL;
    return gda_finalize(world);
}

gda_world *gda_require_default_world(const char *call)
{
    if (!gda_default_world)
        gda_die_without_world(call, "rocshmem_init");
    if (gda_modules_are_stale && gda_sync_modules() != GDA_OK)
        gda_end_job(gda_default_world, gda_last_error());
    return gda_default_world;
}

void gda_shmem_escalate(const struct gda_device_state *state, gda_status status)
{
    if (state->errors_are_fatal)
        gda_end_job_for(gda_world_of(state), gda_cpu_lane ? GDA_SIDE_KERNELS : GDA_SIDE_HOST,
                        status);
}

void gda_shmem_escalate_last_error(gda_world *world, gda_status status)
{
    if (status == GDA_OK)
        return;
    if (world->errors_are_fatal)
        gda_end_job(world, gda_last_error());
    gda_log(GDA_LOG_WARN, "%s", gda_last_error());
}
