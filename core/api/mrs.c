/* Registering, exporting, importing and releasing the program's own memory regions (MRs). */
#include "mrs.h"

#include "world/mr_descriptor.h"
#include "world/mr_slots.h"
#include "world/registry.h"
#include "world/transports.h"

#include <gdashmem/regions.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_shared(const struct gda_mr_entry *entry)
{
    return !entry->imported && entry->access & (GDA_ACCESS_REMOTE_READ | GDA_ACCESS_REMOTE_WRITE);
}

static struct gda_mr_entry *new_entry(const gda_world *world)
{
    return calloc(1, sizeof(struct gda_mr_entry) +
                         world->transport_count * sizeof(struct gda_mr_binding));
}

static void unbind(const gda_world *world, const struct gda_mr_entry *entry)
{
    for (unsigned id = 0; id < world->transport_count; id++) {
        const struct gda_transport *transport = &world->transports[id];
        void *handle = entry->bindings[id].handle;

        if (handle && entry->imported)
            transport->ops->release_import(transport->self, handle);
        else if (handle)
            transport->ops->deregister_memory(transport->self, handle);
    }
}

/* Without a check here, a provider that pins nothing would fault at the first transfer. */
static gda_status describe_memory(const gda_world *world, void *base, size_t bytes,
                                  struct gda_memory *memory)
{
    const struct gda_device *device = world->env.device;
    size_t skew = (uintptr_t)base % (size_t)getpagesize();
    bool in_gpu;

    if (!base || !bytes || bytes > UINTPTR_MAX - (uintptr_t)base)
        return gda_fail(GDA_ERR_INVALID,
                        "cannot register %zu bytes at %p. Pass a buffer and its length", bytes,
                        base);
    in_gpu = device->owns(device, base);
    if (in_gpu ? !device->owns(device, (char *)base + bytes - 1)
               : msync((char *)base - skew, skew + bytes, MS_ASYNC) != 0)
        return gda_fail(GDA_ERR_BAD_LOCAL_ADDRESS,
                        "the %zu bytes at %p are not all allocated. Check the address and the "
                        "length",
                        bytes, base);
    *memory =
        (struct gda_memory){in_gpu ? device : gda_host_memory_device(&world->regions), base, bytes};
    return GDA_OK;
}

static gda_status register_with(const gda_world *world, unsigned id, struct gda_mr_entry *entry,
                                bool shares)
{
    const struct gda_transport *transport = &world->transports[id];
    const struct gda_provider_ops *ops = transport->ops;
    const struct gda_device *device = world->env.device;
    struct gda_mr_binding *binding = &entry->bindings[id];
    struct gda_exchange_blob blob = {0};
    void *handle = NULL;
    gda_status status;

    if (ops->register_region)
        status = ops->register_region(transport->self, &entry->memory,
                                      entry->access & (shares ? ~0u : GDA_ACCESS_LOCAL_WRITE),
                                      &handle, &binding->start.key, shares ? &blob : NULL);
    else if (shares)
        status = gda_fail(GDA_ERR_UNSUPPORTED,
                          "the %s provider cannot open a region to peers. Choose another with "
                          "ROCSHMEM_PROVIDER, or give it register_region and import_region",
                          gda_provider_names[transport->provider]);
    else
        status = ops->register_memory(transport->self, &entry->memory, &handle, &binding->start.key,
                                      NULL);
    if (status != GDA_OK)
        return status;
    binding->handle = handle;
    binding->start.address = (uintptr_t)entry->memory.base;
    binding->has_blob = shares;
    binding->blob = blob;
    /* Where the poster makes the copy, kernels must be able to load the buffer. */
    binding->host_only = (id == GDA_TRANSPORT_LOCAL || ops->write || ops->read) &&
                         !device->reaches(device, entry->memory.base, entry->memory.bytes);
    return GDA_OK;
}

static gda_status register_everywhere(const gda_world *world, struct gda_mr_entry *entry)
{
    gda_status status = GDA_OK;

    for (unsigned id = 0; id < world->transport_count && status == GDA_OK; id++) {
        if (!world->transports[id].ops)
            continue;
        status = register_with(world, id, entry, is_shared(entry));
        /* Peers on this host then reach the region through the network. */
        if (status == GDA_ERR_UNSUPPORTED && id == GDA_TRANSPORT_LOCAL && gda_has_network(world))
            status = register_with(world, id, entry, false);
    }
    return status;
}

static gda_status import_with(const gda_world *world, unsigned id, struct gda_mr_entry *entry)
{
    const struct gda_transport *transport = &world->transports[id];
    struct gda_mr_binding *binding = &entry->bindings[id];
    struct gda_import import = {0};
    gda_status status = transport->ops->import_region(transport->self, entry->pe, &entry->memory,
                                                      &binding->blob, &import);

    if (status != GDA_OK)
        return status;
    binding->handle = import.handle;
    binding->start = import.window;
    binding->host_only = import.host_only;
    return GDA_OK;
}

static gda_status import_everywhere(const gda_world *world, struct gda_mr_entry *entry)
{
    gda_status status = GDA_OK;

    for (unsigned id = 0; id < world->transport_count && status == GDA_OK; id++) {
        bool is_local = id == GDA_TRANSPORT_LOCAL;

        if (!world->transports[id].ops || !entry->bindings[id].has_blob ||
            (is_local && !gda_is_on_my_host(world, entry->pe)))
            continue;
        status = import_with(world, id, entry);
        if (status != GDA_OK && is_local && gda_has_network(world)) {
            gda_log(GDA_LOG_INFO, "a region of PE %d goes through the network: %s", entry->pe,
                    gda_last_error());
            status = GDA_OK;
        }
    }
    return status;
}

/* Across a network only the owner's NIC or proxy knows of a release. */
static gda_status check_owner(const gda_world *world, const struct gda_mr_entry *entry)
{
    const uint32_t *releases = gda_mr_releases(world, GDA_SIDE_HOST, entry->pe, entry->slot);

    if (gda_mesh_is_dead(world->mesh, entry->pe))
        return gda_fail(GDA_ERR_PEER,
                        "the region's owner, PE %d, has failed. Import from a PE that is alive",
                        entry->pe);
    if (releases && gda_load_system(releases, sizeof(*releases)) != entry->generation)
        return gda_fail(GDA_ERR_INVALID, "PE %d has released this region. Get a new descriptor",
                        entry->pe);
    return GDA_OK;
}

static gda_status add(gda_world *world, struct gda_mr_entry *entry)
{
    gda_status status;

    pthread_mutex_lock(&world->mr_table->lock);
    status = is_shared(entry) ? gda_mr_slot_take(world, entry) : GDA_OK;
    if (status == GDA_OK && (status = gda_mr_table_add(world, entry)) != GDA_OK && is_shared(entry))
        gda_mr_slot_return(world, entry);
    pthread_mutex_unlock(&world->mr_table->lock);
    return status;
}

/* Hands out a bound entry if all has gone well, and otherwise undoes it. */
static gda_status finish(gda_world *world, struct gda_mr_entry *entry, gda_status status,
                         gda_mr_handle *mr)
{
    if (status == GDA_OK)
        status = add(world, entry);
    if (status == GDA_OK) {
        *mr = entry->handle;
        return GDA_OK;
    }
    unbind(world, entry);
    free(entry);
    return status;
}

static gda_status check_pointers(const char *call, const gda_world *world, const void *result)
{
    if (gda_check_world(world, call) != GDA_OK)
        return GDA_ERR_INVALID;
    return result ? GDA_OK
                  : gda_fail(GDA_ERR_INVALID, "%s has nowhere to put its result. Pass a pointer",
                             call);
}

gda_status gda_mr_register(gda_world *world, void *base, size_t bytes, unsigned access,
                           gda_mr_handle *mr)
{
    gda_status status = check_pointers("gda_mr_register", world, mr);
    struct gda_mr_entry *entry;

    GDA_LOG_CALL("gda_mr_register(%p, %zu bytes, access %#x)", base, bytes, access);
    if (mr)
        *mr = 0;
    if (status != GDA_OK)
        return status;
    if (access & ~(unsigned)GDA_ACCESS_ALL)
        return gda_fail(GDA_ERR_INVALID, "the access flags %#x are unknown. Use GDA_ACCESS_ flags",
                        access);
    entry = new_entry(world);
    if (!entry)
        return gda_out_of_memory();
    entry->pe = world->env.my_pe;
    entry->access = access | (access & GDA_ACCESS_REMOTE_WRITE ? GDA_ACCESS_LOCAL_WRITE : 0);
    status = describe_memory(world, base, bytes, &entry->memory);
    if (status == GDA_OK)
        status = register_everywhere(world, entry);
    return finish(world, entry, status, mr);
}

gda_status gda_mr_import(gda_world *world, const void *descriptor, size_t bytes, gda_mr_handle *mr)
{
    gda_status status = check_pointers("gda_mr_import", world, mr);
    struct gda_mr_entry *entry;

    GDA_LOG_CALL("gda_mr_import(%zu bytes)", bytes);
    if (mr)
        *mr = 0;
    if (status != GDA_OK)
        return status;
    entry = new_entry(world);
    if (!entry)
        return gda_out_of_memory();
    status = gda_mr_decode(world, descriptor, bytes, entry);
    if (status == GDA_OK)
        status = check_owner(world, entry);
    if (status == GDA_OK)
        status = import_everywhere(world, entry);
    return finish(world, entry, status, mr);
}

gda_status gda_mr_export(gda_world *world, gda_mr_handle mr, void *descriptor, size_t capacity,
                         size_t *bytes)
{
    gda_status status = check_pointers("gda_mr_export", world, bytes);
    struct gda_mr_entry *entry;

    GDA_LOG_CALL("gda_mr_export(%#" PRIx64 ")", mr);
    if (status != GDA_OK)
        return status;
    *bytes = 0;
    pthread_mutex_lock(&world->mr_table->lock);
    entry = gda_mr_table_find(world, mr);
    if (!entry)
        status = GDA_ERR_INVALID;
    else if (entry->imported)
        status = gda_fail(GDA_ERR_INVALID, "the region was imported. Pass on the descriptor that "
                                           "its owner exported");
    else if (!is_shared(entry))
        status = gda_fail(GDA_ERR_INVALID, "the region gives peers no access. Register it with "
                                           "GDA_ACCESS_REMOTE_READ or GDA_ACCESS_REMOTE_WRITE");
    else if ((status = gda_mr_encode(world, entry, descriptor, capacity, bytes)) == GDA_OK)
        entry->exported = true;
    pthread_mutex_unlock(&world->mr_table->lock);
    return status;
}

gda_status gda_mr_query(gda_world *world, gda_mr_handle mr, struct gda_mr_info *info)
{
    gda_status status = check_pointers("gda_mr_query", world, info);
    const struct gda_mr_entry *entry;

    if (status != GDA_OK)
        return status;
    pthread_mutex_lock(&world->mr_table->lock);
    entry = gda_mr_table_find(world, mr);
    if (entry)
        *info = (struct gda_mr_info){entry->imported ? NULL : entry->memory.base,
                                     entry->memory.bytes, entry->pe, entry->access};
    pthread_mutex_unlock(&world->mr_table->lock);
    return entry ? GDA_OK : GDA_ERR_INVALID;
}

static gda_status release(gda_world *world, gda_mr_handle mr)
{
    gda_status status, revoked = GDA_OK;
    struct gda_mr_entry *entry;

    pthread_mutex_lock(&world->mr_table->lock);
    entry = gda_mr_table_find(world, mr);
    status = entry ? gda_mr_table_remove(world, entry) : GDA_ERR_INVALID;
    if (entry && is_shared(entry))
        revoked = gda_mr_slot_return(world, entry);
    pthread_mutex_unlock(&world->mr_table->lock);
    if (entry)
        unbind(world, entry);
    free(entry);
    return status == GDA_OK ? revoked : status;
}

gda_status gda_mr_release(gda_world *world, gda_mr_handle mr)
{
    GDA_LOG_CALL("gda_mr_release(%#" PRIx64 ")", mr);
    if (gda_check_world(world, "gda_mr_release") != GDA_OK)
        return GDA_ERR_INVALID;
    return release(world, mr);
}

gda_status gda_mrs_create(gda_world *world)
{
    gda_status status = gda_mr_slots_create(world);

    world->mr_table = calloc(1, sizeof(*world->mr_table));
    if (!world->mr_table)
        return gda_out_of_memory();
    pthread_mutex_init(&world->mr_table->lock, NULL);
    pthread_mutex_init(&world->mr_table->copy_lock, NULL);
    return status;
}

/* A stalled peer may outlive the world, so its regions are revoked as on any release. */
void gda_mrs_destroy(gda_world *world)
{
    struct gda_mr_table *table = world->mr_table;

    for (uint32_t index = 0; table && index < table->used; index++)
        if (table->entries[index])
            release(world, table->entries[index]->handle);
    if (table)
        gda_mr_table_destroy(world);
    free(table);
    gda_mr_slots_destroy(world);
}
