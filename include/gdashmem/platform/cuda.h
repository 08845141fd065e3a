/* NVIDIA GPUs, Volta and later. The contract is in <gdashmem/platform.h>. */
#ifndef GDASHMEM_PLATFORM_CUDA_H
#define GDASHMEM_PLATFORM_CUDA_H

#if !GDA_RTC
#include <assert.h>
#include <cuda_runtime.h>
#endif

#define GDA_RUNTIME(name) cuda##name

#ifdef __CUDA_ARCH__
#define GDA_CUDA_ARCH __CUDA_ARCH__
#else
#define GDA_CUDA_ARCH 0 /* the host pass, which parses device code but generates none */
#endif

/* From Hopper on, a running kernel sees a NIC's writes in order. */
#define GDA_MAY_NEED_FLUSH (GDA_CUDA_ARCH < 900)

#define GDA_RELEASE_EACH_DOORBELL 0

GDA_FN unsigned gda_lane_id(void)
{
    unsigned lane;

    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    __builtin_assume(lane < 32);
    return lane;
}

GDA_FN unsigned gda_wave_size(void)
{
    return 32;
}

GDA_FN unsigned gda_thread_id(void)
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

GDA_FN unsigned gda_group_size(void)
{
    return blockDim.x * blockDim.y * blockDim.z;
}

GDA_FN unsigned gda_group_id(void)
{
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

GDA_FN unsigned gda_group_count(void)
{
    return gridDim.x * gridDim.y * gridDim.z;
}

GDA_FN bool gda_lockstep(void)
{
    return false;
}

/*
 * ptxas 13.0 takes a mask from activemask to be the same in all lanes that run together. But two
 * parts of a warp that came with different masks can merge in a loop. It then checks one mask for
 * both, and lanes that come late to a sync wait for ever. The `or` changes no bit, and makes the
 * mask each lane's own. That a mask includes the caller saves a test at each use.
 */
GDA_FN gda_lanes gda_cuda_with_caller(unsigned lanes)
{
    unsigned caller = 1u << gda_lane_id();

    asm("or.b32 %0, %0, %1;" : "+r"(lanes) : "r"(caller));
    __builtin_assume(lanes != 0);
    __builtin_assume(lanes & caller);
    return lanes;
}

GDA_FN gda_lanes gda_active_lanes(void)
{
    return gda_cuda_with_caller(__activemask());
}

GDA_FN bool gda_cuda_several(gda_lanes lanes)
{
    return (unsigned)lanes & ((unsigned)lanes - 1);
}

/* The full warp is a separate case: a variable mask costs a check that all lanes agree on it. */
GDA_FN gda_lanes gda_match(gda_lanes lanes, uint64_t key)
{
    unsigned same = (unsigned)lanes;

    if (GDA_LIKELY(same == ~0u))
        same = __match_any_sync(~0u, (unsigned long long)key);
    else if (gda_cuda_several(lanes))
        same = __match_any_sync(same, (unsigned long long)key);
    return gda_cuda_with_caller(same);
}

GDA_FN gda_lanes gda_ballot(gda_lanes lanes, bool vote)
{
    return __ballot_sync((unsigned)lanes, vote);
}

/* This and gda_sync_lanes have the cases of gda_match. */
GDA_FN uint32_t gda_shuffle32(gda_lanes lanes, uint32_t value, unsigned from)
{
    if (GDA_LIKELY((unsigned)lanes == ~0u))
        return __shfl_sync(~0u, value, (int)from);
    return gda_cuda_several(lanes) ? __shfl_sync((unsigned)lanes, value, (int)from) : value;
}

GDA_FN void gda_sync_lanes(gda_lanes lanes)
{
    if (GDA_LIKELY((unsigned)lanes == ~0u))
        __syncwarp(~0u);
    else if (gda_cuda_several(lanes))
        __syncwarp((unsigned)lanes);
}

GDA_FN void gda_sync_group(void)
{
    __syncthreads();
}

GDA_FN unsigned gda_count_bits(uint64_t bits)
{
    return (unsigned)__popcll(bits);
}

GDA_FN unsigned gda_bit_width(uint32_t value)
{
    return 32 - (unsigned)__clz((int)value);
}

GDA_FN unsigned gda_lowest_bit(uint64_t bits)
{
    return (unsigned)__ffsll((long long)bits) - 1;
}

GDA_FN uint32_t gda_swap_bytes32(uint32_t value)
{
    return __byte_perm(value, 0, 0x0123);
}

/* The low 32 bits of high:low >> shift. */
GDA_FN uint32_t gda_funnel_shift(uint32_t low, uint32_t high, unsigned shift)
{
    return __funnelshift_r(low, high, shift);
}

/* Lets the compiler use global rather than generic addressing. */
GDA_FN unsigned long long *gda_cuda_global(const volatile void *address)
{
    return (unsigned long long *)__cvta_global_to_generic((size_t)address);
}

GDA_FN uint64_t gda_load(const uint64_t *counter)
{
    uint64_t value;

    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(counter));
    return value;
}

GDA_FN void gda_store(uint64_t *counter, uint64_t value)
{
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(counter), "l"(value));
}

GDA_FN uint64_t gda_load_cached(const uint64_t *counter)
{
    uint64_t value;

    asm volatile("ld.relaxed.cta.global.u64 %0, [%1];" : "=l"(value) : "l"(counter));
    return value;
}

GDA_FN void gda_store_cached(uint64_t *counter, uint64_t value)
{
    asm volatile("st.relaxed.cta.global.u64 [%0], %1;" : : "l"(counter), "l"(value));
}

GDA_FN uint64_t gda_fetch_add(uint64_t *counter, uint64_t value)
{
    return atomicAdd(gda_cuda_global(counter), value);
}

/* A reduction returns nothing. With atomicXor, a later wait for a load may also wait for this. */
GDA_FN void gda_flip_bits(uint64_t *counter, uint64_t value)
{
    asm volatile("red.relaxed.gpu.global.xor.b64 [%0], %1;"
                 :
                 : "l"(counter), "l"(value)
                 : "memory");
}

GDA_FN void gda_raise_to(uint64_t *counter, uint64_t value)
{
    asm volatile("red.relaxed.gpu.global.max.u64 [%0], %1;"
                 :
                 : "l"(counter), "l"(value)
                 : "memory");
}

GDA_FN uint64_t gda_swap(uint64_t *counter, uint64_t value)
{
    return atomicExch(gda_cuda_global(counter), value);
}

GDA_FN uint64_t gda_compare_swap(uint64_t *counter, uint64_t expected, uint64_t value)
{
    return atomicCAS(gda_cuda_global(counter), expected, value);
}

/* PTX defines volatile as relaxed at system scope. */
#define GDA_LOAD_SYSTEM(type, address) (*(const volatile type *)(address))
#define GDA_STORE_SYSTEM(type, address, value) (*(volatile type *)(address) = (type)(value))

#define GDA_UPDATE_SYSTEM(type, update, word, operand, compare)                                    \
    ((update) == GDA_UPDATE_ADD   ? atomicAdd_system((type *)(word), (type)(operand))              \
     : (update) == GDA_UPDATE_AND ? atomicAnd_system((type *)(word), (type)(operand))              \
     : (update) == GDA_UPDATE_OR  ? atomicOr_system((type *)(word), (type)(operand))               \
     : (update) == GDA_UPDATE_XOR ? atomicXor_system((type *)(word), (type)(operand))              \
     : (update) == GDA_UPDATE_SWAP                                                                 \
         ? atomicExch_system((type *)(word), (type)(operand))                                      \
         : atomicCAS_system((type *)(word), (type)(compare), (type)(operand)))

GDA_FN uint64_t gda_update_system(gda_update update, void *word, unsigned bytes, uint64_t operand,
                                  uint64_t compare)
{
    if (bytes == 4)
        return GDA_UPDATE_SYSTEM(unsigned, update, gda_cuda_global(word), operand, compare);
    return GDA_UPDATE_SYSTEM(unsigned long long, update, gda_cuda_global(word), operand, compare);
}

#define GDA_CUDA_APPLY(instruction, word, bytes, operand)                                          \
    do {                                                                                           \
        if ((bytes) == 4)                                                                          \
            asm volatile(instruction "32 [%0], %1;"                                                \
                         :                                                                         \
                         : "l"(word), "r"((uint32_t)(operand))                                     \
                         : "memory");                                                              \
        else                                                                                       \
            asm volatile(instruction "64 [%0], %1;" : : "l"(word), "l"(operand) : "memory");       \
    } while (0)

/* In a kernel with fences, the compiler keeps an atomic's reply even if nothing reads it. */
GDA_FN gda_status gda_data_apply(gda_update update, void *word, unsigned bytes, uint64_t operand,
                                 uint64_t compare)
{
    if (update == GDA_UPDATE_ADD)
        GDA_CUDA_APPLY("red.relaxed.sys.global.add.u", word, bytes, operand);
    else if (update == GDA_UPDATE_AND)
        GDA_CUDA_APPLY("red.relaxed.sys.global.and.b", word, bytes, operand);
    else if (update == GDA_UPDATE_OR)
        GDA_CUDA_APPLY("red.relaxed.sys.global.or.b", word, bytes, operand);
    else if (update == GDA_UPDATE_XOR)
        GDA_CUDA_APPLY("red.relaxed.sys.global.xor.b", word, bytes, operand);
    else if (update == GDA_UPDATE_SWAP)
        GDA_CUDA_APPLY("st.relaxed.sys.global.b", word, bytes, operand);
    else
        gda_update_system(update, word, bytes, operand, compare);
    return GDA_OK;
}

/* Without the hint, a ring's WQEs would push what the kernel does read again out of L1. */
GDA_FN void gda_store_16_bytes(void *to, uint64_t low, uint64_t high)
{
    asm volatile("st.global.L1::evict_first.v2.u64 [%0], {%1, %2};"
                 :
                 : "l"(to), "l"(low), "l"(high)
                 : "memory");
}

GDA_FN void gda_store_doorbell(uint64_t *doorbell, uint64_t value)
{
    asm volatile("st.mmio.relaxed.sys.global.u64 [%0], %1;"
                 :
                 : "l"(doorbell), "l"(value)
                 : "memory");
}

/*
 * Whether the compiler writes PTX 8.6 or later. Clang has no macro for its PTX version.
 * Bitcode is compiled with this defined, since another compiler will write its PTX.
 */
#if defined(GDA_CUDA_HAS_PTX_86)
#elif defined(__NVCC__) || GDA_RTC
#define GDA_CUDA_HAS_PTX_86 (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208)
#else
#define GDA_CUDA_HAS_PTX_86 (__clang_major__ >= 20 && CUDA_VERSION >= 12080)
#endif

/*
 * One-way fences came with PTX 8.6, for Hopper. They are cheaper: a release does not invalidate the
 * L1 cache, and an acquire does not wait for stores.
 */
#if GDA_CUDA_ARCH >= 900 && GDA_CUDA_HAS_PTX_86
#define GDA_CUDA_RELEASE "fence.release"
#define GDA_CUDA_ACQUIRE "fence.acquire"
#else
#define GDA_CUDA_RELEASE "fence.acq_rel"
#define GDA_CUDA_ACQUIRE "fence.acq_rel"
#if GDA_CUDA_ARCH >= 900
#pragma message("gdashmem uses the slower two-way fences. Use CUDA 12.8, with nvcc or clang 20")
#endif
#endif

GDA_FN void gda_release_device(void)
{
    asm volatile(GDA_CUDA_RELEASE ".gpu;" ::: "memory");
}

GDA_FN void gda_acquire_device(void)
{
    asm volatile(GDA_CUDA_ACQUIRE ".gpu;" ::: "memory");
}

/* Needs no instruction: loads of counters bypass L1, and a warp never loads ahead of a branch. */
GDA_FN void gda_acquire_counters(void)
{
    asm volatile("" ::: "memory");
}

GDA_FN void gda_fence_system(void)
{
    __threadfence_system();
}

/*
 * The assembler turns a conditional fence into a predicated one, which takes 0.15 us even when the
 * condition is false. The loop forces a real branch instead. It runs once, as %nctaid.z is never 0.
 */
GDA_FN void gda_release_system(void)
{
    unsigned grid_depth;

    do
        asm volatile(GDA_CUDA_RELEASE ".sys; mov.u32 %0, %%nctaid.z;" : "=r"(grid_depth)::"memory");
    while (!grid_depth);
}

GDA_FN void gda_acquire_system(void)
{
    asm volatile(GDA_CUDA_ACQUIRE ".sys;" ::: "memory");
}

/* As gda_acquire_counters. An acquire fence would empty L1, which these loads bypass. */
GDA_FN void gda_acquire_nic_memory(void)
{
    gda_acquire_counters();
}

/* The loop is that of gda_release_system: it keeps a fence in the other branch unpredicated. */
GDA_FN void gda_fence_group(void)
{
    unsigned grid_depth;

    do
        asm volatile("fence.acq_rel.cta; mov.u32 %0, %%nctaid.z;" : "=r"(grid_depth)::"memory");
    while (!grid_depth);
}

/* A NIC reads this GPU's memory through L2, which is as far as a device-scope release goes. */
GDA_FN void gda_release_to_nic(bool all_in_device_memory)
{
    if (all_in_device_memory)
        gda_release_device();
    else
        gda_release_system();
}

GDA_FN uint64_t gda_clock_ns(void)
{
    uint64_t now;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

GDA_FN void gda_relax(unsigned spins)
{
    if (spins >= GDA_BUSY_SPINS)
        __nanosleep(100);
}

/* An assertion's text survives the trap, unlike a printf. With NDEBUG, <assert.h> omits this. */
extern "C" __device__ void __assertfail(const char *, const char *, unsigned, const char *, size_t);

GDA_FN void gda_trap_in(const char *call, const char *message)
{
    __assertfail(message, "gdashmem", 0, call, sizeof(char));
}

GDA_FN void gda_trap(const char *message)
{
    gda_trap_in("a kernel", message);
}

#include <gdashmem/platform/gpu_memory.h>

#endif
