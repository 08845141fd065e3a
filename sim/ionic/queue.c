/* The hardware: it reads doorbells, decodes WQEs for the common requester, and writes CQEs. */
#include "ionic.h"
#include "trace.h"

#include <inttypes.h>
#include <stdlib.h>

/* Offsets in a WQE. All fields but the index are big-endian. */
enum {
    WQE_INDEX = 0,
    WQE_OPCODE = 8,
    WQE_SGES = 9,
    WQE_FLAGS = 10,
    WQE_REMOTE = 16,
    WQE_RKEY = 24,

    WQE_LENGTH = 28, /* a write or a read */
    WQE_PAYLOAD = 32,
    SGE_LENGTH = 8,
    SGE_LKEY = 12,

    WQE_OPERAND = 28, /* an atomic */
    WQE_COMPARE = 36,
    WQE_RESULT_KEY = 44,
    WQE_RESULT = 48,
};

enum {
    OPCODE_READ = 0x02,
    OPCODE_COMPARE_SWAP = 0x04,
    OPCODE_FETCH_ADD = 0x05,
    OPCODE_WRITE = 0x21,

    FLAG_FENCE = 0x01,
    FLAG_INLINE = 0x04,
    FLAG_SIGNAL = 0x08,
    FLAG_COLOUR = 0x10,

    CQE_BY_MSN = 2,
    CQE_BY_INDEX = 3, /* for a WQE that sent no packet */
    MSN_MASK = 0xffffff,
    DOORBELL_ARMS = 3 << 16,
};

/* Null, or what is wrong with the WQE. */
typedef const char *wqe_error;

static struct sim_ionic_qp *qp_of(struct sim_queue *queue)
{
    return (struct sim_ionic_qp *)((char *)queue - offsetof(struct sim_ionic_qp, queue));
}

/* A real NIC might ignore a malformed doorbell, and the queue would hang. This says so instead. */
static uint16_t position_in(uint64_t value, const struct sim_ionic_ring *ring)
{
    if (value & ((1 << SIM_IONIC_QUEUE_ID_SHIFT) - 1) & ~(uint64_t)ring->mask)
        sim_die("doorbell %#" PRIx64 " is malformed, for a ring of %u", value, ring->mask + 1);
    return (uint16_t)value;
}

static void ring_sq(const struct sim_context *context, uint64_t value)
{
    struct sim_queue *queue = sim_queue_find((uint32_t)(value >> SIM_IONIC_QUEUE_ID_SHIFT));

    if (!queue || qp_of(queue)->object.context != context) {
        sim_say("doorbell %#" PRIx64 " names no QP of its context", value);
        return;
    }
    qp_of(queue)->announced = position_in(value, &qp_of(queue)->request.send);
    queue->probe.send_doorbell = value;
    sim_trace_doorbell(queue, value);
    sim_queue_wake(queue, true);
}

static void ring_cq(const struct sim_context *context, uint64_t value)
{
    uint64_t id = value >> SIM_IONIC_QUEUE_ID_SHIFT;
    struct sim_ionic_cq *cq = sim_object_find(context, UVERBS_OBJECT_CQ, id / SIM_IONIC_PIPELINES);
    struct sim_ionic_cq_part *part;

    if (!cq || !(cq->pipelines >> id % SIM_IONIC_PIPELINES & 1)) {
        sim_say("doorbell %#" PRIx64 " names no CQ of its context", value);
        return;
    }
    if (value & DOORBELL_ARMS)
        sim_die("CQ %#" PRIx64 " is armed, but completion events are not simulated", id);
    part = &cq->parts[id % SIM_IONIC_PIPELINES];
    part->consumed += (position_in(value, &part->ring) - part->consumed) & part->ring.mask;
    if (part->consumed > part->produced)
        sim_die("the doorbell of CQ %#" PRIx64 " moved backwards, or past the last entry", id);
    part->doorbell = value;
    sim_trace_cq_doorbell(part->id, value);
}

void sim_ionic_poll_doorbells(void)
{
    sim_poll_register(SIM_IONIC_TYPE_SQ, ring_sq);
    sim_poll_register(SIM_IONIC_TYPE_CQ, ring_cq);
}

static uint64_t big_endian(const uint8_t *bytes, unsigned count)
{
    uint64_t value = 0;

    while (count--)
        value = value << 8 | *bytes++;
    return value;
}

static wqe_error decode_transfer(const uint8_t *wqe, size_t stride, struct sim_request *request)
{
    const uint8_t *payload = wqe + WQE_PAYLOAD;
    uint64_t length = big_endian(wqe + WQE_LENGTH, 4);

    if (request->is_inline) {
        if (wqe[WQE_SGES] || length > stride - WQE_PAYLOAD || length > SIM_MAX_INLINE)
            return "its inline data is too long, or comes with an SGE";
        request->bytes = length;
        memcpy(request->inline_data, payload, length);
        return NULL;
    }
    if (wqe[WQE_SGES] > 1)
        return "only one SGE is simulated";
    if (wqe[WQE_SGES]) {
        request->local = big_endian(payload, 8);
        request->bytes = big_endian(payload + SGE_LENGTH, 4);
        request->lkey = (uint32_t)big_endian(payload + SGE_LKEY, 4);
    }
    return request->bytes == length ? NULL : "its two lengths differ";
}

static wqe_error decode_atomic(const uint8_t *wqe, struct sim_request *request)
{
    request->atomic.operand = big_endian(wqe + WQE_OPERAND, 8);
    if (request->operation == SIM_COMPARE_SWAP) {
        request->atomic.compare = big_endian(wqe + WQE_COMPARE, 8);
        request->atomic.mask = request->atomic.compare_mask = UINT64_MAX;
    }
    request->local = big_endian(wqe + WQE_RESULT, 8);
    request->lkey = (uint32_t)big_endian(wqe + WQE_RESULT_KEY, 4);
    request->bytes = 8;
    return wqe[WQE_SGES] == 1 ? NULL : "an atomic has one SGE";
}

/* The colour is set on even laps. A real NIC may wait for it, but no source promises that. */
static wqe_error decode(const struct sim_ionic_qp *qp, const uint8_t *wqe,
                        struct sim_request *request)
{
    const struct sim_ionic_ring *ring = &qp->request.send;
    uint64_t flags = big_endian(wqe + WQE_FLAGS, 2);

    if ((flags & FLAG_COLOUR) != (qp->fetched >> ring->log_depth & 1 ? 0 : FLAG_COLOUR))
        return "it has the colour of another lap, so it was rung unfilled, or overwritten";
    if (flags & ~(uint64_t)(FLAG_FENCE | FLAG_INLINE | FLAG_SIGNAL | FLAG_COLOUR))
        return "it has flags that are not simulated";
    request->index = wqe[WQE_INDEX] | (uint32_t)wqe[WQE_INDEX + 1] << 8;
    request->opcode = wqe[WQE_OPCODE];
    request->signaled = flags & FLAG_SIGNAL;
    request->fenced = flags & FLAG_FENCE;
    request->is_inline = flags & FLAG_INLINE;
    request->remote = big_endian(wqe + WQE_REMOTE, 8);
    request->rkey = (uint32_t)big_endian(wqe + WQE_RKEY, 4);
    if (request->is_inline && request->opcode != OPCODE_WRITE)
        return "only a write can be inline";

    switch (request->opcode) {
    case OPCODE_WRITE:
    case OPCODE_READ:
        request->operation = request->opcode == OPCODE_READ ? SIM_READ : SIM_WRITE;
        return decode_transfer(wqe, (size_t)1 << ring->log_stride, request);
    case OPCODE_COMPARE_SWAP:
    case OPCODE_FETCH_ADD:
        request->operation = request->opcode == OPCODE_FETCH_ADD ? SIM_FETCH_ADD : SIM_COMPARE_SWAP;
        return decode_atomic(wqe, request);
    default:
        return "its opcode is unknown";
    }
}

/* Fetches `count` WQEs that do not wrap around the ring. */
static wqe_error fetch_run(struct sim_ionic_qp *qp, size_t count)
{
    const struct sim_ionic_ring *ring = &qp->request.send;
    size_t stride = (size_t)1 << ring->log_stride;
    uint8_t *copy = sim_allocate(count * stride);
    wqe_error wrong = NULL;

    sim_dma_read(&qp->memory, (qp->fetched & ring->mask) * stride, copy, count * stride);
    for (const uint8_t *wqe = copy; wqe < copy + count * stride; wqe += stride, qp->fetched++) {
        struct sim_request request = {.slots = 1};

        wrong = decode(qp, wqe, &request);
        if (wrong)
            break;
        sim_show(&qp->queue, wqe, stride, &request);
        sim_submit(&qp->queue, &request);
    }
    free(copy);
    return wrong;
}

void sim_ionic_fetch(struct sim_queue *queue)
{
    struct sim_ionic_qp *qp = qp_of(queue);
    uint32_t mask = qp->request.send.mask;
    uint64_t end = qp->fetched + ((qp->announced - qp->fetched) & mask);
    wqe_error wrong = NULL;

    if (queue->state == IBV_QPS_ERR)
        return;
    if (end - qp->completed > mask)
        wrong = "the doorbell moved backwards, or left no slot of the ring free";
    while (!wrong && qp->fetched < end) {
        uint64_t lap_end = (qp->fetched | mask) + 1;

        wrong = fetch_run(qp, (end < lap_end ? end : lap_end) - qp->fetched);
    }
    if (wrong) {
        struct sim_request failed = {.index = qp->fetched & mask};

        failed.status =
            sim_violation(queue, IBV_WC_LOC_QP_OP_ERR, "WQE %u: %s", failed.index, wrong);
        sim_submit(queue, &failed);
    }
}

static uint32_t code_of(enum ibv_wc_status status)
{
    static const uint8_t codes[] = {
        [IBV_WC_LOC_LEN_ERR] = 1,        [IBV_WC_LOC_QP_OP_ERR] = 2, [IBV_WC_LOC_PROT_ERR] = 3,
        [IBV_WC_WR_FLUSH_ERR] = 4,       [IBV_WC_BAD_RESP_ERR] = 6,  [IBV_WC_REM_INV_REQ_ERR] = 8,
        [IBV_WC_REM_ACCESS_ERR] = 9,     [IBV_WC_REM_OP_ERR] = 10,   [IBV_WC_RETRY_EXC_ERR] = 11,
        [IBV_WC_RNR_RETRY_EXC_ERR] = 12,
    };

    return codes[status];
}

/* The doorbell has no lap bit, so one entry must stay free. */
static bool is_full(const struct sim_ionic_cq_part *cq)
{
    return cq->produced - cq->consumed >= cq->ring.mask;
}

/* `position` is an MSN or a WQE's index, as `type` says. The word with the colour comes last. */
static void write_cqe(struct sim_ionic_qp *qp, uint32_t type, uint64_t position,
                      enum ibv_wc_status status)
{
    struct sim_ionic_cq_part *cq = &qp->cq->parts[qp->pipeline];
    uint64_t at = (cq->produced & cq->ring.mask) << SIM_IONIC_LOG_CQE;
    uint32_t colour = !(cq->produced >> cq->ring.log_depth & 1), index = position & MSN_MASK;
    uint32_t body[7] = {[6] = htobe32(code_of(status))};
    uint32_t last = htobe32(qp->queue.number << 8 | type << 5 | (status ? 2 : 0) | colour);

    if (type == CQE_BY_MSN)
        body[1] = htobe32(index);
    else
        body[4] = htole32(index);
    if (is_full(cq))
        sim_ionic_poll_doorbells();
    if (is_full(cq))
        sim_die("the CQ of queue %#x is overrun", qp->queue.number);
    sim_trace_completion(&qp->queue, index, code_of(status));
    cq->produced++;
    sim_dma_write(&cq->memory, at, body, sizeof(body));
    sim_dma_write(&cq->memory, at + sizeof(body), &last, sizeof(last));
}

static void report_successes(struct sim_ionic_qp *qp)
{
    if (qp->owes_cqe)
        write_cqe(qp, CQE_BY_MSN, qp->completed, IBV_WC_SUCCESS);
    qp->owes_cqe = false;
}

/*
 * A request that was sent fails by its MSN, and that CQE covers the successes before it. Any other
 * fails by its index, and may overtake them. One more CQE says that the rest of the queue is
 * flushed.
 */
static void report_failure(struct sim_ionic_qp *qp, const struct sim_request *request)
{
    enum ibv_wc_status status = request->status;

    if (sim_random(2) == 0 || status == IBV_WC_WR_FLUSH_ERR)
        report_successes(qp);
    if (status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_LOC_QP_OP_ERR ||
        status == IBV_WC_LOC_PROT_ERR) {
        write_cqe(qp, CQE_BY_INDEX, request->index, status);
        report_successes(qp);
    } else if (status != IBV_WC_WR_FLUSH_ERR) {
        write_cqe(qp, CQE_BY_MSN, qp->completed + 1, status);
    }
    write_cqe(qp, CQE_BY_INDEX, 0, IBV_WC_WR_FLUSH_ERR);
}

/* The MSN counts completed requests, so one CQE may cover several signalled WQEs. */
void sim_ionic_complete(struct sim_queue *queue, const struct sim_request *request, bool last)
{
    struct sim_ionic_qp *qp = qp_of(queue);

    if (queue->state == IBV_QPS_ERR)
        return;
    if (request->status) {
        report_failure(qp, request);
        return;
    }
    qp->completed++;
    qp->owes_cqe |= request->signaled;
    if (last || sim_random(4) == 0)
        report_successes(qp);
}
