/*
 * Gives the data path an address to store each doorbell to. If the GPU can map the NIC's doorbell
 * page, that is the register itself. If not, it is a word in host memory, which a CPU thread
 * (relay.h) polls and copies into the register. The data path is the same for both.
 *
 * The thread sees only changes, and may miss values in between. So a doorbell value must cover all
 * earlier ones at its address, must differ from those still outstanding, and must never be 0.
 */
#ifndef PROVIDERS_COMMON_DOORBELLS_H
#define PROVIDERS_COMMON_DOORBELLS_H

#include "nic.h"

struct gda_doorbells;

/* For posters on `device`, with room for `capacity` calls of gda_doorbells_add. */
gda_status gda_doorbells_open(const struct gda_nic *nic, const struct gda_device *device,
                              unsigned capacity, struct gda_doorbells **doorbells);

/*
 * Call this for each QP, even where QPs share a register. If a poster stores to two addresses in
 * the order in which they were handed out, the NIC sees the stores in that order.
 */
gda_status gda_doorbells_add(struct gda_doorbells *doorbells, void *reg, uint64_t **address);

/* GDA_CAP_DEVICE_MEMORY, if it applies to the QP that was added last, or else 0. */
uint32_t gda_doorbells_caps(const struct gda_doorbells *doorbells);

/* Call this before destroying the QPs and their registers. Null is allowed. */
void gda_doorbells_close(struct gda_doorbells *doorbells);

#endif
