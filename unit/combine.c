/* The 16-bit floats of reductions, against the definition of rounding to nearest, ties to even. */
#include "unit.h"

#include <gdashmem/internal/coll/combine.h>

TEST(every_half_survives_widening)
{
    for (uint64_t half = 0; half < 0x10000; half++) {
        bool nan = (half & 0x7fff) > 0x7c00;

        assert_int_equal(gda_narrow_to_half(gda_widen_half(half)),
                         nan ? (half & 0x8000) | 0x7e00 : half);
    }
    assert_true(gda_widen_half(1) == 0x1p-24f);
    assert_true(gda_widen_half(0xc100) == -2.5f);
    assert_true(gda_widen_half(0x7bff) == 65504.0f);
}

TEST(values_between_halves_round_to_the_nearest)
{
    for (uint64_t half = 0; half < 0x7c00; half++) {
        float above = half == 0x7bff ? 65536.0f : gda_widen_half(half + 1);
        uint64_t middle = gda_float_bits((gda_widen_half(half) + above) / 2);

        assert_int_equal(gda_narrow_to_half(gda_float_from_bits(middle - 1)), half);
        assert_int_equal(gda_narrow_to_half(gda_float_from_bits(middle)), half + half % 2);
        assert_int_equal(gda_narrow_to_half(gda_float_from_bits(middle + 1)), half + 1);
    }
    assert_int_equal(gda_narrow_to_half(-1e30f), 0xfc00);
    assert_int_equal(gda_narrow_to_half(1e-30f), 0);
}

TEST(values_between_bfloat16s_round_to_the_nearest)
{
    for (uint64_t bits = 0; bits < 0x7f80; bits++) {
        assert_int_equal(gda_narrow_to_bfloat16(gda_float_from_bits(bits << 16 | 0x7fff)), bits);
        assert_int_equal(gda_narrow_to_bfloat16(gda_float_from_bits(bits << 16 | 0x8000)),
                         bits + bits % 2);
        assert_int_equal(gda_narrow_to_bfloat16(gda_float_from_bits(bits << 16 | 0x8001)),
                         bits + 1);
    }
    assert_int_equal(gda_narrow_to_bfloat16(gda_float_from_bits(0x7f800001)), 0x7fc0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_survives_widening),
        cmocka_unit_test(values_between_halves_round_to_the_nearest),
        cmocka_unit_test(values_between_bfloat16s_round_to_the_nearest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
