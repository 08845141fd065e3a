/* What the ranks settle among themselves when they create a gda_ep. */
#include "state.h"

#include <gdashmem/streams.h>
#include <stdlib.h>

gda_status ep_agree(gda_world *world, gda_status status)
{
    gda_status agreed = gda_bootstrap_allgather(world, status, NULL, 0);

    return agreed == GDA_OK ? status : agreed;
}

static bool has_gaps(struct ep_links links, unsigned ranks)
{
    for (unsigned from = 0; from < ranks; from++)
        for (unsigned to = 0; to < ranks; to++)
            if (!ep_are_linked(links, from, to))
                return true;
    return false;
}

/* gda_is_connected would tell of the host's queues, which may be fewer than the kernels'. */
gda_status ep_gather_links(gda_world *world, gda_status status, struct ep_links *links)
{
    const gda_ctx *ctx = gda_world_ctx(world);
    unsigned me = (unsigned)gda_my_pe(ctx), ranks = (unsigned)gda_n_pes(ctx);
    size_t row_bytes = (ranks + 7) / 8;
    uint8_t *bits = calloc(ranks, row_bytes);

    for (unsigned rank = 0; rank < ranks && bits; rank++)
        if (gda_provider_name(world, (int)rank))
            bits[me * row_bytes + rank / 8] |= (uint8_t)(1u << rank % 8);
    status = gda_bootstrap_allgather(world, bits ? status : gda_out_of_memory(), bits, row_bytes);
    *links = (struct ep_links){bits, row_bytes};
    if (status != GDA_OK || !has_gaps(*links, ranks)) {
        free(bits);
        links->bits = NULL;
    }
    return status;
}

gda_status ep_compare_configs(gda_world *world, const struct gda_ep_config *config,
                              struct ep_links links)
{
    const struct {
        const char *name;
        unsigned value;
    } fields[] = {{"mode", config->mode},
                  {"experts", config->experts},
                  {"hidden", config->hidden},
                  {"max_top_k", config->max_top_k},
                  {"max_tokens", config->max_tokens},
                  {"route", ep_route_of(config, !links.bits)},
                  {"slots", config->slots}};
    const gda_ctx *ctx = gda_world_ctx(world);
    size_t count = sizeof(fields) / sizeof(*fields), ranks = (size_t)gda_n_pes(ctx);
    unsigned *all = calloc(ranks * count, sizeof(*all));
    gda_status status;

    if (!all)
        return ep_agree(world, gda_out_of_memory());
    for (size_t i = 0; i < count; i++)
        all[(size_t)gda_my_pe(ctx) * count + i] = fields[i].value;
    status = gda_bootstrap_allgather(world, GDA_OK, all, count * sizeof(*all));
    for (size_t i = count; i < ranks * count && status == GDA_OK; i++)
        if (all[i] != all[i % count])
            status = gda_fail(GDA_ERR_INVALID,
                              "config.%s is %u on rank 0 and %u on rank %zu. Pass the same on all "
                              "ranks",
                              fields[i % count].name, all[i % count], all[i], i / count);
    free(all);
    return status;
}

/* Sets a word on each holder. The block is cleared afterwards, so any will do. */
static gda_status write_to_holders(const gda_ep *ep, const struct ep_topology *topology)
{
    gda_status status = GDA_OK;

    for (unsigned rank = 0; rank < ep->slots[0].device.ranks && status == GDA_OK; rank++)
        if (!topology->is_mapped[rank] && topology->peers[rank].holder_out == rank)
            status = gda_signal_on_stream(ep->world, GDA_TEAM_WORLD, (uint64_t *)ep->symmetric, 0,
                                          GDA_SIGNAL_SET, (int)rank, NULL);
    if (status != GDA_OK || (status = gda_quiet_on_stream(ep->world, NULL)) ||
        (status = gda_stream_synchronize(NULL)))
        return status;
    return gda_world_check(ep->world);
}

/*
 * A queue may lead where the fabric does not: a subgroup's world numbers its rails afresh. Only
 * sending shows that, and the first dispatch would take it for the loss of those ranks.
 * Another rank's failed write may already have ended this one's allocation, and so be in `status`.
 */
gda_status ep_try_links(const gda_ep *ep, const struct ep_topology *topology, gda_status status)
{
    status = ep_agree(ep->world, status == GDA_OK ? write_to_holders(ep, topology) : status);
    if (status != GDA_ERR_COMPLETION && status != GDA_ERR_PEER && status != GDA_ERR_TIMEOUT)
        return status;
    return gda_fail(
        status,
        "the ranks cannot all reach their peers. If the fabric has separate rails, give "
        "the group the same ones in the same order on each host, or name each rank's "
        "peers in ROCSHMEM_PEERS. The failure: %s",
        gda_last_error());
}
