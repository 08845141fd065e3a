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

bool gda_claim_error_report(void)
{
    const char *directory = getenv(GDA_ENV_JOB_DIRECTORY);
    char path[PATH_MAX];
    int token;

    if (!directory)
        return true;
    snprintf(path, sizeof(path), "%s/reported", directory);
    token = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (token < 0)
        return errno != EEXIST;
    close(token);
    return true;
}

static pthread_mutex_t exit_lock = PTHREAD_MUTEX_INITIALIZER;

static void *cut_handlers_short(void *unused)
{
    (void)unused;
    sleep(HANDLER_SECONDS);
    fcloseall();
    _exit(EXIT_SUCCESS);
}

void gda_exit(int status)
{
    pthread_t watchdog;

    pthread_mutex_lock(&exit_lock);
    gda_claim_error_report(); /* the launcher has nothing to explain */
    gda_launcher_abort(status);
    /* mpirun takes status 0 for a failure unless a handler has finalized MPI. */
    if (status == EXIT_SUCCESS && !getenv(GDA_ENV_JOB_DIRECTORY) &&
        pthread_create(&watchdog, NULL, cut_handlers_short, NULL) == 0)
        exit(status);
    fcloseall(); /* unlike fflush(NULL), it does not wait for a thread that reads */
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
    pthread_mutex_lock(&exit_lock);
    report_error_once(message, true);
    pthread_mutex_unlock(&exit_lock);
}

void gda_die(const char *message)
{
    pthread_mutex_lock(&exit_lock);
    report_error_once(message, false);
    gda_launcher_give_up();
    _exit(EXIT_FAILURE);
}

void gda_die_without_world(const char *call, const char *init)
{
    char message[GDA_MESSAGE_BYTES] = "";
    int my_pe, n_pes;

    /* Without a launcher, a process that will init by unique id has no number yet. */
    if (gda_launcher_rank(&my_pe, &n_pes) == GDA_OK && n_pes > 1)
        gda_append(message, sizeof(message), "PE %d: ", my_pe);
    gda_append(message, sizeof(message), "%s before init or after finalize. Call %s first", call,
               init);
    gda_die(message);
}
