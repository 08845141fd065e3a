/* The elements that PEs give to collectives, and what reductions must make of them. */
#ifndef HWTEST_STREAMS_MODEL_H
#define HWTEST_STREAMS_MODEL_H

#include "../worlds/checks.h"

#include <gdashmem/streams.h>

static const unsigned sizes_of[] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};

/* Rounds to the nearest, and to even on a tie. For zero, and numbers that are normal in the type.
 */
static uint64_t encode(gda_datatype type, double value)
{
    unsigned dropped = type == GDA_FLOAT16 ? 42 : 45;
    uint64_t bits = gda_double_bits(value), magnitude = bits << 1 >> 1;
    uint64_t kept = magnitude >> dropped, rest = magnitude - (kept << dropped);
    uint64_t tie = (uint64_t)1 << (dropped - 1);

    if (type >= GDA_FLOAT32)
        return type == GDA_FLOAT32 ? gda_float_bits((float)value) : bits;
    kept += rest > tie || (rest == tie && kept % 2);
    return !magnitude ? 0
                      : bits >> 63 << 15 | (kept - (type == GDA_FLOAT16 ? 1008 << 10 : 896 << 7));
}

/* Up to eight of these have a sum and a product that are exact in float, but not in 16 bits. */
static double real_from(gda_datatype type, gda_reduce_op op, uint64_t bits)
{
    int most = type == GDA_BFLOAT16 ? 256 : 2048;

    if (op == GDA_REDUCE_PROD)
        return (double)(3 + bits % 3 * 2) / (bits >> 32 & 1 ? 4 : -4);
    return (int)(bits % (2 * (unsigned)most + 1)) - most;
}

static uint64_t element(gda_datatype type, gda_reduce_op op, int pe, size_t index)
{
    uint64_t bits = stamp(pe, index);

    return type < GDA_FLOAT16 ? bits : encode(type, real_from(type, op, bits));
}

static uint64_t reduced(gda_datatype type, gda_reduce_op op, const int *pes, int members,
                        size_t index)
{
    uint64_t sum = stamp(pes[0], index), sign = type % 2 ? 0 : (uint64_t)1 << 63;
    unsigned spare = 64 - 8 * sizes_of[type];
    double real = real_from(type, op, sum);

    for (int rank = 1; rank < members; rank++) {
        uint64_t next = stamp(pes[rank], index);
        double other = real_from(type, op, next);
        bool more =
            type < GDA_FLOAT16 ? (next << spare ^ sign) > (sum << spare ^ sign) : other > real;

        if (op == GDA_REDUCE_SUM) {
            sum += next;
            real += other;
        } else if (op == GDA_REDUCE_PROD) {
            sum *= next;
            real *= other;
        } else if (op >= GDA_REDUCE_AND) {
            sum = op == GDA_REDUCE_AND ? sum & next : op == GDA_REDUCE_OR ? sum | next : sum ^ next;
        } else if (more == (op == GDA_REDUCE_MAX)) {
            sum = next;
            real = other;
        }
    }
    return type < GDA_FLOAT16 ? sum : encode(type, real);
}

#endif
