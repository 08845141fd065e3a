/*
 * Chooses this PE's ports. It opens each of the vendor's devices that the settings allow, lists the
 * ports that are active and have a GID, and lets topology.c pick among them. The reasons why other
 * ports were unusable are kept for the log, or for the error if no port is left.
 */
#include "hca_list.h"
#include "nic.h"
#include "topology.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct search {
    const struct gda_nic_vendor *vendor;
    const struct gda_provider_env *env;
    struct gda_hca_list list;
    struct ibv_device **all; /* the host's, of any vendor */
    unsigned count;
    struct gda_place places[GDA_MAX_PORTS];
    struct ibv_device *devices[GDA_MAX_PORTS];
    uint8_t port_numbers[GDA_MAX_PORTS];
    char refusals[640]; /* why the other ports are unusable */
};

static gda_status open_device(struct gda_nic *nic, const struct search *search,
                              struct ibv_device *device)
{
    *nic = (struct gda_nic){.env = search->env, .context = search->vendor->open(device)};
    if (!nic->context)
        return GDA_ERR_UNSUPPORTED;
    if (ibv_query_device(nic->context, &nic->device) == 0)
        return GDA_OK;
    gda_fail(GDA_ERR_SYSTEM, "%s cannot be queried: %s. See `dmesg`", gda_nic_name(nic),
             strerror(errno));
    gda_nic_close(nic);
    return GDA_ERR_SYSTEM;
}

static gda_status use_port(struct gda_nic *nic, uint8_t number)
{
    nic->port_number = number;
    if (ibv_query_port(nic->context, number, &nic->port) != 0)
        nic->port.state = IBV_PORT_NOP;
    if (nic->port.state == IBV_PORT_ACTIVE)
        return gda_nic_find_address(nic);
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "%s port %u is %s. Check the cable and the subnet manager with `ibv_devinfo`",
                    gda_nic_name(nic), number, ibv_port_state_str(nic->port.state));
}

/* The link rate in units of 0.1 Gb/s. The width and the speed each have one bit set. */
static unsigned rate_of(const struct ibv_port_attr *port)
{
    static const unsigned lanes[8] = {1, 4, 8, 12, 2};
    static const unsigned speeds[8] = {25, 50, 100, 100, 140, 250, 500, 1000};

    if (!port->active_width || !port->active_speed)
        return 0;
    return lanes[gda_lowest_bit(port->active_width)] * speeds[gda_lowest_bit(port->active_speed)];
}

static void read_pci_address(const struct ibv_device *device, char address[static 16])
{
    char path[PATH_MAX], line[256];
    FILE *file;

    *address = '\0';
    snprintf(path, sizeof(path), "%s/device/uevent", device->ibdev_path);
    file = fopen(path, "re");
    while (file && fgets(line, sizeof(line), file))
        if (sscanf(line, "PCI_SLOT_NAME=%15s", address) == 1)
            break;
    if (file)
        fclose(file);
}

/* Appends the last error to the reasons. Its remedy is left out if it is there already. */
static void note_refusal(struct search *search)
{
    const char *why = gda_last_error(), *remedy = strstr(why, ". ");
    size_t used = strlen(search->refusals);
    int length = remedy && strstr(search->refusals, remedy) ? (int)(remedy - why) : INT_MAX;

    snprintf(search->refusals + used, sizeof(search->refusals) - used, "%s%.*s", used ? "; " : "",
             length, why);
}

static void survey_device(struct search *search, struct ibv_device *device)
{
    struct gda_nic nic;

    if (open_device(&nic, search, device) != GDA_OK) {
        note_refusal(search);
        return;
    }
    for (unsigned port = 1; port <= nic.device.phys_port_cnt && search->count < GDA_MAX_PORTS;
         port++) {
        struct gda_place *place = &search->places[search->count];
        unsigned position = gda_hca_position(&search->list, gda_nic_name(&nic), port);

        if (!position)
            continue;
        if (use_port(&nic, (uint8_t)port) != GDA_OK) {
            note_refusal(search);
            continue;
        }
        read_pci_address(device, place->pci_address);
        place->merit = 2 * rate_of(&nic.port) + !nic.address.is_roce;
        place->position = search->list.is_ordered ? position : 0;
        place->is_roce = nic.address.is_roce;
        place->is_routable = gda_nic_is_routable(&nic);
        search->devices[search->count] = device;
        search->port_numbers[search->count++] = (uint8_t)port;
    }
    gda_nic_close(&nic);
}

static gda_status explain_absence(const struct search *search)
{
    const char *provider = search->vendor->provider;
    char names[256] = "", filter[320] = "";

    if (*search->refusals)
        return gda_fail(GDA_ERR_UNSUPPORTED, "%s", search->refusals);
    for (struct ibv_device **devices = search->all; devices && *devices; devices++)
        snprintf(names + strlen(names), sizeof(names) - strlen(names), " %s",
                 ibv_get_device_name(*devices));
    if (*search->list.text)
        snprintf(filter, sizeof(filter), " that ROCSHMEM_%s=%s allows", search->list.setting,
                 search->list.text);
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "this host has no %s NIC%s (RDMA devices:%s). Check `ibv_devices`, or try the "
                    "simulator with `gdashmem-run --sim %s`",
                    provider, filter, *names ? names : " none", provider);
}

static gda_status open_nearest(struct gda_nic *nic, const struct search *search)
{
    const struct gda_provider_env *env = search->env;
    unsigned chosen[GDA_MAX_NICS], best;
    char text[256], rank[48] = "the best";
    gda_status status;

    if (gda_nearest_places(env, search->places, search->count, chosen) <= env->nic)
        return gda_fail(GDA_ERR_UNSUPPORTED,
                        "one of this PE's %s NICs has gone since they were counted. Check the "
                        "links with `ibv_devinfo`",
                        search->vendor->provider);
    best = chosen[env->nic];
    status = open_device(nic, search, search->devices[best]);
    if (status != GDA_OK)
        return status;
    status = use_port(nic, search->port_numbers[best]);
    if (status == GDA_OK && !(nic->pd = ibv_alloc_pd(nic->context)))
        status = gda_fail(
            GDA_ERR_SYSTEM,
            "%s gives no protection domain: %s. Run fewer processes on it, and see `dmesg`",
            gda_nic_name(nic), strerror(errno));
    if (status != GDA_OK) {
        gda_nic_close(nic);
        return status;
    }
    gda_nic_describe(nic, text, sizeof(text));
    if (env->nic_count > 1)
        snprintf(rank, sizeof(rank), "NIC %u of the best %u", env->nic, env->nic_count);
    gda_nic_note(nic, GDA_NOTE_INFO, "%s; %s of %u usable%s%s", text, rank, search->count,
                 *search->refusals ? ", since " : "", search->refusals);
    return GDA_OK;
}

static int by_name(const void *first, const void *second)
{
    return strverscmp(ibv_get_device_name(*(struct ibv_device *const *)first),
                      ibv_get_device_name(*(struct ibv_device *const *)second));
}

static void begin_search(struct search *search)
{
    int count = 0;

    search->list = gda_hca_list_of(search->env);
    search->all = ibv_get_device_list(&count);
    /* Sorted, because the order of the list can differ between runs. */
    if (search->all)
        qsort(search->all, (size_t)count, sizeof(struct ibv_device *), by_name);
    for (struct ibv_device **device = search->all; device && *device; device++)
        if (search->vendor->recognises(*device) &&
            gda_hca_position(&search->list, ibv_get_device_name(*device), 0))
            survey_device(search, *device);
}

static void end_search(const struct search *search)
{
    if (search->all)
        ibv_free_device_list(search->all);
}

unsigned gda_nic_count(const struct gda_nic_vendor *vendor, const struct gda_provider_env *env)
{
    struct search search = {.vendor = vendor, .env = env};
    unsigned chosen[GDA_MAX_NICS];

    begin_search(&search);
    end_search(&search);
    return gda_nearest_places(env, search.places, search.count, chosen);
}

gda_status gda_nic_open(struct gda_nic *nic, const struct gda_nic_vendor *vendor,
                        const struct gda_provider_env *env)
{
    struct search search = {.vendor = vendor, .env = env};
    gda_status status;

    begin_search(&search);
    status = search.count ? open_nearest(nic, &search) : explain_absence(&search);
    if (status == GDA_OK && search.all)
        gda_hca_warn_of_misses(&search.list, nic, search.all);
    end_search(&search);
    return status;
}

const char *gda_nic_device_name(const void *self)
{
    return gda_nic_name(self);
}

void gda_nic_close(struct gda_nic *nic)
{
    if (nic->pd)
        ibv_dealloc_pd(nic->pd);
    ibv_close_device(nic->context);
    nic->pd = NULL;
    nic->context = NULL;
}
