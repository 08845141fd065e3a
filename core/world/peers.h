/*
 * Which PEs get network queues. Each PE names its peers, and two are connected if either names the
 * other. A PE's rail is the PEs that have its local rank on their hosts.
 */
#ifndef CORE_WORLD_PEERS_H
#define CORE_WORLD_PEERS_H

#include <gdashmem/types.h>

struct gda_peers {
    const int *listed; /* from the options, and valid only during init */
    size_t listed_count;
    bool *connected; /* by PE, this one included */
    bool is_partial; /* some pair of PEs is not connected; the same on all */
};

/* Collective, once the PEs know their hosts. */
gda_status gda_peers_choose(gda_world *world);
void gda_peers_destroy(gda_world *world);

#endif
