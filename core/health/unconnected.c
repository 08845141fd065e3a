#include "unconnected.h"

#include "world/transports.h"

void gda_explain_unconnected(const gda_world *world, enum gda_side_id side, int pe, char *text,
                             size_t size)
{
    if (side == GDA_SIDE_HOST && !world->settings.host_queues &&
        (pe < 0 || world->peers.connected[pe]))
        gda_append(text, size,
                   "the host has no network queues. Make the call in a kernel or on a stream, or "
                   "set ROCSHMEM_HOST_QUEUES=on");
    else if (pe < 0)
        gda_append(text, size,
                   "some members of the team are not connected, and none can forward for them. "
                   "Name all of them in ROCSHMEM_PEERS; or use rail, with ipc, and a team that has "
                   "the same local ranks on each of its hosts");
    else if (gda_transport_to(world, pe) == GDA_TRANSPORT_LOCAL)
        gda_append(text, size,
                   "PE %d is mapped, but not connected through the NIC, which carries atomics, "
                   "added signals and regions that cannot be mapped. Add host to ROCSHMEM_PEERS; "
                   "or set ROCSHMEM_LOCAL_ATOMICS=device, if no word takes atomics from within its "
                   "host and from outside at once",
                   pe);
    else
        gda_append(text, size,
                   "PE %d is not connected to this one. Name it in ROCSHMEM_PEERS or "
                   "options.peers, or forward through a PE that is",
                   pe);
}

gda_status gda_refuse_unconnected(const gda_world *world, const char *call, int pe)
{
    char why[GDA_MESSAGE_BYTES] = "";

    gda_explain_unconnected(world, GDA_SIDE_KERNELS, pe, why, sizeof(why));
    return gda_fail(GDA_ERR_NOT_CONNECTED, "%s: %s", call, why);
}
