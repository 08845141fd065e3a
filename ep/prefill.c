/*
 * Prefill: a count, and then rounds of max_tokens tokens from each rank, so that the buffers do not
 * grow with the batch. The routing has each chunk's `tokens_of`, and then all choices.
 */
#include "launch.h"

enum {
    MAX_QUEUED_CHUNKS = 64, /* of up to 5 kernels each; a CUDA stream holds about 1,000 */
};

static unsigned chunk_count(const gda_ep *ep, const struct gda_ep_plan *plan)
{
    return (plan->most_tokens + ep->config.max_tokens - 1) / ep->config.max_tokens;
}

/* The most tokens of a rank for which all rows can be numbered in 31 bits. */
static unsigned token_limit(const gda_ep *ep)
{
    unsigned most = INT32_MAX / ep->slots[0].device.ranks;

    return most < EP_MAX_TOKENS ? most : EP_MAX_TOKENS;
}

gda_status gda_ep_prefill_plan(gda_ep *ep, const int64_t *experts, unsigned tokens, unsigned top_k,
                               struct gda_ep_plan *plan, uint32_t *expert_rows, gda_stream stream)
{
    const struct ep_slot *slot;
    struct ep_call call;
    gda_status status;

    EP_REQUIRE(ep);
    EP_REQUIRE_OPEN(ep->world);
    EP_REQUIRE(plan);
    slot = &ep->slots[0].device;
    call = (struct ep_call){.slot = *slot,
                            .phase = EP_DISPATCH,
                            .tokens = tokens,
                            .top_k = top_k,
                            .tokens_of = ep->slots[0].tokens_of,
                            .experts = experts};
    if ((status = ep_check_mode(ep, true)) ||
        (status = ep_check_tokens(ep, tokens, token_limit(ep), top_k)) ||
        (status = ep_check_array("experts", experts, tokens, sizeof(*experts))) ||
        (status = ep_launch_barrier(ep, &call, stream)) ||
        (status = ep_launch(ep, EP_COUNT, &call, (size_t)tokens * top_k / ep->threads, stream)) ||
        /* A copy that waits for a kernel would hold up a proxy's copies, and so the kernel. */
        (slot->has_network && (status = gda_stream_synchronize(stream))) ||
        (status = gda_memcpy_async(ep->summary, slot->summary, ep_summary_bytes(slot), stream)) ||
        (status = gda_stream_synchronize(stream)))
        return status;
    *plan = (struct gda_ep_plan){.rows = ep->summary[EP_SUMMARY_STARTS + slot->ranks],
                                 .experts = experts,
                                 .serial = ++ep->plans,
                                 .tokens = tokens,
                                 .top_k = top_k,
                                 .most_tokens = ep->summary[EP_SUMMARY_MOST_TOKENS]};
    plan->routing_bytes = (size_t)chunk_count(ep, plan) * (slot->ranks + 1) * sizeof(uint64_t) +
                          (size_t)chunk_count(ep, plan) * slot->max_tokens * slot->ranks * top_k *
                              sizeof(struct ep_choice);
    if (expert_rows)
        memcpy(expert_rows, ep->summary + EP_SUMMARY_STARTS + slot->ranks + 1,
               slot->local_experts * sizeof(*expert_rows));
    return GDA_OK;
}

/* `whole` describes the call as if it were one round, with `tokens_of` at the routing. */
static struct ep_call chunk_of(const gda_ep *ep, const struct ep_call *whole, unsigned chunks,
                               unsigned chunk)
{
    struct ep_call call = *whole;
    size_t ranks = ep->slots[0].device.ranks, hidden = ep->config.hidden;
    size_t first = (size_t)chunk * ep->config.max_tokens;
    size_t left = first < whole->tokens ? whole->tokens - first : 0;

    call.slot = ep->slots[chunk % ep->config.slots].device;
    call.is_first_chunk = chunk == 0;
    call.tokens = left < ep->config.max_tokens ? (uint32_t)left : ep->config.max_tokens;
    call.tokens_of += chunk * (ranks + 1);
    call.choices =
        (struct ep_choice *)(whole->tokens_of + chunks * (ranks + 1)) + first * ranks * call.top_k;
    if (!left)
        return call;
    if (call.phase == EP_COMBINE) {
        call.out += first * hidden * sizeof(uint16_t);
        return call;
    }
    call.in += first * hidden * (call.format == GDA_EP_BF16 ? 2 : 1);
    call.experts += first * call.top_k;
    if (call.weights)
        call.weights += first * call.top_k;
    if (call.in_scales)
        call.in_scales += first * call.scale_words;
    return call;
}

/*
 * Across a network, each chunk is sent before the one before it is received. The stream must not
 * fill up then: a launch that blocks would hold up a proxy's copies, and so the kernels before it.
 */
static gda_status run_chunks(gda_ep *ep, const struct gda_ep_plan *plan, struct ep_call whole,
                             gda_stream stream)
{
    unsigned chunks = chunk_count(ep, plan), lead = ep->slots[0].device.has_network;
    gda_status status = GDA_OK;

    whole.tokens = plan->tokens;
    whole.top_k = plan->top_k;
    whole.waits = !lead;
    for (unsigned step = 0; step < chunks + lead && status == GDA_OK; step++) {
        struct ep_call call;

        if (step < chunks) {
            call = chunk_of(ep, &whole, chunks, step);
            status = ep_launch_send(ep, &call, stream);
        }
        if (step >= lead && status == GDA_OK) {
            call = chunk_of(ep, &whole, chunks, step - lead);
            status = ep_launch_receive(ep, &call, stream);
        }
        if (lead && step && step < chunks && step % MAX_QUEUED_CHUNKS == 0 && status == GDA_OK)
            status = gda_stream_synchronize(stream);
    }
    return status;
}

static gda_status check_plan(const gda_ep *ep, const struct gda_ep_plan *plan, const void *routing,
                             const void *rows)
{
    gda_status status;

    if ((status = ep_check_mode(ep, true)) ||
        (status = ep_check_array("routing", routing, plan->routing_bytes, sizeof(uint64_t))) ||
        (status = ep_check_array("rows", rows, plan->rows, 16)))
        return status;
    if (!plan->serial || plan->serial > ep->plans)
        return gda_fail(GDA_ERR_INVALID, "this is not a plan of this gda_ep. Make one with "
                                         "gda_ep_prefill_plan");
    return GDA_OK;
}

static gda_status check_dispatch(const gda_ep *ep, const struct gda_ep_plan *plan,
                                 const struct gda_ep_prefill_args *args)
{
    bool is_fp8 = args->format != GDA_EP_BF16;
    gda_status status;

    if ((status = check_plan(ep, plan, args->routing, args->rows)) ||
        (status = ep_check_format(args->format)) ||
        (status = ep_check_array("x", args->x, plan->tokens, 16)) ||
        (status = ep_check_array("scales", args->scales, is_fp8 && plan->tokens, 4)) ||
        (status = ep_check_array("weights", args->weights, args->row_weights && plan->tokens, 4)) ||
        (status = ep_check_array("row_scales", args->row_scales, is_fp8 && plan->rows, 4)) ||
        (status = ep_check_array("row_experts", args->row_experts, plan->rows, 8)) ||
        (status = ep_check_array("row_weights", args->row_weights, args->weights && plan->rows, 4)))
        return status;
    if (args->scale_words > ep->config.hidden / 4)
        return gda_fail(GDA_ERR_TOO_LARGE, "scale_words is %u. Use at most hidden / 4, which is %u",
                        args->scale_words, ep->config.hidden / 4);
    if (plan->serial != ep->plans)
        return gda_fail(GDA_ERR_INVALID, "a later plan has replaced this one. Dispatch each plan "
                                         "before making the next");
    return GDA_OK;
}

gda_status gda_ep_prefill_dispatch(gda_ep *ep, const struct gda_ep_plan *plan,
                                   const struct gda_ep_prefill_args *args, gda_stream stream)
{
    gda_status status;

    EP_REQUIRE(ep);
    EP_REQUIRE_OPEN(ep->world);
    EP_REQUIRE(plan);
    EP_REQUIRE(args);
    status = check_dispatch(ep, plan, args);
    /* A rank that is lost after the count leaves rows unwritten, and no expert may take those. */
    if (status == GDA_OK && plan->rows)
        status = gda_memset_async(args->row_experts, 0xff,
                                  plan->rows * plan->top_k * sizeof(int64_t), stream);
    if (status != GDA_OK)
        return status;
    return run_chunks(
        ep, plan,
        (struct ep_call){.phase = EP_DISPATCH,
                         .words = EP_WORDS,
                         .scale_words = ep_scale_words(ep, args->format, args->scale_words),
                         .format = args->format,
                         .tokens_of = args->routing,
                         .in = args->x,
                         .in_scales = args->scales,
                         .weights = args->weights,
                         .experts = plan->experts,
                         .out = args->rows,
                         .out_scales = args->row_scales,
                         .out_experts = args->row_experts,
                         .out_weights = args->row_weights},
        stream);
}

gda_status gda_ep_prefill_combine(gda_ep *ep, const struct gda_ep_plan *plan, const void *routing,
                                  const void *rows, void *out, gda_stream stream)
{
    gda_status status;

    EP_REQUIRE(ep);
    EP_REQUIRE_OPEN(ep->world);
    EP_REQUIRE(plan);
    if ((status = check_plan(ep, plan, routing, rows)) ||
        (status = ep_check_array("out", out, plan->tokens, 16)))
        return status;
    return run_chunks(
        ep, plan,
        (struct ep_call){.phase = EP_COMBINE, .tokens_of = (void *)routing, .in = rows, .out = out},
        stream);
}
