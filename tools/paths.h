/* Finds the files that are installed with a tool. */
#ifndef TOOLS_PATHS_H
#define TOOLS_PATHS_H

#include <limits.h>
#include <stdbool.h>

/* A file in lib/gdashmem. False if it is not there; `path` then says where it should be. */
bool find_private_file(const char *name, char path[static PATH_MAX]);

#endif
