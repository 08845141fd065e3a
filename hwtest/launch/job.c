/* The program that the tests of launchers, hosts and large jobs run. Arguments name the cases. */
#include "../suite/harness.h"

#include <gdashmem/stats.h>
#include <signal.h>
#include <unistd.h>

enum {
    TICKETS_EACH = 4 * 64,
    MANY_GROUPS = 65536,
    MESSAGE_WORDS = 80,
};

struct work {
    struct job job;
    uint64_t *word, *table;
};

static struct work begin(size_t table_words)
{
    struct work args = {job, (uint64_t *)allocate(16), (uint64_t *)allocate(8 * table_words)};

    rocshmem_barrier_all();
    return args;
}

/* In one write, since MPICH turns buffering off. */
static void providers(void)
{
    char line[256];
    size_t used = (size_t)sprintf(line, "PE %d of %d:", job.me, job.n_pes);

    for (int pe = 0; pe < job.n_pes && used < sizeof(line) - 32; pe++)
        used += (size_t)sprintf(line + used, " %s", gda_provider_name(rocshmem_gda_world(), pe));
    line[used++] = '\n';
    fwrite(line, 1, used, stdout);
}

static void memory(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];

    while (job.me == 0 && status && fgets(line, sizeof(line), status))
        if (strncmp(line, "VmHWM", 5) == 0)
            fputs(line, stdout);
    if (status)
        fclose(status);
}

GDA_KERNEL(greet, struct work, args)
{
    for (int pe = (int)gda_global_id(); pe < args.job.n_pes; pe += (int)gda_global_size())
        rocshmem_uint64_p(&args.table[args.job.me], stamp(args.job.me, (uint64_t)pe), pe);
}

static void all_greet_all(void)
{
    struct work args = begin((size_t)job.n_pes);

    run(&greet, 1, 4, &args);
    for (int pe = 0; pe < job.n_pes; pe++)
        REQUIRE(read_word(&args.table[pe]), stamp(pe, (uint64_t)job.me));
}

/* The table holds one message from each PE for each API, and then this PE's outgoing message. */
GDA_FN uint64_t *message_slot(struct work args, int pe, bool verb)
{
    return args.table + (size_t)(2 * pe + verb) * MESSAGE_WORDS;
}

GDA_KERNEL(send_messages, struct work, args)
{
    uint64_t *source = message_slot(args, args.job.n_pes, false);
    gda_qp *qp = NULL;

    source[gda_thread_id()] = stamp(args.job.me, gda_thread_id());
    for (int pe = 0; pe < args.job.n_pes; pe++) {
        rocshmem_uint64_put_signal_wg(message_slot(args, args.job.me, false), source, MESSAGE_WORDS,
                                      args.word, 1, ROCSHMEM_SIGNAL_ADD, pe);
        CHECK_OK(gda_get_qp(args.job.ctx, pe, 0, &qp));
        CHECK_OK(gda_write_signal(qp, message_slot(args, args.job.me, true), source,
                                  sizeof(*source) * MESSAGE_WORDS, args.word, 1, GDA_SIGNAL_ADD,
                                  GDA_GROUP));
    }
}

/*
 * In a job on several hosts, data for a PE on this host goes over ipc, but its signal goes through
 * the network provider.
 */
static void all_signal_all(void)
{
    struct work args = begin((2 * (size_t)job.n_pes + 1) * MESSAGE_WORDS);

    REQUIRE_OK(gda_launch(&send_messages, gda_grid(1, MESSAGE_WORDS), &args));
    await_kernels();
    rocshmem_uint64_wait_until(args.word, ROCSHMEM_CMP_GE, 2 * (uint64_t)job.n_pes);
    for (int i = 0; i < 2 * job.n_pes * MESSAGE_WORDS; i++)
        REQUIRE(read_word(&args.table[i]),
                stamp(i / MESSAGE_WORDS / 2, (uint64_t)i % MESSAGE_WORDS));
    rocshmem_barrier_all();
    REQUIRE(read_word(args.word), 2 * (uint64_t)job.n_pes);
}

GDA_FN void draw_ticket(struct work args)
{
    rocshmem_uint64_atomic_add(&args.table[rocshmem_uint64_atomic_fetch_add(args.word, 1, 0)], 1,
                               0);
}

GDA_KERNEL(draw_tickets, struct work, args)
{
    draw_ticket(args);
}

/* Kernels and hosts of all PEs add to one word at once, and each old value is fetched once. */
static void one_word(void)
{
    uint64_t tickets = (uint64_t)job.n_pes * (TICKETS_EACH + 16);
    struct work args = begin(tickets);

    REQUIRE_OK(gda_launch(&draw_tickets, gda_grid(4, TICKETS_EACH / 4), &args));
    for (int i = 0; i < 16; i++)
        rocshmem_uint64_atomic_inc(&args.table[rocshmem_uint64_atomic_fetch_inc(args.word, 0)], 0);
    await_kernels();
    rocshmem_barrier_all();
    REQUIRE(rocshmem_uint64_g(args.word, 0), tickets);
    for (uint64_t i = 0; i < tickets && job.me == 0; i++)
        REQUIRE(read_word(&args.table[i]), 1);
}

GDA_KERNEL(borrow_context, struct work, args)
{
    GDA_GROUP_MEMORY(rocshmem_ctx_t, ctx);

    while (rocshmem_wg_ctx_create(0, ctx) != 0)
        gda_relax(0);
    if (gda_thread_id() == 0)
        rocshmem_ctx_uint64_atomic_add(*ctx, args.word, gda_group_id() + 1, args.job.right);
    rocshmem_wg_ctx_destroy(ctx);
}

/* Empties the pool, and finds that every context leads to the default one's queues. */
GDA_KERNEL(take_all_contexts, struct work, args)
{
    gda_ctx **taken = (gda_ctx **)args.table;
    unsigned count = 0, queues = gda_qp_count(args.job.ctx);
    gda_qp *theirs = NULL, *ours = NULL;

    for (; count <= 1024 && gda_ctx_create(args.job.ctx, &taken[count]) == GDA_OK; count++) {
        unsigned matches = 0;

        CHECK_OK(gda_get_qp(taken[count], args.job.right, 0, &theirs));
        for (unsigned i = 0; i < queues; i++)
            matches +=
                gda_get_qp(args.job.ctx, args.job.right, i, &ours) == GDA_OK && ours == theirs;
        CHECK(matches, 1);
    }
    CHECK(count, 1024);
    while (count--)
        CHECK_OK(gda_ctx_destroy(taken[count]));
}

static void many_groups(void)
{
    struct work args = begin(1025);

    run(&borrow_context, MANY_GROUPS, 2, &args);
    REQUIRE(read_word(args.word), (uint64_t)MANY_GROUPS * (MANY_GROUPS + 1) / 2);
    run(&take_all_contexts, 1, 1, &args);
}

GDA_KERNEL(fill_and_spin, struct work, args)
{
    if (gda_thread_id() == 0) {
        /* Whichever group starts first tells PE 1. */
        if (gda_fetch_add(&args.word[1], 1) == 0)
            rocshmem_uint64_p(args.word, 1, 1);
        CHECK_OK(gda_wait_until(args.job.ctx, args.word, 8, GDA_EQ, 3));
        CHECK(args.table[0], stamp(1, 0));
    }
    gda_sync_group();
}

/* PE 0 has more groups than a GPU holds, all spinning, and its host waits for them. */
static void full_device(void)
{
    struct work args = begin(1);

    if (job.me == 0) {
        REQUIRE_OK(gda_launch(&fill_and_spin, gda_grid(GDA_GPU_COMPILER ? 16384 : 16, 256), &args));
        await_kernels();
    } else if (job.me == 1) {
        REQUIRE_OK(gda_wait_until(job.ctx, args.word, 8, GDA_EQ, 1));
        rocshmem_uint64_p(args.table, stamp(1, 0), 0);
        rocshmem_fence();
        REQUIRE(rocshmem_uint64_atomic_fetch_add(args.word, 3, 0), 0);
    }
}

GDA_KERNEL(move_known_amounts, struct work, args)
{
    rocshmem_uint64_p(&args.table[gda_thread_id()], 1, args.job.right);
    rocshmem_putmem_wg(args.table + 100, args.table + 200, 800, args.job.right);
}

static struct gda_stats counted_by(const char *provider)
{
    struct gda_stats stats;

    REQUIRE_OK(gda_stats_read(rocshmem_gda_world(), provider, &stats));
    return stats;
}

/* It runs with queues of 64 slots, and counters.sh checks what it prints. */
static void counters(void)
{
    const char *provider = gda_provider_name(rocshmem_gda_world(), job.right);
    struct work args = begin(300);
    struct gda_stats stats;

    rocshmem_reset_stats();
    rocshmem_putmem(args.table, args.table + 200, 100, job.right);
    rocshmem_getmem(args.table + 100, args.table + 200, 30, job.right);
    rocshmem_uint64_atomic_fetch_add(args.word, 1, job.right);
    rocshmem_dump_stats();

    /*
     * The kernel adds 64 puts by lanes and one by the group. Nothing polls until a queue is full.
     */
    rocshmem_reset_stats();
    for (int i = 0; i < 65; i++)
        rocshmem_putmem_nbi(args.table, args.table + 200, 24, job.right);
    rocshmem_dump_stats();
    stats = counted_by(provider);
    REQUIRE_OK(gda_launch(&move_known_amounts, gda_grid(1, 64), &args));
    await_kernels();
    if (stats.operations) {
        REQUIRE(counted_by(provider).operations, stats.operations + 65);
        REQUIRE(counted_by(provider).bytes, stats.bytes + (uint64_t)64 * 8 + 800);
        REQUIRE(counted_by(provider).doorbells > stats.doorbells, stats.doorbells > 0);
    }
    REQUIRE(counted_by(strcmp(provider, "ro") ? "RO" : "IPC").operations, 0);
    REQUIRE(gda_stats_read(rocshmem_gda_world(), "mlx6", &stats), GDA_ERR_INVALID);
    rocshmem_reset_stats();
    stats = counted_by(provider);
    REQUIRE(stats.operations | stats.bytes | stats.doorbells | stats.waits_for_room, 0);
}

static void signals_stay_the_programs(void)
{
    struct sigaction action;

    sigaction(SIGTERM, NULL, &action);
    REQUIRE(action.sa_handler == SIG_DFL, true);
}

/* PE 2 leaves with more under way to and from it than a proxy has packets. The others go on. */
static void outlive_a_peer(void)
{
    const size_t bytes = 12 << 20;
    struct work args = begin(bytes / 8);
    gda_qp *qp;

    REQUIRE_OK(gda_get_qp(job.ctx, job.me == 2 ? 0 : 2, 0, &qp));
    if (job.me == 2) {
        gda_read(qp, args.table, args.table, bytes, GDA_THREAD);
        usleep(2000);
        _exit(EXIT_SUCCESS);
    }
    while (gda_write(qp, args.table, args.table, bytes, GDA_THREAD) == GDA_OK &&
           gda_quiet_qp(qp) == GDA_OK)
        continue;
    REQUIRE_OK(gda_get_qp(job.ctx, 1 - job.me, 0, &qp));
    REQUIRE_OK(gda_write(qp, args.table, args.table, bytes, GDA_THREAD));
    REQUIRE_OK(gda_quiet_qp(qp));
    printf("PE %d outlived its peer\n", job.me);
    fflush(stdout);

    /* Neither may leave while the other needs it. */
    gda_atomic_add(qp, args.word, 8, 1);
    gda_quiet_qp(qp);
    while (!read_word(args.word))
        usleep(1000);
    _exit(EXIT_SUCCESS);
}

static void exit_with(int status)
{
    rocshmem_barrier_all();
    if (job.me == job.n_pes - 1)
        gda_global_exit(job.ctx, status);
    rocshmem_barrier_all();
    REQUIRE(job.me, -1);
}

static void exit_with_0(void)
{
    exit_with(0);
}

static void exit_with_7(void)
{
    exit_with(7);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(providers),      CASE(all_greet_all), CASE(one_word),
        CASE(many_groups),    CASE(full_device),   CASE(memory),
        CASE(exit_with_0),    CASE(exit_with_7),   CASE(signals_stay_the_programs),
        CASE(outlive_a_peer), CASE(counters),      CASE(all_signal_all),
    };

    return RUN_CASES(cases);
}
