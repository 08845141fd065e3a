/* From the handle of a memory region (MR) and an offset to a checked address and key. */
#ifndef GDASHMEM_INTERNAL_BASE_MR_LOOKUP_H
#define GDASHMEM_INTERNAL_BASE_MR_LOOKUP_H

#include <gdashmem/internal/base/address.h>
#include <gdashmem/internal/base/mr_layout.h>

#if !GDA_RTC
#include <string.h>
#endif

/* A region as one QP sees it. The rest is valid only if there is no `problem`. */
struct gda_mr_view {
    uint64_t address, bytes;
    uint32_t key;
    bool matches; /* cheaper than `problem`, for gda_mr_holds */
    unsigned problem;
    const struct gda_mr_row *row;
};

/* `pe` is the QP's for a remote region, and GDA_LOCAL_KEY for a local one. */
GDA_FN struct gda_mr_view gda_mr_view_of(const gda_qp *qp, gda_mr_handle handle, int pe,
                                         unsigned access)
{
    const struct gda_mr_row *row = gda_mr_row_of(qp, handle);
    struct gda_mr_record record = row->record;
    bool known = record.handle == handle;
    struct gda_mr_view view;
    uint64_t key_and_pe;

    /* nvcc merges only loads of one type, and each is slow where lanes differ in their rows. */
    memcpy(&key_and_pe, &row->record.key, sizeof(key_and_pe));
    record.key = (uint32_t)key_and_pe;
    record.pe = (int32_t)(key_and_pe >> 32);
    view.address = record.address;
    view.bytes = record.bytes;
    view.key = record.key;
    view.matches = gda_both(known, gda_both(record.pe == pe, gda_mr_has(handle, access)));
    view.problem = !known || !handle ? GDA_MR_UNKNOWN
                   : record.pe != pe ? GDA_MR_WRONG_OWNER
                   : !view.matches   ? GDA_MR_DENIED
                   : !record.bytes   ? GDA_MR_UNREACHABLE
                                     : 0;
    view.row = row;
    return view;
}

/* Whether a mapped peer has released the region. It may do so at any time. */
GDA_FN bool gda_mr_is_revoked(const struct gda_mr_view *view)
{
    const uint32_t *releases = view->row->releases;

    return releases && gda_load_system(releases, sizeof(*releases)) != view->row->generation;
}

GDA_FN struct gda_mr_view gda_mr_live_view_of(const gda_qp *qp, gda_mr_handle handle,
                                              unsigned access)
{
    struct gda_mr_view view = gda_mr_view_of(qp, handle, qp->pe, access);

    if (!view.problem && gda_mr_is_revoked(&view))
        view.problem = GDA_MR_REVOKED;
    return view;
}

GDA_FN bool gda_mr_covers(const struct gda_mr_view *view, uint64_t offset, uint64_t bytes)
{
    return gda_both(!view->problem, gda_both(offset <= view->bytes, bytes <= view->bytes - offset));
}

/* The same for the fast paths, which ignore a peer's release, and never start at a region's end. */
GDA_FN bool gda_mr_holds(const struct gda_mr_view *view, uint64_t offset, uint64_t bytes)
{
    return gda_both(view->matches, gda_both(offset < view->bytes, bytes <= view->bytes - offset));
}

GDA_FN struct gda_addr_key gda_mr_at(const struct gda_mr_view *view, uint64_t offset)
{
    struct gda_addr_key addr = {view->address + offset, view->key};

    return addr;
}

/* `problem` is that of the view, and none means that the range is at fault. */
GDA_COLD gda_status gda_mr_refuse(const gda_qp *qp, gda_operation operation, unsigned problem,
                                  bool remote, uint64_t offset, uint64_t bytes, uint64_t size)
{
    gda_status status = remote ? GDA_ERR_BAD_REMOTE_ADDRESS : GDA_ERR_BAD_LOCAL_ADDRESS;
    struct gda_fault fault;

    if (gda_is_placeholder(qp))
        return gda_record(qp->state, gda_fault_on(qp, GDA_ERR_NOT_CONNECTED, operation));
    if (problem == GDA_MR_UNREACHABLE)
        status = GDA_ERR_UNSUPPORTED;
    else if (problem == GDA_MR_MISALIGNED || problem == GDA_MR_PART_OF_WORD)
        status = GDA_ERR_MISALIGNED;
    else if (problem == GDA_MR_BAD_LIST)
        status = GDA_ERR_INVALID;
    fault = gda_fault_on(qp, status, operation);
    fault.code = problem ? problem : (unsigned)GDA_MR_OUT_OF_RANGE;
    fault.address = offset;
    fault.wanted = bytes;
    fault.seen = size;
    return gda_record(qp->state, fault);
}

/* Finds a naturally aligned word in a peer's region. `qp` is the one that carries atomics. */
GDA_FN gda_status gda_mr_find_word(const gda_qp *qp, gda_mr_handle handle, uint64_t offset,
                                   unsigned bytes, unsigned access, gda_operation operation,
                                   struct gda_mr_view *view)
{
    unsigned problem;

    *view = gda_mr_live_view_of(qp, handle, access);
    problem = view->problem;
    if (GDA_LIKELY(gda_mr_covers(view, offset, bytes))) {
        if (GDA_LIKELY(!((view->address + offset) & (bytes - 1))))
            return GDA_OK;
        problem = GDA_MR_MISALIGNED;
    }
    return gda_mr_refuse(qp, operation, problem, true, offset, bytes, view->bytes);
}

#endif
