/* gdashmem-perf: runs the benchmarks that were compiled for this host's device. */
#include "../paths.h"

#include <errno.h>
#include <gdashmem/kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *device = gda_device_name();
    char name[32], path[PATH_MAX];

    (void)argc;
    if (!device) {
        fprintf(stderr, "gdashmem-perf: %s\n", gda_last_error());
        return EXIT_FAILURE;
    }
    snprintf(name, sizeof(name), "perf-%s", device);
    if (find_private_file(name, path))
        execv(path, argv);
    fprintf(stderr, "gdashmem-perf: cannot run %s: %s. Install gdashmem again\n", path,
            strerror(errno));
    return EXIT_FAILURE;
}
