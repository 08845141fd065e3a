/* Two floats to two bfloat16 in one word, the first in its low half. It rounds to nearest even. */
#ifndef GDASHMEM_PLATFORM_BFLOAT16_H
#define GDASHMEM_PLATFORM_BFLOAT16_H

#include <gdashmem/internal/coll/combine.h>

GDA_FN uint32_t gda_narrow_to_bfloat16_pair(float low, float high)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint32_t pair;

    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return (uint32_t)(gda_narrow_to_bfloat16(low) | gda_narrow_to_bfloat16(high) << 16);
#endif
}

#endif
