/* The kinds of data collective, and what a reduction computes on which type of element. */
#ifndef GDASHMEM_INTERNAL_COLL_REDUCTION_H
#define GDASHMEM_INTERNAL_COLL_REDUCTION_H

#include <gdashmem/types.h>

typedef enum gda_pattern {
    GDA_BROADCAST,
    GDA_FCOLLECT,
    GDA_ALLTOALL,
    GDA_REDUCE,
    GDA_REDUCE_SCATTER,
} gda_pattern;

/* More than any memory holds. A negative count converts to a size above it. */
#define GDA_MAX_COLLECTIVE_BYTES ((size_t)1 << 47)

/* Whether the destination, or the source, has a block for each member. */
GDA_SHARED_FN bool gda_gathers(gda_pattern pattern)
{
    return pattern == GDA_FCOLLECT || pattern == GDA_ALLTOALL;
}

GDA_SHARED_FN bool gda_scatters(gda_pattern pattern)
{
    return pattern == GDA_REDUCE_SCATTER || pattern == GDA_ALLTOALL;
}

typedef enum gda_reduce_op {
    GDA_REDUCE_SUM,
    GDA_REDUCE_MAX,
    GDA_REDUCE_MIN,
    GDA_REDUCE_PROD,
    GDA_REDUCE_AND,
    GDA_REDUCE_OR,
    GDA_REDUCE_XOR,
} gda_reduce_op;

/* Folds `count` elements of `next` into `sum`. Both are in host memory, aligned to 16. */
typedef void gda_combiner(void *sum, const void *next, size_t count);

struct gda_reduction {
    gda_reduce_op op;
    gda_word_type type;
    unsigned bytes;         /* of an element: 1, 2, 4 or 8, and with a combiner also 16 or 32 */
    gda_combiner *combiner; /* null, or on the host a stand-in for `op` and `type` */
};

#endif
