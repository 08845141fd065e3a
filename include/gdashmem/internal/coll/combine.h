/* The arithmetic of reductions. It works on pieces of 16 bytes, the widest load of a GPU thread. */
#ifndef GDASHMEM_INTERNAL_COLL_COMBINE_H
#define GDASHMEM_INTERNAL_COLL_COMBINE_H

#include <gdashmem/internal/base/type_lists.h>
#include <gdashmem/internal/coll/reduction.h>
#include <gdashmem/platform.h>

enum {
    GDA_PIECE = 16,
};

struct GDA_ALIGNED(16) __attribute__((may_alias)) gda_piece {
    uint64_t low, high;
};

/* Up to 16 bytes from any address. The rest of the piece is zero. */
GDA_FN struct gda_piece gda_load_piece(const char *from, size_t bytes)
{
    typedef uint32_t word __attribute__((may_alias));
    unsigned step = ((uintptr_t)from | bytes) % 4 ? 1 : 4;
    struct gda_piece piece = {0, 0};

    if (GDA_LIKELY(bytes >= GDA_PIECE && (uintptr_t)from % GDA_PIECE == 0))
        return *(const struct gda_piece *)from;
    GDA_ROLLED
    for (unsigned i = 0; i < GDA_PIECE && i < bytes; i += step) {
        uint64_t bits = step == 4 ? *(const word *)(from + i) : (uint8_t)from[i];

        piece.low |= i < 8 ? bits << i % 8 * 8 : 0;
        piece.high |= i < 8 ? 0 : bits << i % 8 * 8;
    }
    return piece;
}

GDA_FN void gda_store_piece(char *to, size_t bytes, struct gda_piece piece)
{
    typedef uint32_t word __attribute__((may_alias));
    unsigned step = ((uintptr_t)to | bytes) % 4 ? 1 : 4;

    if (GDA_LIKELY(bytes >= GDA_PIECE && (uintptr_t)to % GDA_PIECE == 0)) {
        *(struct gda_piece *)to = piece;
        return;
    }
    GDA_ROLLED
    for (unsigned i = 0; i < GDA_PIECE && i < bytes; i += step) {
        uint64_t bits = (i < 8 ? piece.low : piece.high) >> i % 8 * 8;

        if (step == 4)
            *(word *)(to + i) = (uint32_t)bits;
        else
            to[i] = (char)bits;
    }
}

GDA_FN float gda_widen_half(uint64_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fff;

    if (magnitude >= 0x7c00)
        return gda_float_from_bits(sign | 0x7f800000 | magnitude << 13);
    if (magnitude >= 0x400)
        return gda_float_from_bits(sign | ((magnitude << 13) + (112u << 23)));
    return gda_float_from_bits(sign | gda_float_bits((float)magnitude / 16777216.0f));
}

/* `bits` >> `shift`, to the nearest, and to even on a tie. */
GDA_FN uint32_t gda_shift_rounded(uint32_t bits, unsigned shift)
{
    return (bits + (1u << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

GDA_FN uint64_t gda_narrow_to_half(float value)
{
    uint32_t bits = (uint32_t)gda_float_bits(value);
    uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff, exponent = magnitude >> 23;

    if (exponent > 142)
        return sign | (magnitude > 0x7f800000 ? 0x7e00 : 0x7c00);
    if (exponent > 112)
        return sign | gda_shift_rounded(magnitude - (112u << 23), 13);
    if (exponent > 101)
        return sign | gda_shift_rounded((magnitude & 0x7fffff) | 0x800000, 126 - exponent);
    return sign;
}

GDA_FN uint64_t gda_narrow_to_bfloat16(float value)
{
    uint32_t bits = (uint32_t)gda_float_bits(value);

    return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : gda_shift_rounded(bits, 16);
}

#define GDA_ARITHMETIC(op, a, b)                                                                   \
    ((op) == GDA_REDUCE_SUM                             ? (a) + (b)                                \
     : (op) == GDA_REDUCE_PROD                          ? (a) * (b)                                \
     : ((op) == GDA_REDUCE_MAX ? (b) > (a) : (b) < (a)) ? (b)                                      \
                                                        : (a))

/* One element, in the low bits. A result may have more bits set. */
GDA_FN uint64_t gda_combine_elements(uint64_t a, uint64_t b, gda_reduce_op op, gda_word_type type,
                                     unsigned bytes)
{
    bool ordered = op == GDA_REDUCE_MAX || op == GDA_REDUCE_MIN;
    uint64_t bias = type == GDA_SIGNED && ordered ? (uint64_t)1 << (8 * bytes - 1) : 0;
    unsigned shift = bytes == 2 ? 16 : 0;
    float x, y;

    if (type == GDA_SIGNED || type == GDA_UNSIGNED)
        return GDA_ARITHMETIC(op, a ^ bias, b ^ bias) ^ bias;
    if (bytes == 8)
        return gda_double_bits(
            GDA_ARITHMETIC(op, gda_double_from_bits(a), gda_double_from_bits(b)));
    x = type == GDA_HALF ? gda_widen_half(a) : gda_float_from_bits(a << shift);
    y = type == GDA_HALF ? gda_widen_half(b) : gda_float_from_bits(b << shift);
    x = GDA_ARITHMETIC(op, x, y);
    if (bytes == 4)
        return gda_float_bits(x);
    return type == GDA_HALF ? gda_narrow_to_half(x) : gda_narrow_to_bfloat16(x);
}

GDA_COLD uint64_t gda_combine_words(uint64_t a, uint64_t b, gda_reduce_op op, gda_word_type type,
                                    unsigned bytes)
{
    uint64_t mask = ~(uint64_t)0 >> (64 - 8 * bytes), result = 0;

    if (op >= GDA_REDUCE_AND)
        return op == GDA_REDUCE_AND ? a & b : op == GDA_REDUCE_OR ? a | b : a ^ b;
    GDA_ROLLED
    for (unsigned at = 0; at < 64; at += 8 * bytes)
        result |= (gda_combine_elements(a >> at & mask, b >> at & mask, op, type, bytes) & mask)
                  << at;
    return result;
}

GDA_FN uint64_t gda_add_float_pairs(uint64_t a, uint64_t b)
{
    return gda_float_bits(gda_float_from_bits(a) + gda_float_from_bits(b)) |
           gda_float_bits(gda_float_from_bits(a >> 32) + gda_float_from_bits(b >> 32)) << 32;
}

/* A sum of floats is inline. The other reductions call one shared function. */
GDA_FN struct gda_piece gda_combine(struct gda_piece a, struct gda_piece b,
                                    const struct gda_reduction *how)
{
    if (how->op == GDA_REDUCE_SUM && how->type == GDA_FLOATING && how->bytes == 4) {
        a.low = gda_add_float_pairs(a.low, b.low);
        a.high = gda_add_float_pairs(a.high, b.high);
    } else {
        a.low = gda_combine_words(a.low, b.low, how->op, how->type, how->bytes);
        a.high = gda_combine_words(a.high, b.high, how->op, how->type, how->bytes);
    }
    return a;
}

#endif
