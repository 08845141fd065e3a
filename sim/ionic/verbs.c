/*
 * A stand-in for libionic's parent domains, CQs and QPs, for an rdma-core that has no ionic driver.
 * It follows that driver's source. It has no data path, so ibv_post_send and ibv_poll_cq must not
 * be called. With the real driver, or another vendor's NIC, every call here goes to libibverbs.
 */
#include "ionic.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#define LIBIBVERBS(name) (__extension__(__typeof__(&name)) find_in_libibverbs(#name))

enum {
    CQ_GRACE = 100, /* entries that the library adds to a CQ */
    MAX_ENTRIES = 0xffff,
    LOG_PAGE = 12,
    MAX_INLINE = 32, /* in the smallest WQE */

    TAG_CQ = 1,
    TAG_SQ = 2,
    TAG_RQ = 3,
};

struct ring {
    struct sim_ionic_ring layout;
    struct sim_ionic_domain *allocator; /* null if the memory is the library's own */
    uint64_t tag;
};

struct cq {
    union {
        struct ibv_cq plain;
        struct ibv_cq_ex extended;
    };
    struct ring rings[SIM_IONIC_PIPELINES];
};

struct qp {
    struct ibv_qp qp;
    struct ring send, receive;
    uint8_t pipeline;
};

static LIST_HEAD(, sim_ionic_domain) domains;

/* A plug-in loads libibverbs privately, where RTLD_NEXT does not look. */
static void *find_in_libibverbs(const char *name)
{
    static void *_Atomic library;

    if (!library && !(library = dlopen("libibverbs.so.1", RTLD_NOW)))
        sim_die("%s is called without libibverbs", name);
    return dlsym(library, name);
}

static bool stands_in(const struct ibv_context *context)
{
    return sim_settings.vendor == &sim_ionic && !sim_ionic_real_library() &&
           sim_context_of(context->cmd_fd);
}

struct sim_ionic_domain *sim_ionic_domain_of(const struct ibv_pd *pd)
{
    struct sim_ionic_domain *domain;

    sim_lock();
    LIST_FOREACH (domain, &domains, link)
        if (&domain->pd == pd)
            break;
    sim_unlock();
    return domain;
}

/* The defaults are every pipeline, and rings in controller memory. */
static struct ibv_pd *alloc_parent_domain(struct ibv_context *context,
                                          struct ibv_parent_domain_init_attr *attributes)
{
    struct sim_ionic_domain *domain = sim_allocate(sizeof(*domain));

    domain->pd = (struct ibv_pd){context, attributes->pd->handle};
    domain->attributes = *attributes;
    if (!(attributes->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS))
        domain->attributes.alloc = NULL;
    if (!(attributes->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT))
        domain->attributes.pd_context = NULL;
    domain->pipelines = (uint8_t)((1 << sim_ionic_pipeline_count()) - 1);
    domain->send_place = domain->receive_place = SIM_IONIC_IN_CONTROLLER;
    sim_lock();
    LIST_INSERT_HEAD(&domains, domain, link);
    sim_unlock();
    return &domain->pd;
}

SIM_IONIC_EXPORT int ibv_dealloc_pd(struct ibv_pd *pd)
{
    struct sim_ionic_domain *domain = stands_in(pd->context) ? sim_ionic_domain_of(pd) : NULL;

    if (!domain)
        return LIBIBVERBS(ibv_dealloc_pd)(pd);
    sim_lock();
    LIST_REMOVE(domain, link);
    sim_unlock();
    free(domain);
    return 0;
}

/*
 * A ring has the smallest power of two above the entries that are asked for, and fills a page at
 * least. Memory from the domain's allocator is not cleared. False sets errno.
 */
static bool make_ring(struct ring *ring, struct sim_ionic_domain *domain, unsigned kind,
                      uint64_t entries, uint8_t log_stride)
{
    uint8_t log_depth = LOG_PAGE - log_stride;
    void *memory = IBV_ALLOCATOR_USE_DEFAULT;
    uint32_t bytes;

    if (entries > MAX_ENTRIES) {
        errno = EINVAL;
        return false;
    }
    while (entries >> log_depth)
        log_depth++;
    bytes = 1u << (log_depth + log_stride);
    ring->tag = (uint64_t)SIM_IONIC_DRIVER_ID << 32 | kind;
    if (domain->attributes.alloc)
        memory = domain->attributes.alloc(&domain->pd, domain->attributes.pd_context, bytes,
                                          SIM_PAGE, ring->tag);
    if (memory != IBV_ALLOCATOR_USE_DEFAULT)
        ring->allocator = domain;
    else if ((memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                            0)) == MAP_FAILED)
        return false;
    ring->layout = (struct sim_ionic_ring){
        (uintptr_t)memory, bytes, (uint16_t)((1u << log_depth) - 1), log_depth, log_stride};
    return memory;
}

static void free_ring(const struct ring *ring)
{
    struct sim_ionic_domain *domain = ring->allocator;
    void *memory = (void *)(uintptr_t)ring->layout.address;

    if (memory && domain)
        domain->attributes.free(&domain->pd, domain->attributes.pd_context, memory, ring->tag);
    else if (memory)
        munmap(memory, ring->layout.bytes);
}

/* Frees a CQ or a QP with its two rings. It keeps errno, for callers that are failing. */
static void *discard(void *queue, const struct ring *first, const struct ring *second)
{
    int error = errno;

    free_ring(first);
    free_ring(second);
    free(queue);
    errno = error;
    return NULL;
}

static int destroy(const struct ibv_context *context, unsigned type, uint32_t handle)
{
    struct sim_object *object = sim_object_find(sim_ionic_enter(context).context, type, handle);
    int error = object ? sim_object_release(object) : ENOENT;

    sim_unlock();
    return error;
}

static struct sim_ionic_domain *require_domain(const struct ibv_pd *pd)
{
    struct sim_ionic_domain *domain = sim_ionic_domain_of(pd);

    if (!domain)
        sim_die("this rdma-core has no ionic driver, so only the CQs and QPs of a parent domain "
                "are simulated. Use rdma-core 61 or later");
    return domain;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context,
                                      struct ibv_cq_init_attr_ex *wanted)
{
    struct sim_ionic_domain *domain =
        require_domain(wanted->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD ? wanted->parent_domain : NULL);
    struct sim_ionic_cq_request request = {.pipelines = domain->pipelines};
    const struct sim_ionic_cq *hardware;
    struct sim_call call;
    struct cq *cq;

    if (!wanted->cqe) {
        errno = EINVAL;
        return NULL;
    }
    cq = sim_allocate(sizeof(*cq));
    for (unsigned i = 0; i < SIM_IONIC_PIPELINES; i++) {
        if (domain->pipelines >> i & 1 &&
            !make_ring(&cq->rings[i], domain, TAG_CQ, (uint64_t)wanted->cqe + CQ_GRACE,
                       SIM_IONIC_LOG_CQE))
            return discard(cq, &cq->rings[0], &cq->rings[1]);
        request.rings[i] = cq->rings[i].layout;
    }
    call = sim_ionic_enter(context);
    hardware = sim_ionic_create_cq(&call, &request);
    sim_unlock();
    if (!hardware)
        return discard(cq, &cq->rings[0], &cq->rings[1]);
    cq->plain.context = context;
    cq->plain.handle = hardware->object.handle;
    cq->plain.cqe = (int)wanted->cqe;
    return &cq->extended;
}

SIM_IONIC_EXPORT int ibv_destroy_cq(struct ibv_cq *wrapper)
{
    struct cq *cq = (struct cq *)wrapper;
    int error;

    if (!stands_in(wrapper->context))
        return LIBIBVERBS(ibv_destroy_cq)(wrapper);
    error = destroy(wrapper->context, UVERBS_OBJECT_CQ, wrapper->handle);
    if (!error)
        discard(cq, &cq->rings[0], &cq->rings[1]);
    return error;
}

SIM_IONIC_EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *wanted)
{
    uint8_t log_stride = SIM_IONIC_LOG_WQE;
    const struct sim_ionic_qp *hardware;
    struct sim_ionic_domain *domain;
    struct sim_call call;
    struct qp *qp;

    if (!stands_in(pd->context))
        return LIBIBVERBS(ibv_create_qp)(pd, wanted);
    domain = require_domain(pd);
    if (wanted->qp_type != IBV_QPT_RC || !wanted->send_cq || wanted->recv_cq != wanted->send_cq ||
        wanted->sq_sig_all || wanted->cap.max_send_sge > 2 || wanted->cap.max_recv_sge > 2 ||
        wanted->cap.max_inline_data > MAX_INLINE)
        sim_die("only RC QPs with one CQ and the smallest WQEs are simulated");
    qp = sim_allocate(sizeof(*qp));
    if (!make_ring(&qp->send, domain, TAG_SQ, wanted->cap.max_send_wr,
                   log_stride + sim_ionic_plays(SIM_IONIC_WIDE)) ||
        !make_ring(&qp->receive, domain, TAG_RQ, wanted->cap.max_recv_wr, log_stride))
        return discard(qp, &qp->send, &qp->receive);
    call = sim_ionic_enter(pd->context);
    hardware = sim_ionic_create_qp(&call, pd->handle, wanted->send_cq->handle,
                                   &(struct sim_ionic_qp_request){
                                       .send = qp->send.layout,
                                       .receive = qp->receive.layout,
                                       .send_place = domain->send_place,
                                       .receive_place = domain->receive_place,
                                       .pipelines = domain->pipelines,
                                   });
    sim_unlock();
    if (!hardware)
        return discard(qp, &qp->send, &qp->receive);
    qp->pipeline = hardware->pipeline;
    qp->qp = (struct ibv_qp){.context = pd->context,
                             .pd = pd,
                             .send_cq = wanted->send_cq,
                             .recv_cq = wanted->recv_cq,
                             .handle = hardware->object.handle,
                             .qp_num = hardware->queue.number,
                             .qp_type = IBV_QPT_RC};
    wanted->cap.max_send_wr = qp->send.layout.mask;
    return &qp->qp;
}

/* The CPU disowns the QP's unread CQEs, by setting their QP number to all ones. */
static void clean_cq(const struct qp *qp, const struct ibv_cq *cq)
{
    const struct sim_ionic_ring *ring =
        cq ? &((const struct cq *)cq)->rings[qp->pipeline].layout : NULL;

    for (size_t i = 1; ring && i <= ring->mask + 1u; i++) {
        volatile uint32_t *last =
            (uint32_t *)(uintptr_t)(ring->address + (i << ring->log_stride)) - 1;

        if (!(be32toh(*last) & 1))
            break;
        if (be32toh(*last) >> 8 == qp->qp.qp_num)
            *last |= htobe32(~0u << 8);
    }
}

SIM_IONIC_EXPORT int ibv_destroy_qp(struct ibv_qp *wrapper)
{
    struct qp *qp = (struct qp *)wrapper;
    int error;

    if (!stands_in(wrapper->context))
        return LIBIBVERBS(ibv_destroy_qp)(wrapper);
    error = destroy(wrapper->context, UVERBS_OBJECT_QP, wrapper->handle);
    if (error)
        return error;
    clean_cq(qp, wrapper->send_cq);
    clean_cq(qp, wrapper->recv_cq);
    discard(qp, &qp->send, &qp->receive);
    return 0;
}

/* verbs.h calls the first two functions through the context. Opening maps the doorbell page. */
SIM_IONIC_EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct ibv_context *context = LIBIBVERBS(ibv_open_device)(device);

    if (!context || !stands_in(context))
        return context;
    if (sim_settings.denied & SIM_DENY_DOORBELL) {
        LIBIBVERBS(ibv_close_device)(context);
        errno = EPERM;
        return NULL;
    }
    verbs_get_ctx(context)->alloc_parent_domain = alloc_parent_domain;
    verbs_get_ctx(context)->create_cq_ex = create_cq_ex;
    return context;
}
