/*
 * One kernel source for the cpu, hip and cuda devices. Compile it as C, HIP or CUDA.
 *
 *     struct fill_args { int *out; };
 *
 *     GDA_KERNEL(fill, struct fill_args, args)
 *     {
 *         args.out[gda_global_id()] = 1;
 *     }
 *
 *     gda_launch(&fill, gda_grid(4, 256), &args);
 *
 * Mark the functions that a kernel calls with GDA_FN. Ids, barriers and lane exchange come from
 * <gdashmem/platform.h>. The host calls here need no world.
 */
#ifndef GDASHMEM_KERNEL_H
#define GDASHMEM_KERNEL_H

#include <gdashmem/module.h>
#include <gdashmem/platform.h>

/* On a GPU these are the runtime's own handles. Null is the default stream. */
typedef void *gda_stream;
typedef void *gda_event;

struct gda_launch {
    unsigned groups, group_size;
    size_t shared_bytes; /* for gda_dynamic_shared() */
    gda_stream stream;
    bool cooperative; /* all groups run at once, or the launch fails */
};

/* State for gda_sync_grid: zeroed device memory, used by one kernel at a time. */
struct gda_grid_barrier {
    uint64_t arrivals;
};

struct gda_kernel {
    const char *name;
    gda_device_kind device;
    size_t argument_bytes;
    void (*run)(const void *argument); /* cpu: the body, for one lane */
    const char *(*launch)(const struct gda_launch *launch, const void *argument); /* GPU */
    int (*registers)(void); /* GPU: how many each thread takes */
};

/* The device that this process uses: "cpu", "hip" or "cuda". Null if it cannot be opened. */
GDA_EXPORT const char *gda_device_name(void);
GDA_EXPORT gda_status gda_device_count(int *count);
GDA_EXPORT gda_status gda_device_select(int index);
GDA_EXPORT gda_status gda_device_synchronize(void);

/* Zeroed device memory that is not symmetric. */
GDA_EXPORT gda_status gda_device_malloc(size_t bytes, void **block);
GDA_EXPORT gda_status gda_device_free(void *block);

/* These two wait for the default stream, and have finished when they return. */
GDA_EXPORT gda_status gda_memcpy(void *to, const void *from, size_t bytes);
GDA_EXPORT gda_status gda_memset(void *to, int byte, size_t bytes);

/* Streams run in order, and apart from each other. After a failed command a stream stays failed. */
GDA_EXPORT gda_status gda_stream_create(gda_stream *stream);
GDA_EXPORT gda_status gda_stream_destroy(gda_stream stream);
GDA_EXPORT gda_status gda_stream_synchronize(gda_stream stream);
GDA_EXPORT gda_status gda_stream_query(gda_stream stream); /* GDA_AGAIN while it is busy */
GDA_EXPORT gda_status gda_stream_is_capturing(gda_stream stream, bool *is_capturing); /* a graph */
GDA_EXPORT gda_status gda_memcpy_async(void *to, const void *from, size_t bytes, gda_stream stream);
GDA_EXPORT gda_status gda_memset_async(void *to, int byte, size_t bytes, gda_stream stream);

/* The argument is copied before this returns. */
#if !GDA_RTC
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow" /* g++: the structure has the same name */
GDA_EXPORT gda_status gda_launch(const struct gda_kernel *kernel, struct gda_launch launch,
                                 const void *argument);
#pragma GCC diagnostic pop
#endif

/* A wait refers to the last record before it was queued. With none, it does not wait. */
GDA_EXPORT gda_status gda_event_create(gda_event *event);
GDA_EXPORT gda_status gda_event_destroy(gda_event event);
GDA_EXPORT gda_status gda_event_record(gda_event event, gda_stream stream);
GDA_EXPORT gda_status gda_event_synchronize(gda_event event);
GDA_EXPORT gda_status gda_event_query(gda_event event); /* GDA_AGAIN until it is reached */
GDA_EXPORT gda_status gda_event_elapsed_ms(gda_event start, gda_event stop, float *milliseconds);
GDA_EXPORT gda_status gda_stream_wait_event(gda_stream stream, gda_event event);

GDA_SHARED_FN struct gda_launch gda_grid(unsigned groups, unsigned group_size)
{
    struct gda_launch launch = {groups, group_size, 0, NULL, false};

    return launch;
}

GDA_FN size_t gda_global_id(void)
{
    return (size_t)gda_group_id() * gda_group_size() + gda_thread_id();
}

GDA_FN size_t gda_global_size(void)
{
    return (size_t)gda_group_count() * gda_group_size();
}

/* A barrier among all threads of a cooperative launch. Launches that share it must be equal. */
GDA_FN void gda_sync_grid(struct gda_grid_barrier *barrier)
{
    gda_sync_group();
    if (gda_thread_id() == 0) {
        uint64_t groups = gda_group_count(), full;

        gda_release_device();
        full = (gda_fetch_add(&barrier->arrivals, 1) / groups + 1) * groups;
        for (unsigned spins = 0; gda_load(&barrier->arrivals) < full; spins++)
            gda_relax(spins);
        gda_acquire_device();
    }
    gda_sync_group();
}

/*
 * GDA_KERNEL(name, type, argument)  defines a kernel, and `name` as its struct gda_kernel
 * GDA_BOUNDED_KERNEL(name, threads, type, argument)
 *                                   the same, with few enough registers for groups of `threads`
 * GDA_GROUP_MEMORY(type, name)      declares `type *name`, shared by the work-group, not zeroed
 * gda_dynamic_shared()              the launch's `shared_bytes`, aligned to 16
 */
#if GDA_GPU_COMPILER
#include <gdashmem/platform/gpu_kernel.h>
#else
#include <gdashmem/platform/cpu_kernel.h>
#endif

#endif
