/* The bnxt CQ. hwtest/witness holds the rest of the data path against rdma-core's driver. */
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_poll_finds_the_last_success_and_the_failure_after_it),
        cmocka_unit_test(an_entry_older_than_the_counter_moves_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
