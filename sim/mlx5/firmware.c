/*
 * The firmware commands that create a CQ and a QP, and take the QP through INIT and RTR to RTS.
 * A field is read by the byte offset of its big-endian word, and its bits in that word.
 */
#include "mlx5.h"

#include <errno.h>

enum {
    COMMAND_BYTES = 272,
    CQC = 0x10,
    QPC = 0x18,
    PATH = QPC + 0x18,

    BAD_OPCODE = 0x02,
    BAD_PARAMETER = 0x03,
    EXCEEDS_LIMIT = 0x08,
    BAD_STATE = 0x10,
};

struct command {
    const struct sim_call *call;
    uint8_t in[COMMAND_BYTES];
    uint8_t out[16];
};

/* Bits high..low of the big-endian word at `offset`. */
static uint32_t bits(const struct command *command, unsigned offset, unsigned high, unsigned low)
{
    return (uint32_t)(sim_big_endian(command->in + offset, 4) >> low &
                      ((2ull << (high - low)) - 1));
}

static uint32_t opcode_of(const struct command *command)
{
    return bits(command, 0, 31, 16);
}

static int refuse(struct command *command, uint8_t status, const char *why)
{
    sim_say("firmware command %#x is refused: %s", opcode_of(command), why);
    command->out[0] = status;
    sim_put_big_endian(command->out + 4, 4, 0x51b000 | status);
    return EREMOTEIO;
}

static void *find(const struct command *command, unsigned type, uint32_t handle)
{
    return sim_object_find(command->call->context, type, handle);
}

static bool locate(const struct command *command, unsigned id_at, unsigned offset_at, size_t bytes,
                   size_t alignment, struct sim_place *place)
{
    place->umem = find(command, MLX5_IB_OBJECT_DEVX_UMEM, bits(command, id_at, 31, 0));
    place->offset = sim_big_endian(command->in + offset_at, 8);
    return place->umem && bytes <= place->umem->memory.bytes &&
           place->offset <= place->umem->memory.bytes - bytes &&
           (place->umem->memory.address + place->offset) % alignment == 0;
}

/* A queue's context holds the start of its ring in 64ths of the umem's page. */
static bool has_encodable_offset(const struct sim_place *place)
{
    return place->offset % (place->umem->page_bytes / 64) == 0;
}

/* `change` is 1 or -1. */
static void count_uses_by_cq(const struct sim_mlx5_cq *cq, unsigned change)
{
    cq->entries.umem->object.users += change;
    cq->record.umem->object.users += change;
    cq->uar->object.users += change;
}

static void destroy_cq(struct sim_object *object)
{
    count_uses_by_cq((struct sim_mlx5_cq *)object, -1u);
}

void sim_mlx5_add_cq(struct sim_mlx5_cq *cq, struct sim_mlx5_cq plan)
{
    plan.object = cq->object;
    *cq = plan;
    cq->object.destroy = destroy_cq;
    count_uses_by_cq(cq, 1);
}

static int create_cq(struct command *command, struct sim_object **created)
{
    struct sim_mlx5_cq plan = {
        .uar = find(command, MLX5_IB_OBJECT_UAR, bits(command, CQC + 0x0c, 23, 0)),
        .size = 1u << bits(command, CQC + 0x0c, 28, 24),
        .collapsed = bits(command, CQC, 20, 20),
        .ignores_overrun = bits(command, CQC, 17, 17),
    };
    struct sim_mlx5_cq *cq;

    if (!bits(command, 0x5c, 31, 31) ||
        !locate(command, 0x58, 0x50, (size_t)plan.size * 64, SIM_PAGE, &plan.entries))
        return refuse(command, BAD_PARAMETER, "the CQ is not on a page of a umem");
    if (!has_encodable_offset(&plan.entries))
        return refuse(command, BAD_PARAMETER, "the CQ is not on a 64th of the umem's page size");
    if (!bits(command, CQC, 25, 25) || !locate(command, CQC + 0x04, CQC + 0x38, 8, 8, &plan.record))
        return refuse(command, BAD_PARAMETER, "the doorbell record is not in a umem");
    if (!plan.uar || bits(command, CQC + 0x14, 7, 0) != SIM_MLX5_EVENT_QUEUE ||
        bits(command, CQC, 23, 21) != 0)
        return refuse(command, BAD_PARAMETER, "the UAR, the event queue or the CQE size is wrong");

    cq = sim_object_create(command->call, MLX5_IB_OBJECT_DEVX_OBJ, sizeof(*cq), NULL);
    sim_mlx5_add_cq(cq, plan);
    *created = &cq->object;
    return 0;
}

static unsigned qps_without_record;

static void count_uses_by_qp(const struct sim_mlx5_qp *qp, unsigned change)
{
    qps_without_record += qp->has_no_record ? change : 0;
    qp->ring.umem->object.users += change;
    qp->record.umem->object.users += change;
    qp->cq->object.users += change;
    qp->queue.pd->users += change;
    qp->uar->object.users += change;
    qp->uar->queue_count += change;
}

static void destroy_qp(struct sim_object *object)
{
    struct sim_mlx5_qp *qp = (struct sim_mlx5_qp *)object;

    sim_queue_remove(&qp->queue);
    LIST_REMOVE(qp, link);
    count_uses_by_qp(qp, -1u);
}

void sim_mlx5_add_qp(struct sim_mlx5_qp *qp, struct sim_mlx5_qp plan)
{
    plan.object = qp->object;
    *qp = plan;
    qp->object.destroy = destroy_qp;
    qp->queue.number = qp->object.handle;
    qp->queue.probe.ring = qp->ring.umem->memory.address + qp->ring.offset;
    qp->queue.probe.ring_bytes = qp->depth * 64;
    qp->queue.probe.send_record = qp->record.umem->memory.address + qp->record.offset + 4;
    sim_queue_add(&qp->queue);
    LIST_INSERT_HEAD(&qp->uar->queues, qp, link);
    count_uses_by_qp(qp, 1);
}

static int create_qp(struct command *command, struct sim_object **created)
{
    struct sim_mlx5_qp plan = {
        .queue.pd = find(command, UVERBS_OBJECT_PD, bits(command, QPC + 0x04, 23, 0)),
        .cq = find(command, MLX5_IB_OBJECT_DEVX_OBJ, bits(command, QPC + 0x7c, 23, 0)),
        .uar = find(command, MLX5_IB_OBJECT_UAR, bits(command, QPC + 0x0c, 23, 0)),
        .depth = 1u << bits(command, QPC + 0x08, 14, 11),
        .has_no_record = bits(command, QPC + 0x10, 31, 30),
    };
    struct sim_mlx5_qp *qp;

    if (bits(command, QPC, 23, 16) != 0 || bits(command, QPC, 12, 11) != 3 ||
        bits(command, QPC + 0xac, 26, 24) != 3)
        return refuse(command, BAD_PARAMETER,
                      "only a migrated RC queue without a receive queue is simulated");
    if (!plan.queue.pd || !plan.uar || !plan.cq || plan.cq->object.destroy != destroy_cq)
        return refuse(command, BAD_PARAMETER, "the PD, the UAR or the CQ does not exist");
    if (!bits(command, 0x10c, 31, 31) ||
        !locate(command, 0x108, 0x100, (size_t)plan.depth * 64, SIM_PAGE, &plan.ring))
        return refuse(command, BAD_PARAMETER, "the ring is not on a page of a umem");
    if (!has_encodable_offset(&plan.ring))
        return refuse(command, BAD_PARAMETER, "the ring is not on a 64th of the umem's page size");
    /* ts_format 0 is the free-running clock, which a NIC on real time lacks. 1 is its default. */
    if (bits(command, QPC + 0x08, 7, 6) != !sim_mlx5_has(SIM_MLX5_CONNECTX_4))
        return refuse(command, BAD_PARAMETER, "the NIC lacks this timestamp format");
    if (!bits(command, QPC + 0xd0, 28, 28) ||
        !locate(command, QPC + 0xe4, QPC + 0xa0, 8, 8, &plan.record))
        return refuse(command, BAD_PARAMETER, "the doorbell record is not in a umem");
    if (bits(command, QPC + 0x10, 31, 30) > sim_mlx5_has(SIM_MLX5_CONNECTX_8))
        return refuse(command, BAD_PARAMETER, "the NIC lacks this send_dbr_mode");
    if (plan.has_no_record && qps_without_record >> SIM_MLX5_LOG_QPS_WITHOUT_RECORD)
        return refuse(command, EXCEEDS_LIMIT, "there are too many QPs without a doorbell record");

    qp = sim_object_create(command->call, MLX5_IB_OBJECT_DEVX_OBJ, sizeof(*qp), NULL);
    sim_mlx5_add_qp(qp, plan);
    *created = &qp->object;
    return 0;
}

int sim_mlx5_create_object(const struct sim_call *call)
{
    struct command command = {.call = call};
    struct sim_object *object = NULL;
    int error;

    sim_input(call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN, command.in, sizeof(command.in));
    if (opcode_of(&command) == 0x400)
        error = create_cq(&command, &object);
    else if (opcode_of(&command) == 0x500)
        error = create_qp(&command, &object);
    else
        error = refuse(&command, BAD_OPCODE, "it is not simulated");
    if (object) {
        sim_put_big_endian(command.out + 9, 3, object->handle);
        sim_output_handle(call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE, object->handle);
    }
    sim_output(call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT, command.out, sizeof(command.out));
    return error;
}

static int reset_to_init(struct command *command, struct sim_queue *queue)
{
    bool has_atomics = bits(command, QPC + 0x90, 13, 13) && bits(command, QPC + 0x90, 19, 16) >= 3;

    if (bits(command, PATH + 0x24, 23, 16) != 1)
        return refuse(command, BAD_PARAMETER, "there is no such port");
    queue->access = (bits(command, QPC + 0x90, 15, 15) ? IBV_ACCESS_REMOTE_READ : 0) |
                    (bits(command, QPC + 0x90, 14, 14) ? IBV_ACCESS_REMOTE_WRITE : 0) |
                    (has_atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0);
    return 0;
}

/* As on a real fabric, a wrong address shows only when a packet gets no answer. */
static uint16_t follow_path(const struct command *command)
{
    uint16_t port = sim_port_of_gid(bits(command, PATH + 0x08, 23, 16), command->in + PATH + 0x10);
    uint8_t mac[6];

    if (sim_settings.infiniband)
        return (uint16_t)bits(command, PATH + 0x04, 15, 0);
    sim_mac_of_port(port, mac);
    if (memcmp(mac, command->in + PATH + 0x26, sizeof(mac)) != 0 ||
        !bits(command, PATH + 0x08, 7, 0))
        return 0;
    return port;
}

/* Unless dp_ordering_force is set, the firmware chooses the ordering, whatever was asked for. */
static int set_ordering(struct command *command, struct sim_queue *queue, unsigned service_level)
{
    if (!bits(command, QPC + 0x04, 24, 24))
        queue->adaptive_routing = sim_mlx5_routes_adaptively(service_level);
    else if (sim_mlx5_can_force_order())
        queue->adaptive_routing =
            bits(command, QPC + 0x04, 25, 25) || bits(command, QPC + 0x90, 3, 3);
    else
        return refuse(command, BAD_PARAMETER, "the NIC cannot force an ordering");
    return 0;
}

/* lag_tx_port_affinity counts only with its bit in opt_param_mask. */
static int set_bond_port(struct command *command, const struct sim_queue *queue)
{
    unsigned port = bits(command, 0x10, 15, 15) ? bits(command, QPC, 27, 24) : 0;

    if (port > SIM_MLX5_BOND_PORTS || (port && sim_mlx5_has(SIM_MLX5_CONNECTX_4)))
        return refuse(command, BAD_PARAMETER, "the QP cannot be tied to this port of a bond");
    if (sim_settings.show_paths && (port || sim_mlx5_has(SIM_MLX5_BOND)))
        sim_say("port %u, queue %#x: tied to port %u of the bond", queue->port, queue->number,
                port ? port : 1);
    return 0;
}

static int init_to_rtr(struct command *command, struct sim_queue *queue)
{
    struct sim_path path = {
        .port = queue->port,
        .queue = queue->number,
        .mtu = bits(command, QPC + 0x08, 31, 29),
        .gid_index = bits(command, PATH + 0x08, 23, 16),
        .traffic_class = sim_settings.infiniband ? bits(command, PATH + 0x0c, 27, 20)
                                                 : bits(command, PATH + 0x20, 21, 16) << 2,
        .service_level = sim_settings.infiniband ? bits(command, PATH + 0x24, 27, 24)
                                                 : bits(command, PATH + 0x24, 30, 28),
    };
    int error;

    queue->max_message = 1ull << bits(command, QPC + 0x08, 28, 24);
    queue->peer_number = bits(command, QPC + 0x14, 23, 0);
    queue->receive_psn = bits(command, QPC + 0x94, 23, 0);
    queue->peer_port = follow_path(command);
    if (path.mtu < IBV_MTU_256 || !sim_accept_path(&path) ||
        queue->max_message > sim_settings.max_message ||
        1u << bits(command, QPC + 0x90, 23, 21) > SIM_MAX_READS)
        return refuse(command, BAD_PARAMETER,
                      "the MTU, the message size or the reads are too large");
    if (!sim_settings.infiniband && bits(command, PATH + 0x20, 15, 0) < 0xc000)
        return refuse(command, BAD_PARAMETER, "the UDP source port is below 0xc000");
    error = set_ordering(command, queue, path.service_level);
    return error ? error : set_bond_port(command, queue);
}

static int rtr_to_rts(struct command *command, struct sim_queue *queue)
{
    queue->send_psn = bits(command, QPC + 0x78, 23, 0);
    if (1u << bits(command, QPC + 0x70, 23, 21) > SIM_MAX_READS)
        return refuse(command, BAD_PARAMETER, "it allows more reads than the NIC has");
    return 0;
}

int sim_mlx5_modify_object(const struct sim_call *call)
{
    static int (*const steps[])(struct command *, struct sim_queue *) = {
        [IBV_QPS_RESET] = reset_to_init, [IBV_QPS_INIT] = init_to_rtr, [IBV_QPS_RTR] = rtr_to_rts};
    struct command command = {.call = call};
    struct sim_mlx5_qp *qp = find(&command, MLX5_IB_OBJECT_DEVX_OBJ,
                                  (uint32_t)sim_value(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE));
    int error;

    sim_input(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN, command.in, sizeof(command.in));
    if (!qp || qp->object.destroy != destroy_qp || bits(&command, 0x08, 23, 0) != qp->queue.number)
        return EINVAL;
    if (qp->queue.state > IBV_QPS_RTR || opcode_of(&command) != 0x502 + qp->queue.state)
        error = refuse(&command, BAD_STATE, "the queue is in another state");
    else
        error = steps[qp->queue.state](&command, &qp->queue);
    if (!error)
        qp->queue.state++;
    sim_output(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT, command.out, sizeof(command.out));
    return error;
}
