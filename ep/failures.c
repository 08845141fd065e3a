/* Masks, the errors that kernels record, and starting afresh. */
#include "launch.h"

static uint64_t *masks_of(const gda_ep *ep)
{
    return (uint64_t *)(ep->symmetric + ep->slots[0].device.at.masks);
}

gda_status gda_ep_mask(gda_ep *ep, int rank, bool masked, gda_stream stream)
{
    EP_REQUIRE(ep);
    EP_REQUIRE_OPEN(ep->world);
    if ((unsigned)rank >= ep->slots[0].device.ranks)
        return gda_fail(GDA_ERR_BAD_PE, "there is no rank %d. Use 0 to %u", rank,
                        ep->slots[0].device.ranks - 1);
    return gda_memset_async(&masks_of(ep)[rank], masked ? EP_MASKED : EP_UNMASKED, sizeof(uint64_t),
                            stream);
}

gda_status gda_ep_query_masks(gda_ep *ep, int32_t *masked, gda_stream stream)
{
    struct ep_call call;
    gda_status status;

    EP_REQUIRE(ep);
    EP_REQUIRE_OPEN(ep->world);
    EP_REQUIRE(masked);
    call = (struct ep_call){.slot = ep->slots[0].device, .counts = ep->masks_copy};
    status = ep_launch(ep, EP_READ_MASKS, &call, 1, stream);
    if (status != GDA_OK)
        return status;
    return gda_memcpy_async(masked, ep->masks_copy, call.slot.ranks * sizeof(*masked), stream);
}

static gda_status describe(const gda_ep *ep, const struct ep_fault *fault)
{
    unsigned at = (unsigned)fault->at;

    switch (fault->kind) {
    case EP_FAULT_EXPERT:
        return gda_fail(GDA_ERR_INVALID,
                        "a token chose expert %lld, and that choice was left out. Use 0 to %u, or "
                        "-1 for none",
                        (long long)fault->value, ep->config.experts - 1);
    case EP_FAULT_PLAN:
        return gda_fail(GDA_ERR_INVALID,
                        "rank %u sent more rows than it had counted, and those were left out. Keep "
                        "`experts` and the masks unchanged from a plan to its dispatch",
                        at);
    case EP_FAULT_MISMATCH:
        return gda_fail(GDA_ERR_INVALID,
                        "rank %u made another call, or gave another top_k or format, and is now "
                        "masked. Make the same calls on all ranks, after gda_ep_reset",
                        at);
    case EP_FAULT_EVICTED:
        return gda_fail(GDA_ERR_PEER,
                        "rank %u gave up waiting for this one, and is now masked. Raise "
                        "config.timeout_ns, and call gda_ep_reset on all ranks",
                        at);
    default:
        return gda_fail((gda_status)fault->value,
                        "rank %u %s, and is now masked. Go on without its experts, or start a new "
                        "world",
                        at,
                        fault->value == GDA_ERR_TIMEOUT ? "did not answer within config.timeout_ns"
                                                        : "has died or cannot be reached");
    }
}

gda_status gda_ep_error(gda_ep *ep, gda_stream stream)
{
    struct ep_fault fault, *on_device;
    gda_status status;

    EP_REQUIRE(ep);
    EP_REQUIRE_OPEN(ep->world);
    on_device = ep->slots[0].device.fault;
    if ((status = gda_stream_synchronize(stream)) ||
        (status = gda_memcpy_async(&fault, on_device, sizeof(fault), stream)) ||
        (status = gda_stream_synchronize(stream)) || fault.kind == EP_FAULT_NONE ||
        (status = gda_memset_async(on_device, 0, sizeof(fault), stream)) ||
        (status = gda_stream_synchronize(stream)))
        return status;
    return describe(ep, &fault);
}

static gda_status barrier(const gda_ep *ep)
{
    gda_status status = gda_barrier(ep->slots[0].device.ctx, GDA_THREAD);
    char message[EP_MESSAGE_BYTES] = "";

    if (status == GDA_OK)
        return GDA_OK;
    gda_world_error(ep->world, message, sizeof(message));
    return gda_fail(status, "%s", message);
}

static gda_status clear_slot(struct ep_host_slot *slot)
{
    const struct ep_slot *device = &slot->device;
    gda_status status = gda_memset(device->progress, 0, sizeof(*device->progress));

    slot->is_sent = false;
    slot->last_phase = EP_COMBINE;
    slot->tokens = slot->top_k = 0;
    if (status != GDA_OK)
        return status;
    return gda_memset(device->base + device->at.flags, 0, device->at.inbox - device->at.flags);
}

gda_status gda_ep_clear(gda_ep *ep)
{
    const struct ep_slot *first;
    gda_status status;

    EP_REQUIRE(ep);
    EP_REQUIRE_OPEN(ep->world);
    first = &ep->slots[0].device;
    status = gda_memset(ep->symmetric, 0, first->at.flags);
    if (status == GDA_OK)
        status = gda_memset(first->fault, 0, sizeof(*first->fault));
    for (unsigned i = 0; i < ep->config.slots && status == GDA_OK; i++)
        status = clear_slot(&ep->slots[i]);
    return status;
}

/* The first barrier completes what kernels have posted, so no flag arrives after it is cleared. */
gda_status gda_ep_reset(gda_ep *ep)
{
    gda_status status;

    EP_REQUIRE(ep);
    EP_REQUIRE_OPEN(ep->world);
    if ((status = barrier(ep)) || (status = gda_ep_clear(ep)))
        return status;
    return barrier(ep);
}
