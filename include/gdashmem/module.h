/*
 * Makes a translation unit known to the library: what it was compiled for and against, and where
 * its own copy of the default context lives. That copy is why kernels need no relocatable device
 * code.
 *
 * Define GDA_MODULE in code that is loaded as a GPU module, to give the copy a fixed symbol name.
 * Code that NVRTC or hipRTC compiles always has that name.
 */
#ifndef GDASHMEM_MODULE_H
#define GDASHMEM_MODULE_H

#include <gdashmem/internal/base/state.h>
#include <gdashmem/provider_ids.h>

/* The first two fields keep their place in every version. */
struct gda_module {
    unsigned abi;
    const char *version;
    const char *file;
    int only_provider;
    gda_device_kind device;
    void *(*find_ctx)(void); /* null without GPU code */

    /* The library's. */
    struct gda_module *next;
    bool has_kernels, filled;
};

/* What a GPU module was compiled against. It has no constructor, so the library reads this. */
struct gda_module_stamp {
    unsigned abi;
    int only_provider;
};

GDA_EXPORT void gda_module_register(struct gda_module *module);
GDA_EXPORT void gda_module_unregister(struct gda_module *module);

/* Gives the default context to libraries with kernels that were loaded since init. */
GDA_EXPORT gda_status gda_sync_modules(void);

#if GDA_GPU_COMPILER && (GDA_RTC || defined(GDA_MODULE))
extern "C" {
__constant__ __attribute__((used)) GDA_VISIBLE gda_ctx gda_module_ctx;
__constant__ __attribute__((used)) GDA_VISIBLE struct gda_module_stamp gda_module_stamp = {
    GDA_DEVICE_ABI, GDA_ONLY_PROVIDER_ID};
}
#elif GDA_GPU_COMPILER
static __constant__ gda_ctx gda_module_ctx;
#endif

#if !GDA_RTC

#if GDA_GPU_COMPILER
/* The GPU runtime does not know the symbol yet when constructors run, so this is called later. */
static void *gda_module_find_ctx(void)
{
    void *address = NULL;

    if (GDA_RUNTIME(GetSymbolAddress)(&address, gda_module_ctx) == GDA_RUNTIME(Success))
        return address;
    (void)GDA_RUNTIME(GetLastError)();
    return NULL;
}

#define GDA_MODULE_FIND_CTX gda_module_find_ctx
#else
#define GDA_MODULE_FIND_CTX NULL
#endif

static __attribute__((unused)) struct gda_module gda_this_module = {
    GDA_DEVICE_ABI,
    GDA_VERSION,
    __BASE_FILE__,
    GDA_ONLY_PROVIDER_ID,
    GDA_COMPILED_FOR,
    GDA_MODULE_FIND_CTX,
    NULL,
    GDA_GPU_COMPILER,
    false,
};

/* The library's own kernels are handed their context. */
#ifndef GDA_UNLISTED_MODULE
__attribute__((constructor)) static void gda_module_load(void)
{
    gda_module_register(&gda_this_module);
}

__attribute__((destructor)) static void gda_module_unload(void)
{
    gda_module_unregister(&gda_this_module);
}
#endif

#endif /* !GDA_RTC */

#endif
