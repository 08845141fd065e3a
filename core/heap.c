/* The symmetric heap, and the host's small region beside it. */
#include "devices/devices.h"
#include "teams.h"

#include <stdlib.h>

enum {
    MAX_ALIGNMENT = 2 << 20, /* what every device aligns a large allocation to */
    WAVE_BUFFER_BYTES = 4096,
    HOST_BUFFERS = 16,
    HOST_BUFFER_BYTES = 256 << 10,
};

GDA_STATIC_ASSERT(sizeof(struct gda_control) <= GDA_PAGE, "the control block outgrew its page");

static size_t control_bytes(const gda_world *world, const struct gda_side *side)
{
    return GDA_PAGE + (size_t)side->buffer_count * side->buffer_bytes + gda_team_area_bytes(world);
}

static gda_status create_region(gda_world *world, const struct gda_side *side, size_t bytes)
{
    struct gda_memory *memory = &world->memory[side->region];
    gda_status status =
        side->device->allocate(side->device, bytes, GDA_MEMORY_COHERENT, &memory->base);

    if (status != GDA_OK)
        return status;
    memory->device = side->device;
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
    world->windows =
        calloc((size_t)world->env.n_pes * GDA_MAX_REGIONS * GDA_PATHS, sizeof(*world->windows));
    if (!world->windows)
        return gda_out_of_memory();

    /* The kernels' control block shares the heap's keys, and so its fast path. */
    reserved = gda_round_up(control_bytes(world, kernels), MAX_ALIGNMENT);
    status = create_region(world, kernels, reserved + heap_bytes);
    if (status != GDA_OK)
        return gda_fail(status, "cannot create a heap of %s: %s. Lower ROCSHMEM_HEAP_SIZE",
                        gda_format_size(size, heap_bytes), gda_last_error());
    world->heap = (char *)world->memory[GDA_REGION_HEAP].base + reserved;
    world->allocator.capacity = heap_bytes;
    return create_region(world, host, control_bytes(world, host));
}

void gda_heap_destroy(gda_world *world)
{
    for (unsigned side = 0; side < GDA_SIDES; side++) {
        const struct gda_memory *memory = &world->memory[world->sides[side].region];

        if (memory->device && world->sides[side].device)
            memory->device->release(memory->device, memory->base);
    }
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
                    "ROCSHMEM_HEAP_SIZE=%s or more",
                    gda_format_size(sizes[0], heap->capacity), bytes, heap->used,
                    gda_format_size(sizes[1], enough));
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
        status = gda_meet(world, GDA_CALL_MALLOC, bytes, alignment);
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

gda_status gda_free(gda_world *world, void *block)
{
    gda_status status;
    size_t offset;

    if (!world)
        return gda_refuse_null_world("gda_free");
    if (!block)
        return GDA_OK;
    offset = (uintptr_t)block - (uintptr_t)world->heap;
    offset = offset < world->allocator.capacity ? offset : SIZE_MAX;
    status = gda_quiet_for_collective(world);
    if (status == GDA_OK)
        status = gda_meet(world, GDA_CALL_FREE, offset, 0);
    if (status == GDA_OK && !gda_allocator_return(&world->allocator, offset))
        return gda_fail(GDA_ERR_INVALID,
                        "%p is not an allocated block of the symmetric heap. Free each block once, "
                        "by the address that its allocation gave",
                        block);
    return status;
}
