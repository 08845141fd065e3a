/* What the firmware says about the NIC, as far as it changes how QPs are set up. */
#ifndef PROVIDERS_MLX5_CAPABILITIES_H
#define PROVIDERS_MLX5_CAPABILITIES_H

#include "../common/nic.h"

/* Peers exchange this, because the ordering of a connection depends on both of its ends. */
struct mlx5_ordering_caps {
    bool may_reorder; /* adaptive routing may place a QP's writes out of order */
    bool can_force;   /* a QP's context can forbid that */
};

struct mlx5_caps {
    uint32_t atomics; /* GDA_CAP bits */
    struct mlx5_ordering_caps ordering;
    bool has_timestamp_formats; /* then CREATE_QP may refuse format 0 */
    bool needs_no_record;       /* a QP can be made that never reads its doorbell record */
    unsigned bond_ports;        /* that a QP must choose among; 0 if it need not choose */
};

/* Fails if the NIC lacks the atomics that the provider needs. */
gda_status mlx5_query_caps(const struct gda_nic *nic, struct mlx5_caps *caps);

#endif
