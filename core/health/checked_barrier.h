/*
 * A barrier over the bootstrap network, for the host's collective calls. It also checks that all
 * PEs made the same call with the same arguments, and names two that differ.
 */
#ifndef CORE_HEALTH_CHECKED_BARRIER_H
#define CORE_HEALTH_CHECKED_BARRIER_H

#include "world/world.h"

enum gda_call {
    GDA_CALL_MALLOC,
    GDA_CALL_FREE,
    GDA_CALL_REGISTER,
    GDA_CALL_UNREGISTER,
    GDA_CALL_BARRIER,
    GDA_CALL_ALLGATHER,
    GDA_CALL_FINALIZE,
};

gda_status gda_checked_barrier(gda_world *world, enum gda_call call, uint64_t first,
                               uint64_t second);

/* The same. `before` is how this PE's part of the call has gone, and a failure fails it on all. */
gda_status gda_agree_and_check(gda_world *world, enum gda_call call, uint64_t first,
                               uint64_t second, gda_status before);

/*
 * A quiet, and then that barrier. If the quiet fails on any PE, the call fails on all, so that none
 * waits and their heaps stay alike.
 */
gda_status gda_quiet_and_check(gda_world *world, enum gda_call call, uint64_t first,
                               uint64_t second);

/* Completes what both sides have posted. A failure follows ROCSHMEM_ON_ERROR. */
gda_status gda_quiet_for_collective(gda_world *world);

#endif
