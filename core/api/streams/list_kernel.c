/* Compiled as C, HIP or CUDA. What fails here is recorded for gda_world_error. */
#include "lists.h"

GDA_KERNEL(move_list, struct gda_list_call, call)
{
    struct gda_list list = call.list;
    gda_qp *qp;
    gda_status status = gda_get_qp(call.ctx, call.pe, 0, &qp);

    if (status == GDA_OK)
        status = gda_post_list_part(qp, &list, gda_group_id(), call.parts);
    if (status == GDA_OK && gda_thread_id() == 0)
        gda_quiet_qp(qp);
}

const struct gda_kernel *gda_list_kernel(void)
{
    return &move_list;
}

#if !GDA_GPU_PASS
const struct gda_list_plugin gda_list_table = {GDA_DEVICE_ABI, gda_list_kernel};
#endif
