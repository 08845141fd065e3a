/* Which NIC is nearest, by the host's PCIe tree. */
#ifndef PROVIDERS_COMMON_TOPOLOGY_H
#define PROVIDERS_COMMON_TOPOLOGY_H

#include <gdashmem/provider.h>

enum {
    GDA_MAX_PORTS = 64,
};

/* A usable port, as a place in the host. */
struct gda_place {
    char pci_address[16]; /* empty if unknown */
    bool is_routable;     /* such a port beats any nearer one that is not */
    unsigned merit;       /* decides among equally near ones */
};

/*
 * The position of the port for this PE: the nearest to its GPU, or on the cpu device to its cores.
 * GPUs that have the same nearest ports take them in turn; PEs do where there is no GPU to go by.
 */
unsigned gda_nearest_place(const struct gda_provider_env *env, const struct gda_place *places,
                           unsigned count);

#endif
