/* Reports for people. Host code only. */
#ifndef GDASHMEM_INFO_H
#define GDASHMEM_INFO_H

#include <gdashmem/types.h>
#include <stdio.h>

/*
 * Lists this host's devices and providers, why each would be taken or refused, and the settings.
 * Fails if a job could not start with them.
 */
GDA_EXPORT gda_status gda_print_info(FILE *out);

/* This process's place in the job that a launcher started, before any init. */
GDA_EXPORT gda_status gda_job_rank(int *my_pe, int *n_pes);

/* The lowest PE on the same host as `pe`, or -1 if the world has no such PE. */
GDA_EXPORT int gda_host_of(const gda_world *world, int pe);

#endif
