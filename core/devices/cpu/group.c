/*
 * Runs the lanes of a work-group. A lane runs until it waits or meets others. Lanes that ask who is
 * active form a team with those that stopped at the same place, once no lane of the wave can run.
 */
#include "group.h"

#include "fiber.h"
#include "memory/allocator.h"
#include "util/log.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CANARY UINT64_C(0x5ac4ca9a121e5afe)
#define gda_for_each_lane(index, lanes)                                                            \
    for (gda_lanes rest_ = (lanes), index; rest_ && (index = gda_lowest_bit(rest_), true);         \
         rest_ &= rest_ - 1)

enum {
    PASSES_PER_STEP = 256,
    STACK_SKEW = 192, /* keeps the tops of the stacks out of one cache set */
};

struct wave {
    struct lane *lanes;
    uint64_t turns;
    gda_lanes live, ready, spinning, stalled, converging, exchanging, at_barrier;
};

struct lane {
    struct gda_cpu_ids ids; /* first, since gda_cpu_lane points here */
    struct gda_cpu_group *group;
    struct wave *wave;
    struct gda_fiber fiber;
    const uint64_t *canary; /* just below the stack */

    /* What it is waiting for. */
    const void *site;
    gda_cpu_exchange kind;
    gda_lanes partners;
    uint64_t value, result;
    unsigned from, spins;

    uint64_t turn; /* when it last joined a team */
};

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

__thread const struct gda_cpu_ids *gda_cpu_lane;

static _Thread_local struct stacks spare_stacks;

static struct lane *running_lane(void)
{
    return (struct lane *)gda_cpu_lane;
}

static void park(struct lane *lane, gda_lanes *state)
{
    *state |= (gda_lanes)1 << lane->ids.lane;
    gda_fiber_switch(&lane->fiber, &lane->group->scheduler);
}

static void run_lane(void)
{
    struct lane *lane = running_lane();
    gda_lanes ended = 0;

    lane->group->grid->kernel->run(lane->group->grid->argument);
    lane->wave->live &= ~((gda_lanes)1 << lane->ids.lane);
    park(lane, &ended);
}

static void fail_lane(const struct lane *lane, const char *message)
{
    gda_fail(GDA_ERR_DEVICE, "the kernel %s stopped in thread %u of group %u: %s",
             lane->group->grid->kernel->name, lane->ids.thread, lane->ids.group, message);
    lane->group->failed = true;
}

void gda_trap(const char *message)
{
    struct lane *lane = running_lane();
    gda_lanes ended = 0;

    if (!lane)
        gda_die(message);
    fail_lane(lane, message);
    park(lane, &ended);
    __builtin_unreachable();
}

gda_lanes gda_cpu_converge(void)
{
    struct lane *lane = running_lane();

    lane->site = __builtin_return_address(0);
    park(lane, &lane->wave->converging);
    return lane->result;
}

uint64_t gda_cpu_exchange_lanes(gda_cpu_exchange kind, gda_lanes lanes, uint64_t value,
                                unsigned from)
{
    struct lane *lane = running_lane();

    if (!lane)
        return kind == GDA_CPU_SHUFFLE ? value : kind == GDA_CPU_MATCH || value;
    if (!(lanes >> lane->ids.lane & 1))
        gda_trap("it is not among the lanes that it named. Pass a mask that holds the caller");
    lane->kind = kind;
    lane->partners = lanes;
    lane->value = value;
    lane->from = from % lane->ids.wave_size;
    park(lane, &lane->wave->exchanging);
    return lane->result;
}

void gda_sync_group(void)
{
    struct lane *lane = running_lane();

    if (lane)
        park(lane, &lane->wave->at_barrier);
}

void gda_back_off(unsigned spins)
{
    if (spins > 4096)
        usleep(50);
    else if (spins > 64)
        sched_yield();
#if defined(__x86_64__)
    else
        __builtin_ia32_pause();
#endif
}

void gda_relax(unsigned spins)
{
    struct lane *lane = running_lane();

    if (!lane) {
        gda_back_off(spins);
        return;
    }
    lane->spins = spins;
    park(lane, &lane->wave->spinning);
}

void gda_stall(unsigned spins)
{
    struct lane *lane = running_lane();

    if (lane && lane->ids.lockstep)
        lane->wave->stalled |= (gda_lanes)1 << lane->ids.lane;
    gda_relax(spins);
}

void *gda_cpu_group_memory(const void *key, size_t bytes)
{
    struct lane *lane = running_lane();
    struct group_memory *memory;

    if (!lane)
        gda_trap("work-group memory was used outside a kernel");
    for (memory = lane->group->memory; memory; memory = memory->next)
        if (memory->key == key)
            return memory->data;
    memory = aligned_alloc(64, gda_round_up(sizeof(*memory) + bytes, 64));
    if (!memory)
        gda_trap("the host has no memory left for the work-group");
    memory->key = key;
    memory->next = lane->group->memory;
    lane->group->memory = memory;
    return memset(memory->data, 0xa5, bytes); /* a GPU does not clear it either */
}

void *gda_dynamic_shared(void)
{
    struct lane *lane = running_lane();

    return gda_cpu_group_memory(NULL, lane ? lane->group->grid->launch.shared_bytes : 0);
}

/* Xorshift, which keeps 0 at 0: without a seed every choice is the first. */
static uint64_t next_random(struct gda_cpu_group *group)
{
    group->random ^= group->random << 13;
    group->random ^= group->random >> 7;
    group->random ^= group->random << 17;
    return group->random;
}

static void resume(struct gda_cpu_group *group, struct wave *wave, gda_lanes lanes)
{
    gda_lanes early = lanes & ~next_random(group);
    gda_lanes batches[] = {early, lanes & ~early};

    for (unsigned batch = 0; batch < 2; batch++) {
        gda_for_each_lane (index, batches[batch]) {
            struct lane *lane = &wave->lanes[index];

            if (group->failed)
                return;
            gda_cpu_lane = &lane->ids;
            gda_fiber_switch(&group->scheduler, &lane->fiber);
            gda_cpu_lane = NULL;
            if (*lane->canary != CANARY)
                fail_lane(lane, "its stack overflowed. Raise ROCSHMEM_CPU_STACK_SIZE");
        }
    }
}

static gda_lanes lanes_holding(const struct wave *wave, gda_lanes team, uint64_t value)
{
    gda_lanes alike = 0;

    gda_for_each_lane (index, team)
        alike |= (gda_lanes)(wave->lanes[index].value == value) << index;
    return alike;
}

static void exchange(struct wave *wave, gda_lanes team)
{
    gda_lanes alike = 0, voters = team & ~lanes_holding(wave, team, 0);

    gda_for_each_lane (index, team) {
        struct lane *lane = &wave->lanes[index];

        if (lane->kind == GDA_CPU_MATCH && !(alike >> index & 1))
            alike = lanes_holding(wave, team, lane->value);
        if (lane->kind == GDA_CPU_SHUFFLE)
            lane->result = team >> lane->from & 1 ? wave->lanes[lane->from].value : lane->value;
        else
            lane->result = lane->kind == GDA_CPU_MATCH ? alike : voters;
    }
    wave->exchanging &= ~team;
    wave->ready |= team;
}

static bool complete_exchanges(struct wave *wave)
{
    for (gda_lanes rest = wave->exchanging; rest;) {
        gda_lanes partners = wave->lanes[gda_lowest_bit(rest)].partners, team = 0;

        gda_for_each_lane (index, rest & partners)
            team |= (gda_lanes)(wave->lanes[index].partners == partners) << index;
        if (team == (partners & wave->live))
            exchange(wave, team);
        rest &= ~team;
    }
    return wave->ready;
}

/*
 * In lockstep a branch runs until it rejoins the others. So the lanes that ran last go on: another
 * branch could otherwise stall the wave while they hold a buffer that it waits for.
 */
static const struct lane *next_to_converge(const struct wave *wave)
{
    const struct lane *next = &wave->lanes[gda_lowest_bit(wave->converging)];

    gda_for_each_lane (index, next->ids.lockstep ? wave->converging : 0)
        if (wave->lanes[index].turn > next->turn)
            next = &wave->lanes[index];
    return next;
}

static bool converge(struct gda_cpu_group *group, struct wave *wave)
{
    const struct lane *first;
    gda_lanes team = 0;

    if (!wave->converging)
        return false;
    first = next_to_converge(wave);
    gda_for_each_lane (index, wave->converging)
        team |= (gda_lanes)(wave->lanes[index].site == first->site) << index;
    /* Without lockstep, nothing promises that lanes on one path stay together. */
    if (!first->ids.lockstep && next_random(group) % 8 == 1)
        team &= next_random(group) | (team & -team);
    wave->turns++;
    gda_for_each_lane (index, team) {
        wave->lanes[index].result = team;
        wave->lanes[index].turn = wave->turns;
    }
    wave->converging &= ~team;
    wave->ready |= team;
    return true;
}

/* Without lockstep, lanes that have parted can be at different points of one call. */
static bool release_lanes(struct gda_cpu_group *group, struct wave *wave)
{
    bool exchanged = complete_exchanges(wave);

    if (exchanged && (wave->lanes[0].ids.lockstep || next_random(group) % 2 != 1))
        return true;
    return converge(group, wave) || exchanged;
}

/* False if the wave can do no more by itself. */
static bool step_wave(struct gda_cpu_group *group, struct wave *wave)
{
    unsigned passes = group->random ? 1 + next_random(group) % 12 : PASSES_PER_STEP;

    wave->ready |= wave->spinning;
    wave->spinning = wave->stalled = 0;
    while (passes-- && !group->failed) {
        gda_lanes lanes = wave->ready;

        wave->ready = 0;
        resume(group, wave, lanes);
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
        gda_fiber_prepare(&lane->fiber, bottom, stride, run_lane);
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
