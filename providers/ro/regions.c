/* The proxy's table of MRs. */
#include "proxy.h"

static struct ro_region *take_vacant(struct ro_proxy *proxy)
{
    for (unsigned tried = 0; tried < RO_REGIONS; tried++) {
        struct ro_region *region = &proxy->regions[proxy->next_region++ % RO_REGIONS];

        if (!region->in_use)
            return region;
    }
    return NULL;
}

gda_status ro_register_region(void *self, const struct gda_memory *memory, unsigned access,
                              void **registration, uint32_t *lkey, struct gda_exchange_blob *blob)
{
    struct ro_proxy *proxy = self;
    const struct gda_device *device = proxy->env->device;
    bool on_gpu = device->owns(device, memory->base);
    bool direct = proxy->netmod &&
                  proxy->netmod->reaches(proxy->link, on_gpu ? device->kind : GDA_DEVICE_CPU);
    uint64_t base = (uintptr_t)memory->base;
    struct ro_region *region;

    ro_enter(proxy);
    region = take_vacant(proxy);
    if (region) {
        uint32_t generation = (region->key / RO_KEY_GENERATION + 1) * RO_KEY_GENERATION;

        *lkey = generation % (1u << RO_KEY_BITS) | (direct ? RO_KEY_DIRECT : 0) |
                (uint32_t)(region - proxy->regions);
        *region = (struct ro_region){base, memory->bytes, *lkey, (uint8_t)access, true, on_gpu};
    }
    ro_leave(proxy);
    if (!region)
        return gda_fail(GDA_ERR_NO_MEMORY, "all %d regions of ro are in use. Deregister some",
                        RO_REGIONS);
    if (blob)
        memcpy(blob, &(struct gda_addr_key){base, *lkey}, sizeof(struct gda_addr_key));
    *registration = region;
    return GDA_OK;
}

/* The caller may free the memory next, so copies that the last pass began must end first. */
void ro_deregister_region(void *self, void *registration)
{
    ro_enter(self);
    ((struct ro_region *)registration)->in_use = false;
    ro_settle(self);
    ro_leave(self);
}
