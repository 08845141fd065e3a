/* All that rocshmem.h and rocshmem.hpp share. In C++ it is in namespace rocshmem. */
#ifndef ROCSHMEM_API_H
#define ROCSHMEM_API_H

#include <gdashmem/internal/api/collective_ops.h>
#include <gdashmem/internal/base/type_lists.h>
#include <gdashmem/kernel.h>
#include <rocshmem/element_types.h>
#include <rocshmem/rocshmem_config.h>

#if defined(__cplusplus) && !GDA_RTC
#include <array>
#endif

#ifdef __cplusplus
namespace rocshmem
{
#endif

#include <rocshmem/runtime.h>

#include <rocshmem/atomics.h>
#include <rocshmem/rma.h>
#include <rocshmem/streams.h>
#include <rocshmem/sync.h>

#include <rocshmem/collectives.h>
#include <rocshmem/values.h>

#ifdef __cplusplus
}
#endif

#endif
