/*
 * AMD's direct verbs (ionic_dv). The getters, which reveal rings and doorbells, come only with
 * AMD's libionic, so all are declared here and looked up at run time. The comment on each structure
 * gives its name in ionic_dv.h.
 */
#ifndef PROVIDERS_IONIC_LIBRARY_H
#define PROVIDERS_IONIC_LIBRARY_H

#include "../common/vendor.h"

/* Of AMD's software and firmware: the first that mori recommends for requests from a GPU. */
#define IONIC_OLDEST_RELEASE "1.117.5-a-45"

/* Room for the fields that newer releases append. */
typedef uint64_t ionic_spare[8];

/* ionic_dv_ctx. A queue's doorbell register is `registers[type]`. */
struct ionic_registers {
    void *page;
    uint64_t *registers;
    uint8_t send_type, receive_type, cq_type;
    ionic_spare spare;
};

/* ionic_dv_queue */
struct ionic_ring {
    char *base;
    size_t bytes;
    uint64_t doorbell_base;
    uint16_t mask;
    uint8_t log_entries, log_stride;
};

/* ionic_dv_cq */
struct ionic_cq_rings {
    struct ionic_ring ring;
    ionic_spare spare;
};

/* ionic_dv_qp */
struct ionic_qp_rings {
    struct ionic_ring receive, send;
    ionic_spare spare;
};

/* X(result, name after ionic_dv_, parameters). An int is 0 or an errno. A "udma" is a pipeline. */
#define IONIC_FUNCTIONS(X)                                                                         \
    X(int, get_ctx, (struct ionic_registers *, struct ibv_context *))                              \
    X(int, get_cq, (struct ionic_cq_rings *, struct ibv_cq *, uint8_t))                            \
    X(int, get_qp, (struct ionic_qp_rings *, struct ibv_qp *))                                     \
    X(uint8_t, qp_get_udma_idx, (struct ibv_qp *))                                                 \
    X(uint8_t, ctx_get_udma_count, (struct ibv_context *))                                         \
    X(int, pd_set_udma_mask, (struct ibv_pd *, uint8_t))                                           \
    X(int, pd_set_sqcmb, (struct ibv_pd *, bool, bool, bool))                                      \
    X(int, pd_set_rqcmb, (struct ibv_pd *, bool, bool, bool))

#define IONIC_FUNCTION_POINTER(result, name, parameters) result(*name) parameters;

struct ionic_library {
    IONIC_FUNCTIONS(IONIC_FUNCTION_POINTER)
};

/* Finds the functions that belong to an open device, or names those that are missing. */
gda_status ionic_find_library(const struct gda_nic *nic, struct ionic_library *library);

#endif
