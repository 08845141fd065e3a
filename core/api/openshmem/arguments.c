/* Checks on the pointers, counts and strides that only OpenSHMEM's routines take. */
#include "layer.h"

bool osh_refuse_null(const char *call, const char *argument)
{
    osh_refuse("%s was given a null pointer as `%s`. Pass a valid address", call, argument);
    return false;
}

/* Addresses are computed modulo 2^64, so a stride that wraps would land on a valid element. */
bool osh_array_fits(const void *array, ptrdiff_t stride, size_t count, size_t size)
{
    const size_t most = (size_t)1 << 47; /* more than any memory holds */
    const gda_ctx *ctx = gda_shmem_context(OSH_QUEUES, GDA_OP_PUT);
    size_t step = osh_bytes(stride < 0 ? -(size_t)stride : (size_t)stride, size);
    size_t span = osh_bytes(count - 1, step);
    uintptr_t lowest = (uintptr_t)array - (stride < 0 ? span : 0);

    if (!count || (array && count <= most && span <= most && lowest <= (uintptr_t)array &&
                   gda_is_plausible(ctx, (const void *)lowest, span + size)))
        return true;
    if (count > PTRDIFF_MAX) {
        osh_refuse("the elements at %p do not lie in memory: their count is negative, or its size "
                   "in bytes wraps. Check the count",
                   array);
        return false;
    }
    osh_refuse("the %zu elements at %p, with a stride of %td, do not lie in memory. Check the "
               "address, the count and the stride",
               count, array, stride);
    return false;
}
