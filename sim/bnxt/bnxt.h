/* The simulated Thor2, with variable-size WQEs and an MSN table. */
#ifndef SIM_BNXT_BNXT_H
#define SIM_BNXT_BNXT_H

#include "verbs_queues.h"

enum {
    SIM_BNXT_UNIT = 16, /* the ring is counted in these */
    SIM_BNXT_CQE = 32,
    SIM_BNXT_MSN = 8,

    /* Objects that only Broadcom's driver has. */
    SIM_BNXT_UMEM = 0x1000,
    SIM_BNXT_REGISTERS = 0x1001,
};

/* Places in a ring run over two laps, as an index and an epoch do. */
struct sim_bnxt_cq {
    struct sim_object object;
    struct sim_pinned entries;
    struct sim_object *umem; /* null if rdma-core's driver owns the memory */
    uint32_t size, produced, consumed;
    uint64_t doorbell;
    LIST_ENTRY(sim_bnxt_cq) link;
};

struct sim_bnxt_qp {
    struct sim_object object;
    struct sim_queue queue;
    struct sim_pinned ring; /* with the table */
    struct sim_object *umems[2];
    struct sim_bnxt_cq *cq;
    uint64_t user_handle;
    uint32_t units, table_size;

    uint32_t announced, fetched, completed; /* places */
    uint64_t fetched_wqes, completed_wqes, signaled_wqes;
    uint32_t packets; /* of all that was fetched */
    bool has_lost_packet;
    uint32_t lost_psn;
    bool owes_cqe;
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

/* driver.c. Each takes the fields that the creator chooses, and gives null if they do not fit. */
struct sim_bnxt_cq *sim_bnxt_create_cq(const struct sim_call *call, struct sim_bnxt_cq plan);
struct sim_bnxt_qp *sim_bnxt_create_qp(const struct sim_call *call, struct sim_bnxt_qp plan);
struct sim_bnxt_cq *sim_bnxt_find_cq(uint32_t number);

/* doorbells.c */
uint64_t sim_bnxt_add_page(const struct sim_call *call); /* gives its offset for mmap */
uint64_t *sim_bnxt_add_alias(const struct sim_call *call);
void sim_bnxt_poll_doorbells(void);

/* queue.c */
void sim_bnxt_fetch(struct sim_queue *queue);
void sim_bnxt_complete(struct sim_queue *queue, const struct sim_request *request, bool last);

#endif
