#include "links.h"

#include "util/interrupt.h"
#include "util/resources.h"

#include <gdashmem/util.h>

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_FRAME_BYTES = 1 << 28,
    NOTICE_PERIOD_NS = 20 * 1000 * 1000,
    PARTING_NS = 200 * 1000 * 1000,
};

struct gda_message {
    STAILQ_ENTRY(gda_message) link;
    size_t bytes;
    char data[];
};

/* A frame that is still arriving. */
struct partial {
    struct gda_frame_header header;
    size_t header_bytes, data_bytes;
    struct gda_message *message;
};

/* Takes the message. False if it is damaged. */
static bool deliver(struct gda_mesh *mesh, int pe, uint32_t type, struct gda_message *message)
{
    /* A PE that resumes after it was expelled would blame the others for its expired waits. */
    bool sound = type != GDA_FRAME_NOTICE || mesh->peers[pe].is_expelled ||
                 gda_notice_receive(mesh, message->data, message->bytes);

    pthread_mutex_lock(&mesh->lock);
    mesh->peers[pe].said_goodbye |= type == GDA_FRAME_GOODBYE;
    if (type == GDA_FRAME_DATA)
        STAILQ_INSERT_TAIL(&mesh->peers[pe].inbox, message, link);
    else
        free(message);
    pthread_cond_broadcast(&mesh->changed);
    pthread_mutex_unlock(&mesh->lock);
    return sound;
}

/* Reads at most one frame. False if the link has ended or is damaged. */
static bool read_frame(struct gda_mesh *mesh, const struct gda_connection *connection,
                       struct partial *frame)
{
    bool sound = true;

    if (!gda_receive_some(connection->fd, &frame->header, sizeof(frame->header),
                          &frame->header_bytes))
        return false;
    if (frame->header_bytes < sizeof(frame->header))
        return true;
    if (frame->header.type >= GDA_FRAME_TYPES || frame->header.bytes > MAX_FRAME_BYTES)
        return false;
    if (!frame->message)
        frame->message = malloc(sizeof(*frame->message) + frame->header.bytes);
    if (!frame->message || !gda_receive_some(connection->fd, frame->message->data,
                                             frame->header.bytes, &frame->data_bytes))
        return false;
    if (frame->data_bytes == frame->header.bytes) {
        frame->message->bytes = frame->data_bytes;
        sound = deliver(mesh, connection->hello.pe, frame->header.type, frame->message);
        *frame = (struct partial){0};
    }
    return sound;
}

static void forget(struct gda_connection *connection)
{
    struct partial *frame = connection->data;

    if (frame)
        free(frame->message);
    free(frame);
}

static void serve(struct gda_mesh *mesh, struct gda_connection *connection)
{
    int pe = connection->hello.pe;
    bool is_member = pe >= 0 && pe < mesh->n_pes && pe != mesh->my_pe;

    if (is_member && !connection->data)
        connection->data = calloc(1, sizeof(struct partial));
    if (connection->data && read_frame(mesh, connection, connection->data))
        return;
    if (is_member && !mesh->peers[pe].said_goodbye)
        gda_notice_add(mesh, GDA_NOTICE_DEATH, pe);
    forget(connection);
    gda_listener_drop(&mesh->listener, connection);
}

/* Later on the connection can wait, as it may be a stranger's. Start-up cannot go on without it. */
static void report_accept_error(struct gda_mesh *mesh)
{
    int error = mesh->listener.accept_error;

    if (!error || mesh->is_up || gda_mesh_failure(mesh, NULL, 0))
        return;
    gda_fail(GDA_ERR_SYSTEM, "PE %d cannot accept a connection: %s. %s", mesh->my_pe,
             strerror(error), gda_limit_remedy(error, ""));
    gda_mesh_spread_failure(mesh, gda_last_error());
}

static void *read_links(void *argument)
{
    struct gda_mesh *mesh = argument;
    struct gda_connection *connection;

    while (mesh->reading) {
        bool soon = gda_notices_forward(mesh, false);

        connection =
            gda_listener_wait(&mesh->listener, gda_deadline_in(soon ? NOTICE_PERIOD_NS : 0));
        if (connection)
            serve(mesh, connection);
        report_accept_error(mesh);
    }
    TAILQ_FOREACH (connection, &mesh->listener.connections, link)
        forget(connection);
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

bool gda_link_send_frame(struct gda_mesh *mesh, int pe, enum gda_frame_type type, const void *data,
                         size_t bytes, uint64_t deadline)
{
    struct gda_frame_header header = {type, (uint32_t)bytes};
    struct gda_peer *peer = &mesh->peers[pe];

    if (peer->out < 0) {
        peer->out = gda_connect(&peer->listener, deadline);
        if (peer->out < 0 || !gda_send_all(peer->out, &mesh->hello, sizeof(mesh->hello), deadline))
            return false;
    }
    return gda_send_all(peer->out, &header, sizeof(header), deadline) &&
           gda_send_all(peer->out, data, bytes, deadline);
}

void gda_links_stop(struct gda_mesh *mesh)
{
    uint64_t deadline;

    if (atomic_exchange(&mesh->reading, false)) {
        gda_listener_wake(&mesh->listener);
        pthread_join(mesh->reader, NULL);
    }
    if (gda_mesh_is_broken(mesh))
        gda_notice_add(mesh, GDA_NOTICE_LEAVING, mesh->my_pe);
    gda_notices_forward(mesh, true);
    deadline = gda_deadline_in(PARTING_NS);
    for (int pe = 0; pe < mesh->n_pes; pe++)
        if (mesh->peers[pe].out >= 0)
            gda_link_send_frame(mesh, pe, GDA_FRAME_GOODBYE, "", 0, deadline);
    free(mesh->notices);
    for (struct gda_peer *peer = mesh->peers; peer < mesh->peers + mesh->n_pes; peer++) {
        gda_descriptor_close(peer->out);
        for (struct gda_message *message = STAILQ_FIRST(&peer->inbox), *next; message;
             message = next) {
            next = STAILQ_NEXT(message, link);
            free(message);
        }
    }
}

/*
 * The others are waiting for this PE, so they must hear that it has given up, and why. After
 * start-up the caller tells them of a timeout, once it has found out who is missing.
 */
static gda_status give_up(struct gda_mesh *mesh, gda_status status)
{
    char cause[GDA_MESSAGE_BYTES];

    mesh->out_of_step = true;
    if (gda_mesh_failure(mesh, cause, sizeof(cause)))
        status = gda_fail(GDA_ERR_PEER, "%s", cause);
    else if (gda_is_interrupted())
        status = gda_fail_interrupted_collective(mesh->my_pe);
    if (status != GDA_ERR_TIMEOUT || !mesh->is_up)
        gda_mesh_spread_failure(mesh, gda_last_error());
    return status;
}

/* A link can break just before the notice arrives that explains it. */
static void await_explanation(struct gda_mesh *mesh)
{
    uint64_t deadline = gda_deadline_in(PARTING_NS);

    pthread_mutex_lock(&mesh->lock);
    while (!*mesh->failure && gda_cond_wait_until(&mesh->changed, &mesh->lock, deadline))
        ;
    pthread_mutex_unlock(&mesh->lock);
}

gda_status gda_link_send(struct gda_mesh *mesh, int pe, const void *data, size_t bytes)
{
    char address[GDA_ENDPOINT_TEXT];
    bool sent;
    int error;

    /* A late answer to an earlier call could pass for the answer to this one. */
    if (mesh->out_of_step)
        return give_up(mesh, gda_fail(GDA_ERR_PEER,
                                      "PE %d is out of step since an earlier collective call "
                                      "failed. Finalize, and start a new job",
                                      mesh->my_pe));
    pthread_mutex_lock(&mesh->send_lock);
    sent = gda_link_send_frame(mesh, pe, GDA_FRAME_DATA, data, bytes,
                               gda_deadline_in(mesh->timeout_ns));
    error = errno;
    pthread_mutex_unlock(&mesh->send_lock);
    if (sent)
        return GDA_OK;
    await_explanation(mesh);
    return give_up(
        mesh,
        gda_fail(
            GDA_ERR_PEER, "PE %d cannot reach PE %d at %s: %s. %s", mesh->my_pe, pe,
            gda_format_endpoint(&mesh->peers[pe].listener, address), strerror(error),
            gda_limit_remedy(
                error, "Check that it is still running, and that no firewall is between them")));
}

gda_status gda_link_receive(struct gda_mesh *mesh, int pe, void *data, size_t bytes)
{
    uint64_t deadline = gda_deadline_in(mesh->timeout_ns);
    struct gda_peer *peer = &mesh->peers[pe];
    struct gda_message *message;
    bool in_time = true, fits;

    pthread_mutex_lock(&mesh->lock);
    while (STAILQ_EMPTY(&peer->inbox) && !*mesh->failure && !peer->said_goodbye && in_time)
        in_time = gda_cond_wait_until(&mesh->changed, &mesh->lock, deadline);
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
