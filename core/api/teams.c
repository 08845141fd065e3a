/*
 * Splitting and destroying teams. A team needs one slot that is free on all of its members, and
 * disjoint teams may share one. A free slot is all zeros.
 */
#include "world/teams.h"
#include "default_world.h"
#include "health/abort.h"
#include "world/registry.h"
#include "world/transports.h"

#include <gdashmem/internal/api/collective_ops.h>
#include <gdashmem/internal/coll/barrier.h>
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

static int warn(void)
{
    gda_log(GDA_LOG_WARN, "%s", gda_last_error());
    return 1;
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

/* Collective on the parent. Whether every member of the team that this PE names also names it. */
static bool members_agree(gda_shmem_ctx handle, gda_world *world, gda_team parent,
                          struct gda_team_shape shape, bool valid)
{
    struct gda_team_shape all = gda_shape_of(&world->sides[GDA_SIDE_HOST].ctx, parent);
    gda_team mine, *named = (gda_team *)calloc((size_t)all.size, sizeof(*named));

    if (!named) {
        gda_out_of_memory();
        gda_end_job(world, gda_last_error());
    }
    shape.mapped = false; /* it differs between hosts */
    mine = valid ? gda_team_pack(shape) : GDA_TEAM_INVALID;
    valid &= !gda_shmem_fcollect(handle, parent, (void *)named, (const void *)&mine, sizeof(mine),
                                 GDA_THREAD);
    for (int rank = 0; valid && rank < shape.size; rank++) {
        int other = gda_rank_of_pe(all, gda_pe_of_rank(shape, rank));

        valid = named[other] == mine;
        /* A PE with invalid arguments has reported them itself. */
        if (!valid && named[other])
            gda_log(GDA_LOG_WARN,
                    "cannot split: PE %d of the parent names a team with PE %d in it, which names "
                    "another. Name the same team on all its members",
                    gda_rank_of_pe(all, world->env.my_pe), other);
    }
    free((void *)named);
    return valid;
}

/* Collectives on either side refuse a team whose slot does not hold its handle. */
static gda_status open_slot(const gda_world *world, const uint64_t *team)
{
    uint64_t bits = (uintptr_t)team;
    gda_status status = GDA_OK;

    for (unsigned id = 0; id < GDA_SIDES && status == GDA_OK; id++) {
        const struct gda_side *side = &world->sides[id];
        const struct gda_device *device = side->control->memory.device;

        status = device->copy(device, &gda_slot_of(&side->ctx, gda_team_unpack(team))->team, &bits,
                              sizeof(bits));
    }
    return status;
}

static int split(gda_shmem_ctx handle, gda_world *world, gda_team parent,
                 struct gda_team_shape shape, bool valid, gda_team *team)
{
    bool member = valid && gda_rank_of_pe(shape, world->env.my_pe) >= 0;
    size_t slots = gda_team_slot_count(world);

    /* Another thread's split may claim the slot first. The two then try different ones. */
    for (unsigned skip = 0;; skip = gda_team_unpack(parent).slot) {
        struct slot_vote vote = {.valid = valid};
        uint8_t claimed, all_claimed;
        int slot;

        for (size_t i = 0; i < slots; i++)
            vote.free[i / 8] |= (uint8_t)((!member || gda_team_slot_is_free(world, i)) << i % 8);
        if (gda_shmem_reduce(handle, parent, &vote, &vote, 2 + slots / 8, all_agree, false,
                             GDA_THREAD) ||
            !vote.valid || !valid)
            return 1;
        slot = choose_slot(&vote, slots, skip);
        if (slot < 0) {
            gda_fail(GDA_ERR_NO_MEMORY,
                     "there is no room for another team beside the %zu allowed. "
                     "Destroy one, or raise ROCSHMEM_MAX_NUM_TEAMS",
                     slots - GDA_FIRST_FREE_SLOT);
            return gda_shmem_team_my_pe(handle, parent) == 0 ? warn() : 1;
        }
        shape.slot = (unsigned)slot;
        claimed = !member || gda_team_claim_slot(world, gda_team_pack(shape));
        if (gda_shmem_reduce(handle, parent, &all_claimed, &claimed, 1, all_agree, false,
                             GDA_THREAD))
            return 1;
        if (all_claimed) {
            *team = member ? gda_team_pack(shape) : GDA_TEAM_INVALID;
            gda_shmem_escalate_last_error(world, member ? open_slot(world, *team) : GDA_OK);
            return 0;
        }
        if (member && claimed)
            gda_team_release_slot(world, gda_team_pack(shape));
    }
}

static bool may_split(const gda_world *world, const uint64_t *parent)
{
    if (world->env.n_pes > GDA_MAX_TEAM_PES)
        gda_fail(GDA_ERR_UNSUPPORTED, "a job of more than %d PEs cannot split teams. Use the world",
                 GDA_MAX_TEAM_PES);
    else if (gda_team_exists(world, parent))
        return true;
    else
        gda_fail(GDA_ERR_INVALID,
                 "the parent of a split is no team of this PE. Pass one that exists");
    /* Non-members of an earlier split commonly pass on the handle that it gave them. */
    if (parent)
        warn();
    return false;
}

int gda_shmem_team_split(gda_shmem_ctx handle, gda_team parent, int start, int stride, int size,
                         gda_team *team)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_TEAM);
    gda_world *world = gda_world_of(ctx->state);
    struct gda_team_shape shape = {0};
    bool valid;

    GDA_LOG_CALL("team_split(parent %p, start %d, stride %d, size %d)", (void *)parent, start,
                 stride, size);
    if (team)
        *team = GDA_TEAM_INVALID;
    if (!may_split(world, parent))
        return 1;
    valid = team && sub_shape(world, gda_shape_of(ctx, parent), start, stride, size, &shape);
    if (!valid) {
        gda_fail(GDA_ERR_INVALID,
                 "cannot split start %d, stride %d and size %d from a team of %d. Name "
                 "distinct members of the parent, and a place for the new team",
                 start, stride, size, gda_shape_of(ctx, parent).size);
        warn();
    }
    valid = members_agree(handle, world, parent, shape, valid) && team;
    return split(handle, world, parent, shape, valid, team);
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
void gda_shmem_team_destroy(gda_shmem_ctx handle, gda_team team)
{
    const gda_ctx *ctx = gda_shmem_context(handle, GDA_OP_TEAM);
    gda_world *world = gda_world_of(ctx->state);
    gda_status status = GDA_OK;

    GDA_LOG_CALL("team_destroy(%p)", (void *)team);
    if (!team || team == GDA_TEAM_WORLD || team == GDA_TEAM_SHARED)
        return;
    if (!gda_team_exists(world, team)) {
        gda_shmem_escalate_last_error(world, gda_fail(GDA_ERR_INVALID,
                                                      "the team to destroy does not exist. "
                                                      "Destroy each team once"));
        return;
    }
    for (unsigned id = 0; id < GDA_SIDES && status == GDA_OK; id++) {
        const struct gda_side *side = &world->sides[id];
        const struct gda_device *device = side->control->memory.device;

        status = device->clear(device, gda_slot_of(&side->ctx, gda_team_unpack(team)),
                               gda_team_slot_bytes(world->env.n_pes));
    }
    gda_shmem_escalate_last_error(world, status);
    if (status == GDA_OK)
        gda_team_release_slot(world, team);
}
