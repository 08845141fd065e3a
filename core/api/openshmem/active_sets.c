/*
 * The deprecated collectives. An active set has no team state, only the caller's pSync array, which
 * must be zero again on return. Members synchronise before and after each collective, so successive
 * calls can reuse one pSync.
 */
#include "layer.h"

#include <stdlib.h>

enum {
    COUNT_WORD = SHMEM_SYNC_SIZE - 1, /* in pSync, after a word for each round */
};

struct set {
    struct gda_team_shape members;
    int rank; /* -1 if the call was refused */
    long *sync;
};

/*
 * A dissemination barrier. Each round's pSync word counts signals that have not been consumed, so a
 * signal that arrives early for the next barrier is not lost. False if a wait fails, which with
 * errors returned ends the collective: each later wait would run into its own timeout.
 */
static bool meet(struct set set)
{
    int me = pshmem_my_pe(), size = set.members.size;
    long *word = set.sync;

    for (long distance = 1; distance < size; distance *= 2, word++) {
        gda_release_system();
        pshmem_long_atomic_inc(word,
                               gda_pe_of_rank(set.members, (int)((set.rank + distance) % size)));
        pshmem_long_wait_until(word, SHMEM_CMP_GT, SHMEM_SYNC_VALUE);
        if (pshmem_long_atomic_fetch_add(word, -1, me) <= SHMEM_SYNC_VALUE)
            return false;
    }
    return true;
}

static void finish(struct set set)
{
    pshmem_quiet();
    meet(set);
}

/* Invalid arguments give a set with no members, so that the collective does nothing. */
static struct set find_set(int start, int log_stride, int size, long *sync)
{
    struct set set = {.rank = -1, .sync = sync};
    int n_pes = osh_world("a collective")->env.n_pes;

    if (start >= 0 && size > 0 && log_stride >= 0 && log_stride < 31 &&
        start + ((long)(size - 1) << log_stride) < n_pes) {
        set.members =
            (struct gda_team_shape){.start = start, .stride = 1 << log_stride, .size = size};
        set.rank = gda_rank_of_pe(set.members, pshmem_my_pe());
    }
    if (set.rank >= 0 && sync)
        return set;
    if (set.rank >= 0) {
        osh_refuse_null("a collective", "pSync");
        return (struct set){.rank = -1};
    }
    osh_refuse("the active set of PE_start %d, logPE_stride %d and PE_size %d must lie within the "
               "job's %d PEs and include the caller. Call it from its members only",
               start, log_stride, size, n_pes);
    set.members.size = 0;
    return set;
}

/* Each member starts with a different peer, to spread the load. */
static int rank_after(struct set set, int steps)
{
    return (set.rank + steps) % set.members.size;
}

static void put_to_members(struct set set, void *to, const void *from, size_t bytes, int first)
{
    for (int i = first; i < set.members.size; i++)
        pshmem_putmem_nbi(to, from, bytes, gda_pe_of_rank(set.members, rank_after(set, i)));
}

static void broadcast(struct set set, void *to, const void *from, size_t bytes, int root)
{
    if (set.rank >= 0 && gda_pe_of_rank(set.members, root) < 0)
        osh_refuse("a broadcast's root is %d. Use 0 to %d, counted within the active set", root,
                   set.members.size - 1);
    if (!meet(set))
        return;
    if (set.rank == root)
        put_to_members(set, to, from, bytes, 1);
    finish(set);
}

static void collect(struct set set, char *to, const void *from, size_t bytes, bool equal)
{
    if (set.rank < 0 || !osh_array_fits(from, 1, bytes, 1))
        return;
    set.sync[COUNT_WORD] = (long)bytes;
    if (meet(set)) {
        for (int rank = 0; rank < set.rank; rank++)
            to += equal ? (long)bytes
                        : pshmem_long_g(&set.sync[COUNT_WORD], gda_pe_of_rank(set.members, rank));
        put_to_members(set, to, from, bytes, 0);
        finish(set);
    }
    set.sync[COUNT_WORD] = SHMEM_SYNC_VALUE;
}

static void alltoalls(struct set set, char *to, const char *from, ptrdiff_t to_stride,
                      ptrdiff_t from_stride, size_t count, size_t size)
{
    size_t total = osh_bytes(count, (size_t)set.members.size);
    ptrdiff_t block = (ptrdiff_t)(count * size);

    if (!osh_array_fits(to, to_stride, total, size) ||
        !osh_array_fits(from, from_stride, total, size) || !meet(set))
        return;
    for (int i = 0; i < set.members.size; i++) {
        int rank = rank_after(set, i);

        osh_iput(to + set.rank * block * to_stride, from + rank * block * from_stride, to_stride,
                 from_stride, count, size, gda_pe_of_rank(set.members, rank));
    }
    finish(set);
}

/* Every member reduces in the same order, so that all get the same rounding. */
static void reduce(struct set set, void *to, const void *from, int count, size_t size,
                   gda_combiner *combine)
{
    size_t bytes = (size_t)count * size;
    char *sum;

    if (count < 0)
        osh_refuse("a reduction has %d elements. Pass zero or more", count);
    if (count < 0 || set.rank < 0 || !osh_array_fits(to, 1, (size_t)count, size) ||
        !osh_array_fits(from, 1, (size_t)count, size) || !meet(set))
        return;
    sum = osh_scratch(2 * bytes);
    for (int rank = 0; rank < set.members.size; rank++) {
        osh_get(rank ? sum + bytes : sum, from, bytes, gda_pe_of_rank(set.members, rank), true);
        if (rank)
            combine(sum, sum + bytes, (size_t)count);
    }
    meet(set);
    if (bytes)
        memcpy(to, sum, bytes);
    free(sum);
}

#define SET find_set(PE_start, logPE_stride, PE_size, pSync)

OSH_DEFINE(void, shmem_sync, GDA_OSH_ACTIVE_SET, long *pSync)
{
    meet(SET);
}

OSH_DEFINE(void, shmem_barrier, GDA_OSH_ACTIVE_SET, long *pSync)
{
    finish(SET);
}

#define DEFINE_MOVES(bits)                                                                         \
    OSH_DEFINE(void, shmem_broadcast##bits, void *dest, const void *source, size_t nelems,         \
               int PE_root, GDA_OSH_ACTIVE_SET, long *pSync)                                       \
    {                                                                                              \
        broadcast(SET, dest, source, osh_bytes(nelems, bits / 8), PE_root);                        \
    }                                                                                              \
    OSH_DEFINE(void, shmem_collect##bits, void *dest, const void *source, size_t nelems,           \
               GDA_OSH_ACTIVE_SET, long *pSync)                                                    \
    {                                                                                              \
        collect(SET, dest, source, osh_bytes(nelems, bits / 8), false);                            \
    }                                                                                              \
    OSH_DEFINE(void, shmem_fcollect##bits, void *dest, const void *source, size_t nelems,          \
               GDA_OSH_ACTIVE_SET, long *pSync)                                                    \
    {                                                                                              \
        collect(SET, dest, source, osh_bytes(nelems, bits / 8), true);                             \
    }                                                                                              \
    OSH_DEFINE(void, shmem_alltoall##bits, void *dest, const void *source, size_t nelems,          \
               GDA_OSH_ACTIVE_SET, long *pSync)                                                    \
    {                                                                                              \
        alltoalls(SET, dest, source, 1, 1, nelems, bits / 8);                                      \
    }                                                                                              \
    OSH_DEFINE(void, shmem_alltoalls##bits, void *dest, const void *source, ptrdiff_t dst,         \
               ptrdiff_t sst, size_t nelems, GDA_OSH_ACTIVE_SET, long *pSync)                      \
    {                                                                                              \
        alltoalls(SET, dest, source, dst, sst, nelems, bits / 8);                                  \
    }

DEFINE_MOVES(32)
DEFINE_MOVES(64)

#define DEFINE_TO_ALL(name, type, op)                                                              \
    OSH_DEFINE_COMBINER(name, type, op)                                                            \
    OSH_DEFINE(void, shmem_##name##_##op##_to_all, type *dest, const type *source, int nreduce,    \
               GDA_OSH_ACTIVE_SET, type *pWrk, long *pSync)                                        \
    {                                                                                              \
        (void)pWrk;                                                                                \
        reduce(SET, dest, source, nreduce, sizeof(type), name##_##op);                             \
    }

GDA_OSH_OLD_INTEGER_TYPES(DEFINE_TO_ALL, and)
GDA_OSH_OLD_INTEGER_TYPES(DEFINE_TO_ALL, or)
GDA_OSH_OLD_INTEGER_TYPES(DEFINE_TO_ALL, xor)
GDA_OSH_OLD_ORDERED_TYPES(DEFINE_TO_ALL, max)
GDA_OSH_OLD_ORDERED_TYPES(DEFINE_TO_ALL, min)
GDA_OSH_OLD_SUM_TYPES(DEFINE_TO_ALL, sum)
GDA_OSH_OLD_SUM_TYPES(DEFINE_TO_ALL, prod)
