#include "topology.h"

#include <hwloc.h>

struct survey {
    const struct gda_place *places;
    unsigned count;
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

/* A bit mask of the ports that tie as best for `origin`, which may be null. */
static uint64_t best_places(const struct survey *survey, const struct hwloc_obj *origin)
{
    uint64_t best = 0, tied = 0;

    for (unsigned i = 0; i < survey->count; i++) {
        uint64_t score = (uint64_t)survey->places[i].is_routable << 63 |
                         (uint64_t)nearness(origin, survey->objects[i]) << 32 |
                         survey->places[i].merit;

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
static unsigned turn_of(hwloc_topology_t topology, const struct survey *survey,
                        const struct hwloc_obj *gpu, uint64_t tied)
{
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
static bool load(hwloc_topology_t *topology)
{
    if (hwloc_topology_init(topology) != 0)
        return false;
    hwloc_topology_set_flags(*topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_type_filter(*topology, HWLOC_OBJ_BRIDGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(*topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(*topology) == 0)
        return true;
    hwloc_topology_destroy(*topology);
    return false;
}

unsigned gda_nearest_place(const struct gda_provider_env *env, const struct gda_place *places,
                           unsigned count)
{
    struct survey survey = {.places = places, .count = count};
    uint64_t tied = best_places(&survey, NULL);
    unsigned turn = (unsigned)env->local_pe;
    hwloc_topology_t topology;

    if (count > 1 && load(&topology)) {
        hwloc_obj_t gpu = hwloc_get_pcidev_by_busidstring(topology, env->device->pci_address);

        for (unsigned i = 0; i < count; i++)
            survey.objects[i] = hwloc_get_pcidev_by_busidstring(topology, places[i].pci_address);
        tied = best_places(&survey, gpu ? gpu : find_cores(topology));
        if (gpu)
            turn = turn_of(topology, &survey, gpu, tied);
        hwloc_topology_destroy(topology);
    }
    for (turn %= gda_count_bits(tied); turn; turn--)
        tied &= tied - 1;
    return gda_lowest_bit(tied);
}
