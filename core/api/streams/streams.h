/* Between the library and the plug-in, one for each device, whose kernel runs the stream calls. */
#ifndef CORE_API_STREAMS_STREAMS_H
#define CORE_API_STREAMS_STREAMS_H

#include <gdashmem/device.h>
#include <gdashmem/internal/api/collective_ops.h>
#include <gdashmem/internal/base/team_layout.h>

enum {
    GDA_STREAM_THREADS = 512, /* the most in a work-group */
    GDA_STREAM_FIXED_THREADS =
        3 * GDA_MAX_LOCALS,   /* a group needs these, and one for each channel */
    GDA_CHANNEL_COUNTERS = 3, /* words at the start of a channel's head, before its flags */
    GDA_TICKET_BYTES = 128,   /* start a stream buffer: the tickets, then the opening's result */
};

enum gda_stream_verb {
    GDA_STREAM_QUIET,
    GDA_STREAM_BARRIER,
    GDA_STREAM_SYNC,
    GDA_STREAM_PUT,
    GDA_STREAM_GET,
    GDA_STREAM_PUT_SIGNAL,
    GDA_STREAM_WAIT,
    GDA_STREAM_OPEN_COLLECTIVE, /* `value` is this member's vote */
    GDA_STREAM_COLLECTIVE,
};

enum gda_stream_algorithm {
    GDA_STREAM_LL,     /* in one round of the protocol of coll/ll.h */
    GDA_STREAM_STAGED, /* through the team's stream buffer */
    GDA_STREAM_PULL,   /* members load from each other's sources */
    GDA_STREAM_PUSH,   /* they store to each other's destinations, and a reduction pulls too */
};

/* How a collective runs. It is the same on all members, but for addresses and their own place. */
struct gda_stream_plan {
    gda_pattern pattern;
    enum gda_stream_algorithm algorithm;
    bool one_shot; /* every member gets all the data in one step, and not only a share */
    struct gda_levels levels;
    int first_pe, pe_stride;

    unsigned channels;
    size_t slice; /* each channel's bytes of every block */

    uint64_t *tickets; /* how many have been drawn in this call; zero between calls */
    char *heads, *parts;
    size_t head_bytes, channel_bytes; /* from one channel's head, or parts, to the next's */
    size_t part_bytes;
    char *ll_inboxes;       /* two for each channel */
    unsigned ll_cell_bytes; /* of each of those, for each member */

    /* A QP to each member, for its addresses. This saves the kernel a load from the context. */
    const gda_qp *first_qp;
    int qp_stride;
};

/* The kernel's argument. It holds all that the call needs, so a graph can replay it. */
struct gda_stream_call {
    enum gda_stream_verb verb;
    gda_ctx *ctx;
    gda_team team;
    void *to;
    const void *from;
    size_t bytes;     /* of a collective, one block */
    size_t share;     /* of a put or a get, for each work-group */
    unsigned stripes; /* and the NICs that share it */
    int pe;           /* or the root's rank */
    int op;           /* on the signal: an update or a comparison */
    uint64_t *signal;
    uint64_t value;
    struct gda_reduction how;
    uint64_t *opening; /* null, or the gda_opening_result of the kernel before this one */
    struct gda_stream_plan plan;
};

/* Exported as `gda_stream_plugin`. */
struct gda_stream_plugin {
    unsigned abi;
    const struct gda_kernel *(*kernel)(void);
    /* False if a loaded GPU module has no such variable. Null on the cpu device. */
    bool (*find_global)(void *module, const char *name, void **address, size_t *bytes);
};

GDA_C_LINKAGE const struct gda_kernel *gda_stream_kernel(void);

#endif
