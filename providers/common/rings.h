/*
 * One block of memory for the rings of a queue set, registered with the NIC as one umem. It lies in
 * the posters' own memory if the NIC can reach that, and else in host memory mapped into their GPU.
 */
#ifndef PROVIDERS_COMMON_RINGS_H
#define PROVIDERS_COMMON_RINGS_H

#include "nic.h"

struct gda_rings_plan {
    size_t bytes;
    gda_pin_fn *pin; /* registers a umem, and gets `context` */
    void *context;
    bool address_first;     /* try peer memory before a dmabuf */
    const char *gpu_remedy; /* what the vendor's driver needs for rings in GPU memory */
};

struct gda_rings {
    char *base;       /* as posters address it */
    char *host_pages; /* null unless a GPU's rings are in host memory */
    void *umem;       /* from `pin` */
};

/* The memory is zeroed, and starts on a page. Call gda_rings_release after a failure too. */
gda_status gda_rings_create(struct gda_rings *rings, const struct gda_nic *nic,
                            const struct gda_queue_set *set, const struct gda_rings_plan *plan);

/* The caller deregisters the umem first. */
void gda_rings_release(struct gda_rings *rings, const struct gda_device *device);

/* Allocates zeroed host pages that kernels reach at `mapped`. Holds nothing after a failure. */
gda_status gda_map_new_pages(const struct gda_device *gpu, size_t bytes, char **pages,
                             char **mapped);
void gda_free_mapped_pages(const struct gda_device *gpu, char *pages);

#endif
