#include "queue.h"

#include "layout.h"

#include <errno.h>
#include <gdashmem/util.h>
#include <unistd.h>

enum {
    CQ_GRACE = 100,  /* entries that the library adds to each CQ */
    RESOURCE_CQ = 1, /* the low half of the allocator's resource type */
    RESOURCE_SQ = 2,
    TRIAL_CQ_ENTRIES = 1, /* one page */
};

/* Receive rings are never used, and stay in the library's host memory. */
static void *allocate_ring(struct ibv_pd *domain, void *context, size_t bytes, size_t alignment,
                           uint64_t resource)
{
    struct ionic *ionic = context;
    size_t room = ionic->offer_bytes;

    (void)domain;
    if ((uint32_t)resource != RESOURCE_CQ && (uint32_t)resource != RESOURCE_SQ)
        return IBV_ALLOCATOR_USE_DEFAULT;
    ionic->offer_bytes = 0;
    if (bytes <= room && (uintptr_t)ionic->offer % alignment == 0)
        return ionic->offer;
    errno = EMSGSIZE;
    return NULL;
}

/* The memory belongs to the queue set. */
static void free_ring(struct ibv_pd *domain, void *context, void *ring, uint64_t resource)
{
    (void)domain, (void)context, (void)ring, (void)resource;
}

static gda_status unknown_layout(const struct ionic *ionic, const char *what)
{
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "the library of %s lays out %s in a way that this provider does not know. Use "
                    "another release of AMD's libionic, or ROCSHMEM_PROVIDER=ro",
                    gda_nic_name(&ionic->nic), what);
}

static gda_status refused(const struct ionic *ionic, const char *what, int error)
{
    if (error == EMSGSIZE) /* from allocate_ring */
        return unknown_layout(ionic, what);
    return gda_fail(GDA_ERR_SYSTEM,
                    "%s cannot create %s: %s. See `dmesg`, check that libionic and the kernel "
                    "driver are of one release, raise `ulimit -l`, or lower "
                    "ROCSHMEM_GDA_NUM_QPS_PER_PE",
                    gda_nic_name(&ionic->nic), what, strerror(error));
}

/* By default the NIC reads WQEs from its own memory, to which only ibv_post_send copies them. */
static int configure_domain(const struct ionic_library *library, struct ibv_pd *domain,
                            unsigned pipeline)
{
    int error = library->pd_set_sqcmb(domain, false, false, false);

    if (!error)
        error = library->pd_set_rqcmb(domain, false, false, false);
    return error ? error : library->pd_set_udma_mask(domain, (uint8_t)(1 << pipeline));
}

gda_status ionic_open_domains(struct ionic *ionic)
{
    struct ibv_parent_domain_init_attr wanted = {
        .pd = ionic->nic.pd,
        .comp_mask =
            IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
        .alloc = allocate_ring,
        .free = free_ring,
        .pd_context = ionic,
    };

    ionic->pipelines =
        ionic->library.ctx_get_udma_count(ionic->nic.context) > 1 ? IONIC_MAX_PIPELINES : 1;
    for (unsigned i = 0; i < ionic->pipelines; i++) {
        int error;

        ionic->domains[i] = ibv_alloc_parent_domain(ionic->nic.context, &wanted);
        error = ionic->domains[i] ? configure_domain(&ionic->library, ionic->domains[i], i) : errno;
        if (error)
            return refused(ionic, "a parent domain", error);
    }
    return GDA_OK;
}

void ionic_close_domains(const struct ionic *ionic)
{
    for (unsigned i = 0; i < IONIC_MAX_PIPELINES; i++)
        if (ionic->domains[i])
            ibv_dealloc_pd(ionic->domains[i]);
}

/* The library gives a ring the smallest power of two above the request, and a page at least. */
static size_t ring_bytes(uint32_t requested, size_t entry_bytes)
{
    return gda_round_up(entry_bytes << gda_bit_width(requested), (size_t)getpagesize());
}

static size_t send_bytes(uint32_t depth)
{
    return ring_bytes(depth, GDA_IONIC_WQE_BYTES);
}

static size_t cq_bytes(uint32_t entries)
{
    return ring_bytes(entries + CQ_GRACE, GDA_IONIC_CQE_BYTES);
}

size_t ionic_queue_bytes(uint32_t depth)
{
    return send_bytes(depth) + cq_bytes(depth);
}

/* Null sets errno. */
static struct ibv_cq *create_cq(struct ionic *ionic, struct ibv_pd *domain, char *memory,
                                uint32_t entries)
{
    struct ibv_cq_init_attr_ex wanted = {
        .cqe = entries, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD, .parent_domain = domain};

    ionic->offer = memory;
    ionic->offer_bytes = cq_bytes(entries);
    return ibv_cq_ex_to_cq(ibv_create_cq_ex(ionic->nic.context, &wanted));
}

/* A trial CQ shows whether the kernel can pin the memory. */
void *ionic_try_pin(void *context, const struct gda_memory *memory, const struct gda_dmabuf *dmabuf)
{
    struct ionic *ionic = context;
    struct ibv_cq *trial;

    if (dmabuf) {
        errno = EOPNOTSUPP;
        return NULL;
    }
    trial = create_cq(ionic, ionic->domains[0], memory->base, TRIAL_CQ_ENTRIES);
    if (!trial)
        return NULL;
    ibv_destroy_cq(trial);
    return memory->base;
}

static bool is_as_planned(const struct ionic_ring *ring, const char *base, size_t bytes,
                          size_t entry_bytes)
{
    return ring->base == base && (size_t)1 << ring->log_stride == entry_bytes &&
           (ring->mask + (size_t)1) * entry_bytes == bytes;
}

static gda_status find_rings(const struct ionic *ionic, const struct ionic_queue_objects *objects,
                             const char *memory, uint32_t depth, struct ionic_queue_rings *rings)
{
    const struct ionic_library *library = &ionic->library;
    struct ionic_qp_rings qp = {0};
    struct ionic_cq_rings cq = {0};
    int error = library->get_qp(&qp, objects->qp);

    if (!error)
        error = library->get_cq(&cq, objects->cq, library->qp_get_udma_idx(objects->qp));
    if (error)
        return refused(ionic, "a queue for kernels", error);
    *rings = (struct ionic_queue_rings){qp.send, cq.ring};
    if (!is_as_planned(&qp.send, memory, send_bytes(depth), GDA_IONIC_WQE_BYTES))
        return unknown_layout(ionic, "a QP");
    if (!is_as_planned(&cq.ring, memory + send_bytes(depth), cq_bytes(depth), GDA_IONIC_CQE_BYTES))
        return unknown_layout(ionic, "a CQ");
    return GDA_OK;
}

/*
 * A set lists the queues of each peer together. The parity of the position spreads those over the
 * pipelines, and also the queues that have one index, whatever the number of queues for each peer.
 */
gda_status ionic_create_queue(struct ionic *ionic, unsigned position, char *memory, uint32_t depth,
                              struct ionic_queue_objects *objects, struct ionic_queue_rings *rings)
{
    struct ibv_pd *domain = ionic->domains[gda_count_bits(position) % ionic->pipelines];
    struct ibv_qp_init_attr wanted = {
        .cap = {.max_send_wr = depth,
                .max_recv_wr = 1,
                .max_send_sge = 1,
                .max_recv_sge = 1,
                .max_inline_data = GDA_MAX_INLINE},
        .qp_type = IBV_QPT_RC,
    };

    objects->cq = create_cq(ionic, domain, memory + send_bytes(depth), depth);
    if (!objects->cq)
        return refused(ionic, "a CQ", errno);
    wanted.send_cq = wanted.recv_cq = objects->cq;
    ionic->offer = memory;
    ionic->offer_bytes = send_bytes(depth);
    objects->qp = ibv_create_qp(domain, &wanted);
    if (!objects->qp)
        return refused(ionic, "a QP", errno);
    return find_rings(ionic, objects, memory, depth, rings);
}

/*
 * Destroying a QP makes the library scan its CQs for entries to remove, and the CPU may be unable
 * to read a GPU's memory. It skips a QP that has no CQs. This CQ is destroyed next, so nothing is
 * lost.
 */
void ionic_destroy_queue(const struct ionic_queue_objects *objects)
{
    if (objects->qp) {
        objects->qp->send_cq = objects->qp->recv_cq = NULL;
        ibv_destroy_qp(objects->qp);
    }
    if (objects->cq)
        ibv_destroy_cq(objects->cq);
}
