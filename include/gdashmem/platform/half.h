/*
 * Conversions between float and the bits of a 16-bit float: IEEE binary16 ("half"), or bfloat16.
 * Narrowing rounds to the nearest, and to even on a tie. A NaN stays a NaN, with any payload.
 */
#ifndef GDASHMEM_PLATFORM_HALF_H
#define GDASHMEM_PLATFORM_HALF_H

#include <gdashmem/internal/base/type_lists.h>

/* `bits` >> `shift`, to the nearest, and to even on a tie. */
GDA_FN uint32_t gda_shift_rounded(uint32_t bits, unsigned shift)
{
    return (bits + (1u << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

/* The low or the high one of two halves. */
GDA_FN float gda_widen_half_in(uint32_t pair, bool high)
{
#if defined(__HIP_DEVICE_COMPILE__)
    return (float)__builtin_bit_cast(_Float16, (uint16_t)(high ? pair >> 16 : pair));
#elif defined(__CUDA_ARCH__)
    float value;

    /* Split in C, the halves would be computed early, and each would take a register. */
    if (high)
        asm("{.reg .b16 l, h; mov.b32 {l, h}, %1; cvt.f32.f16 %0, h;}" : "=f"(value) : "r"(pair));
    else
        asm("{.reg .b16 l, h; mov.b32 {l, h}, %1; cvt.f32.f16 %0, l;}" : "=f"(value) : "r"(pair));
    return value;
#else
    uint32_t half = high ? pair >> 16 : pair;
    uint32_t sign = (half & 0x8000) << 16, magnitude = half & 0x7fff;

    if (magnitude >= 0x7c00)
        return gda_float_from_bits(sign | 0x7f800000 | magnitude << 13);
    if (magnitude >= 0x400)
        return gda_float_from_bits(sign | ((magnitude << 13) + (112u << 23)));
    return gda_float_from_bits(sign | gda_float_bits((float)magnitude / 16777216.0f));
#endif
}

GDA_FN float gda_widen_half(uint64_t half)
{
    return gda_widen_half_in((uint32_t)half, false);
}

GDA_FN uint64_t gda_narrow_to_half(float value)
{
#if defined(__HIP_DEVICE_COMPILE__)
    return __builtin_bit_cast(uint16_t, (_Float16)value);
#elif defined(__CUDA_ARCH__)
    uint16_t half;

    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
#else
    uint32_t bits = (uint32_t)gda_float_bits(value);
    uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff, exponent = magnitude >> 23;

    if (exponent > 142)
        return sign | (magnitude > 0x7f800000 ? 0x7e00 : 0x7c00);
    if (exponent > 112)
        return sign | gda_shift_rounded(magnitude - (112u << 23), 13);
    if (exponent > 101)
        return sign | gda_shift_rounded((magnitude & 0x7fffff) | 0x800000, 126 - exponent);
    return sign;
#endif
}

GDA_FN uint64_t gda_narrow_to_bfloat16(float value)
{
    uint32_t bits = (uint32_t)gda_float_bits(value);

    return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : gda_shift_rounded(bits, 16);
}

/* Two in one word, the first in its low half. */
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
