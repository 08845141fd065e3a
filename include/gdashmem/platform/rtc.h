/* What device code needs of the C library's headers, which NVRTC and hipRTC lack. */
#ifndef GDASHMEM_PLATFORM_RTC_H
#define GDASHMEM_PLATFORM_RTC_H

/* The program may include this later, and its macros would then be redefined. */
#if defined(__CUDACC_RTC__) && __has_include(<cuda/std/cstdint>)
#include <cuda/std/cstdint>
#endif

/* Both vendors make the 64-bit types long long, so a declaration of theirs may repeat these. */
#ifndef UINT64_MAX
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
typedef int64_t intptr_t;
typedef uint64_t uintptr_t;

#define INT32_MAX 0x7fffffff
#define UINT16_MAX 0xffff
#define UINT32_MAX 0xffffffffu
#define UINT64_MAX 0xffffffffffffffffull
#define SIZE_MAX 0xfffffffffffffffful
#define UINT64_C(digits) digits##ull
#endif

typedef decltype((char *)0 - (char *)0) ptrdiff_t;

#ifndef NULL
#define NULL nullptr
#endif

/* NVRTC has no __builtin_offsetof. */
#if !defined(offsetof) && defined(__CUDACC_RTC__)
#define offsetof(type, member) ((size_t)&((type *)0)->member)
#elif !defined(offsetof)
#define offsetof __builtin_offsetof
#endif

#endif
