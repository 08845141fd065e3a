#include "queue.h"

#include "layout.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    STATIC_WQE_BYTES = 128,

    MIN_RNR_TIMER = 12, /* 0.64 ms */
    ACK_TIMEOUT = 20,   /* 4.3 s */
    RETRIES = 7,
};

size_t bnxt_ring_bytes(uint32_t wqes)
{
    return (size_t)wqes * (GDA_BNXT_WQE_BYTES + GDA_BNXT_MSN_PER_WQE * GDA_BNXT_MSN_BYTES);
}

void *bnxt_pin(void *context, const struct gda_memory *memory, const struct gda_dmabuf *dmabuf)
{
    const struct bnxt *bnxt = context;
    struct bnxt_umem_plan plan = {.address = (uintptr_t)memory->base,
                                  .bytes = memory->bytes,
                                  .access = IBV_ACCESS_LOCAL_WRITE};

    if (dmabuf) {
        plan.address = dmabuf->offset;
        plan.options = BNXT_UMEM_FROM_DMABUF;
        plan.dmabuf = dmabuf->fd;
    }
    return bnxt->library.umem_reg(bnxt->nic.context, &plan);
}

static gda_status refused(const struct bnxt *bnxt, const char *what, int error)
{
    return gda_fail(GDA_ERR_SYSTEM,
                    "%s cannot create %s: %s. See `dmesg`, check that libbnxt_re and the kernel "
                    "driver are of one release, or lower ROCSHMEM_GDA_NUM_QPS_PER_PE",
                    gda_nic_name(&bnxt->nic), what, strerror(abs(error)));
}

/* Not with cq_mem_alloc: the library would then read the entries from the CPU when a queue goes. */
static gda_status create_cq(const struct bnxt *bnxt, const struct bnxt_queue_plan *plan,
                            struct bnxt_queue_objects *objects)
{
    struct bnxt_cq_plan cq = {.umem = plan->umem, .offset = plan->cq, .entries = plan->cq_entries};
    struct bnxt_cq_identity identity = {0};
    int error;

    objects->cq = bnxt->library.create_cq(bnxt->nic.context, &cq);
    if (!objects->cq)
        return refused(bnxt, "a completion queue", errno);
    error = bnxt->library.init_obj(
        &(struct bnxt_objects){.cq = objects->cq, .cq_identity = &identity}, BNXT_OBJECT_CQ);
    objects->cq_number = identity.number;
    return error ? refused(bnxt, "a completion queue", error) : GDA_OK;
}

/* The sizes of the smallest queue show which mode the NIC is in. Nothing else does. */
static gda_status prepare_qp(struct bnxt *bnxt, struct bnxt_queue_objects *objects,
                             struct bnxt_qp_sizes *sizes)
{
    struct ibv_qp_init_attr smallest = {
        .send_cq = objects->cq,
        .recv_cq = objects->cq,
        .cap = {.max_send_wr = 1, .max_send_sge = 1},
        .qp_type = IBV_QPT_RC,
    };
    int error = bnxt->library.qp_mem_alloc(bnxt->nic.pd, &smallest, sizes);
    size_t page = (size_t)getpagesize(), bytes = (sizes->receive_bytes / page + 1) * page;

    if (error)
        return refused(bnxt, "a queue", error);
    if (sizes->send_wqe_bytes >= STATIC_WQE_BYTES || sizes->msn_bytes != GDA_BNXT_MSN_BYTES)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "%s lacks variable-size WQEs or the MSN table. Use a Thor2 (BCM57608) with "
                        "current firmware, or ROCSHMEM_PROVIDER=ro",
                        gda_nic_name(&bnxt->nic));
    objects->receive_ring = aligned_alloc(page, bytes);
    if (!objects->receive_ring)
        return gda_out_of_memory();
    memset(objects->receive_ring, 0, bytes);
    objects->receive_umem =
        bnxt_pin(bnxt, &(struct gda_memory){NULL, objects->receive_ring, bytes}, NULL);
    if (objects->receive_umem)
        return GDA_OK;
    return gda_fail(GDA_ERR_SYSTEM, "%s cannot register a receive ring: %s. Raise `ulimit -l`",
                    gda_nic_name(&bnxt->nic), strerror(errno));
}

gda_status bnxt_create_queue(struct bnxt *bnxt, const struct bnxt_queue_plan *plan,
                             struct bnxt_queue_objects *objects)
{
    struct bnxt_qp_sizes sizes = {0};
    gda_status status = create_cq(bnxt, plan, objects);

    if (status == GDA_OK)
        status = prepare_qp(bnxt, objects, &sizes);
    if (status != GDA_OK)
        return status;
    objects->qp = bnxt->library.create_qp(bnxt->nic.pd,
                                          &(struct bnxt_qp_plan){
                                              .type = IBV_QPT_RC,
                                              .limits = {.max_send_wr = plan->wqes - BNXT_FREE_WQES,
                                                         .max_send_sge = 1,
                                                         .max_inline_data = GDA_MAX_INLINE},
                                              .send_cq = objects->cq,
                                              .receive_cq = objects->cq,
                                              .handle = sizes.handle,
                                              .send_umem = plan->umem,
                                              .send_offset = plan->ring,
                                              .send_bytes = (uint32_t)bnxt_ring_bytes(plan->wqes),
                                              .send_units = plan->wqes * GDA_BNXT_WQE_UNITS,
                                              .send_wqe_bytes = GDA_BNXT_WQE_BYTES,
                                              .msn_bytes = GDA_BNXT_MSN_BYTES,
                                              .msn_entries = plan->wqes * GDA_BNXT_MSN_PER_WQE,
                                              .receive_umem = objects->receive_umem,
                                              .receive_bytes = sizes.receive_bytes,
                                              .receive_units = sizes.receive_units,
                                              .receive_wqe_bytes = sizes.receive_wqe_bytes,
                                              .options = sizes.options,
                                          });
    return objects->qp ? GDA_OK : refused(bnxt, "a queue", errno);
}

gda_status bnxt_connect_queue(const struct bnxt *bnxt, struct ibv_qp *qp, int pe,
                              const struct gda_nic_address *peer, uint32_t number,
                              enum ibv_mtu *mtu)
{
    static const int changes[] = {
        [IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
        [IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                        IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
        [IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                        IBV_QP_MAX_QP_RD_ATOMIC,
    };
    const struct gda_nic *nic = &bnxt->nic;
    int reads = nic->device.max_qp_init_rd_atom;
    struct ibv_qp_attr attributes = {
        .port_num = nic->port_number,
        .qp_access_flags = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
                           IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
        .dest_qp_num = number,
        .rq_psn = BNXT_FIRST_PSN,
        .sq_psn = BNXT_FIRST_PSN,
        .max_dest_rd_atomic = nic->address.max_reads,
        .max_rd_atomic = reads < peer->max_reads ? (uint8_t)reads : peer->max_reads,
        .min_rnr_timer = MIN_RNR_TIMER,
        .timeout = ACK_TIMEOUT,
        .retry_cnt = RETRIES,
        .rnr_retry = RETRIES,
    };
    gda_status status = gda_nic_route(nic, pe, peer, &attributes.ah_attr, &attributes.path_mtu);

    for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS && status == GDA_OK; state++) {
        int error;

        attributes.qp_state = (enum ibv_qp_state)state;
        error = bnxt->library.modify_qp(qp, &attributes, IBV_QP_STATE | changes[state], 0, 0);
        if (error)
            status = gda_fail(GDA_ERR_SYSTEM, "%s cannot connect to PE %d: %s. %s",
                              gda_nic_name(nic), pe, strerror(abs(error)),
                              state == IBV_QPS_RTR
                                  ? "Check that its network interface can ping the peer's"
                                  : "See `dmesg`");
    }
    *mtu = attributes.path_mtu;
    return status;
}

void bnxt_destroy_queue(const struct bnxt *bnxt, const struct bnxt_queue_objects *objects)
{
    if (objects->qp)
        bnxt->library.destroy_qp(objects->qp);
    if (objects->cq)
        bnxt->library.destroy_cq(objects->cq);
    if (objects->receive_umem)
        bnxt->library.umem_dereg(objects->receive_umem);
    free(objects->receive_ring);
}
