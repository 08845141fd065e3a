/* Runs a batch of collectives back to back on a stream, and checks every byte in and around them.
 */
#ifndef HWTEST_STREAMS_TRIALS_H
#define HWTEST_STREAMS_TRIALS_H

#include "model.h"

enum {
    ARENA_BYTES = 40 << 20,
    GUARD_BYTES = 256,
    GUARD = 0xa5,
    MAX_TRIALS = 80,
    MAX_MEMBERS = 16,
};

enum place {
    HEAP,
    PRIVATE,
    REGISTERED,
    SAME_START, /* for a source, in place */
    OWN_BLOCK,  /* likewise, where the smaller buffer is this PE's block of the larger */
};

enum {
    PLACES = REGISTERED + 1,
};

struct trial {
    gda_team team;
    gda_pattern pattern;
    gda_datatype type;
    gda_reduce_op op;
    size_t count;
    enum place to_place, from_place;
    size_t skew; /* misaligns both buffers, in elements */
    gda_stream stream;

    /* Set by add_trial. */
    size_t to, from; /* offsets in the arenas */
    bool in_place;
    int root;
};

static gda_world *world;

static struct arena {
    char *base, *model, *seen;
    size_t used;
} arenas[PLACES];

static struct trial trials[MAX_TRIALS];
static size_t trial_count;
static uint64_t salt;

static void use_default_world(void)
{
    if (world)
        return;
    world = rocshmem_gda_world();
    for (int place = HEAP; place < PLACES; place++) {
        void *base;

        REQUIRE_OK(place == HEAP ? gda_malloc(world, ARENA_BYTES, &base)
                                 : gda_device_malloc(ARENA_BYTES, &base));
        arenas[place].base = (char *)base;
        arenas[place].model = (char *)malloc(ARENA_BYTES);
        arenas[place].seen = (char *)malloc(ARENA_BYTES);
    }
    REQUIRE(rocshmem_buffer_register_symmetric(arenas[REGISTERED].base, ARENA_BYTES) != NULL, true);
}

static struct trial trial_of(gda_pattern pattern, gda_datatype type, size_t count)
{
    struct trial trial;

    use_default_world();
    memset(&trial, 0, sizeof(trial));
    trial.team = GDA_TEAM_WORLD;
    trial.pattern = pattern;
    trial.type = type;
    trial.count = count;
    return trial;
}

static size_t elements(const struct trial *trial, bool of_all)
{
    return trial->count * (of_all ? (size_t)gda_team_size(world, trial->team) : 1);
}

static size_t take(enum place place, size_t bytes)
{
    size_t offset = arenas[place].used;

    arenas[place].used += (bytes / GUARD_BYTES + 2) * GUARD_BYTES;
    REQUIRE(arenas[place].used <= ARENA_BYTES, true);
    return offset;
}

static void add_trial(struct trial trial)
{
    size_t size = sizes_of[trial.type], block = trial.count * size, skew = trial.skew * size;
    size_t own = trial.from_place == OWN_BLOCK ? gda_team_rank(world, trial.team) * block : 0;
    bool gathers = gda_gathers(trial.pattern), scatters = gda_scatters(trial.pattern);

    trial.in_place = trial.from_place >= SAME_START;
    trial.to = skew + take(trial.to_place,
                           elements(&trial, gathers || (trial.in_place && scatters)) * size);
    if (trial.in_place) {
        trial.from_place = trial.to_place;
        trial.from = trial.to + (gathers && !scatters ? own : 0);
        trial.to += scatters && !gathers ? own : 0;
    } else {
        trial.from = skew + take(trial.from_place, elements(&trial, scatters) * size);
    }
    trial.root = (int)((trial_count + salt) % (size_t)gda_team_size(world, trial.team));
    REQUIRE(trial_count < MAX_TRIALS, true);
    trials[trial_count++] = trial;
}

static void enqueue(const struct trial *trial)
{
    char *to = arenas[trial->to_place].base + trial->to;
    const char *from = arenas[trial->from_place].base + trial->from;
    size_t bytes = trial->count * sizes_of[trial->type];
    bool is_root = trial->root == gda_team_rank(world, trial->team);

    if (trial->pattern == GDA_BROADCAST)
        REQUIRE_OK(gda_broadcast_on_stream(world, trial->team, to, is_root ? from : NULL, bytes,
                                           trial->root, trial->stream));
    else if (trial->pattern < GDA_REDUCE)
        REQUIRE_OK(
            (trial->pattern == GDA_FCOLLECT ? gda_allgather_on_stream : gda_alltoall_on_stream)(
                world, trial->team, to, from, bytes, trial->stream));
    else
        REQUIRE_OK(
            (trial->pattern == GDA_REDUCE ? gda_allreduce_on_stream : gda_reduce_scatter_on_stream)(
                world, trial->team, to, from, trial->count, trial->type, trial->op, trial->stream));
}

static size_t first_index(const struct trial *trial)
{
    return salt + (size_t)(trial - trials) * 101;
}

/* Each time with other data, so that nothing left from an earlier call can pass. */
static void fill_sources(void)
{
    salt += 1000003;
    for (struct arena *arena = arenas; arena < arenas + PLACES; arena++)
        memset(arena->model, GUARD, arena->used);
    for (const struct trial *trial = trials; trial < trials + trial_count; trial++) {
        size_t size = sizes_of[trial->type], count = elements(trial, gda_scatters(trial->pattern));

        for (size_t i = 0; i < count; i++) {
            uint64_t bits = element(trial->type, trial->op, job.me, first_index(trial) + i);

            memcpy(arenas[trial->from_place].model + trial->from + i * size, &bits, size);
        }
    }
    for (struct arena *arena = arenas; arena < arenas + PLACES; arena++)
        REQUIRE_OK(gda_memcpy(arena->base, arena->model, arena->used));
}

static void model_result(const struct trial *trial)
{
    int members = gda_team_size(world, trial->team), pes[MAX_MEMBERS] = {0};
    size_t size = sizes_of[trial->type], count = elements(trial, gda_gathers(trial->pattern));
    size_t first = first_index(trial);

    REQUIRE(members <= MAX_MEMBERS, true);
    for (int rank = 0; rank < members; rank++)
        pes[rank] = gda_team_pe(world, trial->team, rank);
    if (gda_scatters(trial->pattern))
        first += gda_team_rank(world, trial->team) * trial->count;
    for (size_t i = 0; i < count; i++) {
        size_t sender = trial->pattern == GDA_BROADCAST ? (size_t)trial->root : i / trial->count;
        uint64_t bits =
            trial->pattern >= GDA_REDUCE
                ? reduced(trial->type, trial->op, pes, members, first + i)
                : element(trial->type, trial->op, pes[sender], first + i % trial->count);

        memcpy(arenas[trial->to_place].model + trial->to + i * size, &bits, size);
    }
}

static void report_difference(enum place place)
{
    const struct arena *arena = &arenas[place];
    size_t at = 0;

    while (arena->seen[at] == arena->model[at])
        at++;
    for (const struct trial *trial = trials + trial_count; trial-- > trials;) {
        if (trial->to_place != place || trial->to > at)
            continue;
        fprintf(stderr, "pattern %d, type %d, op %d, count %zu, from place %d to %d: byte %zu\n",
                trial->pattern, trial->type, trial->op, trial->count, trial->from_place, place,
                at - trial->to);
        break;
    }
    REQUIRE((uint8_t)arena->seen[at], (uint8_t)arena->model[at]);
}

static void check_results(void)
{
    for (size_t i = 0; i < trial_count; i++)
        model_result(&trials[i]);
    REQUIRE_OK(gda_device_synchronize());
    REQUIRE_OK(gda_world_error(world, NULL, 0));
    for (struct arena *arena = arenas; arena < arenas + PLACES; arena++) {
        REQUIRE_OK(gda_memcpy(arena->seen, arena->base, arena->used));
        if (memcmp(arena->seen, arena->model, arena->used) != 0)
            report_difference((enum place)(arena - arenas));
    }
}

static void forget_trials(void)
{
    for (struct arena *arena = arenas; arena < arenas + PLACES; arena++)
        arena->used = 0;
    trial_count = 0;
}

static void run_trials(void)
{
    fill_sources();
    for (size_t i = 0; i < trial_count; i++)
        enqueue(&trials[i]);
    check_results();
    forget_trials();
}

#endif
