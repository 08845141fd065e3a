/*
 * HSA, the layer below HIP. It calls each CPU socket and GPU an agent, and each kind of an agent's
 * memory a pool. Only the copy of HSA that HIP has loaded knows HIP's memory, so its functions are
 * looked up at run time and never linked.
 */
#ifndef CORE_DEVICES_GPU_HSA_H
#define CORE_DEVICES_GPU_HSA_H

#include <dlfcn.h>
#include <gdashmem/device.h>
#include <hsa/hsa_ext_amd.h>

/* Null if the function is missing. */
#define FIND(function) ((__typeof__(&function))dlsym(RTLD_DEFAULT, #function))

/* The GPU at a PCI address such as "0000:c1:00.0", or with null the first CPU. */
gda_status gda_hsa_find_agent(const char *pci_address, hsa_agent_t *agent);

/* The agent's first global pool that has all of `flags`. False if there is none. */
bool gda_hsa_find_pool(hsa_agent_t agent, uint32_t flags, hsa_amd_memory_pool_t *pool);

#endif
