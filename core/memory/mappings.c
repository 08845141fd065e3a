#include "mappings.h"

#include "util/resources.h"

#include <errno.h>
#include <gdashmem/internal/base/address.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WORTH_A_SYSTEM_CALL = 1 << 20,
};

/* A GPU's memory need not be in the process's address space. */
bool gda_may_be_mapped(const void *buffer, size_t bytes)
{
    size_t before;

    if (bytes < WORTH_A_SYSTEM_CALL || gda_host_has_gpu)
        return true;
    before = (uintptr_t)buffer % (size_t)getpagesize();
    return bytes <= PTRDIFF_MAX &&
           (msync((char *)buffer - before, before + bytes, MS_ASYNC) == 0 || errno != ENOMEM);
}

/* A line starts like "7f00-7f80 rw-p". */
static gda_status check_mapping(const char *line, const void *base, size_t bytes, bool *read_only)
{
    char *rest;
    uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

    if (end <= (uintptr_t)base || start >= (uintptr_t)base + bytes)
        return GDA_OK;
    if (rest[4] == 's')
        return gda_fail(
            GDA_ERR_UNSUPPORTED,
            "the %zu bytes at %p lie in a shared mapping, which PEs on this host cannot "
            "map. Register private memory, or set ROCSHMEM_PROVIDER to a NIC's alone",
            bytes, base);
    *read_only &= rest[2] != 'w';
    /* The pages that replace these will be readable and writable, and not executable. */
    if (strncmp(rest + 1, "rw", 2) != 0 && strncmp(rest + 1, "r--", 3) != 0)
        return gda_fail(GDA_ERR_INVALID,
                        "the %zu bytes at %p are not all readable data. Register memory that is",
                        bytes, base);
    return GDA_OK;
}

gda_status gda_check_private(const void *base, size_t bytes, bool *read_only)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    gda_status status = GDA_OK;
    char *line = NULL;
    size_t room = 0;

    if (!maps)
        return gda_fail(GDA_ERR_SYSTEM, "cannot read /proc/self/maps: %s. %s", strerror(errno),
                        gda_limit_remedy(errno, "Mount /proc"));
    *read_only = true;
    while (status == GDA_OK && getline(&line, &room, maps) > 0)
        status = check_mapping(line, base, bytes, read_only);
    free(line);
    fclose(maps);
    return status;
}
