/*
 * A queue pair (QP) as the engine and a provider's data path both see it. Users treat it as opaque.
 *
 * A QP has a send queue: a ring of `depth` slots, of which a work queue entry (WQE) takes one to
 * three. The poster fills slots and rings a doorbell. The NIC then writes a completion entry (CQE)
 * for each signalled WQE, which also completes all WQEs before it. Slots are numbered by 64-bit
 * counters that never wrap:
 *
 *     completed <= rung (in `ringers`) <= reserved
 */
#ifndef GDASHMEM_QUEUE_H
#define GDASHMEM_QUEUE_H

#include <gdashmem/platform.h>

enum {
    GDA_MIN_DEPTH = 64,    /* one word of the bitmap */
    GDA_MAX_DEPTH = 16384, /* far enough below 2^16 for a NIC's counter to be unambiguous */
    GDA_MAX_MESSAGE = 1 << 30,
};

/* Bits of gda_qp.caps. */
enum {
    GDA_CAP_ATOMIC32 = 1 << 0,
    GDA_CAP_MASKED_ATOMICS = 1 << 1,
    GDA_CAP_SWAPPED_FETCH32 = 1 << 2, /* a fetched word lands in big-endian order */
    GDA_CAP_SWAPPED_FETCH64 = 1 << 3,
    GDA_CAP_DEVICE_MEMORY = 1 << 4,   /* the rings and the heap are in the poster's own GPU */
    GDA_CAP_FOREIGN_ATOMICS = 1 << 5, /* set by the core: atomics must take `atomic_qp` */
    GDA_CAP_NEEDS_FLUSH = 1 << 6,     /* kernels can see this NIC's writes out of order */
    GDA_CAP_BARE_DOORBELL = 1 << 12,  /* ring_sq_db has no release of its own */
    GDA_CAP_REORDERS = 1 << 13, /* honours GDA_WR_RELAXED, unless a WQE has the fence flag too */
    GDA_CAP_COUNTED = 1 << 14,  /* set by the core: keep gda_qp.counts */
    GDA_CAP_DB_NEEDS_NO_ACQUIRE = 1 << 15, /* the provider makes any acquire that it needs */
    GDA_CAP_UNCONNECTED = 1 << 16,    /* set by the core: a placeholder, which refuses all work */
    GDA_CAP_STORES_SIGNALS = 1 << 17, /* set by the core: a signal that is set skips `atomic_qp` */
    GDA_CAP_READS_BACK = 1 << 18,  /* set by the core: one of several NICs; see queue/read_back.h */
    GDA_CAP_FURTHER_NIC = 1 << 19, /* set by the core: not the first, so atomics take `atomic_qp` */
    GDA_CAP_OWNED = 1 << 20,       /* set with `owner`: a post has `caps` in a register anyway */
};

/* An address in a memory region, with the region's lkey or rkey. */
struct gda_addr_key {
    uint64_t address;
    uint32_t key;
};

/* A work request, checked and with its keys looked up: what a provider encodes. */
struct gda_wqe {
    uint16_t opcode; /* gda_opcode */
    uint16_t flags;  /* GDA_WR_SIGNALED, GDA_WR_FENCE; GDA_WR_RELAXED may be ignored */
    uint32_t bytes;  /* a write may have none, and then has no valid keys */
    uint32_t rkey, lkey;
    uint64_t remote, local;
    uint64_t operand; /* add or swap; or inline bytes 0 to 7 */
    uint64_t compare; /* or inline bytes 8 to 15 */
    uint64_t mask;    /* the bits to swap, or the top bit of each field to add */
    uint64_t compare_mask;
};

/* The engine passes poll_cq what it knows, and the provider moves it forward. */
struct gda_progress {
    uint64_t completed; /* every slot below this is done */
    uint64_t cursor;    /* the next entry to read, for a provider with ring_cq_db */
    uint32_t error;     /* the provider's code for a failed request: 24 bits, not 0 */
};

enum gda_count {
    GDA_COUNT_OPERATIONS,
    GDA_COUNT_BYTES,
    GDA_COUNT_DOORBELLS,
    GDA_COUNT_WAITS_FOR_ROOM,
    GDA_COUNT_STAGED,
    GDA_COUNTS,
};

enum {
    GDA_OWNER_NONE,
    GDA_OWNER_GROUP, /* takes the engine, with lighter fences */
    GDA_OWNER_WAVE,
    GDA_OWNER_THREAD,
};

struct gda_device_state;

/*
 * A QP to one peer, in its poster's memory. Each group of contended fields has a cache line to
 * itself.
 */
struct gda_qp {
    /* Fixed at init, and read by every call. */
    uint64_t heap, heap_bytes; /* the program's part, without the control area */
    uint64_t remote_heap;
    uint32_t provider;
    uint32_t caps;
    uint32_t lkey, rkey; /* for the heap */
    uint32_t depth;      /* slots, a power of two */
    uint32_t max_message;
    uint64_t *marks; /* a bit for each slot, flipped when it is published */
    uint32_t owner;  /* changes only while nobody posts */
    int32_t pe;
    uint64_t hardware[12]; /* for the provider: rings, doorbells, QP number */

    /* Fixed at init. */
    void *cq; /* all the memory that poll_cq reads; the host polls a copy of a kernel's */
    uint32_t cq_bytes;
    uint32_t index; /* among this peer's queues */
    union {
        uint32_t transport; /* GDA_TRANSPORT_LOCAL, or GDA_TRANSPORT_NETWORK plus its NIC */
        uint32_t path;      /* its earlier name */
    };
    uint32_t buffer_key;
    uint64_t sink;          /* where unwanted results of atomics go */
    uint64_t control_shift; /* from this side's control area to the peer's */
    uint32_t control_rkey;
    struct gda_device_state *state;
    struct gda_qp *atomic_qp;
    struct gda_qp *loopback_qp;      /* a network queue that leads to this PE, for flushes */
    struct gda_qp *next_loopback_qp; /* of that queue: the next NIC's, or null */

    /* Set by the host as regions are added. See internal/base/mr_layout.h. */
    GDA_ALIGNED(16) uint64_t mr_table; /* its distance from `no_regions` */
    uint32_t mr_mask;

    GDA_ALIGNED(128) uint64_t reserved;

    GDA_ALIGNED(128) uint64_t ringers;      /* see internal/queue/ring_state.h */
    GDA_ALIGNED(32) uint64_t no_regions[8]; /* zeros: the table of regions until there is one */

    GDA_ALIGNED(128) uint64_t last_fetch; /* the end of the latest read or atomic */
    uint64_t deferred;  /* the end of the latest post that may have left its slots unrung */
    uint64_t flushed;   /* with GDA_CAP_NEEDS_FLUSH: results of slots below this are visible */
    uint64_t read_back; /* with GDA_CAP_READS_BACK: the end of the latest read-back */

    GDA_ALIGNED(128) uint64_t completed;
    uint64_t failure;     /* a gda_status; once set, the queue takes no more work */
    uint64_t fence_until; /* requests carry the fence flag until this has completed */
    uint64_t polling;     /* a lock, where a CQ has one poller at a time */
    uint64_t cq_cursor;

    GDA_ALIGNED(128) uint64_t counts[GDA_COUNTS];
};

GDA_SHARED_FN bool gda_opcode_is_atomic(unsigned opcode)
{
    return opcode >= GDA_WR_FETCH_ADD;
}

/* Whether the responder sends data back, so that a later write could overtake it. */
GDA_SHARED_FN bool gda_opcode_fetches(unsigned opcode)
{
    return opcode >= GDA_WR_READ;
}

/* What an atomic leaves in a word that held `old`. Only the low `bytes` bytes count. */
GDA_SHARED_FN uint64_t gda_atomic_outcome(const struct gda_wqe *wqe, uint64_t old)
{
    uint64_t width = ~(uint64_t)0 >> (64 - 8 * wqe->bytes);

    switch (wqe->opcode) {
    case GDA_WR_FETCH_ADD:
        return (old + wqe->operand) & width;
    case GDA_WR_COMPARE_SWAP:
        return ((old ^ wqe->compare) & width ? old : wqe->operand) & width;
    case GDA_WR_MASKED_FETCH_ADD:
        /* Add without the fields' top bits, so that no carry leaves a field. */
        return (((old & ~wqe->mask) + (wqe->operand & ~wqe->mask)) ^
                ((old ^ wqe->operand) & wqe->mask)) &
               width;
    default:
        if ((old ^ wqe->compare) & wqe->compare_mask & width)
            return old & width;
        return ((old & ~wqe->mask) | (wqe->operand & wqe->mask)) & width;
    }
}

/*
 * The data path of a provider, as X(result, name, parameters, arguments). A provider named N
 * defines each as gda_N_name in its device.h. `qp` may be a copy, of which only the fields that are
 * fixed at init count.
 *
 * wqe_slots    how many slots a request takes: at most 3
 * fill_wqe     encodes a request at `slot`. If it is signalled, so is its last slot
 * ring_sq_db   announces slots [from, to), which are filled and released. One caller at a time
 * poll_cq      reads completions. It changes nothing, and reads only `qp` and `qp->cq`
 * ring_cq_db   returns entries below `cursor`. Optional: without it, pollers need no lock
 */
#define GDA_PRIMITIVES(X)                                                                          \
    X(unsigned, wqe_slots, (const struct gda_wqe *wqe), (wqe))                                     \
    X(void, fill_wqe, (const gda_qp *qp, uint64_t slot, const struct gda_wqe *wqe),                \
      (qp, slot, wqe))                                                                             \
    X(void, ring_sq_db, (const gda_qp *qp, uint64_t from, uint64_t to), (qp, from, to))            \
    X(void, poll_cq, (const gda_qp *qp, struct gda_progress *progress), (qp, progress))            \
    X(void, ring_cq_db, (const gda_qp *qp, uint64_t cursor), (qp, cursor))

/*
 * Coarse operations are optional, and bypass the send queue: a provider that maps the peer's memory
 * does them with loads and stores. Each has finished when it returns, and the caller adds the
 * fences. `size` threads share a copy, and `rank` is the caller's place among them.
 */
#define GDA_COARSE_OPERATIONS(X)                                                                   \
    X(gda_status, write,                                                                           \
      (struct gda_addr_key remote, const void *local, size_t bytes, unsigned rank, unsigned size), \
      (remote, local, bytes, rank, size))                                                          \
    X(gda_status, read,                                                                            \
      (struct gda_addr_key remote, void *local, size_t bytes, unsigned rank, unsigned size),       \
      (remote, local, bytes, rank, size))                                                          \
    X(gda_status, write_value, (struct gda_addr_key remote, unsigned bytes, uint64_t value),       \
      (remote, bytes, value))                                                                      \
    X(gda_status, read_value, (struct gda_addr_key remote, unsigned bytes, uint64_t *value),       \
      (remote, bytes, value))                                                                      \
    X(gda_status, atomic, (const struct gda_wqe *wqe, uint64_t *old), (wqe, old))

#define GDA_DATA_PATH(X) GDA_PRIMITIVES(X) GDA_COARSE_OPERATIONS(X)

/* Earlier names in the provider contract. */
#define gda_span gda_addr_key
#define gda_card gda_exchange_blob
#define GDA_CAP_BLIND_RINGER GDA_CAP_DB_NEEDS_NO_ACQUIRE
#define GDA_PATH_LOCAL GDA_TRANSPORT_LOCAL
#define GDA_PATH_NETWORK GDA_TRANSPORT_NETWORK

#endif
