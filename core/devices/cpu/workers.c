/*
 * The pool of threads that runs work-groups. A worker steps its resident groups in turn, and admits
 * another when all of them are waiting, so groups that wait for each other all get to run.
 */
#include "streams.h"
#include <gdashmem/util.h>

#include <gdashmem/device.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>

enum {
    YIELD_AT_LEAST = 65, /* the fewest spins at which gda_back_off yields the core */
};

static uint64_t resident_threads; /* for each worker, as a GPU has a limit */

struct resident {
    struct gda_cpu_task task;
    struct gda_cpu_group *group;
    struct resident *next;
};

struct worker {
    struct resident *residents;
    unsigned threads;
};

static bool admit(struct worker *worker)
{
    enum gda_worker_load load = worker->threads < resident_threads ? GDA_HAS_ROOM : GDA_FULL;
    struct gda_cpu_task task;
    struct resident *resident;

    if (!gda_cpu_take_task(worker->residents ? load : GDA_IDLE, &task))
        return false;
    resident = malloc(sizeof(*resident));
    if (resident)
        *resident =
            (struct resident){task, gda_group_create(task.grid, task.group), worker->residents};
    if (!resident || !resident->group) {
        free(resident);
        gda_out_of_memory();
        gda_cpu_finish_task(&task, gda_last_error());
        return false;
    }
    worker->residents = resident;
    worker->threads += task.grid->launch.group_size;
    return true;
}

static void evict(struct worker *worker, struct resident **link, enum gda_group_state state)
{
    struct resident *resident = *link;

    *link = resident->next;
    worker->threads -= resident->task.grid->launch.group_size;
    gda_group_destroy(resident->group);
    gda_cpu_finish_task(&resident->task, state == GDA_GROUP_FAILED ? gda_last_error() : NULL);
    free(resident);
}

/* Steps every group once. False if all that are left are waiting. */
static bool run_round(struct worker *worker, unsigned *spins)
{
    bool busy = false;

    for (struct resident **link = &worker->residents; *link;) {
        enum gda_group_state state =
            *(*link)->task.cancelled ? GDA_GROUP_FINISHED : gda_group_step((*link)->group, spins);

        busy |= state != GDA_GROUP_WAITING;
        if (state == GDA_GROUP_FINISHED || state == GDA_GROUP_FAILED)
            evict(worker, link, state);
        else
            link = &(*link)->next;
    }
    return busy;
}

static void *work(void *unused)
{
    struct worker worker = {0};

    for (unsigned busy_rounds = 0;;) {
        unsigned spins = UINT_MAX;
        bool busy = run_round(&worker, &spins);

        /* A group that polls between barriers looks busy, so admit others now and then anyway. */
        if (busy && ++busy_rounds % 256)
            continue;
        if (!admit(&worker))
            gda_back_off(busy || spins < YIELD_AT_LEAST ? YIELD_AT_LEAST : spins);
    }
    return unused;
}

gda_status gda_cpu_start_workers(const struct gda_settings *settings)
{
    uint64_t count = settings->cpu_threads;
    gda_status status = GDA_OK;
    cpu_set_t cores;

    resident_threads = settings->cpu_resident_threads;
    if (!count) {
        count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : 2;
        count = count < 2 ? 2 : count > 8 ? 8 : count;
    }
    while (count-- && status == GDA_OK) {
        pthread_t thread;

        status = gda_thread_start(&thread, "gda-worker", work, NULL);
        if (status == GDA_OK)
            pthread_detach(thread);
    }
    return status;
}
