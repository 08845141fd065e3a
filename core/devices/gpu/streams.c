/* Streams, events and launches: each is one call of the runtime, on the thread's current GPU. */
#include "streams.h"

#include "calls.h"

static gda_status synchronize(void)
{
    return gda_gpu_check(GPU(DeviceSynchronize)(), "DeviceSynchronize");
}

static gda_status stream_create(gda_stream *stream)
{
    return CALL(StreamCreateWithFlags, (GPU(Stream_t) *)stream, GPU(StreamNonBlocking));
}

static gda_status stream_destroy(gda_stream stream)
{
    return CALL(StreamDestroy, stream);
}

static gda_status stream_is_capturing(gda_stream stream, bool *is_capturing)
{
    enum GPU(StreamCaptureStatus) capture = GPU(StreamCaptureStatusNone);
    gda_status status = CALL(StreamIsCapturing, stream, &capture);

    *is_capturing = capture != GPU(StreamCaptureStatusNone);
    return status;
}

static gda_status stream_wait_event(gda_stream stream, gda_event event)
{
    return CALL(StreamWaitEvent, stream, event, 0);
}

static gda_status memcpy_async(void *to, const void *from, size_t bytes, gda_stream stream)
{
    return CALL(MemcpyAsync, to, from, bytes, GPU(MemcpyDefault), stream);
}

static gda_status memset_async(void *to, int byte, size_t bytes, gda_stream stream)
{
    return CALL(MemsetAsync, to, byte, bytes, stream);
}

static gda_status launch(const struct gda_kernel *kernel, const struct gda_launch *shape,
                         const void *argument)
{
    const char *error = kernel->launch(shape, argument);

    if (!error)
        return GDA_OK;
    return gda_fail(GDA_ERR_DEVICE, "the kernel %s cannot run as %u groups of %u threads: %s",
                    kernel->name, shape->groups, shape->group_size, error);
}

static gda_status event_create(gda_event *event)
{
    return CALL(EventCreate, (GPU(Event_t) *)event);
}

static gda_status event_destroy(gda_event event)
{
    return CALL(EventDestroy, event);
}

static gda_status event_record(gda_event event, gda_stream stream)
{
    return CALL(EventRecord, event, stream);
}

static gda_status event_synchronize(gda_event event)
{
    return CALL(EventSynchronize, event);
}

static gda_status event_elapsed_ms(gda_event start, gda_event stop, float *milliseconds)
{
    return CALL(EventElapsedTime, milliseconds, start, stop);
}

void gda_gpu_fill_stream_calls(struct gda_device *device)
{
    device->synchronize = synchronize;
    device->stream_create = stream_create;
    device->stream_destroy = stream_destroy;
    device->stream_synchronize = gda_gpu_wait;
    device->stream_query = gda_gpu_query;
    device->stream_is_capturing = stream_is_capturing;
    device->stream_wait_event = stream_wait_event;
    device->memcpy_async = memcpy_async;
    device->memset_async = memset_async;
    device->launch = launch;
    device->event_create = event_create;
    device->event_destroy = event_destroy;
    device->event_record = event_record;
    device->event_synchronize = event_synchronize;
    device->event_query = gda_gpu_query_event;
    device->event_elapsed_ms = event_elapsed_ms;
}

gda_status gda_gpu_create_urgent_stream(gda_stream *stream)
{
    int lowest = 0, highest = 0;
    gda_status status = CALL(DeviceGetStreamPriorityRange, &lowest, &highest);

    if (status != GDA_OK)
        return status;
    return CALL(StreamCreateWithPriority, (GPU(Stream_t) *)stream, GPU(StreamNonBlocking), highest);
}
