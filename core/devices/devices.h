/* Finding and opening devices. */
#ifndef CORE_DEVICES_DEVICES_H
#define CORE_DEVICES_DEVICES_H

#include <gdashmem/device.h>
#include <gdashmem/settings.h>

extern const char *const gda_device_names[GDA_DEVICE_KINDS];

/* Also the host's own memory, whichever device runs the kernels. */
extern const struct gda_device gda_cpu_device;

/* The one that the settings and the program call for. A GPU is the caller's current one. */
gda_status gda_device_open(const struct gda_settings *settings, const struct gda_device **device);
gda_status gda_device_open_kind(gda_device_kind kind, const struct gda_device **device);

/* As gda_device_open, by the environment, which is read only the first time. */
gda_status gda_device_current(const struct gda_device **device);

/* The GPU through which the host reaches device memory; null if none is in use. */
extern const struct gda_device *_Atomic gda_host_gpu;

#endif
