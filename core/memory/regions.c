#include "regions.h"

#include "devices/cpu/memory.h"
#include "devices/devices.h"
#include "world/transports.h"

#include <stdlib.h>

enum {
    FIRST_REGION = GDA_REGION_HOST + 1,
};

struct gda_regions {
    struct gda_pinned_device pinned_device;
    uint64_t symmetric_count; /* ever registered */
    struct {
        uint64_t number; /* among the symmetric ones, so the same on every PE */
        bool adopted, pinned;
    } extras[GDA_MAX_REGIONS];
};

gda_status gda_regions_create(gda_world *world)
{
    struct gda_regions *table = calloc(1, sizeof(*table));

    if (!table)
        return gda_out_of_memory();
    table->pinned_device = gda_pinned_device_for(world->env.device);
    world->regions_state = table;
    return GDA_OK;
}

const struct gda_device *gda_host_memory_device(const gda_world *world)
{
    const struct gda_regions *table = world->regions_state;

    return world->env.device->kind == GDA_DEVICE_CPU ? &gda_cpu_device
                                                     : &table->pinned_device.device;
}

/* Kernels may be running. They pass over a region of no bytes, so its length is written last. */
static gda_status publish(gda_world *world, unsigned id)
{
    const struct gda_addr_key *windows = gda_window(world, id, 0, 0);
    size_t window_bytes = (size_t)world->env.n_pes * GDA_TRANSPORTS * sizeof(*windows);
    struct gda_region empty = world->regions[id];
    gda_status status = GDA_OK;

    empty.bytes = 0;
    for (unsigned side = 0; side < GDA_SIDES && status == GDA_OK; side++) {
        const struct gda_device *device = world->sides[side].device;
        struct gda_device_state *state = world->sides[side].ctx.state;
        struct gda_addr_key *theirs;

        status = device->copy(device, &theirs, &state->windows, sizeof(void *));
        if (status == GDA_OK)
            status =
                device->copy(device, theirs + (windows - world->windows), windows, window_bytes);
        if (status == GDA_OK)
            status = device->copy(device, &state->regions[id], &empty, sizeof(empty));
        gda_release_system();
        if (status == GDA_OK)
            status = device->copy(device, &state->regions[id].bytes, &world->regions[id].bytes,
                                  sizeof(empty.bytes));
    }
    return status;
}

static void forget(gda_world *world, unsigned id)
{
    struct gda_regions *table = world->regions_state;

    gda_transports_deregister(world, id);
    if (table->extras[id].pinned)
        world->env.device->unmap_host(world->env.device, world->memory[id].base);
    if (table->extras[id].adopted)
        gda_cpu_disown(world->memory[id].base);
    memset(&table->extras[id], 0, sizeof(table->extras[id]));
    world->memory[id] = (struct gda_memory){0};
    world->regions[id] = (struct gda_region){0};
}

static gda_status withdraw(gda_world *world, unsigned id)
{
    gda_status status;

    world->regions[id].bytes = 0;
    status = publish(world, id);
    forget(world, id);
    return status;
}

/* `id` stays 0 on failure. */
static gda_status claim(gda_world *world, void *base, size_t bytes, unsigned *id)
{
    const struct gda_device *device = world->env.device;
    uintptr_t start = (uintptr_t)base;
    unsigned vacant = 0;

    *id = 0;
    if (!base || !bytes || bytes > UINTPTR_MAX - start)
        return gda_fail(GDA_ERR_INVALID,
                        "cannot register %zu bytes at %p. Pass a buffer and its length", bytes,
                        base);
    for (unsigned i = GDA_MAX_REGIONS; i--;) {
        const struct gda_region *region = &world->regions[i];

        if (!region->bytes)
            vacant = i;
        else if (start < region->base + region->bytes && region->base < start + bytes)
            return gda_fail(GDA_ERR_INVALID,
                            "the %zu bytes at %p overlap %s. Register each byte once", bytes, base,
                            i < FIRST_REGION ? "the symmetric heap" : "a registered buffer");
    }
    if (!vacant)
        return gda_fail(GDA_ERR_NO_MEMORY,
                        "%d buffers are registered already. Unregister one, or register fewer and "
                        "larger ones",
                        GDA_MAX_REGIONS - FIRST_REGION);
    *id = vacant;
    world->memory[vacant] =
        (struct gda_memory){device->owns(device, base) ? device : &gda_cpu_device, base, bytes};
    world->regions[vacant] = (struct gda_region){.base = start, .bytes = bytes};
    return GDA_OK;
}

static gda_status find(const gda_world *world, const void *base, bool symmetric, unsigned *id)
{
    for (*id = FIRST_REGION; *id < GDA_MAX_REGIONS; ++*id)
        if (base && world->memory[*id].base == base && world->regions[*id].symmetric == symmetric)
            return GDA_OK;
    *id = 0;
    return gda_fail(GDA_ERR_INVALID,
                    "no %s buffer is registered at %p. Unregister each once, by its first address",
                    symmetric ? "symmetric" : "local", base);
}

gda_status gda_register_local(gda_world *world, void *base, size_t bytes)
{
    unsigned id;
    gda_status status = claim(world, base, bytes, &id);

    if (status == GDA_OK)
        status = gda_transports_register(world, id);
    if (status == GDA_OK)
        status = publish(world, id);
    if (status != GDA_OK && id)
        withdraw(world, id);
    return status;
}

gda_status gda_unregister_local(gda_world *world, const void *base)
{
    unsigned id;
    gda_status status = find(world, base, false, &id);

    if (status == GDA_OK)
        status = gda_quiet_for_collective(world);
    return status == GDA_OK ? withdraw(world, id) : status;
}

gda_status gda_unregister_all_local(gda_world *world)
{
    gda_status status = GDA_OK;

    for (unsigned id = FIRST_REGION; id < GDA_MAX_REGIONS && status == GDA_OK; id++)
        if (world->regions[id].bytes && !world->regions[id].symmetric)
            status = gda_unregister_local(world, world->memory[id].base);
    return status;
}

/* Peers on this host map the memory, and kernels load and store it. */
static gda_status expose_host_memory(gda_world *world, unsigned id)
{
    struct gda_regions *table = world->regions_state;
    struct gda_memory *memory = &world->memory[id];
    gda_status status = GDA_OK;

    if (gda_peers_map_memory(world) && !gda_cpu_is_shareable(memory->base, memory->bytes)) {
        status = gda_cpu_adopt(memory->base, memory->bytes);
        table->extras[id].adopted = status == GDA_OK;
    }
    memory->device = gda_host_memory_device(world);
    if (status == GDA_OK && memory->device != &gda_cpu_device) {
        status = gda_pin(world->env.device, memory->base, memory->bytes);
        table->extras[id].pinned = status == GDA_OK;
    }
    return status;
}

gda_status gda_register_symmetric(gda_world *world, void *base, size_t bytes)
{
    struct gda_regions *table = world->regions_state;
    gda_status status = gda_checked_barrier(world, GDA_CALL_REGISTER, bytes, 0);
    unsigned id;

    if (status != GDA_OK)
        return status;
    status = claim(world, base, bytes, &id);
    if (status == GDA_OK && world->memory[id].device == &gda_cpu_device)
        status = expose_host_memory(world, id);
    status = gda_mesh_agree(world->mesh, status);
    if (status == GDA_OK) {
        world->regions[id].symmetric = true;
        status = gda_transports_register(world, id);
    }
    if (status == GDA_OK) {
        table->extras[id].number = ++table->symmetric_count;
        status = gda_mesh_agree(world->mesh, publish(world, id));
    }
    if (status != GDA_OK && id)
        withdraw(world, id);
    return status;
}

gda_status gda_unregister_symmetric(gda_world *world, const void *base)
{
    const struct gda_regions *table = world->regions_state;
    gda_status status = gda_quiet_for_collective(world), met;
    unsigned id;

    if (status != GDA_OK)
        return status;
    status = find(world, base, true, &id);
    met = gda_checked_barrier(world, GDA_CALL_UNREGISTER, table->extras[id].number, 0);
    if (met != GDA_OK)
        return met;
    /* The caller may free the memory only when no peer maps it. */
    return status == GDA_OK ? gda_mesh_agree(world->mesh, withdraw(world, id)) : status;
}

void gda_regions_destroy(gda_world *world)
{
    for (unsigned id = FIRST_REGION; id < GDA_MAX_REGIONS && world->regions_state; id++)
        forget(world, id);
    free(world->regions_state);
}
