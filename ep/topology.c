/* Chooses, for each pair of ranks, the rank that holds one's tokens for the other. */
#include "state.h"

#include <gdashmem/info.h>
#include <stdlib.h>

/* An island is the ranks that map each other: a host, or without ipc a single rank. */
struct island_member {
    unsigned island, place; /* counted in the order of ranks */
    unsigned size, first;   /* of the island; `first` indexes `by_island` */
    unsigned bays_taken;    /* by the island whose senders are being placed */
};

struct islands {
    struct island_member *members;
    unsigned *by_island;
    unsigned count, largest, smallest;
    bool is_by_host;
};

static bool maps_its_host(gda_world *world)
{
    return strcmp(gda_provider_name(world, gda_my_pe(gda_world_ctx(world))), "ipc") == 0;
}

static void find_islands(gda_world *world, unsigned ranks, struct islands *islands)
{
    struct island_member *members = islands->members;
    unsigned filled = 0;

    islands->smallest = ranks;
    /* The lowest rank's entry counts its island. */
    for (unsigned rank = 0; rank < ranks; rank++) {
        unsigned lowest = islands->is_by_host ? (unsigned)gda_host_of(world, (int)rank) : rank;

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

static gda_status refuse_direct(const struct islands *islands, unsigned from, unsigned to)
{
    const char *why =
        islands->is_by_host && islands->largest > 1
            ? "which GDA_EP_ROUTE_DIRECT needs. Leave config.route at GDA_EP_ROUTE_AUTO"
        : islands->is_by_host ? "and no rank shares a host with them. Name one in the other's peers"
                              : "and no rank can forward without ipc. Add it to ROCSHMEM_PROVIDER";

    return gda_fail(GDA_ERR_NOT_CONNECTED,
                    "ranks %u and %u are not connected, %s, or set ROCSHMEM_PEERS=all", from, to,
                    why);
}

static gda_status check_direct(const struct islands *islands, struct ep_links links, unsigned ranks)
{
    for (unsigned from = 0; from < ranks && links.bits; from++)
        for (unsigned to = 0; to < ranks; to++)
            if (!ep_are_linked(links, from, to))
                return refuse_direct(islands, from, to);
    return GDA_OK;
}

/*
 * The sender's holder in the receiver's island: the member in its own place, or else the next one
 * that it reaches and that has a bay left for its island. Gives `ranks` if there is none.
 */
static unsigned choose_holder(const struct islands *islands, struct ep_links links, unsigned from,
                              const struct island_member *receiver, unsigned ranks)
{
    for (unsigned step = 0; step < receiver->size; step++) {
        unsigned place = (islands->members[from].place + step) % receiver->size;
        unsigned rank = islands->by_island[receiver->first + place];

        if (ep_are_linked(links, from, rank) &&
            islands->members[rank].bays_taken < bays_for_each_island(islands))
            return rank;
    }
    return ranks;
}

/* Finds one rank's holders in all other islands, and notes those that concern `me`. */
static gda_status place_sender(struct islands *islands, struct ep_links links, unsigned from,
                               unsigned me, unsigned ranks, struct ep_peer *peers)
{
    struct island_member *members = islands->members;
    unsigned first_bay = members[from].island * bays_for_each_island(islands);

    for (unsigned first = 0; first < ranks; first += members[islands->by_island[first]].size) {
        const unsigned *receivers = &islands->by_island[first];
        const struct island_member *receiver = &members[*receivers];
        unsigned holder = from, bay = first_bay;

        if (receiver->island != members[from].island) {
            holder = choose_holder(islands, links, from, receiver, ranks);
            if (holder == ranks)
                return gda_fail(GDA_ERR_NOT_CONNECTED,
                                "rank %u has no peer of its own on the host of rank %u, to forward "
                                "its tokens there. Give the group the same rails on each host, or "
                                "set ROCSHMEM_PEERS=all",
                                from, *receivers);
            bay += members[holder].bays_taken++;
        }
        if (receiver->island == members[me].island) {
            peers[from].holder_in = holder;
            peers[from].bay_in = bay;
        }
        for (unsigned i = 0; i < receiver->size && from == me; i++) {
            peers[receivers[i]].holder_out = holder;
            peers[receivers[i]].bay_out = bay;
        }
    }
    return GDA_OK;
}

/* Each rank places all senders, so all find the same holders, or the same fault. */
static gda_status route_on_rails(struct islands *islands, struct ep_links links, unsigned me,
                                 unsigned ranks, struct ep_peer *peers)
{
    gda_status status = GDA_OK;

    for (unsigned i = 0; i < ranks && status == GDA_OK; i++) {
        unsigned from = islands->by_island[i];

        for (unsigned rank = 0; rank < ranks && islands->members[from].place == 0; rank++)
            islands->members[rank].bays_taken = 0;
        status = place_sender(islands, links, from, me, ranks, peers);
    }
    return status;
}

/*
 * Queues take turns among the NICs. A rail's ranks are a host's size apart, so the low bits that
 * they share are left out of the choice.
 */
static unsigned find_queue_shift(const struct ep_topology *topology, unsigned me)
{
    unsigned differences = 0;

    for (unsigned i = 0; i < topology->guest_count; i++)
        differences |= topology->guests[i] ^ me;
    return differences ? (unsigned)__builtin_ctz(differences) : 0;
}

static gda_status assign_holders(struct islands *islands, gda_ep_route route, struct ep_links links,
                                 unsigned me, unsigned ranks, struct ep_topology *topology)
{
    gda_status status;
    bool is_direct;

    topology->has_network = islands->count > 1;
    topology->relays = topology->has_network && route == GDA_EP_ROUTE_RAIL && islands->largest > 1;
    is_direct = topology->has_network && !topology->relays;
    topology->bays = is_direct ? ranks : islands->count * bays_for_each_island(islands);
    status = is_direct ? check_direct(islands, links, ranks)
                       : route_on_rails(islands, links, me, ranks, topology->peers);
    for (unsigned rank = 0; rank < ranks && status == GDA_OK; rank++) {
        bool is_mapped = islands->members[rank].island == islands->members[me].island;

        topology->is_mapped[rank] = is_mapped;
        if (is_direct)
            topology->peers[rank] = (struct ep_peer){.holder_in = is_mapped ? rank : me,
                                                     .bay_in = rank,
                                                     .holder_out = is_mapped ? me : rank,
                                                     .bay_out = me};
        if (!is_mapped && topology->peers[rank].holder_in == me)
            topology->guests[topology->guest_count++] = rank;
    }
    topology->queue_shift = find_queue_shift(topology, me);
    return status;
}

gda_status ep_topology_find(gda_world *world, gda_ep_route route, struct ep_links links,
                            struct ep_topology *topology)
{
    const gda_ctx *ctx = gda_world_ctx(world);
    unsigned me = (unsigned)gda_my_pe(ctx), ranks = (unsigned)gda_n_pes(ctx);
    struct islands islands = {.members = calloc(ranks, sizeof(*islands.members)),
                              .by_island = calloc(ranks, sizeof(*islands.by_island)),
                              .is_by_host = maps_its_host(world)};
    gda_status status;

    *topology = (struct ep_topology){.peers = calloc(ranks, sizeof(*topology->peers)),
                                     .is_mapped = calloc(ranks, sizeof(*topology->is_mapped)),
                                     .guests = calloc(ranks, sizeof(*topology->guests))};
    if (islands.members && islands.by_island && topology->peers && topology->is_mapped &&
        topology->guests) {
        find_islands(world, ranks, &islands);
        status = assign_holders(&islands, route, links, me, ranks, topology);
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
