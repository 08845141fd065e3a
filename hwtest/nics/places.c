/*
 * places GPU_BUS WANTED LEVEL NIC_BUS...: prints the buses of the NICs that a GPU would take, for
 * places.sh. LEVEL is the position of a merge level, or -1 for none.
 */
#include "../../providers/common/topology.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct gda_place places[GDA_MAX_PORTS] = {0};
    struct gda_settings settings = {0};
    struct gda_device device = {0};
    struct gda_provider_env env = {.settings = &settings, .device = &device};
    unsigned chosen[GDA_MAX_NICS], count = 0;

    if (argc < 4 || argc > GDA_MAX_PORTS)
        return EXIT_FAILURE;
    snprintf(device.pci_address, sizeof(device.pci_address), "0000:%.2s:00.0", argv[1]);
    env.nic_count = (unsigned)strtoul(argv[2], NULL, 10);
    settings.merge_nics = *argv[3] != '-';
    settings.merge_level = strtoul(argv[3], NULL, 10);
    for (; (int)count + 4 < argc; count++)
        snprintf(places[count].pci_address, sizeof(places->pci_address), "0000:%.2s:00.0",
                 argv[count + 4]);
    count = gda_nearest_places(&env, places, count, chosen);
    for (unsigned i = 0; i < count; i++)
        printf("%s%c", argv[chosen[i] + 4], i + 1 < count ? ' ' : '\n');
    return EXIT_SUCCESS;
}
