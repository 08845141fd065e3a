/* What the longer examples share: options, errors and the choice of a GPU. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <gdashmem/kernel.h>
#include <rocshmem/rocshmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct example_option {
    const char *name; /* null ends a list */
    unsigned *value;
};

static inline void require(bool condition, const char *message)
{
    if (condition)
        return;
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

static inline void must(gda_status status)
{
    require(status == GDA_OK, gda_last_error());
}

static inline bool set_option(const struct example_option *option, const char *argument)
{
    size_t length = strlen(option->name);
    unsigned long value;
    char *end;

    if (strncmp(argument, option->name, length) != 0 || argument[length] != '=')
        return false;
    value = strtoul(argument + length + 1, &end, 10);
    if (*end || value < 1 || value > 65536)
        return false;
    *option->value = (unsigned)value;
    return true;
}

static inline void read_options(int argc, char **argv, const struct example_option *options)
{
    for (int i = 1; i < argc; i++) {
        const struct example_option *option = options;

        while (option->name && !set_option(option, argv[i]))
            option++;
        if (option->name)
            continue;
        fprintf(stderr, "cannot use %s. Give numbers from 1 to 65536, as in:", argv[i]);
        for (option = options; option->name; option++)
            fprintf(stderr, " %s=%u", option->name, *option->value);
        require(false, "");
    }
}

/* Init uses the current GPU, so choose it first. rocshmem_my_pe works before init. */
static inline void choose_device(void)
{
    int count;

    must(gda_device_count(&count));
    must(gda_device_select(rocshmem_my_pe() % count));
}

static inline void *symmetric_zeros(size_t count, size_t size)
{
    void *block = rocshmem_calloc(count, size);

    require(block != NULL, "the symmetric heap is too small. Raise ROCSHMEM_HEAP_SIZE");
    return block;
}

static inline void *host_zeros(size_t count, size_t size)
{
    void *block = calloc(count, size);

    require(block != NULL, "out of memory. Choose smaller sizes");
    return block;
}

/* Records an event on the default stream, for microseconds_since. */
static inline gda_event start_timer(void)
{
    gda_event start;

    must(gda_event_create(&start));
    must(gda_event_record(start, NULL));
    return start;
}

static inline double microseconds_since(gda_event start)
{
    gda_event stop = start_timer();
    float milliseconds;

    must(gda_event_synchronize(stop));
    must(gda_event_elapsed_ms(start, stop, &milliseconds));
    must(gda_event_destroy(start));
    must(gda_event_destroy(stop));
    return 1e3 * milliseconds;
}

#endif
