/*
 * Splitting and destroying teams. A team needs one slot that is free on all of its members, and
 * disjoint teams may share one. A free slot is all zeros.
 */
#include "world/teams.h"
#include "default_world.h"
#include "health/abort.h"
#include "world/registry.h"
#include "world/routes.h"
#include "world/stream_buffers.h"
#include "world/transports.h"

#include <gdashmem/internal/api/collective_ops.h>
#include <gdashmem/internal/coll/barrier.h>
#include <gdashmem/streams.h>
#include <stdlib.h>

enum {
    MAX_SLOTS = 4096 + GDA_FIRST_FREE_SLOT, /* by the range of the setting */
};

/* The members of the parent AND these together, to find the slots that are free on all. */
struct slot_vote {
    uint8_t valid;
    uint8_t free[MAX_SLOTS / 8 + 1];
};

static const struct gda_reduction all_agree = {GDA_REDUCE_AND, GDA_UNSIGNED, 1, NULL};

/* What each member of the parent tells the others of its new team. */
struct proposal {
    gda_team team; /* GDA_TEAM_INVALID if its arguments are */
    uint64_t routes;
};

/* The world's own team can always be split: without a route, over the bootstrap network. */
static bool takes_mesh(const gda_world *world, const uint64_t *parent)
{
    return parent == GDA_TEAM_WORLD &&
           gda_team_route(world, parent, GDA_SIDE_HOST) == GDA_ROUTE_NONE;
}

static gda_status explain_collective(gda_world *world, int failed)
{
    char why[GDA_MESSAGE_BYTES];
    gda_status status;

    if (!failed)
        return GDA_OK;
    status = gda_world_error(world, why, sizeof(why));
    return gda_fail(status == GDA_OK ? GDA_ERR_PEER : status, "cannot split a team: %s", why);
}

static void merge_votes(void *mine, const void *theirs)
{
    for (size_t i = 0; i < sizeof(struct slot_vote); i++)
        ((uint8_t *)mine)[i] &= ((const uint8_t *)theirs)[i];
}

/* Only the first `bytes` of the vote count. */
static gda_status agree(gda_world *world, gda_shmem_ctx handle, gda_team parent,
                        struct slot_vote *vote, size_t bytes)
{
    if (takes_mesh(world, parent))
        return gda_mesh_combine(world->mesh, vote, sizeof(*vote), merge_votes);
    return explain_collective(
        world, gda_shmem_reduce(handle, parent, vote, vote, bytes, all_agree, false, GDA_THREAD));
}

static gda_status gather(gda_world *world, gda_shmem_ctx handle, gda_team parent,
                         struct proposal mine, struct proposal *all)
{
    if (!takes_mesh(world, parent))
        return explain_collective(
            world, gda_shmem_fcollect(handle, parent, all, &mine, sizeof(mine), GDA_THREAD));
    all[world->env.my_pe] = mine;
    return gda_mesh_allgather(world->mesh, all, sizeof(mine));
}

/* False if the members do not all lie in the parent, or are not distinct. */
static bool sub_shape(const gda_world *world, struct gda_team_shape parent, int start, int stride,
                      int size, struct gda_team_shape *shape)
{
    int64_t last = start + ((int64_t)size - 1) * stride;

    if (size < 1 || start < 0 || start >= parent.size || last < 0 || last >= parent.size ||
        (size > 1 && !stride))
        return false;
    *shape = (struct gda_team_shape){gda_pe_of_rank(parent, start),
                                     size > 1 ? stride * parent.stride : 1, size, 0, true};
    for (int rank = 0; rank < size; rank++)
        shape->mapped &=
            gda_transport_to(world, gda_pe_of_rank(*shape, rank)) == GDA_TRANSPORT_LOCAL;
    return true;
}

/* The first free slot, after `skip` free ones if there are that many. -1 if there is none. */
static int choose_slot(const struct slot_vote *vote, size_t slots, unsigned skip)
{
    int choice = -1;

    for (size_t slot = GDA_FIRST_FREE_SLOT; slot < slots; slot++) {
        if (!(vote->free[slot / 8] >> slot % 8 & 1))
            continue;
        choice = (int)slot;
        if (!skip--)
            break;
    }
    return choice;
}

/*
 * Collective on the parent. Gives a rank in it that this PE's team has, but that names another, or
 * -1. `routes` are those that all members can take.
 */
static int find_dissenter(gda_shmem_ctx handle, gda_world *world, gda_team parent,
                          struct gda_team_shape shape, bool valid, uint8_t *routes)
{
    struct gda_team_shape all = gda_shape_of(&world->sides[GDA_SIDE_HOST].ctx, parent);
    struct proposal mine = {0}, *named = calloc((size_t)all.size, sizeof(*named));
    int dissenter = -1;

    if (!named) {
        gda_out_of_memory();
        gda_end_job(world, gda_last_error());
    }
    shape.mapped = false; /* it differs between hosts */
    mine.team = valid ? gda_team_pack(shape) : GDA_TEAM_INVALID;
    mine.routes = *routes = valid && gda_rank_of_pe(shape, world->env.my_pe) >= 0
                                ? gda_possible_routes(world, shape)
                                : 0;
    valid &= gather(world, handle, parent, mine, named) == GDA_OK;
    for (int rank = 0; valid && rank < shape.size && dissenter < 0; rank++) {
        int other = gda_rank_of_pe(all, gda_pe_of_rank(shape, rank));

        /* A PE with invalid arguments reports them itself. */
        if (named[other].team && named[other].team != mine.team)
            dissenter = other;
        *routes &= (uint8_t)named[other].routes;
    }
    free(named);
    return dissenter;
}

static gda_status take_slot(gda_world *world, gda_shmem_ctx handle, gda_team parent,
                            struct gda_team_shape shape, bool valid, uint8_t routes, gda_team *team)
{
    bool member = valid && gda_rank_of_pe(shape, world->env.my_pe) >= 0;
    size_t slots = gda_team_slot_count(world);

    /* Another thread's split may claim the slot first. The two then try different ones. */
    for (unsigned skip = 0;; skip = gda_team_unpack(parent).slot) {
        struct slot_vote vote = {.valid = valid};
        bool claimed;
        gda_status status;
        int slot;

        for (size_t i = 0; i < slots; i++)
            vote.free[i / 8] |= (uint8_t)((!member || gda_team_slot_is_free(world, i)) << i % 8);
        status = agree(world, handle, parent, &vote, 2 + slots / 8);
        if (status != GDA_OK)
            return status;
        if (!vote.valid || !valid)
            return gda_fail(GDA_ERR_INVALID, "another PE's arguments to the split are wrong. "
                                             "See the error on that PE");
        slot = choose_slot(&vote, slots, skip);
        if (slot < 0)
            return gda_fail(
                GDA_ERR_NO_MEMORY, "there is no room for another team beside the %zu allowed. %s",
                slots - GDA_FIRST_FREE_SLOT,
                world->settings.heap_size ? "Destroy one, or raise ROCSHMEM_MAX_NUM_TEAMS"
                                          : "Give the world a heap");
        shape.slot = (unsigned)slot;
        vote.valid = claimed = !member || gda_team_claim_slot(world, gda_team_pack(shape));
        status = agree(world, handle, parent, &vote, 1);
        if (status == GDA_OK && vote.valid) {
            *team = member ? gda_team_pack(shape) : GDA_TEAM_INVALID;
            return member ? gda_team_open_slot(world, *team, routes) : GDA_OK;
        }
        if (member && claimed)
            gda_team_release_slot(world, gda_team_pack(shape));
        if (status != GDA_OK)
            return status;
    }
}

/* `reports` says whether this PE is the one to tell the user of a failure. */
static gda_status split(gda_world *world, gda_shmem_ctx handle, gda_team parent, int start,
                        int stride, int size, gda_team *team, bool *reports)
{
    struct gda_team_shape of_parent = gda_shape_of(&world->sides[GDA_SIDE_HOST].ctx, parent);
    struct gda_team_shape shape = {0};
    gda_status status;
    uint8_t routes;
    int dissenter;
    bool valid;

    GDA_LOG_CALL("team_split(parent %p, start %d, stride %d, size %d)", (void *)parent, start,
                 stride, size);
    if (team)
        *team = GDA_TEAM_INVALID;
    /* Non-members of an earlier split commonly pass on the handle that it gave them. */
    *reports = parent;
    if (world->env.n_pes > GDA_MAX_TEAM_PES)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "a job of more than %d PEs cannot split teams. Use the world",
                        GDA_MAX_TEAM_PES);
    if (!gda_team_exists(world, parent))
        return gda_fail(GDA_ERR_INVALID,
                        "the parent of a split is no team of this PE. Pass one that exists");
    valid = team && sub_shape(world, of_parent, start, stride, size, &shape);
    dissenter = find_dissenter(handle, world, parent, shape, valid, &routes);
    status = take_slot(world, handle, parent, shape, valid && dissenter < 0, routes, team);
    if (dissenter >= 0)
        return gda_fail(GDA_ERR_INVALID,
                        "cannot split: PE %d of the parent names a team with PE %d in it, which "
                        "names another. Name the same team on all its members",
                        gda_rank_of_pe(of_parent, world->env.my_pe), dissenter);
    if (!valid)
        return gda_fail(GDA_ERR_INVALID,
                        "cannot split start %d, stride %d and size %d from a team of %d. Name "
                        "distinct members of the parent, and a place for the new team",
                        start, stride, size, of_parent.size);
    *reports = status == GDA_ERR_NO_MEMORY ? of_parent.start == world->env.my_pe
                                           : status != GDA_ERR_INVALID;
    return status;
}

gda_status gda_team_split(gda_world *world, gda_team parent, int start, int stride, int size,
                          gda_team *team)
{
    bool reports;

    if (gda_check_world(world, "gda_team_split") != GDA_OK)
        return GDA_ERR_INVALID;
    return split(world, (gda_shmem_ctx){gda_world_ctx(world), NULL}, parent, start, stride, size,
                 team, &reports);
}

int gda_shmem_team_split(gda_shmem_ctx handle, gda_team parent, int start, int stride, int size,
                         gda_team *team)
{
    gda_world *world = gda_world_of(gda_shmem_context(handle, GDA_OP_TEAM)->state);
    bool reports;

    if (split(world, handle, parent, start, stride, size, team, &reports) == GDA_OK)
        return 0;
    if (reports)
        gda_log(GDA_LOG_WARN, "%s", gda_last_error());
    return 1;
}

int gda_shmem_team_split_2d(gda_shmem_ctx handle, gda_team parent, int xrange, gda_team *x,
                            gda_team *y)
{
    int size = gda_shmem_team_n_pes(handle, parent), me = gda_shmem_team_my_pe(handle, parent);
    int width = xrange < size ? xrange : size, column, row;

    if (y)
        *y = GDA_TEAM_INVALID;
    if (width < 1)
        return gda_shmem_team_split(handle, parent, 0, 1, width, x); /* refused, on every PE */
    column = me % width;
    row = me - column;
    if (gda_shmem_team_split(handle, parent, row, 1, size - row < width ? size - row : width, x))
        return 1;
    if (!gda_shmem_team_split(handle, parent, column, width, (size - column + width - 1) / width,
                              y))
        return 0;
    gda_shmem_team_destroy(handle, *x);
    *x = GDA_TEAM_INVALID;
    return 1;
}

/* Needs no barrier: nothing is under way to the slot, and the next split is one. */
gda_status gda_team_destroy(gda_world *world, gda_team team)
{
    const struct gda_device *device;
    struct gda_stream_buffer buffer;
    gda_status status = GDA_OK;

    GDA_LOG_CALL("team_destroy(%p)", (void *)team);
    if (gda_check_world(world, "gda_team_destroy") != GDA_OK)
        return GDA_ERR_INVALID;
    if (!team || team == GDA_TEAM_WORLD || team == GDA_TEAM_SHARED)
        return GDA_OK;
    if (!gda_team_exists(world, team))
        return gda_fail(GDA_ERR_INVALID,
                        "the team to destroy does not exist. Destroy each team once");
    for (unsigned id = 0; id < GDA_SIDES && status == GDA_OK; id++) {
        const struct gda_side *side = &world->sides[id];

        device = side->control->memory.device;
        status = device->clear(device, gda_slot_of(&side->ctx, gda_team_unpack(team)),
                               gda_team_slot_bytes(world->env.n_pes));
    }
    device = world->heap.mr->memory.device;
    buffer = gda_stream_buffer_of(world, gda_team_unpack(team).slot);
    if (status == GDA_OK)
        status = device->clear(device, buffer.base, buffer.head_bytes + buffer.ll_bytes);
    if (status == GDA_OK)
        gda_team_release_slot(world, team);
    return status;
}

void gda_shmem_team_destroy(gda_shmem_ctx handle, gda_team team)
{
    gda_world *world = gda_world_of(gda_shmem_context(handle, GDA_OP_TEAM)->state);

    gda_shmem_escalate_last_error(world, gda_team_destroy(world, team));
}

/* With no members if this PE has no such team. */
static struct gda_team_shape shape_in(const gda_world *world, const uint64_t *team)
{
    if (!gda_world_exists(world) || !gda_team_exists(world, team))
        return (struct gda_team_shape){0};
    return gda_shape_of(&world->sides[GDA_SIDE_HOST].ctx, team);
}

int gda_team_rank(const gda_world *world, gda_team team)
{
    return gda_world_exists(world) ? gda_rank_of_pe(shape_in(world, team), world->env.my_pe) : -1;
}

int gda_team_size(const gda_world *world, gda_team team)
{
    int size = shape_in(world, team).size;

    return size ? size : -1;
}

int gda_team_pe(const gda_world *world, gda_team team, int rank)
{
    return gda_pe_of_rank(shape_in(world, team), rank);
}
