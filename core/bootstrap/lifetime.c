#include "lifetime.h"

#include "launcher.h"
#include "util/log.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct gda_launcher_ops *started_by;
static bool is_child;

/*
 * MPI cannot start twice, so it runs until exit, and a program may init again. MPI_Finalize waits
 * for the other ranks. A PE that leaves a world open must not: they may wait for it.
 */
static atomic_int open_worlds;
static atomic_bool has_joined, is_exiting, has_failed, has_finalized, is_global_exit;

static void leave_job_to_parent(void)
{
    is_child |= open_worlds > 0;
    open_worlds = 0;
    started_by = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, leave_job_to_parent);
}

bool gda_is_forked_child(void)
{
    return is_child;
}

bool gda_has_joined_a_job(void)
{
    return has_joined;
}

bool gda_job_file(char path[static PATH_MAX], const char *name, const char *suffix)
{
    const char *directory = getenv(GDA_ENV_JOB_DIRECTORY);

    if (!directory || is_child)
        return false;
    snprintf(path, PATH_MAX, "%s/%s%s", directory, name, suffix ? suffix : "");
    return true;
}

static void tell_own_launcher(bool is_done)
{
    char path[PATH_MAX];

    if (!gda_job_file(path, GDA_FINALIZED_FILE, getenv(GDA_ENV_PE)))
        return;
    if (is_done)
        mknod(path, S_IFREG | 0600, 0);
    else
        unlink(path);
}

void gda_launcher_note_finalize(void)
{
    has_finalized = true;
}

void gda_launcher_forget_finalize(void)
{
    has_finalized = false;
    tell_own_launcher(false);
}

/* A second caller waits for the first. */
void gda_launcher_finish(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    if (!started_by)
        return;
    pthread_mutex_lock(&lock);
    started_by->finish(has_failed && !is_global_exit);
    pthread_mutex_unlock(&lock);
}

static void finish_if_due(void)
{
    if (is_exiting && (is_global_exit || (!open_worlds && (!has_failed || has_finalized))))
        gda_launcher_finish();
}

void gda_launcher_hold(void)
{
    open_worlds++;
    has_joined = true;
    gda_launcher_forget_finalize();
}

void gda_launcher_release(void)
{
    if (--open_worlds == 0 && has_finalized)
        tell_own_launcher(true);
    finish_if_due();
}

/* A handler that runs later may still finalize. */
static void note_exit(int status, void *unused)
{
    (void)unused;
    has_failed = status != 0;
    is_exiting = true;
    finish_if_due();
}

gda_status gda_launcher_start(const struct gda_launcher_ops *ops, const void *communicator,
                              struct gda_ranks *ranks)
{
    gda_status status = ops->start(communicator, ranks);

    if (status != GDA_OK)
        return status;
    if (!started_by && on_exit(note_exit, NULL) != 0)
        return gda_out_of_memory();
    started_by = ops;
    return GDA_OK;
}

bool gda_launcher_has_started(void)
{
    return started_by;
}

void gda_launcher_abort(int status)
{
    is_global_exit = true;
    gda_launcher_forget_finalize();
    if (started_by && started_by->abort)
        started_by->abort(status);
}
