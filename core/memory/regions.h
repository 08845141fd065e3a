/*
 * The memory regions (MRs) of a world: the heap, the host's control area, and buffers that the
 * program registers. The host keeps a struct gda_mr for each, and mirrors its address and keys into
 * the list that each side's inline code searches. After init, callers hold `lock`.
 */
#ifndef CORE_MEMORY_REGIONS_H
#define CORE_MEMORY_REGIONS_H

#include "devices/cpu/memory.h"

#include <gdashmem/provider.h>
#include <gdashmem/util.h>
#include <sys/queue.h>

struct gda_mr {
    struct gda_memory memory; /* no bytes while the record is vacant */
    bool is_internal;         /* the library allocated it, and frees it with the world */
    bool adopted, pinned;     /* what gda_regions_expose did to it */
    bool was_read_only;       /* before it was adopted */
    uint64_t number;          /* among the symmetric ones, so the same on every PE */
    void **registrations;     /* the providers' handles, by transport */

    struct gda_region *staged;            /* with its keys; gda_regions_publish copies it to... */
    struct gda_region *copies[GDA_SIDES]; /* ...the record in each side's memory */
    TAILQ_ENTRY(gda_mr) link;
};

struct gda_regions {
    /*
     * Held through each collective call on the heap or the regions, so that one thread at a time
     * uses the bootstrap network.
     */
    pthread_mutex_t collective_lock;
    /*
     * For the list, and for the providers' memory calls. A collective call takes it second, and
     * only once every PE has arrived, so that a late PE does not hold up local calls.
     */
    pthread_mutex_t lock;

    int n_pes;
    unsigned transport_count;
    const struct gda_device *devices[GDA_SIDES];
    struct gda_pinned_device pinned_device;

    TAILQ_HEAD(gda_mr_list, gda_mr) list; /* in the order of the sides' lists */
    struct gda_region_slab *slabs;
    uint64_t symmetric_count; /* ever registered */
};

void gda_regions_init(struct gda_regions *regions, const struct gda_provider_env *env,
                      unsigned transport_count);
void gda_regions_destroy(struct gda_regions *regions); /* takes one that is all zeros */

/* Allocates a symmetric region for the library's own use. */
gda_status gda_regions_allocate(struct gda_regions *regions, const struct gda_device *device,
                                size_t bytes, struct gda_mr **mr);

/* Records a buffer of the program's, which must not overlap another. `mr` is null on failure. */
gda_status gda_regions_add(struct gda_regions *regions, void *base, size_t bytes,
                           struct gda_mr **mr);

/* The program's buffer that starts at `base`. */
gda_status gda_regions_find(const struct gda_regions *regions, const void *base, bool symmetric,
                            struct gda_mr **mr);

/* Whether a buffer that the program registered as symmetric holds the address. Takes the lock. */
bool gda_regions_hold_symmetric(struct gda_regions *regions, const void *address);

/* Lets kernels load and store a buffer in host memory, and with `to_peers` lets peers map it. */
gda_status gda_regions_expose(struct gda_regions *regions, struct gda_mr *mr, bool to_peers);

/* Shows a region to both sides once its keys are set, or hides it. Kernels may be running. */
gda_status gda_regions_publish(const struct gda_regions *regions, const struct gda_mr *mr);
gda_status gda_regions_hide(const struct gda_regions *regions, const struct gda_mr *mr);

/* Vacates the record of a region that is hidden and deregistered. */
void gda_regions_remove(const struct gda_regions *regions, struct gda_mr *mr);

/* For host memory that peers and kernels must reach: the cpu device, pinned if there is a GPU. */
const struct gda_device *gda_host_memory_device(const struct gda_regions *regions);

/* As gda_region_key. */
static inline struct gda_addr_key *gda_mr_key(const struct gda_regions *regions,
                                              const struct gda_mr *mr, unsigned transport, int pe)
{
    return gda_region_key(mr->staged, regions->n_pes, transport, pe);
}

#endif
