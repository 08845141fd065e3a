#include "unit.h"

#include "memory/allocator.h"

static size_t take(struct gda_allocator *allocator, size_t alignment, size_t bytes)
{
    size_t offset;

    return gda_allocator_take(allocator, alignment, bytes, &offset) ? offset : SIZE_MAX;
}

TEST(blocks_are_aligned_and_gaps_are_used_again)
{
    struct gda_allocator allocator = {.capacity = 4096};

    assert_int_equal(take(&allocator, 8, 1), 0);
    assert_int_equal(take(&allocator, 1024, 200), 1024);
    assert_int_equal(take(&allocator, 8, 896), 128);
    assert_int_equal(take(&allocator, 8, 2817), SIZE_MAX);
    assert_int_equal(take(&allocator, 8, SIZE_MAX), SIZE_MAX);
    assert_int_equal(take(&allocator, 8, 2816), 1280);

    assert_false(gda_allocator_return(&allocator, 256));
    assert_true(gda_allocator_return(&allocator, 128));
    assert_false(gda_allocator_return(&allocator, 128));
    assert_true(gda_allocator_return(&allocator, 1024));
    assert_int_equal(take(&allocator, 8, 1152), 128);
    assert_int_equal(allocator.used, 4096);
    gda_allocator_destroy(&allocator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_aligned_and_gaps_are_used_again)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
