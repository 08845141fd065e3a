/*
 * The network: Unix sockets in a directory that the PEs share. Each PE has one socket, and each of
 * its devices one port, whose number is its LID and the last two bytes of its GIDs and its MAC.
 * Those addresses exist only here, and nothing is sent to them on a real network.
 */
#ifndef SIM_FABRIC_H
#define SIM_FABRIC_H

#include "sim.h"

enum {
    SIM_GIDS = 8,
    SIM_LINK_LOCAL_GIDS = 2, /* at the start of the table */
    SIM_MAX_READS = 16,
    SIM_MAX_PAYLOAD = 256 << 10,
    SIM_MAX_SOCKETS = 0xc000 / SIM_MAX_DEVICES, /* so that every port has a unicast LID */
};

enum sim_operation {
    SIM_NOP,
    SIM_WRITE,
    SIM_READ,
    SIM_FETCH_ADD,
    SIM_COMPARE_SWAP,
    SIM_RESPONSE,
};

/* The operands of a masked atomic. A plain one has masks that change nothing. */
struct sim_atomic {
    uint64_t operand, compare;
    uint64_t mask; /* the bits to swap, or the top bit of each field */
    uint64_t compare_mask;
};

/* Up to SIM_MAX_PAYLOAD bytes of a request, or the response to such a packet. */
struct sim_packet {
    uint32_t payload_bytes;
    uint16_t operation, from_port, to_port;
    uint16_t rail; /* the sender's */
    uint32_t from_queue, to_queue;
    uint32_t first_psn, status;
    uint64_t request, offset; /* echoed by the response */
    uint64_t address;
    uint32_t key, bytes;
    uint64_t message_bytes;   /* of the whole request, which starts `offset` before `address` */
    bool adaptive_routing;    /* as in the sender's struct sim_queue */
    bool strong_order;        /* as in struct sim_request */
    struct sim_atomic atomic; /* in a response, `operand` is the old value */
};

void sim_fabric_open(void);
void sim_fabric_close(void);

/* The port of one of this PE's devices, by its place in sim_settings.devices. */
uint16_t sim_fabric_port(unsigned device);

/* A PE's socket has the number of its first port. */
static inline uint16_t sim_socket_of(uint16_t port)
{
    return port % SIM_MAX_SOCKETS;
}

/* Queues a packet. The caller writes its payload to the result before sending another. */
void *sim_fabric_send(struct sim_packet packet);

/*
 * sim_fabric_wait sleeps until a socket is ready, and needs no lock. sim_fabric_move then does the
 * I/O, calls sim_receive() and sim_socket_died(), and returns whether any socket was ready.
 */
void sim_fabric_wait(uint64_t nanoseconds);
bool sim_fabric_move(void);

/* A port's GID table. False for an empty entry. */
bool sim_gid(uint16_t port, unsigned index, uint8_t gid[16], uint32_t *type);

/* The port with this GID, or 0 if there is no route to it from that entry of the GID table. */
uint16_t sim_port_of_gid(unsigned source_index, const uint8_t gid[16]);
void sim_mac_of_port(uint16_t port, uint8_t mac[6]);

/* The address vector in a QP's context. */
struct sim_path {
    uint16_t port;
    uint32_t queue;
    unsigned mtu; /* enum ibv_mtu */
    unsigned gid_index, traffic_class, service_level;
};

/* False if the port cannot send such packets. */
bool sim_accept_path(const struct sim_path *path);

#endif
