/* One post, compiled to AMD assembly for doorbell_release.sh. */
#include <gdashmem/verbs.h>

extern "C" __global__ void post_one(gda_qp *qp, void *remote, const void *local, gda_status *status)
{
    *status = gda_write(qp, remote, local, 4096, GDA_THREAD);
}
