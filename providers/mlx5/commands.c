#include "commands.h"

#include "command_layout.h"

#include <errno.h>

enum {
    ACK_TIMEOUT = 20, /* 4.096 us << 20, about 4 s for each try */
    RETRIES = 7,
    MIN_RNR_NAK = 12,
    FIRST_ROCE_PORT = 0xc000,
};

static void set_bytes(uint8_t *command, struct field field, const void *bytes)
{
    memcpy(command + field.offset / 8, bytes, field.width / 8);
}

static unsigned floor_log2(unsigned value)
{
    return value ? 31 - (unsigned)__builtin_clz(value) : 0;
}

gda_status mlx5_refused(const struct gda_nic *nic, const char *command, const uint8_t *reply)
{
    return gda_fail(GDA_ERR_SYSTEM,
                    "%s refused %s: %s (firmware status %#x, syndrome %#x). Check that DEVX is "
                    "allowed (UCTX_EN in mlxconfig), and that the firmware, now %s, is current",
                    gda_nic_name(nic), command, strerror(errno), get(reply, OUT_STATUS),
                    get(reply, OUT_SYNDROME), nic->device.fw_ver);
}

/* A collapsed CQ that ignores overruns: each CQE overwrites entry 0, and nobody rings the CQ. */
static struct mlx5dv_devx_obj *create_cq(const struct gda_nic *nic,
                                         const struct mlx5_queue_plan *plan, uint8_t *out)
{
    uint8_t in[QUEUE_COMMAND_BYTES] = {0};

    set(in, IN_OPCODE, CREATE_CQ);
    set(in, CQ_COLLAPSED, 1);
    set(in, CQ_IGNORE_OVERRUN, 1);
    set(in, CQ_LOG_SIZE, 0);
    set(in, CQ_UAR, plan->uar);
    set(in, CQ_EVENT_QUEUE, plan->event_queue);
    set(in, CQ_UMEM_VALID, 1);
    set(in, CQ_UMEM, plan->umem);
    set(in, CQ_UMEM_OFFSET, plan->cq);
    set(in, CQ_RECORD_UMEM_VALID, 1);
    set(in, CQ_RECORD_UMEM, plan->umem);
    set(in, CQ_RECORD_OFFSET, plan->cq_record);
    return mlx5dv_devx_obj_create(nic->context, in, sizeof(in), out, SHORT_COMMAND_BYTES);
}

/* The service type is left at 0, which is RC. */
static struct mlx5dv_devx_obj *create_qp(const struct gda_nic *nic,
                                         const struct mlx5_queue_plan *plan, uint32_t cq,
                                         bool without_record, uint8_t *out)
{
    uint8_t in[QUEUE_COMMAND_BYTES] = {0};

    set(in, IN_OPCODE, CREATE_QP);
    set(in, QP_MIGRATION_STATE, MIGRATED);
    set(in, QP_PD, plan->pd);
    set(in, QP_UAR, plan->uar);
    set(in, QP_SEND_RECORD_MODE, without_record ? NO_RECORD_RUNG_BY_SOFTWARE : 0);
    set(in, QP_SEND_CQ, cq);
    set(in, QP_RECEIVE_CQ, cq);
    set(in, QP_LOG_SQ_SIZE, floor_log2(plan->depth));
    set(in, QP_TIMESTAMP_FORMAT, plan->has_timestamp_formats ? DEFAULT_TIMESTAMPS : 0);
    set(in, QP_RQ_TYPE, NO_RECEIVE_QUEUE);
    set(in, QP_UMEM_VALID, 1);
    set(in, QP_UMEM, plan->umem);
    set(in, QP_UMEM_OFFSET, plan->ring);
    set(in, QP_RECORD_UMEM_VALID, 1);
    set(in, QP_RECORD_UMEM, plan->umem);
    set(in, QP_RECORD_OFFSET, plan->qp_record);
    return mlx5dv_devx_obj_create(nic->context, in, sizeof(in), out, SHORT_COMMAND_BYTES);
}

gda_status mlx5_create_queue(const struct gda_nic *nic, const struct mlx5_queue_plan *plan,
                             struct mlx5_queue_objects *queue)
{
    uint8_t cq_reply[SHORT_COMMAND_BYTES] = {0}, qp_reply[SHORT_COMMAND_BYTES] = {0};

    queue->cq = create_cq(nic, plan, cq_reply);
    if (!queue->cq)
        return mlx5_refused(nic, "CREATE_CQ", cq_reply);
    /* A NIC has only so many QPs without a record, for all its processes. */
    if (plan->without_record)
        queue->qp = create_qp(nic, plan, get(cq_reply, OUT_NUMBER), true, qp_reply);
    queue->without_record = queue->qp;
    if (!queue->qp)
        queue->qp = create_qp(nic, plan, get(cq_reply, OUT_NUMBER), false, qp_reply);
    if (!queue->qp)
        return mlx5_refused(nic, "CREATE_QP", qp_reply);
    queue->number = get(qp_reply, OUT_NUMBER);
    return GDA_OK;
}

void mlx5_destroy_queue(const struct mlx5_queue_objects *queue)
{
    if (queue->qp)
        mlx5dv_devx_obj_destroy(queue->qp);
    if (queue->cq)
        mlx5dv_devx_obj_destroy(queue->cq);
}

static gda_status modify(const struct gda_nic *nic, const struct mlx5_queue_objects *queue,
                         enum command opcode, const char *name, uint8_t *in)
{
    uint8_t out[SHORT_COMMAND_BYTES] = {0};

    set(in, IN_OPCODE, opcode);
    set(in, IN_QPN, queue->number);
    if (mlx5dv_devx_obj_modify(queue->qp, in, QUEUE_COMMAND_BYTES, out, sizeof(out)) != 0)
        return mlx5_refused(nic, name, out);
    return GDA_OK;
}

static void allow_remote_access(uint8_t *in)
{
    set(in, QP_REMOTE_READ_WRITE_ATOMIC, 7);
    set(in, QP_ATOMIC_MODE, ATOMICS_UP_TO_8_BYTES);
}

static void set_path(uint8_t *in, const struct gda_nic *nic, uint32_t number,
                     const struct mlx5_peer *peer)
{
    const struct ibv_ah_attr *route = &peer->route;

    set(in, PATH_PORT, route->port_num);
    if (route->is_global) {
        set_bytes(in, PATH_GID, &route->grh.dgid);
        set(in, PATH_GID_INDEX, route->grh.sgid_index);
        set(in, PATH_HOP_LIMIT, route->grh.hop_limit);
    }
    if (nic->address.is_roce) {
        /* Switches hash the UDP source port to pick a path. Both ends derive the same one. */
        uint32_t flow = number * peer->number + number + peer->number;

        set_bytes(in, PATH_MAC, peer->mac);
        set(in, PATH_UDP_PORT, FIRST_ROCE_PORT | ((flow ^ flow >> 14) & 0x3fff));
        set(in, PATH_DSCP, route->grh.traffic_class >> 2);
        set(in, PATH_ETHERNET_PRIORITY, route->sl & 7);
    } else {
        set(in, PATH_LID, route->dlid);
        set(in, PATH_GRH, route->is_global);
        set(in, PATH_TRAFFIC_CLASS, route->grh.traffic_class);
        set(in, PATH_SERVICE_LEVEL, route->sl);
    }
}

/* Takes the QP through INIT and RTR to RTS. Both ends start at PSN 0. */
gda_status mlx5_connect_queue(const struct gda_nic *nic, const struct mlx5_queue_objects *queue,
                              const struct mlx5_peer *peer)
{
    uint8_t init[QUEUE_COMMAND_BYTES] = {0}, receive[QUEUE_COMMAND_BYTES] = {0};
    uint8_t send[QUEUE_COMMAND_BYTES] = {0};
    unsigned own_limit = (unsigned)nic->device.max_qp_init_rd_atom;
    gda_status status;

    set(init, QP_MIGRATION_STATE, MIGRATED);
    set(init, PATH_PORT, nic->port_number);
    allow_remote_access(init);

    set(receive, QP_MTU, peer->mtu);
    set(receive, QP_LOG_MAX_MESSAGE, floor_log2(mlx5_max_message(nic)));
    set(receive, QP_REMOTE_QPN, peer->number);
    set(receive, QP_LOG_READS_IN, floor_log2(nic->address.max_reads));
    set(receive, QP_MIN_RNR_NAK, MIN_RNR_NAK);
    /* With the two ordering bits left at 0, this forces InfiniBand's strict order. */
    set(receive, QP_FORCE_ORDERING, peer->forces_order);
    set(receive, IN_OPTIONS, peer->bond_port ? OPTION_BOND_PORT : 0);
    set(receive, QP_BOND_PORT, peer->bond_port);
    allow_remote_access(receive);
    set_path(receive, nic, queue->number, peer);

    set(send, QP_LOG_READS_OUT,
        floor_log2(peer->max_reads < own_limit ? peer->max_reads : own_limit));
    set(send, QP_RETRIES, RETRIES);
    set(send, QP_RNR_RETRIES, RETRIES);
    set(send, PATH_ACK_TIMEOUT, ACK_TIMEOUT);

    status = modify(nic, queue, RST2INIT_QP, "RST2INIT_QP", init);
    if (status == GDA_OK)
        status = modify(nic, queue, INIT2RTR_QP, "INIT2RTR_QP", receive);
    return status == GDA_OK ? modify(nic, queue, RTR2RTS_QP, "RTR2RTS_QP", send) : status;
}

uint32_t mlx5_max_message(const struct gda_nic *nic)
{
    return nic->port.max_msg_sz < GDA_MAX_MESSAGE ? 1u << floor_log2(nic->port.max_msg_sz)
                                                  : GDA_MAX_MESSAGE;
}
