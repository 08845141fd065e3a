/* Plug-ins keep GPU runtimes and network libraries out of libgdashmem's own dependencies. */
#ifndef CORE_PLUGIN_H
#define CORE_PLUGIN_H

#include <gdashmem/types.h>

/*
 * Loads gdashmem/KIND-NAME.so from beside the library, for good, and finds a table in it. A table
 * starts with its GDA_DEVICE_ABI.
 */
gda_status gda_plugin_load(const char *kind, const char *name, const char *symbol,
                           const void **table);

#endif
