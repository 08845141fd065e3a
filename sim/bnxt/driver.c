/* The kernel driver: its share of the uverbs commands, and the queues behind both interfaces. */
#include "bnxt.h"

#include <errno.h>
#include <rdma/bnxt_re-abi.h>

enum {
    CHIP = 0x1760,
    HAS_MSN_TABLE = 0x40,
    RING_GRANULE = 256,
    MAX_UNITS = 65536,
    MAX_CQ_ENTRIES = 65535,
};

static LIST_HEAD(, sim_bnxt_cq) cqs;

static void count_use(struct sim_object *object, unsigned change)
{
    if (object)
        object->users += change;
}

static void destroy_cq(struct sim_object *object)
{
    struct sim_bnxt_cq *cq = (struct sim_bnxt_cq *)object;

    sim_bnxt_poll_doorbells();
    count_use(cq->umem, -1u);
    LIST_REMOVE(cq, link);
}

struct sim_bnxt_cq *sim_bnxt_create_cq(const struct sim_call *call, struct sim_bnxt_cq plan)
{
    struct sim_bnxt_cq *cq;

    if (!plan.size || plan.size > MAX_CQ_ENTRIES || plan.entries.address % SIM_PAGE) {
        sim_say("a CQ of %u entries is refused for its size or its alignment", plan.size);
        return NULL;
    }
    cq = sim_object_create(call, UVERBS_OBJECT_CQ, sizeof(*cq), destroy_cq);
    plan.object = cq->object;
    *cq = plan;
    count_use(cq->umem, 1);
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
    count_use(qp->umems[0], change);
    count_use(qp->umems[1], change);
    count_use(&qp->cq->object, change);
    count_use(qp->queue.pd, change);
}

static void destroy_qp(struct sim_object *object)
{
    struct sim_bnxt_qp *qp = (struct sim_bnxt_qp *)object;

    sim_bnxt_poll_doorbells();
    sim_queue_remove(&qp->queue);
    count_uses_by_qp(qp, -1u);
}

static uint32_t table_size_for(uint32_t units)
{
    uint32_t size = 1;

    while (2 * size < units)
        size *= 2;
    return size;
}

struct sim_bnxt_qp *sim_bnxt_create_qp(const struct sim_call *call, struct sim_bnxt_qp plan)
{
    struct sim_bnxt_qp *qp;

    if (!plan.queue.pd || !plan.cq || !plan.units || plan.units % RING_GRANULE ||
        plan.units > MAX_UNITS || plan.ring.address % SIM_PAGE ||
        plan.table_size != table_size_for(plan.units) ||
        plan.ring.bytes < plan.units * SIM_BNXT_UNIT + plan.table_size * SIM_BNXT_MSN) {
        sim_say("a queue of %u units and %u MSN entries is refused for its PD, CQ, size or "
                "alignment",
                plan.units, plan.table_size);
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
        .max_cqd = MAX_CQ_ENTRIES,
        .comp_mask = BNXT_RE_UCNTX_CMASK_HAVE_CCTX | BNXT_RE_UCNTX_CMASK_HAVE_MODE | HAS_MSN_TABLE,
        .chip_id0 = CHIP,
        .mode = BNXT_QPLIB_WQE_MODE_VARIABLE,
    };

    sim_output(call, UVERBS_ATTR_UHW_OUT, &reply, sizeof(reply));
    return 0;
}

static int allocate_pd(const struct sim_call *call)
{
    struct bnxt_re_pd_resp reply = {.pdid = call->object->handle, .dbr = sim_bnxt_add_page(call)};

    sim_output(call, UVERBS_ATTR_UHW_OUT, &reply, sizeof(reply));
    return 0;
}

static int create_cq(const struct sim_call *call)
{
    struct sim_bnxt_cq plan = {.size = 1}, *cq;
    struct bnxt_re_cq_req request;

    /* The library and the kernel each work the size out. */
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
    plan.table_size = table_size_for(plan.units);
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
    if (call->write_command == IB_USER_VERBS_CMD_ALLOC_PD)
        return allocate_pd(call);
    switch (sim_method_of(call)) {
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
    .modalias = "pci:v000014E4d00001750sv0", /* a Thor's, which older rdma-core knows too */
    .vendor_id = 0x14e4,
    .part_id = CHIP,
    .serve = serve,
    .poll_doorbells = sim_bnxt_poll_doorbells,
    .fetch = sim_bnxt_fetch,
    .complete = sim_bnxt_complete,
};
