#include "routes.h"

#include "transports.h"

static uint64_t host_of(const gda_world *world, struct gda_team_shape shape, unsigned rank)
{
    return world->host_ids[gda_pe_of_rank(shape, (int)rank)];
}

/* Whether each `locals` members that are `step` ranks apart share a host. */
static bool is_grid(const gda_world *world, struct gda_team_shape shape, unsigned locals,
                    unsigned step)
{
    for (unsigned rank = 0; rank < (unsigned)shape.size; rank++)
        if (host_of(world, shape, rank) !=
            host_of(world, shape, rank - rank / step % locals * step))
            return false;
    return true;
}

/* Launchers number PEs host by host, or round robin. */
struct gda_levels gda_find_levels(const gda_world *world, struct gda_team_shape shape)
{
    unsigned members = (unsigned)shape.size,
             rank = (unsigned)gda_rank_of_pe(shape, world->env.my_pe);
    unsigned locals = members < GDA_MAX_LOCALS ? members : GDA_MAX_LOCALS;

    for (; locals > 1 && world->transports[GDA_TRANSPORT_LOCAL].ops; locals--) {
        unsigned hosts = members / locals;

        if (members % locals)
            continue;
        if (is_grid(world, shape, locals, 1))
            return (struct gda_levels){hosts, locals, rank / locals, locals, 1, rank % locals};
        if (is_grid(world, shape, locals, hosts))
            return (struct gda_levels){hosts, 1, rank % hosts, locals, hosts, rank / hosts};
    }
    return (struct gda_levels){members, 1, rank, 1, 1, 0};
}

static uint8_t bit_of(enum gda_team_route route, enum gda_side_id side)
{
    return (uint8_t)(1u << (route * GDA_SIDES + side));
}

static bool reaches_all(const gda_world *world, struct gda_team_shape shape, enum gda_side_id side)
{
    for (int rank = 0; rank < shape.size; rank++)
        if (!gda_reaches(world, side, gda_pe_of_rank(shape, rank)))
            return false;
    return true;
}

/* A forwarder posts WQEs, so no member of its rail may be one that it copies to. */
static bool reaches_rail(const gda_world *world, struct gda_team_shape shape, enum gda_side_id side)
{
    struct gda_levels levels = gda_find_levels(world, shape);

    if (levels.locals == 1 || levels.hosts == 1 ||
        world->transports[GDA_TRANSPORT_NETWORK].ops->write)
        return false;
    for (unsigned host = 0; host < levels.hosts; host++) {
        int pe = gda_pe_of_rank(shape,
                                (int)(host * levels.host_step + levels.local * levels.local_step));

        if (host != levels.host &&
            (gda_is_on_my_host(world, pe) || !gda_has_network_queues(world, side, pe)))
            return false;
    }
    return true;
}

uint8_t gda_possible_routes(const gda_world *world, struct gda_team_shape shape)
{
    uint8_t possible = 0;

    for (enum gda_side_id side = 0; side < GDA_SIDES; side++) {
        bool is_partial = world->sides[side].ctx.partial;

        if (!is_partial || reaches_all(world, shape, side))
            possible |= bit_of(GDA_ROUTE_DIRECT, side);
        if (is_partial && reaches_rail(world, shape, side))
            possible |= bit_of(GDA_ROUTE_RAILS, side);
    }
    return possible;
}

enum gda_team_route gda_choose_route(uint8_t possible, enum gda_side_id side)
{
    if (possible & bit_of(GDA_ROUTE_DIRECT, side))
        return GDA_ROUTE_DIRECT;
    return possible & bit_of(GDA_ROUTE_RAILS, side) ? GDA_ROUTE_RAILS : GDA_ROUTE_NONE;
}
