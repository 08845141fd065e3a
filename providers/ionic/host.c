/*
 * ionic, set-up. The core calls the table at the end of this file, in this order:
 *
 *   open           opens a port, finds AMD's direct verbs, and makes the parent domains
 *   create_queues  allocates ring memory, and creates a CQ and an RC QP for each queue
 *   connect_queue  takes a QP to RTS
 */
#include "../common/doorbells.h"
#include "../common/rings.h"
#include "device.h"
#include "queue.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    PCI_VENDOR = 0x1dd8,
    MAX_READS = 15, /* the driver reports 16, but AMD's libraries ask for no more than this */
    DOORBELLS_PER_QUEUE = 2,
    STATUS_UNDECODABLE = 2,
};

/* A queue set. */
struct queues {
    struct gda_rings rings; /* for each queue: its send ring and CQ. `umem` is the CPU's address */
    struct gda_doorbells *doorbells;
    struct ionic_queue_objects objects[];
};

static bool is_pensando(struct ibv_device *device)
{
    return gda_nic_has_pci_vendor(device, PCI_VENDOR);
}

static struct ibv_context *open_device(struct ibv_device *device)
{
    return gda_nic_open_device(device, "libionic");
}

static const struct gda_nic_vendor vendor = {"ionic", is_pensando, open_device};

static void close_ionic(void *self)
{
    struct ionic *ionic = self;

    ionic_close_domains(ionic);
    gda_nic_close(&ionic->nic);
    free(ionic);
}

/* Old firmware only draws a warning, since a version string is a poor test of what works. */
static gda_status check_nic(const struct gda_nic *nic)
{
    if (nic->device.atomic_cap == IBV_ATOMIC_NONE)
        return gda_fail(
            GDA_ERR_UNSUPPORTED,
            "%s offers no atomics, which barriers and signals need. Use a driver and firmware "
            "for which `ibv_devinfo -v` shows an atomic_cap, or ROCSHMEM_PROVIDER=ro",
            gda_nic_name(nic));
    if (*nic->device.fw_ver && strverscmp(nic->device.fw_ver, IONIC_OLDEST_RELEASE) < 0)
        gda_nic_note(nic, GDA_NOTE_WARNING,
                     "%s has firmware %s, on which requests from a GPU may hang. Update it "
                     "to " IONIC_OLDEST_RELEASE " or later",
                     gda_nic_name(nic), nic->device.fw_ver);
    return GDA_OK;
}

static gda_status open_ionic(const struct gda_provider_env *env, void **self,
                             struct gda_exchange_blob *address)
{
    struct ionic *ionic = calloc(1, sizeof(*ionic));
    gda_status status = ionic ? gda_nic_open(&ionic->nic, &vendor, env) : gda_out_of_memory();

    if (status != GDA_OK) {
        free(ionic);
        return status;
    }
    status = check_nic(&ionic->nic);
    if (status == GDA_OK)
        status = ionic_find_library(&ionic->nic, &ionic->library);
    if (status == GDA_OK)
        status = ionic_open_domains(ionic);
    if (status != GDA_OK) {
        close_ionic(ionic);
        return status;
    }
    if (ionic->nic.address.max_reads > MAX_READS)
        ionic->nic.address.max_reads = MAX_READS;
    memcpy(address, &ionic->nic.address, sizeof(ionic->nic.address));
    *self = ionic;
    return GDA_OK;
}

static unsigned count_nics(const struct gda_provider_env *env)
{
    return gda_nic_count(&vendor, env);
}

static gda_status probe(const struct gda_provider_env *env, char *found, size_t size)
{
    void *ionic = NULL;
    gda_status status = open_ionic(env, &ionic, &(struct gda_exchange_blob){0});

    if (ionic) {
        gda_nic_describe(ionic, found, size);
        close_ionic(ionic);
    }
    return status;
}

static void destroy_queues(void *self, struct gda_queue_set *set)
{
    struct queues *queues = set->handle;

    (void)self;
    gda_doorbells_close(queues->doorbells);
    for (unsigned i = 0; i < set->count; i++)
        ionic_destroy_queue(&queues->objects[i]);
    gda_rings_release(&queues->rings, set->device);
    free(queues);
    set->handle = NULL;
}

/*
 * A CPU relay forwards doorbells in the order they were added. The NIC must learn of free CQEs
 * before it gets the WQEs that need them.
 */
static gda_status add_doorbells(const struct ionic *ionic, struct gda_doorbells *doorbells,
                                struct gda_ionic_queue *hardware)
{
    struct ionic_registers page = {0};
    int error = ionic->library.get_ctx(&page, ionic->nic.context);
    gda_status status;

    if (error)
        return gda_fail(GDA_ERR_SYSTEM,
                        "%s gives no doorbell page: %s. Check that the program and libibverbs "
                        "use the same copy of libionic",
                        gda_nic_name(&ionic->nic), strerror(error));
    status = gda_doorbells_add(doorbells, &page.registers[page.cq_type], &hardware->cq.address);
    if (status != GDA_OK)
        return status;
    return gda_doorbells_add(doorbells, &page.registers[page.send_type], &hardware->send.address);
}

static gda_status create_queue(struct ionic *ionic, struct gda_queue_set *set, unsigned i)
{
    struct queues *queues = set->handle;
    gda_qp *qp = set->queues[i];
    struct gda_ionic_queue *hardware = (struct gda_ionic_queue *)qp->hardware;
    uint32_t max_message = ionic->nic.port.max_msg_sz;
    char *memory = queues->rings.umem;
    struct ionic_queue_rings rings;
    gda_status status = ionic_create_queue(ionic, i, memory + i * ionic_queue_bytes(qp->depth),
                                           qp->depth, &queues->objects[i], &rings);

    if (status != GDA_OK)
        return status;
    if (rings.send.mask + 1u != gda_ionic_wqes(qp))
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "a send ring of %s fills at least one of this host's pages. Raise "
                        "ROCSHMEM_GDA_SQ_SIZE to %u",
                        gda_nic_name(&ionic->nic), (rings.send.mask + 1u) / 2);
    set->numbers[i] = queues->objects[i].qp->qp_num;
    *hardware = (struct gda_ionic_queue){
        .ring = queues->rings.base + (rings.send.base - memory),
        .send.base = rings.send.doorbell_base,
        .cq.base = rings.cq.doorbell_base,
    };
    status = add_doorbells(ionic, queues->doorbells, hardware);
    qp->caps = GDA_CAP_BARE_DOORBELL | GDA_CAP_DB_NEEDS_NO_ACQUIRE |
               (queues->rings.host_pages ? 0 : gda_doorbells_caps(queues->doorbells));
    qp->max_message = max_message < GDA_MAX_MESSAGE ? max_message : GDA_MAX_MESSAGE;
    qp->cq = queues->rings.base + (rings.cq.base - memory);
    qp->cq_bytes = (rings.cq.mask + 1u) * GDA_IONIC_CQE_BYTES;
    return status;
}

static gda_status create_queues(void *self, struct gda_queue_set *set)
{
    struct ionic *ionic = self;
    struct gda_rings_plan plan = {
        .bytes = set->count * ionic_queue_bytes(set->queues[0]->depth),
        .pin = ionic_try_pin,
        .context = ionic,
        .address_first = true,
        .gpu_remedy = "Rings in the GPU need its peer-memory module",
    };
    struct queues *queues = calloc(1, sizeof(*queues) + set->count * sizeof(*queues->objects));
    gda_status status;

    if (!queues)
        return gda_out_of_memory();
    set->handle = queues;
    status = gda_rings_create(&queues->rings, &ionic->nic, set, &plan);
    if (status == GDA_OK)
        status = gda_doorbells_open(&ionic->nic, set->device, DOORBELLS_PER_QUEUE * set->count,
                                    &queues->doorbells);
    for (unsigned i = 0; status == GDA_OK && i < set->count; i++)
        status = create_queue(ionic, set, i);
    if (status != GDA_OK)
        destroy_queues(ionic, set);
    return status;
}

static int modify_qp(const struct gda_nic *nic, struct ibv_qp *qp, struct ibv_qp_attr *attributes,
                     int mask)
{
    (void)nic;
    return ibv_modify_qp(qp, attributes, mask);
}

static gda_status connect_queue(void *self, struct gda_queue_set *set, unsigned queue,
                                const struct gda_exchange_blob *blob, uint32_t number)
{
    const struct queues *queues = set->handle;
    struct gda_nic_peer peer = {set->queues[queue]->pe, blob, number};
    enum ibv_mtu unused;

    return gda_nic_connect_qp(self, queues->objects[queue].qp, peer, modify_qp, &unused);
}

/* No call tells the version of the firmware's WQE format, so an older one first shows here. */
static void explain(uint32_t error, char *text, size_t size)
{
    static const enum ibv_wc_status statuses[] = {
        IBV_WC_GENERAL_ERR,       IBV_WC_LOC_LEN_ERR,    IBV_WC_LOC_QP_OP_ERR,
        IBV_WC_LOC_PROT_ERR,      IBV_WC_WR_FLUSH_ERR,   IBV_WC_MW_BIND_ERR,
        IBV_WC_BAD_RESP_ERR,      IBV_WC_LOC_ACCESS_ERR, IBV_WC_REM_INV_REQ_ERR,
        IBV_WC_REM_ACCESS_ERR,    IBV_WC_REM_OP_ERR,     IBV_WC_RETRY_EXC_ERR,
        IBV_WC_RNR_RETRY_EXC_ERR,
    };
    uint32_t code = error & GDA_IONIC_CQE_FAILED ? error >> 8 : 0;

    snprintf(text, size, "%s%s (status %u, CQE type %u)",
             gda_nic_explain(statuses[code < sizeof(statuses) / sizeof(*statuses) ? code : 0]),
             code == STATUS_UNDECODABLE ? ". If every request fails, update the firmware" : "",
             code, (error & GDA_IONIC_CQE_TYPE) >> 5);
}

GDA_PLUGIN_EXPORT const struct gda_provider_ops gda_provider = {
    .abi = GDA_DEVICE_ABI,
    .probe = probe,
    .count_nics = count_nics,
    .nic_name = gda_nic_device_name,
    .open = open_ionic,
    .close = close_ionic,
    .register_memory = gda_nic_register_memory,
    .attach_memory = gda_nic_attach_memory,
    .deregister_memory = gda_nic_deregister_memory,
    .register_region = gda_nic_register_region,
    .import_region = gda_nic_import_region,
    .create_queues = create_queues,
    .connect_queue = connect_queue,
    .destroy_queues = destroy_queues,
    .explain = explain,
    GDA_DATA_PATH_OF_ionic,
};
