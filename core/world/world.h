/*
 * A world: one job, as one PE's host sees it. Each member below belongs to the module that its
 * comment names, and api/init.c builds them in order.
 */
#ifndef CORE_WORLD_WORLD_H
#define CORE_WORLD_WORLD_H

#include "bootstrap/mesh.h"
#include "memory/heap.h"
#include "nics.h"
#include "peers.h"
#include "sides.h"
#include "util/log.h"
#include "util/providers.h"

#include <gdashmem/verbs.h>

struct gda_world {
    /* Fixed once the PEs have exchanged their settings. */
    struct gda_settings settings;
    struct gda_provider_env env;
    struct gda_provider_list providers;
    bool for_shmem; /* one of the SHMEM layers opened it */
    bool errors_are_fatal;
    uint64_t *host_ids; /* by PE */
    unsigned transport_count;
    unsigned stream_channels; /* the most that a collective on a stream has; the same on all PEs */

    struct gda_mesh *mesh;               /* bootstrap/mesh.h */
    struct gda_peers peers;              /* peers.h */
    struct gda_nics nics;                /* nics.h */
    struct gda_regions regions;          /* memory/regions.h */
    struct gda_heap heap;                /* memory/heap.h */
    struct gda_managed_heap *managed;    /* api/managed.h */
    struct gda_side sides[GDA_SIDES];    /* sides.h, and device_state.h */
    struct gda_transport *transports;    /* transports.h */
    struct gda_mr_table *mr_table;       /* mr_table.h */
    struct gda_mr_slots *mr_slots;       /* mr_slots.h */
    struct gda_teams *teams;             /* teams.h */
    char *stream_buffers;                /* stream_buffers.h */
    _Atomic unsigned stream_group_cap;   /* gda_limit_stream_groups */
    struct gda_drain *drain;             /* drain.h */
    _Atomic uint64_t checked_barriers;   /* health/checked_barrier.h: how many were entered */
    struct gda_monitor *monitor;         /* health/monitor.h */
    struct gda_cq_watchdog *cq_watchdog; /* health/cq_watchdog.h */

    struct { /* health/faults.h */
        gda_status status;
        char message[GDA_MESSAGE_BYTES];
    } last_refusal;
};

static inline bool gda_is_on_my_host(const gda_world *world, int pe)
{
    return world->host_ids[pe] == world->host_ids[world->env.my_pe];
}

#endif
