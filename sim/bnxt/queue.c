/*
 * The send engine. After a doorbell it reads the new WQEs, checks each against its entry in the MSN
 * table, and hands it to the common requester. With a seed it sometimes loses a packet, and must
 * then find the WQE to resend from the table alone, as the hardware does. It also writes the CQEs.
 */
#include "bnxt.h"
#include "trace.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    UNIT = SIM_BNXT_UNIT,
    HEADER_UNITS = 2,
    GAP_UNITS = 128 * 3, /* software must leave 128 WQEs of the ring free */
    PSN_MASK = 0xffffff,

    OPCODE_WRITE = 4,
    OPCODE_READ = 6,
    OPCODE_COMPARE_SWAP = 8,
    OPCODE_FETCH_ADD = 11,

    FLAG_SIGNAL = 1,
    FLAG_FENCES = 2 | 4,
    FLAG_INLINE = 16,

    LOSS_ONE_IN = 8, /* doorbells, with a seed */
    MAX_REPLAY_DELAY_NS = 100 * 1000,
};

/* Null, or what is wrong with the WQE. */
typedef const char *wqe_error;

struct entry {
    uint32_t first_psn, next_psn, unit;
};

static uint32_t distance(const struct sim_bnxt_qp *qp, uint32_t from, uint32_t to)
{
    return (to + 2 * qp->units - from) % (2 * qp->units);
}

/* Copies `count` elements out of a ring of `size`, which starts at `offset`. */
static uint8_t *read_ring(const struct sim_bnxt_qp *qp, size_t offset, size_t element, size_t size,
                          size_t first, size_t count)
{
    size_t before_wrap = count < size - first ? count : size - first;
    uint8_t *copy = sim_allocate((count + 1) * element);

    if (count)
        sim_dma_read(&qp->ring, offset + first * element, copy, before_wrap * element);
    if (count > before_wrap)
        sim_dma_read(&qp->ring, offset, copy + before_wrap * element,
                     (count - before_wrap) * element);
    return copy;
}

/* Copies the MSN entries from `first_wqe` on: as many as there can be WQEs in `units`. */
static uint8_t *read_table(const struct sim_bnxt_qp *qp, uint64_t first_wqe, uint32_t units)
{
    return read_ring(qp, (size_t)qp->units * UNIT, SIM_BNXT_MSN, qp->table_size,
                     first_wqe % qp->table_size, units / (HEADER_UNITS + 1));
}

static struct entry entry_at(const uint8_t *table, size_t index)
{
    const uint8_t *bytes = table + index * SIM_BNXT_MSN;

    return (struct entry){(uint32_t)sim_little_endian(bytes, 3),
                          (uint32_t)sim_little_endian(bytes + 3, 3),
                          (uint32_t)sim_little_endian(bytes + 6, 2)};
}

static void decode_data(const uint8_t *data, struct sim_request *request)
{
    request->local = sim_little_endian(data, 8);
    request->lkey = (uint32_t)sim_little_endian(data + 8, 4);
    request->bytes = sim_little_endian(data + 12, 4);
}

static wqe_error decode_transfer(const uint8_t *wqe, struct sim_request *request)
{
    uint64_t length = sim_little_endian(wqe + 8, 4);

    request->remote = sim_little_endian(wqe + 16, 8);
    request->rkey = (uint32_t)sim_little_endian(wqe + 24, 4);
    if (!request->is_inline) {
        if (request->slots != HEADER_UNITS + 1)
            return "only one data segment is simulated";
        if (length)
            decode_data(wqe + HEADER_UNITS * UNIT, request);
        return request->bytes == length ? NULL : "its two lengths differ";
    }
    if (length > SIM_MAX_INLINE || request->slots != HEADER_UNITS + (length + UNIT - 1) / UNIT)
        return "the inline data does not match the size";
    request->bytes = length;
    memcpy(request->inline_data, wqe + HEADER_UNITS * UNIT, length);
    return NULL;
}

static wqe_error decode_atomic(const uint8_t *wqe, struct sim_request *request)
{
    request->rkey = (uint32_t)sim_little_endian(wqe + 4, 4);
    request->remote = sim_little_endian(wqe + 8, 8);
    request->atomic.operand = sim_little_endian(wqe + 16, 8);
    if (request->operation == SIM_COMPARE_SWAP) {
        request->atomic.compare = sim_little_endian(wqe + 24, 8);
        request->atomic.mask = request->atomic.compare_mask = UINT64_MAX;
    }
    decode_data(wqe + HEADER_UNITS * UNIT, request);
    return request->slots == HEADER_UNITS + 1 && request->bytes == 8
               ? NULL
               : "an atomic has one result, of 8 bytes";
}

static wqe_error decode(const uint8_t *wqe, uint32_t announced, struct sim_request *request)
{
    request->opcode = wqe[0];
    request->slots = wqe[2];
    request->signaled = wqe[1] & FLAG_SIGNAL;
    request->fenced = wqe[1] & FLAG_FENCES;
    request->is_inline = wqe[1] & FLAG_INLINE;
    if (request->slots <= HEADER_UNITS)
        return "it is too short, so it was rung unfilled, or overwritten";
    if (request->slots > announced)
        return "it was rung in part";
    if (wqe[3] || wqe[1] & ~(FLAG_SIGNAL | FLAG_FENCES | FLAG_INLINE))
        return "it has flags that are not simulated";
    if (request->is_inline && request->opcode != OPCODE_WRITE)
        return "only a write can be inline";

    switch (request->opcode) {
    case OPCODE_WRITE:
    case OPCODE_READ:
        request->operation = request->opcode == OPCODE_WRITE ? SIM_WRITE : SIM_READ;
        return decode_transfer(wqe, request);
    case OPCODE_COMPARE_SWAP:
    case OPCODE_FETCH_ADD:
        request->operation = request->opcode == OPCODE_FETCH_ADD ? SIM_FETCH_ADD : SIM_COMPARE_SWAP;
        return decode_atomic(wqe, request);
    default:
        return "its opcode is unknown";
    }
}

static uint32_t packets_of(const struct sim_queue *queue, const struct sim_request *request)
{
    return request->bytes ? (uint32_t)((request->bytes + queue->mtu - 1) / queue->mtu) : 1;
}

static wqe_error check_entry(const struct sim_bnxt_qp *qp, struct entry entry, uint32_t packets)
{
    uint32_t psn = (qp->queue.send_psn + qp->packets) & PSN_MASK;

    if (entry.unit != qp->fetched % qp->units)
        return "its MSN entry points elsewhere in the ring";
    if (entry.first_psn != psn)
        return "its MSN entry does not start where the last one ended";
    if (entry.next_psn != ((psn + packets) & PSN_MASK))
        return "its MSN entry has the wrong number of packets for the path's MTU";
    return NULL;
}

/* After a loss the NIC knows only the PSN. It searches the MSN table for the WQE that has it. */
static wqe_error seek_lost_packet(struct sim_bnxt_qp *qp)
{
    uint32_t units = distance(qp, qp->completed, qp->announced);
    uint8_t *table = read_table(qp, qp->completed_wqes, units);
    wqe_error wrong = "no MSN entry holds a lost packet";

    for (uint32_t i = 0; wrong && i < units / (HEADER_UNITS + 1); i++) {
        struct entry entry = entry_at(table, i);

        if (((qp->lost_psn - entry.first_psn) & PSN_MASK) >=
            ((entry.next_psn - entry.first_psn) & PSN_MASK))
            continue;
        qp->fetched = distance(qp, qp->completed, entry.unit) < qp->units ? entry.unit
                                                                          : entry.unit + qp->units;
        qp->fetched_wqes = qp->completed_wqes + i;
        qp->packets = entry.first_psn - qp->queue.send_psn;
        wrong = NULL;
    }
    if (sim_settings.show)
        sim_say("queue %#x lost packet %u, and replays from unit %u", qp->queue.number,
                qp->lost_psn, qp->fetched % qp->units);
    qp->has_lost_packet = false;
    free(table);
    return wrong;
}

/* The peer would drop every later packet, so nothing more is sent until the retransmission. */
static void lose_packet(struct sim_bnxt_qp *qp, uint32_t packets)
{
    qp->has_lost_packet = true;
    qp->lost_psn = (qp->queue.send_psn + qp->packets + (uint32_t)sim_random(packets)) & PSN_MASK;
    qp->fetched = qp->announced;
    qp->queue.has_doorbell = true;
    qp->queue.asleep_until = sim_now_ns() + sim_random(MAX_REPLAY_DELAY_NS);
}

static wqe_error fetch_announced(struct sim_bnxt_qp *qp)
{
    uint32_t units = distance(qp, qp->fetched, qp->announced);
    uint64_t unlucky = units && sim_random(LOSS_ONE_IN) == 1 ? sim_random(units) : UINT64_MAX;
    uint8_t *ring = read_ring(qp, 0, UNIT, qp->units, qp->fetched % qp->units, units);
    uint8_t *table = read_table(qp, qp->fetched_wqes, units);
    wqe_error wrong = NULL;

    for (size_t done = 0, count = 0; done < units; count++) {
        struct sim_request request = {.index = qp->fetched % qp->units};
        uint32_t packets;

        wrong = decode(ring + done * UNIT, units - (uint32_t)done, &request);
        packets = packets_of(&qp->queue, &request);
        wrong = wrong ? wrong : check_entry(qp, entry_at(table, count), packets);
        if (wrong)
            break;
        if (unlucky < done + request.slots) {
            lose_packet(qp, packets);
            break;
        }
        sim_show(&qp->queue, ring + done * UNIT, (size_t)request.slots * UNIT, &request);
        sim_submit(&qp->queue, &request);
        done += request.slots;
        qp->fetched = (qp->fetched + request.slots) % (2 * qp->units);
        qp->fetched_wqes++;
        qp->packets += packets;
    }
    free(ring);
    free(table);
    return wrong;
}

void sim_bnxt_fetch(struct sim_queue *queue)
{
    struct sim_bnxt_qp *qp = sim_bnxt_qp_of(queue);
    struct sim_request failed = {0};
    wqe_error wrong = NULL;

    if (queue->state == IBV_QPS_ERR)
        return;
    if (queue->state != IBV_QPS_RTS)
        wrong = "the queue is not ready to send";
    else if (distance(qp, qp->fetched, qp->announced) > qp->units)
        wrong = "the doorbell moved backwards, or has the wrong epoch";
    else if (distance(qp, qp->completed, qp->announced) + GAP_UNITS > qp->units)
        wrong = "the ring is too full";
    else if (qp->has_lost_packet)
        wrong = seek_lost_packet(qp);
    wrong = wrong ? wrong : fetch_announced(qp);
    if (wrong) {
        failed.index = qp->fetched % qp->units;
        failed.status =
            sim_violation(queue, IBV_WC_LOC_QP_OP_ERR, "WQE at unit %u: %s", failed.index, wrong);
        sim_submit(queue, &failed);
    }
}

static uint8_t code_of(enum ibv_wc_status status)
{
    static const uint8_t codes[] = {
        [IBV_WC_BAD_RESP_ERR] = 1,  [IBV_WC_LOC_LEN_ERR] = 2,       [IBV_WC_LOC_QP_OP_ERR] = 3,
        [IBV_WC_LOC_PROT_ERR] = 4,  [IBV_WC_REM_INV_REQ_ERR] = 6,   [IBV_WC_REM_ACCESS_ERR] = 7,
        [IBV_WC_REM_OP_ERR] = 8,    [IBV_WC_RNR_RETRY_EXC_ERR] = 9, [IBV_WC_RETRY_EXC_ERR] = 10,
        [IBV_WC_WR_FLUSH_ERR] = 11,
    };

    return codes[status];
}

static bool is_full(const struct sim_bnxt_cq *cq)
{
    return (cq->produced + 2 * cq->size - cq->consumed) % (2 * cq->size) >= cq->size;
}

/*
 * Only a direct CQ is checked for overrun. rdma-core's driver rings its CQ and its QP through one
 * word, so the simulator misses some of its CQ doorbells.
 */
static void write_cqe(struct sim_bnxt_qp *qp, uint32_t index, enum ibv_wc_status status)
{
    struct sim_bnxt_cq *cq = qp->cq;
    uint64_t at = (uint64_t)(cq->produced % cq->size) * SIM_BNXT_CQE;
    uint64_t body[3] = {htole64(qp->user_handle), htole64(index), 0};
    uint64_t last = htole64((uint64_t)code_of(status) << 8 | (cq->produced < cq->size));

    if (cq->is_direct && is_full(cq)) {
        sim_bnxt_poll_doorbells();
        if (is_full(cq))
            sim_die("the CQ of queue %#x is overrun", qp->queue.number);
    }
    sim_trace_completion(&qp->queue, index, code_of(status));
    cq->produced = (cq->produced + 1) % (2 * cq->size);
    sim_dma_write(&cq->entries, at, body, sizeof(body));
    sim_dma_write(&cq->entries, at + sizeof(body), &last, sizeof(last));
}

/*
 * One CQE may cover several signalled WQEs, and holds the count of completed WQEs. An error CQE
 * holds the failed WQE's first unit instead. The NIC writes no flush CQEs for the WQEs behind it.
 */
void sim_bnxt_complete(struct sim_queue *queue, const struct sim_request *request, bool last)
{
    struct sim_bnxt_qp *qp = sim_bnxt_qp_of(queue);

    if (queue->state == IBV_QPS_ERR)
        return;
    if (!request->status) {
        qp->completed = (qp->completed + request->slots) % (2 * qp->units);
        qp->completed_wqes++;
        if (request->signaled) {
            qp->owes_cqe = true;
            qp->signaled_wqes = qp->completed_wqes;
        }
    }
    if (qp->owes_cqe && (last || sim_random(4) == 0)) {
        write_cqe(qp, (uint32_t)(qp->signaled_wqes % qp->units), IBV_WC_SUCCESS);
        qp->owes_cqe = false;
    }
    if (request->status)
        write_cqe(qp, request->index, request->status);
}
