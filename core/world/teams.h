/* The host's record of which team has each slot on this PE. See base/team_layout.h for slots. */
#ifndef CORE_WORLD_TEAMS_H
#define CORE_WORLD_TEAMS_H

#include "world.h"

#include <gdashmem/internal/base/team_layout.h>

/* The world and the shared team have slots, but do not count towards the limit. */
static inline size_t gda_team_slot_count(const gda_world *world)
{
    return world->settings.max_teams + GDA_FIRST_FREE_SLOT;
}

/* The PEs of this host, if they map each other and are evenly spaced; else this PE alone. */
gda_team gda_find_shared_team(const gda_world *world);

gda_status gda_teams_create(gda_world *world);
void gda_teams_destroy(gda_world *world);

/* Collective, after gda_teams_create. Chooses the routes of the world's own team. */
gda_status gda_teams_route_world(gda_world *world);

/* Makes a claimed slot ready on both sides. `possible` is what all members' routes have in common.
 */
gda_status gda_team_open_slot(gda_world *world, const uint64_t *team, uint8_t possible);

enum gda_team_route gda_team_route(const gda_world *world, const uint64_t *team,
                                   enum gda_side_id side);

/* Any thread may make these calls. Claiming fails if another team has the slot. */
bool gda_team_exists(const gda_world *world, const uint64_t *team);
bool gda_team_slot_is_free(const gda_world *world, size_t slot);
bool gda_team_claim_slot(gda_world *world, gda_team team);
void gda_team_release_slot(gda_world *world, const uint64_t *team);

#endif
