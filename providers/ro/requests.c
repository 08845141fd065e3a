/* The requester's side: watches doorbells, packs requests into packets, and completes them. */
#include "device.h"
#include "proxy.h"

enum {
    WATCH_NS = 1000 * 1000,
    DIRECT_MIN = 64 << 10, /* below this, a second message costs more than two copies */
    DIRECT_MAX = 4 << 20,  /* the peer's other queues wait behind a piece */
    PIECE_MIN = 4096,
    /* What a request and its mark take in a packet or its reply, apart from their data. */
    OVERHEAD = 2 * sizeof(struct ro_record) + sizeof(struct gda_wqe),
};

static void publish(const struct ro_queue *queue)
{
    __atomic_store_n(queue->cq, queue->completed | (uint64_t)queue->error << GDA_RO_ERROR_SHIFT,
                     __ATOMIC_RELEASE);
}

static void fail_queue(struct ro_queue *queue, enum ro_error error)
{
    if (!queue->error)
        queue->error = (uint16_t)error;
    publish(queue);
}

void ro_fail_peer(struct ro_proxy *proxy, int pe, enum ro_error error)
{
    for (struct ro_set **set = proxy->sets; set < proxy->sets + RO_SETS; set++)
        for (unsigned i = 0; *set && i < (*set)->count; i++)
            if ((*set)->queues[i].pe == pe)
                fail_queue(&(*set)->queues[i], error);
}

void ro_complete(struct ro_proxy *proxy, int pe, const struct ro_record *mark)
{
    struct ro_set *set = mark->key < RO_SETS ? proxy->sets[mark->key] : NULL;
    struct ro_queue *queue = set && mark->bytes < set->count ? &set->queues[mark->bytes] : NULL;

    if (queue && queue->pe == pe && !queue->error) {
        queue->completed = mark->address;
        publish(queue);
    }
}

static void read_doorbells(struct ro_proxy *proxy, struct ro_set *set, unsigned group)
{
    for (unsigned i = group * RO_GROUP; i < (group + 1) * RO_GROUP && i < set->count; i++) {
        uint64_t rung = __atomic_load_n(&set->doorbells[i], __ATOMIC_ACQUIRE);
        struct ro_queue *queue = &set->queues[i];

        if (rung <= queue->rung)
            continue;
        if (queue->taken == queue->rung)
            TAILQ_INSERT_TAIL(&proxy->backlog, queue, link);
        queue->rung = rung;
    }
}

/* A doorbell can become visible long after its hint, so each pass also reads one group in turn. */
static void watch(struct ro_proxy *proxy, struct ro_set *set)
{
    set->sweep = (set->sweep + 1) % set->groups;
    for (unsigned group = 0; group < set->groups; group++) {
        if (__atomic_load_n(&set->hints[group], __ATOMIC_RELAXED)) {
            __atomic_store_n(&set->hints[group], 0, __ATOMIC_SEQ_CST);
            set->watched_until[group] = proxy->now + WATCH_NS;
        }
        if (set->watched_until[group] > proxy->now || group == set->sweep)
            read_doorbells(proxy, set, group);
    }
}

static size_t room_in(const struct ro_packet *packet)
{
    size_t used =
        packet->header->bytes > packet->answer_bytes ? packet->header->bytes : packet->answer_bytes;

    return used + OVERHEAD < RO_PACKET_BYTES ? RO_PACKET_BYTES - OVERHEAD - used : 0;
}

static void *add(struct ro_packet *packet, unsigned kind, unsigned key, uint64_t address,
                 size_t bytes)
{
    packet->answer_bytes += ro_answer_bytes(kind, bytes);
    return ro_append(packet, (struct ro_record){kind, key, (uint32_t)bytes, address});
}

/* Packs the next piece of a write or a read. False if the packet can take none. */
static bool pack_piece(struct ro_proxy *proxy, struct ro_queue *queue, struct ro_packet *packet,
                       const struct gda_wqe *wqe, const struct ro_region *region)
{
    uint64_t local = wqe->local + queue->offset, remote = wqe->remote + queue->offset;
    size_t left = wqe->bytes - queue->offset;
    bool reads = wqe->opcode == GDA_WR_READ;
    bool direct = left >= DIRECT_MIN && wqe->lkey & wqe->rkey & RO_KEY_DIRECT &&
                  queue->pe != proxy->env->my_pe;
    size_t limit = direct ? DIRECT_MAX : room_in(packet);
    /* Pieces end between words, so that none is torn. */
    size_t bytes = left <= limit ? left : limit - (remote + limit) % 64;

    if (direct ? packet->has_payload : left > limit && limit < PIECE_MIN)
        return false;
    if (direct) {
        ro_prepare_access(proxy, region);
        add(packet, reads ? RO_DIRECT_READ : RO_DIRECT_WRITE, wqe->rkey, remote, bytes);
        packet->has_payload = true;
        packet->payload.data = (void *)local;
        packet->payload.bytes = bytes;
        packet->payload.lane = reads ? RO_FETCHED : RO_WRITTEN;
    } else if (reads) {
        *(struct gda_addr_key *)add(packet, RO_READ, wqe->rkey, remote, bytes) =
            (struct gda_addr_key){local, wqe->lkey};
    } else {
        ro_load(proxy, region, add(packet, RO_WRITE, wqe->rkey, remote, bytes), local, bytes);
    }
    queue->offset += (uint32_t)bytes;
    return true;
}

static bool is_well_formed(const struct gda_wqe *wqe)
{
    if (gda_opcode_is_atomic(wqe->opcode))
        return wqe->opcode <= GDA_WR_MASKED_COMPARE_SWAP && (wqe->bytes == 4 || wqe->bytes == 8);
    return wqe->opcode != GDA_WR_WRITE_INLINE || wqe->bytes <= GDA_MAX_INLINE;
}

/* True once the whole request is packed. */
static bool pack(struct ro_proxy *proxy, struct ro_queue *queue, struct ro_packet *packet,
                 const struct gda_wqe *wqe)
{
    bool atomic = gda_opcode_is_atomic(wqe->opcode);
    bool uses_memory = atomic ? wqe->local != 0 : wqe->opcode != GDA_WR_WRITE_INLINE && wqe->bytes;
    unsigned access = gda_opcode_fetches(wqe->opcode) ? GDA_ACCESS_LOCAL_WRITE : 0;
    const struct ro_region *region =
        uses_memory ? ro_find_region(proxy, wqe->lkey, wqe->local, wqe->bytes, access) : NULL;

    if (!is_well_formed(wqe) || (uses_memory && !region)) {
        fail_queue(queue, is_well_formed(wqe) ? RO_BAD_LOCAL_MEMORY : RO_BAD_REQUEST);
        return false;
    }
    if (atomic) {
        *(struct gda_wqe *)add(packet, RO_ATOMIC, wqe->rkey, wqe->remote, wqe->bytes) = *wqe;
    } else if (uses_memory) {
        if (!pack_piece(proxy, queue, packet, wqe, region) || queue->offset < wqe->bytes)
            return false;
    } else if (wqe->bytes) {
        /* There is always room for all 16 bytes. */
        memcpy(add(packet, RO_WRITE, wqe->rkey, wqe->remote, wqe->bytes),
               (const char *)wqe + offsetof(struct gda_wqe, operand), GDA_MAX_INLINE);
    }
    if (uses_memory && gda_opcode_fetches(wqe->opcode))
        queue->last_fetch = queue->taken + 1;
    return true;
}

static const struct gda_wqe *next_request(const struct ro_queue *queue)
{
    const struct gda_wqe *wqe = &queue->ring[queue->taken & (queue->depth - 1)];

    if (queue->taken == queue->rung || queue->error)
        return NULL;
    /* The peer keeps the order. Only a write whose source may be an earlier result must wait. */
    if (wqe->flags & GDA_WR_FENCE && wqe->opcode == GDA_WR_WRITE &&
        queue->last_fetch > queue->completed)
        return NULL;
    return wqe;
}

static struct ro_packet *packet_for(struct ro_proxy *proxy, int pe)
{
    struct ro_peer *peer = &proxy->peers[pe];

    if (!peer->filling && peer->opened[RO_REQUESTS] - peer->served[RO_REPLIES] < RO_WINDOW &&
        peer->opened[RO_REQUESTS] == peer->sent[RO_REQUESTS])
        peer->filling = ro_open_packet(proxy, pe, RO_REQUESTS);
    return peer->filling;
}

/* Whether it took anything. */
static bool take_from(struct ro_proxy *proxy, struct ro_queue *queue)
{
    struct ro_packet *packet = next_request(queue) ? packet_for(proxy, queue->pe) : NULL;
    uint64_t first = queue->taken;
    uint32_t offset = queue->offset;
    const struct gda_wqe *wqe;

    while (packet && room_in(packet) && (wqe = next_request(queue)) &&
           pack(proxy, queue, packet, wqe)) {
        queue->taken++;
        queue->offset = 0;
    }
    if (queue->taken != first)
        add(packet, RO_MARK, queue->set, queue->taken, queue->index);
    return queue->taken != first || queue->offset != offset;
}

/* Fills at most one packet for each peer. QPs that were served move to the backlog's end. */
void ro_take_requests(struct ro_proxy *proxy)
{
    TAILQ_HEAD(, ro_queue) served = TAILQ_HEAD_INITIALIZER(served);

    for (unsigned set = 0; set < RO_SETS; set++)
        if (proxy->sets[set])
            watch(proxy, proxy->sets[set]);

    for (struct ro_queue *queue = TAILQ_FIRST(&proxy->backlog), *next; queue; queue = next) {
        next = TAILQ_NEXT(queue, link);
        if (!take_from(proxy, queue) && !queue->error)
            continue;
        proxy->was_busy = true;
        TAILQ_REMOVE(&proxy->backlog, queue, link);
        if (queue->error)
            queue->taken = queue->rung;
        if (queue->taken != queue->rung)
            TAILQ_INSERT_TAIL(&served, queue, link);
    }
    TAILQ_CONCAT(&proxy->backlog, &served, link);

    for (unsigned i = RO_FIRST_REQUEST; i < RO_FIRST_REPLY; i++) {
        if (proxy->packets[i].state == RO_FILLING) {
            proxy->peers[proxy->packets[i].message->pe].filling = NULL;
            ro_seal_packet(proxy, &proxy->packets[i]);
        }
    }
}
