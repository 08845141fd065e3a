/* The transfers, waits and barriers of <gdashmem/streams.h>, and the launch of every stream call.
 */
#include "stream_calls.h"

#include "devices/devices.h"
#include "health/unconnected.h"
#include "world/registry.h"
#include "world/teams.h"
#include "world/transports.h"

#include <gdashmem/internal/base/address.h>
#include <gdashmem/internal/ops/stripes.h>
#include <gdashmem/provider.h>

enum {
    THREADS = 256, /* in a work-group that moves data */
    BARRIER_THREADS = 32,
    MIN_SHARE = 1 << 17, /* what is worth a work-group of its own */
    MAX_GROUPS = 128,
};

gda_status gda_find_stream_plugin(const gda_world *world, const struct gda_stream_plugin **plugin)
{
    static const void *_Atomic loaded[GDA_DEVICE_KINDS];
    gda_device_kind kind = world->env.device->kind;
    const void *table = loaded[kind];
    gda_status status =
        table ? GDA_OK
              : gda_plugin_load("streams", gda_device_names[kind], "gda_stream_plugin", &table);

    if (status == GDA_OK)
        *plugin = loaded[kind] = table;
    return status;
}

gda_status gda_launch_stream_call(gda_world *world, struct gda_stream_call *call, unsigned groups,
                                  unsigned threads, gda_stream stream)
{
    struct gda_launch launch = {.groups = groups, .group_size = threads, .stream = stream};
    const struct gda_stream_plugin *plugin;
    gda_status status = gda_find_stream_plugin(world, &plugin);

    if (!call->ctx)
        call->ctx = gda_world_ctx(world);
    return status == GDA_OK ? world->env.device->launch(plugin->kernel(), &launch, call) : status;
}

gda_status gda_limit_stream_groups(gda_world *world, unsigned groups)
{
    GDA_LOG_CALL("limit_stream_groups(%u)", groups);
    if (gda_check_world(world, "gda_limit_stream_groups") != GDA_OK)
        return GDA_ERR_INVALID;
    world->stream_group_cap = groups;
    return GDA_OK;
}

unsigned gda_allowed_stream_groups(const gda_world *world, size_t wanted)
{
    unsigned cap = world->stream_group_cap;

    return cap && cap < wanted ? cap : (unsigned)wanted;
}

gda_status gda_check_stream_team(const char *name, const gda_world *world, const uint64_t *team)
{
    if (gda_check_world(world, name) != GDA_OK)
        return GDA_ERR_INVALID;
    if (gda_team_size(world, (gda_team)team) > 0)
        return GDA_OK;
    return gda_fail(GDA_ERR_INVALID,
                    "%s: the team is invalid or destroyed, or this PE is not in it. Use a team "
                    "that a split gave this PE",
                    name);
}

gda_status gda_check_stream_route(const char *name, const gda_world *world, const uint64_t *team)
{
    return gda_team_route(world, team, GDA_SIDE_KERNELS) == GDA_ROUTE_NONE
               ? gda_refuse_unconnected(world, name, -1)
               : GDA_OK;
}

gda_status gda_check_stream_buffer(const char *name, const gda_world *world, const char *role,
                                   const void *buffer, size_t bytes)
{
    if (!buffer)
        return gda_fail(GDA_ERR_BAD_LOCAL_ADDRESS, "%s: the %s is null. Pass a buffer", name, role);
    if (bytes > GDA_MAX_COLLECTIVE_BYTES ||
        !gda_is_plausible(&world->sides[GDA_SIDE_HOST].ctx, buffer, bytes))
        return gda_fail(GDA_ERR_BAD_LOCAL_ADDRESS,
                        "%s: the %s at %p does not hold %zu bytes. Check the count", name, role,
                        buffer, bytes);
    return GDA_OK;
}

bool gda_is_symmetric(const gda_world *world, const void *buffer, size_t bytes)
{
    const gda_qp *own = gda_home_qp(&world->sides[GDA_SIDE_HOST].ctx, world->env.my_pe);

    return gda_lookup_remote(own, buffer, bytes).address != 0;
}

static gda_status check_symmetric(const char *name, const gda_world *world, const void *remote,
                                  size_t bytes)
{
    if (gda_is_symmetric(world, remote, bytes))
        return GDA_OK;
    return gda_fail(GDA_ERR_BAD_REMOTE_ADDRESS,
                    "%s: the %zu bytes at %p are not all symmetric memory. Pass this PE's own "
                    "address of a symmetric object",
                    name, bytes, remote);
}

static gda_status check_word(const char *name, const gda_world *world, const uint64_t *word)
{
    if ((uintptr_t)word % sizeof(*word))
        return gda_fail(GDA_ERR_MISALIGNED, "%s: the word at %p is misaligned. Align it to 8 bytes",
                        name, (const void *)word);
    return gda_check_stream_buffer(name, world, "word", word, sizeof(*word));
}

/* Also turns the rank in `call->pe` into a PE of the world. */
static gda_status check_transfer(const char *name, const gda_world *world,
                                 struct gda_stream_call *call)
{
    gda_status status = gda_check_stream_team(name, world, call->team);
    bool gets = call->verb == GDA_STREAM_GET;
    int rank = call->pe;

    GDA_LOG_CALL("%s(%p, %p, %zu bytes, rank %d)", name, call->to, call->from, call->bytes, rank);
    if (status != GDA_OK)
        return status;
    call->pe = gda_team_pe(world, call->team, rank);
    if (call->pe < 0)
        return gda_fail(GDA_ERR_BAD_PE, "%s: there is no PE %d. Use 0 to %d", name, rank,
                        gda_team_size(world, call->team) - 1);
    if (!gda_reaches(world, GDA_SIDE_KERNELS, call->pe) ||
        (call->op == GDA_SIGNAL_ADD && gda_diverts_atomics(world) &&
         !gda_has_network_queues(world, GDA_SIDE_KERNELS, call->pe)))
        return gda_refuse_unconnected(world, name, call->pe);
    if (!call->bytes)
        return GDA_OK;
    status = check_symmetric(name, world, gets ? call->from : call->to, call->bytes);
    if (status != GDA_OK)
        return status;
    return gda_check_stream_buffer(name, world, "local buffer", gets ? call->to : call->from,
                                   call->bytes);
}

/* Threads do the copying to a mapped peer, so a long message is shared among work-groups. */
static size_t share_of(const gda_world *world, const struct gda_stream_call *call)
{
    if (gda_transport_to(world, call->pe) != GDA_TRANSPORT_LOCAL)
        return call->bytes;
    return gda_round_up(call->bytes / gda_allowed_stream_groups(world, MAX_GROUPS) + 1, MIN_SHARE);
}

unsigned gda_count_stripes(const gda_world *world, int pe, size_t bytes)
{
    return bytes >= GDA_MIN_STRIPED_BYTES && gda_transport_to(world, pe) != GDA_TRANSPORT_LOCAL
               ? world->nics.count
               : 1;
}

static gda_status transfer(gda_world *world, struct gda_stream_call call, gda_stream stream)
{
    if (!call.bytes)
        return GDA_OK;
    call.share = share_of(world, &call);
    call.stripes = gda_count_stripes(world, call.pe, call.bytes);
    return gda_launch_stream_call(world, &call, (unsigned)((call.bytes - 1) / call.share + 1),
                                  THREADS, stream);
}

gda_status gda_put_on_stream(gda_world *world, gda_team team, void *remote, const void *local,
                             size_t bytes, int rank, gda_stream stream)
{
    struct gda_stream_call call = {.verb = GDA_STREAM_PUT,
                                   .team = team,
                                   .to = remote,
                                   .from = local,
                                   .bytes = bytes,
                                   .pe = rank};
    gda_status status = check_transfer("put_on_stream", world, &call);

    return status == GDA_OK ? transfer(world, call, stream) : status;
}

gda_status gda_get_on_stream(gda_world *world, gda_team team, void *local, const void *remote,
                             size_t bytes, int rank, gda_stream stream)
{
    struct gda_stream_call call = {.verb = GDA_STREAM_GET,
                                   .team = team,
                                   .to = local,
                                   .from = remote,
                                   .bytes = bytes,
                                   .pe = rank};
    gda_status status = check_transfer("get_on_stream", world, &call);

    return status == GDA_OK ? transfer(world, call, stream) : status;
}

gda_status gda_put_signal_on_stream(gda_world *world, gda_team team, void *remote,
                                    const void *local, size_t bytes, uint64_t *signal,
                                    uint64_t value, gda_signal_op op, int rank, gda_stream stream)
{
    const char *name = bytes ? "put_signal_on_stream" : "signal_on_stream";
    struct gda_stream_call call = {.verb = GDA_STREAM_PUT,
                                   .team = team,
                                   .to = remote,
                                   .from = local,
                                   .bytes = bytes,
                                   .pe = rank,
                                   .op = (int)op,
                                   .signal = signal,
                                   .value = value};
    gda_status status = check_transfer(name, world, &call);

    if (status == GDA_OK)
        status = check_symmetric(name, world, signal, sizeof(*signal));
    if (status == GDA_OK)
        status = check_word(name, world, signal);
    if (status == GDA_OK && (unsigned)op > GDA_SIGNAL_ADD)
        status =
            gda_fail(GDA_ERR_INVALID,
                     "%s: the signal operation is unknown. Use SIGNAL_SET or SIGNAL_ADD", name);
    if (status == GDA_OK &&
        (bytes > share_of(world, &call) || gda_count_stripes(world, call.pe, bytes) > 1)) {
        status = transfer(world, call, stream);
        call.bytes = 0;
    }
    if (status != GDA_OK)
        return status;
    call.verb = GDA_STREAM_PUT_SIGNAL;
    return gda_launch_stream_call(world, &call, 1, call.bytes ? THREADS : BARRIER_THREADS, stream);
}

gda_status gda_signal_on_stream(gda_world *world, gda_team team, uint64_t *signal, uint64_t value,
                                gda_signal_op op, int rank, gda_stream stream)
{
    return gda_put_signal_on_stream(world, team, NULL, NULL, 0, signal, value, op, rank, stream);
}

gda_status gda_wait_until_on_stream(gda_world *world, const uint64_t *word, gda_compare compare,
                                    uint64_t value, gda_stream stream)
{
    static const char name[] = "wait_until_on_stream";
    struct gda_stream_call call = {
        .verb = GDA_STREAM_WAIT, .op = (int)compare, .signal = (uint64_t *)word, .value = value};
    gda_status status;

    GDA_LOG_CALL("%s(%p)", name, (const void *)word);
    if (gda_check_world(world, name) != GDA_OK)
        return GDA_ERR_INVALID;
    status = check_word(name, world, word);
    if (status == GDA_OK && (unsigned)compare > GDA_LE)
        status = gda_fail(GDA_ERR_INVALID,
                          "%s: the comparison is unknown. Use EQ, NE, GT, GE, LT or LE", name);
    return status == GDA_OK ? gda_launch_stream_call(world, &call, 1, 1, stream) : status;
}

static gda_status order(const char *name, gda_world *world, enum gda_stream_verb verb,
                        gda_team team, gda_stream stream)
{
    struct gda_stream_call call = {.verb = verb, .team = verb == GDA_STREAM_QUIET ? NULL : team};
    gda_status status = gda_check_stream_team(name, world, team);

    GDA_LOG_CALL("%s(team %p)", name, (void *)team);
    if (status == GDA_OK && call.team)
        status = gda_check_stream_route(name, world, team);
    return status == GDA_OK ? gda_launch_stream_call(world, &call, 1, BARRIER_THREADS, stream)
                            : status;
}

gda_status gda_quiet_on_stream(gda_world *world, gda_stream stream)
{
    return order("quiet_on_stream", world, GDA_STREAM_QUIET, GDA_TEAM_WORLD, stream);
}

gda_status gda_sync_on_stream(gda_world *world, gda_team team, gda_stream stream)
{
    return order("sync_on_stream", world, GDA_STREAM_SYNC, team, stream);
}

gda_status gda_barrier_on_stream(gda_world *world, gda_team team, gda_stream stream)
{
    return order("barrier_on_stream", world, GDA_STREAM_BARRIER, team, stream);
}
