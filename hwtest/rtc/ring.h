/* What kernels.cpp and the program that loads it share. */
#ifndef HWTEST_RTC_RING_H
#define HWTEST_RTC_RING_H

#include <gdashmem/types.h>

struct ring {
    gda_ctx *ctx;
    uint64_t *out, *in, *signal;
    size_t count;
    uint64_t round;
};

GDA_SHARED_FN uint64_t ring_word(int pe, uint64_t round, size_t i)
{
    return (uint64_t)pe << 48 | round << 32 | i;
}

#endif
