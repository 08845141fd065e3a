/*
 * How a peer reaches a buffer that the program allocated. It maps the whole allocation around the
 * buffer if the device can share that. Other host memory it reaches by cross-memory attach.
 */
#include "regions.h"

#include "attach.h"

#include <stdlib.h>

struct region_blob {
    union {
        struct gda_share share;
        struct gda_ipc_process process;
    };
    uint64_t offset;           /* of the region in its allocation */
    uint64_t allocation_bytes; /* 0 for cross-memory attach */
};

GDA_STATIC_ASSERT(sizeof(struct region_blob) <= sizeof(struct gda_exchange_blob),
                  "the blob is too large");

struct import {
    struct gda_memory mapping; /* without a device for cross-memory attach */
    uint32_t key;
};

/* Null unless the whole region lies in one allocation that the device might share. */
static void *find_allocation(const struct gda_memory *memory, struct region_blob *blob)
{
    const struct gda_device *device = memory->device;
    size_t bytes;
    void *start;

    if (!device->find_allocation(device, memory->base, &start, &bytes) ||
        memory->bytes > bytes - ((uintptr_t)memory->base - (uintptr_t)start))
        return NULL;
    blob->offset = (uintptr_t)memory->base - (uintptr_t)start;
    blob->allocation_bytes = bytes;
    return start;
}

static gda_status describe(const struct gda_memory *memory, struct region_blob *blob)
{
    const struct gda_device *device = memory->device;
    void *allocation = find_allocation(memory, blob);

    if (device->kind == GDA_DEVICE_CPU)
        return allocation ? device->share(device, allocation, &blob->share)
                          : gda_ipc_allow_attach(&blob->process);
    if (allocation && device->share(device, allocation, &blob->share) == GDA_OK)
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "ipc cannot share the %zu bytes of GPU memory at %p: %s. Use memory from one "
                    "plain allocation (in PyTorch, expandable_segments:False), or give the world a "
                    "network provider alone, such as ro",
                    memory->bytes, memory->base,
                    allocation ? gda_last_error() : "they do not lie in one allocation");
}

gda_status gda_ipc_export_region(void *self, const struct gda_memory *memory,
                                 struct gda_exchange_blob *exported)
{
    const struct gda_provider_env *env = self;
    struct region_blob blob = {0};
    gda_status status = env->local_pes > 1 ? describe(memory, &blob) : GDA_OK;

    memcpy(exported, &blob, sizeof(blob));
    return status;
}

static gda_status reach(const struct gda_provider_env *env, const struct gda_memory *memory,
                        const struct region_blob *blob, struct import *kept,
                        struct gda_import *import)
{
    const struct gda_device *device = memory->device;
    gda_status status;

    if (!blob->allocation_bytes) {
        status = gda_ipc_attach(env, &blob->process, (uintptr_t)memory->base, &kept->key);
        import->window.key = kept->key;
        import->host_only = env->device->kind != GDA_DEVICE_CPU;
        return status;
    }
    kept->mapping = (struct gda_memory){device, NULL, blob->allocation_bytes};
    status = device->map_shared(device, &blob->share, &kept->mapping.base);
    import->window.address = (uintptr_t)kept->mapping.base + blob->offset;
    return status;
}

gda_status gda_ipc_import_region(void *self, int pe, const struct gda_memory *memory,
                                 const struct gda_exchange_blob *exported,
                                 struct gda_import *import)
{
    const struct gda_provider_env *env = self;
    struct region_blob blob;
    struct import *kept;
    gda_status status;

    memcpy(&blob, exported, sizeof(blob));
    import->window.address = (uintptr_t)memory->base;
    /* The owner attaches to itself if its peers do, so that its atomics take the same lock. */
    if (pe == env->my_pe && (blob.allocation_bytes || env->local_pes == 1)) {
        import->host_only = !env->device->reaches(env->device, memory->base, memory->bytes);
        return GDA_OK;
    }
    kept = calloc(1, sizeof(*kept));
    if (!kept)
        return gda_out_of_memory();
    status = reach(env, memory, &blob, kept, import);
    if (status == GDA_OK) {
        import->handle = kept;
        return GDA_OK;
    }
    free(kept);
    return gda_fail(status, "ipc cannot reach the region of PE %d: %s", pe, gda_last_error());
}

void gda_ipc_release_import(void *self, void *handle)
{
    struct import *kept = handle;
    const struct gda_device *device = kept->mapping.device;

    (void)self;
    if (device)
        device->unmap_shared(device, kept->mapping.base, kept->mapping.bytes);
    else
        gda_ipc_detach(kept->key);
    free(kept);
}
