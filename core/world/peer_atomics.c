#include "peer_atomics.h"

#include <stdlib.h>

gda_status gda_check_peer_atomics(const gda_world *world)
{
    const struct gda_device *device = world->env.device;
    bool in_host = world->heap.mr->memory.device != device;
    char(*addresses)[sizeof(device->pci_address)] =
        calloc((size_t)world->env.n_pes, sizeof(*addresses));
    gda_status status = gda_mesh_agree(world->mesh, addresses ? GDA_OK : gda_out_of_memory());

    if (!addresses || status != GDA_OK) {
        free(addresses);
        return status;
    }
    memcpy(addresses[world->env.my_pe], device->pci_address, sizeof(*addresses));
    status = gda_mesh_allgather(world->mesh, addresses, sizeof(*addresses));
    for (int pe = 0; pe < world->env.n_pes && status == GDA_OK && device->check_atomics; pe++)
        if (gda_is_on_my_host(world, pe))
            status = device->check_atomics(device, addresses[pe], in_host);
    free(addresses);
    return gda_mesh_agree(world->mesh, status);
}
