/*
 * The simulated Thor2, with variable-size WQEs and an MSN table.
 *
 *   library.c    stands in for the direct-verbs functions of Broadcom's libbnxt_re
 *   driver.c     the kernel driver: uverbs commands, and the CQs and QPs behind both interfaces
 *   pacing.c     the doorbell FIFO, and the two pages through which software watches it
 *   doorbells.c  the doorbell register
 *   queue.c      the send engine: decodes WQEs, retransmits, and writes CQEs
 */
#ifndef SIM_BNXT_BNXT_H
#define SIM_BNXT_BNXT_H

#include "registers.h"
#include "verbs_queues.h"

enum {
    SIM_BNXT_UNIT = 16, /* bytes; the NIC counts its rings in these */
    SIM_BNXT_CQE = 32,
    SIM_BNXT_MSN = 8,
    SIM_BNXT_MAX_CQES = 65535,
};

/* Types of sim_object that only this vendor has. */
enum {
    SIM_BNXT_UMEM = 0x2000,
    SIM_BNXT_PACING,
};

/* What GDASHMEM_SIM_BNXT can list. */
enum sim_bnxt_variant {
    SIM_BNXT_STOCK,     /* the library has no direct verbs */
    SIM_BNXT_UPSTREAM,  /* it has those proposed for rdma-core */
    SIM_BNXT_OLDER,     /* no qp_get_mem_info, and the earlier layout of the pacing page */
    SIM_BNXT_THOR,      /* the chip before: WQEs of a fixed size, and no MSN table */
    SIM_BNXT_THOR3,     /* the chip after: another WQE format */
    SIM_BNXT_UNPACED,   /* the driver offers no doorbell pacing */
    SIM_BNXT_CONGESTED, /* the doorbell FIFO drains only while nobody rings */
};

/*
 * A position in a ring runs from 0 to twice its size, and so holds both the index and the epoch
 * bit of a doorbell.
 */
struct sim_bnxt_cq {
    struct sim_object object;
    struct sim_pinned entries;
    bool is_direct;              /* made by direct verbs, not by ibv_create_cq */
    uint32_t size;               /* in CQEs */
    uint32_t produced, consumed; /* positions */
    uint64_t doorbell;           /* the last one, for the probe */
    LIST_ENTRY(sim_bnxt_cq) link;
};

struct sim_bnxt_qp {
    struct sim_object object;
    struct sim_queue queue;
    struct sim_pinned ring; /* the send ring, followed by the MSN table */
    struct sim_bnxt_cq *cq;
    uint64_t user_handle;       /* each CQE repeats it */
    uint32_t units, table_size; /* of the ring; entries of the MSN table */

    uint32_t announced, fetched, completed; /* positions, in units */
    uint64_t fetched_wqes, completed_wqes, signaled_wqes;
    uint32_t packets; /* sent for all fetched WQEs */
    bool has_lost_packet;
    uint32_t lost_psn;
    bool owes_cqe; /* a signalled WQE is complete, and no CQE covers it yet */
};

static inline struct sim_bnxt_qp *sim_bnxt_qp_of(struct sim_queue *queue)
{
    return (struct sim_bnxt_qp *)((char *)queue - offsetof(struct sim_bnxt_qp, queue));
}

static inline uint64_t sim_little_endian(const void *bytes, unsigned count)
{
    uint64_t value = 0;

    while (count--)
        value = value << 8 | ((const uint8_t *)bytes)[count];
    return value;
}

/* driver.c */
bool sim_bnxt_plays(enum sim_bnxt_variant variant);
uint32_t sim_bnxt_msn_entries(uint32_t units);
struct sim_bnxt_cq *sim_bnxt_find_cq(uint32_t number);

/*
 * `plan` holds the fields that the creator chooses. These two take over its pinned memory, and
 * return null if the NIC would refuse it.
 */
struct sim_bnxt_cq *sim_bnxt_create_cq(const struct sim_call *call, struct sim_bnxt_cq plan);
struct sim_bnxt_qp *sim_bnxt_create_qp(const struct sim_call *call, struct sim_bnxt_qp plan);

/* pacing.c */
bool sim_bnxt_open_pacing(const struct sim_call *call); /* whether rdma-core is to use it too */
int sim_bnxt_allocate_page(const struct sim_call *call);
int sim_bnxt_list_pages(const struct sim_call *call);
void sim_bnxt_run_fifo(unsigned new_doorbells);

/* doorbells.c */
void sim_bnxt_poll_doorbells(void);

/* queue.c */
void sim_bnxt_fetch(struct sim_queue *queue);
void sim_bnxt_complete(struct sim_queue *queue, const struct sim_request *request, bool last);

#endif
