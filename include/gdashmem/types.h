/* The vocabulary that users, the engine and providers share. */
#ifndef GDASHMEM_TYPES_H
#define GDASHMEM_TYPES_H

#include <gdashmem/compiler.h>
#include <gdashmem/version.h>

typedef struct gda_world gda_world;
typedef struct gda_ctx gda_ctx;
typedef struct gda_qp gda_qp;

typedef enum gda_status {
    GDA_OK,
    GDA_AGAIN, /* not complete yet; not an error */

    /* The call was refused. Nothing happened, and the queue works on. */
    GDA_ERR_INVALID,
    GDA_ERR_BAD_PE,
    GDA_ERR_BAD_QUEUE,
    GDA_ERR_BAD_REMOTE_ADDRESS,
    GDA_ERR_BAD_LOCAL_ADDRESS,
    GDA_ERR_MISALIGNED,
    GDA_ERR_TOO_LARGE,
    GDA_ERR_UNSUPPORTED,
    GDA_ERR_NO_CONTEXT,
    GDA_ERR_NO_MEMORY,

    /* Something broke. */
    GDA_ERR_COMPLETION, /* the provider reported an error for a request */
    GDA_ERR_TIMEOUT,
    GDA_ERR_PEER, /* another PE failed or left */
    GDA_ERR_DEVICE,
    GDA_ERR_SYSTEM,
    GDA_ERR_INTERRUPTED, /* see gda_set_interrupt_flag */

    GDA_ERR_NOT_CONNECTED, /* a refusal: the world was opened without the queues for this call */
} gda_status;

/* Who makes a call together, all with the same arguments. */
typedef enum gda_scope {
    GDA_THREAD,
    GDA_WAVE,
    GDA_GROUP, /* a work-group */
} gda_scope;

typedef enum gda_device_kind {
    GDA_DEVICE_CPU,
    GDA_DEVICE_HIP,
    GDA_DEVICE_CUDA,
    GDA_DEVICE_KINDS,
} gda_device_kind;

typedef enum gda_opcode {
    GDA_WR_WRITE,
    GDA_WR_WRITE_INLINE, /* the bytes travel in the request, from any memory */
    GDA_WR_READ,
    GDA_WR_FETCH_ADD,
    GDA_WR_COMPARE_SWAP,
    GDA_WR_MASKED_FETCH_ADD,
    GDA_WR_MASKED_COMPARE_SWAP,
} gda_opcode;

enum {
    GDA_WR_SIGNALED = 1 << 0, /* the last request of a reservation always is */
    GDA_WR_FENCE = 1 << 1,    /* start only after the queue's earlier reads and atomics */
    GDA_WR_DEFER = 1 << 2,    /* gda_post_send need not ring the doorbell */
    GDA_WR_RELAXED = 1 << 3,  /* this write may pass the queue's earlier writes */
};

enum {
    GDA_MAX_INLINE = 16,
};

/* A set of lanes in one wave, as a mask. A wave is a warp or a wavefront, and a lane its thread. */
typedef uint64_t gda_lanes;

/* Slots that a lane holds, from gda_reserve to gda_ring_sq_db. The fields are private. */
struct gda_reservation {
    gda_qp *qp;
    gda_lanes lane_group;
    uint64_t next, end; /* this lane's */
    uint64_t first;     /* the lane group's */
    unsigned total;
    unsigned flags;
};

typedef enum gda_signal_op {
    GDA_SIGNAL_SET,
    GDA_SIGNAL_ADD,
} gda_signal_op;

typedef enum gda_compare {
    GDA_EQ,
    GDA_NE,
    GDA_GT,
    GDA_GE,
    GDA_LT,
    GDA_LE,
} gda_compare;

typedef enum gda_word_type {
    GDA_UNSIGNED,
    GDA_SIGNED,
    GDA_FLOATING, /* in two bytes, bfloat16 */
    GDA_HALF,     /* IEEE binary16 */
} gda_word_type;

/* What a wait looks for in a word. */
struct gda_condition {
    uint64_t value;
    gda_compare compare;
    gda_word_type type;
    unsigned bytes;
};

GDA_SHARED_FN bool gda_status_is_refusal(gda_status status)
{
    return (status >= GDA_ERR_INVALID && status < GDA_ERR_COMPLETION) ||
           status == GDA_ERR_NOT_CONNECTED;
}

/* The enumerator's name, such as "GDA_ERR_TIMEOUT". */
GDA_EXPORT const char *gda_status_name(gda_status status);

/* Cause and remedy for the last set-up, memory or stream call that failed on this thread. */
GDA_EXPORT const char *gda_last_error(void);

#endif
