/*
 * Expert parallelism: dispatch and combine for a mixture of experts. Host code; link with
 * -lgdashmem_ep -lgdashmem. docs/experts.md is the manual.
 *
 * A rank is a PE of the world. With L = ceil(experts / ranks), expert e is on rank e / L. Every
 * call that takes a stream is collective unless it says otherwise, and its arrays are device
 * memory. Rows are aligned to 16 bytes. A call that refuses its arguments enqueues nothing, and
 * gda_last_error says why. One thread at a time may use a gda_ep.
 */
#ifndef GDASHMEM_EP_H
#define GDASHMEM_EP_H

#include <gdashmem/kernel.h>
#include <gdashmem/verbs.h>

typedef struct gda_ep gda_ep;

enum {
    GDA_EP_MAX_TOP_K = 16,
    GDA_EP_MAX_SLOTS = 8,
    GDA_EP_SCALE_BLOCK = 128, /* the channels that share an FP8 scale */
};

typedef enum gda_ep_mode {
    GDA_EP_DECODE,              /* the weights come with the dispatch, so sums travel back */
    GDA_EP_DECODE_LATE_WEIGHTS, /* they come with the combine, so each expert's row travels back */
    GDA_EP_PREFILL,
} gda_ep_mode;

/* How a token reaches a rank on another host. If any two are not connected, AUTO is the rail. */
typedef enum gda_ep_route {
    GDA_EP_ROUTE_AUTO,   /* otherwise on the rail for prefill, and direct for decode */
    GDA_EP_ROUTE_DIRECT, /* once for each rank */
    GDA_EP_ROUTE_RAIL,   /* once for each host, to a rank there that the sender is connected to */
} gda_ep_route;

typedef enum gda_ep_format {
    GDA_EP_BF16,
    GDA_EP_E4M3,      /* OCP's FP8, up to 448 */
    GDA_EP_E4M3_FNUZ, /* gfx942's FP8, up to 240 */
} gda_ep_format;

/* How a decode dispatch stores FP8 scales. C is the capacity: ranks * max_tokens. */
typedef enum gda_ep_scales {
    GDA_EP_SCALES_FLOAT,        /* float [L][hidden / 128][C] */
    GDA_EP_SCALES_POWER_OF_TWO, /* the same, rounded up to powers of two */
    GDA_EP_SCALES_UE8M0,        /* their exponents, uint8_t [L][ceil(hidden / 512)][C][4] */
} gda_ep_scales;

/* Equal on all ranks up to `slots`. From `route` on, zero is a default. New fields go at the end.
 */
struct gda_ep_config {
    gda_ep_mode mode;
    unsigned experts;
    unsigned hidden;     /* a multiple of 128 */
    unsigned max_top_k;  /* the most experts that a token chooses */
    unsigned max_tokens; /* decode: the most that a rank sends. Prefill: how many move at a time */
    gda_ep_route route;
    unsigned slots;       /* decode: how many exchanges may be open; 2 */
    unsigned groups;      /* the most work-groups of a kernel; 128 for decode, 24 for prefill */
    uint64_t timeout_ns;  /* after which a silent rank is masked, or GDA_NO_TIMEOUT; 100 s */
    uint32_t *error_flag; /* if set, kernels store 1 there when gda_ep_error has news */
};

/*
 * What gda_ep_create takes from the heap. `world` may be another of the same ranks and peers, with
 * no heap. If only some ranks are connected to all, their answers may differ: take the largest.
 */
GDA_EXPORT gda_status gda_ep_heap_bytes(gda_world *world, const struct gda_ep_config *config,
                                        size_t size, size_t *bytes);

/*
 * Collective. `size` is sizeof(*config). It fails on all ranks if their configurations differ, or
 * with GDA_ERR_NOT_CONNECTED if the world lacks queues that the route needs.
 */
GDA_EXPORT gda_status gda_ep_create(gda_world *world, const struct gda_ep_config *config,
                                    size_t size, gda_ep **ep);

/* Collective, once this rank's calls have finished. `ep` is gone whatever the status. */
GDA_EXPORT gda_status gda_ep_destroy(gda_ep *ep);

/* The device memory that `ep` holds, symmetric or not. */
GDA_EXPORT size_t gda_ep_bytes(const gda_ep *ep);

/*
 * Decode. These calls only launch kernels, so a graph can capture them. A slot holds one exchange:
 * a dispatch, and the combine that answers it. Slots are independent, and may use different
 * streams.
 */

struct gda_ep_dispatch_args {
    unsigned slot;
    bool send_only; /* gda_ep_receive does the rest, and the inputs are not needed for that */
    unsigned tokens, top_k;
    const void *x;          /* bf16 [tokens][hidden] */
    const int64_t *experts; /* [tokens][top_k]; -1 for none */
    const float *weights;   /* [tokens][top_k]; null with GDA_EP_DECODE_LATE_WEIGHTS */
    gda_ep_format format;   /* to convert to */
    gda_ep_scales scale_format;

    void *rows;      /* [L][C][hidden]. Each expert's rows come first, in any order */
    void *scales;    /* for FP8 */
    int32_t *counts; /* [L] */
    int32_t *totals; /* [L], to which the counts are added, or null */
};

/*
 * `in_place` is for `rows` on the symmetric heap. A row that is not summed first is then not copied
 * either: it is read where it is, until the slot's next dispatch has received.
 */
struct gda_ep_combine_args {
    unsigned slot;
    bool send_only; /* gda_ep_receive does the rest, and needs only `weights` of the inputs */
    bool in_place;
    const void *rows;     /* bf16 [L][C][hidden], placed as the dispatch placed them */
    const float *weights; /* [tokens][top_k] with GDA_EP_DECODE_LATE_WEIGHTS, otherwise null */
    void *out;            /* bf16 [tokens][hidden]: each token's weighted sum */
};

GDA_EXPORT gda_status gda_ep_dispatch(gda_ep *ep, const struct gda_ep_dispatch_args *args,
                                      gda_stream stream);
GDA_EXPORT gda_status gda_ep_combine(gda_ep *ep, const struct gda_ep_combine_args *args,
                                     gda_stream stream);
GDA_EXPORT gda_status gda_ep_receive(gda_ep *ep, unsigned slot, gda_stream stream);

/* Prefill. A rank gets one row for each token that chose any of its experts, by rank and token. */

struct gda_ep_plan {
    size_t rows; /* that this rank will receive */
    size_t
        routing_bytes; /* of device memory, in which the dispatch leaves what the combine needs */

    /* Private. */
    const int64_t *experts;
    uint64_t serial;
    unsigned tokens, top_k, most_tokens;
};

struct gda_ep_prefill_args {
    gda_ep_format format; /* of both `x` and `rows` */
    const void *x;        /* [tokens][hidden] */
    const void *scales;   /* [tokens][scale_words], for FP8 */
    unsigned scale_words; /* of 4 bytes each; up to hidden / 4, and 0 for hidden / 128 */
    const float *weights; /* [tokens][top_k], or null */

    void *routing;
    void *rows;           /* [plan.rows][hidden] */
    void *row_scales;     /* [plan.rows][scale_words], for FP8 */
    int64_t *row_experts; /* [plan.rows][top_k]: from 0 to L - 1, or -1 if not on this rank */
    float *row_weights;   /* [plan.rows][top_k], 0 beside a -1. Null if `weights` is */
};

/*
 * Exchanges counts, and waits for them. `experts` must stay as it is until the dispatch has run.
 * `expert_rows`, if not null, is L numbers in host memory: how often each local expert was chosen.
 */
GDA_EXPORT gda_status gda_ep_prefill_plan(gda_ep *ep, const int64_t *experts, unsigned tokens,
                                          unsigned top_k, struct gda_ep_plan *plan,
                                          uint32_t *expert_rows, gda_stream stream);

/* Takes the latest plan. */
GDA_EXPORT gda_status gda_ep_prefill_dispatch(gda_ep *ep, const struct gda_ep_plan *plan,
                                              const struct gda_ep_prefill_args *args,
                                              gda_stream stream);

/* Takes any dispatched plan, and sums each token's bf16 rows, without weights, into `out`. */
GDA_EXPORT gda_status gda_ep_prefill_combine(gda_ep *ep, const struct gda_ep_plan *plan,
                                             const void *routing, const void *rows, void *out,
                                             gda_stream stream);

/* Replaces config.groups on this rank, for later calls. */
GDA_EXPORT gda_status gda_ep_set_groups(gda_ep *ep, unsigned groups);

/* Failures. A masked rank is not waited for, and its tokens and experts count for nothing. */

/* Not collective. Every rank should mask the same ones, between exchanges. */
GDA_EXPORT gda_status gda_ep_mask(gda_ep *ep, int rank, bool masked, gda_stream stream);

/* Not collective. Sets masked[rank], in host or device memory, to 1 or 0 for each rank. */
GDA_EXPORT gda_status gda_ep_query_masks(gda_ep *ep, int32_t *masked, gda_stream stream);

/*
 * Not collective. Waits for the stream, then returns and forgets the first error that a kernel has
 * met: an expert out of range, ranks that disagree, or a rank that it had to mask.
 */
GDA_EXPORT gda_status gda_ep_error(gda_ep *ep, gda_stream stream);

/* Collective, once this rank's calls have finished. Unmasks all ranks, and empties all slots. */
GDA_EXPORT gda_status gda_ep_reset(gda_ep *ep);

/*
 * The same for this rank alone, for when some are dead. Put barriers of your own around it. They do
 * not complete writes, so the notice of a timeout that has just happened may still set a mask.
 */
GDA_EXPORT gda_status gda_ep_clear(gda_ep *ep);

#endif
