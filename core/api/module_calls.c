/* Calls on GPU modules that a program has loaded itself. */
#include "default_world.h"
#include "stream_calls.h"
#include "world/registry.h"
#include "world/transports.h"

#include <rocshmem/rocshmem.h>

/* Finds the module's copy of the default context. On the cpu device it has none. */
static gda_status check_module(gda_world *world, void *module, void **copy)
{
    const struct gda_stream_plugin *plugin;
    gda_status status = gda_find_stream_plugin(world, &plugin);
    const struct gda_device *device = world->env.device;
    struct gda_module_stamp stamp = {0};
    void *stamp_at;
    size_t bytes;

    *copy = NULL;
    if (status != GDA_OK || (module && !plugin->find_global))
        return status;
    if (!module || !plugin->find_global(module, "gda_module_ctx", copy, &bytes))
        return gda_fail(GDA_ERR_INVALID,
                        "the module is null, or has no place for the default context. "
                        "Compile it with -DGDA_MODULE");
    /* Without a stamp it is older than this library, and ABI 0 says so. */
    if (plugin->find_global(module, "gda_module_stamp", &stamp_at, &bytes))
        status = device->copy(device, &stamp, stamp_at, sizeof(stamp));
    return status == GDA_OK ? gda_modules_check_stamp(stamp, gda_providers_in_use(world)) : status;
}

gda_status gda_check_module(gda_world *world, void *module)
{
    void *copy;

    GDA_LOG_CALL("gda_check_module(%p)", module);
    if (gda_check_world(world, "gda_check_module") != GDA_OK)
        return GDA_ERR_INVALID;
    return check_module(world, module, &copy);
}

static gda_status init_module(gda_world *world, void *module, gda_stream stream)
{
    void *copy;
    gda_status status = check_module(world, module, &copy);

    if (status != GDA_OK || !copy)
        return status;
    return world->env.device->memcpy_async(copy, gda_world_ctx(world), sizeof(gda_ctx), stream);
}

int rocshmem_hipmodule_init(void *module, gda_stream stream)
{
    if (init_module(gda_require_default_world("rocshmem_hipmodule_init"), module, stream) == GDA_OK)
        return ROCSHMEM_SUCCESS;
    gda_log(GDA_LOG_WARN, "%s", gda_last_error());
    return ROCSHMEM_ERROR;
}
