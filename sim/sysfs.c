/* The files from which libibverbs learns of the device. Each process has a tree of its own. */
#include "sim.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[PATH_MAX];

/* Done at load time, because setenv is not safe once there are threads. */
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

/* A foreign device is one that stock rdma-core lists, and that no provider here drives. */
static void create_device(unsigned index, unsigned number)
{
    struct sim_device *device = &sim_settings.devices[index];
    const struct sim_vendor *vendor = sim_settings.vendor;
    bool foreign = device->kind == SIM_FOREIGN;
    const char *first_name = foreign ? "efa_0" : vendor->device_name;
    char *name = device->name, node[64], folder[128], slot[64];

    snprintf(name, sizeof(device->name), "%.*s%u", (int)strlen(first_name) - 1, first_name, number);
    snprintf(node, sizeof(node), "infiniband_verbs/uverbs%u", index);
    snprintf(folder, sizeof(folder), "infiniband/%s", name);
    snprintf(slot, sizeof(slot), "PCI_SLOT_NAME=%s", device->pci_address);
    write_file(node, "ibdev", name);
    write_file(node, "dev", "1:3"); /* /dev/null */
    write_file(node, "abi_version", "1");
    write_file(folder, "device/modalias", foreign ? "pci:v00001D0Fd0000EFA0sv0" : vendor->modalias);
    write_file(folder, "device/uevent", *device->pci_address ? slot : "");
    write_file(folder, "node_type", "1: CA");
}

void sim_create_sysfs(void)
{
    unsigned own = 0, foreign = 0;

    write_file("infiniband_verbs", "abi_version", "6");
    for (unsigned i = 0; i < sim_settings.device_count; i++)
        create_device(i, sim_settings.devices[i].kind == SIM_FOREIGN ? foreign++ : own++);
}
