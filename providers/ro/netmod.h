/*
 * A netmod (network module) moves messages between proxies: mpi.c or libfabric.c. Its plug-in
 * exports the table below as `gda_netmod`. A lane is a message tag: messages from one PE with one
 * lane match the receives posted for that lane, in order. One thread at a time makes calls.
 */
#ifndef PROVIDERS_RO_NETMOD_H
#define PROVIDERS_RO_NETMOD_H

#include <gdashmem/provider.h>

enum {
    GDA_ANY_PE = -1,
    GDA_MAX_TRANSFERS = 96, /* under way at once */
};

/* One send or receive. */
struct gda_transfer {
    void *scratch[8]; /* for the netmod; first, so that it can be libfabric's fi_context2 */
    void *owner;      /* the proxy's packet; null once the proxy has given the transfer up */
    void *data;
    size_t bytes;
    int pe;
    unsigned lane;
    bool failed; /* set when it finishes */
};

struct gda_netmod_address {
    GDA_ALIGNED(8) uint8_t bytes[80];
};

struct gda_netmod_ops {
    unsigned abi; /* GDA_DEVICE_ABI */

    /* As in struct gda_provider_ops, but probe is optional. Most transfers use `packets`. */
    gda_status (*probe)(const struct gda_provider_env *env, char *found, size_t size);
    gda_status (*open)(const struct gda_provider_env *env, void *packets, size_t bytes, void **self,
                       struct gda_netmod_address *address);
    gda_status (*connect)(void *self, const struct gda_netmod_address *addresses);

    /* Abandons all transfers. False if the network may still touch the packets. */
    bool (*close)(void *self);

    /*
     * Whether transfers may use any memory of the host, or of a GPU. If so, a receive can name its
     * sender, and no call says GDA_AGAIN.
     */
    bool (*reaches)(void *self, gda_device_kind kind);

    /* GDA_AGAIN if there is no room yet. */
    gda_status (*send)(void *self, struct gda_transfer *transfer);
    gda_status (*receive)(void *self, struct gda_transfer *transfer);

    /* Makes progress, and lists the transfers that have finished. */
    unsigned (*poll)(void *self, struct gda_transfer *finished[GDA_MAX_TRANSFERS]);

    /* Optional. Fails after an error that belongs to no transfer. Any message may have been lost.
     */
    gda_status (*check)(void *self);
};

#endif
