/* Two connected queues on the first RDMA device, and random requests for them. Plain verbs only. */
#ifndef HWTEST_WITNESS_LINK_H
#define HWTEST_WITNESS_LINK_H

#include <infiniband/verbs.h>
#include <stdbool.h>

enum {
    MAX_CHAIN = 64,
    MAX_INLINE = 16,
    MAX_BYTES = 16384,
};

/* A chain is the list of requests in one ibv_post_send. Each has its own local and remote buffer.
 */
struct memory {
    uint8_t local[MAX_CHAIN][MAX_BYTES], remote[MAX_CHAIN][MAX_BYTES];
};

struct link {
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_mr *local, *remote;
    struct ibv_cq *cq;
    struct ibv_qp *sender, *receiver;
    struct memory *memory;
    enum ibv_mtu mtu;
    uint32_t first_psn;
    bool is_ionic;
};

struct request {
    struct ibv_send_wr wr;
    struct ibv_sge data;
};

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
void give_up(const char *file, int line, const char *condition) __attribute__((noreturn));

uint64_t random_bits(void);

/* The program's one argument is the seed. */
void open_link(struct link *link, int argc, char **argv);
void close_link(const struct link *link);

bool is_atomic(const struct request *request);
void make_request(const struct link *link, unsigned place, uint32_t max_bytes,
                  struct request *request);
struct ibv_wc next_completion(const struct link *link);

/* One ibv_post_send, and then every completion that it asked for. The last must be signalled. */
void run_chain(const struct link *link, struct request *requests, unsigned count);

#endif
