/* A put or a get on a stream that several NICs share. */
#ifndef CORE_API_STREAMS_STRIPED_H
#define CORE_API_STREAMS_STRIPED_H

#include "streams.h"

#include <gdashmem/internal/ops/ordering.h>
#include <gdashmem/internal/ops/staging.h>
#include <gdashmem/internal/ops/stripes.h>

/* It follows what `home` has carried, and returns once all stripes are in memory. */
GDA_COLD gda_status move_stripes(gda_qp *home, unsigned nics, gda_opcode opcode,
                                 const char *symmetric, char *local, size_t bytes)
{
    gda_status status = gda_await_placement(home, gda_operation_of(opcode));

    GDA_ROLLED
    for (unsigned nic = 0; nic < nics && status == GDA_OK; nic++) {
        size_t start = gda_stripe_start(bytes, nics, nic);
        size_t length = gda_stripe_start(bytes, nics, nic + 1) - start;
        gda_qp *qp = gda_qp_on_nic(home, nic);
        struct gda_addr_key remote;

        status = gda_find_remote(qp, symmetric + start, length, gda_operation_of(opcode), &remote);
        gda_count_operation(qp, length, GDA_THREAD);
        if (status == GDA_OK)
            status =
                gda_post_slow(qp, opcode, remote, local + start, length, GDA_POST_NON_BLOCKING);
        if (status == GDA_OK && opcode == GDA_WR_WRITE)
            status = gda_start_read_back(qp);
    }
    GDA_ROLLED
    for (unsigned nic = 0; nic < nics; nic++)
        status = gda_first_error(status, gda_drain_qp(gda_qp_on_nic(home, nic)));
    gda_acquire_system();
    return gda_share_failure(home, status);
}

GDA_API void gda_run_striped_transfer(const struct gda_stream_call *call)
{
    bool gets = call->verb == GDA_STREAM_GET;
    gda_status status = move_stripes(gda_home_qp(call->ctx, call->pe), call->stripes,
                                     gets ? GDA_WR_READ : GDA_WR_WRITE,
                                     (const char *)(gets ? call->from : call->to),
                                     (char *)(gets ? call->to : call->from), call->bytes);

    if (status != GDA_OK)
        gda_shmem_escalate(call->ctx->state, status);
}

#endif
