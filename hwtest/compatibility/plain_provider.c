/* <gdashmem/provider.h> leaves the names of sockets and clocks free. It only has to compile. */
#include <gdashmem/provider.h>

static gda_status connect(void *self, const struct gda_card *addresses)
{
    static uint64_t clock;

    *(uint64_t *)self = addresses->bytes[0] + clock++;
    return GDA_OK;
}

static void time(void *self)
{
    *(uint64_t *)self = gda_clock_ns();
}

GDA_PLUGIN_EXPORT const struct gda_provider_ops gda_provider = {
    .abi = GDA_DEVICE_ABI,
    .connect = connect,
    .close = time,
};
