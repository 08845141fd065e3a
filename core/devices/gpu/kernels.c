/* The plug-in's own kernel. Compiled as HIP or CUDA. */
#include <gdashmem/platform.h>

static __global__ void update_word(gda_update update, void *word, unsigned bytes, uint64_t operand,
                                   uint64_t compare, uint64_t *old)
{
    if (word)
        *old = gda_update_system(update, word, bytes, operand, compare);
}

extern "C" const char *gda_gpu_launch_update(gda_update update, void *word, unsigned bytes,
                                             uint64_t operand, uint64_t compare, uint64_t *old,
                                             void *stream)
{
    update_word<<<1, 1, 0, (GDA_RUNTIME(Stream_t))stream>>>(update, word, bytes, operand, compare,
                                                            old);
    auto error = GDA_RUNTIME(GetLastError)();

    return error == GDA_RUNTIME(Success) ? nullptr : GDA_RUNTIME(GetErrorString)(error);
}
