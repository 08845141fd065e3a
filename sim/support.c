/* Settings, messages, the clock and random numbers. */
#include "sim.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

struct sim_settings sim_settings;

static const struct sim_vendor *const vendors[] = {&sim_mlx5, &sim_bnxt, &sim_ionic};

static const char *const fault_names[] = {
    [IBV_WC_RESP_TIMEOUT_ERR] = "silence",       [IBV_WC_LOC_LEN_ERR] = "local-length",
    [IBV_WC_LOC_QP_OP_ERR] = "local-operation",  [IBV_WC_LOC_PROT_ERR] = "local-protection",
    [IBV_WC_WR_FLUSH_ERR] = "flushed",           [IBV_WC_BAD_RESP_ERR] = "bad-response",
    [IBV_WC_REM_INV_REQ_ERR] = "remote-invalid", [IBV_WC_REM_ACCESS_ERR] = "remote-access",
    [IBV_WC_REM_OP_ERR] = "remote-operation",    [IBV_WC_RETRY_EXC_ERR] = "retries",
    [IBV_WC_RNR_RETRY_EXC_ERR] = "rnr-retries",
};

const char *sim_status_name(enum ibv_wc_status status)
{
    bool is_known = status < sizeof(fault_names) / sizeof(*fault_names) && fault_names[status];

    return is_known ? fault_names[status] : status ? "failed" : "ok";
}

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

/* The position of the first `length` characters of `text` among the names, which may have gaps. */
static unsigned choice_in(const char *variable, const char *text, size_t length,
                          const char *const *names, size_t count)
{
    char known[256] = "";

    for (unsigned i = 0; i < count; i++) {
        if (!names[i])
            continue;
        if (strlen(names[i]) == length && strncasecmp(names[i], text, length) == 0)
            return i;
        snprintf(known + strlen(known), sizeof(known) - strlen(known), " %s", names[i]);
    }
    sim_die("%s=%.*s is not valid. Use one of:%s", variable, (int)length, text, known);
}

#define CHOICE_IN(variable, text, length, names)                                                   \
    choice_in(variable, text, length, names, sizeof(names) / sizeof(*(names)))

/* Moves past one item of a list. */
static const char *next_item(const char *list)
{
    list += strcspn(list, ",");
    return list + (*list == ',');
}

unsigned sim_choices(const char *variable, const char *const *names, size_t count)
{
    unsigned chosen = 0;

    for (const char *text = text_of(variable, ""); *text; text = next_item(text))
        chosen |= 1u << choice_in(variable, text, strcspn(text, ","), names, count);
    return chosen;
}

static void load_fault(const char *text)
{
    size_t length = strcspn(text, "@");
    const char *device = text_of("GDASHMEM_SIM_FAULTY_NIC", NULL);

    sim_settings.faulty_devices =
        device ? 1u << number_in("GDASHMEM_SIM_FAULTY_NIC", device) % SIM_MAX_DEVICES : ~0u;
    sim_settings.fault = CHOICE_IN("GDASHMEM_SIM_FAULT", text, length, fault_names);
    sim_settings.fault_at = number_in("GDASHMEM_SIM_FAULT", text[length] ? text + length + 1 : "1");
}

static void load_devices(const char *list)
{
    static const char *const kinds[] = {[SIM_UP] = "up",
                                        [SIM_SLOW] = "slow",
                                        [SIM_DOWN] = "down",
                                        [SIM_NO_ADDRESS] = "no-address",
                                        [SIM_FOREIGN] = "foreign"};

    for (; *list; list = next_item(list)) {
        struct sim_device *device = &sim_settings.devices[sim_settings.device_count];
        size_t length = strcspn(list, "@,");
        const char *address = list + length + (list[length] == '@');

        if (sim_settings.device_count++ == SIM_MAX_DEVICES)
            sim_die("GDASHMEM_SIM_NICS is too long. Name at most %d devices", SIM_MAX_DEVICES);
        device->kind = CHOICE_IN("GDASHMEM_SIM_NICS", list, length, kinds);
        snprintf(device->pci_address, sizeof(device->pci_address), "%.*s",
                 (int)strcspn(address, ","), address);
    }
}

static void load_host(void)
{
    static const char *const links[] = {"roce", "roce-ipv6", "infiniband"};
    static const char *const mtus[] = {[IBV_MTU_256] = "256", "512", "1024", "2048", "4096"};
    static const char *const denials[] = {"open", "devx", "doorbell", "dmabuf", "pinning"};
    const char *text = text_of("GDASHMEM_SIM_LINK", "roce");
    unsigned link = CHOICE_IN("GDASHMEM_SIM_LINK", text, strlen(text), links);

    sim_settings.ipv6_only = link == 1;
    sim_settings.infiniband = link == 2;
    text = text_of("GDASHMEM_SIM_MTU", "4096");
    sim_settings.mtu = CHOICE_IN("GDASHMEM_SIM_MTU", text, strlen(text), mtus);
    sim_settings.denied =
        sim_choices("GDASHMEM_SIM_DENY", denials, sizeof(denials) / sizeof(*denials));
    load_devices(text_of("GDASHMEM_SIM_NICS", "up"));
}

void sim_load_settings(void)
{
    const char *vendor = text_of("GDASHMEM_SIM", "");
    const char *fault = text_of("GDASHMEM_SIM_FAULT", NULL);

    for (size_t i = 0; i < sizeof(vendors) / sizeof(vendors[0]); i++)
        if (strcasecmp(vendor, vendors[i]->name) == 0)
            sim_settings.vendor = vendors[i];
    if (!sim_settings.vendor)
        sim_die("there is no simulated NIC named \"%s\". Use mlx5, bnxt or ionic", vendor);
    sim_settings.directory = strdup(text_of("GDASHMEM_SIM_DIR", ""));
    sim_settings.seed = number_of("GDASHMEM_SIM_SEED", "0");
    sim_settings.show = number_of("GDASHMEM_SIM_SHOW", "0");
    sim_settings.max_message = number_of("GDASHMEM_SIM_MAX_MESSAGE", "0x40000000");
    sim_settings.show_paths = number_of("GDASHMEM_SIM_SHOW_PATHS", "0");
    sim_settings.show_traffic = number_of("GDASHMEM_SIM_SHOW_TRAFFIC", "0");
    sim_settings.rail = (uint16_t)number_of("GDASHMEM_SIM_RAIL", "0");
    load_host();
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
