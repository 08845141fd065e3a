/* A large transfer to a PE that has several NICs is cut into a stripe for each. */
#ifndef GDASHMEM_INTERNAL_OPS_STRIPES_H
#define GDASHMEM_INTERNAL_OPS_STRIPES_H

#include <gdashmem/queue.h>

enum {
    /* An estimate: below this, the read-backs take longer than the stripes save. */
    GDA_MIN_STRIPED_BYTES = 512 << 10,
    GDA_STRIPE_ALIGNMENT = 4096,
};

/* The first queue that a NIC carries to the peer of `qp`, which is a network queue. */
GDA_FN gda_qp *gda_qp_on_nic(gda_qp *qp, unsigned nic)
{
    return qp - qp->index + nic;
}

/* For `nic` equal to `nics` it is the end of the last. The division is kept to 32 bits. */
GDA_FN size_t gda_stripe_start(size_t bytes, unsigned nics, unsigned nic)
{
    return nic == nics ? bytes
                       : (size_t)((uint32_t)(bytes / GDA_STRIPE_ALIGNMENT) / nics) * nic *
                             GDA_STRIPE_ALIGNMENT;
}

/* A later signal takes `home`, and must not announce data that another NIC has lost. */
GDA_FN gda_status gda_share_failure(gda_qp *home, gda_status status)
{
    if (status != GDA_OK && !gda_status_is_refusal(status))
        gda_compare_swap(&home->failure, GDA_OK, status);
    return status;
}

#endif
