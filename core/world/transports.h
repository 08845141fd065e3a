/* A world's transports: the providers that it has open, with their QPs and registrations. */
#ifndef CORE_WORLD_TRANSPORTS_H
#define CORE_WORLD_TRANSPORTS_H

#include "world.h"

struct gda_transport {
    const struct gda_provider_ops *ops; /* null if the job does not use this transport */
    int provider;
    struct gda_provider_env env; /* the world's, with this transport's NIC */
    void *self;
    struct gda_queue_set sets[GDA_SIDES];
    gda_qp *staged[GDA_SIDES]; /* what the sets point to: by PE, and then by index */
};

/* Collective. Tries the providers in the user's order until every PE can be reached. */
gda_status gda_transports_open(gda_world *world);
void gda_transports_close(gda_world *world);

/*
 * Registers a region with every transport, and sets its keys. For a symmetric region the call is
 * collective, and sets the peers' addresses and keys too. After a failure nothing is registered.
 */
gda_status gda_transports_register(gda_world *world, struct gda_mr *mr);

/* Not collective: the caller sees to it that no PE still uses the region. */
void gda_transports_deregister(gda_world *world, struct gda_mr *mr);

/* Tells the providers that a PE has died, so that they hold nothing for it. */
void gda_transports_lose_peer(gda_world *world, int pe);

static inline bool gda_has_network(const gda_world *world)
{
    return world->transports[GDA_TRANSPORT_NETWORK].ops;
}

/* As a mask of their ids. */
static inline unsigned gda_providers_in_use(const gda_world *world)
{
    unsigned providers = 0;

    for (const struct gda_transport *transport = world->transports;
         transport < world->transports + world->transport_count; transport++)
        providers |= transport->ops ? 1u << transport->provider : 0;
    return providers;
}

/* The transport that carries data to a PE. */
static inline unsigned gda_transport_to(const gda_world *world, int pe)
{
    return world->transports[GDA_TRANSPORT_LOCAL].ops && gda_is_on_my_host(world, pe)
               ? GDA_TRANSPORT_LOCAL
               : GDA_TRANSPORT_NETWORK;
}

/*
 * Whether a side has network queues to a PE. It always has them to its own, for flushes. To another
 * mapped peer they carry only atomics, and regions that cannot be mapped.
 */
static inline bool gda_has_network_queues(const gda_world *world, enum gda_side_id side, int pe)
{
    if (pe == world->env.my_pe)
        return true;
    if (gda_transport_to(world, pe) == GDA_TRANSPORT_LOCAL &&
        world->settings.local_atomics == GDA_ATOMICS_BY_DEVICE)
        return false;
    return world->peers.connected[pe] && (side == GDA_SIDE_KERNELS || world->settings.host_queues);
}

static inline unsigned gda_nic_of_queue(const gda_world *world, unsigned index)
{
    return index % world->transports[GDA_TRANSPORT_NETWORK].env.nic_count;
}

/* The same for one index. What goes to a mapped peer takes only the first NIC. */
static inline bool gda_has_network_queue(const gda_world *world, enum gda_side_id side, int pe,
                                         unsigned index)
{
    return gda_has_network_queues(world, side, pe) &&
           (pe == world->env.my_pe || gda_transport_to(world, pe) != GDA_TRANSPORT_LOCAL ||
            gda_nic_of_queue(world, index) == 0);
}

static inline bool gda_reaches(const gda_world *world, enum gda_side_id side, int pe)
{
    return gda_transport_to(world, pe) == GDA_TRANSPORT_LOCAL ||
           gda_has_network_queues(world, side, pe);
}

/* Whether atomics to a mapped peer must take the network, so that they meet those of other hosts.
 */
static inline bool gda_diverts_atomics(const gda_world *world)
{
    return gda_has_network(world) && world->settings.local_atomics == GDA_ATOMICS_BY_NIC;
}

/* Whether another process maps this one's symmetric memory. */
static inline bool gda_peers_map_memory(const gda_world *world)
{
    const struct gda_provider_ops *network = world->transports[GDA_TRANSPORT_NETWORK].ops;

    return world->env.local_pes > 1 &&
           (world->transports[GDA_TRANSPORT_LOCAL].ops || (network && network->maps_peers));
}

#endif
