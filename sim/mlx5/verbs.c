/* Queues that the kernel sets up for libmlx5's own ibv_post_send and ibv_poll_cq. */
#include "mlx5.h"
#include "verbs_queues.h"

#include <errno.h>
#include <rdma/mlx5-abi.h>

/* The kernel pins the ring and the record itself, where DEVX would name umems. */
struct buffers {
    struct sim_umem ring, record;
};

struct cq {
    struct sim_mlx5_cq hardware;
    struct buffers buffers;
};

struct qp {
    struct sim_mlx5_qp hardware;
    struct buffers buffers;
};

static bool pin(struct buffers *buffers, uint64_t ring, uint64_t bytes, uint64_t record)
{
    return sim_pin(&buffers->ring.memory, ring, bytes) == 0 &&
           sim_pin(&buffers->record.memory, record, 8) == 0;
}

static int create_cq(const struct sim_call *call)
{
    struct sim_mlx5_cq plan = {.size = (uint32_t)sim_value(call, UVERBS_ATTR_CREATE_CQ_CQE) + 1};
    struct mlx5_ib_create_cq request;
    struct buffers buffers = {0};
    struct cq *cq;

    sim_input(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request));
    plan.uar = sim_object_find(call->context, MLX5_IB_OBJECT_UAR, request.uar_page_index);
    if (!plan.uar || request.cqe_size != 64 || request.cqe_comp_en ||
        !pin(&buffers, request.buf_addr, (uint64_t)plan.size * 64, request.db_addr))
        return EINVAL;
    cq = sim_object_create(call, UVERBS_OBJECT_CQ, sizeof(*cq), NULL);
    cq->buffers = buffers;
    plan.entries.umem = &cq->buffers.ring;
    plan.record.umem = &cq->buffers.record;
    sim_mlx5_add_cq(&cq->hardware, plan);
    sim_reply_with_cq(call, &cq->hardware.object);
    sim_output(call, UVERBS_ATTR_UHW_OUT, &cq->hardware.object.handle, sizeof(uint32_t));
    return 0;
}

static int create_qp(const struct sim_call *call)
{
    struct sim_mlx5_qp plan = {0};
    struct mlx5_ib_create_qp request;
    struct buffers buffers = {0};
    struct qp *qp;

    sim_input(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request));
    plan.queue.pd = sim_object_find(call->context, UVERBS_OBJECT_PD,
                                    sim_value(call, UVERBS_ATTR_CREATE_QP_PD_HANDLE));
    plan.cq = sim_object_find(call->context, UVERBS_OBJECT_CQ,
                              sim_value(call, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE));
    plan.uar = sim_object_find(call->context, MLX5_IB_OBJECT_UAR, request.bfreg_index);
    plan.depth = request.sq_wqe_count;
    plan.user_index = request.uidx;
    plan.queue.adaptive_routing = sim_mlx5_routes_adaptively(0);
    plan.ring.offset = (uint64_t)request.rq_wqe_count << request.rq_wqe_shift;
    if (!plan.queue.pd || !plan.cq || !plan.uar ||
        !pin(&buffers, request.buf_addr, plan.ring.offset + (uint64_t)plan.depth * 64,
             request.db_addr))
        return EINVAL;
    qp = sim_object_create(call, UVERBS_OBJECT_QP, sizeof(*qp), NULL);
    qp->buffers = buffers;
    plan.ring.umem = &qp->buffers.ring;
    plan.record.umem = &qp->buffers.record;
    sim_mlx5_add_qp(&qp->hardware, plan);
    sim_reply_with_qp(call, &qp->hardware.object);
    sim_output(call, UVERBS_ATTR_UHW_OUT, "", 0);
    return 0;
}

int sim_mlx5_serve_verbs(const struct sim_call *call)
{
    switch (sim_method_of(call)) {
    case SIM_METHOD(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE):
        return create_cq(call);
    case SIM_METHOD(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE):
        return create_qp(call);
    default:
        return sim_serve_verbs_queues(call);
    }
}
