/* The generic names as C++ overloads, selected by their first pointer. Part of <shmem.h>. */
#ifndef GDASHMEM_OPENSHMEM_OVERLOADS_HPP
#define GDASHMEM_OPENSHMEM_OVERLOADS_HPP

/* Programs include <shmem.h> inside extern "C" too. */
extern "C++" {

#define GDA_OSH_FORWARD(generic, typed, pointer)                                                   \
    template <typename... Rest>                                                                    \
    inline auto generic(pointer first, Rest... rest) -> decltype(typed(first, rest...))            \
    {                                                                                              \
        return typed(first, rest...);                                                              \
    }

#define GDA_OSH_FORWARD_AFTER(handle, generic, typed, pointer)                                     \
    template <typename... Rest>                                                                    \
    inline auto generic(handle on, pointer first, Rest... rest)                                    \
        -> decltype(typed(on, first, rest...))                                                     \
    {                                                                                              \
        return typed(on, first, rest...);                                                          \
    }

#define GDA_OSH_WITH_ANY_CTX(name, type, suffix)                                                   \
    GDA_OSH_FORWARD(shmem##suffix, shmem_##name##suffix, type *)                                   \
    GDA_OSH_FORWARD_AFTER(shmem_ctx_t, shmem##suffix, shmem_ctx_##name##suffix, type *)

#define GDA_OSH_READ_WITH_ANY_CTX(name, type, suffix) GDA_OSH_WITH_ANY_CTX(name, const type, suffix)

#define GDA_OSH_WITH_TEAM(name, type, suffix)                                                      \
    GDA_OSH_FORWARD_AFTER(shmem_team_t, shmem##suffix, shmem_##name##suffix, type *)

#define GDA_OSH_ON_WORD(name, type, suffix)                                                        \
    GDA_OSH_FORWARD(shmem##suffix, shmem_##name##suffix, type *)

/* `status` is spelt out, since NULL would pass through a template as an integer. */
#define GDA_OSH_ON_SET(name, type, suffix)                                                         \
    template <typename Value>                                                                      \
    inline auto shmem##suffix(type *ivars, size_t nelems, const int *status, int cmp, Value value) \
        ->decltype(shmem_##name##suffix(ivars, nelems, status, cmp, value))                        \
    {                                                                                              \
        return shmem_##name##suffix(ivars, nelems, status, cmp, value);                            \
    }

#define GDA_OSH_ON_SOME(name, type, suffix)                                                        \
    template <typename Value>                                                                      \
    inline size_t shmem##suffix(type *ivars, size_t nelems, size_t *indices, const int *status,    \
                                int cmp, Value value)                                              \
    {                                                                                              \
        return shmem_##name##suffix(ivars, nelems, indices, status, cmp, value);                   \
    }

/* `source` is spelt out for the same reason: a put of only a signal may pass NULL. */
#define GDA_OSH_SIGNAL_WITH_ANY_CTX(name, type, suffix)                                            \
    template <typename... Rest>                                                                    \
    inline void shmem##suffix(type *dest, const type *source, Rest... rest)                        \
    {                                                                                              \
        shmem_##name##suffix(dest, source, rest...);                                               \
    }                                                                                              \
    template <typename... Rest>                                                                    \
    inline void shmem##suffix(shmem_ctx_t ctx, type *dest, const type *source, Rest... rest)       \
    {                                                                                              \
        shmem_ctx_##name##suffix(ctx, dest, source, rest...);                                      \
    }

/* std::complex has the layout of C's complex types. A template spares programs <complex>. */
#define GDA_OSH_COMPLEX_REDUCE(name, typed, type, real)                                            \
    template <template <typename> class Complex>                                                   \
    inline int name(shmem_team_t team, Complex<real> *dest, const Complex<real> *source,           \
                    size_t nreduce)                                                                \
    {                                                                                              \
        static_assert(sizeof(*dest) == sizeof(type), "this is no complex number");                 \
        return typed(team, reinterpret_cast<type *>(dest), reinterpret_cast<const type *>(source), \
                     nreduce);                                                                     \
    }

/*
 * A typed name must stay one function, or its address would need a target type. So its overloads
 * have the prefix gda_, and a macro below sends calls there. The first overload is the routine
 * itself, by its symbol, so that a profiling tool which defines it still defines that symbol.
 */
#define GDA_OSH_COMPLEX(name, real, op)                                                            \
    GDA_OSH_EXPORT decltype(shmem_##name##op##_reduce) gda_shmem_##name##op##_reduce __asm__(      \
        "shmem_" #name #op "_reduce");                                                             \
    GDA_OSH_EXPORT decltype(shmem_##name##op##_to_all) gda_shmem_##name##op##_to_all __asm__(      \
        "shmem_" #name #op "_to_all");                                                             \
    GDA_OSH_COMPLEX_REDUCE(shmem##op##_reduce, shmem_##name##op##_reduce, gda_osh_##name, real)    \
    GDA_OSH_COMPLEX_REDUCE(gda_shmem_##name##op##_reduce, shmem_##name##op##_reduce,               \
                           gda_osh_##name, real)                                                   \
    template <template <typename> class Complex>                                                   \
    inline void gda_shmem_##name##op##_to_all(Complex<real> *dest, const Complex<real> *source,    \
                                              int nreduce, int PE_start, int logPE_stride,         \
                                              int PE_size, Complex<real> *pWrk, long *pSync)       \
    {                                                                                              \
        static_assert(sizeof(*dest) == sizeof(gda_osh_##name), "this is no complex number");       \
        shmem_##name##op##_to_all(reinterpret_cast<gda_osh_##name *>(dest),                        \
                                  reinterpret_cast<const gda_osh_##name *>(source), nreduce,       \
                                  PE_start, logPE_stride, PE_size,                                 \
                                  reinterpret_cast<gda_osh_##name *>(pWrk), pSync);                \
    }

inline int shmem_sync(shmem_team_t team)
{
    return shmem_team_sync(team);
}

GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_ANY_CTX, _put)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_ANY_CTX, _put_nbi)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_ANY_CTX, _p)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_ANY_CTX, _iput)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_ANY_CTX, _get)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_ANY_CTX, _get_nbi)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_ANY_CTX, _iget)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_SIGNAL_WITH_ANY_CTX, _put_signal)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_SIGNAL_WITH_ANY_CTX, _put_signal_nbi)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_READ_WITH_ANY_CTX, _g)
GDA_OSH_DISTINCT_EXTENDED_AMO_TYPES(GDA_OSH_READ_WITH_ANY_CTX, _atomic_fetch)
GDA_OSH_DISTINCT_EXTENDED_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_fetch_nbi)
GDA_OSH_DISTINCT_EXTENDED_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_set)
GDA_OSH_DISTINCT_EXTENDED_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_swap)
GDA_OSH_DISTINCT_EXTENDED_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_swap_nbi)
GDA_OSH_DISTINCT_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_compare_swap)
GDA_OSH_DISTINCT_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_compare_swap_nbi)
GDA_OSH_DISTINCT_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_inc)
GDA_OSH_DISTINCT_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_fetch_inc)
GDA_OSH_DISTINCT_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_fetch_inc_nbi)
GDA_OSH_DISTINCT_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_add)
GDA_OSH_DISTINCT_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_fetch_add)
GDA_OSH_DISTINCT_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_fetch_add_nbi)
GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_and)
GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_or)
GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_xor)
GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_fetch_and)
GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_fetch_and_nbi)
GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_fetch_or)
GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_fetch_or_nbi)
GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_fetch_xor)
GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(GDA_OSH_WITH_ANY_CTX, _atomic_fetch_xor_nbi)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_WORD, _wait_until)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_WORD, _test)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SET, _wait_until_all)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SET, _wait_until_all_vector)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SET, _wait_until_any)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SET, _wait_until_any_vector)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SET, _test_all)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SET, _test_all_vector)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SET, _test_any)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SET, _test_any_vector)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SOME, _wait_until_some)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SOME, _wait_until_some_vector)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SOME, _test_some)
GDA_OSH_DISTINCT_WAIT_TYPES(GDA_OSH_ON_SOME, _test_some_vector)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_TEAM, _broadcast)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_TEAM, _collect)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_TEAM, _fcollect)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_TEAM, _alltoall)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_TEAM, _alltoalls)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_TEAM, _max_reduce)
GDA_OSH_DISTINCT_RMA_TYPES(GDA_OSH_WITH_TEAM, _min_reduce)
GDA_OSH_DISTINCT_BITWISE_REDUCE_TYPES(GDA_OSH_WITH_TEAM, _and_reduce)
GDA_OSH_DISTINCT_BITWISE_REDUCE_TYPES(GDA_OSH_WITH_TEAM, _or_reduce)
GDA_OSH_DISTINCT_BITWISE_REDUCE_TYPES(GDA_OSH_WITH_TEAM, _xor_reduce)
GDA_OSH_DISTINCT_SUM_TYPES(GDA_OSH_WITH_TEAM, _sum_reduce)
GDA_OSH_DISTINCT_SUM_TYPES(GDA_OSH_WITH_TEAM, _prod_reduce)
GDA_OSH_COMPLEX(complexf, float, _sum)
GDA_OSH_COMPLEX(complexf, float, _prod)
GDA_OSH_COMPLEX(complexd, double, _sum)
GDA_OSH_COMPLEX(complexd, double, _prod)
}

#define shmem_complexf_sum_reduce(...) gda_shmem_complexf_sum_reduce(__VA_ARGS__)
#define shmem_complexf_prod_reduce(...) gda_shmem_complexf_prod_reduce(__VA_ARGS__)
#define shmem_complexd_sum_reduce(...) gda_shmem_complexd_sum_reduce(__VA_ARGS__)
#define shmem_complexd_prod_reduce(...) gda_shmem_complexd_prod_reduce(__VA_ARGS__)
#define shmem_complexf_sum_to_all(...) gda_shmem_complexf_sum_to_all(__VA_ARGS__)
#define shmem_complexf_prod_to_all(...) gda_shmem_complexf_prod_to_all(__VA_ARGS__)
#define shmem_complexd_sum_to_all(...) gda_shmem_complexd_sum_to_all(__VA_ARGS__)
#define shmem_complexd_prod_to_all(...) gda_shmem_complexd_prod_to_all(__VA_ARGS__)

#endif
