/* The calls of <gdashmem/streams.h>. */
#include "trials.h"

#include <gdashmem/stats.h>

enum {
    LARGE = 600 << 10, /* over all members, beyond which symmetric buffers are used directly */
};

static size_t large_count(size_t size)
{
    return LARGE / (size_t)job.n_pes / 64 * 64 / size;
}

static void add_each_pattern(struct trial trial)
{
    for (int pattern = GDA_BROADCAST; pattern <= GDA_REDUCE_SCATTER; pattern++) {
        trial.pattern = (gda_pattern)pattern;
        add_trial(trial);
    }
}

/* Small ones, and ones that take the loop with several pieces for each thread. */
static void every_reduction(void)
{
    for (int type = GDA_INT8; type <= GDA_FLOAT64; type++) {
        for (int op = 0; op <= (type < GDA_FLOAT16 ? GDA_REDUCE_XOR : GDA_REDUCE_PROD); op++) {
            struct trial trial = trial_of(GDA_REDUCE, (gda_datatype)type, 37);

            trial.op = (gda_reduce_op)op;
            add_trial(trial);
            trial.pattern = op % 2 ? GDA_REDUCE : GDA_REDUCE_SCATTER;
            trial.count = (GDA_GPU_COMPILER ? 600000 : 20000) / sizes_of[type] + 1;
            add_trial(trial);
        }
        run_trials();
    }
}

/* The last takes several rounds through the inboxes, and a broadcast's relay too. */
static void sizes(void)
{
    size_t counts[] = {0,
                       1,
                       1000,
                       40000 / (size_t)job.n_pes + 1,
                       large_count(2) + 8,
                       (size_t)(3 << 19) / (size_t)job.n_pes + 8};

    for (size_t i = 0; i < sizeof(counts) / sizeof(*counts); i++) {
        for (int place = HEAP; place <= PRIVATE; place++) {
            struct trial trial =
                trial_of(GDA_REDUCE, i % 2 ? GDA_BFLOAT16 : GDA_FLOAT16, counts[i]);

            trial.to_place = trial.from_place = (enum place)place;
            add_each_pattern(trial);
        }
        run_trials();
    }
}

static void places(void)
{
    static const enum place pairs[][2] = {
        {HEAP, PRIVATE},      {PRIVATE, HEAP},       {REGISTERED, HEAP},
        {HEAP, SAME_START},   {HEAP, OWN_BLOCK},     {PRIVATE, SAME_START},
        {PRIVATE, OWN_BLOCK}, {PRIVATE, REGISTERED}, {REGISTERED, SAME_START},
    };

    for (size_t i = 0; i < sizeof(pairs) / sizeof(*pairs); i++) {
        struct trial trial = trial_of(GDA_REDUCE, GDA_INT32, large_count(4));

        trial.to_place = pairs[i][0];
        trial.from_place = pairs[i][1];
        add_each_pattern(trial);
        trial.count = 9;
        add_each_pattern(trial);
        run_trials();
    }
}

static void misaligned(void)
{
    for (int place = HEAP; place < PLACES; place++) {
        struct trial trial = trial_of(GDA_REDUCE, place ? GDA_FLOAT16 : GDA_UINT8, 0);

        trial.count = large_count(sizes_of[trial.type]) + (place == REGISTERED ? 0 : 3);
        trial.to_place = trial.from_place = (enum place)place;
        trial.skew = 1;
        add_each_pattern(trial);
    }
    run_trials();
}

/* Sums that depend on their order. The members then compare their results through an allgather. */
static void identical_bits(void)
{
    float *from, *all;

    use_default_world();
    from = (float *)arenas[HEAP].model;
    all = (float *)arenas[HEAP].seen;
    for (size_t count = 50; count < 200000; count *= 50) {
        for (int place = HEAP; place <= PRIVATE; place++) {
            float *sums = (float *)arenas[place].base, *gathered = sums + count;

            for (size_t i = 0; i < count; i++)
                from[i] = 1000 / (float)(stamp(job.me, i) % 9973 + 1);
            REQUIRE_OK(gda_memcpy(sums, from, count * 4));
            REQUIRE_OK(gda_allreduce_on_stream(world, GDA_TEAM_WORLD, sums, sums, count,
                                               GDA_FLOAT32, GDA_REDUCE_SUM, NULL));
            REQUIRE_OK(
                gda_allgather_on_stream(world, GDA_TEAM_WORLD, gathered, sums, count * 4, NULL));
            REQUIRE_OK(gda_memcpy(all, gathered, count * 4 * (size_t)job.n_pes));
            REQUIRE(memcmp((char *)all, all + count, count * 4 * (size_t)(job.n_pes - 1)), 0);
            REQUIRE(all[count - 1] > from[count - 1], job.n_pes > 1);
        }
    }
}

/* Enough for the flags of the smallest collectives to start again, twice. */
static void many_calls(void)
{
    if (job.n_pes != 2 || rocshmem_team_n_pes(ROCSHMEM_TEAM_SHARED) != 2)
        return;
    for (int batch = 0; batch < 30; batch++) {
        for (int i = 0; i < 70; i++)
            add_trial(trial_of(GDA_REDUCE, GDA_INT32, batch % 14 ? 1 : 500));
        run_trials();
    }
}

static void unequal_limits(void)
{
    for (int round = 0; round < 3; round++) {
        struct trial trial = trial_of(GDA_REDUCE, GDA_FLOAT32, large_count(4));

        REQUIRE_OK(gda_limit_stream_groups(world, (unsigned)(job.me + round) % 3));
        trial.from_place = round ? HEAP : PRIVATE;
        add_each_pattern(trial);
        run_trials();
    }
    REQUIRE_OK(gda_limit_stream_groups(world, 0));
}

static gda_team split(int start, int stride, int size)
{
    gda_team team;

    REQUIRE_OK(gda_team_split(world, GDA_TEAM_WORLD, start, stride, size, &team));
    return team;
}

/*
 * Teams of other shapes reuse each slot. Later slots have small buffers. On a GPU the streams run
 * one after the other, since each collective may take this PE's whole share of it.
 */
static void teams(void)
{
    gda_stream other = NULL;
    gda_team made[8];

    if (!GDA_GPU_COMPILER)
        REQUIRE_OK(gda_stream_create(&other));
    for (int round = 0; round < 2; round++) {
        int half = (job.n_pes + 1 - job.me % 2) / 2;
        struct trial trial = trial_of(GDA_REDUCE, GDA_INT64, 9000);

        for (int i = 0; i < 8; i++)
            made[i] =
                (i + round) % 2 ? split(job.me % 2, 2, half) : split(job.n_pes - 1, -1, job.n_pes);
        REQUIRE(gda_team_rank(world, made[round]), job.n_pes - 1 - job.me);
        REQUIRE(gda_team_size(world, made[!round]), half);
        REQUIRE(gda_team_pe(world, made[round], job.n_pes), -1);
        /* Halves differ in size, and so in their offsets. */
        for (int i = 0; i < 3; i++) {
            trial.team = i == 2 ? GDA_TEAM_SHARED : made[7 * i];
            trial.to_place = trial.from_place = PRIVATE;
            add_each_pattern(trial);
            run_trials();
        }
        trial.to_place = trial.from_place = HEAP;
        trial.team = made[round];
        add_each_pattern(trial);
        trial.team = GDA_TEAM_WORLD;
        trial.stream = other;
        add_each_pattern(trial);
        run_trials();
        for (int i = 0; i < 8; i++)
            REQUIRE_OK(gda_team_destroy(world, made[i]));
        REQUIRE(gda_team_size(world, made[0]), -1);
    }
    if (other)
        REQUIRE_OK(gda_stream_destroy(other));
}

/* Ranks count within the team, which here runs backwards. */
static void transfers(void)
{
    uint64_t *words = (uint64_t *)arenas[HEAP].base, *got = (uint64_t *)arenas[PRIVATE].base;
    uint64_t start[5] = {stamp(job.me, 0), 0, 0, 0, 0};
    gda_team back = split(job.n_pes - 1, -1, job.n_pes);
    int right = job.n_pes - 1 - job.right;

    REQUIRE_OK(gda_memcpy(words, start, sizeof(start)));
    REQUIRE_OK(gda_sync_on_stream(world, back, NULL));
    REQUIRE_OK(gda_put_on_stream(world, back, words + 1, words, 8, right, NULL));
    REQUIRE_OK(gda_get_on_stream(world, back, got, words, 8, right, NULL));
    REQUIRE_OK(gda_quiet_on_stream(world, NULL));
    REQUIRE_OK(gda_put_signal_on_stream(world, back, words + 2, words, 8, words + 3, 5,
                                        GDA_SIGNAL_SET, right, NULL));
    REQUIRE_OK(gda_signal_on_stream(world, back, words + 3, 2, GDA_SIGNAL_ADD, right, NULL));
    REQUIRE_OK(gda_wait_until_on_stream(world, words + 3, GDA_EQ, 7, NULL));
    REQUIRE(read_word(words + 1), stamp(job.left, 0));
    REQUIRE(read_word(words + 2), stamp(job.left, 0));
    REQUIRE(read_word(got), stamp(job.right, 0));
    REQUIRE_OK(gda_barrier_on_stream(world, back, NULL));
    REQUIRE_OK(gda_device_synchronize());
    REQUIRE_OK(gda_team_destroy(world, back));
}

#define REFUSED(call, status, words) (REQUIRE(call, status), REQUIRE_SAID(gda_last_error(), words))

/* A refused call enqueues nothing, so the next one works. */
static void refusals(void)
{
    char *heap = arenas[HEAP].base, *own = arenas[PRIVATE].base;
    gda_team all = GDA_TEAM_WORLD, gone = split(0, 1, job.n_pes);

    REQUIRE_OK(gda_team_destroy(world, gone));
    REFUSED(gda_team_destroy(world, gone), GDA_ERR_INVALID, "each team once");
    REFUSED(gda_alltoall_on_stream(world, gone, heap, own, 8, NULL), GDA_ERR_INVALID, "destroyed");
    REFUSED(gda_team_split(world, all, 0, 1, job.n_pes + 1, &gone), GDA_ERR_INVALID, "distinct");
    REFUSED(gda_barrier_on_stream(world, gone, NULL), GDA_ERR_INVALID, "team is invalid");
    REFUSED(gda_quiet_on_stream(NULL, NULL), GDA_ERR_INVALID, "null world");
    REFUSED(gda_put_on_stream(world, all, own, heap, 8, 0, NULL), GDA_ERR_BAD_REMOTE_ADDRESS,
            "symmetric");
    REFUSED(gda_get_on_stream(world, all, own, heap, 8, -1, NULL), GDA_ERR_BAD_PE, "no PE -1");
    REFUSED(gda_signal_on_stream(world, all, (uint64_t *)(heap + 4), 1, GDA_SIGNAL_SET, 0, NULL),
            GDA_ERR_MISALIGNED, "misaligned");
    REFUSED(gda_wait_until_on_stream(world, (uint64_t *)heap, (gda_compare)6, 0, NULL),
            GDA_ERR_INVALID, "comparison");
    REFUSED(gda_broadcast_on_stream(world, all, heap, own, 8, job.n_pes, NULL), GDA_ERR_BAD_PE,
            "root");
    REFUSED(gda_allgather_on_stream(world, all, heap, NULL, 8, NULL), GDA_ERR_BAD_LOCAL_ADDRESS,
            "source is null");
    REFUSED(gda_allgather_on_stream(world, all, heap, own, 1 << 30, NULL),
            GDA_ERR_BAD_LOCAL_ADDRESS, "does not hold");
    REFUSED(gda_allgather_on_stream(world, all, heap, heap + 4, 8, NULL), GDA_ERR_INVALID,
            "overlap");
    REFUSED(gda_allreduce_on_stream(world, all, heap, own, SIZE_MAX / 2 + 2, GDA_INT16,
                                    GDA_REDUCE_SUM, NULL),
            GDA_ERR_TOO_LARGE, "count");
    REFUSED(gda_allreduce_on_stream(world, all, heap, own, 1, GDA_FLOAT32, GDA_REDUCE_XOR, NULL),
            GDA_ERR_UNSUPPORTED, "integers");
    REFUSED(
        gda_allreduce_on_stream(world, all, heap, own, 1, (gda_datatype)12, GDA_REDUCE_SUM, NULL),
        GDA_ERR_INVALID, "unknown");
    add_each_pattern(trial_of(GDA_REDUCE, GDA_INT8, 3));
    run_trials();
}

/* Each replay finds new data in the same buffers. Direct calls run in between. */
static void graph_replay(void)
{
#if GDA_GPU_COMPILER
    struct trial trial = trial_of(GDA_REDUCE, GDA_BFLOAT16, 0);
    GDA_RUNTIME(GraphExec_t) replay;
    GDA_RUNTIME(Graph_t) graph;

    REQUIRE_OK(gda_stream_create(&trial.stream));
    auto native = (GDA_RUNTIME(Stream_t))trial.stream;

    for (int i = 0; i < 4; i++) {
        trial.count = i ? large_count(2) / (i == 1 ? 4 : 1) : 100;
        trial.to_place = trial.from_place = i == 3 ? PRIVATE : HEAP;
        add_each_pattern(trial);
    }
    REQUIRE_OK(GDA_RUNTIME(StreamBeginCapture)(native, GDA_RUNTIME(StreamCaptureModeGlobal)));
    for (size_t i = 0; i < trial_count; i++)
        enqueue(&trials[i]);
    REQUIRE_OK(GDA_RUNTIME(StreamEndCapture)(native, &graph));
    REQUIRE_OK(GDA_RUNTIME(GraphInstantiate)(&replay, graph, nullptr, nullptr, 0));
    for (int pass = 0; pass < 4; pass++) {
        fill_sources();
        if (pass != 2)
            REQUIRE_OK(GDA_RUNTIME(GraphLaunch)(replay, native));
        for (size_t i = 0; i < trial_count && pass == 2; i++)
            enqueue(&trials[i]);
        check_results();
    }
    forget_trials();
    REQUIRE_OK(GDA_RUNTIME(GraphExecDestroy)(replay));
    REQUIRE_OK(GDA_RUNTIME(GraphDestroy)(graph));
    REQUIRE_OK(gda_stream_destroy(trial.stream));
#endif
}

/* With equal hosts, the PEs of one together send each other host what it needs, once. */
static void network_bytes(void)
{
    size_t locals = (size_t)rocshmem_team_n_pes(ROCSHMEM_TEAM_SHARED), hosts = job.n_pes / locals;
    size_t block = 64 << 10, all = block * (size_t)job.n_pes;
    const size_t wanted[] = {job.me ? 0 : block / locals, block, block * locals, 2 * block, block};
    gda_team every = GDA_TEAM_WORLD;
    struct gda_world_options options;
    const char *provider = NULL;
    gda_world *counted;
    char *to;

    for (int pe = 0; pe < job.n_pes; pe++)
        if (strcmp(gda_provider_name(rocshmem_gda_world(), pe), "ipc") != 0)
            provider = gda_provider_name(rocshmem_gda_world(), pe);
    if (!provider || job.n_pes % 2 || hosts != 2)
        return;
    memset(&options, 0, sizeof(options));
    options.heap_size = 16 << 20;
    options.settings = "STATS=on";
    counted = open_world(options);
    to = (char *)allocate_words(counted, all / 4);
    for (int pattern = GDA_BROADCAST; pattern <= GDA_REDUCE_SCATTER; pattern++) {
        struct gda_stats stats;

        REQUIRE_OK(gda_stats_reset(counted));
        if (pattern == GDA_BROADCAST)
            REQUIRE_OK(gda_broadcast_on_stream(counted, every, to, to, block, 0, NULL));
        else if (pattern < GDA_REDUCE)
            REQUIRE_OK((pattern == GDA_FCOLLECT ? gda_allgather_on_stream : gda_alltoall_on_stream)(
                counted, every, to, to + all, block, NULL));
        else
            REQUIRE_OK(
                (pattern == GDA_REDUCE ? gda_allreduce_on_stream : gda_reduce_scatter_on_stream)(
                    counted, every, to, to + all, (pattern == GDA_REDUCE ? all : block) / 4,
                    GDA_FLOAT32, GDA_REDUCE_SUM, NULL));
        REQUIRE_OK(gda_device_synchronize());
        REQUIRE_OK(gda_stats_read(counted, provider, &stats));
        if (pattern != GDA_BROADCAST || !job.me) /* flags and padding add a little */
            REQUIRE(stats.bytes / 1024, wanted[pattern] / 1024);
    }
    REQUIRE_OK(gda_finalize(counted));
}

/* The short one runs in one work-group anyway. For the long one the members vote against channels.
 */
static void partial_overlap_with_shmem_names(void)
{
    for (size_t words = 2; words <= 20000; words *= 10000) {
        uint64_t *buffer = (uint64_t *)allocate((words + 1) * 8), mine = stamp(job.me, 0);
        uint64_t *from = buffer + 1;

        REQUIRE_OK(gda_memcpy(from, &mine, sizeof(mine)));
        REQUIRE_OK((gda_status)rocshmem_ctx_uint64_xor_reduce_on_stream(
            ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, buffer, from, (int)words, NULL));
        for (int pe = 0; pe < job.n_pes; pe++)
            mine ^= pe == job.me ? 0 : stamp(pe, 0);
        REQUIRE(read_word(buffer), mine);
        rocshmem_free(buffer);
    }
}

/* The last PE stays away. The others give up, and leave their destinations alone. */
static void missing_member(void)
{
    struct gda_world_options options;
    char message[512];
    gda_world *brief;
    uint64_t *words;

    memset(&options, 0, sizeof(options));
    options.heap_size = 4 << 20;
    options.timeout_ns = 1000 * MILLISECOND;
    brief = open_world(options);
    words = allocate_words(brief, 1 << 18);
    REQUIRE_OK(gda_memset(words, 1, 8 << 18));
    if (job.right) {
        REQUIRE_OK(gda_allreduce_on_stream(brief, GDA_TEAM_WORLD, words, words, 1 << 18, GDA_UINT64,
                                           GDA_REDUCE_SUM, NULL));
        REQUIRE(read_word(words), 0x0101010101010101);
        REQUIRE(gda_world_error(brief, message, sizeof(message)), GDA_ERR_TIMEOUT);
        REQUIRE_SAID(message, "Nothing came from PE");
    }
    REQUIRE_OK(gda_barrier(job.ctx, GDA_THREAD));
    REQUIRE_OK(gda_finalize(brief));
}

static void own_world(void)
{
    struct gda_world_options options;
    char *heap;

    use_default_world();
    heap = arenas[HEAP].base;
    memset(&options, 0, sizeof(options));
    options.heap_size = ARENA_BYTES;
    world = open_world(options);
    arenas[HEAP].base = (char *)allocate_words(world, ARENA_BYTES / 8);
    teams();
    transfers();
    refusals();
    REQUIRE_OK(gda_finalize(world));
    world = rocshmem_gda_world();
    arenas[HEAP].base = heap;
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(every_reduction), CASE(sizes),          CASE(places),
        CASE(misaligned),      CASE(identical_bits), CASE(many_calls),
        CASE(unequal_limits),  CASE(graph_replay),   CASE(own_world),
        CASE(network_bytes),   CASE(missing_member), CASE(partial_overlap_with_shmem_names),
    };

    return RUN_CASES(cases);
}
