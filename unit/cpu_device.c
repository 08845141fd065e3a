/* What only the cpu device promises: a kernel that goes wrong is a sticky error with a reason. */
#include "unit.h"

#include <gdashmem/kernel.h>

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
    gda_launch(&count, launch, &args); /* refused or skipped, by how far the first has got */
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trap_ends_the_whole_grid),
        cmocka_unit_test(a_deadlock_is_found),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
