/* HIP's streams and devices. Work runs at once, unless it would be stuck behind a kernel. */
#include "stand_in.h"

#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <string.h>

enum {
    LARGEST_KERNEL_COPY = 16 << 10, /* GPU_FORCE_BLIT_COPY_SIZE */
    HIGHEST_PRIORITY = -1,
    LOWEST_PRIORITY = 1,
};

static char ordinary_stream, urgent_stream;
static _Atomic bool gpu_is_full;

void stand_in_fill_gpu(bool is_full)
{
    gpu_is_full = is_full;
}

/* A small copy is a kernel. A large one is not, but still starts from its stream's hardware queue.
 */
STAND_IN hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                                   hipStream_t stream)
{
    INSIST(stream && kind == hipMemcpyDefault);
    INSIST(!gpu_is_full || (bytes > LARGEST_KERNEL_COPY && stream == (hipStream_t)&urgent_stream));
    memcpy(stand_in_reach(to, bytes), stand_in_reach(from, bytes), bytes);
    return hipSuccess;
}

STAND_IN hipError_t hipMemsetAsync(void *to, int byte, size_t bytes, hipStream_t stream)
{
    INSIST(stream == (hipStream_t)&urgent_stream && stand_in_origin(to) == IN_THIS_GPU &&
           !gpu_is_full);
    memset(stand_in_reach(to, bytes), byte, bytes);
    return hipSuccess;
}

STAND_IN hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags)
{
    INSIST(flags == hipStreamNonBlocking);
    *stream = (hipStream_t)&ordinary_stream;
    return hipSuccess;
}

STAND_IN hipError_t hipDeviceGetStreamPriorityRange(int *lowest, int *highest)
{
    *lowest = LOWEST_PRIORITY;
    *highest = HIGHEST_PRIORITY;
    return hipSuccess;
}

STAND_IN hipError_t hipStreamCreateWithPriority(hipStream_t *stream, unsigned flags, int priority)
{
    INSIST(flags == hipStreamNonBlocking);
    *stream = (hipStream_t)(priority == HIGHEST_PRIORITY ? &urgent_stream : &ordinary_stream);
    return hipSuccess;
}

STAND_IN hipError_t hipStreamSynchronize(hipStream_t stream)
{
    INSIST(!gpu_is_full || stream == (hipStream_t)&urgent_stream);
    return hipSuccess;
}

STAND_IN hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode)
{
    static _Thread_local hipStreamCaptureMode current = hipStreamCaptureModeGlobal;
    hipStreamCaptureMode previous = current;

    current = *mode;
    *mode = previous;
    INSIST(current != previous);
    return hipSuccess;
}

STAND_IN hipError_t hipGetDeviceCount(int *count)
{
    *count = 1;
    return hipSuccess;
}

STAND_IN hipError_t hipGetDevice(int *index)
{
    *index = 0;
    return hipSuccess;
}

STAND_IN hipError_t hipSetDevice(int index)
{
    INSIST(index == 0);
    return hipSuccess;
}

STAND_IN hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int index)
{
    *properties = (hipDeviceProp_t){.name = "stand-in"};
    return hipSetDevice(index);
}

STAND_IN hipError_t hipDeviceGetPCIBusId(char *address, int size, int index)
{
    snprintf(address, (size_t)size, "%s", stand_in_gpu_address());
    return hipSetDevice(index);
}

STAND_IN hipError_t hipGetLastError(void)
{
    return hipSuccess;
}

STAND_IN const char *hipGetErrorString(hipError_t error)
{
    return error == hipErrorInvalidValue ? "invalid argument" : "another error";
}

/* Every launch starts with this call, and the stand-in refuses it. */
STAND_IN hipError_t __hipPushCallConfiguration(dim3 grid, dim3 group, size_t shared_bytes,
                                               hipStream_t stream)
{
    INSIST(grid.x && group.x && !shared_bytes && stream);
    return hipErrorNotSupported;
}
