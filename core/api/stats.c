/* Adds up the counters that each queue keeps. */
#include "world/registry.h"
#include "world/transports.h"

#include <gdashmem/stats.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    ANY = -1,
};

/* Which queues count. */
struct filter {
    int provider, transport;
};

static void add(struct gda_stats *sum, struct gda_stats part)
{
    sum->operations += part.operations;
    sum->bytes += part.bytes;
    sum->doorbells += part.doorbells;
    sum->waits_for_room += part.waits_for_room;
    sum->staged += part.staged;
}

static gda_status add_side(const struct gda_side *side, struct filter filter,
                           struct gda_stats *peers)
{
    size_t bytes = side->queue_count * sizeof(gda_qp);
    gda_qp *queues = aligned_alloc(_Alignof(gda_qp), bytes);
    gda_status status = queues ? side->device->copy(side->device, queues, side->ctx.queues, bytes)
                               : gda_out_of_memory();

    for (unsigned i = 0; i < side->queue_count && status == GDA_OK; i++) {
        const uint64_t *counts = queues[i].counts;

        if ((filter.provider == ANY || (int)queues[i].provider == filter.provider) &&
            (filter.transport == ANY || (int)queues[i].transport == filter.transport))
            add(&peers[queues[i].pe],
                (struct gda_stats){counts[GDA_COUNT_OPERATIONS], counts[GDA_COUNT_BYTES],
                                   counts[GDA_COUNT_DOORBELLS], counts[GDA_COUNT_WAITS_FOR_ROOM],
                                   counts[GDA_COUNT_STAGED]});
    }
    free(queues);
    return status;
}

/* Gives the counts of each peer, and after them their total. The caller frees them in any case. */
static gda_status collect(const gda_world *world, struct filter filter, struct gda_stats **peers)
{
    int n_pes = world->env.n_pes;
    gda_status status = GDA_OK;

    *peers = calloc((size_t)n_pes + 1, sizeof(**peers));
    if (!*peers)
        return gda_out_of_memory();
    for (unsigned side = 0; side < GDA_SIDES && status == GDA_OK; side++)
        status = add_side(&world->sides[side], filter, *peers);
    for (int pe = 0; pe < n_pes; pe++)
        add(&(*peers)[n_pes], (*peers)[pe]);
    return status;
}

static gda_status read_one(const gda_world *world, int provider, int index, struct gda_stats *stats)
{
    struct gda_stats *peers;
    gda_status status = collect(world, (struct filter){provider, ANY}, &peers);

    *stats = peers ? peers[index] : (struct gda_stats){0};
    free(peers);
    return status;
}

gda_status gda_stats_read(gda_world *world, const char *provider, struct gda_stats *stats)
{
    int id = provider ? gda_provider_find(provider) : -1;

    if (!gda_world_exists(world))
        return gda_refuse_world(world, "gda_stats_read");
    if (id < 0 || !stats)
        return gda_fail(GDA_ERR_INVALID,
                        "gda_stats_read has no such provider, or no place for the counts. Pass a "
                        "name that gda_provider_name gives, and a pointer");
    return read_one(world, id, world->env.n_pes, stats);
}

gda_status gda_stats_read_peer(gda_world *world, int pe, struct gda_stats *stats)
{
    if (!gda_world_exists(world))
        return gda_refuse_world(world, "gda_stats_read_peer");
    GDA_REQUIRE(stats);
    if (pe < 0 || pe >= world->env.n_pes)
        return gda_fail(GDA_ERR_BAD_PE,
                        "gda_stats_read_peer was given PE %d. Pass one from 0 to %d", pe,
                        world->env.n_pes - 1);
    return read_one(world, ANY, pe, stats);
}

static void print_counts(FILE *out, const struct gda_stats *stats, bool shows_staged)
{
    fprintf(out,
            "%" PRIu64 " operations, %" PRIu64 " bytes, %" PRIu64 " doorbells, %" PRIu64
            " waits for room",
            stats->operations, stats->bytes, stats->doorbells, stats->waits_for_room);
    if (shows_staged && stats->staged)
        fprintf(out, ", %" PRIu64 " staged", stats->staged);
    fputc('\n', out);
}

static gda_status dump_transport(const gda_world *world, unsigned id, FILE *out)
{
    const struct gda_transport *transport = &world->transports[id];
    char nic[80] = "";
    int me = world->env.my_pe, n_pes = world->env.n_pes;
    struct gda_stats *peers;
    gda_status status = collect(world, (struct filter){ANY, (int)id}, &peers);

    if (status == GDA_OK && peers) {
        gda_append_nic(world, transport->provider, transport->env.nic, nic, sizeof(nic));
        fprintf(out, "PE %d over %s%s: ", me, gda_provider_names[transport->provider], nic);
        print_counts(out, &peers[n_pes], false); /* scripts parse this line as it is */
        for (int pe = 0; pe < n_pes; pe++) {
            if (!peers[pe].operations && !peers[pe].doorbells)
                continue;
            fprintf(out, "  PE %d to PE %d: ", me, pe);
            print_counts(out, &peers[pe], true);
        }
    }
    free(peers);
    return status;
}

gda_status gda_stats_dump(gda_world *world, FILE *out)
{
    gda_status status = GDA_OK;

    if (!gda_world_exists(world))
        return gda_refuse_world(world, "gda_stats_dump");
    GDA_REQUIRE(out);
    if (!world->settings.stats) {
        fprintf(out, "PE %d: nothing was counted. Set ROCSHMEM_STATS=on\n", world->env.my_pe);
        return GDA_OK;
    }
    for (unsigned transport = 0; transport < world->transport_count && status == GDA_OK;
         transport++)
        if (world->transports[transport].ops)
            status = dump_transport(world, transport, out);
    return status;
}

gda_status gda_stats_reset(gda_world *world)
{
    static const uint64_t zeros[GDA_COUNTS];
    gda_status status = GDA_OK;

    if (!gda_world_exists(world))
        return gda_refuse_world(world, "gda_stats_reset");
    for (const struct gda_side *side = world->sides; side < world->sides + GDA_SIDES; side++)
        for (unsigned i = 0; i < side->queue_count && world->settings.stats && !status; i++)
            status =
                side->device->copy(side->device, side->ctx.queues[i].counts, zeros, sizeof(zeros));
    return status;
}
