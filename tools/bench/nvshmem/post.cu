/*
 * `gdashmem-perf post` for NVSHMEM: the same shapes and columns, through IBGDA, its own code for
 * mlx5 queues. NVSHMEM is never initialised. This program gives its device code the state of a job
 * of two PEs, with NVSHMEM's default depth and batching, and a work-group stands in for the NIC.
 */
#include "../../../examples/example.h"

#include <algorithm>
#include <non_abi/device/pt-to-pt/ibgda_device.cuh>

enum {
    DEPTH = 1024,
    MAX_QPS = 128,
    PEER = 1,
    BYTES = 4096,
    LOG_HEAP_BYTES = 29,
    REPEATS = 7,
};

struct alignas(128) line {
    uint32_t words[32];
};

struct fixture {
    line records[MAX_QPS], doorbells[MAX_QPS], cqes[MAX_QPS];
    nvshmemi_ibgda_device_qp_t queues[2 * MAX_QPS]; /* only the peer's are used */
    nvshmemi_ibgda_device_cq_t cqs[MAX_QPS];
    uint8_t group_switches[MAX_QPS];
    void *remote_heaps[2];
    alignas(128) uint64_t finished;
};

struct run {
    fixture *nic;
    char *heap, *rings;
    unsigned qps, threads, rounds;
};

/* A collapsed CQ has one entry, whose last word starts with the big-endian index of a WQE. */
GDA_FN void emulate_nic(const run &run, unsigned queue)
{
    uint64_t posters = (uint64_t)(gda_group_count() - 1) * run.threads;

    for (uint32_t seen = 0, now; gda_load(&run.nic->finished) < posters; seen = now) {
        now = (uint32_t)gda_load_system(&run.nic->records[queue], 4);
        if (now != seen)
            gda_store_system(&run.nic->cqes[queue].words[15], 2,
                             gda_swap_bytes32((gda_swap_bytes32(now) - 1) << 16));
    }
}

/* NVSHMEM declares its internal calls only in the device pass. */
#if GDA_GPU_PASS
#define IN_DEVICE_PASS(...) __VA_ARGS__
#else
#define IN_DEVICE_PASS(...) (void)at
#endif

#define POSTING_KERNEL(name, lanes, ...)                                                           \
    GDA_KERNEL(name, struct run, run)                                                              \
    {                                                                                              \
        size_t message = gda_group_id() * run.threads + gda_thread_id() / lanes * lanes;           \
        char *at = run.heap + BYTES * (1 + message);                                               \
                                                                                                   \
        if (gda_group_id() == gda_group_count() - 1) {                                             \
            if (gda_thread_id() < run.qps)                                                         \
                emulate_nic(run, gda_thread_id());                                                 \
        } else if (gda_thread_id() < run.threads) {                                                \
            for (unsigned round = 0; round < run.rounds; round++)                                  \
                IN_DEVICE_PASS(__VA_ARGS__);                                                       \
            gda_fetch_add(&run.nic->finished, 1);                                                  \
        }                                                                                          \
    }

POSTING_KERNEL(put_thread, 1,
               nvshmemi_ibgda_rma_nbi<NVSHMEMI_THREADGROUP_THREAD, NVSHMEMI_OP_PUT>(at, at, BYTES,
                                                                                    PEER))
POSTING_KERNEL(put_wave, 32,
               nvshmemi_ibgda_rma_nbi<NVSHMEMI_THREADGROUP_WARP, NVSHMEMI_OP_PUT>(at, at, BYTES,
                                                                                  PEER))
POSTING_KERNEL(put_signal_wave, 32,
               nvshmemi_ibgda_put_signal<NVSHMEMI_THREADGROUP_WARP>(at, at, BYTES, run.heap, 1,
                                                                    NVSHMEMI_AMO_SIGNAL_ADD, PEER,
                                                                    true))

static fixture staged;

static void lay_out_queue(const run &run, unsigned i)
{
    nvshmemi_ibgda_device_qp_t &qp = staged.queues[PEER * run.qps + i];
    nvshmemi_ibgda_device_cq_t &cq = staged.cqs[i];
    auto *counters = &run.nic->queues[PEER * run.qps + i].mvars.tx_wq;

    qp.qp_type = NVSHMEMI_IBGDA_DEVICE_QP_TYPE_RC;
    qp.qpn = 100 + i;
    qp.ibuf.buf = run.heap;
    qp.ibuf.nslots = DEPTH;
    qp.tx_wq.wqe = run.rings + (size_t)i * DEPTH * 64;
    qp.tx_wq.nwqes = DEPTH;
    qp.tx_wq.dbrec = run.nic->records[i].words;
    qp.tx_wq.bf = run.nic->doorbells[i].words;
    qp.tx_wq.prod_idx = &counters->prod_idx;
    qp.tx_wq.cq = &run.nic->cqs[i];

    cq.qp_type = qp.qp_type;
    cq.qpn = qp.qpn;
    cq.cqe = run.nic->cqes[i].words;
    cq.ncqes = DEPTH;
    cq.resv_head = &counters->resv_head;
    cq.ready_head = &counters->ready_head;
    cq.prod_idx = &counters->prod_idx;
    cq.cons_idx = &counters->cons_idx;
}

static void reset_fixture(const run &run)
{
    static nvshmemi_device_host_state_t job;
    static nvshmemi_ibgda_device_state_t transport;

    memset(&staged, 0, sizeof(staged));
    memset(staged.cqes, 0xff, sizeof(staged.cqes));
    for (unsigned i = 0; i < run.qps; i++)
        lay_out_queue(run, i);
    must(gda_memcpy(run.nic, &staged, sizeof(staged)));

    job.npes = 2;
    job.node_npes = 1;
    job.heap_base = run.heap;
    job.heap_size = (size_t)1 << LOG_HEAP_BYTES;
    job.peer_heap_base_remote = run.nic->remote_heaps;

    transport.num_devices_initialized = 1;
    transport.num_rc_per_pe = transport.num_qp_groups = run.qps;
    transport.rc_map_type = NVSHMEMI_IBGDA_DEVICE_QP_MAP_TYPE_CTA;
    transport.num_requests_in_batch = 32;
    transport.nic_buf_on_gpumem = true;
    transport.support_half_av_seg = true;
    transport.may_skip_cst = true;
    transport.log2_cumem_granularity = LOG_HEAP_BYTES; /* one key for the whole heap */
    transport.constmem.lkeys[0] = {1, (uintptr_t)run.heap + job.heap_size};
    transport.constmem.rkeys[PEER] = {2, job.heap_size};
    transport.globalmem.rcs = run.nic->queues;
    transport.globalmem.cqs = run.nic->cqs;
    transport.globalmem.qp_group_switches = run.nic->group_switches;
    require(!cudaMemcpyToSymbol(nvshmemi_device_state_d, &job, sizeof(job)) &&
                !cudaMemcpyToSymbol(nvshmemi_ibgda_device_state_d, &transport, sizeof(transport)),
            "cannot set NVSHMEM's device state");
}

static void measure(run run, const gda_kernel &kernel, unsigned groups, unsigned threads,
                    unsigned qps, unsigned rounds)
{
    uint64_t messages = (uint64_t)groups * threads * rounds / (&kernel == &put_thread ? 1 : 32);
    double times[REPEATS];

    run.qps = qps;
    run.threads = threads;
    run.rounds = rounds;
    for (double &time : times) {
        uint64_t rung = 0;

        reset_fixture(run);
        gda_event timer = start_timer();
        must(gda_launch(&kernel, gda_grid(groups + 1, std::max<unsigned>(threads, MAX_QPS)), &run));
        time = microseconds_since(timer);
        must(gda_memcpy(&staged, run.nic, sizeof(staged)));
        for (const auto &qp : staged.queues)
            rung += qp.mvars.tx_wq.prod_idx;
        require(rung >= messages, "NVSHMEM did not ring every WQE");
    }
    std::sort(times, times + REPEATS);
    printf("%s,%u,%u,%u,%.3f,%d\n", kernel.name, groups, threads, qps,
           (double)messages / times[REPEATS / 2], kernel.registers());
}

int main()
{
    struct run run = {};

    must(gda_device_malloc((size_t)1 << LOG_HEAP_BYTES, (void **)&run.heap));
    must(gda_device_malloc((size_t)MAX_QPS * DEPTH * 64, (void **)&run.rings));
    must(gda_device_malloc(sizeof(*run.nic), (void **)&run.nic));
    puts("op,blocks,threads,qps,million_messages_per_s,registers");
    measure(run, put_thread, 1, 1, 1, 4000);
    measure(run, put_thread, 1, 32, 1, 4000);
    measure(run, put_thread, 64, 256, 2, 20);
    measure(run, put_thread, 64, 256, 64, 200);
    measure(run, put_wave, 64, 256, 2, 50);
    measure(run, put_wave, 64, 256, 8, 100);
    measure(run, put_wave, 64, 256, 64, 500);
    measure(run, put_signal_wave, 64, 256, 8, 100);
}
