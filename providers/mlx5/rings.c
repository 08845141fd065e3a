#include "rings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    UMEM_FROM_DMABUF = 1,
};

/* struct mlx5dv_devx_umem_in, whose last field older headers lack. */
struct __attribute__((may_alias)) umem_request {
    uint64_t address, size;
    uint32_t access;
    uint64_t page_sizes, comp_mask;
    int dmabuf_fd;
};

/*
 * A ring must start on a 64th of the umem's page size. Left to itself, the kernel makes that page
 * as large as the memory allows, so the request limits it. With a dmabuf, the address is an offset.
 */
static void *register_umem(void *context, const struct gda_memory *memory,
                           const struct gda_dmabuf *dmabuf)
{
    struct umem_request in = {
        .address = dmabuf ? dmabuf->offset : (uintptr_t)memory->base,
        .size = memory->bytes,
        .access = IBV_ACCESS_LOCAL_WRITE,
        .page_sizes = MLX5_RING_ALIGNMENT,
        .comp_mask = dmabuf ? UMEM_FROM_DMABUF : 0,
        .dmabuf_fd = dmabuf ? dmabuf->fd : -1,
    };
    void *umem = mlx5dv_devx_umem_reg_ex(context, (struct mlx5dv_devx_umem_in *)&in);

    /* Linux before 5.13 refuses a request that names page sizes. */
    if (!umem && !dmabuf && errno == EPROTONOSUPPORT)
        return mlx5dv_devx_umem_reg(context, memory->base, memory->bytes, in.access);
    return umem;
}

static gda_status use_host_memory(struct mlx5_rings *rings, const struct gda_nic *nic,
                                  const struct gda_device *gpu, size_t wanted)
{
    size_t page = (size_t)getpagesize(), bytes = (wanted + page - 1) / page * page;
    void *mapped = NULL;
    gda_status status;

    rings->host_pages = aligned_alloc(page, bytes);
    if (!rings->host_pages)
        return gda_out_of_memory();
    memset(rings->host_pages, 0, bytes);
    status = gpu->map_host(gpu, rings->host_pages, bytes, false, &mapped);
    if (status != GDA_OK)
        return status;
    rings->base = mapped;
    rings->umem =
        register_umem(nic->context, &(struct gda_memory){gpu, rings->host_pages, bytes}, NULL);
    if (!rings->umem)
        return gda_fail(GDA_ERR_SYSTEM, "%s. Raise `ulimit -l`", strerror(errno));
    return GDA_OK;
}

/* For a GPU whose memory the NIC has just refused. */
static gda_status fall_back(struct mlx5_rings *rings, const struct gda_nic *nic,
                            const struct gda_device *gpu, size_t bytes)
{
    static const char remedy[] =
        "Rings in the GPU need Linux 6.1 and rdma-core 43 or later, or the "
        "GPU's peer-memory module";
    char cause[512];
    gda_status status;

    snprintf(cause, sizeof(cause), "%s", gda_last_error());
    mlx5_rings_destroy(rings, gpu);
    status = use_host_memory(rings, nic, gpu, bytes);
    if (status != GDA_OK)
        return gda_fail(status, "%s. %s. Host memory fails too: %s", cause, remedy,
                        gda_last_error());
    gda_nic_note(nic, GDA_NOTE_WARNING,
                 "the rings are in host memory, which slows posting, because %s. %s", cause,
                 remedy);
    return GDA_OK;
}

gda_status mlx5_rings_create(struct mlx5_rings *rings, const struct gda_nic *nic,
                             const struct gda_queue_set *set, size_t bytes)
{
    const struct gda_device *device = set->device;
    struct gda_memory memory = {device, NULL, bytes};
    void *umem = NULL;
    gda_status status = device->allocate(device, bytes, GDA_MEMORY_COHERENT, &memory.base);

    if (status != GDA_OK)
        return gda_fail(status,
                        "there is no room for %u queues: %s. Lower ROCSHMEM_GDA_SQ_SIZE or "
                        "ROCSHMEM_GDA_NUM_QPS_PER_PE",
                        set->count, gda_last_error());
    rings->base = memory.base;
    status = gda_nic_try_pin(nic, &memory, "rings", register_umem, nic->context, &umem);
    rings->umem = umem;
    if (status == GDA_OK)
        return GDA_OK;
    if (device->kind == GDA_DEVICE_CPU)
        return gda_fail(status, "%s. %s", gda_last_error(), gda_nic_pinning_remedy(device));
    return fall_back(rings, nic, device, bytes);
}

void mlx5_rings_destroy(struct mlx5_rings *rings, const struct gda_device *device)
{
    if (rings->umem)
        mlx5dv_devx_umem_dereg(rings->umem);
    if (rings->base && rings->host_pages)
        device->unmap_host(device, rings->host_pages);
    else if (rings->base)
        device->release(device, rings->base);
    free(rings->host_pages);
    *rings = (struct mlx5_rings){0};
}
