#include "registry.h"

#include "bootstrap/exit.h"
#include "device_state.h"

#include <gdashmem/bindings.h>
#include <gdashmem/internal/base/pools.h>

enum {
    MAX_WORLDS = 1024,
};

/* Readers take no lock: they touch a world only through a handle that belongs to it. */
static struct entry {
    _Atomic uintptr_t kernel_contexts;
    _Atomic size_t bytes;
    const struct gda_device_state *_Atomic states[GDA_SIDES];
    const char *host_contexts;
    gda_world *_Atomic world;
    bool is_inherited; /* from the parent of this forked process */
} entries[MAX_WORLDS];

/* Where this thread's last search for a context ended. */
static _Thread_local unsigned last_found __attribute__((tls_model("initial-exec")));

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

gda_status gda_registry_add(gda_world *world)
{
    struct entry *entry = entries;

    pthread_mutex_lock(&lock);
    while (entry < entries + MAX_WORLDS && entry->world)
        entry++;
    if (entry < entries + MAX_WORLDS) {
        entry->world = world;
        entry->host_contexts = (const char *)world->sides[GDA_SIDE_HOST].contexts;
        for (unsigned side = 0; side < GDA_SIDES; side++)
            entry->states[side] = world->sides[side].ctx.state;
        entry->kernel_contexts = (uintptr_t)world->sides[GDA_SIDE_KERNELS].contexts;
        entry->bytes = gda_context_count(world) * sizeof(gda_ctx);
    }
    pthread_mutex_unlock(&lock);
    if (entry < entries + MAX_WORLDS)
        return GDA_OK;
    return gda_fail(GDA_ERR_NO_MEMORY, "%d worlds are open already. Finalize one", MAX_WORLDS);
}

void gda_registry_remove(const gda_world *world)
{
    pthread_mutex_lock(&lock);
    for (struct entry *entry = entries; entry < entries + MAX_WORLDS; entry++) {
        if (entry->world != world)
            continue;
        entry->bytes = 0;
        for (unsigned side = 0; side < GDA_SIDES; side++)
            entry->states[side] = NULL;
        entry->world = NULL;
    }
    pthread_mutex_unlock(&lock);
}

/* A forked child shares its parent's heaps and queues, and must not use them. */
static void disown_all(void)
{
    for (struct entry *entry = entries; entry < entries + MAX_WORLDS; entry++)
        if (entry->world)
            *entry = (struct entry){.world = entry->world, .is_inherited = true};
    pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, disown_all);
}

static const struct entry *entry_of(const gda_world *world)
{
    for (const struct entry *entry = entries; world && entry < entries + MAX_WORLDS; entry++)
        if (entry->world == world)
            return entry;
    return NULL;
}

bool gda_world_exists(const gda_world *world)
{
    return entry_of(world);
}

bool gda_world_is_open(const gda_world *world)
{
    const struct entry *entry = entry_of(world);

    return entry && !entry->is_inherited && !gda_is_late_release(world);
}

gda_status gda_refuse_world(const gda_world *world, const char *call)
{
    if (!world)
        return gda_fail(GDA_ERR_INVALID, "%s was given a null world. Call gda_init first", call);
    return gda_fail(GDA_ERR_INVALID,
                    "%s was given a world that has ended, or that belongs to the parent of this "
                    "forked process. Use it between init and finalize, in the process that made it",
                    call);
}

gda_status gda_check_world(const gda_world *world, const char *call)
{
    return gda_world_is_open(world) ? GDA_OK : gda_refuse_world(world, call);
}

gda_world *gda_world_of(const struct gda_device_state *state)
{
    for (const struct entry *entry = entries; entry < entries + MAX_WORLDS; entry++)
        if (entry->states[GDA_SIDE_HOST] == state || entry->states[GDA_SIDE_KERNELS] == state)
            return entry->world;
    gda_die("a queue was used after finalize. Let kernels end before finalizing");
}

const gda_ctx *gda_ctx_to_destroy(const gda_ctx *handle)
{
    if (gda_cpu_lane && handle)
        return handle;
    for (unsigned step = 0; step <= MAX_WORLDS; step++) {
        unsigned index = step ? step - 1 : last_found;
        size_t bytes = entries[index].bytes;
        size_t offset = (uintptr_t)handle - entries[index].kernel_contexts;

        if (offset < bytes) {
            last_found = index;
            return (const gda_ctx *)(entries[index].host_contexts + offset);
        }
    }
    gda_trap("a context is invalid or belongs to no open world. Check that its creation "
             "succeeded, and use it only between init and finalize, and not in a forked child");
}

const gda_ctx *gda_callers_ctx(const gda_ctx *handle)
{
    const gda_ctx *ctx = gda_ctx_to_destroy(handle);
    const struct gda_pool *pool = &ctx->state->context_pool;
    size_t item = gda_context_item(ctx->state, handle);

    if (GDA_UNLIKELY(item < pool->count && !gda_load(&pool->taken[item])))
        gda_trap("a context is invalid, since it was destroyed. Destroy it after its last use");
    return ctx;
}
