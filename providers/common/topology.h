/* Which NICs are nearest, by the host's PCIe tree. */
#ifndef PROVIDERS_COMMON_TOPOLOGY_H
#define PROVIDERS_COMMON_TOPOLOGY_H

#include <gdashmem/provider.h>

enum {
    GDA_MAX_PORTS = 64,
};

/* A usable port, and where it is in the PCIe tree. */
struct gda_place {
    char pci_address[16]; /* empty if unknown */
    bool is_routable;     /* a routable port wins over any that is not, however near */
    bool is_roce;
    unsigned position; /* in the user's own order, from 1, which overrules the rest; or 0 */
    unsigned merit;    /* breaks ties in distance; higher is better */
};

/*
 * Chooses up to `env->nic_count` ports, nearest first to this PE's GPU, or on the cpu device to its
 * cores. GPUs with the same nearest ports are spread over them round-robin. Without a GPU, the
 * host's PEs are. Returns how many indexes it has stored.
 */
unsigned gda_nearest_places(const struct gda_provider_env *env, const struct gda_place *places,
                            unsigned count, unsigned chosen[static GDA_MAX_NICS]);

#endif
