#include "traffic.h"

#include <inttypes.h>
#include <stdlib.h>

/* What stays within the PE is not counted, but for its queues. */
static struct traffic {
    unsigned queues, peers;
    uint64_t bytes, dropped;
    bool is_peer[SIM_MAX_SOCKETS];
} nics[SIM_MAX_DEVICES];

static unsigned nics_in_use;

static bool leaves_pe(const struct sim_queue *queue)
{
    return queue->peer_port && sim_socket_of(queue->peer_port) != sim_socket_of(queue->port);
}

void sim_count_queue(const struct sim_queue *queue)
{
    nics_in_use += nics[queue->device].queues++ == 0;
}

bool sim_has_several_nics(void)
{
    return nics_in_use > 1;
}

void sim_count_peer(const struct sim_queue *queue)
{
    struct traffic *nic = &nics[queue->device];
    bool *is_peer = &nic->is_peer[sim_socket_of(queue->peer_port)];

    if (leaves_pe(queue) && !*is_peer) {
        *is_peer = true;
        nic->peers++;
    }
}

void sim_count_request(const struct sim_queue *queue, uint32_t bytes)
{
    nics[queue->device].bytes += leaves_pe(queue) ? bytes : 0;
}

bool sim_drops(const struct sim_packet *packet)
{
    if (packet->rail == sim_settings.rail)
        return false;
    nics[packet->to_port / SIM_MAX_SOCKETS % SIM_MAX_DEVICES].dropped++;
    sim_say("port %u, on rail %u: dropped a packet from port %u, on rail %u", packet->to_port,
            sim_settings.rail, packet->from_port, packet->rail);
    return true;
}

void sim_report_traffic(void)
{
    const char *pe = getenv("GDASHMEM_PE");

    for (unsigned i = 0; i < sim_settings.device_count; i++) {
        const struct traffic *nic = &nics[i];

        if (sim_settings.show_traffic && nic->queues)
            sim_say("PE %s, %s: %u queues, %u peers, %" PRIu64 " bytes, %" PRIu64 " dropped",
                    pe ? pe : "?", sim_settings.devices[i].name, nic->queues, nic->peers,
                    nic->bytes, nic->dropped);
        nics[i] = (struct traffic){0};
    }
    nics_in_use = 0;
}
