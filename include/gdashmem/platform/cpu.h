/*
 * Host code, and kernels on the cpu device. The contract is in <gdashmem/platform.h>.
 *
 * In a kernel the caller is a fiber. Anywhere else it is a wave of one lane.
 */
#ifndef GDASHMEM_PLATFORM_CPU_H
#define GDASHMEM_PLATFORM_CPU_H

#include <gdashmem/platform/builtin_atomics.h>
#include <gdashmem/platform/sized_access.h>
#include <string.h>

#define GDA_MAY_NEED_FLUSH 1 /* the flush is compiled in, and ROCSHMEM_GDA_FLUSH=on enables it */
#define GDA_RELEASE_EACH_DOORBELL 0

struct gda_cpu_ids {
    unsigned lane, wave_size;
    unsigned thread, group_size;
    unsigned group, group_count;
    bool lockstep;
};

typedef enum gda_cpu_exchange {
    GDA_CPU_MATCH,
    GDA_CPU_SHUFFLE,
    GDA_CPU_BALLOT,
} gda_cpu_exchange;

/* The running lane; null outside a kernel. */
GDA_EXPORT __thread const struct gda_cpu_ids *gda_cpu_lane
    __attribute__((tls_model("initial-exec")));

/* These suspend the lane until the scheduler has gathered the others that take part. */
GDA_EXPORT gda_lanes gda_cpu_converge(void);
GDA_EXPORT uint64_t gda_cpu_exchange_lanes(gda_cpu_exchange kind, gda_lanes lanes, uint64_t value,
                                           unsigned from);
GDA_EXPORT void gda_sync_group(void);
GDA_EXPORT uint64_t gda_clock_ns(void);
GDA_EXPORT void gda_relax(unsigned spins);
GDA_EXPORT void gda_stall(unsigned spins);
GDA_EXPORT void gda_trap(const char *message) __attribute__((noreturn));

/* Set once a GPU is open: from then on a pointer may lead to memory that the CPU cannot touch. */
GDA_EXPORT bool gda_host_has_gpu;
GDA_EXPORT gda_status gda_host_copy(void *to, const void *from, size_t bytes);
GDA_EXPORT gda_status gda_host_load(const void *from, unsigned bytes, uint64_t *value);
GDA_EXPORT gda_status gda_host_store(void *to, unsigned bytes, uint64_t value);
GDA_EXPORT gda_status gda_host_update(gda_update update, void *word, unsigned bytes,
                                      uint64_t operand, uint64_t compare, uint64_t *old);

GDA_FN unsigned gda_lane_id(void)
{
    return gda_cpu_lane ? gda_cpu_lane->lane : 0;
}

GDA_FN unsigned gda_wave_size(void)
{
    return gda_cpu_lane ? gda_cpu_lane->wave_size : 1;
}

GDA_FN unsigned gda_thread_id(void)
{
    return gda_cpu_lane ? gda_cpu_lane->thread : 0;
}

GDA_FN unsigned gda_group_size(void)
{
    return gda_cpu_lane ? gda_cpu_lane->group_size : 1;
}

GDA_FN unsigned gda_group_id(void)
{
    return gda_cpu_lane ? gda_cpu_lane->group : 0;
}

GDA_FN unsigned gda_group_count(void)
{
    return gda_cpu_lane ? gda_cpu_lane->group_count : 1;
}

GDA_FN bool gda_lockstep(void)
{
    return gda_cpu_lane && gda_cpu_lane->lockstep;
}

GDA_FN bool gda_cpu_alone(gda_lanes lanes)
{
    return !(lanes & (lanes - 1));
}

GDA_FN gda_lanes gda_active_lanes(void)
{
    return gda_cpu_lane ? gda_cpu_converge() : 1;
}

GDA_FN gda_lanes gda_match(gda_lanes lanes, uint64_t key)
{
    return gda_cpu_alone(lanes) ? lanes : gda_cpu_exchange_lanes(GDA_CPU_MATCH, lanes, key, 0);
}

GDA_FN gda_lanes gda_ballot(gda_lanes lanes, bool vote)
{
    if (gda_cpu_alone(lanes))
        return vote ? lanes : 0;
    return gda_cpu_exchange_lanes(GDA_CPU_BALLOT, lanes, vote, 0);
}

GDA_FN uint64_t gda_shuffle(gda_lanes lanes, uint64_t value, unsigned from)
{
    if (gda_cpu_alone(lanes))
        return value;
    return gda_cpu_exchange_lanes(GDA_CPU_SHUFFLE, lanes, value, from);
}

GDA_FN uint32_t gda_shuffle32(gda_lanes lanes, uint32_t value, unsigned from)
{
    return (uint32_t)gda_shuffle(lanes, value, from);
}

GDA_FN void gda_sync_lanes(gda_lanes lanes)
{
    gda_ballot(lanes, true);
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

GDA_FN uint32_t gda_swap_bytes32(uint32_t value)
{
    return __builtin_bswap32(value);
}

/* Acquire and release, not relaxed: unlike a GPU, a CPU may run a load ahead of a branch. */
GDA_FN uint64_t gda_load(const uint64_t *counter)
{
    return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

GDA_FN void gda_store(uint64_t *counter, uint64_t value)
{
    __atomic_store_n(counter, value, __ATOMIC_RELEASE);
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
    return __atomic_fetch_add(counter, value, __ATOMIC_ACQ_REL);
}

GDA_FN void gda_flip_bits(uint64_t *counter, uint64_t value)
{
    __atomic_fetch_xor(counter, value, __ATOMIC_ACQ_REL);
}

GDA_FN uint64_t gda_swap(uint64_t *counter, uint64_t value)
{
    return __atomic_exchange_n(counter, value, __ATOMIC_ACQ_REL);
}

GDA_FN uint64_t gda_compare_swap(uint64_t *counter, uint64_t expected, uint64_t value)
{
    __atomic_compare_exchange_n(counter, &expected, value, false, __ATOMIC_ACQ_REL,
                                __ATOMIC_ACQUIRE);
    return expected;
}

GDA_FN void gda_raise_to(uint64_t *counter, uint64_t value)
{
    uint64_t old = gda_load(counter);

    while (old < value && gda_compare_swap(counter, old, value) != old)
        old = gda_load(counter);
}

GDA_FN void gda_release_device(void)
{
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

GDA_FN void gda_acquire_device(void)
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

GDA_FN void gda_acquire_counters(void)
{
    gda_acquire_device();
}

GDA_FN void gda_fence_system(void)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

GDA_FN void gda_release_system(void)
{
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

GDA_FN void gda_acquire_system(void)
{
#if defined(__aarch64__)
    __asm__ volatile("dmb oshld" ::: "memory");
#else
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
}

GDA_FN void gda_acquire_nic_memory(void)
{
    gda_acquire_system();
}

GDA_FN void gda_fence_group(void)
{
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
}

/* A doorbell page may be write-combining, which ordinary fences do not cover. */
GDA_FN void gda_release_to_nic(bool all_in_device_memory)
{
    (void)all_in_device_memory;
#if defined(__x86_64__)
    __asm__ volatile("sfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dsb st" ::: "memory");
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

GDA_FN void gda_store_16_bytes(void *to, uint64_t low, uint64_t high)
{
    uint64_t words[2] = {low, high};

    memcpy(to, words, sizeof(words));
}

/* In lockstep, only one of the lanes that store to one register together succeeds. */
GDA_EXPORT void gda_store_mmio(uint64_t *reg, uint64_t value);
GDA_EXPORT void gda_cpu_store_doorbell_in_lockstep(uint64_t *doorbell, uint64_t value);

/* The fence pushes the store out of the write-combining buffer. */
GDA_FN void gda_store_doorbell(uint64_t *doorbell, uint64_t value)
{
    if (GDA_UNLIKELY(gda_lockstep()))
        gda_cpu_store_doorbell_in_lockstep(doorbell, value);
    else
        GDA_STORE_SYSTEM(uint64_t, doorbell, value);
    gda_release_to_nic(false);
}

/* One memcpy beats any split among fibers, so the first thread takes the whole copy. */
GDA_FN gda_status gda_data_copy(void *to, const void *from, size_t bytes, unsigned rank,
                                unsigned size)
{
    (void)size;
    if (rank != 0)
        return GDA_OK;
    if (GDA_UNLIKELY(gda_host_has_gpu))
        return gda_host_copy(to, from, bytes);
    memmove(to, from, bytes);
    return GDA_OK;
}

GDA_FN gda_status gda_data_copy_wide(void *to, const void *from, size_t bytes, unsigned rank,
                                     unsigned size)
{
    return gda_data_copy(to, from, bytes, rank, size);
}

GDA_FN gda_status gda_data_copy_alone(void *to, const void *from, size_t bytes)
{
    return gda_data_copy(to, from, bytes, 0, 1);
}

GDA_FN gda_status gda_data_gather(const void *from, unsigned bytes, uint64_t *low, uint64_t *high)
{
    uint64_t words[2] = {0, 0};
    gda_status status = gda_data_copy_alone(words, from, bytes);

    *low = words[0];
    *high = words[1];
    return status;
}

GDA_FN gda_status gda_data_load(const void *from, unsigned bytes, uint64_t *value)
{
    if (GDA_UNLIKELY(gda_host_has_gpu))
        return gda_host_load(from, bytes, value);
    *value = gda_load_system(from, bytes);
    return GDA_OK;
}

GDA_FN gda_status gda_data_store(void *to, unsigned bytes, uint64_t value)
{
    if (GDA_UNLIKELY(gda_host_has_gpu))
        return gda_host_store(to, bytes, value);
    gda_store_system(to, bytes, value);
    return GDA_OK;
}

GDA_FN gda_status gda_data_update(gda_update update, void *word, unsigned bytes, uint64_t operand,
                                  uint64_t compare, uint64_t *old)
{
    if (GDA_UNLIKELY(gda_host_has_gpu))
        return gda_host_update(update, word, bytes, operand, compare, old);
    *old = gda_update_system(update, word, bytes, operand, compare);
    return GDA_OK;
}

GDA_FN gda_status gda_data_apply(gda_update update, void *word, unsigned bytes, uint64_t operand,
                                 uint64_t compare)
{
    uint64_t old;

    return gda_data_update(update, word, bytes, operand, compare, &old);
}

#endif
