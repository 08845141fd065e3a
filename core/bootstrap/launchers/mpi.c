/* Start-up over MPI. It is compiled once for each ABI. */
#include "launchers.h"
#include "mpi_calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ABORT_DELAY_US = 200 * 1000, /* for the other PEs to flush their output */
};

/* What the ranks AND together at each init, and at exit if MPI is private. */
struct roll {
    uint64_t loopback, not_loopback;
    uint64_t is_private, is_staying;
};

static pid_t starter;
static bool is_private; /* on every rank */
void (*gda_mpi_stop_threads)(void);

gda_status gda_mpi_check(int error, const char *call)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;

    if (error == MPI_SUCCESS)
        return GDA_OK;
    MPI_Error_string(error, text, &length);
    return gda_fail(GDA_ERR_SYSTEM, "MPI_%s failed (%s). Check that a plain MPI program runs here",
                    call, text);
}

static bool has_ended(void)
{
    int finalized;

    MPI_Finalized(&finalized);
    return finalized;
}

static bool is_running(void)
{
    int initialized;

    MPI_Initialized(&initialized);
    return initialized && !has_ended();
}

static gda_status combine(struct roll *roll, MPI_Comm communicator)
{
    struct roll mine = *roll;

    return GDA_MPI(Allreduce, &mine, roll, sizeof(mine) / sizeof(uint64_t), MPI_UINT64_T, MPI_BAND,
                   communicator);
}

/*
 * A launcher kills the job when a rank exits without MPI_Finalize. That is right if the others may
 * be waiting for it in the program's own MPI calls. If MPI is private they can only be in another
 * init, which the roll ends.
 */
static void finish(bool has_failed)
{
    if (getpid() != starter || (has_failed && !is_private))
        return;
    if (gda_mpi_stop_threads)
        gda_mpi_stop_threads();
    if (has_ended())
        return;
    if (is_private)
        combine(&(struct roll){0}, MPI_COMM_WORLD);
    MPI_Finalize();
}

static gda_status start_mpi(void)
{
    int level;

    starter = getpid();
    return GDA_MPI(Init_thread, NULL, NULL, MPI_THREAD_MULTIPLE, &level);
}

static gda_status start(const void *given, struct gda_ranks *ranks)
{
    MPI_Comm communicator = given ? *(const MPI_Comm *)given : MPI_COMM_WORLD;
    gda_status status = GDA_OK;
    int has_two_groups = 0;

    if (has_ended())
        return gda_fail(GDA_ERR_INVALID, "MPI has been finalised. Call init before MPI_Finalize");
    if (communicator == MPI_COMM_NULL)
        return gda_fail(GDA_ERR_INVALID, "the communicator is MPI_COMM_NULL. Call init only on the "
                                         "ranks that belong to the communicator");
    if (!is_running())
        status = start_mpi();
    if (status == GDA_OK)
        status = GDA_MPI(Comm_test_inter, communicator, &has_two_groups);
    if (has_two_groups)
        return gda_fail(GDA_ERR_INVALID, "the communicator is an intercommunicator. Make one group "
                                         "of it with MPI_Intercomm_merge");
    if (status == GDA_OK)
        status = GDA_MPI(Comm_rank, communicator, &ranks->rank);
    if (status == GDA_OK)
        status = GDA_MPI(Comm_size, communicator, &ranks->size);
    ranks->communicator = 0;
    memcpy(&ranks->communicator, &communicator, sizeof(MPI_Comm));
    return status;
}

static gda_status is_on_one_host(const struct gda_ranks *ranks, uint64_t loopback, bool *answer)
{
    struct roll roll = {loopback, ~loopback, ranks->is_private && getpid() == starter, true};
    gda_status status = combine(&roll, gda_mpi_communicator(ranks->communicator));

    *answer = roll.loopback == ~roll.not_loopback;
    is_private = roll.is_private;
    if (status == GDA_OK && !roll.is_staying)
        return gda_fail(GDA_ERR_PEER, "another PE exited without reaching init. Every PE must call "
                                      "init, and equally often");
    return status;
}

static gda_status broadcast(const struct gda_ranks *ranks, void *data, size_t bytes)
{
    return GDA_MPI(Bcast, data, (int)bytes, MPI_BYTE, 0, gda_mpi_communicator(ranks->communicator));
}

static void abort_job(int status)
{
    if (!is_running() || (status == 0 && getpid() == starter))
        return;
    fcloseall();
    usleep(ABORT_DELAY_US);
    MPI_Abort(MPI_COMM_WORLD, status);
}

GDA_PLUGIN_EXPORT const struct gda_launcher_ops gda_launcher = {
    GDA_DEVICE_ABI, is_running, start, is_on_one_host, broadcast, abort_job, finish,
};
