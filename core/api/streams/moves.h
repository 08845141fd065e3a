/* How a work-group copies and reduces blocks of data, in this PE's memory and in mapped peers'. */
#ifndef CORE_API_STREAMS_MOVES_H
#define CORE_API_STREAMS_MOVES_H

#include <gdashmem/internal/coll/combine.h>

enum {
    LOADS_IN_FLIGHT = 8, /* for each thread */
};

/* Where blocks lie, by a member's local index and its host. */
struct blocks {
    char *base;
    size_t local_step, host_step;
    const uint64_t *shifts; /* null, or by local index from this PE's address to that member's */
    size_t limit;           /* copy_blocks stays below this offset from `base` */
};

GDA_FN struct blocks blocks_at(const void *base, size_t local_step, size_t host_step,
                               const uint64_t *shifts)
{
    struct blocks blocks = {(char *)base, local_step, host_step, shifts, SIZE_MAX};

    return blocks;
}

GDA_FN struct blocks one_block(const void *base)
{
    return blocks_at(base, 0, 0, NULL);
}

GDA_FN char *address_in(const struct blocks *blocks, unsigned local, size_t offset)
{
    return (char *)((uintptr_t)blocks->base + offset +
                    (blocks->shifts ? blocks->shifts[local] : 0));
}

GDA_FN char *local_block(const struct blocks *blocks, unsigned local, size_t at)
{
    return address_in(blocks, local, local * blocks->local_step + at);
}

GDA_FN bool is_aligned(const struct blocks *blocks, unsigned count)
{
    uintptr_t bits = (uintptr_t)blocks->base | blocks->local_step;

    for (unsigned i = 0; blocks->shifts && i < count; i++)
        bits |= blocks->shifts[i];
    return bits % GDA_PIECE == 0;
}

/* How much of `bytes` from `offset` on lies below `limit`. */
GDA_FN size_t clip(size_t bytes, size_t offset, size_t limit)
{
    return offset >= limit ? 0 : limit - offset < bytes ? limit - offset : bytes;
}

/*
 * Copies `bytes` for each member of the grid, from local index `first` on. Short blocks are shared
 * among the waves, so that their latencies overlap.
 */
GDA_COLD void copy_blocks(struct blocks to, struct blocks from, unsigned locals, unsigned hosts,
                          size_t bytes, unsigned first)
{
    unsigned count = locals * hosts, waves = gda_group_size() / gda_wave_size();
    bool is_short = bytes < (size_t)gda_group_size() * LOADS_IN_FLIGHT * GDA_PIECE;
    unsigned at_once = !is_short ? 1 : count < waves ? count : waves;
    unsigned threads = waves / at_once * gda_wave_size(), mine = gda_thread_id() / threads;

    GDA_ROLLED
    for (unsigned i = mine; mine < at_once && i < count; i += at_once) {
        unsigned local = (first + i) % locals, host = i / locals;
        size_t to_offset = local * to.local_step + host * to.host_step;
        size_t from_offset = local * from.local_step + host * from.host_step;
        char *target = address_in(&to, local, to_offset);
        const char *source = address_in(&from, local, from_offset);

        if (target != source)
            gda_data_copy(target, source,
                          clip(clip(bytes, to_offset, to.limit), from_offset, from.limit),
                          gda_thread_id() % threads, threads);
    }
}

/* Reduces `sources` blocks, in order, into each of `targets` blocks. */
struct fold {
    struct blocks to, from;
    unsigned targets, sources;
    size_t bytes;
    struct gda_reduction how;
    bool wide; /* stores each gda_partial whole, in twice the room, and does not round it */
};

/* Loads up to `lot` whole, aligned pieces, `apart` bytes apart, from up to `depth` sources at a
 * time. */
GDA_FN void fold_sources(const struct fold *job, struct gda_partial *sum, size_t at, size_t apart,
                         unsigned lot, unsigned depth)
{
    GDA_ROLLED
    for (unsigned first = 0; first < job->sources; first += depth) {
        struct gda_piece next[LOADS_IN_FLIGHT] = {{0, 0}};

        GDA_UNROLL
        for (unsigned d = 0; d < depth; d++) {
            if (first + d < job->sources) {
                const char *from = local_block(&job->from, first + d, at);

                GDA_UNROLL
                for (unsigned k = 0; k < lot; k++)
                    if (!k || at + k * apart + GDA_PIECE <= job->bytes)
                        next[d * lot + k] = *(const struct gda_piece *)(from + k * apart);
            }
        }
        /* The pieces move down, since an array with a run-time index would leave the registers. */
        GDA_ROLLED
        for (unsigned source = first; source < first + depth && source < job->sources; source++) {
            if (source)
                gda_fold(sum, next, lot, &job->how);
            else
                gda_start_fold(sum, next, lot, &job->how);
            GDA_UNROLL
            for (unsigned k = lot; k < depth * lot; k++)
                next[k - lot] = next[k];
        }
    }
}

GDA_FN void fold_pieces(const struct fold *job, size_t at, size_t apart, unsigned lot)
{
    struct gda_partial sum[LOADS_IN_FLIGHT / 2] = {{{0, 0}, {0, 0}}};

    fold_sources(job, sum, at, apart, lot, LOADS_IN_FLIGHT / lot);
    if (lot == 1 && job->wide) {
        *(struct gda_partial *)(job->to.base + 2 * at) = sum[0];
        return;
    }
    gda_end_fold(sum, lot, &job->how);
    GDA_ROLLED
    for (unsigned target = 0; target < job->targets; target++) {
        char *to = local_block(&job->to, target, at);

        GDA_UNROLL
        for (unsigned k = 0; k < lot; k++)
            if (lot == 1)
                gda_store_piece(to, job->bytes - at, sum[k].piece);
            else if (at + k * apart + GDA_PIECE <= job->bytes)
                *(struct gda_piece *)(to + k * apart) = sum[k].piece;
    }
}

/* A piece that is short, or misaligned in some source. */
GDA_FN void fold_odd_piece(const struct fold *job, size_t at)
{
    struct gda_partial sum = {{0, 0}, {0, 0}};

    GDA_ROLLED
    for (unsigned source = 0; source < job->sources; source++)
        gda_fold_next(&sum, gda_load_piece(local_block(&job->from, source, at), job->bytes - at),
                      !source, &job->how);
    gda_end_fold(&sum, 1, &job->how);
    GDA_ROLLED
    for (unsigned target = 0; target < job->targets; target++)
        gda_store_piece(local_block(&job->to, target, at), job->bytes - at, sum.piece);
}

/* A thread stores only what it has loaded, so a target may be a source. */
GDA_COLD void fold_blocks(struct fold job)
{
    const unsigned lot = LOADS_IN_FLIGHT / 2;
    size_t at = (size_t)gda_thread_id() * GDA_PIECE, apart = (size_t)gda_group_size() * GDA_PIECE;

    /* With many sources, one piece of each keeps as many loads in flight as a short lot would. */
    size_t least = (job.sources > lot ? lot - 1 : 1) * apart + GDA_PIECE;
    size_t whole = job.bytes - job.bytes % GDA_PIECE;

    if (is_aligned(&job.from, job.sources)) {
        if (!job.wide && is_aligned(&job.to, job.targets))
            for (; at + least <= whole; at += lot * apart)
                fold_pieces(&job, at, apart, lot);
        for (; at < whole; at += apart)
            fold_pieces(&job, at, apart, 1);
    }
    /* A short lot may have stepped over the last, short piece. */
    if (at > whole && (unsigned)(at - whole) % (unsigned)apart == 0)
        at = whole;
    for (; at < job.bytes; at += apart)
        fold_odd_piece(&job, at);
}

/* Rounds what a wide fold has stored. */
GDA_COLD void narrow_block(char *to, const char *from, size_t bytes, struct gda_reduction how)
{
    for (size_t at = (size_t)gda_thread_id() * GDA_PIECE; at < bytes;
         at += (size_t)gda_group_size() * GDA_PIECE) {
        struct gda_partial sum = *(const struct gda_partial *)(from + 2 * at);

        gda_end_fold(&sum, 1, &how);
        gda_store_piece(to + at, bytes - at, sum.piece);
    }
}

#endif
