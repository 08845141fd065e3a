/* Collective allocation. Each call checks that all PEs make the same one, so their heaps agree. */
#include "allocation.h"

#include "health/checked_barrier.h"
#include "world/registry.h"

static gda_status allocate(gda_world *world, size_t alignment, size_t bytes, void **block)
{
    gda_status status;

    GDA_LOG_CALL("allocate(alignment %zu, %zu bytes)", alignment, bytes);
    *block = NULL;
    status = gda_quiet_and_check(world, GDA_CALL_MALLOC, bytes, alignment);
    if (status != GDA_OK || !bytes)
        return status;
    status = gda_heap_check_alignment(&world->heap, alignment);
    if (alignment > GDA_DEVICE_ALIGNMENT)
        status = gda_mesh_agree(world->mesh, status);
    return status == GDA_OK ? gda_heap_allocate(&world->heap, alignment, bytes, block) : status;
}

gda_status gda_aligned_alloc(gda_world *world, size_t alignment, size_t bytes, void **block)
{
    gda_status status;

    GDA_REQUIRE(block);
    *block = NULL;
    if (gda_check_world(world, "an allocation") != GDA_OK)
        return GDA_ERR_INVALID;
    pthread_mutex_lock(&world->regions.collective_lock);
    status = allocate(world, alignment, bytes, block);
    pthread_mutex_unlock(&world->regions.collective_lock);
    return status;
}

gda_status gda_calloc(gda_world *world, size_t count, size_t size, void **block)
{
    const struct gda_device *device = world->heap.mr->memory.device;
    gda_status status;
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;
    pthread_mutex_lock(&world->regions.collective_lock);
    status = allocate(world, GDA_BLOCK_ALIGNMENT, bytes, block);
    /* No PE may write to the block until all have cleared it. */
    if (*block)
        status = gda_mesh_agree(world->mesh, device->clear(device, *block, bytes));
    pthread_mutex_unlock(&world->regions.collective_lock);
    return status;
}

gda_status gda_malloc(gda_world *world, size_t bytes, void **block)
{
    GDA_REQUIRE(block);
    return gda_aligned_alloc(world, GDA_BLOCK_ALIGNMENT, bytes, block);
}

/* After this no PE has a request in flight to the block. */
static gda_status barrier_before_free(gda_world *world, const void *block)
{
    gda_status status =
        gda_quiet_and_check(world, GDA_CALL_FREE, gda_heap_offset(&world->heap, block), 0);

    return status == GDA_OK ? gda_heap_check_block(&world->heap, block) : status;
}

gda_status gda_free(gda_world *world, void *block)
{
    gda_status status;

    GDA_LOG_CALL("free(%p)", block);
    if (gda_check_world(world, "gda_free") != GDA_OK)
        return GDA_ERR_INVALID;
    if (!block)
        return GDA_OK;
    pthread_mutex_lock(&world->regions.collective_lock);
    status = barrier_before_free(world, block);
    if (status == GDA_OK)
        gda_heap_free(&world->heap, block);
    pthread_mutex_unlock(&world->regions.collective_lock);
    return status;
}

gda_status gda_realloc(gda_world *world, void **block, size_t bytes)
{
    gda_status status;

    GDA_LOG_CALL("reallocate(%p, %zu bytes)", *block, bytes);
    pthread_mutex_lock(&world->regions.collective_lock);
    status = barrier_before_free(world, *block);
    if (status == GDA_OK)
        status = gda_checked_barrier(world, GDA_CALL_MALLOC, bytes, GDA_BLOCK_ALIGNMENT);
    /* No PE may write to a block that moved until all have moved theirs. */
    if (status == GDA_OK)
        status = gda_mesh_agree(world->mesh, gda_heap_resize(&world->heap, block, bytes));
    pthread_mutex_unlock(&world->regions.collective_lock);
    return status;
}
