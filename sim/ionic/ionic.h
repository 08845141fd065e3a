/*
 * The simulated AMD Pensando AI NIC, with version 2 of the firmware's RDMA interface.
 *
 *   library.c  stands in for the ionic_dv functions of AMD's libionic
 *   verbs.c    stands in for its CQs, QPs and parent domains, where rdma-core has no ionic driver
 *   driver.c   the kernel driver
 *   queue.c    the hardware: doorbells, WQEs and CQEs
 */
#ifndef SIM_IONIC_IONIC_H
#define SIM_IONIC_IONIC_H

#include "registers.h"
#include "verbs_queues.h"

#define SIM_IONIC_EXPORT __attribute__((visibility("default")))

enum {
    SIM_IONIC_DRIVER_ID = 21,
    SIM_IONIC_PIPELINES = 2, /* "udma" in AMD's sources */
    SIM_IONIC_LOG_WQE = 6,
    SIM_IONIC_LOG_CQE = 5,
    SIM_IONIC_QUEUE_ID_SHIFT = 24, /* in a doorbell */
    SIM_IONIC_IN_CONTROLLER = 1,   /* a ring is to lie in the NIC's own memory ("cmb") */

    /* A queue's type is the index of its doorbell register. A real NIC's firmware chooses them. */
    SIM_IONIC_TYPE_SQ = 3,
    SIM_IONIC_TYPE_RQ = 4,
    SIM_IONIC_TYPE_CQ = 5,
};

/* What GDASHMEM_SIM_IONIC can list. */
enum sim_ionic_variant {
    SIM_IONIC_STOCK,        /* the library has only rdma-core's ionic_dv functions */
    SIM_IONIC_ONE_PIPELINE, /* the NIC has one DMA pipeline */
    SIM_IONIC_NO_ATOMICS,   /* the driver offers none */
    SIM_IONIC_OLD_FIRMWARE, /* release 1.117.1 */
    SIM_IONIC_WIDE,         /* the library makes WQEs of 128 bytes */
};

/* The next three are as in the kernel's ionic-abi.h. */
struct sim_ionic_ring {
    uint64_t address;
    uint32_t bytes;
    uint16_t mask;
    uint8_t log_depth, log_stride;
};

struct sim_ionic_cq_request {
    struct sim_ionic_ring rings[SIM_IONIC_PIPELINES];
    uint8_t pipelines; /* a mask */
};

struct sim_ionic_qp_request {
    struct sim_ionic_ring send, receive;
    uint8_t speculative_sges[2];
    uint8_t send_place, receive_place;
    uint8_t pipelines;
};

/* One verbs CQ is a hardware CQ on each of its pipelines. */
struct sim_ionic_cq_part {
    struct sim_ionic_ring ring;
    struct sim_pinned memory;
    uint32_t id;
    uint64_t produced, consumed; /* in CQEs, since its creation */
    uint64_t doorbell;           /* the last one, for the probe */
};

struct sim_ionic_cq {
    struct sim_object object;
    uint8_t pipelines;
    struct sim_ionic_cq_part parts[SIM_IONIC_PIPELINES];
};

struct sim_ionic_qp {
    struct sim_object object;
    struct sim_queue queue;
    struct sim_ionic_qp_request request;
    struct sim_pinned memory; /* of the send ring */
    struct sim_ionic_cq *cq;
    uint8_t pipeline;

    uint16_t announced;          /* the doorbell's position */
    uint64_t fetched, completed; /* in WQEs, since its creation */
    bool owes_cqe;               /* a signalled WQE is complete, and no CQE covers it yet */
};

/* driver.c. The two that create return null with errno set. */
bool sim_ionic_plays(enum sim_ionic_variant variant);
uint8_t sim_ionic_pipeline_count(void);
struct sim_ionic_cq *sim_ionic_create_cq(const struct sim_call *call,
                                         const struct sim_ionic_cq_request *request);
struct sim_ionic_qp *sim_ionic_create_qp(const struct sim_call *call, uint64_t pd_handle,
                                         uint64_t cq_handle,
                                         const struct sim_ionic_qp_request *request);

/* library.c */
void *sim_ionic_real_library(void); /* rdma-core's libionic, or null if there is none */
struct sim_call sim_ionic_enter(const struct ibv_context *context); /* takes the lock */

/* verbs.c: the library's settings for the queues of a parent domain. Null for any other PD. */
struct sim_ionic_domain {
    struct ibv_pd pd;
    struct ibv_parent_domain_init_attr attributes;
    uint8_t pipelines, send_place, receive_place;
    LIST_ENTRY(sim_ionic_domain) link;
};

struct sim_ionic_domain *sim_ionic_domain_of(const struct ibv_pd *pd);

/* queue.c */
void sim_ionic_poll_doorbells(void);
void sim_ionic_fetch(struct sim_queue *queue);
void sim_ionic_complete(struct sim_queue *queue, const struct sim_request *request, bool last);

#endif
