/* Every atomic on users' data, compiled to AMD assembly for pcie_atomics.sh. */
#include <gdashmem/platform.h>

extern "C" __global__ void update(gda_update kind, void *word, unsigned bytes, uint64_t *values)
{
    gda_data_update(kind, word, bytes, values[0], values[1], &values[2]);
}
