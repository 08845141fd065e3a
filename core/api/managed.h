/* The managed blocks of <gdashmem/bindings.h>. */
#ifndef CORE_API_MANAGED_H
#define CORE_API_MANAGED_H

#include "world/world.h"

/* Takes the heap's memory from a world that is ending. Collective if all PEs are `together`. */
void gda_managed_outlive(gda_world *world, bool together);

#endif
