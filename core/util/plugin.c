#include <gdashmem/provider.h>

#include "resources.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char library_path[PATH_MAX];
static const char *library_directory = ".";

/*
 * At load time, because the path may be relative and the program may change directory. It runs
 * before the library's other constructors, which may load plug-ins.
 */
__attribute__((constructor(101))) static void find_library(void)
{
    Dl_info self;

    if (dladdr(library_path, &self) && realpath(self.dli_fname, library_path))
        library_directory = dirname(library_path);
}

/* dlopen gives no errno, only a text. */
static const char *remedy_for(const char *why)
{
    int error = strstr(why, strerror(EMFILE)) ? EMFILE : strstr(why, "failed to map") ? ENOMEM : 0;

    return gda_limit_remedy(error, "Install the library that it needs");
}

gda_status gda_plugin_load(const char *kind, const char *name, const char *symbol,
                           const void **table)
{
    char path[PATH_MAX + 64];
    void *plugin;

    snprintf(path, sizeof(path), "%s/gdashmem/%s-%s.so", library_directory, kind, name);
    if (access(path, F_OK) != 0)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "this build has no %s %s (%s is missing). Install its development "
                        "packages and build gdashmem again",
                        name, kind, path);
    gda_reserve_standard_descriptors(); /* a driver keeps its device files open */
    plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!plugin) {
        char why[PATH_MAX];

        snprintf(why, sizeof(why), "%s", dlerror());
        return gda_fail(GDA_ERR_UNSUPPORTED, "the %s %s cannot be loaded (%s). %s", name, kind, why,
                        remedy_for(why));
    }
    *table = dlsym(plugin, symbol);
    if (!*table || *(const unsigned *)*table != GDA_DEVICE_ABI)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "%s belongs to another build of gdashmem. Install gdashmem again", path);
    return GDA_OK;
}
