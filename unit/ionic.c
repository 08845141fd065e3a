/* ionic: CQ polling. hwtest/witness compares the rest with rdma-core's driver. */
#include "unit.h"

#include <endian.h>
#include <gdashmem/providers/ionic/device.h>

enum {
    DEPTH = 64,
    ENTRIES = 256,

    SUCCESS = 2 << 5,
    REMOTE_FAILURE = 2 << 5 | 2,
    LOCAL_FAILURE = 3 << 5 | 2,
};

static uint32_t cq[ENTRIES][8];
static gda_qp qp = {.depth = DEPTH, .cq = cq, .cq_bytes = sizeof(cq)};

static void write_cqe(uint64_t position, uint64_t msn, uint32_t flags, uint32_t status)
{
    cq[position % ENTRIES][1] = htobe32(msn & 0xffffff);
    cq[position % ENTRIES][6] = htobe32(status);
    cq[position % ENTRIES][7] = htobe32(0x123400 | flags | !(position / ENTRIES % 2));
}

static void assert_poll(struct gda_progress progress, unsigned cqes, unsigned wqes, uint32_t status)
{
    struct gda_progress before = progress;

    gda_ionic_poll_cq(&qp, &progress);
    assert_int_equal(progress.cursor, before.cursor + cqes);
    assert_int_equal(progress.completed, before.completed + wqes);
    assert_int_equal(progress.error >> 8, status);
    assert_int_equal(!progress.error, !status);
}

/* After a full lap, and across the wrap of 32-bit counters and of the 24-bit MSN. */
TEST(a_poll_stops_at_a_failure_even_if_successes_follow)
{
    for (uint64_t cursor = 0xffffff00; cursor < 0xffffff00ull + 2 * ENTRIES; cursor += 5) {
        for (unsigned count = 0; count <= DEPTH / 2; count++) {
            struct gda_progress known = {2 * cursor, cursor, 0};
            uint64_t end = cursor + count;

            for (uint64_t position = end - ENTRIES; position < end; position++)
                write_cqe(position, 2 * (position + 1), SUCCESS, 0);
            assert_poll(known, count, 2 * count, 0);
            write_cqe(end, 2 * end + 1, REMOTE_FAILURE, 9);
            assert_poll(known, count, 2 * count, 9);
            write_cqe(end, 0, LOCAL_FAILURE, 3);
            for (unsigned later = 1; later <= 8; later++)
                write_cqe(end + later, 2 * end + later, SUCCESS, 0);
            assert_poll(known, count, 2 * count, 3);
        }
    }
}

TEST(a_cqe_older_than_the_counter_completes_nothing)
{
    memset(cq, 0, sizeof(cq));
    write_cqe(0, 1000, SUCCESS, 0);
    assert_poll((struct gda_progress){1005, 0, 0}, 1, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_poll_stops_at_a_failure_even_if_successes_follow),
        cmocka_unit_test(a_cqe_older_than_the_counter_completes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
