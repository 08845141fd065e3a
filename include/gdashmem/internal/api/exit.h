/* Ending the whole job from a GPU kernel. The library has its own form, in core/health/monitor.c.
 */
#ifndef GDASHMEM_INTERNAL_API_EXIT_H
#define GDASHMEM_INTERNAL_API_EXIT_H

#include <gdashmem/internal/base/address.h>

/* In gda_mailbox.fatal: the low byte is an exit status, not a gda_status. */
enum {
    GDA_FATAL_IS_EXIT = 1 << 8,
};

#if GDA_GPU_PASS
GDA_API void gda_global_exit(const gda_ctx *ctx, int status)
{
    const struct gda_device_state *state = ctx->state;

    if (!state)
        gda_stop_without_world(GDA_OP_CONTEXT);
    gda_store_system(&state->mailbox->fatal, sizeof(state->mailbox->fatal),
                     GDA_FATAL_IS_EXIT | (status & 0xff));
    for (;;) {
        gda_load_system(&state->mailbox->abort, sizeof(state->mailbox->abort));
        gda_relax(~0u);
    }
}
#endif

#endif
