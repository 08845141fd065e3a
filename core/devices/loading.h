/*
 * A GPU runtime may load each kernel at its first launch. That waits for the kernels that are
 * running, and holds up every copy meanwhile, so a kernel that waits for a proxy's copies would
 * never end. The runtime's remedy must be applied before the program first calls it.
 */
#ifndef CORE_DEVICES_LOADING_H
#define CORE_DEVICES_LOADING_H

#include <gdashmem/device.h>

/* Exported as `gda_loader` by a plug-in that links no runtime, and so is cheap to load. */
struct gda_loader {
    unsigned abi;
    void (*load_eagerly)(void); /* unless the user has chosen otherwise */
    const char *remedy;         /* how a user asks for the same */
};

/* Warns if `provider` moves data by copies that lazy loading on `device` could hold up. */
void gda_warn_of_lazy_loading(const struct gda_device *device, int provider);

#endif
