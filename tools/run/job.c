#include "job.h"

#include "bootstrap/exit.h"
#include "bootstrap/launcher.h"
#include "util/log.h"
#include "util/resources.h"
#include <gdashmem/util.h>

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* After a failure, PEs get this long before SIGTERM, and as long again before SIGKILL. */
    GRACE_NS = 1000 * 1000 * 1000,
    SIGNAL_BASE = 128,
    CANNOT_RUN = 127,
};

struct job {
    int n_pes, running;
    pid_t *pids; /* 0 once reaped */
    struct gda_rendezvous *rendezvous;
    int status;
    bool is_ending;
    int next_signal; /* to send at the deadline */
    uint64_t deadline;
};

static char directory[PATH_MAX];

const char *job_create_directory(void)
{
    const char *parent = getenv("TMPDIR");

    snprintf(directory, sizeof(directory), "%s/gdashmem-XXXXXX",
             parent && *parent == '/' ? parent : "/tmp");
    if (mkdtemp(directory) && setenv(GDA_ENV_JOB_DIRECTORY, directory, 1) == 0)
        return directory;
    gda_fail(GDA_ERR_SYSTEM, "cannot create %s: %s. Set TMPDIR to a writable directory", directory,
             strerror(errno));
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void job_remove_directory(void)
{
    nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void set_number(const char *name, int value)
{
    char text[16];

    snprintf(text, sizeof(text), "%d", value);
    setenv(name, text, 1);
}

static void export_job_id(const gda_unique_id *id)
{
    char text[2 * sizeof(struct gda_job_id) + 1] = "";

    for (size_t i = 0; i < sizeof(struct gda_job_id); i++)
        gda_append(text, sizeof(text), "%02x", id->bytes[i]);
    setenv(GDA_ENV_JOB_ID, text, 1);
}

/* Returns 0, or the errno of a failed exec. The child reports that through a close-on-exec pipe. */
static int start_pe(struct job *job, int pe, char **command, const sigset_t *mask)
{
    pid_t launcher = getpid(), child;
    int report[2], error = 0;

    set_number(GDA_ENV_PE, pe);
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    child = fork();
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != launcher)
            _exit(CANNOT_RUN);
        /* Only PE 0 reads the input. open() takes the lowest free descriptor. */
        if (pe != 0 && close(STDIN_FILENO) == 0)
            open("/dev/null", O_RDONLY);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(command[0], command);
        error = errno;
        (void)!write(report[1], &error, sizeof(error));
        _exit(CANNOT_RUN);
    }
    error = child < 0 ? errno : 0;
    close(report[1]);
    if (child > 0) {
        (void)!read(report[0], &error, sizeof(error));
        job->pids[pe] = child;
        job->running++;
    }
    close(report[0]);
    return error;
}

static void signal_pes(const struct job *job, int signal)
{
    for (int pe = 0; pe < job->n_pes; pe++)
        if (job->pids[pe])
            kill(job->pids[pe], signal);
}

static void begin_ending(struct job *job, int status, int next_signal)
{
    if (job->is_ending)
        return;
    job->is_ending = true;
    job->status = job->status ? job->status : status;
    job->next_signal = next_signal;
    job->deadline = gda_deadline_in(GRACE_NS);
}

static bool has_finalized(int pe)
{
    char path[PATH_MAX], number[16];

    snprintf(number, sizeof(number), "%d", pe);
    return gda_job_file(path, GDA_FINALIZED_FILE, number) && access(path, F_OK) == 0;
}

/* No PE waits for one that exits after finalize, so the others get to finish. */
static void note_exit(struct job *job, int pe, int how)
{
    int status = WIFSIGNALED(how) ? SIGNAL_BASE + WTERMSIG(how) : WEXITSTATUS(how);

    job->pids[pe] = 0;
    job->running--;
    if (status && !job->status && gda_claim_error_report()) {
        if (WIFSIGNALED(how))
            fprintf(stderr, "gdashmem-run: PE %d was killed by signal %d (%s)\n", pe, WTERMSIG(how),
                    strsignal(WTERMSIG(how)));
        else if (job->n_pes > 1)
            fprintf(stderr, "gdashmem-run: PE %d exited with status %d\n", pe, status);
    }
    if (status && (WIFSIGNALED(how) || !has_finalized(pe)))
        begin_ending(job, status, SIGTERM);
    else if (!job->status)
        job->status = status;
    gda_rendezvous_report_exit(job->rendezvous, pe);
}

static void reap(struct job *job)
{
    pid_t pid;
    int how;

    while ((pid = waitpid(-1, &how, WNOHANG)) > 0)
        for (int pe = 0; pe < job->n_pes; pe++)
            if (job->pids[pe] == pid)
                note_exit(job, pe, how);
}

/* Forwards a signal to the PEs, unless it came from the terminal, which has signalled them too. */
static void pass_on(struct job *job, const siginfo_t *signal)
{
    if (signal->si_code != SI_KERNEL)
        signal_pes(job, signal->si_signo);
    if (signal->si_signo != SIGUSR1 && signal->si_signo != SIGUSR2 && !job->is_ending) {
        gda_claim_error_report();
        begin_ending(job, SIGNAL_BASE + signal->si_signo, SIGTERM);
    }
}

static void supervise(struct job *job, const sigset_t *signals)
{
    for (reap(job); job->running; reap(job)) {
        int left = job->is_ending ? gda_milliseconds_until(job->deadline) : INT_MAX;
        siginfo_t signal;

        if (left == 0) {
            signal_pes(job, job->next_signal);
            job->next_signal = SIGKILL;
            job->deadline = gda_deadline_in(GRACE_NS);
        } else if (sigtimedwait(signals, &signal,
                                &(struct timespec){left / 1000, left % 1000 * 1000000L}) > 0 &&
                   signal.si_signo != SIGCHLD) {
            pass_on(job, &signal);
        }
    }
}

/* This process is a subreaper, so any process that the PEs left behind is now its child. */
static void kill_orphans(void)
{
    char path[64], *word = NULL;
    size_t size = 0;

    snprintf(path, sizeof(path), "/proc/self/task/%d/children", getpid());
    for (bool found = true; found;) {
        FILE *children = fopen(path, "re");

        for (found = false; children && getdelim(&word, &size, ' ', children) > 1;) {
            pid_t orphan = (pid_t)strtol(word, NULL, 10);

            found |= orphan > 0 && kill(orphan, SIGKILL) == 0 && waitpid(orphan, NULL, 0) > 0;
        }
        if (children)
            fclose(children);
    }
    free(word);
}

int job_run(int n_pes, char **command)
{
    static const int handled[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    struct job job = {.n_pes = n_pes, .pids = calloc((size_t)n_pes, sizeof(pid_t))};
    sigset_t signals, before;
    gda_unique_id id;

    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof(handled) / sizeof(*handled); i++) {
        struct sigaction action;

        /* Under nohup, a hang-up stays ignored. */
        if (sigaction(handled[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, handled[i]);
    }
    sigprocmask(SIG_BLOCK, &signals, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if ((job.pids ? gda_rendezvous_start(gda_loopback_endpoint(), &id, &job.rendezvous)
                  : gda_out_of_memory()) != GDA_OK) {
        fprintf(stderr, "gdashmem-run: %s\n", gda_last_error());
        free(job.pids);
        return EXIT_FAILURE;
    }
    export_job_id(&id);
    set_number(GDA_ENV_N_PES, n_pes);

    for (int pe = 0; pe < n_pes && !job.is_ending; pe++) {
        int error = start_pe(&job, pe, command, &before);

        if (error) {
            fprintf(stderr, "gdashmem-run: cannot run %s: %s. %s\n", command[0], strerror(error),
                    gda_limit_remedy(error, error == EAGAIN ? "Raise `ulimit -u`"
                                                            : "Give the path of an executable"));
            begin_ending(&job, CANNOT_RUN, SIGKILL);
        }
    }
    supervise(&job, &signals);
    kill_orphans();
    free(job.pids);
    return job.status;
}
