/*
 * The format is a header, a blob for each of the world's transports, and a checksum. Only PEs of
 * one world read it, and those run one build, so it needs no version or byte order.
 */
#include "mr_descriptor.h"

#include "mr_slots.h"

static const char magic[6] = {'g', 'd', 'a', '-', 'm', 'r'};

struct header {
    char magic[6];
    uint16_t length; /* of the whole descriptor */
    uint64_t world_id;
    uint64_t base, bytes;
    int32_t pe;
    uint32_t slot, generation;
    uint16_t transports; /* a bit for each valid blob */
    uint8_t access, in_gpu;
};

GDA_STATIC_ASSERT(sizeof(struct header) + (1 + GDA_MAX_NICS) * sizeof(struct gda_exchange_blob) +
                          sizeof(uint64_t) <=
                      GDA_MAX_DESCRIPTOR,
                  "a descriptor has room for every transport");

static size_t blob_offset(unsigned transport)
{
    return sizeof(struct header) + transport * sizeof(struct gda_exchange_blob);
}

/* FNV-1a. It catches damage, not forgery: whoever holds a descriptor is trusted. */
static uint64_t checksum(const unsigned char *bytes, size_t count)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (size_t i = 0; i < count; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3;
    return hash;
}

gda_status gda_mr_encode(const gda_world *world, const struct gda_mr_entry *entry, void *descriptor,
                         size_t capacity, size_t *bytes)
{
    size_t body = blob_offset(world->transport_count);
    uint64_t sum;
    struct header header = {
        .length = (uint16_t)(body + sizeof(sum)),
        .world_id = world->mr_slots->world_id,
        .base = (uintptr_t)entry->memory.base,
        .bytes = entry->memory.bytes,
        .pe = entry->pe,
        .slot = entry->slot,
        .generation = entry->generation,
        .access = (uint8_t)entry->access,
        .in_gpu = entry->memory.device->kind != GDA_DEVICE_CPU,
    };

    *bytes = header.length;
    if (!descriptor || capacity < header.length)
        return gda_fail(GDA_ERR_TOO_LARGE,
                        "the descriptor takes %zu bytes, and there is room for %zu. Pass a buffer "
                        "of GDA_MAX_DESCRIPTOR bytes",
                        *bytes, descriptor ? capacity : 0);
    for (unsigned id = 0; id < world->transport_count; id++) {
        header.transports |= (uint16_t)(entry->bindings[id].has_blob << id);
        memcpy((char *)descriptor + blob_offset(id), &entry->bindings[id].blob,
               sizeof(struct gda_exchange_blob));
    }
    memcpy(header.magic, magic, sizeof(magic));
    memcpy(descriptor, &header, sizeof(header));
    sum = checksum(descriptor, body);
    memcpy((char *)descriptor + body, &sum, sizeof(sum));
    return GDA_OK;
}

static bool is_intact(const unsigned char *descriptor, size_t bytes, struct header *header)
{
    uint64_t sum;

    if (!descriptor || bytes < sizeof(*header))
        return false;
    memcpy(header, descriptor, sizeof(*header));
    if (memcmp(header->magic, magic, sizeof(magic)) != 0 || header->length > bytes ||
        header->length < sizeof(*header) + sizeof(sum))
        return false;
    memcpy(&sum, descriptor + header->length - sizeof(sum), sizeof(sum));
    return sum == checksum(descriptor, header->length - sizeof(sum));
}

gda_status gda_mr_decode(const gda_world *world, const void *descriptor, size_t bytes,
                         struct gda_mr_entry *entry)
{
    struct header header;

    if (!is_intact(descriptor, bytes, &header))
        return gda_fail(GDA_ERR_INVALID,
                        "the %zu bytes are not a region's descriptor, or it is damaged or cut "
                        "short. Pass all that gda_mr_export stored, as binary data",
                        bytes);
    if (header.world_id != world->mr_slots->world_id ||
        header.length != blob_offset(world->transport_count) + sizeof(uint64_t) ||
        (unsigned)header.pe >= (unsigned)world->env.n_pes || header.slot >= GDA_MAX_SHARED_MRS)
        return gda_fail(GDA_ERR_INVALID,
                        "the descriptor comes from another world. Have its owner register the "
                        "buffer in this one too, and export that region");
    entry->memory = (struct gda_memory){header.in_gpu ? world->env.device
                                                      : gda_host_memory_device(&world->regions),
                                        (void *)(uintptr_t)header.base, header.bytes};
    entry->pe = header.pe;
    entry->access = header.access & GDA_ACCESS_ALL;
    entry->slot = header.slot;
    entry->generation = header.generation;
    entry->imported = true;
    for (unsigned id = 0; id < world->transport_count; id++) {
        entry->bindings[id].has_blob = header.transports >> id & 1;
        memcpy(&entry->bindings[id].blob, (const char *)descriptor + blob_offset(id),
               sizeof(struct gda_exchange_blob));
    }
    return GDA_OK;
}
