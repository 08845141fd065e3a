#ifndef CORE_WORLD_PEER_ATOMICS_H
#define CORE_WORLD_PEER_ATOMICS_H

#include "world.h"

/*
 * Collective, for a job on one host. Fails on all PEs, with the reason, unless the atomics of each
 * PE's device work on every mapped heap.
 */
gda_status gda_check_peer_atomics(const gda_world *world);

#endif
