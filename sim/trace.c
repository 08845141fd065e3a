/*
 * Chrome's trace event format. Each event is one write to the launcher's pipe, so events of several
 * PEs never mix, and a PE that is killed leaves no part of one.
 */
#include "trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* Perfetto needs thread ids that are unique across processes, and are no process's pid. */
    FIRST_TRACK = 1 << 22,
    TRACKS_PER_PORT = 1 << 16,
};

static int pipe_fd = -1;
static unsigned process;

/* `rest` gives the event's other members. */
__attribute__((format(printf, 3, 4))) static void emit(char phase, unsigned track, const char *rest,
                                                       ...)
{
    char text[PIPE_BUF];
    uint64_t now = sim_now_ns();
    int length = sprintf(text, ",\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u,",
                         phase, process, track, now / 1000, (unsigned)(now % 1000));
    va_list arguments;

    va_start(arguments, rest);
    length += vsnprintf(text + length, sizeof(text) - (size_t)length, rest, arguments);
    va_end(arguments);
    text[length++] = '}';
    while (write(pipe_fd, text, (size_t)length) < 0)
        if (errno != EINTR)
            sim_die("cannot write to the trace: %s", strerror(errno));
}

/*
 * A QP knows its peer only by port, so each PE creates a symlink whose target is its PE number.
 */
static const char *link_of(unsigned port, char path[static PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/pe-at-%u", sim_settings.directory, port);
    return path;
}

static int pe_at(unsigned port)
{
    char path[PATH_MAX], number[16] = "";

    if (readlink(link_of(port, path), number, sizeof(number) - 1) <= 0)
        return -1;
    return (int)strtol(number, NULL, 10);
}

void sim_trace_start(void)
{
    const char *pipe_path = getenv("GDASHMEM_SIM_TRACE_PIPE"), *pe = getenv("GDASHMEM_PE");
    char path[PATH_MAX];

    if (!pipe_path || pipe_fd >= 0)
        return;
    pipe_fd = open(pipe_path, O_WRONLY | O_CLOEXEC);
    if (pipe_fd < 0 || (pe && symlink(pe, link_of(sim_fabric_port(0), path)) != 0))
        sim_die("cannot join the trace: %s. Leave %s to gdashmem-run", strerror(errno),
                sim_settings.directory);
    process = (unsigned)getpid();
    emit('M', process, "\"name\":\"process_name\",\"args\":{\"name\":\"PE %d\"}",
         pe_at(sim_fabric_port(0)));
}

/* A queue gets its track when it is first used. False without a trace. */
static bool has_track(struct sim_queue *queue)
{
    static unsigned tracks;

    if (pipe_fd >= 0 && !queue->track) {
        queue->track = FIRST_TRACK + sim_fabric_port(0) * (unsigned)TRACKS_PER_PORT + tracks++;
        queue->peer_pe = pe_at(sim_socket_of(queue->peer_port));
        emit('M', queue->track,
             "\"name\":\"thread_name\",\"args\":{\"name\":\"queue %#x to PE %d\"}", queue->number,
             queue->peer_pe);
    }
    return queue->track;
}

/* 64-bit values are strings, because JSON's readers would round them. */
void sim_trace_doorbell(struct sim_queue *queue, uint64_t value)
{
    if (has_track(queue))
        emit('i', queue->track,
             "\"cat\":\"doorbell\",\"name\":\"doorbell\",\"args\":{\"value\":\"0x%016" PRIx64 "\"}",
             value);
}

void sim_trace_cq_doorbell(uint32_t cq, uint64_t value)
{
    if (pipe_fd >= 0)
        emit('i', process,
             "\"cat\":\"doorbell\",\"name\":\"CQ doorbell\","
             "\"args\":{\"cq\":\"%#x\",\"value\":\"0x%016" PRIx64 "\"}",
             cq, value);
}

/* WQEs overlap without nesting, which only asynchronous events may do. */
static void emit_wqe(char phase, const struct sim_queue *queue, const struct sim_request *request,
                     const char *arguments)
{
    emit(phase, queue->track,
         "\"cat\":\"wqe\",\"name\":\"%s to PE %d\",\"id\":\"0x%x%010" PRIx64 "\",\"args\":{%s}",
         sim_operation_name(request->operation), queue->peer_pe, queue->track, request->id,
         arguments);
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

void sim_trace_fetched(struct sim_queue *queue, const struct sim_request *request)
{
    char arguments[256];

    if (!has_track(queue))
        return;
    snprintf(arguments, sizeof(arguments),
             "\"queue\":\"%#x\",\"index\":%u,\"bytes\":%" PRIu64 ",\"local\":\"0x%" PRIx64
             "\",\"remote\":\"0x%" PRIx64 "\",\"inline\":%s,\"fenced\":%s,\"signalled\":%s",
             queue->number, request->index, request->bytes, request->local, request->remote,
             truth(request->is_inline), truth(request->fenced), truth(request->signaled));
    emit_wqe('b', queue, request, arguments);
}

void sim_trace_retired(struct sim_queue *queue, const struct sim_request *request)
{
    char arguments[64];

    if (!has_track(queue))
        return;
    snprintf(arguments, sizeof(arguments), "\"status\":\"%s\"", sim_status_name(request->status));
    emit_wqe('e', queue, request, arguments);
}

void sim_trace_completion(struct sim_queue *queue, uint32_t index, unsigned error)
{
    if (has_track(queue))
        emit(
            'i', queue->track,
            "\"cat\":\"completion\",\"name\":\"%scompletion\",\"args\":{\"index\":%u,\"error\":%u}",
            error ? "error " : "", index, error);
}
