/*
 * A kernel can neither learn its PE nor end the process. So before init each module gets a context
 * without PEs, which points at a word that a thread watches.
 */
#include "preinit_guard.h"

#include "api/default_world.h"
#include "util/thread.h"

#include <unistd.h>

enum {
    PERIOD_US = 10 * 1000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned worlds;
static const struct gda_device *_Atomic watched;
static pthread_t thread;

static void *watch(void *stray_call)
{
    for (; watched; usleep(PERIOD_US)) {
        uint32_t call = __atomic_load_n((uint32_t *)stray_call, __ATOMIC_RELAXED);

        if (call)
            gda_die_without_world(gda_operation_name(call - 1), "rocshmem_init");
    }
    return NULL;
}

static gda_status start(const struct gda_device *device)
{
    gda_status status;

    watched = device;
    status = gda_thread_start(&thread, "gda-preinit", watch, device->stray_call);
    if (status == GDA_OK)
        return gda_modules_publish(device, &(gda_ctx){.stray_call = device->stray_call}, 0);
    watched = NULL;
    return status;
}

gda_status gda_preinit_guard_start(const struct gda_device *device)
{
    gda_status status = GDA_OK;

    if (worlds || !device->stray_call)
        return GDA_OK;
    pthread_mutex_lock(&lock);
    if (!worlds && !watched)
        status = start(device);
    pthread_mutex_unlock(&lock);
    return status;
}

void gda_preinit_guard_suspend(void)
{
    const struct gda_device *device;

    pthread_mutex_lock(&lock);
    worlds++;
    device = watched;
    watched = NULL;
    if (device) {
        pthread_join(thread, NULL);
        gda_modules_publish(device, NULL, 0); /* if it fails, so will init */
    }
    pthread_mutex_unlock(&lock);
}

void gda_preinit_guard_allow(void)
{
    worlds--;
}
