/* CUDA's driver interface. */
#include "vendor.h"

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

enum {
    DMABUF_HANDLE = 1, /* CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, since CUDA 11.7 */
    LAZY_LOADING = 2,  /* CU_MODULE_LAZY_LOADING, likewise */
};

/* The runtime has loaded the driver, and keeps it. */
static void *find(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *function = driver ? dlsym(driver, name) : NULL;

    if (driver)
        dlclose(driver);
    return function;
}

bool gda_gpu_needs_flush(int index)
{
    int ordering = cudaGPUDirectRDMAWritesOrderingNone;

    if (cudaDeviceGetAttribute(&ordering, cudaDevAttrGPUDirectRDMAWritesOrdering, index) !=
        cudaSuccess)
        (void)cudaGetLastError();
    return ordering < cudaGPUDirectRDMAWritesOrderingOwner;
}

bool gda_gpu_loads_lazily(void)
{
    CUresult (*get_mode)(int *mode) = find("cuModuleGetLoadingMode");
    int mode;

    return get_mode && get_mode(&mode) == CUDA_SUCCESS && mode == LAZY_LOADING;
}

/* Otherwise cudaMemcpy may return before its bytes are where a NIC would read them. */
void gda_gpu_prepare_memory(void *base)
{
    __typeof__(&cuPointerSetAttribute) set = find("cuPointerSetAttribute");

    if (set)
        set(&(unsigned){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (uintptr_t)base);
}

size_t gda_gpu_offset_of(void *address)
{
    __typeof__(&cuMemGetAddressRange) range = find("cuMemGetAddressRange_v2");
    CUdeviceptr start;
    size_t bytes;

    if (!range || range(&start, &bytes, (uintptr_t)address) != CUDA_SUCCESS)
        return 0;
    return (uintptr_t)address - start;
}

/* The dmabuf covers just the range, which must be whole pages of the host. */
gda_status gda_gpu_export_dmabuf(void *base, size_t bytes, struct gda_dmabuf *dmabuf)
{
    CUresult (*get_handle)(void *handle, CUdeviceptr start, size_t bytes, int type,
                           unsigned long long flags) = find("cuMemGetHandleForAddressRange");
    size_t page = (size_t)getpagesize();
    CUresult result;

    if (!get_handle)
        return gda_fail(GDA_ERR_UNSUPPORTED, "the driver is older than CUDA 11.7");
    dmabuf->offset = (uintptr_t)base % page;
    result = get_handle(&dmabuf->fd, (uintptr_t)base - dmabuf->offset,
                        (dmabuf->offset + bytes + page - 1) / page * page, DMABUF_HANDLE, 0);
    if (result == CUDA_SUCCESS)
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "the driver exports none (CUDA error %d; it takes the open kernel module)",
                    result);
}

/* The I/O flag is refused for a page that is ordinary memory, as in a paravirtual NIC. */
gda_status gda_gpu_map_io(void *page, size_t bytes, void **mapped)
{
    if (cudaHostRegister(page, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped) ==
        cudaSuccess) {
        if (cudaHostGetDevicePointer(mapped, page, 0) == cudaSuccess)
            return GDA_OK;
        (void)cudaHostUnregister(page);
    }
    (void)cudaGetLastError();
    return gda_fail(
        GDA_ERR_DEVICE,
        "%s. Load the nvidia module with NVreg_RegistryDwords=\"PeerMappingOverride=1;\"",
        gda_last_error());
}

/* The runtime made every mapping. */
bool gda_gpu_unmap_io(void *page)
{
    (void)page;
    return false;
}
