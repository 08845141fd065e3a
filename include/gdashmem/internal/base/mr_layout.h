/*
 * The table in which a handle finds its memory region (MR), without a search.
 *
 * Each side of a world has a table for each transport, which the QPs of that transport point to.
 * Its size is a power of two. A handle is
 *
 *     serial number | flags | row
 *
 * and is valid while its record holds the same word. So the flags can be trusted, and a released
 * handle, or one of another world, matches nothing. core/world/mr_table.c writes the tables.
 */
#ifndef GDASHMEM_INTERNAL_BASE_MR_LAYOUT_H
#define GDASHMEM_INTERNAL_BASE_MR_LAYOUT_H

#include <gdashmem/internal/base/state.h>
#include <gdashmem/region_types.h>

enum {
    GDA_MR_FLAGS_SHIFT = 20,
    GDA_MR_SERIAL_SHIFT = 24,
    GDA_MR_ON_HOST = 1 << 3, /* beside GDA_ACCESS_: host memory, while kernels run on a GPU */
};

/* A region on one transport. A GPU reads it with two loads, from one sector of its cache. */
struct GDA_ALIGNED(32) __attribute__((may_alias)) gda_mr_record {
    uint64_t handle; /* 0 while the row is vacant */
    uint64_t bytes;  /* 0 then too, or if this transport cannot reach it from this side */
    uint64_t address;
    uint32_t key;
    int32_t pe; /* the owner of an imported region, or GDA_LOCAL_KEY */
};

struct __attribute__((may_alias)) gda_mr_row {
    struct gda_mr_record record;

    /*
     * No key guards a mapped peer's memory. So the owner counts the releases of each of its slots,
     * in a word of every such peer's memory. The region is live while that equals `generation`.
     */
    const uint32_t *releases; /* null for a peer across the network */
    uint32_t generation;
};

/* Why an access was refused; 0 for none. It goes in gda_fault.code, above the values that other
 * calls use. */
enum gda_mr_problem {
    GDA_MR_UNKNOWN = 256,
    GDA_MR_WRONG_OWNER,
    GDA_MR_DENIED,
    GDA_MR_UNREACHABLE,
    GDA_MR_REVOKED,
    GDA_MR_OUT_OF_RANGE,
    GDA_MR_MISALIGNED,
    GDA_MR_PART_OF_WORD,
    GDA_MR_BAD_LIST,
};

GDA_SHARED_FN uint32_t gda_mr_index(gda_mr_handle handle)
{
    return (uint32_t)handle & ((1u << GDA_MR_FLAGS_SHIFT) - 1);
}

/* Any handle leads to some row, so a lookup needs no branch before its loads. */
GDA_SHARED_FN struct gda_mr_row *gda_mr_row_of(const gda_qp *qp, gda_mr_handle handle)
{
    return (struct gda_mr_row *)((uintptr_t)qp->no_regions + qp->mr_table) +
           ((uint32_t)handle & qp->mr_mask);
}

/* The `mr_table` of a QP that lives at `qp`. */
GDA_SHARED_FN uint64_t gda_mr_table_from(const gda_qp *qp, const struct gda_mr_row *rows)
{
    return (uintptr_t)rows - (uintptr_t)qp->no_regions;
}

GDA_SHARED_FN bool gda_mr_has(gda_mr_handle handle, unsigned flags)
{
    return ((uint32_t)handle >> GDA_MR_FLAGS_SHIFT & flags) == flags;
}

#endif
