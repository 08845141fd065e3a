/*
 * Compiled as C, HIP or CUDA. At most one work-group of a kernel waits for other ranks, and none
 * waits for a group that has not started, so any grid works.
 */
#include "barrier.h"
#include "combine.h"
#include "dispatch.h"
#include "prefill.h"

GDA_BOUNDED_KERNEL(ep_count, EP_MAX_THREADS, struct ep_call, call)
{
    GDA_GROUP_MEMORY(bool, elected);
    uint64_t round = ep_begin(&call, elected);

    ep_tally_choices(&call);
    if (ep_is_last_group(&call, elected))
        ep_exchange_counts(call, round);
}

GDA_BOUNDED_KERNEL(ep_dispatch_send, EP_MAX_THREADS, struct ep_call, call)
{
    GDA_GROUP_MEMORY(struct ep_batch, batch);
    GDA_GROUP_MEMORY(bool, elected);
    uint64_t round = ep_begin(&call, elected);

    if (call.slot.mode == GDA_EP_PREFILL)
        ep_number_rows(&call, batch);
    else
        ep_clear_counts(&call);
    ep_send_tokens(&call, batch);
    if (!ep_is_last_group(&call, elected))
        return;
    ep_advance(&call, round);
    ep_signal(&call, EP_DISPATCH, round, call.tokens * call.top_k * call.words);
    if (call.waits)
        ep_await(&call, round);
}

GDA_BOUNDED_KERNEL(ep_dispatch_receive, EP_MAX_THREADS, struct ep_call, call)
{
    GDA_GROUP_MEMORY(struct ep_batch, batch);

    ep_receive_tokens(&call, batch);
}

/* With relays, this waits for the host's other ranks, whose results the next kernel sends on. */
GDA_BOUNDED_KERNEL(ep_combine_send, EP_MAX_THREADS, struct ep_call, call)
{
    GDA_GROUP_MEMORY(struct ep_batch, batch);
    GDA_GROUP_MEMORY(bool, elected);
    uint64_t round = ep_begin(&call, elected);

    ep_send_results(&call, batch);
    if (!ep_is_last_group(&call, elected))
        return;
    ep_advance(&call, round);
    ep_signal_results(&call, round, true, !call.slot.relays);
    if (call.slot.relays || call.waits)
        ep_await_results(&call, round, true, !call.slot.relays);
}

GDA_BOUNDED_KERNEL(ep_combine_relay, EP_MAX_THREADS, struct ep_call, call)
{
    GDA_GROUP_MEMORY(struct ep_batch, batch);
    GDA_GROUP_MEMORY(bool, elected);

    ep_relay_results(&call, batch);
    if (!ep_is_last_group(&call, elected))
        return;
    ep_signal_results(&call, ep_round(&call), false, true);
    if (call.waits)
        ep_await_results(&call, ep_round(&call), false, true);
}

GDA_BOUNDED_KERNEL(ep_combine_receive, EP_MAX_THREADS, struct ep_call, call)
{
    GDA_GROUP_MEMORY(struct ep_batch, batch);

    ep_receive_results(&call, batch);
}

/* One group, before a sending kernel that may need a barrier. */
GDA_BOUNDED_KERNEL(ep_early_barrier, EP_MAX_THREADS, struct ep_call, call)
{
    GDA_GROUP_MEMORY(bool, elected);

    ep_begin(&call, elected);
}

/* One group, after a sending kernel that did not wait. */
GDA_BOUNDED_KERNEL(ep_await_flags, EP_MAX_THREADS, struct ep_call, call)
{
    if (call.phase == EP_DISPATCH)
        ep_await(&call, ep_round(&call));
    else
        ep_await_results(&call, ep_round(&call), !call.slot.relays, true);
}

GDA_BOUNDED_KERNEL(ep_read_masks, EP_MAX_THREADS, struct ep_call, call)
{
    for (unsigned rank = gda_thread_id(); rank < call.slot.ranks; rank += gda_group_size())
        call.counts[rank] = gda_load_system(ep_mask_of(&call.slot, rank), 8) != EP_UNMASKED;
}

const struct gda_kernel *ep_find_kernel(enum ep_kernel kernel)
{
    static const struct gda_kernel *const kernels[EP_KERNELS] = {
        &ep_count,         &ep_dispatch_send, &ep_dispatch_receive,
        &ep_combine_send,  &ep_combine_relay, &ep_combine_receive,
        &ep_early_barrier, &ep_await_flags,   &ep_read_masks};

    return kernels[kernel];
}
