/*
 * The data collectives. Part of <rocshmem/api.h>.
 *
 *   rocshmem_[ctx_]{T_alltoall,alltoallmem,T_fcollect,fcollectmem}_{wave,wg}
 *   rocshmem_[ctx_]{T_broadcast,broadcastmem}_{wave,wg}, rocshmem_ctx_T_broadcast
 *   rocshmem_ctx_T_OP_reduce[_scatter][_wave,_wg,_on_stream]
 *   rocshmem_T_alltoallv_wg
 *   rocshmem_ctx_T_wg_{alltoall,broadcast,fcollect}, rocshmem_ctx_T_OP_wg_reduce: older spellings
 */
#ifndef ROCSHMEM_COLLECTIVES_H
#define ROCSHMEM_COLLECTIVES_H

enum ROCSHMEM_OP {
    ROCSHMEM_SUM,
    ROCSHMEM_MAX,
    ROCSHMEM_MIN,
    ROCSHMEM_PROD,
    ROCSHMEM_AND,
    ROCSHMEM_OR,
    ROCSHMEM_XOR,
    ROCSHMEM_REPLACE,
};

/* In C++ the type matters, since programs pass these to std::max. */
#ifdef __cplusplus
#define GDA_ROC_SIZE(name, value) constexpr size_t name = value
#else
#define GDA_ROC_SIZE(name, value)                                                                  \
    enum {                                                                                         \
        name = value                                                                               \
    }
#endif

/* For programs that size work arrays. Only a broadcast to an active set takes one. */
GDA_ROC_SIZE(ROCSHMEM_REDUCE_MIN_WRKDATA_SIZE, 1024);
GDA_ROC_SIZE(ROCSHMEM_ATA_MAX_WRKDATA_SIZE, 4 << 20);
GDA_ROC_SIZE(ROCSHMEM_BARRIER_SYNC_SIZE, 256);
GDA_ROC_SIZE(ROCSHMEM_REDUCE_SYNC_SIZE, 256);
GDA_ROC_SIZE(ROCSHMEM_BCAST_SYNC_SIZE, 256);
GDA_ROC_SIZE(ROCSHMEM_ALLTOALL_SYNC_SIZE, 513);
GDA_ROC_SIZE(ROCSHMEM_FCOLLECT_SYNC_SIZE, 513);
GDA_ROC_SIZE(ROCSHMEM_SYNC_VALUE, 0);

/* `result` and `give` are `int` and `return`, or `void` and nothing. */
#define GDA_ROC_EXCHANGE(routine, operation, type, size, scope, result, give)                      \
    GDA_SHARED_FN result rocshmem_ctx_##routine(rocshmem_ctx_t ctx, rocshmem_team_t team,          \
                                                type *dest, const type *source, int nelems)        \
    {                                                                                              \
        give operation(ctx, team, dest, source, (size_t)nelems *(size), scope);                    \
    }                                                                                              \
    GDA_SHARED_FN result rocshmem_##routine(rocshmem_team_t team, type *dest, const type *source,  \
                                            int nelems)                                            \
    {                                                                                              \
        give rocshmem_ctx_##routine(ROCSHMEM_CTX_DEFAULT, team, dest, source, nelems);             \
    }

#define GDA_ROC_BROADCAST(routine, type, size, scope, result, give)                                \
    GDA_SHARED_FN result rocshmem_ctx_##routine(rocshmem_ctx_t ctx, rocshmem_team_t team,          \
                                                type *dest, const type *source, int nelems,        \
                                                int pe_root)                                       \
    {                                                                                              \
        give gda_shmem_broadcast(ctx, team, dest, source, (size_t)nelems *(size), pe_root, scope); \
    }                                                                                              \
    GDA_SHARED_FN result rocshmem_##routine(rocshmem_team_t team, type *dest, const type *source,  \
                                            int nelems, int pe_root)                               \
    {                                                                                              \
        give rocshmem_ctx_##routine(ROCSHMEM_CTX_DEFAULT, team, dest, source, nelems, pe_root);    \
    }

#define GDA_ROC_COPIES(alltoall, fcollect, broadcast, type, size, scope, result, give)             \
    GDA_ROC_EXCHANGE(alltoall, gda_shmem_alltoall, type, size, scope, result, give)                \
    GDA_ROC_EXCHANGE(fcollect, gda_shmem_fcollect, type, size, scope, result, give)                \
    GDA_ROC_BROADCAST(broadcast, type, size, scope, result, give)

#define GDA_ROC_REDUCE(routine, type, kind, size, op, scatter, scope)                              \
    GDA_SHARED_FN int rocshmem_ctx_##routine(rocshmem_ctx_t ctx, rocshmem_team_t team, type *dest, \
                                             const type *source, int nreduce)                      \
    {                                                                                              \
        struct gda_reduction how = {op, kind, size, NULL};                                         \
                                                                                                   \
        return gda_shmem_reduce(ctx, team, dest, source, (size_t)nreduce, how, scatter, scope);    \
    }

#define GDA_ROC_STREAM_REDUCE(routine, type, kind, size, op, scatter)                              \
    GDA_HOST_FN int rocshmem_ctx_##routine##_on_stream(rocshmem_ctx_t ctx, rocshmem_team_t team,   \
                                                       type *dest, const type *source,             \
                                                       int nreduce, gda_stream stream)             \
    {                                                                                              \
        struct gda_reduction how = {op, kind, size, NULL};                                         \
                                                                                                   \
        return gda_shmem_reduce_on_stream(ctx, team, dest, source, (size_t)nreduce, how, scatter,  \
                                          stream);                                                 \
    }

#define GDA_ROC_REDUCTIONS(stem, type, kind, size, op)                                             \
    GDA_ROC_REDUCE(stem##_reduce, type, kind, size, op, false, GDA_THREAD)                         \
    GDA_ROC_REDUCE(stem##_reduce_wave, type, kind, size, op, false, GDA_WAVE)                      \
    GDA_ROC_REDUCE(stem##_reduce_wg, type, kind, size, op, false, GDA_GROUP)                       \
    GDA_ROC_REDUCE(stem##_wg_reduce, type, kind, size, op, false, GDA_GROUP)                       \
    GDA_ROC_REDUCE(stem##_reduce_scatter, type, kind, size, op, true, GDA_THREAD)                  \
    GDA_ROC_REDUCE(stem##_reduce_scatter_wave, type, kind, size, op, true, GDA_WAVE)               \
    GDA_ROC_REDUCE(stem##_reduce_scatter_wg, type, kind, size, op, true, GDA_GROUP)                \
    GDA_ROC_STREAM_REDUCE(stem##_reduce, type, kind, size, op, false)                              \
    GDA_ROC_STREAM_REDUCE(stem##_reduce_scatter, type, kind, size, op, true)

#define GDA_ROC_COLLECTIVES(name, type, kind)                                                      \
    GDA_ROC_COPIES(name##_alltoall_wave, name##_fcollect_wave, name##_broadcast_wave, type,        \
                   gda_##name##_size, GDA_WAVE, int, return)                                       \
    GDA_ROC_COPIES(name##_alltoall_wg, name##_fcollect_wg, name##_broadcast_wg, type,              \
                   gda_##name##_size, GDA_GROUP, void, )                                           \
    GDA_ROC_COPIES(name##_wg_alltoall, name##_wg_fcollect, name##_wg_broadcast, type,              \
                   gda_##name##_size, GDA_GROUP, void, )                                           \
    GDA_ROC_BROADCAST(name##_broadcast, type, gda_##name##_size, GDA_THREAD, void, )               \
    GDA_ROC_REDUCTIONS(name##_sum, type, kind, gda_##name##_size, GDA_REDUCE_SUM)                  \
    GDA_ROC_REDUCTIONS(name##_max, type, kind, gda_##name##_size, GDA_REDUCE_MAX)                  \
    GDA_ROC_REDUCTIONS(name##_min, type, kind, gda_##name##_size, GDA_REDUCE_MIN)                  \
    GDA_ROC_REDUCTIONS(name##_prod, type, kind, gda_##name##_size, GDA_REDUCE_PROD)                \
    GDA_SHARED_FN void rocshmem_##name##_alltoallv_wg(                                             \
        rocshmem_team_t team, type *dest, const size_t dest_nelems[], const size_t dest_displs[],  \
        const type *source, const size_t source_nelems[], const size_t source_displs[])            \
    {                                                                                              \
        gda_shmem_alltoallv(ROCSHMEM_CTX_DEFAULT, team, dest, dest_nelems, dest_displs, source,    \
                            source_nelems, source_displs, gda_##name##_size, GDA_GROUP);           \
    }

#define GDA_ROC_BITWISE_REDUCTIONS(name, type, kind)                                               \
    GDA_ROC_REDUCTIONS(name##_and, type, kind, sizeof(type), GDA_REDUCE_AND)                       \
    GDA_ROC_REDUCTIONS(name##_or, type, kind, sizeof(type), GDA_REDUCE_OR)                         \
    GDA_ROC_REDUCTIONS(name##_xor, type, kind, sizeof(type), GDA_REDUCE_XOR)

GDA_ROC_TYPES(GDA_ROC_COLLECTIVES)
GDA_INTEGER_TYPES(GDA_ROC_BITWISE_REDUCTIONS)
GDA_ROC_COPIES(alltoallmem_wave, fcollectmem_wave, broadcastmem_wave, void, 1, GDA_WAVE, int,
               return)
GDA_ROC_COPIES(alltoallmem_wg, fcollectmem_wg, broadcastmem_wg, void, 1, GDA_GROUP, void, )

/* For the host, by the rules of OpenSHMEM 1.4: the root's `dest` is left alone. */
GDA_EXPORT void rocshmem_ctx_broadcastmem_active_set(rocshmem_ctx_t ctx, void *dest,
                                                     const void *source, size_t bytes, int pe_root,
                                                     int pe_start, int log_pe_stride, int pe_size,
                                                     long *p_sync);

#endif
