#include "doorbells.h"

#include <errno.h>
#include <unistd.h>

/* MLX5DV_UAR_ALLOC_TYPE_NC_DEDICATED, which headers before rdma-core 45 lack. */
#define UAR_UNCACHED_DEDICATED (1u << 31)

/* Best first. The last is one register that the whole process shares. */
static const uint32_t uar_types[] = {UAR_UNCACHED_DEDICATED, MLX5DV_UAR_ALLOC_TYPE_BF,
                                     MLX5DV_UAR_ALLOC_TYPE_NC};

static gda_status map_page(struct mlx5_doorbells *doorbells, struct mlx5_doorbell *doorbell)
{
    const struct gda_device *device = doorbells->device;
    size_t page_bytes = (size_t)getpagesize();
    void *mapped = NULL;
    gda_status status;

    doorbell->page =
        (char *)doorbell->uar->reg_addr - (uintptr_t)doorbell->uar->reg_addr % page_bytes;
    for (const struct mlx5_doorbell *other = doorbells->registers; other < doorbell; other++) {
        if (other->page == doorbell->page) {
            doorbell->mapped_page = other->mapped_page;
            return GDA_OK;
        }
    }
    status = device->map_host(device, doorbell->page, page_bytes, true, &mapped);
    if (status != GDA_OK)
        return gda_fail(status,
                        "the doorbell page cannot be mapped into the GPU: %s. NVIDIA's driver "
                        "needs the option PeerMappingOverride=1, and AMD GPUs the DKMS driver",
                        gda_last_error());
    doorbell->mapped_page = mapped;
    doorbell->owns_mapping = true;
    return GDA_OK;
}

gda_status mlx5_doorbells_open(struct mlx5_doorbells *doorbells, const struct gda_nic *nic,
                               const struct gda_device *device, unsigned wanted)
{
    const unsigned types = sizeof(uar_types) / sizeof(*uar_types);
    gda_status status = GDA_OK;

    doorbells->device = device;
    wanted = wanted < MLX5_MAX_DOORBELLS ? wanted : MLX5_MAX_DOORBELLS;
    for (unsigned type = 0; type < types && doorbells->count < wanted && status == GDA_OK;) {
        struct mlx5_doorbell *doorbell = &doorbells->registers[doorbells->count];

        doorbell->uar = mlx5dv_devx_alloc_uar(nic->context, uar_types[type]);
        if (doorbell->uar) {
            doorbells->count++;
            status = map_page(doorbells, doorbell);
        }
        if (!doorbell->uar || uar_types[type] == MLX5DV_UAR_ALLOC_TYPE_NC)
            type++;
    }
    if (doorbells->count)
        return status;
    return gda_fail(GDA_ERR_SYSTEM,
                    "%s gives no doorbell page: %s. Run fewer processes on it, or raise "
                    "PF_LOG_BAR_SIZE in mlxconfig",
                    gda_nic_name(nic), strerror(errno));
}

void mlx5_doorbells_close(struct mlx5_doorbells *doorbells)
{
    while (doorbells->count) {
        struct mlx5_doorbell *doorbell = &doorbells->registers[--doorbells->count];

        if (doorbell->owns_mapping)
            doorbells->device->unmap_host(doorbells->device, doorbell->page);
        mlx5dv_devx_free_uar(doorbell->uar);
    }
}
