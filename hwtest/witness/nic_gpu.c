/*
 * nic_gpu bnxt|ionic WRITES [WORD...]: runs that provider on the simulator with a pretended GPU,
 * whose kernels this thread plays. It creates a set of queues, connects each to itself, and writes.
 *
 *   peer-memory   the NIC can pin the GPU's memory by address
 *   dmabuf        the GPU exports dmabufs; with descriptor-0 they get that descriptor
 *   relay         a CPU thread rings the doorbells
 *   cq-helper     another user of Broadcom's library calls cq_mem_alloc before the queues are made
 *   qp-helper     the same, for qp_mem_alloc
 *
 * On bnxt, that other user also creates a CQ and a QP afterwards, in the way that it did before.
 */
#include "bnxt/library.h"
#include "link.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gdashmem/providers/bnxt/device.h>
#include <gdashmem/providers/ionic/device.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    QUEUES = 4,
    DEPTH = 64,
    PAGE = 4096,
    GPU_BYTES = 1 << 20,
    MAX_MAPPINGS = 8,
    MAX_FILES = 256,
};

static char **words;
static bool is_bnxt;

/* The GPU's memory is one file. The CPU cannot touch it at `gpu_memory` until it plays a kernel. */
static char *gpu_memory, *backing;
static int gpu_file, allocations;
static size_t gpu_used = PAGE; /* so that no offset in a dmabuf is 0 */
static struct mapping {
    char *pages;
    size_t bytes;
} mappings[MAX_MAPPINGS];

static bool has(const char *word)
{
    for (char **given = words; *given; given++)
        if (strcmp(*given, word) == 0)
            return true;
    return false;
}

static void must(gda_status status)
{
    if (status == GDA_OK)
        return;
    fprintf(stderr, "gdashmem: %s\n", gda_last_error());
    exit(EXIT_FAILURE);
}

static bool owns(const struct gda_device *gpu, const void *address)
{
    (void)gpu;
    return (uintptr_t)address - (uintptr_t)gpu_memory < GPU_BYTES;
}

static gda_status allocate(const struct gda_device *gpu, size_t bytes, gda_memory_use use,
                           void **base)
{
    (void)gpu, (void)use;
    *base = gpu_memory + gpu_used;
    gpu_used += (bytes + PAGE - 1) / PAGE * PAGE;
    REQUIRE(gpu_used <= GPU_BYTES);
    allocations++;
    return GDA_OK;
}

static void release(const struct gda_device *gpu, void *base)
{
    REQUIRE(owns(gpu, base) && allocations-- > 0);
}

static gda_status copy(const struct gda_device *gpu, void *to, const void *from, size_t bytes)
{
    memcpy(owns(gpu, to) ? backing + ((char *)to - gpu_memory) : to, from, bytes);
    return GDA_OK;
}

static gda_status export_dmabuf(const struct gda_device *gpu, void *base, size_t bytes,
                                struct gda_dmabuf *dmabuf)
{
    REQUIRE(owns(gpu, base) && bytes);
    if (!has("dmabuf"))
        return gda_fail(GDA_ERR_UNSUPPORTED, "this GPU exports none");
    dmabuf->fd = has("descriptor-0") ? dup2(gpu_file, 0) : dup(gpu_file);
    dmabuf->offset = (uint64_t)((char *)base - gpu_memory);
    return GDA_OK;
}

/* With null it finds a free entry. */
static struct mapping *mapping_of(const void *address)
{
    for (struct mapping *entry = mappings; entry < mappings + MAX_MAPPINGS; entry++)
        if (address ? (uintptr_t)address - (uintptr_t)entry->pages < entry->bytes : !entry->bytes)
            return entry;
    return NULL;
}

static gda_status map_host(const struct gda_device *gpu, void *pages, size_t bytes, bool io,
                           void **mapped)
{
    (void)gpu, (void)io;
    REQUIRE(mapping_of(NULL) && !mapping_of(pages) && (uintptr_t)pages % PAGE == 0);
    *mapping_of(NULL) = (struct mapping){pages, bytes};
    *mapped = pages;
    return GDA_OK;
}

static void unmap_host(const struct gda_device *gpu, void *pages)
{
    (void)gpu;
    REQUIRE(mapping_of(pages));
    *mapping_of(pages) = (struct mapping){0};
}

static const struct gda_device gpu = {
    .kind = GDA_DEVICE_HIP,
    .name = "pretended GPU",
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .owns = owns,
    .export_dmabuf = export_dmabuf,
    .map_host = map_host,
    .unmap_host = unmap_host,
};

static void create_gpu(void)
{
    const int open = PROT_READ | PROT_WRITE;

    gpu_file = memfd_create("gpu", MFD_CLOEXEC);
    REQUIRE(gpu_file >= 0 && ftruncate(gpu_file, GPU_BYTES) == 0);
    backing = mmap(NULL, GPU_BYTES, open, MAP_SHARED, gpu_file, 0);
    gpu_memory =
        mmap(NULL, GPU_BYTES, has("peer-memory") ? open : PROT_NONE, MAP_SHARED, gpu_file, 0);
    REQUIRE(backing != MAP_FAILED && gpu_memory != MAP_FAILED);
}

#define RESOLVE(result, name, parameters)                                                          \
    *(void **)&library.name = dlsym(RTLD_DEFAULT, "bnxt_re_dv_" #name);

/* Creates and destroys a CQ and a QP: with both helpers as rocSHMEM does, with none as mori does.
 */
static void play_other_user(void)
{
    static GDA_ALIGNED(PAGE) char memory[4 * PAGE];
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_context *context = devices && devices[0] ? ibv_open_device(devices[0]) : NULL;
    struct ibv_pd *pd = context ? ibv_alloc_pd(context) : NULL;
    struct bnxt_qp_sizes sizes = {0};
    struct bnxt_cq_plan cq_plan = {.entries = 1};
    struct bnxt_library library;
    struct ibv_cq *cq;
    struct ibv_qp *qp;

    BNXT_FUNCTIONS(RESOLVE)
    REQUIRE(pd);
    cq_plan.umem = library.umem_reg(context, &(struct bnxt_umem_plan){
                                                 .address = (uintptr_t)memory,
                                                 .bytes = sizeof(memory),
                                                 .access = IBV_ACCESS_LOCAL_WRITE,
                                             });
    if (has("cq-helper"))
        cq_plan.handle = library.cq_mem_alloc(context, 1, &(struct bnxt_cq_sizes){0});
    cq = library.create_cq(context, &cq_plan);
    if (has("qp-helper"))
        library.qp_mem_alloc(pd, &(struct ibv_qp_init_attr){.qp_type = IBV_QPT_RC}, &sizes);
    qp = library.create_qp(pd, &(struct bnxt_qp_plan){
                                   .type = IBV_QPT_RC,
                                   .send_cq = cq,
                                   .receive_cq = cq,
                                   .handle = sizes.handle,
                                   .send_umem = cq_plan.umem,
                                   .send_bytes = 2 * PAGE,
                                   .send_units = 256,
                                   .msn_bytes = 8,
                                   .msn_entries = 128,
                                   .receive_umem = cq_plan.umem,
                                   .receive_bytes = PAGE,
                                   .receive_units = 2,
                                   .receive_wqe_bytes = 32,
                               });
    REQUIRE(cq && qp);
    REQUIRE(!library.destroy_qp(qp) && !library.destroy_cq(cq) &&
            !library.umem_dereg(cq_plan.umem));
    REQUIRE(!ibv_dealloc_pd(pd) && !ibv_close_device(context));
    ibv_free_device_list(devices);
}

/* A kernel can follow only pointers into its own memory, or into pages that were mapped for it. */
static void check_pointers(const gda_qp *qp, const void *ring, const uint64_t *send_doorbell,
                           const uint64_t *cq_doorbell)
{
    bool rings_in_gpu = has("peer-memory") || (has("dmabuf") && is_bnxt);

    REQUIRE(rings_in_gpu ? owns(&gpu, ring) && owns(&gpu, qp->cq)
                         : mapping_of(ring) && mapping_of(qp->cq));
    REQUIRE(!!(qp->caps & GDA_CAP_DEVICE_MEMORY) == (rings_in_gpu && !has("relay")));
    REQUIRE(mapping_of(send_doorbell) && mapping_of(cq_doorbell));
}

static void check_bnxt(const gda_qp *qp)
{
    const struct gda_bnxt_queue *queue = gda_bnxt_of(qp);
    const struct gda_bnxt_fifo *fifo = &queue->state->fifo;

    check_pointers(qp, queue->ring, queue->send_doorbell, queue->cq_doorbell);
    REQUIRE(!fifo->status || (mapping_of(fifo->status) && mapping_of(fifo->driver)));
}

static void check_ionic(const gda_qp *qp)
{
    const struct gda_ionic_queue *queue = gda_ionic_of(qp);

    check_pointers(qp, queue->ring, queue->send.address, queue->cq.address);
}

static void write_and_wait(const struct gda_provider_ops *ops, gda_qp *qp,
                           const struct gda_wqe *wqe)
{
    struct gda_progress progress = {qp->reserved, qp->cq_cursor, 0};

    ops->fill_wqe(qp, qp->reserved, wqe);
    gda_release_to_nic(false);
    ops->ring_sq_db(qp, qp->reserved, qp->reserved + 1);
    for (; progress.completed == qp->reserved && !progress.error; sched_yield())
        ops->poll_cq(qp, &progress);
    REQUIRE(!progress.error);
    ops->ring_cq_db(qp, progress.cursor);
    qp->reserved = progress.completed;
    qp->cq_cursor = progress.cursor;
}

static unsigned count_open_files(void)
{
    unsigned count = 0;

    for (int fd = 1; fd < MAX_FILES; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

/* The log level belongs to the process, and is set by any call that reads the settings. */
static void show_notes(void)
{
    int devices;

    setenv("ROCSHMEM_DEBUG_LEVEL", "info", 1);
    setenv("ROCSHMEM_DEVICE", "cpu", 1);
    must(gda_device_count(&devices));
}

int main(int argc, char **argv)
{
    static struct gda_settings settings = {.max_reads = 128, .dmabuf = true};
    static gda_qp queues[QUEUES];
    static uint64_t target;
    const struct gda_provider_env env = {
        .n_pes = 1, .local_pes = 1, .settings = &settings, .device = &gpu};
    gda_qp *pointers[QUEUES];
    uint32_t numbers[QUEUES];
    struct gda_queue_set set = {&gpu, QUEUES, pointers, numbers, NULL};
    struct gda_wqe wqe = {.opcode = GDA_WR_WRITE_INLINE, .flags = GDA_WR_SIGNALED, .bytes = 8};
    struct gda_exchange_blob address, blob;
    const struct gda_provider_ops *ops;
    struct gda_addr_key window;
    void *self, *registration;
    unsigned open_files;

    REQUIRE(argc >= 3);
    is_bnxt = strcmp(argv[1], "bnxt") == 0;
    words = argv + 3;
    settings.doorbell = has("relay") ? GDA_DOORBELL_CPU : GDA_DOORBELL_AUTO;
    show_notes();
    create_gpu();
    must(gda_plugin_load("provider", argv[1], "gda_provider", (const void **)&ops));
    must(ops->open(&env, &self, &address));
    must(ops->register_memory(self, &(struct gda_memory){&gpu, &target, sizeof(target)},
                              &registration, &wqe.lkey, &blob));
    must(ops->attach_memory(self, registration, 0, &blob, &window));
    wqe.remote = window.address;
    wqe.rkey = window.key;
    if (is_bnxt)
        play_other_user();

    for (unsigned i = 0; i < QUEUES; i++) {
        queues[i].depth = DEPTH;
        pointers[i] = &queues[i];
    }
    open_files = count_open_files();
    must(ops->create_queues(self, &set));
    ops->destroy_queues(self, &set);
    REQUIRE(count_open_files() == open_files);
    must(ops->create_queues(self, &set));
    if (is_bnxt)
        play_other_user();

    REQUIRE(mprotect(gpu_memory, GPU_BYTES, PROT_READ | PROT_WRITE) == 0);
    for (unsigned i = 0; i < QUEUES; i++) {
        must(ops->connect_queue(self, &set, i, &address, numbers[i]));
        (is_bnxt ? check_bnxt : check_ionic)(&queues[i]);
    }
    for (wqe.operand = strtoul(argv[2], NULL, 10); wqe.operand; wqe.operand--) {
        write_and_wait(ops, &queues[wqe.operand % QUEUES], &wqe);
        REQUIRE(gda_load_system(&target, sizeof(target)) == wqe.operand);
    }

    REQUIRE(mprotect(gpu_memory, GPU_BYTES, PROT_NONE) == 0);
    ops->destroy_queues(self, &set);
    ops->deregister_memory(self, registration);
    ops->close(self);
    REQUIRE(!allocations);
    for (unsigned i = 0; i < MAX_MAPPINGS; i++)
        REQUIRE(!mappings[i].bytes);
    return EXIT_SUCCESS;
}
