/* Extensions to OpenSHMEM. */
#ifndef GDASHMEM_SHMEMX_H
#define GDASHMEM_SHMEMX_H

#include <shmem.h>

/* Programs written for Sandia OpenSHMEM define their own unless this says that there is one. */
#ifndef HAVE_SHMEMX_WTIME
#define HAVE_SHMEMX_WTIME 1
#endif

/* Seconds on a clock that never goes back. */
GDA_OSH_EXPORT double shmemx_wtime(void);

/* The provider that reaches a PE, such as "ipc"; null if there is no such PE. */
GDA_OSH_EXPORT const char *shmemx_provider_name(int pe);

#endif
