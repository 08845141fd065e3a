/*
 * Calls into a provider's data path:
 *
 *     gda_provider_has(provider, operation)
 *     gda_provider_call(provider, operation, arguments...)
 *     GDA_RETURN_FOR_PROVIDER(function, qp, arguments...)
 *
 * The host goes through the provider's table. A GPU has every provider compiled in behind a switch,
 * since an indirect call there stops inlining and costs registers.
 *
 * The last returns function(provider, qp, arguments...). A GPU gets one copy of the function for
 * each provider, so a kernel needs the registers of the largest copy, and not of all together.
 */
#ifndef GDASHMEM_INTERNAL_QUEUE_DISPATCH_H
#define GDASHMEM_INTERNAL_QUEUE_DISPATCH_H

#include <gdashmem/provider_ids.h>
#include <gdashmem/queue.h>

#if GDA_GPU_PASS

#include <gdashmem/provider_paths.h>

#define GDA_UNPARENTHESIZE(...) __VA_ARGS__
#define GDA_PROVIDER_CASE(name, operation, arguments)                                              \
    case GDA_PROVIDER_##name:                                                                      \
        return gda_##name##_##operation arguments;
#define GDA_DEFINE_DISPATCH(result, operation, parameters, arguments)                              \
    GDA_FN result gda_dispatch_##operation(unsigned provider, GDA_UNPARENTHESIZE parameters)       \
    {                                                                                              \
        switch (provider) {                                                                        \
            GDA_PROVIDERS_WITH_##operation(GDA_PROVIDER_CASE, operation, arguments);               \
        default:                                                                                   \
            __builtin_unreachable();                                                               \
        }                                                                                          \
    }

/* An operation that no provider offers has no use for its parameters. */
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunused-parameter"
#endif
GDA_DATA_PATH(GDA_DEFINE_DISPATCH)
#ifdef __clang__
#pragma clang diagnostic pop
#endif

#define GDA_PROVIDER_IS(name, provider) || (provider) == GDA_PROVIDER_##name
#define gda_provider_has(provider, operation)                                                      \
    (false GDA_PROVIDERS_WITH_##operation(GDA_PROVIDER_IS, provider))
#define gda_provider_call(provider, operation, ...) gda_dispatch_##operation(provider, __VA_ARGS__)

#define GDA_COPY_FOR(name, function, ...)                                                          \
    case GDA_PROVIDER_##name:                                                                      \
        return function(GDA_PROVIDER_##name, __VA_ARGS__);
#define GDA_RETURN_FOR_PROVIDER(function, qp, ...)                                                 \
    switch (gda_provider_of(qp)) {                                                                 \
        GDA_PROVIDERS_WITH_fill_wqe(GDA_COPY_FOR, function, qp, __VA_ARGS__);                      \
    default:                                                                                       \
        __builtin_unreachable();                                                                   \
    }

#else

#include <gdashmem/provider.h>

/* By id. An entry is set when its plug-in is loaded, before any queue names it. */
extern const struct gda_provider_ops *gda_providers[GDA_PROVIDER_ID_LIMIT];

#define gda_provider_has(provider, operation) ((bool)gda_providers[provider]->operation)
#define gda_provider_call(provider, operation, ...) gda_providers[provider]->operation(__VA_ARGS__)
#define GDA_RETURN_FOR_PROVIDER(function, qp, ...)                                                 \
    return function(gda_provider_of(qp), qp, __VA_ARGS__)

#endif

GDA_FN unsigned gda_provider_of(const gda_qp *qp)
{
    return GDA_ONLY_PROVIDER_ID >= 0 ? (unsigned)GDA_ONLY_PROVIDER_ID : qp->provider;
}

#endif
