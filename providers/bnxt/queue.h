/*
 * QPs and CQs, made with Broadcom's direct verbs around memory that the caller owns. Two habits of
 * that library shape this code:
 *
 * - Registering a umem pins nothing. The kernel notes an address, or an offset and the number of a
 *   dmabuf's file, and pins a part when a CQ or QP is created in it.
 *
 * - Its helpers cq_mem_alloc and qp_mem_alloc each set a flag for the whole process. Once a flag is
 *   set, every create_cq or create_qp needs a handle from the helper; create_cq crashes without
 *   one. Some programs (rocSHMEM) use the helpers and others (mori) do not. So a helper is called
 *   here only after finding that someone else has set its flag.
 */
#ifndef PROVIDERS_BNXT_QUEUE_H
#define PROVIDERS_BNXT_QUEUE_H

#include "../common/vendor.h"
#include "library.h"
#include "pacing.h"

enum {
    BNXT_FREE_WQES = 129, /* rdma-core's driver leaves this many of a send ring unused */
};

/* An open device. */
struct bnxt {
    struct gda_nic nic; /* first, for the gda_nic_ functions in the provider's table */
    struct bnxt_library library;
    struct bnxt_pacing pacing;

    /* Every QP must have a receive ring. Nothing is received, so all share this host page. */
    void *receive_page;
    struct bnxt_umem *receive_umem;

    bool needs_cq_handles; /* someone has used cq_mem_alloc */
};

struct bnxt_queue_plan {
    const struct bnxt_umem *umem;
    size_t ring, cq; /* offsets in it, each on a page */
    uint32_t wqes, cq_entries;
};

struct bnxt_queue_objects {
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    uint32_t cq_number;
};

/* The size of a send ring with its MSN table. */
size_t bnxt_ring_bytes(uint32_t wqes);

/* Fails unless the NIC takes the WQEs and the MSN table of layout.h. */
gda_status bnxt_check_wqe_format(const struct bnxt *bnxt);

/* Call this before each set of queues, and bnxt_finish_queues once the last set is destroyed. */
gda_status bnxt_prepare_queues(struct bnxt *bnxt);
void bnxt_finish_queues(struct bnxt *bnxt);

/* A gda_pin_fn whose context is a struct bnxt. It returns a struct bnxt_umem that can be pinned. */
void *bnxt_register_umem(void *context, const struct gda_memory *memory,
                         const struct gda_dmabuf *dmabuf);
void bnxt_deregister_umem(const struct bnxt *bnxt, struct bnxt_umem *umem); /* takes null */

/* Call bnxt_destroy_queue even if this fails. */
gda_status bnxt_create_queue(const struct bnxt *bnxt, const struct bnxt_queue_plan *plan,
                             struct bnxt_queue_objects *objects);
gda_modify_qp_fn bnxt_modify_qp;
void bnxt_destroy_queue(const struct bnxt *bnxt, const struct bnxt_queue_objects *objects);

#endif
