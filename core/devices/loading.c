#include "loading.h"

#include "devices.h"
#include "util/log.h"
#include "util/providers.h"
#include "util/settings.h"

static bool is_proxy(int provider)
{
    return gda_provider_kinds[provider] == GDA_PROVIDER_IS_FALLBACK;
}

/* Null for a kind of device that never loads lazily. */
static const struct gda_loader *find_loader(gda_device_kind kind)
{
    const void *loader;

    return gda_plugin_load("loader", gda_device_names[kind], "gda_loader", &loader) == GDA_OK
               ? loader
               : NULL;
}

/* Eager loading costs GPU memory, so it is only for a list that names a proxy, and not `auto`. */
__attribute__((constructor)) static void load_eagerly_for_a_proxy(void)
{
    struct gda_settings settings;
    struct gda_provider_list list;
    bool has_proxy = false;

    if (gda_settings_load(&settings) != GDA_OK ||
        gda_provider_list_from(&settings, &list) != GDA_OK || list.automatic)
        return;
    for (unsigned i = 0; i < list.count; i++)
        has_proxy |= is_proxy(list.ids[i]);
    for (gda_device_kind kind = 0; kind < GDA_DEVICE_KINDS && has_proxy; kind++) {
        const struct gda_loader *loader = find_loader(kind);

        if (loader)
            loader->load_eagerly();
    }
    gda_fail(GDA_OK, "%s", ""); /* a kind without a loader is no error of the program's */
}

void gda_warn_of_lazy_loading(const struct gda_device *device, int provider)
{
    const struct gda_loader *loader =
        device->loads_lazily && is_proxy(provider) ? find_loader(device->kind) : NULL;

    if (loader)
        gda_log(GDA_LOG_WARN,
                "the first launch of a kernel stops the copies of %s, and hangs if it is behind a "
                "kernel that waits for a peer. %s",
                gda_provider_names[provider], loader->remedy);
}
