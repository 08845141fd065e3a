/*
 * The protocol between proxies. A packet is a header and a list of records, each of which is one
 * request, or a piece of a large one. The target runs each peer's packets in order, and answers
 * each with exactly one reply packet. The requester packs only as much as that reply has room for.
 *
 * A reply carries the results of reads and atomics as RO_WRITE records, and echoes each RO_MARK,
 * which completes the WQEs before it. With a direct record the data does not pass through the
 * packet: the netmod moves it between the two MRs as a message of its own.
 */
#ifndef PROVIDERS_RO_WIRE_H
#define PROVIDERS_RO_WIRE_H

#include <gdashmem/queue.h>

enum {
    RO_PACKET_BYTES = 512 << 10,
    RO_PACKET_LANES = 2,
};

/* Message tags. Replies have their own, since a request may wait for a buffer that a reply frees.
 */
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
    RO_NETMOD_FAILED,   /* for one peer */
    RO_ENDPOINT_FAILED, /* for all */
};

/* A key is an index into the owner's regions, with a flag and a generation above it. */
enum {
    RO_REGIONS = 1 << 16,
    RO_KEY_DIRECT = 1 << 16, /* the netmod reaches it */
    RO_KEY_GENERATION = 1 << 17,
    RO_KEY_BITS = 29,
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
    RO_MARK, /* echoed: slots below `address` of queue `bytes` in set `key` are done */
};

struct ro_record {
    uint32_t kind : 32 - RO_KEY_BITS, key : RO_KEY_BITS;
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
