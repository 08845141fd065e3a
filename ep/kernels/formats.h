/* bfloat16 and FP8, eight elements at a time. All rounding is to the nearest, and to even on a tie.
 */
#ifndef EP_KERNELS_FORMATS_H
#define EP_KERNELS_FORMATS_H

#include "../call.h"

#include <gdashmem/platform/half.h>

/* What a thread moves with one load or store. */
struct GDA_ALIGNED(16) __attribute__((may_alias)) ep_vector {
    uint32_t pairs[4];
};

enum {
    EP_VECTOR = sizeof(struct ep_vector),
    EP_ELEMENTS = 8, /* of bfloat16 in a vector */
    EP_FRACTION_BITS = 23,
};

union ep_float {
    uint32_t bits;
    float number;
};

GDA_FN float ep_float_of(uint32_t bits)
{
    union ep_float value = {bits};

    return value.number;
}

GDA_FN uint32_t ep_bits_of(float number)
{
    union ep_float value;

    value.number = number;
    return value.bits;
}

GDA_FN float ep_element(const struct ep_vector *vector, unsigned i)
{
    return ep_float_of(i % 2 ? vector->pairs[i / 2] & 0xffff0000 : vector->pairs[i / 2] << 16);
}

GDA_FN struct ep_vector ep_narrow(const float *elements)
{
    struct ep_vector vector;

    GDA_UNROLL
    for (unsigned i = 0; i < EP_ELEMENTS; i += 2)
        vector.pairs[i / 2] = gda_narrow_to_bfloat16_pair(elements[i], elements[i + 1]);
    return vector;
}

/* As a float's bits, which sort as the magnitudes do, with NaN on top. */
GDA_FN uint32_t ep_largest_magnitude(const struct ep_vector *vector)
{
    uint32_t largest = 0;

    GDA_UNROLL
    for (unsigned i = 0; i < EP_ELEMENTS; i++) {
        uint32_t magnitude = ep_bits_of(ep_element(vector, i)) & 0x7fffffff;

        largest = magnitude > largest ? magnitude : largest;
    }
    return largest;
}

GDA_FN float ep_fp8_limit(gda_ep_format format)
{
    return format == GDA_EP_E4M3_FNUZ ? 240.0f : 448.0f;
}

/* A block's values are its FP8 numbers times this. A NaN or an infinity spoils its block. */
GDA_FN float ep_scale_for(uint32_t largest, gda_ep_format format, gda_ep_scales scales)
{
    const uint32_t fraction = (1u << EP_FRACTION_BITS) - 1, least = ep_bits_of(1e-4f);
    float scale = ep_float_of(largest > least ? largest : least) / ep_fp8_limit(format);

    if (scales == GDA_EP_SCALES_FLOAT)
        return scale;
    return ep_float_of(largest >= 0x7f800000 ? 0x7fc00000
                                             : (ep_bits_of(scale) + fraction) & ~fraction);
}

/* FNUZ has a bias of 8, not 7, so it encodes x as E4M3 would 2x. Its 0x80 is NaN, not -0. */
GDA_FN uint32_t ep_narrow_to_fp8(float value, gda_ep_format format)
{
    const float least_normal = 1.0f / 64, has_subnormal_spacing = 16384.0f;
    bool fnuz = format == GDA_EP_E4M3_FNUZ;
    float magnitude = ep_float_of(ep_bits_of(value) & 0x7fffffff), limit = ep_fp8_limit(format);
    uint32_t bits;

    magnitude = (magnitude < limit ? magnitude : limit) * (fnuz ? 2.0f : 1.0f);
    if (magnitude < least_normal)
        bits = ep_bits_of(magnitude + has_subnormal_spacing) & 0xff;
    else
        bits = gda_shift_rounded(ep_bits_of(magnitude) - ((127u - 7) << EP_FRACTION_BITS),
                                 EP_FRACTION_BITS - 3);
    return fnuz && !bits ? 0 : bits | (ep_bits_of(value) >> 24 & 0x80);
}

GDA_FN uint64_t ep_quantize(const struct ep_vector *vector, float scale, gda_ep_format format)
{
    float factor = 1 / scale;
    uint64_t bytes = 0;

    GDA_UNROLL
    for (unsigned i = 0; i < EP_ELEMENTS; i++)
        bytes |= (uint64_t)ep_narrow_to_fp8(ep_element(vector, i) * factor, format) << 8 * i;
    return bytes;
}

#endif
