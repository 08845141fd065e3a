#include "hca_list.h"

#include <ctype.h>
#include <gdashmem/name_list.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

/* Semicolons separate groups of NICs, and the PEs take the groups in turn. */
static void copy_group(const char *groups, int pe, GDA_SETTING_TEXT list)
{
    const char *starts[sizeof(GDA_SETTING_TEXT)];
    int count = 0;

    for (const char *at = groups; *(at += strspn(at, "; \t")); at += strcspn(at, ";"))
        starts[count++] = at;
    if (count)
        memcpy(list, starts[pe % count], strcspn(starts[pe % count], ";"));
}

struct gda_hca_list gda_hca_list_of(const struct gda_provider_env *env)
{
    const struct gda_settings *settings = env->settings;
    struct gda_hca_list list = {.setting = "GDA_NET_FORCE_MERGE", .is_ordered = true};

    if (!*settings->hca)
        copy_group(settings->force_merge, env->my_pe, list.text);
    if (*list.text)
        return list;
    list = (struct gda_hca_list){.setting = *settings->hca ? "USE_IB_HCA" : "HCA_LIST"};
    memcpy(list.text, *settings->hca ? settings->hca : settings->hca_list, sizeof(list.text));
    return list;
}

static bool host_has_device(const char *name, size_t length)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    bool found = false;

    if (!devices)
        return false;
    for (struct ibv_device **device = devices; *device && !found; device++) {
        const char *other = ibv_get_device_name(*device);

        found = strncasecmp(name, other, length) == 0 && !other[length];
    }
    ibv_free_device_list(devices);
    return found;
}

/*
 * Unlike in NCCL, a prefix does not end inside a number: mlx5_1 is not mlx5_10. Nor is a device's
 * whole name a prefix: rocep1s0f0 is not its virtual function, rocep1s0f0v0.
 */
static bool names_device(const struct gda_list_entry *entry, const char *name)
{
    size_t length = strcspn(entry->text, ":");

    if (!length || strncasecmp(entry->text, name, length) != 0)
        return false;
    if (!name[length])
        return true;
    if (isdigit((unsigned char)name[length - 1]) && isdigit((unsigned char)name[length]))
        return false;
    return !entry->is_exact && !host_has_device(name, length);
}

/* 0 for all ports. NCCL lets further fields follow, and the port be empty before them. */
static unsigned long port_of(const struct gda_list_entry *entry)
{
    const char *colon = strchr(entry->text, ':');

    return colon ? strtoul(colon + 1, NULL, 10) : 0;
}

unsigned gda_hca_position(const struct gda_hca_list *list, const char *name, unsigned port)
{
    unsigned choices = 0, position = 0;

    for (struct gda_list_entry entry = {.rest = list->text}; gda_next_list_entry(&entry);) {
        bool covers = !port_of(&entry) || port_of(&entry) == port || (!port && !entry.excludes);

        covers &= names_device(&entry, name);
        if (covers && entry.excludes)
            return 0;
        choices += !entry.excludes;
        if (covers && !position)
            position = choices;
    }
    return choices ? position : 1;
}

void gda_hca_warn_of_misses(const struct gda_hca_list *list, const struct gda_nic *nic,
                            struct ibv_device **devices)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    struct gda_list_entry entry = {.rest = list->text};

    if ((nic->env->local_pe != 0 && !list->is_ordered) || !*entry.rest ||
        atomic_flag_test_and_set(&has_warned))
        return;
    while (gda_next_list_entry(&entry)) {
        struct ibv_device **device = devices;

        while (*device && !names_device(&entry, ibv_get_device_name(*device)))
            device++;
        if (!*device)
            gda_nic_note(nic, GDA_NOTE_WARNING,
                         "%s in ROCSHMEM_%s matches no device of this host, and has no effect. "
                         "Compare it with `ibv_devices`",
                         entry.text, list->setting);
    }
}
