/* Ending this process, so that the launcher sees the right status and the user one message. */
#ifndef CORE_BOOTSTRAP_EXIT_H
#define CORE_BOOTSTRAP_EXIT_H

#include <stdbool.h>

/* True for only one process of a job that gdashmem-run started; in any other job, for each. */
bool gda_claim_error_report(void);

/* Prints the message, unless it is null. Later calls and gda_die then print nothing. */
void gda_report_error_once(const char *message);

/* Flushes all streams and exits. Exit handlers could wait for a kernel, so they may not run. */
void gda_exit(int status) __attribute__((noreturn));

/*
 * Destructors and exit handlers free, destroy and finalize when there is no job any more: after
 * finalize or in a forked child, where `world` is null, or during gda_exit. Such a call does
 * nothing.
 */
bool gda_is_late_release(const void *world);

/* Prints the message, unless the job has printed one, and exits without running handlers. */
void gda_die(const char *message) __attribute__((noreturn));

/* gda_die for a `call` that was made before `init` or after finalize. */
void gda_die_without_world(const char *call, const char *init) __attribute__((noreturn));

#endif
