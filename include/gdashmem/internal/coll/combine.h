/*
 * The arithmetic of reductions. It works on pieces of 16 bytes, the widest load of a GPU thread.
 *
 * The type and the operation are run-time values, the same in all lanes. One branch on them covers
 * a `lot` of pieces, which must be a constant, so one copy of a loop serves every reduction.
 */
#ifndef GDASHMEM_INTERNAL_COLL_COMBINE_H
#define GDASHMEM_INTERNAL_COLL_COMBINE_H

#include <gdashmem/internal/coll/reduction.h>
#include <gdashmem/platform.h>
#include <gdashmem/platform/half.h>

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

/*
 * A piece that is being reduced. 16-bit floats are held as floats, and rounded only at the end: the
 * even elements in `piece`, and the odd ones in `odd`.
 */
struct gda_partial {
    struct gda_piece piece, odd;
};

GDA_SHARED_FN bool gda_is_widened(const struct gda_reduction *how)
{
    return how->type >= GDA_FLOATING && how->bytes == 2;
}

GDA_FN uint64_t gda_float_pair(float low, float high)
{
    return gda_float_bits(high) << 32 | gda_float_bits(low);
}

/* Of the four 16-bit floats in a word, the even or the odd two. */
GDA_FN uint64_t gda_widen_word(uint64_t word, bool odd, bool half)
{
    uint32_t low = (uint32_t)word, high = (uint32_t)(word >> 32);

    if (half)
        return gda_float_pair(gda_widen_half_in(low, odd), gda_widen_half_in(high, odd));
    return (uint64_t)(odd ? high & 0xffff0000 : high << 16) << 32 |
           (odd ? low & 0xffff0000 : low << 16);
}

GDA_FN struct gda_partial gda_widen(struct gda_piece piece, bool half)
{
    struct gda_partial wide = {
        {gda_widen_word(piece.low, false, half), gda_widen_word(piece.high, false, half)},
        {gda_widen_word(piece.low, true, half), gda_widen_word(piece.high, true, half)}};

    return wide;
}

GDA_FN uint32_t gda_narrow(uint64_t bits, bool half)
{
    float value = gda_float_from_bits(bits);

    return (uint32_t)(half ? gda_narrow_to_half(value) : gda_narrow_to_bfloat16(value));
}

GDA_FN uint64_t gda_narrow_word(uint64_t even, uint64_t odd, bool half)
{
    return (uint64_t)(gda_narrow(odd >> 32, half) << 16 | gda_narrow(even >> 32, half)) << 32 |
           (gda_narrow(odd, half) << 16 | gda_narrow(even, half));
}

#define GDA_ARITHMETIC(op, a, b)                                                                   \
    ((op) == GDA_REDUCE_SUM                             ? (a) + (b)                                \
     : (op) == GDA_REDUCE_PROD                          ? (a) * (b)                                \
     : ((op) == GDA_REDUCE_MAX ? (b) > (a) : (b) < (a)) ? (b)                                      \
                                                        : (a))

/* A word of one double, or of two floats. */
GDA_FN uint64_t gda_combine_floats(uint64_t a, uint64_t b, gda_reduce_op op, unsigned bytes)
{
    if (bytes == 8)
        return gda_double_bits(
            GDA_ARITHMETIC(op, gda_double_from_bits(a), gda_double_from_bits(b)));
    return gda_float_pair(
        GDA_ARITHMETIC(op, gda_float_from_bits(a), gda_float_from_bits(b)),
        GDA_ARITHMETIC(op, gda_float_from_bits(a >> 32), gda_float_from_bits(b >> 32)));
}

/* Multiplies the element under `mask`, which starts at bit `at`, and leaves the rest of `a`. */
GDA_FN uint32_t gda_multiply_field(uint32_t a, uint32_t b, uint32_t mask, unsigned at)
{
    return (a & ~mask) | ((a & mask) * (b >> at) & mask);
}

GDA_FN uint64_t gda_multiply_fields(uint64_t a, uint64_t b, uint32_t mask, unsigned at)
{
    return (uint64_t)gda_multiply_field((uint32_t)(a >> 32), (uint32_t)(b >> 32), mask, at) << 32 |
           gda_multiply_field((uint32_t)a, (uint32_t)b, mask, at);
}

/* For elements of up to four bytes. Unrolled, the loop would take a register for each. */
GDA_FN void gda_fold_products(struct gda_partial *sum, const struct gda_piece *next, unsigned lot,
                              unsigned bytes)
{
    GDA_ROLLED
    for (unsigned at = 0; at < 32; at += 8 * bytes) {
        uint32_t mask = ~0u >> (32 - 8 * bytes) << at;

        GDA_UNROLL
        for (unsigned k = 0; k < lot; k++) {
            sum[k].piece.low = gda_multiply_fields(sum[k].piece.low, next[k].low, mask, at);
            sum[k].piece.high = gda_multiply_fields(sum[k].piece.high, next[k].high, mask, at);
        }
    }
}

/*
 * A word of integers. Sums and comparisons take all elements at once, whatever their size: the top
 * bit of each is handled apart, so that no carry reaches the next. GDA_REDUCE_MAX stands for both
 * comparisons, and `how` says which.
 */
GDA_FN uint64_t gda_combine_integers(uint64_t a, uint64_t b, gda_reduce_op op, unsigned bytes,
                                     const struct gda_reduction *how)
{
    uint64_t tops = bytes == 1   ? 0x8080808080808080
                    : bytes == 2 ? 0x8000800080008000
                    : bytes == 4 ? 0x8000000080000000
                                 : 0x8000000000000000;
    uint64_t differ = a ^ b, keep;

    if (op >= GDA_REDUCE_AND)
        return op == GDA_REDUCE_AND ? a & b : op == GDA_REDUCE_OR ? a | b : differ;
    if (op == GDA_REDUCE_PROD)
        return a * b; /* of one element */
    if (op == GDA_REDUCE_SUM)
        return ((a & ~tops) + (b & ~tops)) ^ (differ & tops);
    /* The top bit of each element says whether a >= b. */
    keep = (differ & (a ^ (how->type == GDA_SIGNED ? tops : 0))) |
           (~differ & ((a | tops) - (b & ~tops)));
    keep = (keep ^ (how->op == GDA_REDUCE_MIN ? tops : 0)) & tops;
    keep |= keep - (keep >> (8 * bytes - 1));
    return b ^ (differ & keep);
}

GDA_FN void gda_fold_integers(struct gda_partial *sum, const struct gda_piece *next, unsigned lot,
                              gda_reduce_op op, unsigned bytes, const struct gda_reduction *how)
{
    GDA_UNROLL
    for (unsigned k = 0; k < lot; k++) {
        sum[k].piece.low = gda_combine_integers(sum[k].piece.low, next[k].low, op, bytes, how);
        sum[k].piece.high = gda_combine_integers(sum[k].piece.high, next[k].high, op, bytes, how);
    }
}

GDA_FN void gda_fold_floats_by(struct gda_partial *sum, const struct gda_piece *next, unsigned lot,
                               gda_reduce_op op, unsigned bytes, bool half)
{
    GDA_UNROLL
    for (unsigned k = 0; k < lot; k++) {
        struct gda_partial other = {next[k], {0, 0}};

        if (bytes == 2) {
            other = gda_widen(next[k], half);
            sum[k].odd.low = gda_combine_floats(sum[k].odd.low, other.odd.low, op, bytes);
            sum[k].odd.high = gda_combine_floats(sum[k].odd.high, other.odd.high, op, bytes);
        }
        sum[k].piece.low = gda_combine_floats(sum[k].piece.low, other.piece.low, op, bytes);
        sum[k].piece.high = gda_combine_floats(sum[k].piece.high, other.piece.high, op, bytes);
    }
}

GDA_FN void gda_fold_floats(struct gda_partial *sum, const struct gda_piece *next, unsigned lot,
                            gda_reduce_op op, unsigned bytes, bool half)
{
    if (op == GDA_REDUCE_SUM)
        gda_fold_floats_by(sum, next, lot, GDA_REDUCE_SUM, bytes, half);
    else if (op == GDA_REDUCE_MAX)
        gda_fold_floats_by(sum, next, lot, GDA_REDUCE_MAX, bytes, half);
    else if (op == GDA_REDUCE_MIN)
        gda_fold_floats_by(sum, next, lot, GDA_REDUCE_MIN, bytes, half);
    else
        gda_fold_floats_by(sum, next, lot, GDA_REDUCE_PROD, bytes, half);
}

GDA_FN void gda_fold_widened(struct gda_partial *sum, const struct gda_piece *next, unsigned lot,
                             const struct gda_reduction *how)
{
    if (how->type == GDA_HALF)
        gda_fold_floats(sum, next, lot, how->op, 2, true);
    else
        gda_fold_floats(sum, next, lot, how->op, 2, false);
}

/* For the types that are not widened. It leaves `odd` alone, so that takes no registers. */
GDA_FN void gda_fold_plain(struct gda_partial *sum, const struct gda_piece *next, unsigned lot,
                           const struct gda_reduction *how)
{
    if (how->type >= GDA_FLOATING) {
        if (how->bytes == 4)
            gda_fold_floats(sum, next, lot, how->op, 4, false);
        else
            gda_fold_floats(sum, next, lot, how->op, 8, false);
    } else if (how->op == GDA_REDUCE_SUM) {
        gda_fold_integers(sum, next, lot, GDA_REDUCE_SUM, how->bytes, how);
    } else if (how->op <= GDA_REDUCE_MIN) {
        gda_fold_integers(sum, next, lot, GDA_REDUCE_MAX, how->bytes, how);
    } else if (how->op != GDA_REDUCE_PROD) {
        GDA_ASSUME(how->op >= GDA_REDUCE_AND);
        gda_fold_integers(sum, next, lot, how->op, 8, how);
    } else if (how->bytes < 8) {
        gda_fold_products(sum, next, lot, how->bytes);
    } else {
        gda_fold_integers(sum, next, lot, GDA_REDUCE_PROD, 8, how);
    }
}

/* Folds each of `next` into its partial result. */
GDA_FN void gda_fold(struct gda_partial *sum, const struct gda_piece *next, unsigned lot,
                     const struct gda_reduction *how)
{
    if (gda_is_widened(how))
        gda_fold_widened(sum, next, lot, how);
    else
        gda_fold_plain(sum, next, lot, how);
}

GDA_FN void gda_start_plain(struct gda_partial *sum, const struct gda_piece *first, unsigned lot)
{
    GDA_UNROLL
    for (unsigned k = 0; k < lot; k++)
        sum[k].piece = first[k];
}

GDA_FN void gda_start_fold(struct gda_partial *sum, const struct gda_piece *first, unsigned lot,
                           const struct gda_reduction *how)
{
    gda_start_plain(sum, first, lot);
    if (how->type == GDA_HALF) {
        GDA_UNROLL
        for (unsigned k = 0; k < lot; k++)
            sum[k] = gda_widen(first[k], true);
    } else if (gda_is_widened(how)) {
        GDA_UNROLL
        for (unsigned k = 0; k < lot; k++)
            sum[k] = gda_widen(first[k], false);
    }
}

/* For one piece at a time. */
GDA_FN void gda_fold_next(struct gda_partial *sum, struct gda_piece next, bool is_first,
                          const struct gda_reduction *how)
{
    if (is_first)
        gda_start_fold(sum, &next, 1, how);
    else
        gda_fold(sum, &next, 1, how);
}

GDA_FN void gda_narrow_lot(struct gda_partial *sum, unsigned lot, bool half)
{
    GDA_UNROLL
    for (unsigned k = 0; k < lot; k++) {
        sum[k].piece.low = gda_narrow_word(sum[k].piece.low, sum[k].odd.low, half);
        sum[k].piece.high = gda_narrow_word(sum[k].piece.high, sum[k].odd.high, half);
    }
}

/* Leaves each result in its `piece`. */
GDA_FN void gda_end_fold(struct gda_partial *sum, unsigned lot, const struct gda_reduction *how)
{
    if (how->type == GDA_HALF)
        gda_narrow_lot(sum, lot, true);
    else if (gda_is_widened(how))
        gda_narrow_lot(sum, lot, false);
}

#endif
