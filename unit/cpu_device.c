/* What only the cpu device promises: a kernel that goes wrong is a sticky error with a reason. */
#include "unit.h"

#include <gdashmem/kernel.h>
#include <stdlib.h>

struct counter {
    uint64_t *count;
};

GDA_KERNEL(count, struct counter, args)
{
    gda_fetch_add(args.count, 1);
}

GDA_KERNEL(trap_in_one_thread, struct counter, args)
{
    if (gda_global_id() == 70)
        gda_trap("on purpose");
    while (!gda_load(args.count))
        gda_relax(0);
}

GDA_KERNEL(split_at_barriers, struct counter, args)
{
    (void)args;
    if (gda_lane_id() == 3)
        gda_sync_group();
    else
        gda_sync_wave();
}

GDA_KERNEL(store_to_one_register, struct counter, args)
{
    static uint64_t reg;

    (void)args;
    gda_store_mmio(&reg, 1);
}

/* The odd lanes wait for the even ones, which share four registers. */
GDA_KERNEL(ring_shared_doorbells, struct counter, args)
{
    unsigned lane = gda_lane_id();
    uint64_t *reg = &args.count[lane / 8];

    if (lane % 2 == 0)
        gda_store_doorbell(reg, lane + 1);
    while (!gda_load(reg))
        gda_stall(0);
}

static void assert_fails(const struct gda_kernel *kernel, const char *reason)
{
    uint64_t runs = 0;
    struct counter args = {&runs};
    struct gda_launch launch = gda_grid(2, 64);
    gda_stream follower;
    gda_event event;

    assert_int_equal(gda_stream_create(&launch.stream), GDA_OK);
    assert_int_equal(gda_stream_create(&follower), GDA_OK);
    assert_int_equal(gda_event_create(&event), GDA_OK);
    assert_int_equal(gda_launch(kernel, launch, &args), GDA_OK);
    gda_launch(&count, launch, &args); /* refused or skipped, depending on timing */
    assert_int_equal(gda_event_record(event, launch.stream), GDA_OK);
    assert_int_equal(gda_stream_wait_event(follower, event), GDA_OK);

    assert_int_equal(gda_stream_synchronize(follower), GDA_ERR_DEVICE);
    assert_contains(gda_last_error(), reason);
    assert_int_equal(gda_launch(&count, launch, &args), GDA_ERR_DEVICE);
    assert_int_equal(runs, 0);

    gda_event_destroy(event);
    gda_stream_destroy(follower);
    gda_stream_destroy(launch.stream);
    assert_int_equal(gda_launch(&count, gda_grid(300, 7), &args), GDA_OK);
    assert_int_equal(gda_device_synchronize(), GDA_OK);
    assert_int_equal(runs, 2100);
}

TEST(a_trap_ends_the_whole_grid)
{
    assert_fails(&trap_in_one_thread, "stopped in thread 6 of group 1: on purpose");
}

TEST(a_deadlock_is_found)
{
    assert_fails(&split_at_barriers, "is deadlocked");
}

TEST(lanes_in_lockstep_lose_stores_to_one_register)
{
    assert_fails(&store_to_one_register, "its doorbell was lost");
}

TEST(lanes_take_turns_at_a_doorbell)
{
    uint64_t registers[4] = {0};

    assert_int_equal(
        gda_launch(&ring_shared_doorbells, gda_grid(1, 32), &(struct counter){registers}), GDA_OK);
    assert_int_equal(gda_device_synchronize(), GDA_OK);
    for (unsigned i = 0; i < 4; i++)
        assert_int_equal(registers[i], 8 * i + 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trap_ends_the_whole_grid),
        cmocka_unit_test(a_deadlock_is_found),
        cmocka_unit_test(lanes_in_lockstep_lose_stores_to_one_register),
        cmocka_unit_test(lanes_take_turns_at_a_doorbell),
    };

    setenv("ROCSHMEM_CPU_LOCKSTEP", "on", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
