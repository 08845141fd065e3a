/* The collective heap calls that only the SHMEM APIs offer. The others are in <gdashmem/verbs.h>.
 */
#ifndef CORE_API_ALLOCATION_H
#define CORE_API_ALLOCATION_H

#include <gdashmem/types.h>

gda_status gda_calloc(gda_world *world, size_t count, size_t size, void **block);

/* For an allocated block and a size above 0. On failure the block is as it was. */
gda_status gda_realloc(gda_world *world, void **block, size_t bytes);

#endif
