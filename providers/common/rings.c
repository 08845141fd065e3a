#include "rings.h"

#include <errno.h>
#include <gdashmem/util.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

gda_status gda_map_new_pages(const struct gda_device *gpu, size_t bytes, char **pages,
                             char **mapped)
{
    size_t page = (size_t)getpagesize(), whole = gda_round_up(bytes, page);
    void *block = aligned_alloc(page, whole), *address = NULL;
    gda_status status;

    if (!block)
        return gda_out_of_memory();
    memset(block, 0, whole);
    status = gpu->map_host(gpu, block, whole, false, &address);
    if (status != GDA_OK) {
        free(block);
        return status;
    }
    *pages = block;
    *mapped = address;
    return GDA_OK;
}

void gda_free_mapped_pages(const struct gda_device *gpu, char *pages)
{
    gpu->unmap_host(gpu, pages);
    free(pages);
}

/* For a GPU whose memory the NIC has just refused. */
static gda_status use_host_memory(struct gda_rings *rings, const struct gda_nic *nic,
                                  const struct gda_device *gpu, const struct gda_rings_plan *plan)
{
    char cause[512];
    gda_status status;

    snprintf(cause, sizeof(cause), "%s", gda_last_error());
    gda_rings_release(rings, gpu);
    status = gda_map_new_pages(gpu, plan->bytes, &rings->host_pages, &rings->base);
    if (status == GDA_OK) {
        rings->umem = plan->pin(plan->context,
                                &(struct gda_memory){gpu, rings->host_pages, plan->bytes}, NULL);
        if (!rings->umem)
            status = gda_fail(GDA_ERR_SYSTEM, "%s. Raise `ulimit -l`", strerror(errno));
    }
    if (status != GDA_OK)
        return gda_fail(status, "%s. %s. Host memory fails too: %s", cause, plan->gpu_remedy,
                        gda_last_error());
    gda_nic_note(nic, GDA_NOTE_WARNING,
                 "the rings are in host memory, which slows posting, because %s. %s", cause,
                 plan->gpu_remedy);
    return GDA_OK;
}

gda_status gda_rings_create(struct gda_rings *rings, const struct gda_nic *nic,
                            const struct gda_queue_set *set, const struct gda_rings_plan *plan)
{
    const struct gda_device *device = set->device;
    struct gda_memory memory = {device, NULL, plan->bytes};
    bool in_gpu = device->kind != GDA_DEVICE_CPU;
    gda_status status = device->allocate(device, plan->bytes, GDA_MEMORY_COHERENT, &memory.base);

    if (status != GDA_OK)
        return gda_fail(status,
                        "there is no room for %u queues: %s. Lower ROCSHMEM_GDA_SQ_SIZE or "
                        "ROCSHMEM_GDA_NUM_QPS_PER_PE",
                        set->count, gda_last_error());
    rings->base = memory.base;
    if (in_gpu && plan->address_first && (rings->umem = plan->pin(plan->context, &memory, NULL))) {
        gda_nic_note(nic, GDA_NOTE_INFO, "rings: registered by peer memory");
        return GDA_OK;
    }
    status = gda_nic_try_pin(nic, &memory, "rings", plan->pin, plan->context, &rings->umem);
    if (status == GDA_OK)
        return GDA_OK;
    return in_gpu ? use_host_memory(rings, nic, device, plan)
                  : gda_fail(status, "%s. %s", gda_last_error(), gda_nic_pinning_remedy(device));
}

void gda_rings_release(struct gda_rings *rings, const struct gda_device *device)
{
    if (rings->host_pages)
        gda_free_mapped_pages(device, rings->host_pages);
    else if (rings->base)
        device->release(device, rings->base);
    *rings = (struct gda_rings){0};
}
