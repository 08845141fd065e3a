#include "abort.h"

#include "bootstrap/exit.h"
#include "faults.h"
#include "world/registry.h"

#include <gdashmem/internal/ops/exit.h>
#include <unistd.h>

enum {
    /* A PE that fails because another did lets that one exit first, so the launcher blames it. */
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

void gda_request_exit(const struct gda_device_state *state, int status)
{
    gda_exit_job(gda_world_of(state), status);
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
