/* Copies and fills on a stream, which are kernels of one thread. */
#include "streams.h"

#include <string.h>

struct transfer {
    void *to;
    const void *from;
    int byte;
    size_t bytes;
};

static void run_transfer(const void *argument)
{
    const struct transfer *transfer = argument;

    if (transfer->from)
        memmove(transfer->to, transfer->from, transfer->bytes);
    else
        memset(transfer->to, transfer->byte, transfer->bytes);
}

static gda_status launch_transfer(struct transfer transfer, gda_stream stream)
{
    static const struct gda_kernel kernel = {"copy",       GDA_DEVICE_CPU, sizeof(transfer),
                                             run_transfer, NULL,           NULL};

    return transfer.bytes
               ? gda_cpu_launch(&kernel, &(struct gda_launch){1, 1, 0, stream, false}, &transfer)
               : GDA_OK;
}

gda_status gda_cpu_memcpy_async(void *to, const void *from, size_t bytes, gda_stream stream)
{
    return launch_transfer((struct transfer){to, from, 0, bytes}, stream);
}

gda_status gda_cpu_memset_async(void *to, int byte, size_t bytes, gda_stream stream)
{
    return launch_transfer((struct transfer){to, NULL, byte, bytes}, stream);
}
