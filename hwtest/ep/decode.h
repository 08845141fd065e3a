/* The steps of a decode exchange, each checked against the reference. */
#ifndef HWTEST_EP_DECODE_H
#define HWTEST_EP_DECODE_H

#include "reference.h"

struct exchange {
    struct round round;
    gda_ep *ep;
    struct arena arena;
    struct inputs inputs;
    struct gda_ep_dispatch_args dispatch;
    struct gda_ep_combine_args combine;
    size_t capacity, blocks, rows_bytes, scales_bytes;
};

static inline double fp8_magnitude(unsigned code, gda_ep_format format)
{
    int bias = format == GDA_EP_E4M3_FNUZ ? 8 : 7, exponent = (int)code >> 3;

    return ldexp((code & 7) + (exponent ? 8 : 0), (exponent ? exponent : 1) - bias - 3);
}

/* The nearest code, and the even one on a tie. */
static inline uint8_t fp8_of(float value, gda_ep_format format)
{
    unsigned last = format == GDA_EP_E4M3_FNUZ ? 127 : 126, code = 0;

    for (unsigned step = 64; step; step /= 2) {
        unsigned next = code + step;
        double middle = (fp8_magnitude(next - 1, format) + fp8_magnitude(next, format)) / 2;

        if (next <= last && (fabsf(value) > middle || (fabsf(value) == middle && next % 2 == 0)))
            code = next;
    }
    return (uint8_t)(code | (signbit(value) && (code || format == GDA_EP_E4M3) ? 0x80 : 0));
}

/* Returns the bytes of the row. */
static inline size_t expected_row(const struct round *round, int rank, unsigned token, void *row,
                                  float *scales)
{
    unsigned hidden = round->config.hidden;

    for (unsigned i = 0; round->format == GDA_EP_BF16 && i < hidden; i++)
        ((uint16_t *)row)[i] = input_of(round, rank, token, i);
    for (unsigned first = 0; round->format != GDA_EP_BF16 && first < hidden; first += 128) {
        float values[128], largest = 1e-4f, scale;

        for (unsigned i = 0; i < 128; i++) {
            values[i] = widen(input_of(round, rank, token, first + i));
            largest = fmaxf(largest, fabsf(values[i]));
        }
        scale = largest / (round->format == GDA_EP_E4M3 ? 448.0f : 240.0f);
        if (round->scale_format != GDA_EP_SCALES_FLOAT)
            scale = (float)exp2(ceil(log2((double)scale)));
        scales[first / 128] = scale;
        for (unsigned i = 0; i < 128; i++)
            ((uint8_t *)row)[first + i] = fp8_of(values[i] * (1 / scale), round->format);
    }
    return (size_t)hidden * (round->format == GDA_EP_BF16 ? 2 : 1);
}

static inline float scale_at(const struct exchange *e, const uint8_t *scales, size_t local,
                             size_t row, size_t block)
{
    size_t words = (e->blocks + 3) / 4;

    if (e->round.scale_format != GDA_EP_SCALES_UE8M0)
        return ((const float *)scales)[(local * e->blocks + block) * e->capacity + row];
    return ldexpf(1,
                  scales[((local * words + block / 4) * e->capacity + row) * 4 + block % 4] - 127);
}

static inline void prepare(struct exchange *e, gda_ep *ep, struct round round, unsigned slot)
{
    size_t local = local_experts(&round);
    bool is_late = round.config.mode == GDA_EP_DECODE_LATE_WEIGHTS;

    *e = (struct exchange){.round = round, .ep = ep};
    e->capacity = (size_t)job.n_pes * round.config.max_tokens;
    e->blocks = round.config.hidden / 128;
    e->rows_bytes = local * e->capacity * round.config.hidden * 2;
    e->scales_bytes = local * e->capacity * 4 *
                      (round.scale_format == GDA_EP_SCALES_UE8M0 ? (e->blocks + 3) / 4 : e->blocks);
    e->inputs = make_inputs(&round, &e->arena);
    e->dispatch = (struct gda_ep_dispatch_args){.slot = slot,
                                                .tokens = e->inputs.tokens,
                                                .top_k = round.top_k,
                                                .x = e->inputs.x,
                                                .experts = e->inputs.experts,
                                                .weights = is_late ? NULL : e->inputs.weights,
                                                .format = round.format,
                                                .scale_format = round.scale_format,
                                                .rows = on_device(&e->arena, e->rows_bytes),
                                                .scales = on_device(&e->arena, e->scales_bytes),
                                                .counts = on_device(&e->arena, local * 4),
                                                .totals = on_device(&e->arena, local * 4)};
    e->combine = (struct gda_ep_combine_args){
        .slot = slot,
        .rows = e->dispatch.rows,
        .weights = is_late ? e->inputs.weights : NULL,
        .out = on_device(&e->arena, (size_t)e->inputs.tokens * round.config.hidden * 2)};
}

static inline bool has_chosen(const struct round *round, int rank, unsigned token, int expert)
{
    bool chosen = false;

    for (unsigned k = 0; k < round->top_k; k++)
        chosen |= expert_of(round, round->lost, rank, token, k) == expert;
    return chosen;
}

/* Finds each token that an expert must have among its rows, and puts the answer in that place. */
static inline void play_experts(struct exchange *e)
{
    const struct round *round = &e->round;
    unsigned hidden = round->config.hidden, experts = local_experts(round);
    size_t bytes = (size_t)hidden * (round->format == GDA_EP_BF16 ? 2 : 1);
    struct arena arena = {0};
    const char *rows = download(&arena, e->dispatch.rows, e->rows_bytes);
    const uint8_t *scales = download(&arena, e->dispatch.scales, e->scales_bytes);
    const uint32_t *counts = download(&arena, e->dispatch.counts, experts * sizeof(*counts));
    const uint32_t *totals = download(&arena, e->dispatch.totals, experts * sizeof(*totals));
    uint16_t *answers = on_host(&arena, e->rows_bytes);
    void *wanted = on_host(&arena, bytes);
    float *wanted_scales = on_host(&arena, e->blocks * sizeof(float));

    for (unsigned local = 0; local < experts; local++) {
        const char *first = rows + local * e->capacity * bytes;
        int expert = job.me * (int)experts + (int)local;
        unsigned found = 0;

        REQUIRE(counts[local] <= e->capacity, true);
        for (int rank = 0; rank < job.n_pes; rank++) {
            for (unsigned token = 0; token < tokens_of(round, rank); token++) {
                size_t row = 0;

                if (!has_chosen(round, rank, token, expert))
                    continue;
                expected_row(round, rank, token, wanted, wanted_scales);
                while (row < counts[local] && memcmp(first + row * bytes, wanted, bytes) != 0)
                    row++;
                REQUIRE(row < counts[local], true);
                for (size_t block = 0; round->format != GDA_EP_BF16 && block < e->blocks; block++)
                    REQUIRE(scale_at(e, scales, local, row, block) == wanted_scales[block], true);
                for (unsigned i = 0; i < hidden; i++)
                    answers[(local * e->capacity + row) * hidden + i] =
                        output_of(round, rank, token, expert, i);
                found++;
            }
        }
        REQUIRE(counts[local], found);
        REQUIRE(totals[local], FILL * 0x01010101u + found);
        REQUIRE(is_untouched(first + found * bytes, (e->capacity - found) * bytes), true);
    }
    REQUIRE_OK(gda_memcpy((void *)e->combine.rows, answers, e->rows_bytes));
    release(&arena);
}

static inline void check_sums(struct exchange *e)
{
    const struct round *round = &e->round;
    unsigned hidden = round->config.hidden;
    struct arena arena = {0};
    const uint16_t *out = download(&arena, e->combine.out, (size_t)e->inputs.tokens * hidden * 2);

    for (unsigned token = 0; token < e->inputs.tokens; token++) {
        int experts[GDA_EP_MAX_TOP_K];
        double weights[GDA_EP_MAX_TOP_K];

        for (unsigned k = 0; k < round->top_k; k++) {
            experts[k] = expert_of(round, round->lost | round->lost_later, job.me, token, k);
            weights[k] = weight_of(round, job.me, token, k);
        }
        for (unsigned i = 0; i < hidden; i++) {
            double sum = 0, magnitudes = 0;

            for (unsigned k = 0; k < round->top_k; k++) {
                double part =
                    experts[k] < 0
                        ? 0
                        : weights[k] * widen(output_of(round, job.me, token, experts[k], i));

                sum += part;
                magnitudes += fabs(part);
            }
            REQUIRE(is_close(out[(size_t)token * hidden + i], sum, magnitudes), true);
        }
    }
    release(&arena);
}

static inline void dispatch_and_check(struct exchange *e)
{
    REQUIRE_OK(gda_ep_dispatch(e->ep, &e->dispatch, NULL));
    play_experts(e);
}

static inline void combine_and_check(struct exchange *e)
{
    REQUIRE_OK(gda_ep_combine(e->ep, &e->combine, NULL));
    check_sums(e);
    release(&e->arena);
}

static inline void run_decode(gda_ep *ep, struct round round)
{
    struct exchange e;

    prepare(&e, ep, round, 0);
    dispatch_and_check(&e);
    combine_and_check(&e);
}

#endif
