/* The routines of rocSHMEM's API that only the host calls. */
#include "default_world.h"
#include "settings.h"

#include <rocshmem/rocshmem.h>

/* Inits nest, as in OpenSHMEM: the world lasts until the matching finalize. */
static unsigned init_depth;

static int to_result(gda_status status)
{
    if (status == GDA_OK)
        return ROCSHMEM_SUCCESS;
    gda_log(GDA_LOG_WARN, "%s", gda_last_error());
    return ROCSHMEM_ERROR;
}

static gda_status init(const struct gda_init_attr *attr)
{
    gda_status status = init_depth ? GDA_OK : gda_default_world_open(attr);

    init_depth += status == GDA_OK;
    return status;
}

void rocshmem_init(void)
{
    if (init(NULL) != GDA_OK)
        gda_die(gda_last_error());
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

    if (!attr || flags != ROCSHMEM_INIT_WITH_UNIQUEID)
        return to_result(gda_fail(GDA_ERR_INVALID,
                                  "rocshmem_init_attr has no attr, or unknown flags. Use "
                                  "ROCSHMEM_INIT_WITH_UNIQUEID"));
    status = init(&(struct gda_init_attr){attr->rank, attr->nranks, attr->uid});
    if (status == GDA_OK)
        return ROCSHMEM_SUCCESS;

    /* Programs seldom check this result, so it follows the policy like any other call. */
    snprintf(why, sizeof(why), "%s", gda_last_error());
    gda_settings_load(&settings);
    if (settings.on_error == GDA_ON_ERROR_EXIT)
        gda_die(why);
    return to_result(gda_fail(status, "%s", why));
}

void rocshmem_finalize(void)
{
    if (init_depth == 1)
        to_result(gda_default_world_close());
    init_depth -= init_depth > 0;
}

gda_world *rocshmem_gda_world(void)
{
    return gda_default_world;
}

void *rocshmem_align(size_t alignment, size_t bytes)
{
    gda_world *world = gda_require_default_world("allocation");
    void *block;
    gda_status status = gda_aligned_alloc(world, alignment, bytes, &block);

    /* Every PE gets these two alike, and a null block says it all to the program. */
    if (status != GDA_ERR_NO_MEMORY && status != GDA_ERR_MISALIGNED)
        gda_shmem_escalate_last_error(world, status);
    else if (world->env.my_pe == 0)
        gda_log(GDA_LOG_WARN, "%s", gda_last_error());
    return block;
}

void *rocshmem_malloc(size_t bytes)
{
    return rocshmem_align(GDA_BLOCK_ALIGNMENT, bytes);
}

void *rocshmem_calloc(size_t count, size_t size)
{
    size_t bytes;
    void *block = rocshmem_malloc(__builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes);
    gda_status status;

    if (!block)
        return NULL;
    /* No PE may write to the block until all have cleared it. */
    status = gda_default_world->env.device->clear(gda_default_world->env.device, block, bytes);
    gda_shmem_escalate_last_error(gda_default_world,
                                  gda_mesh_agree(gda_default_world->mesh, status));
    return block;
}

void rocshmem_free(void *block)
{
    gda_world *world = gda_require_default_world("free");

    gda_shmem_escalate_last_error(world, gda_free(world, block));
}
