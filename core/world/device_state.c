#include "device_state.h"

#include "teams.h"
#include "transports.h"

#include <gdashmem/internal/queue/ring_state.h>
#include <stdlib.h>

/* A block being built in host memory, for the address at which it will live. */
struct image {
    char *staged, *final;
    size_t state, contexts, queues, marks, buffers_taken, contexts_taken, bytes;
};

/* Rounded to a cache line, so that two queues' marks never share one. */
static size_t mark_bytes(const gda_world *world)
{
    return gda_round_up(world->settings.sq_size / 8, 128);
}

static size_t place(struct image *image, size_t bytes)
{
    size_t offset = image->bytes;

    image->bytes += gda_round_up(bytes, 128);
    return offset;
}

static void lay_out(const gda_world *world, const struct gda_side *side, struct image *image)
{
    image->state = place(image, sizeof(struct gda_device_state));
    image->contexts = place(image, gda_context_count(world) * sizeof(gda_ctx));
    image->queues = place(image, side->queue_count * sizeof(gda_qp));
    image->marks = place(image, side->queue_count * mark_bytes(world));
    image->buffers_taken = place(image, side->buffer_count * sizeof(uint64_t));
    image->contexts_taken = place(image, gda_context_count(world) / 2 * sizeof(uint64_t));
}

static void fill_state(const gda_world *world, enum gda_side_id id, const struct image *image,
                       struct gda_mailbox *mailbox)
{
    const struct gda_side *side = &world->sides[id];
    struct gda_device_state *state = (struct gda_device_state *)(image->staged + image->state);
    size_t host_contexts = world->settings.max_host_contexts;

    state->mailbox = mailbox;
    state->side = id;
    state->kernels_mailbox = id == GDA_SIDE_HOST ? world->sides[GDA_SIDE_KERNELS].mailbox : NULL;
    state->timeout_ns = world->settings.timeout;
    state->n_pes = world->env.n_pes;
    state->errors_are_fatal = world->errors_are_fatal;
    state->regions = TAILQ_FIRST(&world->regions.list)->copies[id];

    state->buffer_pool.taken = (uint64_t *)(image->final + image->buffers_taken);
    state->buffer_pool.count = side->buffer_count;
    state->buffers = side->buffers;
    state->buffer_bytes = side->buffer_bytes;

    /* Handles always point into the kernels' array: the default, the host's, then the kernels'. */
    state->context_pool.taken = (uint64_t *)(image->final + image->contexts_taken);
    state->context_pool.count =
        (uint32_t)(id == GDA_SIDE_HOST ? host_contexts : world->settings.max_contexts);
    state->contexts = world->sides[GDA_SIDE_KERNELS].contexts +
                      2 * (1 + (id == GDA_SIDE_HOST ? 0 : host_contexts));
}

static void fill_queue(const gda_world *world, const struct gda_side *side,
                       const struct image *image, size_t position, const gda_qp *staged)
{
    const struct gda_regions *regions = &world->regions;
    const struct gda_mr *heap = world->heap.mr;
    const struct gda_addr_key *window = gda_mr_key(regions, heap, staged->transport, staged->pe);
    const struct gda_addr_key *control =
        gda_mr_key(regions, side->control, staged->transport, staged->pe);
    gda_qp *qp = (gda_qp *)(image->staged + image->queues) + position;
    size_t marks = image->marks + position * mark_bytes(world);

    *qp = *staged;
    qp->heap = (uintptr_t)world->heap.base;
    qp->heap_bytes = world->heap.allocator.capacity;
    qp->lkey = gda_mr_key(regions, heap, qp->transport, GDA_LOCAL_KEY)->key;
    qp->remote_heap = window->address + (qp->heap - heap->staged->base);
    qp->rkey = window->key;
    qp->sink = side->control->staged->base + offsetof(struct gda_control, sink);
    qp->buffer_key = gda_mr_key(regions, side->control, qp->transport, GDA_LOCAL_KEY)->key;
    qp->control_shift = control->address - side->control->staged->base;
    qp->control_rkey = control->key;
    if (world->settings.stats)
        qp->caps |= GDA_CAP_COUNTED;
    if (heap->memory.device != side->device)
        qp->caps &= ~(uint32_t)GDA_CAP_DEVICE_MEMORY;
    qp->state = (struct gda_device_state *)(image->final + image->state);
    qp->marks = (uint64_t *)(image->final + marks);
    gda_seed_queue(qp, (uint64_t *)(image->staged + marks));
}

/* It is complete whatever the index, so no quiet polls it. The failure stops the library's posts.
 */
static void fill_placeholder(const gda_world *world, const struct image *image, size_t position,
                             int pe, unsigned index)
{
    ((gda_qp *)(image->staged + image->queues))[position] = (gda_qp){
        .pe = pe,
        .index = index,
        .provider = (uint32_t)world->transports[GDA_TRANSPORT_NETWORK].provider,
        .transport = GDA_TRANSPORT_NETWORK,
        .caps = GDA_CAP_UNCONNECTED,
        .state = (struct gda_device_state *)(image->final + image->state),
        .depth = GDA_MIN_DEPTH,
        .completed = (uint64_t)1 << 60,
        .failure = GDA_ERR_NOT_CONNECTED,
    };
}

/* Where the network queue to a PE is. Those to mapped peers follow the queues of all PEs. */
static size_t network_position(const gda_world *world, const struct gda_side *side, int pe,
                               int local_pe)
{
    bool is_mapped = gda_transport_to(world, pe) == GDA_TRANSPORT_LOCAL;

    return (size_t)(is_mapped ? world->env.n_pes + local_pe : pe) * side->stride;
}

/*
 * What a network queue needs if the PE has several NICs. `qp` will live at `final`. Without masked
 * atomics a signal is set by a write, which may stay on a further NIC.
 */
static void link_to_other_nics(const gda_world *world, gda_qp *qp, gda_qp *final)
{
    unsigned nic = gda_nic_of_queue(world, qp->index);

    qp->caps |= GDA_CAP_READS_BACK;
    qp->read_back = qp->reserved;
    if (qp->pe == world->env.my_pe && qp->index + 1 < world->nics.count)
        qp->next_loopback_qp = final + 1;
    if (nic == 0)
        return;
    qp->caps |= GDA_CAP_FURTHER_NIC | GDA_CAP_STORES_SIGNALS;
    qp->caps &= ~(uint32_t)GDA_CAP_MASKED_ATOMICS;
    qp->atomic_qp = final - nic;
}

static void fill_network_queues(const gda_world *world, enum gda_side_id id,
                                const struct image *image)
{
    const struct gda_side *side = &world->sides[id];
    gda_qp *queues = (gda_qp *)(image->staged + image->queues);
    gda_qp *final = (gda_qp *)(image->final + image->queues);
    size_t loopback = network_position(world, side, world->env.my_pe, world->env.local_pe);
    size_t taken[GDA_MAX_NICS] = {0}; /* of each NIC's staged queues */
    bool has_several = world->nics.count > 1;

    for (int pe = 0, local_pe = 0; pe < world->env.n_pes;
         local_pe += gda_is_on_my_host(world, pe++)) {
        size_t first = network_position(world, side, pe, local_pe);
        bool is_connected = gda_has_network_queues(world, id, pe);

        for (unsigned index = 0; index < side->stride; index++) {
            gda_qp *ordinary = &queues[(size_t)pe * side->stride + index];
            unsigned nic = gda_nic_of_queue(world, index);
            const gda_qp *staged = world->transports[GDA_TRANSPORT_NETWORK + nic].staged[id];

            if (gda_has_network_queue(world, id, pe, index)) {
                fill_queue(world, side, image, first + index, &staged[taken[nic]++]);
                if (has_several)
                    link_to_other_nics(world, &queues[first + index], final + first + index);
            } else {
                fill_placeholder(world, image, first + index, pe, index);
            }
            queues[first + index].loopback_qp = ordinary->loopback_qp =
                final + loopback + (has_several ? 0 : index);
            if (ordinary->transport == GDA_TRANSPORT_LOCAL && gda_diverts_atomics(world)) {
                ordinary->caps |=
                    GDA_CAP_FOREIGN_ATOMICS | (is_connected ? 0 : GDA_CAP_STORES_SIGNALS);
                ordinary->atomic_qp = final + first + index - nic;
            }
        }
    }
}

static void fill_queues(const gda_world *world, enum gda_side_id id, const struct image *image)
{
    const struct gda_side *side = &world->sides[id];
    const struct gda_queue_set *local = &world->transports[GDA_TRANSPORT_LOCAL].sets[id];

    for (unsigned i = 0; i < local->count; i++)
        fill_queue(world, side, image,
                   (size_t)local->queues[i]->pe * side->stride + local->queues[i]->index,
                   local->queues[i]);
    if (gda_has_network(world))
        fill_network_queues(world, id, image);
}

static struct gda_p2p_peers find_p2p_peers(const gda_world *world)
{
    const struct gda_region *heap = world->heap.mr->staged;
    int me = world->env.my_pe;
    struct gda_p2p_peers p2p = {.heap = (uintptr_t)world->heap.base,
                                .heap_bytes = world->heap.allocator.capacity,
                                .first = me};

    while (p2p.first % GDA_MAX_P2P && gda_transport_to(world, p2p.first - 1) == GDA_TRANSPORT_LOCAL)
        p2p.first--;
    for (int pe = p2p.first; pe < world->env.n_pes && p2p.count < GDA_MAX_P2P &&
                             gda_transport_to(world, pe) == GDA_TRANSPORT_LOCAL;
         pe++)
        p2p.shift[p2p.count++] =
            gda_region_key(heap, world->env.n_pes, GDA_TRANSPORT_LOCAL, pe)->address - heap->base;
    return p2p;
}

static void fill_contexts(const gda_world *world, struct gda_side *side, const struct image *image)
{
    gda_ctx *contexts = (gda_ctx *)(image->staged + image->contexts);

    side->ctx = (gda_ctx){
        .queues = (gda_qp *)(image->final + image->queues),
        .state = (struct gda_device_state *)(image->final + image->state),
        .my_pe = world->env.my_pe,
        .n_pes = world->env.n_pes,
        .qp_count = (uint32_t)world->settings.qps_per_pe,
        .stride = side->stride,
        .network = gda_has_network(world),
        .nics = world->nics.count,
        .relaxed = world->settings.relaxed_ordering != 0,
        .counted = world->settings.stats != 0,
        .partial = gda_has_network(world) &&
                   (world->peers.is_partial ||
                    (side == &world->sides[GDA_SIDE_HOST] && !world->settings.host_queues)),
        .team_slots = side->team_slots,
        .shared_team = gda_find_shared_team(world),
        .p2p = find_p2p_peers(world),
    };
    for (size_t i = 0; i < gda_context_count(world); i++) {
        contexts[i] = side->ctx;
        contexts[i].home =
            side == world->sides + GDA_SIDE_HOST ? 0 : (uint32_t)(i / 2 % side->stride);
        if (i > 0)
            contexts[i].relaxed = i % 2;
    }
}

static gda_status create_mailbox(struct gda_side *side, void **mapped)
{
    struct gda_mailbox *mailbox = aligned_alloc(GDA_PAGE, GDA_PAGE);
    gda_status status;

    if (!mailbox)
        return gda_out_of_memory();
    memset(mailbox, 0, GDA_PAGE);
    status = side->device->map_host(side->device, mailbox, GDA_PAGE, false, mapped);
    if (status == GDA_OK)
        side->mailbox = mailbox;
    else
        free(mailbox);
    return status;
}

static gda_status create_state(gda_world *world, enum gda_side_id id)
{
    struct gda_side *side = &world->sides[id];
    bool mixed =
        world->transports[GDA_TRANSPORT_LOCAL].ops && world->transports[GDA_TRANSPORT_NETWORK].ops;
    struct image image = {0};
    void *mailbox = NULL;
    gda_status status;

    side->queue_count =
        (unsigned)(world->env.n_pes + (mixed ? world->env.local_pes : 0)) * side->stride;
    lay_out(world, side, &image);
    status = create_mailbox(side, &mailbox);
    if (status == GDA_OK)
        status =
            side->device->allocate(side->device, image.bytes, GDA_MEMORY_PRIVATE, &side->block);
    if (status != GDA_OK)
        return status;
    image.final = side->block;
    image.staged = aligned_alloc(128, image.bytes);
    if (!image.staged)
        return gda_out_of_memory();

    memset(image.staged, 0, image.bytes);
    side->contexts = (gda_ctx *)(image.final + image.contexts);
    fill_state(world, id, &image, mailbox);
    fill_queues(world, id, &image);
    fill_contexts(world, side, &image);
    status = side->device->copy(side->device, image.final, image.staged, image.bytes);
    free(image.staged);
    return status;
}

gda_status gda_device_state_create(gda_world *world)
{
    gda_status status = create_state(world, GDA_SIDE_KERNELS);

    return status == GDA_OK ? create_state(world, GDA_SIDE_HOST) : status;
}

void gda_device_state_destroy(gda_world *world)
{
    for (struct gda_side *side = world->sides; side < world->sides + GDA_SIDES; side++) {
        if (side->block)
            side->device->release(side->device, side->block);
        if (side->mailbox)
            side->device->unmap_host(side->device, side->mailbox);
        free(side->mailbox);
    }
}
