/* vendor.h for NVIDIA GPUs, mostly through CUDA's driver API. */
#include "calls.h"
#include "nvml.h"
#include "streams.h"
#include "vendor.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>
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

/* Under MPS the runtime lists only the share that this process may use. */
unsigned gda_gpu_compute_units(unsigned listed)
{
    const char *share = getenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
    double percent = share ? strtod(share, NULL) : 100;

    return percent >= 1 && percent < 100 ? (unsigned)(listed * 100 / percent) : listed;
}

/* Otherwise cudaMemcpy may return before its bytes are where a NIC would read them. */
void gda_gpu_prepare_memory(void *base)
{
    __typeof__(&cuPointerSetAttribute) set = find("cuPointerSetAttribute");

    if (set)
        set(&(unsigned){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (uintptr_t)base);
}

size_t gda_gpu_offset_of(void *address, size_t *bytes)
{
    __typeof__(&cuMemGetAddressRange) range = find("cuMemGetAddressRange_v2");
    CUdeviceptr start;

    if (range && range(&start, bytes, (uintptr_t)address) == CUDA_SUCCESS)
        return (uintptr_t)address - start;
    return *bytes = 0;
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

/* gda_gpu_map_io used the runtime, so the caller's cudaHostUnregister undoes it. */
bool gda_gpu_unmap_io(void *page)
{
    (void)page;
    return false;
}

/* CUDA gives every copy between pinned memory and a GPU to a copy engine, so a stream will do. */
gda_status gda_gpu_dma_open(const struct gda_device *device, gda_stream spare,
                            struct gda_dma **opened)
{
    gda_status status = spare ? GDA_OK : gda_gpu_create_urgent_stream(&spare);

    (void)device;
    *opened = spare;
    return status;
}

gda_status gda_gpu_dma_copy(struct gda_dma *dma, void *to, const void *from, size_t bytes,
                            bool to_gpu)
{
    (void)to_gpu;
    return CALL(MemcpyAsync, to, from, bytes, cudaMemcpyDefault, (cudaStream_t)dma);
}

gda_status gda_gpu_dma_poll(struct gda_dma *dma, bool waits)
{
    return waits ? gda_gpu_wait(dma) : gda_gpu_query(dma);
}

void gda_gpu_dma_close(struct gda_dma *dma)
{
    CALL(StreamDestroy, (cudaStream_t)dma);
}

/* Launchers often show each PE only its own GPU. */
static gda_status check_hidden_gpu(const struct gda_device *device, const char *peer)
{
    bool is_native;
    gda_status status = gda_nvml_link_has_atomics(device->pci_address, peer, &is_native);

    return status != GDA_OK || is_native ? status : gda_gpu_refuse_atomics(device, peer, false);
}

/* One GPU's atomics are atomic among themselves on any memory, whatever the link can carry. */
gda_status gda_gpu_check_atomics(const struct gda_device *device, const char *peer, bool in_host)
{
    int mine = 0, theirs = 0, is_native = 0;
    gda_status status;

    if (strcmp(peer, device->pci_address) == 0)
        return GDA_OK;
    status = CALL(DeviceGetByPCIBusId, &mine, device->pci_address);
    if (status == GDA_OK && !in_host && CALL(DeviceGetByPCIBusId, &theirs, peer) != GDA_OK)
        return check_hidden_gpu(device, peer);
    if (status == GDA_OK && in_host)
        status = CALL(DeviceGetAttribute, &is_native, cudaDevAttrHostNativeAtomicSupported, mine);
    else if (status == GDA_OK)
        status = CALL(DeviceGetP2PAttribute, &is_native, cudaDevP2PAttrNativeAtomicSupported, mine,
                      theirs);
    return status != GDA_OK || is_native ? status : gda_gpu_refuse_atomics(device, peer, in_host);
}
