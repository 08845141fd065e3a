/* The simulated ConnectX. */
#ifndef SIM_MLX5_MLX5_H
#define SIM_MLX5_MLX5_H

#include "nic.h"

#include <rdma/mlx5_user_ioctl_cmds.h>

enum {
    SIM_MLX5_EVENT_QUEUE = 7,
};

struct sim_umem {
    struct sim_object object;
    struct sim_pinned memory;
};

/* A place inside a umem. */
struct sim_place {
    struct sim_umem *umem;
    uint64_t offset;
};

/* A page of doorbell registers. */
struct sim_uar {
    struct sim_object object;
    char *page;
    unsigned registers; /* how many the library hands out */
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
    uint16_t doorbell; /* the last index that a doorbell named */
    bool reads_record; /* the doorbell named none, or may have been overwritten */
    uint16_t fetched, completed;
    bool has_cqe;
    uint8_t cqe[64]; /* not written yet: a later one may replace it */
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

/* firmware.c. Each gives 0 or an errno; a refusal is EREMOTEIO, with its status in the reply. */
int sim_mlx5_general_command(const struct sim_call *call);
int sim_mlx5_create_object(const struct sim_call *call);
int sim_mlx5_modify_object(const struct sim_call *call);

/* These take the fields that the creator chooses. */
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
