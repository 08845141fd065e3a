/* The regions of <gdashmem/regions.h>, as init and finalize see them. */
#ifndef CORE_API_MRS_H
#define CORE_API_MRS_H

#include "world/world.h"

/* Collective, before the sides are created. The caller makes the PEs agree on the status. */
gda_status gda_mrs_create(gda_world *world);

/* Releases what the program has left. Call it while the transports are open. */
void gda_mrs_destroy(gda_world *world);

#endif
