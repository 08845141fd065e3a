/* A plain verbs program: rdma-core's own data path must move data through the simulated NIC. */
#include "link.h"

#include <stdio.h>
#include <string.h>

enum {
    REQUESTS = 6000, /* several laps of every ring */
    MARGIN = 8,      /* after the data, which must stay as it is */
};

static struct memory expected;

static void scramble(uint8_t *bytes, size_t count)
{
    for (uint64_t i = 0, word = random_bits(); i < count; i += sizeof(word), word += word << 7 | 1)
        memcpy(bytes + i, &word, sizeof(word));
}

/* Fills both sides, and works out what the request should leave there. */
static void prepare(const struct link *link, unsigned place, struct request *request)
{
    uint8_t *local = expected.local[place], *remote = expected.remote[place];
    struct ibv_send_wr *wr = &request->wr;
    size_t bytes = request->data.length;
    uint64_t word;

    scramble(local, bytes + MARGIN);
    scramble(remote, bytes + MARGIN);
    memcpy(link->memory->local[place], local, bytes + MARGIN);
    memcpy(link->memory->remote[place], remote, bytes + MARGIN);
    memcpy(&word, remote, sizeof(word));

    if (wr->opcode == IBV_WR_RDMA_WRITE)
        memcpy(remote, local, bytes);
    else
        memcpy(local, remote, bytes);
    if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        word += wr->wr.atomic.compare_add;
        memcpy(remote, &word, sizeof(word));
    } else if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP && random_bits() % 2) {
        wr->wr.atomic.compare_add = word;
        memcpy(remote, &wr->wr.atomic.swap, sizeof(word));
    }
}

static unsigned move_and_check(const struct link *link)
{
    struct request requests[MAX_CHAIN];
    unsigned count = 1 + (unsigned)(random_bits() % (random_bits() % 2 ? MAX_CHAIN : 2));

    for (unsigned i = 0; i < count; i++) {
        make_request(link, i, MAX_BYTES - 2 * MARGIN, &requests[i]);
        prepare(link, i, &requests[i]);
    }
    requests[count - 1].wr.send_flags |= IBV_SEND_SIGNALED;
    run_chain(link, requests, count);
    for (unsigned i = 0; i < count; i++) {
        size_t bytes = requests[i].data.length + MARGIN;

        REQUIRE(memcmp(link->memory->local[i], expected.local[i], bytes) == 0);
        REQUIRE(memcmp(link->memory->remote[i], expected.remote[i], bytes) == 0);
    }
    return count;
}

static void a_wrong_key_fails_and_flushes(const struct link *link)
{
    struct ibv_sge data = {(uintptr_t)link->memory->local, 8, link->local->lkey};
    struct ibv_send_wr second = {
        .wr_id = 2,
        .sg_list = &data,
        .num_sge = 1,
        .opcode = IBV_WR_RDMA_WRITE,
        .send_flags = IBV_SEND_SIGNALED,
        .wr.rdma = {(uintptr_t)link->memory->remote, link->remote->rkey},
    };
    struct ibv_send_wr first = second, *refused;
    struct ibv_wc completion;

    first.wr_id = 1;
    first.next = &second;
    first.wr.rdma.rkey = link->local->lkey;
    REQUIRE(ibv_post_send(link->sender, &first, &refused) == 0);
    completion = next_completion(link);
    REQUIRE(completion.wr_id == 1 && completion.status == IBV_WC_REM_ACCESS_ERR);
    completion = next_completion(link);
    REQUIRE(completion.wr_id == 2 && completion.status == IBV_WC_WR_FLUSH_ERR);
}

int main(int argc, char **argv)
{
    struct link link;
    unsigned done = 0;

    open_link(&link, argc, argv);
    while (done < REQUESTS)
        done += move_and_check(&link);
    a_wrong_key_fails_and_flushes(&link);
    printf("ok %u requests moved the right bytes over %s, and a wrong key failed\n", done,
           ibv_get_device_name(link.context->device));
    close_link(&link);
    return 0;
}
