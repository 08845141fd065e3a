#include "suite.h"

/* Each works on the right neighbour's middle word of three. `old` is what nbi forms fetch. */
#define BEGIN(type)                                                                                \
    type *word = (type *)fresh_arena() + 1;                                                        \
    __attribute__((unused)) type old = 0

#define SETTLE() (shmem_ctx_quiet(context), shmem_quiet())
#define FETCHED(call) (call, SETTLE(), old)

#define END(value)                                                                                 \
    shmem_ctx_quiet(context);                                                                      \
    shmem_barrier_all();                                                                           \
    REQUIRE(word[-1] == 0 && word[0] == (value) && word[1] == 0)

/* Negative or huge, with a fraction if the type has them. */
#define ODD(type, n) ((type)((type)(-(n)) + (type)0.5))

#define EXTENDED_CASE(name, type, unused)                                                          \
    static void extended_##name(void)                                                              \
    {                                                                                              \
        BEGIN(type);                                                                               \
                                                                                                   \
        CALL(name, _atomic_set, word, ODD(type, 3), target);                                       \
        SETTLE();                                                                                  \
        REQUIRE(CALL(name, _atomic_fetch, (const type *)word, target) == ODD(type, 3));            \
        REQUIRE(CALL(name, _atomic_swap, word, ODD(type, 5), target) == ODD(type, 3));             \
        REQUIRE(FETCHED(CALL(name, _atomic_swap_nbi, &old, word, (type)me, target)) ==             \
                ODD(type, 5));                                                                     \
        REQUIRE(FETCHED(CALL(name, _atomic_fetch_nbi, &old, word, target)) == (type)me);           \
        END((type)left);                                                                           \
    }

#define STANDARD_CASE(name, type, unused)                                                          \
    static void standard_##name(void)                                                              \
    {                                                                                              \
        BEGIN(type);                                                                               \
                                                                                                   \
        CALL(name, _atomic_add, word, (type) - 4, target);                                         \
        CALL(name, _atomic_inc, word, target);                                                     \
        SETTLE();                                                                                  \
        REQUIRE(CALL(name, _atomic_fetch_inc, word, target) == (type) - 3);                        \
        REQUIRE(CALL(name, _atomic_fetch_add, word, 10, target) == (type) - 2);                    \
        REQUIRE(FETCHED(CALL(name, _atomic_fetch_inc_nbi, &old, word, target)) == 8);              \
        REQUIRE(FETCHED(CALL(name, _atomic_fetch_add_nbi, &old, word, 11, target)) == 9);          \
        REQUIRE(CALL(name, _atomic_compare_swap, word, 19, 1, target) == 20);                      \
        REQUIRE(CALL(name, _atomic_compare_swap, word, 20, (type) - 7, target) == 20);             \
        REQUIRE(FETCHED(CALL(name, _atomic_compare_swap_nbi, &old, word, (type) - 7, (type)me,     \
                             target)) == (type) - 7);                                              \
        END((type)left);                                                                           \
    }

#define BITWISE_CASE(name, type, unused)                                                           \
    static void bitwise_##name(void)                                                               \
    {                                                                                              \
        BEGIN(type);                                                                               \
                                                                                                   \
        CALL(name, _atomic_or, word, (type)~0x0f, target);                                         \
        SETTLE();                                                                                  \
        CALL(name, _atomic_xor, word, 0x11, target);                                               \
        SETTLE();                                                                                  \
        CALL(name, _atomic_and, word, (type)~0x22, target);                                        \
        SETTLE();                                                                                  \
        REQUIRE(CALL(name, _atomic_fetch_and, word, 0x1ff, target) == (type)~0x3e);                \
        REQUIRE(CALL(name, _atomic_fetch_or, word, 0x03, target) == 0x1c1);                        \
        REQUIRE(CALL(name, _atomic_fetch_xor, word, 0x06, target) == 0x1c3);                       \
        REQUIRE(FETCHED(CALL(name, _atomic_fetch_and_nbi, &old, word, 0xf7, target)) == 0x1c5);    \
        REQUIRE(FETCHED(CALL(name, _atomic_fetch_or_nbi, &old, word, 0x0c, target)) == 0xc5);      \
        REQUIRE(FETCHED(CALL(name, _atomic_fetch_xor_nbi, &old, word, 0x60, target)) == 0xcd);     \
        END(0xad);                                                                                 \
    }

EXTENDED_AMO_TYPES(EXTENDED_CASE, )
AMO_TYPES(STANDARD_CASE, )
BITWISE_AMO_TYPES(BITWISE_CASE, )
OLD_AMO_TYPES(BITWISE_CASE, )

/* clang-format off */
void atomics(void)
{
    EXTENDED_AMO_TYPES(RUN, extended)
    AMO_TYPES(RUN, standard)
    BITWISE_AMO_TYPES(RUN, bitwise)
    OLD_AMO_TYPES(RUN, bitwise)
}
/* clang-format on */

/* The deprecated generic names are C11's only. */
#ifdef __cplusplus
#define CALL_OLD(name, suffix, ...) shmem_##name##suffix(__VA_ARGS__)
#else
#define CALL_OLD CALL_WITHOUT_CTX
#endif

#define OLD_EXTENDED_CASE(name, type, unused)                                                      \
    static void old_extended_##name(void)                                                          \
    {                                                                                              \
        BEGIN(type);                                                                               \
                                                                                                   \
        CALL_OLD(name, _set, word, ODD(type, 3), right);                                           \
        SETTLE();                                                                                  \
        REQUIRE(CALL_OLD(name, _fetch, word, right) == ODD(type, 3));                              \
        REQUIRE(CALL_OLD(name, _swap, word, (type)me, right) == ODD(type, 3));                     \
        END((type)left);                                                                           \
    }

#define OLD_STANDARD_CASE(name, type, unused)                                                      \
    static void old_standard_##name(void)                                                          \
    {                                                                                              \
        BEGIN(type);                                                                               \
                                                                                                   \
        CALL_OLD(name, _add, word, 4, right);                                                      \
        CALL_OLD(name, _inc, word, right);                                                         \
        SETTLE();                                                                                  \
        REQUIRE(CALL_OLD(name, _finc, word, right) == 5);                                          \
        REQUIRE(CALL_OLD(name, _fadd, word, 3, right) == 6);                                       \
        REQUIRE(CALL_OLD(name, _cswap, word, 9, me, right) == 9);                                  \
        END(left);                                                                                 \
    }

/* clang-format off */
OLD_EXTENDED_AMO_TYPES(OLD_EXTENDED_CASE, )
OLD_AMO_TYPES(OLD_STANDARD_CASE, )

void deprecated_atomics(void)
{
    OLD_EXTENDED_AMO_TYPES(RUN, old_extended)
    OLD_AMO_TYPES(RUN, old_standard)
}
/* clang-format on */

/* The count is kept with a get and a put, so it is right only under mutual exclusion. */
void locks(void)
{
    enum {
        ROUNDS = 12
    };
    long *lock = (long *)fresh_arena() + 1 + spelling, *count = lock + 1;

    if (me == 0)
        REQUIRE(shmem_test_lock(lock) == 0);
    shmem_barrier_all();
    REQUIRE(shmem_test_lock(lock) == 1);
    shmem_barrier_all();
    if (me == 0)
        shmem_clear_lock(lock);

    for (int round = 0; round < ROUNDS; round++) {
        if ((round + me) % 4)
            shmem_set_lock(lock);
        else
            while (shmem_test_lock(lock))
                continue;
        shmem_long_p(count, shmem_long_g(count, 0) + 1, 0);
        shmem_clear_lock(lock);
    }
    shmem_barrier_all();
    REQUIRE(*lock == 0 && shmem_long_g(count, 0) == ROUNDS * n_pes);
}
