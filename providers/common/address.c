/* A port's address, and the route from it to a peer's. */
#include "nic.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    HOP_LIMIT = 255,
    MAX_GIDS = 256,
    MAX_ETHERNET_PRIORITY = 7,
};

static bool is_ipv4(const union ibv_gid *gid)
{
    static const uint8_t mapped[12] = {[10] = 0xff, 0xff};

    return memcmp(gid->raw, mapped, sizeof(mapped)) == 0;
}

static bool is_link_local(const union ibv_gid *gid)
{
    if (is_ipv4(gid))
        return gid->raw[12] == 169 && gid->raw[13] == 254;
    return gid->raw[0] == 0xfe && (gid->raw[1] & 0xc0) == 0x80;
}

static const char *format_gid(const union ibv_gid *gid, char text[static INET6_ADDRSTRLEN])
{
    return is_ipv4(gid) ? inet_ntop(AF_INET, gid->raw + 12, text, INET6_ADDRSTRLEN)
                        : inet_ntop(AF_INET6, gid->raw, text, INET6_ADDRSTRLEN);
}

/* Higher is better: RoCE v2 before v1, then IPv4, then global IPv6, then link-local. */
static int rate_gid(const struct ibv_gid_entry *entry)
{
    int reach = is_link_local(&entry->gid) ? 1 : is_ipv4(&entry->gid) ? 3 : 2;

    return reach + (entry->gid_type == IBV_GID_TYPE_ROCE_V2 ? 4 : 0);
}

static bool choose_gid_among(struct gda_nic *nic, long first, long end)
{
    int best = 0;

    for (long index = first; index < end && index < nic->port.gid_tbl_len && index < MAX_GIDS;
         index++) {
        struct ibv_gid_entry entry;

        if (ibv_query_gid_ex(nic->context, nic->port_number, (uint32_t)index, &entry, 0) == 0 &&
            rate_gid(&entry) > best) {
            best = rate_gid(&entry);
            nic->gid_index = (uint8_t)index;
            nic->address.gid = entry.gid;
        }
    }
    return best;
}

static gda_status choose_gid(struct gda_nic *nic)
{
    const char *forced = nic->env->settings->gid_index;
    bool automatic = !*forced || strcasecmp(forced, "auto") == 0 || strcmp(forced, "-1") == 0;
    char *end;
    long index = strtol(forced, &end, strncasecmp(forced, "0x", 2) == 0 ? 16 : 10);

    if (automatic && choose_gid_among(nic, 0, nic->address.is_roce ? MAX_GIDS : 1))
        return GDA_OK;
    if (automatic)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "%s port %u has no GID. Give its network interface an IP address",
                        gda_nic_name(nic), nic->port_number);
    if (!*end && index >= 0 && index < MAX_GIDS && choose_gid_among(nic, index, index + 1))
        return GDA_OK;
    return gda_fail(GDA_ERR_INVALID,
                    "%s port %u has no GID at ROCSHMEM_GDA_GID_INDEX=%s. Unset it, or use an index "
                    "that `ibv_devinfo -v` lists",
                    gda_nic_name(nic), nic->port_number, forced);
}

gda_status gda_nic_find_address(struct gda_nic *nic)
{
    uint64_t reads = (uint64_t)nic->device.max_qp_rd_atom, wanted = nic->env->settings->max_reads;

    nic->address = (struct gda_nic_address){
        .lid = nic->port.lid,
        .mtu = (uint8_t)nic->port.active_mtu,
        .is_roce = nic->port.link_layer == IBV_LINK_LAYER_ETHERNET,
        .max_reads = (uint8_t)(reads < wanted ? reads : wanted),
    };
    if (nic->address.is_roce && nic->env->settings->service_level > MAX_ETHERNET_PRIORITY)
        return gda_fail(GDA_ERR_INVALID,
                        "%s port %u is Ethernet, which has only 8 priorities. Set "
                        "ROCSHMEM_GDA_SERVICE_LEVEL to 7 or less",
                        gda_nic_name(nic), nic->port_number);
    return choose_gid(nic);
}

bool gda_nic_is_routable(const struct gda_nic *nic)
{
    return !nic->address.is_roce || !is_link_local(&nic->address.gid);
}

void gda_nic_describe(const struct gda_nic *nic, char *text, size_t size)
{
    char gid[INET6_ADDRSTRLEN];

    snprintf(text, size, "%s port %u, %s, MTU %u, GID index %u (%s), part %#x, firmware %s",
             gda_nic_name(nic), nic->port_number, nic->address.is_roce ? "RoCE" : "InfiniBand",
             128u << nic->address.mtu, nic->gid_index, format_gid(&nic->address.gid, gid),
             nic->device.vendor_part_id, nic->device.fw_ver);
}

gda_status gda_nic_route(const struct gda_nic *nic, int pe, const struct gda_nic_address *peer,
                         struct ibv_ah_attr *route, enum ibv_mtu *mtu)
{
    const struct gda_settings *settings = nic->env->settings;
    const struct gda_nic_address *own = &nic->address;
    char gids[2][INET6_ADDRSTRLEN];

    if (peer->is_roce != own->is_roce)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "%s and the NIC of PE %d are on different fabrics, InfiniBand and RoCE. "
                        "Choose matching ones with ROCSHMEM_HCA_LIST",
                        gda_nic_name(nic), pe);
    if (own->is_roce && (is_ipv4(&own->gid) != is_ipv4(&peer->gid) ||
                         is_link_local(&own->gid) != is_link_local(&peer->gid)))
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "%s at %s cannot reach PE %d at %s, another kind of address. Give both "
                        "interfaces addresses of one kind, or choose with ROCSHMEM_GDA_GID_INDEX",
                        gda_nic_name(nic), format_gid(&own->gid, gids[0]), pe,
                        format_gid(&peer->gid, gids[1]));
    *mtu = peer->mtu < own->mtu ? peer->mtu : own->mtu;
    *route = (struct ibv_ah_attr){
        .dlid = peer->lid,
        .sl = (uint8_t)settings->service_level,
        .port_num = nic->port_number,
        .is_global = own->is_roce || nic->port.flags & IBV_QPF_GRH_REQUIRED ||
                     peer->gid.global.subnet_prefix != own->gid.global.subnet_prefix,
        .grh = {.dgid = peer->gid,
                .sgid_index = nic->gid_index,
                .hop_limit = HOP_LIMIT,
                .traffic_class = (uint8_t)settings->traffic_class},
    };
    return GDA_OK;
}
