/* The processes of one job on this host, from start to clean-up. */
#ifndef TOOLS_RUN_JOB_H
#define TOOLS_RUN_JOB_H

/* Creates the job's private directory and exports its name. Null after gda_fail(). */
const char *job_create_directory(void);
void job_remove_directory(void);

/* Runs the PEs to their end, and gives the exit status for the whole job. */
int job_run(int n_pes, char **command);

#endif
