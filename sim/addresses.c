/*
 * GIDs, MACs and paths. The table is laid out as Linux does it, with each address as RoCE v1 and
 * then v2: link-local, then IPv4 unless the fabric has none, then IPv6. Only RoCE v2 is routed, and
 * not between link-local addresses.
 */
#include "fabric.h"

enum family {
    LINK_LOCAL,
    IPV4,
    IPV6,
    FAMILIES,
};

/* Without IPv4 its entries are holes, as after the address was removed. */
static bool has_family(unsigned family)
{
    return family < FAMILIES && (family != IPV4 || !sim_settings.ipv6_only);
}

/* From the ranges that are reserved for benchmarks. */
static void make_gid(uint16_t port, enum family family, uint8_t gid[16])
{
    static const uint8_t prefixes[FAMILIES][16] = {
        [LINK_LOCAL] = {0xfe, 0x80},
        [IPV4] = {[10] = 0xff, 0xff, 198, 18},
        [IPV6] = {0x20, 0x01, 0x00, 0x02},
    };

    memcpy(gid, prefixes[family], 16);
    gid[14] = (uint8_t)(port >> 8);
    gid[15] = (uint8_t)port;
}

bool sim_gid(uint16_t port, unsigned index, uint8_t gid[16], uint32_t *type)
{
    if (!has_family(index / 2) || (sim_settings.infiniband && index))
        return false;
    make_gid(port, index / 2, gid);
    *type = index % 2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
    if (sim_settings.infiniband)
        *type = IBV_GID_TYPE_IB;
    return true;
}

uint16_t sim_port_of_gid(unsigned source_index, const uint8_t gid[16])
{
    uint16_t port = (uint16_t)(gid[14] << 8 | gid[15]);
    unsigned family = source_index / 2;
    uint8_t routed[16];

    if (source_index % 2 == 0 || family == LINK_LOCAL || !has_family(family))
        return 0;
    make_gid(port, family, routed);
    return memcmp(gid, routed, sizeof(routed)) == 0 ? port : 0;
}

void sim_mac_of_port(uint16_t port, uint8_t mac[6])
{
    memcpy(mac, (uint8_t[6]){2, 0, 0, 0, (uint8_t)(port >> 8), (uint8_t)port}, 6);
}

bool sim_accept_path(const struct sim_path *path)
{
    if (path->mtu < IBV_MTU_256 || path->mtu > sim_settings.mtu)
        return false;
    if (sim_settings.show_paths)
        sim_say("port %u, queue %#x: MTU %u, GID index %u, traffic class %u, service level %u",
                path->port, path->queue, 128u << path->mtu, path->gid_index, path->traffic_class,
                path->service_level);
    return true;
}
