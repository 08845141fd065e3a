#include "fuzz.h"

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

enum {
    UNIT = GDA_BLOCK_ALIGNMENT,
    UNITS = 512,
    ORIGIN = 5 * UNIT,
};

/* First fit by exhaustive search, with one flag for each unit of the heap. */
static size_t search(const bool *taken, size_t alignment, size_t units)
{
    for (size_t start = 0; start + units <= UNITS; start++)
        if ((ORIGIN + start * UNIT) % alignment == 0 && !memchr(taken + start, true, units))
            return start * UNIT;
    return SIZE_MAX;
}

TEST(random_calls_match_an_exhaustive_search)
{
    struct gda_allocator allocator = {.capacity = (size_t)UNITS * UNIT, .origin = ORIGIN};
    size_t sizes[UNITS] = {0};
    bool taken[UNITS] = {false};

    for (uint64_t round = fuzz_begin(50000); round; round--) {
        size_t at = fuzz_below(UNITS), old = sizes[at];
        size_t units = 1 + fuzz_below(12), offset = at * UNIT, wanted;
        size_t alignment = (size_t)8 << fuzz_below(10);

        assert_int_equal(gda_allocator_size(&allocator, offset), old * UNIT);
        memset(taken + at, false, old);
        sizes[at] = 0;
        if (old && round % 3) {
            assert_true(gda_allocator_return(&allocator, offset));
            continue;
        }
        if (old) {
            bool stays = at + units <= UNITS && !memchr(taken + at, true, units);

            wanted = stays ? offset : search(taken, UNIT, units);
            assert_int_equal(gda_allocator_resize(&allocator, &offset, units * UNIT - 1),
                             wanted != SIZE_MAX);
            units = wanted == SIZE_MAX ? old : units;
            wanted = wanted == SIZE_MAX ? at * UNIT : wanted;
        } else {
            wanted = search(taken, alignment, units);
            offset = take(&allocator, alignment, units * UNIT - 1);
        }
        assert_int_equal(offset, wanted);
        if (offset != SIZE_MAX) {
            memset(taken + offset / UNIT, true, units);
            sizes[offset / UNIT] = units;
        }
    }
    gda_allocator_destroy(&allocator);
}

/* Each block leaves a gap that is large enough for the next, but misaligned. */
TEST(many_aligned_blocks_lie_in_order)
{
    const size_t count = 100000;
    struct gda_allocator allocator = {.capacity = count * GDA_PAGE};

    for (size_t i = 0; i < count; i++)
        assert_int_equal(take(&allocator, GDA_PAGE, 64), i * GDA_PAGE);
    for (size_t i = 0; i < count; i++)
        assert_true(gda_allocator_return(&allocator, i * GDA_PAGE));
    assert_false(gda_allocator_return(&allocator, allocator.capacity));
    assert_int_equal(take(&allocator, 8, allocator.capacity), 0);
    gda_allocator_destroy(&allocator);
}

TEST(large_alignments_count_from_the_origin)
{
    const size_t mib = 1 << 20;
    struct gda_allocator allocator = {.capacity = 64 * mib, .origin = 10 * mib};

    assert_int_equal(take(&allocator, 32 * mib, 1), 22 * mib);
    assert_int_equal(take(&allocator, 32 * mib, 11 * mib), SIZE_MAX);
    assert_int_equal(take(&allocator, 32 * mib, 10 * mib), 54 * mib);
    assert_int_equal(take(&allocator, (size_t)1 << 63, 1), SIZE_MAX);
    gda_allocator_destroy(&allocator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_are_aligned_and_gaps_are_used_again),
                                       cmocka_unit_test(random_calls_match_an_exhaustive_search),
                                       cmocka_unit_test(many_aligned_blocks_lie_in_order),
                                       cmocka_unit_test(large_alignments_count_from_the_origin)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
