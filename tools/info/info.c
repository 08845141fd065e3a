/* gdashmem-info: devices, providers and settings. */
#include "../paths.h"

#include <errno.h>
#include <gdashmem/info.h>
#include <gdashmem/kernel.h>
#include <gdashmem/version.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "usage: gdashmem-info [--check | --version]\n"
    "Lists devices and providers, why each would be taken or refused, and the settings.\n"
    "  --check   then connects the PEs of its job with each provider, and moves and checks data.\n"
    "            Start it as `gdashmem-run -n 2 gdashmem-info --check`, or across hosts with "
    "mpirun\n";

static int fail(const char *message)
{
    fflush(stdout);
    fprintf(stderr, "gdashmem: error: %s\n", message);
    return EXIT_FAILURE;
}

/* This program links no GPU runtime, so it runs a separate check program built for the device. */
static int run_check(char **argv)
{
    const char *device = gda_device_name();
    char name[32], path[PATH_MAX], message[PATH_MAX + 128];

    if (!device)
        return fail(gda_last_error());
    snprintf(name, sizeof(name), "check-%s", device);
    if (find_private_file(name, path))
        execv(path, argv);
    snprintf(message, sizeof(message), "cannot run %s: %s. Install gdashmem again", path,
             strerror(errno));
    return fail(message);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--check") == 0)
        return run_check(argv);
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        puts("gdashmem " GDA_VERSION);
        return EXIT_SUCCESS;
    }
    if (argc > 1) {
        bool asked = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;

        fputs(usage, asked ? stdout : stderr);
        return asked ? EXIT_SUCCESS : 2;
    }
    return gda_print_info(stdout) == GDA_OK ? EXIT_SUCCESS : fail(gda_last_error());
}
