/*
 * How the threads of a wave or a work-group share work. A lane group is a set of lanes in one wave
 * that act together, such as those that post to one QP. Its lowest lane is its leader.
 */
#ifndef GDASHMEM_INTERNAL_BASE_LANES_H
#define GDASHMEM_INTERNAL_BASE_LANES_H

#include <gdashmem/platform.h>

/* The compiler does not see by itself that the upper half is zero in a narrow wave. */
GDA_FN gda_lanes gda_my_lane(void)
{
    return gda_wave_size() == 32 ? 1u << gda_lane_id() : (gda_lanes)1 << gda_lane_id();
}

GDA_FN gda_lanes gda_full_wave(void)
{
    return ~(gda_lanes)0 >> (64 - gda_wave_size());
}

/* The lane group of a caller that is known to be alone. As a constant it removes the shuffles. */
#define GDA_SINGLE_LANE ((gda_lanes)0)

GDA_FN unsigned gda_lane_count(gda_lanes lane_group)
{
    return lane_group ? gda_count_bits(lane_group) : 1;
}

GDA_FN unsigned gda_rank_among(gda_lanes lane_group)
{
    return gda_count_bits(lane_group & (gda_my_lane() - 1));
}

GDA_FN bool gda_leads(gda_lanes lane_group)
{
    return !(lane_group & (gda_my_lane() - 1));
}

GDA_FN void gda_sync_lane_group(gda_lanes lane_group)
{
    if (lane_group)
        gda_sync_lanes(lane_group);
}

GDA_FN uint32_t gda_from_leader32(gda_lanes lane_group, uint32_t value)
{
    return lane_group ? gda_shuffle32(lane_group, value, gda_lowest_bit(lane_group)) : value;
}

GDA_FN uint64_t gda_from_leader(gda_lanes lane_group, uint64_t value)
{
    return lane_group ? gda_shuffle(lane_group, value, gda_lowest_bit(lane_group)) : value;
}

/* The status of the first lane that failed, if any did. */
GDA_FN gda_status gda_common_status(gda_lanes lanes, gda_status status)
{
    gda_lanes failed = gda_ballot(lanes, status != GDA_OK);

    if (!failed)
        return GDA_OK;
    return (gda_status)gda_shuffle32(lanes, (uint32_t)status, gda_lowest_bit(failed));
}

/*
 * Sorts the active lanes into lane groups by key:
 *
 *     for (turns = gda_group_lanes(key); gda_next_turn(&turns);)
 *         if (turns.mine)
 *             work(turns.lane_group);
 *
 * Where a wave runs in lockstep, as on AMD GPUs, a group that waits stops the others, with any
 * slots or buffers that they hold. So there the groups take turns, and elsewhere they all go at
 * once. Every lane stays in the loop to the end: with an early exit the compiler may move the work
 * out of it.
 */
struct gda_turns {
    gda_lanes active, waiting, lane_group;
    bool mine;
};

GDA_FN struct gda_turns gda_group_lanes(uint64_t key)
{
    gda_lanes active = gda_active_lanes();
    struct gda_turns turns = {active, active, gda_match(active, key), false};

    return turns;
}

GDA_FN bool gda_next_turn(struct gda_turns *turns)
{
    gda_lanes next;

    if (!turns->waiting) {
        if (gda_lockstep())
            gda_sync_lanes(turns->active);
        return false;
    }
    if (!gda_lockstep()) {
        turns->mine = true;
        turns->waiting = 0;
        return true;
    }
    next = gda_shuffle(turns->active, turns->lane_group, gda_lowest_bit(turns->waiting));
    turns->mine = next == turns->lane_group;
    turns->waiting &= ~next;
    return true;
}

GDA_FN unsigned gda_scope_rank(gda_scope scope)
{
    return scope == GDA_GROUP ? gda_thread_id() : scope == GDA_WAVE ? gda_lane_id() : 0;
}

/* For a copy. Otherwise each of its addresses takes two registers throughout the kernel's loop. */
GDA_FN unsigned gda_rank_in_branch(gda_scope scope)
{
    unsigned rank = gda_scope_rank(scope);

    if (scope != GDA_THREAD)
        GDA_KEEP_IN_BRANCH(rank);
    return rank;
}

GDA_FN unsigned gda_scope_size(gda_scope scope)
{
    return scope == GDA_GROUP ? gda_group_size() : scope == GDA_WAVE ? gda_wave_lane_count() : 1;
}

GDA_FN void gda_sync_scope(gda_scope scope)
{
    if (scope == GDA_GROUP)
        gda_sync_group();
    else if (scope == GDA_WAVE)
        gda_sync_wave();
}

#endif
