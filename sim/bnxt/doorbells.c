/*
 * The doorbell register. On a real NIC all QPs and CQs of a context share one, and each store is
 * seen. Here it is memory that the NIC's thread polls, which keeps only the last store. So each
 * call of get_default_db_region returns a different word, an alias, and the caller asks once for
 * each QP and CQ.
 */
#include "bnxt.h"
#include "trace.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

enum {
    ALIAS_BYTES = 64,
    ALIASES = SIM_PAGE / ALIAS_BYTES,

    KIND_SEND = 0,
    KIND_CQ = 4,
};

struct page {
    struct sim_object object;
    char *memory;
    unsigned used;
    LIST_ENTRY(page) link;
};

static LIST_HEAD(, page) pages;

static void free_page(struct sim_object *object)
{
    struct page *page = (struct page *)object;

    munmap(page->memory, SIM_PAGE);
    LIST_REMOVE(page, link);
}

char *sim_bnxt_map_page(struct sim_context *context, uint64_t *offset)
{
    char *page;

    *offset = (uint64_t)++context->pages_used * SIM_PAGE;
    page = mmap(NULL, SIM_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, context->pages, (off_t)*offset);
    if (page == MAP_FAILED)
        sim_die("cannot map a page of the NIC: %s", strerror(errno));
    return page;
}

uint64_t sim_bnxt_add_page(const struct sim_call *call)
{
    struct page *page = sim_object_create(call, SIM_BNXT_REGISTERS, sizeof(*page), free_page);
    uint64_t offset;

    page->memory = sim_bnxt_map_page(call->context, &offset);
    page->used = 1; /* rdma-core's driver rings the first word */
    LIST_INSERT_HEAD(&pages, page, link);
    return offset;
}

uint64_t *sim_bnxt_add_alias(const struct sim_call *call)
{
    struct page *page;

    LIST_FOREACH (page, &pages, link)
        if (page->object.context == call->context && page->used < ALIASES)
            break;
    if (!page) {
        sim_bnxt_add_page(call);
        page = LIST_FIRST(&pages);
    }
    return (uint64_t *)(page->memory + (size_t)page->used++ * ALIAS_BYTES);
}

/* A real NIC would ignore a malformed doorbell, and the queue would hang. This says so instead. */
static uint32_t position_in(uint64_t value, uint32_t size)
{
    uint32_t index = value & 0xffffff;

    if (index >= size || (value >> 52 & 0xff) != 0x40 || value & 0xfe000000)
        sim_die("doorbell %#" PRIx64 " is malformed, for a ring of %u", value, size);
    return index + (value >> 24 & 1) * size;
}

static void ring(uint64_t value)
{
    uint32_t number = value >> 32 & 0xfffff;
    struct sim_queue *queue = value >> 60 == KIND_SEND ? sim_queue_find(number) : NULL;
    struct sim_bnxt_cq *cq = value >> 60 == KIND_CQ ? sim_bnxt_find_cq(number) : NULL;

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
    const struct page *page;
    unsigned count = 0;

    LIST_FOREACH (page, &pages, link) {
        for (size_t i = 0; i < page->used; i++) {
            uint64_t *doorbell = (uint64_t *)(page->memory + i * ALIAS_BYTES);

            if (__atomic_load_n(doorbell, __ATOMIC_RELAXED)) {
                ring(__atomic_exchange_n(doorbell, 0, __ATOMIC_ACQUIRE));
                count++;
            }
        }
    }
    sim_bnxt_run_fifo(count);
}
