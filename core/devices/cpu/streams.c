/*
 * The cpu device's streams and events. A stream is a FIFO of commands: a kernel launch, the record
 * of an event, or a wait for one. Only its first command can run. Streams own no thread: the
 * workers take that command's work-groups as tasks, and whoever finishes the last one retires the
 * command. After an error a stream skips its remaining kernels, and keeps the error, as a GPU's
 * does.
 */
#include "streams.h"

#include "handles.h"
#include "util/log.h"
#include "util/settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

enum {
    MAX_COOPERATIVE_THREADS = 1 << 16,
};

/* One record of an event. Waits refer to it, so recording the event again does not affect them. */
struct mark {
    unsigned references;
    bool reached;
    uint64_t time_ns;
    char error[GDA_MESSAGE_BYTES];
};

struct event {
    struct mark *latest;
};

struct command {
    struct gda_cpu_grid grid; /* first, since tasks point here; no kernel for a record or a wait */
    struct stream *stream;
    struct mark *record, *wait;
    unsigned started, running;
    STAILQ_ENTRY(command) link;
    GDA_ALIGNED(16) char argument[];
};

struct stream {
    STAILQ_HEAD(, command) commands;
    _Atomic bool failed;
    char error[GDA_MESSAGE_BYTES];
    TAILQ_ENTRY(stream) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_task = PTHREAD_COND_INITIALIZER, has_ended = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, stream) streams = TAILQ_HEAD_INITIALIZER(streams);
static _Atomic bool may_have_task; /* lets busy workers skip the lock */
static struct stream default_stream;
static struct gda_settings settings;
static bool workers_started;

static void add_stream(struct stream *stream)
{
    STAILQ_INIT(&stream->commands);
    TAILQ_INSERT_TAIL(&streams, stream, link);
}

__attribute__((constructor)) static void add_default_stream(void)
{
    add_stream(&default_stream);
}

static struct stream *stream_of(gda_stream handle)
{
    return handle ? handle : &default_stream;
}

static struct mark *ref_mark(struct mark *mark)
{
    if (mark)
        mark->references++;
    return mark;
}

static void unref_mark(struct mark *mark)
{
    if (mark && --mark->references == 0)
        free(mark);
}

static void fail_stream(struct stream *stream, const char *error)
{
    if (!stream->failed)
        snprintf(stream->error, sizeof(stream->error), "%s", error);
    stream->failed = true;
}

static gda_status status_of(const char *error)
{
    return *error ? gda_fail(GDA_ERR_DEVICE, "%s", error) : GDA_OK;
}

/* Removes the first command if it has finished, or is to be skipped. */
static bool retire(struct stream *stream)
{
    struct command *command = STAILQ_FIRST(&stream->commands);

    if (!command || command->running)
        return false;
    if (!stream->failed && (command->started < command->grid.launch.groups ||
                            (command->wait && !command->wait->reached)))
        return false;
    if (command->wait && *command->wait->error)
        fail_stream(stream, command->wait->error);
    if (command->record) {
        command->record->reached = true;
        command->record->time_ns = gda_clock_ns();
        memcpy(command->record->error, stream->error, sizeof(stream->error));
    }
    unref_mark(command->record);
    unref_mark(command->wait);
    STAILQ_REMOVE_HEAD(&stream->commands, link);
    free(command);
    return true;
}

static void advance(void)
{
    struct stream *stream;

    for (bool moved = true; moved;) {
        moved = false;
        TAILQ_FOREACH (stream, &streams, link)
            moved |= retire(stream);
    }
    may_have_task = true;
    pthread_cond_broadcast(&has_task);
    pthread_cond_broadcast(&has_ended);
}

/* Streams take turns, so that a long grid cannot starve another. */
static bool find_task(enum gda_worker_load load, struct gda_cpu_task *task)
{
    struct stream *stream;
    bool passed_over = false;

    TAILQ_FOREACH (stream, &streams, link) {
        struct command *command = STAILQ_FIRST(&stream->commands);

        if (!command || stream->failed || command->started == command->grid.launch.groups)
            continue;
        passed_over = true;
        if (load == GDA_FULL && !command->grid.launch.cooperative)
            continue;
        *task = (struct gda_cpu_task){&command->grid, command->started++, &stream->failed};
        command->running++;
        TAILQ_REMOVE(&streams, stream, link);
        TAILQ_INSERT_TAIL(&streams, stream, link);
        return true;
    }
    may_have_task = passed_over;
    return false;
}

bool gda_cpu_take_task(enum gda_worker_load load, struct gda_cpu_task *task)
{
    bool found;

    if (load != GDA_IDLE && !may_have_task)
        return false;
    pthread_mutex_lock(&lock);
    while (!(found = find_task(load, task)) && load == GDA_IDLE)
        pthread_cond_wait(&has_task, &lock);
    pthread_mutex_unlock(&lock);
    return found;
}

void gda_cpu_finish_task(const struct gda_cpu_task *task, const char *error)
{
    struct command *command = (struct command *)task->grid;

    pthread_mutex_lock(&lock);
    if (error)
        fail_stream(command->stream, error);
    if (--command->running == 0 &&
        (command->stream->failed || command->started == command->grid.launch.groups))
        advance();
    pthread_mutex_unlock(&lock);
}

/* Takes ownership of the command. The caller holds the lock. */
static void enqueue(struct command *command, gda_stream handle)
{
    command->stream = stream_of(handle);
    STAILQ_INSERT_TAIL(&command->stream->commands, command, link);
    advance();
}

static gda_status start_workers(void)
{
    gda_status status = workers_started ? GDA_OK : gda_settings_load(&settings);

    if (status == GDA_OK && !workers_started)
        status = gda_cpu_start_workers(&settings);
    workers_started = status == GDA_OK;
    return status;
}

gda_status gda_cpu_launch(const struct gda_kernel *kernel, const struct gda_launch *launch,
                          const void *argument)
{
    gda_status status = gda_handle_check(GDA_HANDLE_STREAM, launch->stream);
    struct command *command;

    if (status != GDA_OK)
        return status;
    if (launch->cooperative && launch->groups > MAX_COOPERATIVE_THREADS / launch->group_size)
        return gda_fail(GDA_ERR_TOO_LARGE,
                        "the cpu device cannot run all of the kernel %s at once. Use at most %d "
                        "threads in a cooperative launch",
                        kernel->name, MAX_COOPERATIVE_THREADS);
    command = calloc(1, sizeof(*command) + kernel->argument_bytes);
    if (!command)
        return gda_out_of_memory();
    memcpy(command->argument, argument, kernel->argument_bytes);
    command->grid = (struct gda_cpu_grid){kernel, *launch, command->argument, &settings};

    pthread_mutex_lock(&lock);
    status = start_workers();
    if (status == GDA_OK)
        status = status_of(stream_of(launch->stream)->error);
    if (status == GDA_OK)
        enqueue(command, launch->stream);
    else
        free(command);
    pthread_mutex_unlock(&lock);
    return status;
}

gda_status gda_cpu_stream_create(gda_stream *handle)
{
    gda_status status = gda_handle_create(GDA_HANDLE_STREAM, sizeof(struct stream), handle);

    if (status != GDA_OK)
        return status;
    pthread_mutex_lock(&lock);
    add_stream(*handle);
    pthread_mutex_unlock(&lock);
    return GDA_OK;
}

gda_status gda_cpu_stream_query(gda_stream handle)
{
    const struct stream *stream = stream_of(handle);
    gda_status status = gda_handle_check(GDA_HANDLE_STREAM, handle);

    if (status != GDA_OK)
        return status;
    pthread_mutex_lock(&lock);
    status = STAILQ_EMPTY(&stream->commands) ? status_of(stream->error) : GDA_AGAIN;
    pthread_mutex_unlock(&lock);
    return status;
}

gda_status gda_cpu_stream_is_capturing(gda_stream handle, bool *is_capturing)
{
    *is_capturing = false; /* this device has no graphs */
    return gda_handle_check(GDA_HANDLE_STREAM, handle);
}

gda_status gda_cpu_stream_synchronize(gda_stream handle)
{
    const struct stream *stream = stream_of(handle);
    gda_status status = gda_handle_check(GDA_HANDLE_STREAM, handle);

    if (status != GDA_OK)
        return status;
    pthread_mutex_lock(&lock);
    while (!STAILQ_EMPTY(&stream->commands))
        pthread_cond_wait(&has_ended, &lock);
    status = status_of(stream->error);
    pthread_mutex_unlock(&lock);
    return status;
}

gda_status gda_cpu_stream_destroy(gda_stream handle)
{
    struct stream *stream = handle;

    if (!stream)
        return gda_fail(GDA_ERR_INVALID, "the default stream cannot be destroyed. Leave it");
    gda_cpu_stream_synchronize(stream);
    if (gda_handle_forget(GDA_HANDLE_STREAM, stream) != GDA_OK)
        return GDA_ERR_INVALID;
    pthread_mutex_lock(&lock);
    TAILQ_REMOVE(&streams, stream, link);
    pthread_mutex_unlock(&lock);
    free(stream);
    return GDA_OK;
}

gda_status gda_cpu_synchronize(void)
{
    const struct stream *stream;
    gda_status status = GDA_OK;

    pthread_mutex_lock(&lock);
    for (stream = TAILQ_FIRST(&streams); stream;) {
        if (STAILQ_EMPTY(&stream->commands)) {
            status = status == GDA_OK ? status_of(stream->error) : status;
            stream = TAILQ_NEXT(stream, link);
        } else {
            pthread_cond_wait(&has_ended, &lock);
            stream = TAILQ_FIRST(&streams);
        }
    }
    pthread_mutex_unlock(&lock);
    return status;
}

gda_status gda_cpu_event_create(gda_event *event)
{
    return gda_handle_create(GDA_HANDLE_EVENT, sizeof(struct event), event);
}

gda_status gda_cpu_event_destroy(gda_event handle)
{
    struct event *event = handle;

    if (!event)
        return GDA_OK;
    if (gda_handle_forget(GDA_HANDLE_EVENT, event) != GDA_OK)
        return GDA_ERR_INVALID;
    pthread_mutex_lock(&lock);
    unref_mark(event->latest);
    pthread_mutex_unlock(&lock);
    free(event);
    return GDA_OK;
}

/* An empty command, for a record or a wait. */
static gda_status create_command(gda_stream stream, gda_event event, struct command **command)
{
    if (gda_handle_check(GDA_HANDLE_STREAM, stream) != GDA_OK ||
        gda_handle_check(GDA_HANDLE_EVENT, event) != GDA_OK)
        return GDA_ERR_INVALID;
    *command = calloc(1, sizeof(**command));
    return *command ? GDA_OK : gda_out_of_memory();
}

gda_status gda_cpu_event_record(gda_event handle, gda_stream stream)
{
    struct event *event = handle;
    struct command *command;
    gda_status status = create_command(stream, handle, &command);
    struct mark *mark;

    if (status != GDA_OK)
        return status;
    mark = calloc(1, sizeof(*mark));
    if (!mark) {
        free(command);
        return gda_out_of_memory();
    }
    pthread_mutex_lock(&lock);
    unref_mark(event->latest);
    event->latest = ref_mark(mark);
    command->record = ref_mark(mark);
    enqueue(command, stream);
    pthread_mutex_unlock(&lock);
    return GDA_OK;
}

gda_status gda_cpu_stream_wait_event(gda_stream stream, gda_event handle)
{
    const struct event *event = handle;
    struct command *command;
    gda_status status = create_command(stream, handle, &command);

    if (status != GDA_OK)
        return status;
    pthread_mutex_lock(&lock);
    command->wait = ref_mark(event->latest);
    enqueue(command, stream);
    pthread_mutex_unlock(&lock);
    return GDA_OK;
}

gda_status gda_cpu_event_synchronize(gda_event handle)
{
    const struct event *event = handle;
    gda_status status = gda_handle_check(GDA_HANDLE_EVENT, handle);
    struct mark *mark;

    if (status != GDA_OK)
        return status;
    pthread_mutex_lock(&lock);
    mark = ref_mark(event->latest);
    while (mark && !mark->reached)
        pthread_cond_wait(&has_ended, &lock);
    status = mark ? status_of(mark->error) : GDA_OK;
    unref_mark(mark);
    pthread_mutex_unlock(&lock);
    return status;
}

gda_status gda_cpu_event_query(gda_event handle)
{
    const struct event *event = handle;
    gda_status status = gda_handle_check(GDA_HANDLE_EVENT, handle);

    if (status != GDA_OK)
        return status;
    pthread_mutex_lock(&lock);
    if (event->latest)
        status = event->latest->reached ? status_of(event->latest->error) : GDA_AGAIN;
    pthread_mutex_unlock(&lock);
    return status;
}

gda_status gda_cpu_event_elapsed_ms(gda_event start, gda_event stop, float *milliseconds)
{
    const struct mark *from, *to;
    bool reached;

    if (gda_handle_check(GDA_HANDLE_EVENT, start) != GDA_OK ||
        gda_handle_check(GDA_HANDLE_EVENT, stop) != GDA_OK)
        return GDA_ERR_INVALID;
    pthread_mutex_lock(&lock);
    from = ((const struct event *)start)->latest;
    to = ((const struct event *)stop)->latest;
    reached = from && to && from->reached && to->reached;
    *milliseconds = reached ? (float)(int64_t)(to->time_ns - from->time_ns) / 1e6f : 0;
    pthread_mutex_unlock(&lock);
    if (reached)
        return GDA_OK;
    return gda_fail(GDA_ERR_INVALID, "an event has not happened yet. Record and synchronize both");
}
