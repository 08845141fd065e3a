/* UARs (user access regions): the pages of the NIC's BAR that hold its doorbell registers. */
#ifndef PROVIDERS_MLX5_UARS_H
#define PROVIDERS_MLX5_UARS_H

#include "../common/nic.h"

#include <infiniband/mlx5dv.h>

enum {
    MLX5_MAX_UARS = 64, /* a NIC has a limited number, so further QPs share these */
};

struct mlx5_uars {
    unsigned count;
    struct mlx5dv_devx_uar *registers[MLX5_MAX_UARS];
};

/* Allocates up to `wanted`. Fails only if it gets none. */
gda_status mlx5_uars_open(struct mlx5_uars *uars, const struct gda_nic *nic, unsigned wanted);
void mlx5_uars_close(struct mlx5_uars *uars);

#endif
