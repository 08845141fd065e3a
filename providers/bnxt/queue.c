#include "queue.h"

#include "layout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    RECEIVE_WQE_BYTES = 32, /* a header with no SGE; the ring has one */
    TRIAL_CQ_ENTRIES = 128, /* 4 KiB */
};

struct bnxt_umem {
    void *handle;
    int dmabuf; /* must stay open while queues are created; -1 for none */
};

/* An inline size of 0 would be read as the default, which makes WQEs of 128 bytes or more. */
static struct ibv_qp_init_attr smallest_qp(void)
{
    return (struct ibv_qp_init_attr){
        .cap = {.max_send_wr = 1, .max_send_sge = 1, .max_inline_data = GDA_MAX_INLINE},
        .qp_type = IBV_QPT_RC,
    };
}

size_t bnxt_ring_bytes(uint32_t wqes)
{
    return (size_t)wqes * (GDA_BNXT_WQE_BYTES + GDA_BNXT_MSN_PER_WQE * GDA_BNXT_MSN_BYTES);
}

/*
 * The sizes that the library works out show the NIC's mode. Older releases give them only through
 * qp_mem_alloc, which sets its flag, so there the PCI id must do: a Thor2 or a VF of one.
 */
gda_status bnxt_check_wqe_format(const struct bnxt *bnxt)
{
    uint32_t id = bnxt->nic.device.vendor_part_id;
    struct ibv_qp_init_attr wanted = smallest_qp();
    struct bnxt_qp_sizes sizes = {0};
    const char *fault = NULL;

    if (!bnxt->library.qp_get_mem_info)
        fault = id == 0x1760 || id == 0x1819 || id == 0xd82e ? NULL : "is not a Thor2";
    else if (bnxt->library.qp_get_mem_info(bnxt->nic.pd, &wanted, &sizes) < 0 ||
             sizes.send_wqe_bytes != GDA_BNXT_WQE_BYTES || sizes.msn_bytes != GDA_BNXT_MSN_BYTES)
        fault = "lacks variable-size WQEs or the MSN table";
    else if (sizes.receive_wqe_bytes != RECEIVE_WQE_BYTES) /* Thor3 has a shorter header */
        fault = "has a newer WQE format than this provider knows";
    if (!fault)
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "%s %s. Use a Thor2 (BCM57608) with current firmware, or ROCSHMEM_PROVIDER=ro",
                    gda_nic_name(&bnxt->nic), fault);
}

static gda_status refused(const struct bnxt *bnxt, const char *what, int error)
{
    return gda_fail(GDA_ERR_SYSTEM,
                    "%s cannot create %s: %s. See `dmesg`, check that libbnxt_re and the kernel "
                    "driver are of one release, raise `ulimit -l`, or lower "
                    "ROCSHMEM_GDA_NUM_QPS_PER_PE",
                    gda_nic_name(&bnxt->nic), what, strerror(abs(error)));
}

/* Null sets errno. The helper's own ring is never used, so it is as small as can be. */
static struct ibv_cq *create_cq(const struct bnxt *bnxt, const struct bnxt_umem *umem,
                                size_t offset, uint32_t entries)
{
    struct bnxt_cq_plan plan = {.umem = umem->handle, .offset = offset, .entries = entries};

    if (bnxt->needs_cq_handles) {
        plan.handle = bnxt->library.cq_mem_alloc(bnxt->nic.context, 1, &(struct bnxt_cq_sizes){0});
        if (!plan.handle)
            return NULL;
    }
    return bnxt->library.create_cq(bnxt->nic.context, &plan);
}

/* Null sets errno. The kernel reads descriptor 0 as "no dmabuf", so the copy is a higher one. */
static struct bnxt_umem *describe_umem(const struct bnxt *bnxt, const struct gda_memory *memory,
                                       const struct gda_dmabuf *dmabuf)
{
    struct bnxt_umem *umem = calloc(1, sizeof(*umem));
    struct bnxt_umem_plan plan = {
        .address = dmabuf ? dmabuf->offset : (uintptr_t)memory->base,
        .bytes = memory->bytes,
        .access = IBV_ACCESS_LOCAL_WRITE,
        .comp_mask = dmabuf ? BNXT_UMEM_FROM_DMABUF : 0,
    };

    if (!umem)
        return NULL;
    umem->dmabuf = plan.dmabuf =
        dmabuf ? fcntl(dmabuf->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (!dmabuf || umem->dmabuf >= 0)
        umem->handle = bnxt->library.umem_reg(bnxt->nic.context, &plan);
    if (umem->handle)
        return umem;
    bnxt_deregister_umem(bnxt, umem);
    return NULL;
}

/* A trial CQ shows whether the kernel can pin the memory. */
void *bnxt_register_umem(void *context, const struct gda_memory *memory,
                         const struct gda_dmabuf *dmabuf)
{
    const struct bnxt *bnxt = context;
    struct bnxt_umem *umem = describe_umem(bnxt, memory, dmabuf);
    struct ibv_cq *trial = umem ? create_cq(bnxt, umem, 0, TRIAL_CQ_ENTRIES) : NULL;

    if (!trial) {
        bnxt_deregister_umem(bnxt, umem);
        return NULL;
    }
    bnxt->library.destroy_cq(trial);
    return umem;
}

/* It keeps errno, for callers that are failing. */
void bnxt_deregister_umem(const struct bnxt *bnxt, struct bnxt_umem *umem)
{
    int error = errno;

    if (umem && umem->handle)
        bnxt->library.umem_dereg(umem->handle);
    if (umem && umem->dmabuf >= 0)
        close(umem->dmabuf);
    free(umem);
    errno = error;
}

/*
 * The library does not export its flags, and finding out must be safe whether or not the flag is
 * set. A CQ from ibv_create_cq has the same structure as a handle from the helper, so one is passed
 * as the handle. If the flag is clear the library ignores it. If not, the library builds the new CQ
 * in it, or frees it on failure, and its kernel object stays until the device is closed.
 */
static gda_status check_cq_helper(struct bnxt *bnxt)
{
    struct ibv_cq *ordinary = ibv_create_cq(bnxt->nic.context, 1, NULL, NULL, 0), *direct = NULL;
    struct bnxt_cq_plan plan = {
        .handle = ordinary, .umem = bnxt->receive_umem->handle, .entries = TRIAL_CQ_ENTRIES};

    if (ordinary)
        direct = bnxt->library.create_cq(bnxt->nic.context, &plan);
    if (!direct)
        return refused(bnxt, "a CQ", errno);
    bnxt->needs_cq_handles = direct == ordinary;
    bnxt->library.destroy_cq(direct);
    if (!bnxt->needs_cq_handles)
        ibv_destroy_cq(ordinary);
    return GDA_OK;
}

gda_status bnxt_prepare_queues(struct bnxt *bnxt)
{
    size_t page = (size_t)getpagesize();

    if (!bnxt->receive_page)
        bnxt->receive_page = aligned_alloc(page, page);
    if (!bnxt->receive_page)
        return gda_out_of_memory();
    if (!bnxt->receive_umem) {
        memset(bnxt->receive_page, 0, page);
        bnxt->receive_umem =
            describe_umem(bnxt, &(struct gda_memory){NULL, bnxt->receive_page, page}, NULL);
    }
    if (!bnxt->receive_umem)
        return refused(bnxt, "a receive ring", errno);
    return bnxt->needs_cq_handles ? GDA_OK : check_cq_helper(bnxt);
}

void bnxt_finish_queues(struct bnxt *bnxt)
{
    bnxt_deregister_umem(bnxt, bnxt->receive_umem);
    free(bnxt->receive_page);
}

/*
 * Null sets errno. It is set beforehand because the kernel reports a send ring that it cannot pin
 * with a positive code. libibverbs then takes the old errno for the result, and 0 for success.
 */
static struct ibv_qp *create_qp(const struct bnxt *bnxt, struct bnxt_qp_plan *plan)
{
    struct ibv_qp_init_attr wanted = smallest_qp();
    struct bnxt_qp_sizes sizes = {0};
    struct ibv_qp *qp;

    errno = EFAULT;
    qp = bnxt->library.create_qp(bnxt->nic.pd, plan);
    if (qp || plan->handle || errno != EFAULT)
        return qp;

    /* The library fills in a handle of its own, unless it wants one from the helper. */
    wanted.send_cq = wanted.recv_cq = plan->send_cq;
    errno = abs(bnxt->library.qp_mem_alloc(bnxt->nic.pd, &wanted, &sizes));
    if (errno)
        return NULL;
    plan->handle = sizes.handle;
    errno = EFAULT;
    return bnxt->library.create_qp(bnxt->nic.pd, plan);
}

gda_status bnxt_create_queue(const struct bnxt *bnxt, const struct bnxt_queue_plan *plan,
                             struct bnxt_queue_objects *objects)
{
    struct bnxt_cq_identity identity = {0};
    struct bnxt_qp_plan qp = {
        .type = IBV_QPT_RC,
        .limits = smallest_qp().cap,
        .send_umem = plan->umem->handle,
        .send_offset = plan->ring,
        .send_bytes = (uint32_t)bnxt_ring_bytes(plan->wqes),
        .send_units = plan->wqes * GDA_BNXT_WQE_UNITS,
        .send_wqe_bytes = GDA_BNXT_WQE_BYTES,
        .msn_bytes = GDA_BNXT_MSN_BYTES,
        .msn_entries = plan->wqes * GDA_BNXT_MSN_PER_WQE,
        .receive_umem = bnxt->receive_umem->handle,
        .receive_bytes = (uint32_t)getpagesize(),
        .receive_units = RECEIVE_WQE_BYTES / GDA_BNXT_UNIT_BYTES,
        .receive_wqe_bytes = RECEIVE_WQE_BYTES,
    };
    int error;

    objects->cq = create_cq(bnxt, plan->umem, plan->cq, plan->cq_entries);
    if (!objects->cq)
        return refused(bnxt, "a CQ", errno);
    error = bnxt->library.init_obj(
        &(struct bnxt_objects){.cq = objects->cq, .cq_identity = &identity}, BNXT_OBJECT_CQ);
    if (error)
        return refused(bnxt, "a CQ", error);
    objects->cq_number = identity.number;

    qp.limits.max_send_wr = plan->wqes - BNXT_FREE_WQES;
    qp.send_cq = qp.receive_cq = objects->cq;
    objects->qp = create_qp(bnxt, &qp);
    return objects->qp ? GDA_OK : refused(bnxt, "a QP", errno);
}

int bnxt_modify_qp(const struct gda_nic *nic, struct ibv_qp *qp, struct ibv_qp_attr *attributes,
                   int mask)
{
    return ((const struct bnxt *)nic)->library.modify_qp(qp, attributes, mask, 0, 0);
}

void bnxt_destroy_queue(const struct bnxt *bnxt, const struct bnxt_queue_objects *objects)
{
    if (objects->qp)
        bnxt->library.destroy_qp(objects->qp);
    if (objects->cq)
        bnxt->library.destroy_cq(objects->cq);
}
