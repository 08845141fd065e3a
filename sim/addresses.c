/* GIDs and MACs. The table is laid out as Linux does it, and only RoCE v2 over IPv4 is routed. */
#include "fabric.h"

enum {
    ROUTED_INDEX = 3,
};

static void make_gid(uint16_t port, bool link_local, uint8_t gid[16])
{
    static const uint8_t fe80[16] = {0xfe, 0x80};
    static const uint8_t benchmark_range[16] = {[10] = 0xff, 0xff, 198, 18};

    memcpy(gid, link_local ? fe80 : benchmark_range, 16);
    gid[14] = (uint8_t)(port >> 8);
    gid[15] = (uint8_t)port;
}

bool sim_gid(unsigned index, uint8_t gid[16], uint32_t *type)
{
    make_gid(sim_fabric_port(), index < 2, gid);
    if (sim_settings.infiniband) {
        *type = IBV_GID_TYPE_IB;
        return index == 0;
    }
    *type = index % 2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
    return index <= ROUTED_INDEX;
}

uint16_t sim_port_of_gid(unsigned source_index, const uint8_t gid[16])
{
    uint16_t port = (uint16_t)(gid[14] << 8 | gid[15]);
    uint8_t routed[16];

    make_gid(port, false, routed);
    return source_index == ROUTED_INDEX && memcmp(gid, routed, sizeof(routed)) == 0 ? port : 0;
}

void sim_mac_of_port(uint16_t port, uint8_t mac[6])
{
    memcpy(mac, (uint8_t[6]){2, 0, 0, 0, (uint8_t)(port >> 8), (uint8_t)port}, 6);
}
