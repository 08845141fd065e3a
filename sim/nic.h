/*
 * The hardware that all vendors share: RC QPs that carry decoded requests. The life of a request:
 *
 *   1. the vendor's code sees a doorbell, decodes the WQE into a sim_request, and submits it;
 *   2. the requester checks it, and sends it as one or more sim_packets;
 *   3. the peer's responder checks and executes each packet, and answers it;
 *   4. once it and all before it are answered, the vendor's code writes the CQE.
 */
#ifndef SIM_NIC_H
#define SIM_NIC_H

#include "fabric.h"
#include "memory.h"
#include "probe.h"

enum {
    SIM_MAX_INLINE = 256,
};

/* A decoded WQE, and its progress. */
struct sim_request {
    enum sim_operation operation;
    bool signaled, is_inline;
    bool fenced;       /* it is not sent until earlier reads and atomics have been answered */
    bool strong_order; /* it takes effect only after all earlier requests */
    bool big_endian_result;
    uint64_t remote, local, bytes;
    uint32_t rkey, lkey;
    struct sim_atomic atomic;
    uint8_t inline_data[SIM_MAX_INLINE];
    uint32_t index, slots, opcode; /* from the WQE, for the vendor to put in the CQE */
    enum ibv_wc_status status;     /* a vendor sets it for a request that it cannot decode */

    bool is_stuck; /* the fault "silence": it is never sent, and never ends */
    uint64_t id;
    uint64_t sent, answered; /* in packets */
    STAILQ_ENTRY(sim_request) link;
};

struct sim_deferred;

/* An RC QP, both as requester and as responder. */
struct sim_queue {
    /* The vendor sets these from the queue's context. */
    uint32_t number;
    enum ibv_qp_state state;
    struct sim_object *pd;
    unsigned access;    /* IBV_ACCESS_REMOTE bits */
    uint16_t peer_port; /* 0 if the address leads nowhere */
    uint32_t peer_number, send_psn, receive_psn;
    uint64_t max_message;
    uint32_t mtu;          /* in bytes */
    bool adaptive_routing; /* its writes, sent or received, may be placed out of order */
    struct sim_probe probe;
    const uint64_t *cq_doorbell; /* for the probe, if there is one */

    /* sim_queue_add sets these from the PD. */
    unsigned device;
    uint16_t port;

    unsigned track; /* its track in the trace; 0 until it has one */
    int peer_pe;    /* set along with `track` */

    bool is_awake;                       /* the NIC's thread has work to do for it */
    bool has_doorbell;                   /* new WQEs are waiting to be fetched */
    uint64_t asleep_until;               /* a deliberate delay of that work */
    STAILQ_HEAD(, sim_request) requests; /* fetched and not yet completed, oldest first */
    struct sim_request *unsent;          /* the first of them with packets left to send */
    uint64_t last_id, bytes_in_flight, fetches_in_flight;
    STAILQ_HEAD(, sim_deferred) deferred; /* received packets that are yet to be executed */
    LIST_ENTRY(sim_queue) link, awake_link;
};

/* nic.c */
void sim_nic_start(void);
void sim_nic_stop(void);
void sim_queue_add(struct sim_queue *queue);
void sim_queue_remove(struct sim_queue *queue);
struct sim_queue *sim_queue_find(uint32_t number);
void sim_queue_wake(struct sim_queue *queue, bool doorbell);
struct sim_queue *sim_next_awake(const struct sim_queue *queue); /* after null, the first */
void sim_receive(const struct sim_packet *packet, const void *payload);
void sim_socket_died(uint16_t number);

/* requester.c */
void sim_submit(struct sim_queue *queue, const struct sim_request *request);
void sim_take_response(struct sim_queue *queue, const struct sim_packet *packet,
                       const void *payload);
bool sim_run_requester(struct sim_queue *queue); /* false once there is nothing to do for now */

const char *sim_operation_name(enum sim_operation operation);

/* Prints a WQE and its meaning, while GDASHMEM_SIM_SHOW asks for more. */
void sim_show(const struct sim_queue *queue, const uint8_t *wqe, size_t bytes,
              const struct sim_request *request);

/* Prints which rule of the hardware the software broke, and returns `status`. */
enum ibv_wc_status sim_violation(const struct sim_queue *queue, enum ibv_wc_status status,
                                 const char *format, ...) __attribute__((format(printf, 3, 4)));

/* responder.c. `queue` is null if the packet's QP does not exist. */
void sim_take_request(struct sim_queue *queue, const struct sim_packet *packet,
                      const void *payload);
void sim_run_deferred(struct sim_queue *queue);

#endif
