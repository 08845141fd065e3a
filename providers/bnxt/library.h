/*
 * Broadcom's bnxt_re_dv interface, which lets an application own a queue's memory. It comes with
 * Broadcom's driver and has no header in any distribution, so it is declared here and loaded at run
 * time.
 */
#ifndef PROVIDERS_BNXT_LIBRARY_H
#define PROVIDERS_BNXT_LIBRARY_H

#include "../common/nic.h"

/* Releases have appended fields. This keeps room for them, zeroed. */
typedef uint64_t bnxt_spare[8];

struct bnxt_umem_plan {
    uint64_t address, bytes;
    uint32_t access;
    uint64_t page_sizes, options;
    int dmabuf;
    bnxt_spare spare;
};

struct bnxt_cq_plan {
    void *handle, *umem;
    uint64_t offset;
    uint32_t entries;
    bnxt_spare spare;
};

struct bnxt_qp_sizes {
    void *handle, *send_ring;
    uint32_t send_bytes, send_units, send_wqe_bytes, msn_bytes, msn_entries;
    void *receive_ring;
    uint32_t receive_bytes, receive_units, receive_wqe_bytes;
    uint64_t options;
    bnxt_spare spare;
};

struct bnxt_qp_plan {
    enum ibv_qp_type type;
    struct ibv_qp_cap limits;
    struct ibv_cq *send_cq, *receive_cq;
    struct ibv_srq *srq;
    void *handle, *doorbell_page, *send_umem;
    uint64_t send_offset;
    uint32_t send_bytes, send_units;
    void *receive_umem;
    uint64_t receive_offset;
    uint32_t send_wqe_bytes, msn_bytes, msn_entries;
    uint32_t receive_bytes, receive_units, receive_wqe_bytes;
    uint64_t options;
    bnxt_spare spare;
};

struct bnxt_doorbell_page {
    uint32_t handle, index;
    uint64_t bus_address;
    uint64_t *doorbell;
    bnxt_spare spare;
};

struct bnxt_cq_identity {
    uint32_t number;
    bnxt_spare spare;
};

enum {
    BNXT_UMEM_FROM_DMABUF = 1 << 0,
    BNXT_OBJECT_CQ = 1 << 1,
};

struct bnxt_objects {
    void *qp[2];
    struct ibv_cq *cq;
    struct bnxt_cq_identity *cq_identity;
    void *others[6];
};

/* X(result, name after bnxt_re_dv_, parameters) */
#define BNXT_FUNCTIONS(X)                                                                          \
    X(void *, umem_reg, (struct ibv_context *, struct bnxt_umem_plan *))                           \
    X(int, umem_dereg, (void *))                                                                   \
    X(struct ibv_cq *, create_cq, (struct ibv_context *, struct bnxt_cq_plan *))                   \
    X(int, destroy_cq, (struct ibv_cq *))                                                          \
    X(int, qp_mem_alloc, (struct ibv_pd *, struct ibv_qp_init_attr *, struct bnxt_qp_sizes *))     \
    X(struct ibv_qp *, create_qp, (struct ibv_pd *, struct bnxt_qp_plan *))                        \
    X(int, modify_qp, (struct ibv_qp *, struct ibv_qp_attr *, int, uint32_t, uint32_t))            \
    X(int, destroy_qp, (struct ibv_qp *))                                                          \
    X(int, get_default_db_region, (struct ibv_context *, struct bnxt_doorbell_page *))             \
    X(int, init_obj, (struct bnxt_objects *, uint64_t))

#define BNXT_FUNCTION_POINTER(result, name, parameters) result(*name) parameters;

struct bnxt_library {
    BNXT_FUNCTIONS(BNXT_FUNCTION_POINTER)
};

/* Finds the functions that belong to an open device. */
gda_status bnxt_find_library(const struct gda_nic *nic, struct bnxt_library *library);

#endif
