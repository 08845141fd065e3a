/*
 * The requester half of an RC QP. It checks each request, sends it as packets within a window,
 * stores the data that reads and atomics bring back, and completes requests in order.
 */
#include "nic.h"

#include "posted.h"
#include "trace.h"
#include "traffic.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WINDOW_BYTES = 1 << 20,
    FLUSH_DELAY_NS = 100 * 1000 * 1000,
};

enum ibv_wc_status sim_violation(const struct sim_queue *queue, enum ibv_wc_status status,
                                 const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    sim_say("port %u, queue %#x: %s", queue->port, queue->number, text);
    return status;
}

const char *sim_operation_name(enum sim_operation operation)
{
    static const char *const names[] = {"NOP", "RDMA write", "RDMA read", "fetch-add",
                                        "compare-swap"};

    return names[operation];
}

void sim_show(const struct sim_queue *queue, const uint8_t *wqe, size_t bytes,
              const struct sim_request *request)
{
    char text[512] = "", *end = text;

    if (!sim_settings.show)
        return;
    sim_settings.show--;
    for (size_t i = 0; i < bytes && i < 128; i++)
        end += sprintf(end, "%s%02x", i % 4 ? "" : i % 16 ? " " : "\n    ", wqe[i]);
    sim_say("%s WQE %u on queue %#x, for queue %#x of port %u:%s\n"
            "    %s of %" PRIu64 " bytes%s%s%s%s\n"
            "    local  %#" PRIx64 ", lkey %#x\n"
            "    remote %#" PRIx64 ", rkey %#x",
            sim_settings.vendor->name, request->index, queue->number, queue->peer_number,
            queue->peer_port, text, sim_operation_name(request->operation), request->bytes,
            request->is_inline ? ", inline" : "", request->fenced ? ", fenced" : "",
            request->strong_order ? ", strong order" : "", request->signaled ? ", signalled" : "",
            request->local, request->lkey, request->remote, request->rkey);
}

static bool fetches(const struct sim_request *request)
{
    return request->operation >= SIM_READ;
}

static uint64_t packets_of(const struct sim_request *request)
{
    if (request->operation == SIM_NOP)
        return 0;
    return request->bytes ? (request->bytes + SIM_MAX_PAYLOAD - 1) / SIM_MAX_PAYLOAD : 1;
}

static uint32_t piece_at(const struct sim_request *request, uint64_t offset)
{
    return request->bytes - offset < SIM_MAX_PAYLOAD ? (uint32_t)(request->bytes - offset)
                                                     : SIM_MAX_PAYLOAD;
}

static unsigned local_access(const struct sim_request *request)
{
    return fetches(request) ? IBV_ACCESS_LOCAL_WRITE : 0;
}

static const struct sim_region *local_region(const struct sim_queue *queue,
                                             const struct sim_request *request)
{
    return sim_region_check(queue->pd, request->lkey, request->local, request->bytes,
                            local_access(request));
}

static enum ibv_wc_status check(const struct sim_queue *queue, const struct sim_request *request)
{
    if (queue->state != IBV_QPS_RTS)
        return sim_violation(queue, IBV_WC_LOC_QP_OP_ERR, "it is not ready to send");
    if (request->bytes > queue->max_message)
        return sim_violation(queue, IBV_WC_LOC_LEN_ERR,
                             "%" PRIu64 " bytes are over the limit of %" PRIu64, request->bytes,
                             queue->max_message);
    if (request->bytes && !request->is_inline && !local_region(queue, request))
        return sim_violation(queue, IBV_WC_LOC_PROT_ERR,
                             "lkey %#x does not open the %" PRIu64 " bytes at %#" PRIx64 ": %s",
                             request->lkey, request->bytes, request->local,
                             sim_region_objection(queue->pd, request->lkey, request->local,
                                                  request->bytes, local_access(request)));
    if (!queue->peer_port)
        return sim_violation(queue, IBV_WC_RETRY_EXC_ERR, "its address leads to no port");
    return IBV_WC_SUCCESS;
}

void sim_submit(struct sim_queue *queue, const struct sim_request *decoded)
{
    static uint64_t submitted;
    struct sim_request *request = sim_allocate(sizeof(*request));

    *request = *decoded;
    request->id = ++queue->last_id;
    if (sim_settings.faulty_devices >> queue->device & 1) {
        submitted++;
        if (sim_settings.fault == IBV_WC_RESP_TIMEOUT_ERR)
            request->is_stuck = submitted >= sim_settings.fault_at;
        else if (submitted == sim_settings.fault_at)
            request->status = sim_settings.fault;
    }
    sim_trace_fetched(queue, request);
    STAILQ_INSERT_TAIL(&queue->requests, request, link);
    if (!queue->unsent)
        queue->unsent = request;
}

static void send_piece(struct sim_queue *queue, struct sim_request *request)
{
    uint64_t offset = request->sent++ * SIM_MAX_PAYLOAD;
    uint32_t bytes = piece_at(request, offset);
    struct sim_packet packet = {
        .payload_bytes = request->operation == SIM_WRITE ? bytes : 0,
        .operation = request->operation,
        .from_port = queue->port,
        .to_port = queue->peer_port,
        .from_queue = queue->number,
        .to_queue = queue->peer_number,
        .first_psn = queue->send_psn,
        .request = request->id,
        .offset = offset,
        .address = request->remote + offset,
        .key = request->rkey,
        .bytes = bytes,
        .message_bytes = request->bytes,
        .adaptive_routing = queue->adaptive_routing,
        .strong_order = request->strong_order,
        .atomic = request->atomic,
    };
    void *payload = sim_fabric_send(packet);

    if (request->is_inline) {
        memcpy(payload, request->inline_data, packet.payload_bytes);
    } else if (packet.payload_bytes) {
        const struct sim_region *region = local_region(queue, request);

        sim_push_writes(queue->device);
        sim_dma_read(&region->memory, request->local - region->iova + offset, payload, bytes);
    }
    sim_count_request(queue, bytes);
    queue->bytes_in_flight += sizeof(packet) + bytes;
    queue->fetches_in_flight += fetches(request);
}

/* Nothing is sent past a request that has failed. */
static void transmit(struct sim_queue *queue)
{
    struct sim_request *request;

    while ((request = queue->unsent) && queue->bytes_in_flight < WINDOW_BYTES) {
        bool awaits_fetches = (request->fenced || request->strong_order) && !request->sent;

        if (request->is_stuck || (awaits_fetches && queue->fetches_in_flight))
            return;
        if (!request->status)
            request->status = check(queue, request);
        if (request->status)
            return;
        if (request->sent < packets_of(request))
            send_piece(queue, request);
        if (request->sent == packets_of(request))
            queue->unsent = STAILQ_NEXT(request, link);
    }
}

static void store_result(const struct sim_queue *queue, struct sim_request *request,
                         const struct sim_packet *packet, const void *payload)
{
    const struct sim_region *region = local_region(queue, request);
    uint64_t old = packet->atomic.operand;

    sim_push_writes(queue->device);
    if (request->big_endian_result)
        old = __builtin_bswap64(old) >> (64 - 8 * request->bytes);
    if (region)
        sim_dma_write(&region->memory, request->local - region->iova + packet->offset,
                      request->operation == SIM_READ ? payload : &old,
                      piece_at(request, packet->offset));
    else
        request->status = check(queue, request);
}

void sim_take_response(struct sim_queue *queue, const struct sim_packet *packet,
                       const void *payload)
{
    struct sim_request *request;

    STAILQ_FOREACH (request, &queue->requests, link)
        if (request->id == packet->request)
            break;
    if (!request || queue->state != IBV_QPS_RTS)
        return;
    request->answered++;
    queue->bytes_in_flight -= sizeof(*packet) + piece_at(request, packet->offset);
    queue->fetches_in_flight -= fetches(request);
    if (!request->status)
        request->status = packet->status;
    if (!request->status && fetches(request) && request->bytes)
        store_result(queue, request, packet, payload);
    sim_queue_wake(queue, false);
}

static bool has_ended(const struct sim_queue *queue, const struct sim_request *request)
{
    return request && (request->status || queue->state == IBV_QPS_ERR ||
                       (request != queue->unsent && request->answered == packets_of(request)));
}

/*
 * Completes the requests that have ended. After an error, all others complete as flushed. With a
 * seed they do so at once, which may overwrite the error's CQE. Without one, the program first gets
 * time to read it.
 */
static void retire(struct sim_queue *queue)
{
    for (bool more = has_ended(queue, STAILQ_FIRST(&queue->requests)); more;) {
        struct sim_request *request = STAILQ_FIRST(&queue->requests);
        bool first_error = request->status && queue->state != IBV_QPS_ERR;

        STAILQ_REMOVE_HEAD(&queue->requests, link);
        if (queue->unsent == request)
            queue->unsent = STAILQ_FIRST(&queue->requests);
        if (queue->state == IBV_QPS_ERR)
            request->status = IBV_WC_WR_FLUSH_ERR;
        more = !first_error && has_ended(queue, STAILQ_FIRST(&queue->requests));
        sim_trace_retired(queue, request);
        sim_settings.vendor->complete(queue, request, !more);
        free(request);
        if (first_error) {
            queue->state = IBV_QPS_ERR;
            queue->asleep_until = sim_settings.seed ? 0 : sim_now_ns() + FLUSH_DELAY_NS;
        }
    }
}

bool sim_run_requester(struct sim_queue *queue)
{
    if (queue->has_doorbell) {
        queue->has_doorbell = false;
        sim_settings.vendor->fetch(queue);
    }
    if (queue->state != IBV_QPS_ERR)
        transmit(queue);
    retire(queue);
    return queue->has_doorbell || (queue->state == IBV_QPS_ERR && !STAILQ_EMPTY(&queue->requests));
}
