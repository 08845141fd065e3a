/* What this PE has sent, by provider and by peer. Counted only with ROCSHMEM_STATS=on. Host code.
 */
#ifndef GDASHMEM_STATS_H
#define GDASHMEM_STATS_H

#include <gdashmem/types.h>
#include <stdio.h>

struct gda_stats {
    uint64_t operations, bytes, doorbells, waits_for_room;
    uint64_t staged; /* operations that were copied through a registered buffer */
};

/* For the host and kernels together. A provider that the job does not use has carried nothing. */
GDA_EXPORT gda_status gda_stats_read(gda_world *world, const char *provider,
                                     struct gda_stats *stats);
GDA_EXPORT gda_status gda_stats_read_peer(gda_world *world, int pe, struct gda_stats *stats);
GDA_EXPORT gda_status gda_stats_dump(gda_world *world, FILE *out);
GDA_EXPORT gda_status gda_stats_reset(gda_world *world);

#endif
