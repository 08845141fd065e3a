/* Worlds in which only some PEs are connected. The scripts here give each case its world. */
#include "../worlds/checks.h"

#include <gdashmem/regions.h>
#include <gdashmem/stats.h>
#include <gdashmem/streams.h>

enum {
    MAX_PES = 32,
    THREADS = 40,
};

#define REFUSED(call, words)                                                                       \
    (REQUIRE(call, GDA_ERR_NOT_CONNECTED), REQUIRE_SAID(gda_last_error(), words))

static gda_world *world(void)
{
    return rocshmem_gda_world();
}

/* These hold where PEs are numbered host by host. */
static int locals(void)
{
    return rocshmem_team_n_pes(ROCSHMEM_TEAM_SHARED);
}

static int next_on_host(int pe)
{
    return pe - pe % locals() + (pe + 1) % locals();
}

static int next_on_rail(int pe)
{
    return (pe + locals()) % job.n_pes;
}

/* Leaves another refusal, so that the next check cannot pass on this one. */
static void require_refusal(const char *words)
{
    gda_qp *qp;

    require_world_error(world(), GDA_ERR_NOT_CONNECTED, words);
    REQUIRE(gda_get_qp(job.ctx, -1, 0, &qp), GDA_ERR_BAD_PE);
}

struct timed {
    struct job job;
    uint64_t *times; /* of entering and of leaving */
    uint64_t delay_ns;
    gda_scope scope;
};

GDA_KERNEL(timed_barrier, struct timed, args)
{
    uint64_t start = gda_clock_ns();

    while (gda_clock_ns() - start < args.delay_ns)
        gda_relax(100);
    if (gda_thread_id() == 0)
        args.times[0] = gda_clock_ns();
    CHECK_OK(gda_barrier(args.job.ctx, args.scope));
    if (gda_thread_id() == 0)
        args.times[1] = gda_clock_ns();
}

static uint64_t host_clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* All PEs share this machine's clock, by which none may leave before a late one has come. */
static void barriers(void)
{
    uint64_t *times = (uint64_t *)allocate(sizeof(uint64_t[1 + MAX_PES][2])), seen[MAX_PES][2];

    REQUIRE(job.n_pes <= MAX_PES, true);
    for (int round = 0; round < 6; round++) {
        bool is_late = job.me == (round * 7 + 1) % job.n_pes;
        struct timed args = {job, times, is_late * 30 * MILLISECOND,
                             round % 3 ? GDA_GROUP : GDA_THREAD};

        if (round % 3 == 2) {
            usleep((unsigned)args.delay_ns / 1000);
            seen[0][0] = host_clock_ns();
            rocshmem_barrier_all();
            seen[0][1] = host_clock_ns();
            REQUIRE_OK(gda_memcpy(times, seen, sizeof(*seen)));
        } else {
            run(&timed_barrier, 1, round % 3 ? THREADS : 1, &args);
        }
        REQUIRE_OK(gda_allgather_on_stream(world(), GDA_TEAM_WORLD, times + 2, times, sizeof(*seen),
                                           NULL));
        REQUIRE_OK(gda_memcpy(seen, times + 2, sizeof(*seen) * (size_t)job.n_pes));
        for (int pe = 0; pe < job.n_pes; pe++)
            REQUIRE(seen[pe][0] && seen[pe][0] <= seen[job.me][1], true);
    }
    rocshmem_free(times);
}

enum call {
    PUT,
    P,
    GET,
    G,
    ADD,
    FETCH_ADD,
    ADD_SIGNAL,
    SET_SIGNAL,
    CALLS,
};

struct attempt {
    struct job job;
    uint64_t *words; /* a source, a destination and a signal */
    int call, pe;
};

GDA_SHARED_FN void make_call(struct attempt args)
{
    uint64_t *words = args.words;

    if (args.call == PUT)
        rocshmem_putmem(words + 1, words, 8, args.pe);
    else if (args.call == P)
        rocshmem_uint64_p(words + 1, 1, args.pe);
    else if (args.call == GET)
        rocshmem_getmem(words + 1, words, 8, args.pe);
    else if (args.call == G)
        rocshmem_uint64_g(words, args.pe);
    else if (args.call == ADD)
        rocshmem_uint64_atomic_add(words + 2, 1, args.pe);
    else if (args.call == FETCH_ADD)
        rocshmem_uint64_atomic_fetch_add(words + 2, 1, args.pe);
    else
        rocshmem_putmem_signal(words + 1, words, 8, words + 2, 1,
                               args.call == ADD_SIGNAL ? ROCSHMEM_SIGNAL_ADD : ROCSHMEM_SIGNAL_SET,
                               args.pe);
    rocshmem_quiet();
}

GDA_KERNEL(call_in_kernel, struct attempt, args)
{
    make_call(args);
}

static void attempt(uint64_t *words, int call, int pe, bool in_kernel)
{
    struct attempt args = {job, words, call, pe};

    if (!in_kernel) {
        make_call(args);
        return;
    }
    REQUIRE_OK(gda_launch(&call_in_kernel, gda_grid(1, 1), &args));
    await_kernels();
}

static uint64_t *fresh_words(void)
{
    uint64_t *words = (uint64_t *)allocate(3 * sizeof(uint64_t)), mine = stamp(job.me, 0);

    REQUIRE_OK(gda_memcpy(words, &mine, sizeof(mine)));
    rocshmem_barrier_all();
    return words;
}

static void require_words(const uint64_t *words, uint64_t data, uint64_t signal)
{
    rocshmem_barrier_all();
    REQUIRE(read_word(words + 1), data);
    REQUIRE(read_word(words + 2), signal);
    rocshmem_barrier_all();
}

/* Each PE's `words` as a region. This PE's is `local`, and `remote` has a handle for each PE's. */
static void share_words(uint64_t *words, gda_mr_handle *local, gda_mr_handle *remote)
{
    char descriptor[GDA_MAX_DESCRIPTOR] = "";
    char *all = (char *)allocate(sizeof(descriptor) * (size_t)job.n_pes);
    char *mine = all + sizeof(descriptor) * (size_t)job.me;
    size_t bytes;

    REQUIRE_OK(gda_mr_register(world(), words, 24, GDA_ACCESS_ALL, local));
    REQUIRE_OK(gda_mr_export(world(), *local, descriptor, sizeof(descriptor), &bytes));
    REQUIRE_OK(gda_memcpy(mine, descriptor, sizeof(descriptor)));
    REQUIRE_OK(
        gda_allgather_on_stream(world(), GDA_TEAM_WORLD, all, mine, sizeof(descriptor), NULL));
    for (int pe = 0; pe < job.n_pes; pe++) {
        REQUIRE_OK(
            gda_memcpy(descriptor, all + sizeof(descriptor) * (size_t)pe, sizeof(descriptor)));
        REQUIRE_OK(gda_mr_import(world(), descriptor, sizeof(descriptor), &remote[pe]));
    }
    rocshmem_free(all);
}

/* Word 0 to the region's word 1, and then the signal, which is its word 2. */
static gda_status list_on_stream(gda_mr_handle remote, gda_mr_handle local, gda_signal_op op)
{
    static struct gda_mr_piece *on_device;
    struct gda_mr_piece piece = {8, 0, 8};
    struct gda_list list = {GDA_WR_WRITE, remote, local, NULL, 1, {remote, 16, 5, op}};
    gda_status status;

    if (!on_device)
        REQUIRE_OK(gda_device_malloc(sizeof(piece), (void **)&on_device));
    REQUIRE_OK(gda_memcpy(on_device, &piece, sizeof(piece)));
    list.pieces = on_device;
    status = gda_post_list_on_stream(world(), &list, NULL);
    REQUIRE_OK(gda_device_synchronize());
    return status;
}

/* A refused call touches nothing, and breaks nothing. */
static void refusals(void)
{
    int neighbour = next_on_host(job.me), stranger = next_on_rail(neighbour), source = job.me;
    uint64_t *words = fresh_words();
    gda_mr_handle local, remote[MAX_PES];
    gda_qp *qp;

    for (int pe = 0; pe < job.n_pes; pe++) {
        bool connected = pe / locals() == job.me / locals() || pe % locals() == job.me % locals();

        REQUIRE(gda_is_connected(job.ctx, pe), connected);
        REQUIRE(gda_provider_name(world(), pe) != NULL, connected);
        REQUIRE(gda_get_qp(job.ctx, pe, 1, &qp), connected ? GDA_OK : GDA_ERR_NOT_CONNECTED);
        source = next_on_host(pe) == job.me ? pe : source;
    }
    for (int i = 0; i < 2 * CALLS; i++) {
        attempt(words, i / 2, stranger, i % 2);
        require_refusal("is not connected to this one. Name it in ROCSHMEM_PEERS");
        if (i / 2 < ADD || i / 2 == SET_SIGNAL)
            continue;
        attempt(words, i / 2, neighbour, i % 2);
        require_refusal("is mapped, but not connected through the NIC");
    }
    REFUSED(gda_put_on_stream(world(), GDA_TEAM_WORLD, words + 1, words, 8, stranger, NULL),
            "not connected");
    REFUSED(gda_signal_on_stream(world(), GDA_TEAM_WORLD, words + 2, 1, GDA_SIGNAL_ADD, neighbour,
                                 NULL),
            "LOCAL_ATOMICS");
    share_words(words, &local, remote);
    REFUSED(list_on_stream(remote[stranger], local, GDA_SIGNAL_SET), "not connected");
    REFUSED(list_on_stream(remote[neighbour], local, GDA_SIGNAL_ADD), "LOCAL_ATOMICS");
    REQUIRE(gda_atomic_add(queue_to(world(), neighbour), words + 2, 8, 1), GDA_ERR_NOT_CONNECTED);
    require_words(words, 0, 0);
    REQUIRE(gda_failed_pes(world(), NULL, 0), 0);

    attempt(words, SET_SIGNAL, neighbour, true);
    require_words(words, stamp(source, 0), 1);
    REQUIRE_OK(list_on_stream(remote[neighbour], local, GDA_SIGNAL_SET));
    require_words(words, stamp(source, 0), 5);
    attempt(words, ADD_SIGNAL, next_on_rail(job.me), true);
    attempt(words, FETCH_ADD, job.me, false);
    require_words(words, stamp((job.me + job.n_pes - locals()) % job.n_pes, 0), 7);
}

struct uneven {
    struct job job;
    uint64_t *to, *from;
    size_t *tables;
};

GDA_KERNEL(exchange_uneven, struct uneven, args)
{
    size_t n = (size_t)args.job.n_pes;

    rocshmem_uint64_alltoallv_wg(ROCSHMEM_TEAM_WORLD, args.to, args.tables, args.tables + n,
                                 args.from, args.tables + 2 * n, args.tables + 3 * n);
}

enum {
    ROOM = 5000, /* words for each block: several rounds */
};

/* Only PE 1's blocks are long. */
static size_t block_words(size_t sender, size_t receiver)
{
    return sender == 1 ? ROOM - 100 * receiver : (sender + receiver) % 3;
}

/* In the second pass PE 1 has too much for PE 0, and so sends nothing. It still forwards. */
static void uneven_blocks(void)
{
    size_t n = (size_t)job.n_pes, me = (size_t)job.me, bytes = n * ROOM * 8, tables[4 * MAX_PES];
    struct uneven args = {job, (uint64_t *)allocate(bytes), (uint64_t *)allocate(bytes), NULL};
    uint64_t *words = (uint64_t *)malloc(bytes);

    REQUIRE_OK(gda_device_malloc(sizeof(tables), (void **)&args.tables));
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t pe = 0; pe < n; pe++) {
            tables[pe] = ROOM - pass;
            tables[n + pe] = (n - 1 - pe) * ROOM;
            tables[2 * n + pe] = block_words(me, pe);
            tables[3 * n + pe] = pe * ROOM;
        }
        for (size_t i = 0; i < n * ROOM; i++)
            words[i] = stamp(job.me, i);
        REQUIRE_OK(gda_memcpy(args.from, words, bytes));
        REQUIRE_OK(gda_memset(args.to, 0, bytes));
        REQUIRE_OK(gda_memcpy(args.tables, tables, sizeof(tables)));
        run(&exchange_uneven, 1, THREADS, &args);
        REQUIRE_OK(gda_memcpy(words, args.to, bytes));
        for (size_t i = 0; i < n * ROOM; i++) {
            size_t sender = n - 1 - i / ROOM;
            bool sent = i % ROOM < block_words(sender, me) && !(pass && sender == 1);

            REQUIRE(words[i], sent ? stamp((int)sender, me * ROOM + i % ROOM) : 0);
        }
    }
    if (me == 1)
        require_world_error(world(), GDA_ERR_INVALID, "more than its receiver expects");
    free(words);
}

struct on_team {
    struct job job;
    rocshmem_team_t team;
    uint64_t *words;
    int fails;
};

GDA_KERNEL(sum_in_kernel, struct on_team, args)
{
    CHECK(rocshmem_ctx_uint64_sum_reduce_wg(ROCSHMEM_CTX_DEFAULT, args.team, args.words + 1,
                                            args.words, 1) != 0,
          args.fails);
}

/* Every member gets the same answer, so none waits for another. */
static void sum_on_team(int start, int stride, int size, bool works)
{
    struct on_team args = {job, NULL, fresh_words(), !works};
    uint64_t sum = 0;

    REQUIRE_OK(gda_team_split(world(), GDA_TEAM_WORLD, start, stride, size, &args.team));
    for (int rank = 0; rank < size && works; rank++)
        sum += stamp(start + rank * stride, 0);
    if (args.team) {
        REQUIRE_OK(gda_launch(&sum_in_kernel, gda_grid(1, THREADS), &args));
        await_kernels();
        REQUIRE(read_word(args.words + 1), sum);
    }
    if (args.team && !works) {
        require_refusal("some members of the team are not connected");
        rocshmem_team_sync(args.team);
        require_world_error(world(), GDA_ERR_NOT_CONNECTED, "barrier on the host");
        REFUSED(gda_barrier_on_stream(world(), args.team, NULL), "same local ranks");
        REFUSED(gda_broadcast_on_stream(world(), args.team, args.words, args.words, 8, 0, NULL),
                "same local ranks");
    }
    REQUIRE_OK(gda_team_destroy(world(), args.team));
    rocshmem_free(args.words);
}

/* For 4 hosts of 4. */
static void teams_off_the_grid(void)
{
    sum_on_team(0, 5, 4, false);
    sum_on_team(2, 1, 4, false);
    sum_on_team(0, 1, 5, false);
    sum_on_team(4, 1, 8, true);
    sum_on_team(job.me % 4, 4, 4, true);
    sum_on_team(15, -2, 8, true);
}

/* Each PE has named only its right neighbour. */
static void ring(void)
{
    uint64_t *words = fresh_words();

    for (int pe = 0; pe < job.n_pes; pe++)
        REQUIRE(gda_is_connected(job.ctx, pe), pe == job.me || pe == job.left || pe == job.right);
    attempt(words, ADD_SIGNAL, job.left, true);
    attempt(words, ADD, job.right, false);
    require_words(words, stamp(job.right, 0), 2);
    sum_on_team(1, 1, 2, true);
    sum_on_team(1, 1, 3, false);
}

static void listed_peers(void)
{
    struct gda_world_options options = GDA_ZERO;
    int hub = 1, beyond = job.n_pes;
    gda_world *star;

    options.heap_size = GDA_NO_HEAP;
    options.peer_count = 1;
    REQUIRE(gda_init_with_options(NULL, &options, sizeof(options), &star), GDA_ERR_INVALID);
    REQUIRE_SAID(gda_last_error(), "options.peers is null");
    options.peers = job.me == 2 ? &beyond : &hub;
    REQUIRE(gda_init_with_options(NULL, &options, sizeof(options), &star), GDA_ERR_BAD_PE);
    REQUIRE_SAID(gda_last_error(), "options.peers names PE 4 on PE 2");

    options.peers = &hub;
    options.peer_count = job.me != hub;
    star = open_world(options);
    for (int pe = 0; pe < job.n_pes; pe++)
        REQUIRE(gda_is_connected(gda_world_ctx(star), pe),
                pe == hub || job.me == hub || pe == job.me);
    REQUIRE_OK(gda_barrier(gda_world_ctx(star), GDA_THREAD));
    REQUIRE_OK(gda_finalize(star));
}

/* The host's barrier takes the bootstrap network here, and still names who is missing. */
static void missing_from_barrier(void)
{
    struct gda_world_options options = GDA_ZERO;
    gda_world *apart;

    options.heap_size = GDA_NO_HEAP;
    options.timeout_ns = job.me == 0 ? 1000 * MILLISECOND : GDA_NO_TIMEOUT;
    options.settings = "PEERS=none";
    apart = open_world(options);
    if (job.me == 0) {
        REQUIRE(gda_barrier(gda_world_ctx(apart), GDA_THREAD), GDA_ERR_TIMEOUT);
        require_world_error(apart, GDA_ERR_PEER, "PE 0 is in a barrier: timed out");
    }
    rocshmem_barrier_all();
    REQUIRE_OK(gda_leave(apart));
}

/* For 2 hosts of 2. */
static void no_host_queues(void)
{
    int peer = next_on_rail(job.me);
    uint64_t *words = fresh_words();
    gda_mr_handle local, remote[MAX_PES];

    REQUIRE(gda_is_connected(job.ctx, peer), false);
    attempt(words, PUT, peer, false);
    require_refusal("the host has no network queues");
    REQUIRE(rocshmem_ctx_uint64_sum_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, words + 1,
                                           words, 1) != 0,
            true);
    require_refusal("ROCSHMEM_HOST_QUEUES=on");
    require_words(words, 0, 0);
    attempt(words, ADD_SIGNAL, peer, true);
    require_words(words, stamp(peer, 0), 1);
    attempt(words, PUT, next_on_host(job.me), false);
    require_words(words, stamp(next_on_host(job.me), 0), 1);
    share_words(words, &local, remote);
    REQUIRE_OK(list_on_stream(remote[peer], local, GDA_SIGNAL_ADD));
    require_words(words, stamp(peer, 0), 6);
    sum_on_team(3, -1, 4, true);
}

/* With all members on streams the block crosses once. The kernels' algorithm would send two. */
static void long_call_takes_channels(void)
{
    size_t block = 256 << 10;
    char *all = (char *)allocate(block * (size_t)job.n_pes);
    struct gda_stats stats;

    REQUIRE_OK(gda_stats_reset(world()));
    rocshmem_fcollectmem_on_stream(ROCSHMEM_TEAM_WORLD, all, all + block * (size_t)job.me, block,
                                   NULL);
    REQUIRE_OK(gda_device_synchronize());
    REQUIRE_OK(gda_stats_read_peer(world(), next_on_rail(job.me), &stats));
    REQUIRE((stats.bytes + block / 2) / block, 1);
}

static void atomics_within_the_host(void)
{
    uint64_t *words = fresh_words();
    int first = job.me - job.me % locals();

    for (int i = 0; i < 20; i++)
        attempt(words, i % 4 < 2 ? ADD : FETCH_ADD, first, i % 2);
    require_words(words, 0, job.me == first ? 20 * (uint64_t)locals() : 0);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(barriers),
        CASE(refusals),
        CASE(uneven_blocks),
        CASE(teams_off_the_grid),
        CASE(ring),
        CASE(listed_peers),
        CASE(missing_from_barrier),
        CASE(no_host_queues),
        CASE(long_call_takes_channels),
        CASE(atomics_within_the_host),
    };

    setenv("ROCSHMEM_ON_ERROR", "return", 1);
    return RUN_CASES(cases);
}
