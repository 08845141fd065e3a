/*
 * vendor.h for AMD GPUs, through HSA and hsakmt, the wrapper of the kernel driver that AMD calls
 * the thunk. Some versions of ROCm link the thunk into HSA and hide its functions.
 */
#include "hsa.h"
#include "vendor.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

/* Declared here, since not every ROCm installs the thunk's header. Its calls return 0 on success.
 */
enum {
    THUNK_HOST_ACCESS = 1 << 6, /* in HsaMemFlags; without CoarseGrain it is fine-grained */
};

int hsaKmtRegisterMemoryWithFlags(void *address, uint64_t bytes, uint32_t flags);
int hsaKmtDeregisterMemory(void *address);
int hsaKmtMapMemoryToGPU(void *address, uint64_t bytes, uint64_t *gpu_address);
int hsaKmtUnmapMemoryToGPU(void *address);

/* hsa_amd_portable_export_dmabuf and hsaKmtExportDMABufHandle, which ROCm 5.2 lacks. */
typedef int export_fn(void *address, uint64_t bytes, int *fd, uint64_t *offset);

/* A doorbell page that gda_gpu_map_io has mapped, and how to undo that. */
struct io_page {
    void *page;
    bool by_thunk;
    LIST_ENTRY(io_page) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, io_page) io_pages;

/* Coherent memory is uncached, and no AMD GPU is known to reorder a NIC's writes to it. */
bool gda_gpu_needs_flush(int index)
{
    (void)index;
    return false;
}

bool gda_gpu_loads_lazily(void)
{
    return false;
}

unsigned gda_gpu_compute_units(unsigned listed)
{
    return listed;
}

/* A NIC can use an AMD GPU's memory without preparation. */
void gda_gpu_prepare_memory(void *base)
{
    (void)base;
}

size_t gda_gpu_offset_of(void *address, size_t *bytes)
{
    hipDeviceptr_t start;

    if (hipMemGetAddressRange(&start, bytes, address) == hipSuccess)
        return (size_t)((char *)address - (char *)start);
    (void)hipGetLastError();
    return *bytes = 0;
}

/* The dmabuf covers the driver's whole block, of which an allocation may be only a part. */
gda_status gda_gpu_export_dmabuf(void *base, size_t bytes, struct gda_dmabuf *dmabuf)
{
    static const char *const names[] = {"hsa_amd_portable_export_dmabuf",
                                        "hsaKmtExportDMABufHandle"};
    char outcomes[2][64];

    for (unsigned i = 0; i < 2; i++) {
        export_fn *function = dlsym(RTLD_DEFAULT, names[i]);
        int error = function ? function(base, bytes, &dmabuf->fd, &dmabuf->offset) : -1;

        if (!error)
            return GDA_OK;
        snprintf(outcomes[i], sizeof(outcomes[i]), function ? "%s gives %#x" : "this ROCm lacks %s",
                 names[i], error);
    }
    return gda_fail(GDA_ERR_UNSUPPORTED, "%s, and %s", outcomes[0], outcomes[1]);
}

/* GPUs never cache the pool for kernel arguments. With no agents named, all get the mapping. */
static bool map_by_hsa(void *page, size_t bytes, void **mapped)
{
    const uint32_t uncached =
        HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
    hsa_amd_memory_pool_t pool;
    hsa_agent_t cpu;

    return FIND(hsa_amd_memory_lock_to_pool) && gda_hsa_find_agent(NULL, &cpu) == GDA_OK &&
           gda_hsa_find_pool(cpu, uncached, &pool) &&
           FIND(hsa_amd_memory_lock_to_pool)(page, bytes, NULL, 0, pool, 0, mapped) ==
               HSA_STATUS_SUCCESS;
}

static bool map_by_thunk(void *page, size_t bytes, void **mapped)
{
    uint64_t address = 0;

    if (!FIND(hsaKmtRegisterMemoryWithFlags) ||
        FIND(hsaKmtRegisterMemoryWithFlags)(page, bytes, THUNK_HOST_ACCESS) != 0)
        return false;
    if (FIND(hsaKmtMapMemoryToGPU)(page, bytes, &address) != 0) {
        FIND(hsaKmtDeregisterMemory)(page);
        return false;
    }
    *mapped = (void *)(uintptr_t)address;
    return true;
}

gda_status gda_gpu_map_io(void *page, size_t bytes, void **mapped)
{
    struct io_page *entry = malloc(sizeof(*entry));

    if (!entry)
        return gda_out_of_memory();
    *entry = (struct io_page){.page = page, .by_thunk = !map_by_hsa(page, bytes, mapped)};
    if (entry->by_thunk && !map_by_thunk(page, bytes, mapped)) {
        free(entry);
        return gda_fail(GDA_ERR_DEVICE,
                        "%s, and so did HSA and hsakmt. Install AMD's amdgpu-dkms driver",
                        gda_last_error());
    }
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&io_pages, entry, link);
    pthread_mutex_unlock(&lock);
    return GDA_OK;
}

bool gda_gpu_unmap_io(void *page)
{
    struct io_page *entry;

    pthread_mutex_lock(&lock);
    LIST_FOREACH (entry, &io_pages, link)
        if (entry->page == page)
            break;
    if (entry)
        LIST_REMOVE(entry, link);
    pthread_mutex_unlock(&lock);
    if (!entry)
        return false;
    if (entry->by_thunk) {
        FIND(hsaKmtUnmapMemoryToGPU)(page);
        FIND(hsaKmtDeregisterMemory)(page);
    } else {
        FIND(hsa_amd_memory_unlock)(page);
    }
    free(entry);
    return true;
}

static bool link_has_atomics(hsa_agent_t from, hsa_amd_memory_pool_t to)
{
    __typeof__(&hsa_amd_agent_memory_pool_get_info) get = FIND(hsa_amd_agent_memory_pool_get_info);
    hsa_amd_memory_pool_link_info_t *hops;
    uint32_t count = 0;
    bool has_atomics;

    get(from, to, HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS, &count);
    hops = count ? calloc(count, sizeof(*hops)) : NULL;
    /* HSA describes the whole path in the first entry, and leaves any others empty. */
    has_atomics =
        hops &&
        get(from, to, HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO, hops) == HSA_STATUS_SUCCESS &&
        hops->atomic_support_32bit && hops->atomic_support_64bit;
    free(hops);
    return has_atomics;
}

/*
 * This asks HSA, since older versions of HIP answer hipDevP2PAttrNativeAtomicSupported with the
 * link's type. Atomics on host memory cross the link even if all PEs share one GPU.
 */
gda_status gda_gpu_check_atomics(const struct gda_device *device, const char *peer, bool in_host)
{
    hsa_agent_t gpu, owner;
    hsa_amd_memory_pool_t pool;
    gda_status status;

    if (!in_host && strcmp(peer, device->pci_address) == 0)
        return GDA_OK;
    status = gda_hsa_find_agent(device->pci_address, &gpu);
    if (status == GDA_OK)
        status = gda_hsa_find_agent(in_host ? NULL : peer, &owner);
    if (status != GDA_OK || (gda_hsa_find_pool(owner, 0, &pool) && link_has_atomics(gpu, pool)))
        return status;
    return gda_gpu_refuse_atomics(device, peer, in_host);
}
