#include "paths.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool find_private_file(const char *name, char path[static PATH_MAX])
{
    char self[PATH_MAX] = "";

    if (!realpath("/proc/self/exe", self))
        *self = '\0';
    snprintf(path, PATH_MAX, "%s/" BIN_TO_PLUGINS "/%s", dirname(self), name);
    return access(path, F_OK) == 0;
}
