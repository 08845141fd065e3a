/* Catches GPU kernels that make SHMEM calls while no world is open. */
#ifndef CORE_DEVICES_PREINIT_GUARD_H
#define CORE_DEVICES_PREINIT_GUARD_H

#include <gdashmem/device.h>

/* Before a launch. It does nothing on the cpu device, while a world is open, or a second time. */
gda_status gda_preinit_guard_start(const struct gda_device *device);

/* Around the life of a world. */
void gda_preinit_guard_suspend(void);
void gda_preinit_guard_allow(void);

#endif
