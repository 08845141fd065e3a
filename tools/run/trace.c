#include "trace.h"

#include "util/log.h"
#include <gdashmem/util.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each event is written with a leading comma, so the JSON array starts with a fixed member. */
static const char head[] =
    "[{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":\"gdashmem-run\"}}";
static const char tail[] = "\n]\n";

static struct {
    const char *path;
    int file, pipe;
    bool is_regular, has_events;
    off_t end; /* of the last whole event */
    int error; /* of the first write that failed */
    char *buffer;
    size_t capacity; /* of the pipe, so that a read never ends within an event */
    pthread_t thread;
} trace;

static bool write_all(const char *bytes, size_t count)
{
    for (ssize_t written; count; bytes += written, count -= (size_t)written) {
        written = write(trace.file, bytes, count);
        if (written < 0) {
            trace.error = trace.error ? trace.error : errno;
            return false;
        }
    }
    return true;
}

/*
 * In a regular file, the JSON's closing brackets follow each batch and are overwritten by the next.
 * So the file is valid even if this process is killed.
 */
static void append(const char *events, size_t bytes)
{
    if (trace.error)
        return;
    if (write_all(events, bytes) && (!trace.is_regular || write_all(tail, strlen(tail)))) {
        trace.end += (off_t)bytes;
    } else if (trace.is_regular && ftruncate(trace.file, trace.end) == 0) {
        (void)!pwrite(trace.file, tail, strlen(tail), trace.end);
    }
    if (trace.is_regular)
        lseek(trace.file, trace.end, SEEK_SET);
}

/*
 * Copies events from the pipe until a zero byte. After a write error it still drains the pipe, or
 * the PEs would block.
 */
static void *collect(void *unused)
{
    for (bool is_last = false; !is_last;) {
        ssize_t bytes = read(trace.pipe, trace.buffer, trace.capacity);
        size_t length = bytes > 0 ? strnlen(trace.buffer, (size_t)bytes) : 0;

        is_last = (ssize_t)length != bytes;
        trace.has_events |= length > 0;
        append(trace.buffer, length);
    }
    if (!trace.is_regular)
        append(tail, strlen(tail));
    return unused;
}

static gda_status check_writes(void)
{
    if (!trace.error)
        return GDA_OK;
    return gda_fail(GDA_ERR_SYSTEM,
                    "cannot write the trace to %s: %s. Give --trace a writable file with room",
                    trace.path, strerror(trace.error));
}

static gda_status open_pipe(const char *directory)
{
    char path[PATH_MAX];
    int capacity;

    snprintf(path, sizeof(path), "%s/trace", directory);
    if (mkfifo(path, 0600) != 0 || (trace.pipe = open(path, O_RDWR | O_CLOEXEC)) < 0 ||
        (capacity = fcntl(trace.pipe, F_GETPIPE_SZ)) <= 0)
        return gda_fail(GDA_ERR_SYSTEM, "cannot create the pipe %s: %s. Set TMPDIR to a local disk",
                        path, strerror(errno));
    setenv("GDASHMEM_SIM_TRACE_PIPE", path, 1);
    trace.capacity = (size_t)capacity;
    trace.buffer = malloc(trace.capacity);
    return trace.buffer ? GDA_OK : gda_out_of_memory();
}

gda_status trace_start(const char *path, const char *directory)
{
    char text[sizeof(head) + 16];
    struct stat file;
    gda_status status;

    trace.path = path;
    trace.file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (trace.file < 0 || fstat(trace.file, &file) != 0)
        trace.error = errno;
    else
        trace.is_regular = S_ISREG(file.st_mode);
    append(text, (size_t)snprintf(text, sizeof(text), head, getpid()));
    status = check_writes();
    if (status == GDA_OK)
        status = open_pipe(directory);
    return status == GDA_OK ? gda_thread_start(&trace.thread, "gda-trace", collect, NULL) : status;
}

gda_status trace_finish(bool *is_empty)
{
    (void)!write(trace.pipe, "", 1);
    pthread_join(trace.thread, NULL);
    if (close(trace.file) != 0 && !trace.error)
        trace.error = errno;
    close(trace.pipe);
    free(trace.buffer);
    *is_empty = !trace.has_events;
    return check_writes();
}
