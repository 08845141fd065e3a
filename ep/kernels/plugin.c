#include "../call.h"

#include <gdashmem/device.h>

GDA_PLUGIN_EXPORT const struct ep_plugin gda_ep_plugin = {GDA_DEVICE_ABI, sizeof(struct ep_call),
                                                          ep_find_kernel};
