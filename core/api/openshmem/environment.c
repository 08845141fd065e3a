/* The settings that OpenSHMEM defines. */
#include "layer.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>

/* SHMEM_NAME, or else the deprecated SMA_NAME. */
static const char *setting(const char *name)
{
    char variable[32];

    snprintf(variable, sizeof(variable), "SHMEM_%s", name);
    if (!getenv(variable))
        snprintf(variable, sizeof(variable), "SMA_%s", name);
    return getenv(variable);
}

/* Unlike gdashmem's own sizes, these may be ".5m" or "1e9", and what follows a unit is ignored. */
static bool parse_size(const char *text, uint64_t *bytes)
{
    static const char units[] = "kmgt";
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const char *unit;
    double size;
    char *end;

    if (!plain)
        return false;
    size = strtod_l(text, &end, plain);
    freelocale(plain);
    unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
    if (unit)
        size *= (double)((uint64_t)1 << 10 * (unit - units + 1));
    if (end == text || (*end && !unit) || !(size >= 0 && size <= 0x1p46))
        return false;
    *bytes = (uint64_t)size + 1;
    *bytes -= size > 0 && (double)(*bytes - 1) == size;
    return true;
}

gda_status osh_adjust_settings(struct gda_settings *settings, const char **size_setting)
{
    static const char *const names[] = {"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE"};

    /* No kernel uses this world. */
    settings->device = GDA_DEVICE_CPU;
    settings->qps_per_pe = settings->wave_buffers = settings->max_contexts = 1;

    if (setting("DEBUG") && settings->debug_level < GDA_LOG_INFO) {
        settings->debug_level = GDA_LOG_INFO;
        gda_log_threshold = GDA_LOG_INFO;
    }
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
        const char *size = getenv(names[i]);

        if (!size || !*size)
            continue;
        *size_setting = names[i];
        if (parse_size(size, &settings->heap_size))
            break;
        return gda_fail(GDA_ERR_INVALID,
                        "%s is \"%s\". Set it to a size such as 512M or 1.5G, up to 64T", names[i],
                        size);
    }
    return GDA_OK;
}

void osh_announce(const gda_world *world)
{
    char size[24];

    if (world->env.my_pe != 0)
        return;
    if (setting("VERSION") || setting("INFO"))
        printf("gdashmem %s, OpenSHMEM %d.%d\n", GDA_VERSION, SHMEM_MAJOR_VERSION,
               SHMEM_MINOR_VERSION);
    if (setting("INFO"))
        printf("SHMEM_VERSION         prints the version at start-up\n"
               "SHMEM_INFO            prints this text\n"
               "SHMEM_SYMMETRIC_SIZE  the symmetric heap of each PE, now %s\n"
               "SHMEM_DEBUG           prints which providers were chosen, and why\n"
               "gdashmem-info lists the ROCSHMEM_ settings, which apply too.\n",
               gda_format_size(size, world->heap.allocator.capacity));
    fflush(stdout);
}
