/* The executable's global and static variables, as symmetric objects. */
#include "api/registration.h"
#include "devices/cpu/memory.h"
#include "layer.h"
#include "world/transports.h"

#include <link.h>
#include <stdlib.h>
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

static uint64_t hash_bytes(uint64_t hash, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3;
    return hash;
}

/* A hash of the executable's GNU build ID, or 0 if it has none. */
static uint64_t hash_build_id(void)
{
    FOR_EACH_SEGMENT(segment)
    {
        const unsigned char *notes = (const void *)(program.dlpi_addr + segment->p_vaddr);
        size_t unit = segment->p_align == 8 ? 8 : 4;

        for (size_t at = 0;
             segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
            const ElfW(Nhdr) *note = (const void *)(notes + at);
            size_t value = gda_round_up(at + sizeof(*note) + note->n_namesz, unit);

            if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof(ELF_NOTE_GNU) &&
                memcmp(note + 1, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
                return hash_bytes(1, notes + value, note->n_descsz);
            at = gda_round_up(value + note->n_descsz, unit);
        }
    }
    return 0;
}

/* The code holds the offsets of the variables. */
static uint64_t hash_code(void)
{
    uint64_t hash = 1;

    FOR_EACH_SEGMENT(segment)
    if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X))
        hash = hash_bytes(hash, (const void *)(program.dlpi_addr + segment->p_vaddr),
                          segment->p_filesz);
    return hash;
}

/* Only a warning: builds with one layout may differ, and a program may use the heap alone. */
static gda_status compare_executables(gda_world *world)
{
    uint64_t *hashes = calloc((size_t)world->env.n_pes, sizeof(*hashes)), mine = hash_build_id();
    struct gda_pe_list others = {0};
    gda_status status;

    if (!hashes)
        return gda_out_of_memory();
    hashes[world->env.my_pe] = mine ? mine : hash_code();
    status = gda_mesh_allgather(world->mesh, hashes, sizeof(*hashes));
    for (int pe = 1; pe < world->env.n_pes && status == GDA_OK; pe++)
        if (hashes[pe] != hashes[0])
            gda_pe_list_add(&others, pe);
    free(hashes);
    if (others.count && world->env.my_pe == 0)
        gda_log(GDA_LOG_WARN,
                "the executable of %s differs from PE 0's, so an access to a global or static "
                "variable may reach another. Run one executable, or share only the heap",
                gda_pe_list_text(&others));
    return status;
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
            return gda_fail(
                status, "global variables cannot be made symmetric%s: %s",
                status == GDA_ERR_INVALID ? ", which takes the same executable on every PE" : "",
                gda_last_error());
        if (pages.bytes > largest->bytes)
            *largest = pages;
    }
    return compare_executables(world);
}

bool osh_is_constant(const void *address, size_t bytes)
{
    FOR_EACH_SEGMENT(segment)
    if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
        gda_within(program.dlpi_addr + segment->p_vaddr, segment->p_memsz, address, bytes))
        return true;
    return false;
}
