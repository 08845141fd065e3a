/* What this host offers: the report of gdashmem-info. */
#include "bootstrap/launcher.h"
#include "devices/devices.h"
#include "util/log.h"
#include "util/providers.h"
#include "util/settings.h"
#include "world/nics.h"

#include <gdashmem/info.h>
#include <sys/resource.h>
#include <sys/utsname.h>

gda_status gda_job_rank(int *my_pe, int *n_pes)
{
    return gda_launcher_rank(my_pe, n_pes);
}

static void print_first_line(FILE *out, const char *label, const char *transport)
{
    FILE *file = fopen(transport, "re");
    char line[256];

    if (file && fgets(line, sizeof(line), file))
        fprintf(out, "  %-15s %.*s\n", label, (int)strcspn(line, "\n"), line);
    if (file)
        fclose(file);
}

/* Modules that are not loaded, or that came with the kernel, have no version and get no line. */
static void print_host(FILE *out)
{
    static const char *const modules[] = {"amdgpu", "nvidia", "nvidia_peermem", "ib_core"};
    struct rlimit locked;
    struct utsname host;

    fprintf(out, "\nHost\n");
    if (uname(&host) == 0)
        fprintf(out, "  %-15s %s %s on %s\n", "kernel", host.sysname, host.release, host.machine);
    if (getrlimit(RLIMIT_MEMLOCK, &locked) == 0)
        fprintf(out, "  %-15s %s\n", "locked memory",
                locked.rlim_cur == RLIM_INFINITY ? "unlimited"
                                                 : gda_format_size((char[24]){0}, locked.rlim_cur));
    for (size_t i = 0; i < sizeof(modules) / sizeof(*modules); i++) {
        char transport[64];

        snprintf(transport, sizeof(transport), "/sys/module/%s/version", modules[i]);
        print_first_line(out, modules[i], transport);
    }
}

static void print_devices(FILE *out, const struct gda_device *chosen)
{
    fprintf(out, "\nDevices\n");
    for (gda_device_kind kind = 0; kind < GDA_DEVICE_KINDS; kind++) {
        const struct gda_device *device;

        if (gda_device_open_kind(kind, &device) == GDA_OK)
            fprintf(out, "  %-6s %-8s %s\n", gda_device_names[kind],
                    device == chosen ? "taken" : "usable", device->description);
        else
            fprintf(out, "  %-6s %-8s %s\n", gda_device_names[kind], "refused", gda_last_error());
    }
}

static gda_status probe(const struct gda_provider_env *env, int id, char *found, size_t size)
{
    gda_status status = gda_provider_load(id);

    return status == GDA_OK ? gda_providers[id]->probe(env, found, size) : status;
}

static void print_queues_of(FILE *out, const struct gda_provider_env *env)
{
    uint64_t queues = env->settings->qps_per_pe;

    fprintf(out, "kernels' queue%s %u", env->nic + env->nic_count < queues ? "s" : "", env->nic);
    for (unsigned i = 1; i <= 4 && env->nic + i * env->nic_count < queues; i++)
        fprintf(out, i < 4 ? ", %u" : ", ...", env->nic + i * env->nic_count);
    fputs(env->nic ? "\n" : "; the host's queue; all atomics\n", out);
}

/* Which queues each NIC would carry. A peer with fewer NICs would lower their number. */
static void print_nics(FILE *out, struct gda_provider_env env, int id)
{
    char found[GDA_MESSAGE_BYTES];

    env.nic_count = gda_nics_on_offer(&env, id);
    fprintf(out, "\nNICs of %s, for the first PE of this host\n", gda_provider_names[id]);
    for (env.nic = 0; env.nic < env.nic_count; env.nic++) {
        bool works = probe(&env, id, found, sizeof(found)) == GDA_OK;

        fprintf(out, "  %-6u %s\n  %-6s ", env.nic, works ? found : gda_last_error(), "");
        print_queues_of(out, &env);
    }
}

/* Listed providers come first, in order, each with the part it would play. */
static gda_status print_providers(FILE *out, const struct gda_provider_env *env,
                                  const struct gda_provider_list *list)
{
    bool has_local = false, has_network = false;
    int with_nics = -1;
    char found[GDA_MESSAGE_BYTES];

    gda_provider_list_format(list, found, sizeof(found));
    fprintf(out, "\nProviders, in the order %s%s\n", found, list->automatic ? " (auto)" : "");
    for (int i = 0; i < list->count + GDA_PROVIDER_COUNT; i++) {
        bool listed = i < list->count;
        int id = listed ? list->ids[i] : gda_provider_ids[i - list->count];
        bool local = gda_provider_kinds[id] == GDA_PROVIDER_IS_LOCAL;
        const char *verdict = "taken", *role;

        if (!listed && memchr(list->ids, id, list->count))
            continue;
        if (probe(env, id, found, sizeof(found)) != GDA_OK) {
            fprintf(out, "  %-6s %-8s %s\n", gda_provider_names[id], "refused", gda_last_error());
            continue;
        }
        if (!listed || has_network || (local && has_local)) {
            verdict = "usable";
            role = listed ? "but an earlier one reaches its PEs" : "but not in the list";
        } else {
            role = local ? "within a host" : has_local ? "between hosts" : "for all PEs";
            *(local ? &has_local : &has_network) = true;
            with_nics = gda_providers[id]->count_nics ? id : with_nics;
        }
        fprintf(out, "  %-6s %-8s %s: %s\n", gda_provider_names[id], verdict, role, found);
    }
    if (with_nics >= 0)
        print_nics(out, *env, with_nics);
    if (has_local || has_network)
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED, "no provider in the list works on this host. Mend one, or "
                                         "set ROCSHMEM_PROVIDER to another");
}

gda_status gda_print_info(FILE *out)
{
    struct gda_settings settings;
    struct gda_provider_env env = {
        .n_pes = 1, .local_pes = 1, .settings = &settings, .nic_count = 1};
    struct gda_provider_list list;
    gda_status status = gda_settings_load(&settings);

    GDA_REQUIRE(out);
    fprintf(out, "gdashmem %s (device ABI %08x)\n", GDA_VERSION, GDA_DEVICE_ABI);
    print_host(out);
    if (status == GDA_OK)
        status = gda_provider_list_from(&settings, &list);
    if (status == GDA_OK)
        status = gda_device_open(&settings, &env.device);
    if (status == GDA_OK) {
        print_devices(out, env.device);
        status = print_providers(out, &env, &list);
    }
    fprintf(out, "\nSettings (* is set in the environment)\n");
    gda_settings_print(out);
    fflush(out);
    gda_settings_warn_of_near_misses();
    return status;
}
