/*
 * The routines that have two forms in C++. Part of <rocshmem/rocshmem.hpp>.
 *
 * Programs bind `auto &` references to these names, which overloaded functions do not allow. Others
 * take the address of either form, which one function does not allow. So a name stands for an empty
 * object that converts to both functions. A direct call goes to ordinary overloads instead.
 */
#ifndef ROCSHMEM_OVERLOADS_HPP
#define ROCSHMEM_OVERLOADS_HPP

#if GDA_GPU_COMPILER
#define GDA_ROC_MEMBER __host__ __device__
#else
#define GDA_ROC_MEMBER
#endif

GDA_SHARED_FN void gda_roc_call_fence()
{
    rocshmem::rocshmem_fence();
}

GDA_SHARED_FN void gda_roc_call_fence(int pe)
{
    rocshmem::rocshmem_fence_pe(pe);
}

GDA_SHARED_FN void gda_roc_call_ctx_fence(rocshmem_ctx ctx)
{
    rocshmem::rocshmem_ctx_fence(ctx);
}

GDA_SHARED_FN void gda_roc_call_ctx_fence(rocshmem_ctx ctx, int pe)
{
    rocshmem::rocshmem_ctx_fence_pe(ctx, pe);
}

GDA_SHARED_FN int gda_roc_call_wg_ctx_create(int64_t options, rocshmem_ctx *ctx)
{
    return rocshmem::rocshmem_wg_ctx_create(options, ctx);
}

GDA_SHARED_FN int gda_roc_call_wg_ctx_create(rocshmem_ctx *ctx)
{
    return rocshmem::rocshmem_wg_ctx_create(0, ctx);
}

GDA_HOST_FN int gda_roc_call_hipmodule_init(void *module, gda_stream stream)
{
    return rocshmem::rocshmem_hipmodule_init(module, stream);
}

GDA_HOST_FN int gda_roc_call_hipmodule_init(void *module)
{
    return rocshmem::rocshmem_hipmodule_init(module, nullptr);
}

/* Calling the object calls the function that fits. `&object` converts as the object does. */
#define GDA_ROC_TWO_FORMS(callers, name, result, one, other)                                       \
    using ::gda_roc_call_##name;                                                                   \
    namespace                                                                                      \
    {                                                                                              \
    struct gda_roc_##name##_forms {                                                                \
        typedef result first one, second other;                                                    \
        __attribute__((unused)) callers constexpr operator first &() const noexcept                \
        {                                                                                          \
            return gda_roc_call_##name;                                                            \
        }                                                                                          \
        __attribute__((unused)) callers constexpr operator second &() const noexcept               \
        {                                                                                          \
            return gda_roc_call_##name;                                                            \
        }                                                                                          \
        __attribute__((unused)) callers constexpr gda_roc_##name##_forms                           \
        operator&() const noexcept                                                                 \
        {                                                                                          \
            return {};                                                                             \
        }                                                                                          \
    };                                                                                             \
    }                                                                                              \
    __attribute__((unused)) constexpr gda_roc_##name##_forms gda_roc_##name = {};

// NOLINTBEGIN(cert-dcl59-cpp): the types name static functions, so they differ in each file
namespace rocshmem
{
GDA_ROC_TWO_FORMS(GDA_ROC_MEMBER, fence, void, (), (int))
GDA_ROC_TWO_FORMS(GDA_ROC_MEMBER, ctx_fence, void, (rocshmem_ctx), (rocshmem_ctx, int))
GDA_ROC_TWO_FORMS(GDA_ROC_MEMBER, wg_ctx_create, int, (rocshmem_ctx *), (int64_t, rocshmem_ctx *))
#if GDA_RTC
using ::gda_roc_call_hipmodule_init;
#else
GDA_ROC_TWO_FORMS(, hipmodule_init, int, (void *), (void *, gda_stream))
#endif
} // namespace rocshmem
// NOLINTEND(cert-dcl59-cpp)

#define rocshmem_fence gda_roc_fence
#define rocshmem_ctx_fence gda_roc_ctx_fence
#define rocshmem_wg_ctx_create gda_roc_wg_ctx_create
#define rocshmem_hipmodule_init gda_roc_hipmodule_init

#define gda_roc_fence(...) gda_roc_call_fence(__VA_ARGS__)
#define gda_roc_ctx_fence(...) gda_roc_call_ctx_fence(__VA_ARGS__)
#define gda_roc_wg_ctx_create(...) gda_roc_call_wg_ctx_create(__VA_ARGS__)
#define gda_roc_hipmodule_init(...) gda_roc_call_hipmodule_init(__VA_ARGS__)

#endif
