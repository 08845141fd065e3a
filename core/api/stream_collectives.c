/*
 * The collectives of <gdashmem/streams.h>. The host checks a call and plans it. Every member must
 * come to the same plan, so a choice here may rest only on what all of them have alike.
 */
#include "stream_calls.h"

#include "world/routes.h"
#include "world/stream_buffers.h"
#include "world/transports.h"

#include <gdashmem/internal/coll/exchange.h>

enum {
    NETWORK_CHANNELS = 16, /* few, so that messages are long */
    SLICE_ALIGNMENT = 512,
    MIN_PART_BYTES = 4 << 10,
    OPENING_THREADS = 256,
};

/* Limits on a call's volume, which is a block for each member. They come from an H100. */
enum {
    ONE_SHOT_BYTES = 512 << 10,       /* up to here, fewer steps are worth more than fewer bytes */
    CHANNEL_BYTES = 16 << 10,         /* what is worth a channel of its own */
    LL_CHANNEL_BYTES = 8 << 10,       /* the same with LL: a piece for each thread */
    NETWORK_ONE_SHOT_BYTES = 4 << 10, /* this one is an estimate */
};

GDA_STATIC_ASSERT(GDA_STREAM_FIXED_THREADS + GDA_MAX_CHANNELS <= GDA_STREAM_THREADS,
                  "a group has a thread for each channel");

static const char *const names[] = {
    [GDA_BROADCAST] = "broadcast_on_stream",
    [GDA_FCOLLECT] = "allgather_on_stream",
    [GDA_ALLTOALL] = "alltoall_on_stream",
    [GDA_REDUCE] = "allreduce_on_stream",
    [GDA_REDUCE_SCATTER] = "reduce_scatter_on_stream",
};

/* Cuts the team's buffer into channels, in the same way for every call. Gives their number. */
static size_t lay_out_channels(const gda_world *world, unsigned slot, struct gda_stream_plan *plan)
{
    struct gda_stream_buffer buffer = gda_stream_buffer_of(world, slot);
    size_t hosts = plan->levels.hosts, locals = plan->levels.locals, parts = hosts > 1 ? 5 : 2;
    size_t least_part = MIN_PART_BYTES + hosts * locals * 128;
    size_t channels = gda_least(world->stream_channels, hosts > 1 ? NETWORK_CHANNELS : SIZE_MAX);

    GDA_ASSUME(locals);
    plan->head_bytes =
        gda_round_up((GDA_CHANNEL_COUNTERS + 2 * (locals + hosts)) * sizeof(uint64_t), 128);
    channels = gda_least(channels, (buffer.head_bytes - GDA_TICKET_BYTES) / plan->head_bytes);
    channels = gda_least(channels, buffer.data_bytes / parts / least_part);
    channels = channels ? channels : 1;
    plan->tickets = (uint64_t *)buffer.base;
    plan->heads = buffer.base + GDA_TICKET_BYTES;
    plan->ll_inboxes = buffer.base + buffer.head_bytes;
    plan->ll_cell_bytes = (unsigned)(buffer.ll_bytes / channels / 2 / locals / 128 * 128);
    plan->parts = plan->ll_inboxes + buffer.ll_bytes;
    plan->part_bytes = buffer.data_bytes / channels / parts / 128 * 128;
    plan->channel_bytes = parts * plan->part_bytes;
    return channels;
}

struct extents {
    size_t to, from; /* in bytes; a source that this member does not read has none */
    bool overlap;
    bool is_skewed; /* they overlap, and neither is the other, or a block of it */
};

/* Misaligned reductions are faster through the inboxes. Only the heap is aligned alike on all. */
static bool is_direct(const gda_world *world, const struct gda_stream_call *call,
                      const void *buffer, size_t bytes)
{
    uintptr_t bits = gda_scatters(call->plan.pattern) ? call->bytes : 0;

    if (gda_heap_offset(&world->heap, buffer) != SIZE_MAX)
        bits |= (uintptr_t)buffer;
    return (call->plan.pattern < GDA_REDUCE || bits % GDA_PIECE == 0) &&
           gda_is_symmetric(world, buffer, bytes);
}

static enum gda_stream_algorithm
direct_algorithm(const gda_world *world, const struct gda_stream_call *call, struct extents extents)
{
    gda_pattern pattern = call->plan.pattern;
    bool can_pull = pattern != GDA_BROADCAST && is_direct(world, call, call->from, extents.from);

    if (extents.overlap && gda_scatters(pattern))
        return GDA_STREAM_STAGED;
    if (pattern != GDA_REDUCE_SCATTER && (pattern != GDA_REDUCE || can_pull) &&
        is_direct(world, call, call->to, extents.to))
        return GDA_STREAM_PUSH;
    return can_pull && !extents.overlap ? GDA_STREAM_PULL : GDA_STREAM_STAGED;
}

static size_t slice_of(size_t bytes, size_t channels)
{
    return gda_round_up((bytes - 1) / channels + 1, SLICE_ALIGNMENT);
}

static void choose_algorithm(const gda_world *world, struct gda_stream_call *call,
                             struct gda_team_shape shape, struct extents extents, size_t channels)
{
    struct gda_stream_plan *plan = &call->plan;
    size_t volume = call->bytes * (size_t)shape.size;
    bool one_host = plan->levels.hosts == 1;

    plan->one_shot = volume <= (one_host ? ONE_SHOT_BYTES : NETWORK_ONE_SHOT_BYTES);
    if (one_host && plan->one_shot && slice_of(call->bytes, channels) <= plan->ll_cell_bytes / 2)
        plan->algorithm = GDA_STREAM_LL;
    else if (one_host && !plan->one_shot)
        plan->algorithm = direct_algorithm(world, call, extents);
    else
        plan->algorithm = GDA_STREAM_STAGED;

    /* Between two members, one shot moves no more bytes over the link than shares would. */
    if (plan->algorithm == GDA_STREAM_PUSH)
        plan->one_shot = plan->pattern == GDA_BROADCAST && (plan->one_shot || shape.size <= 2);
    else if (shape.size <= 2)
        plan->one_shot = true;
}

static void plan_collective(const gda_world *world, struct gda_stream_call *call,
                            struct extents extents)
{
    struct gda_team_shape shape = gda_shape_of(&world->sides[GDA_SIDE_HOST].ctx, call->team);
    struct gda_stream_plan *plan = &call->plan;
    const struct gda_side *kernels = &world->sides[GDA_SIDE_KERNELS];
    size_t members = (size_t)shape.size, channels, wanted;

    plan->levels = gda_find_levels(world, shape);
    plan->first_pe = shape.start;
    plan->pe_stride = shape.stride;
    plan->qp_stride = shape.stride * (int)kernels->ctx.stride;
    plan->first_qp = kernels->ctx.queues + (size_t)shape.start * kernels->ctx.stride;
    channels = lay_out_channels(world, shape.slot, plan);
    choose_algorithm(world, call, shape, extents, channels);

    if (plan->algorithm == GDA_STREAM_LL) {
        wanted = (call->bytes * members - 1) / LL_CHANNEL_BYTES + 1;
        plan->slice =
            gda_least(slice_of(call->bytes, gda_least(channels, wanted)), plan->ll_cell_bytes / 2);
    } else {
        bool for_each = plan->one_shot || gda_gathers(plan->pattern) || gda_scatters(plan->pattern);

        wanted = (call->bytes * (for_each ? members : 1) - 1) / CHANNEL_BYTES + 1;
        plan->slice = slice_of(call->bytes, gda_least(channels, wanted));
    }
    plan->channels = (unsigned)((call->bytes - 1) / plan->slice + 1);
}

static gda_status check_buffers(const gda_world *world, const struct gda_stream_call *call,
                                bool meets_kernels, struct extents *extents)
{
    gda_pattern pattern = call->plan.pattern;
    const char *name = names[pattern];
    size_t all = call->bytes * (size_t)gda_team_size(world, call->team);
    uintptr_t to = (uintptr_t)call->to, from = (uintptr_t)call->from;
    gda_status status;

    extents->to = gda_gathers(pattern) ? all : call->bytes;
    extents->from = gda_scatters(pattern) ? all : call->bytes;
    status = gda_check_stream_buffer(name, world, "destination", call->to, extents->to);
    if (status != GDA_OK ||
        (pattern == GDA_BROADCAST && call->pe != gda_team_rank(world, call->team)))
        return status;
    status = gda_check_stream_buffer(name, world, "source", call->from, extents->from);
    extents->overlap = to < from + extents->from && from < to + extents->to;
    extents->is_skewed =
        extents->overlap && to != from &&
        (extents->to == extents->from || (to < from ? from - to : to - from) % call->bytes);
    if (status == GDA_OK && extents->is_skewed && !meets_kernels)
        return gda_fail(GDA_ERR_INVALID,
                        "%s: the source and the destination overlap in part. Pass separate "
                        "buffers, the same one, or one that is a block of the other",
                        name);
    return status;
}

/* Sets `call->opening` if channels may follow. */
static gda_status open_among_kernels(gda_world *world, struct gda_stream_call *call, bool vote,
                                     gda_stream stream)
{
    struct gda_member me = gda_member_by_handle(&world->sides[GDA_SIDE_HOST].ctx, call->team);
    struct gda_stream_call first = *call;

    first.verb = GDA_STREAM_OPEN_COLLECTIVE;
    first.value = vote;
    first.opening = (uint64_t *)gda_stream_buffer_of(world, me.shape.slot).base + 1;
    if (vote && gda_is_long(&me, call->plan.pattern, call->bytes))
        call->opening = first.opening;
    return gda_launch_stream_call(world, &first, 1, OPENING_THREADS, stream);
}

gda_status gda_enqueue_collective(gda_world *world, struct gda_stream_call call, size_t count,
                                  bool meets_kernels, gda_stream stream)
{
    const char *name = names[call.plan.pattern];
    gda_status status = gda_check_stream_team(name, world, call.team);
    size_t size = call.plan.pattern < GDA_REDUCE ? 1 : call.how.bytes;
    struct extents extents = {0};
    unsigned threads;

    GDA_LOG_CALL("%s(team %p, %p, %p, count %zu, stream %p)", name, (void *)call.team, call.to,
                 call.from, count, stream);
    if (status != GDA_OK)
        return status;
    if (gda_team_pe(world, call.team, call.pe) < 0)
        return gda_fail(GDA_ERR_BAD_PE, "%s: the root is %d. Use 0 to %d, counted within the team",
                        name, call.pe, gda_team_size(world, call.team) - 1);
    if (count > GDA_MAX_COLLECTIVE_BYTES / size / (size_t)gda_team_size(world, call.team))
        return gda_fail(GDA_ERR_TOO_LARGE,
                        "%s: the count is negative or too large: %td. Check the arguments", name,
                        (ptrdiff_t)count);
    if (!count)
        return GDA_OK;
    call.verb = GDA_STREAM_COLLECTIVE;
    call.bytes = count * size;
    status = check_buffers(world, &call, meets_kernels, &extents);
    if (status == GDA_OK)
        status = gda_check_stream_route(name, world, call.team);
    if (status == GDA_OK && meets_kernels)
        status = open_among_kernels(world, &call, !extents.is_skewed, stream);
    if (status != GDA_OK || (meets_kernels && !call.opening))
        return status;
    plan_collective(world, &call, extents);
    /* The cpu device's lanes take turns, so there more of them gain nothing. */
    threads = world->env.device->kind == GDA_DEVICE_CPU
                  ? GDA_STREAM_FIXED_THREADS + (unsigned)gda_round_up(call.plan.channels, 64)
                  : GDA_STREAM_THREADS;
    return gda_launch_stream_call(
        world, &call, gda_allowed_stream_groups(world, call.plan.channels), threads, stream);
}

static gda_status enqueue_copy(gda_world *world, gda_team team, gda_pattern pattern, void *to,
                               const void *from, size_t bytes, int root, gda_stream stream)
{
    struct gda_stream_call call = {
        .team = team, .to = to, .from = from, .pe = root, .plan.pattern = pattern};

    return gda_enqueue_collective(world, call, bytes, false, stream);
}

gda_status gda_broadcast_on_stream(gda_world *world, gda_team team, void *to, const void *from,
                                   size_t bytes, int root, gda_stream stream)
{
    return enqueue_copy(world, team, GDA_BROADCAST, to, from, bytes, root, stream);
}

gda_status gda_allgather_on_stream(gda_world *world, gda_team team, void *to, const void *from,
                                   size_t bytes, gda_stream stream)
{
    return enqueue_copy(world, team, GDA_FCOLLECT, to, from, bytes, 0, stream);
}

gda_status gda_alltoall_on_stream(gda_world *world, gda_team team, void *to, const void *from,
                                  size_t bytes, gda_stream stream)
{
    return enqueue_copy(world, team, GDA_ALLTOALL, to, from, bytes, 0, stream);
}

static gda_status enqueue_reduction(gda_world *world, gda_team team, gda_pattern pattern, void *to,
                                    const void *from, size_t count, gda_datatype type,
                                    gda_reduce_op op, gda_stream stream)
{
    static const struct gda_reduction types[] = {
        [GDA_INT8] = {.type = GDA_SIGNED, .bytes = 1},
        [GDA_UINT8] = {.type = GDA_UNSIGNED, .bytes = 1},
        [GDA_INT16] = {.type = GDA_SIGNED, .bytes = 2},
        [GDA_UINT16] = {.type = GDA_UNSIGNED, .bytes = 2},
        [GDA_INT32] = {.type = GDA_SIGNED, .bytes = 4},
        [GDA_UINT32] = {.type = GDA_UNSIGNED, .bytes = 4},
        [GDA_INT64] = {.type = GDA_SIGNED, .bytes = 8},
        [GDA_UINT64] = {.type = GDA_UNSIGNED, .bytes = 8},
        [GDA_FLOAT16] = {.type = GDA_HALF, .bytes = 2},
        [GDA_BFLOAT16] = {.type = GDA_FLOATING, .bytes = 2},
        [GDA_FLOAT32] = {.type = GDA_FLOATING, .bytes = 4},
        [GDA_FLOAT64] = {.type = GDA_FLOATING, .bytes = 8},
    };
    struct gda_stream_call call = {.team = team, .to = to, .from = from, .plan.pattern = pattern};

    if ((unsigned)type > GDA_FLOAT64 || (unsigned)op > GDA_REDUCE_XOR)
        return gda_fail(GDA_ERR_INVALID,
                        "%s: type %d or operation %d is unknown. Use a gda_datatype and a "
                        "gda_reduce_op",
                        names[pattern], (int)type, (int)op);
    call.how = types[type];
    call.how.op = op;
    if (op >= GDA_REDUCE_AND && call.how.type >= GDA_FLOATING)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "%s: and, or and xor take integers. Use an integer type of that size",
                        names[pattern]);
    return gda_enqueue_collective(world, call, count, false, stream);
}

gda_status gda_allreduce_on_stream(gda_world *world, gda_team team, void *to, const void *from,
                                   size_t count, gda_datatype type, gda_reduce_op op,
                                   gda_stream stream)
{
    return enqueue_reduction(world, team, GDA_REDUCE, to, from, count, type, op, stream);
}

gda_status gda_reduce_scatter_on_stream(gda_world *world, gda_team team, void *to, const void *from,
                                        size_t count, gda_datatype type, gda_reduce_op op,
                                        gda_stream stream)
{
    return enqueue_reduction(world, team, GDA_REDUCE_SCATTER, to, from, count, type, op, stream);
}
