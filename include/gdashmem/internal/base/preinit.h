/* Stopping a kernel that uses the default context before it is filled in. */
#ifndef GDASHMEM_INTERNAL_BASE_PREINIT_H
#define GDASHMEM_INTERNAL_BASE_PREINIT_H

#include <gdashmem/module.h>

#if GDA_GPU_PASS

/*
 * If the host's preinit guard is running, it names the PE and ends the job. Otherwise one thread
 * traps with a message. The others wait only for a while, since in lockstep they may be holding
 * that one up.
 */
GDA_COLD void gda_stop_without_world(gda_operation operation)
{
    static uint64_t callers;
    uint32_t *stray_call = gda_module_ctx.stray_call;
    uint64_t deadline = gda_clock_ns() + UINT64_C(4000000000);

    if (stray_call) {
        gda_store_system(stray_call, sizeof(*stray_call), 1 + operation);
        gda_fence_system();
    }
    if (stray_call || gda_fetch_add(&callers, 1))
        while (gda_clock_ns() < deadline)
            gda_relax(~0u);
    gda_trap_in(gda_operation_name(operation),
                "before init or after finalize. Call rocshmem_init first, and gda_sync_modules "
                "after loading a library with kernels");
}

#else

/* The library checks for a world before it gets this far. */
GDA_FN void gda_stop_without_world(gda_operation operation)
{
    (void)operation;
    gda_trap("a context belongs to no open world. Use it only between init and finalize");
}

#endif

#endif
