/* Teams and their contexts and barriers, stream calls and registration. */
#include "harness.h"

#define WORLD ROCSHMEM_TEAM_WORLD

static rocshmem_team_t split(rocshmem_team_t parent, int start, int stride, int size)
{
    rocshmem_team_t team;

    REQUIRE_OK(rocshmem_team_split_strided(parent, start, stride, size, NULL, 0, &team));
    return team;
}

static void numbering(void)
{
    int n = job.n_pes, width = n < 3 ? n : 3, row = job.me - job.me % width;
    rocshmem_team_t back = split(WORLD, n - 1, -1, n), half = split(back, 0, 2, (n + 1) / 2), x, y;
    bool inside = (n - 1 - job.me) % 2 == 0;
    void *word = allocate(8);

    REQUIRE(rocshmem_team_my_pe(back), n - 1 - job.me);
    REQUIRE(half != ROCSHMEM_TEAM_INVALID, inside);
    REQUIRE(rocshmem_team_my_pe(half), inside ? (n - 1 - job.me) / 2 : -1);
    REQUIRE(rocshmem_team_n_pes(half), inside ? (n + 1) / 2 : -1);
    for (int pe = -1; pe <= n; pe++) {
        bool member = inside && pe >= 0 && pe < n && (n - 1 - pe) % 2 == 0;

        REQUIRE(rocshmem_team_translate_pe(WORLD, pe, half), member ? (n - 1 - pe) / 2 : -1);
    }
    REQUIRE_OK(rocshmem_team_split_2d(WORLD, 3, NULL, 0, &x, NULL, 0, &y));
    REQUIRE(rocshmem_team_my_pe(x), job.me % width);
    REQUIRE(rocshmem_team_n_pes(x), n - row < width ? n - row : width);
    REQUIRE(rocshmem_team_my_pe(y), job.me / width);
    REQUIRE(rocshmem_team_translate_pe(y, 0, WORLD), job.me % width);
    for (int pe = 0; pe < n; pe++)
        REQUIRE(rocshmem_team_translate_pe(WORLD, pe, ROCSHMEM_TEAM_SHARED) >= 0,
                rocshmem_ptr(word, pe) != NULL);
    rocshmem_team_destroy(back);
    rocshmem_team_destroy(half);
    rocshmem_team_destroy(x);
    rocshmem_team_destroy(y);
    rocshmem_free(word);
}

static void bad_splits_and_the_limit(void)
{
    const int bad[][3] = {{-1, 1, 1}, {0, 1, 0},         {0, 1, job.n_pes + 1}, {0, 0, 2},
                          {0, -1, 2}, {job.n_pes, 1, 1}, {0, 1 << 30, 5}};
    rocshmem_team_t teams[40], extra = WORLD;

    /* One PE's bad arguments fail the split on all. */
    for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++) {
        const int *shape = job.me == 0 ? bad[i] : NULL;

        REQUIRE(rocshmem_team_split_strided(WORLD, shape ? shape[0] : 0, shape ? shape[1] : 1,
                                            shape ? shape[2] : 1, NULL, 0, &extra) != 0,
                true);
        REQUIRE(extra == ROCSHMEM_TEAM_INVALID, true);
    }
    /* So do teams that overlap. */
    if (job.n_pes > 1)
        REQUIRE(rocshmem_team_split_strided(WORLD, 0, 1, job.me ? job.n_pes : 1, NULL, 0, &extra) !=
                    0,
                true);
    REQUIRE(rocshmem_team_split_strided(extra, 0, 1, 1, NULL, 0, &extra) != 0, true);
    for (int i = 0; i < 40; i++)
        teams[i] = split(WORLD, 0, 1, job.n_pes);
    REQUIRE(rocshmem_team_split_strided(WORLD, 0, 1, 1, NULL, 0, &extra) != 0, true);
    rocshmem_team_destroy(teams[20]);
    teams[20] = split(WORLD, job.me, 0, 1);
    REQUIRE(rocshmem_team_n_pes(teams[20]), 1);
    for (int i = 0; i < 40; i++)
        rocshmem_team_destroy(teams[i]);
    rocshmem_team_destroy(WORLD);
    rocshmem_team_destroy(ROCSHMEM_TEAM_SHARED);
    rocshmem_team_sync(WORLD);
}

struct ring {
    struct job job;
    rocshmem_team_t team;
    uint64_t *words;
    int size, rank;
};

enum {
    WORLD_BARRIERS = 8,
    WORLD_BARRIERS_AND_SYNCS = 13, /* the barriers, and then the syncs, which complete no puts */
};

GDA_FN void synchronize_world(int how)
{
    bool first_wave = gda_wave_id() == 0, first = gda_thread_id() == 0;

    if (how == 0 && first)
        rocshmem_barrier_all();
    else if (how == 1 && first_wave)
        rocshmem_barrier_all_wave();
    else if (how == 2)
        rocshmem_barrier_all_wg();
    else if (how == 3 && first)
        rocshmem_barrier();
    else if (how == 4 && first_wave)
        rocshmem_barrier_wave();
    else if (how == 5)
        rocshmem_barrier_wg();
    else if (how == 6)
        rocshmem_wg_barrier_all();
    else if (how == 7)
        rocshmem_ctx_wg_barrier_all(ROCSHMEM_CTX_DEFAULT);
    else if (how == 8 && first)
        rocshmem_sync_all();
    else if (how == 9 && first_wave)
        rocshmem_sync_all_wave();
    else if (how == 10)
        rocshmem_sync_all_wg();
    else if (how == 11)
        rocshmem_wg_sync_all();
    else if (how == 12)
        rocshmem_ctx_wg_sync_all(ROCSHMEM_CTX_DEFAULT);
}

/* In each scope: a put to the next member, by its number in the team, and a barrier. */
GDA_KERNEL(pass_in_team, struct ring, args)
{
    GDA_GROUP_MEMORY(rocshmem_ctx_t, ctx);
    int next = (args.rank + 1) % args.size, last = (args.rank + args.size - 1) % args.size;

    CHECK(rocshmem_wg_team_create_ctx(ROCSHMEM_TEAM_INVALID, 0, ctx) != 0, true);
    CHECK(rocshmem_wg_team_create_ctx(args.team, 0, ctx), 0);
    CHECK(rocshmem_ctx_my_pe(*ctx), args.rank);
    CHECK(rocshmem_ctx_n_pes(*ctx), args.size);
    CHECK(rocshmem_team_my_pe(args.team), args.rank);
    for (int round = 0; round < 12; round++) {
        bool completes = round % 2;

        if (gda_thread_id() == 0) {
            rocshmem_ctx_signal_set(*ctx, args.words, stamp(args.rank, round), next);
            if (!completes)
                rocshmem_ctx_pe_quiet(*ctx, &next, 1);
        }
        if (round % 3 == 0)
            completes ? rocshmem_ctx_barrier_wg(*ctx, args.team)
                      : rocshmem_ctx_sync_wg(*ctx, args.team);
        else if (round % 3 == 1 && gda_wave_id() == 0)
            completes ? rocshmem_ctx_barrier_wave(*ctx, args.team)
                      : rocshmem_ctx_sync_wave(*ctx, args.team);
        else if (round % 3 == 2 && gda_thread_id() == 0)
            completes ? rocshmem_ctx_barrier(*ctx, args.team) : rocshmem_ctx_sync(*ctx, args.team);
        CHECK(rocshmem_signal_fetch_wg(args.words), stamp(last, round));
        CHECK(rocshmem_signal_fetch_wave(args.words), stamp(last, round));
        rocshmem_wg_team_sync(args.team);
    }
    rocshmem_wg_ctx_destroy(ctx);

    for (int how = 0; how < WORLD_BARRIERS_AND_SYNCS && args.size == args.job.n_pes; how++) {
        if (gda_thread_id() == 0) {
            rocshmem_signal_set(args.words + 1 + how, stamp(args.job.me, how), args.job.right);
            if (how >= WORLD_BARRIERS)
                rocshmem_pe_quiet(&args.job.right, 1);
        }
        synchronize_world(how);
        CHECK(rocshmem_signal_fetch_wg(args.words + 1 + how), stamp(args.job.left, how));
    }
}

/* The second team reuses the first one's slot, in which members left different barrier counts. */
static void contexts_and_barriers(void)
{
    struct ring args = {job, NULL, (uint64_t *)allocate((size_t)8 * (1 + WORLD_BARRIERS_AND_SYNCS)),
                        0, 0};

    for (int skip = job.n_pes > 1; skip >= 0; skip--) {
        args.size = job.n_pes - skip;
        args.rank = job.n_pes - 1 - job.me;
        args.team = split(WORLD, job.n_pes - 1, -1, args.size);
        if (args.team) {
            REQUIRE_OK(gda_launch(&pass_in_team, gda_grid(1, 70), &args));
            await_kernels();
            rocshmem_team_barrier(args.team);
            rocshmem_uint64_p(
                args.words, 77,
                rocshmem_team_translate_pe(args.team, (args.rank + 1) % args.size, WORLD));
            rocshmem_team_barrier(args.team);
            REQUIRE(read_word(args.words), 77);
        }
        rocshmem_team_destroy(args.team);
    }
    rocshmem_free(args.words);
}

enum {
    LONG_WORDS = 40000, /* shared among work-groups */
};

struct buffers {
    uint64_t source[LONG_WORDS], put[LONG_WORDS], got[LONG_WORDS], signalled[LONG_WORDS];
    uint64_t few[3], swapped[64], spread[5], sums[5], signal, set_then_added;
};

static void enqueue_everything(struct buffers *at, rocshmem_team_t team, uint64_t pass,
                               gda_stream stream)
{
    rocshmem_barrier_all_on_stream(stream);
    rocshmem_putmem_on_stream(at->put, at->source, sizeof(at->put), job.right, stream);
    rocshmem_putmem_on_stream(NULL, NULL, 0, job.right, stream);
    rocshmem_getmem_on_stream(at->got, at->source, sizeof(at->got), job.right, stream);
    rocshmem_quiet_on_stream(stream);
    rocshmem_putmem_signal_on_stream(at->signalled, at->source, sizeof(at->signalled), &at->signal,
                                     1, ROCSHMEM_SIGNAL_ADD, job.right, stream);
    rocshmem_putmem_signal_on_stream(at->few, at->source, sizeof(at->few), &at->signal, 1,
                                     ROCSHMEM_SIGNAL_ADD, job.right, stream);
    rocshmem_signal_wait_until_on_stream(&at->signal, ROCSHMEM_CMP_GE, 2 * pass, stream);
    rocshmem_signal_set_on_stream(&at->set_then_added, 40, job.right, stream);
    rocshmem_signal_add_on_stream(&at->set_then_added, 2, job.right, stream);
    rocshmem_signal_wait_until_on_stream(&at->set_then_added, ROCSHMEM_CMP_EQ, 42, stream);
    rocshmem_alltoallmem_on_stream(WORLD, at->swapped, at->source, 8, stream);
    rocshmem_team_sync_on_stream(team, stream);
    rocshmem_broadcastmem_on_stream(team, at->spread, at->source, sizeof(at->spread), 0, stream);
    REQUIRE_OK(rocshmem_ctx_uint64_xor_reduce_on_stream(ROCSHMEM_CTX_DEFAULT, team, at->sums,
                                                        at->source, 5, stream));
    rocshmem_barrier_on_stream(team, stream);
    rocshmem_sync_all_on_stream(stream);
}

/* On a GPU the second and third passes replay one graph. */
static void stream_calls(void)
{
    struct buffers *at = (struct buffers *)allocate(sizeof(*at)),
                   *seen = (struct buffers *)calloc(1, sizeof(*at));
    rocshmem_team_t back = split(WORLD, job.n_pes - 1, -1, job.n_pes);
    gda_stream stream;

    REQUIRE(job.n_pes <= 64, true);
    REQUIRE_OK(gda_stream_create(&stream));
#if GDA_GPU_COMPILER
    GDA_RUNTIME(Graph_t) graph;
    GDA_RUNTIME(GraphExec_t) replay;
    auto native = (GDA_RUNTIME(Stream_t))stream;

    REQUIRE_OK(GDA_RUNTIME(StreamBeginCapture)(native, GDA_RUNTIME(StreamCaptureModeGlobal)));
    enqueue_everything(at, back, 2, stream);
    REQUIRE_OK(GDA_RUNTIME(StreamEndCapture)(native, &graph));
    REQUIRE_OK(GDA_RUNTIME(GraphInstantiate)(&replay, graph, nullptr, nullptr, 0));
#endif
    for (uint64_t pass = 1; pass <= 3; pass++) {
        size_t salt = pass * LONG_WORDS;

        for (size_t i = 0; i < LONG_WORDS; i++)
            seen->source[i] = stamp(job.me, salt + i);
        REQUIRE_OK(gda_memcpy(at->source, seen->source, sizeof(at->source)));
#if GDA_GPU_COMPILER
        if (pass > 1)
            REQUIRE_OK(GDA_RUNTIME(GraphLaunch)(replay, native));
        else
#endif
            enqueue_everything(at, back, pass, stream);
        REQUIRE_OK(gda_stream_synchronize(stream));
        REQUIRE_OK(gda_memcpy(seen, at, sizeof(*at)));
        REQUIRE(seen->signal, 2 * pass);
        REQUIRE(seen->set_then_added, 42);
        REQUIRE(seen->few[2], stamp(job.left, salt + 2));
        for (size_t i = 0; i < LONG_WORDS; i++) {
            REQUIRE(seen->put[i], stamp(job.left, salt + i));
            REQUIRE(seen->signalled[i], stamp(job.left, salt + i));
            REQUIRE(seen->got[i], stamp(job.right, salt + i));
        }
        for (int pe = 0; pe < job.n_pes; pe++) {
            REQUIRE(seen->swapped[pe], stamp(pe, salt + (size_t)job.me));
            seen->sums[4] ^= stamp(pe, salt + 4);
        }
        REQUIRE(seen->sums[4], 0);
        REQUIRE(seen->spread[4], stamp(job.n_pes - 1, salt + 4));
    }
    REQUIRE_OK(gda_stream_destroy(stream));
    rocshmem_team_destroy(back);
    rocshmem_free(at);
    free(seen);
}

static void registered_buffers(void)
{
    enum {
        BYTES = 2 << 20
    };
    uint64_t *local, *shared, *word = (uint64_t *)allocate(32),
                              mine[4] = {0, 0, 0, stamp(job.me, 1)};

    REQUIRE_OK(gda_device_malloc(BYTES, (void **)&local));
    REQUIRE_OK(gda_device_malloc(BYTES, (void **)&shared));
    REQUIRE_OK(gda_memcpy(local, mine, sizeof(mine)));
    REQUIRE_OK(rocshmem_buffer_register(local, BYTES));
    REQUIRE(rocshmem_buffer_register_symmetric(shared, BYTES) == shared, true);
    rocshmem_putmem_on_stream(shared, local, sizeof(mine), job.right, NULL);
    rocshmem_barrier_all_on_stream(NULL);
    rocshmem_getmem_on_stream(word, shared, sizeof(mine), job.left, NULL);
    REQUIRE(read_word(shared + 3), stamp(job.left, 1));
    REQUIRE(read_word(word + 3), stamp((job.left + job.n_pes - 1) % job.n_pes, 1));
    REQUIRE_OK(rocshmem_buffer_unregister_symmetric(shared));
    REQUIRE_OK(rocshmem_buffer_unregister(local));
    REQUIRE_OK(rocshmem_buffer_register(local, BYTES));
    rocshmem_buffer_unregister_all();
    REQUIRE(rocshmem_buffer_unregister(local), ROCSHMEM_ERROR);
    REQUIRE_OK(gda_device_free(local));
    REQUIRE_OK(gda_device_free(shared));
    rocshmem_free(word);
}

static void allocation_and_host_contexts(void)
{
    uint64_t *words = (uint64_t *)rocshmem_align(1 << 16, 2 * sizeof(*words));
    rocshmem_ctx_t ctx;

    REQUIRE(words && (uintptr_t)words % (1 << 16) == 0, true);
    REQUIRE(!rocshmem_align(24, 8) && !rocshmem_calloc(0, 8) && !rocshmem_calloc(SIZE_MAX, 2),
            true);
    REQUIRE_OK(rocshmem_ctx_create(ROCSHMEM_CTX_SERIALIZED, &ctx));
    rocshmem_ctx_uint64_atomic_set(ctx, words, 1, job.right);
    rocshmem_ctx_fence(ctx);
    rocshmem_ctx_uint64_p(ctx, words, stamp(job.me, 0), job.right);
    rocshmem_ctx_quiet(ctx);
    rocshmem_sync_all();
    REQUIRE(read_word(words), stamp(job.left, 0));

    /* Destroying a context completes its puts. */
    rocshmem_ctx_uint64_put_nbi(ctx, words + 1, words, 1, job.left);
    rocshmem_ctx_destroy(ctx);
    rocshmem_sync_all();
    REQUIRE(read_word(words + 1), stamp(job.me, 0));
    rocshmem_free(words);
}

static void host_collectives(void)
{
    long *words = (long *)allocate(4 * sizeof(long)), mine[64], sum, root = 100 + job.me;
    int last = job.n_pes - 1;

    for (int i = 0; i < 64; i++)
        mine[i] = i + job.me;
    REQUIRE_OK(rocshmem_ctx_long_sum_reduce(ROCSHMEM_CTX_DEFAULT, WORLD, &sum, mine, 1));
    REQUIRE(sum, job.n_pes * last / 2);
    REQUIRE_OK(rocshmem_ctx_long_max_reduce_scatter(ROCSHMEM_CTX_DEFAULT, WORLD, &sum, mine, 1));
    REQUIRE(sum, job.me + last);
    rocshmem_ctx_long_broadcast(ROCSHMEM_CTX_DEFAULT, WORLD, &root, &root, 1, last);
    REQUIRE(root, 100 + last);
    rocshmem_ctx_broadcastmem_active_set(ROCSHMEM_CTX_DEFAULT, words, &mine[9], sizeof(long), last,
                                         0, 0, job.n_pes, words + 1);
    REQUIRE(read_word(words), job.me == last ? 0 : 9 + last);
    REQUIRE(read_word(words + 1), ROCSHMEM_SYNC_VALUE);
    rocshmem_free(words);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(numbering),
        CASE(bad_splits_and_the_limit),
        CASE(contexts_and_barriers),
        CASE(stream_calls),
        CASE(registered_buffers),
        CASE(host_collectives),
        CASE(allocation_and_host_contexts),
    };

    return RUN_CASES(cases);
}
