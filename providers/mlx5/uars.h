/* UARs (user access regions): the pages of the NIC's BAR that hold its doorbell registers. */
#ifndef PROVIDERS_MLX5_UARS_H
#define PROVIDERS_MLX5_UARS_H

#include "../common/nic.h"

#include <infiniband/mlx5dv.h>

/* A NIC has a limited number of UARs. */
enum {
    MLX5_MAX_SHARED_UARS = 64, /* further QPs share these */
    MLX5_MAX_WHOLE_UARS = 256,
    MLX5_MAX_SPARES = 8 * MLX5_MAX_WHOLE_UARS,
};

struct mlx5_uars {
    unsigned count, spare_count;
    bool are_whole; /* each QP has a page to itself */
    struct mlx5dv_devx_uar *registers[MLX5_MAX_WHOLE_UARS];
    struct mlx5dv_devx_uar *spares[MLX5_MAX_SPARES]; /* the other registers of those pages */
};

/*
 * Allocates up to one for each QP, and fails only if it gets none. With `last_page` it tries for
 * whole pages. That holds the id of the page that the context gave out last, or UINT32_MAX.
 */
gda_status mlx5_uars_open(struct mlx5_uars *uars, const struct gda_nic *nic, unsigned queues,
                          uint32_t *last_page);

/* A QP without a doorbell record has another register than libmlx5 names. */
void *mlx5_doorbell_register(const struct mlx5dv_devx_uar *uar, bool without_record);

void mlx5_uars_close(struct mlx5_uars *uars);

#endif
