/*
 * The responder half of an RC QP: it checks each request packet, executes it and answers it.
 * Atomics are atomic only against this NIC's own.
 *
 * With a seed it reorders as far as hardware may, by keeping packets in the QP's deferred list:
 *
 *   - reads and atomics are always deferred, so later writes can pass them;
 *   - with adaptive routing some writes are deferred too, so later writes can pass those;
 *   - the list runs in order, so a read or an atomic never passes anything;
 *   - a write in strong order first runs the list, so it passes nothing either;
 *   - a write is answered before it lands (posted.h), so another NIC's requests can pass it;
 *   - an atomic that waits at another NIC runs between this one's read and its write.
 */
#include "nic.h"

#include "posted.h"
#include "traffic.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_LATENESS_NS = 500 * 1000, /* of a write that a later one has passed */
};

struct sim_deferred {
    struct sim_packet packet;
    STAILQ_ENTRY(sim_deferred) link;
    char payload[];
};

static void *respond(const struct sim_packet *request, enum ibv_wc_status status,
                     uint32_t payload_bytes, uint64_t old)
{
    return sim_fabric_send((struct sim_packet){
        .payload_bytes = payload_bytes,
        .operation = SIM_RESPONSE,
        .from_port = request->to_port,
        .to_port = request->from_port,
        .to_queue = request->from_queue,
        .status = status,
        .request = request->request,
        .offset = request->offset,
        .atomic.operand = old,
    });
}

/* A masked fetch-add, bit by bit: no carry leaves a bit that is set in the mask. */
static uint64_t add_in_fields(uint64_t old, const struct sim_atomic *atomic)
{
    uint64_t sum = 0, carry = 0;

    for (unsigned bit = 0; bit < 64; bit++) {
        uint64_t column = (old >> bit & 1) + (atomic->operand >> bit & 1) + carry;

        sum |= (column & 1) << bit;
        carry = atomic->mask >> bit & 1 ? 0 : column >> 1;
    }
    return sum;
}

static void execute(const struct sim_queue *queue, const struct sim_packet *packet,
                    const void *payload);

/* Runs the atomics on the same word that are next in line on the QPs of other NICs. */
static void run_rival_atomics(const struct sim_queue *queue, const struct sim_packet *packet)
{
    static bool is_running;

    if (is_running || !sim_has_several_nics())
        return;
    is_running = true;
    for (struct sim_queue *other = NULL; (other = sim_next_awake(other));) {
        struct sim_deferred *rival = STAILQ_FIRST(&other->deferred);

        if (other->device != queue->device && rival && rival->packet.operation >= SIM_FETCH_ADD &&
            rival->packet.address / 8 == packet->address / 8) {
            STAILQ_REMOVE_HEAD(&other->deferred, link);
            execute(other, &rival->packet, NULL);
            free(rival);
        }
    }
    is_running = false;
}

static uint64_t run_atomic(const struct sim_queue *queue, const struct sim_packet *packet,
                           const struct sim_pinned *memory, uint64_t offset)
{
    const struct sim_atomic *atomic = &packet->atomic;
    uint64_t old = 0, value;

    sim_dma_read(memory, offset, &old, packet->bytes);
    run_rival_atomics(queue, packet);
    if (packet->operation == SIM_FETCH_ADD)
        value = add_in_fields(old, atomic);
    else if ((old & atomic->compare_mask) == (atomic->compare & atomic->compare_mask))
        value = (atomic->operand & atomic->mask) | (old & ~atomic->mask);
    else
        return old;
    sim_dma_write(memory, offset, &value, packet->bytes);
    return old;
}

/*
 * The bytes of one write may land in any order, so a seed writes the tail first. Aligned 8-byte
 * words are never split.
 */
static void run_write(const struct sim_queue *queue, const struct sim_packet *packet,
                      const struct sim_pinned *memory, uint64_t offset, const char *payload)
{
    uint64_t cut = (packet->address + sim_random(packet->bytes)) & ~(uint64_t)7;
    size_t head = cut > packet->address ? cut - packet->address : 0;

    sim_post_write(queue->device, memory, offset + head, payload + head, packet->bytes - head);
    if (head)
        sim_post_write(queue->device, memory, offset, payload, head);
}

static enum ibv_wc_status check(const struct sim_queue *queue, const struct sim_packet *packet,
                                const struct sim_region **region)
{
    unsigned access = packet->operation == SIM_WRITE  ? IBV_ACCESS_REMOTE_WRITE
                      : packet->operation == SIM_READ ? IBV_ACCESS_REMOTE_READ
                                                      : IBV_ACCESS_REMOTE_ATOMIC;
    uint64_t start = packet->address - packet->offset;

    /* Hardware would drop these, and the sender would run out of retries. */
    if (!queue || (queue->state != IBV_QPS_RTR && queue->state != IBV_QPS_RTS))
        return IBV_WC_RETRY_EXC_ERR;
    if (queue->peer_port != packet->from_port || queue->peer_number != packet->from_queue)
        return sim_violation(queue, IBV_WC_RETRY_EXC_ERR,
                             "it is not connected to queue %#x of port %u", packet->from_queue,
                             packet->from_port);
    if (queue->receive_psn != packet->first_psn)
        return sim_violation(queue, IBV_WC_RETRY_EXC_ERR, "the two ends start at different PSNs");

    if (!(queue->access & access))
        return sim_violation(queue, IBV_WC_REM_INV_REQ_ERR, "it does not allow this operation");
    if (access == IBV_ACCESS_REMOTE_ATOMIC && packet->address % packet->bytes)
        return sim_violation(queue, IBV_WC_REM_INV_REQ_ERR,
                             "an atomic at %#" PRIx64 " is misaligned", packet->address);
    /* A request's first packet names its whole range, so one that overruns touches nothing. */
    *region = sim_region_check(queue->pd, packet->key, start, packet->message_bytes, access);
    if (packet->bytes && !*region)
        return sim_violation(
            queue, IBV_WC_REM_ACCESS_ERR,
            "rkey %#x does not open the %" PRIu64 " bytes at %#" PRIx64 ": %s", packet->key,
            packet->message_bytes, start,
            sim_region_objection(queue->pd, packet->key, start, packet->message_bytes, access));
    return IBV_WC_SUCCESS;
}

static void execute(const struct sim_queue *queue, const struct sim_packet *packet,
                    const void *payload)
{
    const struct sim_region *region = NULL;
    enum ibv_wc_status status = check(queue, packet, &region);
    uint64_t offset = region ? packet->address - region->iova : 0;

    if (!status && packet->bytes && packet->operation != SIM_WRITE)
        sim_push_writes(queue->device);
    if (status || !packet->bytes) {
        respond(packet, status, 0, 0);
    } else if (packet->operation == SIM_WRITE) {
        run_write(queue, packet, &region->memory, offset, payload);
        respond(packet, status, 0, 0);
    } else if (packet->operation == SIM_READ) {
        sim_dma_read(&region->memory, offset, respond(packet, status, packet->bytes, 0),
                     packet->bytes);
    } else {
        respond(packet, status, 0, run_atomic(queue, packet, &region->memory, offset));
    }
}

static void defer(struct sim_queue *queue, const struct sim_packet *packet, const void *payload)
{
    struct sim_deferred *deferred = sim_allocate(sizeof(*deferred) + packet->payload_bytes);

    deferred->packet = *packet;
    memcpy(deferred->payload, payload, packet->payload_bytes);
    STAILQ_INSERT_TAIL(&queue->deferred, deferred, link);
    sim_queue_wake(queue, false);
}

static void take_write(struct sim_queue *queue, const struct sim_packet *packet,
                       const void *payload)
{
    bool out_of_order = packet->adaptive_routing || queue->adaptive_routing;

    if (packet->strong_order)
        sim_run_deferred(queue);
    if (out_of_order && sim_random(2)) {
        defer(queue, packet, payload);
        return;
    }
    /* Delay the packets that this one passes, so that a program can notice. */
    if (out_of_order && !STAILQ_EMPTY(&queue->deferred))
        queue->asleep_until = sim_now_ns() + sim_random(MAX_LATENESS_NS);
    execute(queue, packet, payload);
}

void sim_take_request(struct sim_queue *queue, const struct sim_packet *packet, const void *payload)
{
    if (!queue || !sim_settings.seed)
        execute(queue, packet, payload);
    else if (packet->operation == SIM_WRITE)
        take_write(queue, packet, payload);
    else
        defer(queue, packet, payload);
}

void sim_run_deferred(struct sim_queue *queue)
{
    for (struct sim_deferred *deferred = STAILQ_FIRST(&queue->deferred), *next; deferred;
         deferred = next) {
        next = STAILQ_NEXT(deferred, link);
        if (queue->state != IBV_QPS_RESET)
            execute(queue, &deferred->packet, deferred->payload);
        free(deferred);
    }
    STAILQ_INIT(&queue->deferred);
}
