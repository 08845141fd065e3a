/* ROCSHMEM_USE_IB_HCA, or else ROCSHMEM_HCA_LIST. An entry is NAME or NAME:PORT. */
#ifndef PROVIDERS_COMMON_HCA_LIST_H
#define PROVIDERS_COMMON_HCA_LIST_H

#include "nic.h"

/* Whether the settings allow this port. Port 0 asks whether they may allow any of the device's. */
bool gda_hca_is_wanted(const struct gda_settings *settings, const char *name, unsigned port);

/* One PE of each host warns, once, of each entry that names none of the host's devices. */
void gda_hca_warn_of_misses(const struct gda_nic *nic, struct ibv_device **devices);

#endif
