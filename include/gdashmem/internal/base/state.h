/*
 * The device state: what inline code reads and writes of a world.
 *
 * A world has two sides that post work, the kernels and the host. Each side has its own state,
 * contexts and QPs, in its own memory, so that host calls make progress while kernels run. The
 * library builds them at init, in core/world/device_state.c.
 *
 *     gda_ctx --> gda_qp[pe][index] --> gda_device_state --> regions, buffer pool, mailbox
 */
#ifndef GDASHMEM_INTERNAL_BASE_STATE_H
#define GDASHMEM_INTERNAL_BASE_STATE_H

#include <gdashmem/queue.h>

enum gda_side_id {
    GDA_SIDE_KERNELS,
    GDA_SIDE_HOST,
    GDA_SIDES,
};

/*
 * A transport is a provider opened on one NIC, or on none. They are numbered from 0: the one for
 * mapped peers on this host, then those that cross the network. Keys belong to one transport.
 */
enum {
    GDA_TRANSPORT_LOCAL,
    GDA_TRANSPORT_NETWORK,
};

/*
 * A memory region (MR) of this PE, in a list that only grows. The record of a released region stays
 * in the list with no bytes until it is reused, so kernels can walk it while the host changes it.
 * The record is followed by its keys: see gda_region_key. The records of the heap and the control
 * areas stay empty, since each QP has their keys.
 */
struct gda_region {
    uint64_t base, bytes;
    struct gda_region *next;
    uint32_t symmetric; /* whether peers have a region that corresponds to this one */
    uint32_t in_gpu; /* otherwise a NIC sees a kernel's stores only after a system-scope release */
};

enum {
    GDA_LOCAL_KEY = -1,
};

/* The address and rkey of PE `pe`'s copy of a region, or for GDA_LOCAL_KEY its base and lkey. */
GDA_SHARED_FN struct gda_addr_key *gda_region_key(const struct gda_region *region, int n_pes,
                                                  unsigned transport, int pe)
{
    return (struct gda_addr_key *)(region + 1) + (transport * (unsigned)(n_pes + 1) + (pe + 1));
}

/* The calls that a message can name. */
#define GDA_OPERATIONS(X)                                                                          \
    X(GDA_OP_PUT, "put")                                                                           \
    X(GDA_OP_GET, "get")                                                                           \
    X(GDA_OP_ATOMIC, "atomic")                                                                     \
    X(GDA_OP_SIGNAL, "signal")                                                                     \
    X(GDA_OP_POST, "post")                                                                         \
    X(GDA_OP_RESERVE, "reservation")                                                               \
    X(GDA_OP_POLL, "poll")                                                                         \
    X(GDA_OP_OWN, "change of queue owner")                                                         \
    X(GDA_OP_FENCE, "fence")                                                                       \
    X(GDA_OP_QUIET, "quiet")                                                                       \
    X(GDA_OP_WAIT, "wait")                                                                         \
    X(GDA_OP_BARRIER, "barrier")                                                                   \
    X(GDA_OP_CONTEXT, "context call")                                                              \
    X(GDA_OP_COLLECTIVE, "collective")                                                             \
    X(GDA_OP_TEAM, "team call")                                                                    \
    X(GDA_OP_GET_QP, "gda_get_qp")

#define GDA_OPERATION_ID(id, name) id,
#define GDA_OPERATION_CASE(id, name)                                                               \
    case id:                                                                                       \
        return name;

typedef enum gda_operation {
    GDA_OPERATIONS(GDA_OPERATION_ID)
} gda_operation;

GDA_SHARED_FN const char *gda_operation_name(unsigned operation)
{
    switch (operation) {
        GDA_OPERATIONS(GDA_OPERATION_CASE)
    default:
        return "operation";
    }
}

struct gda_fault {
    uint32_t status; /* stored last, so that a reader sees the rest */
    uint32_t operation;
    int32_t peer; /* -1 if there is none */
    int32_t provider, queue;
    uint32_t code; /* the provider's */
    uint64_t address;
    uint64_t seen, wanted; /* for a refusal, `wanted` is the size asked for */
};

/* Pinned host memory through which a side reports errors, and the host stops its waits. */
struct gda_mailbox {
    struct gda_fault refusal, failure; /* the latest refusal, and the first failure */
    uint32_t fatal;                    /* a status that a SHMEM call could not return */
    uint32_t abort;                    /* GDA_ABORT_ bits, from the host */
    uint32_t waiting[2]; /* a long wait keeps setting the first, or in a collective the second */
};

/* Items that are taken and returned: one word for each, nonzero while it is out. */
struct gda_pool {
    uint64_t *taken;
    uint32_t count;
};

enum {
    GDA_BARRIER_RADIX = 8,
    GDA_BARRIER_ROUNDS = 7,
};

struct gda_device_state {
    struct gda_mailbox *mailbox;
    uint64_t timeout_ns; /* 0 for none */
    int32_t n_pes;
    uint32_t errors_are_fatal;

    const struct gda_region *regions;

    /* Registered buffers for fetched results and for staging. */
    struct gda_pool buffer_pool;
    char *buffers;
    uint32_t buffer_bytes;
    uint32_t side; /* a gda_side_id */

    struct gda_pool context_pool;
    struct gda_ctx *contexts; /* the pool's handles: [item][relaxed] */

    GDA_ALIGNED(128) uint64_t barrier_count; /* the world barriers that this side has entered */
    uint64_t contexts_out;
    uint64_t refusal_lock, failure_lock; /* for the mailbox; the second is never released */
    struct gda_mailbox *kernels_mailbox; /* on the host's side only */
};

enum {
    GDA_MAX_P2P = 16,
};

/*
 * Peer-to-peer (p2p) peers: up to 16 mapped PEs with consecutive numbers, which a SHMEM call
 * reaches without loading a QP. Every acquire empties a GPU's first-level cache, but not the
 * constant cache that holds the default context.
 */
struct gda_p2p_peers {
    uint64_t heap, heap_bytes;
    int32_t first;
    uint32_t count;
    uint64_t shift[GDA_MAX_P2P]; /* from an address in this PE's heap to the peer's */
};

/* A context: a choice of one QP to each peer. It never changes, so it may be copied. */
struct gda_ctx {
    struct gda_qp *queues; /* [pe][index] */
    struct gda_device_state *state;
    int32_t my_pe, n_pes;
    uint32_t qp_count;
    uint32_t stride;       /* queues for each peer: qp_count for kernels, one a NIC for the host */
    uint32_t home;         /* the index of this context's own queues */
    uint32_t network;      /* whether the job has a network transport */
    uint32_t nics;         /* the number of those transports, but at least 1 */
    uint32_t relaxed;      /* its SHMEM puts are ordered only by a fence, a quiet or their signal */
    uint32_t counted;      /* whether statistics are on */
    uint32_t partial;      /* some PE lacks this side's queues to some other */
    char *team_slots;      /* symmetric; see team_layout.h */
    uint64_t *shared_team; /* the packed form of GDA_TEAM_SHARED */
    struct gda_p2p_peers p2p;
    uint32_t *stray_call; /* without a world only; see preinit.h */
};

#endif
