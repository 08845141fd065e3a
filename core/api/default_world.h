/* The world behind the SHMEM calls that name none. */
#ifndef CORE_API_DEFAULT_WORLD_H
#define CORE_API_DEFAULT_WORLD_H

#include "bootstrap/exit.h"
#include "devices/modules.h"
#include "world/device_state.h"
#include "world/world.h"

#include <gdashmem/internal/api/shmem_ops.h>
#include <gdashmem/internal/base/address.h>

/* Null outside init and finalize. */
extern gda_world *gda_default_world;

/* The world behind GDA_HOST_CTX. OpenSHMEM's init and finalize set it. */
extern gda_world *gda_host_world;

gda_status gda_default_world_open(const struct gda_init_attr *attr);
gda_status gda_default_world_close(void);

/*
 * For an init while the world is open. Collective among the PEs of `attr`, and fails on all of them
 * unless they are the world's own, in its order.
 */
gda_status gda_default_world_match(const struct gda_init_attr *attr);

/* Ends the program if there is no default world. Brings new modules up to date. */
gda_world *gda_require_default_world(const char *call);

/* Applies ROCSHMEM_ON_ERROR to a status of the engine, or to one of a host call. */
void gda_shmem_escalate(const struct gda_device_state *state, gda_status status);
void gda_shmem_escalate_last_error(gda_world *world, gda_status status);

/* The same, but a full heap or a bad alignment only warns: every PE alike gets a null block. */
void gda_shmem_check_allocation(gda_world *world, gda_status status);

static inline const gda_ctx *gda_shmem_context(gda_shmem_ctx ctx, gda_operation operation)
{
    if (ctx.ctx_opaque == GDA_HOST_CTX) {
        if (GDA_UNLIKELY(!gda_host_world))
            gda_die_without_world(gda_operation_name(operation), "shmem_init");
        return &gda_host_world->sides[GDA_SIDE_HOST].ctx;
    }
    if (GDA_UNLIKELY(gda_default_world ? gda_modules_are_stale : ctx.ctx_opaque == GDA_DEFAULT_CTX))
        gda_require_default_world(gda_operation_name(operation));
    if (ctx.ctx_opaque != GDA_DEFAULT_CTX)
        return gda_callers_ctx(ctx.ctx_opaque);
    return &gda_default_world->sides[gda_cpu_lane ? GDA_SIDE_KERNELS : GDA_SIDE_HOST].ctx;
}

#endif
