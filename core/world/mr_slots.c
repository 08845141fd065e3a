#include "mr_slots.h"

#include "transports.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

struct proposal {
    uint64_t world_id, local_pes;
};

static void keep_greatest(void *mine, const void *theirs)
{
    struct proposal *a = mine;
    const struct proposal *b = theirs;

    a->world_id = a->world_id > b->world_id ? a->world_id : b->world_id;
    a->local_pes = a->local_pes > b->local_pes ? a->local_pes : b->local_pes;
}

static bool may_map_peers(const gda_world *world)
{
    for (unsigned i = 0; i < world->providers.count; i++)
        if (gda_provider_kinds[world->providers.ids[i]] == GDA_PROVIDER_IS_LOCAL)
            return true;
    return false;
}

gda_status gda_mr_slots_create(gda_world *world)
{
    struct proposal all = {.local_pes = (uint64_t)world->env.local_pes};
    gda_status status = GDA_OK, combined;

    world->mr_slots = calloc(1, sizeof(*world->mr_slots));
    if (!world->mr_slots)
        status = gda_out_of_memory();
    else if (getrandom(&all.world_id, sizeof(all.world_id), 0) != sizeof(all.world_id))
        status = gda_fail(GDA_ERR_SYSTEM, "cannot draw the world's id: %s", strerror(errno));
    combined = gda_mesh_combine(world->mesh, &all, sizeof(all), keep_greatest);
    if (status != GDA_OK)
        return status;
    world->mr_slots->world_id = all.world_id;
    world->mr_slots->rows = may_map_peers(world) ? (unsigned)all.local_pes : 0;
    return combined;
}

void gda_mr_slots_destroy(gda_world *world)
{
    if (!world->mr_slots)
        return;
    free(world->mr_slots->generations);
    free(world->mr_slots);
}

size_t gda_mr_counter_bytes(const gda_world *world)
{
    return (size_t)world->mr_slots->rows * GDA_MAX_SHARED_MRS * sizeof(uint32_t);
}

uint32_t *gda_mr_releases(const gda_world *world, unsigned side, int pe, uint32_t slot)
{
    size_t row = 0;

    if (gda_transport_to(world, pe) != GDA_TRANSPORT_LOCAL)
        return NULL;
    for (int other = 0; other < pe; other++)
        row += gda_is_on_my_host(world, other);
    return world->sides[side].mr_releases + row * GDA_MAX_SHARED_MRS + slot;
}

gda_status gda_mr_slot_take(gda_world *world, struct gda_mr_entry *entry)
{
    struct gda_mr_slots *slots = world->mr_slots;

    if (!slots->generations) {
        slots->generations = calloc(2 * (size_t)GDA_MAX_SHARED_MRS, sizeof(uint32_t));
        if (!slots->generations)
            return gda_out_of_memory();
        slots->vacant.next = slots->generations + GDA_MAX_SHARED_MRS;
    }
    if (!slots->vacant.count && slots->used == GDA_MAX_SHARED_MRS)
        return gda_fail(GDA_ERR_NO_MEMORY,
                        "this PE has %d regions with remote access in the world. Release some, or "
                        "register adjacent buffers as one",
                        GDA_MAX_SHARED_MRS);
    entry->slot = slots->vacant.count ? gda_free_list_take(&slots->vacant) : slots->used++;
    entry->generation = slots->generations[entry->slot];
    return GDA_OK;
}

/*
 * Stores a slot's count in one side's memory of every PE on this host. That includes this one, and
 * the dead: their memory is still mapped, and one that was only declared dead may wake up.
 */
static gda_status tell_peers(const gda_world *world, unsigned side, uint32_t slot)
{
    const uint32_t *own = gda_mr_releases(world, side, world->env.my_pe, slot);
    const struct gda_device *device = world->env.device;
    const struct gda_mr *control = world->sides[side].control;
    uint64_t offset = (uintptr_t)own - (uintptr_t)control->memory.base;
    gda_status status = GDA_OK;

    for (int pe = 0; own && pe < world->env.n_pes; pe++) {
        uint64_t theirs = gda_mr_key(&world->regions, control, GDA_TRANSPORT_LOCAL, pe)->address;

        if (gda_is_on_my_host(world, pe) && status == GDA_OK)
            status = device->copy(device, (void *)(uintptr_t)(theirs + offset),
                                  &world->mr_slots->generations[slot], sizeof(*own));
    }
    gda_fence_system();
    return status;
}

gda_status gda_mr_slot_return(gda_world *world, const struct gda_mr_entry *entry)
{
    gda_status status = GDA_OK;

    /* If no descriptor names this generation, the slot's next region can have it. */
    if (entry->exported)
        world->mr_slots->generations[entry->slot]++;
    for (unsigned side = 0; side < GDA_SIDES && entry->exported && status == GDA_OK; side++)
        status = tell_peers(world, side, entry->slot);
    if (status == GDA_OK)
        gda_free_list_put(&world->mr_slots->vacant, entry->slot);
    return status;
}
