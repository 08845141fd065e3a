/* Posts a write or a read that one WQE carries, once its keys are known. */
#ifndef GDASHMEM_INTERNAL_OPS_POST_H
#define GDASHMEM_INTERNAL_OPS_POST_H

#include <gdashmem/internal/base/address.h>
#include <gdashmem/internal/queue/engine.h>

/*
 * How a transfer is posted, in bits. The verbs inline the engine. The SHMEM calls share one
 * out-of-line copy for each kind of WQE, to keep kernels with many calls small.
 */
typedef unsigned gda_post_mode;

enum {
    GDA_POST_NON_BLOCKING = 0,
    GDA_POST_BLOCKING = 1 << 0,
    GDA_POST_AS_VERB = 1 << 1, /* non-blocking, with the engine inlined */
    GDA_POST_DEFERRED = 1 << 2,
    GDA_POST_RELAXED = 1 << 3,
};

GDA_FN unsigned gda_wr_flags(bool deferred, bool relaxed)
{
    return (deferred ? GDA_WR_DEFER : 0) | (relaxed ? GDA_WR_RELAXED : 0);
}

GDA_FN bool gda_is_coarse(unsigned provider, gda_opcode opcode)
{
    if (opcode == GDA_WR_READ)
        return gda_provider_has(provider, read);
    return gda_provider_has(provider, write);
}

GDA_FN gda_outcome gda_post_plain(unsigned provider, gda_qp *qp, gda_opcode opcode,
                                  struct gda_addr_key remote, struct gda_addr_key local,
                                  uint32_t bytes, unsigned flags, bool alone, bool blocking)
{
    struct gda_wqe wqe = gda_make_wqe(opcode, remote, local, bytes);

    GDA_ASSUME(!gda_is_coarse(provider, opcode));
    wqe.flags = (uint16_t)flags;
    return gda_engine_post(qp, provider, &wqe, NULL, alone, blocking, NULL);
}

GDA_FN gda_outcome gda_post_in_place(gda_qp *qp, gda_opcode opcode, struct gda_addr_key remote,
                                     struct gda_addr_key local, uint32_t bytes, unsigned flags,
                                     bool alone, bool blocking)
{
    GDA_RETURN_FOR_PROVIDER(gda_post_plain, qp, opcode, remote, local, bytes, flags, alone,
                            blocking);
}

GDA_COLD gda_outcome gda_post_write(gda_qp *qp, uint64_t remote, uint32_t rkey, uint64_t local,
                                    uint32_t lkey, uint32_t bytes, bool deferred, bool relaxed,
                                    bool alone, bool blocking)
{
    struct gda_addr_key there = {remote, rkey}, here = {local, lkey};

    return gda_post_in_place(qp, GDA_WR_WRITE, there, here, bytes, gda_wr_flags(deferred, relaxed),
                             alone, blocking);
}

GDA_COLD gda_outcome gda_post_read(gda_qp *qp, uint64_t remote, uint32_t rkey, uint64_t local,
                                   uint32_t lkey, uint32_t bytes, bool alone, bool blocking)
{
    struct gda_addr_key there = {remote, rkey}, here = {local, lkey};

    return gda_post_in_place(qp, GDA_WR_READ, there, here, bytes, 0, alone, blocking);
}

/*
 * Each bit is an argument of its own, so that the compiler sees which are constant in a module. So
 * is each field, since a structure's padding would take registers.
 */
GDA_FN gda_outcome gda_post_out_of_line(gda_qp *qp, gda_opcode opcode, struct gda_addr_key remote,
                                        struct gda_addr_key local, uint32_t bytes,
                                        gda_post_mode mode, bool alone)
{
    bool blocking = mode & GDA_POST_BLOCKING;

    if (opcode == GDA_WR_READ)
        return gda_post_read(qp, remote.address, remote.key, local.address, local.key, bytes, alone,
                             blocking);
    return gda_post_write(qp, remote.address, remote.key, local.address, local.key, bytes,
                          mode & GDA_POST_DEFERRED, mode & GDA_POST_RELAXED, alone, blocking);
}

#endif
