/*
 * HSA, and the kernel's thunk (hsakmt) below it. Only the copies that HIP has loaded know its
 * memory, so nothing is loaded here; a ROCm that links the thunk into HSA may hide it.
 */
#include "vendor.h"

#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#define FIND(function) ((__typeof__(&function))dlsym(RTLD_DEFAULT, #function))

/* ROCm's packages differ in whether and where they put the thunk's header. 0 is success. */
enum {
    THUNK_HOST_ACCESS = 1 << 6, /* in HsaMemFlags; without CoarseGrain it is fine-grained */
};

int hsaKmtRegisterMemoryWithFlags(void *address, uint64_t bytes, uint32_t flags);
int hsaKmtDeregisterMemory(void *address);
int hsaKmtMapMemoryToGPU(void *address, uint64_t bytes, uint64_t *gpu_address);
int hsaKmtUnmapMemoryToGPU(void *address);

/* hsa_amd_portable_export_dmabuf and hsaKmtExportDMABufHandle, which ROCm 5.2 lacks. */
typedef int export_fn(void *address, uint64_t bytes, int *fd, uint64_t *offset);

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

/* An AMD GPU's memory takes a NIC as it is. */
void gda_gpu_prepare_memory(void *base)
{
    (void)base;
}

size_t gda_gpu_offset_of(void *address)
{
    hipDeviceptr_t start;
    size_t bytes;

    if (hipMemGetAddressRange(&start, &bytes, address) == hipSuccess)
        return (size_t)((char *)address - (char *)start);
    (void)hipGetLastError();
    return 0;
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

/* The pool for kernel arguments is the one that GPUs never cache. */
static hsa_status_t take_if_uncached(hsa_amd_memory_pool_t pool, void *found)
{
    const uint32_t wanted =
        HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
    uint32_t flags = 0;

    FIND(hsa_amd_memory_pool_get_info)(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
    if ((flags & wanted) != wanted)
        return HSA_STATUS_SUCCESS;
    *(hsa_amd_memory_pool_t *)found = pool;
    return HSA_STATUS_INFO_BREAK;
}

static hsa_status_t search_if_cpu(hsa_agent_t agent, void *found)
{
    hsa_device_type_t type = HSA_DEVICE_TYPE_GPU;

    FIND(hsa_agent_get_info)(agent, HSA_AGENT_INFO_DEVICE, &type);
    if (type != HSA_DEVICE_TYPE_CPU)
        return HSA_STATUS_SUCCESS;
    return FIND(hsa_amd_agent_iterate_memory_pools)(agent, take_if_uncached, found);
}

/* With no agents named, it maps the page for all. */
static bool map_by_hsa(void *page, size_t bytes, void **mapped)
{
    hsa_amd_memory_pool_t pool = {0};

    return FIND(hsa_amd_memory_lock_to_pool) &&
           FIND(hsa_iterate_agents)(search_if_cpu, &pool) == HSA_STATUS_INFO_BREAK &&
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
