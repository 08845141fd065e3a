/* ipc's part of <gdashmem/regions.h>, for its table. `self` is the struct gda_provider_env. */
#ifndef PROVIDERS_IPC_REGIONS_H
#define PROVIDERS_IPC_REGIONS_H

#include <gdashmem/provider.h>

gda_status gda_ipc_export_region(void *self, const struct gda_memory *memory,
                                 struct gda_exchange_blob *blob);
gda_status gda_ipc_import_region(void *self, int pe, const struct gda_memory *memory,
                                 const struct gda_exchange_blob *blob, struct gda_import *import);
void gda_ipc_release_import(void *self, void *handle);

#endif
