/*
 * The calls behind gdashmem.triton. Every thread of a Triton program makes every call, with the
 * same arguments, so each is a work-group's call. It follows the program's earlier loads and
 * stores.
 *
 * Failures go to the world's mailbox. Only one thread would see a status, so none is returned.
 */
#include "export.h"

#include <gdashmem/kernel.h>
#include <gdashmem/verbs.h>

/* One program always takes the same QP to a peer, so its writes arrive in order. Null if refused.
 */
GDA_FN gda_qp *queue_to(uint64_t context, int pe)
{
    const gda_ctx *ctx = (const gda_ctx *)context;
    gda_qp *qp = NULL;

    return gda_get_qp(ctx, pe, gda_group_id() % gda_qp_count(ctx), &qp) == GDA_OK ? qp : NULL;
}

GDA_FN bool sync_and_elect(void)
{
    gda_sync_group();
    return gda_thread_id() == 0;
}

GDA_FN int sync_and_return(void)
{
    gda_sync_group();
    return 0;
}

EXPORT int gdashmem_rank(uint64_t context)
{
    return gda_my_pe((const gda_ctx *)context);
}

EXPORT int gdashmem_size(uint64_t context)
{
    return gda_n_pes((const gda_ctx *)context);
}

EXPORT uint64_t gdashmem_peer_pointer(uint64_t context, uint64_t remote, int pe)
{
    return (uintptr_t)gda_peer_pointer(queue_to(context, pe), (const void *)remote);
}

EXPORT_OUT_OF_LINE int gdashmem_put(uint64_t context, uint64_t remote, uint64_t local,
                                    uint64_t bytes, int pe)
{
    gda_sync_group();
    gda_write(queue_to(context, pe), (void *)remote, (const void *)local, bytes, GDA_GROUP);
    return sync_and_return();
}

EXPORT_OUT_OF_LINE int gdashmem_put_signal(uint64_t context, uint64_t remote, uint64_t local,
                                           uint64_t bytes, uint64_t signal, uint64_t value, int op,
                                           int pe)
{
    gda_sync_group();
    gda_write_signal(queue_to(context, pe), (void *)remote, (const void *)local, bytes,
                     (uint64_t *)signal, value, (gda_signal_op)op, GDA_GROUP);
    return sync_and_return();
}

/* The release covers what the program has stored through peer pointers. */
EXPORT_OUT_OF_LINE int gdashmem_signal(uint64_t context, uint64_t signal, uint64_t value, int op,
                                       int pe)
{
    if (sync_and_elect()) {
        gda_release_system();
        gda_write_signal(queue_to(context, pe), NULL, NULL, 0, (uint64_t *)signal, value,
                         (gda_signal_op)op, GDA_THREAD);
    }
    return sync_and_return();
}

EXPORT_OUT_OF_LINE int gdashmem_get(uint64_t context, uint64_t local, uint64_t remote,
                                    uint64_t bytes, int pe)
{
    gda_qp *qp = queue_to(context, pe);

    gda_sync_group();
    gda_read(qp, (void *)local, (const void *)remote, bytes, GDA_GROUP);
    if (sync_and_elect())
        gda_quiet_qp(qp);
    return sync_and_return();
}

EXPORT_OUT_OF_LINE int gdashmem_wait(uint64_t context, uint64_t signal, uint64_t value, int compare)
{
    if (sync_and_elect())
        gda_wait_until((const gda_ctx *)context, (const void *)signal, sizeof(uint64_t),
                       (gda_compare)compare, value);
    return sync_and_return();
}

EXPORT_OUT_OF_LINE int gdashmem_fence(uint64_t context)
{
    if (sync_and_elect())
        gda_fence((const gda_ctx *)context);
    return sync_and_return();
}

EXPORT_OUT_OF_LINE int gdashmem_quiet(uint64_t context)
{
    if (sync_and_elect())
        gda_quiet((const gda_ctx *)context);
    return sync_and_return();
}

EXPORT_OUT_OF_LINE int gdashmem_barrier(uint64_t context)
{
    gda_sync_group();
    gda_barrier((const gda_ctx *)context, GDA_GROUP);
    return sync_and_return();
}
