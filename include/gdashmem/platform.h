/*
 * The platform layer: all that device code may assume about the machine that runs it. It has one
 * implementation for each device, in platform/cpu.h, platform/hip.h and platform/cuda.h.
 *
 * A kernel's threads form work-groups (CUDA's blocks), and those form waves (warps) of 32 or 64
 * lanes. A gda_lanes is a bit mask of one wave's lanes. On the host a thread is a wave of one lane.
 *
 * Ids          gda_lane_id, gda_wave_size, gda_thread_id, gda_group_size, gda_group_id,
 *              gda_group_count
 * Lanes        gda_active_lanes   the lanes that reached this call together
 *              gda_match          the lanes that pass the same key as the caller
 *              gda_ballot         the lanes that pass true
 *              gda_shuffle, gda_shuffle32  the value that another lane passes
 *              gda_sync_lanes     a barrier that also orders the lanes' memory accesses
 *              gda_lockstep       true if a waiting lane stops the rest of its wave, as on AMD
 * Barrier      gda_sync_group
 * Counters     64-bit words that only this device touches. Accesses are atomic and relaxed:
 *              gda_load, gda_store, gda_fetch_add, gda_swap, gda_compare_swap,
 *              gda_flip_bits (xor), gda_raise_to (max)
 *              gda_load_cached, gda_store_cached  cheaper; a load may miss other waves' stores
 * NIC memory   gda_load_system, gda_store_system  relaxed, 1 to 8 bytes
 *              gda_store_16_bytes  one aligned store, to fill a WQE
 *              gda_store_doorbell  a store to a NIC's register. Every lane's store arrives, even if
 *                                  lanes share the register
 * Users' data  gda_data_copy, gda_data_copy_wide (more loads in flight), gda_data_copy_alone,
 *              gda_data_gather, gda_data_load, gda_data_store, gda_data_update, gda_data_apply (an
 *              update that fetches nothing): accesses that peers and NICs can see. On the host
 *              these also reach GPU memory, through the runtime, and so can fail
 * Fences       gda_release_device  earlier accesses precede later stores, for this device
 *              gda_acquire_device  earlier loads precede later accesses, for this device
 *              gda_acquire_counters  the same for counters alone, after a branch on the value, or
 *                                    at an address computed from it
 *              gda_release_system, gda_acquire_system  the same for CPUs, peers and NICs
 *              gda_acquire_nic_memory  an acquire for gda_load_system alone, after such a branch
 *              gda_fence_group     a release and an acquire, for this work-group
 *              gda_fence_system    all earlier accesses precede all later ones, for everybody
 *              gda_release_to_nic  earlier stores reach the NIC before later ones
 *              GDA_MAY_NEED_FLUSH  whether a NIC's writes can become visible out of order
 *              GDA_RELEASE_EACH_DOORBELL  whether a release must directly precede every doorbell
 * Bits         gda_count_bits, gda_bit_width, gda_lowest_bit, gda_swap_bytes32
 * Waiting      gda_relax          call it in every loop that waits for another thread
 *              gda_stall          the same for the queue engine's waits. With
 *                                 ROCSHMEM_CPU_LOCKSTEP the cpu device stops the whole wave there
 *              gda_clock_ns, gda_trap; on a GPU also gda_trap_in, which names a call
 */
#ifndef GDASHMEM_PLATFORM_H
#define GDASHMEM_PLATFORM_H

#include <gdashmem/types.h>

typedef enum gda_update {
    GDA_UPDATE_ADD,
    GDA_UPDATE_AND,
    GDA_UPDATE_OR,
    GDA_UPDATE_XOR,
    GDA_UPDATE_SWAP,
    GDA_UPDATE_COMPARE_SWAP,
} gda_update;

enum {
    GDA_BUSY_SPINS = 256, /* on a GPU, gda_relax starts to sleep after this many attempts */
};

#include GDA_PLATFORM_HEADER

GDA_FN unsigned gda_wave_id(void)
{
    return gda_thread_id() / gda_wave_size();
}

/* The last wave of a work-group may be short. */
GDA_FN unsigned gda_wave_lane_count(void)
{
    unsigned rest = gda_group_size() - gda_wave_id() * gda_wave_size();

    return rest < gda_wave_size() ? rest : gda_wave_size();
}

GDA_FN gda_lanes gda_wave_lanes(void)
{
    return ~(gda_lanes)0 >> (64 - gda_wave_lane_count());
}

GDA_FN void gda_sync_wave(void)
{
    gda_sync_lanes(gda_wave_lanes());
}

GDA_FN uint64_t gda_swap_bytes64(uint64_t value)
{
    return (uint64_t)gda_swap_bytes32((uint32_t)value) << 32 |
           gda_swap_bytes32((uint32_t)(value >> 32));
}

#endif
