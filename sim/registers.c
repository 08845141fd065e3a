#include "registers.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    OBJECT_TYPE = 0x3000, /* apart from the kernel's, and from the vendors' */
    ALIAS_BYTES = 64,
    ALIASES = SIM_PAGE / ALIAS_BYTES,
};

struct page {
    struct sim_object object;
    char *memory;
    unsigned used;
    LIST_ENTRY(page) link;
};

static LIST_HEAD(, page) pages;

static void free_page(struct sim_object *object)
{
    struct page *page = (struct page *)object;

    munmap(page->memory, SIM_PAGE);
    LIST_REMOVE(page, link);
}

char *sim_map_page(struct sim_context *context, uint64_t *offset)
{
    char *page;

    *offset = (uint64_t)++context->pages_used * SIM_PAGE;
    page = mmap(NULL, SIM_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, context->pages, (off_t)*offset);
    if (page == MAP_FAILED)
        sim_die("cannot map a page of the NIC: %s", strerror(errno));
    return page;
}

uint64_t sim_add_register_page(const struct sim_call *call)
{
    struct page *page = sim_object_create(call, OBJECT_TYPE, sizeof(*page), free_page);
    uint64_t offset;

    page->memory = sim_map_page(call->context, &offset);
    page->used = 1;
    LIST_INSERT_HEAD(&pages, page, link);
    return offset;
}

uint64_t *sim_add_register_alias(const struct sim_call *call)
{
    struct page *page;

    LIST_FOREACH (page, &pages, link)
        if (page->object.context == call->context && page->used < ALIASES)
            break;
    if (!page) {
        sim_add_register_page(call);
        page = LIST_FIRST(&pages);
    }
    return (uint64_t *)(page->memory + (size_t)page->used++ * ALIAS_BYTES);
}

unsigned sim_poll_register(unsigned index, void (*ring)(const struct sim_context *, uint64_t))
{
    const struct page *page;
    unsigned count = 0;

    LIST_FOREACH (page, &pages, link) {
        for (size_t i = 0; i < page->used; i++) {
            uint64_t *doorbell = (uint64_t *)(page->memory + i * ALIAS_BYTES) + index;

            if (__atomic_load_n(doorbell, __ATOMIC_RELAXED)) {
                ring(page->object.context, __atomic_exchange_n(doorbell, 0, __ATOMIC_ACQUIRE));
                count++;
            }
        }
    }
    return count;
}
