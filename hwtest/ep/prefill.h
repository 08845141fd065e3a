/* The steps of a prefill exchange, each checked against the reference. */
#ifndef HWTEST_EP_PREFILL_H
#define HWTEST_EP_PREFILL_H

#include "reference.h"

struct prefill {
    struct round round;
    gda_ep *ep;
    struct arena arena;
    struct inputs inputs;
    struct gda_ep_plan plan;
    uint32_t *expert_rows;
    struct gda_ep_prefill_args args;
    void *answers;
};

static inline float prefill_scale(int rank, size_t at)
{
    return (float)(at * 64 + (size_t)rank);
}

/* FP8 rows are passed on as they are, so the first half of each token's input serves as one. */
static inline void plan_prefill(struct prefill *p, gda_ep *ep, struct round round)
{
    size_t hidden = round.config.hidden, blocks = hidden / 128, rows;
    bool has_weights = round.seed % 4 != 0;
    struct arena scratch = {0};
    uint16_t *halves;
    float *scales;

    *p = (struct prefill){.round = round, .ep = ep};
    p->inputs = make_inputs(&round, &p->arena);
    halves = on_host(&scratch, p->inputs.tokens * hidden);
    scales = on_host(&scratch, p->inputs.tokens * blocks * sizeof(*scales));
    for (size_t i = 0; i < p->inputs.tokens * hidden / 2; i++)
        halves[i] = input_of(&round, job.me, i / (hidden / 2), i % (hidden / 2));
    for (size_t i = 0; i < p->inputs.tokens * blocks; i++)
        scales[i] = prefill_scale(job.me, i);
    p->expert_rows = on_host(&p->arena, local_experts(&round) * sizeof(*p->expert_rows));
    REQUIRE_OK(gda_ep_prefill_plan(ep, p->inputs.experts, p->inputs.tokens, round.top_k, &p->plan,
                                   p->expert_rows, NULL));
    rows = p->plan.rows;
    p->args = (struct gda_ep_prefill_args){
        .format = round.format,
        .x = round.format == GDA_EP_BF16 ? p->inputs.x
                                         : upload(&p->arena, halves, p->inputs.tokens * hidden),
        .scales = upload(&p->arena, scales, p->inputs.tokens * blocks * sizeof(*scales)),
        .weights = has_weights ? p->inputs.weights : NULL,
        .routing = on_device(&p->arena, p->plan.routing_bytes),
        .rows = on_device(&p->arena, rows * hidden * (round.format == GDA_EP_BF16 ? 2 : 1)),
        .row_scales = on_device(&p->arena, rows * blocks * sizeof(float)),
        .row_experts = on_device(&p->arena, rows * round.top_k * sizeof(int64_t)),
        .row_weights =
            has_weights ? on_device(&p->arena, rows * round.top_k * sizeof(float)) : NULL};
    release(&scratch);
}

/* The choice's expert among those of `owner`, or -1. */
static inline int expert_on(const struct round *round, uint64_t lost, int owner, int rank,
                            unsigned token, unsigned k)
{
    int expert = expert_of(round, lost, rank, token, k), local = (int)local_experts(round);

    return expert >= 0 && expert / local == owner ? expert % local : -1;
}

static inline bool goes_to(const struct round *round, uint64_t lost, int owner, int rank,
                           unsigned token)
{
    bool goes = false;

    for (unsigned k = 0; k < round->top_k; k++)
        goes |= expert_on(round, lost, owner, rank, token, k) >= 0;
    return goes;
}

static inline void dispatch_prefill(struct prefill *p)
{
    const struct round *round = &p->round;
    size_t hidden = round->config.hidden, blocks = hidden / 128, top_k = round->top_k;
    size_t words = round->format == GDA_EP_BF16 ? hidden : hidden / 2, total = p->plan.rows;
    size_t row = 0;
    struct arena arena = {0};

    REQUIRE_OK(gda_ep_prefill_dispatch(p->ep, &p->plan, &p->args, NULL));
    const uint16_t *rows = download(&arena, p->args.rows, total * words * 2);
    const float *scales = download(&arena, p->args.row_scales, total * blocks * 4);
    const int64_t *experts = download(&arena, p->args.row_experts, total * top_k * 8);
    const float *weights =
        p->args.weights ? download(&arena, p->args.row_weights, total * top_k * 4) : NULL;
    uint16_t *answers = on_host(&arena, total * hidden * 2);

    download(&arena, p->args.routing, p->plan.routing_bytes);
    for (int rank = 0; rank < job.n_pes; rank++) {
        for (unsigned token = 0; token < tokens_of(round, rank); token++) {
            if (!goes_to(round, round->lost, job.me, rank, token))
                continue;
            REQUIRE(row < total, true);
            for (unsigned i = 0; i < words; i++)
                REQUIRE(rows[row * words + i], input_of(round, rank, token, i));
            for (size_t i = 0; round->format != GDA_EP_BF16 && i < blocks; i++)
                REQUIRE(scales[row * blocks + i], prefill_scale(rank, token * blocks + i));
            for (unsigned k = 0; k < top_k; k++) {
                int local = expert_on(round, round->lost, job.me, rank, token, k);
                float weight = local < 0 ? 0 : weight_of(round, rank, token, k);

                REQUIRE(experts[row * top_k + k], local);
                REQUIRE(!weights || weights[row * top_k + k] == weight, true);
                if (local >= 0)
                    p->expert_rows[local]--;
            }
            for (unsigned i = 0; i < hidden; i++)
                answers[row * hidden + i] = output_of(round, rank, token, job.me, i);
            row++;
        }
    }
    REQUIRE(row, total);
    for (unsigned local = 0; local < local_experts(round); local++)
        REQUIRE(p->expert_rows[local], 0);
    p->answers = upload(&p->arena, answers, total * hidden * 2);
    release(&arena);
}

static inline void combine_prefill(struct prefill *p)
{
    const struct round *round = &p->round;
    size_t hidden = round->config.hidden, bytes = p->inputs.tokens * hidden * 2;
    void *on_gpu = on_device(&p->arena, bytes);

    REQUIRE_OK(gda_ep_prefill_combine(p->ep, &p->plan, p->args.routing, p->answers, on_gpu, NULL));
    const uint16_t *out = download(&p->arena, on_gpu, bytes);

    for (unsigned token = 0; token < p->inputs.tokens; token++) {
        uint64_t owners = 0;

        for (int owner = 0; owner < job.n_pes; owner++)
            owners |=
                (uint64_t)goes_to(round, round->lost | round->lost_later, owner, job.me, token)
                << owner;
        for (unsigned i = 0; i < hidden; i++) {
            double sum = 0, magnitudes = 0;

            for (int owner = 0; owner < job.n_pes; owner++) {
                double part =
                    owners >> owner & 1 ? widen(output_of(round, job.me, token, owner, i)) : 0;

                sum += part;
                magnitudes += fabs(part);
            }
            REQUIRE(is_close(out[token * hidden + i], sum, magnitudes), true);
        }
    }
    release(&p->arena);
}

static inline void run_prefill(gda_ep *ep, struct round round)
{
    struct prefill p;

    plan_prefill(&p, ep, round);
    dispatch_prefill(&p);
    combine_prefill(&p);
}

#endif
