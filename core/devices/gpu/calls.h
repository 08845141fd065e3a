/*
 * Guarded calls into the GPU runtime. The library's threads may still be making calls when the
 * program exits and the runtime frees its state. So calls are counted, and an exit handler refuses
 * new ones and waits briefly for the rest. TRY gives the runtime's error code, and CALL a status
 * with a message.
 */
#ifndef CORE_DEVICES_GPU_CALLS_H
#define CORE_DEVICES_GPU_CALLS_H

#include "runtime.h"

/* From then on, TRY fails once the process has begun to exit. Call it after the runtime is up. */
void gda_gpu_guard_exit(void);

bool gda_gpu_begin_call(void);
GPU(Error_t) gda_gpu_end_call(GPU(Error_t) error);
gda_status gda_gpu_check(GPU(Error_t) error, const char *call);

#define TRY(call) gda_gpu_end_call(gda_gpu_begin_call() ? (call) : GPU(ErrorUnknown))
#define CALL(name, ...) gda_gpu_check(TRY(GPU(name)(__VA_ARGS__)), #name)

/* Synchronize and query without invalidating a graph capture on any thread. */
gda_status gda_gpu_wait(gda_stream stream);
gda_status gda_gpu_query(gda_stream stream);
gda_status gda_gpu_query_event(gda_event event);

#endif
