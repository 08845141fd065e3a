/*
 * UAR pages. Here they are ordinary memory, so the NIC's thread polls each doorbell register, and
 * clears it when it finds a value. Where QPs share a register, one doorbell may overwrite another
 * between two polls, so the doorbell records of all those QPs are read. QPs without a record
 * therefore cannot share a page here.
 */
#include "mlx5.h"
#include "trace.h"

#include <errno.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <sys/mman.h>

enum {
    REGISTER_WITHOUT_RECORD = 0x600, /* from NVIDIA's gpunetio */
    FIRST_REGISTER = 0x800,
    REGISTER_STRIDE = 0x100, /* a page has two registers, each with two BlueFlame halves */
    REGISTER_END = 0xc00,
};

static LIST_HEAD(, sim_uar) uars;

static void free_uar(struct sim_object *object)
{
    struct sim_uar *uar = (struct sim_uar *)object;

    munmap(uar->page, SIM_PAGE);
    LIST_REMOVE(uar, link);
}

int sim_mlx5_allocate_uar(const struct sim_call *call)
{
    uint64_t offset = (uint64_t)++call->context->pages_used * SIM_PAGE;
    char *page = mmap(NULL, SIM_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, call->context->pages,
                      (off_t)offset);
    struct sim_uar *uar;

    if (page == MAP_FAILED)
        return errno;
    uar = sim_object_create(call, MLX5_IB_OBJECT_UAR, sizeof(*uar), free_uar);
    uar->page = page;
    uar->registers =
        sim_value(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE) == MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF ? 2 : 1;
    LIST_INSERT_HEAD(&uars, uar, link);
    sim_output_handle(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, uar->object.handle);
    sim_output(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset, sizeof(offset));
    sim_output(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &(uint32_t){SIM_PAGE},
               sizeof(uint32_t));
    sim_output(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, &uar->object.handle, sizeof(uint32_t));
    return 0;
}

/*
 * A doorbell is the first 8 bytes of a control segment. libmlx5 copies those of its last WQE. GPU
 * code sends only the next index and the QP number, with a size of 0.
 */
static void ring(const struct sim_uar *uar, bool without_record, const uint8_t value[8])
{
    uint32_t number = (uint32_t)sim_big_endian(value + 4, 3);
    bool is_shared = uar->queue_count > uar->registers, found = false;
    struct sim_mlx5_qp *qp;

    LIST_FOREACH (qp, &uar->queues, link) {
        if (qp->has_no_record != without_record)
            continue;
        if (qp->queue.number != number && without_record)
            sim_die("two queues without a doorbell record on one page are not simulated");
        if (qp->queue.number != number && !is_shared)
            continue;
        found |= qp->queue.number == number;
        if (qp->queue.number == number) {
            memcpy(&qp->queue.probe.send_doorbell, value, sizeof(uint64_t));
            sim_trace_doorbell(&qp->queue, sim_big_endian(value, 8));
        }
        qp->reads_record = !without_record && (is_shared || value[7] != 0);
        qp->doorbell = (uint16_t)sim_big_endian(value + 1, 2);
        sim_queue_wake(&qp->queue, true);
    }
    if (!found)
        sim_say("a doorbell names queue %#x, which does not belong to its register", number);
}

static void poll_register(const struct sim_uar *uar, unsigned at)
{
    uint64_t *doorbell = (uint64_t *)(uar->page + at), value;

    if (__atomic_load_n(doorbell, __ATOMIC_RELAXED)) {
        value = __atomic_exchange_n(doorbell, 0, __ATOMIC_ACQUIRE);
        ring(uar, at == REGISTER_WITHOUT_RECORD, (const uint8_t *)&value);
    }
}

void sim_mlx5_poll_doorbells(void)
{
    const struct sim_uar *uar;

    LIST_FOREACH (uar, &uars, link) {
        if (!uar->queue_count)
            continue;
        poll_register(uar, REGISTER_WITHOUT_RECORD);
        for (unsigned at = FIRST_REGISTER; at < REGISTER_END; at += REGISTER_STRIDE)
            poll_register(uar, at);
    }
}
