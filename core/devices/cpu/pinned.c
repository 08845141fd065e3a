#include "devices/devices.h"
#include "memory.h"

static const struct gda_device *gpu_of(const struct gda_device *device)
{
    return ((const struct gda_pinned_device *)device)->gpu;
}

gda_status gda_pin(const struct gda_device *gpu, void *pages, size_t bytes)
{
    void *mapped;
    gda_status status = gpu->map_host(gpu, pages, bytes, false, &mapped);

    if (status != GDA_OK || mapped == pages)
        return status;
    gpu->unmap_host(gpu, pages);
    return gda_fail(GDA_ERR_UNSUPPORTED, "this GPU sees pinned memory at another address than the "
                                         "host does. Keep symmetric memory on the device");
}

static gda_status allocate(const struct gda_device *device, size_t bytes, gda_memory_use use,
                           void **base)
{
    gda_status status = gda_cpu_device.allocate(device, bytes, use, base);

    if (status == GDA_OK && (status = gda_pin(gpu_of(device), *base, bytes)) != GDA_OK)
        gda_cpu_device.release(device, *base);
    return status;
}

static void release(const struct gda_device *device, void *base)
{
    gpu_of(device)->unmap_host(gpu_of(device), base);
    gda_cpu_device.release(device, base);
}

static gda_status map_shared(const struct gda_device *device, const struct gda_share *share,
                             void **base)
{
    gda_status status = gda_cpu_device.map_shared(device, share, base);
    size_t bytes = gda_cpu_shared_bytes(share);

    if (status == GDA_OK && (status = gda_pin(gpu_of(device), *base, bytes)) != GDA_OK)
        gda_cpu_device.unmap_shared(device, *base, bytes);
    return status;
}

static void unmap_shared(const struct gda_device *device, void *base, size_t bytes)
{
    gpu_of(device)->unmap_host(gpu_of(device), base);
    gda_cpu_device.unmap_shared(device, base, bytes);
}

struct gda_pinned_device gda_pinned_device_for(const struct gda_device *gpu)
{
    struct gda_pinned_device pinned = {gda_cpu_device, gpu};

    pinned.device.name = "pinned host";
    pinned.device.allocate = allocate;
    pinned.device.release = release;
    pinned.device.map_shared = map_shared;
    pinned.device.unmap_shared = unmap_shared;
    return pinned;
}
