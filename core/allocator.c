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

bool gda_allocator_return(struct gda_allocator *allocator, size_t offset)
{
    for (size_t i = allocator->count; i--;) {
        if (allocator->blocks[i].offset != offset)
            continue;
        allocator->used -= allocator->blocks[i].bytes;
        memmove(&allocator->blocks[i], &allocator->blocks[i + 1],
                (--allocator->count - i) * sizeof(*allocator->blocks));
        return true;
    }
    return false;
}

void gda_allocator_destroy(struct gda_allocator *allocator)
{
    free(allocator->blocks);
}
