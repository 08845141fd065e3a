#include "modules.h"

#include "util/providers.h"

#include <pthread.h>

_Atomic bool gda_modules_are_stale;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gda_module *modules;
static char foreign_module[256]; /* the first with another ABI, which is never listed */
static const struct gda_device *published_on;
static gda_ctx published;
static unsigned providers_in_use;

void gda_module_register(struct gda_module *module)
{
    pthread_mutex_lock(&lock);
    if (module->abi == GDA_DEVICE_ABI) {
        module->next = modules;
        modules = module;
    } else if (!*foreign_module) {
        snprintf(foreign_module, sizeof(foreign_module), "%s (ABI %08x)", module->version,
                 module->abi);
    }
    gda_modules_are_stale = true;
    pthread_mutex_unlock(&lock);
}

void gda_module_unregister(struct gda_module *module)
{
    pthread_mutex_lock(&lock);
    for (struct gda_module **link = &modules; *link; link = &(*link)->next) {
        if (*link == module) {
            *link = module->next;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

gda_device_kind gda_modules_device(void)
{
    gda_device_kind kind = GDA_DEVICE_KINDS;

    pthread_mutex_lock(&lock);
    for (const struct gda_module *module = modules; module; module = module->next)
        if (module->has_kernels && (kind == GDA_DEVICE_KINDS || kind == GDA_DEVICE_CPU))
            kind = module->device;
    pthread_mutex_unlock(&lock);
    return kind;
}

static gda_status check_abi(void)
{
    if (!*foreign_module)
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "part of this program was compiled with the headers of gdashmem %s, but the "
                    "library is %s (ABI %08x). Compile it again with this library's headers",
                    foreign_module, GDA_VERSION, GDA_DEVICE_ABI);
}

gda_status gda_modules_check(void)
{
    gda_status status;

    pthread_mutex_lock(&lock);
    status = check_abi();
    pthread_mutex_unlock(&lock);
    return status;
}

static gda_status check_providers(const struct gda_module *module, unsigned providers)
{
    if (module->only_provider < 0 || !(providers & ~(1u << module->only_provider)))
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "%s was compiled with -DGDA_ONLY_PROVIDER=%s. Select that provider alone, or "
                    "compile without the option",
                    module->file, gda_provider_names[module->only_provider]);
}

gda_status gda_modules_allow_provider(int provider)
{
    gda_status status = GDA_OK;

    pthread_mutex_lock(&lock);
    for (const struct gda_module *module = modules; module && !status; module = module->next)
        status = check_providers(module, 1u << provider);
    pthread_mutex_unlock(&lock);
    return status;
}

gda_status gda_modules_check_stamp(struct gda_module_stamp stamp, unsigned providers)
{
    struct gda_module module = {.file = "the module", .only_provider = stamp.only_provider};

    if (stamp.abi != GDA_DEVICE_ABI)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "the module was compiled with the headers of another gdashmem (ABI %08x, "
                        "not %08x). Compile it again with this library's",
                        stamp.abi, GDA_DEVICE_ABI);
    return check_providers(&module, providers);
}

static gda_status fill(struct gda_module *module)
{
    gda_status status = published.n_pes ? check_providers(module, providers_in_use) : GDA_OK;
    void *copy;

    if (status != GDA_OK || module->filled || !module->find_ctx ||
        module->device != published_on->kind)
        return status;
    /* There is no symbol if the compiler dropped it, or built no code for this GPU. */
    copy = module->find_ctx();
    if (copy)
        status = published_on->copy(published_on, copy, &published, sizeof(published));
    module->filled = status == GDA_OK;
    return status;
}

static gda_status fill_all(void)
{
    gda_status status = check_abi();

    for (struct gda_module *module = modules; module && published_on && !status;
         module = module->next)
        status = fill(module);
    gda_modules_are_stale = status != GDA_OK;
    return status;
}

gda_status gda_sync_modules(void)
{
    gda_status status;

    pthread_mutex_lock(&lock);
    status = fill_all();
    pthread_mutex_unlock(&lock);
    return status;
}

gda_status gda_modules_publish(const struct gda_device *device, const gda_ctx *ctx,
                               unsigned providers)
{
    gda_status status;

    pthread_mutex_lock(&lock);
    published = ctx ? *ctx : (gda_ctx){0};
    published_on = device;
    providers_in_use = providers;
    for (struct gda_module *module = modules; module; module = module->next)
        module->filled = false;
    status = fill_all();
    if (!ctx)
        published_on = NULL;
    pthread_mutex_unlock(&lock);
    return status;
}
