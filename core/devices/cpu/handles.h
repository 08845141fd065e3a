/* The cpu device's streams and events that exist, so that a destroyed one is refused. */
#ifndef CORE_DEVICES_CPU_HANDLES_H
#define CORE_DEVICES_CPU_HANDLES_H

#include <gdashmem/device.h>

enum gda_handle_kind {
    GDA_HANDLE_STREAM,
    GDA_HANDLE_EVENT,
    GDA_HANDLE_KINDS,
};

/* A handle is the address of a zeroed object. After gda_handle_forget the caller frees it. */
gda_status gda_handle_create(enum gda_handle_kind kind, size_t bytes, void **handle);
gda_status gda_handle_forget(enum gda_handle_kind kind, const void *handle);

/* A null stream passes, since it is the default one. */
gda_status gda_handle_check(enum gda_handle_kind kind, const void *handle);

#endif
