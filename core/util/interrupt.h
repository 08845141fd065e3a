/* The calling thread's interrupt flag: see gda_set_interrupt_flag. */
#ifndef CORE_UTIL_INTERRUPT_H
#define CORE_UTIL_INTERRUPT_H

#include <gdashmem/internal/base/fault.h>

/*
 * Setting the flag wakes nobody, so a thread that has one blocks in slices. This gives the end of
 * the next, or else `deadline`. Look at the flag only after a slice, so that an interrupted thread
 * can still tell its peers.
 */
uint64_t gda_end_of_slice(uint64_t deadline);

/* Sets the last error, and gives GDA_ERR_INTERRUPTED. */
gda_status gda_fail_interrupted_collective(int my_pe);

#endif
