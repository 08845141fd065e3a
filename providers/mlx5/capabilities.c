#include "capabilities.h"

#include "command_layout.h"
#include "commands.h"

static gda_status query_page(const struct gda_nic *nic, enum caps_page page,
                             uint8_t out[static CAPS_REPLY_BYTES])
{
    uint8_t in[SHORT_COMMAND_BYTES] = {0};

    memset(out, 0, CAPS_REPLY_BYTES);
    set(in, IN_OPCODE, QUERY_HCA_CAP);
    set(in, IN_MODIFIER, page << 1 | CURRENT_CAPS);
    if (mlx5dv_devx_general_cmd(nic->context, in, sizeof(in), out, CAPS_REPLY_BYTES) != 0)
        return mlx5_refused(nic, "QUERY_HCA_CAP", out);
    return GDA_OK;
}

static gda_status query_atomics(const struct gda_nic *nic, uint32_t *atomics)
{
    uint8_t out[CAPS_REPLY_BYTES];
    gda_status status = query_page(nic, ATOMIC_CAPS, out);

    if (status != GDA_OK)
        return status;
    if ((get(out, CAP_ATOMIC_OPERATIONS) & ALL_FOUR_ATOMICS) != ALL_FOUR_ATOMICS ||
        (get(out, CAP_ATOMIC_SIZES) & SIZES_4_AND_8) != SIZES_4_AND_8)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "%s lacks masked atomics on 4 and 8 bytes. Use a ConnectX-4 or later, with "
                        "atomics enabled if it is a virtual function",
                        gda_nic_name(nic));
    *atomics = GDA_CAP_ATOMIC32 | GDA_CAP_MASKED_ATOMICS | GDA_CAP_SWAPPED_FETCH32;
    if (!get(out, CAP_HOST_ORDER_SUPPORTED) || !get(out, CAP_HOST_ORDER_ON))
        *atomics |= GDA_CAP_SWAPPED_FETCH64;
    return GDA_OK;
}

/* On InfiniBand adaptive routing is enabled per service level. False where that is unknown. */
static bool service_level_is_in_order(const struct gda_nic *nic, const uint8_t *general)
{
    uint8_t in[SHORT_COMMAND_BYTES] = {0}, out[VPORT_REPLY_BYTES] = {0};

    set(in, IN_OPCODE, QUERY_HCA_VPORT_CONTEXT);
    set(in, IN_PORT, nic->port_number);
    return !nic->address.is_roce && get(general, CAP_HAS_OOO_SL_MASK) &&
           mlx5dv_devx_general_cmd(nic->context, in, sizeof(in), out, sizeof(out)) == 0 &&
           !(get(out, VPORT_OOO_SL_MASK) >> nic->env->settings->service_level & 1);
}

/*
 * A bond (LAG) is one RDMA device. It sends either on the port that each QP names, or by a hash of
 * the packet header, where the QPs' UDP source ports spread the load already. Firmware without
 * bonds refuses the query.
 */
static unsigned count_bond_ports(const struct gda_nic *nic, const uint8_t *general)
{
    uint8_t in[SHORT_COMMAND_BYTES] = {0}, out[SHORT_COMMAND_BYTES] = {0};

    set(in, IN_OPCODE, QUERY_LAG);
    if (!nic->address.is_roce || !get(general, CAP_BOND_PORT_AT_RTR) ||
        mlx5dv_devx_general_cmd(nic->context, in, sizeof(in), out, sizeof(out)) != 0 ||
        !get(out, LAG_STATE) || get(out, LAG_PORT_SELECTION) != PORT_BY_QP_AFFINITY)
        return 0;
    return get(general, CAP_BOND_PORTS);
}

gda_status mlx5_query_caps(const struct gda_nic *nic, struct mlx5_caps *caps)
{
    uint8_t general[CAPS_REPLY_BYTES], page[CAPS_REPLY_BYTES];
    gda_status status = query_page(nic, GENERAL_CAPS, general);

    if (status != GDA_OK)
        return status;
    *caps = (struct mlx5_caps){
        .ordering.may_reorder =
            get(general, CAP_OUT_OF_ORDER_RC) && !service_level_is_in_order(nic, general),
        .has_timestamp_formats = get(general, CAP_SQ_TIMESTAMP_FORMATS),
        .bond_ports = count_bond_ports(nic, general),
    };
    if (get(general, CAP_HAS_PAGE_2)) {
        status = query_page(nic, GENERAL_CAPS_2, page);
        caps->ordering.can_force = get(page, CAP_FORCE_ORDERING);
        caps->needs_no_record = get(page, CAP_NO_SEND_RECORD);
    }
    /* Where RoCE is enabled, its own page gives the formats of a QP. */
    if (status == GDA_OK && get(general, CAP_ROCE)) {
        status = query_page(nic, ROCE_CAPS, page);
        caps->has_timestamp_formats = get(page, CAP_QP_TIMESTAMP_FORMATS);
    }
    return status == GDA_OK ? query_atomics(nic, &caps->atomics) : status;
}
