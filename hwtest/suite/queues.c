/* The queue engine, through the verbs. Some configurations run this at the minimum queue depth. */
#include "traffic.h"

static int nobody(unsigned word)
{
    (void)word;
    return -1;
}

/* The read-back uses another queue, so only the quiet orders it after the write. */
GDA_KERNEL(post_and_quiet, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0), *other = queue_to(args, args.job.right, 1);

    for (size_t word = gda_global_id(); word < WORDS; word += THREADS) {
        uint64_t *seen = &args.flags[gda_global_id()];

        CHECK_OK(gda_write(qp, &args.to[word], &args.from[word], 8, GDA_THREAD));
        CHECK_OK(gda_group_id() % 2 ? gda_quiet(args.job.ctx) : gda_quiet_qp(qp));
        if (gda_thread_id() % 8 == 0) {
            CHECK_OK(gda_read(other, seen, &args.to[word], 8, GDA_THREAD));
            CHECK_OK(gda_quiet_qp(other));
            CHECK(*seen, args.from[word]);
        }
    }
}

static void many_waves_post_and_quiet(void)
{
    struct traffic args = begin();

    run(&post_and_quiet, GROUPS, GROUP_SIZE, &args);
    end(args, left_pe);
}

/* Waves visit the queues in different orders. No kernel quiets, so the host's barrier must. */
GDA_SHARED_FN int distance_for(size_t word, int n_pes)
{
    return (int)((word + word / 32) % (size_t)n_pes);
}

GDA_KERNEL(scatter, struct traffic, args)
{
    for (size_t word = gda_global_id(); word < WORDS; word += THREADS) {
        int pe = (args.job.me + distance_for(word, args.job.n_pes)) % args.job.n_pes;

        CHECK_OK(gda_write(queue_to(args, pe, word % 5 == 0), &args.to[word], &args.from[word], 8,
                           GDA_THREAD));
    }
}

static int scatterer(unsigned word)
{
    return (job.me + job.n_pes - distance_for(word, job.n_pes)) % job.n_pes;
}

static void lanes_target_different_pes(void)
{
    struct traffic args = begin();

    run(&scatter, GROUPS, GROUP_SIZE, &args);
    end(args, scatterer);
}

GDA_SHARED_FN unsigned branch_for(size_t word)
{
    return (unsigned)(stamp(0, word) >> 40) % 6;
}

GDA_KERNEL(diverge, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);

    for (size_t word = gda_global_id(); word < WORDS; word += THREADS) {
        uint64_t *to = &args.to[word], value = args.from[word], old, index;
        struct gda_send_wr wr = branch_for(word) == 3 ? request(GDA_WR_WRITE_INLINE, to, &value, 8)
                                                      : masked_set(to, value);

        if (branch_for(word) == 1) {
            CHECK_OK(gda_write(qp, to, &args.from[word], 8, GDA_THREAD));
        } else if (branch_for(word) == 2) {
            CHECK_OK(gda_atomic_fetch_add(qp, to, 8, value, &old));
            CHECK(old, 0);
        } else if (branch_for(word) == 5) {
            CHECK_OK(gda_atomic_add(qp, to, 8, value));
            CHECK_OK(gda_quiet(args.job.ctx));
        } else if (branch_for(word)) {
            CHECK_OK(gda_post_send(qp, &wr, &index));
            CHECK_OK(gda_poll_cq(qp, index));
        }
    }
}

static int diverger(unsigned word)
{
    return branch_for(word) ? job.left : -1;
}

static void divergent_callers(void)
{
    struct traffic args = begin();

    run(&diverge, GROUPS, GROUP_SIZE, &args);
    end(args, diverger);
}

/* A whole wave of these is more than the smallest queue holds, so the engine must split it. */
GDA_KERNEL(post_long_wqes, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);

    for (size_t word = gda_global_id(); word < WORDS; word += THREADS)
        CHECK_OK(gda_write_signal(qp, &args.flags[gda_global_id()], &args.from[word], 8,
                                  &args.to[word], args.from[word], GDA_SIGNAL_SET, GDA_THREAD));
}

static void batches_larger_than_the_queue(void)
{
    struct traffic args = begin();

    run(&post_long_wqes, GROUPS, GROUP_SIZE, &args);
    end(args, left_pe);
}

/* Eight lanes of each wave reserve 3 to 5 slots, and leave some empty. */
GDA_KERNEL(step_by_step, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);

    for (unsigned turn = 0; turn < gda_wave_size() / 8; turn++) {
        struct gda_reservation reservation;
        uint64_t index;
        gda_status status;

        gda_sync_wave();
        if (gda_lane_id() / 8 != turn)
            continue;
        CHECK_OK(gda_reserve(qp, ROUNDS + gda_lane_id() % 3, &reservation));
        for (size_t word = gda_global_id(); word < WORDS; word += THREADS) {
            struct gda_send_wr wr = request(word % 2 ? GDA_WR_WRITE : GDA_WR_WRITE_INLINE,
                                            &args.to[word], &args.from[word], 8);

            CHECK(gda_wr_slots(qp, &wr), 1);
            CHECK_OK(gda_fill_wqe(&reservation, &wr));
        }
        CHECK_OK(gda_ring_sq_db(&reservation, &index));
        while ((status = gda_test_cq(qp, index)) == GDA_AGAIN)
            continue;
        CHECK_OK(status);
        CHECK_OK(gda_ring_cq_db(qp));
    }
}

static void reserve_fill_and_ring(void)
{
    struct traffic args = begin();

    run(&step_by_step, GROUPS, GROUP_SIZE, &args);
    end(args, left_pe);
}

/* Group 0 reserves first and rings last. Its one doorbell must cover group 1's post too. */
GDA_KERNEL(publish_late, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);
    size_t word = gda_group_id();
    struct gda_send_wr wr = request(GDA_WR_WRITE, &args.to[word], &args.from[word], 8);
    struct gda_reservation reservation;
    uint64_t index;

    if (word == 0) {
        CHECK_OK(gda_reserve(qp, 1, &reservation));
        gda_store(&args.flags[0], 1);
        CHECK_OK(gda_wait_until(args.job.ctx, &args.flags[1], 8, GDA_EQ, 1));
        CHECK_OK(gda_fill_wqe(&reservation, &wr));
        CHECK_OK(gda_ring_sq_db(&reservation, NULL));
    } else {
        CHECK_OK(gda_wait_until(args.job.ctx, &args.flags[0], 8, GDA_EQ, 1));
        if (args.amount)
            gda_store(&args.flags[1], 1);
        CHECK_OK(gda_post_send(qp, &wr, &index));
        if (!args.amount)
            CHECK(gda_test_cq(qp, index), GDA_AGAIN);
        gda_store(&args.flags[1], 1);
        CHECK_OK(gda_poll_cq(qp, index));
    }
}

static int first_two(unsigned word)
{
    return word < 2 ? job.left : -1;
}

static void posts_publish_out_of_order(void)
{
    struct traffic args = begin();
    struct gda_launch together = gda_grid(2, 1);

    /* Over ipc a post returns only when it has run, so it cannot go first. */
    args.amount = strcmp(gda_provider_name(rocshmem_gda_world(), job.right), "ipc") == 0;
    together.cooperative = true;
    run_launch(&publish_late, together, &args);
    end(args, first_two);
}

/*
 * Deferred writes among ordinary ones, polls, quiets, and reservations of the whole ring. Any of
 * those would hang if it relied on a doorbell that nobody rings.
 */
GDA_KERNEL(defer_doorbells, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);

    for (size_t word = gda_global_id(); word < WORDS; word += THREADS) {
        struct gda_send_wr wr = request(GDA_WR_WRITE, &args.to[word], &args.from[word], 8);
        unsigned choice = branch_for(word / 8);
        struct gda_reservation reservation;
        uint64_t index;

        wr.flags = choice == 0 ? 0 : GDA_WR_DEFER;
        if (choice > 1)
            CHECK_OK(gda_write_deferred(qp, wr.remote, wr.local, 8, GDA_THREAD));
        else if (CHECK_OK(gda_post_send(qp, &wr, &index)))
            CHECK_OK(gda_poll_cq(qp, index));
        if (choice == 2)
            CHECK_OK(gda_quiet_qp(qp));
        gda_sync_wave();
        if (word == THREADS && CHECK_OK(gda_reserve(qp, gda_qp_depth(qp), &reservation)))
            CHECK_OK(gda_ring_sq_db(&reservation, NULL));
        gda_sync_wave();
    }
    gda_sync_group();
    if (gda_thread_id() == 0)
        CHECK_OK(gda_flush_sq(qp));
}

static void deferred_doorbells(void)
{
    struct traffic args = begin();

    run(&defer_doorbells, GROUPS, GROUP_SIZE, &args);
    end(args, left_pe);
}

/* On a relaxed context, one thread's fence orders the puts of its whole group before the flag. */
GDA_KERNEL(fence_relaxed_puts, struct traffic, args)
{
    GDA_GROUP_MEMORY(rocshmem_ctx_t, ctx);
    uint64_t *flag = &args.flags[gda_group_id()];

    while (rocshmem_wg_ctx_create(ROCSHMEM_CTX_RELAXED, ctx) != 0)
        gda_relax(0);
    for (size_t word = gda_global_id(); word < WORDS; word += THREADS)
        rocshmem_ctx_uint64_put_nbi(*ctx, &args.to[word], &args.from[word], 1, args.job.right);
    gda_sync_group();
    if (gda_thread_id() == GROUP_SIZE - 1) {
        rocshmem_ctx_fence(*ctx);
        rocshmem_ctx_uint64_p(*ctx, flag, 1, args.job.right);
    }
    gda_sync_group();
    if (gda_thread_id() == 0)
        rocshmem_uint64_wait_until(flag, ROCSHMEM_CMP_EQ, 1);
    gda_sync_group();
    for (size_t word = gda_global_id(); word < WORDS; word += THREADS)
        CHECK(args.to[word], stamp(args.job.left, word));
    rocshmem_wg_ctx_destroy(ctx);
}

static int first_group(unsigned word)
{
    return word % THREADS < GROUP_SIZE ? job.left : -1;
}

static void relaxed_contexts(void)
{
    struct traffic args = begin();

    run(&fence_relaxed_puts, 1, GROUP_SIZE, &args);
    end(args, first_group);
}

/* One wave writes and another raises the flag, with no fence: the queue keeps their order. */
GDA_KERNEL(flag_from_another_wave, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, gda_group_id());
    size_t count = WORDS / GROUPS, first = gda_group_id() * count;

    if (gda_wave_id() == 0)
        CHECK_OK(gda_write(qp, &args.to[first], &args.from[first], 8 * count, GDA_WAVE));
    gda_sync_group();
    if (gda_thread_id() == GROUP_SIZE - 1) {
        CHECK_OK(gda_atomic_add(qp, &args.flags[gda_group_id()], 4, 1));
        CHECK_OK(gda_wait_until(args.job.ctx, &args.flags[gda_group_id()], 4, GDA_EQ, 1));
    }
    gda_sync_group();
    for (size_t word = first + gda_thread_id(); word < first + count; word += GROUP_SIZE)
        CHECK(args.to[word], stamp(args.job.left, word));
}

static void order_holds_across_waves(void)
{
    struct traffic args = begin();

    run(&flag_from_another_wave, GROUPS, GROUP_SIZE, &args);
    end(args, left_pe);
}

GDA_KERNEL(fetch_by_request, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);
    size_t word = gda_global_id();
    struct gda_send_wr wr =
        request(GDA_WR_FETCH_ADD, &args.from[word], &args.flags[word], word % 2 ? 4 : 8);
    uint64_t index, old, wanted = stamp(args.job.right, word);

    CHECK_OK(gda_post_send(qp, &wr, &index));
    CHECK_OK(gda_poll_cq(qp, index));
    CHECK_OK(gda_atomic_result(qp, &wr, &old));
    CHECK(old, word % 2 ? (uint32_t)wanted : wanted);

    /* With few result buffers, waves must wait for one, and each must still read its own result. */
    CHECK_OK(gda_atomic_fetch_add(qp, &args.from[word], 8, 0, &old));
    CHECK(old, wanted);
}

static void fetched_results(void)
{
    struct traffic args = begin();

    run(&fetch_by_request, GROUPS, GROUP_SIZE, &args);
    end(args, nobody);
}

GDA_KERNEL(refuse_bad_arguments, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0), *none;
    struct gda_send_wr good = request(GDA_WR_WRITE, args.to, args.from, 16), bad = good;
    struct gda_reservation reservation;
    uint64_t index, old;

    CHECK(gda_get_qp(args.job.ctx, args.job.n_pes, 0, &none), GDA_ERR_BAD_PE);
    CHECK(gda_get_qp(args.job.ctx, 0, gda_qp_count(args.job.ctx), &none), GDA_ERR_BAD_QUEUE);
    CHECK(gda_reserve(qp, gda_qp_depth(qp) + 1, &reservation), GDA_ERR_TOO_LARGE);
    CHECK(gda_ring_sq_db(&reservation, &index), GDA_ERR_INVALID);
    CHECK(gda_write(qp, args.job.verdict, args.from, 8, GDA_THREAD), GDA_ERR_BAD_REMOTE_ADDRESS);
    CHECK(gda_atomic_fetch_add(qp, (char *)args.to + 4, 8, 1, &old), GDA_ERR_MISALIGNED);
    CHECK(gda_atomic_add(qp, args.to, 2, 1), GDA_ERR_INVALID);
    CHECK(gda_poll_cq(qp, ~(uint64_t)0), GDA_ERR_INVALID);
    CHECK(gda_test_cq(qp, ~(uint64_t)0), GDA_ERR_INVALID);
    bad.bytes = gda_qp_max_message(qp) + 1;
    CHECK(gda_post_send(qp, &bad, &index), GDA_ERR_TOO_LARGE);

    /* A refused request does not affect the others in its reservation. */
    bad = request(GDA_WR_READ, args.from, args.job.verdict, 8);
    CHECK_OK(gda_reserve(qp, 1, &reservation));
    CHECK(gda_fill_wqe(&reservation, &bad), GDA_ERR_BAD_LOCAL_ADDRESS);
    CHECK_OK(gda_fill_wqe(&reservation, &good));
    CHECK(gda_fill_wqe(&reservation, &good), GDA_ERR_TOO_LARGE);
    CHECK_OK(gda_ring_sq_db(&reservation, &index));
    CHECK_OK(gda_poll_cq(qp, index));
}

static void refusals_leave_the_queue_working(void)
{
    struct traffic args = begin();
    char message[512];

    run(&refuse_bad_arguments, 1, 1, &args);
    REQUIRE(gda_world_error(rocshmem_gda_world(), message, sizeof(message)), GDA_ERR_TOO_LARGE);
    REQUIRE(strstr(message, "reservation in a kernel") != NULL, true); /* the latest */
    end(args, first_two);
}

/*
 * Posts empty slots until the engine's counter, and the NIC's, are just below a multiple of 2^16.
 */
GDA_KERNEL(approach_the_wrap, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);
    struct gda_reservation reservation;
    uint64_t index = 0;

    for (uint64_t slots = 1; slots;) {
        CHECK_OK(gda_reserve(qp, (unsigned)slots, &reservation));
        if (!CHECK_OK(gda_ring_sq_db(&reservation, &index)))
            return;
        slots = (uint16_t)(65536 - 37 - index);
        slots = slots < gda_qp_depth(qp) ? slots : gda_qp_depth(qp);
    }
    args.flags[0] = index;
}

static void counters_wrap(void)
{
    const char *base = getenv("ROCSHMEM_GDA_COUNTER_BASE");
    struct traffic args = begin();

    run(&approach_the_wrap, 1, 1, &args);
    REQUIRE(read_word(args.flags), (base ? strtoull(base, NULL, 0) : 0) + 65536 - 37);
    run(&diverge, GROUPS, GROUP_SIZE, &args);
    end(args, diverger);
}

/* With few contexts in the pool, groups retry until one comes back. */
GDA_KERNEL(use_contexts, struct traffic, args)
{
    GDA_GROUP_MEMORY(rocshmem_ctx_t, ctx);
    size_t count = WORDS / gda_group_count(), first = gda_group_id() * count;

    while (rocshmem_wg_ctx_create(0, ctx) != 0)
        gda_relax(0);
    rocshmem_ctx_uint64_put_nbi_wg(*ctx, &args.to[first], &args.from[first], count, args.job.right);
    rocshmem_wg_ctx_destroy(ctx);
}

GDA_KERNEL(use_hosts_context, struct traffic, args)
{
    CHECK(gda_my_pe(args.job.ctx), args.job.me);
    CHECK_OK(gda_atomic_add(queue_to(args, args.job.right, 0), args.flags, 8, 5));
}

static void contexts(void)
{
    struct traffic args = begin();
    gda_ctx *taken[65];
    int count = 0;

    run(&use_contexts, 24, 40, &args);
    while (gda_ctx_create(job.ctx, &taken[count]) == GDA_OK)
        REQUIRE(++count <= 64, true);
    REQUIRE(count, 64);
    args.job.ctx = taken[2];
    run(&use_hosts_context, 1, 3, &args);
    REQUIRE(read_word(args.flags), 15);
    while (count--)
        REQUIRE_OK(gda_ctx_destroy(taken[count]));
    end(args, left_pe);
}

GDA_KERNEL(wait_for_host, struct traffic, args)
{
    CHECK_OK(gda_wait_until(args.job.ctx, args.flags, 8, GDA_EQ, 1));
    CHECK(args.to[WORDS - 1], stamp(args.job.left, WORDS - 1));
}

static void host_posts_while_a_kernel_runs(void)
{
    struct traffic args = begin();
    uint64_t one = 1;
    gda_qp *qp;

    rocshmem_barrier_all();
    REQUIRE_OK(gda_launch(&wait_for_host, gda_grid(1, 1), &args));
    REQUIRE_OK(gda_get_qp(job.ctx, job.right, gda_qp_count(job.ctx) - 1, &qp));
    REQUIRE_OK(gda_write(qp, args.to, args.from, 8 * (size_t)WORDS, GDA_THREAD));
    REQUIRE_OK(gda_write(qp, args.flags, &one, 8, GDA_THREAD));
    await_kernels();
    end(args, left_pe);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(many_waves_post_and_quiet),
        CASE(lanes_target_different_pes),
        CASE(divergent_callers),
        CASE(batches_larger_than_the_queue),
        CASE(reserve_fill_and_ring),
        CASE(posts_publish_out_of_order),
        CASE(deferred_doorbells),
        CASE(relaxed_contexts),
        CASE(order_holds_across_waves),
        CASE(fetched_results),
        CASE(counters_wrap),
        CASE(contexts),
        CASE(host_posts_while_a_kernel_runs),
        CASE(refusals_leave_the_queue_working),
    };

    return RUN_CASES(cases);
}
