/* The doorbell register. Each call of get_default_db_region returns another alias of it. */
#include "bnxt.h"
#include "trace.h"

#include <inttypes.h>

enum {
    KIND_SEND = 0,
    KIND_CQ = 4,
};

/* A real NIC would ignore a malformed doorbell, and the queue would hang. This says so instead. */
static uint32_t position_in(uint64_t value, uint32_t size)
{
    uint32_t index = value & 0xffffff;

    if (index >= size || (value >> 52 & 0xff) != 0x40 || value & 0xfe000000)
        sim_die("doorbell %#" PRIx64 " is malformed, for a ring of %u", value, size);
    return index + (value >> 24 & 1) * size;
}

static void ring(const struct sim_context *context, uint64_t value)
{
    uint32_t number = value >> 32 & 0xfffff;
    struct sim_queue *queue = value >> 60 == KIND_SEND ? sim_queue_find(number) : NULL;
    struct sim_bnxt_cq *cq = value >> 60 == KIND_CQ ? sim_bnxt_find_cq(number) : NULL;

    (void)context;
    if (queue) {
        struct sim_bnxt_qp *qp = sim_bnxt_qp_of(queue);

        qp->announced = position_in(value, qp->units);
        queue->probe.send_doorbell = value;
        sim_trace_doorbell(queue, value);
        sim_queue_wake(queue, true);
    } else if (cq) {
        uint32_t position = position_in(value, cq->size), laps = 2 * cq->size;

        if (cq->is_direct &&
            (position + laps - cq->consumed) % laps > (cq->produced + laps - cq->consumed) % laps)
            sim_die("the doorbell of CQ %#x moved backwards, or past the last entry", number);
        cq->consumed = position;
        cq->doorbell = value;
        sim_trace_cq_doorbell(number, value);
    } else {
        sim_say("doorbell %#" PRIx64 " names no queue", value);
    }
}

void sim_bnxt_poll_doorbells(void)
{
    sim_bnxt_run_fifo(sim_poll_register(0, ring));
}
