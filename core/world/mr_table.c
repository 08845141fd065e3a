#include "mr_table.h"

#include "mr_slots.h"
#include "transports.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static const uint32_t capacities[GDA_MR_TABLE_SIZES] = {1 << 11, 1 << 14, 1 << 17,
                                                        1 << GDA_MR_FLAGS_SHIFT};

void gda_free_list_put(struct gda_free_list *list, uint32_t number)
{
    if (list->count++)
        list->next[list->last] = number;
    else
        list->first = number;
    list->last = number;
}

uint32_t gda_free_list_take(struct gda_free_list *list)
{
    uint32_t number = list->first;

    if (--list->count)
        list->first = list->next[number];
    return number;
}

static uint32_t row_bytes(const gda_world *world)
{
    return (uint32_t)(sizeof(struct gda_mr_lifetime) +
                      world->transport_count * sizeof(struct gda_mr_record));
}

static gda_status copy(const struct gda_side *side, void *to, const void *from, size_t bytes)
{
    gda_status status = side->device->copy(side->device, to, from, bytes);

    gda_release_system();
    return status;
}

/* The count goes last: a poster that sees it must also see a table that is large enough. */
static gda_status point_queues_at(const gda_world *world, const struct gda_side *side,
                                  const char *rows, uint32_t count)
{
    uint32_t stride = row_bytes(world);
    gda_status status = GDA_OK;

    for (gda_qp *qp = side->ctx.queues; qp < side->ctx.queues + side->queue_count; qp++) {
        uint32_t transport = 0;
        const char *records;

        if (status == GDA_OK)
            status = copy(side, &transport, &qp->transport, sizeof(transport));
        records = rows + sizeof(struct gda_mr_lifetime) + transport * sizeof(struct gda_mr_record);
        if (status == GDA_OK)
            status = copy(side, (void *)&qp->mr_table, (const void *)&records, sizeof(records));
        if (status == GDA_OK && count == capacities[0])
            status = copy(side, &qp->mr_stride, &stride, sizeof(stride));
        if (status == GDA_OK)
            status = copy(side, &qp->mr_count, &count, sizeof(count));
    }
    return status;
}

static gda_status grow_host_arrays(struct gda_mr_table *table, size_t capacity)
{
    void *entries = realloc((void *)table->entries, capacity * sizeof(struct gda_mr_entry *));
    uint32_t *next = realloc(table->vacant.next, capacity * sizeof(*next));

    table->entries = entries ? (struct gda_mr_entry **)entries : table->entries;
    table->vacant.next = next ? next : table->vacant.next;
    return entries && next ? GDA_OK : gda_out_of_memory();
}

static gda_status grow(gda_world *world)
{
    struct gda_mr_table *table = world->mr_table;
    size_t stride = row_bytes(world);
    gda_status status;
    uint32_t capacity;
    char **blocks;

    if (table->sizes == GDA_MR_TABLE_SIZES)
        return gda_fail(GDA_ERR_NO_MEMORY, "the world has %" PRIu32 " regions. Release some",
                        table->capacity);
    capacity = capacities[table->sizes];
    blocks = table->blocks[table->sizes];
    if (!table->staged)
        table->staged = aligned_alloc(_Alignof(struct gda_mr_lifetime), stride);
    status = table->staged ? grow_host_arrays(table, capacity) : gda_out_of_memory();
    for (unsigned id = 0; id < GDA_SIDES && status == GDA_OK; id++) {
        const struct gda_side *side = &world->sides[id];
        void *block = blocks[id];

        if (!block)
            status =
                side->device->allocate(side->device, capacity * stride, GDA_MEMORY_PRIVATE, &block);
        if (status == GDA_OK)
            blocks[id] = block;
        if (status == GDA_OK && table->sizes)
            status =
                copy(side, block, table->blocks[table->sizes - 1][id], table->capacity * stride);
    }
    if (status != GDA_OK)
        return status;
    table->sizes++;
    table->capacity = capacity;
    for (unsigned id = 0; id < GDA_SIDES && status == GDA_OK; id++)
        status = point_queues_at(world, &world->sides[id], blocks[id], capacity);
    return status;
}

/* Serial numbers are unique in the process. The pid makes another process's handles miss too. */
static gda_mr_handle new_handle(const gda_world *world, const struct gda_mr_entry *entry,
                                uint32_t index)
{
    static _Atomic uint64_t count;
    const uint64_t limit = ((uint64_t)1 << (63 - GDA_MR_SERIAL_SHIFT)) - 1;
    uint64_t serial = (((uint64_t)getpid() << 17) + count++) % limit + 1;
    bool on_host =
        world->env.device->kind != GDA_DEVICE_CPU && entry->memory.device->kind == GDA_DEVICE_CPU;

    return serial << GDA_MR_SERIAL_SHIFT |
           (uint64_t)(entry->access | (on_host ? GDA_MR_ON_HOST : 0)) << GDA_MR_FLAGS_SHIFT | index;
}

static char *row_of(const gda_world *world, unsigned side, gda_mr_handle handle)
{
    const struct gda_mr_table *table = world->mr_table;

    return table->blocks[table->sizes - 1][side] + (size_t)gda_mr_index(handle) * row_bytes(world);
}

/* Nobody has the handle yet, so the row's fields may arrive in any order. */
static gda_status publish(const gda_world *world, unsigned side, const struct gda_mr_entry *entry)
{
    struct gda_mr_lifetime *row = world->mr_table->staged;
    struct gda_mr_record *records = (struct gda_mr_record *)(row + 1);

    row->releases = entry->imported ? gda_mr_releases(world, side, entry->pe, entry->slot) : NULL;
    row->generation = entry->generation;
    for (unsigned id = 0; id < world->transport_count; id++) {
        const struct gda_mr_binding *binding = &entry->bindings[id];

        records[id] = (struct gda_mr_record){
            .handle = entry->handle,
            .bytes = entry->memory.bytes,
            .address = side == GDA_SIDE_KERNELS && binding->host_only ? 0 : binding->start.address,
            .key = binding->start.key,
            .pe = entry->imported ? entry->pe : GDA_LOCAL_KEY,
        };
    }
    return copy(&world->sides[side], row_of(world, side, entry->handle), row, row_bytes(world));
}

gda_status gda_mr_table_add(gda_world *world, struct gda_mr_entry *entry)
{
    struct gda_mr_table *table = world->mr_table;
    bool is_full = !table->vacant.count && table->used == table->capacity;
    gda_status status = is_full ? grow(world) : GDA_OK;
    uint32_t index;

    if (status != GDA_OK)
        return status;
    index = table->vacant.count ? gda_free_list_take(&table->vacant) : table->used++;
    entry->handle = new_handle(world, entry, index);
    table->entries[index] = entry;
    for (unsigned side = 0; side < GDA_SIDES && status == GDA_OK; side++)
        status = publish(world, side, entry);
    if (status != GDA_OK)
        gda_mr_table_remove(world, entry);
    return status;
}

gda_status gda_mr_table_remove(gda_world *world, const struct gda_mr_entry *entry)
{
    struct gda_mr_table *table = world->mr_table;
    gda_status status = GDA_OK;

    memset(table->staged, 0, row_bytes(world));
    for (unsigned side = 0; side < GDA_SIDES; side++) {
        gda_status result = copy(&world->sides[side], row_of(world, side, entry->handle),
                                 table->staged, row_bytes(world));

        status = status == GDA_OK ? result : status;
    }
    table->entries[gda_mr_index(entry->handle)] = NULL;
    gda_free_list_put(&table->vacant, gda_mr_index(entry->handle));
    return status;
}

struct gda_mr_entry *gda_mr_table_find(const gda_world *world, gda_mr_handle handle)
{
    const struct gda_mr_table *table = world->mr_table;
    uint32_t index = gda_mr_index(handle);

    if (index < table->used && table->entries[index] && table->entries[index]->handle == handle)
        return table->entries[index];
    gda_fail(GDA_ERR_INVALID,
             "%#" PRIx64 " is not a region of this world. Pass a handle that this PE registered "
             "or imported in it, and has not released",
             handle);
    return NULL;
}

void gda_mr_table_destroy(gda_world *world)
{
    struct gda_mr_table *table = world->mr_table;

    for (unsigned size = 0; size < GDA_MR_TABLE_SIZES; size++)
        for (unsigned side = 0; side < GDA_SIDES; side++)
            if (table->blocks[size][side])
                world->sides[side].device->release(world->sides[side].device,
                                                   table->blocks[size][side]);
    if (table->copy_stream)
        world->env.device->stream_destroy(table->copy_stream);
    if (table->copy_pieces)
        world->env.device->release(world->env.device, table->copy_pieces);
    free((void *)table->entries);
    free(table->vacant.next);
    free(table->staged);
}
