/*
 * Notices of failure, flooded through the mesh. A PE sends each new notice to the first living PE
 * at or beyond each of the distances 1, 2, 4 ..., so the survivors stay connected whoever dies.
 */
#include "links.h"
#include <gdashmem/util.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NOTICE_TIMEOUT_NS = 200 * 1000 * 1000,
    QUERY_NS = 2000 * 1000 * 1000,
    /* The notice that a PE has printed the failure can arrive after its links have closed. */
    REPORT_DELAY_NS = 100 * 1000 * 1000,
    TURN_NS = 500 * 1000 * 1000,
    LAST_TURN = 3, /* shared by all the rest */
};

struct notice_frame {
    struct gda_notice notice;
    char text[GDA_MESSAGE_BYTES];
};

static bool set_flag(bool *flag)
{
    bool was_clear = !*flag;

    *flag = true;
    return was_clear;
}

/* False if the notice holds nothing new. */
static bool apply(struct gda_mesh *mesh, const struct gda_notice *notice, const char *text)
{
    struct gda_peer *peer = &mesh->peers[notice->pe];
    size_t room = *mesh->failure ? 0 : sizeof(mesh->failure); /* the first cause stands */

    switch (notice->kind) {
    case GDA_NOTICE_FAILURE:
        snprintf(mesh->failure, room, "%s", text);
        return room;
    case GDA_NOTICE_EXIT:
        if (mesh->exit_status >= 0)
            return false;
        mesh->exit_status = (int)(notice->value & 0xff);
        return true;
    case GDA_NOTICE_DEATH:
        snprintf(mesh->failure, room,
                 "PE %d ended without calling finalize. See its output or its exit status for the "
                 "reason",
                 notice->pe);
        mesh->deaths += !peer->is_dead;
        return set_flag(&peer->is_dead);
    case GDA_NOTICE_EXPULSION:
        if (notice->value == (uint64_t)notice->pe)
            snprintf(mesh->failure, room,
                     "PE %d has left the world. Go on without it, or init again", notice->pe);
        else
            snprintf(mesh->failure, room,
                     "PE %d has declared PE %d dead. Go on without it, or init again",
                     (int)notice->value, notice->pe);
        peer->is_expelled = true;
        mesh->deaths += !peer->is_dead;
        return set_flag(&peer->is_dead);
    case GDA_NOTICE_LEAVING:
        snprintf(mesh->failure, room,
                 "PE %d has finalized without the others. Every PE must make the same collective "
                 "calls",
                 notice->pe);
        return set_flag(&peer->is_leaving);
    case GDA_NOTICE_REPORTED:
        return set_flag(&mesh->is_reported);
    default:
        if (notice->value <= peer->query)
            return false;
        peer->query = notice->value;
        peer->position = notice->position;
        peer->position.stuck_queue[sizeof(peer->position.stuck_queue) - 1] = '\0';
        mesh->query = notice->value > mesh->query ? notice->value : mesh->query;
        return true;
    }
}

static void record(struct gda_mesh *mesh, struct gda_notice notice, const char *text)
{
    pthread_mutex_lock(&mesh->lock);
    if (apply(mesh, &notice, text)) {
        struct gda_notice *notices =
            reallocarray(mesh->notices, mesh->notice_count + 1, sizeof(notice));

        if (notices) {
            mesh->notices = notices;
            notices[mesh->notice_count++] = notice;
        }
        pthread_cond_broadcast(&mesh->changed);
    }
    pthread_mutex_unlock(&mesh->lock);
}

void gda_notice_add(struct gda_mesh *mesh, enum gda_notice_kind kind, int pe)
{
    record(mesh, (struct gda_notice){.kind = kind, .pe = pe}, "");
}

bool gda_notice_receive(struct gda_mesh *mesh, const void *data, size_t bytes)
{
    struct notice_frame frame = {0};

    if (bytes < sizeof(frame.notice) || bytes >= sizeof(frame))
        return false;
    memcpy(&frame, data, bytes);
    if (frame.notice.kind >= GDA_NOTICE_KINDS || frame.notice.pe < 0 ||
        frame.notice.pe >= mesh->n_pes || (frame.notice.kind == GDA_NOTICE_FAILURE && !*frame.text))
        return false;
    record(mesh, frame.notice, frame.text);
    return true;
}

static bool is_cause(uint32_t kind)
{
    return kind == GDA_NOTICE_FAILURE || kind == GDA_NOTICE_EXIT || kind == GDA_NOTICE_EXPULSION;
}

/* The next notice that a PE has not been sent, and its size. 0 if there is none. */
static size_t next_for(struct gda_mesh *mesh, int pe, bool only_causes, size_t *cursor,
                       struct notice_frame *frame)
{
    size_t bytes = 0;

    pthread_mutex_lock(&mesh->lock);
    while (!bytes && *cursor < mesh->notice_count && !mesh->peers[pe].is_dead) {
        frame->notice = mesh->notices[(*cursor)++];
        snprintf(frame->text, sizeof(frame->text), "%s",
                 frame->notice.kind == GDA_NOTICE_FAILURE ? mesh->failure : "");
        if (!only_causes || is_cause(frame->notice.kind))
            bytes = sizeof(frame->notice) + strlen(frame->text);
    }
    pthread_mutex_unlock(&mesh->lock);
    return bytes;
}

static bool tell(struct gda_mesh *mesh, int pe, bool only_causes, size_t *cursor)
{
    struct notice_frame frame;

    for (size_t bytes; (bytes = next_for(mesh, pe, only_causes, cursor, &frame));)
        if (!gda_link_send_frame(mesh, pe, GDA_FRAME_NOTICE, &frame, bytes,
                                 gda_deadline_in(NOTICE_TIMEOUT_NS)))
            return false;
    return true;
}

/* Nothing ever comes back on an outgoing link, except its end. */
static bool has_ended(int out)
{
    size_t have = 0;
    char byte;

    return out >= 0 && !gda_receive_some(out, &byte, 1, &have);
}

/* False if the PE is gone. Those who should have noticed its death may have died with it. */
static bool forward_to(struct gda_mesh *mesh, int pe)
{
    struct gda_peer *peer = &mesh->peers[pe];
    bool refused, was_expected, is_dead;

    if (!peer->listener.any.sa_family)
        return true; /* start-up has not got as far */
    refused = !tell(mesh, pe, false, &peer->told) && errno == ECONNREFUSED;
    pthread_mutex_lock(&mesh->lock);
    is_dead = peer->is_dead;
    was_expected = peer->said_goodbye || peer->is_leaving || !*mesh->failure;
    pthread_mutex_unlock(&mesh->lock);
    if (!is_dead && !refused && !has_ended(peer->out))
        return true;
    if (!was_expected)
        gda_notice_add(mesh, GDA_NOTICE_DEATH, pe);
    return false;
}

static size_t count_notices(struct gda_mesh *mesh)
{
    size_t count;

    pthread_mutex_lock(&mesh->lock);
    count = mesh->notice_count;
    pthread_mutex_unlock(&mesh->lock);
    return count;
}

/* A sender that holds the lock for long is stuck, and the end of the links will have to do. */
static bool lock_senders(struct gda_mesh *mesh, bool patient)
{
    uint64_t deadline = gda_deadline_in(NOTICE_TIMEOUT_NS);

    while (pthread_mutex_trylock(&mesh->send_lock) != 0) {
        if (!patient || gda_milliseconds_until(deadline) == 0)
            return false;
        usleep(1000);
    }
    return true;
}

static void forward_to_neighbours(struct gda_mesh *mesh)
{
    int n_pes = mesh->n_pes;

    for (int start = 1; start < n_pes; start *= 2)
        for (int distance = start; distance < n_pes && distance < 2 * start; distance++)
            if (forward_to(mesh, (mesh->my_pe + n_pes - distance) % n_pes))
                break;
}

bool gda_notices_forward(struct gda_mesh *mesh, bool patient)
{
    if (!count_notices(mesh))
        return false;
    if (patient && mesh->reading)
        gda_listener_wake(&mesh->listener); /* the reader goes on where this call leaves off */
    if (!lock_senders(mesh, patient))
        return true;
    for (size_t passed = 0; passed != count_notices(mesh);) {
        passed = count_notices(mesh);
        forward_to_neighbours(mesh);
    }
    pthread_mutex_unlock(&mesh->send_lock);
    return gda_mesh_failure(mesh, NULL, 0);
}

/* Whoever will see this PE's links end must know why before, or it would blame this PE. */
static void announce(struct gda_mesh *mesh, struct gda_notice notice, const char *text)
{
    record(mesh, notice, text);
    gda_notices_forward(mesh, true);
    if (!lock_senders(mesh, true))
        return;
    for (int pe = 0; pe < mesh->n_pes; pe++)
        if (mesh->peers[pe].out >= 0)
            tell(mesh, pe, true, &(size_t){mesh->peers[pe].told});
    pthread_mutex_unlock(&mesh->send_lock);
}

void gda_mesh_spread_failure(struct gda_mesh *mesh, const char *message)
{
    announce(mesh, (struct gda_notice){.kind = GDA_NOTICE_FAILURE, .pe = mesh->my_pe}, message);
}

void gda_mesh_spread_exit(struct gda_mesh *mesh, int status)
{
    announce(
        mesh,
        (struct gda_notice){.kind = GDA_NOTICE_EXIT, .pe = mesh->my_pe, .value = (unsigned)status},
        "");
}

void gda_mesh_expel(struct gda_mesh *mesh, int pe)
{
    struct gda_notice notice = {
        .kind = GDA_NOTICE_EXPULSION, .pe = pe, .value = (uint64_t)mesh->my_pe};

    if (gda_mesh_is_dead(mesh, pe) || gda_mesh_is_dead(mesh, mesh->my_pe))
        return;
    announce(mesh, notice, "");
    /* The dead get no notices. This one waits in the socket, in case the PE runs again. */
    if (pe != mesh->my_pe && lock_senders(mesh, true)) {
        gda_link_send_frame(mesh, pe, GDA_FRAME_NOTICE, &notice, sizeof(notice),
                            gda_deadline_in(NOTICE_TIMEOUT_NS));
        pthread_mutex_unlock(&mesh->send_lock);
    }
}

static bool is_gone(const struct gda_peer *peer)
{
    return peer->is_dead || peer->is_leaving || peer->said_goodbye;
}

static uint64_t time_until_my_turn(const struct gda_mesh *mesh)
{
    uint64_t turn = 0;

    for (int pe = 0; pe < mesh->my_pe && turn < LAST_TURN; pe++)
        turn += !is_gone(&mesh->peers[pe]);
    return REPORT_DELAY_NS + turn * TURN_NS;
}

bool gda_mesh_await_report(struct gda_mesh *mesh)
{
    uint64_t deadline = UINT64_MAX;
    bool in_time = true, is_reported;

    pthread_mutex_lock(&mesh->lock);
    while (!mesh->is_reported && in_time) {
        uint64_t my_turn = gda_deadline_in(time_until_my_turn(mesh));

        deadline = my_turn < deadline ? my_turn : deadline;
        in_time = gda_cond_wait_until(&mesh->changed, &mesh->lock, deadline);
    }
    is_reported = mesh->is_reported;
    pthread_mutex_unlock(&mesh->lock);
    return is_reported;
}

void gda_mesh_spread_report(struct gda_mesh *mesh)
{
    gda_notice_add(mesh, GDA_NOTICE_REPORTED, mesh->my_pe);
    gda_notices_forward(mesh, true);
}

struct gda_mesh_state gda_mesh_state(struct gda_mesh *mesh)
{
    struct gda_mesh_state state;

    pthread_mutex_lock(&mesh->lock);
    state = (struct gda_mesh_state){
        .exit_status = mesh->exit_status,
        .failures = mesh->deaths + (*mesh->failure != '\0'),
        .answer_is_due = mesh->query > mesh->peers[mesh->my_pe].query,
    };
    pthread_mutex_unlock(&mesh->lock);
    return state;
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

bool gda_mesh_is_dead(struct gda_mesh *mesh, int pe)
{
    bool is_dead;

    pthread_mutex_lock(&mesh->lock);
    is_dead = mesh->peers[pe].is_dead;
    pthread_mutex_unlock(&mesh->lock);
    return is_dead;
}

bool gda_mesh_is_broken(struct gda_mesh *mesh)
{
    return mesh->out_of_step || gda_mesh_failure(mesh, NULL, 0);
}

void gda_mesh_await_survivors(struct gda_mesh *mesh)
{
    uint64_t deadline = gda_deadline_in(mesh->timeout_ns);
    bool in_time = true;

    gda_notice_add(mesh, GDA_NOTICE_LEAVING, mesh->my_pe);
    gda_notices_forward(mesh, true);
    pthread_mutex_lock(&mesh->lock);
    for (const struct gda_peer *peer = mesh->peers; peer < mesh->peers + mesh->n_pes; peer++)
        while (!is_gone(peer) && !mesh->peers[mesh->my_pe].is_dead && in_time)
            in_time = gda_cond_wait_until(&mesh->changed, &mesh->lock, deadline);
    pthread_mutex_unlock(&mesh->lock);
}

static uint64_t answer(struct gda_mesh *mesh, struct gda_position position, bool calling)
{
    struct gda_notice notice = {GDA_NOTICE_POSITION, mesh->my_pe, 0, position};

    pthread_mutex_lock(&mesh->lock);
    notice.value = mesh->query + calling;
    pthread_mutex_unlock(&mesh->lock);
    record(mesh, notice, "");
    gda_notices_forward(mesh, true);
    return notice.value;
}

void gda_mesh_answer_query(struct gda_mesh *mesh, struct gda_position position)
{
    answer(mesh, position, false);
}

void gda_mesh_query_positions(struct gda_mesh *mesh, struct gda_position mine,
                              struct gda_position *all, bool *answered)
{
    uint64_t query = answer(mesh, mine, true), deadline = gda_deadline_in(QUERY_NS);
    bool in_time = true;

    for (int pe = 0; pe < mesh->n_pes; pe++) {
        const struct gda_peer *peer = &mesh->peers[pe];

        pthread_mutex_lock(&mesh->lock);
        while (peer->query < query && !peer->is_dead && in_time)
            in_time = gda_cond_wait_until(&mesh->changed, &mesh->lock, deadline);
        answered[pe] = peer->query >= query;
        all[pe] = peer->position;
        pthread_mutex_unlock(&mesh->lock);
    }
}
