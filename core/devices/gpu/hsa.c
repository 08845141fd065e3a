#include "hsa.h"

#include <stdio.h>
#include <strings.h>

struct agent_search {
    const char *pci_address;
    hsa_agent_t *found;
};

struct pool_search {
    uint32_t flags;
    hsa_amd_memory_pool_t *found;
};

static bool is_at(hsa_agent_t gpu, const char *pci_address)
{
    uint32_t domain = 0, bdf = 0;
    char text[24];

    FIND(hsa_agent_get_info)(gpu, (hsa_agent_info_t)HSA_AMD_AGENT_INFO_DOMAIN, &domain);
    FIND(hsa_agent_get_info)(gpu, (hsa_agent_info_t)HSA_AMD_AGENT_INFO_BDFID, &bdf);
    snprintf(text, sizeof(text), "%04x:%02x:%02x.%x", domain, bdf >> 8 & 0xff, bdf >> 3 & 31,
             bdf & 7);
    return strcasecmp(text, pci_address) == 0;
}

static hsa_status_t visit_agent(hsa_agent_t agent, void *argument)
{
    const struct agent_search *search = argument;
    hsa_device_type_t type = HSA_DEVICE_TYPE_DSP;

    FIND(hsa_agent_get_info)(agent, HSA_AGENT_INFO_DEVICE, &type);
    if (search->pci_address ? type != HSA_DEVICE_TYPE_GPU || !is_at(agent, search->pci_address)
                            : type != HSA_DEVICE_TYPE_CPU)
        return HSA_STATUS_SUCCESS;
    *search->found = agent;
    return HSA_STATUS_INFO_BREAK;
}

gda_status gda_hsa_find_agent(const char *pci_address, hsa_agent_t *agent)
{
    struct agent_search search = {pci_address, agent};

    if (!FIND(hsa_iterate_agents))
        return gda_fail(GDA_ERR_DEVICE, "HIP has not loaded libhsa-runtime64. Use the HIP of ROCm");
    if (FIND(hsa_iterate_agents)(visit_agent, &search) == HSA_STATUS_INFO_BREAK)
        return GDA_OK;
    return gda_fail(GDA_ERR_DEVICE, "HSA lists no %s%s. Check `rocminfo` and ROCR_VISIBLE_DEVICES",
                    pci_address ? "GPU at " : "CPU", pci_address ? pci_address : "");
}

static hsa_status_t visit_pool(hsa_amd_memory_pool_t pool, void *argument)
{
    const struct pool_search *search = argument;
    hsa_amd_segment_t segment = HSA_AMD_SEGMENT_GROUP;
    uint32_t flags = 0;

    FIND(hsa_amd_memory_pool_get_info)(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment);
    if (segment != HSA_AMD_SEGMENT_GLOBAL)
        return HSA_STATUS_SUCCESS;
    FIND(hsa_amd_memory_pool_get_info)(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
    if ((flags & search->flags) != search->flags)
        return HSA_STATUS_SUCCESS;
    *search->found = pool;
    return HSA_STATUS_INFO_BREAK;
}

bool gda_hsa_find_pool(hsa_agent_t agent, uint32_t flags, hsa_amd_memory_pool_t *pool)
{
    struct pool_search search = {flags, pool};

    return FIND(hsa_amd_agent_iterate_memory_pools)(agent, visit_pool, &search) ==
           HSA_STATUS_INFO_BREAK;
}
