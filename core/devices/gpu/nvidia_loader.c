/* Turns off CUDA's lazy loading of kernels. CUDA reads the variable at the program's first call. */
#include "../loading.h"

#include <stdlib.h>

static void load_eagerly(void)
{
    setenv("CUDA_MODULE_LOADING", "EAGER", 0);
}

GDA_PLUGIN_EXPORT const struct gda_loader gda_loader = {GDA_DEVICE_ABI, load_eagerly,
                                                        "Set CUDA_MODULE_LOADING=EAGER"};
