/* A thread that watches for kernels that cannot go on, and for news of other PEs. */
#include "bootstrap/launcher.h"
#include "util/thread.h"
#include "world/transports.h"
#include "world/world.h"

#include <gdashmem/internal/api/exit.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PERIOD_NS = 10 * 1000 * 1000,
    /* A PE that fails because another did lets that one exit first, with the telling status. */
    FOLLOWER_DELAY_US = 250 * 1000,
    /* A PE that is gone before the others have heard why makes their transfers fail. */
    EXIT_DELAY_US = 100 * 1000,
};

void gda_exit_job(gda_world *world, int status)
{
    gda_mesh_spread_exit(world->mesh, status);
    usleep(EXIT_DELAY_US);
    gda_exit(gda_mesh_state(world->mesh).exit_status);
}

void gda_global_exit(const gda_ctx *ctx, int status)
{
    gda_exit_job(gda_world_of(gda_callers_ctx(ctx)->state), status);
}

void gda_follow_exit(gda_world *world)
{
    int status = gda_mesh_state(world->mesh).exit_status;

    if (status >= 0)
        gda_exit_job(world, status);
}

void gda_report_for_job(gda_world *world, const char *message)
{
    if (!world->errors_are_fatal || !gda_is_under_other_launcher())
        return;
    gda_report_error_once(gda_mesh_await_report(world->mesh) ? NULL : message);
    gda_mesh_spread_report(world->mesh);
}

void gda_end_job(gda_world *world, const char *message)
{
    char first[GDA_MESSAGE_BYTES];
    bool is_following = gda_mesh_failure(world->mesh, first, sizeof(first));
    const char *cause = is_following ? first : message;

    gda_follow_exit(world);
    gda_mesh_spread_failure(world->mesh, message);
    gda_report_for_job(world, cause);
    if (is_following)
        usleep(FOLLOWER_DELAY_US);
    gda_die(cause);
}

void gda_end_job_for(gda_world *world, enum gda_side_id side, gda_status status)
{
    char message[GDA_MESSAGE_BYTES];

    snprintf(message, sizeof(message), "PE %d: %s", world->env.my_pe, gda_status_name(status));
    gda_follow_exit(world);
    /* Another thread may have been first, and may still be writing its record. */
    for (int tries = 0; tries < 1000; tries++) {
        if (gda_describe_fault(world, side, status, message, sizeof(message)))
            break;
        usleep(1000);
    }
    gda_end_job(world, message);
}

/* Every wait on a queue watches its `failure`, and every post looks at it. */
static void close_queue(const struct gda_side *side, gda_qp *qp)
{
    uint64_t failure = GDA_ERR_PEER;
    gda_qp *atomic_qp = NULL;

    side->device->copy(side->device, &qp->failure, &failure, sizeof(failure));
    side->device->copy(side->device, (void *)&atomic_qp, (const void *)&qp->atomic_qp,
                       sizeof(gda_qp *));
    if (atomic_qp)
        side->device->copy(side->device, &atomic_qp->failure, &failure, sizeof(failure));
}

static void close_queues_to_the_dead(gda_world *world)
{
    for (int pe = 0; pe < world->env.n_pes; pe++) {
        if (world->monitor.closed[pe] || !gda_mesh_is_dead(world->mesh, pe))
            continue;
        world->monitor.closed[pe] = true;
        gda_transports_lose_peer(world, pe);
        for (const struct gda_side *side = world->sides; side < world->sides + GDA_SIDES; side++)
            for (unsigned i = 0; i < side->stride; i++)
                close_queue(side, &side->ctx.queues[(size_t)pe * side->stride + i]);
    }
}

static void publish_failures(gda_world *world)
{
    const struct gda_monitor *monitor = &world->monitor;
    uint32_t abort = monitor->failures_seen ? GDA_ABORT_BARRIERS : 0;

    if (monitor->failures_seen != monitor->failures_acknowledged)
        abort |= GDA_ABORT_WAITS;
    for (unsigned side = 0; side < GDA_SIDES; side++)
        __atomic_store_n(&world->sides[side].mailbox->abort, abort, __ATOMIC_RELEASE);
}

/* With the monitor's lock held. */
static void check(gda_world *world)
{
    struct gda_mailbox *kernels = world->sides[GDA_SIDE_KERNELS].mailbox;
    uint32_t fatal = __atomic_load_n(&kernels->fatal, __ATOMIC_ACQUIRE);
    struct gda_mesh_state state = gda_mesh_state(world->mesh);

    if (state.exit_status >= 0)
        gda_exit_job(world, state.exit_status);
    if (fatal & GDA_FATAL_IS_EXIT)
        gda_exit_job(world, (int)fatal);
    if (fatal != GDA_OK)
        gda_end_job_for(world, GDA_SIDE_KERNELS, (gda_status)fatal);
    if (state.answer_is_due)
        gda_mesh_answer_query(world->mesh, gda_my_position(world));
    if (state.failures == world->monitor.failures_seen)
        return;
    if (world->errors_are_fatal)
        gda_end_job(world, "another PE failed");
    world->monitor.failures_seen = state.failures;
    close_queues_to_the_dead(world);
    publish_failures(world);
}

static bool has_broken_queue_to(const gda_world *world, int pe)
{
    for (const struct gda_side *side = world->sides; side < world->sides + GDA_SIDES; side++) {
        for (unsigned i = 0; i < side->stride; i++) {
            uint64_t failure = GDA_OK;

            side->device->copy(side->device, &failure,
                               &side->ctx.queues[(size_t)pe * side->stride + i].failure,
                               sizeof(failure));
            if (failure != GDA_OK)
                return true;
        }
    }
    return false;
}

int gda_failed_pes(gda_world *world, int *pes, int capacity)
{
    int count = 0;

    if (!world) {
        gda_refuse_null_world("gda_failed_pes");
        return -1;
    }
    pthread_mutex_lock(&world->monitor.lock);
    check(world);
    world->monitor.failures_acknowledged = world->monitor.failures_seen;
    publish_failures(world);
    pthread_mutex_unlock(&world->monitor.lock);
    for (int pe = 0; pe < world->env.n_pes; pe++) {
        if (!has_broken_queue_to(world, pe))
            continue;
        if (pes && count < capacity)
            pes[count] = pe;
        count++;
    }
    return count;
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

    monitor->closed = calloc((size_t)world->env.n_pes, sizeof(*monitor->closed));
    if (!monitor->closed)
        return gda_out_of_memory();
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

    if (monitor->running) {
        pthread_mutex_lock(&monitor->lock);
        monitor->running = false;
        pthread_cond_signal(&monitor->wake);
        pthread_mutex_unlock(&monitor->lock);
        pthread_join(monitor->thread, NULL);
    }
    free(monitor->closed);
}
