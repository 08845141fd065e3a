#include "launch.h"

gda_status ep_launch(const gda_ep *ep, enum ep_kernel kernel, const struct ep_call *call,
                     size_t items, gda_stream stream)
{
    struct gda_launch launch = gda_grid(ep->config.groups, ep->threads);

    if (items < launch.groups)
        launch.groups = items ? (unsigned)items : 1;
    launch.stream = stream;
    return gda_launch(ep->plugin->kernel(kernel), launch, call);
}

static size_t all_tokens(const struct ep_call *call)
{
    return (size_t)call->slot.ranks * call->slot.max_tokens;
}

/*
 * A sending kernel can run the barrier itself, but all its groups then wait, and could keep out
 * the kernels of ranks that share the GPU. So where the host expects one, a single group runs it.
 */
gda_status ep_launch_barrier(gda_ep *ep, const struct ep_call *call, gda_stream stream)
{
    enum ep_phase *last = &ep->slots[call->slot.index].last_phase;

    if (*last != call->phase) {
        *last = call->phase;
        return GDA_OK;
    }
    return ep_launch(ep, EP_EARLY_BARRIER, call, 1, stream);
}

gda_status ep_launch_send(gda_ep *ep, const struct ep_call *call, gda_stream stream)
{
    bool moves_no_rows = call->in_place && call->slot.mode == GDA_EP_DECODE_LATE_WEIGHTS;
    gda_status status = ep_launch_barrier(ep, call, stream);

    if (status != GDA_OK)
        return status;
    if (call->phase == EP_DISPATCH)
        return ep_launch(ep, EP_DISPATCH_SEND, call, call->tokens, stream);
    status = ep_launch(
        ep, EP_COMBINE_SEND, call,
        moves_no_rows ? all_tokens(call) * call->top_k / ep->threads : all_tokens(call), stream);
    if (status == GDA_OK && call->slot.relays)
        status = ep_launch(ep, EP_COMBINE_RELAY, call,
                           (size_t)call->slot.guest_count * call->slot.max_tokens, stream);
    return status;
}

gda_status ep_launch_receive(const gda_ep *ep, const struct ep_call *call, gda_stream stream)
{
    gda_status status = call->waits ? GDA_OK : ep_launch(ep, EP_AWAIT, call, 1, stream);

    if (status != GDA_OK)
        return status;
    if (call->phase == EP_DISPATCH)
        return ep_launch(ep, EP_DISPATCH_RECEIVE, call, all_tokens(call), stream);
    return call->tokens ? ep_launch(ep, EP_COMBINE_RECEIVE, call, call->tokens, stream) : GDA_OK;
}

gda_status ep_check_mode(const gda_ep *ep, bool is_prefill)
{
    const char *wanted = is_prefill ? "prefill" : "decode";

    if ((ep->config.mode == GDA_EP_PREFILL) == is_prefill)
        return GDA_OK;
    return gda_fail(GDA_ERR_INVALID,
                    "this call is for %s, and this gda_ep is not. Create another one for %s",
                    wanted, wanted);
}

gda_status ep_check_tokens(const gda_ep *ep, unsigned tokens, unsigned most, unsigned top_k)
{
    if (tokens > most)
        return gda_fail(GDA_ERR_TOO_LARGE,
                        "%u tokens are more than the %u that a rank may send. Send fewer at a "
                        "time%s",
                        tokens, most,
                        ep->config.mode == GDA_EP_PREFILL ? "" : ", or raise max_tokens");
    if (top_k < 1 || top_k > ep->config.max_top_k)
        return gda_fail(GDA_ERR_INVALID, "top_k is %u. Use 1 to max_top_k, which is %u", top_k,
                        ep->config.max_top_k);
    return GDA_OK;
}

gda_status ep_check_format(gda_ep_format format)
{
    if ((unsigned)format <= GDA_EP_E4M3_FNUZ)
        return GDA_OK;
    return gda_fail(GDA_ERR_INVALID, "there is no format %d. Use a gda_ep_format", (int)format);
}

gda_status ep_check_array(const char *name, const void *array, bool needed, size_t alignment)
{
    if (needed && !array)
        return gda_fail(GDA_ERR_INVALID, "`%s` is null. Pass an array in device memory", name);
    if ((uintptr_t)array % alignment)
        return gda_fail(GDA_ERR_MISALIGNED, "`%s` is at %p. Align it to %zu bytes", name, array,
                        alignment);
    return GDA_OK;
}
