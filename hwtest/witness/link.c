#include "link.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUTED_GID = 3,
    REMOTE_ACCESS = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
};

static unsigned short generator[3];

void give_up(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: FAILED: %s (last error: %s)\n", file, line, condition, strerror(errno));
    exit(EXIT_FAILURE);
}

uint64_t random_bits(void)
{
    uint64_t high = (uint32_t)jrand48(generator);

    return high << 32 | (uint32_t)jrand48(generator) >> 16 << 16 | high >> 16;
}

/* The number of SGEs gives a driver's send ring the provider's shape: 3 * 2^n units of 16 bytes on
 * bnxt, and WQEs of 64 bytes on ionic. */
static struct ibv_qp *create_queue(const struct link *link)
{
    struct ibv_qp_init_attr wanted = {
        .send_cq = link->cq,
        .recv_cq = link->cq,
        .cap = {MAX_CHAIN, 1, .max_send_sge = link->is_ionic ? 1 : 4, .max_recv_sge = 1,
                .max_inline_data = MAX_INLINE},
        .qp_type = IBV_QPT_RC,
    };
    struct ibv_qp *qp = ibv_create_qp(link->pd, &wanted);

    REQUIRE(qp);
    return qp;
}

static void connect_queue(const struct link *link, struct ibv_qp *qp, const struct ibv_qp *peer)
{
    struct ibv_qp_attr to = {
        .qp_state = IBV_QPS_INIT,
        .port_num = 1,
        .qp_access_flags = REMOTE_ACCESS,
        .path_mtu = link->mtu,
        .dest_qp_num = peer->qp_num,
        .rq_psn = link->first_psn,
        .sq_psn = link->first_psn,
        .max_rd_atomic = 4,
        .max_dest_rd_atomic = 4,
        .ah_attr = {.is_global = 1,
                    .port_num = 1,
                    .grh = {.sgid_index = ROUTED_GID, .hop_limit = 1}},
    };

    REQUIRE(ibv_query_gid(link->context, 1, ROUTED_GID, &to.ah_attr.grh.dgid) == 0);
    REQUIRE(!ibv_modify_qp(qp, &to,
                           IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
    to.qp_state = IBV_QPS_RTR;
    REQUIRE(!ibv_modify_qp(qp, &to,
                           IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                               IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
    to.qp_state = IBV_QPS_RTS;
    REQUIRE(!ibv_modify_qp(qp, &to,
                           IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                               IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC));
}

void open_link(struct link *link, int argc, char **argv)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    unsigned long seed = argc == 2 ? strtoul(argv[1], NULL, 0) : 0;

    REQUIRE(seed && devices && devices[0]);
    memcpy(generator, &seed, sizeof(generator));
    link->mtu = (enum ibv_mtu)(IBV_MTU_4096 - (seed - 1) * 2 % 5);
    link->first_psn = 0xffffff - (uint32_t)(random_bits() % 1000); /* so that it wraps */
    link->context = ibv_open_device(devices[0]);
    ibv_free_device_list(devices);
    REQUIRE(link->context);
    link->is_ionic = strncmp(ibv_get_device_name(link->context->device), "ionic", 5) == 0;
    link->pd = ibv_alloc_pd(link->context);
    link->cq = ibv_create_cq(link->context, 2 * MAX_CHAIN - 1, NULL, NULL, 0);
    link->memory = calloc(1, sizeof(*link->memory));
    REQUIRE(link->pd && link->cq && link->memory);
    link->local = ibv_reg_mr(link->pd, link->memory->local, sizeof(link->memory->local),
                             IBV_ACCESS_LOCAL_WRITE);
    link->remote = ibv_reg_mr(link->pd, link->memory->remote, sizeof(link->memory->remote),
                              IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
    REQUIRE(link->local && link->remote);
    link->sender = create_queue(link);
    link->receiver = create_queue(link);
    connect_queue(link, link->sender, link->receiver);
    connect_queue(link, link->receiver, link->sender);
}

void close_link(const struct link *link)
{
    REQUIRE(!ibv_destroy_qp(link->sender) && !ibv_destroy_qp(link->receiver));
    REQUIRE(!ibv_destroy_cq(link->cq) && !ibv_dereg_mr(link->local) && !ibv_dereg_mr(link->remote));
    REQUIRE(!ibv_dealloc_pd(link->pd) && !ibv_close_device(link->context));
    free(link->memory);
}

bool is_atomic(const struct request *request)
{
    return request->wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ||
           request->wr.opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

/* Half of the lengths lie at or beside a multiple of the MTU, or are 0. */
static uint32_t random_length(const struct link *link, uint32_t max_bytes)
{
    uint32_t mtu = 128u << link->mtu, bytes = (uint32_t)(random_bits() % (max_bytes + 1));

    if (random_bits() % 2)
        bytes = bytes / mtu * mtu + (uint32_t)(random_bits() % 3) - 1;
    return bytes > max_bytes ? max_bytes : bytes;
}

void make_request(const struct link *link, unsigned place, uint32_t max_bytes,
                  struct request *request)
{
    static const enum ibv_wr_opcode opcodes[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE,
                                                 IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
                                                 IBV_WR_ATOMIC_CMP_AND_SWP};
    struct ibv_send_wr *wr = &request->wr;
    uint64_t kind = random_bits() % 5, remote = (uintptr_t)link->memory->remote[place];

    *request = (struct request){
        .wr = {.wr_id = random_bits(),
               .sg_list = &request->data,
               .num_sge = 1,
               .opcode = opcodes[kind],
               .send_flags = (random_bits() % 4 ? 0 : IBV_SEND_SIGNALED) |
                             (random_bits() % 8 ? 0 : IBV_SEND_FENCE),
               .wr.rdma = {remote, link->remote->rkey}},
        .data = {(uintptr_t)link->memory->local[place], random_length(link, max_bytes),
                 link->local->lkey},
    };
    if (is_atomic(request)) {
        request->data.length = 8;
        wr->wr.atomic.compare_add = random_bits();
        wr->wr.atomic.swap = random_bits();
        wr->wr.atomic.rkey = link->remote->rkey;
    } else if (kind == 0) {
        wr->send_flags |= IBV_SEND_INLINE;
        request->data.length = 1 + (uint32_t)(random_bits() % MAX_INLINE);
    } else if (!request->data.length) {
        wr->opcode = IBV_WR_RDMA_WRITE;
        request->data = (struct ibv_sge){0};
        wr->num_sge = !link->is_ionic;
    }
}

struct ibv_wc next_completion(const struct link *link)
{
    struct ibv_wc completion;
    int count;

    while ((count = ibv_poll_cq(link->cq, 1, &completion)) == 0)
        sched_yield();
    REQUIRE(count == 1 && completion.qp_num == link->sender->qp_num);
    return completion;
}

void run_chain(const struct link *link, struct request *requests, unsigned count)
{
    static const enum ibv_wc_opcode reported[] = {
        [IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
        [IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
        [IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
        [IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
    };
    struct ibv_send_wr *refused;

    for (unsigned i = 0; i < count; i++)
        requests[i].wr.next = i + 1 < count ? &requests[i + 1].wr : NULL;
    REQUIRE(ibv_post_send(link->sender, &requests->wr, &refused) == 0);
    for (const struct ibv_send_wr *wr = &requests->wr; wr; wr = wr->next) {
        if (wr->send_flags & IBV_SEND_SIGNALED) {
            struct ibv_wc completion = next_completion(link);

            REQUIRE(completion.status == IBV_WC_SUCCESS && completion.wr_id == wr->wr_id);
            REQUIRE(completion.opcode == reported[wr->opcode]);
        }
    }
}
