/* Finds a queue that has work and completes none of it, to tell a PE that waits for this one. */
#ifndef CORE_HEALTH_STUCK_QUEUES_H
#define CORE_HEALTH_STUCK_QUEUES_H

#include "world/world.h"

struct gda_queue_mark {
    uint64_t reserved, completed;
    bool has_failed;
};

/* An error CQE that nobody has polled counts too. `queue` may be null. */
bool gda_queue_has_failed(const struct gda_side *side, const gda_qp *queue);

/* Notes how far each queue of both sides has got. The caller frees it. Null without a network. */
struct gda_queue_mark *gda_mark_queues(gda_world *world);

/* Describes the first queue that has failed, or has been behind and not moved since `marks`. */
void gda_describe_stuck_queue(gda_world *world, const struct gda_queue_mark *marks, char *text,
                              size_t size);

#endif
