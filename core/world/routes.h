/* How the members of a team reach each other: directly, or along hosts and rails. */
#ifndef CORE_WORLD_ROUTES_H
#define CORE_WORLD_ROUTES_H

#include "world.h"

#include <gdashmem/internal/base/team_layout.h>

/* The team as the grid with the most members on a host, with this PE's place in it. */
struct gda_levels gda_find_levels(const gda_world *world, struct gda_team_shape shape);

/*
 * The routes for which this PE has the queues, on both sides, as bits. The members AND theirs
 * together, and the second call chooses from the result.
 */
uint8_t gda_possible_routes(const gda_world *world, struct gda_team_shape shape);
enum gda_team_route gda_choose_route(uint8_t possible, enum gda_side_id side);

#endif
