/* Who this process is in its job: from the caller, from the launcher, or alone. */
#ifndef CORE_BOOTSTRAP_LAUNCHER_H
#define CORE_BOOTSTRAP_LAUNCHER_H

#include "lifetime.h"
#include "rendezvous.h"

#include <gdashmem/provider.h>

/* What gdashmem-run tells each PE. */
#define GDA_ENV_PE "GDASHMEM_PE"
#define GDA_ENV_N_PES "GDASHMEM_N_PES"
#define GDA_ENV_JOB_ID "GDASHMEM_JOB_ID" /* a gda_job_id in hexadecimal */
#define GDA_ENV_JOB_DIRECTORY "GDASHMEM_JOB_DIR"

struct gda_membership {
    int my_pe, n_pes;
    struct gda_job_id job; /* unused in a job of one PE without an id */
    struct gda_mpi_group mpi;
};

/* Without `attr`, this is collective under mpirun or PMIx, and starts MPI if need be. */
gda_status gda_find_membership(const struct gda_init_attr *attr, struct gda_membership *member);

/* What gda_find_membership would say without `attr`. It starts neither MPI nor a GPU. */
gda_status gda_launcher_rank(int *my_pe, int *n_pes);

/*
 * Collective over the MPI_Comm that `communicator` points to, or over MPI_COMM_WORLD if it is null.
 * It starts MPI if the program has not. `attr` serves one init, on this rank only.
 */
gda_status gda_attr_from_mpi(const void *communicator, struct gda_init_attr *attr);

/* Whether mpirun or a PMIx launcher started this process, and so collects its output. */
bool gda_is_under_other_launcher(void);

/*
 * For a failure that the mesh cannot report. PEs tend to fail alike, so under such a launcher all
 * but PE 0 wait here for long enough to be ended along with it.
 */
void gda_launcher_await_turn(void);

/* Call before exiting for a failure, so that no PE is left waiting for this one to start. */
void gda_launcher_give_up(void);

/* Equal for PEs that can map each other's memory. */
uint64_t gda_host_id(const struct gda_settings *settings);

#endif
