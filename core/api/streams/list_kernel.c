/* Compiled as C, HIP or CUDA. What fails here is recorded for gda_world_error. */
#include "lists.h"

#include <gdashmem/internal/ops/stripes.h>

GDA_KERNEL(move_list, struct gda_list_call, call)
{
    struct gda_list list = call.list;
    gda_qp *home, *qp;
    gda_status status;

    if (gda_get_qp(call.ctx, call.pe, 0, &home) != GDA_OK)
        return;
    qp = call.is_striped ? gda_qp_on_nic(home, gda_group_id()) : home;
    /* Each part follows what earlier calls have left on the first queue. */
    if (qp != home && gda_thread_id() == 0)
        gda_quiet_qp(home);
    status = gda_post_list_part(qp, &list, gda_group_id(), call.parts);
    if (status == GDA_OK && gda_thread_id() == 0)
        status = gda_quiet_qp(qp);
    if (qp != home)
        gda_share_failure(home, status);
}

const struct gda_kernel *gda_list_kernel(void)
{
    return &move_list;
}

#if !GDA_GPU_PASS
const struct gda_list_plugin gda_list_table = {GDA_DEVICE_ABI, gda_list_kernel};
#endif
