#include "stream_buffers.h"

#include "teams.h"

enum {
    FULL_BUFFERS = 8, /* splits take the lowest free slot, so later ones are seldom used */
    SMALL_BUFFERS = 56,
    SMALL_FRACTION = 16,
    HEAP_FRACTION = 64,
    MAX_AUTO_BYTES = 32 << 20,
    MIN_BYTES = 32 << 10,
    BYTES_PER_PE = 128, /* with which one channel can move a piece for each member */
    HEAD_FRACTION = 128,
    LL_FRACTION = 4,
    CPU_GROUPS = 8,
};

/* Slots from FULL_BUFFERS + SMALL_BUFFERS on get the least that works. */
static size_t data_bytes(const gda_world *world, size_t slot)
{
    size_t bytes = world->settings.stream_buffer_size;
    size_t least = MIN_BYTES + (size_t)world->env.n_pes * BYTES_PER_PE;

    if (!bytes)
        bytes = world->settings.heap_size / HEAP_FRACTION < MAX_AUTO_BYTES
                    ? world->settings.heap_size / HEAP_FRACTION
                    : MAX_AUTO_BYTES;
    if (slot >= FULL_BUFFERS)
        bytes = slot < FULL_BUFFERS + SMALL_BUFFERS ? bytes / SMALL_FRACTION : 0;
    return gda_round_up(bytes < least ? least : bytes, GDA_PAGE);
}

/* At least two flags for each PE, and some counters. */
static size_t head_bytes(const gda_world *world, size_t slot)
{
    return gda_round_up(
        data_bytes(world, slot) / HEAD_FRACTION + 16 * (size_t)world->env.n_pes + 512, GDA_PAGE);
}

/* Of the slots from `first` up to `end`, which are of one size. */
static size_t bytes_between(const gda_world *world, size_t first, size_t end)
{
    return (end - first) * (head_bytes(world, first) + data_bytes(world, first));
}

static size_t offset_of(const gda_world *world, size_t slot)
{
    size_t full = slot < FULL_BUFFERS ? slot : FULL_BUFFERS;
    size_t small = slot < FULL_BUFFERS + SMALL_BUFFERS ? slot : FULL_BUFFERS + SMALL_BUFFERS;

    return bytes_between(world, 0, full) + bytes_between(world, full, small) +
           bytes_between(world, small, slot);
}

size_t gda_stream_buffers_bytes(const gda_world *world)
{
    return offset_of(world, gda_team_slot_count(world));
}

struct gda_stream_buffer gda_stream_buffer_of(const gda_world *world, size_t slot)
{
    size_t bytes = data_bytes(world, slot), ll_bytes = bytes / LL_FRACTION;

    return (struct gda_stream_buffer){world->stream_buffers + offset_of(world, slot),
                                      head_bytes(world, slot), ll_bytes, bytes - ll_bytes};
}

unsigned gda_stream_groups(unsigned compute_units, unsigned sharers, unsigned cap)
{
    unsigned share = compute_units > sharers ? compute_units / sharers : 1;

    if (!compute_units)
        return cap ? cap : CPU_GROUPS;
    return cap && cap < share ? cap : share;
}
