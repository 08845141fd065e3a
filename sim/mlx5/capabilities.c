/* The firmware's answers to queries. Fields are set by byte offset and mask, as in mlx5_ifc.h. */
#include "mlx5.h"

#include <errno.h>

enum {
    QUERY_HCA_CAP = 0x100,
    QUERY_HCA_VPORT_CONTEXT = 0x762,
    QUERY_LAG = 0x842,

    GENERAL_CAPS = 0x00,
    ATOMIC_CAPS = 0x03,
    ROCE_CAPS = 0x04,
    GENERAL_CAPS_2 = 0x20,

    HEADER_BYTES = 16,
    BAD_PARAMETER = 0x03,
    REAL_TIME_ONLY = 1,

    /* The InfiniBand service levels on which the subnet manager has enabled adaptive routing. */
    ADAPTIVE_SERVICE_LEVELS = 0x00ff,
};

bool sim_mlx5_has(enum sim_mlx5_trait trait)
{
    static const char *const names[] = {
        [SIM_MLX5_NO_FORCE] = "no-force",           [SIM_MLX5_CONNECTX_4] = "connectx-4",
        [SIM_MLX5_CONNECTX_8] = "connectx-8",       [SIM_MLX5_BOND] = "bond",
        [SIM_MLX5_HASHED_BOND] = "hashed-bond",     [SIM_MLX5_NO_GPU_UMEM] = "no-gpu-umem",
        [SIM_MLX5_NO_PAGE_SIZES] = "no-page-sizes",
    };

    return sim_choices("GDASHMEM_SIM_MLX5", names, sizeof(names) / sizeof(*names)) >> trait & 1;
}

bool sim_mlx5_can_force_order(void)
{
    return !sim_mlx5_has(SIM_MLX5_NO_FORCE) && !sim_mlx5_has(SIM_MLX5_CONNECTX_4);
}

bool sim_mlx5_routes_adaptively(unsigned service_level)
{
    return !sim_mlx5_has(SIM_MLX5_CONNECTX_4) &&
           (!sim_settings.infiniband || ADAPTIVE_SERVICE_LEVELS >> service_level & 1);
}

static void fill_general_caps(uint8_t *caps)
{
    caps[0x43] = sim_settings.infiniband ? 0 : 0x04; /* roce */
    caps[0x4f] = SIM_MLX5_BOND_PORTS;                /* num_lag_ports, also without a bond */
    if (sim_mlx5_has(SIM_MLX5_CONNECTX_4))
        return;
    caps[0x04] = 0x80; /* hca_cap_2 */
    caps[0x27] = 0x80; /* ooo_sl_mask */
    caps[0x39] = 0x20; /* dp_ordering_ooo_rw_rc */
    caps[0x3f] = 0x80; /* init2_lag_tx_port_affinity */
    if (sim_settings.infiniband)
        caps[0x88] = REAL_TIME_ONLY << 6; /* sq_ts_format */
}

/* False if the NIC has no such page. */
static bool fill_caps(unsigned page, uint8_t *caps)
{
    switch (page) {
    case GENERAL_CAPS:
        fill_general_caps(caps);
        return true;
    case ATOMIC_CAPS:
        /* To exercise both, 8-byte results are big-endian on InfiniBand and host-endian on RoCE. */
        caps[0x08] = sim_settings.infiniband ? 0 : 0x42;
        caps[0x13] = 0x0f; /* plain and masked, compare-swap and fetch-add */
        caps[0x17] = 0x0c; /* on 4 and 8 bytes */
        return true;
    case ROCE_CAPS:
        caps[0x03] = sim_mlx5_has(SIM_MLX5_CONNECTX_4) ? 0 : REAL_TIME_ONLY; /* qp_ts_format */
        return !sim_settings.infiniband;
    case GENERAL_CAPS_2:
        caps[0x11] = sim_mlx5_can_force_order() ? 0x80 : 0; /* dp_ordering_force */
        /* send_dbr_mode_no_dbr_ext, and log_max_send_dbr_less_qp_sq */
        caps[0x5c] = sim_mlx5_has(SIM_MLX5_CONNECTX_8) ? 0x40 | SIM_MLX5_LOG_QPS_WITHOUT_RECORD : 0;
        return !sim_mlx5_has(SIM_MLX5_CONNECTX_4);
    default:
        return false;
    }
}

int sim_mlx5_general_command(const struct sim_call *call)
{
    uint8_t in[HEADER_BYTES], out[HEADER_BYTES + 256] = {0};
    bool answered;

    sim_input(call, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN, in, sizeof(in));
    if (!call->context->devx)
        return EINVAL;
    switch (sim_big_endian(in, 2)) {
    case QUERY_HCA_CAP:
        answered = fill_caps((unsigned)sim_big_endian(in + 6, 2) >> 1, out + HEADER_BYTES);
        break;
    case QUERY_HCA_VPORT_CONTEXT:
        sim_put_big_endian(out + HEADER_BYTES + 0x52, 2, ADAPTIVE_SERVICE_LEVELS);
        answered = sim_settings.infiniband && (in[9] & 0x0f) == 1; /* the port */
        break;
    case QUERY_LAG:
        out[0x0a] = sim_mlx5_has(SIM_MLX5_HASHED_BOND);       /* port_select_mode */
        out[0x0b] = out[0x0a] || sim_mlx5_has(SIM_MLX5_BOND); /* lag_state */
        answered = !sim_settings.infiniband;
        break;
    default:
        return EINVAL;
    }
    out[0] = answered ? 0 : BAD_PARAMETER;
    sim_output(call, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT, out, sizeof(out));
    return answered ? 0 : EREMOTEIO;
}
