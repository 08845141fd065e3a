/*
 * Waiting and ordering. Part of <rocshmem/api.h>.
 *
 *   rocshmem_{barrier_all,sync_all,barrier,ctx_barrier,ctx_sync,signal_fetch}[_wave,_wg]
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

GDA_SHARED_FN uint64_t rocshmem_signal_wait_until(uint64_t *sig_addr, int cmp, uint64_t value)
{
    struct gda_condition condition = {value, (gda_compare)cmp, GDA_UNSIGNED, sizeof(value)};

    return gda_shmem_wait(ROCSHMEM_CTX_DEFAULT, sig_addr, condition);
}

#define GDA_ROC_SYNC_IN_SCOPE(suffix, scope)                                                       \
    GDA_SHARED_FN uint64_t rocshmem_signal_fetch##suffix(const uint64_t *sig_addr)                 \
    {                                                                                              \
        return gda_shmem_peek_together(ROCSHMEM_CTX_DEFAULT, sig_addr, scope);                     \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_ctx_barrier##suffix(rocshmem_ctx_t ctx, rocshmem_team_t team)      \
    {                                                                                              \
        gda_shmem_team_barrier(ctx, team, scope);                                                  \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_ctx_sync##suffix(rocshmem_ctx_t ctx, rocshmem_team_t team)         \
    {                                                                                              \
        gda_shmem_team_sync(ctx, team, scope);                                                     \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_barrier##suffix(void)                                              \
    {                                                                                              \
        gda_shmem_barrier(ROCSHMEM_CTX_DEFAULT, scope);                                            \
    }                                                                                              \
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

GDA_SHARED_FN void rocshmem_ctx_pe_quiet(rocshmem_ctx_t ctx, const int *target_pes, size_t npes)
{
    gda_shmem_quiet_pes(ctx, target_pes, npes);
}

GDA_SHARED_FN void rocshmem_pe_quiet(const int *target_pes, size_t npes)
{
    gda_shmem_quiet_pes(ROCSHMEM_CTX_DEFAULT, target_pes, npes);
}

GDA_SHARED_FN void rocshmem_ctx_threadfence_system(rocshmem_ctx_t ctx)
{
    (void)ctx;
    gda_shmem_threadfence();
}

GDA_SHARED_FN void rocshmem_threadfence_system(void)
{
    gda_shmem_threadfence();
}

GDA_SHARED_FN void rocshmem_team_barrier(rocshmem_team_t team)
{
    rocshmem_ctx_barrier(ROCSHMEM_CTX_DEFAULT, team);
}

GDA_SHARED_FN void rocshmem_team_sync(rocshmem_team_t team)
{
    rocshmem_ctx_sync(ROCSHMEM_CTX_DEFAULT, team);
}

/* Older spellings. */

GDA_SHARED_FN void rocshmem_wg_barrier_all(void)
{
    rocshmem_barrier_all_wg();
}

GDA_SHARED_FN void rocshmem_wg_sync_all(void)
{
    rocshmem_sync_all_wg();
}

GDA_SHARED_FN void rocshmem_ctx_wg_barrier_all(rocshmem_ctx_t ctx)
{
    gda_shmem_barrier(ctx, GDA_GROUP);
}

GDA_SHARED_FN void rocshmem_ctx_wg_sync_all(rocshmem_ctx_t ctx)
{
    gda_shmem_sync(ctx, GDA_GROUP);
}

GDA_SHARED_FN void rocshmem_ctx_wg_team_sync(rocshmem_ctx_t ctx, rocshmem_team_t team)
{
    rocshmem_ctx_sync_wg(ctx, team);
}

GDA_SHARED_FN void rocshmem_wg_team_sync(rocshmem_team_t team)
{
    rocshmem_ctx_sync_wg(ROCSHMEM_CTX_DEFAULT, team);
}

#endif
