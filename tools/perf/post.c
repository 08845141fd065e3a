/*
 * What it costs a kernel to post to a NIC's queue, without a NIC.
 *
 * The public calls and the provider's own code build WQEs in queues that this program lays out in
 * device memory. One extra work-group stands in for an infinitely fast NIC: it completes whatever
 * has been rung.
 */
#include "perf.h"
#include "post_fixture.h"

#include <gdashmem/internal/queue/ring_state.h>
#include <gdashmem/provider.h>
#include <gdashmem/regions.h>
#include <rocshmem/rocshmem.h>
#include <string.h>
#include <strings.h>

GDA_FN void post(struct run run, gda_scope scope, bool signal)
{
    char *at = message_of(run, scope);
    unsigned index = gda_group_id() % run.qps;
    gda_status status = GDA_OK;
    gda_qp *qp;

    if (!is_poster(run))
        return;
    for (unsigned round = 0; round < run.rounds && status == GDA_OK; round++) {
        status = gda_get_qp(&run.fixture->ctx, PEER, index, &qp);
        if (status == GDA_OK && signal)
            status =
                gda_write_signal(qp, at, at, BYTES, (uint64_t *)run.heap, 1, GDA_SIGNAL_ADD, scope);
        else if (status == GDA_OK)
            status = gda_write(qp, at, at, BYTES, scope);
    }
    finish(run, status);
}

GDA_KERNEL(put_thread, struct run, run)
{
    post(run, GDA_THREAD, false);
}

GDA_KERNEL(put_wave, struct run, run)
{
    post(run, GDA_WAVE, false);
}

GDA_KERNEL(put_signal_wave, struct run, run)
{
    post(run, GDA_WAVE, true);
}

/* Three of every four writes leave the doorbell to the fourth. */
GDA_FN void post_in_fours(struct run run, gda_scope scope)
{
    char *at = message_of(run, scope);
    gda_status status;
    gda_qp *qp;

    if (!is_poster(run))
        return;
    status = gda_get_qp(&run.fixture->ctx, PEER, gda_group_id() % run.qps, &qp);
    for (unsigned left = run.rounds; left-- && status == GDA_OK;)
        status = left % 4 ? gda_write_deferred(qp, at, at, BYTES, scope)
                          : gda_write(qp, at, at, BYTES, scope);
    finish(run, status);
}

GDA_KERNEL(put_thread_deferred, struct run, run)
{
    post_in_fours(run, GDA_THREAD);
}

GDA_KERNEL(put_wave_deferred, struct run, run)
{
    post_in_fours(run, GDA_WAVE);
}

/* A SHMEM call that fails leaves its WQE unrung, which check_rung finds. */
#define SHMEM_KERNEL(name, scope, call, ...)                                                       \
    GDA_KERNEL(name, struct run, run)                                                              \
    {                                                                                              \
        rocshmem_ctx_t ctx = {&run.fixture->shmem_contexts[gda_group_id() % run.qps], NULL};       \
        char *at = message_of(run, scope);                                                         \
                                                                                                   \
        if (!is_poster(run))                                                                       \
            return;                                                                                \
        for (unsigned round = 0; round < run.rounds; round++)                                      \
            call(ctx, at, at, BYTES, __VA_ARGS__);                                                 \
        finish(run, GDA_OK);                                                                       \
    }

SHMEM_KERNEL(put_thread_shmem, GDA_THREAD, rocshmem_ctx_putmem_nbi, PEER)
SHMEM_KERNEL(put_wave_shmem, GDA_WAVE, rocshmem_ctx_putmem_nbi_wave, PEER)
SHMEM_KERNEL(put_signal_wave_shmem, GDA_WAVE, rocshmem_ctx_putmem_signal_nbi_wave,
             (uint64_t *)run.heap, 1, ROCSHMEM_SIGNAL_ADD, PEER)

/* The owner of a queue looks it up once, outside the loop. */
GDA_FN gda_status own_queue(struct run run, gda_qp **qp)
{
    gda_status status = gda_get_qp(&run.fixture->ctx, PEER, 0, qp);

    if (status == GDA_OK && gda_global_id() == 0)
        status = run.threads == 1 ? gda_own_qp_for_thread(*qp) : gda_own_qp(*qp);
    gda_sync_group();
    return status;
}

GDA_KERNEL(put_thread_owned, struct run, run)
{
    char *at = message_of(run, GDA_THREAD);
    gda_qp *qp;
    gda_status status = own_queue(run, &qp);

    if (!is_poster(run))
        return;
    for (unsigned round = 0; round < run.rounds && status == GDA_OK; round++)
        status = gda_write(qp, at, at, BYTES, GDA_THREAD);
    finish(run, status);
}

/* There must be a queue for each work-group. The NIC's group has none. */
GDA_FN void post_as_group(struct run run, gda_scope scope)
{
    gda_qp *qp;

    if (gda_thread_id() == 0 && gda_group_id() < gda_group_count() - 1 &&
        (gda_get_qp(&run.fixture->ctx, PEER, gda_group_id(), &qp) != GDA_OK ||
         gda_own_qp_for_group(qp) != GDA_OK))
        gda_fetch_add(&run.fixture->failures, 1);
    gda_sync_group();
    post(run, scope, false);
}

GDA_KERNEL(put_thread_group, struct run, run)
{
    post_as_group(run, GDA_THREAD);
}

GDA_KERNEL(put_wave_group, struct run, run)
{
    post_as_group(run, GDA_WAVE);
}

GDA_SHARED_FN gda_mr_handle handle_of(unsigned row)
{
    return (uint64_t)1 << GDA_MR_SERIAL_SHIFT | GDA_ACCESS_ALL << GDA_MR_FLAGS_SHIFT | row;
}

/* Every caller has a pair of regions of its own, and another pair for each message. */
GDA_FN gda_status write_next_region(gda_qp *qp, unsigned *region, gda_scope scope)
{
    *region += *region < REGIONS - 37 ? 37 : 37u - REGIONS;
    return gda_mr_write(qp, handle_of(REGIONS + *region), BYTES, handle_of(*region), BYTES, BYTES,
                        scope);
}

GDA_FN void post_from_regions(struct run run, gda_scope scope)
{
    unsigned region = (unsigned)((message_of(run, scope) - run.heap) / BYTES % REGIONS);
    unsigned index = gda_group_id() % run.qps;
    gda_status status = GDA_OK;
    gda_qp *qp;

    if (!is_poster(run))
        return;
    for (unsigned round = 0; round < run.rounds && status == GDA_OK; round++) {
        status = gda_get_qp(&run.fixture->ctx, PEER, index, &qp);
        if (status == GDA_OK)
            status = write_next_region(qp, &region, scope);
    }
    finish(run, status);
}

GDA_KERNEL(put_thread_regions, struct run, run)
{
    post_from_regions(run, GDA_THREAD);
}

GDA_KERNEL(put_wave_regions, struct run, run)
{
    post_from_regions(run, GDA_WAVE);
}

GDA_KERNEL(put_thread_owned_regions, struct run, run)
{
    unsigned region = gda_thread_id();
    gda_qp *qp;
    gda_status status = own_queue(run, &qp);

    if (!is_poster(run))
        return;
    for (unsigned round = 0; round < run.rounds && status == GDA_OK; round++)
        status = write_next_region(qp, &region, GDA_THREAD);
    finish(run, status);
}

GDA_KERNEL(measure_wave, struct run, run)
{
    run.fixture->finished = gda_wave_size();
}

static struct fixture staged;
static char *rings;

static void lay_out_hardware(const struct run *run, gda_qp *qp, unsigned i)
{
    struct fixture *fixture = run->fixture;
    char *ring = rings + (size_t)i * RING_BYTES;
    struct gda_mlx5_queue mlx5 = {ring, (uint32_t *)&fixture->records[i],
                                  fixture->doorbells[i].words, 100 + i, 0};
    struct gda_bnxt_queue bnxt = GDA_ZERO;

    if (run->provider == GDA_PROVIDER_mlx5) {
        qp->caps |= GDA_CAP_ATOMIC32 | GDA_CAP_MASKED_ATOMICS;
        if (run->without_record) {
            qp->caps |= GDA_CAP_BARE_DOORBELL;
            mlx5.send_record = NULL;
        }
        qp->cq = &fixture->cqes[i];
        memcpy(qp->hardware, &mlx5, sizeof(mlx5));
        return;
    }
    bnxt.ring = ring;
    bnxt.state = (struct gda_bnxt_sq_state *)(ring + BNXT_WQES * 64);
    bnxt.send_doorbell = fixture->doorbells[i].words;
    bnxt.cq_doorbell = fixture->cqes[i].words;
    bnxt.wqes = BNXT_WQES;
    bnxt.log_mtu = 12;
    bnxt.number = bnxt.cq_number = 100 + i;
    qp->cq = run->bnxt_cqs + (size_t)i * BNXT_CQ_BYTES;
    qp->cq_bytes = BNXT_CQ_BYTES;
    memcpy(qp->hardware, &bnxt, sizeof(bnxt));
}

static void lay_out_queue(const struct run *run, gda_qp *qp, unsigned i)
{
    qp->heap = qp->remote_heap = (uintptr_t)run->heap;
    qp->heap_bytes = HEAP_BYTES;
    qp->provider = run->provider;
    qp->caps = GDA_CAP_DEVICE_MEMORY | GDA_CAP_DB_NEEDS_NO_ACQUIRE;
    qp->lkey = qp->buffer_key = 1;
    qp->rkey = 2;
    qp->depth = DEPTH;
    qp->max_message = GDA_MAX_MESSAGE;
    qp->marks = run->fixture->marks[i].words;
    qp->pe = PEER;
    qp->index = i;
    qp->sink = (uintptr_t)run->heap + 128;
    qp->state = &run->fixture->state;
    qp->transport = GDA_TRANSPORT_NETWORK;
    qp->mr_table =
        gda_mr_table_from(run->fixture->queues + (qp - staged.queues), run->fixture->regions);
    qp->mr_mask = REGION_ROWS - 1;
    lay_out_hardware(run, qp, i);
    gda_seed_queue(qp, staged.marks[i].words);
}

static void lay_out_regions(const struct run *run)
{
    for (unsigned row = 0; row < 2 * REGIONS; row++) {
        struct gda_mr_record *record = &staged.regions[row].record;

        record->handle = handle_of(row);
        record->bytes = HEAP_BYTES / REGIONS;
        record->address = (uintptr_t)run->heap + row % REGIONS * record->bytes;
        record->key = 3 + row;
        record->pe = PEER;
        if (row < REGIONS)
            record->pe = GDA_LOCAL_KEY;
    }
}

static void reset_fixture(const void *argument)
{
    const struct run *run = (const struct run *)argument;

    memset(&staged, 0, sizeof(staged));
    memset(staged.cqes, 0xff, sizeof(staged.cqes));
    for (unsigned i = 0; i < run->qps; i++)
        lay_out_queue(run, &staged.queues[PEER * run->qps + i], i);
    lay_out_regions(run);
    staged.state.mailbox = &run->fixture->mailbox;
    staged.state.timeout_ns = UINT64_C(20000000000);
    staged.ctx.queues = run->fixture->queues;
    staged.ctx.state = &run->fixture->state;
    staged.ctx.n_pes = 2;
    staged.ctx.qp_count = staged.ctx.stride = run->qps;
    staged.ctx.network = true;
    for (unsigned i = 0; i < run->qps; i++) {
        staged.shmem_contexts[i] = staged.ctx;
        staged.shmem_contexts[i].home = i;
    }
    must(gda_memset(rings, 0, (size_t)run->qps * RING_BYTES));
    must(gda_memset(run->bnxt_cqs, 0, (size_t)run->qps * BNXT_CQ_BYTES));
    must(gda_memcpy(run->fixture, &staged, sizeof(staged)));
}

static bool is_rung(const struct run *run, unsigned i, uint64_t reserved)
{
    uint32_t doorbell = (uint32_t)staged.doorbells[i].words[0];
    uint32_t record = __builtin_bswap32((uint32_t)staged.records[i].words[0]);

    if (run->provider == GDA_PROVIDER_mlx5)
        return __builtin_bswap32(doorbell) >> 8 == (reserved & 0xffff) &&
               record == (run->without_record ? 0 : reserved & 0xffff);
    return doorbell == reserved % BNXT_WQES * GDA_BNXT_WQE_UNITS +
                           (reserved & BNXT_WQES ? GDA_BNXT_DB_EPOCH : 0);
}

/* Checks that every WQE was reserved, and that each queue's last doorbell covers them all. */
static void check_rung(const void *argument)
{
    const struct run *run = (const struct run *)argument;
    uint64_t rung = 0;

    must(gda_memcpy(&staged, run->fixture, sizeof(staged)));
    for (unsigned i = 0; i < run->qps; i++) {
        uint64_t reserved = staged.queues[PEER * run->qps + i].reserved;

        rung += is_rung(run, i, reserved) ? reserved : 0;
    }
    if (rung != run->wqes || staged.failures)
        give_up("%llu of %llu WQEs were rung, and %llu threads failed", (unsigned long long)rung,
                (unsigned long long)run->wqes, (unsigned long long)staged.failures);
}

struct shape {
    const struct gda_kernel *kernel;
    unsigned groups, threads, qps, rounds;
};

static void measure(struct run run, const char *prefix, struct shape shape, unsigned wave_size)
{
    const struct gda_kernel *kernel = shape.kernel;
    struct timed_kernel timed = {
        kernel,
        gda_grid(shape.groups + 1, shape.threads > MAX_QPS ? shape.threads : (unsigned)MAX_QPS),
        &run, reset_fixture, check_rung};
    uint64_t messages;

    run.qps = shape.qps;
    run.threads = shape.threads;
    run.rounds = GDA_GPU_COMPILER ? shape.rounds : 1 + shape.rounds / 200; /* fibers are slower */
    messages = (uint64_t)shape.groups * run.rounds * run.threads /
               (strstr(kernel->name, "wave") ? wave_size : 1);
    run.wqes = messages * (strstr(kernel->name, "signal") ? 2 : 1);
    timed.launch.cooperative = true;
    print_row("%s%s,%u,%u,%u,%.3f,%d", prefix, kernel->name, shape.groups, run.threads, run.qps,
              (double)messages / median_microseconds(timed),
              kernel->registers ? kernel->registers() : 0);
}

struct nic {
    const char *name, *prefix;
    unsigned provider;
    bool without_record;
};

void measure_posting(void)
{
    static const struct shape shapes[] = {
        {&put_thread, 1, 1, 1, 4000},
        {&put_thread, 1, 32, 1, 4000},
        {&put_thread, 64, 256, 2, 20},
        {&put_thread, 64, 256, 64, 200},
        {&put_wave, 64, 256, 2, 50},
        {&put_wave, 64, 256, 8, 100},
        {&put_wave, 64, 256, 64, 500},
        {&put_signal_wave, 64, 256, 8, 100},
        {&put_thread_owned, 1, 1, 1, 4000},
        {&put_thread_owned, 1, 32, 1, 4000},
        {&put_thread_group, 64, 256, 64, 200},
        {&put_wave_group, 64, 256, 64, 500},
        {&put_thread_regions, 1, 1, 1, 4000},
        {&put_thread_regions, 1, 32, 1, 4000},
        {&put_thread_regions, 64, 256, 2, 20},
        {&put_thread_regions, 64, 256, 64, 200},
        {&put_wave_regions, 64, 256, 8, 100},
        {&put_thread_owned_regions, 1, 1, 1, 4000},
        {&put_thread_owned_regions, 1, 32, 1, 4000},
        {&put_thread_deferred, 1, 1, 1, 4000},
        {&put_wave_deferred, 64, 256, 64, 500},
        {&put_thread_shmem, 1, 1, 1, 4000},
        {&put_thread_shmem, 64, 256, 64, 200},
        {&put_wave_shmem, 64, 256, 8, 100},
        {&put_wave_shmem, 64, 256, 64, 500},
        {&put_signal_wave_shmem, 64, 256, 8, 100},
    };
    static const struct nic nics[] = {{"mlx5", "", GDA_PROVIDER_mlx5, false},
                                      {"connectx8", "connectx8_", GDA_PROVIDER_mlx5, true},
                                      {"bnxt", "bnxt_", GDA_PROVIDER_bnxt, false}};
    const struct nic *first = nics, *end = nics + sizeof(nics) / sizeof(*nics);
    struct run run = GDA_ZERO;
    uint64_t wave_size;

    while (chosen.nic && first < end && strcasecmp(chosen.nic, first->name) != 0)
        first++;
    if (first == end)
        give_up("--nic %s is not valid. Use mlx5, connectx8 or bnxt", chosen.nic);
    must(gda_device_malloc(HEAP_BYTES, (void **)&run.heap));
    must(gda_device_malloc((size_t)MAX_QPS * RING_BYTES, (void **)&rings));
    must(gda_device_malloc((size_t)MAX_QPS * BNXT_CQ_BYTES, (void **)&run.bnxt_cqs));
    must(gda_device_malloc(sizeof(*run.fixture), (void **)&run.fixture));
    must(gda_launch(&measure_wave, gda_grid(1, 1), &run));
    must(gda_memcpy(&wave_size, &run.fixture->finished, sizeof(wave_size)));

    print_row("op,blocks,threads,qps,million_messages_per_s,registers");
    for (const struct nic *nic = first; nic < (chosen.nic ? first + 1 : end); nic++) {
        run.provider = nic->provider;
        run.without_record = nic->without_record;
        if (!GDA_GPU_COMPILER)
            must(gda_provider_load((int)run.provider));
        for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++)
            measure(run, nic->prefix, shapes[i], (unsigned)wave_size);
    }
}
