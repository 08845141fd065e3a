/*
 * Broadcom's direct verbs (bnxt_re_dv), which let an application own a queue's memory. They come
 * with Broadcom's libbnxt_re and have no header in any distribution, so they are declared here and
 * looked up at run time. The comment on each structure gives its name in bnxt_re_dv.h.
 */
#ifndef PROVIDERS_BNXT_LIBRARY_H
#define PROVIDERS_BNXT_LIBRARY_H

#include "../common/nic.h"

/* Room for the fields that newer releases append. It must be zero. */
typedef uint64_t bnxt_spare[8];

/* bnxt_re_dv_umem_reg_attr. With a dmabuf, `address` is an offset in it. */
struct bnxt_umem_plan {
    uint64_t address, bytes;
    uint32_t access;
    uint64_t page_sizes, comp_mask;
    int dmabuf;
    bnxt_spare spare;
};

/* bnxt_re_dv_cq_attr */
struct bnxt_cq_sizes {
    uint32_t entries, entry_bytes;
    bnxt_spare spare;
};

/* bnxt_re_dv_cq_init_attr */
struct bnxt_cq_plan {
    void *handle, *umem;
    uint64_t offset;
    uint32_t entries;
    bnxt_spare spare;
};

/* bnxt_re_dv_qp_mem_info. A unit is 16 bytes; Broadcom calls it a slot. */
struct bnxt_qp_sizes {
    void *handle, *send_ring;
    uint32_t send_bytes, send_units, send_wqe_bytes, msn_bytes, msn_entries;
    void *receive_ring;
    uint32_t receive_bytes, receive_units, receive_wqe_bytes;
    uint64_t comp_mask;
    bnxt_spare spare;
};

/* bnxt_re_dv_qp_init_attr */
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
    uint64_t comp_mask;
    bnxt_spare spare;
};

/* bnxt_re_dv_db_region_attr */
struct bnxt_doorbell_page {
    uint32_t handle, index;
    uint64_t bus_address;
    uint64_t *doorbell;
    bnxt_spare spare;
};

/* bnxt_re_dv_cq */
struct bnxt_cq_identity {
    uint32_t number;
    bnxt_spare spare;
};

/* bnxt_re_dv_obj: a pair of input and output for each kind of object. */
struct bnxt_objects {
    void *qp[2];
    struct ibv_cq *cq;
    struct bnxt_cq_identity *cq_identity;
    void *others[6];
};

enum {
    BNXT_UMEM_FROM_DMABUF = 1 << 0,
    BNXT_OBJECT_CQ = 1 << 1,
};

/* X(result, name after bnxt_re_dv_, parameters) */
#define BNXT_FUNCTIONS(X)                                                                          \
    X(void *, umem_reg, (struct ibv_context *, struct bnxt_umem_plan *))                           \
    X(int, umem_dereg, (void *))                                                                   \
    X(void *, cq_mem_alloc, (struct ibv_context *, int, struct bnxt_cq_sizes *))                   \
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

    /* Null in older releases. */
    int (*qp_get_mem_info)(struct ibv_pd *, struct ibv_qp_init_attr *, struct bnxt_qp_sizes *);
};

/* Finds the functions that belong to an open device. */
gda_status bnxt_find_library(const struct gda_nic *nic, struct bnxt_library *library);

#endif
