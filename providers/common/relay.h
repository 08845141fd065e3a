/*
 * A CPU thread that rings doorbells for a GPU which cannot map the NIC's registers. Kernels store
 * each doorbell value to a word in host memory. The thread polls those words, and stores each new
 * value to the matching register.
 */
#ifndef PROVIDERS_COMMON_RELAY_H
#define PROVIDERS_COMMON_RELAY_H

#include <gdashmem/device.h>

struct gda_relay;

gda_status gda_relay_start(const struct gda_device *device, unsigned capacity,
                           struct gda_relay **relay);

/* Adds a word that is forwarded to `reg`, and returns the address at which kernels see it. */
uint64_t *gda_relay_add(struct gda_relay *relay, void *reg);
void gda_relay_stop(struct gda_relay *relay);

#endif
