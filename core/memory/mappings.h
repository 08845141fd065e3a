/* What the operating system knows about the program's own buffers. */
#ifndef CORE_MEMORY_MAPPINGS_H
#define CORE_MEMORY_MAPPINGS_H

#include <gdashmem/device.h>

/*
 * Fails if any page of the range is in a shared mapping, or is not readable data. `read_only` says
 * whether none is writable.
 */
gda_status gda_check_private(const void *base, size_t bytes, bool *read_only);

#endif
