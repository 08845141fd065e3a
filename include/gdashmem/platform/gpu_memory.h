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

/*
 * A copy is a head of bytes up to the target's first 16-byte boundary, a body of 16-byte vectors,
 * and a tail. The threads take the body's vectors in turn, so a wave's accesses are contiguous.
 * Each thread loads a batch before it stores any, to overlap the latencies. A batch costs
 * registers, so only a wide copy uses the full size, and a narrow one half of it.
 */
enum {
    GDA_COPY_IN_FLIGHT = 8,
};

struct GDA_ALIGNED(16) __attribute__((may_alias)) gda_vector {
    uint32_t word[4];
};

/* One thread's position in a copy. Its vectors lie `stride` bytes apart. */
struct gda_copy {
    char *to;
    const char *from;
    const char *end; /* of `to` */
    unsigned stride;
};

/* 16 bytes from any address. It loads only aligned words that hold a source byte. */
GDA_FN struct gda_vector gda_load_shifted(const char *from)
{
    typedef uint32_t word __attribute__((may_alias));
    unsigned skew = (uintptr_t)from % 4;
    const word *at = (const word *)(from - skew);
    uint32_t in[5] = {at[0], at[1], at[2], at[3], at[skew ? 4 : 3]};
    struct gda_vector out;

    GDA_UNROLL
    for (unsigned k = 0; k < 4; k++)
        out.word[k] = gda_funnel_shift(in[k], in[k + 1], 8 * skew);
    return out;
}

/* Copies for as long as a whole batch is left. */
GDA_FN void gda_copy_batches(struct gda_copy *copy, unsigned in_flight, bool aligned)
{
    GDA_ROLLED
    while (copy->to + (in_flight - 1) * copy->stride < copy->end) {
        struct gda_vector batch[GDA_COPY_IN_FLIGHT];

        GDA_UNROLL
        for (unsigned k = 0; k < in_flight; k++, copy->from += copy->stride)
            batch[k] =
                aligned ? *(const struct gda_vector *)copy->from : gda_load_shifted(copy->from);
        GDA_UNROLL
        for (unsigned k = 0; k < in_flight; k++, copy->to += copy->stride)
            *(struct gda_vector *)copy->to = batch[k];
    }
}

/*
 * Copies the aligned vectors that are left, fewer than `in_flight`, as one batch. Spare loads
 * repeat the first: a register that is loaded only on a condition would count as live in every
 * caller.
 */
GDA_FN void gda_copy_rest(const struct gda_copy *copy, unsigned in_flight)
{
    unsigned left = (unsigned)(copy->end - copy->to);
    struct gda_vector batch[GDA_COPY_IN_FLIGHT];

    if (copy->to >= copy->end)
        return;
    GDA_UNROLL
    for (unsigned k = 0, at = 0; k + 1 < in_flight; k++, at += copy->stride)
        batch[k] = *(const struct gda_vector *)(copy->from + (at < left ? at : 0));
    GDA_UNROLL
    for (unsigned k = 0, at = 0; k + 1 < in_flight; k++, at += copy->stride)
        if (at < left)
            *(struct gda_vector *)(copy->to + at) = batch[k];
}

/* The head or the tail. Aligned words are moved whole, so that nobody sees half of a flag. */
GDA_FN void gda_copy_edge(char *to, const char *from, unsigned bytes, unsigned rank, unsigned size)
{
    typedef uint32_t word __attribute__((may_alias));
    typedef uint64_t pair __attribute__((may_alias));
    unsigned misfit = (unsigned)((uintptr_t)to | (uintptr_t)from) | bytes;

    if (misfit % 8 == 0) {
        if (bytes && rank == 0)
            *(pair *)to = *(const pair *)from;
    } else if (misfit % 4 == 0) {
        GDA_ROLLED
        for (unsigned i = rank; i < bytes / 4; i += size)
            ((word *)to)[i] = ((const word *)from)[i];
    } else {
        GDA_ROLLED
        for (unsigned i = rank; i < bytes; i += size)
            to[i] = from[i];
    }
}

/* With a word for each thread, one load does for head, body and tail. False if there are more. */
GDA_FN bool gda_copy_words(char *to, const char *from, size_t bytes, unsigned rank, unsigned size)
{
    typedef uint32_t word __attribute__((may_alias));
    typedef uint64_t pair __attribute__((may_alias));
    unsigned misfit = (unsigned)((uintptr_t)to | (uintptr_t)from | bytes);

    if (misfit % 4 || bytes > (misfit % 8 ? 4 : 8) * size)
        return false;
    if (misfit % 8 == 0 && 8 * rank < (unsigned)bytes)
        ((pair *)to)[rank] = ((const pair *)from)[rank];
    else if (misfit % 8 && 4 * rank < (unsigned)bytes)
        ((word *)to)[rank] = ((const word *)from)[rank];
    return true;
}

GDA_FN void gda_copy_share(char *to, const char *from, size_t bytes, unsigned rank, unsigned size,
                           bool is_wide)
{
    size_t head = -(uintptr_t)to % 16 < bytes ? -(uintptr_t)to % 16 : bytes;
    size_t tail = bytes - (bytes - head) % 16;
    struct gda_copy copy = {to + head + 16 * rank, from + head + 16 * rank, to + tail, 16 * size};

    if (gda_copy_words(to, from, bytes, rank, size))
        return;
    if (head)
        gda_copy_edge(to, from, (unsigned)head, rank, size);
    if (tail < bytes)
        gda_copy_edge(to + tail, from + tail, (unsigned)(bytes - tail), rank, size);
    if ((uintptr_t)copy.from % 16) {
        if (is_wide)
            gda_copy_batches(&copy, GDA_COPY_IN_FLIGHT / 2, false);
        gda_copy_batches(&copy, 1, false);
        return;
    }
    if (is_wide)
        gda_copy_batches(&copy, GDA_COPY_IN_FLIGHT, true);
    gda_copy_batches(&copy, GDA_COPY_IN_FLIGHT / 2, true);
    gda_copy_rest(&copy, GDA_COPY_IN_FLIGHT / 2);
}

GDA_COLD void gda_copy_narrow(char *to, const char *from, size_t bytes, unsigned rank,
                              unsigned size)
{
    gda_copy_share(to, from, bytes, rank, size, false);
}

GDA_COLD void gda_copy_wide(char *to, const char *from, size_t bytes, unsigned rank, unsigned size)
{
    gda_copy_share(to, from, bytes, rank, size, true);
}

/*
 * The part of a copy for thread `rank` of `size`. Short copies are inlined, and wait for one load:
 * up to two aligned vectors for each thread, or a lone thread's one word.
 */
GDA_FN gda_status gda_copy_part(void *to, const void *from, size_t bytes, unsigned rank,
                                unsigned size, bool is_wide)
{
    typedef uint64_t pair __attribute__((may_alias));
    unsigned misfit = (unsigned)((uintptr_t)to | (uintptr_t)from | bytes);

    if ((misfit % 16 == 0) & (bytes <= 32 * size)) {
        unsigned count = (unsigned)bytes / 16, second = rank + size < count ? rank + size : rank;

        if (rank < count) {
            struct gda_vector a = ((const struct gda_vector *)from)[rank];
            struct gda_vector b = ((const struct gda_vector *)from)[second];

            ((struct gda_vector *)to)[rank] = a;
            if (second != rank)
                ((struct gda_vector *)to)[second] = b;
        }
    } else if (size == 1 && bytes == 8 && misfit % 8 == 0) {
        *(pair *)to = *(const pair *)from;
    } else if (is_wide) {
        gda_copy_wide((char *)to, (const char *)from, bytes, rank, size);
    } else {
        gda_copy_narrow((char *)to, (const char *)from, bytes, rank, size);
    }
    return GDA_OK;
}

GDA_FN gda_status gda_data_copy(void *to, const void *from, size_t bytes, unsigned rank,
                                unsigned size)
{
    return gda_copy_part(to, from, bytes, rank, size, size > gda_wave_size());
}

/* For a caller with 16 registers to spare: a wave's copy is wide too. */
GDA_FN gda_status gda_data_copy_wide(void *to, const void *from, size_t bytes, unsigned rank,
                                     unsigned size)
{
    return gda_copy_part(to, from, bytes, rank, size, size > 1);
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

/* Loads up to 16 bytes into two registers. The compiler would put an array on the stack. */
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
