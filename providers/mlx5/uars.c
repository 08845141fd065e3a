#include "uars.h"

#include <errno.h>

/* MLX5DV_UAR_ALLOC_TYPE_NC_DEDICATED, which headers before rdma-core 45 lack. */
#define UAR_UNCACHED_DEDICATED (1u << 31)

/* In order of preference. With the last, libmlx5 returns the same register every time. */
static const uint32_t uar_types[] = {UAR_UNCACHED_DEDICATED, MLX5DV_UAR_ALLOC_TYPE_BF,
                                     MLX5DV_UAR_ALLOC_TYPE_NC};

gda_status mlx5_uars_open(struct mlx5_uars *uars, const struct gda_nic *nic, unsigned wanted)
{
    const unsigned types = sizeof(uar_types) / sizeof(*uar_types);

    wanted = wanted < MLX5_MAX_UARS ? wanted : MLX5_MAX_UARS;
    for (unsigned type = 0; type < types && uars->count < wanted;) {
        struct mlx5dv_devx_uar *uar = mlx5dv_devx_alloc_uar(nic->context, uar_types[type]);

        if (uar)
            uars->registers[uars->count++] = uar;
        if (!uar || uar_types[type] == MLX5DV_UAR_ALLOC_TYPE_NC)
            type++;
    }
    if (uars->count)
        return GDA_OK;
    return gda_fail(GDA_ERR_SYSTEM,
                    "%s gives no doorbell page: %s. Run fewer processes on it, or raise "
                    "PF_LOG_BAR_SIZE in mlxconfig",
                    gda_nic_name(nic), strerror(errno));
}

void mlx5_uars_close(struct mlx5_uars *uars)
{
    while (uars->count)
        mlx5dv_devx_free_uar(uars->registers[--uars->count]);
}
