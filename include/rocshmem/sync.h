/*
 * Waiting and ordering. Part of <rocshmem/api.h>.
 *
 *   rocshmem_T_{wait_until,test}
 *   rocshmem_{barrier_all,sync_all}[_wave,_wg]
 */
#ifndef ROCSHMEM_SYNC_H
#define ROCSHMEM_SYNC_H

enum rocshmem_cmps {
    ROCSHMEM_CMP_EQ,
    ROCSHMEM_CMP_NE,
    ROCSHMEM_CMP_GT,
    ROCSHMEM_CMP_GE,
    ROCSHMEM_CMP_LT,
    ROCSHMEM_CMP_LE,
};

#define GDA_ROC_WAITS(name, type, kind)                                                            \
    GDA_SHARED_FN struct gda_condition gda_##name##_condition(int cmp, type value)                 \
    {                                                                                              \
        struct gda_condition condition = {gda_##name##_bits(value), (gda_compare)cmp, kind,        \
                                          sizeof(type)};                                           \
                                                                                                   \
        return condition;                                                                          \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_##name##_wait_until(type *ivar, int cmp, type value)               \
    {                                                                                              \
        gda_shmem_wait(ROCSHMEM_CTX_DEFAULT, ivar, gda_##name##_condition(cmp, value));            \
    }                                                                                              \
    GDA_SHARED_FN int rocshmem_##name##_test(type *ivar, int cmp, type value)                      \
    {                                                                                              \
        return gda_shmem_test(ROCSHMEM_CTX_DEFAULT, ivar, gda_##name##_condition(cmp, value));     \
    }

GDA_RMA_TYPES(GDA_ROC_WAITS)

GDA_SHARED_FN uint64_t rocshmem_signal_wait_until(uint64_t *sig_addr, int cmp, uint64_t value)
{
    return gda_shmem_wait(ROCSHMEM_CTX_DEFAULT, sig_addr, gda_uint64_condition(cmp, value));
}

GDA_SHARED_FN uint64_t rocshmem_signal_fetch(const uint64_t *sig_addr)
{
    return gda_shmem_peek(ROCSHMEM_CTX_DEFAULT, sig_addr);
}

#define GDA_ROC_SYNC_IN_SCOPE(suffix, scope)                                                       \
    GDA_SHARED_FN void rocshmem_barrier_all##suffix(void)                                          \
    {                                                                                              \
        gda_shmem_barrier(ROCSHMEM_CTX_DEFAULT, scope);                                            \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_sync_all##suffix(void)                                             \
    {                                                                                              \
        gda_shmem_sync(ROCSHMEM_CTX_DEFAULT, scope);                                               \
    }

GDA_ROC_SYNC_IN_SCOPE(, GDA_THREAD)
GDA_ROC_SYNC_IN_SCOPE(_wave, GDA_WAVE)
GDA_ROC_SYNC_IN_SCOPE(_wg, GDA_GROUP)

GDA_SHARED_FN void rocshmem_ctx_fence(rocshmem_ctx_t ctx)
{
    gda_shmem_fence(ctx);
}

GDA_SHARED_FN void rocshmem_fence(void)
{
    gda_shmem_fence(ROCSHMEM_CTX_DEFAULT);
}

GDA_SHARED_FN void rocshmem_ctx_fence_pe(rocshmem_ctx_t ctx, int pe)
{
    gda_shmem_fence_pe(ctx, pe);
}

GDA_SHARED_FN void rocshmem_fence_pe(int pe)
{
    gda_shmem_fence_pe(ROCSHMEM_CTX_DEFAULT, pe);
}

GDA_SHARED_FN void rocshmem_ctx_quiet(rocshmem_ctx_t ctx)
{
    gda_shmem_quiet(ctx);
}

GDA_SHARED_FN void rocshmem_quiet(void)
{
    gda_shmem_quiet(ROCSHMEM_CTX_DEFAULT);
}

#endif
