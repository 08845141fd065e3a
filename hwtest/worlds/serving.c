/* serving CASE: 3 PEs go on past one that is slow, stopped or dead. Waits run on both sides. */
#include "checks.h"

enum deed {
    WAIT,
    WRITE_AND_POLL,
    QUIET,
    POLL_BY_HAND,
};

struct act {
    const gda_ctx *ctx;
    uint64_t *word, *status;
    uint64_t timeout_ns;
    int deed, pe;
};

GDA_SHARED_FN gda_status run_act(struct act act)
{
    struct gda_send_wr wr = GDA_ZERO;
    uint64_t index = 0;
    gda_status status;
    gda_qp *qp;

    if (act.deed == WAIT)
        return gda_wait_for(act.ctx, act.word, 8, GDA_NE, 0, act.pe, act.timeout_ns);
    status = gda_get_qp(act.ctx, act.pe, 0, &qp);
    if (status != GDA_OK || act.deed == QUIET)
        return status == GDA_OK ? gda_quiet_qp_for(qp, act.timeout_ns) : status;
    wr.opcode = GDA_WR_WRITE;
    wr.remote = wr.local = act.word;
    wr.bytes = 64;
    status = gda_post_send(qp, &wr, &index);
    return status == GDA_OK ? gda_poll_cq_for(qp, index, act.timeout_ns) : status;
}

GDA_KERNEL(act_in_kernel, struct act, args)
{
    if (args.deed != POLL_BY_HAND) {
        *args.status = run_act(args);
        return;
    }
    for (unsigned spins = 0; !gda_load_system(args.word, 8); spins++)
        gda_relax(spins);
    *args.status = gda_flush_incoming(args.ctx);
}

static bool in_kernel;
static uint64_t *kernel_status;
static struct stage stage;

static gda_status perform(enum deed deed, uint64_t *word, int pe, uint64_t timeout_ns)
{
    struct act act = {stage.ctx, word, kernel_status, timeout_ns, deed, pe};

    if (!in_kernel)
        return run_act(act);
    REQUIRE_OK(gda_launch(&act_in_kernel, gda_grid(1, 1), &act));
    REQUIRE_OK(gda_device_synchronize());
    return (gda_status)read_word(kernel_status);
}

static void require_failed(int pe)
{
    int failed[3] = {-1};

    REQUIRE(gda_failed_pes(stage.world, failed, 3), 1);
    REQUIRE(failed[0], pe);
}

static uint64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * MILLISECOND + (uint64_t)now.tv_nsec;
}

/* On the host, but for the posts of either side. */
static gda_status quiet_while_interrupted(void)
{
    static const int set = 1;
    gda_status status;

    gda_set_interrupt_flag(&set);
    status = gda_quiet(stage.ctx);
    gda_set_interrupt_flag(NULL);
    return status;
}

/* A timeout breaks nothing: the same wait succeeds later. */
static void slow_peer(void)
{
    uint64_t start = now_ns();

    if (job.me == 2) {
        raise(SIGSTOP);
        set_flag(&stage, 0);
    } else if (job.me == 0) {
        gda_status expected = needs_its_target(&stage) ? GDA_ERR_TIMEOUT : GDA_OK;

        REQUIRE(perform(WAIT, stage.flag, 2, 100 * MILLISECOND), GDA_ERR_TIMEOUT);
        REQUIRE(now_ns() - start >= 99 * MILLISECOND, true);
        REQUIRE(perform(WAIT, stage.flag, GDA_NO_PEER, 0), GDA_ERR_TIMEOUT);
        await_stop(&stage, 2);
        REQUIRE(perform(WRITE_AND_POLL, stage.bulk, 2, 20 * MILLISECOND), expected);
        REQUIRE(perform(QUIET, NULL, 2, 20 * MILLISECOND), expected);
        REQUIRE(quiet_while_interrupted(), expected == GDA_OK ? GDA_OK : GDA_ERR_INTERRUPTED);
        kill(stage.pids[2], SIGCONT);
        REQUIRE_OK(perform(QUIET, NULL, 2, GDA_NO_TIMEOUT));
        REQUIRE_OK(perform(WRITE_AND_POLL, stage.bulk, 2, GDA_NO_TIMEOUT));
        REQUIRE_OK(perform(WAIT, stage.flag, 2, GDA_NO_TIMEOUT));
        REQUIRE_OK(perform(WAIT, stage.flag, 2, 0));
        require_world_error(stage.world, GDA_OK, "");
        REQUIRE(perform(WAIT, stage.flag, 3, 0), GDA_ERR_BAD_PE);
        REQUIRE(gda_declare_dead(stage.world, 3), GDA_ERR_BAD_PE);
        REQUIRE(gda_declare_dead(stage.world, 0), GDA_ERR_BAD_PE);
    }
    REQUIRE_OK(gda_finalize(stage.world));
}

/* PE 1 waits for PE 0 all through the loss of PE 2. */
static void outlive_pe_2(const char *words)
{
    if (job.me == 0) {
        REQUIRE(perform(WAIT, stage.never, 2, GDA_NO_TIMEOUT), GDA_ERR_PEER);
        REQUIRE(perform(WAIT, stage.never, GDA_NO_PEER, 100 * MILLISECOND), GDA_ERR_TIMEOUT);
        set_flag(&stage, 1);
    } else {
        REQUIRE_OK(perform(WAIT, stage.flag, 0, GDA_NO_TIMEOUT));
        REQUIRE(perform(WAIT, stage.never, 2, GDA_NO_TIMEOUT), GDA_ERR_PEER);
    }
    require_failed(2);
    require_world_error(stage.world, GDA_ERR_PEER, words);
}

static void *declare_pe_2_dead(void *unused)
{
    if (job.me == 0) {
        await_stop(&stage, 2);
        REQUIRE_OK(gda_declare_dead(stage.world, 2));
    }
    return unused;
}

static void stalled_peer(void)
{
    static const char words[] = "PE 0 has declared PE 2 dead";
    pthread_t thread;

    if (job.me == 2) {
        raise(SIGSTOP);
        REQUIRE(perform(WAIT, stage.never, 1, GDA_NO_TIMEOUT), GDA_ERR_PEER);
        require_world_error(stage.world, GDA_ERR_PEER, words);
        REQUIRE(gda_finalize(stage.world), GDA_ERR_PEER);
        return;
    }
    REQUIRE(pthread_create(&thread, NULL, declare_pe_2_dead, NULL), 0);
    outlive_pe_2(words);
    pthread_join(thread, NULL);
    REQUIRE(gda_finalize(stage.world), GDA_ERR_PEER);
    if (job.me == 0)
        kill(stage.pids[2], SIGCONT);
}

/* PE 2 leaves with writes in flight to peers that are both stopped. */
static void leaving_peer(void)
{
    if (job.me != 2) {
        raise(SIGSTOP);
        outlive_pe_2("PE 2 has left");
        REQUIRE(gda_finalize(stage.world), GDA_ERR_PEER);
        return;
    }
    for (int pe = 0; pe < 2; pe++) {
        await_stop(&stage, pe);
        REQUIRE_OK(gda_write(queue_to(stage.world, pe), stage.bulk, stage.bulk, BULK_BYTES / 4,
                             GDA_THREAD));
    }
    REQUIRE_OK(gda_leave(stage.world));
    for (int pe = 0; pe < 2; pe++)
        kill(stage.pids[pe], SIGCONT);
}

static void dead_peer(void)
{
    usleep(job.me == 2 ? 200 * 1000 : 0);
    if (job.me == 2)
        raise(SIGKILL);
    outlive_pe_2("PE 2 ended without");
    REQUIRE(gda_finalize(stage.world), GDA_ERR_PEER);
}

static void by_hand(void)
{
    if (job.me == 1)
        set_flag(&stage, 0);
    if (job.me == 0)
        REQUIRE_OK(perform(POLL_BY_HAND, stage.flag, 0, 0));
    REQUIRE_OK(gda_finalize(stage.world));
}

/* With GDA_EXIT_ON_ERROR the others never return from their wait. */
static void exit_on_error(void)
{
    struct gda_world_options options = GDA_ZERO;

    options.on_error = GDA_EXIT_ON_ERROR;
    open_world(options);
    usleep(job.me == 2 ? 200 * 1000 : 0);
    if (job.me == 2)
        raise(SIGKILL);
    pause();
}

/* The arguments are `host`, `kernel` and the names of cases. */
int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(slow_peer),    CASE(stalled_peer),
                                             CASE(leaving_peer), CASE(dead_peer),
                                             CASE(by_hand),      CASE(exit_on_error)};

    REQUIRE_OK(gda_device_malloc(sizeof(*kernel_status), (void **)&kernel_status));
    for (int arg = 1; arg < argc; arg++) {
        size_t i = 0;

        if (strcmp(argv[arg], "host") == 0 || strcmp(argv[arg], "kernel") == 0) {
            in_kernel = argv[arg][0] == 'k';
            continue;
        }
        while (strcmp(argv[arg], cases[i].name) != 0)
            REQUIRE(++i < sizeof(cases) / sizeof(*cases), true);
        stage = open_stage(cases[i].name);
        cases[i].run();
    }
    return gda_device_free(kernel_status) != GDA_OK;
}
