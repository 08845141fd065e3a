/* The platform calls that a kernel makes on the cpu device. They run on the lane's fiber. */
#include "bootstrap/exit.h"
#include "util/log.h"
#include "wave.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

__thread const struct gda_cpu_ids *gda_cpu_lane;

static struct lane *running_lane(void)
{
    return (struct lane *)gda_cpu_lane;
}

static void park(struct lane *lane, gda_lanes *state)
{
    *state |= (gda_lanes)1 << lane->ids.lane;
    gda_fiber_switch(&lane->fiber, &lane->group->scheduler);
}

void gda_lane_main(void)
{
    struct lane *lane = running_lane();
    gda_lanes ended = 0;

    lane->group->grid->kernel->run(lane->group->grid->argument);
    lane->wave->live &= ~((gda_lanes)1 << lane->ids.lane);
    park(lane, &ended);
}

void gda_lane_fail(const struct lane *lane, const char *message)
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
    gda_lane_fail(lane, message);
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

/*
 * An AMD GPU keeps one of the stores that lanes make to one register together. A simulated NIC's
 * register is memory, where the loss would go unnoticed, so the kernel also fails.
 */
void gda_store_mmio(uint64_t *reg, uint64_t value)
{
    struct lane *lane = running_lane();

    if (gda_lockstep()) {
        gda_for_each_lane (index, lane->wave->stored_mmio)
            if (lane->wave->lanes[index].mmio == reg && index != lane->ids.lane)
                gda_trap("its doorbell was lost, as another lane stored to the same register in "
                         "the same instruction. Use gda_store_doorbell");
        lane->wave->stored_mmio |= (gda_lanes)1 << lane->ids.lane;
        lane->mmio = reg;
    }
    GDA_STORE_SYSTEM(uint64_t, reg, value);
}

static void gda_await_mmio(void)
{
    gda_release_to_nic(false);
}

#include <gdashmem/platform/lockstep_doorbell.h>

void gda_cpu_store_doorbell_in_lockstep(uint64_t *doorbell, uint64_t value)
{
    struct lane *lane = running_lane();
    gda_lanes me = (gda_lanes)1 << lane->ids.lane;

    lane->wave->in_doorbell |= me;
    gda_store_mmio_in_turns(doorbell, value);
    lane->wave->in_doorbell &= ~me;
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
