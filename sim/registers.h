/*
 * Doorbell registers that all queues of a context share. A real NIC sees each store to one. Here
 * they are memory that the NIC's thread polls, which keeps only the last store. So a stand-in for a
 * vendor's library gives each caller another copy of the registers, an alias, and callers ask once
 * for each queue. rdma-core's drivers ring the first alias of a page.
 */
#ifndef SIM_REGISTERS_H
#define SIM_REGISTERS_H

#include "uverbs.h"

/* A new page of the device, which the program can map at `offset`. */
char *sim_map_page(struct sim_context *context, uint64_t *offset);

uint64_t sim_add_register_page(const struct sim_call *call);   /* returns its offset */
uint64_t *sim_add_register_alias(const struct sim_call *call); /* 8 registers */

/* Calls `ring` for each new value in register `index` of any alias, and returns their number. */
unsigned sim_poll_register(unsigned index, void (*ring)(const struct sim_context *, uint64_t));

#endif
