/* bnxt: CQ polling and doorbell pacing. hwtest/witness compares the rest with rdma-core's driver.
 */
#include "unit.h"

#include <gdashmem/providers/bnxt/device.h>

enum {
    DEPTH = 64,
    WQES = 256,
    REMOTE_ACCESS = 7 << 8,
    TERMINAL = 0xe << 1,
};

static uint16_t cq[WQES][GDA_BNXT_CQE_BYTES / 2];
static gda_qp qp = {.depth = DEPTH, .cq = cq, .cq_bytes = sizeof(cq)};

static void write_entry(uint64_t position, uint64_t completed, uint16_t outcome)
{
    cq[position % WQES][4] = (uint16_t)(completed % (3 * WQES));
    cq[position % WQES][12] = outcome | !(position / WQES % 2);
}

/* The NIC has written `count` successes from `cursor` on, each for one WQE, after a full lap. */
static void prepare(uint64_t cursor, uint64_t completed, unsigned count)
{
    ((struct gda_bnxt_queue *)qp.hardware)->wqes = WQES;
    for (uint64_t position = cursor - WQES; position < cursor + count; position++)
        write_entry(position, completed + position - cursor + 1, 0);
}

static void assert_poll(uint64_t cursor, uint64_t completed, unsigned count, uint32_t error)
{
    struct gda_progress progress = {completed, cursor, 0};

    gda_bnxt_poll_cq(&qp, &progress);
    assert_int_equal(progress.cursor, cursor + count);
    assert_int_equal(progress.completed, completed + count);
    assert_int_equal(progress.error, error);
}

TEST(one_poll_finds_the_last_success_and_the_failure_after_it)
{
    for (uint64_t cursor = 0xffffff00; cursor < 0xffffff00ull + 2 * WQES; cursor += 5) {
        for (unsigned count = 0; count <= DEPTH; count++) {
            uint64_t completed = 7 * cursor;

            prepare(cursor, completed, count);
            assert_poll(cursor, completed, count, 0);
            write_entry(cursor + count, 0, REMOTE_ACCESS);
            write_entry(cursor + count + 1, 0, TERMINAL);
            assert_poll(cursor, completed, count, REMOTE_ACCESS);
            write_entry(cursor + count, 0, TERMINAL);
            assert_poll(cursor, completed, count, TERMINAL);
        }
    }
}

TEST(an_entry_older_than_the_counter_moves_nothing)
{
    struct gda_progress progress = {1005, WQES, 0};

    prepare(WQES, 1000, 2);
    gda_bnxt_poll_cq(&qp, &progress);
    assert_int_equal(progress.completed, 1005);
}

enum {
    SET_SIZE = 3,
    FIFO_DEPTH = 0x8000,
    THRESHOLD = 250,
};

static struct {
    struct gda_bnxt_sq_state state;
    uint32_t packets[DEPTH];
} set[SET_SIZE];
static struct gda_bnxt_pacing_page driver = {GDA_BNXT_RESTING_CHANCE, THRESHOLD};
static uint32_t fifo_status;
static uint64_t doorbell;

static void prepare_pacing(uint32_t occupancy)
{
    fifo_status = (FIFO_DEPTH - occupancy) << 15 | 0x80007fff;
    for (unsigned i = 0; i < SET_SIZE; i++)
        set[i].state = (struct gda_bnxt_sq_state){
            .pacing_chance = GDA_BNXT_RESTING_CHANCE,
            .fifo = {&driver, &fifo_status, FIFO_DEPTH, 0x7fff8000, 15},
            .first_in_set = &set[0].state,
            .set_size = SET_SIZE,
        };
    *(struct gda_bnxt_queue *)qp.hardware =
        (struct gda_bnxt_queue){.state = &set[1].state, .send_doorbell = &doorbell, .wqes = WQES};
}

TEST(one_doorbell_in_512_checks_the_fifo_for_any_batch_size)
{
    for (uint32_t batch = 1; batch <= 128; batch++) {
        unsigned along_a_queue = 0, across_queues = 0;

        for (uint32_t i = 0; i < 100 * 512; i++) {
            along_a_queue += gda_bnxt_draw(7, i * batch) < GDA_BNXT_RESTING_CHANCE;
            across_queues += gda_bnxt_draw(i, batch) < GDA_BNXT_RESTING_CHANCE;
        }
        assert_in_range(along_a_queue, 80, 120);
        assert_in_range(across_queues, 80, 120);
    }
}

/* The FIFO never drains here, so this also shows that the doorbell is rung in the end. */
TEST(congestion_alerts_every_queue_of_the_set)
{
    uint64_t slot = 0;

    prepare_pacing(THRESHOLD + 1);
    while (gda_bnxt_draw(0, (uint32_t)slot + 1) >= GDA_BNXT_RESTING_CHANCE)
        slot++;
    doorbell = 0;
    gda_bnxt_ring_sq_db(&qp, slot, slot + 1);
    assert_int_equal(doorbell % GDA_BNXT_DB_EPOCH, (slot + 1) % WQES * GDA_BNXT_WQE_UNITS);
    assert_int_equal(doorbell >> 32, GDA_BNXT_DB_SEND);
    for (unsigned i = 0; i < SET_SIZE; i++)
        assert_int_equal(set[i].state.pacing_chance, GDA_BNXT_FULL_CHANCE);
}

TEST(without_congestion_the_chance_falls_to_the_drivers)
{
    static const uint32_t chances[] = {0x3ff, GDA_BNXT_RESTING_CHANCE};
    uint64_t slot = 0;

    prepare_pacing(THRESHOLD);
    set[1].state.pacing_chance = GDA_BNXT_FULL_CHANCE;
    for (unsigned i = 0; i < 2; i++) {
        driver.chance = chances[i];
        for (uint64_t end = slot + 4096; slot < end; slot++)
            gda_bnxt_ring_sq_db(&qp, slot, slot + 1);
        assert_int_equal(set[1].state.pacing_chance, chances[i]);
    }
    assert_int_equal(set[0].state.pacing_chance, GDA_BNXT_RESTING_CHANCE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_poll_finds_the_last_success_and_the_failure_after_it),
        cmocka_unit_test(an_entry_older_than_the_counter_moves_nothing),
        cmocka_unit_test(one_doorbell_in_512_checks_the_fifo_for_any_batch_size),
        cmocka_unit_test(congestion_alerts_every_queue_of_the_set),
        cmocka_unit_test(without_congestion_the_chance_falls_to_the_drivers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
