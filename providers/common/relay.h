/* The CPU thread that rings for a GPU: it copies words of host memory into doorbell registers. */
#ifndef PROVIDERS_COMMON_RELAY_H
#define PROVIDERS_COMMON_RELAY_H

#include <gdashmem/device.h>

struct gda_relay;

gda_status gda_relay_start(const struct gda_device *device, unsigned capacity,
                           struct gda_relay **relay);

/* The device's address of a new word, which stands for `reg`. */
uint64_t *gda_relay_add(struct gda_relay *relay, void *reg);
void gda_relay_stop(struct gda_relay *relay);

#endif
