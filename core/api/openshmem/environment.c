/* The settings that OpenSHMEM defines. */
#include "layer.h"
#include "util/settings.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_HEAP (UINT64_C(1) << 46)

/* The first that is set holds. The last is Open MPI's, which a site may set for every job. */
static const char *const size_names[] = {"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE",
                                         "ROCSHMEM_HEAP_SIZE", "SHMEM_SYMMETRIC_HEAP_SIZE", NULL};

/* SHMEM_NAME, or else the deprecated SMA_NAME. Any value counts, unless it says "off". */
static bool is_on(const char *name)
{
    char variable[32];
    GDA_SETTING_TEXT text;

    snprintf(variable, sizeof(variable), "SHMEM_%s", name);
    gda_read_variable(variable, text, sizeof(text));
    snprintf(variable, sizeof(variable), "SMA_%s", name);
    if (!*text)
        gda_read_variable(variable, text, sizeof(text));
    return *text && !gda_says_off(text);
}

static void warn_of_near_misses(void)
{
    static const char *const names[] = {"SHMEM_SYMMETRIC_SIZE", "SHMEM_SYMMETRIC_HEAP_SIZE",
                                        "SHMEM_VERSION", "SHMEM_INFO", "SHMEM_DEBUG"};

    for (char **entry = environ; entry && *entry; entry++) {
        char variable[64];

        snprintf(variable, sizeof(variable), "%.*s", (int)strcspn(*entry, "="), *entry);
        for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
            if (gda_is_near_miss(variable, names[i]))
                gda_log(GDA_LOG_WARN, "%s is not a setting, and has no effect. Did you mean %s?",
                        variable, names[i]);
        }
    }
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
    if (end == text || (*end && !unit) || !(size >= 0 && size <= (double)MAX_HEAP))
        return false;
    *bytes = (uint64_t)size + 1;
    *bytes -= size > 0 && (double)(*bytes - 1) == size;
    return true;
}

gda_status osh_adjust_settings(struct gda_settings *settings, const char **size_setting)
{
    /* No kernel uses this world. */
    settings->device = GDA_DEVICE_CPU;
    settings->qps_per_pe = settings->wave_buffers = settings->max_contexts = 1;
    settings->stream_buffer_size = 1;

    if (is_on("DEBUG") && settings->debug_level < GDA_LOG_INFO) {
        settings->debug_level = GDA_LOG_INFO;
        gda_log_threshold = GDA_LOG_INFO;
    }
    for (const char *const *name = size_names; *name; name++) {
        GDA_SETTING_TEXT size;

        gda_read_variable(*name, size, sizeof(size));
        if (!*size)
            continue;
        *size_setting = *name;
        if (strcmp(*name, "ROCSHMEM_HEAP_SIZE") == 0 || parse_size(size, &settings->heap_size) ||
            (gda_parse_size(size, &settings->heap_size) && settings->heap_size &&
             settings->heap_size <= MAX_HEAP))
            break;
        return gda_fail(GDA_ERR_INVALID,
                        "%s is \"%s\". Set it to a size such as 512M or 1.5G, up to 64T", *name,
                        size);
    }
    return GDA_OK;
}

void osh_announce(const gda_world *world)
{
    char size[24];

    if (world->env.my_pe != 0)
        return;
    warn_of_near_misses();
    if (is_on("VERSION") || is_on("INFO"))
        printf("gdashmem %s, OpenSHMEM %d.%d\n", GDA_VERSION, SHMEM_MAJOR_VERSION,
               SHMEM_MINOR_VERSION);
    if (is_on("INFO"))
        printf("SHMEM_VERSION         prints the version at start-up\n"
               "SHMEM_INFO            prints this text\n"
               "SHMEM_SYMMETRIC_SIZE  the symmetric heap of each PE, now %s\n"
               "SHMEM_DEBUG           prints which providers were chosen, and why\n"
               "gdashmem-info lists the ROCSHMEM_ settings, which apply too.\n",
               gda_format_size(size, world->heap.allocator.capacity));
    fflush(stdout);
}
