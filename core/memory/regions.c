#include "regions.h"

#include "devices/devices.h"
#include "mappings.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    FIRST_SLAB_RECORDS = 16,
};

/* The sides' records come from slabs that double in size, and stay until the world ends. */
struct gda_region_slab {
    struct gda_region_slab *previous;
    size_t capacity, used;
    void *blocks[GDA_SIDES];
};

void gda_regions_init(struct gda_regions *regions, const struct gda_provider_env *env,
                      unsigned transport_count)
{
    *regions = (struct gda_regions){
        .collective_lock = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .n_pes = env->n_pes,
        .transport_count = transport_count,
        .devices = {[GDA_SIDE_KERNELS] = env->device, [GDA_SIDE_HOST] = &gda_cpu_device},
        .pinned_device = gda_pinned_device_for(env->device),
    };
    TAILQ_INIT(&regions->list);
}

const struct gda_device *gda_host_memory_device(const struct gda_regions *regions)
{
    return regions->devices[GDA_SIDE_KERNELS]->kind == GDA_DEVICE_CPU
               ? &gda_cpu_device
               : &regions->pinned_device.device;
}

static size_t key_bytes(const struct gda_regions *regions)
{
    return regions->transport_count * ((size_t)regions->n_pes + 1) * sizeof(struct gda_addr_key);
}

static size_t record_bytes(const struct gda_regions *regions)
{
    return sizeof(struct gda_region) + key_bytes(regions);
}

static void free_slab(const struct gda_regions *regions, struct gda_region_slab *slab)
{
    for (unsigned side = 0; side < GDA_SIDES; side++)
        if (slab->blocks[side])
            regions->devices[side]->release(regions->devices[side], slab->blocks[side]);
    free(slab);
}

static gda_status add_slab(struct gda_regions *regions)
{
    struct gda_region_slab *slab = calloc(1, sizeof(*slab));

    if (!slab)
        return gda_out_of_memory();
    slab->previous = regions->slabs;
    slab->capacity = slab->previous ? 2 * slab->previous->capacity : FIRST_SLAB_RECORDS;
    for (unsigned side = 0; side < GDA_SIDES; side++) {
        const struct gda_device *device = regions->devices[side];
        gda_status status = device->allocate(device, slab->capacity * record_bytes(regions),
                                             GDA_MEMORY_PRIVATE, &slab->blocks[side]);

        if (status != GDA_OK) {
            slab->blocks[side] = NULL;
            free_slab(regions, slab);
            return status;
        }
    }
    regions->slabs = slab;
    return GDA_OK;
}

/* A fresh record is zeroed, so it is empty and ends the list. */
static gda_status link_copies(struct gda_regions *regions, struct gda_mr *mr)
{
    const struct gda_mr *last = TAILQ_LAST(&regions->list, gda_mr_list);
    bool has_room = regions->slabs && regions->slabs->used < regions->slabs->capacity;
    gda_status status = has_room ? GDA_OK : add_slab(regions);
    size_t offset;

    if (status != GDA_OK)
        return status;
    offset = regions->slabs->used++ * record_bytes(regions);
    for (unsigned side = 0; side < GDA_SIDES && status == GDA_OK; side++) {
        const struct gda_device *device = regions->devices[side];

        mr->copies[side] = (struct gda_region *)((char *)regions->slabs->blocks[side] + offset);
        if (last)
            status = device->copy(device, (void *)&last->copies[side]->next,
                                  (const void *)&mr->copies[side], sizeof(struct gda_region *));
    }
    return status;
}

static void free_record(struct gda_mr *mr)
{
    free((void *)mr->registrations);
    free(mr->staged);
    free(mr);
}

/* Null after gda_fail. */
static struct gda_mr *append_record(struct gda_regions *regions, gda_status *status)
{
    struct gda_mr *mr = calloc(1, sizeof(*mr));

    if (!mr) {
        *status = gda_out_of_memory();
        return NULL;
    }
    mr->registrations = (void **)calloc(regions->transport_count, sizeof(void *));
    mr->staged = calloc(1, record_bytes(regions));
    *status = mr->registrations && mr->staged ? link_copies(regions, mr) : gda_out_of_memory();
    if (*status != GDA_OK) {
        free_record(mr);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&regions->list, mr, link);
    return mr;
}

static void occupy(struct gda_mr *mr, struct gda_memory memory)
{
    mr->memory = memory;
    *mr->staged = (struct gda_region){.base = (uintptr_t)memory.base,
                                      .bytes = memory.bytes,
                                      .in_gpu = memory.device->kind != GDA_DEVICE_CPU};
}

gda_status gda_regions_allocate(struct gda_regions *regions, const struct gda_device *device,
                                size_t bytes, struct gda_mr **mr)
{
    gda_status status;
    void *base;

    *mr = append_record(regions, &status);
    if (!*mr || (status = device->allocate(device, bytes, GDA_MEMORY_COHERENT, &base)) != GDA_OK)
        return status;
    occupy(*mr, (struct gda_memory){device, base, bytes});
    (*mr)->is_internal = true;
    (*mr)->staged->symmetric = true;
    return GDA_OK;
}

gda_status gda_regions_add(struct gda_regions *regions, void *base, size_t bytes,
                           struct gda_mr **mr)
{
    const struct gda_device *device = regions->devices[GDA_SIDE_KERNELS];
    struct gda_mr *other, *vacant = NULL;
    uintptr_t start = (uintptr_t)base;
    gda_status status = GDA_OK;

    *mr = NULL;
    if (!base || !bytes || bytes > UINTPTR_MAX - start)
        return gda_fail(GDA_ERR_INVALID,
                        "cannot register %zu bytes at %p. Pass a buffer and its length", bytes,
                        base);
    TAILQ_FOREACH (other, &regions->list, link) {
        const struct gda_region *region = other->staged;

        if (!other->memory.bytes)
            vacant = vacant ? vacant : other;
        else if (start < region->base + region->bytes && region->base < start + bytes)
            return gda_fail(GDA_ERR_INVALID,
                            "the %zu bytes at %p overlap %s. Register each byte once", bytes, base,
                            other->is_internal ? "the symmetric heap" : "a registered buffer");
    }
    *mr = vacant ? vacant : append_record(regions, &status);
    if (*mr)
        occupy(*mr, (struct gda_memory){device->owns(device, base) ? device : &gda_cpu_device, base,
                                        bytes});
    return status;
}

gda_status gda_regions_find(const struct gda_regions *regions, const void *base, bool symmetric,
                            struct gda_mr **mr)
{
    TAILQ_FOREACH (*mr, &regions->list, link)
        if (base && (*mr)->memory.base == base && !(*mr)->is_internal &&
            (*mr)->staged->symmetric == symmetric)
            return GDA_OK;
    return gda_fail(GDA_ERR_INVALID,
                    "no %s buffer is registered at %p. Unregister each once, by its first address",
                    symmetric ? "symmetric" : "local", base);
}

bool gda_regions_hold_symmetric(struct gda_regions *regions, const void *address)
{
    const struct gda_mr *mr;
    bool found = false;

    pthread_mutex_lock(&regions->lock);
    TAILQ_FOREACH (mr, &regions->list, link)
        found |= !mr->is_internal && mr->staged->symmetric &&
                 (uintptr_t)address - mr->staged->base < mr->staged->bytes;
    pthread_mutex_unlock(&regions->lock);
    return found;
}

/* Adopting replaces the pages, so whoever else maps them would keep the old ones. */
static gda_status check_adoptable(const struct gda_regions *regions, struct gda_mr *mr)
{
    const struct gda_memory *memory = &mr->memory;
    const struct gda_device *gpu = regions->devices[GDA_SIDE_KERNELS];
    gda_status status;

    if (gda_cpu_is_shareable(memory->base, memory->bytes))
        return GDA_OK;
    status = gda_check_private(memory->base, memory->bytes, &mr->was_read_only);
    if (status != GDA_OK || gpu->kind == GDA_DEVICE_CPU)
        return status;
    /* This fails if the program has pinned them itself. */
    status = gda_pin(gpu, memory->base, memory->bytes);
    if (status == GDA_OK)
        gpu->unmap_host(gpu, memory->base);
    return status;
}

gda_status gda_regions_expose(struct gda_regions *regions, struct gda_mr *mr, bool to_peers)
{
    struct gda_memory *memory = &mr->memory;
    gda_status status = GDA_OK;

    if (memory->device != &gda_cpu_device)
        return GDA_OK;
    if (to_peers && (status = check_adoptable(regions, mr)) == GDA_OK) {
        status = gda_cpu_adopt(memory->base, memory->bytes);
        mr->adopted = status == GDA_OK;
    }
    memory->device = gda_host_memory_device(regions);
    if (status == GDA_OK && memory->device != &gda_cpu_device) {
        status = gda_pin(regions->devices[GDA_SIDE_KERNELS], memory->base, memory->bytes);
        mr->pinned = status == GDA_OK;
    }
    return status;
}

/* Copies part of a record to both sides. */
static gda_status write_copies(const struct gda_regions *regions, const struct gda_mr *mr,
                               size_t offset, const void *from, size_t bytes)
{
    gda_status status = GDA_OK;

    for (unsigned side = 0; side < GDA_SIDES && status == GDA_OK; side++)
        status = regions->devices[side]->copy(regions->devices[side],
                                              (char *)mr->copies[side] + offset, from, bytes);
    gda_release_system();
    return status;
}

/* A search passes over a record of no bytes, so the length is written last. `next` stays. */
gda_status gda_regions_publish(const struct gda_regions *regions, const struct gda_mr *mr)
{
    const struct gda_region *staged = mr->staged;
    size_t tail = offsetof(struct gda_region, symmetric);
    gda_status status =
        write_copies(regions, mr, tail, (const char *)staged + tail, record_bytes(regions) - tail);

    if (status == GDA_OK)
        status = write_copies(regions, mr, offsetof(struct gda_region, base), &staged->base,
                              sizeof(staged->base));
    if (status == GDA_OK)
        status = write_copies(regions, mr, offsetof(struct gda_region, bytes), &staged->bytes,
                              sizeof(staged->bytes));
    return status;
}

gda_status gda_regions_hide(const struct gda_regions *regions, const struct gda_mr *mr)
{
    uint64_t none = 0;

    return write_copies(regions, mr, offsetof(struct gda_region, bytes), &none, sizeof(none));
}

void gda_regions_remove(const struct gda_regions *regions, struct gda_mr *mr)
{
    const struct gda_device *gpu = regions->devices[GDA_SIDE_KERNELS];

    if (mr->pinned)
        gpu->unmap_host(gpu, mr->memory.base);
    if (mr->adopted)
        gda_cpu_disown(mr->memory.base);
    if (mr->adopted && mr->was_read_only)
        mprotect(mr->memory.base, mr->memory.bytes, PROT_READ);
    if (mr->is_internal)
        mr->memory.device->release(mr->memory.device, mr->memory.base);
    mr->is_internal = mr->adopted = mr->was_read_only = mr->pinned = false;
    mr->number = 0;
    mr->memory = (struct gda_memory){0};
    memset(mr->staged, 0, record_bytes(regions));
}

void gda_regions_destroy(struct gda_regions *regions)
{
    for (struct gda_mr *mr = TAILQ_FIRST(&regions->list), *next; mr; mr = next) {
        next = TAILQ_NEXT(mr, link);
        gda_regions_remove(regions, mr);
        free_record(mr);
    }
    for (struct gda_region_slab *slab = regions->slabs, *previous; slab; slab = previous) {
        previous = slab->previous;
        free_slab(regions, slab);
    }
}
