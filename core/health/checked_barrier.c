#include "checked_barrier.h"

#include "abort.h"
#include "stragglers.h"
#include "world/registry.h"

#include <gdashmem/internal/coll/barrier.h>
#include <inttypes.h>

struct arrival {
    uint64_t call, first, second;
    int64_t pe;
};

/* The least and the greatest arrival differ exactly if any two do. */
struct extremes {
    struct arrival least, greatest;
    uint64_t any_failed;
};

static int compare_calls(const struct arrival *a, const struct arrival *b)
{
    return memcmp(a, b, offsetof(struct arrival, pe));
}

static void widen(void *mine, const void *theirs)
{
    struct extremes *a = mine;
    const struct extremes *b = theirs;
    int least = compare_calls(&b->least, &a->least);
    int greatest = compare_calls(&b->greatest, &a->greatest);

    a->any_failed |= b->any_failed;
    if (least < 0 || (least == 0 && b->least.pe < a->least.pe))
        a->least = b->least;
    if (greatest > 0 || (greatest == 0 && b->greatest.pe < a->greatest.pe))
        a->greatest = b->greatest;
}

static void describe(const struct arrival *arrival, char *text, size_t size)
{
    snprintf(text, size, "PE %" PRId64, arrival->pe);
    if (arrival->call == GDA_CALL_MALLOC)
        gda_append(text, size, " allocates %" PRIu64 " bytes aligned to %" PRIu64, arrival->first,
                   arrival->second);
    else if (arrival->call == GDA_CALL_FREE)
        gda_append(text, size, " frees the block at heap offset %#" PRIx64, arrival->first);
    else if (arrival->call == GDA_CALL_REGISTER)
        gda_append(text, size, " registers %" PRIu64 " bytes as symmetric memory", arrival->first);
    else if (arrival->call == GDA_CALL_UNREGISTER)
        gda_append(text, size, " unregisters symmetric buffer number %" PRIu64, arrival->first);
    else if (arrival->call == GDA_CALL_BARRIER)
        gda_append(text, size, " is in a barrier");
    else if (arrival->call == GDA_CALL_ALLGATHER)
        gda_append(text, size, " shares %" PRIu64 " bytes to set something up", arrival->first);
    else
        gda_append(text, size, " finalizes");
}

static gda_status explain_failure(gda_world *world, const struct arrival *mine, uint64_t number,
                                  gda_status status)
{
    char call[128], absent[GDA_MESSAGE_BYTES] = "";

    describe(mine, call, sizeof(call));
    gda_fail(status, "while %s: %s", call, gda_last_error());
    if (status != GDA_ERR_TIMEOUT)
        return status;
    if (gda_name_stragglers(world, GDA_CHECKED_BARRIERS, number, absent, sizeof(absent)))
        gda_fail(status, "while %s: timed out after %g s. %s, or raise ROCSHMEM_TIMEOUT", call,
                 (double)world->settings.timeout / 1e9, absent);
    if (!world->errors_are_fatal)
        gda_mesh_spread_failure(world->mesh, gda_last_error());
    return status;
}

gda_status gda_agree_and_check(gda_world *world, enum gda_call call, uint64_t first,
                               uint64_t second, gda_status before)
{
    struct arrival mine = {call, first, second, world->env.my_pe};
    struct extremes all = {mine, mine, before != GDA_OK};
    uint64_t number = ++world->checked_barriers;
    gda_status status = gda_mesh_combine(world->mesh, &all, sizeof(all), widen);
    char one[128], other[128];

    if (status != GDA_OK)
        return explain_failure(world, &mine, number, status);
    if (all.any_failed)
        return gda_mesh_agree(world->mesh, before);
    if (compare_calls(&all.least, &all.greatest) == 0)
        return GDA_OK;
    describe(&all.least, one, sizeof(one));
    describe(&all.greatest, other, sizeof(other));
    return gda_fail(GDA_ERR_INVALID,
                    "%s while %s. Every PE must make the same collective calls, with the same "
                    "arguments",
                    one, other);
}

gda_status gda_checked_barrier(gda_world *world, enum gda_call call, uint64_t first,
                               uint64_t second)
{
    return gda_agree_and_check(world, call, first, second, GDA_OK);
}

/* A timeout has been spread as the job's failure, which is where its message then comes from. */
gda_status gda_barrier_without_queues(const gda_ctx *ctx)
{
    gda_world *world = gda_world_of(ctx->state);
    gda_status status = gda_checked_barrier(world, GDA_CALL_BARRIER, 0, 0);

    if (status == GDA_OK)
        return GDA_OK;
    if (world->errors_are_fatal)
        gda_end_job(world, gda_last_error());
    if (status == GDA_ERR_INVALID)
        gda_mesh_spread_failure(world->mesh, gda_last_error());
    gda_record(ctx->state, gda_fault_of(status == GDA_ERR_INTERRUPTED ? status : GDA_ERR_PEER,
                                        GDA_OP_BARRIER, -1));
    return status == GDA_ERR_INVALID ? GDA_ERR_PEER : status;
}

gda_status gda_quiet_and_check(gda_world *world, enum gda_call call, uint64_t first,
                               uint64_t second)
{
    return gda_agree_and_check(world, call, first, second, gda_quiet_for_collective(world));
}

gda_status gda_quiet_for_collective(gda_world *world)
{
    gda_status status = gda_quiet(gda_world_ctx(world));
    char message[GDA_MESSAGE_BYTES];

    if (status == GDA_OK)
        return GDA_OK;
    if (gda_world_error(world, message, sizeof(message)) != status && status == GDA_ERR_INTERRUPTED)
        snprintf(message, sizeof(message),
                 "a quiet was interrupted. Make the call again on every PE");
    if (world->errors_are_fatal)
        gda_end_job(world, message);
    return gda_fail(status, "%s", message);
}
