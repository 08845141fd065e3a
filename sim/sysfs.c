/* The files from which libibverbs learns of the device. Each process has a tree of its own. */
#include "sim.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[PATH_MAX];

/* Now, because changing the environment is not safe once there are threads. */
__attribute__((constructor)) static void point_libibverbs_here(void)
{
    const char *directory = getenv("GDASHMEM_SIM_DIR");

    if (!directory || !*directory)
        sim_die("GDASHMEM_SIM_DIR is not set. Start the job with `gdashmem-run --sim`, or name an "
                "empty directory that all its PEs share");
    snprintf(root, sizeof(root), "%s/sysfs-%d", directory, getpid());
    setenv("SYSFS_PATH", root, 1);
}

static void write_file(const char *folder, const char *name, const char *content)
{
    char path[2 * PATH_MAX];
    FILE *file;

    snprintf(path, sizeof(path), "%s/class/%s/%s", root, folder, name);
    for (char *slash = path + strlen(root); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    file = fopen(path, "we");
    if (!file || fprintf(file, "%s\n", content) < 0 || fclose(file) != 0)
        sim_die("cannot write %s: %s. Set GDASHMEM_SIM_DIR to a directory that exists", path,
                strerror(errno));
}

void sim_create_sysfs(void)
{
    const struct sim_vendor *vendor = sim_settings.vendor;
    char device[128];

    snprintf(device, sizeof(device), "infiniband/%s", vendor->device_name);
    write_file("infiniband_verbs", "abi_version", "6");
    write_file("infiniband_verbs/uverbs0", "ibdev", vendor->device_name);
    write_file("infiniband_verbs/uverbs0", "dev", "1:3"); /* /dev/null */
    write_file("infiniband_verbs/uverbs0", "abi_version", "1");
    write_file(device, "device/modalias", vendor->modalias);
    write_file(device, "node_type", "1: CA");
}
