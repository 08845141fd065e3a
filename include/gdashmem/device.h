/* What the core and providers need from a device: cpu, hip or cuda. Host code only. */
#ifndef GDASHMEM_DEVICE_H
#define GDASHMEM_DEVICE_H

#include <gdashmem/kernel.h>

/* Lets another process on this host map an allocation. */
struct gda_share {
    uint8_t bytes[80];
};

/* Where memory lies in a dmabuf. */
struct gda_dmabuf {
    int fd;
    uint64_t offset;
};

typedef enum gda_memory_use {
    GDA_MEMORY_PRIVATE,  /* only this device touches it */
    GDA_MEMORY_COHERENT, /* a NIC, a peer or the host touches it while kernels run */
} gda_memory_use;

struct gda_dma;

/* Each call that fails has set gda_last_error(). A GPU has one table for each index. */
struct gda_device {
    gda_device_kind kind;
    const char *name;
    char description[96];
    char pci_address[16]; /* empty on the cpu device */
    bool needs_flush;     /* a running kernel can see a NIC's writes out of order */
    bool lacks_flush;     /* its kernels are compiled without the remedy; see GDA_MAY_NEED_FLUSH */
    bool loads_lazily;    /* a kernel's first launch holds up copies until running kernels end */
    uint32_t *stray_call; /* a GPU's: a word of host memory that kernels can write */

    /* Allocations are zeroed, and coherent ones are aligned to pages. */
    gda_status (*allocate)(const struct gda_device *, size_t bytes, gda_memory_use, void **base);
    void (*release)(const struct gda_device *, void *base);

    /* These are synchronous, and pointers may lead anywhere. A copy finishes even while kernels
     * fill the GPU. A clear may have to wait for room there. */
    gda_status (*copy)(const struct gda_device *, void *to, const void *from, size_t bytes);
    gda_status (*clear)(const struct gda_device *, void *block, size_t bytes);
    bool (*owns)(const struct gda_device *, const void *address); /* not for the CPU to touch */

    /* An atomic on owned memory; null if there is none. It takes a kernel, so it waits for room on
     * the GPU. */
    gda_status (*update)(const struct gda_device *, gda_update, void *word, unsigned bytes,
                         uint64_t operand, uint64_t compare, uint64_t *old);

    /* Whether kernels can load and store the range, by these addresses. */
    bool (*reaches)(const struct gda_device *, const void *base, size_t bytes);

    /* The allocation around an address, for `share`. False if there is none that it could take. */
    bool (*find_allocation)(const struct gda_device *, void *address, void **base, size_t *bytes);

    gda_status (*share)(const struct gda_device *, void *base, struct gda_share *share);
    gda_status (*map_shared)(const struct gda_device *, const struct gda_share *share, void **base);
    void (*unmap_shared)(const struct gda_device *, void *base, size_t bytes);

    /* For a NIC to register owned memory; null if there is none. The caller closes the file. */
    gda_status (*export_dmabuf)(const struct gda_device *, void *base, size_t bytes,
                                struct gda_dmabuf *dmabuf);

    /* Makes host pages, or with `io` a NIC's doorbell page, visible to kernels at `mapped`. */
    gda_status (*map_host)(const struct gda_device *, void *pages, size_t bytes, bool io,
                           void **mapped);
    void (*unmap_host)(const struct gda_device *, void *pages);

    /* Behind the calls of the same names in <gdashmem/kernel.h>. */
    gda_status (*synchronize)(void);
    gda_status (*stream_create)(gda_stream *);
    gda_status (*stream_destroy)(gda_stream);
    gda_status (*stream_synchronize)(gda_stream);
    gda_status (*stream_query)(gda_stream);
    gda_status (*stream_wait_event)(gda_stream, gda_event);
    gda_status (*memcpy_async)(void *to, const void *from, size_t bytes, gda_stream);
    gda_status (*memset_async)(void *to, int byte, size_t bytes, gda_stream);
    gda_status (*launch)(const struct gda_kernel *, const struct gda_launch *,
                         const void *argument);
    gda_status (*event_create)(gda_event *);
    gda_status (*event_destroy)(gda_event);
    gda_status (*event_record)(gda_event, gda_stream);
    gda_status (*event_synchronize)(gda_event);
    gda_status (*event_elapsed_ms)(gda_event start, gda_event stop, float *milliseconds);

    /*
     * A DMA queue runs copies between owned memory and the host in order, and never waits for a
     * kernel. One thread at a time may use it. The host's side must be an address from map_host.
     * dma_poll says GDA_AGAIN while copies are unfinished, unless it `waits`. All four are null on
     * a device that owns no memory.
     */
    gda_status (*dma_open)(const struct gda_device *, struct gda_dma **dma);
    gda_status (*dma_copy)(struct gda_dma *, void *to, const void *from, size_t bytes,
                           bool to_device);
    gda_status (*dma_poll)(struct gda_dma *, bool waits);
    void (*dma_close)(struct gda_dma *);

    /*
     * Fails with the reason unless this device's atomics are atomic together with those of the
     * device at `peer`, a PCI address, on that one's memory or `in_host` memory. Null if they
     * always are.
     */
    gda_status (*check_atomics)(const struct gda_device *, const char *peer, bool in_host);

    unsigned compute_units; /* of the whole GPU; 0 on the cpu device */

    /* Also behind calls of <gdashmem/kernel.h>. */
    gda_status (*stream_is_capturing)(gda_stream, bool *is_capturing);
    gda_status (*event_query)(gda_event);
};

#define GDA_PLUGIN_EXPORT __attribute__((visibility("default")))

/* The plug-in for a GPU runtime exports one of these as `gda_device_driver`. */
struct gda_device_driver {
    unsigned abi;
    gda_status (*count)(int *count);
    gda_status (*select)(int index);
    gda_status (*open_current)(const struct gda_device **device); /* stays open for good */
};

/* Sets gda_last_error() to "cause. Remedy" and returns `status`. It may quote the last error. */
GDA_EXPORT gda_status gda_fail(gda_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline gda_status gda_out_of_memory(void)
{
    gda_fail(GDA_ERR_NO_MEMORY, "the host is out of memory. Run fewer PEs on it");
    return GDA_ERR_NO_MEMORY;
}

#endif
