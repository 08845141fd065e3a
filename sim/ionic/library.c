/*
 * A stand-in for the ionic_dv functions of AMD's libionic, which no package carries. The getters
 * follow the header that mori and rocSHMEM use, and answer from the kernel's objects. The other
 * functions are rdma-core's too, and go to its driver if that has opened the device.
 */
#include "ionic.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#define REAL(name) (__extension__(__typeof__(&name)) dlsym(sim_ionic_real_library(), #name))

struct ionic_dv_ctx {
    void *db_page;
    uint64_t *db_ptr;
    uint8_t sq_qtype, rq_qtype, cq_qtype;
};

struct ionic_dv_queue {
    void *ptr;
    size_t size;
    uint64_t db_val;
    uint16_t mask;
    uint8_t depth_log2, stride_log2;
};

static void *real_library;

static void load_real_library(void)
{
    real_library = dlopen("libionic.so.1", RTLD_NOW);
}

void *sim_ionic_real_library(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_real_library);
    return real_library;
}

struct sim_call sim_ionic_enter(const struct ibv_context *context)
{
    struct sim_call call = {.context = sim_context_of(context->cmd_fd), .write_command = -1};

    if (!call.context || sim_settings.vendor != &sim_ionic)
        sim_die("an ionic_dv function got a context that is not of a simulated ionic NIC");
    sim_lock();
    return call;
}

SIM_IONIC_EXPORT uint8_t ionic_dv_ctx_get_udma_count(struct ibv_context *context)
{
    return sim_ionic_real_library() ? REAL(ionic_dv_ctx_get_udma_count)(context)
                                    : sim_ionic_pipeline_count();
}

static struct sim_ionic_domain *domain_of(const struct ibv_pd *pd)
{
    struct sim_ionic_domain *domain = sim_ionic_domain_of(pd);

    if (!domain)
        sim_die("settings of a PD are simulated only for parent domains");
    return domain;
}

SIM_IONIC_EXPORT int ionic_dv_pd_set_udma_mask(struct ibv_pd *pd, uint8_t mask)
{
    if (sim_ionic_real_library())
        return REAL(ionic_dv_pd_set_udma_mask)(pd, mask);
    if (mask >> sim_ionic_pipeline_count())
        return EINVAL;
    domain_of(pd)->pipelines = mask;
    return 0;
}

/* The simulated NIC has no express doorbells. */
static int set_place(uint8_t *place, bool in_controller, bool express, bool required)
{
    if (in_controller && express && required)
        return EINVAL;
    *place = in_controller ? SIM_IONIC_IN_CONTROLLER : 0;
    return 0;
}

SIM_IONIC_EXPORT int ionic_dv_pd_set_sqcmb(struct ibv_pd *pd, bool on, bool express, bool required)
{
    return sim_ionic_real_library() ? REAL(ionic_dv_pd_set_sqcmb)(pd, on, express, required)
                                    : set_place(&domain_of(pd)->send_place, on, express, required);
}

SIM_IONIC_EXPORT int ionic_dv_pd_set_rqcmb(struct ibv_pd *pd, bool on, bool express, bool required)
{
    return sim_ionic_real_library()
               ? REAL(ionic_dv_pd_set_rqcmb)(pd, on, express, required)
               : set_place(&domain_of(pd)->receive_place, on, express, required);
}

/* Each call gives another alias of the registers. */
static int get_ctx(struct ionic_dv_ctx *out, struct ibv_context *context)
{
    struct sim_call call = sim_ionic_enter(context);
    uint64_t *registers = sim_add_register_alias(&call);

    sim_unlock();
    *out = (struct ionic_dv_ctx){(char *)registers - (uintptr_t)registers % SIM_PAGE, registers,
                                 SIM_IONIC_TYPE_SQ, SIM_IONIC_TYPE_RQ, SIM_IONIC_TYPE_CQ};
    return 0;
}

/* What the getters read of the result never changes, so they need no lock for that. */
static const void *find(const struct ibv_context *context, unsigned type, uint32_t handle)
{
    const void *object = sim_object_find(sim_ionic_enter(context).context, type, handle);

    sim_unlock();
    if (!object)
        sim_die("an ionic_dv function got a CQ or a QP that does not exist");
    return object;
}

static struct ionic_dv_queue describe(const struct sim_ionic_ring *ring, uint64_t id)
{
    return (struct ionic_dv_queue){
        .ptr = (void *)(uintptr_t)ring->address,
        .size = ring->bytes,
        .db_val = id << SIM_IONIC_QUEUE_ID_SHIFT,
        .mask = ring->mask,
        .depth_log2 = ring->log_depth,
        .stride_log2 = ring->log_stride,
    };
}

static int get_cq(struct ionic_dv_queue *out, struct ibv_cq *wrapper, uint8_t pipeline)
{
    const struct sim_ionic_cq *cq = find(wrapper->context, UVERBS_OBJECT_CQ, wrapper->handle);

    if (pipeline >= SIM_IONIC_PIPELINES || !(cq->pipelines >> pipeline & 1))
        return EINVAL;
    *out = describe(&cq->parts[pipeline].ring, cq->parts[pipeline].id);
    return 0;
}

/* The receive queue comes first. */
static int get_qp(struct ionic_dv_queue out[2], struct ibv_qp *wrapper)
{
    const struct sim_ionic_qp *qp = find(wrapper->context, UVERBS_OBJECT_QP, wrapper->handle);

    if (qp->request.send_place & SIM_IONIC_IN_CONTROLLER)
        sim_die("QP %#x allows controller memory, so a real NIC might never read the ring that "
                "ionic_dv_get_qp reports",
                qp->queue.number);
    out[0] = describe(&qp->request.receive, qp->queue.number);
    out[1] = describe(&qp->request.send, qp->queue.number);
    return 0;
}

static uint8_t qp_get_udma_idx(struct ibv_qp *wrapper)
{
    const struct sim_ionic_qp *qp = find(wrapper->context, UVERBS_OBJECT_QP, wrapper->handle);

    return qp->pipeline;
}

/* dlsym runs the resolver, so that the function can be absent, as it is from rdma-core. */
#define ONLY_IN_AMDS_LIBRARY(name)                                                                 \
    __attribute__((used)) static __typeof__(&name) offer_##name(void)                              \
    {                                                                                              \
        return sim_ionic_plays(SIM_IONIC_STOCK) ? NULL : name;                                     \
    }                                                                                              \
    SIM_IONIC_EXPORT __typeof__(name) ionic_dv_##name __attribute__((ifunc("offer_" #name)))

ONLY_IN_AMDS_LIBRARY(get_ctx);
ONLY_IN_AMDS_LIBRARY(get_cq);
ONLY_IN_AMDS_LIBRARY(get_qp);
ONLY_IN_AMDS_LIBRARY(qp_get_udma_idx);
