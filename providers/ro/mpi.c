/* The MPI netmod. It is part of each MPI plug-in, and works on a communicator of its own. */
#include "mpi_calls.h"
#include "netmod.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
    CLOSING_NS = 1000 * 1000 * 1000,
    GROUP_TAG = 0x6764, /* unlikely to be the program's: Open MPI sends with it on the parent */
};

struct netmod {
    const struct gda_provider_env *env;
    LIST_ENTRY(netmod) link;
    bool is_connected;
    int keyval, session;

    /* MPI_Finalize may come from any thread while the proxy runs. */
    pthread_mutex_t lock;
    bool is_up, has_abandoned;
    MPI_Comm communicator;

    int count;
    MPI_Request requests[GDA_MAX_TRANSFERS];
    struct {
        struct gda_transfer *transfer;
        bool receives;
    } jobs[GDA_MAX_TRANSFERS];
};

/* After a start by unique id: where a PE is in the program's MPI job. */
struct place {
    int32_t rank, size;
    uint8_t job[64]; /* its name, folded, if the launcher gives one */
};

GDA_STATIC_ASSERT(sizeof(struct place) <= sizeof(struct gda_netmod_address), "it is too large");

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, netmod) connected;
static pid_t connector;

static gda_status find_place(struct gda_netmod_address *address)
{
    const char *job = getenv("PMIX_NAMESPACE");
    struct place place = {0};
    int initialized, finalized;

    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (!initialized || finalized)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "ROCSHMEM_RO_CARRIER is mpi, but MPI is not running. "
                        "Call MPI_Init_thread before init, or choose libfabric");
    MPI_Comm_rank(MPI_COMM_WORLD, &place.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &place.size);
    for (size_t i = 0; job && job[i]; i++)
        place.job[i % sizeof(place.job)] ^= (uint8_t)job[i];
    memcpy(address, &place, sizeof(place));
    return GDA_OK;
}

static gda_status open_mpi(const struct gda_provider_env *env, void *packets, size_t bytes,
                           void **self, struct gda_netmod_address *address)
{
    struct netmod *netmod;
    gda_status status = env->mpi.abi ? GDA_OK : find_place(address);
    int level;

    (void)packets, (void)bytes;
    if (status != GDA_OK)
        return status;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "the proxy calls MPI from a thread of its own, but MPI runs at "
                        "MPI_THREAD_%s. Ask MPI_Init_thread for MPI_THREAD_MULTIPLE, or set "
                        "ROCSHMEM_RO_CARRIER=libfabric",
                        level == MPI_THREAD_SINGLE     ? "SINGLE"
                        : level == MPI_THREAD_FUNNELED ? "FUNNELED"
                                                       : "SERIALIZED");
    netmod = calloc(1, sizeof(*netmod));
    if (!netmod)
        return gda_out_of_memory();
    netmod->env = env;
    pthread_mutex_init(&netmod->lock, NULL);
    *self = netmod;
    return GDA_OK;
}

/* Runs at close, or at the start of MPI_Finalize if that comes first. */
static int shut_down(MPI_Comm self, int keyval, void *attribute, void *unused)
{
    struct netmod *netmod = attribute;
    uint64_t deadline = gda_clock_ns() + CLOSING_NS;
    int done = 0;

    (void)self, (void)keyval, (void)unused;
    pthread_mutex_lock(&netmod->lock);
    for (int i = 0; i < netmod->count; i++)
        if (netmod->jobs[i].receives)
            MPI_Cancel(&netmod->requests[i]);
    for (int i = 0; i < netmod->count; i++) {
        while (MPI_Test(&netmod->requests[i], &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done &&
               gda_clock_ns() < deadline)
            continue;
        if (netmod->requests[i] != MPI_REQUEST_NULL) {
            MPI_Request_free(&netmod->requests[i]);
            netmod->has_abandoned = true;
        }
    }
    MPI_Comm_free(&netmod->communicator);
    netmod->count = 0;
    netmod->is_up = false;
    pthread_mutex_unlock(&netmod->lock);
    return MPI_SUCCESS;
}

/*
 * MPICH's MPI_Finalize turns locking off before it runs shut_down, and then aborts if the proxy was
 * in a call. An open MPI session defers that until the session ends. Returns its handle, or 0.
 */
static int open_session(void)
{
    int (*init)(MPI_Info, MPI_Errhandler, int *) = dlsym(RTLD_DEFAULT, "MPI_Session_init");
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int session, length;

    MPI_Get_library_version(version, &length);
    if (!init || strstr(version, "MPICH Version") != version)
        return 0;
    return init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) == MPI_SUCCESS ? session : 0;
}

/* With list_lock held. */
static void disconnect(struct netmod *netmod)
{
    int (*end_session)(int *) = dlsym(RTLD_DEFAULT, "MPI_Session_finalize");

    if (netmod->is_up) {
        MPI_Comm_delete_attr(MPI_COMM_SELF, netmod->keyval);
        MPI_Comm_free_keyval(&netmod->keyval);
    }
    if (netmod->session)
        end_session(&netmod->session);
    LIST_REMOVE(netmod, link);
    netmod->is_connected = false;
}

static void disconnect_all(void)
{
    pthread_mutex_lock(&list_lock);
    while (!LIST_EMPTY(&connected))
        disconnect(LIST_FIRST(&connected));
    pthread_mutex_unlock(&list_lock);
}

/* Ends the sessions at exit, so that an MPI_Finalize that they have deferred takes effect. */
__attribute__((destructor)) static void disconnect_at_exit(void)
{
    int finalized = 0;

    if (getpid() == connector && MPI_Finalized(&finalized) == MPI_SUCCESS && finalized)
        disconnect_all();
}

/* Every PE comes to the same answer. */
static gda_status find_ranks(int n_pes, const struct gda_netmod_address *addresses, int *ranks)
{
    struct place first, place;
    bool *taken, fits = true;

    memcpy(&first, addresses, sizeof(first));
    taken = calloc((size_t)first.size, sizeof(*taken));
    if (!taken)
        return gda_out_of_memory();
    for (int pe = 0; pe < n_pes && fits; pe++) {
        memcpy(&place, &addresses[pe], sizeof(place));
        fits = place.size == first.size && memcmp(place.job, first.job, sizeof(place.job)) == 0 &&
               !taken[place.rank];
        if (fits)
            taken[ranks[pe] = place.rank] = true;
    }
    free(taken);
    if (fits)
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "ROCSHMEM_RO_CARRIER is mpi, but the PEs are not in one MPI job. Start them "
                    "with one mpirun, or choose libfabric");
}

/* The PEs may be any of the job's ranks, in any order. The other ranks take no part. */
static gda_status join_ranks(int n_pes, const struct gda_netmod_address *addresses,
                             MPI_Comm *communicator)
{
    int *ranks = calloc((size_t)n_pes, sizeof(*ranks));
    gda_status status = ranks ? find_ranks(n_pes, addresses, ranks) : gda_out_of_memory();
    MPI_Group all, pes;

    if (status == GDA_OK)
        status = GDA_MPI(Comm_group, MPI_COMM_WORLD, &all);
    if (status == GDA_OK) {
        status = GDA_MPI(Group_incl, all, n_pes, ranks, &pes);
        MPI_Group_free(&all);
    }
    if (status == GDA_OK) {
        status = GDA_MPI(Comm_create_group, MPI_COMM_WORLD, pes, GROUP_TAG, communicator);
        MPI_Group_free(&pes);
    }
    free(ranks);
    return status;
}

static gda_status connect_mpi(void *self, const struct gda_netmod_address *addresses)
{
    struct netmod *netmod = self;
    const struct gda_provider_env *env = netmod->env;
    gda_status status =
        env->mpi.abi
            ? GDA_MPI(Comm_dup, gda_mpi_communicator(env->mpi.communicator), &netmod->communicator)
            : join_ranks(env->n_pes, addresses, &netmod->communicator);

    if (status == GDA_OK)
        status = GDA_MPI(Comm_set_errhandler, netmod->communicator, MPI_ERRORS_RETURN);
    if (status == GDA_OK)
        status =
            GDA_MPI(Comm_create_keyval, MPI_COMM_NULL_COPY_FN, shut_down, &netmod->keyval, NULL);
    if (status == GDA_OK)
        status = GDA_MPI(Comm_set_attr, MPI_COMM_SELF, netmod->keyval, netmod);
    if (status != GDA_OK)
        return status;
    netmod->session = open_session();
    pthread_mutex_lock(&list_lock);
    netmod->is_up = netmod->is_connected = true;
    LIST_INSERT_HEAD(&connected, netmod, link);
    gda_mpi_stop_threads = disconnect_all;
    connector = getpid();
    pthread_mutex_unlock(&list_lock);
    return GDA_OK;
}

static bool close_mpi(void *self)
{
    struct netmod *netmod = self;
    bool is_clean;

    pthread_mutex_lock(&list_lock);
    if (netmod->is_connected)
        disconnect(netmod);
    pthread_mutex_unlock(&list_lock);
    is_clean = !netmod->has_abandoned;
    free(netmod);
    return is_clean;
}

/* Each of these queries is an extension, which only some builds of MPI have. */
static bool says_yes(const char *query)
{
    int (*ask)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, query);

    return ask && ask() == 1;
}

static bool reaches(void *self, gda_device_kind kind)
{
    (void)self;
    if (kind == GDA_DEVICE_CUDA)
        return says_yes("MPIX_Query_cuda_support");
    if (kind == GDA_DEVICE_HIP)
        return says_yes("MPIX_Query_rocm_support") || says_yes("MPIX_Query_hip_support");
    return true;
}

static gda_status start(struct netmod *netmod, struct gda_transfer *transfer, bool receives)
{
    int pe = transfer->pe == GDA_ANY_PE ? MPI_ANY_SOURCE : transfer->pe;
    int bytes = (int)transfer->bytes, tag = (int)transfer->lane, error = MPI_ERR_COMM;
    MPI_Request *request;
    bool has_room;

    pthread_mutex_lock(&netmod->lock);
    request = &netmod->requests[netmod->count];
    has_room = netmod->is_up && netmod->count < GDA_MAX_TRANSFERS;
    if (has_room && receives)
        error = MPI_Irecv(transfer->data, bytes, MPI_BYTE, pe, tag, netmod->communicator, request);
    else if (has_room)
        error = MPI_Isend(transfer->data, bytes, MPI_BYTE, pe, tag, netmod->communicator, request);
    if (error == MPI_SUCCESS) {
        netmod->jobs[netmod->count].transfer = transfer;
        netmod->jobs[netmod->count++].receives = receives;
    }
    pthread_mutex_unlock(&netmod->lock);
    return error == MPI_SUCCESS ? GDA_OK : GDA_ERR_PEER;
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): poll_mpi completes the requests */
static gda_status send_mpi(void *self, struct gda_transfer *transfer)
{
    return start(self, transfer, false);
}

static gda_status receive_mpi(void *self, struct gda_transfer *transfer)
{
    return start(self, transfer, true);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static unsigned poll_mpi(void *self, struct gda_transfer *finished[GDA_MAX_TRANSFERS])
{
    struct netmod *netmod = self;
    int positions[GDA_MAX_TRANSFERS], count = 0, kept = 0, error = MPI_SUCCESS;
    MPI_Status statuses[GDA_MAX_TRANSFERS];

    pthread_mutex_lock(&netmod->lock);
    if (netmod->count)
        error = MPI_Testsome(netmod->count, netmod->requests, &count, positions, statuses);
    for (int i = 0; i < count; i++) {
        finished[i] = netmod->jobs[positions[i]].transfer;
        finished[i]->failed = error != MPI_SUCCESS && statuses[i].MPI_ERROR != MPI_SUCCESS;
        netmod->jobs[positions[i]].transfer = NULL;
    }
    if (count > 0) {
        for (int i = 0; i < netmod->count; i++) {
            netmod->requests[kept] = netmod->requests[i];
            netmod->jobs[kept] = netmod->jobs[i];
            kept += netmod->jobs[i].transfer != NULL;
        }
        netmod->count = kept;
    }
    pthread_mutex_unlock(&netmod->lock);
    return count > 0 ? (unsigned)count : 0;
}

GDA_PLUGIN_EXPORT const struct gda_netmod_ops gda_netmod = {
    .abi = GDA_DEVICE_ABI,
    .open = open_mpi,
    .connect = connect_mpi,
    .close = close_mpi,
    .reaches = reaches,
    .send = send_mpi,
    .receive = receive_mpi,
    .poll = poll_mpi,
};
