/* Ending the whole job from inline code. */
#ifndef GDASHMEM_INTERNAL_OPS_EXIT_H
#define GDASHMEM_INTERNAL_OPS_EXIT_H

#include <gdashmem/internal/base/address.h>

/* In gda_mailbox.fatal: the low byte is an exit status, not a gda_status. */
enum {
    GDA_FATAL_IS_EXIT = 1 << 8,
};

#if GDA_GPU_PASS

/* A kernel cannot end the process. It tells the host's monitor thread, and spins until the end. */
GDA_FN void gda_stop_for_host(const struct gda_device_state *state, uint32_t fatal)
{
    gda_store_system(&state->mailbox->fatal, sizeof(state->mailbox->fatal), fatal);
    for (;;) {
        gda_load_system(&state->mailbox->abort, sizeof(state->mailbox->abort));
        gda_relax(~0u);
    }
}

GDA_FN void gda_request_exit(const struct gda_device_state *state, int status)
{
    if (!state)
        gda_stop_without_world(GDA_OP_CONTEXT);
    gda_stop_for_host(state, GDA_FATAL_IS_EXIT | (status & 0xff));
}

#else

/* Ends every PE with this exit status. The library defines it. */
void gda_request_exit(const struct gda_device_state *state, int status);

#endif

#endif
