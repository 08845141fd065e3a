/* Counts doorbells and staged transfers. It runs with statistics on, and QPs of 1,024 slots. */
#include "../suite/traffic.h"

#include <gdashmem/stats.h>

static struct gda_stats sent_to(int pe)
{
    struct gda_stats stats;

    REQUIRE_OK(gda_stats_read_peer(rocshmem_gda_world(), pe, &stats));
    return stats;
}

/* What the kernel alone sent to the next PE. */
static struct gda_stats count(const struct gda_kernel *kernel, unsigned threads,
                              struct traffic args)
{
    REQUIRE_OK(gda_stats_reset(rocshmem_gda_world()));
    REQUIRE_OK(gda_launch(kernel, gda_grid(1, threads), &args));
    await_kernels();
    REQUIRE(sent_to(job.left).operations, 0);
    return sent_to(job.right);
}

GDA_KERNEL(defer, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);

    for (unsigned word = 0; word < args.amount; word++)
        CHECK_OK(gda_write_deferred(qp, &args.to[word], &args.from[word], 8, GDA_THREAD));
}

GDA_KERNEL(ring, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);

    if (args.amount == 0)
        CHECK_OK(gda_flush_sq(qp));
    else if (args.amount == 1)
        CHECK_OK(gda_write(qp, args.to, args.from, 8, GDA_THREAD));
    else if (args.amount == 2)
        CHECK_OK(gda_quiet(args.job.ctx));
    else if (CHECK_OK(gda_own_qp(qp)))
        CHECK_OK(gda_share_qp(qp));
}

/* It has room only once the deferred writes have completed. */
GDA_KERNEL(reserve_the_ring, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);
    struct gda_reservation reservation;

    if (CHECK_OK(gda_reserve(qp, gda_qp_depth(qp), &reservation)))
        CHECK_OK(gda_ring_sq_db(&reservation, NULL));
}

static void deferred_writes_share_a_doorbell(void)
{
    struct traffic args = begin();

    for (uint64_t way = 0; way < 4; way++) {
        args.amount = 100;
        REQUIRE(count(&defer, 1, args).doorbells, 0);
        rocshmem_quiet(); /* must not wait for them */
        args.amount = way;
        REQUIRE(count(&ring, 1, args).doorbells, 1);
    }
    args.amount = 10;
    count(&defer, 1, args);
    REQUIRE(count(&reserve_the_ring, 1, args).doorbells, 2);
    args.amount = WORDS;
    REQUIRE(count(&defer, 1, args).doorbells, WORDS / 512);
    args.amount = 0;
    count(&ring, 1, args);
    rocshmem_barrier_all();
    end(args, left_pe);
}

/* Each write is too long to go inline. */
GDA_KERNEL(write_each, struct traffic, args)
{
    size_t word = 6 * gda_global_id();
    gda_qp *qp = queue_to(args, args.job.right, 0);

    if (args.amount && gda_thread_id() == 0)
        CHECK_OK(gda_own_qp(qp));
    gda_sync_group();
    CHECK_OK(gda_write(qp, &args.to[word], &args.from[word], 48, GDA_THREAD));
    gda_sync_group();
    if (args.amount && gda_thread_id() == 0)
        CHECK_OK(gda_share_qp(qp));
}

static void registered_buffers_batch(void)
{
    struct traffic heap = begin(), outside = heap;
    struct gda_stats stats;

    REQUIRE_OK(gda_device_malloc(8 * (size_t)WORDS, (void **)&outside.from));
    REQUIRE_OK(gda_memcpy(outside.from, heap.from, 8 * (size_t)WORDS));
    REQUIRE(rocshmem_buffer_register(outside.from, 8 * (size_t)WORDS), 0);
    stats = count(&write_each, 256, outside);
    REQUIRE(stats.operations, 256);
    REQUIRE(stats.doorbells >= 1 && stats.doorbells <= 256 / 64, true);
    REQUIRE(stats.staged, 0);
    rocshmem_barrier_all();
    REQUIRE(rocshmem_buffer_unregister(outside.from), 0);
    REQUIRE(count(&write_each, 64, outside).staged, 64);
    rocshmem_dump_stats();
    rocshmem_barrier_all();
    REQUIRE_OK(gda_device_free(outside.from));
    end(heap, left_pe);
}

static void owners_are_counted(void)
{
    struct traffic args = begin();
    struct gda_stats stats;

    args.amount = 1;
    stats = count(&write_each, 64, args);
    REQUIRE(stats.operations, 64);
    REQUIRE(stats.bytes, 64 * 48);
    REQUIRE(stats.doorbells, 1);
    REQUIRE(gda_stats_read_peer(rocshmem_gda_world(), job.n_pes, &stats), GDA_ERR_BAD_PE);
}

static void a_forgotten_flush(void)
{
    struct traffic args = begin();

    args.amount = 1;
    count(&defer, 1, args);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(deferred_writes_share_a_doorbell),
        CASE(registered_buffers_batch),
        CASE(owners_are_counted),
        CASE(a_forgotten_flush),
    };

    return RUN_CASES(cases);
}
