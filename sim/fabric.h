/*
 * The wire: Unix sockets in a shared directory. A port's number is its LID, and the tail of its
 * GIDs and its MAC. Those addresses are only names; nothing is ever sent to them.
 */
#ifndef SIM_FABRIC_H
#define SIM_FABRIC_H

#include "sim.h"

enum {
    SIM_GIDS = 8,
    SIM_LINK_LOCAL_GIDS = 2, /* the first */
    SIM_MAX_READS = 16,
    SIM_MAX_PAYLOAD = 256 << 10,
};

enum sim_operation {
    SIM_NOP,
    SIM_WRITE,
    SIM_READ,
    SIM_FETCH_ADD,
    SIM_COMPARE_SWAP,
    SIM_RESPONSE,
};

/* Every atomic is a masked one. */
struct sim_atomic {
    uint64_t operand, compare;
    uint64_t mask; /* the bits to swap, or the top bit of each field */
    uint64_t compare_mask;
};

/* A piece of a request, or the response to one. */
struct sim_packet {
    uint32_t payload_bytes;
    uint16_t operation, from_port;
    uint32_t from_queue, to_queue;
    uint32_t first_psn, status;
    uint64_t request, offset; /* echoed by the response */
    uint64_t address;
    uint32_t key, bytes;
    bool adaptive_routing;    /* as in the sender's struct sim_queue */
    bool strong_order;        /* as in struct sim_request */
    struct sim_atomic atomic; /* in a response, `operand` is the old value */
};

void sim_fabric_open(void);
void sim_fabric_close(void);
uint16_t sim_fabric_port(void);

/* Queues a packet, and gives the place for its payload, valid until the next call. */
void *sim_fabric_send(uint16_t port, struct sim_packet packet);

/* Waiting needs no lock. Moving calls sim_receive() and sim_port_died(), and says if any did. */
void sim_fabric_wait(uint64_t nanoseconds);
bool sim_fabric_move(void);

/* This port's GID table. False for an empty entry. */
bool sim_gid(unsigned index, uint8_t gid[16], uint32_t *type);

/* 0 unless a packet from that entry of the table could get there. */
uint16_t sim_port_of_gid(unsigned source_index, const uint8_t gid[16]);
void sim_mac_of_port(uint16_t port, uint8_t mac[6]);

/* What a queue's context says about its packets. */
struct sim_path {
    uint32_t queue;
    unsigned mtu; /* enum ibv_mtu */
    unsigned gid_index, traffic_class, service_level;
};

/* False if the port cannot send such packets. */
bool sim_accept_path(const struct sim_path *path);

#endif
