// Compiled at run time. Each kernel sends `count` words to a peer, and waits for its own.
#include <gdashmem/verbs.h>
#include <rocshmem/rocshmem.hpp>

#include "ring.h"

GDA_FN void fill(const struct ring &ring, int me)
{
    for (size_t i = gda_thread_id(); i < ring.count; i += gda_group_size())
        ring.out[i] = ring_word(me, ring.round, i);
    gda_sync_group();
}

GDA_KERNEL(with_verbs, struct ring, ring)
{
    int me = gda_my_pe(ring.ctx);
    gda_qp *qp;

    fill(ring, me);
    if (gda_get_qp(ring.ctx, (me + 1) % gda_n_pes(ring.ctx), 0, &qp) != GDA_OK)
        return;
    gda_write_signal(qp, ring.in, ring.out, ring.count * sizeof(uint64_t), ring.signal, ring.round,
                     GDA_SIGNAL_SET, GDA_GROUP);
    if (gda_thread_id() == 0 && gda_quiet_qp(qp) == GDA_OK)
        gda_wait_until(ring.ctx, ring.signal, sizeof(uint64_t), GDA_EQ, ring.round);
}

extern "C" __global__ void with_shmem(struct ring ring)
{
    using namespace rocshmem;
    int me = rocshmem_my_pe();

    fill(ring, me);
    rocshmem_putmem_wg(ring.in, ring.out, ring.count * sizeof(uint64_t),
                       (me + 1) % rocshmem_n_pes());
    rocshmem_barrier_all_wg();
}
