/* The translation units that <gdashmem/module.h> has registered. */
#ifndef CORE_DEVICES_MODULES_H
#define CORE_DEVICES_MODULES_H

#include <gdashmem/device.h>

/* Set while a module with GPU code lacks the default context. */
extern _Atomic bool gda_modules_are_stale;

/* What the program's kernels were compiled for, or GDA_DEVICE_KINDS if it has none. */
gda_device_kind gda_modules_device(void);

/* Refuses modules that were compiled against other headers. */
gda_status gda_modules_check(void);

/* Refuses a loaded GPU module with other headers, or without one of a set of providers. */
gda_status gda_modules_check_stamp(struct gda_module_stamp stamp, unsigned providers);

/* Refuses a provider that some module was compiled without. */
gda_status gda_modules_allow_provider(int provider);

/*
 * Hands every module, now and later, the default context, whose queues use a set of providers. With
 * a null context, takes it back.
 */
gda_status gda_modules_publish(const struct gda_device *device, const gda_ctx *ctx,
                               unsigned providers);

#endif
