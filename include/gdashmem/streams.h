/*
 * Teams, and host calls that run in the order of a stream, on any world. Each of those only
 * launches a kernel of the library's, so a graph can capture it.
 *
 * A call that refuses its arguments enqueues nothing, and gda_last_error says why. What fails
 * later, such as a wait that times out, is for gda_world_error to report.
 */
#ifndef GDASHMEM_STREAMS_H
#define GDASHMEM_STREAMS_H

#include <gdashmem/internal/base/team_layout.h>
#include <gdashmem/internal/coll/reduction.h>
#include <gdashmem/kernel.h>
#include <gdashmem/verbs.h>

/* Teams. GDA_TEAM_WORLD and GDA_TEAM_SHARED, the PEs of this host, always exist. */

/*
 * Collective on `parent`, whose ranks `start` and `stride` count. Each PE may name another team, if
 * the teams are disjoint. A PE outside the team that it names gets GDA_TEAM_INVALID.
 */
GDA_EXPORT gda_status gda_team_split(gda_world *world, gda_team parent, int start, int stride,
                                     int size, gda_team *team);

/* This PE's calls on the team must have finished. */
GDA_EXPORT gda_status gda_team_destroy(gda_world *world, gda_team team);

/* -1 if this PE has no such team, or the team no such rank. */
GDA_EXPORT int gda_team_rank(const gda_world *world, gda_team team);
GDA_EXPORT int gda_team_size(const gda_world *world, gda_team team);
GDA_EXPORT int gda_team_pe(const gda_world *world, gda_team team, int rank);

#endif
