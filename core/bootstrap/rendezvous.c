#include "rendezvous.h"

#include "util/log.h"
#include "util/thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    REPLY_TIMEOUT_NS = 1000 * 1000 * 1000,
};

/* No PE can begin its next init before all have finished this one, so one meeting is enough. */
struct gda_rendezvous {
    struct gda_gate gate;
    bool persistent, finished;
    _Atomic int exited_pe;

    struct gda_guest **arrivals; /* by PE; null between meetings */
    int n_pes, arrived;
    uint64_t timeout_ns, deadline;
};

static void answer(struct gda_rendezvous *rendezvous, struct gda_guest *guest,
                   const struct gda_welcome *welcome)
{
    gda_send_all(guest->fd, welcome, sizeof(*welcome), gda_deadline_in(REPLY_TIMEOUT_NS));
    gda_gate_dismiss(&rendezvous->gate, guest);
}

static struct gda_welcome welcome_with(gda_status status)
{
    struct gda_welcome welcome;

    memset(&welcome, 0, sizeof(welcome));
    welcome.status = status;
    if (status != GDA_OK)
        gda_append(welcome.message, sizeof(welcome.message), "%s", gda_last_error());
    return welcome;
}

static void adjourn(struct gda_rendezvous *rendezvous, gda_status status)
{
    struct gda_welcome welcome = welcome_with(status);
    int n_pes = rendezvous->n_pes;
    bool will_return = status == GDA_OK && !rendezvous->arrivals[0]->hello.listener.v4.sin_port;

    welcome.on_one_host = status == GDA_OK;
    for (int pe = 1; pe < n_pes && welcome.on_one_host; pe++)
        welcome.on_one_host = gda_same_address(&rendezvous->arrivals[0]->hello.listener.any,
                                               &rendezvous->arrivals[pe]->hello.listener.any);
    for (int pe = 0; pe < n_pes && status == GDA_OK; pe++) {
        for (int round = 0; 1 << round < n_pes; round++)
            welcome.partners[round] =
                rendezvous->arrivals[(pe + n_pes - (1 << round)) % n_pes]->hello.listener;
        gda_send_all(rendezvous->arrivals[pe]->fd, &welcome, sizeof(welcome),
                     gda_deadline_in(REPLY_TIMEOUT_NS));
    }
    for (int pe = 0; pe < n_pes; pe++) {
        if (rendezvous->arrivals[pe] && status == GDA_OK)
            gda_gate_dismiss(&rendezvous->gate, rendezvous->arrivals[pe]);
        else if (rendezvous->arrivals[pe])
            answer(rendezvous, rendezvous->arrivals[pe], &welcome);
    }
    free(rendezvous->arrivals);
    rendezvous->arrivals = NULL;
    rendezvous->deadline = 0;
    rendezvous->finished = !rendezvous->persistent && !will_return;
}

static gda_status seat(struct gda_rendezvous *rendezvous, struct gda_guest *guest)
{
    const struct gda_hello *hello = &guest->hello;

    if (hello->n_pes < 1 || hello->n_pes > GDA_MAX_PES || hello->pe < 0 ||
        hello->pe >= hello->n_pes)
        return gda_fail(GDA_ERR_INVALID, "a process claims to be PE %d of %d. Number PEs from 0",
                        hello->pe, hello->n_pes);
    if (!rendezvous->arrivals) {
        gda_make_room_for_sockets((size_t)hello->n_pes);
        rendezvous->arrivals = calloc((size_t)hello->n_pes, sizeof(struct gda_guest *));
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
    rendezvous->arrivals[hello->pe] = guest;
    rendezvous->arrived++;
    guest->data = rendezvous;
    return GDA_OK;
}

static void serve_guest(struct gda_rendezvous *rendezvous, struct gda_guest *guest)
{
    gda_status status;

    /* A seated guest has nothing more to say, so this is the end of its stream. */
    if (guest->data) {
        adjourn(rendezvous,
                gda_fail(GDA_ERR_PEER, "PE %d ended during start-up. See its output for the reason",
                         guest->hello.pe));
        return;
    }
    status = seat(rendezvous, guest);
    if (status != GDA_OK) {
        struct gda_welcome welcome = welcome_with(status);

        answer(rendezvous, guest, &welcome);
    }
    if (rendezvous->arrivals && (status != GDA_OK || rendezvous->arrived == rendezvous->n_pes))
        adjourn(rendezvous, status);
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

static void check_hope(struct gda_rendezvous *rendezvous)
{
    int exited = rendezvous->exited_pe;

    if (exited >= 0)
        adjourn(rendezvous, gda_fail(GDA_ERR_PEER,
                                     "PE %d of %d exited without reaching init. Every PE must "
                                     "call init, and equally often",
                                     exited, rendezvous->n_pes));
    else if (gda_milliseconds_until(rendezvous->deadline) == 0)
        adjourn(rendezvous, name_the_missing(rendezvous));
}

static void *serve(void *argument)
{
    struct gda_rendezvous *rendezvous = argument;

    while (!rendezvous->finished) {
        struct gda_guest *guest = gda_gate_wait(&rendezvous->gate, rendezvous->deadline);

        if (guest)
            serve_guest(rendezvous, guest);
        if (rendezvous->arrivals)
            check_hope(rendezvous);
    }
    gda_gate_close(&rendezvous->gate);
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

    status = gda_gate_open(&rendezvous->gate, &job.rendezvous, job.secret);
    if (status == GDA_OK) {
        status = gda_thread_start(&thread, "gda-rendezvous", serve, rendezvous);
        if (status != GDA_OK)
            gda_gate_close(&rendezvous->gate);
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
    gda_gate_wake(&rendezvous->gate);
}
