/* A job as one PE's host sees it, and the parts of the core that build it. */
#ifndef CORE_WORLD_WORLD_H
#define CORE_WORLD_WORLD_H

#include "bootstrap/mesh.h"
#include "memory/allocator.h"
#include "util/log.h"
#include "util/providers.h"

#include <gdashmem/verbs.h>
#include <pthread.h>

enum gda_side_id {
    GDA_SIDE_KERNELS,
    GDA_SIDE_HOST,
    GDA_SIDES,
};

enum {
    GDA_PAGE = 4096,
};

/* The first page of a side's region, which the library keeps for itself. Buffers follow. */
struct gda_control {
    GDA_ALIGNED(128) uint64_t sink;
};

/* Kernels or the host, as a poster. */
struct gda_side {
    const struct gda_device *device;
    unsigned region; /* holds its struct gda_control and its buffers */
    unsigned buffer_count, buffer_bytes;
    unsigned stride;      /* queues for each peer */
    unsigned queue_count; /* in all, those for foreign atomics included */

    void *block; /* one allocation on `device`, holding what the next two lead to */
    gda_ctx *contexts;
    gda_ctx ctx; /* a host copy of the first */

    struct gda_mailbox *mailbox;
};

/* A provider that is up. */
struct gda_transport {
    const struct gda_provider_ops *ops; /* null if the job has no such path */
    int provider;
    void *self;
    void *registrations[GDA_MAX_REGIONS];
    struct gda_queue_set sets[GDA_SIDES];
    gda_qp *staged[GDA_SIDES]; /* what the sets point to: [reached PE][index] */
};

struct gda_monitor {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool running;
    unsigned failures_seen, failures_acknowledged; /* as in struct gda_mesh_state */
    bool *closed;                                  /* by PE: its queues take no more work */
};

struct gda_world {
    struct gda_settings settings;
    struct gda_provider_env env;
    struct gda_provider_list providers;
    bool errors_are_fatal;

    struct gda_mesh *mesh;
    uint64_t *host_ids; /* by PE */

    struct gda_memory memory[GDA_MAX_REGIONS];
    struct gda_region regions[GDA_MAX_REGIONS];
    struct gda_addr_key *windows; /* as in struct gda_device_state */
    char *heap;                   /* the part that users allocate */
    struct gda_allocator allocator;

    struct gda_transport transports[GDA_TRANSPORTS];
    struct gda_side sides[GDA_SIDES];
    struct gda_monitor monitor;
    _Atomic uint64_t checked_barriers; /* entered so far */
    struct gda_cq_watchdog *watchdog;  /* null unless errors are fatal and there is a network */
    void *teams;                       /* private to teams.c */
    struct gda_regions *regions_state;

    pthread_mutex_t drain_lock;
    uint64_t *drained; /* for each of the kernels' queues, what the host has seen complete */
};

static inline bool gda_is_on_my_host(const gda_world *world, int pe)
{
    return world->host_ids[pe] == world->host_ids[world->env.my_pe];
}

/* The path that carries data to a PE. */
static inline unsigned gda_transport_to(const gda_world *world, int pe)
{
    return world->transports[GDA_TRANSPORT_LOCAL].ops && gda_is_on_my_host(world, pe)
               ? GDA_TRANSPORT_LOCAL
               : GDA_TRANSPORT_NETWORK;
}

static inline size_t gda_context_count(const gda_world *world)
{
    return 1 + world->settings.max_host_contexts + world->settings.max_contexts;
}

static inline struct gda_addr_key *gda_window(const gda_world *world, unsigned region,
                                              unsigned transport, int pe)
{
    return &world
                ->windows[(size_t)(region * GDA_TRANSPORTS + transport) * (size_t)world->env.n_pes +
                          pe];
}

/* Changes the settings that the environment gave, for a world that serves no kernels. */
typedef gda_status gda_adjust_settings(struct gda_settings *settings);

/* world.c. A SHMEM world follows ROCSHMEM_ON_ERROR. `adjust` may be null. */
gda_status gda_world_open(const struct gda_init_attr *attr, bool for_shmem, gda_world **world);
gda_status gda_world_open_with(const struct gda_init_attr *attr, bool for_shmem,
                               gda_adjust_settings *adjust, gda_world **world);

static inline gda_status gda_refuse_null_world(const char *call)
{
    return gda_fail(GDA_ERR_INVALID, "%s was given a null world. Call gda_init first", call);
}

/* meeting.c. The host's collective calls, in which every PE must do the same. */
enum gda_call {
    GDA_CALL_MALLOC,
    GDA_CALL_FREE,
    GDA_CALL_REGISTER,
    GDA_CALL_UNREGISTER,
    GDA_CALL_FINALIZE,
};

gda_status gda_quiet_for_collective(gda_world *world);
gda_status gda_checked_barrier(gda_world *world, enum gda_call call, uint64_t first,
                               uint64_t second);

/* heap.c */
gda_status gda_heap_create(gda_world *world);
void gda_heap_destroy(gda_world *world);

/* paths.c. Opening is collective. */
gda_status gda_transports_open(gda_world *world);
void gda_transports_close(gda_world *world);

/* views.c */
gda_status gda_device_state_create(gda_world *world);
void gda_device_state_destroy(gda_world *world);

/* registry.c */
gda_status gda_registry_add(gda_world *world);
void gda_registry_remove(const gda_world *world);
gda_world *gda_world_of(const struct gda_device_state *state);

/* monitor.c */
gda_status gda_monitor_start(gda_world *world);
void gda_monitor_stop(gda_world *world);
void gda_follow_exit(gda_world *world); /* returns unless a PE has called global exit */
void gda_exit_job(gda_world *world, int status) __attribute__((noreturn));
void gda_end_job(gda_world *world, const char *message) __attribute__((noreturn));
void gda_end_job_for(gda_world *world, enum gda_side_id side, gda_status status)
    __attribute__((noreturn));

/* Before gda_die: under mpirun and its like, one PE prints here, and none there. */
void gda_report_for_job(gda_world *world, const char *message);

/* sentry.c */
gda_status gda_cq_watchdog_start(gda_world *world);
void gda_cq_watchdog_stop(gda_world *world);

/* roll_call.c. `kind` is a side, for its barrier among all PEs, or GDA_CHECKED_BARRIERS. */
enum {
    GDA_CHECKED_BARRIERS = GDA_SIDES,
};

struct gda_position gda_my_position(gda_world *world);

/* Appends who has not entered the call with this number. False if it cannot find out. */
bool gda_name_stragglers(gda_world *world, unsigned kind, uint64_t number, char *text, size_t size);

/* faults.c. The recorded refusal or failure, whichever `status` is; false if there is none yet. */
bool gda_describe_fault(gda_world *world, enum gda_side_id side, gda_status status, char *message,
                        size_t size);
void gda_format_fault(gda_world *world, enum gda_side_id side, const struct gda_fault *fault,
                      char *message, size_t size);

#endif
