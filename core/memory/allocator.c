/*
 * The blocks form a treap, ordered by offset. Each also records the gap in front of it, and an
 * empty block at the end of the heap holds the last gap. A search skips every subtree whose gaps
 * are all too small.
 */
#include "allocator.h"

#include <stdlib.h>

enum {
    /* From GDA_BLOCK_ALIGNMENT to 2 MiB. Few gaps hold a multiple of a larger one. */
    INDEXED_ALIGNMENTS = 15,
};

struct gda_block {
    size_t gap_start, offset, bytes;
    struct gda_block *left, *right;
    size_t room[INDEXED_ALIGNMENTS]; /* the largest block that a gap of this subtree can take */
};

/* A hash, so that the tree is balanced whatever the order of the calls. */
static uint64_t priority(const struct gda_block *block)
{
    uint64_t bits = block->offset * 0x9e3779b97f4a7c15;

    return (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
}

static size_t room_before(const struct gda_allocator *allocator, const struct gda_block *block,
                          size_t alignment)
{
    size_t padding = -(allocator->origin + block->gap_start) & (alignment - 1);
    size_t gap = block->offset - block->gap_start;

    return gap > padding ? gap - padding : 0;
}

static struct gda_block *refresh(const struct gda_allocator *allocator, struct gda_block *block)
{
    for (unsigned i = 0; i < INDEXED_ALIGNMENTS; i++) {
        size_t room = room_before(allocator, block, (size_t)GDA_BLOCK_ALIGNMENT << i);

        if (block->left && block->left->room[i] > room)
            room = block->left->room[i];
        if (block->right && block->right->room[i] > room)
            room = block->right->room[i];
        block->room[i] = room;
    }
    return block;
}

/* `above` gets the blocks from `offset` on. The first of them and its ancestors are refreshed. */
static void split(const struct gda_allocator *allocator, struct gda_block *tree, size_t offset,
                  struct gda_block **below, struct gda_block **above)
{
    if (!tree) {
        *below = *above = NULL;
    } else if (tree->offset < offset) {
        split(allocator, tree->right, offset, &tree->right, above);
        *below = refresh(allocator, tree);
    } else {
        split(allocator, tree->left, offset, below, &tree->left);
        *above = refresh(allocator, tree);
    }
}

static struct gda_block *join(const struct gda_allocator *allocator, struct gda_block *below,
                              struct gda_block *above)
{
    if (!below || !above)
        return below ? below : above;
    if (priority(below) > priority(above)) {
        below->right = join(allocator, below->right, above);
        return refresh(allocator, below);
    }
    above->left = join(allocator, below, above->left);
    return refresh(allocator, above);
}

/* The first block at or after `offset`. */
static struct gda_block *first_from(const struct gda_allocator *allocator, size_t offset)
{
    struct gda_block *found = NULL;

    for (struct gda_block *block = allocator->root; block;) {
        found = block->offset >= offset ? block : found;
        block = block->offset >= offset ? block->left : block->right;
    }
    return found;
}

static struct gda_block *block_at(const struct gda_allocator *allocator, size_t offset)
{
    struct gda_block *block = first_from(allocator, offset);

    return block && block->offset == offset && block->bytes ? block : NULL;
}

/* The range must be free. */
static void insert(struct gda_allocator *allocator, struct gda_block *block, size_t offset,
                   size_t bytes)
{
    struct gda_block *next = first_from(allocator, offset), *below, *above;

    *block = (struct gda_block){.gap_start = next->gap_start, .offset = offset, .bytes = bytes};
    next->gap_start = offset + bytes;
    split(allocator, allocator->root, offset, &below, &above);
    allocator->root = join(allocator, join(allocator, below, refresh(allocator, block)), above);
    allocator->used += bytes;
}

/* Returns the next block, whose gap now includes this one. */
static const struct gda_block *unlink_block(struct gda_allocator *allocator,
                                            const struct gda_block *block)
{
    struct gda_block *next = first_from(allocator, block->offset + 1), *below, *alone, *above;

    next->gap_start = block->gap_start;
    split(allocator, allocator->root, block->offset, &below, &above);
    split(allocator, above, block->offset + 1, &alone, &above);
    allocator->root = join(allocator, below, above);
    allocator->used -= block->bytes;
    return next;
}

static bool first_fit(const struct gda_allocator *allocator, const struct gda_block *tree,
                      size_t alignment, size_t bytes, size_t *offset)
{
    unsigned index = (unsigned)__builtin_ctzll(alignment / GDA_BLOCK_ALIGNMENT);
    size_t room;

    if (!tree || tree->room[index < INDEXED_ALIGNMENTS ? index : INDEXED_ALIGNMENTS - 1] < bytes)
        return false;
    if (first_fit(allocator, tree->left, alignment, bytes, offset))
        return true;
    room = room_before(allocator, tree, alignment);
    if (room < bytes)
        return first_fit(allocator, tree->right, alignment, bytes, offset);
    *offset = tree->offset - room;
    return true;
}

static bool add_end_block(struct gda_allocator *allocator)
{
    struct gda_block *end = calloc(1, sizeof(*end));

    if (!end)
        return false;
    end->offset = allocator->capacity;
    allocator->root = refresh(allocator, end);
    return true;
}

bool gda_allocator_take(struct gda_allocator *allocator, size_t alignment, size_t bytes,
                        size_t *offset)
{
    struct gda_block *block;

    if (bytes > allocator->capacity || (!allocator->root && !add_end_block(allocator)))
        return false;
    bytes = gda_round_up(bytes, GDA_BLOCK_ALIGNMENT);
    alignment = gda_round_up(alignment, GDA_BLOCK_ALIGNMENT);
    if (!first_fit(allocator, allocator->root, alignment, bytes, offset))
        return false;
    block = malloc(sizeof(*block));
    if (block)
        insert(allocator, block, *offset, bytes);
    return block != NULL;
}

bool gda_allocator_return(struct gda_allocator *allocator, size_t offset)
{
    struct gda_block *block = block_at(allocator, offset);

    if (!block)
        return false;
    unlink_block(allocator, block);
    free(block);
    return true;
}

size_t gda_allocator_size(const struct gda_allocator *allocator, size_t offset)
{
    const struct gda_block *block = block_at(allocator, offset);

    return block ? block->bytes : 0;
}

bool gda_allocator_resize(struct gda_allocator *allocator, size_t *offset, size_t bytes)
{
    struct gda_block *block = block_at(allocator, *offset);
    bool fits;

    if (!block || bytes > allocator->capacity)
        return false;
    bytes = gda_round_up(bytes, GDA_BLOCK_ALIGNMENT);
    fits = bytes <= unlink_block(allocator, block)->offset - *offset ||
           first_fit(allocator, allocator->root, GDA_BLOCK_ALIGNMENT, bytes, offset);
    insert(allocator, block, *offset, fits ? bytes : block->bytes);
    return fits;
}

static void free_tree(struct gda_block *tree)
{
    if (!tree)
        return;
    free_tree(tree->left);
    free_tree(tree->right);
    free(tree);
}

void gda_allocator_destroy(struct gda_allocator *allocator)
{
    free_tree(allocator->root);
}
