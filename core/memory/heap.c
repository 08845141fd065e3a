#include "heap.h"

#include "util/log.h"

gda_status gda_heap_create(struct gda_heap *heap, struct gda_regions *regions,
                           const struct gda_settings *settings, size_t control_bytes)
{
    const struct gda_device *device = regions->devices[GDA_SIDE_KERNELS];
    size_t bytes = gda_round_up(settings->heap_size, GDA_PAGE);
    size_t reserved = bytes ? gda_round_up(control_bytes, GDA_DEVICE_ALIGNMENT) : control_bytes;
    gda_status status;
    char size[24];

    if (!heap->size_setting)
        heap->size_setting = "ROCSHMEM_HEAP_SIZE";
    if (settings->heap_memory == GDA_HEAP_ON_HOST)
        device = gda_host_memory_device(regions);
    status = gda_regions_allocate(regions, device, reserved + bytes, &heap->mr);
    if (status == GDA_ERR_SYSTEM)
        return gda_fail(status, "cannot create the heap: %s", gda_last_error());
    if (status != GDA_OK)
        return gda_fail(status, "cannot create a heap of %s: %s. Lower %s",
                        gda_format_size(size, bytes), gda_last_error(), heap->size_setting);
    heap->base = (char *)heap->mr->memory.base + reserved;
    heap->allocator.capacity = bytes;
    heap->allocator.origin = reserved;
    return GDA_OK;
}

void gda_heap_destroy(struct gda_heap *heap)
{
    gda_allocator_destroy(&heap->allocator);
}

static gda_status report_full(const struct gda_heap *heap, size_t bytes)
{
    size_t mib = (size_t)1 << 20, capacity = heap->allocator.capacity;
    char sizes[2][24];

    if (bytes >> 46)
        return gda_fail(GDA_ERR_NO_MEMORY,
                        "no heap has room for %zu bytes. Check for a negative count, or a product "
                        "that overflows",
                        bytes);
    return gda_fail(GDA_ERR_NO_MEMORY,
                    "the heap of %s has no room for %zu bytes beside the %zu in use. Set "
                    "%s=%s or more",
                    gda_format_size(sizes[0], capacity), bytes, heap->allocator.used,
                    heap->size_setting,
                    gda_format_size(sizes[1], gda_round_up(capacity + bytes, mib)));
}

/* A block has one offset on all PEs, so the region itself must be aligned on each. */
gda_status gda_heap_check_alignment(const struct gda_heap *heap, size_t alignment)
{
    const struct gda_memory *memory = &heap->mr->memory;

    if (!alignment || alignment & (alignment - 1))
        return gda_fail(GDA_ERR_MISALIGNED, "cannot align a block to %zu bytes. Use a power of two",
                        alignment);
    if (alignment <= GDA_DEVICE_ALIGNMENT)
        return GDA_OK;
    if (memory->device->kind != GDA_DEVICE_CPU)
        return gda_fail(GDA_ERR_MISALIGNED,
                        "cannot align a block to %zu bytes in a GPU's memory. Use at most 2 MiB, "
                        "or set ROCSHMEM_HEAP_MEMORY=host",
                        alignment);
    if ((uintptr_t)memory->base % alignment)
        return gda_fail(GDA_ERR_MISALIGNED,
                        "cannot align a block to %zu bytes. Set %s to at least that, with a "
                        "`ulimit -v` of twice as much",
                        alignment, heap->size_setting);
    return GDA_OK;
}

gda_status gda_heap_allocate(struct gda_heap *heap, size_t alignment, size_t bytes, void **block)
{
    size_t offset;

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
