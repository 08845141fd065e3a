/* From a caller's PE numbers and pointers to QPs, remote addresses and keys. */
#ifndef GDASHMEM_INTERNAL_BASE_ADDRESS_H
#define GDASHMEM_INTERNAL_BASE_ADDRESS_H

#include <gdashmem/internal/base/fault.h>
#include <gdashmem/internal/base/preinit.h>

#if GDA_GPU_PASS
GDA_FN const gda_ctx *gda_callers_ctx(const gda_ctx *handle)
{
    return handle;
}

GDA_FN const gda_ctx *gda_ctx_to_destroy(const gda_ctx *handle)
{
    return handle;
}

GDA_FN bool gda_may_be_mapped(const void *buffer, size_t bytes)
{
    (void)buffer, (void)bytes;
    return true;
}
#else
/*
 * A handle points to the kernels' copy of a context. Outside a kernel these give the host's copy.
 * The first also ends the program if the caller's side has destroyed the context.
 */
const gda_ctx *gda_callers_ctx(const gda_ctx *handle);
const gda_ctx *gda_ctx_to_destroy(const gda_ctx *handle);

/* False if a long buffer is known to run into a hole in the address space. */
bool gda_may_be_mapped(const void *buffer, size_t bytes);
#endif

GDA_COLD gda_status gda_refuse_pe(struct gda_device_state *state, int pe, gda_operation operation)
{
    if (!state)
        gda_stop_without_world(operation);
    return gda_record(state, gda_fault_of(GDA_ERR_BAD_PE, operation, pe));
}

GDA_FN bool gda_is_pe(const gda_ctx *ctx, int pe)
{
    return (unsigned)pe < (unsigned)ctx->n_pes;
}

GDA_FN gda_qp *gda_home_qp(const gda_ctx *ctx, int pe)
{
    return &ctx->queues[(unsigned)pe * ctx->stride + ctx->home];
}

/* Logical and, without the branch of &&, so that a GPU issues the loads of both sides together. */
GDA_FN bool gda_both(bool first, bool second)
{
    return first & second;
}

GDA_FN bool gda_within(uint64_t base, uint64_t size, const void *address, size_t bytes)
{
    uint64_t offset = (uintptr_t)address - base;

    return gda_both(offset < size, bytes <= size - offset);
}

GDA_FN bool gda_in_heap(const gda_qp *qp, const void *address, size_t bytes)
{
    return gda_within(qp->heap, qp->heap_bytes, address, bytes);
}

/* False for a local buffer that runs off the end of the heap, or of the process's memory. */
GDA_FN bool gda_is_plausible(const gda_ctx *ctx, const void *buffer, size_t bytes)
{
    uint64_t offset = (uintptr_t)buffer - ctx->p2p.heap;

    return offset < ctx->p2p.heap_bytes ? bytes <= ctx->p2p.heap_bytes - offset
                                        : gda_may_be_mapped(buffer, bytes);
}

GDA_FN bool gda_is_p2p(const gda_ctx *ctx, int pe)
{
    return (unsigned)(pe - ctx->p2p.first) < ctx->p2p.count;
}

/* Whether the peer is a p2p peer and the range lies in the heap, as gda_p2p_address needs. */
GDA_FN bool gda_range_is_p2p(const gda_ctx *ctx, int pe, const void *symmetric, size_t bytes)
{
    return gda_both(gda_is_p2p(ctx, pe),
                    gda_within(ctx->p2p.heap, ctx->p2p.heap_bytes, symmetric, bytes));
}

/* The heap's bounds are aligned too, so an aligned word that starts in it ends in it. */
GDA_FN bool gda_word_is_p2p(const gda_ctx *ctx, int pe, const void *word, unsigned bytes)
{
    return gda_both(
        gda_both(gda_is_p2p(ctx, pe), (uintptr_t)word - ctx->p2p.heap < ctx->p2p.heap_bytes),
        !((uintptr_t)word & (bytes - 1)));
}

GDA_FN char *gda_p2p_address(const gda_ctx *ctx, int pe, const void *symmetric)
{
    return (char *)((uintptr_t)symmetric + ctx->p2p.shift[pe - ctx->p2p.first]);
}

/*
 * Another thread may reuse a record meanwhile, so a caller can pair one buffer's base with the next
 * one's length. The length is written last, so a second look shows that. On a GPU the two
 * share a memory sector.
 */
GDA_FN bool gda_region_holds(const struct gda_region *region, const void *address, size_t bytes)
{
    bool holds = gda_within(region->base, region->bytes, address, bytes);

    if (GDA_GPU_PASS || !holds)
        return holds;
    gda_acquire_system();
    return gda_within(gda_load(&region->base), gda_load(&region->bytes), address, bytes);
}

/* Finds the address and key for a range outside the heap. Address 0 if no region holds it. */
GDA_FN struct gda_addr_key gda_search_regions(const gda_qp *qp, const void *address, size_t bytes,
                                              bool remote, bool *on_host)
{
    struct gda_addr_key addr = {0, 0};

    if (remote && gda_is_placeholder(qp))
        return addr;
    GDA_ROLLED
    for (const struct gda_region *region = qp->state->regions; region; region = region->next) {
        const struct gda_addr_key *start;

        if (!gda_region_holds(region, address, bytes) || (remote && !region->symmetric))
            continue;
        start = gda_region_key(region, qp->state->n_pes, qp->transport,
                               remote ? qp->pe : GDA_LOCAL_KEY);
        /* Field by field: in a copy of the whole, each byte of padding would take a register. */
        addr.address = start->address + ((uintptr_t)address - region->base);
        addr.key = start->key;
        if (!remote)
            *on_host = !region->in_gpu && qp->caps & GDA_CAP_DEVICE_MEMORY;
        break;
    }
    return addr;
}

GDA_FN struct gda_addr_key gda_remote_in_heap(const gda_qp *qp, const void *symmetric)
{
    struct gda_addr_key addr = {qp->remote_heap + ((uintptr_t)symmetric - qp->heap), qp->rkey};

    return addr;
}

/* For the library's own accesses to the control area, which no lookup of a program's finds. */
GDA_FN struct gda_addr_key gda_remote_in_control(const gda_qp *qp, const void *address)
{
    struct gda_addr_key addr = {(uintptr_t)address + qp->control_shift, qp->control_rkey};

    return addr;
}

/* The peer's address and rkey for a symmetric object. Address 0 if it is not one. */
GDA_FN struct gda_addr_key gda_lookup_remote(const gda_qp *qp, const void *symmetric, size_t bytes)
{
    if (GDA_LIKELY(gda_in_heap(qp, symmetric, bytes)))
        return gda_remote_in_heap(qp, symmetric);
    return gda_search_regions(qp, symmetric, bytes, true, NULL);
}

/*
 * The address and lkey of a local buffer, or address 0 if it is not registered. Sets `on_host` if
 * it is in host memory while the queue releases only at device scope. The caller must then release
 * at system scope before it posts.
 */
GDA_FN struct gda_addr_key gda_lookup_local(const gda_qp *qp, const void *local, size_t bytes,
                                            bool *on_host)
{
    struct gda_addr_key addr = {(uintptr_t)local, qp->lkey};

    if (GDA_LIKELY(gda_in_heap(qp, local, bytes)))
        return addr;
    return gda_search_regions(qp, local, bytes, false, on_host);
}

GDA_FN gda_status gda_status_of_miss(const gda_qp *qp)
{
    return gda_is_placeholder(qp) ? GDA_ERR_NOT_CONNECTED : GDA_ERR_BAD_REMOTE_ADDRESS;
}

GDA_FN gda_status gda_find_remote(const gda_qp *qp, const void *symmetric, size_t bytes,
                                  gda_operation operation, struct gda_addr_key *remote)
{
    *remote = gda_lookup_remote(qp, symmetric, bytes);
    if (GDA_LIKELY(remote->address))
        return GDA_OK;
    gda_refuse(qp, gda_status_of_miss(qp), operation, symmetric, bytes);
    return gda_status_of_miss(qp);
}

/* The same for a word that must be naturally aligned. */
GDA_FN gda_status gda_find_remote_word(const gda_qp *qp, const void *symmetric, unsigned bytes,
                                       gda_operation operation, struct gda_addr_key *remote)
{
    if (GDA_LIKELY(((uintptr_t)symmetric & (bytes - 1)) == 0))
        return gda_find_remote(qp, symmetric, bytes, operation, remote);
    gda_refuse(qp, GDA_ERR_MISALIGNED, operation, symmetric, bytes);
    return GDA_ERR_MISALIGNED;
}

GDA_FN struct gda_wqe gda_make_wqe(gda_opcode opcode, struct gda_addr_key remote,
                                   struct gda_addr_key local, size_t bytes)
{
    struct gda_wqe wqe = GDA_ZERO;

    wqe.opcode = (uint16_t)opcode;
    wqe.bytes = (uint32_t)bytes;
    wqe.remote = remote.address;
    wqe.rkey = remote.key;
    wqe.local = local.address;
    wqe.lkey = local.key;
    return wqe;
}

GDA_FN struct gda_wqe gda_make_inline_wqe(struct gda_addr_key remote, size_t bytes, uint64_t low,
                                          uint64_t high)
{
    struct gda_addr_key none = {0, 0};
    struct gda_wqe wqe = gda_make_wqe(GDA_WR_WRITE_INLINE, remote, none, bytes);

    wqe.operand = low;
    wqe.compare = high;
    return wqe;
}

#endif
