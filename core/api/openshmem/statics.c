/* The executable's global and static variables, as symmetric objects. */
#include "api/registration.h"
#include "devices/cpu/memory.h"
#include "layer.h"
#include "world/transports.h"

#include <link.h>
#include <unistd.h>

static struct dl_phdr_info program;

/* dl_iterate_phdr reports the executable first, so this stops after one call. */
static int note_program(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    program.dlpi_addr = object->dlpi_addr;
    program.dlpi_phdr = object->dlpi_phdr;
    program.dlpi_phnum = object->dlpi_phnum;
    return 1;
}

#define FOR_EACH_SEGMENT(segment)                                                                  \
    for (const ElfW(Phdr) *segment = program.dlpi_phdr;                                            \
         segment < program.dlpi_phdr + program.dlpi_phnum; segment++)

/* The whole pages of a segment that stay writable once the loader has relocated it. */
static struct osh_mapping writable_pages(const ElfW(Phdr) * segment)
{
    uintptr_t page = (uintptr_t)getpagesize();
    uintptr_t start = program.dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;

    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
        return (struct osh_mapping){0};
    FOR_EACH_SEGMENT(other)
    {
        uintptr_t from = program.dlpi_addr + other->p_vaddr, to = from + other->p_memsz;

        if (other->p_type == PT_GNU_RELRO && from < end && to > start)
            start = to;
    }
    if (start >= end)
        return (struct osh_mapping){0};
    start -= start % page;
    return (struct osh_mapping){start, gda_round_up(end, page) - start, NULL};
}

gda_status osh_share_statics(gda_world *world, struct osh_mapping *largest)
{
    dl_iterate_phdr(note_program, NULL);
    FOR_EACH_SEGMENT(segment)
    {
        struct osh_mapping pages = writable_pages(segment);
        void *base = (void *)pages.base;
        gda_status status = GDA_OK;

        if (!pages.bytes)
            continue;
        /*
         * The pages stay shared after finalize: moving them back could lose another thread's write.
         */
        if (gda_peers_map_memory(world) && !gda_cpu_is_shareable(base, pages.bytes))
            status = gda_cpu_adopt(base, pages.bytes);
        if (status == GDA_OK)
            status = gda_register_symmetric(world, base, pages.bytes);
        if (status != GDA_OK)
            return gda_fail(status,
                            "global variables cannot be made symmetric, which takes the same "
                            "executable on every PE: %s",
                            gda_last_error());
        if (pages.bytes > largest->bytes)
            *largest = pages;
    }
    return GDA_OK;
}

bool osh_is_constant(const void *address, size_t bytes)
{
    FOR_EACH_SEGMENT(segment)
    if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
        gda_within(program.dlpi_addr + segment->p_vaddr, segment->p_memsz, address, bytes))
        return true;
    return false;
}
