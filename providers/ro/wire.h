/*
 * What proxies send each other: packets of records. A PE runs the requests of each peer in order,
 * and answers each packet with exactly one, which the requester has made sure will fit.
 */
#ifndef PROVIDERS_RO_WIRE_H
#define PROVIDERS_RO_WIRE_H

#include <gdashmem/queue.h>

enum {
    RO_PACKET_BYTES = 512 << 10,
    RO_PACKET_LANES = 2,
};

/* Serving a reply needs no buffer, so with a lane of its own it never waits behind a request. */
enum ro_lane {
    RO_REQUESTS,
    RO_REPLIES,
    RO_WRITTEN, /* the data of direct records */
    RO_FETCHED,
};

enum ro_error {
    RO_NO_ERROR,
    RO_BAD_REQUEST,
    RO_BAD_LOCAL_MEMORY,
    RO_BAD_REMOTE_MEMORY,
    RO_COPY_FAILED,
    RO_NETMOD_FAILED,
};

/* A key is an index into the owner's regions, with these bits and a generation above it. */
enum {
    RO_REGIONS = 64,
    RO_KEY_SHARED = 1 << 6, /* peers may use it */
    RO_KEY_DIRECT = 1 << 7, /* the netmod reaches it */
    RO_KEY_GENERATION = 1 << 8,
};

struct ro_header {
    uint64_t token; /* from the receiver's blob; others' packets are dropped */
    uint32_t pe;    /* the sender */
    uint32_t sequence;
    uint32_t bytes; /* with this header */
    uint32_t error; /* fails every request of the packet, and all that follow it */
};

enum ro_kind {
    RO_WRITE,        /* the data follows, padded to 8 bytes. Results come back as these too */
    RO_READ,         /* a gda_addr_key follows: where the result goes */
    RO_ATOMIC,       /* a gda_wqe follows */
    RO_DIRECT_WRITE, /* the data is a message of its own; a packet has at most one such record */
    RO_DIRECT_READ,
    RO_MARK, /* comes back as it is: slots below `address` of queue `bytes` in set `key` are done */
};

struct ro_record {
    uint16_t kind, key;
    uint32_t bytes;
    uint64_t address;
};

static inline size_t ro_record_bytes(unsigned kind, size_t bytes)
{
    switch (kind) {
    case RO_WRITE:
        return sizeof(struct ro_record) + (bytes + 7) / 8 * 8;
    case RO_READ:
        return sizeof(struct ro_record) + sizeof(struct gda_addr_key);
    case RO_ATOMIC:
        return sizeof(struct ro_record) + sizeof(struct gda_wqe);
    default:
        return sizeof(struct ro_record);
    }
}

/* The room that a request takes in the reply, at most. */
static inline size_t ro_answer_bytes(unsigned kind, size_t bytes)
{
    if (kind == RO_READ || kind == RO_ATOMIC)
        return ro_record_bytes(RO_WRITE, bytes);
    return kind == RO_MARK ? sizeof(struct ro_record) : 0;
}

#endif
