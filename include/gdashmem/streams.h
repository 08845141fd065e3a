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

/* Transfers. `remote` and `signal` are this PE's addresses of symmetric objects. */

GDA_EXPORT gda_status gda_put_on_stream(gda_world *world, gda_team team, void *remote,
                                        const void *local, size_t bytes, int rank,
                                        gda_stream stream);
GDA_EXPORT gda_status gda_get_on_stream(gda_world *world, gda_team team, void *local,
                                        const void *remote, size_t bytes, int rank,
                                        gda_stream stream);
GDA_EXPORT gda_status gda_put_signal_on_stream(gda_world *world, gda_team team, void *remote,
                                               const void *local, size_t bytes, uint64_t *signal,
                                               uint64_t value, gda_signal_op op, int rank,
                                               gda_stream stream);
GDA_EXPORT gda_status gda_signal_on_stream(gda_world *world, gda_team team, uint64_t *signal,
                                           uint64_t value, gda_signal_op op, int rank,
                                           gda_stream stream);
GDA_EXPORT gda_status gda_wait_until_on_stream(gda_world *world, const uint64_t *word,
                                               gda_compare compare, uint64_t value,
                                               gda_stream stream);

/* A quiet completes what kernels have posted, on every context. A barrier is a quiet and a sync. */
GDA_EXPORT gda_status gda_quiet_on_stream(gda_world *world, gda_stream stream);
GDA_EXPORT gda_status gda_sync_on_stream(gda_world *world, gda_team team, gda_stream stream);
GDA_EXPORT gda_status gda_barrier_on_stream(gda_world *world, gda_team team, gda_stream stream);

/*
 * Collectives. `bytes` or `count` is one block: what one member gives to one other. A buffer may be
 * any memory that kernels reach, but is symmetric on all members or on none. The two may overlap,
 * on all members or on none, if the smaller is one block of the larger or they are equal.
 */

typedef enum gda_datatype {
    GDA_INT8,
    GDA_UINT8,
    GDA_INT16,
    GDA_UINT16,
    GDA_INT32,
    GDA_UINT32,
    GDA_INT64,
    GDA_UINT64,
    GDA_FLOAT16,
    GDA_BFLOAT16,
    GDA_FLOAT32,
    GDA_FLOAT64,
} gda_datatype;

/* Only the root reads `from`. */
GDA_EXPORT gda_status gda_broadcast_on_stream(gda_world *world, gda_team team, void *to,
                                              const void *from, size_t bytes, int root,
                                              gda_stream stream);
GDA_EXPORT gda_status gda_allgather_on_stream(gda_world *world, gda_team team, void *to,
                                              const void *from, size_t bytes, gda_stream stream);
GDA_EXPORT gda_status gda_alltoall_on_stream(gda_world *world, gda_team team, void *to,
                                             const void *from, size_t bytes, gda_stream stream);

/* All members get the same bits. 16-bit floats are reduced as floats, and rounded once. */
GDA_EXPORT gda_status gda_allreduce_on_stream(gda_world *world, gda_team team, void *to,
                                              const void *from, size_t count, gda_datatype type,
                                              gda_reduce_op op, gda_stream stream);
GDA_EXPORT gda_status gda_reduce_scatter_on_stream(gda_world *world, gda_team team, void *to,
                                                   const void *from, size_t count,
                                                   gda_datatype type, gda_reduce_op op,
                                                   gda_stream stream);

/* Later stream calls launch at most this many work-groups; 0 for no limit. PEs may differ in it. */
GDA_EXPORT gda_status gda_limit_stream_groups(gda_world *world, unsigned groups);

#endif
