/* This process's part in its job, from the first init until it exits, as the launcher must see it.
 */
#ifndef CORE_BOOTSTRAP_LIFETIME_H
#define CORE_BOOTSTRAP_LIFETIME_H

#include "launchers/launchers.h"

#include <limits.h>

/* In gdashmem-run's job directory, followed by a PE's number: that PE has no world open any more.
 */
#define GDA_FINALIZED_FILE "finalized."

/* Names a file in that directory. False if there is none. `suffix` may be null. */
bool gda_job_file(char path[static PATH_MAX], const char *name, const char *suffix);

/* Whether this process was forked from one with a world open. It then leaves the job alone. */
bool gda_is_forked_child(void);

/* Whether this process, or one that it was forked from, has called init. */
bool gda_has_joined_a_job(void);

/* Calls `ops->start`, and arranges for `ops->finish` at exit. */
gda_status gda_launcher_start(const struct gda_launcher_ops *ops, const void *communicator,
                              struct gda_ranks *ranks);
bool gda_launcher_has_started(void);

/* Around the life of a world. MPI that init started is finalised only when none is open. */
void gda_launcher_hold(void);
void gda_launcher_release(void);

/* Once all PEs have finalized together, a bad exit status of one need not end the others. */
void gda_launcher_note_finalize(void);
void gda_launcher_forget_finalize(void);

/*
 * For a global exit. mpirun reports a status of its own for ranks that leave without MPI_Finalize,
 * so this ends the job through MPI. It returns if a plain exit will do.
 */
void gda_launcher_abort(int status);

/* What that exit does for the launcher, for a caller that skips the exit handlers. */
void gda_launcher_finish(void);

#endif
