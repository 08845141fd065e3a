/* HSA's agents, pools and mappings, and the thunk. */
#include "stand_in.h"

#include <hsa/hsa_ext_amd.h>
#include <hsakmt.h>
#include <stdlib.h>
#include <string.h>

/* A pool's handle is its agent's, plus one of these. Taking an agent's first pool would be wrong.
 */
enum {
    GROUP_POOL = 0x1000,
    COARSE_POOL = 0x2000,
    FINE_POOL = 0x3000,
    KERNARG_POOL = 0x4000,
    POOL_KINDS = 0x7000,
};

static void *registered; /* with the thunk, and not mapped */

uint64_t stand_in_gpu_agent(void)
{
    return strtoul(strchr(stand_in_gpu_address(), ':') + 1, NULL, 16);
}

STAND_IN hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void *), void *data)
{
    static const hsa_agent_t agents[] = {{0x11}, {CPU_AGENT}, {0x12}, {0x13}, {0x82}, {0xff}};
    hsa_status_t status = HSA_STATUS_SUCCESS;

    for (size_t i = 0; i < sizeof(agents) / sizeof(*agents) && !status; i++)
        status = visit(agents[i], data);
    return status;
}

STAND_IN hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t what, void *value)
{
    if (what == HSA_AGENT_INFO_DEVICE) {
        *(hsa_device_type_t *)value =
            agent.handle == CPU_AGENT ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU;
    } else if ((int)what == HSA_AMD_AGENT_INFO_BDFID) {
        *(uint32_t *)value = (uint32_t)agent.handle << 8;
    } else {
        INSIST((int)what == HSA_AMD_AGENT_INFO_DOMAIN);
        *(uint32_t *)value = 0;
    }
    return HSA_STATUS_SUCCESS;
}

STAND_IN hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*visit)(hsa_amd_memory_pool_t, void *), void *data)
{
    bool is_cpu = agent.handle == CPU_AGENT;
    hsa_status_t status = HSA_STATUS_SUCCESS;

    for (uint64_t kind = is_cpu ? COARSE_POOL : GROUP_POOL;
         kind <= (is_cpu ? KERNARG_POOL : FINE_POOL) && !status; kind += GROUP_POOL)
        status = visit((hsa_amd_memory_pool_t){agent.handle + kind}, data);
    return status;
}

STAND_IN hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool,
                                                   hsa_amd_memory_pool_info_t what, void *value)
{
    uint64_t kind = pool.handle & POOL_KINDS;
    uint32_t *flags = value;

    if (what == HSA_AMD_MEMORY_POOL_INFO_SEGMENT) {
        *(hsa_amd_segment_t *)value =
            kind == GROUP_POOL ? HSA_AMD_SEGMENT_GROUP : HSA_AMD_SEGMENT_GLOBAL;
        return HSA_STATUS_SUCCESS;
    }
    INSIST(what == HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS && kind != GROUP_POOL);
    *flags = kind == COARSE_POOL ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED
                                 : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
    if (kind == KERNARG_POOL)
        *flags |= HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
    return HSA_STATUS_SUCCESS;
}

/* An agent has no link to its own pools. Every other link is PCIe, with or without atomics. */
STAND_IN hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent,
                                                         hsa_amd_memory_pool_t pool,
                                                         hsa_amd_agent_memory_pool_info_t what,
                                                         void *value)
{
    uint64_t owner = pool.handle & ~(uint64_t)POOL_KINDS;
    bool is_linked = owner != agent.handle && (pool.handle & POOL_KINDS) != GROUP_POOL;
    bool has_atomics =
        is_linked && stand_in_has(owner == CPU_AGENT ? "host-atomics" : "peer-atomics");

    INSIST(agent.handle == stand_in_gpu_agent());
    if (what == HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS) {
        *(uint32_t *)value = is_linked;
        return HSA_STATUS_SUCCESS;
    }
    INSIST(what == HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO);
    *(hsa_amd_memory_pool_link_info_t *)value = (hsa_amd_memory_pool_link_info_t){
        .link_type = HSA_AMD_LINK_INFO_TYPE_PCIE,
        .atomic_support_32bit = has_atomics,
        .atomic_support_64bit = has_atomics,
    };
    return HSA_STATUS_SUCCESS;
}

STAND_IN hsa_status_t hsa_amd_memory_lock_to_pool(void *pages, size_t bytes, hsa_agent_t *agents,
                                                  int count, hsa_amd_memory_pool_t pool,
                                                  uint32_t flags, void **mapped)
{
    INSIST(!agents == !count && pool.handle == CPU_AGENT + KERNARG_POOL && !flags);
    if (!stand_in_has("hsa-doorbell"))
        return HSA_STATUS_ERROR;
    *mapped = stand_in_map(pages, bytes, BY_HSA);
    return HSA_STATUS_SUCCESS;
}

STAND_IN hsa_status_t hsa_amd_memory_unlock(void *pages)
{
    stand_in_unmap(pages, BY_HSA);
    return HSA_STATUS_SUCCESS;
}

STAND_IN hsa_status_t hsa_amd_portable_export_dmabuf(const void *address, size_t bytes, int *fd,
                                                     uint64_t *offset)
{
    if (!stand_in_has("hsa-export"))
        return HSA_STATUS_ERROR;
    *fd = stand_in_export(address, bytes, offset);
    return HSA_STATUS_SUCCESS;
}

STAND_IN HSAKMT_STATUS hsaKmtExportDMABufHandle(void *address, HSAuint64 bytes, int *fd,
                                                HSAuint64 *offset)
{
    if (!stand_in_has("thunk-export"))
        return HSAKMT_STATUS_NOT_SUPPORTED;
    *fd = stand_in_export(address, bytes, offset);
    return HSAKMT_STATUS_SUCCESS;
}

/* The flags are read through the thunk's own header. */
STAND_IN HSAKMT_STATUS hsaKmtRegisterMemoryWithFlags(void *pages, HSAuint64 bytes,
                                                     HsaMemFlags flags)
{
    HsaMemFlags wanted = {.ui32.HostAccess = 1};

    INSIST(!registered && bytes && flags.Value == wanted.Value);
    registered = pages;
    return HSAKMT_STATUS_SUCCESS;
}

STAND_IN HSAKMT_STATUS hsaKmtMapMemoryToGPU(void *pages, HSAuint64 bytes, HSAuint64 *gpu_address)
{
    INSIST(registered == pages);
    if (!stand_in_has("thunk-doorbell"))
        return HSAKMT_STATUS_ERROR;
    *gpu_address = (uintptr_t)stand_in_map(pages, bytes, BY_THUNK);
    registered = NULL;
    return HSAKMT_STATUS_SUCCESS;
}

STAND_IN HSAKMT_STATUS hsaKmtUnmapMemoryToGPU(void *pages)
{
    INSIST(!registered);
    stand_in_unmap(pages, BY_THUNK);
    registered = pages;
    return HSAKMT_STATUS_SUCCESS;
}

STAND_IN HSAKMT_STATUS hsaKmtDeregisterMemory(void *pages)
{
    INSIST(registered == pages);
    registered = NULL;
    return HSAKMT_STATUS_SUCCESS;
}

__attribute__((destructor)) static void check_thunk_clean(void)
{
    INSIST(!registered);
}
