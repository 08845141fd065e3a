#include "flush.h"

void gda_plan_flush(const gda_world *world)
{
    const struct gda_transport *transport = &world->transports[GDA_TRANSPORT_NETWORK];
    const struct gda_device *device = world->env.device;
    bool wanted = world->settings.flush == GDA_FLUSH_ON ||
                  (world->settings.flush == GDA_FLUSH_AUTO && device->needs_flush);

    if (!wanted || !transport->ops ||
        gda_provider_kinds[transport->provider] != GDA_PROVIDER_IS_NIC)
        return;
    if (device->lacks_flush)
        gda_log(
            GDA_LOG_WARN,
            "a flush of the NIC's writes is wanted, but kernels compiled for this GPU (%s) have "
            "none. If they see stale data, set ROCSHMEM_PROVIDER=ipc,ro",
            device->description);
    else
        gda_log(GDA_LOG_INFO, "PE %d: kernels flush the NIC's writes", world->env.my_pe);
    for (unsigned nic = 0; nic < world->nics.count; nic++) {
        const struct gda_queue_set *set = &transport[nic].sets[GDA_SIDE_KERNELS];

        for (unsigned i = 0; i < set->count; i++)
            set->queues[i]->caps |= GDA_CAP_NEEDS_FLUSH;
    }
}
