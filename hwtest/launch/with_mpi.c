/* Programs that use MPI themselves. It is compiled for each ABI, and the argument picks one. */
#include "one_case.h"

#include <mpi.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_uint proxy_polls;

__attribute__((visibility("default"))) int MPI_Testsome(int count, MPI_Request *requests, int *done,
                                                        int *positions, MPI_Status *statuses)
{
    proxy_polls++;
    return PMPI_Testsome(count, requests, done, positions, statuses);
}

static int report_on_proxy(MPI_Comm self, int keyval, void *attribute, void *unused)
{
    unsigned before = proxy_polls;

    (void)self, (void)keyval, (void)attribute, (void)unused;
    usleep(50 * 1000);
    dprintf(STDOUT_FILENO, "MPI ends, and the proxy %s\n",
            !before                 ? "never ran"
            : proxy_polls == before ? "has stopped"
                                    : "runs");
    return MPI_SUCCESS;
}

/* MPI_Finalize deletes the latest attribute first, so this one precedes the library's. */
static void init_and_watch_the_end(void)
{
    int keyval;

    rocshmem_init();
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, report_on_proxy, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
}

static void start_mpi(int level)
{
    int provided;

    MPI_Init_thread(NULL, NULL, level, &provided);
    REQUIRE(provided, level);
}

/* The targets sit in a call of MPI until rank 0 is done with them. */
static void visit_all(MPI_Comm communicator)
{
    uint64_t *word = allocate(sizeof(*word));
    int size;

    MPI_Comm_rank(communicator, &job.me);
    MPI_Comm_size(communicator, &size);
    REQUIRE(rocshmem_my_pe(), job.me);
    REQUIRE(rocshmem_n_pes(), size);
    REQUIRE(strcmp(gda_provider_name(rocshmem_gda_world(), 0), "ro"), 0);
    for (int pe = 0; pe < size && job.me == 0; pe++)
        REQUIRE(rocshmem_uint64_atomic_swap(word, stamp(pe, 0), pe), 0);
    MPI_Barrier(communicator);
    REQUIRE(*word, stamp(job.me, 0));
    rocshmem_free(word);
}

static void init_from(MPI_Comm communicator)
{
    rocshmem_init_attr_t attr = {.mpi_comm = &communicator};

    REQUIRE(rocshmem_init_attr(ROCSHMEM_INIT_WITH_MPI_COMM, &attr), ROCSHMEM_SUCCESS);
}

static void init_by_unique_id(MPI_Comm communicator)
{
    rocshmem_init_attr_t attr;
    rocshmem_uniqueid_t id;
    int rank, size;

    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &size);
    if (rank == 0)
        REQUIRE(rocshmem_get_uniqueid(&id), ROCSHMEM_SUCCESS);
    MPI_Bcast(&id, sizeof(id), MPI_BYTE, 0, communicator);
    REQUIRE(rocshmem_set_attr_uniqueid_args(rank, size, &id, &attr), ROCSHMEM_SUCCESS);
    REQUIRE(rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attr), ROCSHMEM_SUCCESS);
}

static void never_starts_mpi(void)
{
    for (int time = 0; time < 2; time++) {
        rocshmem_init();
        visit_all(MPI_COMM_WORLD);
        rocshmem_finalize();
    }
}

/* All ranks but 1, in reverse order. The communicator that init was given is freed at once. */
static void start_subset(void (*init)(MPI_Comm))
{
    MPI_Comm part, copy;
    int rank, finalized;

    start_mpi(MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank == 1 ? MPI_UNDEFINED : 0, -rank, &part);
    if (part != MPI_COMM_NULL) {
        MPI_Comm_dup(part, &copy);
        init(copy);
        MPI_Comm_free(&copy);
        visit_all(part);
        rocshmem_finalize();
        MPI_Comm_free(&part);
    }
    MPI_Finalized(&finalized);
    REQUIRE(finalized, false);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

static void subset(void)
{
    start_subset(init_from);
}

static void subset_by_unique_id(void)
{
    start_subset(init_by_unique_id);
    printf("the proxy %s MPI\n", proxy_polls ? "used" : "did not use");
}

/* Under gdashmem-run, each process is an MPI job of its own. */
static void separate_mpi_jobs(void)
{
    start_mpi(MPI_THREAD_MULTIPLE);
    rocshmem_init();
}

static void ends_only_mpi(void)
{
    init_and_watch_the_end();
    visit_all(MPI_COMM_WORLD);
    MPI_Finalize();
}

static void ends_mpi_first(void)
{
    ends_only_mpi();
    rocshmem_finalize();
}

static void leaves_mpi_to_a_global_exit(void)
{
    init_and_watch_the_end();
    visit_all(MPI_COMM_WORLD);
    rocshmem_global_exit(0);
}

static void single_threaded(void)
{
    start_mpi(MPI_THREAD_SINGLE);
    rocshmem_init();
    visit_all(MPI_COMM_WORLD);
    rocshmem_finalize();
    MPI_Finalize();
}

static void exits_with_0(void)
{
    start_mpi(MPI_THREAD_MULTIPLE);
    rocshmem_init();
    if (rocshmem_my_pe() == 0)
        gda_global_exit(gda_world_ctx(rocshmem_gda_world()), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(rocshmem_my_pe(), -1);
}

/* As a static object's destructor would, after the handler that init registers. */
static void finalizes_at_exit(void)
{
    REQUIRE(atexit(rocshmem_finalize), 0);
    rocshmem_init();
    visit_all(MPI_COMM_WORLD);
}

static void null_communicator(void)
{
    start_mpi(MPI_THREAD_MULTIPLE);
    init_from(MPI_COMM_NULL);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(never_starts_mpi),
        CASE(subset),
        CASE(subset_by_unique_id),
        CASE(separate_mpi_jobs),
        CASE(ends_mpi_first),
        CASE(single_threaded),
        CASE(null_communicator),
        CASE(exits_with_0),
        CASE(finalizes_at_exit),
        CASE(ends_only_mpi),
        CASE(leaves_mpi_to_a_global_exit),
    };

    return RUN_ONE_CASE(cases);
}
