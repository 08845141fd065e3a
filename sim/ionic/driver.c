/* The kernel driver: its share of the uverbs commands, and the CQs and QPs that they create. */
#include "ionic.h"

#include <errno.h>
#include <limits.h>
#include <rdma/ib_user_ioctl_verbs.h>

enum {
    LOG_PAGE = 12,
};

bool sim_ionic_plays(enum sim_ionic_variant variant)
{
    static const char *const names[] = {
        [SIM_IONIC_STOCK] = "stock",
        [SIM_IONIC_ONE_PIPELINE] = "one-pipeline",
        [SIM_IONIC_NO_ATOMICS] = "no-atomics",
        [SIM_IONIC_OLD_FIRMWARE] = "old-firmware",
        [SIM_IONIC_WIDE] = "wide",
    };
    static _Atomic unsigned chosen = UINT_MAX;

    if (chosen == UINT_MAX)
        chosen = sim_choices("GDASHMEM_SIM_IONIC", names, sizeof(names) / sizeof(*names));
    return chosen >> variant & 1;
}

uint8_t sim_ionic_pipeline_count(void)
{
    return sim_ionic_plays(SIM_IONIC_ONE_PIPELINE) ? 1 : SIM_IONIC_PIPELINES;
}

/* Rings are pinned by address only, so nothing has to be undone. */
static int pin(const struct sim_ionic_ring *ring, struct sim_pinned *memory)
{
    if (!ring->address || ring->address % SIM_PAGE || !ring->log_depth || ring->log_depth > 16 ||
        !ring->log_stride || ring->log_stride > 16 || ring->mask != (1u << ring->log_depth) - 1 ||
        ring->bytes < (uint64_t)1 << (ring->log_depth + ring->log_stride)) {
        sim_say("a ring is refused for its alignment, its size or its mask");
        return EINVAL;
    }
    return sim_pin(memory, ring->address, ring->bytes);
}

static void *refuse(int error)
{
    errno = error;
    return NULL;
}

/* A doorbell that is still in its register would later name no queue. */
static void destroy_cq(struct sim_object *object)
{
    (void)object;
    sim_ionic_poll_doorbells();
}

struct sim_ionic_cq *sim_ionic_create_cq(const struct sim_call *call,
                                         const struct sim_ionic_cq_request *request)
{
    uint8_t pipelines = request->pipelines & ((1 << sim_ionic_pipeline_count()) - 1);
    struct sim_pinned memory[SIM_IONIC_PIPELINES] = {0};
    int error = pipelines ? 0 : EINVAL;
    struct sim_ionic_cq *cq;

    for (unsigned i = 0; i < SIM_IONIC_PIPELINES && !error; i++)
        if (pipelines >> i & 1)
            error = request->rings[i].log_stride == SIM_IONIC_LOG_CQE
                        ? pin(&request->rings[i], &memory[i])
                        : EINVAL;
    if (error)
        return refuse(error);
    cq = sim_object_create(call, UVERBS_OBJECT_CQ, sizeof(*cq), destroy_cq);
    cq->pipelines = pipelines;
    for (unsigned i = 0; i < SIM_IONIC_PIPELINES; i++)
        cq->parts[i] = (struct sim_ionic_cq_part){
            .ring = request->rings[i],
            .memory = memory[i],
            .id = cq->object.handle * SIM_IONIC_PIPELINES + i,
        };
    return cq;
}

static void destroy_qp(struct sim_object *object)
{
    struct sim_ionic_qp *qp = (struct sim_ionic_qp *)object;

    sim_ionic_poll_doorbells();
    sim_queue_remove(&qp->queue);
    qp->cq->object.users--;
    qp->queue.pd->users--;
}

/* QPs that may use either pipeline take them in turn. */
static uint8_t choose_pipeline(unsigned allowed)
{
    static uint8_t last;

    last ^= 1;
    return allowed >> last & 1 ? last : !last;
}

struct sim_ionic_qp *sim_ionic_create_qp(const struct sim_call *call, uint64_t pd_handle,
                                         uint64_t cq_handle,
                                         const struct sim_ionic_qp_request *request)
{
    struct sim_object *pd = sim_object_find(call->context, UVERBS_OBJECT_PD, pd_handle);
    struct sim_ionic_cq *cq = sim_object_find(call->context, UVERBS_OBJECT_CQ, cq_handle);
    struct sim_pinned send, receive;
    struct sim_ionic_cq_part *part;
    struct sim_ionic_qp *qp;
    int error;

    if (!pd || !cq || !(cq->pipelines & request->pipelines) ||
        request->send.log_stride < SIM_IONIC_LOG_WQE) {
        sim_say("a QP is refused for its PD, its CQ, its pipelines or its stride");
        return refuse(EINVAL);
    }
    if ((error = pin(&request->send, &send)) || (error = pin(&request->receive, &receive)))
        return refuse(error);
    qp = sim_object_create(call, UVERBS_OBJECT_QP, sizeof(*qp), destroy_qp);
    qp->request = *request;
    qp->memory = send;
    qp->cq = cq;
    qp->pipeline = choose_pipeline(cq->pipelines & request->pipelines);
    part = &cq->parts[qp->pipeline];
    qp->queue = (struct sim_queue){
        .number = qp->object.handle,
        .pd = pd,
        .probe = {.ring = send.address,
                  .ring_bytes = request->send.bytes,
                  .cq = part->ring.address,
                  .cq_bytes = part->ring.bytes,
                  .cq_number = part->id},
        .cq_doorbell = &part->doorbell,
    };
    sim_queue_add(&qp->queue);
    cq->object.users++;
    pd->users++;
    return qp;
}

static int get_context(const struct sim_call *call)
{
    struct {
        uint32_t reserved, log_page;
        uint64_t doorbell_offset;
        uint16_t version;
        uint8_t qp_opcodes, admin_opcodes, sq_type, rq_type, cq_type, admin_type;
        uint8_t log_max_stride, speculative_sges, pipelines;
    } reply = {
        .log_page = LOG_PAGE,
        .doorbell_offset = sim_add_register_page(call),
        .version = 2,
        .qp_opcodes = 11,
        .sq_type = SIM_IONIC_TYPE_SQ,
        .rq_type = SIM_IONIC_TYPE_RQ,
        .cq_type = SIM_IONIC_TYPE_CQ,
        .log_max_stride = 9,
        .speculative_sges = 8,
        .pipelines = sim_ionic_pipeline_count(),
    }; /* ionic_ctx_resp. What follows is 0: no express doorbells, and no clock page */

    sim_output(call, UVERBS_ATTR_UHW_OUT, &reply, offsetof(__typeof__(reply), pipelines) + 1);
    return 0;
}

/* The common code has answered for a NIC with atomics and a recent firmware. */
static int query_device(const struct sim_call *call)
{
    struct ib_uverbs_ex_query_device_resp reply;

    sim_input(call, UVERBS_ATTR_CORE_OUT, &reply, sizeof(reply));
    if (sim_ionic_plays(SIM_IONIC_NO_ATOMICS))
        reply.base.atomic_cap = IBV_ATOMIC_NONE;
    if (sim_ionic_plays(SIM_IONIC_OLD_FIRMWARE))
        reply.base.fw_ver = (uint64_t)1 << 32 | 117 << 16 | 1;
    return sim_output(call, UVERBS_ATTR_CORE_OUT, &reply, sizeof(reply)) ? 0 : ENOSPC;
}

static int create_cq(const struct sim_call *call)
{
    struct sim_ionic_cq_request request;
    const struct sim_ionic_cq *cq;

    sim_input(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request));
    cq = sim_ionic_create_cq(call, &request);
    if (!cq)
        return errno;
    sim_reply_with_cq(call, &cq->object);
    sim_output(call, UVERBS_ATTR_UHW_OUT,
               (uint32_t[]){cq->parts[0].id, cq->parts[1].id, cq->pipelines}, 3 * sizeof(uint32_t));
    return 0;
}

/* The reply grants no controller memory, as when that is used up. */
static int create_qp(const struct sim_call *call)
{
    struct {
        uint32_t id;
        uint8_t send_place, receive_place, pipeline, reserved;
    } reply = {0};
    struct sim_ionic_qp_request request;
    const struct sim_ionic_qp *qp;

    sim_input(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request));
    qp = sim_ionic_create_qp(call, sim_value(call, UVERBS_ATTR_CREATE_QP_PD_HANDLE),
                             sim_value(call, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE), &request);
    if (!qp)
        return errno;
    reply.id = qp->queue.number;
    reply.pipeline = qp->pipeline;
    sim_reply_with_qp(call, &qp->object);
    sim_output(call, UVERBS_ATTR_UHW_OUT, &reply, sizeof(reply));
    return 0;
}

/*
 * rdma-core has had an ionic driver since release 61. An older one gets the device as Soft-RoCE's,
 * whose driver adds nothing of its own to the verbs for the device, PDs, MRs and a QP's state.
 * verbs.c supplies the rest.
 */
static uint32_t driver_id(void)
{
    return sim_ionic_real_library() ? SIM_IONIC_DRIVER_ID : RDMA_DRIVER_RXE;
}

static int serve(struct sim_call *call)
{
    bool is_ionic = call->header->driver_id == SIM_IONIC_DRIVER_ID;

    if (!is_ionic && call->header->driver_id != RDMA_DRIVER_RXE)
        return EINVAL;
    if ((call->write_command & IB_USER_VERBS_CMD_COMMAND_MASK) == IB_USER_VERBS_CMD_QUERY_DEVICE)
        return query_device(call);
    switch (sim_method_of(call)) {
    case SIM_METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT):
        return is_ionic ? get_context(call) : 0;
    case SIM_METHOD(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE):
        return is_ionic ? create_cq(call) : EOPNOTSUPP;
    case SIM_METHOD(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE):
        return is_ionic ? create_qp(call) : EOPNOTSUPP;
    default:
        return sim_serve_verbs_queues(call);
    }
}

const struct sim_vendor sim_ionic = {
    .name = "ionic",
    .device_name = "ionic_0",
    .modalias = "pci:v00001DD8d00001002sv0",
    .vendor_id = 0x1dd8,
    .part_id = 0x1002,
    .driver_id = driver_id,
    .serve = serve,
    .poll_doorbells = sim_ionic_poll_doorbells,
    .fetch = sim_ionic_fetch,
    .complete = sim_ionic_complete,
};
