#include "topology.h"

#include <hwloc.h>

struct survey {
    const struct gda_place *places;
    unsigned count;
    uint64_t open;                      /* a bit for each port that may still be chosen */
    hwloc_topology_t topology;          /* null if it is unknown */
    hwloc_obj_t gpu, origin;            /* either may be null */
    hwloc_obj_t objects[GDA_MAX_PORTS]; /* null for a port that hwloc does not know */
};

static bool contains(const struct hwloc_obj *ancestor, const struct hwloc_obj *object)
{
    while (object && object != ancestor)
        object = object->parent;
    return object;
}

/*
 * The number of ancestors that two objects share. It is highest under one PCIe switch, lower on one
 * socket, and lowest across sockets.
 */
static unsigned nearness(const struct hwloc_obj *first, const struct hwloc_obj *second)
{
    unsigned shared = 0;

    for (; first; first = first->parent)
        shared += contains(first, second);
    return shared;
}

/* A switch is two levels of bridges: its upstream port, and its downstream ports. */
static enum gda_pci_distance distance(hwloc_topology_t topology, hwloc_obj_t origin,
                                      hwloc_obj_t port)
{
    hwloc_obj_t common = port;
    unsigned shared = nearness(origin, port);

    if (!origin || !port)
        return GDA_PCI_SYS;
    while (!contains(common, origin))
        common = common->parent;
    if (common->type == HWLOC_OBJ_BRIDGE &&
        common->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI)
        return nearness(origin, origin) <= shared + 2 && nearness(port, port) <= shared + 2
                   ? GDA_PCI_PIX
                   : GDA_PCI_PXB;
    return hwloc_bitmap_intersects(hwloc_get_non_io_ancestor_obj(topology, origin)->nodeset,
                                   hwloc_get_non_io_ancestor_obj(topology, port)->nodeset)
               ? GDA_PCI_PHB
               : GDA_PCI_SYS;
}

/* A bit mask of the open ports that tie as best for `origin`, which may be null. */
static uint64_t best_places(const struct survey *survey, const struct hwloc_obj *origin)
{
    uint64_t best = 0, tied = 0;

    for (unsigned i = 0; i < survey->count; i++) {
        uint64_t score = (uint64_t)survey->places[i].is_routable << 63 |
                         (uint64_t)nearness(origin, survey->objects[i]) << 32 |
                         survey->places[i].merit;

        if (!(survey->open >> i & 1))
            continue;
        if (survey->places[i].position)
            score = UINT32_MAX - survey->places[i].position;
        if (score > best)
            tied = 0;
        if (score >= best) {
            best = score;
            tied |= (uint64_t)1 << i;
        }
    }
    return tied;
}

/*
 * This GPU's round-robin position: how many GPUs of its model come before it in PCI order and have
 * the same best ports. GPUs that are hidden from the process count too, so every job agrees.
 */
static unsigned turn_of(const struct survey *survey, uint64_t tied)
{
    hwloc_topology_t topology = survey->topology;
    const struct hwloc_obj *gpu = survey->gpu;
    unsigned turn = 0;

    for (hwloc_obj_t other = hwloc_get_next_pcidev(topology, NULL); other != gpu;
         other = hwloc_get_next_pcidev(topology, other))
        turn += other->attr->pcidev.vendor_id == gpu->attr->pcidev.vendor_id &&
                other->attr->pcidev.device_id == gpu->attr->pcidev.device_id &&
                best_places(survey, other) == tied;
    return turn;
}

static hwloc_obj_t find_cores(hwloc_topology_t topology)
{
    hwloc_cpuset_t cores = hwloc_bitmap_alloc();
    hwloc_obj_t found = NULL;

    if (cores && hwloc_get_cpubind(topology, cores, HWLOC_CPUBIND_PROCESS) == 0)
        found = hwloc_get_obj_covering_cpuset(topology, cores);
    hwloc_bitmap_free(cores);
    return found;
}

/* OS devices stay filtered out, so that hwloc loads no GPU runtime and opens no display. */
static hwloc_topology_t load(void)
{
    hwloc_topology_t topology;

    if (hwloc_topology_init(&topology) != 0)
        return NULL;
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_BRIDGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(topology) == 0)
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

static void locate(struct survey *survey, const struct gda_device *device)
{
    survey->gpu = hwloc_get_pcidev_by_busidstring(survey->topology, device->pci_address);
    survey->origin = survey->gpu ? survey->gpu : find_cores(survey->topology);
    for (unsigned i = 0; i < survey->count; i++)
        survey->objects[i] =
            hwloc_get_pcidev_by_busidstring(survey->topology, survey->places[i].pci_address);
}

/* Further ports must be on the kind of fabric that the best is on, and near enough to merge. */
static void close_unfit_places(struct survey *survey, const struct gda_settings *settings,
                               unsigned best)
{
    const struct gda_place *first = &survey->places[best];

    for (unsigned i = 0; i < survey->count && !first->position; i++) {
        const struct gda_place *place = &survey->places[i];

        if (place->is_routable != first->is_routable || place->is_roce != first->is_roce ||
            (settings->merge_nics && distance(survey->topology, survey->origin,
                                              survey->objects[i]) > settings->merge_level))
            survey->open &= ~((uint64_t)1 << i);
    }
}

/*
 * Each turn takes the next `taken` of the tied ports. Each lap starts one further, so that GPUs
 * with the same ports differ in their first, which carries the most.
 */
static unsigned tied_place(uint64_t tied, unsigned turn, unsigned taken, unsigned which)
{
    unsigned ties = gda_count_bits(tied), start = turn * taken;

    for (unsigned skip = (start + start / ties % taken + which) % ties; skip; skip--)
        tied &= tied - 1;
    return gda_lowest_bit(tied);
}

unsigned gda_nearest_places(const struct gda_provider_env *env, const struct gda_place *places,
                            unsigned count, unsigned chosen[static GDA_MAX_NICS])
{
    struct survey survey = {.places = places, .count = count, .open = UINT64_MAX};
    unsigned wanted = env->nic_count ? env->nic_count : 1, found = 0;

    if (count > 1 && (survey.topology = load()))
        locate(&survey, env->device);
    for (uint64_t tied; found < wanted && (tied = best_places(&survey, survey.origin));) {
        unsigned turn = survey.gpu ? turn_of(&survey, tied) : (unsigned)env->local_pe;
        unsigned ties, taken;

        if (!found)
            close_unfit_places(&survey, env->settings, gda_lowest_bit(tied));
        ties = gda_count_bits(tied & survey.open); /* none if even the best are too far */
        taken = !ties ? 1 : ties < wanted - found ? ties : wanted - found;
        for (unsigned i = 0; i < taken; i++)
            chosen[found++] = tied_place(ties ? tied & survey.open : tied, turn, taken, i);
        survey.open &= ~tied;
    }
    if (survey.topology)
        hwloc_topology_destroy(survey.topology);
    return found;
}
