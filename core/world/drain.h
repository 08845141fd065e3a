/*
 * How the host completes what kernels posted. Only the engine may consume CQEs, so the host runs
 * the provider's poll_cq on copies of each QP and of its CQ.
 */
#ifndef CORE_WORLD_DRAIN_H
#define CORE_WORLD_DRAIN_H

#include "world.h"

/* The state behind gda_complete_kernel_posts. Once the device state exists. */
gda_status gda_drain_create(gda_world *world);
void gda_drain_destroy(gda_world *world);

/* Refreshes `copy` from `original`, and polls a copy of its CQ, made at `cq`. */
gda_status gda_peek_at_queue(const struct gda_device *device, const gda_qp *original, gda_qp *copy,
                             void *cq, struct gda_progress *progress);

#endif
