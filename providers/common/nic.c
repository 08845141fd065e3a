#include "nic.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HOP_LIMIT = 255,
    MAX_GIDS = 256,
};

/* Higher is better: RoCE v2 before v1, then IPv4, then global IPv6, then link-local. */
static int rate_gid(const struct ibv_gid_entry *entry)
{
    const struct in6_addr *address = (const struct in6_addr *)&entry->gid;
    int reach = IN6_IS_ADDR_V4MAPPED(address) ? 3 : IN6_IS_ADDR_LINKLOCAL(address) ? 1 : 2;

    return reach + (entry->gid_type == IBV_GID_TYPE_ROCE_V2 ? 4 : 0);
}

static gda_status choose_gid(struct gda_nic *nic)
{
    int entries = nic->address.is_roce ? nic->port.gid_tbl_len : 1, best = 0;

    for (int index = 0; index < entries && index < MAX_GIDS; index++) {
        struct ibv_gid_entry entry;

        if (ibv_query_gid_ex(nic->context, nic->port_number, (uint32_t)index, &entry, 0) == 0 &&
            rate_gid(&entry) > best) {
            best = rate_gid(&entry);
            nic->gid_index = (uint8_t)index;
            nic->address.gid = entry.gid;
        }
    }
    if (best)
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED, "%s has no GID. Give its network interface an IP address",
                    gda_nic_name(nic));
}

static gda_status choose_port(struct gda_nic *nic)
{
    if (ibv_query_device(nic->context, &nic->device) != 0)
        return gda_fail(GDA_ERR_SYSTEM, "%s cannot be queried: %s. See `dmesg`", gda_nic_name(nic),
                        strerror(errno));
    for (nic->port_number = 1; nic->port_number <= nic->device.phys_port_cnt; nic->port_number++) {
        if (ibv_query_port(nic->context, nic->port_number, &nic->port) != 0 ||
            nic->port.state != IBV_PORT_ACTIVE)
            continue;
        nic->address.lid = nic->port.lid;
        nic->address.mtu = (uint8_t)nic->port.active_mtu;
        nic->address.is_roce = nic->port.link_layer == IBV_LINK_LAYER_ETHERNET;
        nic->address.max_reads =
            nic->device.max_qp_rd_atom < 128 ? (uint8_t)nic->device.max_qp_rd_atom : 128;
        return choose_gid(nic);
    }
    return gda_fail(
        GDA_ERR_UNSUPPORTED,
        "%s has no active port. Check the cable and the subnet manager with `ibv_devinfo`",
        gda_nic_name(nic));
}

static gda_status try_device(struct gda_nic *nic, const struct gda_nic_vendor *vendor,
                             struct ibv_device *device)
{
    gda_status status;

    nic->context = vendor->open(device);
    if (!nic->context)
        return GDA_ERR_UNSUPPORTED;
    status = choose_port(nic);
    if (status == GDA_OK && !(nic->pd = ibv_alloc_pd(nic->context)))
        status = gda_fail(GDA_ERR_SYSTEM, "%s gives no protection domain: %s. See `dmesg`",
                          gda_nic_name(nic), strerror(errno));
    if (status != GDA_OK)
        gda_nic_close(nic);
    return status;
}

gda_status gda_nic_open(struct gda_nic *nic, const struct gda_nic_vendor *vendor,
                        const struct gda_provider_env *env)
{
    const char *wanted = env->settings->hca;
    int count = 0;
    struct ibv_device **devices = ibv_get_device_list(&count);
    gda_status status = gda_fail(
        GDA_ERR_UNSUPPORTED,
        "this host has no %s NIC%s%s among its %d RDMA devices. Check `ibv_devices`, or try the "
        "simulator with `gdashmem-run --sim %s`",
        vendor->provider, *wanted ? " named " : "", wanted, devices ? count : 0, vendor->provider);

    memset(nic, 0, sizeof(*nic));
    nic->env = env;
    for (int i = 0; devices && i < count && status != GDA_OK; i++)
        if (vendor->recognises(devices[i]) &&
            (!*wanted || strcmp(wanted, ibv_get_device_name(devices[i])) == 0))
            status = try_device(nic, vendor, devices[i]);
    if (devices)
        ibv_free_device_list(devices);
    return status;
}

void gda_nic_close(struct gda_nic *nic)
{
    if (nic->pd)
        ibv_dealloc_pd(nic->pd);
    ibv_close_device(nic->context);
    nic->pd = NULL;
    nic->context = NULL;
}

void gda_nic_describe(const struct gda_nic *nic, char *text, size_t size)
{
    snprintf(text, size, "%s port %u, %s, MTU %u, GID index %u, firmware %s", gda_nic_name(nic),
             nic->port_number, nic->address.is_roce ? "RoCE" : "InfiniBand",
             128u << nic->address.mtu, nic->gid_index, nic->device.fw_ver);
}

void gda_nic_note(const struct gda_nic *nic, enum gda_note_level level, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    if (nic->env->settings->debug_level < level)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(stderr, "gdashmem: %s: PE %d: %s\n", level == GDA_NOTE_INFO ? "info" : "warning",
            nic->env->my_pe, text);
}

gda_status gda_nic_route(const struct gda_nic *nic, int pe, const struct gda_nic_address *peer,
                         struct ibv_ah_attr *route, enum ibv_mtu *mtu)
{
    const struct gda_nic_address *own = &nic->address;

    if (peer->is_roce != own->is_roce)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "%s and the NIC of PE %d are on different fabrics, InfiniBand and RoCE. "
                        "Choose matching ones with ROCSHMEM_USE_IB_HCA",
                        gda_nic_name(nic), pe);
    *mtu = peer->mtu < own->mtu ? peer->mtu : own->mtu;
    *route = (struct ibv_ah_attr){
        .dlid = peer->lid,
        .port_num = nic->port_number,
        .is_global = own->is_roce || nic->port.flags & IBV_QPF_GRH_REQUIRED ||
                     peer->gid.global.subnet_prefix != own->gid.global.subnet_prefix,
        .grh = {.dgid = peer->gid, .sgid_index = nic->gid_index, .hop_limit = HOP_LIMIT},
    };
    return GDA_OK;
}

const char *gda_nic_explain(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_LOC_LEN_ERR:
        return "local length error. Keep a request within gda_qp_max_message";
    case IBV_WC_LOC_QP_OP_ERR:
        return "local queue operation error: the NIC could not decode a request. Look for a kernel "
               "that writes out of bounds, or two waves posting to an owned queue";
    case IBV_WC_LOC_PROT_ERR:
    case IBV_WC_LOC_ACCESS_ERR:
        return "local protection error: the NIC cannot reach the local buffer. Check that it is "
               "still registered, and that the IOMMU and PCIe ACS allow peer-to-peer access";
    case IBV_WC_WR_FLUSH_ERR:
        return "flushed: an earlier request on this queue failed. See `dmesg` and the NIC's error "
               "counters on both hosts";
    case IBV_WC_REM_INV_REQ_ERR:
        return "remote invalid request. Check that the peer's NIC allows atomics, and that both "
               "ends have one MTU";
    case IBV_WC_REM_ACCESS_ERR:
        return "remote access error: the peer refused the address or the key. Check that it has "
               "not finalized or unregistered the memory";
    case IBV_WC_REM_OP_ERR:
    case IBV_WC_REM_ABORT_ERR:
        return "remote operation error: the peer's NIC could not reach its memory. See `dmesg` "
               "there";
    case IBV_WC_RETRY_EXC_ERR:
        return "retries exhausted: the peer does not answer. Check that it is running, and the "
               "link, routing and GID with `ib_write_bw`";
    case IBV_WC_RNR_RETRY_EXC_ERR:
        return "receiver not ready, too often. Check the peer's NIC for page faults";
    case IBV_WC_BAD_RESP_ERR:
        return "bad response from the peer. Check the firmware on both NICs";
    default:
        return "an error of the NIC itself. See `dmesg`";
    }
}
