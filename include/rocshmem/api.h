/* All that rocshmem.h and rocshmem.hpp share. In C++ it is in namespace rocshmem. */
#ifndef ROCSHMEM_API_H
#define ROCSHMEM_API_H

#include "element_types.h"
#include "rocshmem_config.h"
#include <gdashmem/internal/api/collective_ops.h>
#include <gdashmem/internal/base/type_lists.h>
#include <gdashmem/kernel.h>

#if defined(__cplusplus) && !GDA_RTC
#include <array>
#endif

#ifdef __cplusplus
namespace rocshmem
{
#endif

#include "runtime.h"

#include "atomics.h"
#include "rma.h"
#include "streams.h"
#include "sync.h"

#include "collectives.h"
#include "values.h"

#ifdef __cplusplus
}
#endif

#endif
