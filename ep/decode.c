/* Decode: one round for each call, into rows that are grouped by expert. */
#include "launch.h"

static gda_status check_slot(const gda_ep *ep, unsigned slot)
{
    if (slot < ep->config.slots)
        return ep_check_mode(ep, false);
    gda_fail(GDA_ERR_INVALID, "there is no slot %u. Use 0 to %u, or raise config.slots", slot,
             ep->config.slots - 1);
    return GDA_ERR_INVALID;
}

static gda_status check_idle_slot(const gda_ep *ep, unsigned slot)
{
    gda_status status = check_slot(ep, slot);

    if (status != GDA_OK || !ep->slots[slot].is_sent)
        return status;
    return gda_fail(GDA_ERR_INVALID,
                    "slot %u has sent and not yet received. Call gda_ep_receive first, or use "
                    "another slot",
                    slot);
}

/* Only one of the two calls takes the weights. */
static gda_status check_weights(const gda_ep *ep, gda_ep_mode takes_them, const float *weights,
                                unsigned tokens)
{
    if (ep->config.mode == takes_them)
        return ep_check_array("weights", weights, tokens, sizeof(*weights));
    if (!weights)
        return GDA_OK;
    return gda_fail(GDA_ERR_INVALID,
                    "in this mode the weights go to the %s. Pass them there, or change config.mode",
                    takes_them == GDA_EP_DECODE ? "combine" : "dispatch");
}

static gda_status check_dispatch(const gda_ep *ep, const struct gda_ep_dispatch_args *args)
{
    gda_status status;

    if ((status = check_idle_slot(ep, args->slot)) ||
        (status = ep_check_tokens(ep, args->tokens, ep->config.max_tokens, args->top_k)) ||
        (status = ep_check_format(args->format)) ||
        (status = check_weights(ep, GDA_EP_DECODE, args->weights, args->tokens)) ||
        (status = ep_check_array("x", args->x, args->tokens, 16)) ||
        (status = ep_check_array("experts", args->experts, args->tokens, sizeof(int64_t))) ||
        (status = ep_check_array("rows", args->rows, true, 16)) ||
        (status = ep_check_array("scales", args->scales, args->format != GDA_EP_BF16, 4)) ||
        (status = ep_check_array("counts", args->counts, true, sizeof(int32_t))) ||
        (status = ep_check_array("totals", args->totals, false, sizeof(int32_t))))
        return status;
    if ((unsigned)args->scale_format > GDA_EP_SCALES_UE8M0)
        return gda_fail(GDA_ERR_INVALID, "there is no scale format %d. Use a gda_ep_scales",
                        (int)args->scale_format);
    return GDA_OK;
}

/* Mapped ranks find a row by its distance from the symmetric block. A NIC takes any memory. */
static gda_status check_in_place(const gda_ep *ep, const char *rows)
{
    const struct ep_slot *slot = &ep->slots[0].device;
    size_t bytes = (size_t)slot->local_experts * slot->ranks * slot->max_tokens * slot->hidden * 2;
    const char *ends[] = {rows, rows + bytes - 1};

    for (unsigned i = 0; i < 2 && ep->to_mapped_rank; i++)
        if ((uintptr_t)gda_peer_pointer(ep->to_mapped_rank, ends[i]) - (uintptr_t)ends[i] !=
            (uintptr_t)gda_peer_pointer(ep->to_mapped_rank, slot->base) - (uintptr_t)slot->base)
            return gda_fail(GDA_ERR_BAD_LOCAL_ADDRESS,
                            "`rows` is not on the symmetric heap, so it cannot be sent in place. "
                            "Allocate its %zu bytes with gda_malloc",
                            bytes);
    return GDA_OK;
}

static struct ep_call call_on(const struct ep_host_slot *slot, enum ep_phase phase, bool send_only)
{
    return (struct ep_call){.slot = slot->device,
                            .phase = phase,
                            .waits = !send_only,
                            .tokens = slot->tokens,
                            .top_k = slot->top_k,
                            .tokens_of = slot->tokens_of,
                            .choices = slot->choices};
}

static gda_status run(gda_ep *ep, const struct ep_call *call, gda_stream stream)
{
    struct ep_host_slot *slot = &ep->slots[call->slot.index];
    gda_status status = ep_launch_send(ep, call, stream);

    if (status != GDA_OK)
        return status;
    if (call->waits)
        return ep_launch_receive(ep, call, stream);
    slot->unfinished = *call;
    slot->is_sent = true;
    return GDA_OK;
}

gda_status gda_ep_dispatch(gda_ep *ep, const struct gda_ep_dispatch_args *args, gda_stream stream)
{
    struct ep_call call;
    gda_status status;

    EP_REQUIRE(ep);
    EP_REQUIRE_OPEN(ep->world);
    EP_REQUIRE(args);
    status = check_dispatch(ep, args);
    if (status != GDA_OK)
        return status;
    ep->slots[args->slot].tokens = args->tokens;
    ep->slots[args->slot].top_k = args->top_k;
    call = call_on(&ep->slots[args->slot], EP_DISPATCH, args->send_only);
    call.words = 1 + (ep->config.mode == GDA_EP_DECODE ? EP_WORD_WEIGHT : EP_WORD_EXPERT);
    call.format = args->format;
    call.scale_words = ep_scale_words(ep, args->format, 0);
    call.scale_format = args->scale_format;
    call.in = args->x;
    call.experts = args->experts;
    call.weights = args->weights;
    call.out = args->rows;
    call.out_scales = args->scales;
    call.counts = args->counts;
    call.totals = args->totals;
    return run(ep, &call, stream);
}

gda_status gda_ep_combine(gda_ep *ep, const struct gda_ep_combine_args *args, gda_stream stream)
{
    const struct ep_host_slot *slot;
    struct ep_call call;
    gda_status status;

    EP_REQUIRE(ep);
    EP_REQUIRE_OPEN(ep->world);
    EP_REQUIRE(args);
    status = check_idle_slot(ep, args->slot);
    if (status != GDA_OK)
        return status;
    slot = &ep->slots[args->slot];
    if (!slot->top_k)
        return gda_fail(GDA_ERR_INVALID, "slot %u has nothing to combine. Dispatch on it first",
                        args->slot);
    if ((status = check_weights(ep, GDA_EP_DECODE_LATE_WEIGHTS, args->weights, slot->tokens)) ||
        (status = ep_check_array("rows", args->rows, true, 16)) ||
        (status = ep_check_array("out", args->out, slot->tokens, 16)) ||
        (args->in_place && (status = check_in_place(ep, args->rows))))
        return status;
    call = call_on(slot, EP_COMBINE, args->send_only);
    call.in_place = args->in_place;
    call.in = args->rows;
    call.weights = args->weights;
    call.out = args->out;
    return run(ep, &call, stream);
}

gda_status gda_ep_receive(gda_ep *ep, unsigned slot, gda_stream stream)
{
    gda_status status;

    EP_REQUIRE(ep);
    EP_REQUIRE_OPEN(ep->world);
    status = check_slot(ep, slot);
    if (status != GDA_OK)
        return status;
    if (!ep->slots[slot].is_sent)
        return gda_fail(GDA_ERR_INVALID,
                        "slot %u has nothing to receive. Receive once after each call with "
                        "send_only",
                        slot);
    status = ep_launch_receive(ep, &ep->slots[slot].unfinished, stream);
    ep->slots[slot].is_sent = status != GDA_OK;
    return status;
}
