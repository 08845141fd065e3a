/*
 * The simulated ConnectX.
 *
 *   driver.c        the mlx5_ib kernel driver: contexts, umems, and passing DEVX commands on
 *   capabilities.c  the firmware's answers to queries, for the model that GDASHMEM_SIM_MLX5 names
 *   firmware.c      the firmware commands that create and connect CQs and QPs
 *   verbs.c         CQs and QPs that the kernel creates, for ordinary verbs programs
 *   doorbells.c     UAR pages, whose doorbell registers the NIC's thread polls
 *   queue.c         WQE decoding and CQE encoding
 */
#ifndef SIM_MLX5_MLX5_H
#define SIM_MLX5_MLX5_H

#include "nic.h"

#include <rdma/mlx5_user_ioctl_cmds.h>

enum {
    SIM_MLX5_EVENT_QUEUE = 7,
    SIM_MLX5_BOND_PORTS = 2,
    SIM_MLX5_LOG_QPS_WITHOUT_RECORD = 6,
};

/* How a host differs from the default: a recent NIC, firmware and kernel, and no bond. */
enum sim_mlx5_trait {
    SIM_MLX5_NO_FORCE,      /* a QP cannot opt out of adaptive routing */
    SIM_MLX5_CONNECTX_4,    /* no adaptive routing, timestamp formats or second general caps page */
    SIM_MLX5_CONNECTX_8,    /* a QP can do without its doorbell record */
    SIM_MLX5_BOND,          /* each QP sends on the one port that its context names */
    SIM_MLX5_HASHED_BOND,   /* a hash of the packet's header picks the port */
    SIM_MLX5_NO_GPU_UMEM,   /* Linux before 6.1, and no peer-memory module for umems */
    SIM_MLX5_NO_PAGE_SIZES, /* Linux before 5.13, which cannot be told a umem's page size */
};

/* Pinned memory that DEVX commands name by id, to place rings and doorbell records in it. */
struct sim_umem {
    struct sim_object object;
    struct sim_pinned memory;
    uint64_t page_bytes; /* as the kernel chose */
};

/* A position in a umem. */
struct sim_place {
    struct sim_umem *umem;
    uint64_t offset;
};

/* A page of doorbell registers. */
struct sim_uar {
    struct sim_object object;
    char *page;
    unsigned registers; /* how many doorbell registers libmlx5 hands out from it */
    unsigned queue_count;
    LIST_HEAD(, sim_mlx5_qp) queues;
    LIST_ENTRY(sim_uar) link;
};

struct sim_mlx5_cq {
    struct sim_object object;
    struct sim_place entries, record;
    struct sim_uar *uar;
    uint32_t size, produced;
    bool collapsed, ignores_overrun;
};

struct sim_mlx5_qp {
    struct sim_object object;
    struct sim_queue queue;
    struct sim_place ring, record;
    struct sim_mlx5_cq *cq;
    struct sim_uar *uar;
    uint32_t depth, user_index;
    uint16_t doorbell;  /* the last index that a doorbell named */
    bool has_no_record; /* send_dbr_mode 1: only doorbells count, at a register of their own */
    bool reads_record;  /* take the index from the doorbell record instead */
    uint16_t fetched, completed;
    bool has_cqe;
    uint8_t cqe[64]; /* held back, since in a collapsed CQ a later one may replace it */
    LIST_ENTRY(sim_mlx5_qp) link;
};

static inline struct sim_mlx5_qp *sim_mlx5_qp_of(struct sim_queue *queue)
{
    return (struct sim_mlx5_qp *)((char *)queue - offsetof(struct sim_mlx5_qp, queue));
}

static inline uint64_t sim_big_endian(const uint8_t *bytes, unsigned count)
{
    uint64_t value = 0;

    while (count--)
        value = value << 8 | *bytes++;
    return value;
}

static inline void sim_put_big_endian(uint8_t *bytes, unsigned count, uint64_t value)
{
    for (; count--; value >>= 8)
        bytes[count] = (uint8_t)value;
}

/* capabilities.c */
bool sim_mlx5_has(enum sim_mlx5_trait trait);
bool sim_mlx5_can_force_order(void);
bool sim_mlx5_routes_adaptively(unsigned service_level);
int sim_mlx5_general_command(const struct sim_call *call);

/* firmware.c. Each returns 0 or an errno; a refusal is EREMOTEIO, with its status in the reply. */
int sim_mlx5_create_object(const struct sim_call *call);
int sim_mlx5_modify_object(const struct sim_call *call);

/* Finish a new CQ or QP from `plan`, in which the caller has set what the command specified. */
void sim_mlx5_add_cq(struct sim_mlx5_cq *cq, struct sim_mlx5_cq plan);
void sim_mlx5_add_qp(struct sim_mlx5_qp *qp, struct sim_mlx5_qp plan);

/* verbs.c: queues that the kernel sets up. EPROTONOSUPPORT for any other command. */
int sim_mlx5_serve_verbs(const struct sim_call *call);

/* doorbells.c */
int sim_mlx5_allocate_uar(const struct sim_call *call);
void sim_mlx5_poll_doorbells(void);

/* queue.c */
void sim_mlx5_fetch(struct sim_queue *queue);
void sim_mlx5_complete(struct sim_queue *queue, const struct sim_request *request, bool last);

#endif
