/* The deprecated collectives: on all PEs, and then on the odd and the even ones at once. */
#include "suite.h"

enum {
    COUNT = 3,
    ROW = 2 * COUNT * MAX_PES + 1,
};

static long sync_words[SHMEM_SYNC_SIZE];
static int start, log_stride, members, rank;

#define SET start, log_stride, members

#define MOVES_CASE(bits)                                                                           \
    static void moves_##bits(void)                                                                 \
    {                                                                                              \
        int##bits##_t *source = (int##bits##_t *)fresh_arena(), *dest = source + ROW, *at = dest;  \
                                                                                                   \
        for (size_t i = 0; i < ROW; i++)                                                           \
            source[i] = -mark(rank, i);                                                            \
        shmem_broadcast##bits(dest, source, COUNT, members - 1, SET, sync_words);                  \
        for (size_t i = 0; i <= COUNT; i++)                                                        \
            REQUIRE(dest[i] == (i < COUNT && rank != members - 1 ? -mark(members - 1, i) : 0));    \
        shmem_collect##bits(dest, source, (size_t)rank % 3, SET, sync_words);                      \
        for (int from = 0; from < members; from++)                                                 \
            for (size_t i = 0; i < (size_t)from % 3; i++)                                          \
                REQUIRE(*at++ == -mark(from, i));                                                  \
        shmem_fcollect##bits(dest, source, COUNT, SET, sync_words);                                \
        for (int i = 0; i < members * COUNT; i++)                                                  \
            REQUIRE(dest[i] == -mark(i / COUNT, (size_t)(i % COUNT)));                             \
        shmem_alltoall##bits(dest, source, COUNT, SET, sync_words);                                \
        for (int i = 0; i < members * COUNT; i++)                                                  \
            REQUIRE(dest[i] == -mark(i / COUNT, (size_t)(rank * COUNT + i % COUNT)));              \
        dest += ROW;                                                                               \
        shmem_alltoalls##bits(dest, source, 3, 2, COUNT, SET, sync_words);                         \
        for (int i = 0; i < members * COUNT; i++)                                                  \
            REQUIRE(dest[3 * i] == -mark(i / COUNT, (size_t)(rank * COUNT + i % COUNT) * 2) &&     \
                    dest[3 * i + 1] == 0);                                                         \
    }

MOVES_CASE(32)
MOVES_CASE(64)

/* The second round works in place. */
#define REDUCE_CASE(name, type, op)                                                                \
    {                                                                                              \
        static type work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];                                           \
        type *source = (type *)arena, *dest = spelling == TYPED ? source + COUNT : source;         \
                                                                                                   \
        arena += 8 * sizeof(long double);                                                          \
        for (size_t i = 0; i < COUNT; i++)                                                         \
            SET_OPERAND(source[i], type, rank, i);                                                 \
        shmem_##name##op##_to_all(dest, source, COUNT, SET, work, sync_words);                     \
        REQUIRE_FOLDED(dest, type, FOLD##op##_reduce, COUNT, members);                             \
    }

static void reduce(void)
{
    char *arena = (char *)fresh_arena();

    OLD_INTEGER_TYPES(REDUCE_CASE, _and)
    OLD_INTEGER_TYPES(REDUCE_CASE, _or)
    OLD_INTEGER_TYPES(REDUCE_CASE, _xor)
    OLD_ORDERED_TYPES(REDUCE_CASE, _max)
    OLD_ORDERED_TYPES(REDUCE_CASE, _min)
    OLD_SUM_TYPES(REDUCE_CASE, _sum)
    OLD_SUM_TYPES(REDUCE_CASE, _prod)
}

void active_sets(void)
{
    int *word, next;

    log_stride = spelling;
    start = me % (1 << log_stride);
    rank = me >> log_stride;
    members = ((n_pes - 1 - start) >> log_stride) + 1;
    next = start + ((rank + 1) % members << log_stride);

    word = (int *)fresh_arena();
    for (int round = 1; round <= 5; round++) {
        shmem_int_p(word, round, next);
        shmem_barrier(SET, sync_words);
        REQUIRE(*word == round);
        shmem_sync(SET, sync_words);
    }
    moves_32();
    moves_64();
    reduce();
    shmem_barrier_all();
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++)
        REQUIRE(sync_words[i] == SHMEM_SYNC_VALUE);
}
