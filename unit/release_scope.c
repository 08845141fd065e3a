/*
 * Which release precedes the doorbell. On an NVIDIA GPU a device-scope one is enough for GPU
 * memory, but a source in host memory needs system scope. The fences here only take notes.
 */
#include "unit.h"

#include <gdashmem/queue.h>

static bool source_is_released; /* at system scope, since it was last written */
static bool wqe_is_released;    /* to the NIC, since it was filled */
static int released_at_doorbell;

#define gda_release_system() (source_is_released = true)
#define gda_release_to_nic(device_scope)                                                           \
    (wqe_is_released = true, source_is_released |= !(device_scope))
/* The library has its own copies of these, with real fences. */
#define gda_wr_slots noted_wr_slots
#define gda_reserve noted_reserve
#define gda_fill_wqe noted_fill_wqe
#define gda_ring_sq_db noted_ring_sq_db
#define gda_post_send noted_post_send
#define gda_atomic_result noted_atomic_result
#include <gdashmem/verbs.h>

#include <gdashmem/internal/api/work_request.h>

enum {
    DEPTH = 64,
    BYTES = 256,
};

static char heap[BYTES], gpu_buffer[BYTES], host_buffer[BYTES];
static uint64_t marks[DEPTH / 64];
static struct gda_device_state device_state;
static gda_qp qp;

static struct {
    struct gda_region region;
    struct gda_addr_key key; /* the local one */
} gpu_mr, host_mr;

static unsigned wqe_slots(const struct gda_wqe *wqe)
{
    (void)wqe;
    return 1;
}

static void fill_wqe(const gda_qp *queue, uint64_t slot, const struct gda_wqe *wqe)
{
    (void)queue, (void)slot, (void)wqe;
    wqe_is_released = false;
}

static void ring_sq_db(const gda_qp *queue, uint64_t from, uint64_t to)
{
    (void)queue, (void)from, (void)to;
    assert_true(wqe_is_released);
    released_at_doorbell = source_is_released;
}

static void start(void)
{
    static const struct gda_provider_ops nic = {
        .wqe_slots = wqe_slots, .fill_wqe = fill_wqe, .ring_sq_db = ring_sq_db};

    gda_providers[0] = &nic;
    host_mr.region = (struct gda_region){.base = (uintptr_t)host_buffer, .bytes = BYTES};
    host_mr.key.address = host_mr.region.base;
    gpu_mr.region = (struct gda_region){
        .base = (uintptr_t)gpu_buffer, .bytes = BYTES, .next = &host_mr.region, .in_gpu = true};
    gpu_mr.key.address = gpu_mr.region.base;
    device_state.regions = &gpu_mr.region;
    qp = (gda_qp){.heap = (uintptr_t)heap,
                  .heap_bytes = BYTES,
                  .remote_heap = (uintptr_t)heap,
                  .caps = GDA_CAP_DEVICE_MEMORY,
                  .depth = DEPTH,
                  .max_message = BYTES,
                  .marks = marks,
                  .state = &device_state};
    gda_seed_queue(&qp, marks);
    source_is_released = false;
    released_at_doorbell = -1;
}

static void put(const struct gda_send_wr *wr)
{
    assert_int_equal(gda_op_transfer(&qp, GDA_WR_WRITE, wr->remote, wr->local, wr->bytes,
                                     GDA_THREAD, GDA_POST_AS_VERB),
                     GDA_OK);
}

static void post_send(const struct gda_send_wr *wr)
{
    assert_int_equal(gda_post_send(&qp, wr, NULL), GDA_OK);
}

static void fill_and_ring(const struct gda_send_wr *wr)
{
    struct gda_reservation reservation;

    assert_int_equal(gda_reserve(&qp, 1, &reservation), GDA_OK);
    assert_int_equal(gda_fill_wqe(&reservation, wr), GDA_OK);
    source_is_released = false; /* the program may write the source as late as this */
    assert_int_equal(gda_ring_sq_db(&reservation, NULL), GDA_OK);
}

static void only_host_memory_takes_system_scope(void (*post)(const struct gda_send_wr *))
{
    char *sources[] = {heap, gpu_buffer, host_buffer};

    for (unsigned i = 0; i < 3; i++) {
        for (unsigned owner = GDA_OWNER_NONE; owner <= GDA_OWNER_THREAD; owner++) {
            start();
            qp.owner = owner;
            qp.caps |= owner ? GDA_CAP_OWNED : 0;
            post(&(struct gda_send_wr){
                .opcode = GDA_WR_WRITE, .remote = heap, .local = sources[i], .bytes = BYTES});
            assert_int_equal(released_at_doorbell, sources[i] == host_buffer);
        }
    }
}

TEST(in_a_put)
{
    only_host_memory_takes_system_scope(put);
}

TEST(in_post_send)
{
    only_host_memory_takes_system_scope(post_send);
}

TEST(in_a_reservation)
{
    only_host_memory_takes_system_scope(fill_and_ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_a_put),
        cmocka_unit_test(in_post_send),
        cmocka_unit_test(in_a_reservation),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
