/*
 * Chooses providers and brings them up. After each step the PEs agree on how it went, so a provider
 * is up on all of them or on none.
 */
#include "transports.h"

#include "devices/modules.h"
#include "flush.h"
#include "peer_atomics.h"

#include <stdlib.h>

struct bring_up {
    gda_world *world;
    unsigned id; /* of the transport */
    struct gda_transport *transport;
    struct gda_exchange_blob *addresses; /* by PE */
    uint32_t *sent, *received;           /* queue numbers: [pe][side][index] */
};

static bool reaches(const gda_world *world, unsigned id, int pe)
{
    return id == GDA_TRANSPORT_LOCAL ? gda_is_on_my_host(world, pe) : world->peers.connected[pe];
}

static bool has_queue(const gda_world *world, unsigned id, enum gda_side_id side, int pe,
                      unsigned index)
{
    if (id == GDA_TRANSPORT_LOCAL)
        return gda_is_on_my_host(world, pe);
    return id == GDA_TRANSPORT_NETWORK + gda_nic_of_queue(world, index) &&
           gda_has_network_queue(world, side, pe, index);
}

static unsigned queues_per_peer(const gda_world *world)
{
    return world->sides[GDA_SIDE_KERNELS].stride + world->sides[GDA_SIDE_HOST].stride;
}

static gda_status open_provider(struct bring_up *up)
{
    struct gda_transport *transport = up->transport;
    gda_status status = gda_modules_allow_provider(transport->provider);

    if (!up->addresses || !up->sent || !up->received)
        return gda_out_of_memory();
    if (status == GDA_OK)
        status = gda_provider_load(transport->provider);
    if (status == GDA_OK)
        status = gda_providers[transport->provider]->open(&transport->env, &transport->self,
                                                          &up->addresses[up->world->env.my_pe]);
    if (status == GDA_OK)
        transport->ops = gda_providers[transport->provider];
    return status;
}

static gda_status introduce_provider(struct bring_up *up)
{
    struct gda_mesh *mesh = up->world->mesh;
    gda_status status = gda_mesh_allgather(mesh, up->addresses, sizeof(*up->addresses));

    if (status != GDA_OK || !up->transport->ops->connect)
        return status;
    return gda_mesh_agree(mesh, up->transport->ops->connect(up->transport->self, up->addresses));
}

static gda_status register_region(gda_world *world, unsigned id, struct gda_mr *mr,
                                  struct gda_exchange_blob *blob)
{
    const struct gda_transport *transport = &world->transports[id];
    struct gda_addr_key *local = gda_mr_key(&world->regions, mr, id, GDA_LOCAL_KEY);
    gda_status status = transport->ops->register_memory(transport->self, &mr->memory,
                                                        &mr->registrations[id], &local->key, blob);

    local->address = (uintptr_t)mr->memory.base;
    if (status == GDA_OK)
        GDA_LOG_STEP("%s registered %zu bytes at %p, lkey %#x",
                     gda_provider_names[transport->provider], mr->memory.bytes, mr->memory.base,
                     local->key);
    return status;
}

static gda_status attach_region(gda_world *world, unsigned id, struct gda_mr *mr,
                                const struct gda_exchange_blob *blobs)
{
    const struct gda_transport *transport = &world->transports[id];
    gda_status status = GDA_OK;

    for (int pe = 0; pe < world->env.n_pes && status == GDA_OK; pe++)
        if (reaches(world, id, pe))
            status =
                transport->ops->attach_memory(transport->self, mr->registrations[id], pe,
                                              &blobs[pe], gda_mr_key(&world->regions, mr, id, pe));
    return status;
}

static gda_status share_region(gda_world *world, unsigned id, struct gda_mr *mr)
{
    struct gda_exchange_blob *blobs = calloc((size_t)world->env.n_pes, sizeof(*blobs));
    gda_status status =
        blobs ? register_region(world, id, mr, &blobs[world->env.my_pe]) : gda_out_of_memory();

    status = gda_mesh_agree(world->mesh, status);
    if (status == GDA_OK)
        status = gda_mesh_allgather(world->mesh, blobs, sizeof(*blobs));
    if (status == GDA_OK)
        status = gda_mesh_agree(world->mesh, attach_region(world, id, mr, blobs));
    free(blobs);
    return status;
}

static void deregister_region(const gda_world *world, unsigned id, struct gda_mr *mr)
{
    const struct gda_transport *transport = &world->transports[id];

    if (transport->ops && mr->registrations[id])
        transport->ops->deregister_memory(transport->self, mr->registrations[id]);
    mr->registrations[id] = NULL;
}

gda_status gda_transports_register(gda_world *world, struct gda_mr *mr)
{
    gda_status status = GDA_OK;

    for (unsigned id = 0; id < world->transport_count && status == GDA_OK; id++)
        if (world->transports[id].ops)
            status = mr->staged->symmetric ? share_region(world, id, mr)
                                           : register_region(world, id, mr, NULL);
    if (status != GDA_OK)
        gda_transports_deregister(world, mr);
    return status;
}

void gda_transports_deregister(gda_world *world, struct gda_mr *mr)
{
    for (unsigned id = 0; id < world->transport_count; id++)
        deregister_region(world, id, mr);
}

static gda_status create_queues(struct bring_up *up, enum gda_side_id side_id)
{
    const gda_world *world = up->world;
    const struct gda_side *side = &world->sides[side_id];
    struct gda_queue_set *set = &up->transport->sets[side_id];
    size_t count = 0;
    gda_qp *staged;

    for (int pe = 0; pe < world->env.n_pes; pe++)
        for (unsigned index = 0; index < side->stride; index++)
            count += has_queue(world, up->id, side_id, pe, index);
    GDA_ASSUME(count); /* every transport leads to this PE */
    staged = up->transport->staged[side_id] =
        aligned_alloc(_Alignof(gda_qp), count * sizeof(*staged));
    set->device = side->device;
    set->queues = calloc(count, sizeof(gda_qp *));
    set->numbers = calloc(count, sizeof(*set->numbers));
    if (!staged || !set->queues || !set->numbers)
        return gda_out_of_memory();

    for (int pe = 0; pe < world->env.n_pes; pe++) {
        for (unsigned index = 0; index < side->stride; index++) {
            if (!has_queue(world, up->id, side_id, pe, index))
                continue;
            staged[set->count] = (gda_qp){
                .pe = pe,
                .index = index,
                .provider = (uint32_t)up->transport->provider,
                .transport = up->id,
                .depth = (uint32_t)world->settings.sq_size,
                .reserved = world->settings.counter_base & ~(uint64_t)0xffff,
            };
            set->queues[set->count] = &staged[set->count];
            set->count++;
        }
    }
    return up->transport->ops->create_queues(up->transport->self, set);
}

static size_t number_position(const gda_world *world, unsigned side, const gda_qp *qp)
{
    return (size_t)qp->pe * queues_per_peer(world) +
           (side == GDA_SIDE_HOST ? world->sides[GDA_SIDE_KERNELS].stride : 0) + qp->index;
}

static gda_status connect_queues(struct bring_up *up)
{
    gda_world *world = up->world;
    struct gda_transport *transport = up->transport;
    gda_status status;

    for (unsigned side = 0; side < GDA_SIDES; side++) {
        const struct gda_queue_set *set = &transport->sets[side];

        for (unsigned i = 0; i < set->count; i++)
            up->sent[number_position(world, side, set->queues[i])] = set->numbers[i];
    }
    status = gda_mesh_alltoall(world->mesh, up->sent, up->received,
                               queues_per_peer(world) * sizeof(*up->sent));
    if (status != GDA_OK)
        return status;

    for (unsigned side = 0; side < GDA_SIDES; side++) {
        struct gda_queue_set *set = &transport->sets[side];

        for (unsigned i = 0; i < set->count && status == GDA_OK; i++)
            status = transport->ops->connect_queue(
                transport->self, set, i, &up->addresses[set->queues[i]->pe],
                up->received[number_position(world, side, set->queues[i])]);
    }
    return gda_mesh_agree(world->mesh, status);
}

static void close_transport(gda_world *world, unsigned id)
{
    struct gda_transport *transport = &world->transports[id];
    struct gda_mr *mr;

    for (unsigned side = 0; side < GDA_SIDES; side++) {
        if (transport->sets[side].handle)
            transport->ops->destroy_queues(transport->self, &transport->sets[side]);
        free(transport->sets[side].queues);
        free(transport->sets[side].numbers);
        free(transport->staged[side]);
    }
    TAILQ_FOREACH (mr, &world->regions.list, link)
        deregister_region(world, id, mr);
    if (transport->ops)
        transport->ops->close(transport->self);
    memset(transport, 0, sizeof(*transport));
}

static gda_status open_transport(gda_world *world, unsigned id, int provider, unsigned nics)
{
    size_t n_pes = (size_t)world->env.n_pes;
    struct bring_up up = {
        .world = world,
        .id = id,
        .transport = &world->transports[id],
        .addresses = calloc(n_pes, sizeof(*up.addresses)),
        .sent = calloc(n_pes * queues_per_peer(world), sizeof(*up.sent)),
        .received = calloc(n_pes * queues_per_peer(world), sizeof(*up.received)),
    };
    gda_status status;

    GDA_LOG_STEP("opening %s", gda_provider_names[provider]);
    up.transport->provider = provider;
    up.transport->env = world->env;
    up.transport->env.nic = id == GDA_TRANSPORT_LOCAL ? 0 : id - GDA_TRANSPORT_NETWORK;
    up.transport->env.nic_count = nics;
    status = gda_mesh_agree(world->mesh, open_provider(&up));
    GDA_ASSUME(status != GDA_OK || up.transport->ops); /* all PEs succeeded, so this one did */
    if (status == GDA_OK)
        status = introduce_provider(&up);
    for (unsigned side = 0; side < GDA_SIDES && status == GDA_OK; side++)
        status = share_region(world, id, world->sides[side].control);
    for (unsigned side = 0; side < GDA_SIDES && status == GDA_OK; side++)
        status = gda_mesh_agree(world->mesh, create_queues(&up, side));
    if (status == GDA_OK && up.transport->ops->connect_queue)
        status = connect_queues(&up);
    free(up.addresses);
    free(up.sent);
    free(up.received);
    return status;
}

static bool maps_all_pes(const gda_world *world)
{
    return world->transports[GDA_TRANSPORT_LOCAL].ops && world->env.local_pes == world->env.n_pes;
}

/* Whether the job needs no network provider. With one, all atomics take it, even within a host. */
static bool local_suffices(const gda_world *world, char *reasons, size_t size)
{
    if (!maps_all_pes(world))
        return false;
    if (gda_check_peer_atomics(world) == GDA_OK)
        return true;
    gda_append(reasons, size,
               "\n  %s: %s. Atomics need a network provider too, as in ROCSHMEM_PROVIDER=ipc,ro",
               gda_provider_names[world->transports[GDA_TRANSPORT_LOCAL].provider],
               gda_last_error());
    return false;
}

static void announce(const gda_world *world, const char *reasons)
{
    const struct gda_transport *local = &world->transports[GDA_TRANSPORT_LOCAL];
    const struct gda_transport *network = &world->transports[GDA_TRANSPORT_NETWORK];
    int last = (network->ops ? network : local)->provider;
    bool fell_back = gda_provider_kinds[last] == GDA_PROVIDER_IS_FALLBACK || !local->ops;

    if (world->env.my_pe != 0)
        return;
    if (*reasons && fell_back && world->providers.automatic)
        gda_log(GDA_LOG_WARN, "falling back to the %s provider.%s", gda_provider_names[last],
                reasons);
    else
        gda_log(GDA_LOG_INFO, "%d PEs on the %s device; %s within a host, %s between hosts.%s",
                world->env.n_pes, world->env.device->name,
                gda_provider_names[local->ops ? local->provider : last],
                network->ops ? gda_provider_names[last] : "nothing", reasons);
}

gda_status gda_transports_open(gda_world *world)
{
    char reasons[GDA_MESSAGE_BYTES] = "", list[128];
    bool is_complete = false;

    world->transports = calloc(world->transport_count, sizeof(*world->transports));
    if (!world->transports)
        return gda_out_of_memory();
    world->env.bootstrap_address = gda_mesh_address(world->mesh);
    for (unsigned i = 0; i < world->providers.count && !is_complete; i++) {
        int provider = world->providers.ids[i];
        unsigned id = gda_provider_kinds[provider] == GDA_PROVIDER_IS_LOCAL ? GDA_TRANSPORT_LOCAL
                                                                            : GDA_TRANSPORT_NETWORK;
        unsigned nics = provider == world->nics.provider ? world->nics.count : 1;
        gda_status status = GDA_OK;

        if (world->transports[id].ops)
            continue;
        for (unsigned nic = 0; nic < nics && status == GDA_OK; nic++)
            status = open_transport(world, id + nic, provider, nics);
        if (status == GDA_OK) {
            is_complete =
                id == GDA_TRANSPORT_NETWORK || local_suffices(world, reasons, sizeof(reasons));
            continue;
        }
        if (gda_mesh_is_broken(world->mesh))
            return status;
        gda_append(reasons, sizeof(reasons), "\n  %s: %s", gda_provider_names[provider],
                   gda_last_error());
        for (unsigned nic = 0; nic < nics; nic++)
            close_transport(world, id + nic);
    }
    if (is_complete && gda_has_network(world) && !gda_diverts_atomics(world) &&
        world->transports[GDA_TRANSPORT_LOCAL].ops && gda_check_peer_atomics(world) != GDA_OK)
        return gda_fail(GDA_ERR_UNSUPPORTED, "%s. Set ROCSHMEM_LOCAL_ATOMICS=nic",
                        gda_last_error());
    if (is_complete) {
        gda_nics_confirm(world);
        gda_plan_flush(world);
        announce(world, reasons);
        return GDA_OK;
    }
    if (world->transports[GDA_TRANSPORT_LOCAL].ops && !maps_all_pes(world))
        gda_append(reasons, sizeof(reasons), "\n  %s: it reaches only the PEs on one host",
                   gda_provider_names[world->transports[GDA_TRANSPORT_LOCAL].provider]);
    gda_provider_list_format(&world->providers, list, sizeof(list));
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "no provider in the list \"%s\" reaches every PE. Mend one below, or set "
                    "ROCSHMEM_PROVIDER to another%s",
                    list, reasons);
}

void gda_transports_lose_peer(gda_world *world, int pe)
{
    for (struct gda_transport *transport = world->transports;
         transport < world->transports + world->transport_count; transport++)
        if (transport->ops && transport->ops->lose_peer)
            transport->ops->lose_peer(transport->self, pe);
}

void gda_transports_close(gda_world *world)
{
    for (unsigned id = 0; id < world->transport_count && world->transports; id++)
        close_transport(world, id);
    free(world->transports);
}
