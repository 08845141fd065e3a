/* Adds up the counters that each queue keeps. */
#include "world/transports.h"

#include <gdashmem/stats.h>
#include <inttypes.h>
#include <stdlib.h>

static gda_status add_side(const struct gda_side *side, int provider, struct gda_stats *stats)
{
    size_t bytes = side->queue_count * sizeof(gda_qp);
    gda_qp *queues = aligned_alloc(_Alignof(gda_qp), bytes);
    gda_status status = queues ? side->device->copy(side->device, queues, side->ctx.queues, bytes)
                               : gda_out_of_memory();

    for (unsigned i = 0; i < side->queue_count && status == GDA_OK; i++) {
        if ((int)queues[i].provider != provider)
            continue;
        stats->operations += queues[i].counts[GDA_COUNT_OPERATIONS];
        stats->bytes += queues[i].counts[GDA_COUNT_BYTES];
        stats->doorbells += queues[i].counts[GDA_COUNT_DOORBELLS];
        stats->waits_for_room += queues[i].counts[GDA_COUNT_WAITS_FOR_ROOM];
    }
    free(queues);
    return status;
}

gda_status gda_stats_read(gda_world *world, const char *provider, struct gda_stats *stats)
{
    int id = provider ? gda_provider_find(provider) : -1;
    gda_status status = GDA_OK;

    if (!world)
        return gda_refuse_null_world("gda_stats_read");
    if (id < 0 || !stats)
        return gda_fail(GDA_ERR_INVALID,
                        "gda_stats_read has no such provider, or no place for the counts. Pass a "
                        "name that gda_provider_name gives, and a pointer");
    *stats = (struct gda_stats){0};
    for (unsigned side = 0; side < GDA_SIDES && status == GDA_OK; side++)
        status = add_side(&world->sides[side], id, stats);
    return status;
}

gda_status gda_stats_dump(gda_world *world, FILE *out)
{
    gda_status status = GDA_OK;

    if (!world)
        return gda_refuse_null_world("gda_stats_dump");
    GDA_REQUIRE(out);
    if (!world->settings.stats) {
        fprintf(out, "PE %d: nothing was counted. Set ROCSHMEM_STATS=on\n", world->env.my_pe);
        return GDA_OK;
    }
    for (unsigned transport = 0; transport < world->transport_count && status == GDA_OK;
         transport++) {
        const char *name = gda_provider_names[world->transports[transport].provider];
        struct gda_stats stats = {0};

        if (world->transports[transport].ops &&
            (status = gda_stats_read(world, name, &stats)) == GDA_OK)
            fprintf(out,
                    "PE %d over %s: %" PRIu64 " operations, %" PRIu64 " bytes, %" PRIu64
                    " doorbells, %" PRIu64 " waits for room\n",
                    world->env.my_pe, name, stats.operations, stats.bytes, stats.doorbells,
                    stats.waits_for_room);
    }
    return status;
}

gda_status gda_stats_reset(gda_world *world)
{
    static const uint64_t zeros[GDA_COUNTS];
    gda_status status = GDA_OK;

    if (!world)
        return gda_refuse_null_world("gda_stats_reset");
    for (const struct gda_side *side = world->sides; side < world->sides + GDA_SIDES; side++)
        for (unsigned i = 0; i < side->queue_count && world->settings.stats && !status; i++)
            status =
                side->device->copy(side->device, side->ctx.queues[i].counts, zeros, sizeof(zeros));
    return status;
}
