/*
 * Gives posters an address for each doorbell register. That is the register itself, mapped into
 * the GPU, or else a word in host memory whose new values a CPU thread stores into the register.
 * The data path is the same for both.
 *
 * The thread may skip values, and notices only a change: a doorbell must stand for all earlier ones
 * at its address, differ from them while they are outstanding, and never be 0.
 */
#ifndef PROVIDERS_COMMON_DOORBELLS_H
#define PROVIDERS_COMMON_DOORBELLS_H

#include "nic.h"

struct gda_doorbells;

/* For posters on `device`, with room for `capacity` calls of gda_doorbells_add. */
gda_status gda_doorbells_open(const struct gda_nic *nic, const struct gda_device *device,
                              unsigned capacity, struct gda_doorbells **doorbells);

/*
 * Call it for each queue, even where queues share a register. A store to an address that was given
 * out later never overtakes one to an earlier address.
 */
gda_status gda_doorbells_add(struct gda_doorbells *doorbells, void *reg, uint64_t **address);

/* The bits of gda_qp.caps that depend on the device, for the queue that was added last. */
uint32_t gda_doorbells_caps(const struct gda_doorbells *doorbells);

/* Before the queues and their registers go. Takes null. */
void gda_doorbells_close(struct gda_doorbells *doorbells);

#endif
