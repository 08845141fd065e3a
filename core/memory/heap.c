/* The symmetric heap, and the host's small region beside it. */
#include "heap.h"

#include "devices/devices.h"
#include "regions.h"
#include "world/teams.h"

#include <stdlib.h>

enum {
    MAX_ALIGNMENT = 2 << 20, /* what every device aligns a large allocation to */
    HEAP_IN_HOST_MEMORY = 1, /* among the choices of ROCSHMEM_HEAP_MEMORY */
    WAVE_BUFFER_BYTES = 4096,
    HOST_BUFFERS = 16,
    HOST_BUFFER_BYTES = 256 << 10,
};

GDA_STATIC_ASSERT(sizeof(struct gda_control) <= GDA_PAGE, "the control block outgrew its page");

static size_t control_bytes(const gda_world *world, const struct gda_side *side)
{
    return GDA_PAGE + (size_t)side->buffer_count * side->buffer_bytes + gda_team_area_bytes(world);
}

/* The setting that a user should change. OpenSHMEM's overrides the other. */
static const char *size_setting(const gda_world *world)
{
    return world->env.device->kind == GDA_DEVICE_CPU && getenv("SHMEM_SYMMETRIC_SIZE")
               ? "SHMEM_SYMMETRIC_SIZE"
               : "ROCSHMEM_HEAP_SIZE";
}

static gda_status create_region(gda_world *world, const struct gda_side *side,
                                const struct gda_device *device, size_t bytes)
{
    struct gda_memory *memory = &world->memory[side->region];
    gda_status status = device->allocate(device, bytes, GDA_MEMORY_COHERENT, &memory->base);

    if (status != GDA_OK)
        return status;
    memory->device = device;
    memory->bytes = bytes;
    world->regions[side->region] =
        (struct gda_region){.base = (uintptr_t)memory->base, .bytes = bytes, .symmetric = true};
    return GDA_OK;
}

gda_status gda_heap_create(gda_world *world)
{
    struct gda_side *kernels = &world->sides[GDA_SIDE_KERNELS],
                    *host = &world->sides[GDA_SIDE_HOST];
    size_t heap_bytes = gda_round_up(world->settings.heap_size, GDA_PAGE), reserved;
    const struct gda_device *device;
    gda_status status;
    char size[24];

    *kernels = (struct gda_side){.device = world->env.device,
                                 .region = GDA_REGION_HEAP,
                                 .buffer_count = (unsigned)world->settings.wave_buffers,
                                 .buffer_bytes = WAVE_BUFFER_BYTES,
                                 .stride = (unsigned)world->settings.qps_per_pe};
    *host = (struct gda_side){.device = &gda_cpu_device,
                              .region = GDA_REGION_HOST,
                              .buffer_count = HOST_BUFFERS,
                              .buffer_bytes = HOST_BUFFER_BYTES,
                              .stride = 1};
    world->windows = calloc((size_t)world->env.n_pes * GDA_MAX_REGIONS * GDA_TRANSPORTS,
                            sizeof(*world->windows));
    if (!world->windows || gda_regions_create(world) != GDA_OK)
        return gda_out_of_memory();

    /* The kernels' control block shares the heap's keys, and so its fast path. */
    device = world->settings.heap_memory == HEAP_IN_HOST_MEMORY ? gda_host_memory_device(world)
                                                                : kernels->device;
    reserved = gda_round_up(control_bytes(world, kernels), MAX_ALIGNMENT);
    status = create_region(world, kernels, device, reserved + heap_bytes);
    if (status != GDA_OK)
        return gda_fail(status, "cannot create a heap of %s: %s. Lower %s",
                        gda_format_size(size, heap_bytes), gda_last_error(), size_setting(world));
    world->heap = (char *)world->memory[GDA_REGION_HEAP].base + reserved;
    world->allocator.capacity = heap_bytes;
    return create_region(world, host, host->device, control_bytes(world, host));
}

void gda_heap_destroy(gda_world *world)
{
    for (unsigned side = 0; side < GDA_SIDES; side++) {
        const struct gda_memory *memory = &world->memory[world->sides[side].region];

        if (memory->device && world->sides[side].device)
            memory->device->release(memory->device, memory->base);
    }
    gda_regions_destroy(world);
    gda_allocator_destroy(&world->allocator);
    free(world->windows);
}

static gda_status report_full_heap(const gda_world *world, size_t bytes)
{
    const struct gda_allocator *heap = &world->allocator;
    size_t mib = (size_t)1 << 20;
    size_t enough = bytes < SIZE_MAX / 4 ? gda_round_up(heap->capacity + bytes, mib) : SIZE_MAX;
    char sizes[2][24];

    return gda_fail(GDA_ERR_NO_MEMORY,
                    "the heap of %s has no room for %zu bytes beside the %zu in use. Set "
                    "%s=%s or more",
                    gda_format_size(sizes[0], heap->capacity), bytes, heap->used,
                    size_setting(world), gda_format_size(sizes[1], enough));
}

gda_status gda_aligned_alloc(gda_world *world, size_t alignment, size_t bytes, void **block)
{
    gda_status status;
    size_t offset;

    *block = NULL;
    if (!world)
        return gda_refuse_null_world("an allocation");
    status = gda_quiet_for_collective(world);
    if (status == GDA_OK)
        status = gda_checked_barrier(world, GDA_CALL_MALLOC, bytes, alignment);
    if (status != GDA_OK || !bytes)
        return status;
    if (!alignment || alignment & (alignment - 1) || alignment > MAX_ALIGNMENT)
        return gda_fail(GDA_ERR_MISALIGNED,
                        "cannot align a block to %zu bytes. Use a power of two up to %d", alignment,
                        MAX_ALIGNMENT);
    if (!gda_allocator_take(&world->allocator, alignment, bytes, &offset))
        return report_full_heap(world, bytes);
    *block = world->heap + offset;
    return GDA_OK;
}

gda_status gda_malloc(gda_world *world, size_t bytes, void **block)
{
    return gda_aligned_alloc(world, GDA_BLOCK_ALIGNMENT, bytes, block);
}

/* The first step in giving a block up. */
static gda_status barrier_before_free(gda_world *world, const void *block, size_t *offset)
{
    gda_status status = gda_quiet_for_collective(world);

    *offset = (uintptr_t)block - (uintptr_t)world->heap;
    *offset = *offset < world->allocator.capacity ? *offset : SIZE_MAX;
    if (status == GDA_OK)
        status = gda_checked_barrier(world, GDA_CALL_FREE, *offset, 0);
    if (status == GDA_OK && !gda_allocator_size(&world->allocator, *offset))
        return gda_fail(GDA_ERR_INVALID,
                        "%p is not an allocated block of the symmetric heap. Free each block once, "
                        "by the address that its allocation gave",
                        block);
    return status;
}

gda_status gda_free(gda_world *world, void *block)
{
    gda_status status;
    size_t offset;

    if (!world)
        return gda_refuse_null_world("gda_free");
    if (!block)
        return GDA_OK;
    status = barrier_before_free(world, block, &offset);
    if (status == GDA_OK)
        gda_allocator_return(&world->allocator, offset);
    return status;
}

gda_status gda_realloc(gda_world *world, void **block, size_t bytes)
{
    const struct gda_device *device = world->memory[GDA_REGION_HEAP].device;
    size_t offset, old_bytes;
    gda_status status = barrier_before_free(world, *block, &offset);

    if (status == GDA_OK)
        status = gda_checked_barrier(world, GDA_CALL_MALLOC, bytes, GDA_BLOCK_ALIGNMENT);
    if (status != GDA_OK)
        return status;
    old_bytes = gda_allocator_size(&world->allocator, offset);
    if (!gda_allocator_resize(&world->allocator, &offset, bytes))
        return report_full_heap(world, bytes);
    /* Only a block that grows moves. No PE may write to it until all have moved theirs. */
    if (world->heap + offset != *block)
        status = device->copy(device, world->heap + offset, *block, old_bytes);
    *block = world->heap + offset;
    return gda_mesh_agree(world->mesh, status);
}
