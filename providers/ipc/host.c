/* ipc, set-up: maps the peers' memory into this process. */
#include "device.h"
#include "regions.h"

#include <gdashmem/provider.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DEPTH = 256, /* a request has run by the time its post returns, so few slots are ever in use */
};

/* An MR: this PE's memory, and where each peer's copy is mapped. */
struct mapping {
    struct gda_memory memory;
    void *peers[]; /* by PE; null for this one and for other hosts */
};

static gda_status probe(const struct gda_provider_env *env, char *found, size_t size)
{
    snprintf(found, size, "loads and stores on peers' %s memory", env->device->name);
    return GDA_OK;
}

static gda_status open_ipc(const struct gda_provider_env *env, void **self,
                           struct gda_exchange_blob *address)
{
    (void)address;
    *self = (void *)env;
    return GDA_OK;
}

static void close_ipc(void *self)
{
    (void)self;
}

static gda_status register_memory(void *self, const struct gda_memory *memory, void **registration,
                                  uint32_t *lkey, struct gda_exchange_blob *blob)
{
    const struct gda_provider_env *env = self;
    gda_status status = GDA_OK;
    struct mapping *mapping;

    if (blob && env->local_pes > 1)
        status = memory->device->share(memory->device, memory->base, (struct gda_share *)blob);
    if (status != GDA_OK)
        return status;
    mapping = calloc(1, sizeof(*mapping) + (size_t)env->n_pes * sizeof(void *));
    if (!mapping)
        return gda_out_of_memory();
    mapping->memory = *memory;
    *registration = mapping;
    *lkey = 0;
    return GDA_OK;
}

/* Nothing here enforces `access`: the core does, before each operation. */
static gda_status register_region(void *self, const struct gda_memory *memory, unsigned access,
                                  void **registration, uint32_t *lkey,
                                  struct gda_exchange_blob *blob)
{
    gda_status status = blob ? gda_ipc_export_region(self, memory, blob) : GDA_OK;

    (void)access;
    return status == GDA_OK ? register_memory(self, memory, registration, lkey, NULL) : status;
}

static gda_status attach_memory(void *self, void *registration, int pe,
                                const struct gda_exchange_blob *blob, struct gda_addr_key *window)
{
    const struct gda_provider_env *env = self;
    struct mapping *mapping = registration;
    const struct gda_device *device = mapping->memory.device;
    void *base = mapping->memory.base;

    if (pe != env->my_pe) {
        gda_status status = device->map_shared(device, (const struct gda_share *)blob, &base);

        if (status != GDA_OK)
            return gda_fail(status, "the memory of PE %d cannot be mapped: %s", pe,
                            gda_last_error());
        mapping->peers[pe] = base;
    }
    *window = (struct gda_addr_key){(uintptr_t)base, 0};
    return GDA_OK;
}

static void deregister_memory(void *self, void *registration)
{
    const struct gda_provider_env *env = self;
    struct mapping *mapping = registration;
    const struct gda_device *device = mapping->memory.device;

    for (int pe = 0; pe < env->n_pes; pe++)
        if (mapping->peers[pe])
            device->unmap_shared(device, mapping->peers[pe], mapping->memory.bytes);
    free(mapping);
}

static gda_status create_queues(void *self, struct gda_queue_set *set)
{
    struct ring {
        struct gda_wqe slots[DEPTH];
        GDA_ALIGNED(128) struct gda_ipc_cq cq;
    } *rings;
    gda_status status = set->device->allocate(set->device, set->count * sizeof(*rings),
                                              GDA_MEMORY_PRIVATE, &set->handle);

    (void)self;
    rings = set->handle;
    for (unsigned i = 0; i < set->count && status == GDA_OK; i++) {
        gda_qp *qp = set->queues[i];

        qp->caps = GDA_CAP_ATOMIC32 | GDA_CAP_MASKED_ATOMICS;
        qp->max_message = GDA_MAX_MESSAGE;
        qp->depth = qp->depth < DEPTH ? qp->depth : DEPTH;
        qp->cq = &rings[i].cq;
        qp->cq_bytes = sizeof(rings[i].cq);
        ((struct gda_ipc_queue *)qp->hardware)->ring = rings[i].slots;
    }
    return status;
}

static void destroy_queues(void *self, struct gda_queue_set *set)
{
    (void)self;
    set->device->release(set->device, set->handle);
}

static void explain(uint32_t error, char *text, size_t size)
{
    snprintf(text, size, "the device refused a copy (%s). Look for an earlier fault in a kernel",
             gda_status_name((gda_status)error));
}

GDA_PLUGIN_EXPORT const struct gda_provider_ops gda_provider = {
    .abi = GDA_DEVICE_ABI,
    .probe = probe,
    .open = open_ipc,
    .close = close_ipc,
    .register_memory = register_memory,
    .attach_memory = attach_memory,
    .deregister_memory = deregister_memory,
    .register_region = register_region,
    .import_region = gda_ipc_import_region,
    .release_import = gda_ipc_release_import,
    .create_queues = create_queues,
    .destroy_queues = destroy_queues,
    .explain = explain,
    GDA_DATA_PATH_OF_ipc,
};
