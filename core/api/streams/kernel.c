/*
 * Compiled as C, HIP or CUDA. One kernel serves all calls, so that a runtime which loads kernels
 * lazily never has to load one while another waits on a stream.
 */
#include "streams.h"

#if GDA_GPU_PASS
#include "collective.h"
#include "striped.h"
#endif

GDA_FN void transfer(gda_shmem_ctx ctx, const struct gda_stream_call *call)
{
    size_t offset = gda_group_id() * call->share;
    size_t bytes = call->bytes - offset < call->share ? call->bytes - offset : call->share;
    const char *from = (const char *)call->from + offset;
    char *to = (char *)call->to + offset;

    if (call->verb == GDA_STREAM_PUT)
        gda_shmem_put(ctx, to, from, bytes, call->pe, GDA_GROUP, true);
    else
        gda_shmem_get(ctx, to, from, bytes, call->pe, GDA_GROUP, true);
}

GDA_BOUNDED_KERNEL(stream_call, GDA_STREAM_THREADS, struct gda_stream_call, call)
{
    struct gda_condition condition = {call.value, (gda_compare)call.op, GDA_UNSIGNED, 8};
    gda_shmem_ctx ctx = {call.ctx, NULL};
    gda_opening_result opening;

    switch (call.verb) {
    case GDA_STREAM_QUIET:
    case GDA_STREAM_BARRIER:
    case GDA_STREAM_SYNC:
        if (call.verb != GDA_STREAM_SYNC)
            gda_shmem_quiet_all(ctx);
        gda_shmem_team_sync(ctx, call.team, GDA_GROUP);
        break;
    case GDA_STREAM_PUT:
    case GDA_STREAM_GET:
        if (call.stripes == 1)
            transfer(ctx, &call);
        else if (gda_thread_id() == 0)
            gda_run_striped_transfer(&call);
        break;
    case GDA_STREAM_PUT_SIGNAL:
        gda_shmem_put_signal(ctx, call.to, call.from, call.bytes, call.signal, call.value, call.op,
                             call.pe, GDA_GROUP, true);
        break;
    case GDA_STREAM_WAIT:
        gda_shmem_wait(ctx, call.signal, condition);
        break;
    case GDA_STREAM_OPEN_COLLECTIVE:
        opening = gda_open_stream_collective(call.ctx, call.team, call.plan.pattern, call.to,
                                             call.from, call.bytes, call.pe, call.how, call.value);
        if (gda_thread_id() == 0)
            gda_store(call.opening, opening);
        break;
    case GDA_STREAM_COLLECTIVE:
        if (!call.opening || gda_load(call.opening) != GDA_RAN_AS_IN_KERNELS)
            gda_run_stream_collective(&call);
        break;
    }
}

const struct gda_kernel *gda_stream_kernel(void)
{
    return &stream_call;
}
