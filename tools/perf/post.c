/*
 * What it costs a kernel to post to a NIC's queue, without a NIC.
 *
 * The public calls and the provider's own code build WQEs in queues that this program lays out in
 * device memory. One extra work-group stands in for an infinitely fast NIC: it completes whatever
 * has been rung.
 */
#include "perf.h"

#include <gdashmem/internal/queue/ring_state.h>
#include <gdashmem/provider.h>
#include <gdashmem/providers/bnxt/device.h>
#include <gdashmem/providers/mlx5/device.h>
#include <rocshmem/rocshmem.h>
#include <string.h>
#include <strings.h>

enum {
    DEPTH = 1024,
    MAX_QPS = 128,
    PEER = 1,
    BYTES = 4096,
    BNXT_WQES = 2 * DEPTH,
    RING_BYTES = BNXT_WQES * 64 + 8192, /* bnxt: ring, MSN table and send queue state */
    BNXT_CQ_BYTES = BNXT_WQES * GDA_BNXT_CQE_BYTES,
    HEAP_BYTES = 1 << 29,
};

struct GDA_ALIGNED(128) line {
    uint64_t words[16];
};

/* The queues, and what stands in for the NIC's memory. For bnxt, `cqes` holds the CQ doorbells. */
struct fixture {
    struct line records[MAX_QPS], doorbells[MAX_QPS], cqes[MAX_QPS], marks[MAX_QPS];
    gda_qp queues[2 * MAX_QPS]; /* only the peer's are used */
    struct gda_device_state state;
    struct gda_mailbox mailbox;
    gda_ctx ctx, shmem_contexts[MAX_QPS]; /* one of the latter for each queue */
    GDA_ALIGNED(128) uint64_t finished;
    uint64_t failures;
};

struct run {
    struct fixture *fixture;
    char *heap, *bnxt_cqs;
    unsigned provider, qps, threads, rounds;
    bool without_record; /* mlx5 only */
    uint64_t wqes;       /* the total that the kernel posts */
};

GDA_FN bool has_posters(struct run run)
{
    return gda_load(&run.fixture->finished) < (uint64_t)(gda_group_count() - 1) * run.threads;
}

GDA_FN void emulate_mlx5(struct run run, unsigned queue)
{
    const struct line *word =
        &(run.without_record ? run.fixture->doorbells : run.fixture->records)[queue];
    char *cqe = (char *)&run.fixture->cqes[queue];
    unsigned shift = run.without_record ? 8 : 0;

    for (uint32_t seen = 0, now; has_posters(run); seen = now) {
        now = gda_swap_bytes32((uint32_t)gda_load_system(word, 4)) >> shift;
        if (now != seen)
            gda_store_system(cqe + GDA_MLX5_CQE_STATUS, 4, gda_swap_bytes32((now - 1) << 16));
        gda_relax(0);
    }
}

GDA_FN void emulate_bnxt(struct run run, unsigned queue)
{
    char *cq = run.bnxt_cqs + (size_t)queue * BNXT_CQ_BYTES;

    for (uint32_t seen = 0, now, produced = 0; has_posters(run); seen = now) {
        char *cqe = cq + produced % BNXT_WQES * GDA_BNXT_CQE_BYTES;

        now = (uint32_t)gda_load_system(&run.fixture->doorbells[queue], 4);
        if (now != seen) {
            gda_store_system(cqe + GDA_BNXT_CQE_INDEX, 2,
                             now % GDA_BNXT_DB_EPOCH / GDA_BNXT_WQE_UNITS);
            gda_release_device();
            gda_store_system(cqe + GDA_BNXT_CQE_STATUS, 2, !(produced++ & BNXT_WQES));
        }
        gda_relax(0);
    }
}

/*
 * Whether this thread posts. The last work-group emulates the NIC here instead, and the other
 * groups may have spare threads.
 */
GDA_FN bool is_poster(struct run run)
{
    if (gda_group_id() < gda_group_count() - 1)
        return gda_thread_id() < run.threads;
    if (gda_thread_id() < run.qps && run.provider == GDA_PROVIDER_mlx5)
        emulate_mlx5(run, gda_thread_id());
    else if (gda_thread_id() < run.qps)
        emulate_bnxt(run, gda_thread_id());
    return false;
}

GDA_FN char *message_of(struct run run, gda_scope scope)
{
    unsigned message = scope == GDA_THREAD ? gda_thread_id() : gda_thread_id() - gda_lane_id();

    return run.heap + BYTES * (1 + (size_t)gda_group_id() * run.threads + message);
}

GDA_FN void finish(struct run run, gda_status status)
{
    if (status != GDA_OK)
        gda_fetch_add(&run.fixture->failures, 1);
    gda_fetch_add(&run.fixture->finished, 1);
}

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
GDA_KERNEL(put_thread_owned, struct run, run)
{
    char *at = message_of(run, GDA_THREAD);
    gda_qp *qp;
    gda_status status = gda_get_qp(&run.fixture->ctx, PEER, 0, &qp);

    if (status == GDA_OK && gda_global_id() == 0)
        status = run.threads == 1 ? gda_own_qp_for_thread(qp) : gda_own_qp(qp);
    gda_sync_group();
    if (!is_poster(run))
        return;
    for (unsigned round = 0; round < run.rounds && status == GDA_OK; round++)
        status = gda_write(qp, at, at, BYTES, GDA_THREAD);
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
        qp->caps |= GDA_CAP_ATOMIC32 | GDA_CAP_MASKED_ATOMICS | GDA_CAP_DB_NEEDS_NO_ACQUIRE;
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
    qp->caps = GDA_CAP_DEVICE_MEMORY;
    qp->lkey = qp->buffer_key = 1;
    qp->rkey = 2;
    qp->depth = DEPTH;
    qp->max_message = GDA_MAX_MESSAGE;
    qp->marks = run->fixture->marks[i].words;
    qp->pe = PEER;
    qp->index = i;
    qp->sink = (uintptr_t)run->heap + 128;
    qp->state = &run->fixture->state;
    lay_out_hardware(run, qp, i);
    gda_seed_queue(qp, staged.marks[i].words);
}

static void reset_fixture(const void *argument)
{
    const struct run *run = (const struct run *)argument;

    memset(&staged, 0, sizeof(staged));
    memset(staged.cqes, 0xff, sizeof(staged.cqes));
    for (unsigned i = 0; i < run->qps; i++)
        lay_out_queue(run, &staged.queues[PEER * run->qps + i], i);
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
