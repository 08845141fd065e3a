#include "rendezvous.h"

#include "util/log.h"
#include "util/resources.h"
#include <gdashmem/util.h>

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    REPLY_TIMEOUT_NS = 1000 * 1000 * 1000,
};

/*
 * No PE can begin its next init before all have finished this one, so one round at a time is
 * enough.
 */
struct gda_rendezvous {
    struct gda_listener listener;
    bool persistent, finished;
    _Atomic int exited_pe;

    struct gda_connection **arrivals; /* by PE; null between rounds */
    int n_pes, arrived;
    uint64_t timeout_ns, deadline;
};

static void answer(struct gda_rendezvous *rendezvous, struct gda_connection *connection,
                   const struct gda_rendezvous_reply *reply)
{
    gda_send_all(connection->fd, reply, sizeof(*reply), gda_deadline_in(REPLY_TIMEOUT_NS));
    gda_listener_drop(&rendezvous->listener, connection);
}

static struct gda_rendezvous_reply reply_with(gda_status status)
{
    struct gda_rendezvous_reply reply;

    memset(&reply, 0, sizeof(reply));
    reply.status = status;
    if (status != GDA_OK)
        gda_append(reply.message, sizeof(reply.message), "%s", gda_last_error());
    return reply;
}

static void finish_round(struct gda_rendezvous *rendezvous, gda_status status)
{
    struct gda_rendezvous_reply reply = reply_with(status);
    int n_pes = rendezvous->n_pes;
    bool will_return = status == GDA_OK && !rendezvous->arrivals[0]->hello.listener.v4.sin_port;

    reply.on_one_host = status == GDA_OK;
    for (int pe = 1; pe < n_pes && reply.on_one_host; pe++)
        reply.on_one_host = gda_same_address(&rendezvous->arrivals[0]->hello.listener.any,
                                             &rendezvous->arrivals[pe]->hello.listener.any);
    for (int pe = 0; pe < n_pes && status == GDA_OK; pe++) {
        for (int round = 0; 1 << round < n_pes; round++)
            reply.partners[round] =
                rendezvous->arrivals[(pe + n_pes - (1 << round)) % n_pes]->hello.listener;
        gda_send_all(rendezvous->arrivals[pe]->fd, &reply, sizeof(reply),
                     gda_deadline_in(REPLY_TIMEOUT_NS));
    }
    for (int pe = 0; pe < n_pes; pe++) {
        if (rendezvous->arrivals[pe] && status == GDA_OK)
            gda_listener_drop(&rendezvous->listener, rendezvous->arrivals[pe]);
        else if (rendezvous->arrivals[pe])
            answer(rendezvous, rendezvous->arrivals[pe], &reply);
    }
    free(rendezvous->arrivals);
    rendezvous->arrivals = NULL;
    rendezvous->deadline = 0;
    rendezvous->finished = !rendezvous->persistent && !will_return;
}

static gda_status add_arrival(struct gda_rendezvous *rendezvous, struct gda_connection *connection)
{
    const struct gda_hello *hello = &connection->hello;

    if (hello->n_pes < 1 || hello->n_pes > GDA_MAX_PES || hello->pe < 0 ||
        hello->pe >= hello->n_pes)
        return gda_fail(GDA_ERR_INVALID, "a process claims to be PE %d of %d. Number PEs from 0",
                        hello->pe, hello->n_pes);
    if (!rendezvous->arrivals) {
        gda_make_room_for_sockets((size_t)hello->n_pes);
        rendezvous->arrivals = calloc((size_t)hello->n_pes, sizeof(struct gda_connection *));
        if (!rendezvous->arrivals)
            return gda_out_of_memory();
        rendezvous->n_pes = hello->n_pes;
        rendezvous->arrived = 0;
        rendezvous->timeout_ns = hello->timeout_ns;
        rendezvous->deadline = gda_deadline_in(hello->timeout_ns);
    }
    if (hello->n_pes != rendezvous->n_pes)
        return gda_fail(GDA_ERR_INVALID,
                        "PE %d expects %d PEs, and another expects %d. Give each the same count",
                        hello->pe, hello->n_pes, rendezvous->n_pes);
    if (rendezvous->arrivals[hello->pe])
        return gda_fail(GDA_ERR_INVALID, "two processes claim to be PE %d. Give each its own rank",
                        hello->pe);
    rendezvous->arrivals[hello->pe] = connection;
    rendezvous->arrived++;
    connection->data = rendezvous;
    return GDA_OK;
}

static void serve_connection(struct gda_rendezvous *rendezvous, struct gda_connection *connection)
{
    gda_status status;

    /* A PE that has arrived sends nothing more, so this is the end of its stream. */
    if (connection->data) {
        finish_round(rendezvous,
                     gda_fail(GDA_ERR_PEER,
                              "PE %d ended during start-up. See its output for the reason",
                              connection->hello.pe));
        return;
    }
    status = add_arrival(rendezvous, connection);
    if (status != GDA_OK) {
        struct gda_rendezvous_reply reply = reply_with(status);

        answer(rendezvous, connection, &reply);
    }
    if (rendezvous->arrivals && (status != GDA_OK || rendezvous->arrived == rendezvous->n_pes))
        finish_round(rendezvous, status);
}

static gda_status name_the_missing(const struct gda_rendezvous *rendezvous)
{
    struct gda_pe_list missing = {0};

    for (int pe = 0; pe < rendezvous->n_pes; pe++)
        if (!rendezvous->arrivals[pe])
            gda_pe_list_add(&missing, pe);
    return gda_fail(GDA_ERR_TIMEOUT,
                    "%s of %d did not reach init within %g s. Check that every PE was started "
                    "and calls init, or raise ROCSHMEM_BOOTSTRAP_TIMEOUT",
                    gda_pe_list_text(&missing), rendezvous->n_pes,
                    (double)rendezvous->timeout_ns / 1e9);
}

static void check_deadline(struct gda_rendezvous *rendezvous)
{
    int exited = rendezvous->exited_pe, error = rendezvous->listener.accept_error;

    if (exited >= 0)
        finish_round(rendezvous, gda_fail(GDA_ERR_PEER,
                                          "PE %d of %d exited without reaching init. Every PE must "
                                          "call init, and equally often",
                                          exited, rendezvous->n_pes));
    else if (error)
        finish_round(rendezvous,
                     gda_fail(GDA_ERR_SYSTEM,
                              "the launcher, or the process that made the unique id, cannot accept "
                              "%d PEs: %s. %s",
                              rendezvous->n_pes, strerror(error), gda_limit_remedy(error, "")));
    else if (gda_milliseconds_until(rendezvous->deadline) == 0)
        finish_round(rendezvous, name_the_missing(rendezvous));
}

static void *serve(void *argument)
{
    struct gda_rendezvous *rendezvous = argument;

    while (!rendezvous->finished) {
        struct gda_connection *connection =
            gda_listener_wait(&rendezvous->listener, rendezvous->deadline);

        if (connection)
            serve_connection(rendezvous, connection);
        if (rendezvous->arrivals)
            check_deadline(rendezvous);
    }
    gda_listener_close(&rendezvous->listener);
    free(rendezvous);
    return NULL;
}

gda_status gda_rendezvous_start(union gda_endpoint endpoint, gda_unique_id *id,
                                struct gda_rendezvous **handle)
{
    struct gda_job_id job = {.magic = GDA_ID_MAGIC, .rendezvous = endpoint};
    struct gda_rendezvous *rendezvous;
    gda_status status;
    pthread_t thread;

    if (getrandom(job.secret, sizeof(job.secret), 0) != sizeof(job.secret))
        return gda_fail(GDA_ERR_SYSTEM, "cannot draw the job's secret: %s", strerror(errno));
    rendezvous = calloc(1, sizeof(*rendezvous));
    if (!rendezvous)
        return gda_out_of_memory();
    rendezvous->persistent = handle != NULL;
    rendezvous->exited_pe = -1;

    status = gda_listener_open(&rendezvous->listener, &job.rendezvous, job.secret);
    if (status == GDA_OK) {
        status = gda_thread_start(&thread, "gda-rendezvous", serve, rendezvous);
        if (status != GDA_OK)
            gda_listener_close(&rendezvous->listener);
    }
    if (status != GDA_OK) {
        free(rendezvous);
        return status;
    }
    pthread_detach(thread);
    memset(id, 0, sizeof(*id));
    memcpy(id, &job, sizeof(job));
    if (handle)
        *handle = rendezvous;
    return GDA_OK;
}

void gda_rendezvous_report_exit(struct gda_rendezvous *rendezvous, int pe)
{
    int nobody = -1;

    atomic_compare_exchange_strong(&rendezvous->exited_pe, &nobody, pe);
    gda_listener_wake(&rendezvous->listener);
}
