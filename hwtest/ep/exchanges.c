/* Dispatch and combine against the reference, in every mode. No case has a barrier between rounds.
 */
#include "decode.h"
#include "prefill.h"

#include <unistd.h>

static struct round base_round(gda_ep_mode mode, gda_ep_route route)
{
    return (struct round){.world = rocshmem_gda_world(),
                          .config = {.mode = mode,
                                     .experts = 3 * (unsigned)job.n_pes - 1,
                                     .hidden = 256,
                                     .max_top_k = 4,
                                     .max_tokens = 4,
                                     .route = route},
                          .most_tokens = mode == GDA_EP_PREFILL ? 14 : 4,
                          .top_k = 4};
}

static uint64_t first_seed(void)
{
    const char *base = getenv("SEED");

    return base ? strtoull(base, NULL, 0) << 20 : 0;
}

static struct round vary(struct round round, uint64_t seed)
{
    round.seed = first_seed() + seed;
    round.routing = seed % 2 ? UNEVEN : (enum routing)(seed / 2 % ROUTINGS);
    round.format = (gda_ep_format)(seed % 3);
    round.scale_format = (gda_ep_scales)(seed / 3 % 3);
    if (round.routing != FULL)
        round.top_k = 1 + draw(&round, SHAPE, 0, 0) % round.config.max_top_k;
    return round;
}

static void run_round(gda_ep *ep, struct round round)
{
    if (round.config.mode == GDA_EP_PREFILL)
        run_prefill(ep, round);
    else
        run_decode(ep, round);
}

static void finish(gda_ep *ep)
{
    REQUIRE_OK(gda_ep_error(ep, NULL));
    REQUIRE_OK(gda_ep_destroy(ep));
}

/* The routes differ only where some ranks are mapped and others are not, and all are connected. */
static void in_modes(gda_ep_mode first, gda_ep_mode last, void (*test)(gda_ep *, struct round))
{
    const gda_world *world = rocshmem_gda_world();
    bool is_free = !is_rail_only(world), is_mixed = false;

    for (int pe = 0; pe < job.n_pes && is_free; pe++)
        is_mixed |= strcmp(gda_provider_name(world, pe), gda_provider_name(world, job.me)) != 0;
    for (gda_ep_mode mode = first; mode <= last; mode++) {
        for (unsigned route = GDA_EP_ROUTE_RAIL - is_mixed; route <= GDA_EP_ROUTE_RAIL; route++) {
            struct round round =
                base_round(mode, is_free ? (gda_ep_route)route : GDA_EP_ROUTE_AUTO);
            gda_ep *ep = create(&round);

            test(ep, round);
            finish(ep);
        }
    }
}

static void run_varied(gda_ep *ep, struct round round)
{
    for (uint64_t seed = 0; seed < 9; seed++)
        run_round(ep, vary(round, seed));
}

static void routings(void)
{
    in_modes(GDA_EP_DECODE, GDA_EP_PREFILL, run_varied);
}

static void lag(uint64_t step, unsigned milliseconds)
{
    if (step % (uint64_t)job.n_pes == (uint64_t)job.me)
        usleep(milliseconds * 1000);
}

/* The inputs are overwritten between the halves. The second slot's rows are sent in place. */
static void run_overlapped(gda_ep *ep, struct round round)
{
    void *send_buffer;

    REQUIRE_OK(gda_malloc(round.world, 1 << 20, &send_buffer));
    for (uint64_t seed = 0; seed < 6; seed += 2) {
        struct exchange both[2];

        for (unsigned slot = 0; slot < 2; slot++) {
            struct exchange *e = &both[slot];

            prepare(e, ep, vary(round, seed + slot), slot);
            e->dispatch.send_only = e->combine.send_only = true;
            REQUIRE_OK(gda_ep_dispatch(ep, &e->dispatch, NULL));
            REQUIRE_OK(gda_memset(e->inputs.x, 0, (size_t)e->inputs.tokens * round.config.hidden));
        }
        both[1].combine.rows = send_buffer;
        both[1].combine.in_place = true;
        for (unsigned slot = 0; slot < 2; slot++) {
            lag(seed + slot, 3);
            REQUIRE_OK(gda_ep_receive(ep, slot, NULL));
            play_experts(&both[slot]);
            REQUIRE_OK(gda_ep_combine(ep, &both[slot].combine, NULL));
            REQUIRE_OK(gda_memset(both[slot].dispatch.rows, 0, both[slot].rows_bytes));
        }
        for (unsigned slot = 2; slot-- > 0;) {
            lag(seed + slot + 1, 3);
            REQUIRE_OK(gda_ep_receive(ep, slot, NULL));
            check_sums(&both[slot]);
            release(&both[slot].arena);
        }
    }
    REQUIRE_OK(gda_free(round.world, send_buffer));
}

static void run_two_prefills(gda_ep *ep, struct round round)
{
    struct prefill first, second;

    plan_prefill(&first, ep, vary(round, 1));
    dispatch_prefill(&first);
    REQUIRE_OK(gda_ep_set_groups(ep, 1 + (unsigned)job.me % 3));
    plan_prefill(&second, ep, vary(round, 2));
    dispatch_prefill(&second);
    combine_prefill(&first);
    combine_prefill(&second);
}

static void two_in_flight(void)
{
    in_modes(GDA_EP_DECODE, GDA_EP_DECODE_LATE_WEIGHTS, run_overlapped);
    in_modes(GDA_EP_PREFILL, GDA_EP_PREFILL, run_two_prefills);
}

/* A rank that has its flags reads on, while the others would overwrite their tokens. */
static void run_unpaired(gda_ep *ep, struct round round)
{
    uint64_t last = (unsigned)job.n_pes;
    struct exchange e = {0};

    round.routing = FULL;
    for (round.seed = 0; round.seed <= last; round.seed++) {
        release(&e.arena);
        prepare(&e, ep, round, 0);
        e.dispatch.send_only = true;
        REQUIRE_OK(gda_ep_dispatch(ep, &e.dispatch, NULL));
        lag(round.seed, 30);
        REQUIRE_OK(gda_ep_receive(ep, 0, NULL));
        play_experts(&e);
    }
    e.combine.send_only = true;
    REQUIRE_OK(gda_ep_combine(ep, &e.combine, NULL));
    lag(0, 30);
    REQUIRE_OK(gda_ep_receive(ep, 0, NULL));
    check_sums(&e);
    REQUIRE_OK(gda_memset(e.dispatch.rows, 0, e.rows_bytes));
    e.combine.send_only = false;
    REQUIRE_OK(gda_ep_combine(ep, &e.combine, NULL));
    REQUIRE(
        *(uint16_t *)download(&e.arena, e.combine.out, 2 * e.inputs.tokens * round.config.hidden),
        0);
    release(&e.arena);
}

static void calls_that_do_not_alternate(void)
{
    in_modes(GDA_EP_DECODE, GDA_EP_DECODE, run_unpaired);
}

/* Rows of several pieces and a part, more tokens than a group's batch, and fewer experts than
 * ranks. */
static void shapes(void)
{
    const struct gda_ep_config configs[] = {
        {.experts = 40, .hidden = 4224, .max_top_k = 16, .max_tokens = 1},
        {.experts = 1, .hidden = 128, .max_top_k = 1, .max_tokens = 70, .groups = 1},
    };

    for (unsigned i = 0; i < 6; i++) {
        struct round round = base_round(GDA_EP_DECODE, GDA_EP_ROUTE_AUTO);
        gda_ep *ep;

        round.config = configs[i % 2];
        round.config.mode = (gda_ep_mode)(i / 2);
        round.top_k = round.config.max_top_k;
        round.most_tokens = round.config.max_tokens * (round.config.mode == GDA_EP_PREFILL ? 2 : 1);
        round.routing = FULL;
        round.format = (gda_ep_format)(i % 3);
        round.scale_format = GDA_EP_SCALES_UE8M0;
        round.seed = i;
        ep = create(&round);
        run_round(ep, round);
        finish(ep);
    }
}

/* Rounds are queued 50 at a time, so the device goes from one to the next without the host. */
static void run_a_thousand_decodes(gda_ep_mode mode, gda_ep_route route)
{
    enum {
        QUEUED = 50
    };
    static struct exchange exchanges[QUEUED];
    struct round round = base_round(mode, route);
    gda_ep *ep;

    round.config.hidden = 128;
    round.config.max_tokens = round.most_tokens = 2;
    ep = create(&round);
    for (unsigned i = 0; i < QUEUED; i++) {
        round.seed = first_seed() + i;
        prepare(&exchanges[i], ep, round, 0);
    }
    for (unsigned done = 0; done < 1000; done += QUEUED) {
        for (struct exchange *e = exchanges; e < exchanges + QUEUED; e++) {
            REQUIRE_OK(
                gda_memset_async(e->combine.out, FILL, (size_t)e->inputs.tokens * 256, NULL));
            REQUIRE_OK(gda_ep_dispatch(ep, &e->dispatch, NULL));
            REQUIRE_OK(gda_ep_combine(ep, &e->combine, NULL));
        }
        /* With no experts between, each token comes back times the sum of its weights. */
        for (struct exchange *e = exchanges; e < exchanges + QUEUED; e++) {
            struct arena arena = {0};
            const uint16_t *out = download(&arena, e->combine.out, (size_t)e->inputs.tokens * 256);

            for (unsigned token = 0; token < e->inputs.tokens; token++) {
                double weight = 0;

                for (unsigned k = 0; k < round.top_k; k++)
                    if (expert_of(&e->round, 0, job.me, token, k) >= 0)
                        weight += weight_of(&e->round, job.me, token, k);
                for (unsigned i = 0; i < 128; i++) {
                    double sum = weight * widen(input_of(&e->round, job.me, token, i));

                    REQUIRE(is_close(out[token * 128 + i], sum, fabs(sum)), true);
                }
            }
            release(&arena);
        }
    }
    for (unsigned i = 0; i < QUEUED; i++)
        release(&exchanges[i].arena);
    finish(ep);
}

/* Each chunk is a round, out or back. */
static void run_a_thousand_chunks(void)
{
    struct round round = base_round(GDA_EP_PREFILL, GDA_EP_ROUTE_RAIL);
    gda_ep *ep;

    round.config.hidden = 128;
    round.config.max_tokens = 1;
    round.most_tokens = 500;
    round.routing = FULL;
    round.seed = first_seed();
    ep = create(&round);
    run_prefill(ep, round);
    finish(ep);
}

static void a_thousand_rounds(void)
{
    run_a_thousand_decodes(GDA_EP_DECODE, GDA_EP_ROUTE_RAIL);
    run_a_thousand_decodes(GDA_EP_DECODE_LATE_WEIGHTS, GDA_EP_ROUTE_DIRECT);
    run_a_thousand_chunks();
}

static void run_with_bad_ids(gda_ep *ep, struct round round)
{
    const int64_t bad_ids[][2] = {{round.config.experts, -2}, {INT64_C(1) << 32, INT64_MIN}};

    for (round.seed = 0; round.seed < 4; round.seed++) {
        bool is_guilty = false;

        round.bad_ids = bad_ids[round.seed % 2];
        for (unsigned i = 0; i < tokens_of(&round, job.me) * round.top_k; i++)
            is_guilty |= expert_of(&round, 0, job.me, i / round.top_k, i % round.top_k) < 0;
        run_round(ep, round);
        REQUIRE(gda_ep_error(ep, NULL), is_guilty ? GDA_ERR_INVALID : GDA_OK);
        if (is_guilty)
            REQUIRE_SAID(gda_last_error(), "a token chose expert");
    }
}

static void experts_out_of_range(void)
{
    in_modes(GDA_EP_DECODE, GDA_EP_PREFILL, run_with_bad_ids);
}

/* The masked rank sits out, so it needs a reset to catch up. */
static void run_with_a_mask(gda_ep *ep, struct round round)
{
    int32_t masks[64];

    round.lost = 1 << 1;
    for (uint64_t seed = 1; seed < 4 && job.me != 1; seed++) {
        REQUIRE_OK(gda_ep_mask(ep, 1, true, NULL));
        run_round(ep, vary(round, seed));
        REQUIRE_OK(gda_ep_query_masks(ep, masks, NULL));
        REQUIRE_OK(gda_ep_error(ep, NULL));
        for (int rank = 0; rank < job.n_pes; rank++)
            REQUIRE(masks[rank], rank == 1);
    }
    REQUIRE_OK(gda_ep_reset(ep));
    round.lost = 0;
    run_round(ep, vary(round, 2));
}

/* On the rail the masked rank's guests are not heard, yet they still read their holders' memory. */
static void run_unpaired_with_a_mask(gda_ep *ep, struct round round)
{
    round.lost = 1 << 1;
    REQUIRE_OK(gda_ep_mask(ep, 1, true, NULL));
    if (job.me != 1)
        run_unpaired(ep, round);
}

static void masked_rank(void)
{
    if (job.n_pes == 1)
        return;
    in_modes(GDA_EP_DECODE, GDA_EP_DECODE, run_unpaired_with_a_mask);
    in_modes(GDA_EP_DECODE, GDA_EP_PREFILL, run_with_a_mask);
}

static void refused_configurations(void)
{
    struct round round = base_round(GDA_EP_DECODE, GDA_EP_ROUTE_AUTO);
    struct gda_ep_config config = round.config;
    const struct {
        unsigned *field, value;
        const char *words;
    } cases[] = {{&config.hidden, 200, "multiple of 128"}, {&config.hidden, 0, "hidden is 0"},
                 {&config.experts, 0, "experts is 0"},     {&config.max_top_k, 17, "Use 1 to 16"},
                 {&config.max_tokens, ~0u, "max_tokens"},  {&config.slots, 9, "slots is 9"}};
    gda_ep *ep;

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++, config = round.config) {
        *cases[i].field = cases[i].value;
        REFUSED(gda_ep_create(round.world, &config, sizeof(config), &ep), GDA_ERR_INVALID,
                cases[i].words);
        REQUIRE(ep, NULL);
    }
    config.max_tokens = 1 << 20;
    REFUSED(gda_ep_create(round.world, &config, sizeof(config), &ep), GDA_ERR_NO_MEMORY, "heap");
}

/* The last rank differs. With other experts or another mode, its block is as large as theirs. */
static void configurations_that_differ(void)
{
    struct round round = base_round(GDA_EP_DECODE, GDA_EP_ROUTE_RAIL);
    struct gda_ep_config usual = {GDA_EP_DECODE, (unsigned)job.n_pes, 128, 1, 1, .slots = 2};
    const struct {
        struct gda_ep_config config;
        const char *words;
    } cases[] = {
        {{GDA_EP_DECODE, usual.experts - 1, 128, 1, 1, .slots = 2}, "config.experts is"},
        {{GDA_EP_DECODE_LATE_WEIGHTS, usual.experts, 128, 1, 1, .slots = 2}, "config.mode is 0 on"},
        {{GDA_EP_DECODE, usual.experts, 256, 1, 1, .slots = 2}, "hidden is 128 on rank 0 and 256"},
        {{GDA_EP_DECODE, usual.experts, 128, 2, 1, .slots = 2}, "config.max_top_k is 1 on"},
        {{GDA_EP_DECODE, usual.experts, 128, 1, 2, .slots = 2}, "config.max_tokens is 1 on"},
        {{GDA_EP_DECODE, usual.experts, 128, 1, 1, .slots = 3}, "config.slots is 2 on"},
        {{GDA_EP_DECODE, usual.experts, 128, 1, 1,
          .route = is_rail_only(round.world) ? GDA_EP_ROUTE_DIRECT : GDA_EP_ROUTE_RAIL},
         "config.route is"},
        {{GDA_EP_DECODE, usual.experts, 200, 1, 1, .slots = 2}, "multiple of 128"},
    };
    bool is_last = job.me == job.n_pes - 1;
    gda_ep *ep;

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases) && job.n_pes > 1; i++)
        REFUSED(gda_ep_create(round.world, is_last ? &cases[i].config : &usual, sizeof(usual), &ep),
                GDA_ERR_INVALID, cases[i].words);

    /* A default equals its value, and the later fields are each rank's own. */
    round.config.slots = is_last ? 2 : 0;
    round.config.groups = 1 + is_last;
    ep = create(&round);
    run_round(ep, round);
    finish(ep);
}

/* One rank makes the bad calls, and the exchange then goes on as if it had not. */
static void refuse_decode_calls(gda_ep *ep, struct round round)
{
    struct gda_ep_dispatch_args bad;
    struct gda_ep_plan plan;
    struct exchange e;

    round.routing = FULL;
    prepare(&e, ep, round, 0);
    if (job.me == 0) {
        REFUSED(gda_ep_combine(ep, &e.combine, NULL), GDA_ERR_INVALID, "nothing to combine");
        REFUSED(gda_ep_receive(ep, 0, NULL), GDA_ERR_INVALID, "nothing to receive");
        REFUSED(gda_ep_receive(ep, 2, NULL), GDA_ERR_INVALID, "no slot 2");
        REFUSED(gda_ep_mask(ep, job.n_pes, true, NULL), GDA_ERR_BAD_PE, "no rank");
        REFUSED(gda_ep_prefill_plan(ep, NULL, 0, 1, &plan, NULL, NULL), GDA_ERR_INVALID, "prefill");
        bad = e.dispatch, bad.tokens++;
        REFUSED(gda_ep_dispatch(ep, &bad, NULL), GDA_ERR_TOO_LARGE, "5 tokens are more than");
        bad = e.dispatch, bad.top_k++;
        REFUSED(gda_ep_dispatch(ep, &bad, NULL), GDA_ERR_INVALID, "top_k is 5");
        bad = e.dispatch, bad.x = (const char *)bad.x + 2;
        REFUSED(gda_ep_dispatch(ep, &bad, NULL), GDA_ERR_MISALIGNED, "`x`");
        bad = e.dispatch, bad.counts = NULL;
        REFUSED(gda_ep_dispatch(ep, &bad, NULL), GDA_ERR_INVALID, "`counts` is null");
        bad = e.dispatch, bad.weights = e.combine.weights;
        REFUSED(gda_ep_dispatch(ep, &bad, NULL), GDA_ERR_INVALID, "weights");
    }
    e.dispatch.send_only = true;
    REQUIRE_OK(gda_ep_dispatch(ep, &e.dispatch, NULL));
    REFUSED(gda_ep_combine(ep, &e.combine, NULL), GDA_ERR_INVALID, "not yet received");
    REQUIRE_OK(gda_ep_receive(ep, 0, NULL));
    play_experts(&e);
    e.combine.in_place = true;
    if (rocshmem_team_n_pes(ROCSHMEM_TEAM_SHARED) > 1)
        REFUSED(gda_ep_combine(ep, &e.combine, NULL), GDA_ERR_BAD_LOCAL_ADDRESS, "symmetric heap");
    e.combine.in_place = false;
    combine_and_check(&e);
    if (job.n_pes == 1)
        return;

    /* Ranks that disagree mask each other, and each goes on with those that are like it. */
    round.top_k -= job.me == 0;
    round.lost = job.me == 0 ? ~UINT64_C(1) : 1;
    prepare(&e, ep, round, 0);
    REQUIRE_OK(gda_ep_dispatch(ep, &e.dispatch, NULL));
    REQUIRE(gda_ep_error(ep, NULL) != GDA_OK, true);
    REQUIRE_SAID(gda_last_error(), job.me == 0 && job.n_pes == 2 ? "another top_k" : "now masked");
    release(&e.arena);
}

static void refuse_prefill_calls(gda_ep *ep, struct round round)
{
    struct prefill old, p;

    round.routing = FULL;
    plan_prefill(&old, ep, round);
    round.routing = ONE_EXPERT;
    round.seed = round.config.experts - 1;
    plan_prefill(&p, ep, round);
    REFUSED(gda_ep_prefill_dispatch(ep, &old.plan, &old.args, NULL), GDA_ERR_INVALID, "later plan");
    release(&old.arena);

    /* All tokens now choose expert 0, whose rank has planned for none. */
    REQUIRE_OK(gda_memset(p.inputs.experts, 0, sizeof(int64_t) * p.inputs.tokens * round.top_k));
    REQUIRE_OK(gda_ep_prefill_dispatch(ep, &p.plan, &p.args, NULL));
    download(&p.arena, p.args.rows, p.plan.rows * round.config.hidden * 2);
    if (job.me == 0 && job.n_pes > 1)
        REFUSED(gda_ep_error(ep, NULL), GDA_ERR_INVALID, "more rows than it had counted");
    release(&p.arena);
}

static void refusals(void)
{
    refused_configurations();
    in_modes(GDA_EP_DECODE, GDA_EP_DECODE_LATE_WEIGHTS, refuse_decode_calls);
    in_modes(GDA_EP_PREFILL, GDA_EP_PREFILL, refuse_prefill_calls);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(routings), CASE(two_in_flight),        CASE(calls_that_do_not_alternate),
        CASE(shapes),   CASE(experts_out_of_range), CASE(masked_rank),
        CASE(refusals), CASE(a_thousand_rounds),    CASE(configurations_that_differ),
    };

    return RUN_CASES(cases);
}
