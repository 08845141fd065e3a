/* The part of the platform that both GPUs share: access to users' data, and wide copies. */
#ifndef GDASHMEM_PLATFORM_GPU_MEMORY_H
#define GDASHMEM_PLATFORM_GPU_MEMORY_H

#include <gdashmem/platform/sized_access.h>

GDA_FN uint64_t gda_shuffle(gda_lanes lanes, uint64_t value, unsigned from)
{
    return (uint64_t)gda_shuffle32(lanes, (uint32_t)(value >> 32), from) << 32 |
           gda_shuffle32(lanes, (uint32_t)value, from);
}

GDA_FN void gda_stall(unsigned spins)
{
    gda_relax(spins);
}

enum {
    GDA_COPY_IN_FLIGHT = 4, /* independent loads for each thread, to hide their latency */
};

struct GDA_ALIGNED(16) __attribute__((may_alias)) gda_vector {
    uint32_t word[4];
};

GDA_FN void gda_copy_aligned(struct gda_vector *to, const struct gda_vector *from, size_t count,
                             unsigned rank, unsigned size)
{
    size_t i = rank;

    for (; i + (GDA_COPY_IN_FLIGHT - 1) * size < count; i += GDA_COPY_IN_FLIGHT * size) {
        struct gda_vector batch[GDA_COPY_IN_FLIGHT];

        GDA_UNROLL
        for (unsigned k = 0; k < GDA_COPY_IN_FLIGHT; k++)
            batch[k] = from[i + k * size];
        GDA_UNROLL
        for (unsigned k = 0; k < GDA_COPY_IN_FLIGHT; k++)
            to[i + k * size] = batch[k];
    }
    for (; i < count; i += size)
        to[i] = from[i];
}

/* Loads aligned words and shifts them into place. Each word holds at least one source byte. */
GDA_FN void gda_copy_shifted(struct gda_vector *to, const char *from, size_t count, unsigned rank,
                             unsigned size)
{
    typedef uint32_t word __attribute__((may_alias));
    unsigned skew = (uintptr_t)from % 4;
    const word *words = (const word *)(from - skew);

    for (size_t i = rank; i < count; i += size) {
        const word *at = words + 4 * i;
        uint32_t in[5] = {at[0], at[1], at[2], at[3], skew ? at[4] : 0};
        struct gda_vector out;

        GDA_UNROLL
        for (unsigned k = 0; k < 4; k++)
            out.word[k] = gda_funnel_shift(in[k], in[k + 1], 8 * skew);
        to[i] = out;
    }
}

/* Fewer than 16 bytes. A thread moves whole words where it can, so that a flag does not tear. */
GDA_FN void gda_copy_edge(char *to, const char *from, unsigned bytes, unsigned rank, unsigned size)
{
    typedef uint32_t word __attribute__((may_alias));
    typedef uint64_t pair __attribute__((may_alias));
    unsigned misfit = (unsigned)((uintptr_t)to | (uintptr_t)from) | bytes;

    if (misfit % 8 == 0) {
        if (bytes && rank == 0)
            *(pair *)to = *(const pair *)from;
    } else if (misfit % 4 == 0) {
        for (unsigned i = rank; i < bytes / 4; i += size)
            ((word *)to)[i] = ((const word *)from)[i];
    } else {
        for (unsigned i = rank; i < bytes; i += size)
            to[i] = from[i];
    }
}

/* The share of a copy that falls to thread `rank` of `size`. */
GDA_FN gda_status gda_data_copy(void *destination, const void *source, size_t bytes, unsigned rank,
                                unsigned size)
{
    char *to = (char *)destination;
    const char *from = (const char *)source;
    size_t head = -(uintptr_t)to % 16 < bytes ? -(uintptr_t)to % 16 : bytes;
    size_t vectors = (bytes - head) / 16;
    size_t tail = head + 16 * vectors;

    if ((uintptr_t)(from + head) % 16 == 0)
        gda_copy_aligned((struct gda_vector *)(to + head), (const struct gda_vector *)(from + head),
                         vectors, rank, size);
    else
        gda_copy_shifted((struct gda_vector *)(to + head), from + head, vectors, rank, size);
    if (head)
        gda_copy_edge(to, from, (unsigned)head, rank, size);
    if (tail < bytes)
        gda_copy_edge(to + tail, from + tail, (unsigned)(bytes - tail), rank, size);
    return GDA_OK;
}

GDA_FN gda_status gda_data_load(const void *from, unsigned bytes, uint64_t *value)
{
    *value = gda_load_system(from, bytes);
    return GDA_OK;
}

GDA_FN gda_status gda_data_store(void *to, unsigned bytes, uint64_t value)
{
    gda_store_system(to, bytes, value);
    return GDA_OK;
}

GDA_FN gda_status gda_data_update(gda_update update, void *word, unsigned bytes, uint64_t operand,
                                  uint64_t compare, uint64_t *old)
{
    *old = gda_update_system(update, word, bytes, operand, compare);
    return GDA_OK;
}

#endif
