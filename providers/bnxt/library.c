#include "library.h"

#include "../common/vendor.h"

#include <dlfcn.h>

#define PREFIX "bnxt_re_dv_"
#define REMEDY "Install Broadcom's bnxt_re driver and libbnxt_re, release 235 or later"

#define RESOLVE(result, function, parameters)                                                      \
    if (!(*(void **)&library->function = dlsym(handle, PREFIX #function)))                         \
        missing = PREFIX #function;

gda_status bnxt_find_library(const struct gda_nic *nic, struct bnxt_library *library)
{
    const char *name = "its library", *missing = NULL;
    void *handle = gda_nic_vendor_library(nic, PREFIX "create_qp", &name);

    *library = (struct bnxt_library){0};
    if (handle) {
        BNXT_FUNCTIONS(RESOLVE)
        *(void **)&library->qp_get_mem_info = dlsym(handle, PREFIX "qp_get_mem_info");
        dlclose(handle); /* this drops only our reference */
    }
    if (!library->create_qp)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "%s is driven by %s, which has no bnxt_re_dv interface. " REMEDY,
                        gda_nic_name(nic), name);
    /* The proposal for rdma-core has the same names with other structures, but no helpers. */
    if (missing)
        return gda_fail(
            GDA_ERR_UNSUPPORTED,
            "%s has an unknown variant of the bnxt_re_dv interface, without %s. " REMEDY, name,
            missing);
    return GDA_OK;
}
