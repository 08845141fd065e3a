/*
 * The proxy: one thread for each world, which does in software what a NIC would do. Each pass of it
 *
 *   1. polls the netmod for finished sends and receives (packets.c);
 *   2. runs the peers' requests that have arrived, and applies the replies to its own (service.c);
 *   3. takes new WQEs from the QPs, and packs them into one packet for each peer (requests.c);
 *   4. sends the packets that are ready, and posts receives for the free ones (packets.c).
 *
 * wire.h has the packets' format. Registered memory is accessed only through memory.c.
 */
#ifndef PROVIDERS_RO_PROXY_H
#define PROVIDERS_RO_PROXY_H

#include "netmod.h"
#include "wire.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

enum {
    RO_WINDOW = 8, /* unanswered packets to one peer */

    /* The pool of packets has three parts: outgoing requests, outgoing replies, and receives. */
    RO_FIRST_REQUEST = 0,
    RO_FIRST_REPLY = 16,
    RO_FIRST_INCOMING = 24, /* half for each lane */
    RO_PACKETS = 40,

    RO_SETS = 2,   /* of QPs: the kernels' and the host's */
    RO_GROUP = 64, /* queues that share a hint */
};

GDA_STATIC_ASSERT(2 * RO_PACKETS <= GDA_MAX_TRANSFERS, "a packet has two transfers");

/*
 * An outgoing packet goes FREE, FILLING, STAGING, READY, RELEASING, and an incoming one FREE,
 * POSTED, ARRIVED, RELEASING. A packet that this PE sends to itself goes from READY to ARRIVED.
 */
enum ro_state {
    RO_FREE,
    RO_FILLING,
    RO_STAGING, /* until the copies into it are done */
    RO_READY,
    RO_RELEASING, /* until its transfers, and the copies out of it, are done */
    RO_POSTED,    /* as a receive */
    RO_ARRIVED,
};

struct ro_packet {
    struct gda_transfer *message; /* first_message, or a spare */
    struct gda_transfer first_message;
    struct gda_transfer payload; /* of its direct record */
    struct ro_header *header;
    enum ro_state state;
    unsigned transfers; /* under way */
    bool is_copied;     /* a copy out of it may be under way */
    bool has_payload;
    size_t answer_bytes; /* the size that the reply to these requests can reach */

    /* While it is served. */
    size_t cursor; /* the offset of the next record */
    struct ro_packet *reply;
};

struct ro_peer {
    /* The next sequence numbers, by lane. A reply has the number of its request. */
    uint32_t opened[RO_PACKET_LANES], sent[RO_PACKET_LANES], served[RO_PACKET_LANES];
    uint32_t refusal; /* an ro_error; once set, its requests are no longer run */
    bool is_lost;
    uint64_t token;
    struct ro_packet *filling; /* the request packet that this pass is filling for it */
};

/* The proxy's side of a QP. Slots count up for ever: completed <= taken <= rung. */
struct ro_queue {
    const struct gda_wqe *ring;
    uint64_t *cq;
    uint64_t rung, taken, completed; /* by the doorbell, packed, and answered */
    uint64_t last_fetch;             /* the end of the latest request with a result */
    uint32_t offset;                 /* how much of the request at `taken` has gone */
    uint32_t depth, index;
    int pe;
    uint16_t set, error;
    TAILQ_ENTRY(ro_queue) link; /* in the backlog, while `taken` is below `rung` */
};

/*
 * The QPs of one side. Reading every doorbell in each pass would not scale, so a poster also sets a
 * hint byte for the QP's group, and the proxy then watches that group for a while.
 */
struct ro_set {
    unsigned count, groups;
    unsigned sweep; /* the group that is read even without a hint */
    struct ro_queue *queues;
    uint64_t *watched_until; /* by group */

    /* Pages that the posters map. */
    void *pages;
    size_t bytes;
    bool is_mapped;
    uint8_t *hints;
    uint64_t *doorbells;
};

/* Replaces a packet's transfer to a lost peer, which the netmod may never give back. */
struct ro_spare {
    struct gda_transfer transfer;
    struct ro_spare *next;
};

/* An MR. */
struct ro_region {
    uint64_t base, bytes;
    uint32_t key;
    uint8_t access; /* GDA_ACCESS_ flags */
    bool in_use, on_gpu;
};

struct ro_proxy {
    const struct gda_provider_env *env;
    const struct gda_netmod_ops *netmod; /* null in a job of one PE */
    void *link;                          /* the netmod's */

    pthread_t thread;
    bool is_running;
    atomic_bool must_stop;
    atomic_uint visitors; /* other threads that wait for the lock */
    pthread_mutex_t lock; /* on all that follows; the thread holds it for a pass */

    uint64_t now;
    bool was_busy; /* in this pass */
    bool endpoint_failed;
    struct ro_peer *peers;
    struct ro_set *sets[RO_SETS];
    TAILQ_HEAD(, ro_queue) backlog;
    struct ro_region *regions; /* RO_REGIONS of them */
    unsigned next_region;      /* they are taken in turn, so that a key is seldom used again */
    struct ro_packet packets[RO_PACKETS];
    struct ro_spare *spares;

    char *pages;        /* the packets' bytes, and then a page for `word` */
    char *mapped_pages; /* the same for the GPU; null until they are pinned */

    struct gda_dma *dma; /* all copies to and from the GPU, in order; null on the cpu device */
    bool knows_gpu, is_copying, copy_failed;

    /* A cached word of GPU memory, so that consecutive atomics on it share one load and store. */
    struct {
        uint64_t address, loaded, value;
        unsigned bytes;  /* 0 for none */
        uint64_t *spare; /* pinned, for the copy back */
    } word;
};

#define RO_POOL_BYTES ((size_t)RO_PACKETS * RO_PACKET_BYTES + 4096)

/* Adds a record, for which there is room. Returns the place of what follows it. */
static inline void *ro_append(struct ro_packet *packet, struct ro_record record)
{
    struct ro_record *at = (struct ro_record *)((char *)packet->header + packet->header->bytes);

    *at = record;
    packet->header->bytes += (uint32_t)ro_record_bytes(record.kind, record.bytes);
    return at + 1;
}

/* proxy.c. Other threads lock the proxy with ro_enter before they touch it. */
gda_status ro_start(struct ro_proxy *proxy);
void ro_stop(struct ro_proxy *proxy);
void ro_enter(struct ro_proxy *proxy);
void ro_leave(struct ro_proxy *proxy);

/* packets.c. ro_open_packet returns null if no packet is free. */
void ro_init_packets(struct ro_proxy *proxy);
struct ro_packet *ro_open_packet(struct ro_proxy *proxy, int pe, enum ro_lane lane);
void ro_seal_packet(struct ro_proxy *proxy, struct ro_packet *packet);
void ro_start_payload(struct ro_proxy *proxy, struct ro_packet *packet, bool sends);
void ro_lose_peer(struct ro_proxy *proxy, int pe);
void ro_poll_netmod(struct ro_proxy *proxy);
void ro_move_packets(struct ro_proxy *proxy);

/* requests.c */
void ro_take_requests(struct ro_proxy *proxy);
void ro_complete(struct ro_proxy *proxy, int pe, const struct ro_record *mark);
void ro_fail_peer(struct ro_proxy *proxy, int pe, enum ro_error error);

/* service.c */
void ro_serve_packets(struct ro_proxy *proxy);

/* regions.c. ro_find_region gives null unless the key covers the bytes and allows `access`. */
gda_status ro_register_region(void *self, const struct gda_memory *memory, unsigned access,
                              void **registration, uint32_t *lkey, struct gda_exchange_blob *blob);
void ro_deregister_region(void *self, void *registration);

static inline const struct ro_region *ro_find_region(const struct ro_proxy *proxy, unsigned key,
                                                     uint64_t address, size_t bytes,
                                                     unsigned access)
{
    const struct ro_region *region = &proxy->regions[key % RO_REGIONS];
    bool fits = bytes <= region->bytes && address - region->base <= region->bytes - bytes;
    bool allows = (region->access & access) == access;

    return region->in_use && region->key == key && fits && allows ? region : NULL;
}

/* memory.c. A copy to or from the GPU is done after the next ro_settle. */
/* Orders an access after the earlier ones. A netmod that takes GPU memory needs it too. */
void ro_prepare_access(struct ro_proxy *proxy, const struct ro_region *region);
void ro_load(struct ro_proxy *proxy, const struct ro_region *region, void *to, uint64_t from,
             size_t bytes);
void ro_store(struct ro_proxy *proxy, const struct ro_region *region, uint64_t to, const void *from,
              size_t bytes);
uint64_t ro_update(struct ro_proxy *proxy, const struct ro_region *region, struct gda_wqe *wqe);
void ro_write_back(struct ro_proxy *proxy);
void ro_settle(struct ro_proxy *proxy);

#endif
