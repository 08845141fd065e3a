/* The one-way fences, compiled to PTX for fences.sh. */
#include <gdashmem/platform.h>

extern "C" __global__ void fences(void)
{
    gda_release_device();
    gda_acquire_device();
    gda_release_system();
    gda_acquire_system();
}
