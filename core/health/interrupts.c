/* What an interrupt does to a wait of the inline code. */
#include "util/interrupt.h"
#include "world/registry.h"

enum {
    /* A post that gives up breaks its QP, so a healthy QP gets time to complete first. */
    GRACE_NS = 200 * 1000 * 1000,
};

gda_status gda_interrupt_wait(const struct gda_device_state *state, struct gda_backoff *backoff)
{
    gda_world *world;

    if (!backoff->for_program) {
        if (!backoff->end_of_grace)
            backoff->end_of_grace = gda_deadline_in(GRACE_NS);
        if (gda_clock_ns() < backoff->end_of_grace)
            return GDA_OK;
    }
    if (!backoff->needs_everyone)
        return gda_fail(GDA_ERR_INTERRUPTED, "the wait was interrupted");
    world = gda_world_of(state);
    gda_fail_interrupted_collective(world->env.my_pe);
    gda_mesh_spread_failure(world->mesh, gda_last_error());
    return GDA_ERR_INTERRUPTED;
}
