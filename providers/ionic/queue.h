/*
 * QPs and CQs around memory that the caller owns. They are made with plain verbs in a parent
 * domain, whose allocator hands the library that memory. The kernel pins a ring when its queue is
 * created, and only by address.
 */
#ifndef PROVIDERS_IONIC_QUEUE_H
#define PROVIDERS_IONIC_QUEUE_H

#include "library.h"

enum {
    IONIC_MAX_PIPELINES = 2,
};

/* An open device. */
struct ionic {
    struct gda_nic nic; /* first, for the gda_nic_ functions in the provider's table */
    struct ionic_library library;

    /* A parent domain for each DMA pipeline of the NIC. A CQ on several would have a ring on each.
     */
    struct ibv_pd *domains[IONIC_MAX_PIPELINES];
    unsigned pipelines;

    /* What the allocator hands out next. Queues are created by one thread at a time. */
    char *offer;
    size_t offer_bytes;
};

struct ionic_queue_objects {
    struct ibv_cq *cq;
    struct ibv_qp *qp;
};

/* The rings of a queue, as the library reports them. */
struct ionic_queue_rings {
    struct ionic_ring send, cq;
};

/* Call ionic_close_domains even if this fails. */
gda_status ionic_open_domains(struct ionic *ionic);
void ionic_close_domains(const struct ionic *ionic);

/* The whole pages that the send ring and the CQ of a queue take. */
size_t ionic_queue_bytes(uint32_t depth);

/* A gda_pin_fn whose context is a struct ionic. It keeps nothing, and returns the address. */
void *ionic_try_pin(void *context, const struct gda_memory *memory,
                    const struct gda_dmabuf *dmabuf);

/*
 * Creates the queue at `position` in its set, in ionic_queue_bytes of zeroed memory. Call
 * ionic_destroy_queue even if this fails.
 */
gda_status ionic_create_queue(struct ionic *ionic, unsigned position, char *memory, uint32_t depth,
                              struct ionic_queue_objects *objects, struct ionic_queue_rings *rings);
void ionic_destroy_queue(const struct ionic_queue_objects *objects);

#endif
