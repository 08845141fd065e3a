/*
 * Seeded random programs against a sequential model. Every thread runs its own program on its own
 * words of every PE, over queues that all share, with only the fences that the contract asks for.
 * So each result must be what running the threads one after another gives. SEED replays a run.
 */
#include "harness.h"

enum {
    GROUPS = 2,
    GROUP_SIZE = 72, /* the last wave is not full */
    THREADS = GROUPS * GROUP_SIZE,
    STEPS = 24,
    WORDS = 12,
    ROUNDS = 2,
};

enum action {
    WRITE,
    WRITE_AND_SIGNAL,
    READ,
    ADD,
    FETCH_ADD,
    COMPARE_SWAP,
    MASKED_SWAP,
    ACTIONS,
};

enum order {
    NOTHING,
    FENCE,
    QUIET,
};

struct step {
    uint64_t local[WORDS]; /* the source, or the result */
    uint64_t operand, compare;
    uint8_t action, order, pe, first, count, bytes;
};

/* A thread's words on one PE. The last takes its signals. */
struct words {
    uint64_t at[WORDS + 1];
};

struct program {
    struct job job;
    struct step *steps;  /* [thread][step] */
    struct words *words; /* [sender][thread] */
};

GDA_FN gda_status take_step(gda_qp *qp, struct step *step, struct words *words)
{
    uint64_t *word = &words->at[step->first];
    size_t bytes = step->count * sizeof(*word);

    if (step->action == WRITE)
        return gda_write(qp, word, step->local, bytes, GDA_THREAD);
    if (step->action == WRITE_AND_SIGNAL)
        return gda_write_signal(qp, word, step->local, bytes, &words->at[WORDS], step->operand,
                                GDA_SIGNAL_ADD, GDA_THREAD);
    if (step->action == READ)
        return gda_read(qp, step->local, word, bytes, GDA_THREAD);
    if (step->action == ADD || step->action == FETCH_ADD)
        return gda_atomic_fetch_add(qp, word, step->bytes, step->operand,
                                    step->action == ADD ? NULL : step->local);
    return gda_atomic_masked_compare_swap(qp, word, step->bytes, step->compare, ~(uint64_t)0,
                                          step->operand, step->local[1], step->local);
}

GDA_KERNEL(interpret, struct program, args)
{
    size_t thread = gda_global_id();
    struct words *words = &args.words[(size_t)args.job.me * THREADS + thread];

    for (unsigned i = 0; i < STEPS; i++) {
        struct step *step = &args.steps[thread * STEPS + i];
        gda_qp *qp;

        if (!CHECK_OK(gda_get_qp(args.job.ctx, step->pe, thread / 8 % 2, &qp)))
            return;
        if (step->order == FENCE)
            CHECK_OK(gda_fence(args.job.ctx));
        if (step->order == QUIET)
            CHECK_OK(gda_quiet_qp(qp));
        CHECK_OK(take_step(qp, step, words));
    }
}

static uint64_t draws;

static uint64_t draw(uint64_t bound)
{
    uint64_t bits = stamp(0, stamp(1, ++draws));

    return bound ? (bits >> 16) % bound : bits;
}

/* A thread's words on one PE as the model has them, and a bit for each that may be in flight. */
struct model {
    struct words words;
    unsigned stored, fetched;
};

/*
 * Adds the fence or quiet that a step needs. The only order promised without one is that of a write
 * before later writes and atomics.
 */
static void add_order(struct step *step, struct model *model)
{
    unsigned touched = ((1u << step->count) - 1) << step->first;

    if (step->action == READ && (model->stored | model->fetched) & touched)
        step->order = QUIET;
    else if (model->fetched & touched)
        step->order = FENCE;
    if (step->order == QUIET)
        model->stored = 0;
    else if (step->order == FENCE)
        model->stored |= model->fetched;
    if (step->order != NOTHING)
        model->fetched = 0;
    if (step->action == READ || step->action == ADD)
        model->fetched |= touched;
    else if (step->action <= WRITE_AND_SIGNAL)
        model->stored |= touched;
}

static void random_step(struct step *step, const struct model *model)
{
    step->action = (uint8_t)draw(ACTIONS);
    step->first = (uint8_t)draw(draw(2) ? 2 : WORDS);
    step->count = (uint8_t)(step->action <= READ ? 1 + draw(WORDS - step->first) : 1);
    step->bytes = draw(2) ? 4 : 8;
    step->operand = draw(0);
    step->compare = model->words.at[step->first] + !draw(4);
    for (unsigned i = 0; i < WORDS; i++)
        step->local[i] = draw(0);
    if (step->action == COMPARE_SWAP)
        step->local[1] = ~(uint64_t)0;
}

/* Runs a step on the model. `local` starts as the step's, and ends as it should. */
static void apply(const struct step *step, struct words *words, uint64_t *local)
{
    uint64_t *word = &words->at[step->first], width = ~(uint64_t)0 >> (64 - 8 * step->bytes);
    uint64_t old = *word & width, next = old + step->operand;

    if (step->action == READ)
        memcpy(local, word, step->count * sizeof(*word));
    else if (step->action <= WRITE_AND_SIGNAL)
        memcpy(word, local, step->count * sizeof(*word));
    if (step->action == WRITE_AND_SIGNAL)
        words->at[WORDS] += step->operand;
    if (step->action <= READ)
        return;
    if (step->action >= COMPARE_SWAP)
        next =
            old == (step->compare & width) ? (old & ~local[1]) | (step->operand & local[1]) : old;
    *word = (*word & ~width) | (next & width);
    if (step->action != ADD)
        local[0] = old;
}

/* One thread's program, what its steps should hold afterwards, and the words it leaves here. */
static void compose(uint64_t seed, int sender, unsigned thread, struct step *steps,
                    struct step *outcome, struct words *left_here)
{
    struct model *models = (struct model *)calloc((size_t)job.n_pes, sizeof(*models));

    REQUIRE(models != NULL, true);
    draws = stamp(sender, seed * THREADS + thread);
    memset(steps, 0, STEPS * sizeof(*steps));
    for (unsigned i = 0; i < STEPS && models; i++) {
        steps[i].pe = (uint8_t)(draw(2) ? (uint64_t)(sender + 1) % job.n_pes : draw(job.n_pes));
        random_step(&steps[i], &models[steps[i].pe]);
        add_order(&steps[i], &models[steps[i].pe]);
        outcome[i] = steps[i];
        apply(&steps[i], &models[steps[i].pe].words, outcome[i].local);
    }
    if (models)
        *left_here = models[job.me].words;
    free(models);
}

static void require_words(const void *device, const uint64_t *wanted, size_t count)
{
    uint64_t seen[WORDS + 1];

    REQUIRE_OK(gda_memcpy(seen, device, count * sizeof(*seen)));
    for (size_t i = 0; i < count; i++)
        REQUIRE(seen[i], wanted[i]);
}

static void run_round(uint64_t seed)
{
    static struct step steps[THREADS][STEPS], outcome[THREADS][STEPS], seen[THREADS][STEPS];
    struct program args = {
        job, (struct step *)allocate(sizeof(steps)),
        (struct words *)allocate((size_t)job.n_pes * THREADS * sizeof(struct words))};
    struct words words;

    for (unsigned thread = 0; thread < THREADS; thread++)
        compose(seed, job.me, thread, steps[thread], outcome[thread], &words);
    REQUIRE_OK(gda_memcpy(args.steps, steps, sizeof(steps)));
    run(&interpret, GROUPS, GROUP_SIZE, &args);

    REQUIRE_OK(gda_memcpy(seen, args.steps, sizeof(seen)));
    for (unsigned thread = 0; thread < THREADS; thread++)
        for (unsigned i = 0; i < STEPS * WORDS; i++)
            REQUIRE(seen[thread][i / WORDS].local[i % WORDS],
                    outcome[thread][i / WORDS].local[i % WORDS]);
    for (int sender = 0; sender < job.n_pes; sender++) {
        for (unsigned thread = 0; thread < THREADS; thread++) {
            compose(seed, sender, thread, steps[0], outcome[0], &words);
            require_words(&args.words[(size_t)sender * THREADS + thread], words.at, WORDS + 1);
        }
    }
    rocshmem_free(args.words);
    rocshmem_free(args.steps);
}

/* run.sh gives the same seed to the cpu device and to the simulator. */
static void random_programs(void)
{
    const char *given = getenv("SEED");
    uint64_t seed = given ? strtoull(given, NULL, 0) : (uint64_t)job.n_pes;
    static char name[64];

    snprintf(name, sizeof(name), "random_programs with SEED=%llu", (unsigned long long)seed);
    case_name = name;
    for (uint64_t round = 0; round < ROUNDS; round++)
        run_round(seed * ROUNDS + round);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(random_programs)};

    return RUN_CASES(cases);
}
