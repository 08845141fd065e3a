/* Who this process is in its job: from the caller, from the launcher, or alone. */
#ifndef CORE_BOOTSTRAP_LAUNCHER_H
#define CORE_BOOTSTRAP_LAUNCHER_H

#include "rendezvous.h"

/* What gdashmem-run tells each PE. */
#define GDA_ENV_PE "GDASHMEM_PE"
#define GDA_ENV_N_PES "GDASHMEM_N_PES"
#define GDA_ENV_JOB_ID "GDASHMEM_JOB_ID" /* a gda_job_id in hexadecimal */
#define GDA_ENV_JOB_DIRECTORY "GDASHMEM_JOB_DIR"

struct gda_membership {
    int my_pe, n_pes;
    struct gda_job_id job; /* unused in a job of one PE without an id */
};

gda_status gda_find_membership(const struct gda_init_attr *attr, struct gda_membership *member);

/* Equal for PEs that can map each other's memory. */
uint64_t gda_host_id(const struct gda_settings *settings);

#endif
