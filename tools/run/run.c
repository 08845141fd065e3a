/* gdashmem-run: starts a job on this host. */
#include "../paths.h"
#include "job.h"
#include "trace.h"
#include "util/providers.h"
#include "util/resources.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum {
    MAX_PES = 4096,
    BAD_USAGE = 2,
};

struct request {
    int n_pes;
    const char *nic, *trace;
    char **command;
};

static const char usage[] =
    "usage: gdashmem-run -n N [--sim NIC [--seed S] [--trace FILE]] PROGRAM [ARGUMENT...]\n"
    "Starts N PEs on this host, and exits with the first bad status.\n"
    "  -n, -np N     the number of PEs\n"
    "  --sim NIC     give each PE a simulated NIC, and use it unless ROCSHMEM_PROVIDER is set\n"
    "  --seed S      make that NIC as hostile as its contract allows, unless S is 0\n"
    "  --trace FILE  write each WQE, doorbell and completion as a timeline for Perfetto\n";

__attribute__((format(printf, 1, 2))) static int complain(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fputs("gdashmem-run: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return BAD_USAGE;
}

static int check_nic(const char *nic)
{
    char known[128] = "";

    GDA_FOR_EACH_PROVIDER (id) {
        if (gda_provider_kinds[*id] != GDA_PROVIDER_IS_NIC)
            continue;
        if (strcasecmp(nic, gda_provider_names[*id]) == 0)
            return 0;
        snprintf(known + strlen(known), sizeof(known) - strlen(known), " %s",
                 gda_provider_names[*id]);
    }
    return complain("there is no simulated NIC named \"%s\". Choose from:%s", nic, known);
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);

    return value && *value;
}

/* gcc's AddressSanitizer wants to be the first library. The user's options come later, and win. */
static void allow_preload_before_asan(void)
{
    char *options;

    if (asprintf(&options, "verify_asan_link_order=0:%s",
                 is_set("ASAN_OPTIONS") ? getenv("ASAN_OPTIONS") : "") < 0)
        return;
    setenv("ASAN_OPTIONS", options, 1);
    free(options);
}

static int use_simulator(const char *nic, const char *directory)
{
    const char *others = getenv("LD_PRELOAD");
    char installed[PATH_MAX], linked[PATH_MAX], preload[2 * PATH_MAX];
    const char *path = installed;

    if (!find_private_file("sim.so", installed))
        return complain("this build has no simulator (%s is missing). Install libibverbs-dev and "
                        "build gdashmem again",
                        path);
    /* LD_PRELOAD has no quoting. */
    if (strpbrk(installed, " :")) {
        snprintf(linked, sizeof(linked), "%s/sim.so", directory);
        if (strpbrk(linked, " :") || symlink(installed, linked) != 0)
            return complain("%s cannot be preloaded. Move it, or set TMPDIR, to a path without "
                            "spaces or colons",
                            installed);
        path = linked;
    }
    snprintf(preload, sizeof(preload), "%s%s%s", others ? others : "", others ? ":" : "", path);
    setenv("LD_PRELOAD", preload, 1);
    allow_preload_before_asan();
    setenv("GDASHMEM_SIM", nic, 1);
    setenv("GDASHMEM_SIM_DIR", directory, 1);
    /* Lazy loading of a kernel at its first launch would block the simulator's GPU copies. */
    setenv("CUDA_MODULE_LOADING", "EAGER", 0);
    if (!is_set("ROCSHMEM_PROVIDER") && !is_set("ROCSHMEM_BACKEND"))
        setenv("ROCSHMEM_PROVIDER", nic, 1);
    return 0;
}

static int run_traced(const struct request *request, const char *directory)
{
    bool is_empty;
    int status;

    if (trace_start(request->trace, directory) != GDA_OK)
        return complain("%s", gda_last_error());
    status = job_run(request->n_pes, request->command);
    if (trace_finish(&is_empty) != GDA_OK) {
        complain("%s", gda_last_error());
        return status ? status : EXIT_FAILURE;
    }
    if (is_empty && !status)
        complain("the trace is empty, because no PE opened the simulated NIC. Check "
                 "ROCSHMEM_PROVIDER and ROCSHMEM_BACKEND");
    return status;
}

static int run(const struct request *request)
{
    const char *directory = job_create_directory();
    int status;

    if (!directory)
        return complain("%s", gda_last_error());
    status = request->nic ? use_simulator(request->nic, directory) : 0;
    if (!status && request->trace)
        status = run_traced(request, directory);
    else if (!status)
        status = job_run(request->n_pes, request->command);
    job_remove_directory();
    return status;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"np", required_argument, NULL, 'n'},   {"sim", required_argument, NULL, 's'},
        {"seed", required_argument, NULL, 'r'}, {"trace", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},       {0},
    };
    const char *count = NULL, *nic = NULL, *trace = NULL, *seed = NULL;
    char *end;
    long n_pes;

    gda_reserve_standard_descriptors();
    for (int option; (option = getopt_long_only(argc, argv, "+n:h", options, NULL)) != -1;) {
        if (option == 'n') {
            count = optarg;
        } else if (option == 's') {
            nic = optarg;
        } else if (option == 't') {
            trace = optarg;
        } else if (option == 'r') {
            seed = optarg;
        } else {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? EXIT_SUCCESS : BAD_USAGE;
        }
    }
    if (!count || optind == argc)
        return complain("%s is missing\n%s", count ? "the program" : "-n", usage);
    n_pes = strtol(count, &end, 10);
    if (*end || n_pes < 1 || n_pes > MAX_PES)
        return complain("-n %s is not valid. Use a number from 1 to %d", count, MAX_PES);
    if (nic && check_nic(nic))
        return BAD_USAGE;
    if (trace && !nic)
        return complain("--trace records what a simulated NIC does. Add --sim, such as --sim mlx5");
    if (seed && !nic)
        return complain("--seed is for a simulated NIC. Add --sim, such as --sim mlx5");
    if (seed)
        setenv("GDASHMEM_SIM_SEED", seed, 1);
    return run(&(struct request){(int)n_pes, nic, trace, argv + optind});
}
