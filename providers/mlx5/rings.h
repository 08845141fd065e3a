/*
 * The memory of a set of QPs, registered with DEVX as one umem. It is the posters' own memory if
 * the NIC can reach that, and otherwise host memory that is mapped into their GPU.
 */
#ifndef PROVIDERS_MLX5_RINGS_H
#define PROVIDERS_MLX5_RINGS_H

#include "../common/nic.h"

#include <infiniband/mlx5dv.h>

enum {
    MLX5_RING_ALIGNMENT = 4096, /* of each send ring and CQ in the umem */
};

struct mlx5_rings {
    char *base;       /* as posters address it */
    void *host_pages; /* null while it is the posters' own memory */
    struct mlx5dv_devx_umem *umem;
};

/* The memory is zeroed. Call mlx5_rings_destroy after a failure too. */
gda_status mlx5_rings_create(struct mlx5_rings *rings, const struct gda_nic *nic,
                             const struct gda_queue_set *set, size_t bytes);
void mlx5_rings_destroy(struct mlx5_rings *rings, const struct gda_device *device);

#endif
