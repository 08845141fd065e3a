#include "doorbells.h"

#include "relay.h"

#include <stdlib.h>
#include <unistd.h>

struct mapping {
    char *page, *mapped;
};

struct gda_doorbells {
    const struct gda_nic *nic;
    const struct gda_device *device;
    unsigned capacity;
    struct gda_relay *relay; /* once started, it serves all further doorbells */
    unsigned mapping_count;
    struct mapping mappings[];
};

/* Registers can share a page, and a GPU runtime maps a page only once. */
static gda_status map_register(struct gda_doorbells *doorbells, char *reg, uint64_t **address)
{
    const struct gda_device *device = doorbells->device;
    size_t page_bytes = (size_t)getpagesize(), offset = (uintptr_t)reg % page_bytes;
    struct mapping *mapping = doorbells->mappings, *end = mapping + doorbells->mapping_count;

    while (mapping < end && mapping->page != reg - offset)
        mapping++;
    if (mapping == end) {
        void *mapped = NULL;
        gda_status status = device->map_host(device, reg - offset, page_bytes, true, &mapped);

        if (status != GDA_OK)
            return status;
        *mapping = (struct mapping){reg - offset, mapped};
        doorbells->mapping_count++;
    }
    *address = (uint64_t *)(mapping->mapped + offset);
    return GDA_OK;
}

gda_status gda_doorbells_open(const struct gda_nic *nic, const struct gda_device *device,
                              unsigned capacity, struct gda_doorbells **opened)
{
    struct gda_doorbells *doorbells =
        calloc(1, sizeof(*doorbells) + capacity * sizeof(*doorbells->mappings));

    if (!doorbells)
        return gda_out_of_memory();
    doorbells->nic = nic;
    doorbells->device = device;
    doorbells->capacity = capacity;
    *opened = doorbells;
    return GDA_OK;
}

gda_status gda_doorbells_add(struct gda_doorbells *doorbells, void *reg, uint64_t **address)
{
    const struct gda_provider_env *env = doorbells->nic->env;
    uint64_t ringer = doorbells->device == env->device ? env->settings->doorbell : GDA_DOORBELL_GPU;
    gda_status status = GDA_OK;

    if (!doorbells->relay && ringer != GDA_DOORBELL_CPU) {
        status = map_register(doorbells, reg, address);
        if (status == GDA_OK)
            return GDA_OK;
        gda_fail(status, "the doorbell page of %s cannot be mapped into the GPU: %s",
                 gda_nic_name(doorbells->nic), gda_last_error());
        if (ringer == GDA_DOORBELL_GPU)
            return gda_fail(status, "%s. Or unset ROCSHMEM_GDA_DOORBELL, and a CPU thread rings",
                            gda_last_error());
        gda_nic_note(doorbells->nic, GDA_NOTE_WARNING,
                     "a CPU thread rings for the GPU, which adds latency, because %s. "
                     "ROCSHMEM_GDA_DOORBELL=cpu accepts this",
                     gda_last_error());
    }
    if (!doorbells->relay) {
        gda_nic_note(doorbells->nic, GDA_NOTE_INFO, "a CPU thread rings the doorbells");
        status = gda_relay_start(doorbells->device, doorbells->capacity, &doorbells->relay);
        if (status != GDA_OK)
            return status;
    }
    *address = gda_relay_add(doorbells->relay, reg);
    return GDA_OK;
}

uint32_t gda_doorbells_caps(const struct gda_doorbells *doorbells)
{
    bool in_gpu = doorbells->device->kind != GDA_DEVICE_CPU &&
                  doorbells->nic->env->settings->heap_memory == GDA_HEAP_ON_DEVICE;

    return in_gpu && !doorbells->relay ? GDA_CAP_DEVICE_MEMORY : 0;
}

void gda_doorbells_close(struct gda_doorbells *doorbells)
{
    if (!doorbells)
        return;
    if (doorbells->relay)
        gda_relay_stop(doorbells->relay);
    for (unsigned i = 0; i < doorbells->mapping_count; i++)
        doorbells->device->unmap_host(doorbells->device, doorbells->mappings[i].page);
    free(doorbells);
}
