/* Collects the simulated NICs' events into one file, in Chrome's trace event format. */
#ifndef TOOLS_RUN_TRACE_H
#define TOOLS_RUN_TRACE_H

#include <gdashmem/types.h>

/* Puts a pipe into the job's directory, and exports its name. */
gda_status trace_start(const char *path, const char *directory);

/* After the last PE has gone. Fails if the file is incomplete. */
gda_status trace_finish(bool *is_empty);

#endif
