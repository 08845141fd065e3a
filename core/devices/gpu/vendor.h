/*
 * What the two vendors do in different ways, mostly below their runtimes: nvidia.c, or amd.c and
 * amd_dma.c. Driver calls are looked up at run time, since versions differ in which they have. All
 * of these act on the thread's current GPU.
 */
#ifndef CORE_DEVICES_GPU_VENDOR_H
#define CORE_DEVICES_GPU_VENDOR_H

#include "runtime.h"

/* The flags of the same names in struct gda_device. */
bool gda_gpu_needs_flush(int index);
bool gda_gpu_loads_lazily(void);

/* Those of the whole GPU, given the number that the runtime lists for this process. */
unsigned gda_gpu_compute_units(unsigned listed);

/* For a new allocation that a NIC may touch. */
void gda_gpu_prepare_memory(void *base);

/* How far an address lies into its allocation, and that one's size. Both 0 if it is unknown. */
size_t gda_gpu_offset_of(void *address, size_t *bytes);

gda_status gda_gpu_export_dmabuf(void *base, size_t bytes, struct gda_dmabuf *dmabuf);

/* Other ways to map a doorbell page, once the runtime has refused with gda_last_error(). */
gda_status gda_gpu_map_io(void *page, size_t bytes, void **mapped);
bool gda_gpu_unmap_io(void *page); /* false unless the call above mapped it */

/*
 * As in struct gda_device. Where a DMA queue is a stream, it uses `spare` if that is not null, to
 * save a hardware queue. Such a queue is never closed.
 */
gda_status gda_gpu_dma_open(const struct gda_device *device, gda_stream spare,
                            struct gda_dma **opened);
gda_status gda_gpu_dma_copy(struct gda_dma *dma, void *to, const void *from, size_t bytes,
                            bool to_gpu);
gda_status gda_gpu_dma_poll(struct gda_dma *dma, bool waits);
void gda_gpu_dma_close(struct gda_dma *dma);

gda_status gda_gpu_check_atomics(const struct gda_device *device, const char *peer, bool in_host);

static inline gda_status gda_gpu_refuse_atomics(const struct gda_device *device, const char *peer,
                                                bool in_host)
{
    return gda_fail(
        GDA_ERR_UNSUPPORTED, "the link from the GPU at %s to %s%s has no native atomics",
        device->pci_address, in_host ? "host memory" : "the GPU at ", in_host ? "" : peer);
}

#endif
