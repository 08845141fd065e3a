/* Lists that the library's own kernel moves: on a program's stream, or for a call on the host. */
#include "api/streams/lists.h"
#include "devices/devices.h"
#include "health/faults.h"
#include "stream_calls.h"
#include "world/mr_table.h"
#include "world/registry.h"
#include "world/transports.h"

#include <gdashmem/internal/ops/mr_list.h>

enum {
    THREADS = 256,
    MIN_SHARE = 1 << 17, /* what is worth a work-group of its own */
    MAX_GROUPS = 64,
    STAGED_PIECES = 8192,
};

/* A thread takes one piece at a time, so groups of this size get equal numbers of them. */
static unsigned count_threads(const struct gda_list_call *call)
{
    size_t each = call->is_striped ? (call->list.count - 1) / call->parts + 1 : THREADS;

    return (unsigned)((each - 1) / ((each - 1) / THREADS + 1) + 1);
}

static gda_status launch(const gda_world *world, const struct gda_list_call *call,
                         gda_stream stream)
{
    static const void *_Atomic loaded[GDA_DEVICE_KINDS];
    const struct gda_device *device = world->env.device;
    struct gda_launch shape = {.groups = call->parts ? call->parts : 1,
                               .group_size = count_threads(call),
                               .stream = stream};
    const void *table = loaded[device->kind];
    gda_status status = GDA_OK;

    if (!table)
        status = gda_plugin_load("streams", device->name, "gda_list_table", &table);
    if (status != GDA_OK)
        return status;
    loaded[device->kind] = table;
    return device->launch(((const struct gda_list_plugin *)table)->kernel(), &shape, call);
}

/* The host may not see the pieces, only the regions. */
static uint64_t likely_bytes(const struct gda_mr_route *route)
{
    return route->remote.bytes < route->local.bytes ? route->remote.bytes : route->local.bytes;
}

/* Threads do the copying to a mapped peer. */
static unsigned count_groups(const struct gda_mr_route *route)
{
    uint64_t bytes = likely_bytes(route);

    if (route->qp->transport != GDA_TRANSPORT_LOCAL || bytes < MIN_SHARE)
        return 1;
    return bytes / MIN_SHARE < MAX_GROUPS ? (unsigned)(bytes / MIN_SHARE) : MAX_GROUPS;
}

/* Where only the kernels have a queue, the host's loopback queue stands in for it. */
static void copy_queue(const gda_world *world, gda_qp *copy, const gda_qp *qp,
                       struct gda_device_state *state)
{
    int pe = qp->pe;

    if (gda_is_placeholder(qp) && gda_has_network_queues(world, GDA_SIDE_KERNELS, pe))
        qp = qp->loopback_qp;
    *copy = *qp;
    copy->pe = pe;
    copy->state = state;
    copy->mr_table = gda_mr_table_from(copy, gda_mr_row_of(qp, 0));
}

/* Refuses all that can be known without the pieces, with a message of this call's own. */
static gda_status check_on_host(gda_world *world, const gda_qp *qp, struct gda_list_call *call)
{
    const struct gda_list *list = &call->list;
    struct gda_mailbox mailbox = {0};
    struct gda_device_state state = {.mailbox = &mailbox};
    struct gda_mr_piece empty = {0};
    struct gda_list checked = *list;
    gda_qp copies[2];
    char message[GDA_MESSAGE_BYTES];
    struct gda_mr_route route;
    gda_status status;

    /* Other threads write the world's mailbox too, so the check runs on copies of the QPs. */
    copy_queue(world, &copies[0], qp, &state);
    copy_queue(world, &copies[1], qp->atomic_qp ? qp->atomic_qp : qp, &state);
    copies[0].atomic_qp = &copies[1];
    checked.pieces = list->pieces ? &empty : NULL;
    checked.count = list->count != 0;
    status = gda_check_list_alone(copies, &checked);
    if (status != GDA_OK) {
        gda_format_fault(world, GDA_SIDE_HOST, &mailbox.refusal, message, sizeof(message));
        return gda_fail(status, "%s", message);
    }
    route = gda_list_route(copies, list);
    call->parts = list->count > 1 ? gda_count_stripes(world, call->pe, likely_bytes(&route)) : 1;
    call->is_striped = call->parts > 1;
    if (list->count && !call->is_striped)
        call->parts = count_groups(&route);
    return GDA_OK;
}

gda_status gda_post_list_on_stream(gda_world *world, const struct gda_list *list, gda_stream stream)
{
    const struct gda_device *device;
    struct gda_list_call call;
    struct gda_mr_info info;
    gda_status status;

    if (gda_check_world(world, "gda_post_list_on_stream") != GDA_OK)
        return GDA_ERR_INVALID;
    if (!list)
        return gda_fail(GDA_ERR_INVALID, "gda_post_list_on_stream was given no list. Pass one");
    GDA_LOG_CALL("gda_post_list_on_stream(%zu pieces, stream %p)", list->count, stream);
    if (list->count > PTRDIFF_MAX / sizeof(*list->pieces))
        return gda_fail(GDA_ERR_TOO_LARGE, "the list's count is negative, or its size in bytes "
                                           "wraps. Check the count");
    if (!list->count && !list->signal.mr)
        return GDA_OK;
    if (gda_mr_query(world, list->count ? list->remote : list->signal.mr, &info) != GDA_OK)
        return GDA_ERR_BAD_REMOTE_ADDRESS;
    call = (struct gda_list_call){gda_world_ctx(world), info.pe, *list, 1, false};
    status = check_on_host(world, gda_home_qp(&world->sides[GDA_SIDE_HOST].ctx, info.pe), &call);
    device = world->env.device;
    if (status == GDA_OK && list->count &&
        !device->reaches(device, list->pieces, list->count * sizeof(*list->pieces)))
        status = gda_fail(GDA_ERR_BAD_LOCAL_ADDRESS,
                          "kernels cannot load the %zu pieces at %p. Put them in device memory or "
                          "pinned memory",
                          list->count, (const void *)list->pieces);
    if (status == GDA_OK)
        status = launch(world, &call, stream);
    if (status != GDA_OK || call.parts == 1 || !list->signal.mr)
        return status;
    call.parts = 0;
    call.is_striped = false;
    return launch(world, &call, stream);
}

bool gda_can_load_pieces(const struct gda_list *list)
{
    const struct gda_device *gpu = gda_host_gpu;

    return list->pieces && !(gpu && gpu->owns(gpu, list->pieces));
}

/* A kernel runs on the thread's current GPU. For a new thread, a copy has just chosen it. */
static bool is_current(const struct gda_device *device)
{
    const struct gda_device *current;

    return gda_device_open_kind(device->kind, &current) == GDA_OK && current == device;
}

static gda_status copy_staged(gda_world *world, struct gda_list_call call)
{
    const struct gda_device *device = world->env.device;
    struct gda_mr_table *table = world->mr_table;
    gda_status status = GDA_OK;

    if (!table->copy_pieces)
        status = device->allocate(device, STAGED_PIECES * sizeof(struct gda_mr_piece),
                                  GDA_MEMORY_PRIVATE, &table->copy_pieces);
    if (status == GDA_OK)
        status = device->copy(device, table->copy_pieces, call.list.pieces,
                              call.list.count * sizeof(struct gda_mr_piece));
    if (status == GDA_OK && !is_current(device))
        return GDA_AGAIN;
    if (status == GDA_OK && !table->copy_stream)
        status = device->stream_create(&table->copy_stream);
    call.list.pieces = table->copy_pieces;
    if (status == GDA_OK)
        status = launch(world, &call, table->copy_stream);
    return status == GDA_OK ? device->stream_synchronize(table->copy_stream) : status;
}

gda_status gda_copy_list_by_kernel(const gda_qp *qp, const struct gda_list *list)
{
    struct gda_list_call call = {.pe = qp->pe, .list = *list};
    gda_status status = GDA_OK;
    struct gda_mr_route route;
    gda_world *world;

    if (!gda_host_has_gpu || gda_cpu_lane || qp->caps & GDA_CAP_COUNTED || gda_load(&qp->failure) ||
        gda_mr_has(list->remote, GDA_MR_ON_HOST) || gda_mr_has(list->local, GDA_MR_ON_HOST) ||
        (list->count < 3 && list->pieces[0].bytes < GDA_WORTH_A_KERNEL &&
         list->pieces[list->count - 1].bytes < GDA_WORTH_A_KERNEL))
        return GDA_AGAIN;
    world = gda_world_of(qp->state);
    if (world->env.device->kind == GDA_DEVICE_CPU)
        return GDA_AGAIN;
    route = gda_list_route((gda_qp *)qp, list);
    call.ctx = gda_world_ctx(world);
    call.parts = count_groups(&route);
    call.list.signal.mr = 0;

    pthread_mutex_lock(&world->mr_table->copy_lock);
    for (size_t done = 0; done < list->count && status == GDA_OK; done += STAGED_PIECES) {
        call.list.pieces = list->pieces + done;
        call.list.count = list->count - done < STAGED_PIECES ? list->count - done : STAGED_PIECES;
        status = copy_staged(world, call);
    }
    pthread_mutex_unlock(&world->mr_table->copy_lock);
    return status;
}
