#include "suite.h"

/* The left neighbour makes the words {5, 0, -1, 5}, and the wait for each sees it arrive. */
#define WAIT_CASE(name, type, unused)                                                              \
    static void waits_##name(void)                                                                 \
    {                                                                                              \
        static const int not_second[] = {0, 1, 0, 0}, not_first[] = {1, 0, 0, 0},                  \
                         none[] = {1, 1, 1, 1};                                                    \
        type *words = (type *)fresh_arena(), same[] = {5, 0, (type) - 1, 5},                       \
             other[] = {4, 1, (type) - 1, 6};                                                      \
        size_t found[4] = {0};                                                                     \
        int seen = 0;                                                                              \
                                                                                                   \
        shmem_##name##_p(words, 5, right);                                                         \
        CALL_WITHOUT_CTX(name, _wait_until, words, SHMEM_CMP_EQ, 5);                               \
        shmem_##name##_p(words + 2, (type) - 1, right);                                            \
        REQUIRE(CALL_WITHOUT_CTX(name, _wait_until_any_vector, words, 4, NULL, SHMEM_CMP_EQ,       \
                                 other) == 2);                                                     \
        shmem_##name##_p(words + 3, 5, right);                                                     \
        CALL_WITHOUT_CTX(name, _wait_until_all, words, 4, not_second, SHMEM_CMP_NE, 0);            \
        REQUIRE(memcmp(words, same, sizeof(same)) == 0);                                           \
        shmem_##name##_wait(words, 0);                                                             \
                                                                                                   \
        for (int cmp = SHMEM_CMP_EQ; cmp <= SHMEM_CMP_LE; cmp++)                                   \
            for (int value = 4; value <= 6; value++)                                               \
                REQUIRE(CALL_WITHOUT_CTX(name, _test, words, cmp, (type)value) ==                  \
                        compares(5, cmp, value));                                                  \
        REQUIRE(CALL_WITHOUT_CTX(name, _test, words + 2, SHMEM_CMP_LT, 0) == IS_SIGNED(type));     \
                                                                                                   \
        CALL_WITHOUT_CTX(name, _wait_until_all_vector, words, 4, NULL, SHMEM_CMP_EQ, same);        \
        REQUIRE(CALL_WITHOUT_CTX(name, _wait_until_any, words, 4, not_first, SHMEM_CMP_EQ, 5) ==   \
                3);                                                                                \
        REQUIRE(CALL_WITHOUT_CTX(name, _wait_until_some, words, 4, found, NULL, SHMEM_CMP_EQ,      \
                                 5) == 2);                                                         \
        REQUIRE(found[0] + found[1] == 3 && found[0] * found[1] == 0);                             \
        REQUIRE(CALL_WITHOUT_CTX(name, _wait_until_some_vector, words, 4, found, NULL,             \
                                 SHMEM_CMP_GT, other) == 1);                                       \
        REQUIRE(found[0] == 0);                                                                    \
                                                                                                   \
        REQUIRE(CALL_WITHOUT_CTX(name, _test_all, words, 4, NULL, SHMEM_CMP_NE, 0) == 0);          \
        REQUIRE(CALL_WITHOUT_CTX(name, _test_all, words, 4, not_second, SHMEM_CMP_NE, 0) == 1);    \
        REQUIRE(CALL_WITHOUT_CTX(name, _test_all_vector, words, 4, NULL, SHMEM_CMP_EQ, same) ==    \
                1);                                                                                \
        REQUIRE(CALL_WITHOUT_CTX(name, _test_any, words, 4, NULL, SHMEM_CMP_EQ, 9) == SIZE_MAX);   \
        REQUIRE(CALL_WITHOUT_CTX(name, _test_any_vector, words, 4, NULL, SHMEM_CMP_EQ, other) ==   \
                2);                                                                                \
        REQUIRE(CALL_WITHOUT_CTX(name, _test_some, words, 4, found, not_first, SHMEM_CMP_EQ, 5) == \
                1);                                                                                \
        REQUIRE(found[0] == 3);                                                                    \
        REQUIRE(CALL_WITHOUT_CTX(name, _test_some_vector, words, 4, found, NULL, SHMEM_CMP_NE,     \
                                 same) == 0);                                                      \
                                                                                                   \
        /* Repeated calls must return every word that qualifies. */                                \
        for (int i = 0; i < 200 && seen != 9; i++)                                                 \
            seen |= 1 << CALL_WITHOUT_CTX(name, _test_any, words, 4, NULL, SHMEM_CMP_EQ, 5);       \
        REQUIRE(seen == 9);                                                                        \
                                                                                                   \
        /* Empty sets. */                                                                          \
        CALL_WITHOUT_CTX(name, _wait_until_all, words, 0, NULL, SHMEM_CMP_EQ, 9);                  \
        REQUIRE(CALL_WITHOUT_CTX(name, _wait_until_any, words, 4, none, SHMEM_CMP_EQ, 9) ==        \
                SIZE_MAX);                                                                         \
        REQUIRE(CALL_WITHOUT_CTX(name, _wait_until_some, words, 4, found, none, SHMEM_CMP_EQ,      \
                                 9) == 0);                                                         \
        REQUIRE(CALL_WITHOUT_CTX(name, _test_all, words, 4, none, SHMEM_CMP_EQ, 9) == 1);          \
    }

static int compares(int a, int cmp, int b)
{
    return (a == b && (cmp == SHMEM_CMP_EQ || cmp == SHMEM_CMP_GE || cmp == SHMEM_CMP_LE)) ||
           (a > b && (cmp == SHMEM_CMP_NE || cmp == SHMEM_CMP_GT || cmp == SHMEM_CMP_GE)) ||
           (a < b && (cmp == SHMEM_CMP_NE || cmp == SHMEM_CMP_LT || cmp == SHMEM_CMP_LE));
}

WAIT_TYPES(WAIT_CASE, )

void waits(void)
{
    long *word;

    WAIT_TYPES(RUN, waits)
    word = (long *)fresh_arena();
    REQUIRE((shmem_swap)(word, 3, right) == 0);
    (shmem_wait)(word, 0);
    (shmem_wait_until)(word, SHMEM_CMP_GE, 3);
    REQUIRE(*word == 3);
}
