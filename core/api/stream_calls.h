/* What the host's stream calls share. Each of these sets gda_last_error() when it fails. */
#ifndef CORE_API_STREAM_CALLS_H
#define CORE_API_STREAM_CALLS_H

#include "streams/streams.h"
#include "world/world.h"

#include <gdashmem/streams.h>

gda_status gda_find_stream_plugin(const gda_world *world, const struct gda_stream_plugin **plugin);

/* `name` is the call's, for messages. */
gda_status gda_check_stream_team(const char *name, const gda_world *world, const uint64_t *team);
gda_status gda_check_stream_route(const char *name, const gda_world *world, const uint64_t *team);
gda_status gda_check_stream_buffer(const char *name, const gda_world *world, const char *role,
                                   const void *buffer, size_t bytes);
bool gda_is_symmetric(const gda_world *world, const void *buffer, size_t bytes);

/* At most `wanted`, by the program's limit. */
unsigned gda_allowed_stream_groups(const gda_world *world, size_t wanted);

/* A null context in `call` stands for the world's. */
gda_status gda_launch_stream_call(gda_world *world, struct gda_stream_call *call, unsigned groups,
                                  unsigned threads, gda_stream stream);

/*
 * `call` has the context, the team, the buffers, the pattern, and a root or a reduction. With
 * `meets_kernels` other members may make the call from kernels, which costs a launch and a barrier.
 */
gda_status gda_enqueue_collective(gda_world *world, struct gda_stream_call call, size_t count,
                                  bool meets_kernels, gda_stream stream);

/* How many NICs share a transfer of this size to a PE. */
unsigned gda_count_stripes(const gda_world *world, int pe, size_t bytes);

#endif
