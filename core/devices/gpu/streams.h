#ifndef CORE_DEVICES_GPU_STREAMS_H
#define CORE_DEVICES_GPU_STREAMS_H

#include <gdashmem/device.h>

/* Sets the members of `device` that stand behind <gdashmem/kernel.h>. */
void gda_gpu_fill_stream_calls(struct gda_device *device);

/*
 * A stream of the highest priority, for the library's own work. ROCm spreads the streams of each
 * priority over four hardware queues, so an ordinary one could be stuck behind the program's
 * kernels.
 */
gda_status gda_gpu_create_urgent_stream(gda_stream *stream);

#endif
