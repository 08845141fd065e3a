/* What start-up needs from MPI or PMIx. Their plug-ins export the table as `gda_launcher`. */
#ifndef CORE_BOOTSTRAP_LAUNCHERS_LAUNCHERS_H
#define CORE_BOOTSTRAP_LAUNCHERS_LAUNCHERS_H

#include <gdashmem/provider.h>

struct gda_ranks {
    int rank, size;
    uint64_t communicator; /* MPI only */
    bool is_private; /* the program has not loaded MPI itself, so all calls are the library's */
};

struct gda_launcher_ops {
    unsigned abi; /* GDA_DEVICE_ABI */

    bool (*is_running)(void);

    /* Starts the library, unless it is running. A null `communicator` is the whole job. */
    gda_status (*start)(const void *communicator, struct gda_ranks *ranks);

    /* Collective. Ranks with equal values of `loopback` can reach each other there. */
    gda_status (*is_on_one_host)(const struct gda_ranks *, uint64_t loopback, bool *answer);

    /* Collective, from rank 0. */
    gda_status (*broadcast)(const struct gda_ranks *, void *data, size_t bytes);

    /* Optional. As gda_launcher_abort. */
    void (*abort)(int status);

    /*
     * Ends the library if `start` started it, and may wait for the other ranks. `has_failed` is for
     * a bad exit status after finalize, and then it must not wait for a rank that waits for this
     * one.
     */
    void (*finish)(bool has_failed);
};

#endif
