/* Gives a NIC access to memory: by dmabuf where the device exports one, else by address. */
#include "nic.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

const char *gda_nic_pinning_remedy(const struct gda_device *device)
{
    if (device->kind == GDA_DEVICE_CPU)
        return "Raise `ulimit -l`, or lower ROCSHMEM_HEAP_SIZE";
    return "Use Linux 5.12 or later with a GPU driver that exports dmabufs, or load its "
           "peer-memory module (nvidia_peermem, or amdgpu with PeerDirect). The GPU's BAR must be "
           "as large as the heap";
}

/* Returns null after gda_fail(). The NIC's driver holds the dmabuf, so its file can be closed. */
static void *pin_dmabuf(const struct gda_nic *nic, const struct gda_memory *memory, gda_pin_fn *pin,
                        void *context)
{
    const struct gda_device *device = memory->device;
    struct gda_dmabuf dmabuf;
    void *handle;

    if (!nic->env->settings->dmabuf) {
        gda_fail(GDA_ERR_UNSUPPORTED, "ROCSHMEM_GDA_ENABLE_DMABUF is off");
        return NULL;
    }
    if (device->export_dmabuf(device, memory->base, memory->bytes, &dmabuf) != GDA_OK)
        return NULL;
    handle = pin(context, memory, &dmabuf);
    if (!handle)
        gda_fail(GDA_ERR_SYSTEM, "%s", strerror(errno));
    close(dmabuf.fd);
    return handle;
}

gda_status gda_nic_try_pin(const struct gda_nic *nic, const struct gda_memory *memory,
                           const char *what, gda_pin_fn *pin, void *context, void **handle)
{
    const struct gda_device *device = memory->device;
    bool in_gpu = device->export_dmabuf && device->owns(device, memory->base);
    char first[320] = "";

    *handle = in_gpu ? pin_dmabuf(nic, memory, pin, context) : NULL;
    if (*handle) {
        gda_nic_note(nic, GDA_NOTE_INFO, "%s: registered by dmabuf", what);
        return GDA_OK;
    }
    if (in_gpu)
        snprintf(first, sizeof(first), "by dmabuf: %.280s; by peer memory", gda_last_error());
    *handle = pin(context, memory, NULL);
    if (!*handle)
        return gda_fail(GDA_ERR_SYSTEM, "%s cannot register %zu bytes of %s memory for %s: %s%s%s",
                        gda_nic_name(nic), memory->bytes, device->name, what, first,
                        in_gpu ? ": " : "", strerror(errno));
    if (in_gpu)
        gda_nic_note(nic, GDA_NOTE_INFO, "%s: registered by peer memory (no dmabuf: %s)", what,
                     gda_last_error());
    return GDA_OK;
}

gda_status gda_nic_pin(const struct gda_nic *nic, const struct gda_memory *memory, const char *what,
                       gda_pin_fn *pin, void *context, void **handle)
{
    gda_status status = gda_nic_try_pin(nic, memory, what, pin, context, handle);

    if (status == GDA_OK)
        return GDA_OK;
    return gda_fail(status, "%s. %s", gda_last_error(), gda_nic_pinning_remedy(memory->device));
}

struct region_plan {
    struct ibv_pd *pd;
    unsigned access;
};

/* The MR's iova is the memory's virtual address, with or without a dmabuf. */
static void *pin_region(void *context, const struct gda_memory *memory,
                        const struct gda_dmabuf *dmabuf)
{
    const struct region_plan *plan = context;
    uint64_t iova = (uintptr_t)memory->base;

    if (dmabuf)
        return ibv_reg_dmabuf_mr(plan->pd, dmabuf->offset, memory->bytes, iova, dmabuf->fd,
                                 (int)plan->access);
    return ibv_reg_mr_iova2(plan->pd, memory->base, memory->bytes, iova, plan->access);
}

/* The MR does not get IBV_ACCESS_RELAXED_ORDERING, which would let a flag overtake its data. */
static unsigned verbs_access(unsigned access)
{
    return (access & GDA_ACCESS_LOCAL_WRITE ? IBV_ACCESS_LOCAL_WRITE : 0) |
           (access & GDA_ACCESS_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0) |
           (access & GDA_ACCESS_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC
                                             : 0);
}

gda_status gda_nic_register_region(void *self, const struct gda_memory *memory, unsigned access,
                                   void **registration, uint32_t *lkey,
                                   struct gda_exchange_blob *blob)
{
    const struct gda_nic *nic = self;
    struct region_plan plan = {nic->pd, verbs_access(access)};
    gda_status status = gda_nic_pin(nic, memory, "data", pin_region, &plan, registration);
    const struct ibv_mr *region = *registration;

    if (!region)
        return status;
    *lkey = region->lkey;
    if (blob)
        memcpy(blob, &(struct gda_addr_key){(uintptr_t)memory->base, region->rkey},
               sizeof(struct gda_addr_key));
    return GDA_OK;
}

gda_status gda_nic_import_region(void *self, int pe, const struct gda_memory *memory,
                                 const struct gda_exchange_blob *blob, struct gda_import *import)
{
    (void)memory;
    return gda_nic_attach_memory(self, NULL, pe, blob, &import->window);
}

gda_status gda_nic_register_memory(void *self, const struct gda_memory *memory, void **registration,
                                   uint32_t *lkey, struct gda_exchange_blob *blob)
{
    return gda_nic_register_region(self, memory, blob ? GDA_ACCESS_ALL : GDA_ACCESS_LOCAL_WRITE,
                                   registration, lkey, blob);
}

gda_status gda_nic_attach_memory(void *self, void *registration, int pe,
                                 const struct gda_exchange_blob *blob, struct gda_addr_key *window)
{
    (void)self, (void)registration, (void)pe;
    memcpy(window, blob, sizeof(*window));
    return GDA_OK;
}

void gda_nic_deregister_memory(void *self, void *registration)
{
    (void)self;
    ibv_dereg_mr(registration);
}
