/*
 * Writes that a NIC has acknowledged, and that are still on their way to memory. PCIe posts writes,
 * and keeps only those of one device in order. That device's reads wait for them.
 *
 * Only another NIC could pass them, so a PE that has one NIC, or no seed, holds none back.
 */
#ifndef SIM_POSTED_H
#define SIM_POSTED_H

#include "memory.h"

/* As sim_dma_write, for a write from the network to one of the PE's devices. */
void sim_post_write(unsigned device, const struct sim_pinned *memory, uint64_t offset,
                    const void *from, size_t bytes);

/* Lands all of a device's writes. Call it before the device reads memory. */
void sim_push_writes(unsigned device);

/* Lands those whose time has come, and says whether there were any. */
bool sim_land_due_writes(void);

#endif
