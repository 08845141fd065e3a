#include "library.h"

#include <dlfcn.h>
#include <stdio.h>

#define PREFIX "ionic_dv_"

struct search {
    void *handle;
    char missing[256];
};

static void *find(struct search *search, const char *name)
{
    void *function = search->handle ? dlsym(search->handle, name) : NULL;
    size_t used = strlen(search->missing);

    if (!function)
        snprintf(search->missing + used, sizeof(search->missing) - used, "%s%s", used ? ", " : "",
                 name);
    return function;
}

#define RESOLVE(result, function, parameters)                                                      \
    *(void **)&library->function = find(&search, PREFIX #function);

gda_status ionic_find_library(const struct gda_nic *nic, struct ionic_library *library)
{
    const char *path = "a library";
    struct search search = {.handle = gda_nic_vendor_library(nic, PREFIX "pd_set_sqcmb", &path)};

    IONIC_FUNCTIONS(RESOLVE)
    if (search.handle)
        dlclose(search.handle); /* this drops only our reference */
    if (!*search.missing)
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "%s is driven by %s, which lacks %s. Install the libionic of AMD's AI NIC "
                    "software, release " IONIC_OLDEST_RELEASE " or later, in place of rdma-core's",
                    gda_nic_name(nic), path, search.missing);
}
