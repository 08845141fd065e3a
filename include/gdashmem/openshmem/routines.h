/*
 * Every OpenSHMEM routine, as GDA_OSH_ROUTINE(result, name, parameters...). <shmem.h> and
 * <pshmem.h> each read it once, so it has no include guard.
 */

/* Set-up and queries */
GDA_OSH_ROUTINE(void, shmem_init, void)
GDA_OSH_ROUTINE(int, shmem_init_thread, int requested, int *provided)
GDA_OSH_ROUTINE(void, shmem_query_thread, int *provided)
GDA_OSH_ROUTINE(void, shmem_finalize, void)
GDA_OSH_ROUTINE(__attribute__((noreturn)) void, shmem_global_exit, int status)
GDA_OSH_ROUTINE(int, shmem_my_pe, void)
GDA_OSH_ROUTINE(int, shmem_n_pes, void)
GDA_OSH_ROUTINE(int, shmem_pe_accessible, int pe)
GDA_OSH_ROUTINE(int, shmem_addr_accessible, const void *addr, int pe)
GDA_OSH_ROUTINE(void *, shmem_ptr, const void *dest, int pe)
GDA_OSH_ROUTINE(void, shmem_info_get_version, int *major, int *minor)
GDA_OSH_ROUTINE(void, shmem_info_get_name, char *name)
GDA_OSH_ROUTINE(void, shmem_pcontrol, int level, ...)

/* Memory */
GDA_OSH_ROUTINE(void *, shmem_malloc, size_t size)
GDA_OSH_ROUTINE(void *, shmem_malloc_with_hints, size_t size, long hints)
GDA_OSH_ROUTINE(void *, shmem_calloc, size_t count, size_t size)
GDA_OSH_ROUTINE(void *, shmem_align, size_t alignment, size_t size)
GDA_OSH_ROUTINE(void *, shmem_realloc, void *ptr, size_t size)
GDA_OSH_ROUTINE(void, shmem_free, void *ptr)

/* Teams and contexts */
GDA_OSH_ROUTINE(int, shmem_team_my_pe, shmem_team_t team)
GDA_OSH_ROUTINE(int, shmem_team_n_pes, shmem_team_t team)
GDA_OSH_ROUTINE(int, shmem_team_get_config, shmem_team_t team, long config_mask,
                shmem_team_config_t *config)
GDA_OSH_ROUTINE(int, shmem_team_translate_pe, shmem_team_t src_team, int src_pe,
                shmem_team_t dest_team)
GDA_OSH_ROUTINE(int, shmem_team_split_strided, shmem_team_t parent_team, int start, int stride,
                int size, const shmem_team_config_t *config, long config_mask,
                shmem_team_t *new_team)
GDA_OSH_ROUTINE(int, shmem_team_split_2d, shmem_team_t parent_team, int xrange,
                const shmem_team_config_t *xaxis_config, long xaxis_mask, shmem_team_t *xaxis_team,
                const shmem_team_config_t *yaxis_config, long yaxis_mask, shmem_team_t *yaxis_team)
GDA_OSH_ROUTINE(void, shmem_team_destroy, shmem_team_t team)
GDA_OSH_ROUTINE(void *, shmem_team_ptr, shmem_team_t team, const void *dest, int pe)
GDA_OSH_ROUTINE(int, shmem_ctx_create, long options, shmem_ctx_t *ctx)
GDA_OSH_ROUTINE(int, shmem_team_create_ctx, shmem_team_t team, long options, shmem_ctx_t *ctx)
GDA_OSH_ROUTINE(void, shmem_ctx_destroy, shmem_ctx_t ctx)
GDA_OSH_ROUTINE(int, shmem_ctx_get_team, shmem_ctx_t ctx, shmem_team_t *team)

/* shmem_NAME(parameters) and shmem_ctx_NAME(ctx, parameters) */
#define GDA_OSH_PAIR(result, name, ...)                                                            \
    GDA_OSH_ROUTINE(result, shmem_##name, __VA_ARGS__)                                             \
    GDA_OSH_ROUTINE(result, shmem_ctx_##name, shmem_ctx_t ctx, __VA_ARGS__)

/* Transfers */
#define GDA_OSH_DECLARE_BLOCKS(put, get, type)                                                     \
    GDA_OSH_PAIR(void, put, type *dest, const type *source, size_t nelems, int pe)                 \
    GDA_OSH_PAIR(void, get, type *dest, const type *source, size_t nelems, int pe)                 \
    GDA_OSH_PAIR(void, put##_nbi, type *dest, const type *source, size_t nelems, int pe)           \
    GDA_OSH_PAIR(void, get##_nbi, type *dest, const type *source, size_t nelems, int pe)           \
    GDA_OSH_PAIR(void, put##_signal, type *dest, const type *source, size_t nelems,                \
                 uint64_t *sig_addr, uint64_t signal, int sig_op, int pe)                          \
    GDA_OSH_PAIR(void, put##_signal_nbi, type *dest, const type *source, size_t nelems,            \
                 uint64_t *sig_addr, uint64_t signal, int sig_op, int pe)

#define GDA_OSH_DECLARE_STRIDED(name, type)                                                        \
    GDA_OSH_PAIR(void, name, type *dest, const type *source, ptrdiff_t dst, ptrdiff_t sst,         \
                 size_t nelems, int pe)

#define GDA_OSH_DECLARE_RMA(name, type, unused)                                                    \
    GDA_OSH_DECLARE_BLOCKS(name##_put, name##_get, type)                                           \
    GDA_OSH_DECLARE_STRIDED(name##_iput, type)                                                     \
    GDA_OSH_DECLARE_STRIDED(name##_iget, type)                                                     \
    GDA_OSH_PAIR(void, name##_p, type *dest, type value, int pe)                                   \
    GDA_OSH_PAIR(type, name##_g, const type *source, int pe)

#define GDA_OSH_DECLARE_SIZED(bits, bytes)                                                         \
    GDA_OSH_DECLARE_BLOCKS(put##bits, get##bits, void)                                             \
    GDA_OSH_DECLARE_STRIDED(iput##bits, void)                                                      \
    GDA_OSH_DECLARE_STRIDED(iget##bits, void)

GDA_OSH_RMA_TYPES(GDA_OSH_DECLARE_RMA, )
GDA_OSH_SIZES(GDA_OSH_DECLARE_SIZED)
GDA_OSH_DECLARE_BLOCKS(putmem, getmem, void)

/* Atomics */
#define GDA_OSH_DECLARE_UPDATE(plain, fetching, type)                                              \
    GDA_OSH_PAIR(void, plain, type *dest, type value, int pe)                                      \
    GDA_OSH_PAIR(type, fetching, type *dest, type value, int pe)                                   \
    GDA_OSH_PAIR(void, fetching##_nbi, type *fetch, type *dest, type value, int pe)

#define GDA_OSH_DECLARE_EXTENDED_AMO(name, type, unused)                                           \
    GDA_OSH_DECLARE_UPDATE(name##_atomic_set, name##_atomic_swap, type)                            \
    GDA_OSH_PAIR(type, name##_atomic_fetch, const type *source, int pe)                            \
    GDA_OSH_PAIR(void, name##_atomic_fetch_nbi, type *fetch, const type *source, int pe)

#define GDA_OSH_DECLARE_AMO(name, type, unused)                                                    \
    GDA_OSH_DECLARE_UPDATE(name##_atomic_add, name##_atomic_fetch_add, type)                       \
    GDA_OSH_PAIR(void, name##_atomic_inc, type *dest, int pe)                                      \
    GDA_OSH_PAIR(type, name##_atomic_fetch_inc, type *dest, int pe)                                \
    GDA_OSH_PAIR(void, name##_atomic_fetch_inc_nbi, type *fetch, type *dest, int pe)               \
    GDA_OSH_PAIR(type, name##_atomic_compare_swap, type *dest, type cond, type value, int pe)      \
    GDA_OSH_PAIR(void, name##_atomic_compare_swap_nbi, type *fetch, type *dest, type cond,         \
                 type value, int pe)

#define GDA_OSH_DECLARE_BITWISE_AMO(name, type, unused)                                            \
    GDA_OSH_DECLARE_UPDATE(name##_atomic_and, name##_atomic_fetch_and, type)                       \
    GDA_OSH_DECLARE_UPDATE(name##_atomic_or, name##_atomic_fetch_or, type)                         \
    GDA_OSH_DECLARE_UPDATE(name##_atomic_xor, name##_atomic_fetch_xor, type)

GDA_OSH_EXTENDED_AMO_TYPES(GDA_OSH_DECLARE_EXTENDED_AMO, )
GDA_OSH_AMO_TYPES(GDA_OSH_DECLARE_AMO, )
GDA_OSH_BITWISE_AMO_TYPES(GDA_OSH_DECLARE_BITWISE_AMO, )

/* Waits and tests */
#define GDA_OSH_DECLARE_SETS(all_result, name, type)                                               \
    GDA_OSH_ROUTINE(all_result, name##_all, type *ivars, size_t nelems, const int *status,         \
                    int cmp, type cmp_value)                                                       \
    GDA_OSH_ROUTINE(size_t, name##_any, type *ivars, size_t nelems, const int *status, int cmp,    \
                    type cmp_value)                                                                \
    GDA_OSH_ROUTINE(size_t, name##_some, type *ivars, size_t nelems, size_t *indices,              \
                    const int *status, int cmp, type cmp_value)                                    \
    GDA_OSH_ROUTINE(all_result, name##_all_vector, type *ivars, size_t nelems, const int *status,  \
                    int cmp, type *cmp_values)                                                     \
    GDA_OSH_ROUTINE(size_t, name##_any_vector, type *ivars, size_t nelems, const int *status,      \
                    int cmp, type *cmp_values)                                                     \
    GDA_OSH_ROUTINE(size_t, name##_some_vector, type *ivars, size_t nelems, size_t *indices,       \
                    const int *status, int cmp, type *cmp_values)

#define GDA_OSH_DECLARE_WAITS(name, type, unused)                                                  \
    GDA_OSH_ROUTINE(void, shmem_##name##_wait_until, type *ivar, int cmp, type cmp_value)          \
    GDA_OSH_ROUTINE(int, shmem_##name##_test, type *ivar, int cmp, type cmp_value)                 \
    GDA_OSH_DECLARE_SETS(void, shmem_##name##_wait_until, type)                                    \
    GDA_OSH_DECLARE_SETS(int, shmem_##name##_test, type)                                           \
    GDA_OSH_ROUTINE(void, shmem_##name##_wait, type *ivar, type cmp_value) /* deprecated */

GDA_OSH_WAIT_TYPES(GDA_OSH_DECLARE_WAITS, )
GDA_OSH_ROUTINE(uint64_t, shmem_signal_fetch, const uint64_t *sig_addr)
GDA_OSH_ROUTINE(uint64_t, shmem_signal_wait_until, uint64_t *sig_addr, int cmp, uint64_t cmp_value)

/* Ordering and locks */
GDA_OSH_ROUTINE(void, shmem_fence, void)
GDA_OSH_ROUTINE(void, shmem_ctx_fence, shmem_ctx_t ctx)
GDA_OSH_ROUTINE(void, shmem_quiet, void)
GDA_OSH_ROUTINE(void, shmem_ctx_quiet, shmem_ctx_t ctx)
GDA_OSH_ROUTINE(void, shmem_set_lock, long *lock)
GDA_OSH_ROUTINE(int, shmem_test_lock, long *lock)
GDA_OSH_ROUTINE(void, shmem_clear_lock, long *lock)

/* Collectives */
#define GDA_OSH_DECLARE_MOVES(prefix, suffix, type)                                                \
    GDA_OSH_ROUTINE(int, prefix##broadcast##suffix, shmem_team_t team, type *dest,                 \
                    const type *source, size_t nelems, int PE_root)                                \
    GDA_OSH_ROUTINE(int, prefix##collect##suffix, shmem_team_t team, type *dest,                   \
                    const type *source, size_t nelems)                                             \
    GDA_OSH_ROUTINE(int, prefix##fcollect##suffix, shmem_team_t team, type *dest,                  \
                    const type *source, size_t nelems)                                             \
    GDA_OSH_ROUTINE(int, prefix##alltoall##suffix, shmem_team_t team, type *dest,                  \
                    const type *source, size_t nelems)                                             \
    GDA_OSH_ROUTINE(int, prefix##alltoalls##suffix, shmem_team_t team, type *dest,                 \
                    const type *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems)

#define GDA_OSH_DECLARE_TYPED_MOVES(name, type, unused)                                            \
    GDA_OSH_DECLARE_MOVES(shmem_##name##_, , type)

#define GDA_OSH_DECLARE_REDUCE(name, type, suffix)                                                 \
    GDA_OSH_ROUTINE(int, shmem_##name##suffix, shmem_team_t team, type *dest, const type *source,  \
                    size_t nreduce)

GDA_OSH_ROUTINE(void, shmem_barrier_all, void)
GDA_OSH_ROUTINE(void, shmem_sync_all, void)
GDA_OSH_ROUTINE(int, shmem_team_sync, shmem_team_t team)
GDA_OSH_RMA_TYPES(GDA_OSH_DECLARE_TYPED_MOVES, )
GDA_OSH_DECLARE_MOVES(shmem_, mem, void)
GDA_OSH_BITWISE_REDUCE_TYPES(GDA_OSH_DECLARE_REDUCE, _and_reduce)
GDA_OSH_BITWISE_REDUCE_TYPES(GDA_OSH_DECLARE_REDUCE, _or_reduce)
GDA_OSH_BITWISE_REDUCE_TYPES(GDA_OSH_DECLARE_REDUCE, _xor_reduce)
GDA_OSH_RMA_TYPES(GDA_OSH_DECLARE_REDUCE, _max_reduce)
GDA_OSH_RMA_TYPES(GDA_OSH_DECLARE_REDUCE, _min_reduce)
GDA_OSH_SUM_TYPES(GDA_OSH_DECLARE_REDUCE, _sum_reduce)
GDA_OSH_SUM_TYPES(GDA_OSH_DECLARE_REDUCE, _prod_reduce)

/* All that follows is deprecated. */

GDA_OSH_ROUTINE(void, start_pes, int npes)
GDA_OSH_ROUTINE(int, _my_pe, void)
GDA_OSH_ROUTINE(int, _num_pes, void)
GDA_OSH_ROUTINE(void *, shmalloc, size_t size)
GDA_OSH_ROUTINE(void *, shmemalign, size_t alignment, size_t size)
GDA_OSH_ROUTINE(void *, shrealloc, void *ptr, size_t size)
GDA_OSH_ROUTINE(void, shfree, void *ptr)
GDA_OSH_ROUTINE(void, shmem_wait, long *ivar, long cmp_value)
GDA_OSH_ROUTINE(void, shmem_wait_until, long *ivar, int cmp, long cmp_value)
GDA_OSH_ROUTINE(long, shmem_swap, long *dest, long value, int pe)
GDA_OSH_ROUTINE(void, shmem_clear_cache_inv, void)
GDA_OSH_ROUTINE(void, shmem_set_cache_inv, void)
GDA_OSH_ROUTINE(void, shmem_udcflush, void)
GDA_OSH_ROUTINE(void, shmem_clear_cache_line_inv, void *dest)
GDA_OSH_ROUTINE(void, shmem_set_cache_line_inv, void *dest)
GDA_OSH_ROUTINE(void, shmem_udcflush_line, void *dest)

#define GDA_OSH_DECLARE_OLD_AMO(name, type, unused)                                                \
    GDA_OSH_ROUTINE(type, shmem_##name##_cswap, type *dest, type cond, type value, int pe)         \
    GDA_OSH_ROUTINE(type, shmem_##name##_fadd, type *dest, type value, int pe)                     \
    GDA_OSH_ROUTINE(type, shmem_##name##_finc, type *dest, int pe)                                 \
    GDA_OSH_ROUTINE(void, shmem_##name##_add, type *dest, type value, int pe)                      \
    GDA_OSH_ROUTINE(void, shmem_##name##_inc, type *dest, int pe)

#define GDA_OSH_DECLARE_OLD_EXTENDED_AMO(name, type, unused)                                       \
    GDA_OSH_ROUTINE(type, shmem_##name##_fetch, const type *source, int pe)                        \
    GDA_OSH_ROUTINE(type, shmem_##name##_swap, type *dest, type value, int pe)                     \
    GDA_OSH_ROUTINE(void, shmem_##name##_set, type *dest, type value, int pe)

GDA_OSH_OLD_AMO_TYPES(GDA_OSH_DECLARE_OLD_AMO, )
GDA_OSH_OLD_EXTENDED_AMO_TYPES(GDA_OSH_DECLARE_OLD_EXTENDED_AMO, )

#define GDA_OSH_ACTIVE_SET int PE_start, int logPE_stride, int PE_size

#define GDA_OSH_DECLARE_OLD_MOVES(bits)                                                            \
    GDA_OSH_ROUTINE(void, shmem_broadcast##bits, void *dest, const void *source, size_t nelems,    \
                    int PE_root, GDA_OSH_ACTIVE_SET, long *pSync)                                  \
    GDA_OSH_ROUTINE(void, shmem_collect##bits, void *dest, const void *source, size_t nelems,      \
                    GDA_OSH_ACTIVE_SET, long *pSync)                                               \
    GDA_OSH_ROUTINE(void, shmem_fcollect##bits, void *dest, const void *source, size_t nelems,     \
                    GDA_OSH_ACTIVE_SET, long *pSync)                                               \
    GDA_OSH_ROUTINE(void, shmem_alltoall##bits, void *dest, const void *source, size_t nelems,     \
                    GDA_OSH_ACTIVE_SET, long *pSync)                                               \
    GDA_OSH_ROUTINE(void, shmem_alltoalls##bits, void *dest, const void *source, ptrdiff_t dst,    \
                    ptrdiff_t sst, size_t nelems, GDA_OSH_ACTIVE_SET, long *pSync)

#define GDA_OSH_DECLARE_TO_ALL(name, type, suffix)                                                 \
    GDA_OSH_ROUTINE(void, shmem_##name##suffix, type *dest, const type *source, int nreduce,       \
                    GDA_OSH_ACTIVE_SET, type *pWrk, long *pSync)

GDA_OSH_ROUTINE(void, shmem_barrier, GDA_OSH_ACTIVE_SET, long *pSync)
GDA_OSH_ROUTINE(void, shmem_sync, GDA_OSH_ACTIVE_SET, long *pSync)
GDA_OSH_DECLARE_OLD_MOVES(32)
GDA_OSH_DECLARE_OLD_MOVES(64)
GDA_OSH_OLD_INTEGER_TYPES(GDA_OSH_DECLARE_TO_ALL, _and_to_all)
GDA_OSH_OLD_INTEGER_TYPES(GDA_OSH_DECLARE_TO_ALL, _or_to_all)
GDA_OSH_OLD_INTEGER_TYPES(GDA_OSH_DECLARE_TO_ALL, _xor_to_all)
GDA_OSH_OLD_ORDERED_TYPES(GDA_OSH_DECLARE_TO_ALL, _max_to_all)
GDA_OSH_OLD_ORDERED_TYPES(GDA_OSH_DECLARE_TO_ALL, _min_to_all)
GDA_OSH_OLD_SUM_TYPES(GDA_OSH_DECLARE_TO_ALL, _sum_to_all)
GDA_OSH_OLD_SUM_TYPES(GDA_OSH_DECLARE_TO_ALL, _prod_to_all)
