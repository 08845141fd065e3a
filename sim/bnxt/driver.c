/* The kernel driver: its share of the uverbs commands, and the queues behind both interfaces. */
#include "bnxt.h"

#include <errno.h>
#include <limits.h>
#include <rdma/bnxt_re-abi.h>
#include <rdma/ib_user_ioctl_verbs.h>

enum {
    CHIP = 0x1760,
    THOR_PCI_ID = 0x1750,
    THOR3_PCI_ID = 0x1770,
    HAS_PACING = 0x08, /* bits of bnxt_re_uctx_resp.comp_mask */
    HAS_MSN_TABLE = 0x40,
    OBJECT_ALLOC_PAGE = 0x1000,
    METHOD_ALLOC_PAGE = 0x1000,
    OBJECT_NOTIFY_DRV = 0x1001,
    METHOD_NOTIFY_DRV = 0x1000,
    RING_GRANULE = 256,
    MAX_UNITS = 65536,
};

static LIST_HEAD(, sim_bnxt_cq) cqs;

bool sim_bnxt_plays(enum sim_bnxt_variant variant)
{
    static const char *const names[] = {
        [SIM_BNXT_STOCK] = "stock",         [SIM_BNXT_UPSTREAM] = "upstream",
        [SIM_BNXT_OLDER] = "older",         [SIM_BNXT_THOR] = "thor",
        [SIM_BNXT_THOR3] = "thor3",         [SIM_BNXT_UNPACED] = "unpaced",
        [SIM_BNXT_CONGESTED] = "congested",
    };
    static _Atomic unsigned chosen = UINT_MAX;

    if (chosen == UINT_MAX)
        chosen = sim_choices("GDASHMEM_SIM_BNXT", names, sizeof(names) / sizeof(*names));
    return chosen >> variant & 1;
}

static void destroy_cq(struct sim_object *object)
{
    struct sim_bnxt_cq *cq = (struct sim_bnxt_cq *)object;

    sim_bnxt_poll_doorbells();
    sim_unpin(&cq->entries);
    LIST_REMOVE(cq, link);
}

struct sim_bnxt_cq *sim_bnxt_create_cq(const struct sim_call *call, struct sim_bnxt_cq plan)
{
    struct sim_bnxt_cq *cq;

    if (!plan.size || plan.size > SIM_BNXT_MAX_CQES || plan.entries.address % SIM_PAGE) {
        sim_say("a CQ of %u entries is refused for its size or its alignment", plan.size);
        sim_unpin(&plan.entries);
        return NULL;
    }
    cq = sim_object_create(call, UVERBS_OBJECT_CQ, sizeof(*cq), destroy_cq);
    plan.object = cq->object;
    *cq = plan;
    LIST_INSERT_HEAD(&cqs, cq, link);
    return cq;
}

struct sim_bnxt_cq *sim_bnxt_find_cq(uint32_t number)
{
    struct sim_bnxt_cq *cq;

    LIST_FOREACH (cq, &cqs, link)
        if (cq->object.handle == number)
            break;
    return cq;
}

static void count_uses_by_qp(const struct sim_bnxt_qp *qp, unsigned change)
{
    qp->cq->object.users += change;
    qp->queue.pd->users += change;
}

static void destroy_qp(struct sim_object *object)
{
    struct sim_bnxt_qp *qp = (struct sim_bnxt_qp *)object;

    sim_bnxt_poll_doorbells();
    sim_queue_remove(&qp->queue);
    sim_unpin(&qp->ring);
    count_uses_by_qp(qp, -1u);
}

/* The driver does not tell the firmware the size of the MSN table. It follows from the ring's. */
uint32_t sim_bnxt_msn_entries(uint32_t units)
{
    uint32_t size = 1;

    while (2 * size < units)
        size *= 2;
    return size;
}

struct sim_bnxt_qp *sim_bnxt_create_qp(const struct sim_call *call, struct sim_bnxt_qp plan)
{
    struct sim_bnxt_qp *qp;

    plan.table_size = sim_bnxt_msn_entries(plan.units);
    if (!plan.queue.pd || !plan.cq || !plan.units || plan.units % RING_GRANULE ||
        plan.units > MAX_UNITS || plan.ring.address % SIM_PAGE ||
        plan.ring.bytes < plan.units * SIM_BNXT_UNIT + plan.table_size * SIM_BNXT_MSN) {
        sim_say("a queue of %u units and %u MSN entries is refused for its PD, CQ, size or "
                "alignment",
                plan.units, plan.table_size);
        sim_unpin(&plan.ring);
        return NULL;
    }
    qp = sim_object_create(call, UVERBS_OBJECT_QP, sizeof(*qp), destroy_qp);
    plan.object = qp->object;
    *qp = plan;
    qp->queue.number = qp->object.handle;
    qp->queue.probe = (struct sim_probe){.ring = qp->ring.address,
                                         .ring_bytes = qp->units * SIM_BNXT_UNIT,
                                         .cq = qp->cq->entries.address,
                                         .cq_bytes = qp->cq->size * SIM_BNXT_CQE,
                                         .cq_number = qp->cq->object.handle};
    qp->queue.cq_doorbell = &qp->cq->doorbell;
    sim_queue_add(&qp->queue);
    count_uses_by_qp(qp, 1);
    return qp;
}

static int get_context(const struct sim_call *call)
{
    struct bnxt_re_uctx_resp reply = {
        .max_qp = 1 << 17,
        .pg_size = SIM_PAGE,
        .cqe_sz = SIM_BNXT_CQE,
        .max_cqd = SIM_BNXT_MAX_CQES,
        .comp_mask = BNXT_RE_UCNTX_CMASK_HAVE_CCTX | BNXT_RE_UCNTX_CMASK_HAVE_MODE | HAS_MSN_TABLE,
        .chip_id0 = CHIP,
        .mode = BNXT_QPLIB_WQE_MODE_VARIABLE,
    };

    if (sim_bnxt_open_pacing(call))
        reply.comp_mask |= HAS_PACING;
    sim_output(call, UVERBS_ATTR_UHW_OUT, &reply, sizeof(reply));
    return 0;
}

/* The common code has answered for a Thor2. */
static int query_device(const struct sim_call *call)
{
    struct ib_uverbs_ex_query_device_resp reply;

    sim_input(call, UVERBS_ATTR_CORE_OUT, &reply, sizeof(reply));
    if (sim_bnxt_plays(SIM_BNXT_THOR))
        reply.base.vendor_part_id = THOR_PCI_ID;
    else if (sim_bnxt_plays(SIM_BNXT_THOR3))
        reply.base.vendor_part_id = THOR3_PCI_ID;
    sim_output(call, UVERBS_ATTR_CORE_OUT, &reply, sizeof(reply));
    return 0;
}

static int allocate_pd(const struct sim_call *call)
{
    struct bnxt_re_pd_resp reply = {.pdid = call->object->handle,
                                    .dbr = sim_add_register_page(call)};

    sim_output(call, UVERBS_ATTR_UHW_OUT, &reply, sizeof(reply));
    return 0;
}

static int create_cq(const struct sim_call *call)
{
    struct sim_bnxt_cq plan = {.size = 1}, *cq;
    struct bnxt_re_cq_req request;

    /* rdma-core does not pass the ring's size. Both sides round up to the next power of two. */
    while (plan.size <= sim_value(call, UVERBS_ATTR_CREATE_CQ_CQE))
        plan.size *= 2;
    sim_input(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request));
    if (sim_pin(&plan.entries, request.cq_va, (uint64_t)plan.size * SIM_BNXT_CQE) != 0)
        return EFAULT;
    cq = sim_bnxt_create_cq(call, plan);
    if (!cq)
        return EINVAL;
    sim_reply_with_cq(call, &cq->object);
    sim_output(call, UVERBS_ATTR_UHW_OUT,
               &(struct bnxt_re_cq_resp){.cqid = cq->object.handle, .phase = 1},
               sizeof(struct bnxt_re_cq_resp));
    return 0;
}

static int create_qp(const struct sim_call *call)
{
    struct {
        uint64_t send_ring, receive_ring, handle, options;
        uint32_t units;
    } request; /* bnxt_re_qp_req, as of Linux 6.12 */
    struct sim_bnxt_qp plan = {
        .queue.pd = sim_object_find(call->context, UVERBS_OBJECT_PD,
                                    sim_value(call, UVERBS_ATTR_CREATE_QP_PD_HANDLE)),
        .cq = sim_object_find(call->context, UVERBS_OBJECT_CQ,
                              sim_value(call, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE)),
    };
    struct sim_bnxt_qp *qp;

    sim_input(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request));
    if (!request.units) {
        sim_say("this rdma-core is too old to post to a Thor2 by itself");
        return EOPNOTSUPP;
    }
    plan.user_handle = request.handle;
    plan.units = request.units;
    plan.table_size = sim_bnxt_msn_entries(plan.units);
    if (sim_pin(&plan.ring, request.send_ring,
                (uint64_t)plan.units * SIM_BNXT_UNIT + (uint64_t)plan.table_size * SIM_BNXT_MSN))
        return EFAULT;
    qp = sim_bnxt_create_qp(call, plan);
    if (!qp)
        return EINVAL;
    sim_reply_with_qp(call, &qp->object);
    sim_output(call, UVERBS_ATTR_UHW_OUT, &qp->object.handle, sizeof(uint32_t));
    return 0;
}

static int serve(struct sim_call *call)
{
    if (call->header->driver_id != RDMA_DRIVER_BNXT_RE)
        return EINVAL;
    if (call->write_command == IB_USER_VERBS_CMD_ALLOC_PD)
        return allocate_pd(call);
    if ((call->write_command & IB_USER_VERBS_CMD_COMMAND_MASK) == IB_USER_VERBS_CMD_QUERY_DEVICE)
        return query_device(call);
    switch (sim_method_of(call)) {
    case SIM_METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INFO_HANDLES):
        return sim_bnxt_list_pages(call);
    case SIM_METHOD(OBJECT_ALLOC_PAGE, METHOD_ALLOC_PAGE):
        return sim_bnxt_allocate_page(call);
    case SIM_METHOD(OBJECT_NOTIFY_DRV, METHOD_NOTIFY_DRV):
        return 0; /* an alarm about the doorbell FIFO, which pacing.c watches by itself */
    case SIM_METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT):
        return get_context(call);
    case SIM_METHOD(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE):
        return create_cq(call);
    case SIM_METHOD(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE):
        return create_qp(call);
    default:
        return sim_serve_verbs_queues(call);
    }
}

const struct sim_vendor sim_bnxt = {
    .name = "bnxt",
    .device_name = "bnxt_re0",
    .modalias = "pci:v000014E4d00001750sv0", /* a Thor: older rdma-core knows no Thor2 */
    .vendor_id = 0x14e4,
    .part_id = CHIP,
    .serve = serve,
    .poll_doorbells = sim_bnxt_poll_doorbells,
    .fetch = sim_bnxt_fetch,
    .complete = sim_bnxt_complete,
};
