/* One thread that polls for all the worlds of a process. See struct gda_poll_group. */
#include <gdashmem/util.h>

#include <gdashmem/device.h>
#include <sched.h>

enum {
    LONGEST_PAUSE_NS = 10 * 1000 * 1000,
};

/* For all groups, and never held while a member is polled. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static unsigned forks;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A child has none of the threads, so each group starts afresh there. */
static void reset_in_child(void)
{
    forks++;
    pthread_cond_init(&changed, NULL);
    release_lock();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(take_lock, release_lock, reset_in_child);
}

/* Returns the shortest pause that a member asks for. */
static uint64_t poll_members(struct gda_poll_group *group)
{
    uint64_t pause = LONGEST_PAUSE_NS;

    for (struct gda_poll_member *member = group->first; member; member = member->next) {
        uint64_t wanted;

        if (member->is_leaving)
            continue;
        group->current = member;
        release_lock();
        wanted = member->poll(member->argument);
        take_lock();
        group->current = NULL;
        pause = wanted < pause ? wanted : pause;
        if (member->is_leaving)
            pthread_cond_broadcast(&changed);
    }
    return pause;
}

static void *run(void *argument)
{
    struct gda_poll_group *group = argument;

    take_lock();
    while (group->first) {
        uint64_t pause = poll_members(group);

        if (pause) {
            gda_cond_wait_until(&changed, &lock, gda_deadline_in(pause));
        } else {
            release_lock();
            sched_yield();
            take_lock();
        }
    }
    release_lock();
    return NULL;
}

gda_status gda_poll_group_join(struct gda_poll_group *group, struct gda_poll_member *member)
{
    gda_status status = GDA_OK;

    take_lock();
    if (group->forks != forks)
        *group = (struct gda_poll_group){.name = group->name, .forks = forks};
    while (group->is_stopping)
        pthread_cond_wait(&changed, &lock);
    if (!group->first)
        status = gda_thread_start(&group->thread, group->name, run, group);
    if (status == GDA_OK) {
        member->group = group;
        member->next = group->first;
        group->first = member;
    }
    release_lock();
    return status;
}

/* With the lock held. */
static void stop_thread(struct gda_poll_group *group)
{
    group->is_stopping = true;
    pthread_cond_broadcast(&changed);
    release_lock();
    pthread_join(group->thread, NULL);
    take_lock();
    group->is_stopping = false;
    pthread_cond_broadcast(&changed);
}

void gda_poll_group_leave(struct gda_poll_member *member)
{
    struct gda_poll_group *group = member->group;

    if (!group)
        return;
    take_lock();
    member->is_leaving = true;
    /* A poll that ends the process runs its exit handlers, which may close worlds. */
    while (group->current == member && !pthread_equal(group->thread, pthread_self()))
        pthread_cond_wait(&changed, &lock);
    for (struct gda_poll_member **link = &group->first; *link; link = &(*link)->next) {
        if (*link == member) {
            *link = member->next;
            break;
        }
    }
    if (!group->first && group->forks == forks)
        stop_thread(group);
    release_lock();
    member->group = NULL;
}
