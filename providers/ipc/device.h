/*
 * ipc, data path. A peer's memory is mapped, so a remote address is a pointer, and every operation
 * is loads, stores or an atomic that has finished when it returns. The raw verbs still need a QP:
 * its ring holds plain requests, and the lane that rings the doorbell executes them.
 */
#ifndef GDASHMEM_PROVIDERS_IPC_DEVICE_H
#define GDASHMEM_PROVIDERS_IPC_DEVICE_H

#include <gdashmem/queue.h>

GDA_FN void *gda_ipc_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

/* A key other than 0 names a process whose memory is not mapped. Only the CPU can reach that. */
#if GDA_GPU_PASS
#define GDA_IPC_IF_ATTACHED(key, result) ((void)0)
#else
gda_status gda_ipc_attached_copy(struct gda_addr_key remote, void *local, size_t bytes,
                                 bool writes);
gda_status gda_ipc_attached_atomic(const struct gda_wqe *wqe, uint64_t *old);

#define GDA_IPC_IF_ATTACHED(key, result)                                                           \
    if (GDA_UNLIKELY(key))                                                                         \
    return result
#endif

GDA_FN gda_status gda_ipc_write(struct gda_addr_key remote, const void *local, size_t bytes,
                                unsigned rank, unsigned size)
{
    GDA_IPC_IF_ATTACHED(remote.key,
                        rank ? GDA_OK : gda_ipc_attached_copy(remote, (void *)local, bytes, true));
    return gda_data_copy(gda_ipc_pointer(remote.address), local, bytes, rank, size);
}

GDA_FN gda_status gda_ipc_read(struct gda_addr_key remote, void *local, size_t bytes, unsigned rank,
                               unsigned size)
{
    GDA_IPC_IF_ATTACHED(remote.key,
                        rank ? GDA_OK : gda_ipc_attached_copy(remote, local, bytes, false));
    return gda_data_copy(local, gda_ipc_pointer(remote.address), bytes, rank, size);
}

GDA_FN gda_status gda_ipc_write_value(struct gda_addr_key remote, unsigned bytes, uint64_t value)
{
    return gda_data_store(gda_ipc_pointer(remote.address), bytes, value);
}

GDA_FN gda_status gda_ipc_read_value(struct gda_addr_key remote, unsigned bytes, uint64_t *value)
{
    return gda_data_load(gda_ipc_pointer(remote.address), bytes, value);
}

/* Any masked atomic, as a compare-swap loop. */
GDA_FN gda_status gda_ipc_atomic_by_retrying(const struct gda_wqe *wqe, uint64_t *old)
{
    void *word = gda_ipc_pointer(wqe->remote);

    for (uint64_t guess = 0;; guess = *old) {
        gda_status status = gda_data_update(GDA_UPDATE_COMPARE_SWAP, word, wqe->bytes,
                                            gda_atomic_outcome(wqe, guess), guess, old);

        if (status != GDA_OK || *old == guess)
            return status;
    }
}

/*
 * Swap, and, or and xor arrive as masked atomics, as a NIC would take them. Those masks are turned
 * back into the platform's operations, mostly at compile time.
 */
GDA_FN gda_status gda_ipc_atomic(const struct gda_wqe *wqe, uint64_t *old)
{
    const uint64_t ones = ~(uint64_t)0;
    bool unconditional = wqe->opcode == GDA_WR_MASKED_COMPARE_SWAP && !wqe->compare_mask;
    uint64_t operand = wqe->operand;
    gda_update update;

    GDA_IPC_IF_ATTACHED(wqe->rkey, gda_ipc_attached_atomic(wqe, old));
    if (wqe->opcode == GDA_WR_FETCH_ADD) {
        update = GDA_UPDATE_ADD;
    } else if (wqe->opcode == GDA_WR_COMPARE_SWAP) {
        update = GDA_UPDATE_COMPARE_SWAP;
    } else if (wqe->opcode == GDA_WR_MASKED_FETCH_ADD && wqe->mask == ones) {
        update = GDA_UPDATE_XOR;
    } else if (unconditional && wqe->mask == ones) {
        update = GDA_UPDATE_SWAP;
    } else if (unconditional && (operand == 0 || operand == ones)) {
        update = operand ? GDA_UPDATE_OR : GDA_UPDATE_AND;
        operand = operand ? wqe->mask : ~wqe->mask;
    } else {
        return gda_ipc_atomic_by_retrying(wqe, old);
    }
    return gda_data_update(update, gda_ipc_pointer(wqe->remote), wqe->bytes, operand, wqe->compare,
                           old);
}

/* The QP for the raw verbs. */

struct __attribute__((may_alias)) gda_ipc_queue {
    struct gda_wqe *ring;
};

struct gda_ipc_cq {
    uint64_t completed;
    uint64_t error; /* a gda_status */
};

GDA_FN struct gda_wqe *gda_ipc_ring(const gda_qp *qp)
{
    return ((const struct gda_ipc_queue *)qp->hardware)->ring;
}

GDA_FN unsigned gda_ipc_wqe_slots(const struct gda_wqe *wqe)
{
    (void)wqe;
    return 1;
}

GDA_FN void gda_ipc_fill_wqe(const gda_qp *qp, uint64_t slot, const struct gda_wqe *wqe)
{
    gda_ipc_ring(qp)[slot & (qp->depth - 1)] = *wqe;
}

GDA_FN gda_status gda_ipc_execute(const struct gda_wqe *wqe)
{
    void *remote = gda_ipc_pointer(wqe->remote), *local = gda_ipc_pointer(wqe->local);
    bool reads = wqe->opcode == GDA_WR_READ;
    gda_status status;
    uint64_t old;

    if (gda_opcode_is_atomic(wqe->opcode)) {
        status = gda_ipc_atomic(wqe, &old);
        return status == GDA_OK ? gda_data_store(local, wqe->bytes, old) : status;
    }
    if (wqe->opcode == GDA_WR_WRITE_INLINE)
        local = (void *)&wqe->operand;
    if (!wqe->bytes)
        return GDA_OK;
    return gda_data_copy(reads ? local : remote, reads ? remote : local, wqe->bytes, 0, 1);
}

/* Executes the slots from `from` up to `to`, in order. After an error the QP executes no more. */
GDA_COLD void gda_ipc_run(const struct gda_wqe *ring, uint32_t depth, struct gda_ipc_cq *cq,
                          uint64_t from, uint64_t to)
{
    gda_status status = (gda_status)gda_load(&cq->error);

    for (uint64_t slot = from; slot < to && status == GDA_OK; slot++) {
        gda_acquire_system();
        status = gda_ipc_execute(&ring[slot & (depth - 1)]);
        gda_release_system();
    }
    if (status == GDA_OK)
        gda_store(&cq->completed, to);
    else
        gda_store(&cq->error, status);
}

GDA_FN void gda_ipc_ring_sq_db(const gda_qp *qp, uint64_t from, uint64_t to)
{
    gda_ipc_run(gda_ipc_ring(qp), qp->depth, (struct gda_ipc_cq *)qp->cq, from, to);
}

GDA_FN void gda_ipc_poll_cq(const gda_qp *qp, struct gda_progress *progress)
{
    const struct gda_ipc_cq *cq = (const struct gda_ipc_cq *)qp->cq;
    uint64_t completed = gda_load(&cq->completed);

    progress->error = (uint32_t)gda_load(&cq->error);
    if (completed > progress->completed)
        progress->completed = completed;
}

#endif
