/* The hardware that all vendors share: reliable connections that carry decoded requests. */
#ifndef SIM_NIC_H
#define SIM_NIC_H

#include "fabric.h"
#include "memory.h"
#include "probe.h"

enum {
    SIM_MAX_INLINE = 256,
};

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
    uint32_t index, slots, opcode; /* the vendor's, for the completion */
    enum ibv_wc_status status;     /* a vendor sets it for a request that it cannot decode */

    bool is_stuck; /* the fault "silence": it is never sent, and never ends */
    uint64_t id;
    uint64_t sent, answered; /* in packets */
    STAILQ_ENTRY(sim_request) link;
};

struct sim_deferred;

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

    unsigned track; /* in the trace; 0 until it has one */
    int peer_pe;    /* known with the track */

    bool is_awake, has_doorbell;
    uint64_t asleep_until;
    STAILQ_HEAD(, sim_request) requests;
    struct sim_request *unsent;
    uint64_t last_id, bytes_in_flight, fetches_in_flight;
    STAILQ_HEAD(, sim_deferred) deferred;
    LIST_ENTRY(sim_queue) link, awake_link;
};

/* nic.c */
void sim_nic_start(void);
void sim_nic_stop(void);
void sim_queue_add(struct sim_queue *queue);
void sim_queue_remove(struct sim_queue *queue);
struct sim_queue *sim_queue_find(uint32_t number);
void sim_queue_wake(struct sim_queue *queue, bool doorbell);
void sim_receive(const struct sim_packet *packet, const void *payload);
void sim_port_died(uint16_t port);

/* requester.c */
void sim_submit(struct sim_queue *queue, const struct sim_request *request);
void sim_take_response(struct sim_queue *queue, const struct sim_packet *packet,
                       const void *payload);
bool sim_run_requester(struct sim_queue *queue); /* false once there is nothing to do for now */

const char *sim_operation_name(enum sim_operation operation);

/* Prints a WQE and its meaning, if the user asked for that. */
void sim_show(const struct sim_queue *queue, const uint8_t *wqe, size_t bytes,
              const struct sim_request *request);

/* Reports software that broke the hardware's rules, and gives the status that results. */
enum ibv_wc_status sim_violation(const struct sim_queue *queue, enum ibv_wc_status status,
                                 const char *format, ...) __attribute__((format(printf, 3, 4)));

/* responder.c. `queue` is null if the packet names none. */
void sim_take_request(struct sim_queue *queue, const struct sim_packet *packet,
                      const void *payload);
void sim_run_deferred(struct sim_queue *queue);

#endif
