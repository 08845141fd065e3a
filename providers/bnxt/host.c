/*
 * bnxt, set-up. The core calls the table at the end of this file, in this order:
 *
 *   open           opens a port, finds Broadcom's direct verbs, and maps the pacing pages
 *   create_queues  registers ring memory, and creates a CQ and an RC QP for each queue
 *   connect_queue  takes a QP to RTS, and tells the data path the path's MTU
 */
#include "../common/doorbells.h"
#include "../common/rings.h"
#include "device.h"
#include "queue.h"

#include <gdashmem/util.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PCI_VENDOR = 0x14e4,
    MIN_WQES = 256,   /* the NIC takes its ring in multiples of 256 units */
    MAX_DEPTH = 8192, /* and at most 65536 of them */
    DOORBELLS_PER_QUEUE = 2,
};

/* A queue set. */
struct queues {
    struct gda_rings rings; /* for each queue: its send ring, MSN table and CQ */
    char *states;           /* for each queue: a struct gda_bnxt_sq_state */
    struct gda_bnxt_fifo fifo;
    struct bnxt_mirror *mirror;
    struct gda_doorbells *doorbells;
    struct bnxt_queue_objects objects[];
};

static bool is_broadcom(struct ibv_device *device)
{
    return gda_nic_has_pci_vendor(device, PCI_VENDOR);
}

static struct ibv_context *open_device(struct ibv_device *device)
{
    return gda_nic_open_device(device, "libbnxt_re");
}

static const struct gda_nic_vendor vendor = {"bnxt", is_broadcom, open_device};

static void close_bnxt(void *self)
{
    struct bnxt *bnxt = self;

    bnxt_finish_queues(bnxt);
    bnxt_close_pacing(&bnxt->pacing);
    gda_nic_close(&bnxt->nic);
    free(bnxt);
}

static gda_status check_nic(struct bnxt *bnxt)
{
    gda_status status;

    if (bnxt->nic.device.atomic_cap == IBV_ATOMIC_NONE)
        return gda_fail(
            GDA_ERR_UNSUPPORTED,
            "%s offers no atomics. It needs PCIe AtomicOps, on itself and on every bridge "
            "above it: see AtomicOpsCap and AtomicOpsCtl in `lspci -vv`",
            gda_nic_name(&bnxt->nic));
    status = bnxt_find_library(&bnxt->nic, &bnxt->library);
    return status == GDA_OK ? bnxt_check_wqe_format(bnxt) : status;
}

static gda_status open_bnxt(const struct gda_provider_env *env, void **self,
                            struct gda_exchange_blob *address)
{
    struct bnxt *bnxt = calloc(1, sizeof(*bnxt));
    gda_status status = bnxt ? gda_nic_open(&bnxt->nic, &vendor, env) : gda_out_of_memory();

    if (status == GDA_OK && (status = check_nic(bnxt)) != GDA_OK)
        gda_nic_close(&bnxt->nic);
    if (status == GDA_OK) {
        bnxt_open_pacing(&bnxt->nic, &bnxt->pacing);
        memcpy(address, &bnxt->nic.address, sizeof(bnxt->nic.address));
        *self = bnxt;
    } else {
        free(bnxt);
    }
    return status;
}

static unsigned count_nics(const struct gda_provider_env *env)
{
    return gda_nic_count(&vendor, env);
}

static gda_status probe(const struct gda_provider_env *env, char *found, size_t size)
{
    struct gda_exchange_blob unused;
    void *bnxt = NULL;
    gda_status status = open_bnxt(env, &bnxt, &unused);

    if (!bnxt)
        return status;
    gda_nic_describe(bnxt, found, size);
    close_bnxt(bnxt);
    return GDA_OK;
}

static void destroy_queues(void *self, struct gda_queue_set *set)
{
    const struct bnxt *bnxt = self;
    struct queues *queues = set->handle;

    gda_doorbells_close(queues->doorbells);
    for (unsigned i = 0; i < set->count; i++)
        bnxt_destroy_queue(bnxt, &queues->objects[i]);
    bnxt_stop_mirror(queues->mirror);
    bnxt_deregister_umem(bnxt, queues->rings.umem);
    gda_rings_release(&queues->rings, set->device);
    if (queues->states)
        set->device->release(set->device, queues->states);
    free(queues);
    set->handle = NULL;
}

static size_t whole_pages(size_t bytes)
{
    return gda_round_up(bytes, (size_t)getpagesize());
}

/* The CQ has as many entries as the ring has WQEs: at least twice as many as can be outstanding. */
static size_t queue_bytes(uint32_t wqes)
{
    return whole_pages(bnxt_ring_bytes(wqes)) + whole_pages((size_t)wqes * GDA_BNXT_CQE_BYTES);
}

static gda_status add_doorbell(const struct bnxt *bnxt, struct queues *queues, uint64_t **address)
{
    struct bnxt_doorbell_page page = {0};
    int error = bnxt->library.get_default_db_region(bnxt->nic.context, &page);

    if (error)
        return gda_fail(GDA_ERR_SYSTEM,
                        "%s gives no doorbell page: %s. Run fewer processes on it, and check that "
                        "libbnxt_re and the kernel driver are of one release",
                        gda_nic_name(&bnxt->nic), strerror(abs(error)));
    return gda_doorbells_add(queues->doorbells, page.doorbell, address);
}

static gda_status create_queue(const struct bnxt *bnxt, struct gda_queue_set *set, unsigned i,
                               uint32_t wqes)
{
    struct queues *queues = set->handle;
    struct bnxt_queue_objects *objects = &queues->objects[i];
    struct bnxt_queue_plan plan = {
        .umem = queues->rings.umem,
        .ring = i * queue_bytes(wqes),
        .cq = i * queue_bytes(wqes) + whole_pages(bnxt_ring_bytes(wqes)),
        .wqes = wqes,
        .cq_entries = wqes,
    };
    gda_qp *qp = set->queues[i];
    struct gda_bnxt_queue *hardware = (struct gda_bnxt_queue *)qp->hardware;
    struct gda_bnxt_sq_state state = {
        .psn_offset = GDA_NIC_FIRST_PSN - qp->reserved,
        .pacing_chance = queues->fifo.driver ? GDA_BNXT_RESTING_CHANCE : 0,
        .fifo = queues->fifo,
        .first_in_set = (struct gda_bnxt_sq_state *)queues->states,
        .set_size = set->count,
    };
    uint32_t max_message = bnxt->nic.port.max_msg_sz;
    gda_status status = bnxt_create_queue(bnxt, &plan, objects);

    if (status != GDA_OK)
        return status;
    set->numbers[i] = objects->qp->qp_num;
    *hardware = (struct gda_bnxt_queue){
        .ring = queues->rings.base + plan.ring,
        .state = (void *)(queues->states + i * gda_bnxt_sq_state_bytes(qp->depth)),
        .wqes = wqes,
        .number = set->numbers[i],
        .cq_number = objects->cq_number,
    };
    /*
     * A CPU relay forwards doorbells in the order they were added. The NIC must learn of free CQEs
     * before it gets the WQEs that need them.
     */
    status = add_doorbell(bnxt, queues, &hardware->cq_doorbell);
    if (status == GDA_OK)
        status = add_doorbell(bnxt, queues, &hardware->send_doorbell);
    if (status != GDA_OK)
        return status;
    qp->caps = GDA_CAP_DB_NEEDS_NO_ACQUIRE |
               (queues->rings.host_pages ? 0 : gda_doorbells_caps(queues->doorbells));
    qp->max_message = max_message < GDA_MAX_MESSAGE ? max_message : GDA_MAX_MESSAGE;
    qp->cq = queues->rings.base + plan.cq;
    qp->cq_bytes = plan.cq_entries * GDA_BNXT_CQE_BYTES;
    return set->device->copy(set->device, hardware->state, &state, sizeof(state));
}

static gda_status allocate_memory(struct bnxt *bnxt, const struct gda_queue_set *set,
                                  uint32_t depth, uint32_t wqes)
{
    struct queues *queues = set->handle;
    struct gda_rings_plan plan = {
        .bytes = set->count * queue_bytes(wqes),
        .pin = bnxt_register_umem,
        .context = bnxt,
        .address_first = true, /* the way that AMD's libraries use on this NIC */
        .gpu_remedy = "Rings in the GPU need its peer-memory module, or a bnxt_re driver that was "
                      "built with dmabuf support",
    };
    void *states = NULL;
    gda_status status = gda_rings_create(&queues->rings, &bnxt->nic, set, &plan);

    if (status == GDA_OK)
        status = set->device->allocate(set->device, set->count * gda_bnxt_sq_state_bytes(depth),
                                       GDA_MEMORY_PRIVATE, &states);
    queues->states = states;
    return status;
}

static gda_status create_queues(void *self, struct gda_queue_set *set)
{
    struct bnxt *bnxt = self;
    uint32_t depth = set->queues[0]->depth < MAX_DEPTH ? set->queues[0]->depth : MAX_DEPTH;
    struct queues *queues = calloc(1, sizeof(*queues) + set->count * sizeof(*queues->objects));
    uint32_t wqes = MIN_WQES;
    gda_status status;

    if (!queues)
        return gda_out_of_memory();
    set->handle = queues;
    while (wqes < depth + BNXT_FREE_WQES)
        wqes *= 2;
    status = bnxt_prepare_queues(bnxt);
    if (status == GDA_OK)
        status = allocate_memory(bnxt, set, depth, wqes);
    if (status == GDA_OK)
        status = bnxt_watch_fifo(&bnxt->pacing, set->device, &queues->fifo, &queues->mirror);
    if (status == GDA_OK)
        status = gda_doorbells_open(&bnxt->nic, set->device, DOORBELLS_PER_QUEUE * set->count,
                                    &queues->doorbells);
    for (unsigned i = 0; status == GDA_OK && i < set->count; i++) {
        set->queues[i]->depth = depth;
        status = create_queue(bnxt, set, i, wqes);
    }
    if (status != GDA_OK)
        destroy_queues(bnxt, set);
    return status;
}

static gda_status connect_queue(void *self, struct gda_queue_set *set, unsigned queue,
                                const struct gda_exchange_blob *blob, uint32_t number)
{
    const struct queues *queues = set->handle;
    gda_qp *qp = set->queues[queue];
    enum ibv_mtu mtu;
    gda_status status =
        gda_nic_connect_qp(self, queues->objects[queue].qp,
                           (struct gda_nic_peer){qp->pe, blob, number}, bnxt_modify_qp, &mtu);

    ((struct gda_bnxt_queue *)qp->hardware)->log_mtu = 8 + mtu - IBV_MTU_256;
    return status;
}

static void explain(uint32_t error, char *text, size_t size)
{
    static const enum ibv_wc_status statuses[] = {
        IBV_WC_GENERAL_ERR,       IBV_WC_BAD_RESP_ERR,   IBV_WC_LOC_LEN_ERR,
        IBV_WC_LOC_QP_OP_ERR,     IBV_WC_LOC_PROT_ERR,   IBV_WC_MW_BIND_ERR,
        IBV_WC_REM_INV_REQ_ERR,   IBV_WC_REM_ACCESS_ERR, IBV_WC_REM_OP_ERR,
        IBV_WC_RNR_RETRY_EXC_ERR, IBV_WC_RETRY_EXC_ERR,  IBV_WC_WR_FLUSH_ERR,
    };
    uint32_t code = error >> 8, type = error >> 1 & 15;
    bool is_known = !type && code < sizeof(statuses) / sizeof(*statuses);

    snprintf(text, size, "%s (status %u, CQE type %u)",
             gda_nic_explain(is_known ? statuses[code] : IBV_WC_GENERAL_ERR), code, type);
}

GDA_PLUGIN_EXPORT const struct gda_provider_ops gda_provider = {
    .abi = GDA_DEVICE_ABI,
    .probe = probe,
    .count_nics = count_nics,
    .nic_name = gda_nic_device_name,
    .open = open_bnxt,
    .close = close_bnxt,
    .register_memory = gda_nic_register_memory,
    .attach_memory = gda_nic_attach_memory,
    .deregister_memory = gda_nic_deregister_memory,
    .register_region = gda_nic_register_region,
    .import_region = gda_nic_import_region,
    .create_queues = create_queues,
    .connect_queue = connect_queue,
    .destroy_queues = destroy_queues,
    .explain = explain,
    GDA_DATA_PATH_OF_bnxt,
};
