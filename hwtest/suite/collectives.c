/* The data collectives, in kernels and on the host, against a model on the host. */
#include "harness.h"

enum routine {
    BROADCAST,
    FCOLLECT,
    ALLTOALL,
    REDUCE, /* and one more for each gda_reduce_op */
};

enum {
    SCATTER = REDUCE + 7,
    ROUTINES = SCATTER + 7,
};

#define ALL_TYPES(X) GDA_ROC_TYPES(X) X(mem, void, GDA_UNSIGNED)
#define TYPE_ID(name, type, kind) TYPE_##name,
#define TYPE_FACTS(name, type, kind) {#name, kind, gda_##name##_size},

enum {
    gda_mem_size = 1
};
enum {
    ALL_TYPES(TYPE_ID) TYPES
};

static const struct facts {
    const char *name;
    gda_word_type kind;
    size_t size;
} types[] = {ALL_TYPES(TYPE_FACTS)};

struct step {
    int type, routine, count, root;
    gda_scope scope;
    char *to, *from;
};

#define NUMERIC_REDUCTIONS(X, name, type)                                                          \
    X(name##_sum, type, GDA_REDUCE_SUM)                                                            \
    X(name##_max, type, GDA_REDUCE_MAX)                                                            \
    X(name##_min, type, GDA_REDUCE_MIN)                                                            \
    X(name##_prod, type, GDA_REDUCE_PROD)

#define BITWISE_REDUCTIONS(X, name, type)                                                          \
    X(name##_and, type, GDA_REDUCE_AND)                                                            \
    X(name##_or, type, GDA_REDUCE_OR)                                                              \
    X(name##_xor, type, GDA_REDUCE_XOR)

#define WITH(type) ctx, team, (type *)step.to, (const type *)step.from, step.count

#define CALL_COPIES(type, broadcast, fcollect, alltoall, wave, wg)                                 \
    if (step.routine == BROADCAST && step.scope == GDA_GROUP)                                      \
        rocshmem_ctx_##broadcast##wg(WITH(type), step.root);                                       \
    else if (step.routine == FCOLLECT && step.scope == GDA_GROUP)                                  \
        rocshmem_ctx_##fcollect##wg(WITH(type));                                                   \
    else if (step.routine == ALLTOALL && step.scope == GDA_GROUP)                                  \
        rocshmem_ctx_##alltoall##wg(WITH(type));                                                   \
    else if (step.routine == BROADCAST)                                                            \
        return rocshmem_ctx_##broadcast##wave(WITH(type), step.root);                              \
    else if (step.routine == FCOLLECT)                                                             \
        return rocshmem_ctx_##fcollect##wave(WITH(type));                                          \
    else                                                                                           \
        return rocshmem_ctx_##alltoall##wave(WITH(type));                                          \
    return 0;

#define CALL_REDUCTION(stem, type, op)                                                             \
    if (step.routine == REDUCE + (op))                                                             \
        return step.scope == GDA_GROUP ? rocshmem_ctx_##stem##_reduce_wg(WITH(type))               \
                                       : rocshmem_ctx_##stem##_reduce_wave(WITH(type));            \
    if (step.routine == SCATTER + (op))                                                            \
        return step.scope == GDA_GROUP ? rocshmem_ctx_##stem##_reduce_scatter_wg(WITH(type))       \
                                       : rocshmem_ctx_##stem##_reduce_scatter_wave(WITH(type));

#define CALL_ANY(name, type, kind)                                                                 \
    case TYPE_##name:                                                                              \
        NUMERIC_REDUCTIONS(CALL_REDUCTION, name, type)                                             \
        if (step.routine >= REDUCE)                                                                \
            break;                                                                                 \
        CALL_COPIES(type, name##_broadcast, name##_fcollect, name##_alltoall, _wave, _wg)

#define CALL_BITWISE(name, type, kind)                                                             \
    case TYPE_##name:                                                                              \
        BITWISE_REDUCTIONS(CALL_REDUCTION, name, type)                                             \
        break;

/* On the host a wave or a work-group is the calling thread. */
GDA_SHARED_FN int call(rocshmem_ctx_t ctx, rocshmem_team_t team, struct step step)
{
    switch (step.type) {
        GDA_ROC_TYPES(CALL_ANY)
    default:
        CALL_COPIES(void, broadcastmem, fcollectmem, alltoallmem, _wave, _wg)
    }
    switch (step.type) {
        GDA_INTEGER_TYPES(CALL_BITWISE)
    default:
        break;
    }
    return -1;
}

#define CALL_UNSCOPED_REDUCTION(stem, type, op)                                                    \
    if (step.routine == REDUCE + (op))                                                             \
        return step.scope == GDA_GROUP ? rocshmem_ctx_##stem##_reduce_on_stream(WITH(type), NULL)  \
                                       : rocshmem_ctx_##stem##_reduce(WITH(type));                 \
    if (step.routine == SCATTER + (op))                                                            \
        return step.scope == GDA_GROUP                                                             \
                   ? rocshmem_ctx_##stem##_reduce_scatter_on_stream(WITH(type), NULL)              \
                   : rocshmem_ctx_##stem##_reduce_scatter(WITH(type));

#define CALL_UNSCOPED_ANY(name, type, kind)                                                        \
    case TYPE_##name:                                                                              \
        NUMERIC_REDUCTIONS(CALL_UNSCOPED_REDUCTION, name, type)                                    \
        if (step.routine != BROADCAST)                                                             \
            break;                                                                                 \
        rocshmem_ctx_##name##_broadcast(WITH(type), step.root);                                    \
        return 0;

#define CALL_UNSCOPED_BITWISE(name, type, kind)                                                    \
    case TYPE_##name:                                                                              \
        BITWISE_REDUCTIONS(CALL_UNSCOPED_REDUCTION, name, type)                                    \
        break;

/*
 * Calls the host routine without a scope suffix, if there is one. A work-group's reduction, or its
 * copy of bytes, is run on a stream instead.
 */
static int call_unscoped(rocshmem_ctx_t ctx, rocshmem_team_t team, struct step step)
{
    if (step.type == TYPE_mem && step.scope == GDA_GROUP) {
        if (step.routine == BROADCAST)
            rocshmem_broadcastmem_on_stream(team, step.to, step.from, (size_t)step.count, step.root,
                                            NULL);
        else if (step.routine == FCOLLECT)
            rocshmem_fcollectmem_on_stream(team, step.to, step.from, (size_t)step.count, NULL);
        else
            rocshmem_alltoallmem_on_stream(team, step.to, step.from, (size_t)step.count, NULL);
        return 0;
    }
    switch (step.type) {
        GDA_ROC_TYPES(CALL_UNSCOPED_ANY)
    default:
        break;
    }
    switch (step.type) {
        GDA_INTEGER_TYPES(CALL_UNSCOPED_BITWISE)
    default:
        break;
    }
    return call(ctx, team, step);
}

enum {
    MAX_STEPS = 2 * ROUTINES,
    THREADS = 70, /* a short last wave */
    GUARD = 0xa5,
};

struct plan {
    struct job job;
    rocshmem_team_t team;
    int count;
    struct step steps[MAX_STEPS];
};

/* Runs the plan's collectives back to back, with no barrier between them. */
GDA_KERNEL(follow_plan, struct plan, args)
{
    for (int i = 0; i < args.count; i++) {
        if (args.steps[i].scope == GDA_GROUP || gda_wave_id() == 0)
            CHECK(call(ROCSHMEM_CTX_DEFAULT, args.team, args.steps[i]), 0);
    }
}

static bool is_integer(int type)
{
    return types[type].kind == GDA_SIGNED || types[type].kind == GDA_UNSIGNED;
}

/* For zero and normal numbers that the type holds exactly. */
static uint64_t encode(int type, double value)
{
    uint64_t wide = gda_double_bits(value), narrow = gda_float_bits((float)value);

    if (types[type].kind == GDA_HALF)
        return value == 0 ? 0 : (wide >> 63 << 15) | ((wide >> 42 & 0x1fffff) - (1008 << 10));
    return types[type].size == 8 ? wide : types[type].size == 4 ? narrow : narrow >> 16;
}

/* Sums and products of eight of these are exact even in bfloat16. */
static double real_at(int pe, size_t index)
{
    static const double reals[] = {-2, -1, -0.5, 0.5, 1, 2};

    return reals[stamp(pe, index) % 6];
}

static uint64_t element_at(int type, int pe, size_t index)
{
    return is_integer(type) ? stamp(pe, index) : encode(type, real_at(pe, index));
}

static uint64_t reduced_at(int type, int op, const int *pes, int members, size_t index)
{
    unsigned spare = 64 - 8 * (unsigned)types[type].size;
    uint64_t sum = stamp(pes[0], index);
    double real = real_at(pes[0], index);

    for (int rank = 1; rank < members; rank++) {
        uint64_t next = stamp(pes[rank], index);
        double other = real_at(pes[rank], index);
        bool more = types[type].kind == GDA_SIGNED
                        ? (int64_t)(next << spare) > (int64_t)(sum << spare)
                        : next << spare > sum << spare;
        uint64_t sums[] = {sum + next, more ? next : sum, more ? sum : next, sum * next,
                           sum & next, sum | next,        sum ^ next};
        double reals[] = {real + other, other > real ? other : real, other < real ? other : real,
                          real * other};

        sum = sums[op];
        real = reals[op % 4];
    }
    return is_integer(type) ? sum : encode(type, real);
}

static size_t given(const struct step *step, int members)
{
    return (size_t)step->count *
           (step->routine == ALLTOALL || step->routine >= SCATTER ? members : 1);
}

static size_t taken(const struct step *step, int members)
{
    return (size_t)step->count *
           (step->routine == ALLTOALL || step->routine == FCOLLECT ? members : 1);
}

static uint64_t expected_at(const struct step *step, const int *pes, int members, int me, size_t i)
{
    size_t count = (size_t)step->count;

    if (step->routine == BROADCAST)
        return element_at(step->type, pes[step->root], i);
    if (step->routine < REDUCE)
        return element_at(step->type, pes[i / count],
                          i % count + (step->routine == ALLTOALL ? me * count : 0));
    return reduced_at(step->type, (step->routine - REDUCE) % 7, pes, members,
                      i + (step->routine >= SCATTER ? me * count : 0));
}

struct trial {
    rocshmem_team_t team;
    int type, count;
    size_t skew;     /* misaligns both buffers, in elements */
    unsigned which;  /* a bit for each routine */
    unsigned scopes; /* a bit for each */
    bool in_place, unregistered, on_host, unscoped;
};

enum {
    ARENA = 24 << 20,
    EVERY_ROUTINE = (1 << ROUTINES) - 1,
    EACH_PATTERN = 1 << BROADCAST | 1 << FCOLLECT | 1 << ALLTOALL | 1 << REDUCE | 1 << SCATTER,
    WAVE = 1 << GDA_WAVE,
    GROUP = 1 << GDA_GROUP,
};

static char *arena, *private_arena;

static bool is_offered(int type, int routine)
{
    return routine < REDUCE ||
           (type != TYPE_mem && (is_integer(type) || (routine - REDUCE) % 7 < GDA_REDUCE_AND));
}

/* Gives each step buffers of its own, with room between them. Returns the bytes used. */
static size_t lay_out_plan(struct plan *plan, const struct trial *trial, int members, char *base)
{
    size_t size = types[trial->type].size, used = 0;

    for (int i = 0; i < MAX_STEPS; i++) {
        struct step step = {trial->type,
                            i / 2,
                            trial->count,
                            (trial->type + i) % members,
                            i % 2 ? GDA_GROUP : GDA_WAVE,
                            NULL,
                            NULL};

        if (!(trial->which >> step.routine & 1) || !(trial->scopes >> step.scope & 1) ||
            !is_offered(step.type, step.routine))
            continue;
        step.from = base + used + trial->skew * size;
        used += (given(&step, members) * size + 63) / 32 * 32;
        step.to = trial->in_place ? step.from : base + used + trial->skew * size;
        used += (taken(&step, members) * size + 63) / 32 * 32;
        plan->steps[plan->count++] = step;
    }
    REQUIRE(used <= ARENA, true);
    return used;
}

/* Every byte of the buffers, and between them, must end as the model says. */
static void run_trial(struct trial trial)
{
    int members = rocshmem_team_n_pes(trial.team), me = rocshmem_team_my_pe(trial.team), pes[64];
    char *base = trial.unregistered ? private_arena : arena, *model, *seen;
    size_t size = types[trial.type].size, bytes;
    struct plan plan;

    memset(&plan, 0, sizeof(plan));
    plan.job = job;
    plan.team = trial.team;
    REQUIRE(members > 0 && members <= 64, true);
    for (int rank = 0; rank < members; rank++)
        pes[rank] = rocshmem_team_translate_pe(trial.team, rank, ROCSHMEM_TEAM_WORLD);
    bytes = lay_out_plan(&plan, &trial, members, base);
    model = (char *)malloc(2 * bytes + 1);
    seen = model + bytes;
    memset(model, GUARD, bytes);
    for (const struct step *step = plan.steps; step < plan.steps + plan.count; step++)
        for (size_t i = 0; i < given(step, members); i++) {
            uint64_t bits = element_at(step->type, job.me, i);

            memcpy(model + (step->from - base) + i * size, &bits, size);
        }
    REQUIRE_OK(gda_memcpy(base, model, bytes));

    if (!trial.on_host)
        REQUIRE_OK(gda_launch(&follow_plan, gda_grid(1, THREADS), &plan));
    for (const struct step *step = plan.steps; step < plan.steps + plan.count; step++) {
        if (trial.unscoped) {
            REQUIRE(call_unscoped(ROCSHMEM_CTX_DEFAULT, trial.team, *step), 0);
            REQUIRE_OK(gda_device_synchronize());
        } else if (trial.on_host) {
            REQUIRE(call(ROCSHMEM_CTX_DEFAULT, trial.team, *step), 0);
        }
        for (size_t i = 0; i < taken(step, members); i++) {
            uint64_t bits = expected_at(step, pes, members, me, i);

            memcpy(model + (step->to - base) + i * size, &bits, size);
        }
    }
    await_kernels();
    REQUIRE_OK(gda_memcpy(seen, base, bytes));
    for (size_t i = 0; i < bytes; i++) {
        const struct step *step = plan.steps + plan.count - 1;

        if (seen[i] == model[i])
            continue;
        while (step > plan.steps && step->from > base + i)
            step--;
        fprintf(stderr, "routine %d in scope %d on %d of %s: byte %td of the destination\n",
                step->routine, step->scope, step->count, types[step->type].name,
                base + i - step->to);
        REQUIRE((uint8_t)seen[i], (uint8_t)model[i]);
    }
    free(model);
}

static struct trial trial_of(int type, int count, unsigned which, unsigned scopes)
{
    struct trial trial = {
        ROCSHMEM_TEAM_WORLD, type, count, 0, which, scopes, false, false, false, false};

    if (!arena) {
        arena = (char *)allocate(ARENA);
        REQUIRE_OK(gda_device_malloc(ARENA, (void **)&private_arena));
    }
    return trial;
}

static void every_type(void)
{
    for (int type = 0; type < TYPES; type++) {
        struct trial trial = trial_of(type, 5 + type, EVERY_ROUTINE, WAVE | GROUP);

        trial.skew = (size_t)type % 2;
        run_trial(trial);
        trial.on_host = trial.unscoped = true;
        run_trial(trial);
    }
}

/* Sizes that take zero, one or several rounds through the team's inbox, or bypass it. */
static void sizes(void)
{
    int large = 70000 / job.n_pes + 3;

    for (int on_host = 0; on_host < 2; on_host++) {
        struct trial trials[] = {
            trial_of(TYPE_int, 0, EACH_PATTERN, WAVE | GROUP),
            trial_of(TYPE_float, 1024, EACH_PATTERN, GROUP),
            trial_of(TYPE_float, large, EACH_PATTERN, GROUP),
            trial_of(TYPE_uint8, 2 * large, EACH_PATTERN, WAVE),
            trial_of(TYPE_double, large / 2, 1 << REDUCE, WAVE),
        };

        trials[3].skew = 3;
        for (size_t i = 0; i < sizeof(trials) / sizeof(*trials); i++) {
            trials[i].on_host = on_host;
            run_trial(trials[i]);
        }
    }
}

static void in_place_and_unregistered(void)
{
    for (int i = 0; i < 8; i++) {
        int count = i & 1 ? 20000 / job.n_pes : 9;
        struct trial trial = trial_of(TYPE_int, count, EACH_PATTERN, WAVE | GROUP);

        trial.in_place = i & 2;
        trial.unregistered = !trial.in_place;
        trial.on_host = i & 4;
        run_trial(trial);
    }
}

/*
 * All call on streams but the last PE, then all, then only the first. Long collectives take
 * channels only the second time, and must leave both those and the team's slot in step.
 */
static void kernels_meet_streams(void)
{
    for (int i = 0; i < 9; i++) {
        int bytes = i < 3 ? 40 : 66000 / job.n_pes + 1000;
        struct trial trials[] = {
            trial_of(TYPE_mem, bytes, EACH_PATTERN, GROUP),
            trial_of(TYPE_int, i < 3 ? 10 : 16500, 1 << REDUCE, GROUP),
            trial_of(TYPE_int, bytes / 4, 1 << SCATTER, GROUP),
        };

        for (size_t k = 0; k < sizeof(trials) / sizeof(*trials); k++) {
            trials[k].on_host = trials[k].unscoped =
                i % 3 == 1 || (i % 3 ? job.me == 0 : job.right != 0);
            trials[k].unregistered = i >= 6;
            run_trial(trials[k]);
        }
    }
}

/* 4096 + 1 + ... + 1 - 4096. A sum that is rounded to 16 bits at each step loses the ones. */
static void float_accumulation(void)
{
    double mine = job.me == 0 ? 4096 : job.right == 0 ? -4096 : 1;

    for (int i = 0; i < 8 && job.n_pes > 2; i++) {
        int type = i & 1 ? TYPE_half : TYPE_bfloat16, count = i & 2 ? 20000 : 5;
        struct plan plan = {job,
                            trial_of(type, 0, 0, 0).team,
                            1,
                            {{type, REDUCE, count, 0, GDA_GROUP, NULL, NULL}}};
        uint16_t *values = (uint16_t *)malloc(2 * (size_t)count);

        plan.steps[0].to = plan.steps[0].from = arena;
        for (int k = 0; k < count; k++)
            values[k] = (uint16_t)encode(type, mine);
        REQUIRE_OK(gda_memcpy(arena, values, 2 * (size_t)count));
        if (i & 4)
            REQUIRE(call(ROCSHMEM_CTX_DEFAULT, plan.team, plan.steps[0]), 0);
        else
            run(&follow_plan, 1, THREADS, &plan);
        REQUIRE_OK(gda_memcpy(values, arena, 2 * (size_t)count));
        for (int k = 0; k < count; k++)
            REQUIRE(values[k], encode(type, job.n_pes - 2));
        free(values);
    }
}

/* The odd and the even PEs, each in falling order, then the PEs of this host. */
static void on_teams(void)
{
    int size = (job.n_pes + 1 - job.me % 2) / 2;
    struct trial trial = trial_of(TYPE_long, 0, EACH_PATTERN, GROUP);
    rocshmem_team_t team;

    REQUIRE_OK(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, job.me % 2 + 2 * (size - 1), -2,
                                           size, NULL, 0, &team));
    for (int i = 0; i < 5; i++) {
        trial.team = i < 4 ? team : ROCSHMEM_TEAM_SHARED;
        trial.count = i % 2 ? 9000 : 7;
        trial.on_host = i & 2;
        run_trial(trial);
    }
    rocshmem_team_destroy(team);
}

enum {
    CROWD = 3,
    LONG_WORDS = 4200, /* beyond one round in any team of two or more */
};

struct concurrent_teams {
    struct job job;
    rocshmem_team_t teams[CROWD];
    uint64_t *words;
    int rounds, words_each;
};

/* Each work-group has a team and a context, and rewrites the same buffers for call after call. */
GDA_KERNEL(reuse_buffers, struct concurrent_teams, args)
{
    GDA_GROUP_MEMORY(rocshmem_ctx_t, ctx);
    rocshmem_team_t team = args.teams[gda_group_id()];
    size_t n = (size_t)args.job.n_pes, me = (size_t)args.job.me;
    uint64_t *from = args.words + gda_group_id() * 2 * n * LONG_WORDS, *to = from + n * LONG_WORDS;

    CHECK(rocshmem_wg_team_create_ctx(team, 0, ctx), 0);
    for (int round = 0; round < args.rounds; round++) {
        size_t count = round % 5 < 3 ? 1 + (size_t)round % 7 : (size_t)args.words_each;
        size_t salt = ((size_t)round * CROWD + gda_group_id()) << 20;
        int root = round / 6 % (int)n, kind = round % 3;

        for (size_t i = gda_thread_id(); i < n * count; i += gda_group_size())
            from[i] = salt + i * n + me;
        if (kind == 0)
            rocshmem_ctx_uint64_alltoall_wg(*ctx, team, to, from, (int)count);
        else if (kind == 1)
            rocshmem_ctx_uint64_wg_broadcast(*ctx, team, to, from, (int)count, root);
        else
            CHECK(rocshmem_ctx_uint64_max_wg_reduce(*ctx, team, to, from, (int)count), 0);
        for (size_t i = gda_thread_id(); i < (kind ? 1 : n) * count; i += gda_group_size())
            CHECK(to[i], salt + (kind == 0 ? (me * count + i % count) * n + i / count
                                           : i * n + (kind == 1 ? (size_t)root : n - 1)));
    }
    rocshmem_wg_ctx_destroy(ctx);
}

static void teams_at_once(void)
{
    bool mapped = rocshmem_team_n_pes(ROCSHMEM_TEAM_SHARED) == job.n_pes;
    struct concurrent_teams args = {job, {NULL}, NULL, 15, LONG_WORDS};

    args.words = (uint64_t *)allocate((size_t)job.n_pes * CROWD * 2 * LONG_WORDS * 8);
    for (int i = 0; i < CROWD; i++)
        REQUIRE_OK(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, job.n_pes, NULL, 0,
                                               &args.teams[i]));
    run(&reuse_buffers, CROWD, THREADS, &args);

    /* Enough rounds for the flags in the team's inbox to wrap. */
    args.rounds = 2100;
    args.words_each = 20;
    if (mapped && job.n_pes == 2)
        run(&reuse_buffers, 1, 3, &args);
    for (int i = 0; i < CROWD; i++)
        rocshmem_team_destroy(args.teams[i]);
    rocshmem_free(args.words);
}

struct ragged {
    struct job job;
    int type;
    char *to, *from;
    size_t *tables; /* of dest counts, dest offsets, source counts and source offsets */
};

#define CALL_ALLTOALLV(name, element, kind)                                                        \
    case TYPE_##name:                                                                              \
        rocshmem_##name##_alltoallv_wg(ROCSHMEM_TEAM_WORLD, (element *)args.to, args.tables,       \
                                       args.tables + n, (element *)args.from, args.tables + 2 * n, \
                                       args.tables + 3 * n);                                       \
        break;

GDA_KERNEL(exchange_ragged, struct ragged, args)
{
    size_t n = (size_t)args.job.n_pes;

    switch (args.type) {
        GDA_ROC_TYPES(CALL_ALLTOALLV)
    default:
        CHECK(args.type, 0);
    }
}

/*
 * Some pairs exchange nothing. Offsets decrease with the sender's number, and differ between PEs.
 */
static void alltoallv(void)
{
    enum {
        ROOM = 16,
        MOST = 64 * ROOM * 8
    };
    size_t n = (size_t)job.n_pes, me = (size_t)job.me, tables[4 * 64], bytes = n * ROOM * 8;
    struct ragged args = {job, 0, (char *)allocate(bytes), (char *)allocate(bytes), NULL};
    char from[MOST], model[MOST], seen[MOST];

    REQUIRE(n <= 64, true);
    REQUIRE_OK(gda_device_malloc(sizeof(tables), (void **)&args.tables));
    for (; args.type < TYPE_mem; args.type++) {
        size_t size = types[args.type].size;

        memset(model, GUARD, bytes);
        REQUIRE_OK(gda_memcpy(args.to, model, bytes));
        for (size_t pe = 0; pe < n; pe++) {
            tables[pe] = (pe + 2 * me + (size_t)args.type) % 5 * 3;
            tables[n + pe] = (n - 1 - pe) * ROOM + me % 4;
            tables[2 * n + pe] = (me + 2 * pe + (size_t)args.type) % 5 * 3;
            tables[3 * n + pe] = pe * ROOM + 1;
            for (size_t i = 0; i < tables[pe] * size; i++)
                model[tables[n + pe] * size + i] = (char)stamp((int)pe, (me * ROOM + 1) * size + i);
        }
        for (size_t i = 0; i < bytes; i++)
            from[i] = (char)stamp(job.me, i);
        REQUIRE_OK(gda_memcpy(args.from, from, bytes));
        REQUIRE_OK(gda_memcpy(args.tables, tables, sizeof(tables)));
        REQUIRE_OK(gda_launch(&exchange_ragged, gda_grid(1, THREADS), &args));
        await_kernels();
        REQUIRE_OK(gda_memcpy(seen, args.to, bytes));
        REQUIRE(memcmp(seen, model, bytes), 0);
    }
    REQUIRE_OK(gda_device_free(args.tables));
    rocshmem_free(args.to);
    rocshmem_free(args.from);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(every_type),
        CASE(sizes),
        CASE(in_place_and_unregistered),
        CASE(on_teams),
        CASE(teams_at_once),
        CASE(alltoallv),
        CASE(float_accumulation),
        CASE(kernels_meet_streams),
    };

    return RUN_CASES(cases);
}
