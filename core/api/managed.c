/*
 * Managed blocks. A drop only sets a flag, and the PEs compare their flags when the heap is full.
 * The world and each undropped block hold a reference to the heap's memory.
 */
#include "managed.h"

#include "world/registry.h"
#include "world/transports.h"

#include <gdashmem/bindings.h>
#include <gdashmem/streams.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

struct gda_managed {
    struct gda_managed_heap *heap;
    void *address;
    atomic_bool is_dropped;
    struct gda_managed *next; /* in the same order on every PE */
};

struct gda_managed_heap {
    atomic_size_t references;
    pid_t process;
    struct gda_managed *blocks;
    size_t count;

    struct gda_memory memory;
    struct gda_pinned_device pinned_device; /* a copy, since the world's goes with it */
    bool is_never_freed;

    /* By PE. These mappings are separate from the provider's, which end with the world. */
    int n_pes;
    struct gda_share *shares;
    void *peers[];
};

/* Flags that the PEs AND together. */
struct vote {
    size_t count;
    bool agreed[];
};

static void and_votes(void *mine, const void *theirs)
{
    struct vote *a = mine;
    const struct vote *b = theirs;

    for (size_t i = 0; i < a->count; i++)
        a->agreed[i] &= b->agreed[i];
}

static gda_status take_vote(gda_world *world, struct vote *vote)
{
    return gda_mesh_combine(world->mesh, vote, sizeof(*vote) + vote->count, and_votes);
}

static void release(struct gda_managed_heap *heap)
{
    const struct gda_device *device = heap->memory.device;

    if (--heap->references)
        return;
    for (int pe = 0; pe < heap->n_pes; pe++)
        if (heap->peers[pe])
            device->unmap_shared(device, heap->peers[pe], heap->memory.bytes);
    if (!heap->is_never_freed)
        device->release(device, heap->memory.base);
    for (struct gda_managed *block = heap->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(heap->shares);
    free(heap);
}

/* Collective. */
static gda_status open_heap(gda_world *world)
{
    size_t n_pes = (size_t)world->env.n_pes;
    struct gda_managed_heap *heap = calloc(1, sizeof(*heap) + n_pes * sizeof(void *));
    struct gda_share *shares = calloc(n_pes, sizeof(*shares));
    struct gda_memory memory = world->heap.mr->memory;
    gda_status own = heap && shares ? GDA_OK : gda_out_of_memory(), status;

    if (own == GDA_OK && gda_peers_map_memory(world))
        own = memory.device->share(memory.device, memory.base, &shares[world->env.my_pe]);
    status = gda_mesh_agree(world->mesh, own);
    if (status == GDA_OK)
        status = own == GDA_OK ? gda_mesh_allgather(world->mesh, shares, sizeof(*shares)) : own;
    if (status != GDA_OK) {
        free(shares);
        free(heap);
        return status;
    }
    heap->references = 1;
    heap->process = getpid();
    heap->memory = memory;
    heap->pinned_device = world->regions.pinned_device;
    if (memory.device == &world->regions.pinned_device.device)
        heap->memory.device = &heap->pinned_device.device;
    heap->n_pes = world->env.n_pes;
    heap->shares = shares;
    world->managed = heap;
    return GDA_OK;
}

/* Work that was queued before a drop may still use the block, here or through a NIC. */
static gda_status finish_queued_work(gda_world *world)
{
    const struct gda_device *device = world->env.device;
    gda_status status = device->synchronize();

    if (status == GDA_OK)
        status = gda_quiet_on_stream(world, NULL);
    return status == GDA_OK ? device->synchronize() : status;
}

/* Collective. */
static gda_status free_dropped_blocks(gda_world *world)
{
    struct gda_managed_heap *heap = world->managed;
    struct vote *vote = calloc(1, sizeof(*vote) + heap->count);
    struct gda_managed **link = &heap->blocks;
    gda_status status;

    if (!vote)
        return gda_mesh_agree(world->mesh, gda_out_of_memory());
    for (const struct gda_managed *block = heap->blocks; block; block = block->next)
        vote->agreed[vote->count++] = block->is_dropped;
    status = gda_mesh_agree(world->mesh, finish_queued_work(world));
    if (status == GDA_OK)
        status = take_vote(world, vote);
    for (size_t i = 0; *link && status == GDA_OK; i++) {
        struct gda_managed *block = *link;

        if (!vote->agreed[i]) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        heap->count--;
        gda_heap_free(&world->heap, block->address);
        free(block);
    }
    free(vote);
    return status;
}

gda_status gda_managed_alloc(gda_world *world, size_t bytes, gda_managed **block, void **address)
{
    struct gda_managed *record;
    gda_status status;

    GDA_LOG_CALL("managed_alloc(%zu bytes)", bytes);
    GDA_REQUIRE(block);
    GDA_REQUIRE(address);
    *block = NULL;
    bytes += !bytes;
    status = gda_malloc(world, bytes, address);
    if (status == GDA_ERR_NO_MEMORY && world->managed &&
        (status = free_dropped_blocks(world)) == GDA_OK)
        status = gda_malloc(world, bytes, address);
    if (status == GDA_OK && !world->managed && (status = open_heap(world)) != GDA_OK)
        gda_heap_free(&world->heap, *address);
    if (status != GDA_OK)
        return status;

    record = calloc(1, sizeof(*record));
    if (!record) {
        gda_world_abort(world, "its host is out of memory");
        return gda_out_of_memory();
    }
    record->heap = world->managed;
    record->address = *address;
    record->next = record->heap->blocks;
    record->heap->blocks = record;
    record->heap->count++;
    record->heap->references++;
    *block = record;
    return GDA_OK;
}

void gda_managed_drop(gda_managed *block)
{
    struct gda_managed_heap *heap = block ? block->heap : NULL;

    if (!heap || heap->process != getpid())
        return;
    block->is_dropped = true; /* from here on another thread may free the record */
    release(heap);
}

gda_status gda_managed_on_peer(gda_world *world, const void *address, size_t bytes, int pe,
                               void **mapped)
{
    struct gda_managed_heap *heap;
    gda_status status = GDA_OK;
    size_t offset;

    GDA_LOG_CALL("managed_on_peer(%p, %zu bytes, PE %d)", address, bytes, pe);
    GDA_REQUIRE(mapped);
    *mapped = NULL;
    if (gda_check_world(world, "gda_managed_on_peer") != GDA_OK)
        return GDA_ERR_INVALID;
    if (pe < 0 || pe >= world->env.n_pes)
        return gda_fail(GDA_ERR_BAD_PE, "there is no PE %d. Use 0 to %d", pe, world->env.n_pes - 1);
    heap = world->managed;
    offset = gda_heap_offset(&world->heap, address);
    if (!heap || offset == SIZE_MAX || bytes > world->heap.allocator.capacity - offset)
        return gda_fail(GDA_ERR_BAD_REMOTE_ADDRESS,
                        "the %zu bytes at %p are not on this world's symmetric heap. Pass memory "
                        "that this world allocated",
                        bytes, address);
    if (pe == world->env.my_pe) {
        *mapped = (void *)address;
        return GDA_OK;
    }
    if (gda_transport_to(world, pe) != GDA_TRANSPORT_LOCAL)
        return GDA_OK;
    if (!heap->peers[pe])
        status = heap->memory.device->map_shared(heap->memory.device, &heap->shares[pe],
                                                 &heap->peers[pe]);
    if (status == GDA_OK)
        *mapped = (char *)heap->peers[pe] + ((const char *)address - (char *)heap->memory.base);
    else
        heap->peers[pe] = NULL;
    return status;
}

static void or_flags(void *mine, const void *theirs)
{
    *(bool *)mine |= *(const bool *)theirs;
}

/*
 * GPU memory must not be freed while another process maps it, and after finalize nobody can say
 * when that ends. It is then kept until exit. A PE that cannot ask assumes that the others are like
 * itself. Host memory is a file, which lasts as long as any mapping.
 */
void gda_managed_outlive(gda_world *world, bool together)
{
    struct gda_managed_heap *heap = world->managed;
    bool stays_mapped = false;

    if (!heap)
        return;
    for (int pe = 0; pe < heap->n_pes; pe++) {
        const struct gda_device *device = heap->memory.device;

        if (heap->peers[pe] && heap->references == 1) {
            device->unmap_shared(device, heap->peers[pe], heap->memory.bytes);
            heap->peers[pe] = NULL;
        }
        stays_mapped |= heap->peers[pe] != NULL;
    }
    if (together)
        gda_mesh_combine(world->mesh, &stays_mapped, sizeof(stays_mapped), or_flags);
    heap->is_never_freed = stays_mapped && heap->memory.device->kind != GDA_DEVICE_CPU;
    world->heap.mr->is_internal = false;
    release(heap);
}
