/* Chooses, for each pair of ranks, the rank that holds one's tokens for the other. */
#include "state.h"

#include <gdashmem/info.h>
#include <stdlib.h>

/* An island is the ranks that map each other: a host, or without ipc a single rank. */
struct island_member {
    unsigned island, place; /* counted in the order of ranks */
    unsigned size, first;   /* of the island; `first` indexes `by_island` */
};

struct islands {
    struct island_member *members;
    unsigned *by_island;
    unsigned count, largest, smallest;
};

static bool maps_its_host(gda_world *world)
{
    return strcmp(gda_provider_name(world, gda_my_pe(gda_world_ctx(world))), "ipc") == 0;
}

static void find_islands(gda_world *world, unsigned ranks, struct islands *islands)
{
    struct island_member *members = islands->members;
    bool is_by_host = maps_its_host(world);
    unsigned filled = 0;

    islands->smallest = ranks;
    /* The lowest rank's entry counts its island. */
    for (unsigned rank = 0; rank < ranks; rank++) {
        unsigned lowest = is_by_host ? (unsigned)gda_host_of(world, (int)rank) : rank;

        members[rank].island = lowest == rank ? islands->count++ : members[lowest].island;
        members[rank].place = members[lowest].size++;
        members[rank].first = lowest;
    }
    for (unsigned rank = 0; rank < ranks; rank++) {
        struct island_member *member = &members[rank];

        if (member->place == 0) {
            member->first = filled;
            filled += member->size;
        } else {
            member->size = members[member->first].size;
            member->first = members[member->first].first;
        }
        islands->by_island[member->first + member->place] = rank;
        islands->largest = member->size > islands->largest ? member->size : islands->largest;
        islands->smallest = member->size < islands->smallest ? member->size : islands->smallest;
    }
}

/* Where hosts differ in size, a rank of a small one holds for several of a large one. */
static unsigned bays_for_each_island(const struct islands *islands)
{
    return (islands->largest + islands->smallest - 1) / islands->smallest;
}

static void find_holder(const struct islands *islands, bool is_direct, unsigned from, unsigned to,
                        uint32_t *holder, uint32_t *bay)
{
    const struct island_member *sender = &islands->members[from], *receiver = &islands->members[to];

    GDA_ASSUME(receiver->size > 0);
    if (sender->island == receiver->island)
        *holder = from;
    else if (is_direct)
        *holder = to;
    else
        *holder = islands->by_island[receiver->first + sender->place % receiver->size];
    *bay = is_direct
               ? from
               : sender->island * bays_for_each_island(islands) + sender->place / receiver->size;
}

static void assign_holders(const struct islands *islands, bool wants_rail, unsigned me,
                           unsigned ranks, struct ep_topology *topology)
{
    bool is_direct;

    topology->has_network = islands->count > 1;
    topology->relays = topology->has_network && wants_rail && islands->largest > 1;
    is_direct = topology->has_network && !topology->relays;
    topology->bays = is_direct ? ranks : islands->count * bays_for_each_island(islands);
    for (unsigned rank = 0; rank < ranks; rank++) {
        struct ep_peer *peer = &topology->peers[rank];

        find_holder(islands, is_direct, rank, me, &peer->holder_in, &peer->bay_in);
        find_holder(islands, is_direct, me, rank, &peer->holder_out, &peer->bay_out);
        topology->is_mapped[rank] = islands->members[rank].island == islands->members[me].island;
        if (!topology->is_mapped[rank] && peer->holder_in == me)
            topology->guests[topology->guest_count++] = rank;
    }
}

gda_status ep_topology_find(gda_world *world, const struct gda_ep_config *config,
                            struct ep_topology *topology)
{
    const gda_ctx *ctx = gda_world_ctx(world);
    unsigned me = (unsigned)gda_my_pe(ctx), ranks = (unsigned)gda_n_pes(ctx);
    struct islands islands = {.members = calloc(ranks, sizeof(*islands.members)),
                              .by_island = calloc(ranks, sizeof(*islands.by_island))};
    bool wants_rail = config->route == GDA_EP_ROUTE_RAIL ||
                      (config->route == GDA_EP_ROUTE_AUTO && config->mode == GDA_EP_PREFILL);
    gda_status status = GDA_OK;

    *topology = (struct ep_topology){.peers = calloc(ranks, sizeof(*topology->peers)),
                                     .is_mapped = calloc(ranks, sizeof(*topology->is_mapped)),
                                     .guests = calloc(ranks, sizeof(*topology->guests))};
    if (islands.members && islands.by_island && topology->peers && topology->is_mapped &&
        topology->guests) {
        find_islands(world, ranks, &islands);
        assign_holders(&islands, wants_rail, me, ranks, topology);
    } else {
        status = gda_out_of_memory();
    }
    free(islands.members);
    free(islands.by_island);
    return status;
}

void ep_topology_free(struct ep_topology *topology)
{
    free(topology->peers);
    free(topology->is_mapped);
    free(topology->guests);
}
