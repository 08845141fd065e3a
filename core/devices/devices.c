#include "devices.h"

#include "modules.h"
#include "util/log.h"
#include "util/settings.h"
#include <gdashmem/provider.h>

const char *const gda_device_names[] = {"cpu", "hip", "cuda"};
const struct gda_device *_Atomic gda_host_gpu;
bool gda_host_has_gpu;

static _Atomic gda_device_kind process_kind = GDA_DEVICE_KINDS;

static gda_status load_driver(gda_device_kind kind, const struct gda_device_driver **driver)
{
    static const void *_Atomic loaded[GDA_DEVICE_KINDS];
    const void *table = loaded[kind];
    gda_status status =
        table ? GDA_OK
              : gda_plugin_load("device", gda_device_names[kind], "gda_device_driver", &table);

    if (status == GDA_OK)
        loaded[kind] = *driver = table;
    return status;
}

static gda_status count_devices(gda_device_kind kind, int *count)
{
    const struct gda_device_driver *driver = NULL;
    gda_status status = kind == GDA_DEVICE_CPU ? GDA_OK : load_driver(kind, &driver);

    *count = status == GDA_OK;
    return driver ? driver->count(count) : status;
}

gda_status gda_device_open_kind(gda_device_kind kind, const struct gda_device **device)
{
    const struct gda_device_driver *driver = NULL;
    gda_status status = kind == GDA_DEVICE_CPU ? GDA_OK : load_driver(kind, &driver);

    *device = &gda_cpu_device;
    return driver ? driver->open_current(device) : status;
}

static gda_status choose_kind(const struct gda_settings *settings, gda_device_kind *kind)
{
    gda_device_kind compiled = gda_modules_device();
    int count;

    *kind = settings->device == GDA_DEVICE_AUTO ? compiled : (gda_device_kind)settings->device;
    if (compiled != GDA_DEVICE_KINDS && compiled != GDA_DEVICE_CPU && *kind != compiled)
        return gda_fail(GDA_ERR_INVALID,
                        "ROCSHMEM_DEVICE is %s, but this program's kernels were compiled for %s. "
                        "Unset it, or compile them for %s",
                        gda_device_names[*kind], gda_device_names[compiled],
                        gda_device_names[*kind]);
    if (*kind == GDA_DEVICE_KINDS)
        for (*kind = GDA_DEVICE_KINDS - 1; count_devices(*kind, &count) != GDA_OK;)
            --*kind;
    process_kind = *kind;
    return GDA_OK;
}

static gda_status use(gda_device_kind kind, const struct gda_device **device)
{
    gda_status status = gda_device_open_kind(kind, device);

    if (status == GDA_OK && kind != GDA_DEVICE_CPU && gda_host_gpu != *device) {
        gda_host_gpu = *device;
        gda_host_has_gpu = true;
    }
    return status;
}

gda_status gda_device_open(const struct gda_settings *settings, const struct gda_device **device)
{
    gda_device_kind kind;
    gda_status status = choose_kind(settings, &kind);

    return status == GDA_OK ? use(kind, device) : status;
}

static gda_status current_kind(gda_device_kind *kind)
{
    struct gda_settings settings;
    gda_status status;

    *kind = process_kind;
    if (*kind != GDA_DEVICE_KINDS)
        return GDA_OK;
    status = gda_settings_load(&settings);
    return status == GDA_OK ? choose_kind(&settings, kind) : status;
}

gda_status gda_device_current(const struct gda_device **device)
{
    gda_device_kind kind;
    gda_status status = current_kind(&kind);

    return status == GDA_OK ? use(kind, device) : status;
}

gda_status gda_device_count(int *count)
{
    gda_device_kind kind;
    gda_status status = current_kind(&kind);

    GDA_REQUIRE(count);
    *count = 0;
    return status == GDA_OK ? count_devices(kind, count) : status;
}

gda_status gda_device_select(int index)
{
    const struct gda_device_driver *driver = NULL;
    int count;
    gda_status status = gda_device_count(&count);

    if (status == GDA_OK && (index < 0 || index >= count))
        return gda_fail(GDA_ERR_INVALID, "there is no device %d. Use 0 to %d", index, count - 1);
    if (status == GDA_OK && process_kind != GDA_DEVICE_CPU)
        status = load_driver(process_kind, &driver);
    return driver ? driver->select(index) : status;
}
