/* A gda_ep on the host. */
#ifndef EP_STATE_H
#define EP_STATE_H

#include "call.h"

#include <gdashmem/bindings.h>
#include <gdashmem/device.h>

enum {
    EP_MESSAGE_BYTES = 1024,
};

struct ep_host_slot {
    struct ep_slot device;
    uint64_t *tokens_of; /* as in struct ep_call */
    struct ep_choice *choices;
    struct ep_call unfinished; /* what gda_ep_receive must finish, if `is_sent` */
    bool is_sent;
    enum ep_phase last_phase; /* that the host queued, which a graph may have made untrue */
    unsigned tokens, top_k;   /* of the latest dispatch; top_k is 0 before the first */
};

struct gda_ep {
    struct gda_ep_config config; /* with its defaults filled in */
    gda_world *world;
    const struct ep_plugin *plugin;
    unsigned threads;
    gda_qp *to_mapped_rank; /* any other, or null */
    char *symmetric, *private_memory;
    size_t symmetric_bytes, private_bytes;
    int32_t *masks_copy;
    uint32_t *summary; /* the host's copy */
    uint64_t plans;
    struct ep_host_slot slots[GDA_EP_MAX_SLOTS];
};

/* A bit for each pair of ranks, set if their kernels reach each other. Null `bits` is all set. */
struct ep_links {
    uint8_t *bits;
    size_t row_bytes;
};

static inline bool ep_are_linked(struct ep_links links, unsigned from, unsigned to)
{
    return !links.bits || (links.bits[from * links.row_bytes + to / 8] >> to % 8 & 1);
}

/* Who holds whose tokens. */
struct ep_topology {
    struct ep_peer *peers; /* `base` is null, since the block is not allocated yet */
    bool *is_mapped;
    uint32_t *guests;
    unsigned guest_count, bays;
    unsigned queue_shift; /* as in struct ep_slot */
    bool has_network, relays;
};

/* All ranks come to the same status, unless one is out of memory. `route` is not AUTO. */
gda_status ep_topology_find(gda_world *world, gda_ep_route route, struct ep_links links,
                            struct ep_topology *topology);
void ep_topology_free(struct ep_topology *topology);

static inline gda_ep_route ep_route_of(const struct gda_ep_config *config, bool all_are_linked)
{
    if (config->route != GDA_EP_ROUTE_AUTO)
        return config->route;
    return config->mode == GDA_EP_PREFILL || !all_are_linked ? GDA_EP_ROUTE_RAIL
                                                             : GDA_EP_ROUTE_DIRECT;
}

/* These are collective. `status` is this rank's so far, and a failure fails the call on all. */
gda_status ep_agree(gda_world *world, gda_status status);
gda_status ep_gather_links(gda_world *world, gda_status status, struct ep_links *links);
gda_status ep_compare_configs(gda_world *world, const struct gda_ep_config *config,
                              struct ep_links links);
gda_status ep_try_links(const gda_ep *ep, const struct ep_topology *topology, gda_status status);

static inline size_t ep_summary_bytes(const struct ep_slot *slot)
{
    return (EP_SUMMARY_STARTS + slot->ranks + 1 + (size_t)slot->local_experts) * sizeof(uint32_t);
}

/* Refuses a null pointer in a function that returns a status. */
#define EP_REQUIRE(pointer)                                                                        \
    do {                                                                                           \
        if (!(pointer)) {                                                                          \
            gda_fail(GDA_ERR_INVALID, "%s was given a null %s. Pass one", __func__, #pointer);     \
            return GDA_ERR_INVALID;                                                                \
        }                                                                                          \
    } while (0)

/* The kernels would use freed memory, or in a forked child the parent's. */
#define EP_REQUIRE_OPEN(world)                                                                     \
    do {                                                                                           \
        if (!gda_world_is_open(world)) {                                                           \
            gda_fail(                                                                              \
                GDA_ERR_INVALID,                                                                   \
                "%s needs a world that has ended, or that belongs to the parent of this "          \
                "forked process. Call it before finalize, in the process that made the world",     \
                __func__);                                                                         \
            return GDA_ERR_INVALID;                                                                \
        }                                                                                          \
    } while (0)

#endif
