/*
 * CUDA loads a kernel at its first launch. That waits for the kernels that are running, and holds
 * up every copy meanwhile, so a kernel that waits for a proxy's copies would never end.
 */
#include "devices.h"
#include "util/providers.h"
#include "util/settings.h"
#include "world/world.h"

#include <stdlib.h>

static bool is_proxy(int provider)
{
    return gda_provider_kinds[provider] == GDA_PROVIDER_IS_FALLBACK;
}

/* CUDA reads this at the program's first call. It costs memory, so `auto` goes without. */
__attribute__((constructor)) static void load_eagerly_for_a_proxy(void)
{
    struct gda_settings settings;
    struct gda_provider_list list;

    if (gda_settings_load(&settings) != GDA_OK ||
        gda_provider_list_from(&settings, &list) != GDA_OK || list.automatic)
        return;
    for (unsigned i = 0; i < list.count; i++)
        if (is_proxy(list.ids[i]))
            setenv("CUDA_MODULE_LOADING", "EAGER", 0);
}

void gda_warn_of_lazy_loading(const gda_world *world)
{
    const struct gda_transport *transport = &world->transports[GDA_TRANSPORT_NETWORK];

    if (world->env.my_pe == 0 && transport->ops && is_proxy(transport->provider) &&
        world->memory[GDA_REGION_HEAP].device->loads_lazily)
        gda_log(GDA_LOG_WARN,
                "the first launch of a kernel stops the copies of %s, and hangs if it is behind a "
                "kernel that waits for a peer. Set CUDA_MODULE_LOADING=EAGER",
                gda_provider_names[transport->provider]);
}
