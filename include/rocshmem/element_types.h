/*
 * The element types of rocSHMEM's API: those of GDA_RMA_TYPES, and the two of 16 bits. The
 * vendors' headers for these take seconds to compile, so in C++ they are only declared.
 */
#ifndef ROCSHMEM_ELEMENT_TYPES_H
#define ROCSHMEM_ELEMENT_TYPES_H

#include <gdashmem/internal/base/type_lists.h>

#ifdef __cplusplus
typedef struct __half rocshmem_half_t;
#ifdef __CUDACC__
typedef struct __nv_bfloat16 rocshmem_bfloat16_t;
#else
typedef struct __hip_bfloat16 rocshmem_bfloat16_t;
#endif

/*
 * Names `Type` as a dependent type, so that it need not be complete until a template with the
 * parameter `Delay` is instantiated.
 */
template <typename Type, typename Delay> struct gda_delayed {
    typedef Type same;
};

template <typename Type, typename Delay>
using gda_delayed_t = typename gda_delayed<Type, Delay>::same;
#else
typedef struct {
    uint16_t bits;
} rocshmem_half_t;

typedef struct {
    uint16_t bits;
} rocshmem_bfloat16_t;
#endif

#define GDA_HALF_TYPES(X)                                                                          \
    X(half, rocshmem_half_t, GDA_HALF)                                                             \
    X(bfloat16, rocshmem_bfloat16_t, GDA_FLOATING)

#define GDA_ROC_TYPES(X) GDA_RMA_TYPES(X) GDA_HALF_TYPES(X)

#define GDA_DEFINE_SIZE(name, type, kind) gda_##name##_size = sizeof(type),

enum {
    GDA_RMA_TYPES(GDA_DEFINE_SIZE) gda_half_size = 2,
    gda_bfloat16_size = 2
};

#endif
