/* Decodes WQEs and encodes CQEs, with the constants of rdma-core's own header. */
#include "mlx5.h"
#include "trace.h"

#include <infiniband/mlx5dv.h>
#include <stdlib.h>

enum {
    SLOT = MLX5_SEND_WQE_BB,
    SEGMENT = 16,

    /* In the control segment's flags. rdma-core's header lacks the mode, which is from UCX. */
    FENCE_MODE = 7 << 5,
    STRONG_ORDER = 3 << 5,
};

/* Null, or what is wrong with the WQE. */
typedef const char *complaint;

static complaint decode_data(const uint8_t *segment, struct sim_request *request)
{
    request->bytes = sim_big_endian(segment, 4);
    request->lkey = (uint32_t)sim_big_endian(segment + 4, 4);
    request->local = sim_big_endian(segment + 8, 8);
    if (!request->bytes)
        request->bytes = 1ull << 31;
    return segment[0] & 0x80 ? "only a write can be inline" : NULL;
}

static complaint decode_transfer(const uint8_t *wqe, unsigned segments, struct sim_request *request)
{
    const uint8_t *data = wqe + 2 * SEGMENT;

    if (segments == 2)
        return NULL;
    request->is_inline = request->operation == SIM_WRITE && data[0] & 0x80;
    if (!request->is_inline)
        return segments == 3 ? decode_data(data, request) : "only one data segment is simulated";
    request->bytes = sim_big_endian(data, 4) & ~MLX5_INLINE_SEG;
    if (request->bytes > SIM_MAX_INLINE || segments != 2 + (request->bytes + 4 + 15) / SEGMENT)
        return "the inline data does not match the size";
    memcpy(request->inline_data, data + 4, request->bytes);
    return NULL;
}

static complaint decode_atomic(const uint8_t *wqe, unsigned segments, struct sim_request *request)
{
    bool masked = request->opcode >= MLX5_OPCODE_ATOMIC_MASKED_CS;
    bool swaps = request->operation == SIM_COMPARE_SWAP;
    unsigned width = masked && wqe[0] == 0x08 ? 4 : 8;
    const uint8_t *operands = wqe + 2 * SEGMENT;
    struct sim_atomic *atomic = &request->atomic;
    complaint wrong;

    if (masked ? wqe[0] != 0x08 && wqe[0] != 0x09 : wqe[0] != 0)
        return "the opcode modifier is wrong";
    if (segments != (masked && swaps && width == 8 ? 5 : 4))
        return "the size does not fit the atomic";
    atomic->operand = sim_big_endian(operands, width);
    if (swaps) {
        atomic->compare = sim_big_endian(operands + width, width);
        atomic->mask = masked ? sim_big_endian(operands + 2 * (size_t)width, width) : UINT64_MAX;
        atomic->compare_mask =
            masked ? sim_big_endian(operands + 3 * (size_t)width, width) : UINT64_MAX;
    } else if (masked) {
        atomic->mask = sim_big_endian(operands + width, width);
    }
    request->big_endian_result = width == 4 || sim_settings.infiniband;
    wrong = decode_data(wqe + (size_t)(segments - 1) * SEGMENT, request);
    return wrong || request->bytes == width ? wrong : "the result's size is not the operand's";
}

static complaint decode(const struct sim_mlx5_qp *qp, const uint8_t *wqe, unsigned announced,
                        struct sim_request *request)
{
    unsigned segments = wqe[7] & 0x3f;

    *request = (struct sim_request){.index = qp->fetched, .slots = 1, .opcode = wqe[3]};
    if (sim_big_endian(wqe + 1, 2) != qp->fetched || sim_big_endian(wqe + 4, 3) != qp->queue.number)
        return "it has another index or queue number, so it was rung unfilled, or overwritten";
    if (!segments || (segments + 3) / 4 > announced)
        return "it was rung in part";
    request->slots = (segments + 3) / 4;
    request->signaled = wqe[11] & MLX5_WQE_CTRL_CQ_UPDATE;
    request->fenced = (wqe[11] & FENCE_MODE) == MLX5_WQE_CTRL_FENCE;
    request->strong_order = (wqe[11] & FENCE_MODE) == STRONG_ORDER;
    if (wqe[8] || wqe[11] & ~(MLX5_WQE_CTRL_CQ_UPDATE | FENCE_MODE) ||
        (wqe[11] & FENCE_MODE && !request->fenced && !request->strong_order))
        return "it has flags that are not simulated";
    if (request->opcode == MLX5_OPCODE_NOP)
        return NULL;
    if (segments < 2)
        return "it has no remote address";
    request->remote = sim_big_endian(wqe + SEGMENT, 8);
    request->rkey = (uint32_t)sim_big_endian(wqe + SEGMENT + 8, 4);

    switch (request->opcode) {
    case MLX5_OPCODE_RDMA_WRITE:
    case MLX5_OPCODE_RDMA_READ:
        request->operation = request->opcode == MLX5_OPCODE_RDMA_WRITE ? SIM_WRITE : SIM_READ;
        return decode_transfer(wqe, segments, request);
    case MLX5_OPCODE_ATOMIC_CS:
    case MLX5_OPCODE_ATOMIC_MASKED_CS:
        request->operation = SIM_COMPARE_SWAP;
        return decode_atomic(wqe, segments, request);
    case MLX5_OPCODE_ATOMIC_FA:
    case MLX5_OPCODE_ATOMIC_MASKED_FA:
        request->operation = SIM_FETCH_ADD;
        return decode_atomic(wqe, segments, request);
    default:
        return "its opcode is unknown";
    }
}

/* Finds the index up to which WQEs may be read. A record must never be behind the doorbell. */
static complaint find_announced(const struct sim_mlx5_qp *qp, uint16_t *announced)
{
    uint8_t bytes[4];
    uint32_t record;

    sim_dma_read(&qp->record.umem->memory, qp->record.offset + 4 * MLX5_SND_DBR, bytes, 4);
    record = (uint32_t)sim_big_endian(bytes, 4);
    *announced = qp->reads_record ? (uint16_t)record : qp->doorbell;
    if (!qp->has_no_record && (record > UINT16_MAX || (int16_t)(record - *announced) < 0))
        return "the doorbell record does not cover it";
    if ((int16_t)(*announced - qp->fetched) < 0)
        return "the doorbell moved backwards";
    if ((uint16_t)(*announced - qp->completed) > qp->depth)
        return "the ring is overrun";
    return NULL;
}

static uint8_t *read_slots(const struct sim_mlx5_qp *qp, unsigned count)
{
    unsigned first = qp->fetched & (qp->depth - 1);
    size_t before_wrap = count < qp->depth - first ? count : qp->depth - first;
    uint8_t *slots = sim_allocate((size_t)(count + 1) * SLOT);

    if (count)
        sim_dma_read(&qp->ring.umem->memory, qp->ring.offset + (size_t)first * SLOT, slots,
                     before_wrap * SLOT);
    if (count > before_wrap)
        sim_dma_read(&qp->ring.umem->memory, qp->ring.offset, slots + before_wrap * SLOT,
                     (count - before_wrap) * SLOT);
    return slots;
}

void sim_mlx5_fetch(struct sim_queue *queue)
{
    struct sim_mlx5_qp *qp = sim_mlx5_qp_of(queue);
    struct sim_request request = {.index = qp->fetched};
    uint16_t announced;
    complaint wrong = find_announced(qp, &announced);
    uint8_t *slots = read_slots(qp, wrong ? 0 : (uint16_t)(announced - qp->fetched));

    for (const uint8_t *wqe = slots; !wrong && qp->fetched != announced;) {
        wrong = decode(qp, wqe, (uint16_t)(announced - qp->fetched), &request);
        if (wrong)
            break;
        sim_show(queue, wqe, (size_t)(wqe[7] & 0x3f) * SEGMENT, &request);
        sim_submit(queue, &request);
        qp->fetched += request.slots;
        wqe += (size_t)request.slots * SLOT;
    }
    if (wrong && queue->state != IBV_QPS_ERR) {
        request.status =
            sim_violation(queue, IBV_WC_LOC_QP_OP_ERR, "WQE %u: %s", qp->fetched, wrong);
        sim_submit(queue, &request);
    }
    free(slots);
}

static uint8_t syndrome_of(enum ibv_wc_status status)
{
    static const uint8_t syndromes[] = {
        [IBV_WC_LOC_LEN_ERR] = 0x01,    [IBV_WC_LOC_QP_OP_ERR] = 0x02,
        [IBV_WC_LOC_PROT_ERR] = 0x04,   [IBV_WC_WR_FLUSH_ERR] = 0x05,
        [IBV_WC_BAD_RESP_ERR] = 0x10,   [IBV_WC_REM_INV_REQ_ERR] = 0x12,
        [IBV_WC_REM_ACCESS_ERR] = 0x13, [IBV_WC_REM_OP_ERR] = 0x14,
        [IBV_WC_RETRY_EXC_ERR] = 0x15,  [IBV_WC_RNR_RETRY_EXC_ERR] = 0x16,
    };

    return syndromes[status];
}

/* The word with the opcode is written last, since a poller takes it to mean a whole CQE. */
static void write_cqe(struct sim_mlx5_qp *qp)
{
    struct sim_mlx5_cq *cq = qp->cq;
    const struct sim_pinned *memory = &cq->entries.umem->memory;
    uint64_t at = cq->entries.offset + (cq->collapsed ? 0 : cq->produced % cq->size) * 64ull;
    uint8_t consumed[4];

    if (!cq->ignores_overrun) {
        sim_dma_read(&cq->record.umem->memory, cq->record.offset, consumed, sizeof(consumed));
        if (((cq->produced - sim_big_endian(consumed, 4)) & 0xffffff) >= cq->size)
            sim_die("the CQ of queue %#x is overrun", qp->queue.number);
    }
    sim_trace_completion(
        &qp->queue, (uint32_t)sim_big_endian(qp->cqe + offsetof(struct mlx5_cqe64, wqe_counter), 2),
        qp->cqe[offsetof(struct mlx5_err_cqe, syndrome)]);
    qp->cqe[63] |= cq->produced++ / cq->size & 1;
    sim_dma_write(memory, at, qp->cqe, 60);
    sim_dma_write(memory, at + 60, qp->cqe + 60, 4);
    qp->has_cqe = false;
}

void sim_mlx5_complete(struct sim_queue *queue, const struct sim_request *request, bool last)
{
    struct sim_mlx5_qp *qp = sim_mlx5_qp_of(queue);
    struct mlx5_cqe64 cqe = {
        .srqn_uidx = htobe32(qp->user_index),
        .byte_cnt = htobe32((uint32_t)request->bytes),
        .sop_drop_qpn = htobe32(request->opcode << 24 | queue->number),
        .wqe_counter = htobe16((uint16_t)request->index),
        .op_own = (request->status ? MLX5_CQE_REQ_ERR : MLX5_CQE_REQ) << 4,
    };

    qp->completed = (uint16_t)(request->index + request->slots);
    if (request->signaled || request->status) {
        if (qp->has_cqe && (!qp->cq->collapsed || request->status))
            write_cqe(qp);
        memcpy(qp->cqe, &cqe, sizeof(cqe));
        qp->cqe[offsetof(struct mlx5_err_cqe, syndrome)] = syndrome_of(request->status);
        qp->has_cqe = true;
    }
    if (last && qp->has_cqe)
        write_cqe(qp);
}
