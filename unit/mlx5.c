/* The mlx5 data path, against bytes that rdma-core's driver wrote for the same requests. */
#include "unit.h"

#include <gdashmem/providers/mlx5/device.h>
#include <stdio.h>

enum {
    DEPTH = 64,
};

static GDA_ALIGNED(64) uint8_t ring[DEPTH][64], cqe[64];
static uint32_t record;
static uint64_t doorbell;
static gda_qp qp;

static int set_up(void **state)
{
    struct gda_mlx5_queue hardware = {(char *)ring, &record, &doorbell, 0x1234, 0};

    (void)state;
    qp = (gda_qp){.depth = DEPTH, .cq = cqe};
    memcpy(qp.hardware, &hardware, sizeof(hardware));
    return 0;
}

static void assert_bytes(const void *bytes, const char *expected)
{
    char text[256] = "";

    for (size_t i = 0; strlen(text) < strlen(expected); i++)
        sprintf(text + strlen(text), "%s%02x", i && i % 4 == 0 ? " " : "",
                ((const uint8_t *)bytes)[i]);
    assert_string_equal(text, expected);
}

static void fill(uint64_t slot, gda_opcode opcode, uint32_t bytes, uint64_t operand,
                 uint64_t compare)
{
    struct gda_wqe wqe = {opcode,
                          GDA_WR_SIGNALED,
                          bytes,
                          0xb1b2b3b4,
                          0xa1a2a301,
                          0x8182838485868788,
                          0x112233440010,
                          operand,
                          compare,
                          0xe1e2e3e4e5e6e7e8,
                          0xf1f2f3f4f5f6f7f8};

    gda_mlx5_fill_wqe(&qp, slot, &wqe);
}

#define REMOTE " 00000008 00000000 81828384 85868788 b1b2b3b4 00000000 "
#define LOCAL " a1a2a301 00001122 33440010"

TEST(wqes_equal_the_drivers)
{
    fill(0, GDA_WR_WRITE, 0x2001, 0, 0);
    assert_bytes(ring[0], "00000008 00123403" REMOTE "00002001" LOCAL);
    fill(1, GDA_WR_WRITE_INLINE, 12, 0x1716151413121110, 0x1b1a1918);
    assert_bytes(ring[1], "00000108 00123403" REMOTE "8000000c 10111213 14151617 18191a1b");
    fill(2, GDA_WR_READ, 0x100, 0, 0);
    assert_bytes(ring[2], "00000210 00123403" REMOTE "00000100" LOCAL);
    fill(3, GDA_WR_FETCH_ADD, 8, 0xc1c2c3c4c5c6c7c8, 0);
    assert_bytes(ring[3],
                 "00000312 00123404" REMOTE "c1c2c3c4 c5c6c7c8 00000000 00000000 00000008" LOCAL);
    fill(4, GDA_WR_COMPARE_SWAP, 8, 0xd1d2d3d4d5d6d7d8, 0xc1c2c3c4c5c6c7c8);
    assert_bytes(ring[4],
                 "00000411 00123404" REMOTE "d1d2d3d4 d5d6d7d8 c1c2c3c4 c5c6c7c8 00000008" LOCAL);
}

/* rdma-core does not post these, so the bytes come from the documented layout. */
TEST(a_long_wqe_wraps_and_ends_in_a_signalled_nop)
{
    fill(0x2ffff, GDA_WR_MASKED_COMPARE_SWAP, 8, 0xd1d2d3d4d5d6d7d8, 0xc1c2c3c4c5c6c7c8);
    assert_bytes(ring[DEPTH - 1], "09ffff14 00123405 00000000 00000000");
    assert_bytes(ring[DEPTH - 1] + 32,
                 "d1d2d3d4 d5d6d7d8 c1c2c3c4 c5c6c7c8 e1e2e3e4 e5e6e7e8 f1f2f3f4 f5f6f7f8");
    assert_bytes(ring[0], "00000008" LOCAL);
    assert_bytes(ring[1], "00000100 00123401 00000008 00000000");
}

TEST(strong_order_replaces_the_fence)
{
    struct gda_mlx5_queue *queue = (struct gda_mlx5_queue *)qp.hardware;
    struct gda_wqe plain = {.opcode = GDA_WR_WRITE};
    struct gda_wqe fenced = {.opcode = GDA_WR_WRITE, .flags = GDA_WR_FENCE | GDA_WR_SIGNALED};

    gda_mlx5_fill_wqe(&qp, 0, &fenced);
    assert_bytes(ring[0] + 8, "00000088");
    queue->fence_mode = GDA_MLX5_STRONG_ORDER;
    gda_mlx5_fill_wqe(&qp, 0, &plain);
    gda_mlx5_fill_wqe(&qp, 1, &fenced);
    queue->fence_mode = 0;
    assert_bytes(ring[0] + 8, "00000060");
    assert_bytes(ring[1] + 8, "00000068");
}

TEST(the_doorbell_and_its_record_hold_16_bits)
{
    gda_mlx5_ring_sq_db(&qp, 0, 0x70102);
    assert_bytes(&record, "00000102");
    assert_bytes(&doorbell, "00010200 00123400");
}

static struct gda_progress poll_at(uint64_t completed, const char *last_12_bytes)
{
    struct gda_progress progress = {completed, 0, 0};

    memcpy(cqe + 52, last_12_bytes, 12);
    gda_mlx5_poll_cq(&qp, &progress);
    return progress;
}

TEST(completions_widen_and_stale_ones_are_ignored)
{
    static const char success[] = "\0\0\0\0\x10\0\x12\x34\0\x02\0\0";

    assert_int_equal(poll_at(0xfffffff0, success).completed, 0x100000003);
    assert_int_equal(poll_at(0x10009, success).completed, 0x10009);
    assert_int_equal(poll_at(7, "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff").error, 0);
    assert_int_equal(poll_at(7, "\0\0\x88\x13\x08\0\x12\x34\x11\x78\0\xd1").error, 0xd8813);
}

TEST(a_completion_counts_on_every_lap_of_its_16_bits)
{
    static const char slot_1_done[] = "\0\0\0\0\0\0\0\0\0\1\0\0";

    for (uint64_t wrap = 1 << 16; wrap <= (uint64_t)1 << 40; wrap *= 2)
        for (uint64_t completed = wrap - 2; completed < wrap + 2; completed++)
            assert_int_equal(poll_at(completed, slot_1_done).completed, wrap + 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wqes_equal_the_drivers),
        cmocka_unit_test(a_long_wqe_wraps_and_ends_in_a_signalled_nop),
        cmocka_unit_test(strong_order_replaces_the_fence),
        cmocka_unit_test(the_doorbell_and_its_record_hold_16_bits),
        cmocka_unit_test(completions_widen_and_stale_ones_are_ignored),
        cmocka_unit_test(a_completion_counts_on_every_lap_of_its_16_bits),
    };

    return cmocka_run_group_tests(tests, set_up, NULL);
}
