/* The settings that name NICs. An entry is NAME or NAME:PORT. */
#ifndef PROVIDERS_COMMON_HCA_LIST_H
#define PROVIDERS_COMMON_HCA_LIST_H

#include "nic.h"

/* The first that is set of USE_IB_HCA, this PE's group in GDA_NET_FORCE_MERGE, and HCA_LIST. */
struct gda_hca_list {
    const char *setting; /* its name, after ROCSHMEM_ */
    GDA_SETTING_TEXT text;
    bool is_ordered; /* its order counts, and distance does not */
};

struct gda_hca_list gda_hca_list_of(const struct gda_provider_env *env);

/* Which entry allows a port, counted from 1; 0 if it is not allowed. Port 0 stands for any. */
unsigned gda_hca_position(const struct gda_hca_list *list, const char *name, unsigned port);

/* Warns, once for each host or each group, of entries that name none of the host's devices. */
void gda_hca_warn_of_misses(const struct gda_hca_list *list, const struct gda_nic *nic,
                            struct ibv_device **devices);

#endif
