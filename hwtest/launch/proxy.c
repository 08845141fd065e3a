/*
 * ro's proxy in a job of one PE, on a mock GPU. The CPU cannot touch its memory, and its copies
 * happen as late as they may: when the DMA queue is polled.
 */
#include "../../unit/unit.h"

#include <gdashmem/provider.h>
#include <gdashmem/verbs.h>
#include <sched.h>
#include <sys/mman.h>

enum {
    GPU_BYTES = 8 << 20,
    MAX_COPIES = 4096,
    QUEUES = 130, /* three groups of doorbells */
    DEPTH = 256,
    PACKET_SHIFT = 64, /* the GPU knows the proxy's packets by another address */
};

static struct {
    char *addresses;
    GDA_ALIGNED(8) char contents[GPU_BYTES];
    struct {
        void *to;
        const void *from;
        size_t bytes;
    } copies[MAX_COPIES];
    unsigned pending, stores, mappings;
    bool is_broken;
} gpu;

static bool owns(const struct gda_device *device, const void *address)
{
    (void)device;
    return (uintptr_t)address - (uintptr_t)gpu.addresses < GPU_BYTES;
}

static void *behind(const void *address)
{
    return owns(NULL, address) ? gpu.contents + ((const char *)address - gpu.addresses)
                               : (void *)address;
}

static gda_status copy(const struct gda_device *device, void *to, const void *from, size_t bytes)
{
    (void)device;
    memcpy(behind(to), behind(from), bytes);
    return GDA_OK;
}

/* Without waiting, each call finishes the oldest copy. */
static gda_status poll_copies(struct gda_dma *dma, bool waits)
{
    (void)dma;
    while (gpu.pending) {
        copy(NULL, gpu.copies[0].to, gpu.copies[0].from, gpu.copies[0].bytes);
        memmove(gpu.copies, gpu.copies + 1, --gpu.pending * sizeof(*gpu.copies));
        if (gpu.pending && !waits)
            return GDA_AGAIN;
    }
    return gpu.is_broken ? GDA_ERR_DEVICE : GDA_OK;
}

static gda_status copy_later(struct gda_dma *dma, void *to, const void *from, size_t bytes,
                             bool to_gpu)
{
    (void)dma;
    if (owns(NULL, to) != to_gpu || owns(NULL, from) == to_gpu || gpu.pending == MAX_COPIES)
        return GDA_ERR_DEVICE;
    gpu.stores += to_gpu;
    gpu.copies[gpu.pending].to = (char *)to - (to_gpu ? 0 : PACKET_SHIFT);
    gpu.copies[gpu.pending].from = (const char *)from - (to_gpu ? PACKET_SHIFT : 0);
    gpu.copies[gpu.pending++].bytes = bytes;
    return GDA_OK;
}

static gda_status open_dma(const struct gda_device *device, struct gda_dma **dma)
{
    (void)device;
    *dma = (struct gda_dma *)&gpu;
    return GDA_OK;
}

static void close_dma(struct gda_dma *dma)
{
    poll_copies(dma, true);
}

/* The packets are mapped first. Queues keep their address, since this thread plays the kernels. */
static gda_status map_host(const struct gda_device *device, void *pages, size_t bytes, bool io,
                           void **mapped)
{
    (void)device, (void)bytes, (void)io;
    *mapped = (char *)pages + (gpu.mappings++ ? 0 : PACKET_SHIFT);
    return GDA_OK;
}

static void unmap_host(const struct gda_device *device, void *pages)
{
    (void)device, (void)pages;
}

static const struct gda_device device = {
    .kind = GDA_DEVICE_CUDA,
    .owns = owns,
    .copy = copy,
    .dma_open = open_dma,
    .dma_copy = copy_later,
    .dma_poll = poll_copies,
    .dma_close = close_dma,
    .map_host = map_host,
    .unmap_host = unmap_host,
};

static const struct gda_settings settings;
static const struct gda_provider_env env = {
    .n_pes = 1, .local_pes = 1, .settings = &settings, .device = &device};
static const struct gda_provider_ops *ro;
static void *self, *heap_registration, *host_registration;
static uint32_t heap_key, host_key;
static uint64_t host[DEPTH], *const contents = (uint64_t *)gpu.contents;
static gda_qp *queues, *qp;
static struct gda_queue_set set;

static void create_queues(unsigned count, uint32_t depth)
{
    queues = aligned_alloc(_Alignof(gda_qp), count * sizeof(*queues));
    set = (struct gda_queue_set){&device, count, calloc(count, sizeof(gda_qp *)), NULL, NULL};
    for (unsigned i = 0; i < count; i++) {
        queues[i] = (gda_qp){.depth = depth, .sink = 1};
        set.queues[i] = &queues[i];
    }
    assert_int_equal(ro->create_queues(self, &set), GDA_OK);
    qp = &queues[count - 1];
}

static void destroy_queues(void)
{
    ro->destroy_queues(self, &set);
    free(set.queues);
    free(queues);
}

static int set_up(void **state)
{
    struct gda_exchange_blob blob;

    (void)state;
    memset(&gpu, 0, sizeof(gpu));
    memset(host, 0, sizeof(host));
    gpu.addresses = mmap(NULL, GPU_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (gda_plugin_load("provider", "ro", "gda_provider", (const void **)&ro) ||
        ro->open(&env, &self, &blob) || ro->connect(self, &blob) ||
        ro->register_memory(self, &(struct gda_memory){&device, gpu.addresses, GPU_BYTES},
                            &heap_registration, &heap_key, &blob) ||
        ro->register_memory(self, &(struct gda_memory){&device, host, sizeof(host)},
                            &host_registration, &host_key, NULL))
        return -1;
    create_queues(QUEUES, DEPTH);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    destroy_queues();
    ro->close(self);
    return munmap(gpu.addresses, GPU_BYTES);
}

static uint64_t at(size_t offset)
{
    return (uintptr_t)gpu.addresses + offset;
}

static struct gda_wqe request(gda_opcode opcode, size_t remote, uint64_t local, uint32_t bytes)
{
    return (struct gda_wqe){.opcode = (uint16_t)opcode,
                            .bytes = bytes,
                            .remote = at(remote),
                            .rkey = heap_key,
                            .local = local,
                            .lkey = owns(NULL, (void *)local) ? heap_key : host_key};
}

static void fill(struct gda_wqe wqe)
{
    ro->fill_wqe(qp, qp->reserved++, &wqe);
}

/* Rings one doorbell for all filled WQEs. Returns the error message, or "" on success. */
static const char *finish(void)
{
    uint64_t deadline = gda_clock_ns() + 30 * UINT64_C(1000000000);
    struct gda_progress progress = {0};
    static char text[256];

    gda_release_system();
    ro->ring_sq_db(qp, 0, qp->reserved);
    while (progress.completed < qp->reserved && !progress.error) {
        assert_true(gda_clock_ns() < deadline);
        sched_yield();
        ro->poll_cq(qp, &progress);
    }
    gda_acquire_system();
    *text = '\0';
    if (progress.error)
        ro->explain(progress.error, text, sizeof(text));
    return text;
}

TEST(large_transfers_have_landed_when_they_complete)
{
    const uint32_t bytes = (2 << 20) + 13;
    const size_t second = (5 << 19) + 3, third = (5 << 20) + 1;

    for (size_t i = 0; i < bytes; i++)
        gpu.contents[i] = (char)(i % 251 + 1);
    fill(request(GDA_WR_WRITE, second, at(0), bytes));
    fill(request(GDA_WR_READ, second, at(third), bytes));
    assert_string_equal(finish(), "");
    assert_memory_equal(gpu.contents + third, gpu.contents, bytes);
    assert_int_equal(gpu.contents[second + bytes] | gpu.contents[third + bytes], 0);
}

TEST(a_run_of_atomics_shares_one_store_and_follows_a_write)
{
    struct gda_wqe wqe = request(GDA_WR_WRITE_INLINE, 8, 0, 8);

    wqe.operand = UINT64_C(7) << 32 | 0xfffffff0;
    fill(wqe);
    for (unsigned i = 0; i < 100; i++) {
        wqe = request(GDA_WR_FETCH_ADD, 8, (uintptr_t)&host[i], 4);
        wqe.operand = 1;
        fill(wqe);
    }
    fill(request(GDA_WR_READ, 8, (uintptr_t)&host[100], 8));
    assert_string_equal(finish(), "");
    for (unsigned i = 0; i < 100; i++)
        assert_int_equal(host[i], (uint32_t)(0xfffffff0 + i));
    assert_int_equal(host[100], UINT64_C(7) << 32 | 84);
    assert_int_equal(gpu.stores, 2);
}

TEST(a_failed_compare_swap_and_an_unwanted_result_store_nothing)
{
    struct gda_wqe wqe = request(GDA_WR_COMPARE_SWAP, 0, qp->sink, 8);

    contents[0] = 5;
    wqe.operand = 6;
    fill(wqe);
    assert_string_equal(finish(), "");
    assert_int_equal(gpu.stores, 0);
}

TEST(a_fenced_write_sends_what_was_read)
{
    struct gda_wqe wqe = request(GDA_WR_WRITE, 16, at(8), 8);

    contents[0] = 42;
    fill(request(GDA_WR_READ, 0, at(8), 8));
    wqe.flags = GDA_WR_FENCE;
    fill(wqe);
    assert_string_equal(finish(), "");
    assert_int_equal(contents[2], 42);
}

TEST(nothing_runs_after_a_write_beyond_the_region)
{
    host[0] = 1;
    fill(request(GDA_WR_WRITE, GPU_BYTES - 7, (uintptr_t)host, 8));
    fill(request(GDA_WR_WRITE, 0, (uintptr_t)host, 8));
    assert_contains(finish(), "the peer refused access");
    assert_int_equal(gpu.stores, 0);
}

TEST(local_memory_is_closed_to_peers)
{
    struct gda_wqe wqe = request(GDA_WR_WRITE_INLINE, 0, 0, 8);

    wqe.operand = 1;
    wqe.remote = (uintptr_t)host;
    wqe.rkey = host_key;
    fill(wqe);
    assert_contains(finish(), "the peer refused access");
    assert_int_equal(host[0], 0);
}

TEST(a_stale_key_fails_only_its_queue)
{
    struct gda_wqe stale = request(GDA_WR_WRITE, 0, (uintptr_t)host, 8);

    ro->deregister_memory(self, host_registration);
    assert_int_equal(ro->register_memory(self, &(struct gda_memory){&device, host, sizeof(host)},
                                         &host_registration, &host_key, NULL),
                     GDA_OK);
    fill(stale);
    assert_contains(finish(), "the local memory is not registered");
    qp = &queues[0];
    fill(request(GDA_WR_WRITE, 0, (uintptr_t)host, 8));
    assert_string_equal(finish(), "");
}

TEST(a_failed_copy_is_reported)
{
    gpu.is_broken = true;
    fill(request(GDA_WR_WRITE_INLINE, 0, 0, 8));
    assert_contains(finish(), "copy to or from its GPU failed");
}

TEST(one_waiter_at_a_time_reads_across_the_bus)
{
    assert_int_equal(gda_provider_load(GDA_PROVIDER_ro), GDA_OK);
    qp->provider = GDA_PROVIDER_ro;
    fill(request(GDA_WR_WRITE_INLINE, 0, 0, 8));
    assert_string_equal(finish(), "");
    qp->polling = 1;
    assert_int_equal(gda_ring_cq_db(qp), GDA_OK);
    assert_int_equal(qp->completed, 0);
    qp->polling = 0;
    assert_int_equal(gda_ring_cq_db(qp), GDA_OK);
    assert_int_equal(qp->completed, 1);
}

TEST(large_jobs_get_shallower_queues)
{
    static const unsigned depths[][2] = {{1024, 1024}, {8192, 128}};

    for (unsigned i = 0; i < 2; i++) {
        destroy_queues();
        create_queues(4 * depths[i][0], 1024);
        assert_int_equal(qp->depth, depths[i][1]);
    }
    fill(request(GDA_WR_WRITE_INLINE, 0, 0, 8));
    assert_string_equal(finish(), "");
    assert_int_equal(gpu.stores, 1);
}

#define WITH_PROXY(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_PROXY(large_transfers_have_landed_when_they_complete),
        WITH_PROXY(a_run_of_atomics_shares_one_store_and_follows_a_write),
        WITH_PROXY(a_failed_compare_swap_and_an_unwanted_result_store_nothing),
        WITH_PROXY(a_fenced_write_sends_what_was_read),
        WITH_PROXY(nothing_runs_after_a_write_beyond_the_region),
        WITH_PROXY(local_memory_is_closed_to_peers),
        WITH_PROXY(a_stale_key_fails_only_its_queue),
        WITH_PROXY(a_failed_copy_is_reported),
        WITH_PROXY(one_waiter_at_a_time_reads_across_the_bus),
        WITH_PROXY(large_jobs_get_shallower_queues),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
