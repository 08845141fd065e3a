/* The calls of <gdashmem/bindings.h> that report or cause a world's failure. */
#include "health/faults.h"
#include "world/registry.h"

#include <gdashmem/bindings.h>
#include <sched.h>
#include <time.h>

enum {
    BUSY_NS = 100 * 1000,
    MAX_SLEEP_NS = 1000 * 1000,
    SLEEP_FRACTION = 16, /* of the time waited so far, which bounds the delay that sleeping adds */
};

gda_status gda_world_check(gda_world *world)
{
    char message[GDA_MESSAGE_BYTES];
    gda_status status;
    bool failed;

    if (gda_check_world(world, "gda_world_check") != GDA_OK)
        return GDA_ERR_INVALID;
    failed = gda_mesh_failure(world->mesh, NULL, 0);
    for (unsigned side = 0; side < GDA_SIDES; side++)
        failed |= __atomic_load_n(&world->sides[side].mailbox->failure.status, __ATOMIC_ACQUIRE);
    if (!failed)
        return GDA_OK;
    status = gda_world_error(world, message, sizeof(message));
    return gda_fail(status, "%s", message);
}

static gda_status take_kernels_refusal(gda_world *world)
{
    struct gda_fault *record = &world->sides[GDA_SIDE_KERNELS].mailbox->refusal;
    gda_status status = (gda_status)__atomic_load_n(&record->status, __ATOMIC_ACQUIRE);
    char message[GDA_MESSAGE_BYTES];

    if (status == GDA_OK ||
        !gda_describe_fault(world, GDA_SIDE_KERNELS, status, message, sizeof(message)))
        return GDA_OK;
    __atomic_store_n(&record->status, GDA_OK, __ATOMIC_RELEASE);
    return gda_fail(status, "%s", message);
}

gda_status gda_world_await_stream(gda_world *world, gda_stream stream, uint64_t timeout_ns)
{
    uint64_t start = gda_clock_ns();
    gda_status status;

    GDA_LOG_CALL("world_await_stream(%p)", stream);
    if (gda_check_world(world, "gda_world_await_stream") != GDA_OK)
        return GDA_ERR_INVALID;
    while ((status = world->env.device->stream_query(stream)) == GDA_AGAIN) {
        uint64_t waited = gda_clock_ns() - start, sleep = waited / SLEEP_FRACTION;

        if (waited >= timeout_ns)
            return GDA_AGAIN;
        if (waited < BUSY_NS)
            sched_yield();
        else
            nanosleep(&(struct timespec){0, sleep < MAX_SLEEP_NS ? (long)sleep : MAX_SLEEP_NS},
                      NULL);
    }
    if (status == GDA_OK)
        status = gda_world_check(world);
    return status == GDA_OK ? take_kernels_refusal(world) : status;
}

gda_status gda_world_abort(gda_world *world, const char *why)
{
    char message[GDA_MESSAGE_BYTES];

    GDA_LOG_CALL("world_abort(%p)", (void *)world);
    if (gda_check_world(world, "gda_world_abort") != GDA_OK)
        return GDA_ERR_INVALID;
    GDA_REQUIRE(why);
    snprintf(message, sizeof(message),
             "PE %d aborted the world: %.200s. Finalize or close it, and init again",
             world->env.my_pe, why);
    gda_mesh_spread_failure(world->mesh, message);
    return GDA_OK;
}
