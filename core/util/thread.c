#include <gdashmem/util.h>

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
    if (error)
        return gda_fail(GDA_ERR_SYSTEM, "cannot start the thread %s: %s. Raise `ulimit -u`", name,
                        strerror(error));
    pthread_setname_np(*thread, name);
    return GDA_OK;
}
