#include "calls.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LAST_CALLS_MS = 200, /* the wait at exit is bounded: a call may be stuck behind a kernel */
};

static _Atomic unsigned calls_under_way;
static _Atomic bool is_exiting;

/* The runtime's own exit handler comes next, and frees what a call on another thread would use. */
static void refuse_further_calls(void)
{
    is_exiting = true;
    for (int waited = 0; calls_under_way && waited < LAST_CALLS_MS; waited++)
        usleep(1000);
}

static void register_handler(void)
{
    atexit(refuse_further_calls);
}

void gda_gpu_guard_exit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, register_handler);
}

bool gda_gpu_begin_call(void)
{
    calls_under_way++;
    return !is_exiting;
}

GPU(Error_t) gda_gpu_end_call(GPU(Error_t) error)
{
    calls_under_way--;
    return error;
}

gda_status gda_gpu_check(GPU(Error_t) error, const char *call)
{
    if (error == GPU(Success))
        return GDA_OK;
    if (is_exiting)
        return gda_fail(GDA_ERR_DEVICE, "the " GPU_NAME " runtime is shutting down. Call finalize "
                                        "before the program exits");
    (void)TRY(GPU(GetLastError)());
    return gda_fail(GDA_ERR_DEVICE, GPU_NAME "%s failed (%s)", call, GPU(GetErrorString)(error));
}

enum look {
    SYNCHRONIZE_STREAM,
    QUERY_STREAM,
    QUERY_EVENT,
};

/* In the default capture mode, these calls would invalidate every capture in progress. */
static GPU(Error_t) look_at(void *handle, enum look look)
{
    enum GPU(StreamCaptureMode) mode = GPU(StreamCaptureModeRelaxed);
    GPU(Error_t) error;

    (void)GPU(ThreadExchangeStreamCaptureMode)(&mode);
    error = look == SYNCHRONIZE_STREAM ? GPU(StreamSynchronize)(handle)
            : look == QUERY_STREAM     ? GPU(StreamQuery)(handle)
                                       : GPU(EventQuery)(handle);
    (void)GPU(ThreadExchangeStreamCaptureMode)(&mode);
    return error;
}

gda_status gda_gpu_wait(gda_stream stream)
{
    return gda_gpu_check(TRY(look_at(stream, SYNCHRONIZE_STREAM)), "StreamSynchronize");
}

gda_status gda_gpu_query(gda_stream stream)
{
    GPU(Error_t) error = TRY(look_at(stream, QUERY_STREAM));

    return error == GPU(ErrorNotReady) ? GDA_AGAIN : gda_gpu_check(error, "StreamQuery");
}

gda_status gda_gpu_query_event(gda_event event)
{
    GPU(Error_t) error = TRY(look_at(event, QUERY_EVENT));

    return error == GPU(ErrorNotReady) ? GDA_AGAIN : gda_gpu_check(error, "EventQuery");
}
