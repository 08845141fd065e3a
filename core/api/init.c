/* Init and finalize: the order in which a world is built and taken down. */
#include "init.h"

#include "devices/devices.h"
#include "devices/loading.h"
#include "devices/modules.h"
#include "devices/preinit_guard.h"
#include "health/abort.h"
#include "health/checked_barrier.h"
#include "health/cq_watchdog.h"
#include "health/monitor.h"
#include "managed.h"
#include "mrs.h"
#include "options.h"
#include "util/resources.h"
#include "util/settings.h"
#include "world/device_state.h"
#include "world/drain.h"
#include "world/registry.h"
#include "world/stream_buffers.h"
#include "world/teams.h"
#include "world/transports.h"

#include <inttypes.h>
#include <stdlib.h>

/* The arguments of an init. All may be zero. */
struct request {
    const struct gda_init_attr *attr;
    bool for_shmem;
    gda_adjust_settings *adjust;
    const struct gda_world_options *options;
    size_t options_size;
};

/* What must be the same on every PE, and where each one is. */
struct pe_info {
    uint64_t host_id;
    uint64_t abi, heap_size, qps_per_pe, wave_buffers, max_teams, stream_buffer_size;
    uint8_t host_queues, local_atomics;
    uint32_t device;
    uint32_t stream_groups, compute_units;
    char pci_address[16];
    struct gda_provider_list providers;
};

static gda_status compare_setting(const char *name, int pe, uint64_t theirs, uint64_t first)
{
    if (theirs == first)
        return GDA_OK;
    return gda_fail(GDA_ERR_INVALID,
                    "ROCSHMEM_%s is %" PRIu64 " on PE 0 but %" PRIu64
                    " on PE %d. Set it to one value for the whole job, as a setting or an option",
                    name, first, theirs, pe);
}

static gda_status compare_info(const struct pe_info *first, const struct pe_info *theirs, int pe)
{
    char lists[2][128];
    gda_status status;

    if (theirs->abi != first->abi)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "PE 0 and PE %d run different builds of gdashmem. Install one everywhere",
                        pe);
    if (theirs->device != first->device)
        return gda_fail(GDA_ERR_INVALID,
                        "PE 0 and PE %d use different kinds of device. Set ROCSHMEM_DEVICE to one "
                        "value for the whole job",
                        pe);
    gda_provider_list_format(&first->providers, lists[0], sizeof(lists[0]));
    gda_provider_list_format(&theirs->providers, lists[1], sizeof(lists[1]));
    if (strcmp(lists[0], lists[1]) != 0)
        return gda_fail(GDA_ERR_INVALID,
                        "the provider list is %s on PE 0 but %s on PE %d. Set ROCSHMEM_PROVIDER to "
                        "one value for the whole job",
                        lists[0], lists[1], pe);
    if (theirs->host_queues != first->host_queues || theirs->local_atomics != first->local_atomics)
        return gda_fail(
            GDA_ERR_INVALID,
            "ROCSHMEM_%s differs between PE 0 and PE %d. Set it to one value for the whole job",
            theirs->host_queues != first->host_queues ? "HOST_QUEUES" : "LOCAL_ATOMICS", pe);
    status = compare_setting("HEAP_SIZE", pe, theirs->heap_size, first->heap_size);
    if (status == GDA_OK)
        status = compare_setting("GDA_NUM_QPS_PER_PE", pe, theirs->qps_per_pe, first->qps_per_pe);
    if (status == GDA_OK)
        status = compare_setting("MAX_WF_BUFFERS", pe, theirs->wave_buffers, first->wave_buffers);
    if (status == GDA_OK)
        status = compare_setting("MAX_NUM_TEAMS", pe, theirs->max_teams, first->max_teams);
    if (status == GDA_OK)
        status = compare_setting("STREAM_BUFFER_SIZE", pe, theirs->stream_buffer_size,
                                 first->stream_buffer_size);
    return status;
}

static int by_device(const void *first, const void *second)
{
    const struct pe_info *a = first, *b = second;

    if (a->host_id != b->host_id)
        return a->host_id < b->host_id ? -1 : 1;
    return strcmp(a->pci_address, b->pci_address);
}

/* The fewest work-groups that any PE can give a collective. This reorders `all`. */
static unsigned count_stream_channels(struct pe_info *all, size_t count)
{
    unsigned channels = GDA_MAX_CHANNELS, sharers = 0;

    qsort(all, count, sizeof(*all), by_device);
    for (size_t i = 0; i < count; i++) {
        unsigned groups;

        sharers = i && by_device(&all[i - 1], &all[i]) == 0 ? sharers + 1 : 1;
        groups = gda_stream_groups(all[i].compute_units, sharers, all[i].stream_groups);
        channels = groups < channels ? groups : channels;
    }
    return channels;
}

static gda_status exchange_info(gda_world *world)
{
    struct gda_provider_env *env = &world->env;
    struct pe_info *all = calloc((size_t)env->n_pes, sizeof(*all));
    gda_status status;

    world->host_ids = calloc((size_t)env->n_pes, sizeof(*world->host_ids));
    if (!all || !world->host_ids) {
        free(all);
        return gda_out_of_memory();
    }
    all[env->my_pe].host_id = gda_host_id(&world->settings);
    all[env->my_pe].abi = GDA_DEVICE_ABI;
    all[env->my_pe].heap_size = world->settings.heap_size;
    all[env->my_pe].qps_per_pe = world->settings.qps_per_pe;
    all[env->my_pe].wave_buffers = world->settings.wave_buffers;
    all[env->my_pe].max_teams = world->settings.max_teams;
    all[env->my_pe].stream_buffer_size = world->settings.stream_buffer_size;
    all[env->my_pe].host_queues = (uint8_t)world->settings.host_queues;
    all[env->my_pe].local_atomics = (uint8_t)world->settings.local_atomics;
    all[env->my_pe].stream_groups = (uint32_t)world->settings.stream_groups;
    all[env->my_pe].compute_units = env->device->compute_units;
    memcpy(all[env->my_pe].pci_address, env->device->pci_address, sizeof(all->pci_address));
    all[env->my_pe].device = env->device->kind;
    all[env->my_pe].providers = world->providers;

    status = gda_mesh_allgather(world->mesh, all, sizeof(*all));
    for (int pe = 0; pe < env->n_pes && status == GDA_OK; pe++) {
        bool here = all[pe].host_id == all[env->my_pe].host_id;

        status = compare_info(&all[0], &all[pe], pe);
        world->host_ids[pe] = all[pe].host_id;
        env->local_pes += here;
        env->local_pe += here && pe < env->my_pe;
    }
    if (status == GDA_OK)
        world->stream_channels = count_stream_channels(all, (size_t)env->n_pes);
    free(all);
    return status;
}

static gda_status prepare(gda_world *world, const struct request *request)
{
    gda_adjust_settings *adjust = request->adjust;
    gda_status status = gda_settings_load(&world->settings);

    world->for_shmem = request->for_shmem;
    if (status == GDA_OK && request->options)
        status = gda_options_apply(world, request->options, request->options_size);
    if (!world->settings.heap_size)
        world->settings.max_teams = 0; /* such a world may be one of hundreds */
    if (status == GDA_OK && adjust)
        status = adjust(&world->settings, &world->heap.size_setting);
    else if (status == GDA_OK)
        status = gda_modules_check();
    if (status == GDA_OK)
        status = gda_provider_list_from(&world->settings, &world->providers);
    if (adjust && world->settings.device == GDA_DEVICE_CPU)
        world->env.device = &gda_cpu_device; /* whatever the process's kernels run on */
    else if (status == GDA_OK)
        status = gda_device_open(&world->settings, &world->env.device);
    return status;
}

static gda_status build(gda_world *world, const struct request *request)
{
    /* A PE that is not ready still joins, so that the others hear why and do not time out. */
    gda_status prepared = prepare(world, request), status;
    char why_not[GDA_MESSAGE_BYTES];
    struct gda_membership member;

    snprintf(why_not, sizeof(why_not), "%s", gda_last_error());
    status = gda_find_membership(request->attr, &member);
    if (status == GDA_OK)
        status = gda_mesh_join(&member, world->settings.bootstrap_timeout, &world->mesh);
    if (prepared != GDA_OK)
        gda_fail(prepared, "%s", why_not);
    if (status != GDA_OK)
        return prepared != GDA_OK ? prepared : status;

    if (member.my_pe == 0)
        gda_settings_warn_of_near_misses();
    world->env.my_pe = member.my_pe;
    world->env.n_pes = member.n_pes;
    world->env.mpi = member.mpi;
    world->env.settings = &world->settings;
    gda_log_as_pe(member.my_pe);
    GDA_LOG_CALL("init(PE %d of %d)", member.my_pe, member.n_pes);
    world->errors_are_fatal |= world->for_shmem && world->settings.on_error == GDA_ON_ERROR_EXIT;

    status = gda_mesh_agree(world->mesh, prepared);
    if (status == GDA_OK)
        status = exchange_info(world);
    if (status == GDA_OK)
        status = gda_peers_choose(world);
    if (status == GDA_OK)
        status = gda_nics_choose(world);
    if (status == GDA_OK)
        status = gda_mesh_agree(world->mesh, gda_mrs_create(world));
    if (status == GDA_OK)
        status = gda_mesh_agree(world->mesh, gda_sides_create(world));
    if (status == GDA_OK)
        status = gda_transports_open(world);
    if (status != GDA_OK)
        return status;

    if (member.my_pe == 0 && gda_has_network(world))
        gda_warn_of_lazy_loading(world->heap.mr->memory.device,
                                 world->transports[GDA_TRANSPORT_NETWORK].provider);
    status = gda_device_state_create(world);
    if (status == GDA_OK)
        status = gda_teams_create(world);
    if (status == GDA_OK)
        status = gda_drain_create(world);
    if (status == GDA_OK)
        status = gda_registry_add(world);
    if (status == GDA_OK)
        status = gda_monitor_start(world);
    if (status == GDA_OK)
        status = gda_cq_watchdog_start(world);
    status = gda_mesh_agree(world->mesh, status);
    if (status == GDA_OK)
        status = gda_teams_route_world(world);
    gda_mesh_end_start_up(world->mesh, world->settings.timeout);
    return status;
}

/* With `together`, every PE is here too, and each waits until nobody maps its memory. */
static gda_status take_down(gda_world *world, bool together)
{
    gda_status status = GDA_OK;

    gda_cq_watchdog_stop(world);
    gda_monitor_stop(world);
    gda_registry_remove(world);
    gda_mrs_destroy(world);
    gda_transports_close(world);
    gda_managed_outlive(world, together);
    if (together)
        status = gda_mesh_agree(world->mesh, GDA_OK);
    if (status != GDA_OK && world->errors_are_fatal)
        gda_end_job(world, gda_last_error());
    gda_mesh_leave(world->mesh);
    gda_drain_destroy(world);
    gda_teams_destroy(world);
    gda_device_state_destroy(world);
    gda_heap_destroy(&world->heap);
    gda_regions_destroy(&world->regions);
    gda_peers_destroy(world);
    free(world->host_ids);
    free(world);
    gda_preinit_guard_allow();
    gda_launcher_release();
    return status;
}

static gda_status open_world(const struct request *request, gda_world **opened)
{
    gda_world *world = calloc(1, sizeof(*world));
    gda_status status;

    gda_reserve_standard_descriptors();
    if (world) {
        gda_launcher_hold();
        gda_preinit_guard_suspend();
    }
    status = world ? build(world, request) : gda_out_of_memory();
    *opened = status == GDA_OK ? world : NULL;
    if (world && status != GDA_OK) {
        char why[GDA_MESSAGE_BYTES];

        snprintf(why, sizeof(why), "%s", gda_last_error());
        gda_report_for_job(world, why);
        take_down(world, false);
        gda_fail(status, "%s", why);
    }
    return status;
}

gda_status gda_world_open(const struct gda_init_attr *attr, bool for_shmem,
                          gda_adjust_settings *adjust, gda_world **world)
{
    return open_world(&(struct request){.attr = attr, .for_shmem = for_shmem, .adjust = adjust},
                      world);
}

gda_status gda_init(const struct gda_init_attr *attr, gda_world **world)
{
    return gda_init_with_options(attr, NULL, 0, world);
}

gda_status gda_init_with_options(const struct gda_init_attr *attr,
                                 const struct gda_world_options *options, size_t size,
                                 gda_world **world)
{
    if (!world)
        return gda_fail(GDA_ERR_INVALID, "gda_init has nowhere to put the world. Pass a pointer");
    return open_world(&(struct request){.attr = attr, .options = options, .options_size = size},
                      world);
}

gda_status gda_finalize(gda_world *world)
{
    char why[GDA_MESSAGE_BYTES];
    gda_status quiet, barrier;

    GDA_LOG_CALL("finalize(%p)", (void *)world);
    if (gda_check_world(world, "gda_finalize") != GDA_OK)
        return GDA_ERR_INVALID;
    quiet = gda_quiet_for_collective(world);
    barrier = gda_checked_barrier(world, GDA_CALL_FINALIZE, 0, 0);
    if (barrier != GDA_OK && world->errors_are_fatal)
        gda_end_job(world, gda_last_error());
    if (barrier == GDA_OK) {
        barrier = take_down(world, true);
        return barrier == GDA_OK ? quiet : barrier;
    }
    /* The survivors may still be using this PE's memory. After a timeout nobody waits again. */
    snprintf(why, sizeof(why), "%s", gda_last_error());
    if (barrier != GDA_ERR_TIMEOUT)
        gda_mesh_await_survivors(world->mesh);
    gda_follow_exit(world);
    take_down(world, false);
    return gda_fail(barrier, "%s", why);
}

gda_status gda_leave(gda_world *world)
{
    GDA_LOG_CALL("gda_leave(%p)", (void *)world);
    if (gda_check_world(world, "gda_leave") != GDA_OK)
        return GDA_ERR_INVALID;
    if (world->for_shmem)
        return gda_fail(GDA_ERR_INVALID,
                        "gda_leave was given the world of the SHMEM calls. Use their finalize");
    gda_monitor_stop(world); /* which would act on this PE's own death */
    gda_mesh_expel(world->mesh, world->env.my_pe);
    return take_down(world, false);
}

gda_ctx *gda_world_ctx(gda_world *world)
{
    return gda_world_exists(world) ? world->sides[GDA_SIDE_KERNELS].contexts : NULL;
}

const char *gda_provider_name(const gda_world *world, int pe)
{
    if (!gda_world_exists(world) || pe < 0 || pe >= world->env.n_pes ||
        !gda_reaches(world, GDA_SIDE_KERNELS, pe))
        return NULL;
    return gda_provider_names[world->transports[gda_transport_to(world, pe)].provider];
}
