/*
 * The bootstrap network: TCP links between PEs, for set-up and for notices of failure. Every PE
 * makes the collective calls in the same order, from one thread at a time.
 */
#ifndef CORE_BOOTSTRAP_MESH_H
#define CORE_BOOTSTRAP_MESH_H

#include "launcher.h"

struct gda_mesh;

gda_status gda_mesh_join(const struct gda_membership *member, uint64_t timeout_ns,
                         struct gda_mesh **mesh);
void gda_mesh_leave(struct gda_mesh *mesh); /* takes null */
void gda_mesh_end_start_up(struct gda_mesh *mesh, uint64_t timeout_ns);

/* Where the other PEs reach this one. */
const struct sockaddr *gda_mesh_address(const struct gda_mesh *mesh);

/* `all` has an element for each PE, and the caller's is filled in. */
gda_status gda_mesh_allgather(struct gda_mesh *mesh, void *all, size_t each);
gda_status gda_mesh_alltoall(struct gda_mesh *mesh, const void *out, void *in, size_t each);

/* A barrier that merges all PEs' values. Merging one twice must do no harm. */
gda_status gda_mesh_combine(struct gda_mesh *mesh, void *value, size_t bytes,
                            void (*merge)(void *mine, const void *theirs));

/* A barrier that gives every PE the status and the last error of the lowest PE that failed. */
gda_status gda_mesh_agree(struct gda_mesh *mesh, gda_status status);

/* Whether a PE has died or given up, and the message that says so. `message` may be null. */
bool gda_mesh_failure(struct gda_mesh *mesh, char *message, size_t size);
bool gda_mesh_is_dead(struct gda_mesh *mesh, int pe);

/* After a failure or a timeout the PEs are out of step, and no collective can succeed. */
bool gda_mesh_is_broken(struct gda_mesh *mesh);

struct gda_mesh_state {
    int exit_status;   /* of a global exit, or -1 */
    unsigned failures; /* grows with the first failure, and with each death */
    bool answer_is_due;
};

struct gda_mesh_state gda_mesh_state(struct gda_mesh *mesh);

/* These tell every PE. The first failure and the first status that a PE hears of stand. */
void gda_mesh_spread_failure(struct gda_mesh *mesh, const char *message);
void gda_mesh_spread_exit(struct gda_mesh *mesh, int status);

/* Tells every PE, that one included, that a PE now counts as dead. It may be the caller. */
void gda_mesh_expel(struct gda_mesh *mesh, int pe);

/*
 * PEs take turns to print a failure, the lowest living one first. The wait is true if another has
 * printed it, and false when this PE's turn has come. Either way the caller then calls the second.
 */
bool gda_mesh_await_report(struct gda_mesh *mesh);
void gda_mesh_spread_report(struct gda_mesh *mesh);

/* A barrier for a broken mesh: it ends when every PE has entered it or is dead. */
void gda_mesh_await_survivors(struct gda_mesh *mesh);

struct gda_position {
    uint64_t entered[3];   /* how many collective calls of each kind a PE has entered */
    uint32_t waits;        /* a bit for each side and each kind of wait that is under way */
    char stuck_queue[124]; /* describes a queue that completes nothing, or is empty */
};

/* Asks all PEs for their positions, and waits briefly. A PE answers when `answer_is_due` is set. */
void gda_mesh_query_positions(struct gda_mesh *mesh, struct gda_position mine,
                              struct gda_position *all, bool *answered);
void gda_mesh_answer_query(struct gda_mesh *mesh, struct gda_position position);

#endif
