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

/* Independent loads hide their latency. Only a work-group's copy is worth the registers for all. */
enum {
    GDA_COPY_IN_FLIGHT = 8,
};

struct GDA_ALIGNED(16) __attribute__((may_alias)) gda_vector {
    uint32_t word[4];
};

/* The last batch may be short. It is predicated, so that its loads too are all in flight at once.
 */
GDA_FN void gda_copy_aligned(struct gda_vector *to, const struct gda_vector *from, size_t count,
                             unsigned rank, unsigned size, unsigned in_flight)
{
    GDA_ROLLED
    for (size_t i = rank; i < count; i += in_flight * size) {
        struct gda_vector batch[GDA_COPY_IN_FLIGHT];
        unsigned left = count - i < in_flight * size ? (unsigned)(count - i) : in_flight * size;

        GDA_UNROLL
        for (unsigned k = 0; k < in_flight; k++)
            if (k * size < left)
                batch[k] = from[i + k * size];
        GDA_UNROLL
        for (unsigned k = 0; k < in_flight; k++)
            if (k * size < left)
                to[i + k * size] = batch[k];
    }
}

/* Loads aligned words and shifts them into place. Each word holds at least one source byte. */
GDA_FN void gda_copy_shifted(struct gda_vector *to, const char *from, size_t count, unsigned rank,
                             unsigned size, unsigned in_flight)
{
    typedef uint32_t word __attribute__((may_alias));
    unsigned skew = (uintptr_t)from % 4;
    const word *words = (const word *)(from - skew);

    GDA_ROLLED
    for (size_t i = rank; i < count; i += in_flight * size) {
        uint32_t in[GDA_COPY_IN_FLIGHT][5];
        unsigned left = count - i < in_flight * size ? (unsigned)(count - i) : in_flight * size;

        GDA_UNROLL
        for (unsigned k = 0; k < in_flight; k++) {
            GDA_UNROLL
            for (unsigned w = 0; w < 5; w++)
                in[k][w] = k * size < left && (w < 4 || skew) ? words[4 * (i + k * size) + w] : 0;
        }
        GDA_UNROLL
        for (unsigned k = 0; k < in_flight; k++) {
            struct gda_vector out;

            GDA_UNROLL
            for (unsigned w = 0; w < 4; w++)
                out.word[w] = gda_funnel_shift(in[k][w], in[k][w + 1], 8 * skew);
            if (k * size < left)
                to[i + k * size] = out;
        }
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
    struct gda_vector *body = (struct gda_vector *)(to + head);
    bool aligned = (uintptr_t)(from + head) % 16 == 0, is_group = size > gda_wave_size();

    if (aligned && is_group)
        gda_copy_aligned(body, (const struct gda_vector *)(from + head), vectors, rank, size,
                         GDA_COPY_IN_FLIGHT);
    else if (aligned)
        gda_copy_aligned(body, (const struct gda_vector *)(from + head), vectors, rank, size,
                         GDA_COPY_IN_FLIGHT / 2);
    else if (is_group)
        gda_copy_shifted(body, from + head, vectors, rank, size, GDA_COPY_IN_FLIGHT / 2);
    else
        gda_copy_shifted(body, from + head, vectors, rank, size, 1);
    if (head)
        gda_copy_edge(to, from, (unsigned)head, rank, size);
    if (tail < bytes)
        gda_copy_edge(to + tail, from + tail, (unsigned)(bytes - tail), rank, size);
    return GDA_OK;
}

/* A short copy by one thread, in few registers. */
GDA_FN gda_status gda_data_copy_alone(void *to, const void *from, size_t bytes)
{
    typedef uint32_t word __attribute__((may_alias));
    unsigned done = 0, count = (unsigned)bytes;

    if (((uintptr_t)to | (uintptr_t)from) % 4 == 0) {
        GDA_ROLLED
        for (; done + 4 <= count; done += 4)
            *(word *)((char *)to + done) = *(const word *)((const char *)from + done);
    }
    GDA_ROLLED
    for (; done < count; done++)
        ((char *)to)[done] = ((const char *)from)[done];
    return GDA_OK;
}

/* Up to 16 bytes, into two words. An array would be put on the stack. */
GDA_FN gda_status gda_data_gather(const void *from, unsigned bytes, uint64_t *low, uint64_t *high)
{
    *low = *high = 0;
    GDA_ROLLED
    while (bytes--) {
        *high = *high << 8 | *low >> 56;
        *low = *low << 8 | ((const uint8_t *)from)[bytes];
    }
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
