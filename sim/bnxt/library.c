/*
 * A stand-in for the bnxt_re_dv functions of Broadcom's libbnxt_re, which no package carries, and
 * for the kernel's handlers behind them. It follows their published source, quirks included, and
 * reads the callers' structures by byte offset so that it shares no declaration with them.
 *
 * - A umem only records where memory is. Each create_cq and create_qp pins its own part of it.
 * - The first call of cq_mem_alloc or qp_mem_alloc sets a flag for the whole process. From then on
 *   create_cq, or create_qp, needs a handle from that helper, whoever the caller is.
 */
#include "bnxt.h"

#include <errno.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

enum {
    MAX_SGES = 6, /* as the simulated device reports */
    HEADER_BYTES = 32,
    STATIC_WQE_BYTES = 128,
    RING_GRANULE = 256,
};

/* Offsets in the structures of bnxt_re_dv.h. */
enum {
    UMEM_ADDR = 0, /* bnxt_re_dv_umem_reg_attr */
    UMEM_SIZE = 8,
    UMEM_ACCESS = 16,
    UMEM_COMP_MASK = 32,
    UMEM_DMABUF_FD = 40,

    CQ_HANDLE = 0, /* bnxt_re_dv_cq_init_attr */
    CQ_UMEM = 8,
    CQ_UMEM_OFFSET = 16,
    CQ_NCQE = 24,
    CQ_COMP_MASK = 32,

    INFO_QP_HANDLE = 0, /* bnxt_re_dv_qp_mem_info */
    INFO_SQ_LEN = 16,
    INFO_SQ_SLOTS = 20,
    INFO_SQ_WQE_SZ = 24,
    INFO_SQ_PSN_SZ = 28,
    INFO_SQ_NPSN = 32,
    INFO_RQ_LEN = 48,
    INFO_RQ_SLOTS = 52,
    INFO_RQ_WQE_SZ = 56,

    QP_TYPE = 0, /* bnxt_re_dv_qp_init_attr */
    QP_SEND_CQ = 24,
    QP_RECV_CQ = 32,
    QP_SRQ = 40,
    QP_HANDLE = 48,
    QP_DBR_HANDLE = 56,
    QP_SQ_UMEM = 64,
    QP_SQ_UMEM_OFFSET = 72,
    QP_SQ_LEN = 80,
    QP_SQ_SLOTS = 84,
    QP_RQ_UMEM = 88,
    QP_RQ_UMEM_OFFSET = 96,
    QP_SQ_PSN_SZ = 108,
    QP_SQ_NPSN = 112,
    QP_RQ_LEN = 116,
    QP_RQ_SLOTS = 120,
    QP_RQ_WQE_SZ = 124,

    OBJ_CQ_IN = 16, /* bnxt_re_dv_obj */
    OBJ_CQ_OUT = 24,

    REGION_DBR = 16, /* bnxt_re_dv_db_region_attr */
};

struct umem {
    struct sim_object object;
    uint64_t address, bytes;
    int dmabuf; /* only the number is kept, and 0 means none */
};

static _Atomic bool cq_helper_used, qp_helper_used;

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

static uint32_t round_up(uint32_t value, uint32_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* Takes the simulator's lock, as an ioctl would. */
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

static int destroy(const struct ibv_context *context, unsigned type, uint32_t handle, void *wrapper)
{
    struct sim_object *object = sim_object_find(enter(context).context, type, handle);
    int error = object ? sim_object_release(object) : ENOENT;

    sim_unlock();
    if (!error)
        free(wrapper);
    return error;
}

EXPORT void *bnxt_re_dv_umem_reg(struct ibv_context *context, const void *in)
{
    struct sim_call call = enter(context);
    int dmabuf = u64_at(in, UMEM_COMP_MASK) & 1 ? (int)u32_at(in, UMEM_DMABUF_FD) : 0;
    struct umem *umem;

    if (dmabuf == -1)
        return leave(NULL, EBADF);
    if (u32_at(in, UMEM_ACCESS) != IBV_ACCESS_LOCAL_WRITE || u64_at(in, UMEM_COMP_MASK) > 1)
        return leave(NULL, EINVAL); /* other flags are not simulated */
    umem = sim_object_create(&call, SIM_BNXT_UMEM, sizeof(*umem), NULL);
    umem->address = u64_at(in, UMEM_ADDR);
    umem->bytes = u64_at(in, UMEM_SIZE);
    umem->dmabuf = dmabuf;
    return leave(umem, 0);
}

/* Queues keep what they have pinned. */
EXPORT int bnxt_re_dv_umem_dereg(struct umem *umem)
{
    sim_lock();
    sim_object_release(&umem->object);
    sim_unlock();
    return 0;
}

/* The kernel's bnxt_re_dv_umem_get. With a dmabuf, the umem's address is an offset in it. */
static int pin(const struct umem *umem, uint64_t offset, uint64_t bytes, struct sim_pinned *part)
{
    if (!umem)
        sim_die("a ring has no umem. Broadcom's library would follow the null pointer");
    if (offset % SIM_PAGE || offset + bytes > umem->bytes) {
        sim_say("a ring does not start on a page of its umem, or is longer than it");
        return EINVAL;
    }
    return umem->dmabuf ? sim_pin_dmabuf(part, umem->dmabuf, umem->address + offset, bytes)
                        : sim_pin(part, umem->address + offset, bytes);
}

/* The handle is the library's CQ structure, which starts with an ibv_cq. */
EXPORT void *bnxt_re_dv_cq_mem_alloc(struct ibv_context *context, int entries, void *out)
{
    struct ibv_cq *cq;

    if (entries > SIM_BNXT_MAX_CQES)
        return NULL;
    cq = sim_allocate(sizeof(*cq));
    cq->context = context;
    put(out, 0, (uint64_t)entries + 1, 4);
    put(out, 4, SIM_BNXT_CQE, 4);
    cq_helper_used = true;
    return cq;
}

/* The structure behind a handle is freed on failure. The kernel reports every cause as EIO. */
EXPORT struct ibv_cq *bnxt_re_dv_create_cq(struct ibv_context *context, const void *in)
{
    struct sim_call call = enter(context);
    struct ibv_cq *cq = cq_helper_used ? pointer_at(in, CQ_HANDLE) : sim_allocate(sizeof(*cq));
    struct sim_bnxt_cq plan = {.is_direct = true, .size = u32_at(in, CQ_NCQE)}, *hardware = NULL;

    if (!cq)
        sim_die("create_cq has no handle, but the process has used cq_mem_alloc. Broadcom's "
                "library would follow the null pointer");
    if (!u64_at(in, CQ_COMP_MASK) && !pin(pointer_at(in, CQ_UMEM), u64_at(in, CQ_UMEM_OFFSET),
                                          (uint64_t)plan.size * SIM_BNXT_CQE, &plan.entries))
        hardware = sim_bnxt_create_cq(&call, plan);
    if (!hardware) {
        free(cq);
        return leave(NULL, EIO);
    }
    cq->context = context;
    cq->handle = hardware->object.handle;
    return leave(cq, 0);
}

EXPORT int bnxt_re_dv_destroy_cq(struct ibv_cq *cq)
{
    return destroy(cq->context, UVERBS_OBJECT_CQ, cq->handle, cq);
}

EXPORT int bnxt_re_dv_init_obj(const void *objects, uint64_t kinds)
{
    const struct ibv_cq *cq = pointer_at(objects, OBJ_CQ_IN);

    if (kinds != 2)
        return -EINVAL; /* only CQs are simulated */
    put(pointer_at(objects, OBJ_CQ_OUT), 0, cq->handle, 4);
    return 0;
}

EXPORT int bnxt_re_dv_get_default_db_region(struct ibv_context *context, void *out)
{
    struct sim_call call = enter(context);

    put(out, REGION_DBR, (uintptr_t)sim_add_register_alias(&call), 8);
    sim_unlock();
    return 0;
}

/* In variable mode, an inline size of 0 stands for as many bytes as the most SGEs take. */
static uint32_t send_wqe_bytes(const struct ibv_qp_cap *limits)
{
    uint32_t inline_bytes = limits->max_inline_data ? limits->max_inline_data : MAX_SGES * 16;
    uint32_t sge_bytes = limits->max_send_sge * 16;

    if (sim_bnxt_plays(SIM_BNXT_THOR))
        return STATIC_WQE_BYTES;
    return HEADER_BYTES + round_up(inline_bytes > sge_bytes ? inline_bytes : sge_bytes, 16);
}

static uint32_t receive_wqe_bytes(const struct ibv_qp_cap *limits)
{
    if (sim_bnxt_plays(SIM_BNXT_THOR))
        return STATIC_WQE_BYTES;
    return (sim_bnxt_plays(SIM_BNXT_THOR3) ? 16 : HEADER_BYTES) + limits->max_recv_sge * 16;
}

/* It reports twice the MSN entries that the NIC uses. */
static int qp_get_mem_info(struct ibv_pd *pd, const struct ibv_qp_init_attr *wanted, void *out)
{
    bool is_static = sim_bnxt_plays(SIM_BNXT_THOR);
    uint32_t wqes = wanted->cap.max_send_wr + 1, wqe_bytes = send_wqe_bytes(&wanted->cap);
    uint32_t units = round_up(wqes * wqe_bytes / SIM_BNXT_UNIT, is_static ? 1 : RING_GRANULE);
    uint32_t entries = is_static ? wqes : 2 * sim_bnxt_msn_entries(units);
    uint32_t entry_bytes = is_static ? 16 : SIM_BNXT_MSN;
    uint32_t receive_bytes = (wanted->cap.max_recv_wr + 1) * receive_wqe_bytes(&wanted->cap);

    if (!pd || wanted->qp_type != IBV_QPT_RC || wanted->cap.max_send_sge > MAX_SGES)
        return -EINVAL;
    put(out, INFO_SQ_LEN, round_up(units * SIM_BNXT_UNIT + entries * entry_bytes, SIM_PAGE), 4);
    put(out, INFO_SQ_SLOTS, units, 4);
    put(out, INFO_SQ_WQE_SZ, wqe_bytes, 4);
    put(out, INFO_SQ_PSN_SZ, entry_bytes, 4);
    put(out, INFO_SQ_NPSN, entries, 4);
    put(out, INFO_RQ_LEN, round_up(receive_bytes, SIM_PAGE), 4);
    put(out, INFO_RQ_SLOTS, receive_bytes / SIM_BNXT_UNIT, 4);
    put(out, INFO_RQ_WQE_SZ, receive_wqe_bytes(&wanted->cap), 4);
    return 0;
}

/* The handle is the library's QP structure. Only destroying the QP frees it. */
static int qp_mem_alloc(struct ibv_pd *pd, const struct ibv_qp_init_attr *wanted, void *out)
{
    if (qp_get_mem_info(pd, wanted, out) != 0)
        return -ENOMEM;
    put(out, INFO_QP_HANDLE, (uintptr_t)sim_allocate(sizeof(struct ibv_qp)), 8);
    qp_helper_used = true;
    return 0;
}

/*
 * When the send ring cannot be pinned, the kernel returns a positive code. The ioctl then leaves
 * errno alone, and libibverbs takes whatever errno holds as the result.
 */
static int stale_errno(int error)
{
    if (!error)
        sim_die("a send ring cannot be pinned, and errno is 0. Broadcom's library would report "
                "success");
    return error;
}

/* The kernel's handler. It takes the ring sizes as given, and checks none against the others. */
static int create_hardware_qp(const struct sim_call *call, const struct ibv_pd *pd, const void *in,
                              uint32_t *number)
{
    const struct ibv_cq *cq = pointer_at(in, QP_SEND_CQ);
    struct sim_bnxt_qp plan = {
        .queue.pd = sim_object_find(call->context, UVERBS_OBJECT_PD, pd->handle),
        .cq = cq ? sim_bnxt_find_cq(cq->handle) : NULL,
        .user_handle = u64_at(in, QP_HANDLE),
        .units = u32_at(in, QP_SQ_SLOTS),
    };
    const struct sim_bnxt_qp *qp;
    struct sim_pinned receive_ring;
    int errno_on_entry = errno, error;

    if (u32_at(in, QP_TYPE) != IBV_QPT_RC || !plan.cq || !plan.cq->is_direct ||
        pointer_at(in, QP_RECV_CQ) != cq || pointer_at(in, QP_SRQ) ||
        pointer_at(in, QP_DBR_HANDLE) || u32_at(in, QP_SQ_PSN_SZ) != SIM_BNXT_MSN ||
        u32_at(in, QP_SQ_NPSN) < sim_bnxt_msn_entries(plan.units) || !u32_at(in, QP_RQ_WQE_SZ) ||
        u32_at(in, QP_RQ_SLOTS) * SIM_BNXT_UNIT < u32_at(in, QP_RQ_WQE_SZ)) {
        sim_say(
            "a QP is refused: its type, CQs, doorbell page, MSN table or receive ring is wrong");
        return EINVAL;
    }
    if (pin(pointer_at(in, QP_SQ_UMEM), u64_at(in, QP_SQ_UMEM_OFFSET), u32_at(in, QP_SQ_LEN),
            &plan.ring))
        return stale_errno(errno_on_entry);
    error = pin(pointer_at(in, QP_RQ_UMEM), u64_at(in, QP_RQ_UMEM_OFFSET), u32_at(in, QP_RQ_LEN),
                &receive_ring);
    sim_unpin(error ? &plan.ring : &receive_ring); /* nothing is ever received */
    qp = error ? NULL : sim_bnxt_create_qp(call, plan);
    if (!qp)
        return error ? error : EINVAL;
    *number = qp->queue.number;
    return 0;
}

/* Without the helper it writes its own handle into the caller's structure, even if it then fails.
 */
static struct ibv_qp *create_qp(struct ibv_pd *pd, void *in)
{
    bool has_helper = qp_helper_used;
    struct ibv_qp *qp = has_helper ? pointer_at(in, QP_HANDLE) : sim_allocate(sizeof(*qp));
    struct sim_call call;
    int error;

    if (!qp)
        return NULL; /* and errno stays as it was */
    put(in, QP_HANDLE, (uintptr_t)qp, 8);
    call = enter(pd->context);
    error = create_hardware_qp(&call, pd, in, &qp->qp_num);
    qp->context = pd->context;
    if (error && !has_helper)
        free(qp);
    return leave(error ? NULL : qp, error);
}

EXPORT int bnxt_re_dv_modify_qp(struct ibv_qp *qp, const struct ibv_qp_attr *attributes, int mask,
                                uint32_t type, uint32_t value)
{
    int error = -EINVAL; /* setting the UDP source port is not simulated */

    (void)value;
    enter(qp->context);
    if (!type)
        error = sim_modify_queue(sim_queue_find(qp->qp_num), attributes, (unsigned)mask);
    sim_unlock();
    return error;
}

EXPORT int bnxt_re_dv_destroy_qp(struct ibv_qp *qp)
{
    return destroy(qp->context, UVERBS_OBJECT_QP, qp->qp_num, qp);
}

/* dlsym runs these resolvers, so that a function can be absent, as it is from other libraries. */
__attribute__((used)) static __typeof__(&qp_get_mem_info) offer_qp_get_mem_info(void)
{
    return sim_bnxt_plays(SIM_BNXT_OLDER) ? NULL : qp_get_mem_info;
}

__attribute__((used)) static __typeof__(&qp_mem_alloc) offer_qp_mem_alloc(void)
{
    return sim_bnxt_plays(SIM_BNXT_UPSTREAM) ? NULL : qp_mem_alloc;
}

__attribute__((used)) static __typeof__(&create_qp) offer_create_qp(void)
{
    return sim_bnxt_plays(SIM_BNXT_STOCK) ? NULL : create_qp;
}

EXPORT __typeof__(qp_get_mem_info) bnxt_re_dv_qp_get_mem_info
    __attribute__((ifunc("offer_qp_get_mem_info")));
EXPORT __typeof__(qp_mem_alloc) bnxt_re_dv_qp_mem_alloc
    __attribute__((ifunc("offer_qp_mem_alloc")));
EXPORT __typeof__(create_qp) bnxt_re_dv_create_qp __attribute__((ifunc("offer_create_qp")));
