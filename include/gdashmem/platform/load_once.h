/* A load of data that will not be read again, which a GPU's caches then evict first. */
#ifndef GDASHMEM_PLATFORM_LOAD_ONCE_H
#define GDASHMEM_PLATFORM_LOAD_ONCE_H

#include <gdashmem/platform.h>

/* 16 aligned bytes of global memory. It is a plain load as far as ordering goes. */
GDA_FN void gda_load_16_bytes_once(uint32_t words[4], const void *from)
{
#if defined(__CUDA_ARCH__)
    uint4 value = __ldcs((const uint4 *)from);
#elif defined(__HIP_DEVICE_COMPILE__)
    typedef uint32_t vector __attribute__((ext_vector_type(4)));
    vector value = __builtin_nontemporal_load((const vector *)from);
#else
    struct {
        uint32_t x, y, z, w;
    } value;

    __builtin_memcpy(&value, from, sizeof(value));
#endif
    words[0] = value.x;
    words[1] = value.y;
    words[2] = value.z;
    words[3] = value.w;
}

#endif
