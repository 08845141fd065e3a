#include "exit.h"

#include "launcher.h"
#include "util/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HANDLER_SECONDS = 3,
};

static pthread_mutex_t exit_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool runs_handlers; /* of a global exit, with exit_lock held */

static void reset_in_child(void)
{
    pthread_mutex_init(&exit_lock, NULL);
    runs_handlers = false;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, reset_in_child);
}

bool gda_claim_error_report(void)
{
    char path[PATH_MAX];
    int token;

    if (!gda_job_file(path, "reported", NULL))
        return true;
    token = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (token < 0)
        return errno != EEXIST;
    close(token);
    return true;
}

bool gda_is_late_release(const void *world)
{
    return runs_handlers || (!world && gda_has_joined_a_job());
}

__attribute__((noreturn)) static void skip_other_handlers(void)
{
    fcloseall(); /* unlike fflush(NULL), it does not wait for a thread that reads */
    gda_launcher_finish();
    _exit(EXIT_SUCCESS);
}

static void *cut_handlers_short(void *unused)
{
    (void)unused;
    sleep(HANDLER_SECONDS);
    skip_other_handlers();
}

/* MPI_Finalize waits for every rank, and one may be lost. */
static void *cut_launcher_short(void *unused)
{
    (void)unused;
    sleep(2 * HANDLER_SECONDS);
    _exit(EXIT_SUCCESS);
}

/* The first thread ends the process, and any other waits here. */
static void lock_exit(void)
{
    if (runs_handlers)
        skip_other_handlers();
    pthread_mutex_lock(&exit_lock);
}

void gda_exit(int status)
{
    pthread_t watchdog;

    lock_exit();
    gda_claim_error_report(); /* the launcher has nothing to explain */
    gda_launcher_abort(status);
    /* mpirun takes status 0 for a failure unless a handler has finalized MPI. */
    if (status == EXIT_SUCCESS && !getenv(GDA_ENV_JOB_DIRECTORY) &&
        pthread_create(&watchdog, NULL, cut_handlers_short, NULL) == 0 &&
        pthread_create(&watchdog, NULL, cut_launcher_short, NULL) == 0) {
        runs_handlers = true;
        exit(status);
    }
    fcloseall();
    _exit(status);
}

/* With exit_lock held. */
static void report_error_once(const char *message, bool in_turn)
{
    static bool is_reported;

    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    if (!is_reported && !in_turn)
        gda_launcher_await_turn();
    if (!is_reported && message && gda_claim_error_report())
        dprintf(STDERR_FILENO, "gdashmem: error: %s\n", message);
    is_reported = true;
}

void gda_report_error_once(const char *message)
{
    lock_exit();
    report_error_once(message, true);
    pthread_mutex_unlock(&exit_lock);
}

void gda_die(const char *message)
{
    lock_exit();
    report_error_once(message, false);
    gda_launcher_forget_finalize();
    gda_launcher_give_up();
    _exit(EXIT_FAILURE);
}

void gda_die_without_world(const char *call, const char *init)
{
    char message[GDA_MESSAGE_BYTES] = "";
    int my_pe, n_pes;

    if (gda_is_forked_child()) {
        gda_append(message, sizeof(message),
                   "%s in a forked child, which is no PE. Communicate in the parent only", call);
        gda_die(message);
    }
    /* Without a launcher, a process that will init by unique id has no number yet. */
    if (gda_launcher_rank(&my_pe, &n_pes) == GDA_OK && n_pes > 1)
        gda_append(message, sizeof(message), "PE %d: ", my_pe);
    gda_append(message, sizeof(message), "%s before init or after finalize. Call %s first", call,
               init);
    gda_die(message);
}
