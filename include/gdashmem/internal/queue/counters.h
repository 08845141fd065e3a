/* The statistics that each QP keeps with ROCSHMEM_STATS=on. */
#ifndef GDASHMEM_INTERNAL_QUEUE_COUNTERS_H
#define GDASHMEM_INTERNAL_QUEUE_COUNTERS_H

#include <gdashmem/internal/base/lanes.h>
#include <gdashmem/queue.h>

/* With statistics off this only tests `caps`, which the caller has loaded anyway. */
GDA_FN void gda_count(gda_qp *qp, uint32_t caps, enum gda_count what)
{
    if (GDA_UNLIKELY(caps & GDA_CAP_COUNTED))
        gda_fetch_add(&qp->counts[what], 1);
}

GDA_FN void gda_count_operation(gda_qp *qp, size_t bytes, gda_scope scope)
{
    if (GDA_UNLIKELY(qp->caps & GDA_CAP_COUNTED) && gda_scope_rank(scope) == 0) {
        gda_fetch_add(&qp->counts[GDA_COUNT_OPERATIONS], 1);
        gda_fetch_add(&qp->counts[GDA_COUNT_BYTES], bytes);
    }
}

#endif
