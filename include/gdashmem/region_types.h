/* The types of <gdashmem/regions.h>, which the inline code and providers share. */
#ifndef GDASHMEM_REGION_TYPES_H
#define GDASHMEM_REGION_TYPES_H

#include <gdashmem/types.h>

/*
 * Names a memory region (MR) that this PE registered or imported, on the host and in kernels. It is
 * never 0, and fits in an int64_t.
 */
typedef uint64_t gda_mr_handle;

/* What may be done to a region. Its owner can always use it as a source. */
enum {
    GDA_ACCESS_LOCAL_WRITE = 1 << 0,  /* as the destination of the owner's reads */
    GDA_ACCESS_REMOTE_READ = 1 << 1,  /* atomics that fetch need this and the next */
    GDA_ACCESS_REMOTE_WRITE = 1 << 2, /* writes, signals and atomics. It implies LOCAL_WRITE */
    GDA_ACCESS_ALL = 7,
};

enum {
    GDA_MAX_DESCRIPTOR = 1024,  /* bytes */
    GDA_MAX_SHARED_MRS = 16384, /* regions with remote access, for each PE and world */
};

/* An update of an aligned 64-bit word in an imported region. */
struct gda_mr_signal {
    gda_mr_handle mr;
    uint64_t offset;
    uint64_t value;
    gda_signal_op op;
};

struct gda_mr_piece {
    uint64_t remote_offset, local_offset;
    uint64_t bytes;
};

/* Pieces to move between two regions, in no particular order. */
struct gda_list {
    gda_opcode opcode; /* GDA_WR_WRITE or GDA_WR_READ */
    gda_mr_handle remote, local;
    const struct gda_mr_piece *pieces;
    size_t count;
    struct gda_mr_signal signal; /* follows every piece. None if its `mr` is 0 */
};

#endif
