/* The engine's narrow counter of rung slots, where it wraps. */
#include "unit.h"

#include <gdashmem/internal/queue/ring_state.h>

TEST(the_rung_counter_widens_from_either_side)
{
    const uint64_t wrap = (uint64_t)3 << 32;

    for (uint64_t rung = wrap - 2; rung <= wrap + 2; rung++)
        for (uint64_t nearby = wrap - 16384; nearby <= wrap + 16384; nearby += 4096)
            assert_int_equal(gda_ringers_rung(gda_ringers(rung, GDA_RINGERS_BUSY, 5), nearby),
                             rung);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_rung_counter_widens_from_either_side)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
