/*
 * A kernel can neither learn its PE nor end the process. So before init each module gets a context
 * without PEs, which points at a word in host memory. A SHMEM call stores its operation there, and
 * a thread that polls the word ends the process with a message.
 */
#include "preinit_guard.h"

#include "bootstrap/exit.h"
#include "modules.h"
#include "util/poller.h"

enum {
    PERIOD_NS = 10 * 1000 * 1000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned worlds;
static const struct gda_device *guarded; /* null while the poller is stopped */
static struct gda_poller poller;

static void check(void *stray_call)
{
    uint32_t call = __atomic_load_n((uint32_t *)stray_call, __ATOMIC_RELAXED);

    if (call)
        gda_die_without_world(gda_operation_name(call - 1), "rocshmem_init");
}

static gda_status start(const struct gda_device *device)
{
    gda_status status =
        gda_poller_start(&poller, "gda-preinit", PERIOD_NS, check, device->stray_call);

    if (status != GDA_OK)
        return status;
    guarded = device;
    return gda_modules_publish(device, &(gda_ctx){.stray_call = device->stray_call}, 0);
}

gda_status gda_preinit_guard_start(const struct gda_device *device)
{
    gda_status status = GDA_OK;

    if (worlds || !device->stray_call)
        return GDA_OK;
    pthread_mutex_lock(&lock);
    if (!worlds && !guarded)
        status = start(device);
    pthread_mutex_unlock(&lock);
    return status;
}

void gda_preinit_guard_suspend(void)
{
    pthread_mutex_lock(&lock);
    worlds++;
    gda_poller_stop(&poller);
    if (guarded)
        gda_modules_publish(guarded, NULL, 0); /* if this fails, so will init */
    guarded = NULL;
    pthread_mutex_unlock(&lock);
}

void gda_preinit_guard_allow(void)
{
    worlds--;
}
