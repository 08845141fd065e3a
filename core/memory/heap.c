#include "heap.h"

#include "util/log.h"

#include <stdlib.h>

enum {
    MAX_ALIGNMENT = 2 << 20, /* what every device aligns a large allocation to */
};

gda_status gda_heap_create(struct gda_heap *heap, struct gda_regions *regions,
                           const struct gda_settings *settings, size_t control_bytes)
{
    const struct gda_device *device = regions->devices[GDA_SIDE_KERNELS];
    size_t bytes = gda_round_up(settings->heap_size, GDA_PAGE);
    size_t reserved = bytes ? gda_round_up(control_bytes, MAX_ALIGNMENT) : control_bytes;
    gda_status status;
    char size[24];

    /* OpenSHMEM's setting overrides the other. */
    if (!heap->size_setting)
        heap->size_setting = device->kind == GDA_DEVICE_CPU && getenv("SHMEM_SYMMETRIC_SIZE")
                                 ? "SHMEM_SYMMETRIC_SIZE"
                                 : "ROCSHMEM_HEAP_SIZE";
    if (settings->heap_memory == GDA_HEAP_ON_HOST)
        device = gda_host_memory_device(regions);
    status = gda_regions_allocate(regions, device, reserved + bytes, &heap->mr);
    if (status != GDA_OK)
        return gda_fail(status, "cannot create a heap of %s: %s. Lower %s",
                        gda_format_size(size, bytes), gda_last_error(), heap->size_setting);
    heap->base = (char *)heap->mr->memory.base + reserved;
    heap->allocator.capacity = bytes;
    return GDA_OK;
}

void gda_heap_destroy(struct gda_heap *heap)
{
    gda_allocator_destroy(&heap->allocator);
}

static gda_status report_full(const struct gda_heap *heap, size_t bytes)
{
    size_t mib = (size_t)1 << 20, capacity = heap->allocator.capacity;
    size_t enough = bytes < SIZE_MAX / 4 ? gda_round_up(capacity + bytes, mib) : SIZE_MAX;
    char sizes[2][24];

    return gda_fail(GDA_ERR_NO_MEMORY,
                    "the heap of %s has no room for %zu bytes beside the %zu in use. Set "
                    "%s=%s or more",
                    gda_format_size(sizes[0], capacity), bytes, heap->allocator.used,
                    heap->size_setting, gda_format_size(sizes[1], enough));
}

gda_status gda_heap_allocate(struct gda_heap *heap, size_t alignment, size_t bytes, void **block)
{
    size_t offset;

    if (!alignment || alignment & (alignment - 1) || alignment > MAX_ALIGNMENT)
        return gda_fail(GDA_ERR_MISALIGNED,
                        "cannot align a block to %zu bytes. Use a power of two up to %d", alignment,
                        MAX_ALIGNMENT);
    if (!gda_allocator_take(&heap->allocator, alignment, bytes, &offset))
        return report_full(heap, bytes);
    *block = heap->base + offset;
    return GDA_OK;
}

size_t gda_heap_offset(const struct gda_heap *heap, const void *address)
{
    size_t offset = (uintptr_t)address - (uintptr_t)heap->base;

    return offset < heap->allocator.capacity ? offset : SIZE_MAX;
}

gda_status gda_heap_check_block(const struct gda_heap *heap, const void *block)
{
    if (gda_allocator_size(&heap->allocator, gda_heap_offset(heap, block)))
        return GDA_OK;
    return gda_fail(GDA_ERR_INVALID,
                    "%p is not an allocated block of the symmetric heap. Free each block once, "
                    "by the address that its allocation gave",
                    block);
}

void gda_heap_free(struct gda_heap *heap, void *block)
{
    gda_allocator_return(&heap->allocator, gda_heap_offset(heap, block));
}

gda_status gda_heap_resize(struct gda_heap *heap, void **block, size_t bytes)
{
    const struct gda_device *device = heap->mr->memory.device;
    size_t offset = gda_heap_offset(heap, *block);
    size_t old_bytes = gda_allocator_size(&heap->allocator, offset);
    void *old = *block;

    if (!gda_allocator_resize(&heap->allocator, &offset, bytes))
        return report_full(heap, bytes);
    *block = heap->base + offset;
    /* Only a block that grows can move. */
    return *block == old ? GDA_OK : device->copy(device, *block, old, old_bytes);
}
