/*
 * Puts and gets. Part of <rocshmem/api.h>.
 *
 *   rocshmem_[ctx_]{T_put,putmem,T_get,getmem}[_nbi][_wave,_wg]
 *   rocshmem_[ctx_]{T_put,putmem}_signal[_nbi][_wave,_wg]
 *   rocshmem_[ctx_]T_{p,g}
 */
#ifndef ROCSHMEM_RMA_H
#define ROCSHMEM_RMA_H

enum ROCSHMEM_SIGNAL_OPS {
    ROCSHMEM_SIGNAL_SET,
    ROCSHMEM_SIGNAL_ADD,
};

#define GDA_ROC_TRANSFER(routine, operation, type, size, scope, blocking)                          \
    GDA_SHARED_FN void rocshmem_ctx_##routine(rocshmem_ctx_t ctx, type *dest, const type *source,  \
                                              size_t nelems, int pe)                               \
    {                                                                                              \
        operation(ctx, dest, source, nelems *(size), pe, scope, blocking);                         \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_##routine(type *dest, const type *source, size_t nelems, int pe)   \
    {                                                                                              \
        operation(ROCSHMEM_CTX_DEFAULT, dest, source, nelems *(size), pe, scope, blocking);        \
    }

#define GDA_ROC_PUT_SIGNAL(routine, type, size, scope, blocking)                                   \
    GDA_SHARED_FN void rocshmem_ctx_##routine(rocshmem_ctx_t ctx, type *dest, const type *source,  \
                                              size_t nelems, uint64_t *sig_addr, uint64_t signal,  \
                                              int sig_op, int pe)                                  \
    {                                                                                              \
        gda_shmem_put_signal(ctx, dest, source, nelems *(size), sig_addr, signal, sig_op, pe,      \
                             scope, blocking);                                                     \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_##routine(type *dest, const type *source, size_t nelems,           \
                                          uint64_t *sig_addr, uint64_t signal, int sig_op, int pe) \
    {                                                                                              \
        gda_shmem_put_signal(ROCSHMEM_CTX_DEFAULT, dest, source, nelems *(size), sig_addr, signal, \
                             sig_op, pe, scope, blocking);                                         \
    }

#define GDA_ROC_RMA_IN_SCOPE(put, get, type, size, suffix, scope)                                  \
    GDA_ROC_TRANSFER(put##suffix, gda_shmem_put, type, size, scope, true)                          \
    GDA_ROC_TRANSFER(get##suffix, gda_shmem_get, type, size, scope, true)                          \
    GDA_ROC_TRANSFER(put##_nbi##suffix, gda_shmem_put, type, size, scope, false)                   \
    GDA_ROC_TRANSFER(get##_nbi##suffix, gda_shmem_get, type, size, scope, false)                   \
    GDA_ROC_PUT_SIGNAL(put##_signal##suffix, type, size, scope, true)                              \
    GDA_ROC_PUT_SIGNAL(put##_signal_nbi##suffix, type, size, scope, false)

#define GDA_ROC_RMA(name, type, kind)                                                              \
    GDA_ROC_RMA_IN_SCOPE(name##_put, name##_get, type, sizeof(type), , GDA_THREAD)                 \
    GDA_ROC_RMA_IN_SCOPE(name##_put, name##_get, type, sizeof(type), _wave, GDA_WAVE)              \
    GDA_ROC_RMA_IN_SCOPE(name##_put, name##_get, type, sizeof(type), _wg, GDA_GROUP)               \
    GDA_SHARED_FN void rocshmem_ctx_##name##_p(rocshmem_ctx_t ctx, type *dest, type value, int pe) \
    {                                                                                              \
        gda_shmem_p(ctx, dest, gda_##name##_bits(value), sizeof(type), pe);                        \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_##name##_p(type *dest, type value, int pe)                         \
    {                                                                                              \
        rocshmem_ctx_##name##_p(ROCSHMEM_CTX_DEFAULT, dest, value, pe);                            \
    }                                                                                              \
    GDA_SHARED_FN type rocshmem_ctx_##name##_g(rocshmem_ctx_t ctx, const type *source, int pe)     \
    {                                                                                              \
        return gda_##name##_from_bits(gda_shmem_g(ctx, source, sizeof(type), pe));                 \
    }                                                                                              \
    GDA_SHARED_FN type rocshmem_##name##_g(const type *source, int pe)                             \
    {                                                                                              \
        return rocshmem_ctx_##name##_g(ROCSHMEM_CTX_DEFAULT, source, pe);                          \
    }

GDA_RMA_TYPES(GDA_ROC_RMA)
GDA_ROC_RMA_IN_SCOPE(putmem, getmem, void, 1, , GDA_THREAD)
GDA_ROC_RMA_IN_SCOPE(putmem, getmem, void, 1, _wave, GDA_WAVE)
GDA_ROC_RMA_IN_SCOPE(putmem, getmem, void, 1, _wg, GDA_GROUP)

#endif
