/* The host calls of <rocshmem/streams.h>. Each only launches kernels, so a graph can capture it. */
#include "api/streams/streams.h"
#include "default_world.h"
#include "devices/devices.h"
#include "world/transports.h"
#include <gdashmem/provider.h>

#include <rocshmem/rocshmem.h>

enum {
    THREADS = 256,       /* in a work-group that moves data */
    MIN_SHARE = 1 << 17, /* what is worth a work-group of its own */
    MAX_GROUPS = 128,
};

static const char *const verb_names[] = {
    [GDA_STREAM_QUIET] = "quiet",
    [GDA_STREAM_BARRIER] = "barrier",
    [GDA_STREAM_SYNC] = "sync",
    [GDA_STREAM_PUT] = "put",
    [GDA_STREAM_GET] = "get",
    [GDA_STREAM_PUT_SIGNAL] = "put_signal",
    [GDA_STREAM_WAIT] = "wait_until",
    [GDA_STREAM_ALLTOALL] = "alltoall",
    [GDA_STREAM_BROADCAST] = "broadcast",
    [GDA_STREAM_REDUCE] = "reduce",
};

static gda_status find_plugin(const gda_world *world, const struct gda_stream_plugin **plugin)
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

static int enqueue(struct gda_stream_call call, gda_stream stream)
{
    gda_world *world = gda_require_default_world("a stream call");
    struct gda_launch launch = {.groups = 1, .group_size = THREADS, .stream = stream};
    const struct gda_stream_plugin *plugin;
    gda_status status = find_plugin(world, &plugin);

    GDA_LOG_CALL("%s_on_stream(%p, %p, count %zu, stream %p)", verb_names[call.verb], call.to,
                 call.from, call.count, stream);
    if (!call.ctx || call.ctx == GDA_DEFAULT_CTX)
        call.ctx = gda_world_ctx(world);
    if (!call.count)
        launch.group_size = call.verb == GDA_STREAM_WAIT ? 1 : 32;
    if (call.share)
        launch.groups = (unsigned)((call.count - 1) / call.share + 1);
    if (status == GDA_OK)
        status = world->env.device->launch(plugin->kernel(), &launch, &call);
    gda_shmem_escalate_last_error(world, status);
    return status == GDA_OK ? ROCSHMEM_SUCCESS : ROCSHMEM_ERROR;
}

static void enqueue_barrier(enum gda_stream_verb verb, gda_team team, gda_stream stream)
{
    if (team)
        enqueue((struct gda_stream_call){.verb = verb, .team = team}, stream);
}

void rocshmem_barrier_all_on_stream(gda_stream stream)
{
    enqueue_barrier(GDA_STREAM_BARRIER, GDA_TEAM_WORLD, stream);
}

void rocshmem_sync_all_on_stream(gda_stream stream)
{
    enqueue_barrier(GDA_STREAM_SYNC, GDA_TEAM_WORLD, stream);
}

void rocshmem_barrier_on_stream(rocshmem_team_t team, gda_stream stream)
{
    enqueue_barrier(GDA_STREAM_BARRIER, team, stream);
}

void rocshmem_team_sync_on_stream(rocshmem_team_t team, gda_stream stream)
{
    enqueue_barrier(GDA_STREAM_SYNC, team, stream);
}

void rocshmem_quiet_on_stream(gda_stream stream)
{
    enqueue((struct gda_stream_call){.verb = GDA_STREAM_QUIET}, stream);
}

/* Threads do the copying to a mapped peer, so a long message is shared among work-groups. */
static size_t share_of(size_t bytes, int pe)
{
    const gda_world *world = gda_require_default_world("a stream call");
    size_t share = gda_round_up(bytes / MAX_GROUPS + 1, MIN_SHARE);

    return pe >= 0 && pe < world->env.n_pes && gda_transport_to(world, pe) == GDA_TRANSPORT_LOCAL
               ? share
               : bytes;
}

static void transfer(enum gda_stream_verb verb, void *to, const void *from, size_t bytes, int pe,
                     gda_stream stream)
{
    struct gda_stream_call call = {.verb = verb,
                                   .to = to,
                                   .from = from,
                                   .count = bytes,
                                   .share = share_of(bytes, pe),
                                   .pe = pe};

    if (bytes)
        enqueue(call, stream);
}

void rocshmem_putmem_on_stream(void *dest, const void *source, size_t bytes, int pe,
                               gda_stream stream)
{
    transfer(GDA_STREAM_PUT, dest, source, bytes, pe, stream);
}

void rocshmem_getmem_on_stream(void *dest, const void *source, size_t bytes, int pe,
                               gda_stream stream)
{
    transfer(GDA_STREAM_GET, dest, source, bytes, pe, stream);
}

void rocshmem_putmem_signal_on_stream(void *dest, const void *source, size_t bytes,
                                      uint64_t *sig_addr, uint64_t signal, int sig_op, int pe,
                                      gda_stream stream)
{
    struct gda_stream_call call = {.verb = GDA_STREAM_PUT_SIGNAL,
                                   .to = dest,
                                   .from = source,
                                   .count = bytes,
                                   .pe = pe,
                                   .op = sig_op,
                                   .signal = sig_addr,
                                   .value = signal};

    if (bytes > share_of(bytes, pe)) {
        transfer(GDA_STREAM_PUT, dest, source, bytes, pe, stream);
        call.count = 0;
    }
    enqueue(call, stream);
}

void rocshmem_signal_set_on_stream(uint64_t *sig_addr, uint64_t signal, int pe, gda_stream stream)
{
    rocshmem_putmem_signal_on_stream(NULL, NULL, 0, sig_addr, signal, ROCSHMEM_SIGNAL_SET, pe,
                                     stream);
}

void rocshmem_signal_add_on_stream(uint64_t *sig_addr, uint64_t signal, int pe, gda_stream stream)
{
    rocshmem_putmem_signal_on_stream(NULL, NULL, 0, sig_addr, signal, ROCSHMEM_SIGNAL_ADD, pe,
                                     stream);
}

void rocshmem_signal_wait_until_on_stream(uint64_t *sig_addr, int cmp, uint64_t value,
                                          gda_stream stream)
{
    struct gda_stream_call call = {
        .verb = GDA_STREAM_WAIT, .op = cmp, .signal = sig_addr, .value = value};

    enqueue(call, stream);
}

void rocshmem_alltoallmem_on_stream(rocshmem_team_t team, void *dest, const void *source,
                                    size_t bytes, gda_stream stream)
{
    struct gda_stream_call call = {
        .verb = GDA_STREAM_ALLTOALL, .team = team, .to = dest, .from = source, .count = bytes};

    enqueue(call, stream);
}

void rocshmem_broadcastmem_on_stream(rocshmem_team_t team, void *dest, const void *source,
                                     size_t bytes, int pe_root, gda_stream stream)
{
    struct gda_stream_call call = {.verb = GDA_STREAM_BROADCAST,
                                   .team = team,
                                   .to = dest,
                                   .from = source,
                                   .count = bytes,
                                   .pe = pe_root};

    enqueue(call, stream);
}

int gda_shmem_reduce_on_stream(rocshmem_ctx_t ctx, rocshmem_team_t team, void *dest,
                               const void *source, size_t count, struct gda_reduction how,
                               gda_stream stream)
{
    struct gda_stream_call call = {.verb = GDA_STREAM_REDUCE,
                                   .ctx = ctx.ctx_opaque,
                                   .team = team,
                                   .to = dest,
                                   .from = source,
                                   .count = count,
                                   .how = how};

    return enqueue(call, stream);
}

/* Finds the module's copy of the default context. On the cpu device it has none. */
static gda_status check_module(gda_world *world, void *module, void **copy)
{
    const struct gda_stream_plugin *plugin;
    gda_status status = find_plugin(world, &plugin);
    const struct gda_device *device = world->env.device;
    struct gda_module_stamp stamp = {0};
    void *stamp_at;
    size_t bytes;

    *copy = NULL;
    if (status != GDA_OK || (module && !plugin->find_global))
        return status;
    if (!module || !plugin->find_global(module, "gda_module_ctx", copy, &bytes))
        return gda_fail(GDA_ERR_INVALID,
                        "the module is null, or has no place for the default context. "
                        "Compile it with -DGDA_MODULE");
    /* Without a stamp it is older than this library, and ABI 0 says so. */
    if (plugin->find_global(module, "gda_module_stamp", &stamp_at, &bytes))
        status = device->copy(device, &stamp, stamp_at, sizeof(stamp));
    return status == GDA_OK ? gda_modules_check_stamp(stamp, gda_providers_in_use(world)) : status;
}

gda_status gda_check_module(gda_world *world, void *module)
{
    void *copy;

    GDA_LOG_CALL("gda_check_module(%p)", module);
    return world ? check_module(world, module, &copy) : gda_refuse_null_world("gda_check_module");
}

static gda_status init_module(gda_world *world, void *module, gda_stream stream)
{
    void *copy;
    gda_status status = check_module(world, module, &copy);

    if (status != GDA_OK || !copy)
        return status;
    return world->env.device->memcpy_async(copy, gda_world_ctx(world), sizeof(gda_ctx), stream);
}

int rocshmem_hipmodule_init(void *module, gda_stream stream)
{
    if (init_module(gda_require_default_world("rocshmem_hipmodule_init"), module, stream) == GDA_OK)
        return ROCSHMEM_SUCCESS;
    gda_log(GDA_LOG_WARN, "%s", gda_last_error());
    return ROCSHMEM_ERROR;
}
