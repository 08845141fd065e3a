/*
 * With errors returned, 2 PEs take turns at collectives of many rounds, so each misses the other.
 * A call must not wait again in each round, leave an absent member's buffers alone, and keep the
 * team in step.
 */
#include "../suite/harness.h"

#include <gdashmem/internal/base/state.h>
#include <shmem.h>

enum {
    WORDS = 1 << 18, /* 64 rounds or more through an inbox */
    TOO_MANY_TIMEOUTS = 40,
    THREADS = 2,
    SHORT_TIMEOUT_NS = 50 * 1000 * 1000,
};

enum collective {
    BROADCAST,
    BROADCAST_IN_PLACE,
    ALLTOALLV,
    SUM,
    SUM_OF_PRIVATE,
    COLLECTIVES,
};

struct symmetric {
    long to[WORDS], from[WORDS];
    uint64_t turns;
};

struct call {
    struct symmetric *shared;
    long *unregistered;
    int collective;
};

GDA_SHARED_FN void call_collective(struct call call)
{
    long *to = call.shared->to, *from = call.shared->from;
    size_t counts[2] = {1, 1}, offsets[2] = {0, 1};

    if (call.collective == ALLTOALLV)
        rocshmem_long_alltoallv_wg(ROCSHMEM_TEAM_WORLD, to, counts, offsets, from, counts, offsets);
    else if (call.collective < ALLTOALLV)
        rocshmem_long_broadcast_wg(ROCSHMEM_TEAM_WORLD, to,
                                   call.collective == BROADCAST ? from : to, WORDS, 0);
    else
        rocshmem_ctx_long_sum_reduce_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, to,
                                        call.collective == SUM ? from : call.unregistered, WORDS);
}

GDA_KERNEL(call_in_kernel, struct call, args)
{
    call_collective(args);
}

/* Gives how long it took, in short timeouts. */
static uint64_t perform(struct call call, bool in_kernel, uint64_t timeout_ns)
{
    struct gda_device_state *state;
    uint64_t before;
    gda_qp *host_qp;
    gda_ctx kernels;

    REQUIRE_OK(gda_get_qp(job.ctx, 0, 0, &host_qp));
    REQUIRE_OK(gda_memcpy(&kernels, job.ctx, sizeof(kernels)));
    state = in_kernel ? kernels.state : host_qp->state;
    before = gda_clock_ns();
    REQUIRE_OK(gda_memcpy(&state->timeout_ns, &timeout_ns, sizeof(timeout_ns)));
    if (in_kernel) {
        REQUIRE_OK(gda_launch(&call_in_kernel, gda_grid(1, THREADS), &call));
        REQUIRE_OK(gda_device_synchronize());
    } else {
        call_collective(call);
    }
    timeout_ns = 0;
    REQUIRE_OK(gda_memcpy(&state->timeout_ns, &timeout_ns, sizeof(timeout_ns)));
    return (gda_clock_ns() - before) / SHORT_TIMEOUT_NS;
}

static void miss_each_other(struct call call, bool in_kernel)
{
    struct symmetric *shared = call.shared;
    uint64_t turn = read_word(&shared->turns), timeouts;

    REQUIRE_OK(gda_memset(shared->to, 0, sizeof(shared->to)));
    rocshmem_barrier_all();
    if (job.me == 1) {
        rocshmem_uint64_wait_until(&shared->turns, ROCSHMEM_CMP_GT, turn);
        REQUIRE(read_word(&shared->to[WORDS - 1]), 0);
    }
    timeouts = perform(call, in_kernel, SHORT_TIMEOUT_NS);
    REQUIRE(timeouts >= 1 && timeouts < TOO_MANY_TIMEOUTS, true);
    rocshmem_uint64_atomic_inc(&shared->turns, job.right);
    rocshmem_uint64_wait_until(&shared->turns, ROCSHMEM_CMP_GT, turn);
}

static void every_algorithm(bool in_kernel)
{
    struct call call = {(struct symmetric *)allocate(sizeof(*call.shared)), NULL, 0};

    REQUIRE_OK(gda_device_malloc(sizeof(call.shared->from), (void **)&call.unregistered));
    REQUIRE_OK(gda_memset(call.shared->from, 1 + job.me, sizeof(call.shared->from)));
    for (; call.collective < COLLECTIVES; call.collective++)
        miss_each_other(call, in_kernel);
    call.collective = SUM;
    perform(call, in_kernel, 0);
    for (size_t i = 0; i < WORDS; i += WORDS / 16 - 1)
        REQUIRE(read_word(&call.shared->to[i]), 0x0303030303030303);
    REQUIRE_OK(gda_device_free(call.unregistered));
}

static void on_the_host(void)
{
    every_algorithm(false);
}

static void in_a_kernel(void)
{
    every_algorithm(true);
}

/* Only the root calls. */
static void in_an_active_set(void)
{
    static long to, from = 7, sync_words[SHMEM_SYNC_SIZE];

    REQUIRE(setenv("ROCSHMEM_TIMEOUT", "1", 1), 0);
    shmem_init();
    if (job.me == 0)
        shmem_broadcast64(&to, &from, 1, 0, 0, 0, 2, sync_words);
    rocshmem_barrier_all();
    REQUIRE(to, 0);
    shmem_finalize();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(on_the_host), CASE(in_a_kernel),
                                             CASE(in_an_active_set)};

    return RUN_CASES(cases);
}
