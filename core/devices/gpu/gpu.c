/*
 * The hip and cuda devices: a plug-in each, built from this one source. runtime.h gives the two
 * runtimes' calls one set of names, and vendor.h declares what each vendor does in its own way.
 */
#include "calls.h"
#include "streams.h"
#include "vendor.h"

#include <pthread.h>
#include <stdio.h>

enum {
    MAX_GPUS = 64,
    BOUNCE_BYTES = 4 << 20,
    GPU_PAGE = 2 << 20, /* a smaller allocation would share its page, and so its IPC handle */
};

struct gpu {
    struct gda_device device; /* first */
    int index;
    bool is_open;

    /* For the library's own work, which must not wait for any stream of the program. */
    pthread_mutex_t lock;
    GPU(Stream_t) stream; /* fills and atomics */
    struct gda_dma *dma;  /* copies */
    void *bounce;         /* pinned host memory, through which every copy passes */
};

static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpu gpus[MAX_GPUS];

/* Locks the GPU and makes it the thread's current one. Returns the previous one, for leave(). */
static int enter(const struct gda_device *device)
{
    struct gpu *gpu = (struct gpu *)device;
    int previous = gpu->index;

    pthread_mutex_lock(&gpu->lock);
    (void)TRY(GPU(GetDevice)(&previous));
    (void)TRY(GPU(SetDevice)(gpu->index));
    return previous;
}

/* A thread that never chose a GPU reports GPU 0. Selecting that would create a context on it. */
static gda_status leave(const struct gda_device *device, int previous, gda_status status)
{
    struct gpu *gpu = (struct gpu *)device;

    if (previous != gpu->index && (previous != 0 || gpus[0].is_open))
        (void)TRY(GPU(SetDevice)(previous));
    pthread_mutex_unlock(&gpu->lock);
    return status;
}

static gda_status finish(const struct gpu *gpu, gda_status status)
{
    return status == GDA_OK ? gda_gpu_wait(gpu->stream) : status;
}

static gda_status clear(const struct gda_device *device, void *block, size_t bytes)
{
    const struct gpu *gpu = (const struct gpu *)device;
    int previous = enter(device);

    return leave(device, previous, finish(gpu, CALL(MemsetAsync, block, 0, bytes, gpu->stream)));
}

static void release(const struct gda_device *device, void *base)
{
    (void)device;
    CALL(Free, base);
}

static gda_status allocate(const struct gda_device *device, size_t bytes, gda_memory_use use,
                           void **base)
{
    size_t whole_pages = (bytes + GPU_PAGE - 1) / GPU_PAGE * GPU_PAGE, available = 0, total = 0;
    int previous = enter(device);
    GPU(Error_t)
    error = use == GDA_MEMORY_COHERENT ? gpuMallocCoherent(base, whole_pages)
                                       : GPU(Malloc)(base, bytes);
    gda_status status = gda_gpu_check(error, "Malloc");

    if (status != GDA_OK && GPU(MemGetInfo)(&available, &total) == GPU(Success))
        status = gda_fail(GDA_ERR_NO_MEMORY, "%s; the GPU has %zu of %zu MiB free",
                          gda_last_error(), available >> 20, total >> 20);
    if (status == GDA_OK && use == GDA_MEMORY_COHERENT)
        gda_gpu_prepare_memory(*base);
    if (leave(device, previous, status) != GDA_OK)
        return status;
    status = clear(device, *base, bytes);
    if (status != GDA_OK)
        release(device, *base);
    return status;
}

static bool owns(const struct gda_device *device, const void *address)
{
    gpuPointerAttributes attributes = {0};

    (void)device;
    if (TRY(GPU(PointerGetAttributes)(&attributes, address)) == GPU(Success))
        return GPU_MEMORY_TYPE(attributes) == gpuMemoryTypeDevice;
    (void)TRY(GPU(GetLastError)());
    return false;
}

/* To or from the bounce buffer. `in_gpu` says where the other side lies. */
static gda_status copy_piece(const struct gpu *gpu, void *to, const void *from, size_t bytes,
                             bool in_gpu)
{
    gda_status status;

    if (!in_gpu) {
        memcpy(to, from, bytes);
        return GDA_OK;
    }
    status = gda_gpu_dma_copy(gpu->dma, to, from, bytes, from == gpu->bounce);
    return status == GDA_OK ? gda_gpu_dma_poll(gpu->dma, true) : status;
}

/* Always through the host: a copy within a GPU is a kernel, which a full GPU would not run. */
static gda_status copy(const struct gda_device *device, void *to, const void *from, size_t bytes)
{
    const struct gpu *gpu = (const struct gpu *)device;
    bool to_gpu = owns(device, to), from_gpu = owns(device, from);
    gda_status status = GDA_OK;
    int previous;

    if (!to_gpu && !from_gpu) {
        memmove(to, from, bytes);
        return GDA_OK;
    }
    previous = enter(device);
    for (size_t done = 0; done < bytes && status == GDA_OK; done += BOUNCE_BYTES) {
        size_t piece = bytes - done < BOUNCE_BYTES ? bytes - done : BOUNCE_BYTES;

        status = copy_piece(gpu, gpu->bounce, (const char *)from + done, piece, from_gpu);
        if (status == GDA_OK)
            status = copy_piece(gpu, (char *)to + done, gpu->bounce, piece, to_gpu);
    }
    return leave(device, previous, status);
}

static gda_status update(const struct gda_device *device, gda_update kind, void *word,
                         unsigned bytes, uint64_t operand, uint64_t compare, uint64_t *old)
{
    const struct gpu *gpu = (const struct gpu *)device;
    int previous = enter(device);
    const char *error =
        gda_gpu_launch_update(kind, word, bytes, operand, compare, gpu->bounce, gpu->stream);
    gda_status status = GDA_OK;

    if (error)
        status = gda_fail(GDA_ERR_DEVICE,
                          "the kernel for the host's atomics cannot run (%s). Build gdashmem for "
                          "this GPU's architecture",
                          error);
    status = finish(gpu, status);
    *old = *(const uint64_t *)gpu->bounce;
    return leave(device, previous, status);
}

static bool reaches_byte(const void *address)
{
    gpuPointerAttributes attributes = {0};

    if (TRY(GPU(PointerGetAttributes)(&attributes, address)) == GPU(Success))
        return attributes.devicePointer == address;
    (void)TRY(GPU(GetLastError)());
    return false;
}

static bool reaches(const struct gda_device *device, const void *base, size_t bytes)
{
    int previous = enter(device);
    bool both = reaches_byte(base) && reaches_byte((const char *)base + bytes - 1);

    leave(device, previous, GDA_OK);
    return both;
}

static bool find_allocation(const struct gda_device *device, void *address, void **base,
                            size_t *bytes)
{
    int previous = enter(device);

    *base = (char *)address - gda_gpu_offset_of(address, bytes);
    leave(device, previous, GDA_OK);
    return *bytes;
}

/* An IPC handle maps a whole allocation, of which the shared block may be a part. */
struct shared_block {
    GPU(IpcMemHandle_t) handle;
    size_t offset;
};

GDA_STATIC_ASSERT(sizeof(struct shared_block) <= sizeof(struct gda_share), "a handle does not fit");

static gda_status share(const struct gda_device *device, void *base, struct gda_share *share)
{
    int previous = enter(device);
    size_t bytes;
    struct shared_block block = {.offset = gda_gpu_offset_of(base, &bytes)};
    gda_status status = CALL(IpcGetMemHandle, &block.handle, (char *)base - block.offset);

    memcpy(share, &block, sizeof(block));
    return leave(device, previous, status);
}

static gda_status map_shared(const struct gda_device *device, const struct gda_share *share,
                             void **base)
{
    struct shared_block block;
    int previous = enter(device);
    gda_status status;

    memcpy(&block, share, sizeof(block));
    status = CALL(IpcOpenMemHandle, base, block.handle, GPU(IpcMemLazyEnablePeerAccess));
    if (status == GDA_OK)
        *base = (char *)*base + block.offset;
    else
        gda_fail(status, "%s. The GPUs must be visible to both PEs and have peer access",
                 gda_last_error());
    return leave(device, previous, status);
}

static void unmap_shared(const struct gda_device *device, void *base, size_t bytes)
{
    int previous = enter(device);

    leave(device, previous,
          CALL(IpcCloseMemHandle, (char *)base - gda_gpu_offset_of(base, &bytes)));
}

static gda_status export_dmabuf(const struct gda_device *device, void *base, size_t bytes,
                                struct gda_dmabuf *dmabuf)
{
    int previous = enter(device);

    return leave(device, previous, gda_gpu_export_dmabuf(base, bytes, dmabuf));
}

static void unmap_host(const struct gda_device *device, void *pages)
{
    (void)device;
    if (!gda_gpu_unmap_io(pages))
        CALL(HostUnregister, pages);
}

static gda_status map_host(const struct gda_device *device, void *pages, size_t bytes, bool io,
                           void **mapped)
{
    const unsigned flags = GPU(HostRegisterPortable) | GPU(HostRegisterMapped);
    int previous = enter(device);
    gda_status status = CALL(HostRegister, pages, bytes, flags | io * gpuHostRegisterIo);

    if (status == GDA_OK) {
        status = CALL(HostGetDevicePointer, mapped, pages, 0);
        if (status != GDA_OK)
            (void)TRY(GPU(HostUnregister)(pages));
    }
    if (status != GDA_OK && io)
        status = gda_gpu_map_io(pages, bytes, mapped);
    return leave(device, previous, status);
}

static gda_status dma_open(const struct gda_device *device, struct gda_dma **dma)
{
    int previous = enter(device);

    return leave(device, previous, gda_gpu_dma_open(device, NULL, dma));
}

static const struct gda_device operations = {
    .kind = GPU_KIND,
    .name = GPU_NAME,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .clear = clear,
    .owns = owns,
    .update = update,
    .reaches = reaches,
    .find_allocation = find_allocation,
    .share = share,
    .map_shared = map_shared,
    .unmap_shared = unmap_shared,
    .export_dmabuf = export_dmabuf,
    .map_host = map_host,
    .unmap_host = unmap_host,
    .dma_open = dma_open,
    .dma_copy = gda_gpu_dma_copy,
    .dma_poll = gda_gpu_dma_poll,
    .dma_close = gda_gpu_dma_close,
    .check_atomics = gda_gpu_check_atomics,
};

static gda_status set_up(struct gpu *gpu, int index)
{
    struct gda_device *device = &gpu->device;
    gpuDeviceProp properties = {0};
    gda_status status = CALL(GetDeviceProperties, &properties, index);

    *device = operations;
    gda_gpu_fill_stream_calls(device);
    device->needs_flush = gda_gpu_needs_flush(index);
    gpu->index = index;
    pthread_mutex_init(&gpu->lock, NULL);
    if (status == GDA_OK)
        status = CALL(DeviceGetPCIBusId, device->pci_address, sizeof(device->pci_address), index);
    if (status == GDA_OK && !gpu->stream)
        status = gda_gpu_create_urgent_stream((gda_stream *)&gpu->stream);
    if (status == GDA_OK && !gpu->dma)
        status = gda_gpu_dma_open(device, gpu->stream, &gpu->dma);
    if (status == GDA_OK)
        status = gda_gpu_check(
            gpuHostAlloc(&gpu->bounce, BOUNCE_BYTES + sizeof(uint32_t), gpuHostAllocMapped),
            "HostAlloc");
    if (status != GDA_OK)
        return status;
    device->stray_call = (uint32_t *)((char *)gpu->bounce + BOUNCE_BYTES);
    *device->stray_call = 0;
    device->compute_units = gda_gpu_compute_units((unsigned)properties.multiProcessorCount);
    device->loads_lazily = gda_gpu_loads_lazily();
    device->lacks_flush = device->kind == GDA_DEVICE_HIP || properties.major >= 9;
    snprintf(device->description, sizeof(device->description), "%.40s, %zu MiB, at %s",
             properties.name, properties.totalGlobalMem >> 20, device->pci_address);

    /* Loading a kernel can wait for those that are running, so this one is loaded now. */
    gda_gpu_launch_update(GDA_UPDATE_ADD, NULL, 0, 0, 0, NULL, gpu->stream);
    gda_gpu_guard_exit();
    gpu->is_open = true;
    return GDA_OK;
}

static gda_status count_gpus(int *count)
{
    int listed = 0;
    gda_status status = CALL(GetDeviceCount, &listed);

    *count = status == GDA_OK ? listed : 0;
    if (*count)
        return GDA_OK;
    return gda_fail(GDA_ERR_DEVICE, "no " GPU_NAME " GPU is usable: %s. " GPU_REMEDY,
                    status == GDA_OK ? "the runtime lists none" : gda_last_error());
}

static gda_status select_gpu(int index)
{
    return CALL(SetDevice, index);
}

static gda_status open_current(const struct gda_device **device)
{
    int count, index = 0;
    gda_status status = count_gpus(&count);

    if (status == GDA_OK)
        status = CALL(GetDevice, &index);
    if (status != GDA_OK)
        return status;
    if (index >= MAX_GPUS)
        return gda_fail(GDA_ERR_UNSUPPORTED, "GPU %d is beyond the first %d. Hide the others",
                        index, MAX_GPUS);
    pthread_mutex_lock(&open_lock);
    if (!gpus[index].is_open)
        status = set_up(&gpus[index], index);
    pthread_mutex_unlock(&open_lock);
    *device = &gpus[index].device;
    return status;
}

GDA_PLUGIN_EXPORT const struct gda_device_driver gda_device_driver = {
    GDA_DEVICE_ABI,
    count_gpus,
    select_gpu,
    open_current,
};
