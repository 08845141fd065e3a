#ifndef CORE_MEMORY_HEAP_H
#define CORE_MEMORY_HEAP_H

#include "world/world.h"

/* Collective, for an allocated block and a size above 0. On failure the block is as it was. */
gda_status gda_realloc(gda_world *world, void **block, size_t bytes);

#endif
