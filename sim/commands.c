/* The verbs commands that do not depend on the vendor: device, port, domains and memory. */
#include "fabric.h"
#include "memory.h"

#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <sys/eventfd.h>

static const struct sim_device *device_of(const struct sim_call *call)
{
    return &sim_settings.devices[call->context->device];
}

static int query_device(const struct sim_call *call)
{
    struct ib_uverbs_ex_query_device_resp reply = {
        .base = {.fw_ver = (uint64_t)28 << 32,
                 .max_mr_size = UINT64_MAX,
                 .page_size_cap = ~(uint64_t)(SIM_PAGE - 1),
                 .vendor_id = sim_settings.vendor->vendor_id,
                 .vendor_part_id = sim_settings.vendor->part_id,
                 .max_qp = 1 << 17,
                 .max_qp_wr = 32768,
                 .max_sge = 6,
                 .max_cq = 1 << 17,
                 .max_cqe = 65535,
                 .max_qp_rd_atom = SIM_MAX_READS,
                 .max_qp_init_rd_atom = SIM_MAX_READS,
                 .atomic_cap = IBV_ATOMIC_HCA,
                 .phys_port_cnt = 1},
        .response_length = offsetof(struct ib_uverbs_ex_query_device_resp, odp_caps),
    };

    /* libibverbs calls this without a buffer to learn whether the ioctl exists. */
    return sim_output(call, UVERBS_ATTR_CORE_OUT, &reply, sizeof(reply)) ? 0 : ENOSPC;
}

static int query_port(const struct sim_call *call)
{
    const struct sim_device *device = device_of(call);
    struct ib_uverbs_query_port_resp_ex reply = {
        .legacy_resp = {.max_msg_sz = (uint32_t)sim_settings.max_message,
                        .gid_tbl_len = SIM_GIDS,
                        .pkey_tbl_len = 1,
                        .lid = sim_settings.infiniband ? sim_fabric_port(call->context->device) : 0,
                        .state = device->kind == SIM_DOWN ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
                        .active_width = 2, /* four lanes */
                        .active_speed = device->kind == SIM_SLOW ? 32 : 64 /* EDR or HDR */,
                        .max_mtu = IBV_MTU_4096,
                        .active_mtu = (uint8_t)sim_settings.mtu,
                        .link_layer = sim_settings.infiniband ? IBV_LINK_LAYER_INFINIBAND
                                                              : IBV_LINK_LAYER_ETHERNET},
    };

    if (sim_value(call, UVERBS_ATTR_QUERY_PORT_PORT_NUM) != 1)
        return EINVAL;
    sim_output(call, UVERBS_ATTR_QUERY_PORT_RESP, &reply, sizeof(reply));
    return 0;
}

static int query_gid(const struct sim_call *call)
{
    struct ib_uverbs_gid_entry entry = {
        .gid_index = (uint32_t)sim_value(call, UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX),
        .port_num = 1,
    };

    if (!sim_gid(sim_fabric_port(call->context->device), entry.gid_index, (uint8_t *)entry.gid,
                 &entry.gid_type) ||
        (device_of(call)->kind == SIM_NO_ADDRESS && entry.gid_index >= SIM_LINK_LOCAL_GIDS))
        return entry.gid_index < SIM_GIDS ? ENODATA : EINVAL;
    sim_output(call, UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, &entry, sizeof(entry));
    return 0;
}

static int get_context(const struct sim_call *call)
{
    uint32_t vectors = 1;
    uint64_t support = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;

    sim_output(call, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, &vectors, sizeof(vectors));
    sim_output(call, UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT, &support, sizeof(support));
    return 0;
}

/* For the legacy commands whose whole reply is a handle. */
static int create_plain(struct sim_call *call, unsigned type)
{
    call->object = sim_object_create(call, type, sizeof(struct sim_object), NULL);
    sim_output(call, UVERBS_ATTR_CORE_OUT, &call->object->handle, sizeof(call->object->handle));
    return 0;
}

static int register_memory(const struct sim_call *call)
{
    struct ib_uverbs_reg_mr command;
    struct ib_uverbs_reg_mr_resp reply;
    const struct sim_region *region;
    int error;

    sim_input(call, UVERBS_ATTR_CORE_IN, &command, sizeof(command));
    error = sim_region_create(call, &command, -1, &region);
    if (error)
        return error;
    reply = (struct ib_uverbs_reg_mr_resp){
        .mr_handle = region->object.handle, .lkey = region->key, .rkey = region->key};
    sim_output(call, UVERBS_ATTR_CORE_OUT, &reply, sizeof(reply));
    return 0;
}

static int register_dmabuf(const struct sim_call *call)
{
    struct ib_uverbs_reg_mr command = {
        .start = sim_value(call, UVERBS_ATTR_REG_DMABUF_MR_OFFSET),
        .length = sim_value(call, UVERBS_ATTR_REG_DMABUF_MR_LENGTH),
        .hca_va = sim_value(call, UVERBS_ATTR_REG_DMABUF_MR_IOVA),
        .pd_handle = (uint32_t)sim_value(call, UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE),
        .access_flags = (uint32_t)sim_value(call, UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS),
    };
    const struct sim_region *region;
    int error = sim_region_create(call, &command,
                                  (int)sim_value(call, UVERBS_ATTR_REG_DMABUF_MR_FD), &region);

    if (error)
        return error;
    sim_output_handle(call, UVERBS_ATTR_REG_DMABUF_MR_HANDLE, region->object.handle);
    sim_output(call, UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY, &region->key, sizeof(region->key));
    sim_output(call, UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY, &region->key, sizeof(region->key));
    return 0;
}

static int serve_legacy(struct sim_call *call)
{
    switch (call->write_command & IB_USER_VERBS_CMD_COMMAND_MASK) {
    case IB_USER_VERBS_CMD_QUERY_DEVICE:
        return query_device(call);
    case IB_USER_VERBS_CMD_ALLOC_PD:
        return create_plain(call, UVERBS_OBJECT_PD);
    case IB_USER_VERBS_CMD_CREATE_AH:
        return create_plain(call, UVERBS_OBJECT_AH);
    case IB_USER_VERBS_CMD_REG_MR:
        return register_memory(call);
    default:
        return EPROTONOSUPPORT;
    }
}

int sim_serve_common(struct sim_call *call)
{
    switch (sim_method_of(call)) {
    case SIM_METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE):
        return serve_legacy(call);
    case SIM_METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT):
        return get_context(call);
    case SIM_METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT):
        return query_port(call);
    case SIM_METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY):
        return query_gid(call);
    case SIM_METHOD(UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC):
        sim_output_handle(call, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE,
                          (uint64_t)eventfd(0, EFD_CLOEXEC));
        return 0;
    case SIM_METHOD(UVERBS_OBJECT_PD, UVERBS_METHOD_PD_DESTROY):
        return sim_object_destroy(call, UVERBS_ATTR_DESTROY_PD_HANDLE);
    case SIM_METHOD(UVERBS_OBJECT_AH, UVERBS_METHOD_AH_DESTROY):
        return sim_object_destroy(call, UVERBS_ATTR_DESTROY_AH_HANDLE);
    case SIM_METHOD(UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR):
        return register_dmabuf(call);
    case SIM_METHOD(UVERBS_OBJECT_MR, UVERBS_METHOD_MR_DESTROY):
        return sim_object_destroy(call, UVERBS_ATTR_DESTROY_MR_HANDLE);
    default:
        return EPROTONOSUPPORT;
    }
}
