/*
 * What it costs a kernel to post to an mlx5 queue, without a NIC.
 *
 * The public verbs and the provider's own code build WQEs in queues that this program lays out in
 * device memory. One extra work-group stands in for an infinitely fast NIC: it completes whatever
 * a doorbell record announces.
 */
#include <gdashmem/internal/ring_state.h>
#include <gdashmem/kernel.h>
#include <gdashmem/provider.h>
#include <gdashmem/providers/mlx5/device.h>
#include <gdashmem/verbs.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DEPTH = 1024,
    MAX_QPS = 128,
    PEER = 1,
    BYTES = 4096,
    REPEATS = 7,
    HEAP_BYTES = 1 << 29,
};

struct GDA_ALIGNED(128) line {
    uint64_t words[16];
};

struct rig {
    struct line records[MAX_QPS], doorbells[MAX_QPS], cqes[MAX_QPS], marks[MAX_QPS];
    gda_qp queues[2 * MAX_QPS]; /* only the peer's are used */
    struct gda_view view;
    struct gda_mailbox mailbox;
    gda_ctx ctx;
    GDA_ALIGNED(128) uint64_t finished;
    uint64_t failures;
};

struct run {
    struct rig *rig;
    char *heap;
    unsigned qps, threads, rounds;
};

GDA_FN void complete_everything(struct run run, uint64_t posters)
{
    const char *record = (const char *)&run.rig->records[gda_thread_id() % MAX_QPS];
    char *cqe = (char *)&run.rig->cqes[gda_thread_id() % MAX_QPS];
    uint32_t seen = 0;

    while (gda_thread_id() < run.qps && gda_load(&run.rig->finished) < posters) {
        uint32_t now = (uint32_t)gda_load_system(record, 4);

        if (now != seen)
            gda_store_system(cqe + GDA_MLX5_CQE_STATUS, 4,
                             gda_swap_bytes32((gda_swap_bytes32(now) - 1) << 16));
        seen = now;
        gda_relax(0);
    }
}

GDA_FN void post(struct run run, gda_scope scope, bool signal)
{
    unsigned groups = gda_group_count() - 1;
    unsigned message = scope == GDA_THREAD ? gda_thread_id() : gda_thread_id() - gda_lane_id();
    char *at = run.heap + BYTES * (1 + (size_t)gda_group_id() * run.threads + message);
    unsigned index = gda_group_id() % run.qps;
    gda_status status = GDA_OK;
    gda_qp *qp;

    if (gda_group_id() == groups)
        complete_everything(run, (uint64_t)groups * run.threads);
    if (gda_group_id() == groups || gda_thread_id() >= run.threads)
        return;
    for (unsigned round = 0; round < run.rounds && status == GDA_OK; round++) {
        status = gda_get_qp(&run.rig->ctx, PEER, index, &qp);
        if (status == GDA_OK && signal)
            status =
                gda_write_signal(qp, at, at, BYTES, (uint64_t *)run.heap, 1, GDA_SIGNAL_ADD, scope);
        else if (status == GDA_OK)
            status = gda_write(qp, at, at, BYTES, scope);
    }
    if (status != GDA_OK)
        gda_fetch_add(&run.rig->failures, 1);
    gda_fetch_add(&run.rig->finished, 1);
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

GDA_KERNEL(measure_wave, struct run, run)
{
    run.rig->finished = gda_wave_size();
}

static struct rig staged, *rig;
static char *heap, *rings;
static unsigned wave_size;
static bool owned;

static void must(gda_status status)
{
    if (status != GDA_OK) {
        fprintf(stderr, "gdashmem-perf: %s\n", gda_last_error());
        exit(EXIT_FAILURE);
    }
}

static void lay_out_queue(gda_qp *qp, unsigned i)
{
    struct gda_mlx5_queue hardware = {rings + (size_t)i * DEPTH * GDA_MLX5_SLOT_BYTES,
                                      (uint32_t *)&rig->records[i], rig->doorbells[i].words,
                                      100 + i};

    qp->heap = qp->remote_heap = (uintptr_t)heap;
    qp->heap_bytes = HEAP_BYTES;
    qp->provider = GDA_PROVIDER_mlx5;
    qp->caps =
        GDA_CAP_ATOMIC32 | GDA_CAP_MASKED_ATOMICS | GDA_CAP_DEVICE_MEMORY | GDA_CAP_BLIND_RINGER;
    qp->lkey = qp->buffer_key = 1;
    qp->rkey = 2;
    qp->depth = DEPTH;
    qp->max_message = GDA_MAX_MESSAGE;
    qp->marks = rig->marks[i].words;
    qp->owned = owned;
    qp->pe = PEER;
    qp->index = i;
    qp->cq = &rig->cqes[i];
    qp->sink = (uintptr_t)heap + 128;
    qp->view = &rig->view;
    memcpy(qp->hardware, &hardware, sizeof(hardware));
    gda_seed_queue(qp, staged.marks[i].words);
}

static void reset_rig(unsigned qps)
{
    memset(&staged, 0, sizeof(staged));
    memset(staged.cqes, 0xff, sizeof(staged.cqes));
    for (unsigned i = 0; i < qps; i++)
        lay_out_queue(&staged.queues[PEER * qps + i], i);
    staged.view.mailbox = &rig->mailbox;
    staged.view.timeout_ns = UINT64_C(20000000000);
    staged.ctx.queues = rig->queues;
    staged.ctx.view = &rig->view;
    staged.ctx.n_pes = 2;
    staged.ctx.qp_count = staged.ctx.stride = qps;
    must(gda_memcpy(rig, &staged, sizeof(staged)));
}

/* Every WQE must have been reserved, and every doorbell and record must cover all that were. */
static void check_rung(const char *name, unsigned qps, uint64_t wqes)
{
    uint64_t rung = 0;

    must(gda_memcpy(&staged, rig, sizeof(staged)));
    for (unsigned i = 0; i < qps; i++) {
        uint64_t reserved = staged.queues[PEER * qps + i].reserved;
        uint32_t record = __builtin_bswap32((uint32_t)staged.records[i].words[0]);
        uint32_t doorbell = __builtin_bswap32((uint32_t)staged.doorbells[i].words[0]) >> 8;

        rung += record == (reserved & 0xffff) && doorbell == record ? reserved : 0;
    }
    if (rung != wqes || staged.failures) {
        fprintf(stderr, "gdashmem-perf: %s rang %llu of %llu WQEs, and %llu threads failed\n", name,
                (unsigned long long)rung, (unsigned long long)wqes,
                (unsigned long long)staged.failures);
        exit(EXIT_FAILURE);
    }
}

static int compare_times(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void measure(const struct gda_kernel *kernel, unsigned groups, unsigned threads,
                    unsigned qps, unsigned gpu_rounds)
{
    unsigned rounds = GDA_GPU_COMPILER ? gpu_rounds : 1 + gpu_rounds / 200; /* fibers are slower */
    struct run run = {rig, heap, qps, threads, rounds};
    struct gda_launch launch =
        gda_grid(groups + 1, threads > MAX_QPS ? threads : (unsigned)MAX_QPS);
    uint64_t messages =
        (uint64_t)groups * (kernel == &put_thread ? threads : threads / wave_size) * rounds;
    gda_event start, stop;
    float ms[REPEATS];

    launch.cooperative = true;
    must(gda_event_create(&start));
    must(gda_event_create(&stop));
    for (unsigned repeat = 0; repeat < REPEATS; repeat++) {
        reset_rig(qps);
        must(gda_event_record(start, NULL));
        must(gda_launch(kernel, launch, &run));
        must(gda_event_record(stop, NULL));
        must(gda_event_synchronize(stop));
        must(gda_event_elapsed_ms(start, stop, &ms[repeat]));
        check_rung(kernel->name, qps, messages * (kernel == &put_signal_wave ? 2 : 1));
    }
    must(gda_event_destroy(start));
    must(gda_event_destroy(stop));
    qsort(ms, REPEATS, sizeof(*ms), compare_times);
    printf("%s%s,%u,%u,%u,%.2f,%d\n", kernel->name, owned ? "_owned" : "", groups, threads, qps,
           (double)messages / ms[REPEATS / 2] / 1e3, kernel->registers ? kernel->registers() : 0);
    fflush(stdout);
}

static void set_up(void)
{
    struct run run = GDA_ZERO;
    uint64_t lanes;

    if (!GDA_GPU_COMPILER)
        must(gda_provider_load(GDA_PROVIDER_mlx5));
    must(gda_device_malloc(HEAP_BYTES, (void **)&heap));
    must(gda_device_malloc((size_t)MAX_QPS * DEPTH * GDA_MLX5_SLOT_BYTES, (void **)&rings));
    must(gda_device_malloc(sizeof(*rig), (void **)&rig));
    run.rig = rig;
    must(gda_launch(&measure_wave, gda_grid(1, 1), &run));
    must(gda_memcpy(&lanes, &rig->finished, sizeof(lanes)));
    wave_size = (unsigned)lanes;
}

int main(int argc, char **argv)
{
    if (argc != 2 || strcmp(argv[1], "post") != 0) {
        fputs("usage: gdashmem-perf post\n"
              "Measures how fast kernels post to mlx5 queues that complete at once. Prints CSV.\n",
              stderr);
        return 2;
    }
    set_up();
    puts("op,blocks,threads,qps,million_messages_per_s,registers");
    measure(&put_thread, 1, 1, 1, 4000);
    measure(&put_thread, 1, 32, 1, 4000);
    measure(&put_thread, 64, 256, 2, 20);
    measure(&put_thread, 64, 256, 64, 200);
    measure(&put_wave, 64, 256, 2, 50);
    measure(&put_wave, 64, 256, 8, 100);
    measure(&put_wave, 64, 256, 64, 500);
    measure(&put_signal_wave, 64, 256, 8, 100);
    owned = true;
    measure(&put_thread, 1, 1, 1, 4000);
    measure(&put_thread, 1, 32, 1, 4000);
    return EXIT_SUCCESS;
}
