#include "suite.h"

enum {
    COUNT = 5,
    ROW = 3 * COUNT + 1, /* each routine has a row, with room for strides and a guard */
};

enum {
    PUT,
    PUT_NBI,
    PUT_SIGNAL,
    PUT_SIGNAL_NBI,
    IPUT,
    P,
    ROWS,
};

/* What a row holds after its routine wrote from `pe`; 0 where nothing is written. */
static int expected(int row, size_t place, int pe)
{
    if (row == IPUT)
        return place % 3 == 0 && place / 3 < COUNT ? mark(pe, place / 3 * 2) : 0;
    return place < (row == P ? 1 : COUNT) ? mark(pe, place) : 0;
}

/* Puts to the right, then gets the same back. Signals follow the rows. */
#define TYPED_CASE(name, type, unused)                                                             \
    static void typed_##name(void)                                                                 \
    {                                                                                              \
        type(*rows)[ROW] = (type(*)[ROW])fresh_arena();                                            \
        uint64_t *signal = (uint64_t *)rows[ROWS];                                                 \
        const type *remote = rows[PUT];                                                            \
        type source[ROW], got[ROWS][ROW];                                                          \
                                                                                                   \
        memset(got, 0, sizeof(got));                                                               \
        for (size_t i = 0; i < ROW; i++)                                                           \
            source[i] = (type)mark(me, i);                                                         \
        CALL(name, _put, rows[PUT], source, COUNT, target);                                        \
        CALL(name, _put, rows[PUT] + COUNT, source, 0, target);                                    \
        CALL(name, _put_nbi, rows[PUT_NBI], source, COUNT, target);                                \
        CALL(name, _iput, rows[IPUT], source, 3, 2, COUNT, target);                                \
        CALL(name, _p, rows[P], source[0], target);                                                \
        shmem_ctx_fence(context);                                                                  \
        shmem_fence();                                                                             \
        CALL(name, _put_signal, rows[PUT_SIGNAL], source, COUNT, signal, 40, SHMEM_SIGNAL_SET,     \
             target);                                                                              \
        CALL(name, _put_signal_nbi, rows[PUT_SIGNAL_NBI], source, COUNT, signal + 1, 2,            \
             SHMEM_SIGNAL_ADD, target);                                                            \
        REQUIRE(shmem_signal_wait_until(signal, SHMEM_CMP_NE, 0) == 40);                           \
        while (shmem_signal_fetch(signal + 1) != 2)                                                \
            continue;                                                                              \
        for (int row = 0; row < ROWS; row++)                                                       \
            for (size_t i = 0; i < ROW; i++)                                                       \
                REQUIRE(rows[row][i] == (type)expected(row, i, left));                             \
                                                                                                   \
        shmem_ctx_quiet(context);                                                                  \
        CALL(name, _get, got[PUT], remote, COUNT, target);                                         \
        CALL(name, _get_nbi, got[PUT_NBI], remote, COUNT, target);                                 \
        CALL(name, _iget, got[PUT_SIGNAL], rows[IPUT], 1, 3, 1, target);                           \
        CALL(name, _iget, got[IPUT], rows[IPUT], 3, 3, COUNT, target);                             \
        got[P][0] = CALL(name, _g, remote, target);                                                \
        shmem_ctx_quiet(context);                                                                  \
        shmem_quiet();                                                                             \
        REQUIRE(got[PUT_SIGNAL][0] == source[0] && got[PUT_SIGNAL][1] == 0);                       \
        for (int row = 0; row < ROWS; row += row == PUT_NBI ? 3 : 1)                               \
            for (size_t i = 0; i < ROW; i++)                                                       \
                REQUIRE(got[row][i] == (type)expected(row, i, me));                                \
    }

RMA_TYPES(TYPED_CASE, )

void typed_transfers(void)
{
    RMA_TYPES(RUN, typed)
}

static void fill(unsigned char *source, size_t size)
{
    for (size_t i = 0; i < ROW * size; i++)
        source[i] = (unsigned char)mark(me, i / size);
}

static void require_row(const unsigned char *bytes, int row, size_t size, int pe)
{
    for (size_t i = 0; i < ROW * size; i++)
        REQUIRE(bytes[i] == expected(row, i / size, pe));
}

#define BLOCKS_CASE(name, size)                                                                    \
    static void blocks_##name(void)                                                                \
    {                                                                                              \
        unsigned char(*rows)[ROW * size] = (unsigned char(*)[ROW * size]) fresh_arena();           \
        unsigned char source[ROW * size], got[2][ROW * size] = {{0}};                              \
        uint64_t *signal = (uint64_t *)rows[ROWS];                                                 \
                                                                                                   \
        fill(source, size);                                                                        \
        CALL_UNTYPED(put##name, rows[PUT], source, COUNT, target);                                 \
        CALL_UNTYPED(put##name##_nbi, rows[PUT_NBI], source, COUNT, target);                       \
        CALL_UNTYPED(put##name##_signal, rows[PUT_SIGNAL], source, COUNT, signal, 1,               \
                     SHMEM_SIGNAL_ADD, target);                                                    \
        CALL_UNTYPED(put##name##_signal_nbi, rows[PUT_SIGNAL_NBI], source, COUNT, signal, 2,       \
                     SHMEM_SIGNAL_ADD, target);                                                    \
        CALL_UNTYPED(put##name##_signal, NULL, NULL, 0, signal, 4, SHMEM_SIGNAL_ADD, target);      \
        shmem_ctx_quiet(context);                                                                  \
        shmem_barrier_all();                                                                       \
        REQUIRE(*signal == 7);                                                                     \
        for (int row = 0; row < IPUT; row++)                                                       \
            require_row(rows[row], row, size, left);                                               \
        CALL_UNTYPED(get##name, got[0], rows[PUT], COUNT, target);                                 \
        CALL_UNTYPED(get##name##_nbi, got[1], rows[PUT], COUNT, target);                           \
        shmem_ctx_quiet(context);                                                                  \
        shmem_quiet();                                                                             \
        require_row(got[0], PUT, size, me);                                                        \
        require_row(got[1], PUT, size, me);                                                        \
    }

#define SIZED_CASE(bits, size)                                                                     \
    BLOCKS_CASE(bits, size)                                                                        \
    static void strided_##bits(void)                                                               \
    {                                                                                              \
        unsigned char *row = (unsigned char *)fresh_arena();                                       \
        unsigned char source[ROW * size], got[ROW * size] = {0};                                   \
                                                                                                   \
        fill(source, size);                                                                        \
        CALL_UNTYPED(iput##bits, row, source, 3, 2, COUNT, target);                                \
        shmem_ctx_quiet(context);                                                                  \
        shmem_barrier_all();                                                                       \
        require_row(row, IPUT, size, left);                                                        \
        CALL_UNTYPED(iget##bits, got, row, 3, 3, COUNT, target);                                   \
        require_row(got, IPUT, size, me);                                                          \
    }

#define RUN_SIZED(bits, size)                                                                      \
    blocks_##bits();                                                                               \
    strided_##bits();

SIZES(SIZED_CASE)
BLOCKS_CASE(mem, 1)

void sized_transfers(void)
{
    SIZES(RUN_SIZED)
    blocks_mem();
}

/* Longer than a staging buffer, and than what a strided get reads at once. */
void long_transfers(void)
{
    enum {
        WORDS = 100000
    };
    static int words[WORDS];
    int *local = (int *)malloc(sizeof(words));
    static const ptrdiff_t strides[] = {2, 7, 1000, -1000};

    for (int i = 0; i < WORDS; i++)
        local[i] = me * WORDS + i;
    shmem_int_put(words, local, WORDS, right);
    shmem_barrier_all();
    for (int i = 0; i < WORDS; i++)
        REQUIRE(words[i] == left * WORDS + i);
    for (int s = 0; s < 4; s++) {
        ptrdiff_t stride = strides[s], first = stride < 0 ? WORDS - 1 : 0;
        size_t count = (size_t)(WORDS / labs(stride));

        memset(local, 0, sizeof(words));
        shmem_int_iget(local, words + first, 1, stride, count, right);
        for (size_t i = 0; i < count; i++)
            REQUIRE(local[i] == me * WORDS + first + (ptrdiff_t)i * stride);
        REQUIRE(local[count] == 0);
    }
    free(local);
}
