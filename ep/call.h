/*
 * What the host passes to the kernels, which each device has in a plug-in.
 *
 * A rank copies its tokens into its own inbox, and the NIC writes them to the inboxes of ranks that
 * it cannot map. Receivers then read each token once from an inbox that they can map, whose owner
 * is the token's holder. Results go back the same way: the holder reads them from its host's
 * outboxes and, unless it is the token's own rank, sends them on.
 *
 * A dispatch ends with a flag from every rank. A combine ends with one from each rank of this host,
 * and from each holder, which has first heard from its own host. So when they alternate on a slot,
 * a rank that starts one knows that all have finished reading the one before last, whose buffers it
 * reuses. Two of a kind in a row take a barrier between them, with the other kind's flags.
 */
#ifndef EP_CALL_H
#define EP_CALL_H

#include <gdashmem/ep.h>

enum ep_phase {
    EP_COMBINE, /* zero, as a fresh slot is ready for a dispatch */
    EP_DISPATCH,
    EP_BARRIER,
    EP_AGREEMENT, /* on the number of chunks in a prefill */
    EP_PHASES,
};

enum {
    EP_NONE = -1,
    EP_SAME_AS = -2, /* less k: the expert of choice k again, which decode sends only once */
    EP_MAX_TOKENS = (1 << 24) - 2,
    EP_MAX_THREADS = 1024,
    EP_UNWEIGHTED = 1, /* added to a place, whose reader must then apply the weight */
};

/* A choice travels as its expert, then as many of the others as the call has `words`. */
enum ep_choice_word {
    EP_WORD_EXPERT,
    EP_WORD_WEIGHT,
    EP_WORD_POSITION, /* among the rows that the sender has for that rank; EP_NONE after the first
                       */
    EP_WORDS,
};

enum ep_mask {
    EP_UNMASKED,
    EP_EVICTED, /* written by that rank, which has given up on this one. Any other value is ours */
    EP_MASKED,
};

/* Another rank, or this one, as this one sees it. A bay is one sender's part of an inbox. */
struct ep_peer {
    char *base;                   /* of its symmetric block, or null if that is not mapped */
    char *holders_base;           /* that of `holder_in`, which saves the receiver a load */
    uint32_t holder_in, bay_in;   /* where this rank finds its tokens */
    uint32_t holder_out, bay_out; /* where it finds this rank's */
};

/* What a dispatch leaves for the combine, for each choice of each rank's tokens. */
struct ep_choice {
    int32_t expert;
    int32_t row; /* or EP_NONE */
    float weight;
};

/* A slot's counters are on the device, so that a graph can be replayed. */
struct ep_progress {
    uint64_t round, last_phase;
    uint64_t finished_groups;
    uint64_t barrier_claimed, barrier_passed; /* rounds */
};

enum ep_fault_kind {
    EP_FAULT_NONE,
    EP_FAULT_EXPERT,   /* token `at` chose `value` */
    EP_FAULT_PLAN,     /* rank `at` sent more rows than it had counted */
    EP_FAULT_MISMATCH, /* rank `at` made another call */
    EP_FAULT_LOST,     /* rank `at` was masked for the status `value` */
    EP_FAULT_EVICTED,  /* by rank `at` */
};

struct ep_fault {
    uint64_t kind, at;
    int64_t value;
};

/* A prefill's counts, as indexes into uint32_t. */
enum ep_summary {
    EP_SUMMARY_MOST_TOKENS,
    EP_SUMMARY_STARTS, /* each rank's first row, and the end. Then the rows of each local expert */
};

/* Offsets in the symmetric block. The first two serve all slots. */
struct ep_offsets {
    size_t masks;   /* uint64_t [rank] */
    size_t zeros;   /* a row */
    size_t flags;   /* uint64_t [phase][rank] */
    size_t choices; /* [bay]: `choices_bytes` each */
    size_t inbox;   /* rows [bay][token] */
    size_t places;  /* int64_t [rank][token][k]: the offset of a result, or 0 */
    size_t outbox;  /* rows [rank][token][outbox_rows] */
    size_t relayed; /* rows [bay][token][relayed_rows] */
    size_t returns; /* rows [token][k], written by holders on other hosts */
};

/* The same for all calls on a slot. */
struct ep_slot {
    gda_ctx *ctx;
    char *base;
    const struct ep_peer *peers;
    const uint32_t *guests; /* the unmapped ranks whose holder this one is */
    struct ep_progress *progress;
    struct ep_fault *fault;
    uint32_t *error_flag;
    uint32_t *tally; /* prefill: counts for each expert, then rank; zero between calls */
    uint32_t *sent;  /* prefill: the rows for each rank so far */
    uint32_t *summary;
    uint64_t timeout_ns;
    struct ep_offsets at;
    size_t choices_bytes;
    uint32_t index, me, bay, ranks, guest_count;
    uint32_t first_queue, queue_shift; /* to a rank: first_queue + (rank >> queue_shift) */
    uint32_t experts, local_experts, hidden, max_tokens, max_top_k;
    uint32_t outbox_rows, relayed_rows;
    gda_ep_mode mode;
    bool has_network, relays;
};

struct ep_call {
    struct ep_slot slot;
    enum ep_phase phase;
    bool waits; /* the kernel that sends also waits for the flags */
    bool in_place, is_first_chunk;
    uint32_t tokens, top_k, words, scale_words;
    gda_ep_format format;
    gda_ep_scales scale_format;

    uint64_t *tokens_of;       /* [rank], then the most */
    struct ep_choice *choices; /* [token][rank][k] */

    const char *in;
    const uint32_t *in_scales;
    const float *weights;
    const int64_t *experts;
    char *out, *out_scales;
    int32_t *counts, *totals;
    int64_t *out_experts;
    float *out_weights;
};

enum ep_kernel {
    EP_COUNT,
    EP_DISPATCH_SEND,
    EP_DISPATCH_RECEIVE,
    EP_COMBINE_SEND,
    EP_COMBINE_RELAY,
    EP_COMBINE_RECEIVE,
    EP_EARLY_BARRIER,
    EP_AWAIT,
    EP_READ_MASKS,
    EP_KERNELS,
};

/* Exported as `gda_ep_plugin`. */
struct ep_plugin {
    unsigned abi;
    size_t call_bytes;
    const struct gda_kernel *(*kernel)(enum ep_kernel);
};

GDA_C_LINKAGE const struct gda_kernel *ep_find_kernel(enum ep_kernel kernel);

#endif
