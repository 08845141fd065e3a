/* Each blocking call of PE 0 would wait for ever, until another thread or a signal interrupts it.
 */
#include "checks.h"

#include <sys/time.h>

static volatile sig_atomic_t interrupt;
static pthread_t thread;

static void *interrupt_soon(void *unused)
{
    usleep(50 * 1000);
    __atomic_store_n(&interrupt, 1, __ATOMIC_RELAXED);
    return unused;
}

static void require_interrupt(gda_status status, unsigned line)
{
    require(status, GDA_ERR_INTERRUPTED, "the status", line);
    pthread_join(thread, NULL);
    interrupt = 0;
}

#define INTERRUPT(call)                                                                            \
    (pthread_create(&thread, NULL, interrupt_soon, NULL), require_interrupt(call, __LINE__))

static void waits_can_resume(void)
{
    struct stage stage = open_stage("waits");
    gda_qp *qp = queue_to(stage.world, 2);

    if (job.me == 2) {
        raise(SIGSTOP);
        set_flag(&stage, 0);
    } else if (job.me == 0) {
        INTERRUPT(gda_wait_until(stage.ctx, stage.flag, 8, GDA_NE, 0));
        INTERRUPT(gda_wait_for(stage.ctx, stage.flag, 8, GDA_NE, 0, 2, GDA_NO_TIMEOUT));
        await_stop(&stage, 2);
        REQUIRE_OK(gda_write(qp, stage.bulk, stage.bulk, 64, GDA_THREAD));
        if (needs_its_target(&stage)) {
            INTERRUPT(gda_quiet(stage.ctx));
            INTERRUPT(gda_quiet_qp_for(qp, GDA_NO_TIMEOUT));
        }
        kill(stage.pids[2], SIGCONT);
        REQUIRE_OK(gda_wait_until(stage.ctx, stage.flag, 8, GDA_NE, 0));
        REQUIRE_OK(gda_quiet(stage.ctx));
        REQUIRE(gda_failed_pes(stage.world, NULL, 0), 0);
    }
    require_world_error(stage.world, GDA_OK, "");
    REQUIRE_OK(gda_finalize(stage.world));
}

/* The NIC may still write the result, so the queue is lost. */
static void fetch_breaks_its_queue(void)
{
    struct stage stage = open_stage("fetch");
    uint64_t old;

    if (job.me == 2)
        raise(SIGSTOP);
    if (job.me == 0) {
        await_stop(&stage, 2);
        if (needs_its_target(&stage)) {
            INTERRUPT(gda_atomic_fetch_add(queue_to(stage.world, 2), stage.flag, 8, 1, &old));
            REQUIRE(gda_failed_pes(stage.world, NULL, 0), 1);
            require_world_error(stage.world, GDA_ERR_INTERRUPTED, "interrupt flag");
        }
        kill(stage.pids[2], SIGCONT);
    } else {
        REQUIRE(gda_wait_until(stage.ctx, stage.never, 8, GDA_NE, 0), GDA_ERR_PEER);
    }
    REQUIRE_OK(gda_leave(stage.world));
}

/* The others are not in the call. They hear of it, and nobody hangs in finalize. */
static void collective(const char *call)
{
    struct stage stage = open_stage(call);
    void *block;

    if (job.me != 0) {
        REQUIRE(gda_wait_until(stage.ctx, stage.never, 8, GDA_NE, 0), GDA_ERR_PEER);
        require_world_error(stage.world, GDA_ERR_PEER, "PE 0 was interrupted");
    } else if (strcmp(call, "barrier") == 0) {
        INTERRUPT(gda_barrier(stage.ctx, GDA_THREAD));
    } else if (strcmp(call, "malloc") == 0) {
        INTERRUPT(gda_malloc(stage.world, 8, &block));
    } else {
        INTERRUPT(gda_finalize(stage.world));
        return;
    }
    REQUIRE(gda_finalize(stage.world), GDA_ERR_PEER);
}

static void on_alarm(int number)
{
    interrupt = number;
}

static void init(void)
{
    struct gda_world_options options = {.init_timeout_ns = GDA_NO_TIMEOUT};
    struct gda_init_attr attr = {.n_pes = 2};
    gda_world *world;

    case_name = "init";
    REQUIRE_OK(gda_get_unique_id(&attr.id));
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50 * 1000}, NULL);
    REQUIRE(gda_init_with_options(&attr, &options, sizeof(options), &world), GDA_ERR_INTERRUPTED);
    interrupt = 0;
}

int main(void)
{
    REQUIRE(gda_set_interrupt_flag(&interrupt), NULL);
    init();
    waits_can_resume();
    fetch_breaks_its_queue();
    collective("barrier");
    collective("malloc");
    collective("finalize");
    REQUIRE(gda_set_interrupt_flag(NULL), &interrupt);
    return EXIT_SUCCESS;
}
