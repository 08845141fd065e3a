/* What the parts of an MPI plug-in share. */
#ifndef CORE_BOOTSTRAP_LAUNCHERS_MPI_CALLS_H
#define CORE_BOOTSTRAP_LAUNCHERS_MPI_CALLS_H

#include <gdashmem/device.h>
#include <mpi.h>

gda_status gda_mpi_check(int error, const char *call);

/* Set by a part that calls MPI from a thread. It runs before the library's own MPI_Finalize. */
extern void (*gda_mpi_stop_threads)(void);

#define GDA_MPI(name, ...) gda_mpi_check(MPI_##name(__VA_ARGS__), #name)

static inline MPI_Comm gda_mpi_communicator(uint64_t bytes)
{
    MPI_Comm communicator;

    memcpy(&communicator, &bytes, sizeof(MPI_Comm));
    return communicator;
}

#endif
