/* Between the library and the plug-in, one for each device, whose kernel runs the stream calls. */
#ifndef CORE_API_STREAMS_STREAMS_H
#define CORE_API_STREAMS_STREAMS_H

#include <gdashmem/device.h>
#include <gdashmem/internal/api/collective_ops.h>

enum gda_stream_verb {
    GDA_STREAM_QUIET,
    GDA_STREAM_BARRIER,
    GDA_STREAM_SYNC,
    GDA_STREAM_PUT,
    GDA_STREAM_GET,
    GDA_STREAM_PUT_SIGNAL,
    GDA_STREAM_WAIT,
    GDA_STREAM_ALLTOALL,
    GDA_STREAM_BROADCAST,
    GDA_STREAM_REDUCE,
};

/* The kernel's argument. It holds all that the call needs, so a graph can replay it. */
struct gda_stream_call {
    enum gda_stream_verb verb;
    gda_ctx *ctx;
    gda_team team;
    void *to;
    const void *from;
    size_t count; /* bytes, or a reduction's elements */
    size_t share; /* of a put or a get, for each work-group */
    int pe;       /* or the root */
    int op;       /* on the signal: an update or a comparison */
    uint64_t *signal;
    uint64_t value;
    struct gda_reduction how;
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
