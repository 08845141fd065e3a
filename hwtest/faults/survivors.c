/*
 * survivors host|kernel: under ROCSHMEM_ON_ERROR=return, the PEs numbered 1, 2, 4 ... die. The rest
 * get an error status, learn who failed, keep communicating, finalize, and start a smaller job.
 * With 6 PEs, the dead PEs are all those that normally forward failure notices to PE 0.
 */
#include "../suite/harness.h"

#include <signal.h>
#include <unistd.h>

enum {
    MAX_PES = 16,
};

struct symmetric {
    uint64_t never, greetings, id_is_here;
    rocshmem_uniqueid_t id;
};

enum deed {
    WAIT,
    BARRIER,
    ADD_UNTIL_FAILURE,
    ADD,
};

struct act {
    const gda_ctx *ctx;
    uint64_t *word, *status;
    int deed, number;
};

GDA_SHARED_FN gda_status run_action(struct act act)
{
    gda_status status;
    uint64_t old;
    gda_qp *qp;

    if (act.deed == WAIT)
        return gda_wait_until(act.ctx, act.word, 8, GDA_GE, (uint64_t)act.number);
    if (act.deed == BARRIER)
        return gda_barrier(act.ctx, GDA_THREAD);
    status = gda_get_qp(act.ctx, act.number, 0, &qp);
    while (status == GDA_OK) {
        status = gda_atomic_fetch_add(qp, act.word, 8, 1, &old);
        if (act.deed == ADD)
            break;
    }
    return status;
}

GDA_KERNEL(run_action_in_kernel, struct act, args)
{
    *args.status = run_action(args);
}

static bool in_kernel;

static gda_status perform(enum deed deed, uint64_t *word, int number)
{
    struct act act = {gda_world_ctx(rocshmem_gda_world()), word, NULL, deed, number};
    gda_status status;

    if (!in_kernel)
        return run_action(act);
    REQUIRE_OK(gda_device_malloc(sizeof(*act.status), (void **)&act.status));
    REQUIRE_OK(gda_launch(&run_action_in_kernel, gda_grid(1, 1), &act));
    REQUIRE_OK(gda_device_synchronize());
    status = (gda_status)read_word(act.status);
    REQUIRE_OK(gda_device_free(act.status));
    return status;
}

static bool is_doomed(int pe)
{
    return pe && !(pe & (pe - 1));
}

static int count_survivors_below(int limit)
{
    int count = 0;

    for (int pe = 0; pe < limit; pe++)
        count += !is_doomed(pe);
    return count;
}

/* Each kind of wait that the deaths interrupt. Stores to a mapped PE cannot fail. */
static void wait_until_interrupted(struct symmetric *shared)
{
    bool is_mapped = rocshmem_ptr(shared, 1) != NULL;

    if (job.me == 0 && !is_mapped)
        REQUIRE(perform(ADD_UNTIL_FAILURE, &shared->greetings, 1) >= GDA_ERR_COMPLETION, true);
    else if (job.me == 3)
        REQUIRE(perform(BARRIER, NULL, 0) >= GDA_ERR_COMPLETION, true);
    else
        REQUIRE(perform(WAIT, &shared->never, 1), GDA_ERR_PEER);
    REQUIRE(gda_world_error(rocshmem_gda_world(), NULL, 0) >= GDA_ERR_COMPLETION, true);
}

static void learn_who_failed(void)
{
    int failed[MAX_PES], doomed = job.n_pes - count_survivors_below(job.n_pes), count;

    while ((count = gda_failed_pes(rocshmem_gda_world(), failed, MAX_PES)) < doomed)
        usleep(1000);
    REQUIRE(count, doomed);
    for (int i = 0; i < count; i++)
        REQUIRE(failed[i], 1 << i);
}

/*
 * A queue can fail before the notice of the peer's death arrives. That notice then interrupts a
 * later wait, so retry.
 */
static void await(uint64_t *word, int value)
{
    gda_status status;

    for (int notices = 0;
         (status = perform(WAIT, word, value)) == GDA_ERR_PEER && notices < MAX_PES; notices++)
        learn_who_failed();
    REQUIRE_OK(status);
}

static void keep_communicating(struct symmetric *shared, rocshmem_uniqueid_t *id)
{
    if (job.me == 0)
        REQUIRE(rocshmem_get_uniqueid(id), ROCSHMEM_SUCCESS);
    for (int pe = 0; pe < job.n_pes; pe++) {
        if (is_doomed(pe))
            continue;
        REQUIRE_OK(perform(ADD, &shared->greetings, pe));
        if (job.me == 0)
            rocshmem_putmem_signal(&shared->id, id, sizeof(*id), &shared->id_is_here, 1,
                                   ROCSHMEM_SIGNAL_SET, pe);
    }
    rocshmem_quiet();
    await(&shared->greetings, count_survivors_below(job.n_pes));
    await(&shared->id_is_here, 1);
    REQUIRE_OK(gda_memcpy(id, &shared->id, sizeof(*id)));
    REQUIRE(rocshmem_malloc(64), NULL);
}

static void run_smaller_job(rocshmem_uniqueid_t *id)
{
    int n_pes = count_survivors_below(job.n_pes);
    rocshmem_init_attr_t attr;
    uint64_t *sum;

    REQUIRE(rocshmem_set_attr_uniqueid_args(count_survivors_below(job.me), n_pes, id, &attr),
            ROCSHMEM_SUCCESS);
    REQUIRE(rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attr), ROCSHMEM_SUCCESS);
    sum = (uint64_t *)allocate(sizeof(*sum));
    for (int pe = 0; pe < n_pes; pe++)
        REQUIRE_OK(perform(ADD, sum, pe));
    REQUIRE_OK(perform(BARRIER, NULL, 0));
    REQUIRE(read_word(sum), n_pes);
    REQUIRE(gda_failed_pes(rocshmem_gda_world(), NULL, 0), 0);
    rocshmem_finalize();
}

int main(int argc, char **argv)
{
    struct symmetric *shared;
    rocshmem_uniqueid_t id;

    REQUIRE(argc, 2);
    case_name = argv[1];
    in_kernel = strcmp(argv[1], "kernel") == 0;
    rocshmem_init();
    job.me = rocshmem_my_pe();
    job.n_pes = rocshmem_n_pes();
    shared = (struct symmetric *)allocate(sizeof(*shared));

    if (is_doomed(job.me)) {
        usleep(300 * 1000);
        kill(getpid(), SIGKILL);
    }
    wait_until_interrupted(shared);
    learn_who_failed();
    keep_communicating(shared, &id);
    rocshmem_finalize();
    run_smaller_job(&id);
    printf("PE %d survived\n", job.me);
    return EXIT_SUCCESS;
}
