/*
 * A stand-in for the bnxt_re_dv functions of Broadcom's library, which no package carries. It reads
 * the callers' structures by byte offset, so that it shares no declaration with them.
 */
#include "bnxt.h"

#include <errno.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

enum {
    RECEIVE_UNITS = 256,
    RECEIVE_WQE_BYTES = 32,
    SMALLEST_RING_WQES = 256,
};

struct umem {
    struct sim_object object;
    struct sim_pinned memory;
};

struct cq {
    struct ibv_cq verbs;
    struct sim_bnxt_cq *hardware;
};

struct qp {
    struct ibv_qp verbs;
    struct sim_bnxt_qp *hardware;
};

static uint32_t u32_at(const void *structure, size_t offset)
{
    return (uint32_t)sim_little_endian((const char *)structure + offset, 4);
}

static uint64_t u64_at(const void *structure, size_t offset)
{
    return sim_little_endian((const char *)structure + offset, 8);
}

static void *pointer_at(const void *structure, size_t offset)
{
    return (void *)(uintptr_t)u64_at(structure, offset);
}

static void put(void *structure, size_t offset, uint64_t value, size_t bytes)
{
    memcpy((char *)structure + offset, &value, bytes);
}

static bool plays(const char *variant)
{
    const char *chosen = getenv("GDASHMEM_SIM_BNXT");

    if (!chosen || !*chosen)
        return false;
    if (strcmp(chosen, "stock") != 0 && strcmp(chosen, "upstream") != 0 &&
        strcmp(chosen, "thor") != 0)
        sim_die("GDASHMEM_SIM_BNXT=%s is not valid. Use stock, upstream or thor", chosen);
    return strcmp(chosen, variant) == 0;
}

static struct sim_call enter(const struct ibv_context *context)
{
    struct sim_call call = {.context = sim_context_of(context->cmd_fd), .write_command = -1};

    if (!call.context || sim_settings.vendor != &sim_bnxt)
        sim_die("a bnxt_re_dv function got a context that is not of a simulated bnxt NIC");
    sim_lock();
    return call;
}

static void *leave(void *result, int error)
{
    sim_unlock();
    if (!result)
        errno = error;
    return result;
}

static int destroy(struct sim_object *object, void *wrapper)
{
    int error;

    sim_lock();
    error = sim_object_release(object);
    sim_unlock();
    if (!error)
        free(wrapper);
    return error;
}

static bool carve(const struct umem *umem, uint64_t offset, uint64_t bytes, struct sim_pinned *part)
{
    if (!umem || offset % SIM_PAGE || offset + bytes > umem->memory.bytes) {
        sim_say("a ring is not on a page of a umem");
        return false;
    }
    *part = umem->memory;
    part->address += offset;
    part->bytes = bytes;
    return true;
}

static void forget_umem(struct sim_object *object)
{
    sim_unpin(&((struct umem *)object)->memory);
}

EXPORT void *bnxt_re_dv_umem_reg(struct ibv_context *context, const void *in)
{
    struct sim_call call = enter(context);
    struct sim_pinned memory;
    struct umem *umem;
    int error;

    if (u32_at(in, 16) != IBV_ACCESS_LOCAL_WRITE || u64_at(in, 32) > 1)
        return leave(NULL, EINVAL);
    error = u64_at(in, 32)
                ? sim_pin_dmabuf(&memory, (int)u32_at(in, 40), u64_at(in, 0), u64_at(in, 8))
                : sim_pin(&memory, u64_at(in, 0), u64_at(in, 8));
    if (error)
        return leave(NULL, error);
    umem = sim_object_create(&call, SIM_BNXT_UMEM, sizeof(*umem), forget_umem);
    umem->memory = memory;
    return leave(umem, 0);
}

EXPORT int bnxt_re_dv_umem_dereg(struct umem *umem)
{
    return destroy(&umem->object, NULL);
}

EXPORT struct cq *bnxt_re_dv_create_cq(struct ibv_context *context, const void *in)
{
    struct sim_call call = enter(context);
    struct sim_bnxt_cq plan = {.umem = pointer_at(in, 8), .size = u32_at(in, 24)}, *hardware = NULL;
    struct cq *cq;

    if (carve(pointer_at(in, 8), u64_at(in, 16), (uint64_t)plan.size * SIM_BNXT_CQE, &plan.entries))
        hardware = sim_bnxt_create_cq(&call, plan);
    if (!hardware)
        return leave(NULL, EINVAL);
    cq = sim_allocate(sizeof(*cq));
    *cq = (struct cq){.verbs.context = context, .hardware = hardware};
    return leave(cq, 0);
}

EXPORT int bnxt_re_dv_destroy_cq(struct cq *cq)
{
    return destroy(&cq->hardware->object, cq);
}

EXPORT int bnxt_re_dv_init_obj(const void *objects, uint64_t kinds)
{
    const struct cq *cq = pointer_at(objects, 16);

    if (kinds != 2)
        return -EINVAL; /* only CQs are simulated */
    put(pointer_at(objects, 24), 0, cq->hardware->object.handle, 4);
    return 0;
}

EXPORT int bnxt_re_dv_get_default_db_region(struct ibv_context *context, void *out)
{
    struct sim_call call = enter(context);

    put(out, 16, (uintptr_t)sim_bnxt_add_alias(&call), 8);
    sim_unlock();
    return 0;
}

/* As in Broadcom's library, the handle is the queue to be, and only destroying that frees it. */
static int qp_mem_alloc(struct ibv_pd *pd, const struct ibv_qp_init_attr *wanted, void *out)
{
    uint32_t wqe_bytes = plays("thor") ? 128 : 32 + 16 * wanted->cap.max_send_sge;
    uint32_t entry_bytes = plays("thor") ? 16 : SIM_BNXT_MSN, wqes = SMALLEST_RING_WQES;
    struct qp *qp;

    if (wanted->qp_type != IBV_QPT_RC || !wanted->send_cq || !wanted->recv_cq)
        return -EINVAL;
    while (wqes <= wanted->cap.max_send_wr + 128)
        wqes *= 2;
    qp = sim_allocate(sizeof(*qp));
    qp->verbs.pd = pd;
    put(out, 0, (uintptr_t)qp, 8);
    put(out, 16, (uint64_t)wqes * (wqe_bytes + 2 * entry_bytes), 4);
    put(out, 20, wqes * wqe_bytes / SIM_BNXT_UNIT, 4);
    put(out, 24, wqe_bytes, 4);
    put(out, 28, entry_bytes, 4);
    put(out, 32, 2ull * wqes, 4);
    put(out, 48, (uint64_t)RECEIVE_UNITS * SIM_BNXT_UNIT, 4);
    put(out, 52, RECEIVE_UNITS, 4);
    put(out, 56, RECEIVE_WQE_BYTES, 4);
    return 0;
}

static struct qp *create_qp(struct ibv_pd *pd, const void *in)
{
    struct sim_call call = enter(pd->context);
    const struct cq *cq = pointer_at(in, 24);
    struct qp *qp = pointer_at(in, 48);
    struct sim_pinned receive_ring;
    struct sim_bnxt_qp plan = {
        .queue.pd = sim_object_find(call.context, UVERBS_OBJECT_PD, pd->handle),
        .cq = cq ? cq->hardware : NULL,
        .umems = {pointer_at(in, 64), pointer_at(in, 88)},
        .user_handle = u64_at(in, 48),
        .units = u32_at(in, 84),
        .table_size = u32_at(in, 112),
    };

    if (!qp || qp->verbs.pd != pd || u32_at(in, 0) != IBV_QPT_RC || !pointer_at(in, 32) ||
        pointer_at(in, 56) || u32_at(in, 108) != SIM_BNXT_MSN ||
        (uint64_t)u32_at(in, 4) * u32_at(in, 104) > (uint64_t)plan.units * SIM_BNXT_UNIT ||
        u32_at(in, 120) != RECEIVE_UNITS || u32_at(in, 124) != RECEIVE_WQE_BYTES) {
        sim_say("a queue is refused: its handle, type, CQs, doorbell page or sizes are wrong");
        return leave(NULL, EINVAL);
    }
    if (carve(pointer_at(in, 64), u64_at(in, 72), u32_at(in, 80), &plan.ring) &&
        carve(pointer_at(in, 88), u64_at(in, 96), u32_at(in, 116), &receive_ring))
        qp->hardware = sim_bnxt_create_qp(&call, plan);
    if (!qp->hardware)
        return leave(NULL, EINVAL);
    qp->verbs.context = pd->context;
    qp->verbs.qp_num = qp->hardware->queue.number;
    return leave(qp, 0);
}

EXPORT int bnxt_re_dv_modify_qp(struct qp *qp, const struct ibv_qp_attr *attributes, int mask,
                                uint32_t type, uint32_t value)
{
    int error;

    enter(qp->verbs.context);
    error =
        type || value ? EINVAL : sim_modify_queue(&qp->hardware->queue, attributes, (unsigned)mask);
    sim_unlock();
    return error;
}

EXPORT int bnxt_re_dv_destroy_qp(struct qp *qp)
{
    return destroy(&qp->hardware->object, qp);
}

/* dlsym runs these two, so that a function can be absent, as from the other libraries. */
__attribute__((used)) static __typeof__(&qp_mem_alloc) offer_qp_mem_alloc(void)
{
    return plays("upstream") ? NULL : qp_mem_alloc;
}

__attribute__((used)) static __typeof__(&create_qp) offer_create_qp(void)
{
    return plays("stock") ? NULL : create_qp;
}

EXPORT __typeof__(qp_mem_alloc) bnxt_re_dv_qp_mem_alloc
    __attribute__((ifunc("offer_qp_mem_alloc")));
EXPORT __typeof__(create_qp) bnxt_re_dv_create_qp __attribute__((ifunc("offer_create_qp")));
