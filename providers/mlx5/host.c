/*
 * mlx5, set-up. The core calls the table at the end of this file, in this order:
 *
 *   open           opens a port with DEVX, and asks the firmware for its capabilities
 *   create_queues  registers ring memory, allocates UARs, and creates a CQ and an RC QP per queue
 *   connect_queue  resolves the route to a peer, chooses the ordering, and takes a QP to RTS
 */
#include "../common/doorbells.h"
#include "../common/rings.h"
#include "capabilities.h"
#include "commands.h"
#include "device.h"
#include "uars.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    RING_ALIGNMENT = 4096, /* of each send ring and CQ in the umem */
    UMEM_FROM_DMABUF = 1,
    RECORD_STRIDE = 128, /* the CQE and each doorbell record have a cache line to themselves */
};

/* struct mlx5dv_devx_umem_in, whose last field older headers lack. */
struct __attribute__((may_alias)) umem_request {
    uint64_t address, size;
    uint32_t access;
    uint64_t page_sizes, comp_mask;
    int dmabuf_fd;
};

struct mlx5 {
    struct gda_nic nic; /* first, for the gda_nic_ functions in the table */
    struct mlx5_caps caps;
    uint32_t pd, event_queue;
    uint32_t last_uar_page;
};

/* What a PE sends to its peers when it opens the provider. */
struct mlx5_address {
    struct gda_nic_address port;
    struct mlx5_ordering_caps ordering;
};

/* A queue set. Its memory holds all send rings, then a page per QP with its CQE and records. */
struct queues {
    struct gda_rings rings;
    struct mlx5_uars uars;
    struct gda_doorbells *doorbells;
    int routed_pe; /* the PE whose route `peer` caches, or -1 */
    struct mlx5_peer peer;
    bool uses_strong_order; /* on some QP, which the user has been told */
    struct mlx5_queue_objects objects[];
};

static struct ibv_context *open_with_devx(struct ibv_device *device)
{
    struct mlx5dv_context_attr attributes = {.flags = MLX5DV_CONTEXT_FLAGS_DEVX};
    struct ibv_context *context = mlx5dv_open_device(device, &attributes);

    if (!context)
        gda_fail(GDA_ERR_UNSUPPORTED,
                 "%s cannot be opened with DEVX: %s. Check the permissions of /dev/infiniband, and "
                 "that the firmware has UCTX_EN set",
                 ibv_get_device_name(device), strerror(errno));
    return context;
}

static const struct gda_nic_vendor vendor = {"mlx5", mlx5dv_is_supported, open_with_devx};

static void close_mlx5(void *self)
{
    gda_nic_close(self);
    free(self);
}

static gda_status identify(struct mlx5 *mlx5)
{
    struct mlx5dv_pd pd = {0};
    struct mlx5dv_obj object = {.pd = {mlx5->nic.pd, &pd}};

    if (mlx5dv_init_obj(&object, MLX5DV_OBJ_PD) != 0 ||
        mlx5dv_devx_query_eqn(mlx5->nic.context, 0, &mlx5->event_queue) != 0)
        return gda_fail(GDA_ERR_SYSTEM, "%s gives no event queue: %s. Use Linux 5.0 or later",
                        gda_nic_name(&mlx5->nic), strerror(errno));
    mlx5->pd = pd.pdn;
    mlx5->last_uar_page = UINT32_MAX;
    return mlx5_query_caps(&mlx5->nic, &mlx5->caps);
}

static gda_status open_mlx5(const struct gda_provider_env *env, void **self,
                            struct gda_exchange_blob *address)
{
    struct mlx5 *mlx5 = calloc(1, sizeof(*mlx5));
    gda_status status = mlx5 ? gda_nic_open(&mlx5->nic, &vendor, env) : gda_out_of_memory();

    if (status != GDA_OK) {
        free(mlx5);
        return status;
    }
    status = identify(mlx5);
    if (status != GDA_OK) {
        close_mlx5(mlx5);
        return status;
    }
    /* Forcing strict order would turn adaptive routing off for relaxed puts too. */
    if (env->settings->relaxed_ordering)
        mlx5->caps.ordering.can_force = false;
    memcpy(address, &(struct mlx5_address){mlx5->nic.address, mlx5->caps.ordering},
           sizeof(struct mlx5_address));
    *self = mlx5;
    return GDA_OK;
}

static unsigned count_nics(const struct gda_provider_env *env)
{
    return gda_nic_count(&vendor, env);
}

static gda_status probe(const struct gda_provider_env *env, char *found, size_t size)
{
    struct gda_exchange_blob address;
    void *self = NULL;
    gda_status status = open_mlx5(env, &self, &address);

    if (self) {
        gda_nic_describe(self, found, size);
        close_mlx5(self);
    }
    return status;
}

static void destroy_queues(void *self, struct gda_queue_set *set)
{
    struct queues *queues = set->handle;

    (void)self;
    gda_doorbells_close(queues->doorbells);
    for (unsigned i = 0; i < set->count; i++)
        mlx5_destroy_queue(&queues->objects[i]);
    mlx5_uars_close(&queues->uars);
    if (queues->rings.umem)
        mlx5dv_devx_umem_dereg(queues->rings.umem);
    gda_rings_release(&queues->rings, set->device);
    free(queues);
    set->handle = NULL;
}

static gda_status create_queue(const struct mlx5 *mlx5, struct gda_queue_set *set, unsigned i)
{
    struct queues *queues = set->handle;
    const struct mlx5dv_devx_uar *uar = queues->uars.registers[i % queues->uars.count];
    const struct mlx5dv_devx_umem *umem = queues->rings.umem;
    gda_qp *qp = set->queues[i];
    size_t ring_bytes = (size_t)qp->depth * GDA_MLX5_SLOT_BYTES;
    size_t page = set->count * ring_bytes + (size_t)i * RING_ALIGNMENT;
    struct mlx5_queue_plan plan = {
        .umem = umem->umem_id,
        .ring = i * ring_bytes,
        .cq = page,
        .qp_record = page + RECORD_STRIDE,
        .cq_record = page + 2 * (size_t)RECORD_STRIDE,
        .depth = qp->depth,
        .pd = mlx5->pd,
        .uar = uar->page_id,
        .event_queue = mlx5->event_queue,
        .has_timestamp_formats = mlx5->caps.has_timestamp_formats,
        .without_record = queues->uars.are_whole,
    };
    char *base = queues->rings.base, *host_pages = queues->rings.host_pages;
    uint8_t empty_cqe[GDA_MLX5_CQE_BYTES];
    struct mlx5_queue_objects *objects = &queues->objects[i];
    uint64_t *doorbell = NULL;
    gda_status status;

    qp->max_message = mlx5_max_message(&mlx5->nic);
    qp->cq = base + plan.cq;
    qp->cq_bytes = sizeof(empty_cqe);
    memset(empty_cqe, 0xff, sizeof(empty_cqe));
    status = set->device->copy(set->device, (host_pages ? host_pages : base) + plan.cq, empty_cqe,
                               sizeof(empty_cqe));
    if (status == GDA_OK)
        status = mlx5_create_queue(&mlx5->nic, &plan, objects);
    if (status == GDA_OK)
        status = gda_doorbells_add(queues->doorbells,
                                   mlx5_doorbell_register(uar, objects->without_record), &doorbell);

    qp->caps = mlx5->caps.atomics | GDA_CAP_DB_NEEDS_NO_ACQUIRE;
    if (!host_pages)
        qp->caps |= gda_doorbells_caps(queues->doorbells);
    if (objects->without_record)
        qp->caps |= GDA_CAP_BARE_DOORBELL;
    set->numbers[i] = objects->number;
    *(struct gda_mlx5_queue *)qp->hardware = (struct gda_mlx5_queue){
        .ring = base + plan.ring,
        .send_record = objects->without_record
                           ? NULL
                           : (uint32_t *)(base + plan.qp_record + GDA_MLX5_SEND_RECORD),
        .doorbell = doorbell,
        .number = set->numbers[i],
    };
    return status;
}

/*
 * A ring must start on a 64th of the umem's page size. Left to itself, the kernel makes that page
 * as large as the memory allows, so the request limits it. With a dmabuf, the address is an offset.
 */
static void *register_umem(void *context, const struct gda_memory *memory,
                           const struct gda_dmabuf *dmabuf)
{
    struct umem_request in = {
        .address = dmabuf ? dmabuf->offset : (uintptr_t)memory->base,
        .size = memory->bytes,
        .access = IBV_ACCESS_LOCAL_WRITE,
        .page_sizes = RING_ALIGNMENT,
        .comp_mask = dmabuf ? UMEM_FROM_DMABUF : 0,
        .dmabuf_fd = dmabuf ? dmabuf->fd : -1,
    };
    void *umem = mlx5dv_devx_umem_reg_ex(context, (struct mlx5dv_devx_umem_in *)&in);

    /* Linux before 5.13 refuses a request that names page sizes. */
    if (!umem && !dmabuf && errno == EPROTONOSUPPORT)
        return mlx5dv_devx_umem_reg(context, memory->base, memory->bytes, in.access);
    return umem;
}

static void note_records(const struct mlx5 *mlx5, const struct gda_queue_set *set)
{
    const struct queues *queues = set->handle;
    unsigned without = 0;

    for (unsigned i = 0; i < set->count; i++)
        without += queues->objects[i].without_record;
    gda_nic_note(&mlx5->nic, GDA_NOTE_INFO, "%u of %u QPs need no doorbell record", without,
                 set->count);
}

static gda_status create_queues(void *self, struct gda_queue_set *set)
{
    struct mlx5 *mlx5 = self;
    bool without_records = mlx5->caps.needs_no_record && !mlx5->nic.env->settings->doorbell_record;
    struct queues *queues = calloc(1, sizeof(*queues) + set->count * sizeof(*queues->objects));
    size_t bytes_each = (size_t)set->queues[0]->depth * GDA_MLX5_SLOT_BYTES + RING_ALIGNMENT;
    struct gda_rings_plan plan = {
        .bytes = set->count * bytes_each,
        .pin = register_umem,
        .context = mlx5->nic.context,
        .gpu_remedy = "Rings in the GPU need Linux 6.1 and rdma-core 43 or later, or the GPU's "
                      "peer-memory module",
    };
    gda_status status;

    if (!queues)
        return gda_out_of_memory();
    set->handle = queues;
    queues->routed_pe = -1;
    status = gda_rings_create(&queues->rings, &mlx5->nic, set, &plan);
    if (status == GDA_OK)
        status = mlx5_uars_open(&queues->uars, &mlx5->nic, set->count,
                                without_records ? &mlx5->last_uar_page : NULL);
    if (status == GDA_OK)
        status = gda_doorbells_open(&mlx5->nic, set->device, set->count, &queues->doorbells);
    for (unsigned i = 0; i < set->count && status == GDA_OK; i++)
        status = create_queue(mlx5, set, i);
    if (status != GDA_OK)
        destroy_queues(self, set);
    else if (mlx5->caps.needs_no_record)
        note_records(mlx5, set);
    return status;
}

/* DEVX leaves address resolution to us. Creating an address handle makes the kernel do it. */
static gda_status resolve_mac(const struct gda_nic *nic, int pe, struct mlx5_peer *peer)
{
    struct mlx5dv_ah resolved = {0};
    struct mlx5dv_obj object = {.ah = {ibv_create_ah(nic->pd, &peer->route), &resolved}};
    gda_status status = GDA_OK;

    if (object.ah.in && mlx5dv_init_obj(&object, MLX5DV_OBJ_AH) == 0)
        memcpy(peer->mac, resolved.av->rmac, sizeof(peer->mac));
    else
        status = gda_fail(GDA_ERR_SYSTEM,
                          "%s has no route to PE %d: %s. Check that its network interface can ping "
                          "the peer's",
                          gda_nic_name(nic), pe, strerror(errno));
    if (object.ah.in)
        ibv_destroy_ah(object.ah.in);
    return status;
}

/*
 * Writes on a QP must arrive in order, which adaptive routing breaks. Strict order is forced if
 * both ends can do that. Otherwise every WQE but a relaxed write asks for strong order, and waits
 * for the one before it.
 */
static void choose_ordering(struct mlx5_ordering_caps own, struct mlx5_ordering_caps remote,
                            struct mlx5_peer *peer, struct gda_mlx5_queue *queue)
{
    bool may_reorder = own.may_reorder || remote.may_reorder;

    peer->forces_order = may_reorder && own.can_force && remote.can_force;
    queue->fence_mode = may_reorder && !peer->forces_order ? GDA_MLX5_STRONG_ORDER : 0;
}

static gda_status connect_queue(void *self, struct gda_queue_set *set, unsigned queue,
                                const struct gda_exchange_blob *blob, uint32_t number)
{
    const struct mlx5 *mlx5 = self;
    const struct gda_nic *nic = &mlx5->nic;
    struct queues *queues = set->handle;
    struct mlx5_peer *peer = &queues->peer;
    gda_qp *qp = set->queues[queue];
    struct gda_mlx5_queue *hardware = (struct gda_mlx5_queue *)qp->hardware;
    unsigned ports = mlx5->caps.bond_ports;
    struct mlx5_address address;
    gda_status status = GDA_OK;

    memcpy(&address, blob, sizeof(address));
    choose_ordering(mlx5->caps.ordering, address.ordering, peer, hardware);
    if (hardware->fence_mode)
        qp->caps |= GDA_CAP_REORDERS;
    if (qp->pe != queues->routed_pe) {
        status = gda_nic_route(nic, qp->pe, &address.port, &peer->route, &peer->mtu);
        if (status == GDA_OK && address.port.is_roce)
            status = resolve_mac(nic, qp->pe, peer);
        peer->max_reads = address.port.max_reads;
        queues->routed_pe = qp->pe;
    }
    if (hardware->fence_mode && !queues->uses_strong_order &&
        !nic->env->settings->relaxed_ordering) {
        queues->uses_strong_order = true;
        gda_nic_note(nic, GDA_NOTE_INFO,
                     "WQEs to PE %d wait for each other, since adaptive routing may be on and one "
                     "of the two NICs cannot force strict order. Newer firmware may be able to",
                     qp->pe);
    }
    peer->number = number;
    /* The PEs count too, so that one queue per peer still uses every port. */
    peer->bond_port = ports ? 1 + (qp->index + (unsigned)(qp->pe + nic->env->my_pe)) % ports : 0;
    return status == GDA_OK ? mlx5_connect_queue(nic, &queues->objects[queue], peer) : status;
}

static enum ibv_wc_status status_of(uint8_t syndrome)
{
    static const uint8_t statuses[UINT8_MAX + 1] = {
        [MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR] = IBV_WC_LOC_LEN_ERR,
        [MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR] = IBV_WC_LOC_QP_OP_ERR,
        [MLX5_CQE_SYNDROME_LOCAL_PROT_ERR] = IBV_WC_LOC_PROT_ERR,
        [MLX5_CQE_SYNDROME_WR_FLUSH_ERR] = IBV_WC_WR_FLUSH_ERR,
        [MLX5_CQE_SYNDROME_BAD_RESP_ERR] = IBV_WC_BAD_RESP_ERR,
        [MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR] = IBV_WC_LOC_ACCESS_ERR,
        [MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR] = IBV_WC_REM_INV_REQ_ERR,
        [MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR] = IBV_WC_REM_ACCESS_ERR,
        [MLX5_CQE_SYNDROME_REMOTE_OP_ERR] = IBV_WC_REM_OP_ERR,
        [MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR] = IBV_WC_RETRY_EXC_ERR,
        [MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR] = IBV_WC_RNR_RETRY_EXC_ERR,
        [MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR] = IBV_WC_REM_ABORT_ERR,
    };

    return statuses[syndrome] ? statuses[syndrome] : IBV_WC_GENERAL_ERR;
}

static void explain(uint32_t error, char *text, size_t size)
{
    snprintf(text, size, "%s (syndrome %#04x, vendor syndrome %#04x)",
             gda_nic_explain(status_of(error & 0xff)), error & 0xff, error >> 8 & 0xff);
}

GDA_PLUGIN_EXPORT const struct gda_provider_ops gda_provider = {
    .abi = GDA_DEVICE_ABI,
    .probe = probe,
    .count_nics = count_nics,
    .nic_name = gda_nic_device_name,
    .open = open_mlx5,
    .close = close_mlx5,
    .register_memory = gda_nic_register_memory,
    .attach_memory = gda_nic_attach_memory,
    .deregister_memory = gda_nic_deregister_memory,
    .register_region = gda_nic_register_region,
    .import_region = gda_nic_import_region,
    .create_queues = create_queues,
    .connect_queue = connect_queue,
    .destroy_queues = destroy_queues,
    .explain = explain,
    GDA_DATA_PATH_OF_mlx5,
};
