/* The cpu device's streams and events, as struct gda_device describes them. */
#ifndef CORE_DEVICES_CPU_STREAMS_H
#define CORE_DEVICES_CPU_STREAMS_H

#include "group.h"

gda_status gda_cpu_synchronize(void);
gda_status gda_cpu_stream_create(gda_stream *stream);
gda_status gda_cpu_stream_destroy(gda_stream stream);
gda_status gda_cpu_stream_synchronize(gda_stream stream);
gda_status gda_cpu_stream_query(gda_stream stream);
gda_status gda_cpu_stream_is_capturing(gda_stream stream, bool *is_capturing);
gda_status gda_cpu_stream_wait_event(gda_stream stream, gda_event event);
gda_status gda_cpu_memcpy_async(void *to, const void *from, size_t bytes, gda_stream stream);
gda_status gda_cpu_memset_async(void *to, int byte, size_t bytes, gda_stream stream);
gda_status gda_cpu_launch(const struct gda_kernel *kernel, const struct gda_launch *launch,
                          const void *argument);
gda_status gda_cpu_event_create(gda_event *event);
gda_status gda_cpu_event_destroy(gda_event event);
gda_status gda_cpu_event_record(gda_event event, gda_stream stream);
gda_status gda_cpu_event_synchronize(gda_event event);
gda_status gda_cpu_event_query(gda_event event);
gda_status gda_cpu_event_elapsed_ms(gda_event start, gda_event stop, float *milliseconds);

/* For the workers: a work-group that may start. */
struct gda_cpu_task {
    const struct gda_cpu_grid *grid;
    unsigned group;
    const _Atomic bool *cancelled; /* another group of its grid has failed */
};

/* How busy a worker is, which decides what it takes. */
enum gda_worker_load {
    GDA_IDLE,     /* wait for a task */
    GDA_HAS_ROOM, /* take one if there is one */
    GDA_FULL,     /* take one only if its whole grid must run at once */
};

bool gda_cpu_take_task(enum gda_worker_load load, struct gda_cpu_task *task);

/* `error` is null unless the group failed. */
void gda_cpu_finish_task(const struct gda_cpu_task *task, const char *error);

gda_status gda_cpu_start_workers(const struct gda_settings *settings);

#endif
