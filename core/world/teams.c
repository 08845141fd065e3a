#include "teams.h"

#include "routes.h"
#include "transports.h"

#include <gdashmem/internal/coll/barrier.h>
#include <stdatomic.h>
#include <stdlib.h>

/* An array of these, by slot. */
struct gda_teams {
    _Atomic(gda_team) owner; /* null if the slot is free */
    enum gda_team_route routes[GDA_SIDES];
};

gda_team gda_find_shared_team(const gda_world *world)
{
    struct gda_team_shape shape = {0, 1, 0, GDA_SLOT_SHARED, true};
    bool even = world->transports[GDA_TRANSPORT_LOCAL].ops != NULL;

    if (world->env.n_pes > GDA_MAX_TEAM_PES)
        return GDA_TEAM_INVALID;
    for (int pe = 0; pe < world->env.n_pes; pe++) {
        if (!gda_is_on_my_host(world, pe))
            continue;
        if (shape.size == 0)
            shape.start = pe;
        else if (shape.size == 1)
            shape.stride = pe - shape.start;
        even &= pe == shape.start + shape.size++ * shape.stride;
    }
    if (!even)
        shape = (struct gda_team_shape){world->env.my_pe, 1, 1, GDA_SLOT_SHARED, false};
    return gda_team_pack(shape);
}

gda_status gda_teams_create(gda_world *world)
{
    world->teams = calloc(gda_team_slot_count(world), sizeof(*world->teams));
    if (!world->teams)
        return gda_out_of_memory();
    world->teams[GDA_SLOT_WORLD].owner = GDA_TEAM_WORLD;
    world->teams[GDA_SLOT_SHARED].owner = GDA_TEAM_SHARED;
    return GDA_OK;
}

void gda_teams_destroy(gda_world *world)
{
    free(world->teams);
}

/* Collectives on either side refuse a split team whose slot does not hold its handle. */
gda_status gda_team_open_slot(gda_world *world, const uint64_t *team, uint8_t possible)
{
    struct gda_team_shape shape = gda_shape_of(&world->sides[GDA_SIDE_HOST].ctx, team);
    struct gda_team_slot fresh = {
        .team = (uintptr_t)team,
        .routing = {.stride = shape.stride, .levels = gda_find_levels(world, shape)}};
    gda_status status = GDA_OK;

    for (enum gda_side_id id = 0; id < GDA_SIDES && status == GDA_OK; id++) {
        const struct gda_side *side = &world->sides[id];
        const struct gda_device *device = side->control->memory.device;

        fresh.routing.route = world->teams[shape.slot].routes[id] = gda_choose_route(possible, id);
        /* Not the flags, which a faster member may be writing already. */
        status = device->copy(device, gda_slot_of(&side->ctx, shape), &fresh,
                              offsetof(struct gda_team_slot, flags));
    }
    return status;
}

static void keep_common(void *mine, const void *theirs)
{
    *(uint8_t *)mine &= *(const uint8_t *)theirs;
}

gda_status gda_teams_route_world(gda_world *world)
{
    const gda_ctx *ctx = &world->sides[GDA_SIDE_HOST].ctx;
    uint8_t possible;
    gda_status status;

    if (!ctx->partial)
        return GDA_OK;
    possible = gda_possible_routes(world, gda_shape_of(ctx, GDA_TEAM_WORLD));
    status = gda_mesh_combine(world->mesh, &possible, sizeof(possible), keep_common);
    return status == GDA_OK
               ? gda_mesh_agree(world->mesh, gda_team_open_slot(world, GDA_TEAM_WORLD, possible))
               : status;
}

enum gda_team_route gda_team_route(const gda_world *world, const uint64_t *team,
                                   enum gda_side_id side)
{
    return world->teams[gda_shape_of(&world->sides[GDA_SIDE_HOST].ctx, team).slot].routes[side];
}

bool gda_team_exists(const gda_world *world, const uint64_t *team)
{
    unsigned slot = gda_team_unpack(team).slot;

    return team == GDA_TEAM_WORLD || team == GDA_TEAM_SHARED ||
           (team && slot < gda_team_slot_count(world) && world->teams[slot].owner == team);
}

bool gda_team_slot_is_free(const gda_world *world, size_t slot)
{
    return !world->teams[slot].owner;
}

bool gda_team_claim_slot(gda_world *world, gda_team team)
{
    gda_team nobody = NULL;

    return atomic_compare_exchange_strong(&world->teams[gda_team_unpack(team).slot].owner, &nobody,
                                          team);
}

void gda_team_release_slot(gda_world *world, const uint64_t *team)
{
    world->teams[gda_team_unpack(team).slot].owner = NULL;
}
