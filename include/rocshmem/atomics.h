/*
 * Atomics. Part of <rocshmem/api.h>.
 *
 *   rocshmem_[ctx_]T_atomic_{fetch,set,swap,compare_swap}
 *   rocshmem_[ctx_]T_atomic_[fetch_]{inc,add,and,or,xor}
 */
#ifndef ROCSHMEM_ATOMICS_H
#define ROCSHMEM_ATOMICS_H

/* Defines an atomic that takes a value, in its plain and its fetching form. */
#define GDA_ROC_UPDATE(name, type, plain, fetching, update)                                        \
    GDA_SHARED_FN void rocshmem_ctx_##name##plain(rocshmem_ctx_t ctx, type *dest, type value,      \
                                                  int pe)                                          \
    {                                                                                              \
        gda_shmem_atomic(ctx, update, dest, sizeof(type), gda_##name##_bits(value), 0, pe, false); \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_##name##plain(type *dest, type value, int pe)                      \
    {                                                                                              \
        rocshmem_ctx_##name##plain(ROCSHMEM_CTX_DEFAULT, dest, value, pe);                         \
    }                                                                                              \
    GDA_SHARED_FN type rocshmem_ctx_##name##fetching(rocshmem_ctx_t ctx, type *dest, type value,   \
                                                     int pe)                                       \
    {                                                                                              \
        return gda_##name##_from_bits(gda_shmem_atomic(ctx, update, dest, sizeof(type),            \
                                                       gda_##name##_bits(value), 0, pe, true));    \
    }                                                                                              \
    GDA_SHARED_FN type rocshmem_##name##fetching(type *dest, type value, int pe)                   \
    {                                                                                              \
        return rocshmem_ctx_##name##fetching(ROCSHMEM_CTX_DEFAULT, dest, value, pe);               \
    }

#define GDA_ROC_FETCH_AND_SWAP(name, type, kind)                                                   \
    GDA_ROC_UPDATE(name, type, _atomic_set, _atomic_swap, GDA_UPDATE_SWAP)                         \
    GDA_SHARED_FN type rocshmem_ctx_##name##_atomic_fetch(rocshmem_ctx_t ctx, const type *source,  \
                                                          int pe)                                  \
    {                                                                                              \
        return gda_##name##_from_bits(                                                             \
            gda_shmem_atomic(ctx, GDA_UPDATE_ADD, (void *)source, sizeof(type), 0, 0, pe, true));  \
    }                                                                                              \
    GDA_SHARED_FN type rocshmem_##name##_atomic_fetch(const type *source, int pe)                  \
    {                                                                                              \
        return rocshmem_ctx_##name##_atomic_fetch(ROCSHMEM_CTX_DEFAULT, source, pe);               \
    }

#define GDA_ROC_ARITHMETIC(name, type, kind)                                                       \
    GDA_ROC_UPDATE(name, type, _atomic_add, _atomic_fetch_add, GDA_UPDATE_ADD)                     \
    GDA_SHARED_FN void rocshmem_ctx_##name##_atomic_inc(rocshmem_ctx_t ctx, type *dest, int pe)    \
    {                                                                                              \
        rocshmem_ctx_##name##_atomic_add(ctx, dest, 1, pe);                                        \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_##name##_atomic_inc(type *dest, int pe)                            \
    {                                                                                              \
        rocshmem_##name##_atomic_add(dest, 1, pe);                                                 \
    }                                                                                              \
    GDA_SHARED_FN type rocshmem_ctx_##name##_atomic_fetch_inc(rocshmem_ctx_t ctx, type *dest,      \
                                                              int pe)                              \
    {                                                                                              \
        return rocshmem_ctx_##name##_atomic_fetch_add(ctx, dest, 1, pe);                           \
    }                                                                                              \
    GDA_SHARED_FN type rocshmem_##name##_atomic_fetch_inc(type *dest, int pe)                      \
    {                                                                                              \
        return rocshmem_##name##_atomic_fetch_add(dest, 1, pe);                                    \
    }                                                                                              \
    GDA_SHARED_FN type rocshmem_ctx_##name##_atomic_compare_swap(rocshmem_ctx_t ctx, type *dest,   \
                                                                 type cond, type value, int pe)    \
    {                                                                                              \
        return (type)gda_shmem_atomic(ctx, GDA_UPDATE_COMPARE_SWAP, dest, sizeof(type),            \
                                      gda_##name##_bits(value), gda_##name##_bits(cond), pe,       \
                                      true);                                                       \
    }                                                                                              \
    GDA_SHARED_FN type rocshmem_##name##_atomic_compare_swap(type *dest, type cond, type value,    \
                                                             int pe)                               \
    {                                                                                              \
        return rocshmem_ctx_##name##_atomic_compare_swap(ROCSHMEM_CTX_DEFAULT, dest, cond, value,  \
                                                         pe);                                      \
    }

#define GDA_ROC_BITWISE(name, type, kind)                                                          \
    GDA_ROC_UPDATE(name, type, _atomic_and, _atomic_fetch_and, GDA_UPDATE_AND)                     \
    GDA_ROC_UPDATE(name, type, _atomic_or, _atomic_fetch_or, GDA_UPDATE_OR)                        \
    GDA_ROC_UPDATE(name, type, _atomic_xor, _atomic_fetch_xor, GDA_UPDATE_XOR)

GDA_ATOMIC_TYPES(GDA_ROC_FETCH_AND_SWAP)
GDA_ARITHMETIC_TYPES(GDA_ROC_ARITHMETIC)
GDA_BITWISE_TYPES(GDA_ROC_BITWISE)

#endif
