/* The mlx5_ib kernel driver: its part of the common uverbs commands, and the DEVX methods. */
#include "mlx5.h"

#include <errno.h>
#include <rdma/mlx5-abi.h>

enum {
    LARGEST_PAGE = 2 << 20,
};

static int get_context(const struct sim_call *call)
{
    struct mlx5_ib_alloc_ucontext_req_v2 request;
    struct mlx5_ib_alloc_ucontext_resp reply = {
        .qp_tab_size = 1 << 24,
        .bf_reg_size = 512,
        .cache_line_size = 64,
        .max_sq_desc_sz = 512,
        .max_rq_desc_sz = 512,
        .max_send_wqebb = 32768,
        .max_recv_wr = 32768,
        .num_ports = 1,
        .response_length = sizeof(reply),
        .cqe_version = 1,
        /* Without this the library would look for a neighbour on the real network. */
        .cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
        .log_uar_size = 12,
        .num_uars_per_page = 1,
    };

    sim_input(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request));
    call->context->devx = request.flags & MLX5_IB_ALLOC_UCTX_DEVX;
    if (call->context->devx && sim_settings.denied & SIM_DENY_DEVX)
        return EOPNOTSUPP;
    sim_output(call, UVERBS_ATTR_UHW_OUT, &reply, sizeof(reply));
    return 0;
}

static int create_ah(const struct sim_call *call)
{
    struct mlx5_ib_create_ah_resp reply = {.response_length = sizeof(reply)};
    struct ib_uverbs_create_ah command;
    uint16_t port;

    sim_input(call, UVERBS_ATTR_CORE_IN, &command, sizeof(command));
    port = sim_port_of_gid(command.attr.grh.sgid_index, command.attr.grh.dgid);
    sim_mac_of_port(port, reply.dmac);
    sim_output(call, UVERBS_ATTR_UHW_OUT, &reply, sizeof(reply));
    return port && command.attr.is_global ? 0 : ENETUNREACH;
}

static int serve_legacy(struct sim_call *call)
{
    switch (call->write_command) {
    case IB_USER_VERBS_CMD_ALLOC_PD:
        sim_output(call, UVERBS_ATTR_UHW_OUT, &call->object->handle, sizeof(uint32_t));
        return 0;
    case IB_USER_VERBS_CMD_CREATE_AH:
        return create_ah(call);
    default:
        return sim_mlx5_serve_verbs(call);
    }
}

static void forget_umem(struct sim_object *object)
{
    sim_unpin(&((struct sim_umem *)object)->memory);
}

/*
 * The kernel takes the largest allowed page size of which the umem is a whole number of physically
 * contiguous pages. Here all memory is contiguous, as GPU memory and huge pages are.
 */
static uint64_t choose_page_size(uint64_t allowed, uint64_t bytes)
{
    uint64_t page = LARGEST_PAGE;

    while (page > SIM_PAGE && (!(allowed & page) || bytes % page))
        page /= 2;
    return page & allowed;
}

static int register_umem(const struct sim_call *call)
{
    uint64_t address = sim_value(call, MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR);
    uint64_t bytes = sim_value(call, MLX5_IB_ATTR_DEVX_UMEM_REG_LEN);
    int dmabuf = (int)sim_value(call, MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD);
    uint64_t page_sizes = sim_value(call, MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP);
    uint64_t page_bytes = choose_page_size(page_sizes ? page_sizes : UINT64_MAX, bytes);
    struct sim_pinned memory = {0};
    struct sim_umem *umem;
    int error;

    if (!call->context->devx || !page_bytes)
        return EINVAL;
    if (sim_mlx5_has(SIM_MLX5_NO_PAGE_SIZES)) {
        if (sim_is_mandatory(call, MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP))
            return EPROTONOSUPPORT;
        page_bytes = SIM_PAGE;
    }
    if (dmabuf && sim_mlx5_has(SIM_MLX5_NO_GPU_UMEM))
        return EPROTONOSUPPORT;
    error =
        dmabuf ? sim_pin_dmabuf(&memory, dmabuf, address, bytes) : sim_pin(&memory, address, bytes);
    if (error)
        return error;
    if (memory.gpu && sim_mlx5_has(SIM_MLX5_NO_GPU_UMEM))
        return EFAULT;
    umem = sim_object_create(call, MLX5_IB_OBJECT_DEVX_UMEM, sizeof(*umem), forget_umem);
    umem->memory = memory;
    umem->page_bytes = page_bytes;
    sim_output_handle(call, MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE, umem->object.handle);
    sim_output(call, MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, &umem->object.handle, sizeof(uint32_t));
    return 0;
}

static int serve(struct sim_call *call)
{
    switch (sim_method_of(call)) {
    case SIM_METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE):
        return serve_legacy(call);
    case SIM_METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT):
        return get_context(call);
    case SIM_METHOD(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC):
        return sim_mlx5_allocate_uar(call);
    case SIM_METHOD(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY):
        return sim_object_destroy(call, MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE);
    case SIM_METHOD(MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_REG):
        return register_umem(call);
    case SIM_METHOD(MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_DEREG):
        return sim_object_destroy(call, MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE);
    case SIM_METHOD(MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_QUERY_EQN):
        sim_output(call, MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN, &(uint32_t){SIM_MLX5_EVENT_QUEUE},
                   sizeof(uint32_t));
        return 0;
    case SIM_METHOD(MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER):
        return sim_mlx5_general_command(call);
    case SIM_METHOD(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_CREATE):
        return sim_mlx5_create_object(call);
    case SIM_METHOD(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_MODIFY):
        return sim_mlx5_modify_object(call);
    case SIM_METHOD(MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY):
        return sim_object_destroy(call, MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE);
    default:
        return sim_mlx5_serve_verbs(call);
    }
}

const struct sim_vendor sim_mlx5 = {
    .name = "mlx5",
    .device_name = "mlx5_0",
    .modalias = "pci:v000015B3d0000101Bsv0",
    .vendor_id = 0x02c9,
    .part_id = 0x101b,
    .serve = serve,
    .poll_doorbells = sim_mlx5_poll_doorbells,
    .fetch = sim_mlx5_fetch,
    .complete = sim_mlx5_complete,
};
