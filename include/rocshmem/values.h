/*
 * The routines that take or give an element by value. Part of <rocshmem/api.h>.
 *
 *   rocshmem_[ctx_]T_{p,g}
 *   rocshmem_T_{wait_until,test}
 *   rocshmem_T_wait_until_{all,any,some}[_vector]
 */
#ifndef ROCSHMEM_VALUES_H
#define ROCSHMEM_VALUES_H

/* `value` may be null. */
GDA_SHARED_FN struct gda_condition gda_condition_on(int cmp, const void *value, gda_word_type kind,
                                                    unsigned bytes)
{
    struct gda_condition condition = {0, (gda_compare)cmp, kind, bytes};

    if (value)
        memcpy(&condition.value, value, bytes);
    return condition;
}

GDA_SHARED_FN size_t gda_wait_for_words(const void *words, size_t count, size_t *indices,
                                        const int *status, const void *values,
                                        struct gda_condition condition, gda_quorum quorum,
                                        bool once)
{
    struct gda_word_set set = {words, count, status, values, indices};

    return gda_shmem_wait_many(ROCSHMEM_CTX_DEFAULT, set, condition, quorum, once);
}

/*
 * Tests a word once, or waits for it. Half-precision words use the multi-word wait, because only
 * that one handles their NaNs.
 */
GDA_SHARED_FN int gda_watch_word(const void *word, struct gda_condition condition, bool once)
{
    if (condition.type == GDA_HALF)
        return (int)gda_wait_for_words(word, 1, NULL, NULL, NULL, condition, GDA_ALL, once);
    if (once)
        return gda_shmem_test(ROCSHMEM_CTX_DEFAULT, word, condition);
    gda_shmem_wait(ROCSHMEM_CTX_DEFAULT, word, condition);
    return 1;
}

#define GDA_ROC_WAITS_ON_MANY(FN, name, type, kind, suffix, parameter, value, values)              \
    FN void rocshmem_##name##_wait_until_all##suffix(type *ivars, size_t nelems,                   \
                                                     const int *status, int cmp, parameter)        \
    {                                                                                              \
        gda_wait_for_words(ivars, nelems, NULL, status, values,                                    \
                           gda_condition_on(cmp, value, kind, gda_##name##_size), GDA_ALL, false); \
    }                                                                                              \
    FN size_t rocshmem_##name##_wait_until_any##suffix(type *ivars, size_t nelems,                 \
                                                       const int *status, int cmp, parameter)      \
    {                                                                                              \
        return gda_wait_for_words(ivars, nelems, NULL, status, values,                             \
                                  gda_condition_on(cmp, value, kind, gda_##name##_size), GDA_ANY,  \
                                  false);                                                          \
    }                                                                                              \
    FN size_t rocshmem_##name##_wait_until_some##suffix(                                           \
        type *ivars, size_t nelems, size_t *indices, const int *status, int cmp, parameter)        \
    {                                                                                              \
        return gda_wait_for_words(ivars, nelems, indices, status, values,                          \
                                  gda_condition_on(cmp, value, kind, gda_##name##_size), GDA_SOME, \
                                  false);                                                          \
    }

#define GDA_ROC_VALUES(name, type, kind)                                                           \
    GDA_VALUE_FN void rocshmem_ctx_##name##_p(rocshmem_ctx_t ctx, type *dest,                      \
                                              GDA_VALUE(type) value, int pe)                       \
    {                                                                                              \
        uint64_t bits = 0;                                                                         \
                                                                                                   \
        memcpy(&bits, (const void *)&value, sizeof(value));                                        \
        gda_shmem_p(ctx, dest, bits, sizeof(value), pe);                                           \
    }                                                                                              \
    GDA_VALUE_FN void rocshmem_##name##_p(type *dest, GDA_VALUE(type) value, int pe)               \
    {                                                                                              \
        rocshmem_ctx_##name##_p(ROCSHMEM_CTX_DEFAULT, dest, value, pe);                            \
    }                                                                                              \
    GDA_VALUE_FN GDA_VALUE(type)                                                                   \
        rocshmem_ctx_##name##_g(rocshmem_ctx_t ctx, const type *source, int pe)                    \
    {                                                                                              \
        GDA_VALUE(type) value;                                                                     \
        uint64_t bits = gda_shmem_g(ctx, source, sizeof(value), pe);                               \
                                                                                                   \
        memcpy((void *)&value, &bits, sizeof(value));                                              \
        return value;                                                                              \
    }                                                                                              \
    GDA_VALUE_FN GDA_VALUE(type) rocshmem_##name##_g(const type *source, int pe)                   \
    {                                                                                              \
        return rocshmem_ctx_##name##_g(ROCSHMEM_CTX_DEFAULT, (const GDA_VALUE(type) *)source, pe); \
    }                                                                                              \
    GDA_VALUE_FN void rocshmem_##name##_wait_until(type *ivar, int cmp, GDA_VALUE(type) value)     \
    {                                                                                              \
        gda_watch_word(ivar, gda_condition_on(cmp, &value, kind, sizeof(value)), false);           \
    }                                                                                              \
    GDA_VALUE_FN int rocshmem_##name##_test(type *ivar, int cmp, GDA_VALUE(type) value)            \
    {                                                                                              \
        return gda_watch_word(ivar, gda_condition_on(cmp, &value, kind, sizeof(value)), true);     \
    }                                                                                              \
    GDA_ROC_WAITS_ON_MANY(GDA_VALUE_FN, name, type, kind, , GDA_VALUE(type) value, &value, NULL)   \
    GDA_ROC_WAITS_ON_MANY(GDA_SHARED_FN, name, type, kind, _vector, const type *values, NULL,      \
                          values)

#define GDA_VALUE_FN GDA_SHARED_FN
#define GDA_VALUE(type) type
GDA_RMA_TYPES(GDA_ROC_VALUES)

/* The 16-bit floats may be incomplete types here, so in C++ their routines are templates. */
#ifdef __cplusplus
#undef GDA_VALUE_FN
#undef GDA_VALUE
#define GDA_VALUE_FN template <typename Delay = void> GDA_SHARED_FN
#define GDA_VALUE(type) gda_delayed_t<type, Delay>
#endif
GDA_HALF_TYPES(GDA_ROC_VALUES)

#endif
