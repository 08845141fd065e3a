#include "library.h"

#include <dlfcn.h>

#define PREFIX "bnxt_re_dv_"
#define REMEDY "Install Broadcom's bnxt_re driver and libbnxt_re, release 235 or later"

/*
 * The functions take the driver's private view of a context, so they must come from the very
 * library that opened it, which a search by file name could miss. A process can also bring its own.
 */
static void *library_of(const struct gda_nic *nic, const char **name)
{
    void *inside = dlsym(RTLD_DEFAULT, PREFIX "create_qp");
    Dl_info found;

    if (!inside)
        memcpy(&inside, &nic->context->ops.post_send, sizeof(inside));
    if (!dladdr(inside, &found))
        return NULL;
    *name = found.dli_fname;
    return dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD);
}

#define RESOLVE(result, function, parameters)                                                      \
    if (!(*(void **)&library->function = dlsym(handle, PREFIX #function)))                         \
        missing = PREFIX #function;

gda_status bnxt_find_library(const struct gda_nic *nic, struct bnxt_library *library)
{
    const char *name = "its library", *missing = NULL;
    void *handle = library_of(nic, &name);

    *library = (struct bnxt_library){0};
    if (handle) {
        BNXT_FUNCTIONS(RESOLVE)
        dlclose(handle); /* whoever loaded it keeps it */
    }
    if (!library->create_qp)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "%s is driven by %s, which has no bnxt_re_dv interface. " REMEDY,
                        gda_nic_name(nic), name);
    /* Another variant has the same names and other structures, but no qp_mem_alloc. */
    if (missing)
        return gda_fail(
            GDA_ERR_UNSUPPORTED,
            "%s has an unknown variant of the bnxt_re_dv interface, without %s. " REMEDY, name,
            missing);
    return GDA_OK;
}
