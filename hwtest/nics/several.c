/*
 * What several NICs for each PE must keep, for several.sh. Queue 1 is on another NIC than queue 0.
 * The cases that are named after a call move so much data that the script can weigh the NICs'
 * shares.
 */
#include "../suite/harness.h"

#include <gdashmem/regions.h>
#include <gdashmem/stats.h>
#include <gdashmem/streams.h>
#include <unistd.h>

enum {
    ROUNDS = 60,
    ADDS = 40,
    LANES = 8,
    BLOCK_WORDS = 256 * 1024 + 3,
    PIECES = 40,
};

struct words {
    uint64_t source[ROUNDS], data[ROUNDS];
    uint64_t flag, counter;
};

/* How data is sent, and then announced. */
enum way {
    ADDED_SIGNAL,
    SET_SIGNAL,
    REGION_SIGNAL,
    ATOMIC,
    QUIET_OF_QUEUE,
    TIMED_QUIET,
    INDEX_OF_QUEUE,
    QUIET_OF_FIRST_NIC,
    ATOMIC_AND_FENCE,
    ATOMIC_AND_FENCE_FLAG,
    ATOMIC_AND_QUIET,
    ATOMIC_AND_TIMED_QUIET,
    WAYS,
};

struct regions {
    gda_mr_handle own, right;
};

struct trial {
    struct job job;
    struct words *words;
    struct regions regions;
    unsigned way, round;
};

static struct regions share_with_left(void *block, size_t bytes)
{
    char *descriptor = allocate(GDA_MAX_DESCRIPTOR), theirs[GDA_MAX_DESCRIPTOR];
    gda_world *world = rocshmem_gda_world();
    struct regions regions;
    size_t length;

    REQUIRE_OK(gda_mr_register(world, block, bytes, GDA_ACCESS_ALL, &regions.own));
    REQUIRE_OK(gda_mr_export(world, regions.own, descriptor, GDA_MAX_DESCRIPTOR, &length));
    rocshmem_barrier_all();
    rocshmem_getmem(theirs, descriptor, sizeof(theirs), job.right);
    REQUIRE_OK(gda_mr_import(world, theirs, sizeof(theirs), &regions.right));
    rocshmem_free(descriptor);
    return regions;
}

static void release(struct regions regions)
{
    REQUIRE_OK(gda_mr_release(rocshmem_gda_world(), regions.right));
    REQUIRE_OK(gda_mr_release(rocshmem_gda_world(), regions.own));
}

GDA_FN void set_flag(struct trial args, gda_qp *qp, uint64_t value, unsigned flags)
{
    struct gda_send_wr wr = {.opcode = GDA_WR_WRITE_INLINE,
                             .flags = flags,
                             .remote = &args.words->flag,
                             .local = &value,
                             .bytes = sizeof(value)};

    CHECK_OK(gda_post_send(qp, &wr, NULL));
}

GDA_FN void send_word(struct trial args, gda_qp *first, gda_qp *second, unsigned round)
{
    uint64_t *from = &args.words->source[round], *to = &args.words->data[round];
    uint64_t *flag = &args.words->flag, index = 0;
    struct gda_mr_signal signal = {args.regions.right, offsetof(struct words, flag), 1,
                                   GDA_SIGNAL_ADD};

    if (args.way >= ATOMIC_AND_FENCE)
        CHECK_OK(gda_atomic_add(second, to, 8, *from));
    else if (args.way >= ATOMIC)
        CHECK_OK(
            gda_write(args.way == QUIET_OF_FIRST_NIC ? first : second, to, from, 8, GDA_THREAD));
    switch (args.way) {
    case ADDED_SIGNAL:
        CHECK_OK(gda_write_signal(second, to, from, 8, flag, 1, GDA_SIGNAL_ADD, GDA_THREAD));
        break;
    case SET_SIGNAL:
        CHECK_OK(
            gda_write_signal(second, to, from, 8, flag, round + 1, GDA_SIGNAL_SET, GDA_THREAD));
        break;
    case REGION_SIGNAL:
        CHECK_OK(gda_mr_write_signal(second, args.regions.right, (char *)to - (char *)args.words,
                                     args.regions.own, (char *)from - (char *)args.words, 8, signal,
                                     GDA_THREAD));
        break;
    case ATOMIC:
        CHECK_OK(gda_atomic_add(second, flag, 8, 1));
        break;
    case QUIET_OF_QUEUE:
    case ATOMIC_AND_QUIET:
        CHECK_OK(gda_quiet_qp(second));
        set_flag(args, args.way == QUIET_OF_QUEUE ? first : second, round + 1, 0);
        break;
    case TIMED_QUIET:
    case ATOMIC_AND_TIMED_QUIET:
        CHECK_OK(gda_quiet_qp_for(second, GDA_NO_TIMEOUT));
        set_flag(args, args.way == TIMED_QUIET ? first : second, round + 1, 0);
        break;
    case INDEX_OF_QUEUE:
        CHECK_OK(gda_qp_index(second, &index));
        CHECK_OK(gda_poll_cq(second, index));
        set_flag(args, first, round + 1, 0);
        break;
    case QUIET_OF_FIRST_NIC:
        CHECK_OK(gda_quiet(args.job.ctx));
        set_flag(args, second, round + 1, 0);
        break;
    case ATOMIC_AND_FENCE:
        CHECK_OK(gda_fence(args.job.ctx));
        set_flag(args, second, round + 1, 0);
        break;
    default:
        set_flag(args, second, round + 1, GDA_WR_FENCE);
    }
}

/* The first group sends. The second only watches, so that it sees a flag as soon as it lands. */
GDA_KERNEL(pass_words, struct trial, args)
{
    gda_qp *first, *second;

    CHECK_OK(gda_get_qp(args.job.ctx, args.job.right, 0, &first));
    CHECK_OK(gda_get_qp(args.job.ctx, args.job.right, 1, &second));
    for (unsigned round = 0; round < ROUNDS && gda_group_id() == 0; round++)
        send_word(args, first, second, round);
    for (unsigned round = 0; round < ROUNDS && gda_group_id() == 1; round++) {
        while (gda_load_system(&args.words->flag, 8) <= round)
            gda_relax(0);
        gda_acquire_system();
        CHECK(gda_load_system(&args.words->data[round], 8), stamp(args.job.left, round));
    }
}

static struct trial new_trial(void)
{
    struct trial trial = {.job = job, .words = allocate(sizeof(struct words))};

    for (unsigned round = 0; round < ROUNDS; round++)
        trial.words->source[round] = stamp(job.me, round);
    return trial;
}

static void flags_follow_data(void)
{
    char name[32];

    for (unsigned way = 0; way < WAYS; way++) {
        struct trial trial = new_trial();

        snprintf(name, sizeof(name), "way %u", way);
        case_name = name;
        trial.way = way;
        trial.regions = share_with_left(trial.words, sizeof(*trial.words));
        run(&pass_words, 2, 1, &trial);
        release(trial.regions);
        rocshmem_free(trial.words);
    }
    case_name = __func__;
}

/* In odd rounds the kernel has seen the CQE, and so has left nothing in flight. */
GDA_KERNEL(write_word, struct trial, args)
{
    struct gda_send_wr wr = {.opcode = GDA_WR_WRITE,
                             .remote = &args.words->data[args.round],
                             .local = &args.words->source[args.round],
                             .bytes = 8};
    uint64_t index = 0;
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.job.ctx, args.job.right, 1, &qp));
    CHECK_OK(gda_post_send(qp, &wr, &index));
    if (args.round % 2)
        CHECK_OK(gda_poll_cq(qp, index));
}

/* The host's read takes the first NIC. */
static void host_completes_kernels(void)
{
    struct trial trial = new_trial();

    rocshmem_barrier_all();
    for (; trial.round < ROUNDS; trial.round++) {
        REQUIRE_OK(gda_launch(&write_word, gda_grid(1, 1), &trial));
        await_kernels();
        rocshmem_quiet();
        REQUIRE(rocshmem_uint64_g(&trial.words->data[trial.round], job.right),
                stamp(job.me, trial.round));
    }
    rocshmem_free(trial.words);
}

/* To a mapped peer the signal takes a NIC, and the get is a load. */
static void fence_precedes_loads(void)
{
    struct trial trial = new_trial();

    for (uint64_t round = 1; round <= ROUNDS; round++) {
        rocshmem_putmem_signal(NULL, NULL, 0, &trial.words->flag, round, ROCSHMEM_SIGNAL_SET,
                               job.right);
        rocshmem_fence();
        REQUIRE(rocshmem_uint64_g(&trial.words->flag, job.right), round);
    }
    rocshmem_free(trial.words);
}

/* Each group has a queue. Each lane adds 1, in one of four ways. */
GDA_KERNEL(add_to_one_word, struct trial, args)
{
    uint64_t *counter = &args.words->counter, old = 0, guess;
    struct gda_send_wr wr = {
        .opcode = GDA_WR_FETCH_ADD, .remote = counter, .bytes = 8, .operand = 1};
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.job.ctx, 0, gda_group_id(), &qp));
    for (unsigned i = 0; i < ADDS; i++) {
        if (gda_thread_id() % 4 == 0)
            CHECK_OK(gda_atomic_add(qp, counter, 8, 1));
        else if (gda_thread_id() % 4 == 1)
            CHECK_OK(gda_atomic_fetch_add(qp, counter, 8, 1, &old));
        else if (gda_thread_id() % 4 == 2)
            CHECK_OK(gda_write_signal(qp, NULL, NULL, 0, counter, 1, GDA_SIGNAL_ADD, GDA_THREAD));
        else
            CHECK_OK(gda_post_send(qp, &wr, NULL));
    }
    do
        guess = old;
    while (gda_thread_id() == 0 &&
           CHECK_OK(gda_atomic_compare_swap(qp, counter, 8, guess, guess + 1, &old)) &&
           old != guess);
}

static void atomics_meet(void)
{
    struct trial trial = new_trial();
    unsigned queues = gda_qp_count(job.ctx);

    rocshmem_barrier_all();
    REQUIRE_OK(gda_launch(&add_to_one_word, gda_grid(queues, LANES), &trial));
    for (unsigned i = 0; i < ADDS; i++)
        rocshmem_uint64_atomic_fetch_inc(&trial.words->counter, 0);
    await_kernels();
    rocshmem_barrier_all();
    REQUIRE(rocshmem_uint64_g(&trial.words->counter, 0),
            job.n_pes * (queues * (LANES * ADDS + 1) + ADDS));
    rocshmem_free(trial.words);
}

/* `from` has a block for each PE, and `to` room for as many. */
static struct blocks {
    uint64_t *from, *to, *signal;
} blocks;

static const size_t block_bytes = BLOCK_WORDS * sizeof(uint64_t);

static gda_world *fill_blocks(void)
{
    blocks = (struct blocks){allocate(job.n_pes * block_bytes),
                             allocate(job.n_pes * block_bytes + 8), NULL};
    blocks.signal = blocks.to + (size_t)job.n_pes * BLOCK_WORDS;
    for (size_t i = 0; i < (size_t)job.n_pes * BLOCK_WORDS; i++)
        blocks.from[i] = stamp(job.me, i);
    rocshmem_barrier_all();
    return rocshmem_gda_world();
}

/* From the end, since that is in the last NIC's stripe. */
static void require_block(int place, int sender, int block)
{
    for (size_t i = BLOCK_WORDS; i--;)
        REQUIRE(blocks.to[(size_t)place * BLOCK_WORDS + i],
                stamp(sender, (size_t)block * BLOCK_WORDS + i));
}

static void await_stream(void)
{
    REQUIRE_OK(gda_device_synchronize());
    REQUIRE_OK(gda_world_error(rocshmem_gda_world(), NULL, 0));
}

static void put(void)
{
    gda_world *world = fill_blocks();

    REQUIRE_OK(gda_put_on_stream(world, GDA_TEAM_WORLD, blocks.to, blocks.from, block_bytes,
                                 job.right, NULL));
    REQUIRE_OK(gda_barrier_on_stream(world, GDA_TEAM_WORLD, NULL));
    await_stream();
    require_block(0, job.left, 0);
}

static void counted_put(void)
{
    put();
    REQUIRE_OK(gda_stats_dump(rocshmem_gda_world(), stdout));
}

static void get(void)
{
    gda_world *world = fill_blocks();

    REQUIRE_OK(gda_get_on_stream(world, GDA_TEAM_WORLD, blocks.to, blocks.from, block_bytes,
                                 job.right, NULL));
    await_stream();
    require_block(0, job.right, 0);
}

static void send_block(gda_world *world, bool sends)
{
    if (sends)
        REQUIRE_OK(gda_put_signal_on_stream(world, GDA_TEAM_WORLD, blocks.to, blocks.from,
                                            block_bytes, blocks.signal, 1, GDA_SIGNAL_ADD,
                                            job.right, NULL));
}

static void put_signal(void)
{
    send_block(fill_blocks(), true);
    rocshmem_uint64_wait_until(blocks.signal, ROCSHMEM_CMP_EQ, 1);
    require_block(0, job.left, 0);
    await_stream();
}

static void send_list(gda_world *world, bool sends)
{
    struct regions to = share_with_left(blocks.to, job.n_pes * block_bytes + 8);
    struct gda_mr_piece *pieces = allocate(PIECES * sizeof(*pieces));
    struct gda_list list = {.opcode = GDA_WR_WRITE,
                            .remote = to.right,
                            .pieces = pieces,
                            .count = PIECES,
                            .signal = {to.right, job.n_pes * block_bytes, 1, GDA_SIGNAL_ADD}};

    for (size_t i = 0; i < PIECES; i++) {
        size_t start = block_bytes * i / PIECES;

        pieces[i] = (struct gda_mr_piece){start, start, block_bytes * (i + 1) / PIECES - start};
    }
    REQUIRE_OK(gda_mr_register(world, blocks.from, block_bytes, 0, &list.local));
    if (sends)
        REQUIRE_OK(gda_post_list_on_stream(world, &list, NULL));
}

static void list(void)
{
    send_list(fill_blocks(), true);
    rocshmem_uint64_wait_until(blocks.signal, ROCSHMEM_CMP_EQ, 1);
    require_block(0, job.left, 0);
    await_stream();
}

/* With two PEs, of which PE 1 has a second NIC that fails. Its host's queue still works. */
static void lose_data(void (*send)(gda_world *world, bool sends))
{
    gda_world *world = fill_blocks();

    send(world, job.me == 1);
    if (job.me == 1) {
        REQUIRE_OK(gda_device_synchronize());
        REQUIRE(gda_world_error(world, NULL, 0), GDA_ERR_COMPLETION);
        rocshmem_global_exit(rocshmem_uint64_g(blocks.signal, 0) == 0 ? EXIT_SUCCESS
                                                                      : EXIT_FAILURE);
    }
    for (;;)
        pause();
}

static void lost_stripe(void)
{
    lose_data(send_block);
}

static void lost_pieces(void)
{
    lose_data(send_list);
}

static void allreduce(void)
{
    gda_world *world = fill_blocks();

    REQUIRE_OK(gda_allreduce_on_stream(world, GDA_TEAM_WORLD, blocks.to, blocks.from, BLOCK_WORDS,
                                       GDA_UINT64, GDA_REDUCE_XOR, NULL));
    await_stream();
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        for (int pe = 0; pe < job.n_pes; pe++)
            blocks.to[i] ^= stamp(pe, i);
        REQUIRE(blocks.to[i], 0);
    }
}

GDA_KERNEL(exchange_blocks, struct blocks, args)
{
    rocshmem_ctx_alltoallmem_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, args.to, args.from,
                                BLOCK_WORDS * sizeof(uint64_t));
}

static void alltoall_in_kernel(void)
{
    fill_blocks();
    REQUIRE_OK(gda_launch(&exchange_blocks, gda_grid(1, 64), &blocks));
    await_stream();
    for (int pe = 0; pe < job.n_pes; pe++)
        require_block(pe, pe, job.me);
}

static void broadcast_on_host(void)
{
    fill_blocks();
    rocshmem_ctx_ulong_broadcast(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, blocks.to, blocks.from,
                                 BLOCK_WORDS, 0);
    require_block(0, 0, 0);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(flags_follow_data),
        CASE(host_completes_kernels),
        CASE(fence_precedes_loads),
        CASE(atomics_meet),
        CASE(put),
        CASE(counted_put),
        CASE(get),
        CASE(put_signal),
        CASE(list),
        CASE(lost_stripe),
        CASE(lost_pieces),
        CASE(allreduce),
        CASE(alltoall_in_kernel),
        CASE(broadcast_on_host),
    };

    return RUN_CASES(cases);
}
