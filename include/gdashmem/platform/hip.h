/*
 * AMD GPUs. The contract is in <gdashmem/platform.h>.
 *
 * Only compiler builtins are used, so this links without the ROCm device libraries.
 */
#ifndef GDASHMEM_PLATFORM_HIP_H
#define GDASHMEM_PLATFORM_HIP_H

#define GDA_RUNTIME(name) hip##name

/* Memory that a NIC writes is allocated uncached, so kernels need no flush to see it. */
#define GDA_MAY_NEED_FLUSH 0

/* No store may lie unreleased before a doorbell, which the assembly tests check. */
#define GDA_RELEASE_EACH_DOORBELL 1

GDA_FN unsigned gda_lane_id(void)
{
    return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
}

GDA_FN unsigned gda_wave_size(void)
{
#if __has_builtin(__builtin_amdgcn_wavefrontsize)
    return __builtin_amdgcn_wavefrontsize();
#else
    return __AMDGCN_WAVEFRONT_SIZE;
#endif
}

GDA_FN unsigned gda_thread_id(void)
{
    unsigned row = __builtin_amdgcn_workitem_id_z() * __builtin_amdgcn_workgroup_size_y() +
                   __builtin_amdgcn_workitem_id_y();

    return row * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
}

GDA_FN unsigned gda_group_size(void)
{
    return (unsigned)__builtin_amdgcn_workgroup_size_x() * __builtin_amdgcn_workgroup_size_y() *
           __builtin_amdgcn_workgroup_size_z();
}

/* The number of work-groups along an axis. The hardware gives the grid's size in threads. */
#define GDA_HIP_GROUPS(axis)                                                                       \
    (__builtin_amdgcn_grid_size_##axis() / __builtin_amdgcn_workgroup_size_##axis())

GDA_FN unsigned gda_group_id(void)
{
    unsigned row =
        __builtin_amdgcn_workgroup_id_z() * GDA_HIP_GROUPS(y) + __builtin_amdgcn_workgroup_id_y();

    return row * GDA_HIP_GROUPS(x) + __builtin_amdgcn_workgroup_id_x();
}

GDA_FN unsigned gda_group_count(void)
{
    return GDA_HIP_GROUPS(x) * GDA_HIP_GROUPS(y) * GDA_HIP_GROUPS(z);
}

GDA_FN bool gda_lockstep(void)
{
    return true;
}

GDA_FN gda_lanes gda_ballot(gda_lanes lanes, bool vote)
{
#if __clang_major__ >= 17
    return __builtin_amdgcn_ballot_w64(vote) & lanes;
#else
    const int not_equal = 33;

    return __builtin_amdgcn_uicmp(vote, 0, not_equal) & lanes;
#endif
}

GDA_FN gda_lanes gda_active_lanes(void)
{
    return gda_ballot(~(gda_lanes)0, true);
}

GDA_FN uint32_t gda_shuffle32(gda_lanes lanes, uint32_t value, unsigned from)
{
    (void)lanes;
    return (uint32_t)__builtin_amdgcn_ds_bpermute((int)(from * 4), (int)value);
}

GDA_FN unsigned gda_count_bits(uint64_t bits)
{
    return (unsigned)__builtin_popcountll(bits);
}

GDA_FN unsigned gda_bit_width(uint32_t value)
{
    return value ? 32 - (unsigned)__builtin_clz(value) : 0;
}

GDA_FN unsigned gda_lowest_bit(uint64_t bits)
{
    return (unsigned)__builtin_ctzll(bits);
}

/* AMD has no match instruction, so this takes one round for each distinct key, in all lanes. */
GDA_FN gda_lanes gda_match(gda_lanes lanes, uint64_t key)
{
    gda_lanes mine = 0;

    for (gda_lanes rest = lanes; rest;) {
        unsigned lane = gda_lowest_bit(rest);
        bool same_low = gda_shuffle32(lanes, (uint32_t)key, lane) == (uint32_t)key;
        bool same_high = gda_shuffle32(lanes, (uint32_t)(key >> 32), lane) == key >> 32;
        gda_lanes alike = gda_ballot(lanes, same_low && same_high);

        mine = same_low && same_high ? alike : mine;
        rest &= ~alike;
    }
    return mine;
}

GDA_FN void gda_sync_lanes(gda_lanes lanes)
{
    (void)lanes;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

GDA_FN void gda_sync_group(void)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

GDA_FN uint32_t gda_swap_bytes32(uint32_t value)
{
    return __builtin_bswap32(value);
}

/* The low 32 bits of high:low >> shift. */
GDA_FN uint32_t gda_funnel_shift(uint32_t low, uint32_t high, unsigned shift)
{
    return __builtin_amdgcn_alignbit(high, low, shift);
}

#define GDA_HIP_AGENT __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT

/*
 * From LLVM 20 on, a 64-bit atomic on a generic pointer tests whether that leads to the stack,
 * unless the front end rules it out. Triton 3.6 fails to compile that test in older bitcode.
 */
#define GDA_GLOBAL(type, word) ((__attribute__((address_space(1))) type *)(word))

GDA_FN uint64_t gda_load(const uint64_t *counter)
{
    return __hip_atomic_load(counter, GDA_HIP_AGENT);
}

GDA_FN void gda_store(uint64_t *counter, uint64_t value)
{
    __hip_atomic_store(counter, value, GDA_HIP_AGENT);
}

GDA_FN uint64_t gda_load_cached(const uint64_t *counter)
{
    return gda_load(counter);
}

GDA_FN void gda_store_cached(uint64_t *counter, uint64_t value)
{
    gda_store(counter, value);
}

GDA_FN uint64_t gda_fetch_add(uint64_t *counter, uint64_t value)
{
    return __hip_atomic_fetch_add(GDA_GLOBAL(uint64_t, counter), value, GDA_HIP_AGENT);
}

GDA_FN void gda_flip_bits(uint64_t *counter, uint64_t value)
{
    __hip_atomic_fetch_xor(GDA_GLOBAL(uint64_t, counter), value, GDA_HIP_AGENT);
}

GDA_FN void gda_raise_to(uint64_t *counter, uint64_t value)
{
    __hip_atomic_fetch_max(GDA_GLOBAL(uint64_t, counter), value, GDA_HIP_AGENT);
}

GDA_FN uint64_t gda_swap(uint64_t *counter, uint64_t value)
{
    return __hip_atomic_exchange(GDA_GLOBAL(uint64_t, counter), value, GDA_HIP_AGENT);
}

GDA_FN uint64_t gda_compare_swap(uint64_t *counter, uint64_t expected, uint64_t value)
{
    __hip_atomic_compare_exchange_strong(GDA_GLOBAL(uint64_t, counter), &expected, value,
                                         __ATOMIC_RELAXED, GDA_HIP_AGENT);
    return expected;
}

/* The __atomic builtins have system scope. */
#include <gdashmem/platform/builtin_atomics.h>

GDA_FN void gda_store_16_bytes(void *to, uint64_t low, uint64_t high)
{
    typedef uint64_t pair __attribute__((ext_vector_type(2), may_alias));
    pair value = {low, high};

    *(pair *)to = value;
}

/*
 * On gfx9 a release is an L2 write-back and a wait for it. Compilers before LLVM pull request
 * 178316 drop the wait if no store seems to be outstanding. They cannot drop this one.
 */
GDA_FN void gda_hip_await_write_back(void)
{
#ifdef __GFX9__
    asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
#endif
}

GDA_FN void gda_release_device(void)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    gda_hip_await_write_back();
}

GDA_FN void gda_acquire_device(void)
{
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
}

GDA_FN void gda_acquire_counters(void)
{
    gda_acquire_device();
}

GDA_FN void gda_release_system(void)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "");
    gda_hip_await_write_back();
}

GDA_FN void gda_acquire_system(void)
{
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "");
}

GDA_FN void gda_acquire_nic_memory(void)
{
    gda_acquire_system();
}

/* With the wait, this wave's stores are in L2 before another wave of the group writes that back. */
GDA_FN void gda_fence_group(void)
{
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
    gda_hip_await_write_back();
}

/* The instructions of a sequentially consistent fence, with a wait that cannot be dropped. */
GDA_FN void gda_fence_system(void)
{
    gda_release_system();
    gda_acquire_system();
}

/* A NIC does not read through L2, so only a system-scope write-back reaches it. */
GDA_FN void gda_release_to_nic(bool all_in_device_memory)
{
    (void)all_in_device_memory;
    gda_release_system();
}

GDA_FN void gda_store_mmio(uint64_t *reg, uint64_t value)
{
    asm volatile("; gdashmem doorbell"); /* a comment that marks the store in the assembly */
    GDA_STORE_SYSTEM(uint64_t, reg, value);
}

/* On gfx9 one counter covers stores and write-backs. Later GPUs release by waiting alone. */
GDA_FN void gda_await_mmio(void)
{
#ifdef __GFX9__
    gda_hip_await_write_back();
#else
    gda_release_device();
#endif
}

#include <gdashmem/platform/lockstep_doorbell.h>

GDA_FN void gda_store_doorbell(uint64_t *doorbell, uint64_t value)
{
    gda_store_mmio_in_turns(doorbell, value);
}

/* The real-time counter ticks at 100 MHz. From gfx11 on it is read with a message. */
GDA_FN uint64_t gda_clock_ns(void)
{
#if defined(__GFX11__) || defined(__GFX12__)
    const unsigned get_realtime = 0x83;

    return __builtin_amdgcn_s_sendmsg_rtnl(get_realtime) * 10;
#else
    return __builtin_amdgcn_s_memrealtime() * 10;
#endif
}

/*
 * Works around Clang 19, which lets a called function use accumulation registers (AGPRs) but
 * reserves none in a kernel that does not use any itself. Together they can exceed the register
 * file, and the launch fails. This is called from gda_relax, which every path into the engine has.
 */
GDA_FN void gda_name_accumulators(void)
{
#if __clang_major__ == 19 && (defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__))
    __asm__ volatile("" ::: "a0");
#endif
}

GDA_FN void gda_relax(unsigned spins)
{
    gda_name_accumulators();
    if (spins >= GDA_BUSY_SPINS)
        __builtin_amdgcn_s_sleep(2);
}

/* Printing needs the device libraries: define GDA_NO_DEVICE_LIBRARIES along with -nogpulib. */
GDA_FN void gda_trap_in(const char *call, const char *message)
{
#ifdef GDA_NO_DEVICE_LIBRARIES
    (void)call, (void)message;
#else
    printf("gdashmem: %s: %s\n", call, message);
#endif
    __builtin_trap();
}

GDA_FN void gda_trap(const char *message)
{
    gda_trap_in("a kernel", message);
}

/* The compiler picks the instruction that returns nothing. */
GDA_FN gda_status gda_data_apply(gda_update update, void *word, unsigned bytes, uint64_t operand,
                                 uint64_t compare)
{
    gda_update_system(update, word, bytes, operand, compare);
    return GDA_OK;
}

#include <gdashmem/platform/gpu_memory.h>

#endif
