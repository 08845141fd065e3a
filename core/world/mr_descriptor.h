/* A region's descriptor: the bytes that its owner exports, and a peer imports. */
#ifndef CORE_WORLD_MR_DESCRIPTOR_H
#define CORE_WORLD_MR_DESCRIPTOR_H

#include "mr_table.h"

/* `bytes` is set to the descriptor's length, even if that is more than the capacity. */
gda_status gda_mr_encode(const gda_world *world, const struct gda_mr_entry *entry, void *descriptor,
                         size_t capacity, size_t *bytes);

/* Checks a descriptor, and fills in a zeroed entry up to the blobs of its bindings. */
gda_status gda_mr_decode(const gda_world *world, const void *descriptor, size_t bytes,
                         struct gda_mr_entry *entry);

#endif
