/* mlx5 firmware commands, sent through DEVX. */
#ifndef PROVIDERS_MLX5_COMMANDS_H
#define PROVIDERS_MLX5_COMMANDS_H

#include "../common/nic.h"

#include <infiniband/mlx5dv.h>

/* Where one queue's parts lie in a registered block, and what it is tied to. */
struct mlx5_queue_plan {
    uint32_t umem;
    uint64_t ring, cq, qp_record, cq_record; /* offsets */
    unsigned depth;
    uint32_t pd, uar, event_queue;
};

struct mlx5_queue_objects {
    struct mlx5dv_devx_obj *cq, *qp;
    uint32_t number;
};

/* The far end of a connection. */
struct mlx5_peer {
    struct ibv_ah_attr route;
    uint8_t mac[6];
    enum ibv_mtu mtu;
    uint32_t number;
    unsigned max_reads;
};

/* The GDA_CAP bits that the firmware's atomics earn. */
gda_status mlx5_query_atomics(const struct gda_nic *nic, uint32_t *caps);

uint32_t mlx5_max_message(const struct gda_nic *nic);

/* After a failure, whichever objects are not null remain to be destroyed. */
gda_status mlx5_create_queue(const struct gda_nic *nic, const struct mlx5_queue_plan *plan,
                             struct mlx5_queue_objects *queue);
gda_status mlx5_connect_queue(const struct gda_nic *nic, const struct mlx5_queue_objects *queue,
                              const struct mlx5_peer *peer);
void mlx5_destroy_queue(const struct mlx5_queue_objects *queue);

#endif
