/* The proxy's thread. Kernels cannot wake a thread, so it polls, and sleeps longer when idle. */
#include "proxy.h"

#include <gdashmem/util.h>

#include <sched.h>
#include <time.h>
#include <unistd.h>

enum {
    SPIN_NS = 500 * 1000,
    LONGEST_NAP_NS = 4 * 1000 * 1000,
    NAP_SHARE = 16, /* it sleeps for the time that it has been idle, divided by this */
    THREADS_OF_A_CORE = 2,
};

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

static void *run(void *argument)
{
    struct ro_proxy *proxy = argument;
    uint64_t last_busy = gda_clock_ns();

    while (!proxy->must_stop) {
        while (proxy->visitors)
            sched_yield();
        pthread_mutex_lock(&proxy->lock);
        proxy->now = gda_clock_ns();
        proxy->was_busy = false;
        make_pass(proxy);
        if (proxy->was_busy || is_transferring(proxy))
            last_busy = proxy->now;
        pthread_mutex_unlock(&proxy->lock);
        if (!proxy->was_busy)
            rest(proxy->now - last_busy);
    }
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
