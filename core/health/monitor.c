#include "monitor.h"

#include "abort.h"
#include "stragglers.h"
#include "stuck_queues.h"
#include "world/registry.h"
#include "world/transports.h"

#include <gdashmem/internal/ops/exit.h>
#include <stdlib.h>

enum {
    PERIOD_NS = 10 * 1000 * 1000,
};

struct gda_monitor {
    struct gda_poll_member member;
    pthread_mutex_t lock; /* all below: gda_failed_pes checks from the program's threads too */
    unsigned failures_seen, failures_acknowledged; /* as in struct gda_mesh_state */
    bool closed[];                                 /* by PE: its QPs take no more work */
};

static struct gda_poll_group monitors = {.name = "gda-monitor"};

static gda_qp *atomic_queue_of(const struct gda_side *side, const gda_qp *qp)
{
    gda_qp *atomic_qp = NULL;

    side->device->copy(side->device, (void *)&atomic_qp, (const void *)&qp->atomic_qp,
                       sizeof(gda_qp *));
    return atomic_qp;
}

/* Every wait on a queue watches its `failure`, and every post looks at it. */
static void close_queue(const struct gda_side *side, gda_qp *qp)
{
    uint64_t failure = GDA_ERR_PEER;
    gda_qp *atomic_qp = atomic_queue_of(side, qp);

    side->device->copy(side->device, &qp->failure, &failure, sizeof(failure));
    if (atomic_qp)
        side->device->copy(side->device, &atomic_qp->failure, &failure, sizeof(failure));
}

/* To a PE that was declared dead, all the others are. */
static void close_queues_to_the_dead(gda_world *world)
{
    bool is_expelled = gda_mesh_is_dead(world->mesh, world->env.my_pe);

    for (int pe = 0; pe < world->env.n_pes; pe++) {
        if (world->monitor->closed[pe] || pe == world->env.my_pe ||
            !(is_expelled || gda_mesh_is_dead(world->mesh, pe)))
            continue;
        world->monitor->closed[pe] = true;
        gda_transports_lose_peer(world, pe);
        for (const struct gda_side *side = world->sides; side < world->sides + GDA_SIDES; side++)
            for (unsigned i = 0; i < side->stride; i++)
                close_queue(side, &side->ctx.queues[(size_t)pe * side->stride + i]);
    }
}

static void publish_failures(gda_world *world)
{
    const struct gda_monitor *monitor = world->monitor;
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
    if (state.failures == world->monitor->failures_seen)
        return;
    if (world->errors_are_fatal)
        gda_end_job(world, "another PE failed");
    world->monitor->failures_seen = state.failures;
    close_queues_to_the_dead(world);
    publish_failures(world);
}

static bool has_broken_queue_to(const gda_world *world, int pe)
{
    for (const struct gda_side *side = world->sides; side < world->sides + GDA_SIDES; side++) {
        for (unsigned i = 0; i < side->stride; i++) {
            const gda_qp *qp = &side->ctx.queues[(size_t)pe * side->stride + i];

            if (gda_queue_has_failed(side, qp) ||
                gda_queue_has_failed(side, atomic_queue_of(side, qp)))
                return true;
        }
    }
    return false;
}

int gda_failed_pes(gda_world *world, int *pes, int capacity)
{
    int count = 0;

    if (gda_check_world(world, "gda_failed_pes") != GDA_OK)
        return -1;
    pthread_mutex_lock(&world->monitor->lock);
    check(world);
    world->monitor->failures_acknowledged = world->monitor->failures_seen;
    publish_failures(world);
    pthread_mutex_unlock(&world->monitor->lock);
    for (int pe = 0; pe < world->env.n_pes; pe++) {
        if (!has_broken_queue_to(world, pe))
            continue;
        if (pes && count < capacity)
            pes[count] = pe;
        count++;
    }
    return count;
}

static uint64_t poll_world(void *argument)
{
    gda_world *world = argument;

    pthread_mutex_lock(&world->monitor->lock);
    check(world);
    pthread_mutex_unlock(&world->monitor->lock);
    return PERIOD_NS;
}

gda_status gda_declare_dead(gda_world *world, int pe)
{
    GDA_LOG_CALL("gda_declare_dead(PE %d)", pe);
    if (gda_check_world(world, "gda_declare_dead") != GDA_OK)
        return GDA_ERR_INVALID;
    if (pe < 0 || pe >= world->env.n_pes || pe == world->env.my_pe)
        return gda_fail(
            GDA_ERR_BAD_PE,
            "PE %d cannot declare PE %d dead. Name another of the %d PEs, or call gda_leave",
            world->env.my_pe, pe, world->env.n_pes);
    gda_mesh_expel(world->mesh, pe);
    poll_world(world);
    return GDA_OK;
}

gda_status gda_monitor_start(gda_world *world)
{
    world->monitor = calloc(1, sizeof(*world->monitor) + (size_t)world->env.n_pes * sizeof(bool));
    if (!world->monitor)
        return gda_out_of_memory();
    pthread_mutex_init(&world->monitor->lock, NULL);
    world->monitor->member = (struct gda_poll_member){.poll = poll_world, .argument = world};
    return gda_poll_group_join(&monitors, &world->monitor->member);
}

void gda_monitor_stop(gda_world *world)
{
    if (world->monitor)
        gda_poll_group_leave(&world->monitor->member);
    free(world->monitor);
    world->monitor = NULL;
}
