/* rocSHMEM's API for C. An independent implementation, not AMD's. */
#ifndef ROCSHMEM_ROCSHMEM_H
#define ROCSHMEM_ROCSHMEM_H

#include "api.h"

#ifdef __cplusplus
using namespace rocshmem;
#endif

#endif
