/*
 * First-fit allocation of offsets, in logarithmic time. The same calls give the same offsets on
 * every PE. The blocks are recorded on the host, since the heap may be out of the CPU's reach.
 */
#ifndef CORE_MEMORY_ALLOCATOR_H
#define CORE_MEMORY_ALLOCATOR_H

#include <gdashmem/util.h>

enum {
    GDA_BLOCK_ALIGNMENT = 128,
    GDA_PAGE = 4096,
};

/* Set `capacity` and `origin`, and zero the rest. */
struct gda_allocator {
    size_t capacity, used;
    size_t origin; /* what is aligned is origin + offset; a multiple of GDA_BLOCK_ALIGNMENT */
    struct gda_block *root;
};

/* `alignment` is a power of two, and `bytes` is not 0. False if nothing fits. */
bool gda_allocator_take(struct gda_allocator *allocator, size_t alignment, size_t bytes,
                        size_t *offset);

/* False if no block starts there. */
bool gda_allocator_return(struct gda_allocator *allocator, size_t offset);

/* Of the block that starts there; 0 if none does. */
size_t gda_allocator_size(const struct gda_allocator *allocator, size_t offset);

/* In place if it can; a new place may overlap the old. If nothing fits, nothing changes. */
bool gda_allocator_resize(struct gda_allocator *allocator, size_t *offset, size_t bytes);

void gda_allocator_destroy(struct gda_allocator *allocator);

#endif
