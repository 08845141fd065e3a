/* Serves the packets that have arrived: peers' requests, and the replies to this PE's. */
#include "proxy.h"

/* Null at the end. A record that does not fit is the end too, with an error. */
static struct ro_record *next_record(struct ro_packet *packet)
{
    struct ro_record *record = (struct ro_record *)((char *)packet->header + packet->cursor);
    size_t end = packet->header->bytes;

    if (packet->cursor >= end)
        return NULL;
    if (end - packet->cursor < sizeof(*record) || record->kind > RO_MARK ||
        end - packet->cursor < ro_record_bytes(record->kind, record->bytes)) {
        packet->header->error = RO_BAD_REQUEST;
        return NULL;
    }
    packet->cursor += ro_record_bytes(record->kind, record->bytes);
    return record;
}

static void *add_result(struct ro_packet *reply, uint64_t address, uint32_t key, uint32_t bytes)
{
    return ro_append(reply, (struct ro_record){RO_WRITE, key, bytes, address});
}

static enum ro_error run_atomic(struct ro_proxy *proxy, const struct ro_region *region,
                                struct ro_record *record, struct ro_packet *reply)
{
    struct gda_wqe *wqe = (struct gda_wqe *)(record + 1);
    uint64_t old;

    if ((record->bytes != 4 && record->bytes != 8) || record->address % record->bytes)
        return RO_BAD_REQUEST;
    wqe->remote = record->address;
    wqe->bytes = record->bytes;
    old = ro_update(proxy, region, wqe);
    if (wqe->local)
        *(uint64_t *)add_result(reply, wqe->local, wqe->lkey, wqe->bytes) = old;
    return RO_NO_ERROR;
}

/* A refused record still gets a transfer, of no bytes, so that the peer's matching one ends. */
static void run_direct(struct ro_proxy *proxy, struct ro_packet *packet,
                       const struct ro_record *record, const struct ro_region *region)
{
    if (region)
        ro_prepare_access(proxy, region);
    ro_settle(proxy);
    packet->payload.data = region ? (void *)record->address : packet->header;
    packet->payload.bytes = region ? record->bytes : 0;
    packet->payload.pe = (int)packet->header->pe;
    packet->payload.lane = record->kind == RO_DIRECT_READ ? RO_FETCHED : RO_WRITTEN;
    ro_start_payload(proxy, packet, record->kind == RO_DIRECT_READ);
}

static enum ro_error run(struct ro_proxy *proxy, struct ro_packet *packet, struct ro_record *record,
                         enum ro_error earlier)
{
    const struct gda_addr_key *result = (const struct gda_addr_key *)(record + 1);
    bool reads = record->kind == RO_READ || record->kind == RO_DIRECT_READ;
    struct ro_packet *reply = packet->reply;
    const struct ro_region *region = NULL;

    if (reply->header->bytes + ro_answer_bytes(record->kind, record->bytes) > RO_PACKET_BYTES)
        return RO_BAD_REQUEST;
    if (record->kind == RO_MARK) {
        ro_append(reply, *record);
        return earlier;
    }
    if (!earlier)
        region = ro_find_region(proxy, record->key, record->address, record->bytes,
                                reads ? GDA_ACCESS_REMOTE_READ : GDA_ACCESS_REMOTE_WRITE);
    if (record->kind >= RO_DIRECT_WRITE)
        run_direct(proxy, packet, record, region);
    if (!region)
        return earlier ? earlier : RO_BAD_REMOTE_MEMORY;

    if (record->kind == RO_WRITE)
        ro_store(proxy, region, record->address, record + 1, record->bytes);
    else if (record->kind == RO_READ)
        ro_load(proxy, region, add_result(reply, result->address, result->key, record->bytes),
                record->address, record->bytes);
    else if (record->kind == RO_ATOMIC)
        return run_atomic(proxy, region, record, reply);
    return RO_NO_ERROR;
}

/* False if it must wait, for a free reply or for a payload. It then goes on where it stopped. */
static bool serve_request(struct ro_proxy *proxy, struct ro_packet *packet, int pe)
{
    uint32_t *refusal = &proxy->peers[pe].refusal;
    struct ro_record *record;

    if (!packet->reply && !(packet->reply = ro_open_packet(proxy, pe, RO_REPLIES)))
        return false;
    while (!packet->transfers && (record = next_record(packet)))
        *refusal = run(proxy, packet, record, *refusal ? *refusal : packet->header->error);
    if (packet->transfers)
        return false;
    ro_write_back(proxy);
    packet->is_copied = proxy->is_copying;
    packet->reply->header->error = *refusal ? *refusal : packet->header->error;
    ro_seal_packet(proxy, packet->reply);
    return true;
}

/* The reply to a direct read can arrive before all of the data has. */
static bool awaits_payload(const struct ro_proxy *proxy, int pe, uint32_t sequence)
{
    for (unsigned i = RO_FIRST_REQUEST; i < RO_FIRST_REPLY; i++) {
        const struct ro_packet *request = &proxy->packets[i];

        if (request->transfers && request->has_payload && request->message->pe == pe &&
            request->header->sequence == sequence)
            return true;
    }
    return false;
}

static bool serve_reply(struct ro_proxy *proxy, struct ro_packet *packet, int pe)
{
    uint32_t *error = &packet->header->error;
    const struct ro_record *record;

    if (awaits_payload(proxy, pe, packet->header->sequence))
        return false;
    while (!*error && (record = next_record(packet))) {
        const struct ro_region *region;

        if (record->kind == RO_MARK) {
            if (packet->is_copied)
                ro_settle(proxy);
            if (proxy->copy_failed)
                *error = RO_COPY_FAILED;
            else
                ro_complete(proxy, pe, record);
            continue;
        }
        region = ro_find_region(proxy, record->key, record->address, record->bytes,
                                GDA_ACCESS_LOCAL_WRITE);
        if (!region || record->kind != RO_WRITE) {
            *error = RO_BAD_LOCAL_MEMORY;
            break;
        }
        ro_store(proxy, region, record->address, record + 1, record->bytes);
        packet->is_copied = region->on_gpu;
    }
    if (*error)
        ro_fail_peer(proxy, pe, *error);
    return true;
}

static bool serve(struct ro_proxy *proxy, struct ro_packet *packet)
{
    int pe = (int)packet->header->pe;
    uint32_t *served = &proxy->peers[pe].served[packet->message->lane];

    if ((packet->header->sequence != *served && !proxy->peers[pe].is_lost) ||
        !(packet->message->lane == RO_REQUESTS ? serve_request : serve_reply)(proxy, packet, pe))
        return false;
    ++*served;
    packet->state = RO_RELEASING;
    proxy->was_busy = true;
    return true;
}

void ro_serve_packets(struct ro_proxy *proxy)
{
    for (bool served = true, left = true; served && left;) {
        served = left = false;
        for (unsigned i = 0; i < RO_PACKETS; i++)
            if (proxy->packets[i].state == RO_ARRIVED)
                *(serve(proxy, &proxy->packets[i]) ? &served : &left) = true;
    }
}
