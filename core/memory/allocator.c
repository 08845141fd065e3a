#include "allocator.h"

#include <stdlib.h>
#include <string.h>

static bool insert(struct gda_allocator *allocator, size_t position, struct gda_block block)
{
    if (allocator->count == allocator->room) {
        size_t room = allocator->room ? 2 * allocator->room : 64;
        struct gda_block *blocks = realloc(allocator->blocks, room * sizeof(*blocks));

        if (!blocks)
            return false;
        allocator->blocks = blocks;
        allocator->room = room;
    }
    memmove(&allocator->blocks[position + 1], &allocator->blocks[position],
            (allocator->count++ - position) * sizeof(block));
    allocator->blocks[position] = block;
    allocator->used += block.bytes;
    return true;
}

bool gda_allocator_take(struct gda_allocator *allocator, size_t alignment, size_t bytes,
                        size_t *offset)
{
    size_t free_from = 0;

    if (bytes > allocator->capacity)
        return false;
    bytes = gda_round_up(bytes, GDA_BLOCK_ALIGNMENT);
    for (size_t i = 0;; i++) {
        size_t free_to = i < allocator->count ? allocator->blocks[i].offset : allocator->capacity;

        *offset = gda_round_up(free_from, alignment);
        if (*offset <= free_to && bytes <= free_to - *offset)
            return insert(allocator, i, (struct gda_block){*offset, bytes});
        if (i == allocator->count)
            return false;
        free_from = allocator->blocks[i].offset + allocator->blocks[i].bytes;
    }
}

/* `count` if no block starts there. */
static size_t position_of(const struct gda_allocator *allocator, size_t offset)
{
    for (size_t i = allocator->count; i--;)
        if (allocator->blocks[i].offset == offset)
            return i;
    return allocator->count;
}

bool gda_allocator_return(struct gda_allocator *allocator, size_t offset)
{
    size_t i = position_of(allocator, offset);

    if (i == allocator->count)
        return false;
    allocator->used -= allocator->blocks[i].bytes;
    memmove(&allocator->blocks[i], &allocator->blocks[i + 1],
            (--allocator->count - i) * sizeof(*allocator->blocks));
    return true;
}

size_t gda_allocator_size(const struct gda_allocator *allocator, size_t offset)
{
    size_t i = position_of(allocator, offset);

    return i < allocator->count ? allocator->blocks[i].bytes : 0;
}

bool gda_allocator_resize(struct gda_allocator *allocator, size_t *offset, size_t bytes)
{
    size_t i = position_of(allocator, *offset), limit;
    struct gda_block old;

    if (i == allocator->count || bytes > allocator->capacity)
        return false;
    old = allocator->blocks[i];
    bytes = gda_round_up(bytes, GDA_BLOCK_ALIGNMENT);
    gda_allocator_return(allocator, old.offset);
    limit = i < allocator->count ? allocator->blocks[i].offset : allocator->capacity;
    if (bytes <= limit - old.offset)
        return insert(allocator, i, (struct gda_block){old.offset, bytes});
    if (gda_allocator_take(allocator, GDA_BLOCK_ALIGNMENT, bytes, offset))
        return true;
    *offset = old.offset;
    insert(allocator, i, old);
    return false;
}

void gda_allocator_destroy(struct gda_allocator *allocator)
{
    free(allocator->blocks);
}
