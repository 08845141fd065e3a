/*
 * The thread that plays the NIC. Each round it polls the doorbells, runs the QPs that have work,
 * and exchanges packets with the fabric.
 */
#include "nic.h"

#include "posted.h"
#include "trace.h"
#include "traffic.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

enum {
    BUCKETS = 256,
    MAX_DELAY_NS = 200 * 1000,
    EAGER_ROUNDS = 100, /* after work, before the thread starts to sleep */
    SHORT_SLEEP_NS = 20 * 1000,
    LONG_SLEEP_NS = 1000 * 1000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned lock_waiters;
static pthread_t thread;
static _Atomic bool powered;
static LIST_HEAD(, sim_queue) queues[BUCKETS], awake;

void sim_lock(void)
{
    lock_waiters++;
    pthread_mutex_lock(&lock);
    lock_waiters--;
}

void sim_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void sim_queue_add(struct sim_queue *queue)
{
    queue->device = queue->pd->context->device;
    queue->port = sim_fabric_port(queue->device);
    sim_count_queue(queue);
    STAILQ_INIT(&queue->requests);
    STAILQ_INIT(&queue->deferred);
    LIST_INSERT_HEAD(&queues[queue->number % BUCKETS], queue, link);
}

static void put_to_sleep(struct sim_queue *queue)
{
    if (queue->is_awake)
        LIST_REMOVE(queue, awake_link);
    queue->is_awake = false;
}

void sim_queue_remove(struct sim_queue *queue)
{
    sim_count_peer(queue);
    queue->state = IBV_QPS_RESET;
    sim_run_deferred(queue);
    for (struct sim_request *request = STAILQ_FIRST(&queue->requests), *next; request;
         request = next) {
        next = STAILQ_NEXT(request, link);
        free(request);
    }
    put_to_sleep(queue);
    LIST_REMOVE(queue, link);
}

struct sim_queue *sim_queue_find(uint32_t number)
{
    struct sim_queue *queue;

    LIST_FOREACH (queue, &queues[number % BUCKETS], link)
        if (queue->number == number)
            break;
    return queue;
}

bool gdashmem_sim_probe(uint32_t queue_number, struct sim_probe *probe)
{
    const struct sim_queue *queue;

    sim_lock();
    sim_settings.vendor->poll_doorbells();
    queue = sim_queue_find(queue_number);
    if (queue) {
        *probe = queue->probe;
        probe->cq_doorbell = queue->cq_doorbell ? *queue->cq_doorbell : 0;
    }
    sim_unlock();
    return queue;
}

/*
 * With a seed, one wake-up in four is delayed. So QPs overtake each other, and source buffers are
 * read long after the doorbell.
 */
void sim_queue_wake(struct sim_queue *queue, bool doorbell)
{
    queue->has_doorbell |= doorbell;
    if (queue->is_awake)
        return;
    queue->is_awake = true;
    if (sim_random(4) == 1 && queue->state != IBV_QPS_ERR)
        queue->asleep_until = sim_now_ns() + sim_random(MAX_DELAY_NS);
    LIST_INSERT_HEAD(&awake, queue, awake_link);
}

struct sim_queue *sim_next_awake(const struct sim_queue *queue)
{
    return queue ? LIST_NEXT(queue, awake_link) : LIST_FIRST(&awake);
}

void sim_receive(const struct sim_packet *packet, const void *payload)
{
    struct sim_queue *queue = sim_queue_find(packet->to_queue);

    if (queue && queue->port != packet->to_port)
        queue = NULL;
    if (packet->operation != SIM_RESPONSE && sim_drops(packet))
        sim_take_request(NULL, packet, payload);
    else if (packet->operation != SIM_RESPONSE)
        sim_take_request(queue, packet, payload);
    else if (queue)
        sim_take_response(queue, packet, payload);
}

void sim_socket_died(uint16_t number)
{
    struct sim_queue *queue;
    struct sim_request *request;

    for (unsigned bucket = 0; bucket < BUCKETS; bucket++) {
        LIST_FOREACH (queue, &queues[bucket], link) {
            if (sim_socket_of(queue->peer_port) != number)
                continue;
            STAILQ_FOREACH (request, &queue->requests, link)
                if (request->answered < request->sent && !request->status)
                    request->status = IBV_WC_RETRY_EXC_ERR;
            sim_queue_wake(queue, false);
        }
    }
}

static bool run_queues(void)
{
    uint64_t now = sim_now_ns();
    bool worked = false;

    for (struct sim_queue *queue = LIST_FIRST(&awake), *next; queue; queue = next) {
        next = LIST_NEXT(queue, awake_link);
        if (now < queue->asleep_until)
            continue;
        worked = true;
        sim_run_deferred(queue);
        if (!sim_run_requester(queue))
            put_to_sleep(queue);
    }
    return worked;
}

/* A doorbell is a store to memory and wakes no thread, so this polls, more slowly while idle. */
static void *run(void *unused)
{
    for (uint64_t idle = 0; powered;) {
        uint64_t sleep_ns = idle < EAGER_ROUNDS ? 0 : SHORT_SLEEP_NS + (idle - EAGER_ROUNDS) * 1000;
        bool worked;

        if (idle || lock_waiters)
            sched_yield();
        sim_fabric_wait(sleep_ns < LONG_SLEEP_NS ? sleep_ns : LONG_SLEEP_NS);
        pthread_mutex_lock(&lock);
        sim_settings.vendor->poll_doorbells();
        worked = run_queues();
        worked |= sim_fabric_move();
        worked |= sim_land_due_writes();
        pthread_mutex_unlock(&lock);
        idle = worked ? 0 : idle + 1;
    }
    return unused;
}

void sim_nic_start(void)
{
    sigset_t all, before;

    sim_fabric_open();
    sim_trace_start();
    powered = true;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, run, NULL) != 0)
        sim_die("cannot start the NIC's thread. Raise `ulimit -u`");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setname_np(thread, "gda-sim");
}

void sim_nic_stop(void)
{
    powered = false;
    pthread_join(thread, NULL);
    sim_fabric_close();
    sim_report_traffic();
}
