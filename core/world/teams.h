/* The host's record of which teams exist. */
#ifndef CORE_WORLD_TEAMS_H
#define CORE_WORLD_TEAMS_H

#include "world.h"

#include <gdashmem/internal/base/team_layout.h>

/* The shared team has a slot, but does not count towards the limit. */
static inline size_t gda_team_slot_count(const gda_world *world)
{
    return world->settings.max_teams + 1;
}

/* What each side's region holds for teams, straight after its buffers. A multiple of a page. */
static inline size_t gda_team_area_bytes(const gda_world *world)
{
    return gda_round_up(gda_team_slot_count(world) * gda_team_slot_bytes(world->env.n_pes),
                        GDA_PAGE);
}

/* The PEs of this host, if ipc joins them and they are evenly spaced; else this PE alone. */
gda_team gda_find_shared_team(const gda_world *world);

gda_status gda_teams_create(gda_world *world);
void gda_teams_destroy(gda_world *world);

#endif
