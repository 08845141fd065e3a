/*
 * Which compiler pass this is, and how functions are declared in it.
 *
 * This is the only file outside platform/ that asks the compiler who it is.
 */
#ifndef GDASHMEM_COMPILER_H
#define GDASHMEM_COMPILER_H

/* NVRTC and hipRTC compile only device code, and have no standard headers. */
#if defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
#define GDA_RTC 1
#include <gdashmem/platform/rtc.h>
#else
#define GDA_RTC 0
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#if defined(__HIP__)
#if !GDA_RTC
#include <hip/hip_runtime.h>
#endif
#define GDA_GPU_COMPILER 1
#define GDA_COMPILED_FOR GDA_DEVICE_HIP
#define GDA_PLATFORM_HEADER <gdashmem/platform/hip.h>
#elif defined(__CUDACC__)
#define GDA_GPU_COMPILER 1
#define GDA_COMPILED_FOR GDA_DEVICE_CUDA
#define GDA_PLATFORM_HEADER <gdashmem/platform/cuda.h>
#else
#define GDA_GPU_COMPILER 0
#define GDA_COMPILED_FOR GDA_DEVICE_CPU
#define GDA_PLATFORM_HEADER <gdashmem/platform/cpu.h>
#endif

#if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)
#define GDA_GPU_PASS 1
#else
#define GDA_GPU_PASS 0
#endif

#ifdef __cplusplus
#define GDA_C_LINKAGE extern "C"
#define GDA_STATIC_ASSERT static_assert
#define GDA_ZERO                                                                                   \
    {                                                                                              \
    }
#else
#define GDA_C_LINKAGE extern
#define GDA_STATIC_ASSERT _Static_assert
#define GDA_ZERO {0}
#endif

/* NVRTC does not take a cast from an integer to a pointer as a constant, nor know visibility. */
#ifdef __CUDACC_RTC__
#define GDA_SMALL_POINTER(type, value) ((type)((char *)0 + (value)))
#define GDA_VISIBLE
#else
#define GDA_SMALL_POINTER(type, value) ((type)(value))
#define GDA_VISIBLE __attribute__((visibility("default")))
#endif

#define GDA_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define GDA_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define GDA_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define GDA_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/*
 * GDA_EXPORT     a host function of libgdashmem
 * GDA_HOST_FN    inline code for the host
 * GDA_FN         device code, inlined except in a GPU compiler's debug build
 * GDA_COLD       device code kept out of line, so that its caller stays small. A GPU adds
 *                the registers of nested calls, so one of these holds few when it calls another
 * GDA_SHARED_FN  inline code for both the host and kernels
 * GDA_API        a call for both: inline in a GPU pass, otherwise exported by libgdashmem
 * GDA_CONSTANT   a constant that both can read
 */
#if GDA_RTC
/* NVRTC refuses even the declaration of a host function. A call to one of these fails to link. */
#define GDA_EXPORT GDA_C_LINKAGE __device__
#define GDA_HOST_FN static __device__ inline __attribute__((unused))
#else
#define GDA_EXPORT GDA_C_LINKAGE GDA_VISIBLE
#define GDA_HOST_FN static inline __attribute__((unused))
#endif

#if GDA_GPU_COMPILER
/* Unoptimised, each inlined copy keeps all its branches and locals, and outgrows the stack. */
#if defined(__CUDACC_DEBUG__) || (defined(__HIP__) && !defined(__OPTIMIZE__))
#define GDA_INLINE inline
#else
#define GDA_INLINE __forceinline__
#endif
#define GDA_FN static __device__ GDA_INLINE __attribute__((unused))
#define GDA_COLD static __device__ __attribute__((noinline, unused))
#define GDA_SHARED_FN static __host__ __device__ GDA_INLINE __attribute__((unused))
#define GDA_UNROLL _Pragma("unroll")
#define GDA_ROLLED _Pragma("unroll 1")
#else
#define GDA_FN static inline __attribute__((always_inline, unused))
#define GDA_COLD static __attribute__((noinline, unused))
#define GDA_SHARED_FN static inline __attribute__((unused))
#define GDA_UNROLL
#define GDA_ROLLED
#endif

/* Hides where a 32-bit value came from, so that nothing computed from it moves out of its branch.
 */
#if defined(__CUDA_ARCH__)
#define GDA_KEEP_IN_BRANCH(value) asm volatile("" : "+r"(value))
#else
#define GDA_KEEP_IN_BRANCH(value) ((void)0)
#endif

#if GDA_GPU_PASS
#define GDA_API GDA_SHARED_FN
#define GDA_CONSTANT static __device__ __attribute__((unused)) const
#elif GDA_GPU_COMPILER
#define GDA_API GDA_EXPORT __host__ __device__
#define GDA_CONSTANT static __attribute__((unused)) const
#else
#define GDA_API GDA_EXPORT
#define GDA_CONSTANT static __attribute__((unused)) const
#endif

#endif
