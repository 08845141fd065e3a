/*
 * Gives the same random requests to rdma-core's ibv_post_send and to a provider, and compares all
 * that each leaves for the NIC. docs/providers/witnesses.md explains the differences that are
 * allowed.
 */
#include "link.h"
#include "probe.h"

#include <dlfcn.h>
#include <endian.h>
#include <gdashmem/providers/bnxt/device.h>
#include <gdashmem/providers/ionic/device.h>
#include <gdashmem/providers/mlx5/device.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    REQUESTS = 70000, /* enough to wrap a 16-bit counter */
    UNWRITTEN = 0xa5,
    MAX_RING_BYTES = 1 << 16,
};

struct vendor {
    size_t wqe_bytes;
    void (*set_up)(void);
    void (*fill_wqe)(const gda_qp *qp, uint64_t slot, const struct gda_wqe *wqe);
    void (*ring_sq_db)(const gda_qp *qp, uint64_t from, uint64_t to);
    void (*compare_the_rest)(uint64_t from, uint64_t to);
    size_t
        cleared_from; /* unless 0: where a write or a read ends, and the driver clears the rest */
};

static struct link link;
static struct sim_probe theirs;

static gda_qp qp;
static GDA_ALIGNED(64) char ring[MAX_RING_BYTES];
static uint64_t send_doorbell, cq_doorbell;
static uint32_t send_record;
static uint32_t cq_doorbells_compared;

static void probe(void)
{
    __typeof__(&gdashmem_sim_probe) look;

    *(void **)&look = dlsym(RTLD_DEFAULT, "gdashmem_sim_probe");
    REQUIRE(look && look(link.sender->qp_num, &theirs));
}

static void require_equal(const char *what, uint64_t slot, uint64_t ours, uint64_t drivers)
{
    if (ours == drivers)
        return;
    fprintf(stderr,
            "FAILED: %s of request %" PRIu64 ": %#" PRIx64 ", but the driver's is %#" PRIx64 "\n",
            what, slot, ours, drivers);
    exit(EXIT_FAILURE);
}

static void set_up_mlx5(void)
{
    qp.depth = theirs.ring_bytes / GDA_MLX5_SLOT_BYTES;
    *(struct gda_mlx5_queue *)qp.hardware = (struct gda_mlx5_queue){
        .ring = ring,
        .send_record = &send_record,
        .doorbell = &send_doorbell,
        .number = link.sender->qp_num,
    };
}

/* The driver rings with the start of the last WQE, and we with the next index and nothing else. */
static void compare_mlx5(uint64_t from, uint64_t to)
{
    const uint64_t index_and_number = 0x00ffff00ffffff00, one_slot = (uint64_t)1 << 40;

    (void)from;
    require_equal("the record", to - 1, send_record, *(uint32_t *)(uintptr_t)theirs.send_record);
    require_equal("the doorbell", to - 1, be64toh(send_doorbell),
                  (be64toh(theirs.send_doorbell) + one_slot) & index_and_number);
}

static void set_up_bnxt(void)
{
    static struct {
        struct gda_bnxt_sq_state start;
        uint32_t packets[MAX_CHAIN];
    } state;
    uint32_t wqes = theirs.ring_bytes / GDA_BNXT_WQE_BYTES;

    REQUIRE(theirs.ring_bytes % GDA_BNXT_WQE_BYTES == 0 && (wqes & (wqes - 1)) == 0);
    state.start.psn_offset = link.first_psn;
    qp.depth = MAX_CHAIN;
    qp.cq = (void *)(uintptr_t)theirs.cq;
    qp.cq_bytes = theirs.cq_bytes;
    *(struct gda_bnxt_queue *)qp.hardware = (struct gda_bnxt_queue){
        .ring = ring,
        .state = &state.start,
        .send_doorbell = &send_doorbell,
        .cq_doorbell = &cq_doorbell,
        .wqes = wqes,
        .log_mtu = 7 + link.mtu,
        .number = link.sender->qp_num,
        .cq_number = theirs.cq_number,
    };
}

/* The driver rings the CQ doorbell less often. Each of its values must be one of the provider's. */
static void compare_completions(uint64_t to, void (*poll_cq)(const gda_qp *, struct gda_progress *),
                                void (*ring_cq_db)(const gda_qp *, uint64_t))
{
    static struct gda_progress progress;
    static uint64_t compared;
    uint64_t cursor = progress.cursor;

    poll_cq(&qp, &progress);
    require_equal("the completion", to - 1, progress.completed, to);
    REQUIRE(!progress.error);
    if (theirs.cq_doorbell == compared)
        return;
    do
        ring_cq_db(&qp, cursor);
    while (cq_doorbell != theirs.cq_doorbell && cursor++ < progress.cursor);
    require_equal("the CQ doorbell", to - 1, cq_doorbell, theirs.cq_doorbell);
    compared = theirs.cq_doorbell;
    cq_doorbells_compared++;
}

static void compare_bnxt(uint64_t from, uint64_t to)
{
    size_t entries = 2 * (size_t)gda_bnxt_of(&qp)->wqes;
    const uint64_t *table = (const uint64_t *)(ring + theirs.ring_bytes);
    const uint64_t *drivers = (const uint64_t *)(uintptr_t)(theirs.ring + theirs.ring_bytes);

    for (uint64_t slot = from; slot < to; slot++)
        require_equal("the MSN entry", slot, table[slot % entries], drivers[slot % entries]);
    require_equal("the doorbell", to - 1, send_doorbell, theirs.send_doorbell);
    compare_completions(to, gda_bnxt_poll_cq, gda_bnxt_ring_cq_db);
}

/* AMD's getters give a doorbell's base value, which is the queue's id from bit 24 up. */
static void set_up_ionic(void)
{
    qp.depth = theirs.ring_bytes / GDA_IONIC_WQE_BYTES / 2;
    qp.cq = (void *)(uintptr_t)theirs.cq;
    qp.cq_bytes = theirs.cq_bytes;
    *(struct gda_ionic_queue *)qp.hardware = (struct gda_ionic_queue){
        .ring = ring,
        .send = {&send_doorbell, (uint64_t)link.sender->qp_num << 24},
        .cq = {&cq_doorbell, (uint64_t)theirs.cq_number << 24},
    };
}

static void compare_ionic(uint64_t from, uint64_t to)
{
    (void)from;
    require_equal("the doorbell", to - 1, send_doorbell, theirs.send_doorbell);
    compare_completions(to, gda_ionic_poll_cq, gda_ionic_ring_cq_db);
}

static const struct vendor mlx5 = {GDA_MLX5_SLOT_BYTES, set_up_mlx5,  gda_mlx5_fill_wqe,
                                   gda_mlx5_ring_sq_db, compare_mlx5, 0};
static const struct vendor bnxt = {GDA_BNXT_WQE_BYTES,  set_up_bnxt,  gda_bnxt_fill_wqe,
                                   gda_bnxt_ring_sq_db, compare_bnxt, 0};
static const struct vendor ionic = {GDA_IONIC_WQE_BYTES,  set_up_ionic,  gda_ionic_fill_wqe,
                                    gda_ionic_ring_sq_db, compare_ionic, 3 * GDA_IONIC_ROW_BYTES};

static struct gda_wqe translate(const struct request *request)
{
    const struct ibv_send_wr *wr = &request->wr;
    struct gda_wqe wqe = {
        .opcode = wr->opcode == IBV_WR_RDMA_READ ? GDA_WR_READ : GDA_WR_WRITE,
        .flags = (wr->send_flags & IBV_SEND_SIGNALED ? GDA_WR_SIGNALED : 0) |
                 (wr->send_flags & IBV_SEND_FENCE ? GDA_WR_FENCE : 0),
        .bytes = request->data.length,
        .rkey = link.remote->rkey,
        .lkey = request->data.lkey,
        .remote = wr->wr.rdma.remote_addr,
        .local = request->data.addr,
    };
    uint64_t words[2] = {0, 0};

    if (wr->send_flags & IBV_SEND_INLINE) {
        memcpy(words, (const void *)(uintptr_t)wqe.local, wqe.bytes);
        wqe.opcode = GDA_WR_WRITE_INLINE;
    } else if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        words[0] = wr->wr.atomic.compare_add;
        wqe.opcode = GDA_WR_FETCH_ADD;
    } else if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
        words[0] = wr->wr.atomic.swap;
        words[1] = wr->wr.atomic.compare_add;
        wqe.opcode = GDA_WR_COMPARE_SWAP;
    }
    wqe.operand = words[0];
    wqe.compare = words[1];
    return wqe;
}

/* A byte that the driver leaves untouched may be 0 in the provider's WQE. */
static void compare_wqe(const struct vendor *vendor, uint64_t slot, const struct request *request)
{
    size_t offset = slot * vendor->wqe_bytes % theirs.ring_bytes;
    size_t used =
        vendor->cleared_from && !is_atomic(request) ? vendor->cleared_from : vendor->wqe_bytes;
    const uint8_t *drivers = (const uint8_t *)(uintptr_t)(theirs.ring + offset);

    for (size_t i = used; i < vendor->wqe_bytes; i++)
        require_equal("an unused byte of the WQE", slot, 0, drivers[i]);
    for (size_t i = 0; i < used; i++)
        if (drivers[i] != UNWRITTEN || ring[offset + i])
            require_equal("byte << 8 | value in the WQE", slot, i << 8 | (uint8_t)ring[offset + i],
                          i << 8 | drivers[i]);
}

/* The provider's WQEs are filled last to first, before any is rung, as racing waves might do. */
static uint64_t run_round(const struct vendor *vendor, uint64_t first)
{
    uint32_t max_bytes = random_bits() % 3 ? 128u << link.mtu : MAX_BYTES;
    unsigned count = 1 + (unsigned)(random_bits() % MAX_CHAIN);
    struct request requests[MAX_CHAIN];
    bool ends_chain[MAX_CHAIN];

    for (unsigned i = count; i--;) {
        size_t offset = (first + i) * vendor->wqe_bytes % theirs.ring_bytes;
        struct gda_wqe wqe;

        make_request(&link, i, max_bytes, &requests[i]);
        ends_chain[i] = i == count - 1 || random_bits() % 24 == 0;
        requests[i].wr.send_flags |= ends_chain[i] ? IBV_SEND_SIGNALED : 0;
        memcpy(link.memory->local[i], (uint64_t[2]){random_bits(), random_bits()}, MAX_INLINE);
        memset(ring + offset, UNWRITTEN, vendor->wqe_bytes);
        memset((void *)(uintptr_t)(theirs.ring + offset), UNWRITTEN, vendor->wqe_bytes);
        wqe = translate(&requests[i]);
        vendor->fill_wqe(&qp, first + i, &wqe);
    }
    for (unsigned from = 0, to = 1; to <= count; to++) {
        if (!ends_chain[to - 1])
            continue;
        run_chain(&link, requests + from, to - from);
        vendor->ring_sq_db(&qp, first + from, first + to);
        probe();
        vendor->compare_the_rest(first + from, first + to);
        for (; from < to; from++)
            compare_wqe(vendor, first + from, &requests[from]);
    }
    return first + count;
}

int main(int argc, char **argv)
{
    const struct vendor *vendor;
    uint64_t done = 0;
    const char *name;

    open_link(&link, argc, argv);
    name = ibv_get_device_name(link.context->device);
    vendor = strncmp(name, "mlx5", 4) == 0 ? &mlx5 : link.is_ionic ? &ionic : &bnxt;
    probe();
    REQUIRE(theirs.ring_bytes <= MAX_RING_BYTES / 2);
    vendor->set_up();
    while (done < REQUESTS)
        done = run_round(vendor, done);
    REQUIRE(vendor == &mlx5 || cq_doorbells_compared > 8);
    printf("ok %" PRIu64 " requests equal the driver's on %s, with MTU %u\n", done, name,
           128u << link.mtu);
    close_link(&link);
    return 0;
}
