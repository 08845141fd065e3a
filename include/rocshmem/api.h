/* All that rocshmem.h and rocshmem.hpp share. In C++ it is in namespace rocshmem. */
#ifndef ROCSHMEM_API_H
#define ROCSHMEM_API_H

#include <gdashmem/internal/shmem_ops.h>
#include <gdashmem/internal/type_lists.h>

#ifdef __cplusplus
namespace rocshmem
{
#endif

#include <rocshmem/runtime.h>

#include <rocshmem/atomics.h>
#include <rocshmem/rma.h>
#include <rocshmem/sync.h>

#ifdef __cplusplus
}
#endif

#endif
