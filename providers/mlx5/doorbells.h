/* mlx5 doorbell registers (UARs), mapped for the device that rings them. */
#ifndef PROVIDERS_MLX5_DOORBELLS_H
#define PROVIDERS_MLX5_DOORBELLS_H

#include "../common/nic.h"

#include <infiniband/mlx5dv.h>

enum {
    MLX5_MAX_DOORBELLS = 64, /* a NIC has few to give, so further queues share these */
};

struct mlx5_doorbell {
    struct mlx5dv_devx_uar *uar;
    char *page, *mapped_page;
    bool owns_mapping; /* a page can hold several registers */
};

struct mlx5_doorbells {
    const struct gda_device *device;
    unsigned count;
    struct mlx5_doorbell registers[MLX5_MAX_DOORBELLS];
};

/* Takes up to `wanted`, and at least one. Call mlx5_doorbells_close even if it fails. */
gda_status mlx5_doorbells_open(struct mlx5_doorbells *doorbells, const struct gda_nic *nic,
                               const struct gda_device *device, unsigned wanted);
void mlx5_doorbells_close(struct mlx5_doorbells *doorbells);

static inline uint64_t *mlx5_doorbell_address(const struct mlx5_doorbell *doorbell)
{
    return (uint64_t *)(doorbell->mapped_page + ((char *)doorbell->uar->reg_addr - doorbell->page));
}

#endif
