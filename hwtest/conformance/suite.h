/* What the OpenSHMEM tests share. They are written in what C and C++ have in common. */
#ifndef HWTEST_CONFORMANCE_SUITE_H
#define HWTEST_CONFORMANCE_SUITE_H

#include "types.h"

#include <shmemx.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PES = 8,
};

extern int me, n_pes, left, right;

void fail(const char *what, const char *function, int line) __attribute__((noreturn));

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __func__, __LINE__))

/*
 * A routine has up to four spellings: typed or generic, with or without a context. Each case runs
 * once for each.
 */
enum {
    TYPED,
    GENERIC,
    TYPED_WITH_CTX,
    GENERIC_WITH_CTX,
    SPELLINGS,
};

extern int spelling;
extern shmem_ctx_t context; /* numbers the PEs backwards */
extern int target;          /* `right`, in the numbering of the current spelling's context */

#define CALL(name, suffix, ...)                                                                    \
    (spelling == TYPED            ? shmem_##name##suffix(__VA_ARGS__)                              \
     : spelling == GENERIC        ? shmem##suffix(__VA_ARGS__)                                     \
     : spelling == TYPED_WITH_CTX ? shmem_ctx_##name##suffix(context, __VA_ARGS__)                 \
                                  : shmem##suffix(context, __VA_ARGS__))

#define CALL_UNTYPED(name, ...)                                                                    \
    (spelling < TYPED_WITH_CTX ? shmem_##name(__VA_ARGS__) : shmem_ctx_##name(context, __VA_ARGS__))

#define CALL_WITHOUT_CTX(name, suffix, ...)                                                        \
    (spelling == TYPED ? shmem_##name##suffix(__VA_ARGS__) : shmem##suffix(__VA_ARGS__))

#define RUN(name, type, family) family##_##name();

/* Zeroed symmetric memory. The current spelling decides whether it is heap or static data. */
enum {
    ARENA_BYTES = 16384,
};

void *fresh_arena(void);

/* Small enough for any type, never zero, and different for neighbours in either argument. */
static inline int mark(int pe, size_t place)
{
    return 1 + (int)(((size_t)pe * 17 + place * 5) % 113);
}

/* Operands whose reductions over MAX_PES fit every type, some negative if the type allows. */
static inline int operand(int pe, size_t place, bool is_signed)
{
    int size = (size_t)pe == place ? 6 : (size_t)pe == place + 1 ? 3 : 1;

    return is_signed && (pe + place) % 3 == 1 ? -size : size;
}

#define IS_SIGNED(type) (__real__(type)(-1) < 1)
#define FOLD_and_reduce(a, b) ((a) & (b))
#define FOLD_or_reduce(a, b) ((a) | (b))
#define FOLD_xor_reduce(a, b) ((a) ^ (b))
#define FOLD_max_reduce(a, b) ((a) > (b) ? (a) : (b))
#define FOLD_min_reduce(a, b) ((a) < (b) ? (a) : (b))
#define FOLD_sum_reduce(a, b) ((a) + (b))
#define FOLD_prod_reduce(a, b) ((a) * (b))

/* Sets a variable to a PE's operand. A complex one gets an imaginary part too. */
#define SET_OPERAND(variable, type, pe, place)                                                     \
    do {                                                                                           \
        __typeof__(__real__(variable)) parts[2] = {                                                \
            (__typeof__(__real__(variable)))operand(pe, place, IS_SIGNED(type)),                   \
            (__typeof__(__real__(variable)))((pe) % 4 == 1)};                                      \
                                                                                                   \
        memcpy(&(variable), parts, sizeof(type));                                                  \
    } while (0)

#define REQUIRE_FOLDED(dest, type, fold, count, members)                                           \
    for (size_t i = 0; i <= (count); i++) {                                                        \
        type sum = 0, next;                                                                        \
                                                                                                   \
        for (int from = 0; from < (members) && i < (count); from++) {                              \
            SET_OPERAND(next, type, from, i);                                                      \
            sum = from ? (type)fold(sum, next) : next;                                             \
        }                                                                                          \
        REQUIRE((dest)[i] == sum);                                                                 \
    }

void typed_transfers(void);
void sized_transfers(void);
void long_transfers(void);
void atomics(void);
void deprecated_atomics(void);
void locks(void);
void waits(void);
void moves(void);
void reductions(void);
void active_sets(void);
void teams(void);
void contexts(void);
void allocation(void);
void statics(void);
void queries(void);
void threads(void);

#endif
