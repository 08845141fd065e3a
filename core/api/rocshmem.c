/* The routines of rocSHMEM's API that only the host calls. */
#include "allocation.h"
#include "bootstrap/launcher.h"
#include "default_world.h"
#include "registration.h"
#include "util/settings.h"

#include <gdashmem/stats.h>
#include <rocshmem/rocshmem.h>

/* Inits nest, as in OpenSHMEM: the world lasts until the matching finalize. */
static _Atomic unsigned init_depth; /* counts only while there is a default world */

/* For a forked child, which has no world and may still ask. */
static int last_my_pe, last_n_pes;

static int to_result(gda_status status)
{
    if (status == GDA_OK)
        return ROCSHMEM_SUCCESS;
    gda_log(GDA_LOG_WARN, "%s", gda_last_error());
    return ROCSHMEM_ERROR;
}

static gda_status open_or_nest(const struct gda_init_attr *attr)
{
    gda_status status;

    if (gda_default_world) {
        status = attr ? gda_default_world_match(attr) : GDA_OK;
        init_depth += status == GDA_OK;
        return status;
    }
    status = gda_default_world_open(attr);
    if (status == GDA_OK) {
        init_depth = 1;
        last_my_pe = gda_default_world->env.my_pe;
        last_n_pes = gda_default_world->env.n_pes;
    }
    return status;
}

/* Two libraries may init from different threads. */
static gda_status init(const struct gda_init_attr *attr)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    gda_status status;

    pthread_mutex_lock(&lock);
    status = open_or_nest(attr);
    pthread_mutex_unlock(&lock);
    return status;
}

void rocshmem_init(void)
{
    if (init(NULL) != GDA_OK)
        gda_die(gda_last_error());
}

static gda_status init_from_mpi(const void *communicator)
{
    struct gda_init_attr attr;
    gda_status status = gda_attr_from_mpi(communicator, &attr);

    return status == GDA_OK ? init(&attr) : status;
}

void rocshmem_init_comm(const void *mpi_comm)
{
    if (init_from_mpi(mpi_comm) != GDA_OK)
        gda_die(gda_last_error());
}

int rocshmem_init_thread(int requested, int *provided)
{
    (void)requested;
    rocshmem_init();
    if (provided)
        rocshmem_query_thread(provided);
    return ROCSHMEM_SUCCESS;
}

int gda_shmem_ask_launcher(bool count)
{
    int my_pe, n_pes;

    if (gda_is_forked_child() && last_n_pes)
        return count ? last_n_pes : last_my_pe;
    if (gda_launcher_rank(&my_pe, &n_pes) != GDA_OK)
        return -1;
    return count ? n_pes : my_pe;
}

int rocshmem_get_uniqueid(rocshmem_uniqueid_t *uid)
{
    return to_result(gda_get_unique_id(uid));
}

int rocshmem_set_attr_uniqueid_args(int rank, int nranks, rocshmem_uniqueid_t *uid,
                                    rocshmem_init_attr_t *attr)
{
    if (!uid || !attr)
        return to_result(gda_fail(GDA_ERR_INVALID, "rocshmem_set_attr_uniqueid_args was given a "
                                                   "null pointer. Pass an id and an attr"));
    *attr = (rocshmem_init_attr_t){.rank = rank, .nranks = nranks, .uid = *uid};
    return ROCSHMEM_SUCCESS;
}

int rocshmem_init_attr(unsigned flags, rocshmem_init_attr_t *attr)
{
    struct gda_settings settings;
    char why[GDA_MESSAGE_BYTES];
    gda_status status;

    if (!attr || flags > ROCSHMEM_INIT_WITH_UNIQUEID)
        return to_result(gda_fail(GDA_ERR_INVALID,
                                  "rocshmem_init_attr has no attr, or unknown flags. Use "
                                  "ROCSHMEM_INIT_WITH_UNIQUEID or ROCSHMEM_INIT_WITH_MPI_COMM"));
    if (flags == ROCSHMEM_INIT_WITH_MPI_COMM)
        status = init_from_mpi(attr->mpi_comm);
    else
        status = init(&(struct gda_init_attr){attr->rank, attr->nranks, attr->uid});
    if (status == GDA_OK)
        return ROCSHMEM_SUCCESS;

    if (gda_default_world)
        return to_result(status); /* the running job is unharmed */

    /* Programs seldom check this result, so it follows the policy like any other call. */
    snprintf(why, sizeof(why), "%s", gda_last_error());
    gda_settings_load(&settings);
    if (settings.on_error == GDA_ON_ERROR_EXIT)
        gda_die(why);
    return to_result(gda_fail(status, "%s", why));
}

void rocshmem_finalize(void)
{
    if (gda_default_world && !gda_is_late_release(gda_default_world) && --init_depth == 0)
        to_result(gda_default_world_close());
}

gda_world *rocshmem_gda_world(void)
{
    return gda_default_world;
}

void *rocshmem_align(size_t alignment, size_t bytes)
{
    gda_world *world = gda_require_default_world("allocation");
    void *block;

    gda_shmem_check_allocation(world, gda_aligned_alloc(world, alignment, bytes, &block));
    return block;
}

void *rocshmem_malloc(size_t bytes)
{
    return rocshmem_align(GDA_BLOCK_ALIGNMENT, bytes);
}

void *rocshmem_calloc(size_t count, size_t size)
{
    gda_world *world = gda_require_default_world("allocation");
    void *block;

    gda_shmem_check_allocation(world, gda_calloc(world, count, size, &block));
    return block;
}

void rocshmem_free(void *block)
{
    gda_world *world;

    if (gda_is_late_release(gda_default_world))
        return;
    world = gda_require_default_world("free");
    gda_shmem_escalate_last_error(world, gda_free(world, block));
}

int rocshmem_buffer_register(void *buffer, size_t bytes)
{
    return to_result(gda_register_local(gda_require_default_world("registration"), buffer, bytes));
}

int rocshmem_buffer_unregister(void *buffer)
{
    if (gda_is_late_release(gda_default_world))
        return ROCSHMEM_SUCCESS;
    return to_result(gda_unregister_local(gda_require_default_world("registration"), buffer));
}

void rocshmem_buffer_unregister_all(void)
{
    if (!gda_is_late_release(gda_default_world))
        to_result(gda_unregister_all_local(gda_require_default_world("registration")));
}

void *rocshmem_buffer_register_symmetric(void *buffer, size_t bytes)
{
    gda_world *world = gda_require_default_world("registration");

    return to_result(gda_register_symmetric(world, buffer, bytes)) ? NULL : buffer;
}

int rocshmem_buffer_unregister_symmetric(void *buffer)
{
    if (gda_is_late_release(gda_default_world))
        return ROCSHMEM_SUCCESS;
    return to_result(gda_unregister_symmetric(gda_require_default_world("registration"), buffer));
}

int rocshmem_team_split_strided(rocshmem_team_t parent, int start, int stride, int size,
                                const rocshmem_team_config_t *config, long config_mask,
                                rocshmem_team_t *team)
{
    (void)config;
    (void)config_mask;
    return gda_shmem_team_split(ROCSHMEM_CTX_DEFAULT, parent, start, stride, size, team);
}

int rocshmem_team_split_2d(rocshmem_team_t parent, int xrange,
                           const rocshmem_team_config_t *x_config, long x_mask,
                           rocshmem_team_t *x_team, const rocshmem_team_config_t *y_config,
                           long y_mask, rocshmem_team_t *y_team)
{
    (void)x_config;
    (void)x_mask;
    (void)y_config;
    (void)y_mask;
    return gda_shmem_team_split_2d(ROCSHMEM_CTX_DEFAULT, parent, xrange, x_team, y_team);
}

void rocshmem_team_destroy(rocshmem_team_t team)
{
    if (!gda_is_late_release(gda_default_world))
        gda_shmem_team_destroy(ROCSHMEM_CTX_DEFAULT, team);
}

void rocshmem_ctx_broadcastmem_active_set(rocshmem_ctx_t ctx, void *dest, const void *source,
                                          size_t bytes, int pe_root, int pe_start,
                                          int log_pe_stride, int pe_size, long *p_sync)
{
    bool sane = (unsigned)log_pe_stride < 31 && pe_start >= 0 && pe_size > 0 &&
                pe_start + (((int64_t)pe_size - 1) << log_pe_stride) < rocshmem_ctx_n_pes(ctx);
    struct gda_team_shape set = {pe_start, sane ? 1 << log_pe_stride : 1, pe_size, 0, false};
    int me = sane ? gda_rank_of_pe(set, rocshmem_ctx_my_pe(ctx)) : -1;

    if (me < 0 || gda_pe_of_rank(set, pe_root) < 0) {
        gda_shmem_escalate_last_error(
            gda_require_default_world("broadcast"),
            gda_fail(GDA_ERR_INVALID,
                     "the active set of a broadcast leaves the job, or lacks this PE "
                     "or the root. Check its start, stride and size"));
        return;
    }
    if (me != pe_root) {
        rocshmem_long_wait_until(p_sync, ROCSHMEM_CMP_NE, ROCSHMEM_SYNC_VALUE);
        rocshmem_long_p(p_sync, ROCSHMEM_SYNC_VALUE, rocshmem_my_pe());
        rocshmem_quiet();
        return;
    }
    for (int rank = 0; rank < pe_size; rank++)
        if (rank != me)
            rocshmem_ctx_putmem_signal_nbi(ctx, dest, source, bytes, (uint64_t *)p_sync, 1,
                                           ROCSHMEM_SIGNAL_SET, gda_pe_of_rank(set, rank));
    rocshmem_ctx_quiet(ctx);
}

void *rocshmem_get_device_ctx(void)
{
    return gda_world_ctx(gda_require_default_world("rocshmem_get_device_ctx"));
}

void rocshmem_dump_stats(void)
{
    gda_stats_dump(gda_require_default_world("rocshmem_dump_stats"), stdout);
}

void rocshmem_reset_stats(void)
{
    gda_stats_reset(gda_require_default_world("rocshmem_reset_stats"));
}

void rocshmem_info_get_version(int *major, int *minor)
{
    if (major)
        *major = ROCSHMEM_MAJOR_VERSION;
    if (minor)
        *minor = ROCSHMEM_MINOR_VERSION;
}

void rocshmem_info_get_name(char *name)
{
    if (name)
        snprintf(name, ROCSHMEM_MAX_NAME_LEN, "%s", ROCSHMEM_VENDOR_STRING);
}

void rocshmem_vendor_get_version_info(int *major, int *minor, int *patch)
{
    if (major)
        *major = ROCSHMEM_VENDOR_MAJOR_VERSION;
    if (minor)
        *minor = ROCSHMEM_VENDOR_MINOR_VERSION;
    if (patch)
        *patch = ROCSHMEM_VENDOR_PATCH_VERSION;
}
