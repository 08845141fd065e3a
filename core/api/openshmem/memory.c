/* The symmetric heap's routines. */
#include "api/allocation.h"
#include "layer.h"

static void *unless_failed(gda_world *world, gda_status status, void *block)
{
    gda_shmem_check_allocation(world, status);
    return status == GDA_OK ? block : NULL;
}

OSH_DEFINE(void *, shmem_align, size_t alignment, size_t size)
{
    gda_world *world = osh_world("an allocation");
    void *block = NULL;
    gda_status status = size ? gda_aligned_alloc(world, alignment, size, &block) : GDA_OK;

    return unless_failed(world, status, block);
}

OSH_DEFINE(void *, shmem_malloc, size_t size)
{
    return pshmem_align(GDA_BLOCK_ALIGNMENT, size);
}

OSH_DEFINE(void *, shmem_malloc_with_hints, size_t size, long hints)
{
    (void)hints;
    return pshmem_malloc(size);
}

OSH_DEFINE(void *, shmem_calloc, size_t count, size_t size)
{
    void *block = pshmem_malloc(osh_bytes(count, size));

    if (block) {
        memset(block, 0, count * size);
        pshmem_sync_all();
    }
    return block;
}

OSH_DEFINE(void, shmem_free, void *ptr)
{
    if (ptr && !gda_is_late_release(gda_host_world))
        gda_shmem_escalate_last_error(gda_host_world, gda_free(osh_world("shmem_free"), ptr));
}

OSH_DEFINE(void *, shmem_realloc, void *ptr, size_t size)
{
    gda_world *world = osh_world("shmem_realloc");
    gda_status status;

    if (!ptr)
        return pshmem_malloc(size);
    if (!size) {
        pshmem_free(ptr);
        return NULL;
    }
    status = gda_realloc(world, &ptr, size);
    return unless_failed(world, status, ptr);
}

OSH_DEFINE(void *, shmalloc, size_t size)
{
    return pshmem_malloc(size);
}

OSH_DEFINE(void *, shmemalign, size_t alignment, size_t size)
{
    return pshmem_align(alignment, size);
}

OSH_DEFINE(void *, shrealloc, void *ptr, size_t size)
{
    return pshmem_realloc(ptr, size);
}

OSH_DEFINE(void, shfree, void *ptr)
{
    pshmem_free(ptr);
}
