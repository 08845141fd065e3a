/*
 * fault_injection SCENARIO host|kernel: a job in which PE 1 does something wrong, or dies. It
 * prints the time of the fault, and running.sh checks how the job ends.
 */
#include "../suite/harness.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    CULPRIT = 1,
    EXIT_STATUS = 42,
    STOPPED_SECONDS = 3,
};

enum deed {
    PUT,
    PUT_A_BURST,
    PUT_FOR_EVER,
    PUT_AND_WAIT,
    PUT_TO_ALL,
    ADD,
    WAIT,
    BARRIER,
    SUM,
    EXIT,
};

struct act {
    const gda_ctx *ctx;
    uint64_t *word;
    int deed, number;
};

GDA_SHARED_FN void run_action(struct act act)
{
    if (act.deed == ADD) {
        rocshmem_uint64_atomic_add(act.word, 1, act.number);
    } else if (act.deed == WAIT || act.deed == PUT_AND_WAIT) {
        if (act.deed == PUT_AND_WAIT)
            rocshmem_putmem_nbi(act.word, act.word + 8, 48, act.number);
        rocshmem_uint64_wait_until(act.word, ROCSHMEM_CMP_GE, 7);
    } else if (act.deed == PUT_TO_ALL) {
        for (int pe = 0; pe < rocshmem_n_pes(); pe++)
            rocshmem_putmem_nbi(act.word, act.word + 8, 48, pe);
        rocshmem_quiet();
    } else if (act.deed == BARRIER) {
        rocshmem_barrier_all();
    } else if (act.deed == SUM) {
        rocshmem_ctx_int_sum_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, (int *)act.word,
                                    (int *)(act.word + 8), 1);
    } else if (act.deed == EXIT) {
        gda_global_exit(act.ctx, act.number);
    } else {
        do {
            for (int i = 0; i < (act.deed == PUT_A_BURST ? 8 : 1); i++)
                rocshmem_putmem_nbi(act.word, act.word + 8, 48, act.number);
            rocshmem_quiet();
        } while (act.deed == PUT_FOR_EVER);
    }
}

GDA_KERNEL(run_action_in_kernel, struct act, args)
{
    run_action(args);
}

static bool in_kernel;
static uint64_t *words;
static uint64_t private_words[16];

static void perform(enum deed deed, void *word, int number)
{
    gda_world *world = rocshmem_gda_world();
    struct act act = {world ? gda_world_ctx(world) : NULL, (uint64_t *)word, deed, number};

    if (!in_kernel) {
        run_action(act);
        return;
    }
    REQUIRE_OK(gda_launch(&run_action_in_kernel, gda_grid(1, 1), &act));
    REQUIRE_OK(gda_device_synchronize());
}

/* Launches without gda_launch, as <<<>>> does, so the library does not see it. For GPUs only. */
static void put_with_direct_launch(void)
{
    struct act act = {NULL, private_words, PUT, 0};
    struct gda_launch shape = gda_grid(4, 128);

    REQUIRE(run_action_in_kernel.launch && !run_action_in_kernel.launch(&shape, &act), true);
    REQUIRE_OK(gda_device_synchronize());
}

static void note_the_time(void)
{
    struct timeval now;

    gettimeofday(&now, NULL);
    printf("fault at %lld\n", (long long)now.tv_sec * 1000 + now.tv_usec / 1000);
    fflush(stdout);
}

static void die(int unused)
{
    (void)unused;
    kill(getpid(), SIGKILL);
}

static void die_soon(void)
{
    struct itimerval timer = {{0, 0}, {0, 200 * 1000}};

    signal(SIGALRM, die);
    setitimer(ITIMER_REAL, &timer, NULL);
}

/* Stops this process for a while. To its peers, a stopped proxy looks like a dead link. */
static void stop_for_a_while(void)
{
    struct sigevent event = GDA_ZERO;
    struct itimerspec delay = {{0, 0}, {STOPPED_SECONDS, 0}};
    timer_t timer;

    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGCONT;
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    REQUIRE(timer_settime(timer, 0, &delay, NULL), 0);
    raise(SIGSTOP);
}

/* Whether that scenario was chosen and this PE takes part in it. */
static bool takes_part(const char *scenario, const char *name, bool mine)
{
    return mine && strcmp(scenario, name) == 0;
}

static void call_before_init(const char *scenario, bool culprit)
{
    if (!strstr(scenario, "before_init"))
        return;
    REQUIRE_OK(gda_device_synchronize()); /* a GPU takes seconds to start */
    note_the_time();
    if (takes_part(scenario, "before_init", true))
        perform(PUT, private_words, 0);
    if (takes_part(scenario, "add_before_init", culprit))
        perform(ADD, private_words, 0);
    if (takes_part(scenario, "own_launch_before_init", true))
        put_with_direct_launch();
}

static void misuse_calls(const char *scenario, bool culprit)
{
    if (takes_part(scenario, "put", culprit))
        perform(PUT, words, 0);
    if (takes_part(scenario, "burst", culprit))
        perform(PUT_A_BURST, words, 0);
    if (takes_part(scenario, "put_to_all", culprit))
        perform(PUT_TO_ALL, words, 0);
    if (takes_part(scenario, "unpolled_put", culprit))
        perform(PUT_AND_WAIT, words, 0);
    if (takes_part(scenario, "bad_pe", culprit))
        perform(PUT, words, rocshmem_n_pes());
    if (takes_part(scenario, "bad_pe_everywhere", true))
        perform(PUT, words, rocshmem_n_pes());
    if (takes_part(scenario, "negative_pe", culprit))
        perform(ADD, words, -1);
    if (takes_part(scenario, "bad_address", culprit))
        perform(ADD, private_words, 0);
    if (takes_part(scenario, "misaligned", culprit))
        perform(ADD, (char *)words + 4, 0);
    if (takes_part(scenario, "endless_wait", culprit))
        perform(WAIT, words, 0);
    if (takes_part(scenario, "skipped_barrier", !culprit))
        perform(BARRIER, words, 0);
    if (takes_part(scenario, "skipped_sum", !culprit))
        perform(SUM, words, 0);
    if (takes_part(scenario, "skipped_malloc", culprit))
        perform(WAIT, words, 0);
    if (takes_part(scenario, "skipped_malloc", !culprit))
        rocshmem_malloc(64);
    if (takes_part(scenario, "other_size", true))
        rocshmem_malloc(culprit ? 128 : 64);
    if (takes_part(scenario, "other_block", true)) {
        void *second = rocshmem_malloc(64);

        rocshmem_free(culprit ? second : words);
    }
    if (takes_part(scenario, "full_heap", true)) {
        REQUIRE(rocshmem_malloc((size_t)1 << 30), NULL);
        REQUIRE(rocshmem_malloc(64) != NULL, true);
        perform(BARRIER, words, 0);
    }
}

static void lose_the_culprit(const char *scenario, bool culprit)
{
    if (strncmp(scenario, "killed_", strlen("killed_")) == 0 && culprit)
        die_soon();
    if (takes_part(scenario, "killed_in_transfer", true))
        perform(PUT_FOR_EVER, words, culprit ? 0 : CULPRIT);
    if (takes_part(scenario, "killed_in_barrier", true))
        perform(rocshmem_my_pe() ? BARRIER : WAIT, words, 0);
    if (takes_part(scenario, "killed_in_finalize", rocshmem_my_pe() == 0))
        perform(WAIT, words, 0);
    if (takes_part(scenario, "first_pe_killed", rocshmem_my_pe() == 0))
        die_soon();
    if (takes_part(scenario, "first_pe_killed", true))
        perform(WAIT, words, 0);
    if (takes_part(scenario, "stopped_peer", rocshmem_my_pe() == 0))
        stop_for_a_while();
    if (takes_part(scenario, "stopped_peer", culprit))
        perform(PUT_FOR_EVER, words, 0);
    if (takes_part(scenario, "no_finalize", culprit))
        exit(EXIT_SUCCESS);
    if (takes_part(scenario, "no_finalize", !culprit))
        perform(BARRIER, words, 0);
    if (strncmp(scenario, "global_exit", strlen("global_exit")) == 0) {
        printf("unflushed words of PE %d\n", rocshmem_my_pe());
        rocshmem_barrier_all();
        if (culprit)
            perform(EXIT, words, strcmp(scenario, "global_exit_0") ? EXIT_STATUS : 0);
        perform(rocshmem_my_pe() ? WAIT : PUT_FOR_EVER, words, CULPRIT);
    }
}

int main(int argc, char **argv)
{
    bool culprit;

    REQUIRE(argc, 3);
    case_name = argv[1];
    in_kernel = strcmp(argv[2], "kernel") == 0;
    call_before_init(case_name, rocshmem_my_pe() == CULPRIT);
    /* Init posts no WQE, so the simulator's WQE count starts with the scenario's own. */
    rocshmem_init();
    words = (uint64_t *)rocshmem_malloc(4096);
    culprit = rocshmem_my_pe() == CULPRIT;
    if (culprit)
        note_the_time();
    misuse_calls(case_name, culprit);
    lose_the_culprit(case_name, culprit);
    rocshmem_finalize();
    if (takes_part(case_name, "after_finalize", true))
        perform(BARRIER, private_words, 0);
    return EXIT_SUCCESS;
}
