/* The host calls of <gdashmem/kernel.h>, each passed on to the process's device. */
#include "devices.h"
#include "modules.h"
#include "preinit_guard.h"
#include "util/log.h"

enum {
    MAX_GROUP_SIZE = 1024,
};

/* `null` names an argument that is a null pointer and must not be, or is null itself. */
#define FORWARD(name, member, parameters, arguments, null)                                         \
    gda_status name parameters                                                                     \
    {                                                                                              \
        const struct gda_device *device;                                                           \
        const char *missing = null;                                                                \
        gda_status status =                                                                        \
            missing ? gda_null_argument(#name, missing) : gda_device_current(&device);             \
                                                                                                   \
        return status == GDA_OK ? device->member arguments : status;                               \
    }

static const char *null_buffer(const void *to, const void *from, size_t bytes)
{
    return !bytes ? NULL : !to ? "to" : !from ? "from" : NULL;
}

// clang-format off
FORWARD(gda_device_synchronize, synchronize, (void), (), NULL)
FORWARD(gda_stream_create, stream_create, (gda_stream *stream), (stream), stream ? NULL : "stream")
FORWARD(gda_stream_destroy, stream_destroy, (gda_stream stream), (stream), NULL)
FORWARD(gda_stream_synchronize, stream_synchronize, (gda_stream stream), (stream), NULL)
FORWARD(gda_stream_query, stream_query, (gda_stream stream), (stream), NULL)
FORWARD(gda_stream_is_capturing, stream_is_capturing, (gda_stream stream, bool *is_capturing),
        (stream, is_capturing), is_capturing ? NULL : "is_capturing")
FORWARD(gda_stream_wait_event, stream_wait_event, (gda_stream stream, gda_event event),
        (stream, event), NULL)
FORWARD(gda_memcpy_async, memcpy_async,
        (void *to, const void *from, size_t bytes, gda_stream stream), (to, from, bytes, stream),
        null_buffer(to, from, bytes))
FORWARD(gda_memset_async, memset_async, (void *to, int byte, size_t bytes, gda_stream stream),
        (to, byte, bytes, stream), null_buffer(to, to, bytes))
FORWARD(gda_event_create, event_create, (gda_event *event), (event), event ? NULL : "event")
FORWARD(gda_event_destroy, event_destroy, (gda_event event), (event), NULL)
FORWARD(gda_event_record, event_record, (gda_event event, gda_stream stream), (event, stream), NULL)
FORWARD(gda_event_synchronize, event_synchronize, (gda_event event), (event), NULL)
FORWARD(gda_event_query, event_query, (gda_event event), (event), NULL)
FORWARD(gda_event_elapsed_ms, event_elapsed_ms,
        (gda_event start, gda_event stop, float *milliseconds), (start, stop, milliseconds),
        milliseconds ? NULL : "milliseconds")
// clang-format on

const char *gda_device_name(void)
{
    const struct gda_device *device;

    return gda_device_current(&device) == GDA_OK ? device->name : NULL;
}

gda_status gda_device_malloc(size_t bytes, void **block)
{
    const struct gda_device *device;
    gda_status status = gda_device_current(&device);

    GDA_REQUIRE(block);
    *block = NULL;
    if (status != GDA_OK || !bytes)
        return status;
    return device->allocate(device, bytes, GDA_MEMORY_PRIVATE, block);
}

gda_status gda_device_free(void *block)
{
    const struct gda_device *device;
    gda_status status = gda_device_current(&device);

    if (status == GDA_OK && block)
        device->release(device, block);
    return status;
}

gda_status gda_memcpy(void *to, const void *from, size_t bytes)
{
    const char *missing = null_buffer(to, from, bytes);
    gda_status status =
        missing ? gda_null_argument(__func__, missing) : gda_stream_synchronize(NULL);

    return status == GDA_OK && bytes ? gda_data_copy(to, from, bytes, 0, 1) : status;
}

gda_status gda_memset(void *to, int byte, size_t bytes)
{
    gda_status status = gda_memset_async(to, byte, bytes, NULL);

    return status == GDA_OK ? gda_stream_synchronize(NULL) : status;
}

gda_status gda_launch(const struct gda_kernel *kernel, struct gda_launch launch,
                      const void *argument)
{
    const struct gda_device *device;
    gda_status status = gda_device_current(&device);

    if (status == GDA_OK)
        status = gda_preinit_guard_start(device);
    if (status == GDA_OK && gda_modules_are_stale)
        status = gda_sync_modules();
    if (status != GDA_OK)
        return status;
    if (!kernel || !argument)
        return gda_fail(GDA_ERR_INVALID, "gda_launch was given a null pointer. Pass a kernel that "
                                         "GDA_KERNEL defined, and its argument");
    GDA_LOG_CALL("launch(%s, %u groups of %u, stream %p)", kernel->name, launch.groups,
                 launch.group_size, launch.stream);
    if (kernel->device != device->kind)
        return gda_fail(GDA_ERR_INVALID,
                        "the kernel %s was compiled for %s, but the device is %s. Compile it for "
                        "that device, or set ROCSHMEM_DEVICE",
                        kernel->name, gda_device_names[kernel->device], device->name);
    if (!launch.groups || !launch.group_size || launch.group_size > MAX_GROUP_SIZE)
        return gda_fail(GDA_ERR_INVALID,
                        "the kernel %s cannot run as %u groups of %u threads. Use at least one "
                        "group, of 1 to %d threads",
                        kernel->name, launch.groups, launch.group_size, MAX_GROUP_SIZE);
    return device->launch(kernel, &launch, argument);
}
