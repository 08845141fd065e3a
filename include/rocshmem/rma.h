/*
 * Puts and gets. Part of <rocshmem/api.h>.
 *
 *   rocshmem_[ctx_]{T_put,putmem,T_get,getmem}[_nbi][_wave,_wg]
 *   rocshmem_[ctx_]{T_put,putmem}_signal[_nbi][_wave,_wg]
 *   rocshmem_[ctx_]signal_{set,add}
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
        operation(ctx, dest, source, gda_shmem_bytes(nelems, size), pe, scope, blocking);          \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_##routine(type *dest, const type *source, size_t nelems, int pe)   \
    {                                                                                              \
        rocshmem_ctx_##routine(ROCSHMEM_CTX_DEFAULT, dest, source, nelems, pe);                    \
    }

#define GDA_ROC_PUT_SIGNAL(routine, type, size, scope, blocking)                                   \
    GDA_SHARED_FN void rocshmem_ctx_##routine(rocshmem_ctx_t ctx, type *dest, const type *source,  \
                                              size_t nelems, uint64_t *sig_addr, uint64_t signal,  \
                                              int sig_op, int pe)                                  \
    {                                                                                              \
        gda_shmem_put_signal(ctx, dest, source, gda_shmem_bytes(nelems, size), sig_addr, signal,   \
                             sig_op, pe, scope, blocking);                                         \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_##routine(type *dest, const type *source, size_t nelems,           \
                                          uint64_t *sig_addr, uint64_t signal, int sig_op, int pe) \
    {                                                                                              \
        rocshmem_ctx_##routine(ROCSHMEM_CTX_DEFAULT, dest, source, nelems, sig_addr, signal,       \
                               sig_op, pe);                                                        \
    }

#define GDA_ROC_RMA_IN_SCOPE(put, get, type, size, suffix, scope)                                  \
    GDA_ROC_TRANSFER(put##suffix, gda_shmem_put, type, size, scope, true)                          \
    GDA_ROC_TRANSFER(get##suffix, gda_shmem_get, type, size, scope, true)                          \
    GDA_ROC_TRANSFER(put##_nbi##suffix, gda_shmem_put, type, size, scope, false)                   \
    GDA_ROC_TRANSFER(get##_nbi##suffix, gda_shmem_get, type, size, scope, false)                   \
    GDA_ROC_PUT_SIGNAL(put##_signal##suffix, type, size, scope, true)                              \
    GDA_ROC_PUT_SIGNAL(put##_signal_nbi##suffix, type, size, scope, false)

#define GDA_ROC_RMA(name, type, kind)                                                              \
    GDA_ROC_RMA_IN_SCOPE(name##_put, name##_get, type, gda_##name##_size, , GDA_THREAD)            \
    GDA_ROC_RMA_IN_SCOPE(name##_put, name##_get, type, gda_##name##_size, _wave, GDA_WAVE)         \
    GDA_ROC_RMA_IN_SCOPE(name##_put, name##_get, type, gda_##name##_size, _wg, GDA_GROUP)

GDA_ROC_TYPES(GDA_ROC_RMA)
GDA_ROC_RMA_IN_SCOPE(putmem, getmem, void, 1, , GDA_THREAD)
GDA_ROC_RMA_IN_SCOPE(putmem, getmem, void, 1, _wave, GDA_WAVE)
GDA_ROC_RMA_IN_SCOPE(putmem, getmem, void, 1, _wg, GDA_GROUP)

#define GDA_ROC_SIGNAL(routine, op)                                                                \
    GDA_SHARED_FN void rocshmem_ctx_##routine(rocshmem_ctx_t ctx, uint64_t *sig_addr,              \
                                              uint64_t signal, int pe)                             \
    {                                                                                              \
        gda_shmem_put_signal(ctx, NULL, NULL, 0, sig_addr, signal, op, pe, GDA_THREAD, false);     \
    }                                                                                              \
    GDA_SHARED_FN void rocshmem_##routine(uint64_t *sig_addr, uint64_t signal, int pe)             \
    {                                                                                              \
        rocshmem_ctx_##routine(ROCSHMEM_CTX_DEFAULT, sig_addr, signal, pe);                        \
    }

GDA_ROC_SIGNAL(signal_set, ROCSHMEM_SIGNAL_SET)
GDA_ROC_SIGNAL(signal_add, ROCSHMEM_SIGNAL_ADD)

#endif
