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

static gda_status copy(const struct gda_side *side, void *to, const void *from, size_t bytes)
{
    gda_status status = side->device->copy(side->device, to, from, bytes);

    gda_release_system();
    return status;
}

/* The mask goes last: a poster that sees it must also see a table that is large enough. */
static gda_status point_queue_at(const struct gda_side *side, gda_qp *qp,
                                 const struct gda_mr_row *block, size_t capacity)
{
    uint32_t mask = (uint32_t)capacity - 1;
    gda_qp fixed;
    gda_status status = copy(side, &fixed, qp, offsetof(gda_qp, mr_table));
    uint64_t table;

    if (status != GDA_OK || fixed.caps & GDA_CAP_UNCONNECTED)
        return status;
    table = gda_mr_table_from(qp, block + fixed.transport * capacity);
    status = copy(side, &qp->mr_table, &table, sizeof(table));
    return status == GDA_OK ? copy(side, &qp->mr_mask, &mask, sizeof(mask)) : status;
}

static gda_status grow_host_arrays(struct gda_mr_table *table, size_t capacity)
{
    void *entries = realloc((void *)table->entries, capacity * sizeof(struct gda_mr_entry *));
    uint32_t *next = realloc(table->vacant.next, capacity * sizeof(*next));

    table->entries = entries ? (struct gda_mr_entry **)entries : table->entries;
    table->vacant.next = next ? next : table->vacant.next;
    return entries && next ? GDA_OK : gda_out_of_memory();
}

static gda_status prepare_block(const gda_world *world, unsigned id, size_t capacity)
{
    struct gda_mr_table *table = world->mr_table;
    struct gda_mr_row **block = &table->blocks[table->sizes][id];
    const struct gda_side *side = &world->sides[id];
    gda_status status = GDA_OK;
    void *fresh = *block;

    if (!fresh)
        status = side->device->allocate(side->device,
                                        world->transport_count * capacity * sizeof(**block),
                                        GDA_MEMORY_PRIVATE, &fresh);
    if (status == GDA_OK)
        *block = fresh;
    for (size_t i = 0; i < world->transport_count && table->sizes && status == GDA_OK; i++)
        status = copy(side, *block + i * capacity,
                      table->blocks[table->sizes - 1][id] + i * table->capacity,
                      table->capacity * sizeof(**block));
    return status;
}

static gda_status grow(gda_world *world)
{
    struct gda_mr_table *table = world->mr_table;
    gda_status status;

    if (table->sizes == GDA_MR_TABLE_SIZES)
        return gda_fail(GDA_ERR_NO_MEMORY, "the world has %" PRIu32 " regions. Release some",
                        table->capacity);
    status = grow_host_arrays(table, capacities[table->sizes]);
    for (unsigned id = 0; id < GDA_SIDES && status == GDA_OK; id++)
        status = prepare_block(world, id, capacities[table->sizes]);
    if (status != GDA_OK)
        return status;
    table->capacity = capacities[table->sizes++];
    for (unsigned id = 0; id < GDA_SIDES; id++) {
        const struct gda_side *side = &world->sides[id];

        for (unsigned i = 0; i < side->queue_count && status == GDA_OK; i++)
            status = point_queue_at(side, &side->ctx.queues[i], table->blocks[table->sizes - 1][id],
                                    table->capacity);
    }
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

static struct gda_mr_row make_row(const gda_world *world, const struct gda_mr_entry *entry,
                                  unsigned side, unsigned transport)
{
    const struct gda_mr_binding *binding = &entry->bindings[transport];
    bool reached = binding->start.address && !(side == GDA_SIDE_KERNELS && binding->host_only);

    return (struct gda_mr_row){
        .record.handle = entry->handle,
        .record.bytes = reached ? entry->memory.bytes : 0,
        .record.address = binding->start.address,
        .record.key = binding->start.key,
        .record.pe = entry->imported ? entry->pe : GDA_LOCAL_KEY,
        .releases = entry->imported ? gda_mr_releases(world, side, entry->pe, entry->slot) : NULL,
        .generation = entry->generation,
    };
}

/* Nobody has a new handle yet, so a row's fields may arrive in any order. */
static gda_status write_rows(const gda_world *world, const struct gda_mr_entry *entry, bool vacates)
{
    const struct gda_mr_table *table = world->mr_table;
    gda_status status = GDA_OK;

    for (unsigned side = 0; side < GDA_SIDES; side++) {
        struct gda_mr_row *rows =
            table->blocks[table->sizes - 1][side] + gda_mr_index(entry->handle);

        for (unsigned id = 0; id < world->transport_count; id++, rows += table->capacity) {
            struct gda_mr_row row =
                vacates ? (struct gda_mr_row){0} : make_row(world, entry, side, id);
            gda_status result = world->transports[id].ops
                                    ? copy(&world->sides[side], rows, &row, sizeof(row))
                                    : GDA_OK;

            status = status == GDA_OK ? result : status;
        }
    }
    return status;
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
    status = write_rows(world, entry, false);
    if (status != GDA_OK)
        gda_mr_table_remove(world, entry);
    return status;
}

gda_status gda_mr_table_remove(gda_world *world, const struct gda_mr_entry *entry)
{
    struct gda_mr_table *table = world->mr_table;
    gda_status status = write_rows(world, entry, true);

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
}
