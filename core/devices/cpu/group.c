/* Creates a work-group and schedules its lanes. wave.h has the overview. */
#include "util/log.h"
#include "wave.h"

#include <stdlib.h>
#include <sys/mman.h>

#define CANARY UINT64_C(0x5ac4ca9a121e5afe)

enum {
    PASSES_PER_STEP = 256,
    STACK_SKEW = 192, /* keeps the tops of the stacks out of one cache set */
};

/* Kept from this thread's last group, to save a mapping for each group. */
static _Thread_local struct stacks spare_stacks;

/* Xorshift, which keeps 0 at 0: without a seed every choice is the first. */
static uint64_t next_random(struct gda_cpu_group *group)
{
    group->random ^= group->random << 13;
    group->random ^= group->random >> 7;
    group->random ^= group->random << 17;
    return group->random;
}

/* One pass. A seed shuffles the order of the lanes. */
static void resume(struct gda_cpu_group *group, struct wave *wave, gda_lanes lanes)
{
    gda_lanes early = lanes & ~next_random(group);
    gda_lanes batches[] = {early, lanes & ~early};

    wave->ready = wave->stored_mmio = 0;
    for (unsigned batch = 0; batch < 2; batch++) {
        gda_for_each_lane (index, batches[batch]) {
            struct lane *lane = &wave->lanes[index];

            if (group->failed)
                return;
            gda_cpu_lane = &lane->ids;
            gda_fiber_switch(&group->scheduler, &lane->fiber);
            gda_cpu_lane = NULL;
            if (*lane->canary != CANARY)
                gda_lane_fail(lane, "its stack overflowed. Raise ROCSHMEM_CPU_STACK_SIZE");
        }
    }
}

static gda_lanes lanes_holding(const struct wave *wave, gda_lanes members, uint64_t value)
{
    gda_lanes alike = 0;

    gda_for_each_lane (index, members)
        alike |= (gda_lanes)(wave->lanes[index].value == value) << index;
    return alike;
}

static void exchange(struct wave *wave, gda_lanes members)
{
    gda_lanes alike = 0, voters = members & ~lanes_holding(wave, members, 0);

    gda_for_each_lane (index, members) {
        struct lane *lane = &wave->lanes[index];

        if (lane->kind == GDA_CPU_MATCH && !(alike >> index & 1))
            alike = lanes_holding(wave, members, lane->value);
        if (lane->kind == GDA_CPU_SHUFFLE)
            lane->result = members >> lane->from & 1 ? wave->lanes[lane->from].value : lane->value;
        else
            lane->result = lane->kind == GDA_CPU_MATCH ? alike : voters;
    }
    wave->exchanging &= ~members;
    wave->ready |= members;
}

/* Completes each exchange whose live partners have all arrived. True if any lane is ready. */
static bool complete_exchanges(struct wave *wave)
{
    for (gda_lanes rest = wave->exchanging; rest;) {
        gda_lanes partners = wave->lanes[gda_lowest_bit(rest)].partners, members = 0;

        gda_for_each_lane (index, rest & partners)
            members |= (gda_lanes)(wave->lanes[index].partners == partners) << index;
        if (members == (partners & wave->live))
            exchange(wave, members);
        rest &= ~members;
    }
    return wave->ready;
}

/*
 * A lockstep GPU runs one side of a branch to its end before the other, so the lanes that converged
 * last go first. The other side could otherwise stall the wave on a buffer that these lanes hold.
 */
static const struct lane *next_to_converge(const struct wave *wave)
{
    const struct lane *next = &wave->lanes[gda_lowest_bit(wave->converging)];

    gda_for_each_lane (index, next->ids.lockstep ? wave->converging : 0)
        if (wave->lanes[index].converged_at > next->converged_at)
            next = &wave->lanes[index];
    return next;
}

/* Answers gda_active_lanes for the lanes that are parked at one call site. */
static bool converge(struct gda_cpu_group *group, struct wave *wave)
{
    const struct lane *first;
    gda_lanes members = 0;

    if (!wave->converging)
        return false;
    first = next_to_converge(wave);
    gda_for_each_lane (index, wave->converging)
        members |= (gda_lanes)(wave->lanes[index].site == first->site) << index;
    /* Without lockstep, nothing promises that lanes on one path stay together. */
    if (!first->ids.lockstep && next_random(group) % 8 == 1)
        members &= next_random(group) | (members & -members);
    wave->convergences++;
    gda_for_each_lane (index, members) {
        wave->lanes[index].result = members;
        wave->lanes[index].converged_at = wave->convergences;
    }
    wave->converging &= ~members;
    wave->ready |= members;
    return true;
}

/* With a seed and without lockstep, lanes may converge while others are further on in a call. */
static bool release_lanes(struct gda_cpu_group *group, struct wave *wave)
{
    bool exchanged = complete_exchanges(wave);

    if (exchanged && (wave->lanes[0].ids.lockstep || next_random(group) % 2 != 1))
        return true;
    return converge(group, wave) || exchanged;
}

/*
 * A doorbell store never waits, so a GPU finishes it before any other branch of the wave runs. Its
 * lanes go on alone here, even if others have stalled on a lock that these hold.
 */
static void finish_doorbells(struct gda_cpu_group *group, struct wave *wave)
{
    while (wave->in_doorbell && !group->failed) {
        gda_lanes lanes = wave->in_doorbell;

        gda_for_each_lane (index, lanes)
            wave->lanes[index].result = lanes; /* of both gda_active_lanes and gda_sync_lanes */
        wave->converging &= ~lanes;
        wave->exchanging &= ~lanes;
        resume(group, wave, lanes);
    }
}

/* Runs a number of passes. False if the wave has ended, or waits for something outside it. */
static bool step_wave(struct gda_cpu_group *group, struct wave *wave)
{
    unsigned passes = group->random ? 1 + next_random(group) % 12 : PASSES_PER_STEP;

    wave->ready |= wave->spinning;
    wave->spinning = wave->stalled = 0;
    while (passes-- && !group->failed) {
        resume(group, wave, wave->ready);
        finish_doorbells(group, wave);
        if (wave->stalled || !release_lanes(group, wave))
            return false;
    }
    return true;
}

enum gda_group_state gda_group_step(struct gda_cpu_group *group, unsigned *spins)
{
    unsigned first = (unsigned)(next_random(group) % group->wave_count);
    bool busy = false, live = false, spinning = false, all_at_barrier = true;

    for (unsigned i = 0; i < group->wave_count; i++) {
        struct wave *wave = &group->waves[(first + i) % group->wave_count];

        busy |= step_wave(group, wave);
        live |= wave->live != 0;
        spinning |= wave->spinning != 0;
        all_at_barrier &= wave->at_barrier == wave->live;
        gda_for_each_lane (index, wave->spinning)
            *spins = wave->lanes[index].spins < *spins ? wave->lanes[index].spins : *spins;
    }
    if (group->failed)
        return GDA_GROUP_FAILED;
    if (!live)
        return GDA_GROUP_FINISHED;
    for (unsigned i = 0; i < group->wave_count && all_at_barrier; i++) {
        group->waves[i].ready = group->waves[i].live;
        group->waves[i].at_barrier = 0;
    }
    if (busy || all_at_barrier)
        return GDA_GROUP_BUSY;
    if (spinning)
        return GDA_GROUP_WAITING;
    gda_fail(GDA_ERR_DEVICE,
             "the kernel %s is deadlocked in group %u: its threads wait for each other in "
             "different places. Every thread of a wave or work-group must make the same scoped "
             "calls",
             group->grid->kernel->name, group->lanes[0].ids.group);
    return GDA_GROUP_FAILED;
}

/* One mapping with canaries, since a guard page for each lane would exhaust the kernel's limit. */
static struct stacks take_stacks(size_t bytes)
{
    struct stacks stacks = spare_stacks;

    if (stacks.bytes >= bytes) {
        spare_stacks = (struct stacks){0};
        return stacks;
    }
    stacks.base = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    stacks.bytes = stacks.base == MAP_FAILED ? 0 : bytes;
    if (stacks.bytes)
        madvise(stacks.base, bytes, MADV_NOHUGEPAGE);
    return stacks;
}

static void return_stacks(struct stacks stacks)
{
    struct stacks smaller = stacks.bytes > spare_stacks.bytes ? spare_stacks : stacks;

    if (stacks.bytes > spare_stacks.bytes)
        spare_stacks = stacks;
    if (smaller.bytes)
        munmap(smaller.base, smaller.bytes);
}

struct gda_cpu_group *gda_group_create(const struct gda_cpu_grid *grid, unsigned id)
{
    const struct gda_settings *settings = grid->settings;
    unsigned size = grid->launch.group_size, wave_size = (unsigned)settings->cpu_wave_size;
    size_t stride = gda_round_up(settings->cpu_stack_size, 4096) + STACK_SKEW;
    struct gda_cpu_group *group = calloc(1, sizeof(*group) + size * sizeof(struct lane));

    /* The lowest stack stays empty, so that the first lane's overflow lands somewhere. */
    if (group)
        group->stacks = take_stacks((size + 1) * stride);
    if (!group || !group->stacks.bytes) {
        free(group);
        gda_out_of_memory();
        return NULL;
    }
    group->grid = grid;
    group->wave_count = (size + wave_size - 1) / wave_size;
    if (settings->cpu_seed)
        group->random = (settings->cpu_seed * 0x9e3779b97f4a7c15 + id * 0xd1b54a32d192ed03) | 1;

    for (unsigned thread = 0; thread < size; thread++) {
        struct lane *lane = &group->lanes[thread];
        uint64_t *bottom = (uint64_t *)(group->stacks.base + (thread + 1) * stride);

        lane->ids = (struct gda_cpu_ids){
            thread % wave_size,     wave_size, thread, size, id, grid->launch.groups,
            settings->cpu_lockstep,
        };
        lane->group = group;
        lane->wave = &group->waves[thread / wave_size];
        lane->wave->lanes = lane - lane->ids.lane;
        lane->wave->ready = lane->wave->live |= (gda_lanes)1 << lane->ids.lane;
        gda_fiber_prepare(&lane->fiber, bottom, stride, gda_lane_main);
        lane->canary = bottom;
        *bottom = CANARY;
    }
    return group;
}

void gda_group_destroy(struct gda_cpu_group *group)
{
    for (struct group_memory *memory = group->memory, *next; memory; memory = next) {
        next = memory->next;
        free(memory);
    }
    return_stacks(group->stacks);
    free(group);
}
