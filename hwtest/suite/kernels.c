/* <gdashmem/kernel.h>: ids, lanes, work-group memory, the grid barrier, streams and events. */
#include "harness.h"

struct probe {
    struct job job;
    uint64_t *words;
    struct gda_grid_barrier *barrier;
    uint64_t value;
};

GDA_KERNEL(exchange_among_lanes, struct probe, args)
{
    unsigned lane = gda_lane_id(), count = gda_wave_lane_count();
    gda_lanes wave = gda_wave_lanes(), odd = wave & 0xaaaaaaaaaaaaaaaa;

    args.words[gda_global_id()] = gda_group_count() * 1000 + gda_group_size();
    CHECK(gda_wave_id() * gda_wave_size() + lane, gda_thread_id());
    CHECK(gda_ballot(wave, lane % 2), odd);
    CHECK(gda_match(wave, (uint64_t)(lane % 2) << 40), lane % 2 ? odd : wave & ~odd);
    CHECK(gda_shuffle(wave, stamp(0, lane), (lane + 1) % count), stamp(0, (lane + 1) % count));
    if (lane % 2)
        CHECK(gda_active_lanes() & ~odd, 0);
}

static void ids_and_lanes(void)
{
    const size_t threads = (size_t)3 * 107;
    struct probe args = {job, (uint64_t *)allocate(8 * (threads + 1)), NULL, 0};

    run(&exchange_among_lanes, 3, 107, &args);
    for (size_t i = 0; i <= threads; i++)
        REQUIRE(read_word(&args.words[i]), i < threads ? 3107 : 0);
    rocshmem_free(args.words);
}

struct row {
    uint64_t words[200];
};

GDA_KERNEL(reverse_in_group, struct probe, args)
{
    GDA_GROUP_MEMORY(struct row, row);
    uint64_t *dynamic = (uint64_t *)gda_dynamic_shared();
    unsigned thread = gda_thread_id(), mirror = gda_group_size() - 1 - thread;

    row->words[thread] = stamp((int)gda_group_id(), thread);
    dynamic[thread] = thread;
    gda_sync_group();
    CHECK(row->words[mirror], stamp((int)gda_group_id(), mirror));
    CHECK(dynamic[mirror], mirror);
}

static void group_memory(void)
{
    struct probe args = {job, NULL, NULL, 0};
    struct gda_launch launch = gda_grid(20, 200);

    launch.shared_bytes = sizeof(struct row);
    run_launch(&reverse_in_group, launch, &args);
}

GDA_KERNEL(count_in_steps, struct probe, args)
{
    for (uint64_t step = 1; step <= 5; step++) {
        gda_fetch_add(args.words, 1);
        gda_sync_grid(args.barrier);
        CHECK(gda_load(args.words), step * gda_global_size());
        gda_sync_grid(args.barrier);
    }
}

static void grid_barrier(void)
{
    struct probe args = {job, (uint64_t *)allocate(8), (struct gda_grid_barrier *)allocate(8), 0};
    struct gda_launch launch = gda_grid(1 << 20, 256);

    launch.cooperative = true;
    REQUIRE(gda_launch(&count_in_steps, launch, &args) != GDA_OK, true);
    launch.groups = 12;
    run_launch(&count_in_steps, launch, &args);
    rocshmem_free(args.barrier);
    rocshmem_free(args.words);
}

/* Waits until word 1 has reached `value`, and appends that digit to word 0. */
GDA_KERNEL(append_digit, struct probe, args)
{
    CHECK_OK(gda_wait_until(args.job.ctx, &args.words[1], 8, GDA_GE, args.value));
    args.words[0] = args.words[0] * 10 + args.value;
}

static void append(struct probe args, uint64_t digit, gda_stream stream)
{
    struct gda_launch launch = gda_grid(1, 1);

    args.value = digit;
    launch.stream = stream;
    REQUIRE_OK(gda_launch(&append_digit, launch, &args));
}

/*
 * A stream waits for the event's record at the time of the call. If it waited for the second
 * record, digit 1 would never be appended.
 */
static void streams_and_events(void)
{
    struct probe args = {job, (uint64_t *)allocate(16), NULL, 0};
    gda_stream first, second;
    gda_event start, event;
    uint64_t go = 2, result = 0;
    bool is_capturing = true;
    float ms = -1;

    REQUIRE_OK(gda_stream_create(&first));
    REQUIRE_OK(gda_stream_create(&second));
    REQUIRE_OK(gda_event_create(&start));
    REQUIRE_OK(gda_event_create(&event));
    REQUIRE_OK(gda_stream_wait_event(second, event));
    REQUIRE_OK(gda_event_record(start, first));
    append(args, 2, first);
    REQUIRE_OK(gda_event_record(event, first));
    REQUIRE_OK(gda_stream_wait_event(second, event));
    append(args, 3, first);
    REQUIRE_OK(gda_event_record(event, first));
    append(args, 1, second);
    REQUIRE(gda_stream_query(second), GDA_AGAIN);

    REQUIRE_OK(gda_memcpy(&args.words[1], &go, 8));
    REQUIRE_OK(gda_stream_synchronize(second));
    REQUIRE(gda_stream_query(first), GDA_AGAIN);
    REQUIRE(gda_event_query(event), GDA_AGAIN);
    REQUIRE_OK(gda_stream_is_capturing(first, &is_capturing));
    REQUIRE(is_capturing, false);
    go = 3;
    REQUIRE_OK(gda_memcpy(&args.words[1], &go, 8));
    REQUIRE_OK(gda_event_synchronize(event));
    REQUIRE_OK(gda_event_query(event));
    REQUIRE_OK(gda_memcpy_async(&result, args.words, 8, first));
    REQUIRE_OK(gda_stream_synchronize(first));
    REQUIRE(result, 213);
    REQUIRE_OK(gda_event_elapsed_ms(start, event, &ms));
    REQUIRE(ms > 0, true);

    REQUIRE_OK(gda_event_destroy(start));
    REQUIRE_OK(gda_event_destroy(event));
    REQUIRE_OK(gda_stream_destroy(first));
    REQUIRE_OK(gda_stream_destroy(second));
    rocshmem_free(args.words);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(ids_and_lanes),
        CASE(group_memory),
        CASE(grid_barrier),
        CASE(streams_and_events),
    };

    return RUN_CASES(cases);
}
