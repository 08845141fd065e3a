/* Aligned mappings, and the anonymous files behind shared ones. A failure sets errno. */
#ifndef CORE_DEVICES_CPU_PAGES_H
#define CORE_DEVICES_CPU_PAGES_H

#include <stddef.h>

/* Maps a file, or with `fd` -1 private pages, at a multiple of 2 MiB. Null on failure. */
void *gda_map_pages(size_t bytes, int fd);

/*
 * The same, at a multiple of the largest power of two within `bytes`, unless address space is
 * short. Blocks at one offset in several such mappings are then aligned alike.
 */
void *gda_map_pages_by_size(size_t bytes, int fd);

/* Only this user can open it. -1 on failure. */
int gda_create_memfd(size_t bytes);

#endif
