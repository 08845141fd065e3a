#include "providers.h"

#include "log.h"
#include <gdashmem/provider.h>

#include <ctype.h>
#include <strings.h>

#define ID(name, kind) GDA_PROVIDER_##name,
#define NAME(name, kind) [GDA_PROVIDER_##name] = #name,
#define KIND(name, kind) [GDA_PROVIDER_##name] = GDA_PROVIDER_IS_##kind,

const uint8_t gda_provider_ids[] = {GDA_PROVIDERS(ID)};
const char *const gda_provider_names[] = {GDA_PROVIDERS(NAME)};
const gda_provider_kind gda_provider_kinds[] = {GDA_PROVIDERS(KIND)};
const struct gda_provider_ops *gda_providers[GDA_PROVIDER_ID_LIMIT];

static bool is_provider(int id)
{
    return (unsigned)id < GDA_PROVIDER_ID_LIMIT && gda_provider_names[id];
}

static void add(struct gda_provider_list *list, int id)
{
    if (!memchr(list->ids, id, list->count))
        list->ids[list->count++] = (uint8_t)id;
}

static void add_kind(struct gda_provider_list *list, gda_provider_kind kind)
{
    GDA_FOR_EACH_PROVIDER (id)
        if (gda_provider_kinds[*id] == kind)
            add(list, *id);
}

int gda_provider_find(const char *name)
{
    GDA_FOR_EACH_PROVIDER (id)
        if (strcasecmp(name, gda_provider_names[*id]) == 0)
            return *id;
    return -1;
}

static gda_status reject(const char *variable, const char *name, bool nic_only)
{
    char known[256] = "";

    GDA_FOR_EACH_PROVIDER (id)
        if (!nic_only || gda_provider_kinds[*id] == GDA_PROVIDER_IS_NIC)
            gda_append(known, sizeof(known), "%s%s", *known ? ", " : "", gda_provider_names[*id]);
    return gda_fail(GDA_ERR_INVALID, "%s names an unknown provider, \"%s\". Choose from %s%s",
                    variable, name, known, nic_only ? "" : ", gda and auto");
}

static gda_status add_nics(struct gda_provider_list *list, const char *only)
{
    int id = gda_provider_find(only);

    if (!*only)
        add_kind(list, GDA_PROVIDER_IS_NIC);
    else if (id >= 0 && gda_provider_kinds[id] == GDA_PROVIDER_IS_NIC)
        add(list, id);
    else
        return reject("ROCSHMEM_GDA_PROVIDER", only, true);
    return GDA_OK;
}

static gda_status add_name(struct gda_provider_list *list, const char *variable, const char *name,
                           const char *only_nic)
{
    gda_status status = GDA_OK;

    if (strcasecmp(name, "auto") == 0) {
        list->automatic = true;
        add_kind(list, GDA_PROVIDER_IS_LOCAL);
        status = add_nics(list, only_nic);
        add_kind(list, GDA_PROVIDER_IS_FALLBACK);
    } else if (strcasecmp(name, "gda") == 0) {
        status = add_nics(list, only_nic);
    } else if (gda_provider_find(name) >= 0) {
        add(list, gda_provider_find(name));
    } else {
        status = reject(variable, name, false);
    }
    return status;
}

/* In rocSHMEM, a network backend still uses loads and stores within a host. */
static gda_status list_from_backend(const struct gda_settings *settings,
                                    struct gda_provider_list *list)
{
    const char *backend = *settings->backend ? settings->backend : "auto";

    if (*settings->backend && !settings->disable_mixed_ipc)
        add_kind(list, GDA_PROVIDER_IS_LOCAL);
    return add_name(list, "ROCSHMEM_BACKEND", backend, settings->gda_provider);
}

gda_status gda_provider_list_from(const struct gda_settings *settings,
                                  struct gda_provider_list *list)
{
    static const char separators[] = ", \t";
    gda_status status = GDA_OK;
    GDA_SETTING_TEXT names;
    char *rest;

    memset(list, 0, sizeof(*list));
    if (!*settings->provider)
        return list_from_backend(settings, list);

    memcpy(names, settings->provider, sizeof(names));
    for (char *name = strtok_r(names, separators, &rest); name && status == GDA_OK;
         name = strtok_r(NULL, separators, &rest))
        status = add_name(list, "ROCSHMEM_PROVIDER", name, "");
    if (status == GDA_OK && !list->count)
        return reject("ROCSHMEM_PROVIDER", settings->provider, false);
    return status;
}

void gda_provider_list_format(const struct gda_provider_list *list, char *text, size_t size)
{
    *text = '\0';
    for (unsigned i = 0; i < list->count && is_provider(list->ids[i]); i++)
        gda_append(text, size, "%s%s", i ? "," : "", gda_provider_names[list->ids[i]]);
}

gda_status gda_provider_load(int id)
{
    const void *table;
    gda_status status;

    if (!is_provider(id))
        return gda_fail(GDA_ERR_INVALID, "no provider has the id %d. Use a GDA_PROVIDER_ constant",
                        id);
    status = gda_plugin_load("provider", gda_provider_names[id], "gda_provider", &table);
    if (status == GDA_OK)
        gda_providers[id] = table;
    return status;
}
