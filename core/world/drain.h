/* The host's look at a queue whose completions are not its to consume. */
#ifndef CORE_WORLD_DRAIN_H
#define CORE_WORLD_DRAIN_H

#include "world.h"

/* Refreshes `copy` from `original`, and polls a copy of its completion memory, made at `cq`. */
gda_status gda_peek_at_queue(const struct gda_device *device, const gda_qp *original, gda_qp *copy,
                             void *cq, struct gda_progress *progress);

#endif
