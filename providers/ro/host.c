/* ro, set-up: the netmod, the proxy, its regions and its queues. */
#include "device.h"
#include "proxy.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>

enum {
    PAGE = 4096,
    RING_BUDGET = 256 << 20, /* for a set; a large job gets shallower queues */
};

/* As in ROCSHMEM_RO_CARRIER. */
enum netmod_choice {
    AUTO,
    MPI,
    LIBFABRIC,
};

struct address_blob {
    uint64_t token, netmod;
    struct gda_netmod_address address;
};

GDA_STATIC_ASSERT(sizeof(struct address_blob) <= sizeof(struct gda_exchange_blob),
                  "the card is too large");
GDA_STATIC_ASSERT(sizeof(struct gda_wqe) == 64 && offsetof(struct gda_wqe, remote) == 16,
                  "gda_ro_fill_wqe knows the layout");

static enum netmod_choice choose_netmod(const struct gda_provider_env *env)
{
    if (env->settings->ro_carrier != AUTO)
        return (enum netmod_choice)env->settings->ro_carrier;
    return env->mpi.abi ? MPI : LIBFABRIC;
}

/* Libraries that libfabric links install handlers as they load. This restores the program's. */
static gda_status load_libfabric(const struct gda_netmod_ops **ops)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGSEGV, SIGBUS, SIGILL, SIGABRT};
    struct sigaction actions[sizeof(signals) / sizeof(*signals)];
    gda_status status;

    for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
        sigaction(signals[i], NULL, &actions[i]);
    status = gda_plugin_load("netmod", "libfabric", "gda_netmod", (const void **)ops);
    for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
        sigaction(signals[i], &actions[i], NULL);
    return status;
}

static gda_status load_netmod(const struct gda_provider_env *env, const struct gda_netmod_ops **ops)
{
    const char *abi = env->mpi.abi ? env->mpi.abi : env->mpi.linked_abi;

    if (choose_netmod(env) == LIBFABRIC)
        return load_libfabric(ops);
    if (!abi)
        return gda_fail(
            GDA_ERR_UNSUPPORTED,
            "ROCSHMEM_RO_CARRIER is mpi, but the job did not start over MPI. Use mpirun "
            "or init from a communicator, or choose libfabric");
    return gda_plugin_load("mpi", abi, "gda_netmod", (const void **)ops);
}

/* A probe has no job, so it cannot tell whether one would start over MPI. */
static gda_status probe(const struct gda_provider_env *env, char *found, size_t size)
{
    const struct gda_netmod_ops *netmod;
    char fabric[256];
    gda_status status = load_libfabric(&netmod);

    if (status == GDA_OK)
        status = netmod->probe(env, fabric, sizeof(fabric));
    if (status != GDA_OK && env->settings->ro_carrier == LIBFABRIC)
        return status;
    if (env->settings->ro_carrier == LIBFABRIC)
        snprintf(found, size, "a proxy over %s", fabric);
    else if (status == GDA_OK && env->settings->ro_carrier == AUTO)
        snprintf(found, size, "a proxy over MPI under mpirun, and otherwise over %s", fabric);
    else
        snprintf(found, size, "a proxy over MPI, under mpirun only");
    return GDA_OK;
}

static void *map_pages(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return pages == MAP_FAILED ? NULL : pages;
}

static void close_ro(void *self)
{
    struct ro_proxy *proxy = self;
    const struct gda_device *device = proxy->env->device;
    bool pages_are_ours;

    ro_stop(proxy);
    pages_are_ours = !proxy->link || proxy->netmod->close(proxy->link);
    if (proxy->dma)
        device->dma_close(proxy->dma);
    if (proxy->mapped_pages)
        device->unmap_host(device, proxy->pages);
    if (proxy->pages && pages_are_ours)
        munmap(proxy->pages, RO_POOL_BYTES);
    for (struct ro_spare *spare; pages_are_ours && (spare = proxy->spares); free(spare))
        proxy->spares = spare->next;
    free(proxy->regions);
    free(proxy->peers);
    free(proxy);
}

static gda_status prepare(struct ro_proxy *proxy, struct address_blob *blob)
{
    const struct gda_provider_env *env = proxy->env;
    gda_status status;
    void *mapped;

    proxy->peers = calloc((size_t)env->n_pes, sizeof(*proxy->peers));
    proxy->pages = map_pages(RO_POOL_BYTES);
    proxy->regions = calloc(RO_REGIONS, sizeof(*proxy->regions));
    if (!proxy->peers || !proxy->regions || !proxy->pages)
        return gda_out_of_memory();
    ro_init_packets(proxy);
    if (getrandom(&blob->token, sizeof(blob->token), 0) != sizeof(blob->token))
        return gda_fail(GDA_ERR_SYSTEM, "cannot draw the proxy's token: %s", strerror(errno));
    blob->netmod = choose_netmod(env);

    status = env->device->map_host(env->device, proxy->pages, RO_POOL_BYTES, false, &mapped);
    if (status != GDA_OK)
        return status;
    proxy->mapped_pages = mapped;
    if (env->device->dma_open)
        status = env->device->dma_open(env->device, &proxy->dma);
    if (status != GDA_OK || env->n_pes == 1)
        return status;
    status = load_netmod(env, &proxy->netmod);
    if (status != GDA_OK)
        return status;
    return proxy->netmod->open(env, proxy->pages, RO_POOL_BYTES, &proxy->link, &blob->address);
}

static gda_status open_ro(const struct gda_provider_env *env, void **self,
                          struct gda_exchange_blob *address)
{
    struct ro_proxy *proxy = calloc(1, sizeof(*proxy));
    struct address_blob blob = {0};
    gda_status status;

    if (!proxy)
        return gda_out_of_memory();
    proxy->env = env;
    pthread_mutex_init(&proxy->lock, NULL);
    TAILQ_INIT(&proxy->backlog);
    status = prepare(proxy, &blob);
    memcpy(address, &blob, sizeof(blob));
    if (status == GDA_OK)
        *self = proxy;
    else
        close_ro(proxy);
    return status;
}

static gda_status connect_ro(void *self, const struct gda_exchange_blob *blobs)
{
    struct ro_proxy *proxy = self;
    struct gda_netmod_address *addresses = calloc((size_t)proxy->env->n_pes, sizeof(*addresses));
    gda_status status = addresses ? GDA_OK : gda_out_of_memory();

    for (int pe = 0; pe < proxy->env->n_pes && status == GDA_OK; pe++) {
        struct address_blob blob;

        memcpy(&blob, &blobs[pe], sizeof(blob));
        proxy->peers[pe].token = blob.token;
        addresses[pe] = blob.address;
        if (blob.netmod != choose_netmod(proxy->env))
            status = gda_fail(GDA_ERR_INVALID,
                              "PE %d and PE %d chose different carriers. Set ROCSHMEM_RO_CARRIER "
                              "to one value for the whole job",
                              proxy->env->my_pe, pe);
    }
    if (status == GDA_OK && proxy->netmod)
        status = proxy->netmod->connect(proxy->link, addresses);
    free(addresses);
    return status == GDA_OK ? ro_start(proxy) : status;
}

static void lose_peer(void *self, int pe)
{
    ro_enter(self);
    ro_lose_peer(self, pe);
    ro_leave(self);
}

static gda_status register_memory(void *self, const struct gda_memory *memory, void **registration,
                                  uint32_t *lkey, struct gda_exchange_blob *blob)
{
    return ro_register_region(self, memory, blob ? GDA_ACCESS_ALL : GDA_ACCESS_LOCAL_WRITE,
                              registration, lkey, blob);
}

static gda_status attach_memory(void *self, void *registration, int pe,
                                const struct gda_exchange_blob *blob, struct gda_addr_key *window)
{
    (void)self, (void)registration, (void)pe;
    memcpy(window, blob, sizeof(*window));
    return GDA_OK;
}

static gda_status import_region(void *self, int pe, const struct gda_memory *memory,
                                const struct gda_exchange_blob *blob, struct gda_import *import)
{
    (void)memory;
    return attach_memory(self, NULL, pe, blob, &import->window);
}

static void destroy_queues(void *self, struct gda_queue_set *queues)
{
    struct ro_proxy *proxy = self;
    struct ro_set *set = queues->handle;

    ro_enter(proxy);
    for (unsigned i = 0; i < set->count; i++)
        if (set->queues[i].taken != set->queues[i].rung)
            TAILQ_REMOVE(&proxy->backlog, &set->queues[i], link);
    for (unsigned i = 0; i < RO_SETS; i++)
        if (proxy->sets[i] == set)
            proxy->sets[i] = NULL;
    ro_leave(proxy);
    if (set->is_mapped)
        queues->device->unmap_host(queues->device, set->pages);
    if (set->pages)
        munmap(set->pages, set->bytes);
    free(set->queues);
    free(set->watched_until);
    free(set);
    queues->handle = NULL;
}

/* Offsets in a set's pages. What posters write and what the proxy writes share no cache line. */
struct layout {
    size_t doorbells, cqs, rings, bytes;
    uint32_t depth;
};

static struct layout lay_out(const struct gda_queue_set *queues, unsigned groups)
{
    struct layout layout = {.doorbells = (groups + 127) / 128 * 128,
                            .depth = queues->queues[0]->depth};
    size_t words = (size_t)groups * RO_GROUP * sizeof(uint64_t);
    size_t row = queues->count * sizeof(struct gda_wqe);

    while (layout.depth > GDA_MIN_DEPTH && row * layout.depth > RING_BUDGET)
        layout.depth /= 2;
    layout.cqs = layout.doorbells + words;
    layout.rings = layout.cqs + words;
    layout.bytes = (layout.rings + row * layout.depth + PAGE - 1) / PAGE * PAGE;
    return layout;
}

static void describe_queue(struct ro_set *set, const struct layout *layout, char *mapped,
                           unsigned i, gda_qp *qp)
{
    size_t ring = layout->rings + (size_t)i * layout->depth * sizeof(struct gda_wqe);
    size_t cq = layout->cqs + i * sizeof(uint64_t);

    set->queues[i] = (struct ro_queue){.ring = (struct gda_wqe *)((char *)set->pages + ring),
                                       .cq = (uint64_t *)((char *)set->pages + cq),
                                       .rung = qp->reserved,
                                       .taken = qp->reserved,
                                       .completed = qp->reserved,
                                       .depth = layout->depth,
                                       .index = i,
                                       .pe = qp->pe};
    qp->caps = GDA_CAP_ATOMIC32 | GDA_CAP_MASKED_ATOMICS | GDA_CAP_DB_NEEDS_NO_ACQUIRE;
    qp->max_message = GDA_MAX_MESSAGE;
    qp->depth = layout->depth;
    qp->cq = mapped + cq;
    qp->cq_bytes = sizeof(uint64_t);
    *(struct gda_ro_queue *)qp->hardware = (struct gda_ro_queue){
        (struct gda_wqe *)(mapped + ring), (uint64_t *)(mapped + layout->doorbells) + i,
        (uint8_t *)mapped + i / RO_GROUP};
}

static gda_status create_queues(void *self, struct gda_queue_set *queues)
{
    unsigned groups = (queues->count + RO_GROUP - 1) / RO_GROUP;
    struct layout layout = lay_out(queues, groups);
    struct ro_set *set = calloc(1, sizeof(*set));
    struct ro_proxy *proxy = self;
    uint16_t position = proxy->sets[0] != NULL;
    gda_status status;
    void *mapped;

    if (!set)
        return gda_out_of_memory();
    queues->handle = set;
    set->queues = calloc(queues->count, sizeof(*set->queues));
    set->watched_until = calloc(groups, sizeof(*set->watched_until));
    set->pages = map_pages(set->bytes = layout.bytes);
    status = set->queues && set->watched_until && set->pages
                 ? queues->device->map_host(queues->device, set->pages, set->bytes, false, &mapped)
                 : gda_out_of_memory();
    if (status != GDA_OK) {
        destroy_queues(self, queues);
        return status;
    }
    set->is_mapped = true;
    set->count = queues->count;
    set->groups = groups;
    set->hints = set->pages;
    set->doorbells = (uint64_t *)((char *)set->pages + layout.doorbells);
    for (unsigned i = 0; i < set->count; i++) {
        describe_queue(set, &layout, mapped, i, queues->queues[i]);
        set->queues[i].set = position;
    }
    ro_enter(proxy);
    proxy->sets[position] = set;
    ro_leave(proxy);
    return GDA_OK;
}

static void explain(uint32_t error, char *text, size_t size)
{
    static const char *const causes[] = {
        [RO_BAD_REQUEST] = "a request was malformed. Look for stray stores in kernels",
        [RO_BAD_LOCAL_MEMORY] = "the local memory is not registered. Keep it registered until the "
                                "request has completed",
        [RO_BAD_REMOTE_MEMORY] = "the peer refused access to its memory. Check the address, and "
                                 "that the peer has not left or deregistered it",
        [RO_COPY_FAILED] = "a proxy's copy to or from its GPU failed. Look for an earlier fault in "
                           "a kernel, on both PEs",
        [RO_NETMOD_FAILED] = "the carrier lost the peer. Check that the peer and the network are "
                             "up, and that MPI_Finalize comes after finalize",
        [RO_ENDPOINT_FAILED] = "the network library failed on this PE, and may have lost messages. "
                               "See this PE's earlier warning, and check its NIC",
    };

    snprintf(text, size, "%s",
             causes[error && error <= RO_ENDPOINT_FAILED ? error : RO_BAD_REQUEST]);
}

GDA_PLUGIN_EXPORT const struct gda_provider_ops gda_provider = {
    .abi = GDA_DEVICE_ABI,
    .probe = probe,
    .open = open_ro,
    .connect = connect_ro,
    .lose_peer = lose_peer,
    .close = close_ro,
    .register_memory = register_memory,
    .attach_memory = attach_memory,
    .deregister_memory = ro_deregister_region,
    .register_region = ro_register_region,
    .import_region = import_region,
    .create_queues = create_queues,
    .destroy_queues = destroy_queues,
    .explain = explain,
    GDA_DATA_PATH_OF_ro,
};
