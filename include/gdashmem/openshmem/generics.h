/* The C11 generic names. Each selects by what its first pointer points to. Part of <shmem.h>. */
#ifndef GDASHMEM_OPENSHMEM_GENERICS_H
#define GDASHMEM_OPENSHMEM_GENERICS_H

/* clang-format off */
#define GDA_OSH_FIRST(first, ...) (first)
#define GDA_OSH_SECOND(first, second, ...) (second)
#define GDA_OSH_CASE(name, type, suffix) , type: shmem_##name##suffix
#define GDA_OSH_CTX_CASE(name, type, suffix) , type: shmem_ctx_##name##suffix

#define GDA_OSH_BY_FIRST(types, suffix, ...) \
    _Generic(*GDA_OSH_FIRST(__VA_ARGS__, 0) \
             GDA_OSH_DISTINCT_##types##_TYPES(GDA_OSH_CASE, suffix))(__VA_ARGS__)

#define GDA_OSH_AFTER_TEAM(types, suffix, ...) \
    _Generic(*GDA_OSH_SECOND(__VA_ARGS__, 0) \
             GDA_OSH_DISTINCT_##types##_TYPES(GDA_OSH_CASE, suffix))(__VA_ARGS__)

/*
 * A put's second argument may be an array such as (int[]){1, 2}, of which a macro sees only the part
 * before the comma. To complete it, the later arguments are added as a zero, inside two pairs of
 * braces: if they close one, the last brace here closes the array. A plain pointer there would draw
 * a warning that it is always true.
 */
#define GDA_OSH_COMPLETED(first, second, a, b, c, d, e, f, ...) \
    (__extension__(second + !sizeof (_Bool[]){sizeof (_Bool[]){1 ? 0L : a, 1 ? 0L : b, 1 ? 0L : c, \
                                              1 ? 0L : d, 1 ? 0L : e, 1 ? 0L : f, __VA_ARGS__}}))

/* Only an argument that goes on after a first pair of parentheses is completed. */
#define GDA_OSH_PICK(...) GDA_OSH_PICK_THIRD(__VA_ARGS__)
#define GDA_OSH_PICK_THIRD(first, second, third, ...) third
#define GDA_OSH_STARTS(...) 0, 0, GDA_OSH_COMPLETED,
#define GDA_OSH_ENDS(...) GDA_OSH_AT_END
#define GDA_OSH_AT_END(...) 0, 0, GDA_OSH_SECOND,
#define GDA_OSH_SECOND_ARRAY(first, second, ...) \
    GDA_OSH_PICK(GDA_OSH_ENDS second (), 0, \
                 GDA_OSH_PICK(GDA_OSH_STARTS second, 0, GDA_OSH_SECOND, 0), 0) \
        (first, second, __VA_ARGS__, 0, 0, 0, 0)

/* Unselected _Generic branches must compile too, so both branches inspect the same pointer. */
#define GDA_OSH_POINTER(second, ...) \
    _Generic(GDA_OSH_FIRST(__VA_ARGS__, 0), \
             shmem_ctx_t: second(__VA_ARGS__, 0), default: GDA_OSH_FIRST(__VA_ARGS__, 0))

#define GDA_OSH_SELECT(second, types, suffix, ...) \
    _Generic(GDA_OSH_FIRST(__VA_ARGS__, 0), \
        shmem_ctx_t: _Generic(*GDA_OSH_POINTER(second, __VA_ARGS__) \
                              types(GDA_OSH_CTX_CASE, suffix)), \
        default: _Generic(*GDA_OSH_POINTER(second, __VA_ARGS__) \
                          types(GDA_OSH_CASE, suffix)))(__VA_ARGS__)

#define GDA_OSH_AFTER_ANY_CTX(types, suffix, ...) \
    GDA_OSH_SELECT(GDA_OSH_SECOND, GDA_OSH_DISTINCT_##types##_TYPES, suffix, __VA_ARGS__)

#define GDA_OSH_PUT(suffix, ...) \
    GDA_OSH_SELECT(GDA_OSH_SECOND_ARRAY, GDA_OSH_DISTINCT_RMA_TYPES, suffix, __VA_ARGS__)

#define shmem_sync(...) \
    _Generic(GDA_OSH_FIRST(__VA_ARGS__, 0), \
             shmem_team_t: shmem_team_sync, default: shmem_sync)(__VA_ARGS__)
/* clang-format on */

#define shmem_put(...) GDA_OSH_PUT(_put, __VA_ARGS__)
#define shmem_put_nbi(...) GDA_OSH_PUT(_put_nbi, __VA_ARGS__)
#define shmem_put_signal(...) GDA_OSH_PUT(_put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) GDA_OSH_PUT(_put_signal_nbi, __VA_ARGS__)
#define shmem_p(...) GDA_OSH_AFTER_ANY_CTX(RMA, _p, __VA_ARGS__)
#define shmem_iput(...) GDA_OSH_PUT(_iput, __VA_ARGS__)
#define shmem_get(...) GDA_OSH_AFTER_ANY_CTX(RMA, _get, __VA_ARGS__)
#define shmem_get_nbi(...) GDA_OSH_AFTER_ANY_CTX(RMA, _get_nbi, __VA_ARGS__)
#define shmem_g(...) GDA_OSH_AFTER_ANY_CTX(RMA, _g, __VA_ARGS__)
#define shmem_iget(...) GDA_OSH_AFTER_ANY_CTX(RMA, _iget, __VA_ARGS__)

#define shmem_atomic_fetch(...) GDA_OSH_AFTER_ANY_CTX(EXTENDED_AMO, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...)                                                                \
    GDA_OSH_AFTER_ANY_CTX(EXTENDED_AMO, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_set(...) GDA_OSH_AFTER_ANY_CTX(EXTENDED_AMO, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) GDA_OSH_AFTER_ANY_CTX(EXTENDED_AMO, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...)                                                                 \
    GDA_OSH_AFTER_ANY_CTX(EXTENDED_AMO, _atomic_swap_nbi, __VA_ARGS__)

#define shmem_atomic_compare_swap(...) GDA_OSH_AFTER_ANY_CTX(AMO, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...)                                                         \
    GDA_OSH_AFTER_ANY_CTX(AMO, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) GDA_OSH_AFTER_ANY_CTX(AMO, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) GDA_OSH_AFTER_ANY_CTX(AMO, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...)                                                            \
    GDA_OSH_AFTER_ANY_CTX(AMO, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_add(...) GDA_OSH_AFTER_ANY_CTX(AMO, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) GDA_OSH_AFTER_ANY_CTX(AMO, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...)                                                            \
    GDA_OSH_AFTER_ANY_CTX(AMO, _atomic_fetch_add_nbi, __VA_ARGS__)

#define shmem_atomic_and(...) GDA_OSH_AFTER_ANY_CTX(BITWISE_AMO, _atomic_and, __VA_ARGS__)
#define shmem_atomic_or(...) GDA_OSH_AFTER_ANY_CTX(BITWISE_AMO, _atomic_or, __VA_ARGS__)
#define shmem_atomic_xor(...) GDA_OSH_AFTER_ANY_CTX(BITWISE_AMO, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_and(...)                                                                \
    GDA_OSH_AFTER_ANY_CTX(BITWISE_AMO, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...)                                                            \
    GDA_OSH_AFTER_ANY_CTX(BITWISE_AMO, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) GDA_OSH_AFTER_ANY_CTX(BITWISE_AMO, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...)                                                             \
    GDA_OSH_AFTER_ANY_CTX(BITWISE_AMO, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...)                                                                \
    GDA_OSH_AFTER_ANY_CTX(BITWISE_AMO, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...)                                                            \
    GDA_OSH_AFTER_ANY_CTX(BITWISE_AMO, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_wait_until(...) GDA_OSH_BY_FIRST(WAIT, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) GDA_OSH_BY_FIRST(WAIT, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) GDA_OSH_BY_FIRST(WAIT, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...) GDA_OSH_BY_FIRST(WAIT, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) GDA_OSH_BY_FIRST(WAIT, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) GDA_OSH_BY_FIRST(WAIT, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...)                                                          \
    GDA_OSH_BY_FIRST(WAIT, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) GDA_OSH_BY_FIRST(WAIT, _test, __VA_ARGS__)
#define shmem_test_all(...) GDA_OSH_BY_FIRST(WAIT, _test_all, __VA_ARGS__)
#define shmem_test_any(...) GDA_OSH_BY_FIRST(WAIT, _test_any, __VA_ARGS__)
#define shmem_test_some(...) GDA_OSH_BY_FIRST(WAIT, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...) GDA_OSH_BY_FIRST(WAIT, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...) GDA_OSH_BY_FIRST(WAIT, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...) GDA_OSH_BY_FIRST(WAIT, _test_some_vector, __VA_ARGS__)

#define shmem_broadcast(...) GDA_OSH_AFTER_TEAM(RMA, _broadcast, __VA_ARGS__)
#define shmem_collect(...) GDA_OSH_AFTER_TEAM(RMA, _collect, __VA_ARGS__)
#define shmem_fcollect(...) GDA_OSH_AFTER_TEAM(RMA, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) GDA_OSH_AFTER_TEAM(RMA, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) GDA_OSH_AFTER_TEAM(RMA, _alltoalls, __VA_ARGS__)
#define shmem_max_reduce(...) GDA_OSH_AFTER_TEAM(RMA, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) GDA_OSH_AFTER_TEAM(RMA, _min_reduce, __VA_ARGS__)
#define shmem_and_reduce(...) GDA_OSH_AFTER_TEAM(BITWISE_REDUCE, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) GDA_OSH_AFTER_TEAM(BITWISE_REDUCE, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) GDA_OSH_AFTER_TEAM(BITWISE_REDUCE, _xor_reduce, __VA_ARGS__)
#define shmem_sum_reduce(...) GDA_OSH_AFTER_TEAM(SUM, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) GDA_OSH_AFTER_TEAM(SUM, _prod_reduce, __VA_ARGS__)

/* Deprecated. */
#define shmem_fetch(...) GDA_OSH_BY_FIRST(EXTENDED_AMO, _atomic_fetch, __VA_ARGS__)
#define shmem_set(...) GDA_OSH_BY_FIRST(EXTENDED_AMO, _atomic_set, __VA_ARGS__)
#define shmem_swap(...) GDA_OSH_BY_FIRST(EXTENDED_AMO, _atomic_swap, __VA_ARGS__)
#define shmem_cswap(...) GDA_OSH_BY_FIRST(AMO, _atomic_compare_swap, __VA_ARGS__)
#define shmem_finc(...) GDA_OSH_BY_FIRST(AMO, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_inc(...) GDA_OSH_BY_FIRST(AMO, _atomic_inc, __VA_ARGS__)
#define shmem_fadd(...) GDA_OSH_BY_FIRST(AMO, _atomic_fetch_add, __VA_ARGS__)
#define shmem_add(...) GDA_OSH_BY_FIRST(AMO, _atomic_add, __VA_ARGS__)
#define shmem_wait(...) GDA_OSH_BY_FIRST(WAIT, _wait, __VA_ARGS__)

#endif
