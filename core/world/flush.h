/*
 * Decides whether kernels flush a NIC's writes before they use them, and marks their QPs if so. The
 * flush itself is gda_flush_nic_writes, in the queue engine.
 */
#ifndef CORE_WORLD_FLUSH_H
#define CORE_WORLD_FLUSH_H

#include "transports.h"

/* Once the transports are up, and before their queues move to the device. */
void gda_plan_flush(const gda_world *world);

#endif
