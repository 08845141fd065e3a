#include "links.h"

#include "thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum frame_type {
    DATA,
    FAILURE,
    EXIT,
    GOODBYE,
};

enum {
    MAX_FRAME_BYTES = 1 << 28,
    NOTICE_TIMEOUT_NS = 200 * 1000 * 1000,
};

struct frame_header {
    uint32_t type, bytes;
};

struct gda_message {
    STAILQ_ENTRY(gda_message) link;
    size_t bytes;
    char data[];
};

/* A frame that is still arriving. */
struct partial {
    struct frame_header header;
    size_t header_bytes, data_bytes;
    struct gda_message *message;
};

static void note_failure(struct gda_mesh *mesh, const char *text, size_t length)
{
    pthread_mutex_lock(&mesh->lock);
    if (!*mesh->failure)
        snprintf(mesh->failure, sizeof(mesh->failure), "%.*s", (int)length, text);
    pthread_cond_broadcast(&mesh->news);
    pthread_mutex_unlock(&mesh->lock);
}

static void note_death(struct gda_mesh *mesh, int pe)
{
    char text[200];

    snprintf(text, sizeof(text),
             "PE %d ended without calling finalize. See its output or its exit status for the "
             "reason",
             pe);
    note_failure(mesh, text, strlen(text));
}

static void deliver(struct gda_mesh *mesh, int pe, enum frame_type type,
                    struct gda_message *message)
{
    if (type == EXIT && message->bytes == 2)
        atomic_compare_exchange_strong(
            &mesh->exit_code, &(int){0},
            1 + ((message->data[0] & 15) << 4 | (message->data[1] & 15)));
    if (type == FAILURE)
        note_failure(mesh, message->data, message->bytes);
    pthread_mutex_lock(&mesh->lock);
    mesh->peers[pe].has_left |= type != DATA;
    if (type == DATA)
        STAILQ_INSERT_TAIL(&mesh->peers[pe].inbox, message, link);
    else
        free(message);
    pthread_cond_broadcast(&mesh->news);
    pthread_mutex_unlock(&mesh->lock);
}

/* Reads at most one frame. False if the link has ended or is damaged. */
static bool read_frame(struct gda_mesh *mesh, const struct gda_guest *guest, struct partial *frame)
{
    if (!gda_receive_some(guest->fd, &frame->header, sizeof(frame->header), &frame->header_bytes))
        return false;
    if (frame->header_bytes < sizeof(frame->header))
        return true;
    if (frame->header.type > GOODBYE || frame->header.bytes > MAX_FRAME_BYTES)
        return false;
    if (!frame->message)
        frame->message = malloc(sizeof(*frame->message) + frame->header.bytes);
    if (!frame->message ||
        !gda_receive_some(guest->fd, frame->message->data, frame->header.bytes, &frame->data_bytes))
        return false;
    if (frame->data_bytes == frame->header.bytes) {
        frame->message->bytes = frame->data_bytes;
        deliver(mesh, guest->hello.pe, frame->header.type, frame->message);
        *frame = (struct partial){0};
    }
    return true;
}

static void forget(struct gda_guest *guest)
{
    struct partial *frame = guest->data;

    if (frame)
        free(frame->message);
    free(frame);
}

static void serve(struct gda_mesh *mesh, struct gda_guest *guest)
{
    int pe = guest->hello.pe;
    bool is_member = pe >= 0 && pe < mesh->n_pes;

    if (is_member && !guest->data)
        guest->data = calloc(1, sizeof(struct partial));
    if (guest->data && read_frame(mesh, guest, guest->data))
        return;
    if (is_member && !mesh->peers[pe].has_left)
        note_death(mesh, pe);
    forget(guest);
    gda_gate_dismiss(&mesh->gate, guest);
}

static void *read_links(void *argument)
{
    struct gda_mesh *mesh = argument;
    struct gda_guest *guest;

    while (mesh->reading)
        if ((guest = gda_gate_wait(&mesh->gate, 0)))
            serve(mesh, guest);
    TAILQ_FOREACH (guest, &mesh->gate.guests, link)
        forget(guest);
    return NULL;
}

gda_status gda_links_start(struct gda_mesh *mesh)
{
    gda_status status;

    mesh->reading = true;
    status = gda_thread_start(&mesh->reader, "gda-bootstrap", read_links, mesh);
    mesh->reading = status == GDA_OK;
    return status;
}

static bool send_frame(int fd, enum frame_type type, const void *data, size_t bytes,
                       uint64_t deadline)
{
    struct frame_header header = {type, (uint32_t)bytes};

    return gda_send_all(fd, &header, sizeof(header), deadline) &&
           gda_send_all(fd, data, bytes, deadline);
}

static void tell_neighbours(struct gda_mesh *mesh, enum frame_type type, const char *text)
{
    uint64_t deadline = gda_deadline_in(NOTICE_TIMEOUT_NS);

    /* A sender that holds the lock this long is stuck, and the end of the links will do. */
    while (pthread_mutex_trylock(&mesh->send_lock) != 0) {
        if (gda_milliseconds_until(deadline) == 0)
            return;
        usleep(1000);
    }
    for (int pe = 0; pe < mesh->n_pes; pe++)
        if (mesh->peers[pe].out >= 0)
            send_frame(mesh->peers[pe].out, type, text, strlen(text), deadline);
    pthread_mutex_unlock(&mesh->send_lock);
}

void gda_links_stop(struct gda_mesh *mesh)
{
    tell_neighbours(mesh, GOODBYE, "");
    if (atomic_exchange(&mesh->reading, false)) {
        gda_gate_wake(&mesh->gate);
        pthread_join(mesh->reader, NULL);
    }
    for (struct gda_peer *peer = mesh->peers; peer < mesh->peers + mesh->n_pes; peer++) {
        if (peer->out >= 0)
            close(peer->out);
        for (struct gda_message *message = STAILQ_FIRST(&peer->inbox), *next; message;
             message = next) {
            next = STAILQ_NEXT(message, link);
            free(message);
        }
    }
}

bool gda_mesh_failure(struct gda_mesh *mesh, char *message, size_t size)
{
    bool failed;

    pthread_mutex_lock(&mesh->lock);
    failed = *mesh->failure;
    if (failed && message)
        snprintf(message, size, "%s", mesh->failure);
    pthread_mutex_unlock(&mesh->lock);
    return failed;
}

void gda_mesh_spread_failure(struct gda_mesh *mesh, const char *message)
{
    if (!atomic_exchange(&mesh->has_spread, true))
        tell_neighbours(mesh, FAILURE, message);
}

void gda_mesh_spread_exit(struct gda_mesh *mesh, int status)
{
    atomic_compare_exchange_strong(&mesh->exit_code, &(int){0}, 1 + status);
    tell_neighbours(mesh, EXIT,
                    (char[]){(char)(0x30 | status >> 4), (char)(0x30 | (status & 15)), 0});
}

int gda_mesh_exit_status(struct gda_mesh *mesh)
{
    return mesh->exit_code - 1;
}

bool gda_mesh_is_broken(struct gda_mesh *mesh)
{
    return mesh->out_of_step || gda_mesh_failure(mesh, NULL, 0);
}

/* The others are waiting for this PE, so they must hear that it has given up, and why. */
static gda_status give_up(struct gda_mesh *mesh, gda_status status)
{
    char cause[GDA_MESSAGE_BYTES];

    mesh->out_of_step = true;
    if (gda_mesh_failure(mesh, cause, sizeof(cause)))
        status = gda_fail(GDA_ERR_PEER, "%s", cause);
    gda_mesh_spread_failure(mesh, gda_last_error());
    return status;
}

gda_status gda_link_send(struct gda_mesh *mesh, int pe, const void *data, size_t bytes)
{
    uint64_t deadline = gda_deadline_in(mesh->timeout_ns);
    struct gda_peer *peer = &mesh->peers[pe];
    char address[GDA_ENDPOINT_TEXT];
    bool sent = true;
    int error;

    pthread_mutex_lock(&mesh->send_lock);
    if (peer->out < 0) {
        peer->out = gda_connect(&peer->listener, deadline);
        sent =
            peer->out >= 0 && gda_send_all(peer->out, &mesh->hello, sizeof(mesh->hello), deadline);
    }
    sent = sent && send_frame(peer->out, DATA, data, bytes, deadline);
    error = errno;
    pthread_mutex_unlock(&mesh->send_lock);
    if (sent)
        return GDA_OK;
    return give_up(mesh, gda_fail(GDA_ERR_PEER,
                                  "PE %d cannot reach PE %d at %s: %s. Check that it is still "
                                  "running, and that no firewall is between them",
                                  mesh->my_pe, pe, gda_format_endpoint(&peer->listener, address),
                                  strerror(error)));
}

gda_status gda_link_receive(struct gda_mesh *mesh, int pe, void *data, size_t bytes)
{
    uint64_t deadline = gda_deadline_in(mesh->timeout_ns);
    struct gda_peer *peer = &mesh->peers[pe];
    struct gda_message *message;
    bool in_time = true, fits;

    pthread_mutex_lock(&mesh->lock);
    while (STAILQ_EMPTY(&peer->inbox) && !*mesh->failure && !peer->has_left && in_time)
        in_time = gda_cond_wait_until(&mesh->news, &mesh->lock, deadline);
    message = STAILQ_FIRST(&peer->inbox);
    if (message)
        STAILQ_REMOVE_HEAD(&peer->inbox, link);
    pthread_mutex_unlock(&mesh->lock);

    if (!message && !in_time)
        return give_up(mesh, gda_fail(GDA_ERR_TIMEOUT,
                                      "PE %d heard nothing from PE %d for %g s. Check that every "
                                      "PE makes this call, or raise the timeout",
                                      mesh->my_pe, pe, (double)mesh->timeout_ns / 1e9));
    fits = message && message->bytes == bytes;
    if (fits)
        memcpy(data, message->data, bytes);
    free(message);
    if (fits)
        return GDA_OK;
    return give_up(mesh, gda_fail(GDA_ERR_PEER,
                                  "PE %d has left or is in another call than PE %d. Every PE must "
                                  "make the same collective calls",
                                  pe, mesh->my_pe));
}
