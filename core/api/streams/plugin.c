/* The plug-in's table, and each runtime's way to a variable in a loaded module. */
#include "streams.h"

#if defined(GDA_PLUGIN_HIP)
#include <hip/hip_runtime_api.h>

static bool find_global(void *module, const char *name, void **address, size_t *bytes)
{
    return hipModuleGetGlobal(address, bytes, module, name) == hipSuccess;
}
#elif defined(GDA_PLUGIN_CUDA)
#include <dlfcn.h>

/* Modules belong to the driver, which the runtime has loaded and which is not linked. */
static bool find_global(void *module, const char *name, void **address, size_t *bytes)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    int (*get_global)(void **, size_t *, void *, const char *);
    bool found;

    if (!driver)
        return false;
    *(void **)&get_global = dlsym(driver, "cuModuleGetGlobal_v2");
    found = get_global && get_global(address, bytes, module, name) == 0;
    dlclose(driver);
    return found;
}
#else
#define find_global NULL
#endif

GDA_PLUGIN_EXPORT const struct gda_stream_plugin gda_stream_plugin = {
    GDA_DEVICE_ABI, gda_stream_kernel, find_global};
