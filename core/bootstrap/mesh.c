/* Joining the mesh, and its collectives. In round k each PE sends to the one 2^k before it. */
#include "links.h"
#include "util/interrupt.h"
#include "util/resources.h"
#include <gdashmem/util.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The rendezvous knows who is missing, so it gets time to say so. */
#define RENDEZVOUS_GRACE_NS UINT64_C(2000000000)

static int before(const struct gda_mesh *mesh, int distance)
{
    return (mesh->my_pe + mesh->n_pes - distance) % mesh->n_pes;
}

static int after(const struct gda_mesh *mesh, int distance)
{
    return (mesh->my_pe + distance) % mesh->n_pes;
}

static gda_status exchange(struct gda_mesh *mesh, int distance, const void *out, void *in,
                           size_t bytes)
{
    gda_status status = gda_link_send(mesh, before(mesh, distance), out, bytes);

    return status == GDA_OK ? gda_link_receive(mesh, after(mesh, distance), in, bytes) : status;
}

/* Bruck's algorithm, on a copy that starts with this PE's element. */
gda_status gda_mesh_allgather(struct gda_mesh *mesh, void *all, size_t each)
{
    size_t n_pes = (size_t)mesh->n_pes, me = (size_t)mesh->my_pe;
    char *rotated = malloc(n_pes * each);
    gda_status status = GDA_OK;

    if (!rotated)
        return gda_out_of_memory();
    memcpy(rotated, (char *)all + me * each, each);
    for (size_t have = 1; have < n_pes && status == GDA_OK; have *= 2)
        status = exchange(mesh, (int)have, rotated, rotated + have * each,
                          (have < n_pes - have ? have : n_pes - have) * each);
    if (status == GDA_OK) {
        memcpy((char *)all + me * each, rotated, (n_pes - me) * each);
        memcpy(all, rotated + (n_pes - me) * each, me * each);
    }
    free(rotated);
    return status;
}

/* Copies the elements whose index has that bit to `packed`, or back. Gives their bytes. */
static size_t pack(const struct gda_mesh *mesh, char *all, char *packed, size_t each, int bit,
                   bool back)
{
    size_t bytes = 0;

    for (int i = bit; i < mesh->n_pes; i = (i + 1) | bit, bytes += each)
        memcpy(back ? all + i * each : packed + bytes, back ? packed + bytes : all + i * each,
               each);
    return bytes;
}

/*
 * Bruck's too, so that it needs no link to every PE. Element i travels i PEs backwards, in one step
 * for each bit of i.
 */
gda_status gda_mesh_alltoall(struct gda_mesh *mesh, const void *out, void *in, size_t each)
{
    char *moving = malloc(2 * (size_t)mesh->n_pes * each), *packed;
    gda_status status = GDA_OK;

    if (!moving)
        return gda_out_of_memory();
    packed = moving + mesh->n_pes * each;
    for (int i = 0; i < mesh->n_pes; i++)
        memcpy(moving + i * each, (const char *)out + before(mesh, i) * each, each);
    for (int bit = 1; bit < mesh->n_pes && status == GDA_OK; bit *= 2) {
        status = exchange(mesh, bit, packed, packed, pack(mesh, moving, packed, each, bit, false));
        pack(mesh, moving, packed, each, bit, true);
    }
    for (int i = 0; i < mesh->n_pes; i++)
        memcpy((char *)in + after(mesh, i) * each, moving + i * each, each);
    free(moving);
    return status;
}

gda_status gda_mesh_combine(struct gda_mesh *mesh, void *value, size_t bytes,
                            void (*merge)(void *mine, const void *theirs))
{
    void *theirs = malloc(bytes);
    gda_status status = theirs ? GDA_OK : gda_out_of_memory();

    for (int distance = 1; distance < mesh->n_pes && status == GDA_OK; distance *= 2) {
        status = exchange(mesh, distance, value, theirs, bytes);
        if (status == GDA_OK)
            merge(value, theirs);
    }
    free(theirs);
    return status;
}

struct verdict {
    int32_t pe;
    uint32_t status, anyone_succeeded;
    char message[GDA_MESSAGE_BYTES];
};

static void keep_first_failure(void *mine, const void *theirs)
{
    struct verdict *a = mine;
    const struct verdict *b = theirs;
    uint32_t anyone_succeeded = a->anyone_succeeded | b->anyone_succeeded;

    if (b->status != GDA_OK && (a->status == GDA_OK || b->pe < a->pe))
        *a = *b;
    a->anyone_succeeded = anyone_succeeded;
}

gda_status gda_mesh_agree(struct gda_mesh *mesh, gda_status status)
{
    struct verdict verdict = {mesh->my_pe, status, status == GDA_OK, ""};
    gda_status exchanged;

    if (status != GDA_OK)
        snprintf(verdict.message, sizeof(verdict.message), "%s", gda_last_error());
    exchanged = gda_mesh_combine(mesh, &verdict, sizeof(verdict), keep_first_failure);
    if (verdict.status == GDA_OK)
        return exchanged;
    verdict.message[sizeof(verdict.message) - 1] = '\0';
    if (verdict.status == GDA_ERR_INTERRUPTED && status != GDA_ERR_INTERRUPTED)
        verdict.status = GDA_ERR_PEER;
    if (verdict.anyone_succeeded)
        return gda_fail(verdict.status, "on PE %d, %s", verdict.pe, verdict.message);
    return gda_fail(verdict.status, "%s", verdict.message);
}

/*
 * One request to the rendezvous. With `listening` it opens the listener first: on loopback if
 * `reply` says that this will do, or else on the address that leads to the rendezvous.
 */
static gda_status visit(struct gda_mesh *mesh, const struct gda_job_id *job, bool listening,
                        struct gda_rendezvous_reply *reply)
{
    uint64_t deadline =
        gda_deadline_in(mesh->timeout_ns ? mesh->timeout_ns + RENDEZVOUS_GRACE_NS : 0);
    socklen_t length = sizeof(mesh->hello.listener);
    int fd = gda_connect(&job->rendezvous, deadline);
    bool reached = fd >= 0 && getsockname(fd, &mesh->hello.listener.any, &length) == 0;
    char address[GDA_ENDPOINT_TEXT];
    gda_status status = GDA_OK;

    mesh->hello.listener.v4.sin_port = 0;
    if (reached && listening) {
        if (reply->on_one_host)
            mesh->hello.listener = gda_loopback_endpoint();
        status = gda_listener_open(&mesh->listener, &mesh->hello.listener, job->secret);
        mesh->is_listening = status == GDA_OK;
    }
    if (status == GDA_OK &&
        (!reached || !gda_send_all(fd, &mesh->hello, sizeof(mesh->hello), deadline) ||
         !gda_receive_all(fd, reply, sizeof(*reply), deadline)))
        status =
            gda_fail(GDA_ERR_PEER, "PE %d cannot meet the others at %s: %s. %s", mesh->my_pe,
                     gda_format_endpoint(&job->rendezvous, address), strerror(errno),
                     gda_limit_remedy(errno, "The process that made the unique id must be running "
                                             "and reachable, and an id serves one init"));
    if (status == GDA_ERR_PEER && gda_is_interrupted())
        status =
            gda_fail(GDA_ERR_INTERRUPTED, "init was interrupted. Start again with a new unique id");
    gda_descriptor_close(fd);
    if (status == GDA_OK && reply->status != GDA_OK)
        status = gda_fail(reply->status, "%.*s", (int)sizeof(reply->message), reply->message);
    return status;
}

/* Nobody listens on an outside address before it is known that the job spans hosts. */
static gda_status introduce(struct gda_mesh *mesh, const struct gda_job_id *job,
                            struct gda_rendezvous_reply *reply)
{
    gda_status status =
        gda_is_loopback(&job->rendezvous.any) ? GDA_OK : visit(mesh, job, false, reply);

    if (status == GDA_OK)
        status = visit(mesh, job, true, reply);
    for (int round = 0; 1 << round < mesh->n_pes && status == GDA_OK; round++)
        mesh->peers[before(mesh, 1 << round)].listener = reply->partners[round];
    return status;
}

static gda_status learn_listeners(struct gda_mesh *mesh)
{
    union gda_endpoint *listeners = calloc((size_t)mesh->n_pes, sizeof(*listeners));
    gda_status status;

    if (!listeners)
        return gda_out_of_memory();
    listeners[mesh->my_pe] = mesh->hello.listener;
    status = gda_mesh_allgather(mesh, listeners, sizeof(*listeners));
    pthread_mutex_lock(&mesh->send_lock);
    for (int pe = 0; pe < mesh->n_pes && status == GDA_OK; pe++)
        mesh->peers[pe].listener = listeners[pe];
    pthread_mutex_unlock(&mesh->send_lock);
    free(listeners);
    return status;
}

gda_status gda_mesh_join(const struct gda_membership *member, uint64_t timeout_ns,
                         struct gda_mesh **joined)
{
    struct gda_mesh *mesh = calloc(1, sizeof(*mesh));
    struct gda_peer *peers = calloc((size_t)member->n_pes, sizeof(*peers));
    struct gda_rendezvous_reply reply = {0};
    gda_status status = GDA_OK;

    if (!mesh || !peers) {
        free(mesh);
        free(peers);
        return gda_out_of_memory();
    }
    mesh->my_pe = mesh->hello.pe = member->my_pe;
    mesh->n_pes = mesh->hello.n_pes = member->n_pes;
    mesh->timeout_ns = mesh->hello.timeout_ns = timeout_ns;
    memcpy(mesh->hello.secret, member->job.secret, sizeof(mesh->hello.secret));
    pthread_mutex_init(&mesh->send_lock, NULL);
    pthread_mutex_init(&mesh->lock, NULL);
    pthread_cond_init(&mesh->changed, NULL);
    mesh->exit_status = -1;
    mesh->peers = peers;
    for (int pe = 0; pe < mesh->n_pes; pe++) {
        peers[pe].out = -1;
        STAILQ_INIT(&peers[pe].inbox);
    }

    if (member->job.magic == GDA_ID_MAGIC) {
        gda_make_room_for_sockets(2 * (size_t)GDA_MAX_ROUNDS);
        status = introduce(mesh, &member->job, &reply);
        if (status == GDA_OK)
            status = gda_links_start(mesh);
        if (status == GDA_OK)
            status = learn_listeners(mesh);
    }
    if (status == GDA_OK)
        *joined = mesh;
    else
        gda_mesh_leave(mesh);
    return status;
}

const struct sockaddr *gda_mesh_address(const struct gda_mesh *mesh)
{
    return &mesh->hello.listener.any;
}

void gda_mesh_end_start_up(struct gda_mesh *mesh, uint64_t timeout_ns)
{
    mesh->is_up = true;
    mesh->timeout_ns = timeout_ns;
}

void gda_mesh_leave(struct gda_mesh *mesh)
{
    if (!mesh)
        return;
    if (mesh->is_up && !gda_mesh_is_broken(mesh))
        gda_launcher_note_finalize();
    gda_links_stop(mesh);
    if (mesh->is_listening)
        gda_listener_close(&mesh->listener);
    free(mesh->peers);
    free(mesh);
}
