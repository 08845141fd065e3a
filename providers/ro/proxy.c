/* The proxy's thread. Kernels cannot wake a thread, so it polls, and sleeps longer when idle. */
#include "proxy.h"

#include <gdashmem/util.h>

#include <sched.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

enum {
    SPIN_NS = 500 * 1000,
    LONGEST_NAP_NS = 4 * 1000 * 1000,
    NAP_SHARE = 16, /* it sleeps for the time that it has been idle, divided by this */
    PARK_AFTER_NS = NAP_SHARE * LONGEST_NAP_NS,
    THREADS_OF_A_CORE = 2,
};

/*
 * With several worlds, an idle proxy's thread parks. One thread looks for work for all that are
 * parked, and wakes them, so hundreds of proxies do not each wake up for nothing.
 */
struct parking {
    struct ro_proxy *proxy;
    struct gda_poll_member member;
    atomic_bool is_parked;
    sem_t wake_up;
};

static struct gda_poll_group parked_proxies = {.name = "gda-proxy-idle"};
static atomic_uint running_proxies;

/* A netmod makes progress only when polled, so poll it while the last pass's GPU copies run. */
static void make_pass(struct ro_proxy *proxy)
{
    do
        ro_poll_netmod(proxy);
    while (proxy->is_copying && proxy->env->device->dma_poll(proxy->dma, false) == GDA_AGAIN);
    ro_settle(proxy);
    ro_move_packets(proxy);
    ro_serve_packets(proxy);
    ro_take_requests(proxy);
    if (proxy->was_busy)
        ro_move_packets(proxy);
}

static bool is_transferring(const struct ro_proxy *proxy)
{
    for (const struct ro_packet *packet = proxy->packets; packet < proxy->packets + RO_PACKETS;
         packet++)
        if (packet->transfers && packet->state != RO_POSTED)
            return true;
    return false;
}

static void rest(uint64_t idle_ns)
{
    struct timespec nap = {0, LONGEST_NAP_NS};

    if (idle_ns < SPIN_NS) {
        sched_yield();
        return;
    }
    if (idle_ns / NAP_SHARE < LONGEST_NAP_NS)
        nap.tv_nsec = (long)(idle_ns / NAP_SHARE);
    nanosleep(&nap, NULL);
}

/* Whether only a hint or an arriving packet can give it more to do. */
static bool can_park(const struct ro_proxy *proxy)
{
    for (const struct ro_packet *packet = proxy->packets; packet < proxy->packets + RO_PACKETS;
         packet++)
        if (packet->state != RO_FREE && packet->state != RO_POSTED)
            return false;
    return TAILQ_EMPTY(&proxy->backlog) && !proxy->is_copying;
}

static bool has_hint(const struct ro_proxy *proxy)
{
    for (unsigned i = 0; i < RO_SETS; i++)
        for (unsigned group = 0; proxy->sets[i] && group < proxy->sets[i]->groups; group++)
            if (__atomic_load_n(&proxy->sets[i]->hints[group], __ATOMIC_RELAXED))
                return true;
    return false;
}

/* It touches no registered memory: only the proxy's own thread has selected the right GPU. */
static uint64_t look_for_work(void *argument)
{
    struct parking *parking = argument;
    struct ro_proxy *proxy = parking->proxy;

    if (!parking->is_parked || pthread_mutex_trylock(&proxy->lock) != 0)
        return LONGEST_NAP_NS;
    ro_poll_netmod(proxy);
    if ((proxy->must_stop || has_hint(proxy) || !can_park(proxy)) &&
        atomic_exchange(&parking->is_parked, false))
        sem_post(&parking->wake_up);
    pthread_mutex_unlock(&proxy->lock);
    return LONGEST_NAP_NS;
}

/* True if it was woken. Otherwise it returns after a second, for the sweep of the doorbells. */
static bool park(struct parking *parking)
{
    struct timespec until;

    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec++;
    parking->is_parked = true;
    if (sem_clockwait(&parking->wake_up, CLOCK_MONOTONIC, &until) == 0)
        return true;
    /* If the other thread has just cleared the flag, its post must not end the next wait. */
    return !atomic_exchange(&parking->is_parked, false) && sem_wait(&parking->wake_up) == 0;
}

static void *run(void *argument)
{
    struct ro_proxy *proxy = argument;
    struct parking parking = {.proxy = proxy,
                              .member = {.poll = look_for_work, .argument = &parking}};
    uint64_t last_busy = gda_clock_ns();

    sem_init(&parking.wake_up, 0, 0);
    running_proxies++;
    while (!proxy->must_stop) {
        bool was_busy, parks;

        while (proxy->visitors)
            sched_yield();
        pthread_mutex_lock(&proxy->lock);
        proxy->now = gda_clock_ns();
        proxy->was_busy = false;
        make_pass(proxy);
        if (proxy->was_busy || is_transferring(proxy))
            last_busy = proxy->now;
        was_busy = proxy->was_busy;
        parks = proxy->now - last_busy > PARK_AFTER_NS && running_proxies > 1 && can_park(proxy);
        pthread_mutex_unlock(&proxy->lock);
        if (parks && (parking.member.group ||
                      gda_poll_group_join(&parked_proxies, &parking.member) == GDA_OK))
            last_busy = park(&parking) ? gda_clock_ns() : last_busy;
        else if (!was_busy)
            rest(proxy->now - last_busy);
    }
    running_proxies--;
    gda_poll_group_leave(&parking.member);
    sem_destroy(&parking.wake_up);
    ro_settle(proxy);
    return NULL;
}

/*
 * mpirun binds each rank of a small job to one core, where the proxy would take turns with a host
 * thread that spins. It then moves to the cores of the launcher.
 */
static void leave_a_lone_core(pthread_t thread)
{
    cpu_set_t own, launchers;

    if (sched_getaffinity(0, sizeof(own), &own) == 0 && CPU_COUNT(&own) <= THREADS_OF_A_CORE &&
        sched_getaffinity(getppid(), sizeof(launchers), &launchers) == 0 &&
        CPU_COUNT(&launchers) > CPU_COUNT(&own))
        pthread_setaffinity_np(thread, sizeof(launchers), &launchers);
}

gda_status ro_start(struct ro_proxy *proxy)
{
    gda_status status = gda_thread_start(&proxy->thread, "gda-proxy", run, proxy);

    proxy->is_running = status == GDA_OK;
    if (proxy->is_running && proxy->env->mpi.abi)
        leave_a_lone_core(proxy->thread);
    return status;
}

void ro_stop(struct ro_proxy *proxy)
{
    proxy->must_stop = true;
    if (proxy->is_running)
        pthread_join(proxy->thread, NULL);
}

/* The count makes the proxy stand back. It would otherwise relock before this thread woke up. */
void ro_enter(struct ro_proxy *proxy)
{
    proxy->visitors++;
    pthread_mutex_lock(&proxy->lock);
    proxy->visitors--;
}

void ro_leave(struct ro_proxy *proxy)
{
    pthread_mutex_unlock(&proxy->lock);
}
