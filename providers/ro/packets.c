/* Takes packets through their states (enum ro_state), and makes all the netmod's transfers. */
#include "proxy.h"

#include <gdashmem/util.h>
#include <stdlib.h>

static bool is_incoming(const struct ro_proxy *proxy, const struct ro_packet *packet)
{
    return packet >= &proxy->packets[RO_FIRST_INCOMING];
}

void ro_init_packets(struct ro_proxy *proxy)
{
    for (unsigned i = 0; i < RO_PACKETS; i++) {
        struct ro_packet *packet = &proxy->packets[i];

        packet->message = &packet->first_message;
        packet->message->data = packet->header =
            (void *)(proxy->pages + (size_t)i * RO_PACKET_BYTES);
        packet->message->owner = packet->payload.owner = packet;
        packet->message->lane = i < RO_FIRST_INCOMING ? i >= RO_FIRST_REPLY : i % RO_PACKET_LANES;
    }
}

struct ro_packet *ro_open_packet(struct ro_proxy *proxy, int pe, enum ro_lane lane)
{
    unsigned first = lane == RO_REQUESTS ? RO_FIRST_REQUEST : RO_FIRST_REPLY;
    unsigned end = lane == RO_REQUESTS ? RO_FIRST_REPLY : RO_FIRST_INCOMING;
    struct ro_peer *peer = &proxy->peers[pe];

    for (struct ro_packet *packet = &proxy->packets[first]; packet < &proxy->packets[end];
         packet++) {
        if (packet->state != RO_FREE)
            continue;
        *packet->header = (struct ro_header){.token = peer->token,
                                             .pe = (uint32_t)proxy->env->my_pe,
                                             .sequence = peer->opened[lane]++,
                                             .bytes = sizeof(struct ro_header)};
        packet->state = RO_FILLING;
        packet->message->pe = packet->payload.pe = pe;
        packet->has_payload = false;
        packet->answer_bytes = sizeof(struct ro_header);
        return packet;
    }
    return NULL;
}

void ro_seal_packet(struct ro_proxy *proxy, struct ro_packet *packet)
{
    packet->state = proxy->is_copying ? RO_STAGING : RO_READY;
}

/*
 * Frees a packet whose send to a lost peer may never finish. The netmod keeps the old transfer, and
 * may go on reading the buffer, which no longer matters.
 */
static void reclaim(struct ro_proxy *proxy, struct ro_packet *packet)
{
    struct ro_spare *spare = malloc(sizeof(*spare));

    if (!spare)
        return;
    *spare = (struct ro_spare){*packet->message, proxy->spares};
    proxy->spares = spare;
    packet->message->owner = NULL;
    packet->message = &spare->transfer;
    packet->transfers = 0;
}

void ro_lose_peer(struct ro_proxy *proxy, int pe)
{
    if (proxy->peers[pe].is_lost)
        return;
    proxy->peers[pe].is_lost = true;
    if (!proxy->peers[pe].refusal)
        proxy->peers[pe].refusal = RO_NETMOD_FAILED;
    ro_fail_peer(proxy, pe, RO_NETMOD_FAILED);
    for (struct ro_packet *packet = proxy->packets; !is_incoming(proxy, packet); packet++)
        if (packet->transfers && packet->message->pe == pe && !packet->has_payload)
            reclaim(proxy, packet);
}

void ro_start_payload(struct ro_proxy *proxy, struct ro_packet *packet, bool sends)
{
    if ((sends ? proxy->netmod->send : proxy->netmod->receive)(proxy->link, &packet->payload) ==
        GDA_OK)
        packet->transfers++;
    else
        ro_lose_peer(proxy, packet->payload.pe);
}

static void arrive(struct ro_packet *packet)
{
    packet->state = RO_ARRIVED;
    packet->cursor = sizeof(struct ro_header);
    packet->reply = NULL;
}

static bool is_from_a_peer(const struct ro_proxy *proxy, const struct ro_header *header)
{
    return header->token == proxy->peers[proxy->env->my_pe].token &&
           header->pe < (uint32_t)proxy->env->n_pes && header->bytes <= RO_PACKET_BYTES;
}

/* Packets are never resent, and the netmod cannot say whose it has lost. So all peers are lost. */
static void check_netmod(struct ro_proxy *proxy)
{
    if (!proxy->netmod || !proxy->netmod->check || proxy->netmod->check(proxy->link) == GDA_OK ||
        proxy->endpoint_failed)
        return;
    proxy->endpoint_failed = true;
    gda_log(GDA_LOG_WARN, "PE %d: %s", proxy->env->my_pe, gda_last_error());
    for (int pe = 0; pe < proxy->env->n_pes; pe++) {
        if (pe == proxy->env->my_pe)
            continue;
        ro_fail_peer(proxy, pe, RO_ENDPOINT_FAILED);
        ro_lose_peer(proxy, pe);
    }
}

void ro_poll_netmod(struct ro_proxy *proxy)
{
    struct gda_transfer *finished[GDA_MAX_TRANSFERS];
    unsigned count = proxy->netmod ? proxy->netmod->poll(proxy->link, finished) : 0;

    if (!count)
        check_netmod(proxy);
    for (unsigned i = 0; i < count; i++) {
        struct ro_packet *packet = finished[i]->owner;

        if (!packet)
            continue;
        packet->transfers--;
        proxy->was_busy |= !finished[i]->failed;
        if (packet->state != RO_POSTED && finished[i]->failed)
            ro_lose_peer(proxy, finished[i]->pe);
        else if (packet->state == RO_POSTED && !finished[i]->failed &&
                 is_from_a_peer(proxy, packet->header))
            arrive(packet);
        else if (packet->state == RO_POSTED)
            packet->state = RO_FREE;
    }
}

/* False if it must wait for an earlier packet, or for the netmod. */
static bool send_packet(struct ro_proxy *proxy, struct ro_packet *packet)
{
    int pe = packet->message->pe;
    uint32_t *sent = &proxy->peers[pe].sent[packet->message->lane];
    gda_status status;

    if (packet->header->sequence != *sent)
        return false;
    if (proxy->copy_failed)
        packet->header->error = RO_COPY_FAILED;
    if (pe == proxy->env->my_pe) {
        arrive(packet);
    } else {
        packet->message->bytes = packet->header->bytes;
        status = proxy->peers[pe].is_lost ? GDA_ERR_PEER
                                          : proxy->netmod->send(proxy->link, packet->message);
        if (status == GDA_AGAIN)
            return false;
        packet->state = RO_RELEASING;
        packet->transfers += status == GDA_OK;
        if (status != GDA_OK)
            ro_lose_peer(proxy, pe);
        else if (packet->has_payload)
            ro_start_payload(proxy, packet, packet->payload.lane == RO_WRITTEN);
    }
    ++*sent;
    proxy->was_busy = true;
    return true;
}

static void post(struct ro_proxy *proxy, struct ro_packet *packet)
{
    packet->header->token = 0;
    packet->message->pe = GDA_ANY_PE;
    packet->message->bytes = RO_PACKET_BYTES;
    if (proxy->netmod->receive(proxy->link, packet->message) == GDA_OK) {
        packet->state = RO_POSTED;
        packet->transfers++;
    }
}

void ro_move_packets(struct ro_proxy *proxy)
{
    for (bool sent = true, left = true; sent && left;) {
        sent = left = false;
        for (unsigned i = 0; i < RO_FIRST_INCOMING; i++)
            if (proxy->packets[i].state == RO_READY)
                *(send_packet(proxy, &proxy->packets[i]) ? &sent : &left) = true;
    }
    for (struct ro_packet *packet = proxy->packets; packet < proxy->packets + RO_PACKETS;
         packet++) {
        if (packet->state == RO_RELEASING && !packet->transfers && !packet->is_copied)
            packet->state = RO_FREE;
        if (packet->state == RO_FREE && is_incoming(proxy, packet) && proxy->netmod)
            post(proxy, packet);
    }
}
