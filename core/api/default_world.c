#include "default_world.h"

#include "health/abort.h"
#include "health/faults.h"
#include "init.h"
#include "world/registry.h"
#include "world/transports.h"

#include <unistd.h>

gda_world *gda_default_world, *gda_host_world;

/* Equal on the PEs of the default world, and on no others. */
static uint64_t world_name;
static struct gda_init_attr opened_with;

static void forget_worlds(void)
{
    gda_default_world = gda_host_world = NULL;
}

/* A child shares its parent's heap and queues, and must not use them. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_worlds);
}

static void keep_greater(void *mine, const void *theirs)
{
    if (memcmp(theirs, mine, sizeof(world_name)) > 0)
        memcpy(mine, theirs, sizeof(world_name));
}

gda_status gda_default_world_open(const struct gda_init_attr *attr)
{
    gda_world *world;
    gda_status status = gda_world_open(attr, true, NULL, &world);

    if (status != GDA_OK)
        return status;
    gda_default_world = world;
    opened_with = attr ? *attr : (struct gda_init_attr){0};
    world_name = world->host_ids[world->env.my_pe] ^ gda_clock_ns() << 22 ^ (uint64_t)getpid();
    status = gda_mesh_combine(world->mesh, &world_name, sizeof(world_name), keep_greater);
    if (status == GDA_OK)
        status = gda_modules_publish(world->env.device, &world->sides[GDA_SIDE_KERNELS].ctx,
                                     gda_providers_in_use(world));
    if (status != GDA_OK)
        gda_end_job(world, gda_last_error());
    return GDA_OK;
}

static gda_status refuse_other_job(const struct gda_init_attr *attr)
{
    return gda_fail(
        GDA_ERR_INVALID,
        "init was asked for PE %d of %d, but this process is already running as PE %d of "
        "%d in another job. Finalize that first, or open a second world with gda_init",
        attr->my_pe, attr->n_pes, gda_default_world->env.my_pe, gda_default_world->env.n_pes);
}

gda_status gda_default_world_match(const struct gda_init_attr *attr)
{
    const gda_world *world = gda_default_world;
    bool fits = attr->my_pe == world->env.my_pe && attr->n_pes == world->env.n_pes;
    uint64_t greatest = world_name;
    struct gda_membership member;
    struct gda_mesh *mesh;
    gda_status status;

    /* An id serves one init, so the PEs cannot meet under it again. */
    if (opened_with.n_pes && memcmp(&attr->id, &opened_with.id, sizeof(attr->id)) == 0)
        return fits ? GDA_OK : refuse_other_job(attr);
    status = gda_find_membership(attr, &member);
    if (status == GDA_OK)
        status = gda_mesh_join(&member, world->settings.bootstrap_timeout, &mesh);
    if (status != GDA_OK)
        return status;
    /* This is also the first step of a PE that has no world yet, which thus hears of a refusal. */
    status = gda_mesh_agree(mesh, fits ? GDA_OK : refuse_other_job(attr));
    if (status == GDA_OK)
        status = gda_mesh_combine(mesh, &greatest, sizeof(greatest), keep_greater);
    if (status == GDA_OK)
        status = gda_mesh_agree(mesh, greatest == world_name ? GDA_OK : refuse_other_job(attr));
    gda_mesh_leave(mesh);
    return status;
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
    if (gda_status_is_refusal(status))
        gda_record_last_error(world, status);
    gda_log(GDA_LOG_WARN, "%s", gda_last_error());
}

void gda_shmem_check_allocation(gda_world *world, gda_status status)
{
    if (status != GDA_ERR_NO_MEMORY && status != GDA_ERR_MISALIGNED)
        gda_shmem_escalate_last_error(world, status);
    else if (world->env.my_pe == 0)
        gda_log(GDA_LOG_WARN, "%s", gda_last_error());
}
