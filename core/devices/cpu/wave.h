/*
 * The state that a work-group's scheduler (group.c) shares with its lanes (lanes.c).
 *
 * Each lane is a fiber, and a group's fibers all run on one thread, so nothing here is locked. A
 * lane runs until it needs other lanes or waits for memory. It then parks: it sets its bit in one
 * of its wave's masks, and switches to the scheduler. One pass of the scheduler resumes each ready
 * lane once, which stands for the instructions that a GPU would run for those lanes together.
 */
#ifndef CORE_DEVICES_CPU_WAVE_H
#define CORE_DEVICES_CPU_WAVE_H

#include "fiber.h"
#include "group.h"

#define gda_for_each_lane(index, lanes)                                                            \
    for (gda_lanes rest_ = (lanes), index; rest_ && (index = gda_lowest_bit(rest_), true);         \
         rest_ &= rest_ - 1)

struct wave {
    struct lane *lanes;
    uint64_t convergences; /* how many times gda_active_lanes has been answered */
    gda_lanes live;        /* have not returned from the kernel */

    /* A parked lane is in exactly one of these. */
    gda_lanes ready;      /* runs in the next pass */
    gda_lanes spinning;   /* in gda_relax; runs again in the next step */
    gda_lanes converging; /* in gda_active_lanes */
    gda_lanes exchanging; /* in a match, ballot, shuffle or gda_sync_lanes */
    gda_lanes at_barrier; /* in gda_sync_group */

    /* In lockstep only. */
    gda_lanes stalled;     /* spinning in gda_stall, which holds up the whole wave */
    gda_lanes in_doorbell; /* inside gda_store_doorbell */
    gda_lanes stored_mmio; /* have stored to a register in this pass */
};

struct lane {
    struct gda_cpu_ids ids; /* first, since gda_cpu_lane points here */
    struct gda_cpu_group *group;
    struct wave *wave;
    struct gda_fiber fiber;
    const uint64_t *canary; /* just below the stack */

    /* The arguments and the result of the call in which it is parked. */
    const void *site; /* the return address of gda_active_lanes */
    gda_cpu_exchange kind;
    gda_lanes partners;
    uint64_t value, result;
    unsigned from, spins;

    uint64_t converged_at; /* wave.convergences when gda_active_lanes last returned */
    const uint64_t *mmio;  /* the register, if the lane is in wave.stored_mmio */
};

/* What GDA_GROUP_MEMORY declares: a GPU's shared memory. */
struct group_memory {
    const void *key;
    struct group_memory *next;
    GDA_ALIGNED(64) char data[];
};

struct stacks {
    char *base;
    size_t bytes;
};

struct gda_cpu_group {
    const struct gda_cpu_grid *grid;
    struct gda_fiber scheduler;
    struct stacks stacks;
    struct group_memory *memory;
    uint64_t random; /* 0 without a seed */
    bool failed;
    unsigned wave_count;
    struct wave waves[1024 / 32];
    struct lane lanes[];
};

/* Where each lane's fiber starts. */
void gda_lane_main(void);

/* Sets gda_last_error(), and ends the lane's whole group. */
void gda_lane_fail(const struct lane *lane, const char *message);

#endif
