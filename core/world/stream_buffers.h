/*
 * The symmetric memory that collectives on streams use: one buffer for each team slot, at the end
 * of the kernels' control area. A buffer starts with a head of counters and flags, and inboxes
 * for the LL protocol. Both are all zeros while the slot is free. The rest holds data in transit.
 */
#ifndef CORE_WORLD_STREAM_BUFFERS_H
#define CORE_WORLD_STREAM_BUFFERS_H

#include "world.h"

enum {
    GDA_MAX_CHANNELS = 256,
};

struct gda_stream_buffer {
    char *base;
    size_t head_bytes, ll_bytes, data_bytes;
};

size_t gda_stream_buffers_bytes(const gda_world *world);
struct gda_stream_buffer gda_stream_buffer_of(const gda_world *world, size_t slot);

/*
 * How many work-groups a PE may give a collective, when `sharers` PEs run on its device. If one
 * PE's groups filled the device, they would wait for a PE that cannot start. `cap` is 0 for none.
 */
unsigned gda_stream_groups(unsigned compute_units, unsigned sharers, unsigned cap);

#endif
