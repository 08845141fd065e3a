/*
 * A thread that looks for error CQEs which nobody polls: a PE may put a signal and then wait for an
 * answer that never comes. It is separate from the monitor, because it copies from the GPU, and a
 * runtime can hold up those copies while the program waits for a kernel.
 */
#ifndef CORE_HEALTH_CQ_WATCHDOG_H
#define CORE_HEALTH_CQ_WATCHDOG_H

#include "world/world.h"

/* It runs only if errors are fatal and the job has a network. */
gda_status gda_cq_watchdog_start(gda_world *world);
void gda_cq_watchdog_stop(gda_world *world);

#endif
