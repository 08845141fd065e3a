/* Checks a configuration, and lays out and allocates its memory. */
#include "state.h"

#include <gdashmem/provider.h>
#include <gdashmem/util.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ALIGNMENT = 128,
    MAX_HIDDEN = 1 << 20,
    MAX_EXPERTS = 1 << 20,
    MAX_GROUPS = 1 << 16,
    DECODE_GROUPS = 128,
    DECODE_THREADS = 256,
    PREFILL_GROUPS = 24,
    DEFAULT_SLOTS = 2, /* in prefill, a chunk crosses the network while the last is copied out */
    CPU_GROUPS = 2,    /* the cpu device's threads are fibers, so more only cost time */
    CPU_THREADS = 64,
};

static const uint64_t DEFAULT_TIMEOUT_NS = UINT64_C(100000000000);
static const uint64_t LONGEST_TIMEOUT_NS = UINT64_MAX / 2; /* kernels double it */

static gda_status check_range(const char *field, uint64_t value, uint64_t least, uint64_t most)
{
    if (value >= least && value <= most)
        return GDA_OK;
    gda_fail(GDA_ERR_INVALID, "%s is %llu. Use %llu to %llu", field, (unsigned long long)value,
             (unsigned long long)least, (unsigned long long)most);
    return GDA_ERR_INVALID;
}

static unsigned local_experts(const struct gda_ep_config *config, unsigned ranks)
{
    return (config->experts - 1) / ranks + 1;
}

static gda_status check_config(const struct gda_ep_config *config, int ranks)
{
    if (check_range("the number of ranks", (unsigned)ranks, 1, MAX_EXPERTS) ||
        check_range("config.mode", config->mode, 0, GDA_EP_PREFILL) ||
        check_range("config.route", config->route, 0, GDA_EP_ROUTE_RAIL) ||
        check_range("config.experts", config->experts, 1, MAX_EXPERTS) ||
        check_range("config.hidden", config->hidden, GDA_EP_SCALE_BLOCK, MAX_HIDDEN) ||
        check_range("config.max_top_k", config->max_top_k, 1, GDA_EP_MAX_TOP_K) ||
        check_range("config.slots", config->slots, 0, GDA_EP_MAX_SLOTS) ||
        check_range("config.groups", config->groups, 0, MAX_GROUPS))
        return GDA_ERR_INVALID;
    if (config->hidden % GDA_EP_SCALE_BLOCK)
        return gda_fail(GDA_ERR_INVALID, "config.hidden is %u. Pad it to a multiple of %d",
                        config->hidden, GDA_EP_SCALE_BLOCK);
    /* Rows are numbered in 31 bits. */
    uint64_t most = INT32_MAX / ((uint64_t)ranks * local_experts(config, (unsigned)ranks));

    return check_range("config.max_tokens", config->max_tokens, 1,
                       most < EP_MAX_TOKENS ? most : EP_MAX_TOKENS);
}

/* An older caller's structure is shorter, and a newer one's may be longer if the rest is zero. */
static gda_status read_config(const struct gda_ep_config *given, size_t size, int ranks,
                              struct gda_ep_config *config)
{
    *config = (struct gda_ep_config){0};
    memcpy(config, given, size < sizeof(*config) ? size : sizeof(*config));
    for (size_t i = sizeof(*config); i < size; i++)
        if (((const char *)given)[i])
            return gda_fail(GDA_ERR_UNSUPPORTED, "the configuration has fields that this library "
                                                 "does not know. Install a newer gdashmem");
    if (!config->slots || config->mode == GDA_EP_PREFILL)
        config->slots = DEFAULT_SLOTS;
    if (!config->timeout_ns)
        config->timeout_ns = DEFAULT_TIMEOUT_NS;
    if (config->timeout_ns > LONGEST_TIMEOUT_NS)
        config->timeout_ns = LONGEST_TIMEOUT_NS;
    return check_config(config, ranks);
}

/* Returns the offset of the next `bytes`. */
static size_t take(size_t *used, size_t bytes)
{
    size_t offset = *used;

    *used += gda_round_up(bytes, ALIGNMENT);
    return offset;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Fills in all of a slot but its pointers, and returns the size of the block up to its end. */
static size_t lay_out_slot(const struct gda_ep_config *config, const struct ep_topology *topology,
                           unsigned ranks, unsigned index, struct ep_slot *slot)
{
    bool sums_early = config->mode != GDA_EP_DECODE_LATE_WEIGHTS;
    size_t local = local_experts(config, ranks), row = config->hidden * sizeof(uint16_t);
    size_t tokens = config->max_tokens, top_k = config->max_top_k, bays = topology->bays, used = 0;
    size_t words = tokens * top_k * EP_WORDS, tally = ranks * (local + 1);

    *slot = (struct ep_slot){
        .timeout_ns = config->timeout_ns,
        .error_flag = config->error_flag,
        .choices_bytes = gda_round_up((words > tally ? words : tally) * 4, ALIGNMENT),
        .index = index,
        .ranks = ranks,
        .guest_count = topology->guest_count,
        .queue_shift = topology->queue_shift,
        .experts = config->experts,
        .local_experts = (uint32_t)local,
        .hidden = config->hidden,
        .max_tokens = config->max_tokens,
        .max_top_k = config->max_top_k,
        .outbox_rows = sums_early ? 1 : (uint32_t)smaller(top_k, local),
        .relayed_rows = sums_early ? 1 : config->max_top_k,
        .mode = config->mode,
        .has_network = topology->has_network,
        .relays = topology->relays,
    };
    slot->at.masks = take(&used, ranks * sizeof(uint64_t));
    slot->at.zeros = take(&used, row);
    for (unsigned i = 0; i <= index; i++) {
        slot->at.flags = take(&used, EP_PHASES * sizeof(uint64_t) * ranks);
        slot->at.choices = take(&used, bays * slot->choices_bytes);
        slot->at.places = take(&used, ranks * tokens * top_k * sizeof(int64_t));
        slot->at.inbox = take(&used, bays * tokens * row);
        slot->at.outbox = take(&used, ranks * tokens * slot->outbox_rows * row);
        slot->at.relayed = take(&used, slot->relays ? bays * tokens * slot->relayed_rows * row : 0);
        slot->at.returns = take(&used, slot->has_network ? tokens * top_k * row : 0);
    }
    return used;
}

static bool reaches_all(const gda_world *world, int ranks)
{
    for (int rank = 0; rank < ranks; rank++)
        if (!gda_provider_name(world, rank))
            return false;
    return true;
}

/* The sizes do not depend on which rank holds for which, so this needs no links. */
gda_status gda_ep_heap_bytes(gda_world *world, const struct gda_ep_config *given, size_t size,
                             size_t *bytes)
{
    struct ep_topology topology = {0};
    struct gda_ep_config config;
    struct ep_slot slot;
    gda_status status;
    int ranks;

    EP_REQUIRE(world);
    EP_REQUIRE_OPEN(world);
    EP_REQUIRE(given);
    EP_REQUIRE(bytes);
    ranks = gda_n_pes(gda_world_ctx(world));
    status = read_config(given, size, ranks, &config);
    if (status == GDA_OK)
        status = ep_topology_find(world, ep_route_of(&config, reaches_all(world, ranks)),
                                  (struct ep_links){0}, &topology);
    if (status == GDA_OK)
        *bytes = lay_out_slot(&config, &topology, (unsigned)ranks, config.slots - 1, &slot);
    ep_topology_free(&topology);
    return status;
}

static gda_status load_kernels(gda_ep *ep)
{
    const char *device = gda_device_name();
    bool is_prefill = ep->config.mode == GDA_EP_PREFILL, is_cpu;
    const void *table = NULL;
    gda_status status =
        device ? gda_plugin_load("ep", device, "gda_ep_plugin", &table) : GDA_ERR_DEVICE;

    if (status != GDA_OK)
        return status;
    ep->plugin = table;
    is_cpu = ep->plugin->kernel(EP_AWAIT)->device == GDA_DEVICE_CPU;
    if (ep->plugin->call_bytes != sizeof(struct ep_call))
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "the plug-in ep-%s belongs to another build. Install gdashmem again",
                        device);
    /* A runtime that loads kernels lazily must not have to do so while another of them waits. */
    for (enum ep_kernel kernel = 0; kernel < EP_KERNELS && !is_cpu; kernel++)
        ep->plugin->kernel(kernel)->registers();
    ep->threads = is_cpu ? CPU_THREADS : is_prefill ? EP_MAX_THREADS : DECODE_THREADS;
    if (!ep->config.groups)
        ep->config.groups = is_cpu ? CPU_GROUPS : is_prefill ? PREFILL_GROUPS : DECODE_GROUPS;
    return GDA_OK;
}

/* With `base` null, this only measures. */
static void *place(char *base, size_t *used, size_t bytes)
{
    size_t offset = take(used, bytes);

    return base ? base + offset : NULL;
}

static size_t place_private_memory(gda_ep *ep)
{
    struct ep_slot shared = ep->slots[0].device;
    size_t ranks = shared.ranks, used = 0;
    size_t choices = shared.mode == GDA_EP_PREFILL ? 0 : ranks * shared.max_tokens;
    char *base = ep->private_memory;

    shared.peers = place(base, &used, ranks * sizeof(*shared.peers));
    shared.guests = place(base, &used, ranks * sizeof(*shared.guests));
    shared.fault = place(base, &used, sizeof(*shared.fault));
    shared.tally = place(base, &used, ranks * (shared.local_experts + 1) * sizeof(*shared.tally));
    shared.sent = place(base, &used, ranks * sizeof(*shared.sent));
    shared.summary = place(base, &used, ep_summary_bytes(&shared));
    ep->masks_copy = place(base, &used, ranks * sizeof(*ep->masks_copy));
    for (unsigned i = 0; i < ep->config.slots; i++) {
        struct ep_host_slot *slot = &ep->slots[i];

        shared.index = i;
        shared.first_queue = i + (shared.me >> shared.queue_shift);
        shared.at = slot->device.at;
        shared.progress = place(base, &used, sizeof(*shared.progress));
        slot->device = shared;
        slot->tokens_of = place(base, &used, (ranks + 1) * sizeof(*slot->tokens_of));
        slot->choices = place(base, &used, choices * shared.max_top_k * sizeof(*slot->choices));
    }
    return used;
}

static gda_status upload_peers(gda_ep *ep, struct ep_topology *topology)
{
    const struct ep_slot *slot = &ep->slots[0].device;
    gda_status status = GDA_OK;

    for (unsigned rank = 0; rank < slot->ranks && status == GDA_OK; rank++) {
        if (rank == slot->me) {
            topology->peers[rank].base = ep->symmetric;
        } else if (topology->is_mapped[rank]) {
            status = gda_get_qp(slot->ctx, (int)rank, 0, &ep->to_mapped_rank);
            topology->peers[rank].base = gda_peer_pointer(ep->to_mapped_rank, ep->symmetric);
        }
    }
    for (struct ep_peer *peer = topology->peers; peer < topology->peers + slot->ranks; peer++)
        peer->holders_base = topology->peers[peer->holder_in].base;
    if (status == GDA_OK)
        status =
            gda_memcpy((void *)slot->peers, topology->peers, slot->ranks * sizeof(*slot->peers));
    if (status == GDA_OK)
        status =
            gda_memcpy((void *)slot->guests, topology->guests, slot->ranks * sizeof(*slot->guests));
    return status;
}

static gda_status allocate(gda_ep *ep, struct ep_topology *topology)
{
    gda_ctx *ctx = gda_world_ctx(ep->world);
    struct ep_slot *first = &ep->slots[0].device;
    gda_status status;

    for (unsigned i = 0; i < ep->config.slots; i++)
        ep->symmetric_bytes =
            lay_out_slot(&ep->config, topology, (unsigned)gda_n_pes(ctx), i, &ep->slots[i].device);
    status = gda_malloc(ep->world, ep->symmetric_bytes, (void **)&ep->symmetric);
    if (status != GDA_OK)
        return status;
    first->ctx = ctx;
    first->base = ep->symmetric;
    first->me = (uint32_t)gda_my_pe(ctx);
    first->bay = topology->peers[first->me].bay_in;
    ep->private_bytes = place_private_memory(ep);
    ep->summary = malloc(ep_summary_bytes(first));
    status = ep->summary ? gda_device_malloc(ep->private_bytes, (void **)&ep->private_memory)
                         : gda_out_of_memory();
    if (status != GDA_OK)
        return status;
    place_private_memory(ep);
    return upload_peers(ep, topology);
}

/* Each step ends alike on all ranks. */
static gda_status set_up(gda_ep *ep, struct ep_links links)
{
    struct ep_topology topology = {0};
    gda_status status = ep_compare_configs(ep->world, &ep->config, links);

    if (status == GDA_OK)
        status =
            ep_agree(ep->world, ep_topology_find(ep->world, ep_route_of(&ep->config, !links.bits),
                                                 links, &topology));
    if (status == GDA_OK) {
        status = allocate(ep, &topology);
        status = links.bits ? ep_try_links(ep, &topology, status) : ep_agree(ep->world, status);
    }
    ep_topology_free(&topology);
    return status == GDA_OK ? gda_ep_reset(ep) : status;
}

/* In a world that has failed, freeing fails too, and would replace the message. */
static gda_status give_up(gda_ep *ep, gda_status status)
{
    char message[EP_MESSAGE_BYTES];

    snprintf(message, sizeof(message), "%s", gda_last_error());
    gda_ep_destroy(ep);
    return gda_fail(status, "%s", message);
}

gda_status gda_ep_create(gda_world *world, const struct gda_ep_config *config, size_t size,
                         gda_ep **created)
{
    struct ep_links links;
    gda_status status;
    gda_ep *ep;

    EP_REQUIRE(created);
    *created = NULL;
    EP_REQUIRE(world);
    EP_REQUIRE_OPEN(world);
    EP_REQUIRE(config);
    ep = calloc(1, sizeof(*ep));
    if (!ep)
        return ep_agree(world, gda_out_of_memory());
    ep->world = world;
    status = read_config(config, size, gda_n_pes(gda_world_ctx(world)), &ep->config);
    status = ep_gather_links(world, status == GDA_OK ? load_kernels(ep) : status, &links);
    if (status == GDA_OK)
        status = set_up(ep, links);
    free(links.bits);
    if (status != GDA_OK)
        return give_up(ep, status);
    *created = ep;
    return GDA_OK;
}

/* Freeing begins with a barrier, so no rank still reads this one's memory. */
gda_status gda_ep_destroy(gda_ep *ep)
{
    gda_status status = GDA_OK;

    if (!ep)
        return GDA_OK;
    if (ep->symmetric)
        status = gda_free(ep->world, ep->symmetric);
    if (ep->private_memory)
        gda_device_free(ep->private_memory);
    free(ep->summary);
    free(ep);
    return status;
}

size_t gda_ep_bytes(const gda_ep *ep)
{
    return ep ? ep->symmetric_bytes + ep->private_bytes : 0;
}

gda_status gda_ep_set_groups(gda_ep *ep, unsigned groups)
{
    EP_REQUIRE(ep);
    if (check_range("the number of groups", groups, 1, MAX_GROUPS))
        return GDA_ERR_INVALID;
    ep->config.groups = groups;
    return GDA_OK;
}
