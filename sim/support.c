/* Settings, messages, time and chance. */
#include "sim.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

struct sim_settings sim_settings;

static const struct sim_vendor *const vendors[] = {&sim_mlx5, &sim_bnxt};

static const char *const fault_names[] = {
    [IBV_WC_LOC_LEN_ERR] = "local-length",      [IBV_WC_LOC_QP_OP_ERR] = "local-operation",
    [IBV_WC_LOC_PROT_ERR] = "local-protection", [IBV_WC_WR_FLUSH_ERR] = "flushed",
    [IBV_WC_BAD_RESP_ERR] = "bad-response",     [IBV_WC_REM_INV_REQ_ERR] = "remote-invalid",
    [IBV_WC_REM_ACCESS_ERR] = "remote-access",  [IBV_WC_REM_OP_ERR] = "remote-operation",
    [IBV_WC_RETRY_EXC_ERR] = "retries",         [IBV_WC_RNR_RETRY_EXC_ERR] = "rnr-retries",
};

__attribute__((format(printf, 1, 0))) static void print(const char *format, va_list arguments)
{
    char text[1024];

    vsnprintf(text, sizeof(text), format, arguments);
    dprintf(STDERR_FILENO, "gdashmem-sim: %s\n", text);
}

void sim_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
}

void sim_die(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

void *sim_allocate(size_t bytes)
{
    void *block = calloc(1, bytes);

    if (!block)
        sim_die("out of memory");
    return block;
}

static const char *text_of(const char *name, const char *fallback)
{
    const char *text = getenv(name);

    return text && *text ? text : fallback;
}

static uint64_t number_in(const char *name, const char *text)
{
    char *end;
    uint64_t value = strtoull(text, &end, 0);

    if (end == text || *end)
        sim_die("%s has \"%s\" where a number belongs", name, text);
    return value;
}

static uint64_t number_of(const char *name, const char *fallback)
{
    return number_in(name, text_of(name, fallback));
}

static void load_fault(const char *text)
{
    size_t length = strcspn(text, "@");
    char known[256] = "";

    for (size_t i = 0; i < sizeof(fault_names) / sizeof(*fault_names); i++) {
        if (!fault_names[i])
            continue;
        if (strlen(fault_names[i]) == length && strncasecmp(fault_names[i], text, length) == 0)
            sim_settings.fault = (enum ibv_wc_status)i;
        snprintf(known + strlen(known), sizeof(known) - strlen(known), " %s", fault_names[i]);
    }
    if (!sim_settings.fault)
        sim_die("GDASHMEM_SIM_FAULT=%s is not valid. Use KIND@REQUEST, with one of:%s", text,
                known);
    sim_settings.fault_at = number_in("GDASHMEM_SIM_FAULT", text[length] ? text + length + 1 : "1");
}

void sim_load_settings(void)
{
    const char *vendor = text_of("GDASHMEM_SIM", ""), *link = text_of("GDASHMEM_SIM_LINK", "roce");
    const char *fault = text_of("GDASHMEM_SIM_FAULT", NULL);

    for (size_t i = 0; i < sizeof(vendors) / sizeof(vendors[0]); i++)
        if (vendors[i] && strcasecmp(vendor, vendors[i]->name) == 0)
            sim_settings.vendor = vendors[i];
    if (!sim_settings.vendor)
        sim_die("there is no simulated NIC named \"%s\". Use mlx5 or bnxt", vendor);
    sim_settings.directory = strdup(text_of("GDASHMEM_SIM_DIR", ""));
    sim_settings.seed = number_of("GDASHMEM_SIM_SEED", "0");
    sim_settings.show = number_of("GDASHMEM_SIM_SHOW", "0");
    sim_settings.max_message = number_of("GDASHMEM_SIM_MAX_MESSAGE", "0x40000000");
    sim_settings.infiniband = strcasecmp(link, "infiniband") == 0;
    if (!sim_settings.infiniband && strcasecmp(link, "roce") != 0)
        sim_die("GDASHMEM_SIM_LINK=%s is not valid. Use roce or infiniband", link);
    if (fault)
        load_fault(fault);
}

/* SplitMix64. */
uint64_t sim_random(uint64_t bound)
{
    static uint64_t draws;
    uint64_t bits = (sim_settings.seed << 32) + ++draws * 0x9e3779b97f4a7c15;

    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return sim_settings.seed ? (bits ^ bits >> 31) % bound : 0;
}

uint64_t sim_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
