#include "device.h"

#include <gdashmem/provider.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_PES = 16, DEPTH = 256 };

struct region {
    struct gda_memory memory;
    void *peers[MAX_PES];
};

struct ring {
    struct gda_wqe slots[DEPTH];
    uint64_t cq[2];
};

static gda_status probe(const struct gda_provider_env *env, char *found, size_t size)
{
    snprintf(found, size, "copies in %s memory", env->device->name);
    return GDA_OK;
}

static gda_status open_tiny(const struct gda_provider_env *env, void **self, struct gda_card *card)
{
    (void)card;
    if (env->local_pes != env->n_pes || env->n_pes > MAX_PES)
        return gda_fail(GDA_ERR_UNSUPPORTED, "the job is too wide. Run up to %d PEs on one host",
                        MAX_PES);
    *self = (void *)env;
    return GDA_OK;
}

static void close_tiny(void *self)
{
    (void)self;
}

static gda_status register_memory(void *self, const struct gda_memory *memory, void **registration,
                                  uint32_t *lkey, struct gda_card *card)
{
    const struct gda_device *device = memory->device;
    gda_status status = card ? device->share(device, memory->base, (void *)card) : GDA_OK;
    struct region *region = status == GDA_OK ? calloc(1, sizeof(*region)) : NULL;

    (void)self;
    if (!region)
        return status == GDA_OK ? gda_out_of_memory() : status;
    region->memory = *memory;
    *registration = region;
    *lkey = 0;
    return GDA_OK;
}

static gda_status attach_memory(void *self, void *registration, int pe, const struct gda_card *card,
                                struct gda_span *window)
{
    const struct gda_provider_env *env = self;
    struct region *region = registration;
    const struct gda_device *device = region->memory.device;
    void *base = region->memory.base;
    gda_status status = GDA_OK;

    if (pe != env->my_pe && (status = device->map_shared(device, (void *)card, &base)) == GDA_OK)
        region->peers[pe] = base;
    *window = (struct gda_span){(uintptr_t)base, 0};
    return status;
}

static void deregister_memory(void *self, void *registration)
{
    struct region *region = registration;
    const struct gda_device *device = region->memory.device;

    (void)self;
    for (int pe = 0; pe < MAX_PES; pe++)
        if (region->peers[pe])
            device->unmap_shared(device, region->peers[pe], region->memory.bytes);
    free(region);
}

/* The rings are in the poster's memory, which the host may not be able to touch. */
static gda_status create_queues(void *self, struct gda_queue_set *set)
{
    gda_status status = set->device->allocate(set->device, set->count * sizeof(struct ring),
                                              GDA_MEMORY_PRIVATE, &set->handle);

    (void)self;
    for (unsigned i = 0; i < set->count && status == GDA_OK; i++) {
        struct ring *ring = (struct ring *)set->handle + i;
        gda_qp *qp = set->queues[i];

        qp->max_message = GDA_MAX_MESSAGE;
        qp->depth = qp->depth < DEPTH ? qp->depth : DEPTH;
        qp->hardware[0] = (uintptr_t)ring->slots;
        qp->cq = ring->cq;
        qp->cq_bytes = sizeof(ring->cq);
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
    snprintf(text, size, "a copy failed with %s. Look for a fault in an earlier kernel",
             gda_status_name((gda_status)error));
}

GDA_PLUGIN_EXPORT const struct gda_provider_ops gda_provider = {
    .abi = GDA_DEVICE_ABI,
    .maps_peers = true,
    .probe = probe,
    .open = open_tiny,
    .close = close_tiny,
    .register_memory = register_memory,
    .attach_memory = attach_memory,
    .deregister_memory = deregister_memory,
    .create_queues = create_queues,
    .destroy_queues = destroy_queues,
    .explain = explain,
    .wqe_slots = gda_tiny_wqe_slots,
    .fill_wqe = gda_tiny_fill_wqe,
    .ring_sq_db = gda_tiny_ring_sq_db,
    .poll_cq = gda_tiny_poll_cq,
};
