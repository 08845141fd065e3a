/* Collectives on teams: on the world by their typed names, and on its two halves by the generic. */
#include "suite.h"

enum {
    COUNT = 3,
    ROW = 3 * COUNT * MAX_PES + 1,
};

enum {
    BROADCAST,
    COLLECT,
    FCOLLECT,
    ALLTOALL,
    ALLTOALLS,
    SOURCE,
};

static shmem_team_t team;
static int rank, members;

static void open_team(void)
{
    shmem_team_t rows;

    team = SHMEM_TEAM_WORLD;
    if (spelling == GENERIC) {
        REQUIRE(shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, NULL, 0, &rows, NULL, 0, &team) == 0);
        shmem_team_destroy(rows);
    }
    rank = shmem_team_my_pe(team);
    members = shmem_team_n_pes(team);
}

static void close_team(void)
{
    if (team != SHMEM_TEAM_WORLD)
        shmem_team_destroy(team);
}

/* In a collect, member r gives r % 3 elements. */
static int collected(size_t place)
{
    for (int from = 0; from < members; place -= (size_t)(from++ % 3))
        if (place < (size_t)(from % 3))
            return mark(from, place);
    return 0;
}

static int expected(int row, size_t place)
{
    size_t dense = row == ALLTOALLS ? place / 3 : place, within = dense % COUNT;
    int from = (int)(dense / COUNT);

    if (row == BROADCAST)
        return place < COUNT ? mark(members - 1, place) : 0;
    if (row == COLLECT)
        return collected(place);
    if (from >= members || (row == ALLTOALLS && place % 3))
        return 0;
    if (row == FCOLLECT)
        return mark(from, within);
    return mark(from, ((size_t)rank * COUNT + within) * (row == ALLTOALLS ? 2 : 1));
}

#define BY_SPELLING(name, routine, ...) CALL_WITHOUT_CTX(name, _##routine, __VA_ARGS__)
#define AS_BYTES(name, routine, ...) shmem_##routine##mem(__VA_ARGS__)

#define MOVES_CASE(name, type, call)                                                               \
    static void moves_##name(void)                                                                 \
    {                                                                                              \
        type(*rows)[ROW] = (type(*)[ROW])fresh_arena();                                            \
                                                                                                   \
        for (size_t i = 0; i < ROW; i++)                                                           \
            rows[SOURCE][i] = (type)mark(rank, i);                                                 \
        REQUIRE(call(name, broadcast, team, rows[BROADCAST], rows[SOURCE], COUNT, members - 1) ==  \
                0);                                                                                \
        REQUIRE(call(name, collect, team, rows[COLLECT], rows[SOURCE], (size_t)rank % 3) == 0);    \
        REQUIRE(call(name, fcollect, team, rows[FCOLLECT], rows[SOURCE], COUNT) == 0);             \
        REQUIRE(call(name, alltoall, team, rows[ALLTOALL], rows[SOURCE], COUNT) == 0);             \
        REQUIRE(call(name, alltoalls, team, rows[ALLTOALLS], rows[SOURCE], 3, 2, COUNT) == 0);     \
        for (int row = 0; row < SOURCE; row++)                                                     \
            for (size_t i = 0; i < ROW; i++)                                                       \
                REQUIRE(rows[row][i] == (type)expected(row, i));                                   \
    }

RMA_TYPES(MOVES_CASE, BY_SPELLING)
MOVES_CASE(mem, char, AS_BYTES)

void moves(void)
{
    int last;
    long *words;

    open_team();
    RMA_TYPES(RUN, moves)
    moves_mem();

    words = (long *)fresh_arena();
    words[0] = rank + 1;
    REQUIRE(shmem_long_broadcast(team, words + 1, words, 0, 0) == 0);
    REQUIRE(shmem_long_collect(team, words + 1, words, 0) == 0);
    REQUIRE(shmem_long_fcollect(team, words + 1, words, 0) == 0);
    REQUIRE(shmem_long_alltoall(team, words + 1, words, 0) == 0);
    REQUIRE(shmem_long_alltoalls(team, words + 1, words, 2, 2, 0) == 0);
    REQUIRE(shmem_long_sum_reduce(team, words + 1, words, 0) == 0);
    REQUIRE(shmem_long_broadcast(team, words, words, 1, 0) == 0);
    REQUIRE(words[0] == 1 && words[1] == 0);

    words[2] = rank;
    REQUIRE((spelling == TYPED ? shmem_team_sync(team) : shmem_sync(team)) == 0);
    last = shmem_team_translate_pe(team, members - 1, SHMEM_TEAM_WORLD);
    /* On rails not every PE reaches the last. */
    REQUIRE(!shmem_pe_accessible(last) || shmem_long_g(words + 2, last) == members - 1);
    close_team();
}

/* The generic spelling works in place. */
#define REDUCE_CASE(name, type, suffix)                                                            \
    {                                                                                              \
        type *source = (type *)arena, *dest = spelling == TYPED ? source + COUNT : source;         \
                                                                                                   \
        arena += 8 * sizeof(long double);                                                          \
        for (size_t i = 0; i < COUNT; i++)                                                         \
            SET_OPERAND(source[i], type, rank, i);                                                 \
        REQUIRE(CALL_WITHOUT_CTX(name, suffix, team, dest, source, COUNT) == 0);                   \
        REQUIRE_FOLDED(dest, type, FOLD##suffix, COUNT, members);                                  \
    }

#define REDUCE_CASES(types, suffix)                                                                \
    static void check##suffix(void)                                                                \
    {                                                                                              \
        char *arena = (char *)fresh_arena();                                                       \
                                                                                                   \
        types(REDUCE_CASE, suffix)                                                                 \
    }

REDUCE_CASES(BITWISE_REDUCE_TYPES, _and_reduce)
REDUCE_CASES(BITWISE_REDUCE_TYPES, _or_reduce)
REDUCE_CASES(BITWISE_REDUCE_TYPES, _xor_reduce)
REDUCE_CASES(RMA_TYPES, _max_reduce)
REDUCE_CASES(RMA_TYPES, _min_reduce)
REDUCE_CASES(SUM_TYPES, _sum_reduce)
REDUCE_CASES(SUM_TYPES, _prod_reduce)

/* Longer than a team's inbox, in a type that only the host has. */
static void check_long_sum(void)
{
    enum {
        LENGTH = 9001
    };
    static long double values[LENGTH];

    for (int i = 0; i < LENGTH; i++)
        values[i] = i + rank * 0.25L;
    shmem_barrier_all();
    REQUIRE(shmem_longdouble_sum_reduce(team, values, values, LENGTH) == 0);
    for (int i = 0; i < LENGTH; i++)
        REQUIRE(values[i] == members * (i + (members - 1) * 0.125L));
}

void reductions(void)
{
    open_team();
    check_and_reduce();
    check_or_reduce();
    check_xor_reduce();
    check_max_reduce();
    check_min_reduce();
    check_sum_reduce();
    check_prod_reduce();
    check_long_sum();
    close_team();
}
