/*
 * One thread for all worlds, that acts for kernels, which cannot end the process, and on notices
 * from other PEs. When a peer dies it ends the job, or with errors returned fails the QPs to that
 * peer.
 */
#ifndef CORE_HEALTH_MONITOR_H
#define CORE_HEALTH_MONITOR_H

#include "world/world.h"

gda_status gda_monitor_start(gda_world *world);
void gda_monitor_stop(gda_world *world);

#endif
