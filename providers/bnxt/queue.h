/* One bnxt queue and its CQ, as Broadcom's library makes and connects them. */
#ifndef PROVIDERS_BNXT_QUEUE_H
#define PROVIDERS_BNXT_QUEUE_H

#include "library.h"

enum {
    BNXT_FIRST_PSN = 0,
    BNXT_FREE_WQES = 129, /* the NIC needs this many of a ring left unused */
};

struct bnxt {
    struct gda_nic nic; /* first */
    struct bnxt_library library;
};

struct bnxt_queue_plan {
    void *umem;
    size_t ring, cq; /* offsets in it, each on a page */
    uint32_t wqes, cq_entries;
};

struct bnxt_queue_objects {
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    uint32_t cq_number;
    void *receive_ring, *receive_umem; /* never used, but every queue must have one */
};

/* A ring and its MSN table. */
size_t bnxt_ring_bytes(uint32_t wqes);

/* A gda_pin_fn, whose context is a struct bnxt. */
void *bnxt_pin(void *context, const struct gda_memory *memory, const struct gda_dmabuf *dmabuf);

/* Call bnxt_destroy_queue even if this fails. */
gda_status bnxt_create_queue(struct bnxt *bnxt, const struct bnxt_queue_plan *plan,
                             struct bnxt_queue_objects *objects);
gda_status bnxt_connect_queue(const struct bnxt *bnxt, struct ibv_qp *qp, int pe,
                              const struct gda_nic_address *peer, uint32_t number,
                              enum ibv_mtu *mtu);
void bnxt_destroy_queue(const struct bnxt *bnxt, const struct bnxt_queue_objects *objects);

#endif
