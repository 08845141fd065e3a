/* The queue engine's rules, one interleaving at a time, on a mock provider that records calls. */
#include "unit.h"

#include <gdashmem/queue.h>

static uint64_t *flipped_words[8];
static unsigned flipped_word_count;

static void noted_flip(uint64_t *word, uint64_t bits)
{
    flipped_words[flipped_word_count++ % 8] = word;
    gda_flip_bits(word, bits);
}

#define gda_flip_bits noted_flip
#include <gdashmem/internal/ops/ordering.h>
#include <gdashmem/internal/ops/signal.h>
#include <pthread.h>
#include <sched.h>

enum {
    DEPTH = 128,
};

static gda_qp qp;
static uint64_t marks[DEPTH / 64];
static struct gda_mailbox mailbox;
static struct gda_device_state device_state;

static struct {
    struct gda_wqe ring[DEPTH];
    _Atomic uint64_t rung, completed;
    unsigned doorbells;
    uint32_t error;
    void (*while_ringing)(void);
} nic;

static unsigned wqe_slots(const struct gda_wqe *wqe)
{
    return wqe->opcode == GDA_WR_MASKED_COMPARE_SWAP ? 3 : 1;
}

static void fill_wqe(const gda_qp *queue, uint64_t slot, const struct gda_wqe *wqe)
{
    assert_true(slot >= nic.rung);
    assert_true(slot < nic.completed + queue->depth);
    nic.ring[slot % DEPTH] = *wqe;
}

static void ring_sq_db(const gda_qp *queue, uint64_t from, uint64_t to)
{
    void (*interruption)(void) = nic.while_ringing;

    (void)queue;
    assert_int_equal(from, nic.rung);
    assert_true(to > from);
    nic.rung = to;
    nic.doorbells++;
    nic.while_ringing = NULL;
    if (interruption)
        interruption();
}

static void poll_cq(const gda_qp *queue, struct gda_progress *progress)
{
    (void)queue;
    progress->completed = nic.completed;
    progress->error = nic.error;
}

static const struct gda_provider_ops note_taker = {
    .wqe_slots = wqe_slots, .fill_wqe = fill_wqe, .ring_sq_db = ring_sq_db, .poll_cq = poll_cq};

static void start_at(uint64_t counter)
{
    gda_providers[0] = &note_taker;
    memset(&nic, 0, sizeof(nic));
    nic.rung = nic.completed = counter;
    mailbox = (struct gda_mailbox){0};
    device_state = (struct gda_device_state){.mailbox = &mailbox, .timeout_ns = 5000000000};
    qp = (gda_qp){.depth = DEPTH, .marks = marks, .state = &device_state, .reserved = counter};
    gda_seed_queue(&qp, marks);
    flipped_word_count = 0;
}

static struct gda_reservation reserve_and_fill(unsigned slots)
{
    struct gda_reservation reservation;

    assert_int_equal(gda_engine_reserve(&qp, 0, 1, 0, slots, slots, &reservation), GDA_OK);
    while (reservation.next < reservation.end)
        gda_engine_fill(&reservation, &qp, 0, (struct gda_wqe){0});
    return reservation;
}

static void publish(struct gda_reservation reservation)
{
    assert_int_equal(gda_engine_publish(&reservation, &qp, 0, 0), GDA_OK);
}

static gda_status post(gda_opcode opcode)
{
    struct gda_wqe wqe = {.opcode = opcode};

    return gda_record_outcome(&qp, gda_engine_post(&qp, 0, &wqe, NULL, false, false, NULL),
                              GDA_OP_POST);
}

TEST(a_doorbell_stops_at_the_first_gap)
{
    struct gda_reservation first, second, third;

    start_at(0);
    first = reserve_and_fill(2);
    second = reserve_and_fill(70);
    third = reserve_and_fill(3);
    publish(third);
    assert_int_equal(nic.doorbells, 0);
    publish(first);
    assert_int_equal(nic.rung, 2);
    publish(second);
    assert_int_equal(nic.rung, 75);
    assert_int_equal(nic.doorbells, 2);
}

TEST(only_the_last_wqe_of_a_reservation_is_signalled)
{
    start_at(0);
    publish(reserve_and_fill(3));
    assert_int_equal(nic.ring[0].flags | nic.ring[1].flags, 0);
    assert_int_equal(nic.ring[2].flags, GDA_WR_SIGNALED);
}

static pthread_t waiter;

static void *post_from_thread(void *status)
{
    *(gda_status *)status = post(GDA_WR_WRITE);
    return NULL;
}

static gda_status waiters_status;

static void let_two_more_post(void)
{
    pthread_create(&waiter, NULL, post_from_thread, &waiters_status);
    while (!gda_ringers_count(gda_load(&qp.ringers)))
        sched_yield();
    assert_int_equal(post(GDA_WR_WRITE), GDA_OK);
    assert_int_equal(nic.rung, 1); /* that post has returned, and is not rung */
}

TEST(the_second_rings_next_and_the_third_leaves)
{
    start_at(0);
    nic.while_ringing = let_two_more_post;
    assert_int_equal(post(GDA_WR_WRITE), GDA_OK);
    pthread_join(waiter, NULL);
    assert_int_equal(waiters_status, GDA_OK);
    assert_int_equal(nic.rung, 3);
    assert_int_equal(nic.doorbells, 2);
    assert_int_equal(qp.ringers, gda_ringers(3, 0, 0));
}

TEST(a_long_wqe_is_marked_from_its_end)
{
    start_at(63);
    assert_int_equal(post(GDA_WR_MASKED_COMPARE_SWAP), GDA_OK);
    assert_int_equal(flipped_word_count, 3);
    assert_ptr_equal(flipped_words[0], &marks[1]);
    assert_ptr_equal(flipped_words[1], &marks[0]);
    assert_ptr_equal(flipped_words[2], &qp.ringers);
    assert_int_equal(nic.rung, 66);
}

TEST(the_bitmap_is_seeded_for_any_counter)
{
    static const uint64_t limits[] = {1 << 16, 1 << 24, (uint64_t)1 << 32};

    for (unsigned limit = 0; limit < 3; limit++) {
        for (uint64_t start = limits[limit] - 2 * (uint64_t)DEPTH; start < limits[limit]; start++) {
            start_at(start);
            for (unsigned lap = 0; lap < 4; lap++) {
                struct gda_reservation first = reserve_and_fill(5), second = reserve_and_fill(100);

                publish(second);
                assert_int_equal(nic.rung, first.first);
                publish(first);
                assert_int_equal(nic.rung, second.first + 100);
                nic.completed = nic.rung;
            }
        }
    }
}

TEST(quiet_waits_for_slots_that_are_only_reserved)
{
    start_at(0);
    device_state.timeout_ns = 1000000;
    reserve_and_fill(1);
    assert_int_equal(gda_engine_drain(&qp, GDA_OP_QUIET), GDA_ERR_TIMEOUT);
    assert_int_equal(mailbox.failure.operation, GDA_OP_QUIET);
    assert_int_equal(mailbox.failure.wanted, 1);
}

TEST(a_full_queue_waits_and_then_fails_for_good)
{
    start_at(0);
    device_state.timeout_ns = 1000000;
    publish(reserve_and_fill(DEPTH));
    nic.completed = 1;
    assert_int_equal(post(GDA_WR_WRITE), GDA_OK);
    assert_int_equal(post(GDA_WR_WRITE), GDA_ERR_TIMEOUT);
    nic.completed = nic.rung;
    assert_int_equal(post(GDA_WR_WRITE), GDA_ERR_TIMEOUT);
    assert_int_equal(nic.rung, DEPTH + 1);
}

TEST(an_error_completion_is_recorded_once)
{
    start_at(0);
    assert_int_equal(post(GDA_WR_WRITE), GDA_OK);
    nic.error = 0x13;
    assert_int_equal(gda_engine_complete(&qp, 1, GDA_OP_POLL), GDA_ERR_COMPLETION);
    nic.error = 0x05;
    assert_int_equal(gda_engine_complete(&qp, 1, GDA_OP_QUIET), GDA_ERR_COMPLETION);
    assert_int_equal(mailbox.failure.code, 0x13);
}

TEST(the_fence_flag_lasts_while_earlier_fetches_are_out)
{
    static const bool fenced[] = {false, false, false, false, true, true, false};

    start_at(0);
    post(GDA_WR_WRITE);
    gda_fence_qp(&qp);
    post(GDA_WR_WRITE);
    post(GDA_WR_READ);
    post(GDA_WR_WRITE);
    gda_fence_qp(&qp);
    post(GDA_WR_WRITE);
    post(GDA_WR_FETCH_ADD);
    nic.completed = 3;
    gda_engine_complete(&qp, 3, GDA_OP_POLL);
    post(GDA_WR_WRITE);
    for (unsigned slot = 0; slot < 7; slot++)
        assert_int_equal(!!(nic.ring[slot].flags & GDA_WR_FENCE), fenced[slot]);
}

TEST(a_post_that_waits_for_room_is_fenced_only_if_the_fetch_is_still_out)
{
    for (uint64_t completed = 1; completed <= 2; completed++) {
        start_at(0);
        post(GDA_WR_WRITE);
        post(GDA_WR_READ);
        publish(reserve_and_fill(DEPTH - 2));
        gda_fence_qp(&qp);
        nic.completed = completed;
        assert_int_equal(post(GDA_WR_WRITE), GDA_OK);
        assert_int_equal(!!(nic.ring[0].flags & GDA_WR_FENCE), completed < 2);
    }
}

static gda_status store_nothing(struct gda_addr_key remote, const void *local, size_t bytes,
                                unsigned rank, unsigned size)
{
    (void)remote, (void)local, (void)bytes, (void)rank, (void)size;
    return GDA_OK;
}

TEST(a_signal_that_fails_after_stored_data_is_named_as_the_signal)
{
    static const struct gda_provider_ops storer = {.write = store_nothing};
    static uint64_t heap[2];
    gda_qp p2p;

    start_at(0);
    gda_providers[1] = &storer;
    qp.heap = qp.remote_heap = (uintptr_t)heap;
    qp.heap_bytes = sizeof(heap);
    p2p = qp;
    p2p.provider = 1;
    p2p.caps = GDA_CAP_FOREIGN_ATOMICS;
    p2p.atomic_qp = &qp;
    qp.failure = GDA_ERR_TIMEOUT;
    assert_int_equal(gda_op_put_signal(&p2p, heap, heap, 8, &heap[1], 1, true, GDA_THREAD,
                                       GDA_POST_NON_BLOCKING),
                     GDA_ERR_TIMEOUT);
    assert_int_equal(mailbox.failure.operation, GDA_OP_SIGNAL);
}

static bool post_as_owner(unsigned slots, unsigned traits)
{
    struct gda_reservation reservation;

    if (!gda_owner_reserve(&qp, GDA_SINGLE_LANE, true, 1, 0, slots, slots, &reservation))
        return false;
    while (reservation.next < reservation.end)
        gda_engine_fill(&reservation, &qp, 0, (struct gda_wqe){0});
    gda_owner_publish(&reservation, &qp, 0, traits);
    return true;
}

TEST(an_owner_leaves_the_queue_as_the_engine_would)
{
    for (unsigned slots = 1; slots <= DEPTH; slots++) {
        start_at(UINT32_MAX - 3 * DEPTH);
        for (unsigned posts = 0; posts < 3 * DEPTH; posts++) {
            gda_qp engine = qp;
            uint64_t engine_marks[DEPTH / 64];

            engine.marks = engine_marks;
            memcpy(engine_marks, marks, sizeof(marks));
            gda_mark(&engine, (uint32_t)qp.reserved, slots, false);
            flipped_word_count = 0;

            assert_true(post_as_owner(slots, 0));
            assert_int_equal(flipped_word_count, 0);
            assert_memory_equal(marks, engine_marks, sizeof(marks));
            assert_int_equal(qp.reserved, engine.reserved + slots);
            assert_int_equal(qp.ringers, gda_ringers(qp.reserved, 0, 0));
            assert_int_equal(nic.rung, qp.reserved);
            qp.completed = nic.completed = nic.rung;
        }
    }
}

TEST(an_owner_leaves_a_full_or_failed_queue_to_the_engine)
{
    start_at(0);
    assert_true(post_as_owner(DEPTH - 1, 0));
    assert_false(post_as_owner(2, 0));
    qp.failure = GDA_ERR_TIMEOUT;
    assert_false(post_as_owner(1, 0));
    assert_int_equal(qp.reserved, DEPTH - 1);
}

TEST(only_a_whole_owner_tries_the_short_cut)
{
    struct gda_cpu_ids ids = {.lane = 3, .thread = 3, .wave_size = 32, .group_size = 32};
    gda_lanes one_lane, all_but_one, all, thread;

    start_at(0);
    qp.owner = GDA_OWNER_THREAD;
    gda_cpu_lane = &ids;
    one_lane = gda_if_full_wave(0x8);
    all_but_one = gda_if_full_wave(0xfffffffe);
    all = gda_if_full_wave(0xffffffff);
    thread = gda_owning_lanes(&qp, GDA_THREAD);
    gda_cpu_lane = NULL;
    assert_int_equal(one_lane, 0);
    assert_int_equal(all_but_one, 0);
    assert_int_equal(all, 0xffffffff);
    assert_int_equal(thread, 0x8);
}

TEST(an_owner_heeds_a_fence_after_its_fetch)
{
    start_at(0);
    assert_true(post_as_owner(1, GDA_WQE_FETCHES));
    assert_true(post_as_owner(1, 0));
    gda_fence_qp(&qp);
    assert_true(post_as_owner(1, 0));
    assert_false(nic.ring[1].flags & GDA_WR_FENCE);
    assert_true(nic.ring[2].flags & GDA_WR_FENCE);
}

/* Deep queues have more words than the scan loads at once. Slots past the gap are marked too. */
TEST(the_scan_finds_a_gap_anywhere_in_any_depth)
{
    uint64_t words[1024 / 64];

    for (unsigned depth = 64; depth <= 1024; depth *= 4)
        for (uint32_t from = UINT32_MAX - 3 * depth; from >= 3 * depth; from += 61)
            for (unsigned gap = 0; gap <= depth; gap++) {
                gda_qp deep = {.depth = depth, .marks = words, .reserved = from};

                gda_seed_queue(&deep, words);
                for (unsigned i = 0; i < depth; i++)
                    words[(from + i) % depth / 64] ^= (uint64_t)(i != gap) << (from + i) % 64;
                assert_int_equal(gda_count_marked(&deep, from), gap);
            }
}

TEST(a_batch_is_split_to_fit)
{
    assert_int_equal(gda_lanes_that_fit(UINT64_MAX, 1, 64), UINT64_MAX);
    assert_int_equal(gda_lanes_that_fit(UINT64_MAX << 20, 4, 64), (uint64_t)0xffff << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_doorbell_stops_at_the_first_gap),
        cmocka_unit_test(only_the_last_wqe_of_a_reservation_is_signalled),
        cmocka_unit_test(the_second_rings_next_and_the_third_leaves),
        cmocka_unit_test(a_long_wqe_is_marked_from_its_end),
        cmocka_unit_test(the_bitmap_is_seeded_for_any_counter),
        cmocka_unit_test(quiet_waits_for_slots_that_are_only_reserved),
        cmocka_unit_test(a_full_queue_waits_and_then_fails_for_good),
        cmocka_unit_test(an_error_completion_is_recorded_once),
        cmocka_unit_test(the_fence_flag_lasts_while_earlier_fetches_are_out),
        cmocka_unit_test(a_post_that_waits_for_room_is_fenced_only_if_the_fetch_is_still_out),
        cmocka_unit_test(a_signal_that_fails_after_stored_data_is_named_as_the_signal),
        cmocka_unit_test(an_owner_leaves_the_queue_as_the_engine_would),
        cmocka_unit_test(an_owner_leaves_a_full_or_failed_queue_to_the_engine),
        cmocka_unit_test(only_a_whole_owner_tries_the_short_cut),
        cmocka_unit_test(an_owner_heeds_a_fence_after_its_fetch),
        cmocka_unit_test(the_scan_finds_a_gap_anywhere_in_any_depth),
        cmocka_unit_test(a_batch_is_split_to_fit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
