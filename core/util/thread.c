#include <gdashmem/util.h>

#include "resources.h"

#include <errno.h>
#include <gdashmem/device.h>
#include <signal.h>

gda_status gda_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                            void *argument)
{
    sigset_t blocked, before;
    int error;

    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    /* EAGAIN stands both for too many threads and for no room for a stack. */
    if (error)
        return gda_fail(GDA_ERR_SYSTEM, "cannot start the thread %s: %s. %s", name, strerror(error),
                        gda_limit_remedy(ENOMEM, NULL)
                            ? "Raise `ulimit -v`, `ulimit -d` or `ulimit -u`"
                            : "Raise `ulimit -u`");
    pthread_setname_np(*thread, name);
    return GDA_OK;
}
