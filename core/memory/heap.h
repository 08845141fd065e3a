/*
 * The symmetric heap of one PE. It is one region: a control area for the library, then the part
 * that the program allocates from. The same calls give the same offsets on every PE; the callers
 * see to it that all PEs make them.
 */
#ifndef CORE_MEMORY_HEAP_H
#define CORE_MEMORY_HEAP_H

#include "allocator.h"
#include "regions.h"

enum {
    GDA_DEVICE_ALIGNMENT = 2 << 20, /* what every device aligns a large allocation to */
};

struct gda_heap {
    struct gda_mr *mr;
    char *base; /* of the program's part */
    struct gda_allocator allocator;
    const char *size_setting; /* the one that a message tells the user to change */
};

gda_status gda_heap_create(struct gda_heap *heap, struct gda_regions *regions,
                           const struct gda_settings *settings, size_t control_bytes);
void gda_heap_destroy(struct gda_heap *heap); /* its memory goes with the regions */

/* SIZE_MAX for an address outside the program's part. */
size_t gda_heap_offset(const struct gda_heap *heap, const void *address);

/* Fails unless an allocated block starts there. */
gda_status gda_heap_check_block(const struct gda_heap *heap, const void *block);

/* Above GDA_DEVICE_ALIGNMENT the answer may differ between PEs. */
gda_status gda_heap_check_alignment(const struct gda_heap *heap, size_t alignment);

/* Takes an alignment that has passed that check on every PE. */
gda_status gda_heap_allocate(struct gda_heap *heap, size_t alignment, size_t bytes, void **block);

/* These take a checked block. Resizing moves the contents, and if nothing fits changes nothing. */
void gda_heap_free(struct gda_heap *heap, void *block);
gda_status gda_heap_resize(struct gda_heap *heap, void **block, size_t bytes);

#endif
