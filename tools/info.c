/* gdashmem-info: devices, providers and settings. */
#include <gdashmem/info.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "usage: gdashmem-info\n"
                            "Lists devices and providers, why each would be taken or refused, and "
                            "the settings.\n";

int main(int argc, char **argv)
{
    if (argc > 1) {
        bool asked = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;

        fputs(usage, asked ? stdout : stderr);
        return asked ? EXIT_SUCCESS : 2;
    }
    if (gda_print_info(stdout) == GDA_OK)
        return EXIT_SUCCESS;
    fflush(stdout);
    fprintf(stderr, "gdashmem: error: %s\n", gda_last_error());
    return EXIT_FAILURE;
}
