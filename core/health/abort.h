/* Ending the whole job: for a global exit, or for an error under ROCSHMEM_ON_ERROR=exit. */
#ifndef CORE_HEALTH_ABORT_H
#define CORE_HEALTH_ABORT_H

#include "world/world.h"

/* Tells every PE to exit with this status, and does so. */
void gda_exit_job(gda_world *world, int status) __attribute__((noreturn));

/* Exits if some PE has called global exit. */
void gda_follow_exit(gda_world *world);

/* Tells every PE of the failure, sees to it that one prints it, and exits with status 1. */
void gda_end_job(gda_world *world, const char *message) __attribute__((noreturn));

/* The same, for the fault that a side has recorded with this status. */
void gda_end_job_for(gda_world *world, enum gda_side_id side, gda_status status)
    __attribute__((noreturn));

/* Under mpirun and its like, picks one PE to print the message, so that gda_die prints none. */
void gda_report_for_job(gda_world *world, const char *message);

#endif
