#include "verbs_queues.h"

#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>

static int refuse(const struct sim_queue *queue, const char *why)
{
    sim_violation(queue, IBV_WC_SUCCESS, "%s", why);
    return EINVAL;
}

static int connect_to_peer(struct sim_queue *queue, const struct ibv_qp_attr *attributes)
{
    const struct ibv_ah_attr *route = &attributes->ah_attr;
    struct sim_path path = {queue->port,
                            queue->number,
                            attributes->path_mtu,
                            route->grh.sgid_index,
                            route->grh.traffic_class,
                            route->sl};

    if (path.mtu < IBV_MTU_256 || !sim_accept_path(&path) ||
        attributes->max_dest_rd_atomic > SIM_MAX_READS)
        return refuse(queue, "the MTU or the number of reads is out of range");
    if (sim_settings.infiniband)
        queue->peer_port = route->dlid;
    else if (route->is_global && route->grh.hop_limit)
        queue->peer_port = sim_port_of_gid(route->grh.sgid_index, route->grh.dgid.raw);
    queue->mtu = 128u << attributes->path_mtu;
    queue->max_message = sim_settings.max_message;
    queue->peer_number = attributes->dest_qp_num;
    queue->receive_psn = attributes->rq_psn;
    return queue->peer_port ? 0 : ENETUNREACH;
}

int sim_modify_queue(struct sim_queue *queue, const struct ibv_qp_attr *attributes, unsigned mask)
{
    static const unsigned required[] = {
        [IBV_QPS_RESET] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
        [IBV_QPS_INIT] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                         IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
        [IBV_QPS_RTR] = IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
                        IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT,
    };
    int error = 0;

    if (queue->state > IBV_QPS_RTR || attributes->qp_state != queue->state + 1 ||
        mask != (required[queue->state] | IBV_QP_STATE))
        return refuse(queue, "only the steps up to RTS are simulated, with what each requires");
    if (queue->state == IBV_QPS_RESET) {
        queue->access = attributes->qp_access_flags;
        if (attributes->port_num != 1)
            error = refuse(queue, "there is no such port");
    } else if (queue->state == IBV_QPS_INIT) {
        error = connect_to_peer(queue, attributes);
    } else {
        queue->send_psn = attributes->sq_psn;
        if (attributes->max_rd_atomic > SIM_MAX_READS)
            error = refuse(queue, "it allows more reads than the NIC has");
        else if (sim_settings.show_paths)
            sim_say("queue %#x has up to %u reads in flight", queue->number,
                    attributes->max_rd_atomic);
    }
    if (!error)
        queue->state = attributes->qp_state;
    return error;
}

static int modify(const struct sim_call *call)
{
    struct ib_uverbs_modify_qp in; /* the extended command starts alike */
    struct ibv_qp_attr attributes;

    sim_input(call, UVERBS_ATTR_CORE_IN, &in, sizeof(in));
    if (!sim_object_find(call->context, UVERBS_OBJECT_QP, in.qp_handle))
        return EINVAL;
    attributes = (struct ibv_qp_attr){
        .qp_state = in.qp_state,
        .path_mtu = in.path_mtu,
        .rq_psn = in.rq_psn,
        .sq_psn = in.sq_psn,
        .dest_qp_num = in.dest_qp_num,
        .qp_access_flags = in.qp_access_flags,
        .max_rd_atomic = in.max_rd_atomic,
        .max_dest_rd_atomic = in.max_dest_rd_atomic,
        .port_num = in.port_num,
        .ah_attr = {.dlid = in.dest.dlid,
                    .sl = in.dest.sl,
                    .is_global = in.dest.is_global,
                    .grh = {.sgid_index = in.dest.sgid_index,
                            .hop_limit = in.dest.hop_limit,
                            .traffic_class = in.dest.traffic_class}},
    };
    memcpy(&attributes.ah_attr.grh.dgid, in.dest.dgid, sizeof(in.dest.dgid));
    return sim_modify_queue(sim_queue_find(in.qp_handle), &attributes, in.attr_mask);
}

/* The reply holds counts of events for the library to wait for, which are always 0 here. */
static int destroy(const struct sim_call *call, unsigned handle_id, unsigned reply_id)
{
    sim_output(call, reply_id, "", 0);
    return sim_object_destroy(call, handle_id);
}

int sim_serve_verbs_queues(const struct sim_call *call)
{
    switch (sim_method_of(call)) {
    case SIM_METHOD(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_DESTROY):
        return destroy(call, UVERBS_ATTR_DESTROY_CQ_HANDLE, UVERBS_ATTR_DESTROY_CQ_RESP);
    case SIM_METHOD(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_DESTROY):
        return destroy(call, UVERBS_ATTR_DESTROY_QP_HANDLE, UVERBS_ATTR_DESTROY_QP_RESP);
    default:
        if ((call->write_command & IB_USER_VERBS_CMD_COMMAND_MASK) == IB_USER_VERBS_CMD_MODIFY_QP)
            return modify(call);
        return EPROTONOSUPPORT;
    }
}

void sim_reply_with_cq(const struct sim_call *call, const struct sim_object *cq)
{
    uint32_t entries = (uint32_t)sim_value(call, UVERBS_ATTR_CREATE_CQ_CQE);

    sim_output_handle(call, UVERBS_ATTR_CREATE_CQ_HANDLE, cq->handle);
    sim_output(call, UVERBS_ATTR_CREATE_CQ_RESP_CQE, &entries, sizeof(entries));
}

void sim_reply_with_qp(const struct sim_call *call, const struct sim_object *qp)
{
    struct ib_uverbs_qp_cap limits;

    sim_input(call, UVERBS_ATTR_CREATE_QP_CAP, &limits, sizeof(limits));
    sim_output_handle(call, UVERBS_ATTR_CREATE_QP_HANDLE, qp->handle);
    sim_output(call, UVERBS_ATTR_CREATE_QP_RESP_CAP, &limits, sizeof(limits));
    sim_output(call, UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, &qp->handle, sizeof(qp->handle));
}
