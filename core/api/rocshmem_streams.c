/*
 * The calls of <rocshmem/streams.h>: those of <gdashmem/streams.h> under the error policy. These
 * collectives also meet members that call them from kernels.
 */
#include "default_world.h"
#include "stream_calls.h"
#include "world/registry.h"

#include <rocshmem/rocshmem.h>

static gda_world *default_world(void)
{
    return gda_require_default_world("a stream call");
}

static void check(gda_status status)
{
    gda_shmem_escalate_last_error(gda_default_world, status);
}

void rocshmem_barrier_all_on_stream(gda_stream stream)
{
    rocshmem_barrier_on_stream(GDA_TEAM_WORLD, stream);
}

void rocshmem_sync_all_on_stream(gda_stream stream)
{
    rocshmem_team_sync_on_stream(GDA_TEAM_WORLD, stream);
}

void rocshmem_barrier_on_stream(rocshmem_team_t team, gda_stream stream)
{
    if (team)
        check(gda_barrier_on_stream(default_world(), team, stream));
}

void rocshmem_team_sync_on_stream(rocshmem_team_t team, gda_stream stream)
{
    if (team)
        check(gda_sync_on_stream(default_world(), team, stream));
}

void rocshmem_quiet_on_stream(gda_stream stream)
{
    check(gda_quiet_on_stream(default_world(), stream));
}

void rocshmem_putmem_on_stream(void *dest, const void *source, size_t bytes, int pe,
                               gda_stream stream)
{
    if (bytes)
        check(gda_put_on_stream(default_world(), GDA_TEAM_WORLD, dest, source, bytes, pe, stream));
}

void rocshmem_getmem_on_stream(void *dest, const void *source, size_t bytes, int pe,
                               gda_stream stream)
{
    if (bytes)
        check(gda_get_on_stream(default_world(), GDA_TEAM_WORLD, dest, source, bytes, pe, stream));
}

void rocshmem_putmem_signal_on_stream(void *dest, const void *source, size_t bytes,
                                      uint64_t *sig_addr, uint64_t signal, int sig_op, int pe,
                                      gda_stream stream)
{
    check(gda_put_signal_on_stream(default_world(), GDA_TEAM_WORLD, dest, source, bytes, sig_addr,
                                   signal, (gda_signal_op)sig_op, pe, stream));
}

void rocshmem_signal_set_on_stream(uint64_t *sig_addr, uint64_t signal, int pe, gda_stream stream)
{
    check(gda_signal_on_stream(default_world(), GDA_TEAM_WORLD, sig_addr, signal, GDA_SIGNAL_SET,
                               pe, stream));
}

void rocshmem_signal_add_on_stream(uint64_t *sig_addr, uint64_t signal, int pe, gda_stream stream)
{
    check(gda_signal_on_stream(default_world(), GDA_TEAM_WORLD, sig_addr, signal, GDA_SIGNAL_ADD,
                               pe, stream));
}

void rocshmem_signal_wait_until_on_stream(uint64_t *sig_addr, int cmp, uint64_t value,
                                          gda_stream stream)
{
    check(gda_wait_until_on_stream(default_world(), sig_addr, (gda_compare)cmp, value, stream));
}

static void enqueue_copy(rocshmem_team_t team, gda_pattern pattern, void *to, const void *from,
                         size_t bytes, int root, gda_stream stream)
{
    struct gda_stream_call call = {
        .team = team, .to = to, .from = from, .pe = root, .plan.pattern = pattern};

    check(gda_enqueue_collective(default_world(), call, bytes, true, stream));
}

void rocshmem_alltoallmem_on_stream(rocshmem_team_t team, void *dest, const void *source,
                                    size_t bytes, gda_stream stream)
{
    enqueue_copy(team, GDA_ALLTOALL, dest, source, bytes, 0, stream);
}

void rocshmem_fcollectmem_on_stream(rocshmem_team_t team, void *dest, const void *source,
                                    size_t bytes, gda_stream stream)
{
    enqueue_copy(team, GDA_FCOLLECT, dest, source, bytes, 0, stream);
}

void rocshmem_broadcastmem_on_stream(rocshmem_team_t team, void *dest, const void *source,
                                     size_t bytes, int pe_root, gda_stream stream)
{
    enqueue_copy(team, GDA_BROADCAST, dest, source, bytes, pe_root, stream);
}

int gda_shmem_reduce_on_stream(rocshmem_ctx_t ctx, rocshmem_team_t team, void *dest,
                               const void *source, size_t count, struct gda_reduction how,
                               bool scatter, gda_stream stream)
{
    struct gda_stream_call call = {
        .ctx = ctx.ctx_opaque == GDA_DEFAULT_CTX ? NULL : ctx.ctx_opaque,
        .team = team,
        .to = dest,
        .from = source,
        .how = how,
        .plan.pattern = scatter ? GDA_REDUCE_SCATTER : GDA_REDUCE,
    };
    gda_world *world =
        call.ctx ? gda_world_of(gda_shmem_context(ctx, GDA_OP_COLLECTIVE)->state) : default_world();
    gda_status status = gda_enqueue_collective(world, call, count, true, stream);

    gda_shmem_escalate_last_error(world, status);
    return status == GDA_OK ? ROCSHMEM_SUCCESS : ROCSHMEM_ERROR;
}
