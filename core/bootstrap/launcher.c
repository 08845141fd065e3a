#include "launcher.h"

#include "bootstrap/launchers/launchers.h"
#include "pmi.h"
#include "util/log.h"
#include "util/settings.h"
#include <gdashmem/provider.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* What the id in a gda_init_attr holds. Only gda_attr_from_mpi fills in more than `job`. */
struct full_id {
    struct gda_job_id job;
    uint64_t launcher, communicator;
};

GDA_STATIC_ASSERT(sizeof(struct full_id) <= sizeof(gda_unique_id), "the id is too large");

enum {
    TURN_SECONDS = 2, /* Open MPI ends the other ranks a second after one has failed */
};

enum launcher {
    NO_LAUNCHER,
    OPEN_MPI,
    MPICH,
    PMIX,
};

static const struct {
    const char *kind, *name;           /* of the plug-in */
    const char *rank_name, *size_name; /* in the environment */
} launchers[] = {
    [OPEN_MPI] = {"mpi", "openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    [MPICH] = {"mpi", "mpich", "PMI_RANK", "PMI_SIZE"},
    [PMIX] = {"launcher", "pmix", "PMIX_RANK", NULL},
};

static bool read_number(const char *name, int *number)
{
    const char *text = getenv(name);
    char *end;
    long value = text ? strtol(text, &end, 10) : -1;

    *number = (int)value;
    return value >= 0 && value <= GDA_MAX_PES && end != text && !*end;
}

static bool read_job_id(struct gda_job_id *job)
{
    const char *text = getenv(GDA_ENV_JOB_ID);

    if (!text || strlen(text) != 2 * sizeof(*job) || text[strspn(text, "0123456789abcdef")])
        return false;
    for (size_t i = 0; i < sizeof(*job); i++) {
        char digits[3] = {text[2 * i], text[2 * i + 1], '\0'};

        ((uint8_t *)job)[i] = (uint8_t)strtoul(digits, NULL, 16);
    }
    return true;
}

#define HASH_SEED UINT64_C(0xcbf29ce484222325)

/* FNV-1a. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

/* Equal for processes on one kernel, under one host name, that share the namespace. */
static uint64_t hash_place(const char *namespace)
{
    char boot[64] = "", name[256] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    struct stat identity = {0};

    if (file) {
        if (!fgets(boot, sizeof(boot), file))
            *boot = '\0';
        fclose(file);
    }
    gethostname(name, sizeof(name) - 1);
    stat(namespace, &identity);
    return hash_text(hash_text(HASH_SEED, boot), name) ^ identity.st_ino;
}

/* Containers on one kernel count as separate hosts unless they share the PID namespace. */
uint64_t gda_host_id(const struct gda_settings *settings)
{
    return *settings->host_id ? hash_text(HASH_SEED, settings->host_id)
                              : hash_place("/proc/self/ns/pid");
}

/* The MPI that the program has loaded. Every ABI but Open MPI's is taken for MPICH's. */
static enum launcher linked_mpi(void)
{
    if (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world"))
        return OPEN_MPI;
    return dlsym(RTLD_DEFAULT, "PMPI_Initialized") ? MPICH : NO_LAUNCHER;
}

static enum launcher launcher_in_environment(void)
{
    for (enum launcher id = OPEN_MPI; id <= PMIX; id++)
        if (getenv(launchers[id].rank_name))
            return id;
    return NO_LAUNCHER;
}

bool gda_is_under_other_launcher(void)
{
    return !gda_is_forked_child() && !getenv(GDA_ENV_JOB_ID) && launcher_in_environment();
}

void gda_launcher_await_turn(void)
{
    int rank;

    if (gda_is_under_other_launcher() &&
        read_number(launchers[launcher_in_environment()].rank_name, &rank) && rank > 0)
        for (unsigned left = TURN_SECONDS; left;)
            left = sleep(left);
}

void gda_launcher_give_up(void)
{
    if (gda_is_under_other_launcher() && !gda_launcher_has_started())
        gda_pmi_abort();
}

static enum launcher find_launcher(void)
{
    return linked_mpi() ? linked_mpi() : launcher_in_environment();
}

static gda_status load(enum launcher id, const struct gda_launcher_ops **ops)
{
    return gda_plugin_load(launchers[id].kind, launchers[id].name, "gda_launcher",
                           (const void **)ops);
}

/* An MPI that does not understand its launcher makes each process a job of one. */
static gda_status check_size(int size)
{
    enum launcher id = launcher_in_environment();
    const char *name =
        id && launchers[id].size_name ? launchers[id].size_name : "SLURM_STEP_NUM_TASKS";
    int started;

    if (size > 1 || !read_number(name, &started) || started <= 1)
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "%s is %d, but this process cannot find the others. Use the mpirun of the MPI "
                    "that the program links, or srun --mpi=pmix",
                    name, started);
}

static gda_status make_id(bool one_host, gda_unique_id *id)
{
    union gda_endpoint endpoint = gda_loopback_endpoint();
    struct gda_settings settings;
    gda_status status = gda_settings_load(&settings);

    if (status == GDA_OK && (!one_host || *settings.bootstrap_interface))
        status = gda_find_own_endpoint(&settings, &endpoint);
    return status == GDA_OK ? gda_rendezvous_start(endpoint, id, NULL) : status;
}

static gda_status refuse_child(void)
{
    return gda_fail(GDA_ERR_INVALID, "a forked child of a PE cannot take its parent's place in the "
                                     "job. Call init in the parent only, or init by unique id");
}

/* The launcher carries only rank 0's unique id. The mesh does the rest. */
static gda_status attr_from(enum launcher id, const void *communicator, struct gda_init_attr *attr)
{
    struct {
        gda_unique_id id;
        gda_status status;
        char message[GDA_MESSAGE_BYTES];
    } root = {0};
    const struct gda_launcher_ops *ops;
    struct gda_ranks ranks = {0};
    static bool program_has_mpi;
    struct full_id full;
    gda_status status;
    bool one_host;

    /* Once it has started, Open MPI is visible as if the program had loaded it. */
    program_has_mpi |= communicator || (!gda_launcher_has_started() && linked_mpi());
    ranks.is_private = !program_has_mpi;
    if (gda_is_forked_child())
        return refuse_child();
    status = load(id, &ops);
    if (status == GDA_OK)
        status = gda_launcher_start(ops, communicator, &ranks);
    if (status == GDA_OK && !communicator)
        status = check_size(ranks.size);
    if (status == GDA_OK)
        status = ops->is_on_one_host(&ranks, hash_place("/proc/self/ns/net"), &one_host);
    if (status != GDA_OK)
        return status;
    if (ranks.rank == 0 && (root.status = make_id(one_host, &root.id)) != GDA_OK)
        snprintf(root.message, sizeof(root.message), "%s", gda_last_error());
    status = ops->broadcast(&ranks, &root, sizeof(root));
    if (status != GDA_OK)
        return status;
    if (root.status != GDA_OK)
        return gda_fail(root.status, "on PE 0, %s", root.message);

    memcpy(&full, &root.id, sizeof(full));
    full.launcher = id;
    full.communicator = ranks.communicator;
    *attr = (struct gda_init_attr){.my_pe = ranks.rank, .n_pes = ranks.size};
    memcpy(&attr->id, &full, sizeof(full));
    return GDA_OK;
}

gda_status gda_attr_from_mpi(const void *communicator, struct gda_init_attr *attr)
{
    enum launcher id = find_launcher();

    if (id != OPEN_MPI && id != MPICH)
        return gda_fail(GDA_ERR_INVALID,
                        "init was asked to use MPI, but the program has not loaded "
                        "it. Link the program with MPI, or init by unique id");
    return attr_from(id, communicator, attr);
}

static gda_status read_own_launcher(struct gda_membership *member)
{
    if (read_number(GDA_ENV_PE, &member->my_pe) && read_number(GDA_ENV_N_PES, &member->n_pes) &&
        read_job_id(&member->job))
        return GDA_OK;
    return gda_fail(GDA_ERR_INVALID, GDA_ENV_JOB_ID ", " GDA_ENV_PE " or " GDA_ENV_N_PES
                                                    " is damaged. Leave them to gdashmem-run");
}

gda_status gda_launcher_rank(int *my_pe, int *n_pes)
{
    enum launcher id = launcher_in_environment();
    struct gda_membership member = {.n_pes = 1};
    struct gda_ranks ranks = {.size = 1};
    const struct gda_launcher_ops *ops;
    gda_status status = GDA_OK;

    if (getenv(GDA_ENV_JOB_ID)) {
        status = read_own_launcher(&member);
        ranks = (struct gda_ranks){member.my_pe, member.n_pes, 0, false};
    } else if (linked_mpi() && load(linked_mpi(), &ops) == GDA_OK && ops->is_running()) {
        status = ops->start(NULL, &ranks);
    } else if (id == PMIX) {
        status = load(id, &ops);
        if (status == GDA_OK)
            status = ops->start(NULL, &ranks);
    } else if (id && (!read_number(launchers[id].rank_name, &ranks.rank) ||
                      !read_number(launchers[id].size_name, &ranks.size))) {
        status = gda_fail(GDA_ERR_INVALID, "%s or %s is damaged. Leave them to the launcher",
                          launchers[id].rank_name, launchers[id].size_name);
    }
    *my_pe = ranks.rank;
    *n_pes = ranks.size;
    return status;
}

static void read_attr(const struct gda_init_attr *attr, struct gda_membership *member)
{
    struct full_id full;

    memcpy(&full, &attr->id, sizeof(full));
    member->my_pe = attr->my_pe;
    member->n_pes = attr->n_pes;
    member->job = full.job;
    if (full.launcher == OPEN_MPI || full.launcher == MPICH)
        member->mpi =
            (struct gda_mpi_group){launchers[full.launcher].name, full.communicator, NULL};
}

gda_status gda_find_membership(const struct gda_init_attr *attr, struct gda_membership *member)
{
    struct gda_init_attr launched = {0};
    gda_status status = GDA_OK;

    *member = (struct gda_membership){.n_pes = 1};
    if (attr)
        read_attr(attr, member);
    else if (gda_is_forked_child())
        status = refuse_child();
    else if (getenv(GDA_ENV_JOB_ID))
        status = read_own_launcher(member);
    else if (!find_launcher())
        return check_size(1);
    else if ((status = attr_from(find_launcher(), NULL, &launched)) == GDA_OK)
        read_attr(&launched, member);
    if (status != GDA_OK)
        return status;
    member->mpi.linked_abi = launchers[linked_mpi()].name;
    if (member->my_pe < 0 || member->my_pe >= member->n_pes || member->n_pes > GDA_MAX_PES)
        return gda_fail(GDA_ERR_INVALID,
                        "this process cannot be PE %d of %d. Number PEs from 0, up to %d of them",
                        member->my_pe, member->n_pes, GDA_MAX_PES);
    if (member->job.magic != GDA_ID_MAGIC)
        return gda_fail(GDA_ERR_INVALID, "the unique id is not one that gdashmem made. Get it on "
                                         "one PE, and copy all 128 bytes to the others");
    return GDA_OK;
}

gda_status gda_get_unique_id(gda_unique_id *id)
{
    if (!id)
        return gda_fail(GDA_ERR_INVALID, "there is nowhere to put the unique id. Pass a pointer");
    return make_id(false, id);
}
