/*
 * What a NIC needs from a GPU, and the two runtimes do not offer alike: amd.c or nvidia.c. Both
 * find their calls at run time, since drivers differ in which they have. The GPU is the current
 * one.
 */
#ifndef CORE_DEVICES_GPU_VENDOR_H
#define CORE_DEVICES_GPU_VENDOR_H

#include "runtime.h"

bool gda_gpu_needs_flush(int index);
bool gda_gpu_loads_lazily(void);

/* For a new allocation that a NIC may touch. */
void gda_gpu_prepare_memory(void *base);

/* How far an address lies into its allocation; 0 if that is unknown. */
size_t gda_gpu_offset_of(void *address);

gda_status gda_gpu_export_dmabuf(void *base, size_t bytes, struct gda_dmabuf *dmabuf);

/* Other ways to map a doorbell page, once the runtime has refused with gda_last_error(). */
gda_status gda_gpu_map_io(void *page, size_t bytes, void **mapped);
bool gda_gpu_unmap_io(void *page); /* false unless the call above mapped it */

#endif
