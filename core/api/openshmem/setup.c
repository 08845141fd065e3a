/* Init, finalize and the queries about the job. */
#include "layer.h"

#include "api/init.h"
#include "health/abort.h"
#include "world/transports.h"

#include <shmemx.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

struct osh_shortcut osh_shortcut;

static unsigned init_depth; /* the world lasts until the matching finalize */
static int thread_level;
static int my_pe, n_pes; /* they outlast finalize, after which programs still ask */

static void leave_job_to_parent(void)
{
    init_depth = 0;
    osh_shortcut = (struct osh_shortcut){0};
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, leave_job_to_parent);
}

gda_world *osh_world(const char *call)
{
    if (!gda_host_world)
        gda_die_without_world(call, "shmem_init");
    return gda_host_world;
}

void osh_refuse(const char *format, ...)
{
    char message[GDA_MESSAGE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    gda_shmem_escalate_last_error(osh_world("a call"),
                                  gda_fail(GDA_ERR_INVALID, "PE %d: %s", my_pe, message));
}

void *osh_scratch(size_t bytes)
{
    void *block = malloc(bytes ? bytes : 1);

    if (block)
        return block;
    gda_fail(GDA_ERR_NO_MEMORY,
             "PE %d has no %zu bytes of working memory for a collective. Check its count", my_pe,
             bytes);
    gda_end_job(osh_world("a collective"), gda_last_error());
}

static gda_status find_shifts(struct osh_mapping *mapping)
{
    mapping->shifts = calloc((size_t)n_pes, sizeof(*mapping->shifts));
    if (!mapping->shifts)
        return gda_out_of_memory();
    for (int pe = 0; pe < n_pes && mapping->bytes; pe++)
        mapping->shifts[pe] =
            (uintptr_t)gda_shmem_ptr(OSH_QUEUES, (void *)mapping->base, pe) - mapping->base;
    return GDA_OK;
}

static gda_status set_up_layer(gda_world *world)
{
    gda_status status = osh_share_statics(world, &osh_shortcut.statics);

    if (status == GDA_OK)
        status = osh_teams_create(world);
    /* The shortcut would bypass the log of calls. */
    if (status != GDA_OK || gda_has_network(world) || world->settings.debug_level >= GDA_LOG_API)
        return status;
    osh_shortcut.heap =
        (struct osh_mapping){(uintptr_t)world->heap.base, world->heap.allocator.capacity, NULL};
    status = find_shifts(&osh_shortcut.heap);
    if (status == GDA_OK)
        status = find_shifts(&osh_shortcut.statics);
    osh_shortcut.n_pes = (unsigned)n_pes;
    return status;
}

static void init(int level)
{
    gda_world *world;

    thread_level = init_depth && thread_level > level ? thread_level : level;
    if (init_depth++)
        return;
    if (gda_world_open(NULL, true, osh_adjust_settings, &world) != GDA_OK)
        gda_die(gda_last_error());
    gda_host_world = world;
    my_pe = world->env.my_pe;
    n_pes = world->env.n_pes;
    if (set_up_layer(world) != GDA_OK)
        gda_end_job(world, gda_last_error());
    osh_announce(world);
}

OSH_DEFINE(void, shmem_init, void)
{
    init(SHMEM_THREAD_MULTIPLE);
}

OSH_DEFINE(int, shmem_init_thread, int requested, int *provided)
{
    if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE) {
        gda_log(GDA_LOG_WARN,
                "shmem_init_thread was asked for level %d. Use a SHMEM_THREAD_ constant",
                requested);
        return 1;
    }
    init(requested);
    if (provided)
        *provided = thread_level;
    return 0;
}

OSH_DEFINE(void, shmem_query_thread, int *provided)
{
    osh_world("shmem_query_thread");
    if (OSH_IS_GIVEN(provided))
        *provided = thread_level;
}

OSH_DEFINE(void, shmem_finalize, void)
{
    gda_world *world = gda_host_world;

    init_depth -= init_depth > 0;
    if (init_depth || !world || gda_is_late_release(world))
        return;
    osh_teams_destroy();
    free(osh_shortcut.heap.shifts);
    free(osh_shortcut.statics.shifts);
    osh_shortcut = (struct osh_shortcut){0};
    gda_host_world = NULL;
    if (gda_finalize(world) != GDA_OK)
        gda_log(GDA_LOG_WARN, "%s", gda_last_error());
}

/* Does not finalize after a failure, which must not wait for other PEs. */
static void finalize_at_exit(int status, void *unused)
{
    (void)unused;
    while (init_depth && status == 0)
        pshmem_finalize();
}

OSH_DEFINE(void, start_pes, int npes)
{
    (void)npes;
    if (init_depth)
        return;
    pshmem_init();
    on_exit(finalize_at_exit, NULL);
}

OSH_DEFINE(void, shmem_global_exit, int status)
{
    if (gda_host_world)
        gda_exit_job(gda_host_world, status);
    gda_launcher_abort(status);
    exit(status);
}

OSH_DEFINE(int, shmem_my_pe, void)
{
    if (!n_pes)
        osh_world("shmem_my_pe");
    return my_pe;
}

OSH_DEFINE(int, shmem_n_pes, void)
{
    if (!n_pes)
        osh_world("shmem_n_pes");
    return n_pes;
}

OSH_DEFINE(int, _my_pe, void)
{
    return pshmem_my_pe();
}

OSH_DEFINE(int, _num_pes, void)
{
    return pshmem_n_pes();
}

OSH_DEFINE(int, shmem_pe_accessible, int pe)
{
    return pe >= 0 && pe < pshmem_n_pes() &&
           (!gda_host_world || gda_reaches(gda_host_world, GDA_SIDE_HOST, pe));
}

OSH_DEFINE(int, shmem_addr_accessible, const void *addr, int pe)
{
    gda_world *world = osh_world("shmem_addr_accessible");
    bool symmetric = gda_heap_offset(&world->heap, addr) != SIZE_MAX || osh_is_constant(addr, 1) ||
                     gda_regions_hold_symmetric(&world->regions, addr);

    return symmetric && pshmem_pe_accessible(pe);
}

OSH_DEFINE(void *, shmem_ptr, const void *dest, int pe)
{
    return gda_shmem_ptr(OSH_QUEUES, dest, pe);
}

OSH_DEFINE(void, shmem_info_get_version, int *major, int *minor)
{
    if (major)
        *major = SHMEM_MAJOR_VERSION;
    if (minor)
        *minor = SHMEM_MINOR_VERSION;
}

OSH_DEFINE(void, shmem_info_get_name, char *name)
{
    if (name)
        memcpy(name, SHMEM_VENDOR_STRING, sizeof(SHMEM_VENDOR_STRING));
}

/* The specification gives this no effect, except in a profiling tool. */
OSH_DEFINE(void, shmem_pcontrol, int level, ...)
{
    (void)level;
}

/* Caches are coherent. */
#define DEFINE_CACHE_CALLS(whole, line)                                                            \
    OSH_DEFINE(void, whole, void)                                                                  \
    {                                                                                              \
    }                                                                                              \
    OSH_DEFINE(void, line, void *dest)                                                             \
    {                                                                                              \
        (void)dest;                                                                                \
    }

DEFINE_CACHE_CALLS(shmem_clear_cache_inv, shmem_clear_cache_line_inv)
DEFINE_CACHE_CALLS(shmem_set_cache_inv, shmem_set_cache_line_inv)
DEFINE_CACHE_CALLS(shmem_udcflush, shmem_udcflush_line)

double shmemx_wtime(void)
{
    return (double)gda_clock_ns() * 1e-9;
}

const char *shmemx_provider_name(int pe)
{
    return gda_provider_name(osh_world("shmemx_provider_name"), pe);
}
