/* A thread that watches for kernels that cannot go on, and for news of other PEs. */
#include "thread.h"
#include "world.h"

#include <gdashmem/internal/exit.h>
#include <unistd.h>

enum {
    PERIOD_NS = 10 * 1000 * 1000,
    /* A PE that fails because another did lets that one exit first, with the telling status. */
    FOLLOWER_DELAY_US = 250 * 1000,
};

void gda_exit_job(gda_world *world, int status)
{
    gda_mesh_spread_exit(world->mesh, status & 0xff);
    gda_exit(gda_mesh_exit_status(world->mesh));
}

void gda_global_exit(const gda_ctx *ctx, int status)
{
    gda_exit_job(gda_world_of(gda_callers_ctx(ctx)->view), status);
}

static void follow_exit(gda_world *world)
{
    if (gda_mesh_exit_status(world->mesh) >= 0)
        gda_exit_job(world, gda_mesh_exit_status(world->mesh));
}

static void follow(gda_world *world)
{
    char message[GDA_MESSAGE_BYTES];

    follow_exit(world);
    gda_mesh_failure(world->mesh, message, sizeof(message));
    gda_mesh_spread_failure(world->mesh, message);
    usleep(FOLLOWER_DELAY_US);
    gda_die(message);
}

void gda_end_job(gda_world *world, const char *message)
{
    if (gda_mesh_failure(world->mesh, NULL, 0))
        follow(world);
    gda_mesh_spread_failure(world->mesh, message);
    gda_die(message);
}

void gda_end_job_for(gda_world *world, enum gda_side_id side, gda_status status)
{
    char message[GDA_MESSAGE_BYTES];

    snprintf(message, sizeof(message), "PE %d: %s", world->env.my_pe, gda_status_name(status));
    /* Another thread may have been first, and may still be writing its record. */
    for (int tries = 0; tries < 1000; tries++) {
        if (gda_describe_fault(world, side, status, message, sizeof(message)))
            break;
        usleep(1000);
    }
    gda_end_job(world, message);
}

static void check(gda_world *world)
{
    struct gda_mailbox *kernels = world->sides[GDA_SIDE_KERNELS].mailbox;
    uint32_t fatal = __atomic_load_n(&kernels->fatal, __ATOMIC_ACQUIRE);
    char message[GDA_MESSAGE_BYTES];

    follow_exit(world);
    if (fatal & GDA_FATAL_IS_EXIT)
        gda_exit_job(world, (int)fatal);
    if (fatal != GDA_OK)
        gda_end_job_for(world, GDA_SIDE_KERNELS, (gda_status)fatal);
    if (!gda_mesh_failure(world->mesh, message, sizeof(message)))
        return;
    if (world->errors_are_fatal)
        follow(world);
    gda_mesh_spread_failure(world->mesh, message);
    for (unsigned side = 0; side < GDA_SIDES; side++)
        __atomic_store_n(&world->sides[side].mailbox->abort, GDA_ERR_PEER, __ATOMIC_RELEASE);
}

static void *watch(void *argument)
{
    gda_world *world = argument;
    struct gda_monitor *monitor = &world->monitor;

    pthread_mutex_lock(&monitor->lock);
    while (monitor->running) {
        check(world);
        gda_cond_wait_until(&monitor->wake, &monitor->lock, gda_deadline_in(PERIOD_NS));
    }
    pthread_mutex_unlock(&monitor->lock);
    return NULL;
}

gda_status gda_monitor_start(gda_world *world)
{
    struct gda_monitor *monitor = &world->monitor;
    gda_status status;

    pthread_mutex_init(&monitor->lock, NULL);
    pthread_cond_init(&monitor->wake, NULL);
    monitor->running = true;
    status = gda_thread_start(&monitor->thread, "gda-monitor", watch, world);
    if (status != GDA_OK)
        monitor->running = false;
    return status;
}

void gda_monitor_stop(gda_world *world)
{
    struct gda_monitor *monitor = &world->monitor;

    if (!monitor->running)
        return;
    pthread_mutex_lock(&monitor->lock);
    monitor->running = false;
    pthread_cond_signal(&monitor->wake);
    pthread_mutex_unlock(&monitor->lock);
    pthread_join(monitor->thread, NULL);
}
