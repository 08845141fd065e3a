/*
 * OpenSHMEM's profiling interface: every routine again, with a p before its name. A tool defines
 * shmem_NAME and calls pshmem_NAME. The library never calls a routine by its plain name.
 */
#ifndef GDASHMEM_PSHMEM_H
#define GDASHMEM_PSHMEM_H

#include <shmem.h>

#define GDA_OSH_ROUTINE(result, name, ...) GDA_OSH_EXPORT result p##name(__VA_ARGS__);
#include <gdashmem/openshmem/routines.h>
#undef GDA_OSH_ROUTINE

#endif
