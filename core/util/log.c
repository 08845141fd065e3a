#include "log.h"

#include "bootstrap/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HANDLER_SECONDS = 3,
};

static _Thread_local char last_error[GDA_MESSAGE_BYTES];
static _Atomic unsigned log_level = GDA_LOG_WARN;

const char *gda_status_name(gda_status status)
{
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(GDA_OK),
        NAME(GDA_AGAIN),
        NAME(GDA_ERR_INVALID),
        NAME(GDA_ERR_BAD_PE),
        NAME(GDA_ERR_BAD_QUEUE),
        NAME(GDA_ERR_BAD_REMOTE_ADDRESS),
        NAME(GDA_ERR_BAD_LOCAL_ADDRESS),
        NAME(GDA_ERR_MISALIGNED),
        NAME(GDA_ERR_TOO_LARGE),
        NAME(GDA_ERR_UNSUPPORTED),
        NAME(GDA_ERR_NO_CONTEXT),
        NAME(GDA_ERR_NO_MEMORY),
        NAME(GDA_ERR_COMPLETION),
        NAME(GDA_ERR_TIMEOUT),
        NAME(GDA_ERR_PEER),
        NAME(GDA_ERR_DEVICE),
        NAME(GDA_ERR_SYSTEM),
    };
#undef NAME
    bool known = (size_t)status < sizeof(names) / sizeof(*names) && names[status];

    return known ? names[status] : "an unknown status";
}

const char *gda_last_error(void)
{
    return last_error;
}

gda_status gda_fail(gda_status status, const char *format, ...)
{
    char message[GDA_MESSAGE_BYTES]; /* an argument may be last_error itself */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    memcpy(last_error, message, sizeof(message));
    return status;
}

void gda_set_log_level(unsigned level)
{
    log_level = level;
}

void gda_log(enum gda_log_level level, const char *format, ...)
{
    char message[2 * GDA_MESSAGE_BYTES];
    va_list arguments;

    if (level > log_level)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    fprintf(stderr, "gdashmem: %s%s\n", level == GDA_LOG_WARN ? "warning: " : "", message);
}

void gda_append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

const char *gda_format_size(char text[static 24], uint64_t bytes)
{
    static const char *const units[] = {"", "K", "M", "G", "T"};
    unsigned unit = 0;

    for (; unit < 4 && bytes && bytes % 1024 == 0; unit++)
        bytes /= 1024;
    snprintf(text, 24, "%" PRIu64 "%s", bytes, units[unit]);
    return text;
}

void gda_pe_list_add(struct gda_pe_list *list, int pe)
{
    if ((size_t)list->count < sizeof(list->first) / sizeof(*list->first))
        list->first[list->count] = pe;
    list->count++;
}

const char *gda_pe_list_text(struct gda_pe_list *list)
{
    int room = (int)(sizeof(list->first) / sizeof(*list->first));

    snprintf(list->text, sizeof(list->text), "PE%s", list->count == 1 ? "" : "s");
    for (int i = 0; i < list->count && i < room; i++)
        gda_append(list->text, sizeof(list->text), "%s %d", i ? "," : "", list->first[i]);
    if (list->count > room)
        gda_append(list->text, sizeof(list->text), " and %d more", list->count - room);
    return list->text;
}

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

static pthread_mutex_t only_one_end = PTHREAD_MUTEX_INITIALIZER;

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

    pthread_mutex_lock(&only_one_end);
    gda_claim_error_report(); /* the launcher has nothing to explain */
    gda_launcher_abort(status);
    /* mpirun takes status 0 for a failure unless a handler has finalized MPI. */
    if (status == EXIT_SUCCESS && !getenv(GDA_ENV_JOB_DIRECTORY) &&
        pthread_create(&watchdog, NULL, cut_handlers_short, NULL) == 0)
        exit(status);
    fcloseall(); /* unlike fflush(NULL), it does not wait for a thread that reads */
    _exit(status);
}

/* With only_one_end held. */
static void report_error_once(const char *message, bool in_turn)
{
    static bool is_said;

    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    if (!is_said && !in_turn)
        gda_launcher_await_turn();
    if (!is_said && message && gda_claim_error_report())
        dprintf(STDERR_FILENO, "gdashmem: error: %s\n", message);
    is_said = true;
}

void gda_report_error_once(const char *message)
{
    pthread_mutex_lock(&only_one_end);
    report_error_once(message, true);
    pthread_mutex_unlock(&only_one_end);
}

void gda_die(const char *message)
{
    pthread_mutex_lock(&only_one_end);
    report_error_once(message, false);
    gda_launcher_give_up();
    _exit(EXIT_FAILURE);
}
