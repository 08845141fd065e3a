/* Applies a gda_world_options to the settings that the environment gave. */
#ifndef CORE_API_OPTIONS_H
#define CORE_API_OPTIONS_H

#include "world/world.h"

/* `size` is that of the caller's structure, which may be older or newer than the library's. */
gda_status gda_options_apply(gda_world *world, const struct gda_world_options *options,
                             size_t size);

#endif
