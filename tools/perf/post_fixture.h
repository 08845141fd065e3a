/* For post.c: the memory that its kernels post to, and the work-group that stands in for the NIC.
 */
#ifndef TOOLS_PERF_POST_FIXTURE_H
#define TOOLS_PERF_POST_FIXTURE_H

#include <gdashmem/internal/base/mr_layout.h>
#include <gdashmem/kernel.h>
#include <gdashmem/provider_ids.h>
#include <gdashmem/providers/bnxt/device.h>
#include <gdashmem/providers/mlx5/device.h>

enum {
    DEPTH = 1024,
    MAX_QPS = 128,
    PEER = 1,
    BYTES = 4096,
    BNXT_WQES = 2 * DEPTH,
    RING_BYTES = BNXT_WQES * 64 + 8192, /* bnxt: ring, MSN table and send queue state */
    BNXT_CQ_BYTES = BNXT_WQES * GDA_BNXT_CQE_BYTES,
    HEAP_BYTES = 1 << 29,
    REGION_ROWS = 2048,
    REGIONS = 1000, /* on each side */
};

struct GDA_ALIGNED(128) line {
    uint64_t words[16];
};

/* The queues, and what stands in for the NIC's memory. For bnxt, `cqes` holds the CQ doorbells. */
struct fixture {
    struct line records[MAX_QPS], doorbells[MAX_QPS], cqes[MAX_QPS], marks[MAX_QPS];
    gda_qp queues[2 * MAX_QPS];             /* only the peer's are used */
    struct gda_mr_row regions[REGION_ROWS]; /* this PE's, then the peer's */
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

#endif
