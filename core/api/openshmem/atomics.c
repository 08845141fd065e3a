/* Atomics. One that fetches has finished when it returns, in its non-blocking form too. */
#include "layer.h"

#include <gdashmem/internal/base/type_lists.h>

GDA_FN uint64_t update(gda_update kind, void *symmetric, unsigned bytes, uint64_t operand,
                       uint64_t compare, int pe, bool fetch)
{
    uint64_t old;
    void *word;

    if (!osh_find_word(symmetric, bytes, pe, &word))
        return gda_shmem_atomic(OSH_QUEUES, kind, symmetric, bytes, operand, compare, pe, fetch);
    old = gda_update_system(kind, word, bytes, operand, compare);
    if (fetch)
        gda_acquire_system();
    return old;
}

/* Uses a plain load where it can. Unlike an atomic, that keeps a polled cache line shared. */
GDA_FN uint64_t load(const void *symmetric, unsigned bytes, int pe)
{
    uint64_t bits;
    void *word;

    if (!osh_find_word(symmetric, bytes, pe, &word))
        return gda_shmem_atomic(OSH_QUEUES, GDA_UPDATE_ADD, (void *)symmetric, bytes, 0, 0, pe,
                                true);
    bits = gda_load_system(word, bytes);
    gda_acquire_system();
    return bits;
}

/* These three use the routine's `dest` or `source`, and its `pe`. */
#define POST(name, kind, value)                                                                    \
    update(kind, dest, sizeof(*dest), gda_##name##_bits(value), 0, pe, false)
#define FETCH(name, kind, value, cond)                                                             \
    gda_##name##_from_bits(update(kind, dest, sizeof(*dest), gda_##name##_bits(value),             \
                                  gda_##name##_bits(cond), pe, true))
#define LOAD(name) gda_##name##_from_bits(load(source, sizeof(*source), pe))

#define DEFINE_FETCHING(name, type, result, ...)                                                   \
    OSH_DEFINE_PAIR(type, name, return result, __VA_ARGS__)                                        \
    OSH_DEFINE_PAIR(void, name##_nbi, if (OSH_IS_GIVEN(fetch)) *fetch = result, type * fetch,      \
                    __VA_ARGS__)

#define DEFINE_UPDATE(name, type, plain, fetching, kind)                                           \
    OSH_DEFINE_PAIR(void, name##plain, POST(name, kind, value), type *dest, type value)            \
    DEFINE_FETCHING(name##fetching, type, FETCH(name, kind, value, 0), type *dest, type value)

#define DEFINE_EXTENDED(name, type, unused)                                                        \
    DEFINE_UPDATE(name, type, _atomic_set, _atomic_swap, GDA_UPDATE_SWAP)                          \
    DEFINE_FETCHING(name##_atomic_fetch, type, LOAD(name), const type *source)

#define DEFINE_STANDARD(name, type, unused)                                                        \
    DEFINE_UPDATE(name, type, _atomic_add, _atomic_fetch_add, GDA_UPDATE_ADD)                      \
    OSH_DEFINE_PAIR(void, name##_atomic_inc, POST(name, GDA_UPDATE_ADD, 1), type *dest)            \
    DEFINE_FETCHING(name##_atomic_fetch_inc, type, FETCH(name, GDA_UPDATE_ADD, 1, 0), type *dest)  \
    DEFINE_FETCHING(name##_atomic_compare_swap, type,                                              \
                    FETCH(name, GDA_UPDATE_COMPARE_SWAP, value, cond), type *dest, type cond,      \
                    type value)

#define DEFINE_BITWISE(name, type, unused)                                                         \
    DEFINE_UPDATE(name, type, _atomic_and, _atomic_fetch_and, GDA_UPDATE_AND)                      \
    DEFINE_UPDATE(name, type, _atomic_or, _atomic_fetch_or, GDA_UPDATE_OR)                         \
    DEFINE_UPDATE(name, type, _atomic_xor, _atomic_fetch_xor, GDA_UPDATE_XOR)

GDA_OSH_EXTENDED_AMO_TYPES(DEFINE_EXTENDED, )
GDA_OSH_AMO_TYPES(DEFINE_STANDARD, )
GDA_OSH_BITWISE_AMO_TYPES(DEFINE_BITWISE, )

/* A deprecated name for a routine above. */
#define RENAME(old, current)                                                                       \
    extern __typeof__(p##current) p##old __attribute__((alias("p" #current)));                     \
    extern __typeof__(p##current) old __attribute__((weak, alias("p" #current)));

#define RENAME_STANDARD(name, type, unused)                                                        \
    RENAME(shmem_##name##_cswap, shmem_##name##_atomic_compare_swap)                               \
    RENAME(shmem_##name##_fadd, shmem_##name##_atomic_fetch_add)                                   \
    RENAME(shmem_##name##_finc, shmem_##name##_atomic_fetch_inc)                                   \
    RENAME(shmem_##name##_add, shmem_##name##_atomic_add)                                          \
    RENAME(shmem_##name##_inc, shmem_##name##_atomic_inc)

#define RENAME_EXTENDED(name, type, unused)                                                        \
    RENAME(shmem_##name##_fetch, shmem_##name##_atomic_fetch)                                      \
    RENAME(shmem_##name##_swap, shmem_##name##_atomic_swap)                                        \
    RENAME(shmem_##name##_set, shmem_##name##_atomic_set)

GDA_OSH_OLD_AMO_TYPES(RENAME_STANDARD, )
GDA_OSH_OLD_EXTENDED_AMO_TYPES(RENAME_EXTENDED, )
RENAME(shmem_swap, shmem_long_atomic_swap)
