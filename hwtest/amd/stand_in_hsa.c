#include "stand_in.h"

#include <hsa/hsa_ext_amd.h>
#include <hsakmt.h>

/* A GPU comes first, and a coarse pool, so that taking the first of each would be wrong. */
enum {
    GPU_AGENT = 1,
    CPU_AGENT,
    COARSE_POOL,
    FINE_POOL,
    KERNARG_POOL,
};

static void *registered; /* with the thunk, and not mapped */

STAND_IN hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void *), void *data)
{
    hsa_status_t status = visit((hsa_agent_t){GPU_AGENT}, data);

    return status ? status : visit((hsa_agent_t){CPU_AGENT}, data);
}

STAND_IN hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t what, void *value)
{
    INSIST(what == HSA_AGENT_INFO_DEVICE);
    *(hsa_device_type_t *)value =
        agent.handle == CPU_AGENT ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU;
    return HSA_STATUS_SUCCESS;
}

STAND_IN hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*visit)(hsa_amd_memory_pool_t, void *), void *data)
{
    hsa_status_t status = HSA_STATUS_SUCCESS;

    INSIST(agent.handle == CPU_AGENT);
    for (uint64_t pool = COARSE_POOL; pool <= KERNARG_POOL && !status; pool++)
        status = visit((hsa_amd_memory_pool_t){pool}, data);
    return status;
}

STAND_IN hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool,
                                                   hsa_amd_memory_pool_info_t what, void *value)
{
    uint32_t *flags = value;

    INSIST(what == HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS);
    *flags = pool.handle == COARSE_POOL ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED
                                        : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
    if (pool.handle == KERNARG_POOL)
        *flags |= HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
    return HSA_STATUS_SUCCESS;
}

STAND_IN hsa_status_t hsa_amd_memory_lock_to_pool(void *pages, size_t bytes, hsa_agent_t *agents,
                                                  int count, hsa_amd_memory_pool_t pool,
                                                  uint32_t flags, void **mapped)
{
    INSIST(!agents == !count && pool.handle == KERNARG_POOL && !flags);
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
