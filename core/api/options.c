#include "options.h"

#include "util/settings.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FIRST_SIZE = offsetof(struct gda_world_options, settings) + sizeof(char *),
    MAX_SIZE = 4096,
};

static gda_status copy_options(struct gda_world_options *to, const void *from, size_t size)
{
    if (size < FIRST_SIZE || size > MAX_SIZE)
        return gda_fail(GDA_ERR_INVALID,
                        "the options cannot be %zu bytes long. Pass sizeof(struct "
                        "gda_world_options)",
                        size);
    memcpy(to, from, size < sizeof(*to) ? size : sizeof(*to));
    for (size_t i = sizeof(*to); i < size; i++)
        if (((const char *)from)[i])
            return gda_fail(
                GDA_ERR_UNSUPPORTED,
                "an option at byte %zu is newer than gdashmem " GDA_VERSION
                ". Leave it zero, or install the library that the program was built for",
                i);
    return GDA_OK;
}

/* Goes through the setting's parser, so that both have the same limits. */
static gda_status set_number(gda_world *world, const char *option, const char *name, uint64_t value)
{
    char text[24];

    snprintf(text, sizeof(text), "%" PRIu64, value);
    return value ? gda_settings_set(&world->settings, name, text, option) : GDA_OK;
}

/* Centuries count as no limit, so that a deadline cannot overflow. */
static void set_time(uint64_t *setting, uint64_t nanoseconds)
{
    if (nanoseconds)
        *setting = nanoseconds > UINT64_MAX / 2 ? 0 : nanoseconds;
}

static gda_status set_from_text(gda_world *world, const char *text)
{
    static const char separators[] = " \t\n;";
    char *words = strdup(text), *rest;
    gda_status status = GDA_OK;

    if (!words)
        return gda_out_of_memory();
    for (char *name = strtok_r(words, separators, &rest); name && status == GDA_OK;
         name = strtok_r(NULL, separators, &rest)) {
        char *value = strchr(name, '=');

        if (!value) {
            status = gda_fail(GDA_ERR_INVALID,
                              "options.settings has \"%.100s\". Write each as NAME=value, with "
                              "spaces only between them",
                              name);
            break;
        }
        *value++ = '\0';
        status = gda_settings_set(&world->settings, name, value, name);
    }
    free(words);
    return status;
}

static gda_status set_providers(gda_world *world, const char *names)
{
    gda_status status =
        gda_settings_set(&world->settings, "ROCSHMEM_PROVIDER", names, "options.providers");

    if (status == GDA_OK && gda_provider_list_from(&world->settings, &world->providers) != GDA_OK)
        return gda_fail(GDA_ERR_INVALID, "options.providers, which stands for %s",
                        gda_last_error());
    return status;
}

gda_status gda_options_apply(gda_world *world, const struct gda_world_options *given, size_t size)
{
    struct gda_world_options options = {0};
    gda_status status = copy_options(&options, given, size);

    if (status == GDA_OK && options.settings)
        status = set_from_text(world, options.settings);
    /* A PE whose options are bad still joins, to tell the others. */
    set_time(&world->settings.bootstrap_timeout, options.init_timeout_ns);
    set_time(&world->settings.timeout, options.timeout_ns);
    if (options.heap_size)
        world->heap.size_setting = "options.heap_size";
    if (options.heap_size == GDA_NO_HEAP)
        world->settings.heap_size = 0;
    else if (status == GDA_OK)
        status = set_number(world, "options.heap_size", "ROCSHMEM_HEAP_SIZE", options.heap_size);
    if (status == GDA_OK)
        status =
            set_number(world, "options.qp_count", "ROCSHMEM_GDA_NUM_QPS_PER_PE", options.qp_count);
    if (status == GDA_OK)
        status = set_number(world, "options.qp_depth", "ROCSHMEM_GDA_SQ_SIZE", options.qp_depth);
    if (status == GDA_OK)
        status = set_number(world, "options.buffer_count", "ROCSHMEM_MAX_WF_BUFFERS",
                            options.buffer_count);
    if (status == GDA_OK && options.providers && *options.providers)
        status = set_providers(world, options.providers);
    if (status == GDA_OK && (unsigned)options.on_error > GDA_EXIT_ON_ERROR)
        return gda_fail(GDA_ERR_INVALID,
                        "options.on_error is %d. Use GDA_RETURN_ERRORS or GDA_EXIT_ON_ERROR",
                        (int)options.on_error);
    if (status == GDA_OK && options.peer_count && !options.peers)
        return gda_fail(GDA_ERR_INVALID,
                        "options.peer_count is %zu, but options.peers is null. Pass the list",
                        options.peer_count);
    world->peers.listed = options.peers;
    world->peers.listed_count = options.peer_count;
    world->errors_are_fatal = options.on_error == GDA_EXIT_ON_ERROR;
    return status;
}
