/* Host memory that other processes, and GPUs, can reach. */
#ifndef CORE_DEVICES_CPU_MEMORY_H
#define CORE_DEVICES_CPU_MEMORY_H

#include <gdashmem/device.h>

/*
 * Moves private pages into a file that the cpu device can share, keeping their address and
 * contents, and back again. A write by another thread during either may be lost. Pairs
 * of these calls on one range may nest.
 */
gda_status gda_cpu_adopt(void *base, size_t bytes);
void gda_cpu_disown(void *base);
bool gda_cpu_is_shareable(const void *base, size_t bytes);

size_t gda_cpu_shared_bytes(const struct gda_share *share);

/* The cpu device's memory, with each block and each peer's mapping pinned for `gpu`. */
struct gda_pinned_device {
    struct gda_device device; /* first */
    const struct gda_device *gpu;
};

struct gda_pinned_device gda_pinned_device_for(const struct gda_device *gpu);

/* Lets kernels use host pages by their host address. Undone by the GPU's unmap_host. */
gda_status gda_pin(const struct gda_device *gpu, void *pages, size_t bytes);

#endif
