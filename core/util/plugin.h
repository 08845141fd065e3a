/* Plug-ins keep GPU runtimes and network libraries out of libgdashmem's own dependencies. */
#ifndef CORE_UTIL_PLUGIN_H
#define CORE_UTIL_PLUGIN_H

#include <gdashmem/provider.h> /* gda_plugin_load, which providers use too */

#endif
