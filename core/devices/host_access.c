/* The host's loads, stores and atomics while a GPU is in use, when any pointer may lead into it. */
#include "devices.h"

gda_status gda_host_copy(void *to, const void *from, size_t bytes)
{
    const struct gda_device *gpu = gda_host_gpu;

    return gpu->copy(gpu, to, from, bytes);
}

gda_status gda_host_load(const void *from, unsigned bytes, uint64_t *value)
{
    const struct gda_device *gpu = gda_host_gpu;

    *value = 0;
    if (gpu->owns(gpu, from))
        return gpu->copy(gpu, value, from, bytes);
    *value = gda_load_system(from, bytes);
    return GDA_OK;
}

gda_status gda_host_store(void *to, unsigned bytes, uint64_t value)
{
    const struct gda_device *gpu = gda_host_gpu;

    if (gpu->owns(gpu, to))
        return gpu->copy(gpu, to, &value, bytes);
    gda_store_system(to, bytes, value);
    return GDA_OK;
}

gda_status gda_host_update(gda_update update, void *word, unsigned bytes, uint64_t operand,
                           uint64_t compare, uint64_t *old)
{
    const struct gda_device *gpu = gda_host_gpu;

    if (gpu->owns(gpu, word))
        return gpu->update(gpu, update, word, bytes, operand, compare, old);
    *old = gda_update_system(update, word, bytes, operand, compare);
    return GDA_OK;
}
