/*
 * The firmware commands that create and connect a QP. They go through DEVX, libmlx5's interface
 * for raw commands, because only that lets the caller choose the memory of the rings.
 */
#ifndef PROVIDERS_MLX5_COMMANDS_H
#define PROVIDERS_MLX5_COMMANDS_H

#include "../common/nic.h"

#include <infiniband/mlx5dv.h>

/* Where a QP's ring, CQ and doorbell records lie in a umem, and the other objects that it uses. */
struct mlx5_queue_plan {
    uint32_t umem;
    uint64_t ring, cq, qp_record, cq_record; /* offsets */
    unsigned depth;
    uint32_t pd, uar, event_queue;
    bool has_timestamp_formats;
    bool without_record; /* if the firmware agrees */
};

struct mlx5_queue_objects {
    struct mlx5dv_devx_obj *cq, *qp;
    uint32_t number;
    bool without_record;
};

/* The remote QP of a connection, and how packets get there. */
struct mlx5_peer {
    struct ibv_ah_attr route;
    uint8_t mac[6];
    enum ibv_mtu mtu;
    uint32_t number;
    unsigned max_reads; /* reads and atomics that it accepts at once */
    bool forces_order;  /* the QP opts out of adaptive routing */
    unsigned bond_port; /* to send on, from 1; 0 leaves it to the NIC */
};

/* Reports a command that has failed with errno, and with a status in its reply. */
gda_status mlx5_refused(const struct gda_nic *nic, const char *command, const uint8_t *reply);

uint32_t mlx5_max_message(const struct gda_nic *nic);

/* After a failure, whichever objects are not null remain to be destroyed. */
gda_status mlx5_create_queue(const struct gda_nic *nic, const struct mlx5_queue_plan *plan,
                             struct mlx5_queue_objects *queue);
gda_status mlx5_connect_queue(const struct gda_nic *nic, const struct mlx5_queue_objects *queue,
                              const struct mlx5_peer *peer);
void mlx5_destroy_queue(const struct mlx5_queue_objects *queue);

#endif
