#include "uars.h"

#include <errno.h>

/* MLX5DV_UAR_ALLOC_TYPE_NC_DEDICATED, which headers before rdma-core 45 lack. */
#define UAR_UNCACHED_DEDICATED (1u << 31)

/* In order of preference. With the last, libmlx5 returns the same register every time. */
static const uint32_t uar_types[] = {UAR_UNCACHED_DEDICATED, MLX5DV_UAR_ALLOC_TYPE_BF,
                                     MLX5DV_UAR_ALLOC_TYPE_NC};

enum {
    UAR_BYTES = 4096,
    REGISTER_WITHOUT_RECORD = 0x600,
};

/* libmlx5 hands out all registers of a page, one after the other, before it takes a new page. */
static struct mlx5dv_devx_uar *allocate(struct mlx5_uars *uars, const struct gda_nic *nic,
                                        uint32_t type, const uint32_t *last_page)
{
    struct mlx5dv_devx_uar *uar;

    while ((uar = mlx5dv_devx_alloc_uar(nic->context, type)) && last_page &&
           uar->page_id == *last_page && uars->spare_count < MLX5_MAX_SPARES)
        uars->spares[uars->spare_count++] = uar;
    return uar;
}

gda_status mlx5_uars_open(struct mlx5_uars *uars, const struct gda_nic *nic, unsigned queues,
                          uint32_t *last_page)
{
    const unsigned types = sizeof(uar_types) / sizeof(*uar_types);
    bool whole = last_page && queues <= MLX5_MAX_WHOLE_UARS;
    unsigned wanted = whole || queues < MLX5_MAX_SHARED_UARS ? queues : MLX5_MAX_SHARED_UARS;

    for (unsigned type = 0; type < types && uars->count < wanted;) {
        bool is_last = uar_types[type] == MLX5DV_UAR_ALLOC_TYPE_NC;
        struct mlx5dv_devx_uar *uar;

        whole &= !is_last;
        uar = allocate(uars, nic, uar_types[type], whole ? last_page : NULL);
        if (uar && whole) {
            whole = uar->page_id != *last_page;
            *last_page = uar->page_id;
        }
        if (uar)
            uars->registers[uars->count++] = uar;
        if (!uar || is_last)
            type++;
    }
    uars->are_whole = whole && uars->count == queues;
    if (uars->count)
        return GDA_OK;
    return gda_fail(GDA_ERR_SYSTEM,
                    "%s gives no doorbell page: %s. Run fewer processes on it, or raise "
                    "PF_LOG_BAR_SIZE in mlxconfig",
                    gda_nic_name(nic), strerror(errno));
}

void *mlx5_doorbell_register(const struct mlx5dv_devx_uar *uar, bool without_record)
{
    char *page = (char *)uar->reg_addr - (uintptr_t)uar->reg_addr % UAR_BYTES;

    return without_record ? page + REGISTER_WITHOUT_RECORD : uar->reg_addr;
}

void mlx5_uars_close(struct mlx5_uars *uars)
{
    while (uars->spare_count)
        mlx5dv_devx_free_uar(uars->spares[--uars->spare_count]);
    while (uars->count)
        mlx5dv_devx_free_uar(uars->registers[--uars->count]);
}
